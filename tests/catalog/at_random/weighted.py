"""Dense and sparse layers with weights, attention, and recurrent networks."""

from dataclasses import replace

from .. import bugs
from ..plan import TRAINING, Draw, Json, Plan, holding, indices, running, spec, values
from ..sequences import DECODER_GRADIENT, DROPS_IN_EVALUATION
from .dice import Dice, makes, penalties, perhaps_scaled, some, trial, with_start

KEPT: dict[str, list[int]] = {
    "Transformer": [7],
    "MultiRNNCell": [7],
    "Maxout": [101008, 101009],
    "DenseToSparse": [101000],
    "LookupTableSparse": [101000],
}


def given(dice: Dice, **shapes: tuple[int, ...]) -> Json:
    """Now and then, starting values. They have few digits, since BigDL rounds them to float32."""
    return {name: Draw(shape, decimals=0) for name, shape in shapes.items() if dice.flag(0.15)}


@makes("Linear", "Cosine", "Euclidean", "Maxout", "Highway", "Bilinear")
def dense(op: str, dice: Dice) -> Plan:
    inputs, outputs, other = dice.length(1 + (op == "Cosine")), dice.length(), dice.size()
    sizes = {"input_size": inputs, "output_size": outputs}
    both = penalties(dice, "wRegularizer", "bRegularizer")
    biased = some(dice, with_bias=dice.flag(0.7))
    start = (
        given(dice, init_weight=(outputs, inputs), init_bias=(outputs,))
        if biased.get("with_bias", True)
        else {}
    )
    args = {
        "Linear": sizes | biased | both | start,
        "Maxout": sizes
        | biased
        | {"maxout_number": other}
        | penalties(dice, "w_regularizer", "b_regularizer"),
        "Highway": {"size": inputs}
        | biased
        | both
        | some(dice, activation=spec(dice.pick("Tanh", "Sigmoid"))),
        "Bilinear": {"input_size1": inputs, "input_size2": other, "output_size": outputs}
        | both
        | some(dice, bias_res=dice.flag()),
    }
    rows = (dice.size(),) if op == "Bilinear" else dice.perhaps_batched()
    x = Draw((*rows, inputs))
    module, is_plain = spec(op, **args.get(op, sizes)), op not in ("Maxout", "Highway")
    plan = trial(
        dice,
        perhaps_scaled(dice, module) if is_plain else module,
        [x, Draw((*rows, other))] if op == "Bilinear" else x,
        **({"scaled": bugs.DEAF_TO_SCALE, "slack": 1e-9} if op == "Cosine" else {}),
    )
    return with_start(dice, plan, is_plain)


@makes("LookupTable")
def lookup(op: str, dice: Dice) -> Plan:
    count = dice.size(2)
    args = some(dice, padding_value=float(dice.between(0, count)), should_scale_grad_by_freq=dice.flag())
    args |= (
        {"max_norm": dice.number(0.5, 1.5), "norm_type": dice.pick(1.0, 2.0, 3.0)} if dice.flag(0.3) else {}
    )
    module = spec(op, n_index=count, n_output=dice.length(), **args, **penalties(dice, "wRegularizer"))
    plan = trial(dice, perhaps_scaled(dice, module), indices(*dice.shape(1, 2), highest=count))
    return with_start(dice, plan, initializes=True)


def _as_sparse(plan: Plan) -> Plan:
    return replace(
        plan, request=plan.request | {"steps": [step | {"sparse": True} for step in plan.request["steps"]]}
    )


@makes("SparseLinear", "SparseJoinTable", "DenseToSparse")
def sparse(op: str, dice: Dice) -> Plan:
    rows = dice.size()
    widths = [dice.length(3) for _ in range(dice.size(2) if op == "SparseJoinTable" else 1)]
    args = some(dice, with_bias=dice.flag()) | penalties(dice, "wRegularizer", "bRegularizer")
    first, cut = dice.pick(1, 1, 2), dice.flag(0.3)
    args |= (
        {"backwardStart": first, "backwardLength": widths[0] + 1 - first - cut}
        if op == "DenseToSparse"
        else {}
    )
    module = perhaps_scaled(
        dice, spec("SparseLinear", input_size=sum(widths), output_size=dice.length(), **args)
    )
    x = [Draw((rows, width), -1.4, 1.4, dice.pick(0, 0, 2)) for width in widths]
    if op == "DenseToSparse":
        return trial(
            dice,
            holding("Sequential", spec(op), module),
            x[0],
            backward=(first > 1 or cut) and bugs.NO_SPARSE_BACKWARD,
        )
    return _as_sparse(
        trial(dice, holding("Sequential", spec(op, dimension=2), module), x)
        if len(x) > 1
        else trial(dice, module, x[0])
    )


@makes("LookupTableSparse")
def bags(op: str, dice: Dice) -> Plan:
    count, rows, width = dice.size(2), dice.size(), dice.length()
    args = some(dice, combiner=dice.pick("sum", "mean", "sqrtn"), max_norm=dice.number(0.5, 1.5))
    module = spec(op, n_index=count, n_output=dice.length(), **args, **penalties(dice, "wRegularizer"))
    ids = values([[dice.between(row == 0 == at, count) for at in range(width)] for row in range(rows)])
    factors = (ids > 0) * values([[dice.number(0.25, 2) for _ in row] for row in ids])
    plan = trial(
        dice,
        perhaps_scaled(dice, module),
        [ids, factors] if dice.flag() else ids,
        scaled=bugs.DEAF_TO_SCALE,
        slack=4e-7,
    )
    return with_start(dice, _as_sparse(plan), initializes=True)


@makes("Attention", "FeedForwardNetwork", "Transformer")
def attention(op: str, dice: Dice) -> Plan:
    heads, rows, steps, seen = dice.between(1, 2), dice.size(), dice.size(2), dice.size()
    depth = dice.size(3 if op == "Transformer" else 2)  # normalising two numbers amplifies rounding errors
    size, kept = heads * depth, [dice.pick(1.0, 0.9, 0.5) for _ in range(3)]
    x: object = Draw((rows, steps, size))
    if op == "Attention":
        module = spec(op, hidden_size=size, num_heads=heads, attention_dropout=kept[0])
        x = [
            x,
            Draw((rows, seen, size)),
            Draw(dice.pick((rows, heads, steps, seen), (1, 1, steps, seen), (rows, 1, 1, seen))),
        ]
    elif op == "FeedForwardNetwork":
        module = spec(op, hidden_size=size, filter_size=dice.length(), relu_dropout=kept[0])
    else:
        sizes = {"vocab_size": 4, "hidden_size": size, "num_heads": heads, "filter_size": dice.size()}
        dropouts = dict(zip(("postprocess_dropout", "attention_dropout", "relu_dropout"), kept, strict=True))
        module = spec(op, **sizes, num_hidden_layers=dice.between(1, 2), **dropouts)
        x = Draw((rows, steps), dice.flag(0.8), 4, 0)
    plan = trial(dice, module, x, again=op == "Transformer" and bugs.OVERWRITES)
    return with_start(dice, replace(plan, tolerance=TRAINING, slack=1e-11))  # layer norms amplify rounding


def _cell(op: str, dice: Dice, inputs: int, size: int) -> Json:
    args = penalties(dice, "wRegularizer", "uRegularizer", "bRegularizer")
    activations = some(
        dice, activation=spec("Sigmoid"), inner_activation=spec(dice.pick("HardSigmoid", "Tanh"))
    )
    if op == "RnnCell":
        args |= {"activation": spec("Tanh")} | some(
            dice, isInputWithBias=dice.flag(), isHiddenWithBias=dice.flag()
        )
    elif op.startswith("Conv"):
        kernels = {"kernel_i": dice.size(), "kernel_c": dice.size()} | some(dice, with_peephole=dice.flag())
        args |= penalties(dice, "cRegularizer") | ({} if op.endswith("3D") else activations)
        return spec(op, input_size=inputs, output_size=size, **kernels, **args)
    else:
        args |= ({"p": 0.25} if dice.flag(0.2) else {}) | ({} if op == "LSTMPeephole" else activations)
    return spec(op, input_size=inputs, hidden_size=size, **args)


@makes("RnnCell", "LSTM", "GRU", "LSTMPeephole", "ConvLSTMPeephole", "ConvLSTMPeephole3D")
@makes("Recurrent", "BiRecurrent", "RecurrentDecoder", "MultiRNNCell")
def recurrent(op: str, dice: Dice) -> Plan:
    is_container = "Recurrent" in op or op == "MultiRNNCell"
    kind, rows, steps = dice.pick("RnnCell", "LSTM", "GRU") if is_container else op, dice.size(), dice.size()
    pixels = [dice.between(1, 2) for _ in range({"ConvLSTMPeephole": 2, "ConvLSTMPeephole3D": 3}.get(op, 0))]
    inputs, size = (dice.between(1, 2), dice.between(1, 2)) if pixels else (dice.size(), dice.length())
    if op in ("RecurrentDecoder", "MultiRNNCell"):
        cells = [_cell(kind, dice, inputs, inputs) for _ in range(2)]
        cell = spec(op, cells=cells) if op == "MultiRNNCell" else cells[0]
        module = running(cell, spec("RecurrentDecoder", output_length=steps))
        return with_start(
            dice,
            trial(
                dice,
                module,
                Draw((rows, inputs)),
                "p" in cells[0]["args"] | cells[1]["args"] and DROPS_IN_EVALUATION,
                backward=DECODER_GRADIENT,
            ),
        )
    container = (
        spec(op, **some(dice, merge=spec("JoinTable", dimension=3, n_input_dims=3)))
        if op == "BiRecurrent"
        else "Recurrent"
    )
    module = running(cell := _cell(kind, dice, inputs, size), container)
    return with_start(
        dice,
        trial(
            dice, module, Draw((rows, steps, inputs, *pixels)), "p" in cell["args"] and DROPS_IN_EVALUATION
        ),
    )
