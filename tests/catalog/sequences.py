"""Recurrent networks, embeddings and their criteria, beyond the examples."""

from collections.abc import Iterator
from typing import Any

from .layers import L1, L1L2, L2, SCALED, linear
from .plan import (
    EXACT,
    SUMS,
    Draw,
    Json,
    Plan,
    evaluating,
    forward_only,
    holding,
    indices,
    layer,
    running,
    signed,
    spec,
    start,
    values,
)
from .training import criterion, network

DECODER_GRADIENT = (
    "BigDL's gradient for a decoder's input has the output's shape: every step's, not the first's"
)
DROPS_IN_EVALUATION = "BigDL's cells keep their dropout on in evaluation mode"
OWN_WEIGHTS = "BigDL gives each further entry a copy of the module, which then trains apart"
PENALTIES = {"wRegularizer": L2, "uRegularizer": L1, "bRegularizer": L1L2}


def cell(op: str, hidden_size: int = 2, /, **args: Any) -> Json:
    return spec(op, input_size=3, hidden_size=hidden_size, **args)


def conv_cell(**args: Any) -> Json:
    return spec(
        "ConvLSTMPeephole", **{"input_size": 1, "output_size": 2, "kernel_i": 1, "kernel_c": 3} | args
    )


def on_steps(name: str, module: Json, *steps: Any, op: str = "", **options: Any) -> Plan:
    op = op or module["cell"]["op"]
    return layer(name, module, *(steps or [signed(2, 3, 3)]), op=op, tolerance=SUMS, **options)


def seeded(name: str, module: Json, op: str = "") -> Plan:
    plan = start(module, name=name)
    plan.request["op"] = op or module["cell"]["op"]
    return plan


def cells() -> Iterator[Plan]:
    longer = signed(2, 2, 3), signed(1, 4, 3), signed(3, 1, 3)
    for op, required in ("RnnCell", {"activation": "tanh"}), ("LSTM", {}), ("GRU", {}), ("LSTMPeephole", {}):
        yield seeded("seeded-weights", running(cell(op, **required)))
        yield on_steps("new-lengths", running(cell(op, **required)), *longer)
        yield on_steps("regularized", running(cell(op, **required, **PENALTIES)))
        if op != "RnnCell":
            yield seeded("seeded-weights-dropout", running(cell(op, p=0.5)))
            yield on_steps(
                "dropout", running(cell(op, p=0.25)), signed(2, 3, 3), signed(2, 3, 3), seeded=True
            )
            yield on_steps("dropout-regularized", running(cell(op, p=0.25, **PENALTIES)), seeded=True)
    for op in "LSTM", "GRU":
        yield on_steps("keras", running(cell(op, inner_activation="hard_sigmoid")), Draw((2, 3, 3), -6, 6))
        yield on_steps("activations", running(cell(op, activation=spec("Sigmoid"), inner_activation="tanh")))
        yield on_steps("stepwise-dropout", running(cell(op, p=0.25, activation="softplus")), seeded=True)
    yield on_steps(
        "no-biases",
        running(cell("RnnCell", activation="relu", isInputWithBias=False, isHiddenWithBias=False)),
    )
    then_dropout = holding("Sequential", running(cell("GRU")), spec("Dropout"))
    yield on_steps("takes-random-numbers", then_dropout, op="GRU", seeded=True)
    images = signed(2, 2, 1, 2, 2)
    yield seeded("seeded-weights", running(conv_cell()))
    yield on_steps("no-peephole", running(conv_cell(with_peephole=False, activation="relu")), images)
    yield on_steps("padding", running(conv_cell(kernel_i=3, padding=1)), images)
    yield on_steps("regularized", running(conv_cell(**PENALTIES, cRegularizer=L2)), images)


def containers() -> Iterator[Plan]:
    ending = {"input": signed(2, 3, 3), "grad_output": None, "get_hidden_state": True}
    for name, module, state in [
        ("one-state", cell("GRU"), signed(2, 2)),
        ("two-states", cell("LSTM"), [signed(2, 2), signed(2, 2)]),
        ("stepwise", cell("LSTMPeephole"), [signed(2, 2), signed(2, 2)]),
    ]:
        yield on_steps(name, running(module) | {"hidden_state": state}, ending, op="Recurrent")
    joined = spec("BiRecurrent", merge=spec("JoinTable", dimension=3, n_input_dims=3))
    yield seeded("seeded-weights", running(cell("LSTM"), "BiRecurrent"), "BiRecurrent")
    yield on_steps("joined", running(cell("LSTM", **PENALTIES), joined), op="BiRecurrent")
    decoder = spec("RecurrentDecoder", output_length=3)
    stack = spec("MultiRNNCell", cells=[cell("LSTM", 3)] * 2)
    yield seeded("seeded-weights", running(stack, decoder))
    yield on_steps("forward", running(stack, decoder), forward_only(signed(2, 3)))
    yield on_steps("backward", running(stack, decoder), signed(2, 3), corrected=DECODER_GRADIENT)
    for name, module, x in [
        ("forward", cell("GRU", 3), signed(2, 3)),
        ("images", conv_cell(input_size=2), signed(1, 2, 2, 2)),
    ]:
        yield on_steps(name, running(module, decoder), forward_only(x), op="RecurrentDecoder")
    yield layer("no-weights", spec("MapTable", module=spec("Tanh")), [signed(2), signed(1, 3)])
    norm = spec("TimeDistributed", model=spec("BatchNormalization", n_output=2))
    yield layer("statistics", norm, signed(2, 3, 2), evaluating(signed(1, 2, 2)), tolerance=SUMS)
    yield layer("batch", spec("Bottle", module=linear()), signed(2, 3), signed(2, 1, 2, 3), tolerance=SUMS)
    fewer = spec("Bottle", module=spec("Select", dim=2, index=1), n_input_dim=3, n_output_dim1=2)
    throws = "BigDL throws if the module changes the number of dimensions"
    yield layer("fewer-dimensions", fewer, signed(2, 2, 2, 3), tolerance=EXACT, corrected=throws)
    steps = values([[[1, 1], [1, 2]], [[0, 0], [1, 1]]])
    yield layer("ones", spec("Masking", mask_value=1.0), steps, tolerance=EXACT)


def lookups() -> Iterator[Plan]:
    def table(**args: Any) -> Json:
        return spec("LookupTable", n_index=4, n_output=3, **args)

    words = values([[1, 2, 2], [4, 2, 1]])
    yield start(table())
    yield start(table(), spec("RandomUniform"), None, name="uniform")
    yield layer("vector", table(), indices(5), tolerance=SUMS)
    yield layer("padding", table(padding_value=2.0), words, tolerance=SUMS)
    yield layer("mask-zero", table(padding_value=2.0, mask_zero=True), words, tolerance=SUMS)
    yield layer(
        "regularized", table(wRegularizer=L1L2) | {"scale_w": SCALED["scale_w"]}, words, tolerance=SUMS
    )
    yield layer(
        "by-frequency", table(should_scale_grad_by_freq=True), values([1, 2, 2, 4, 2]), tolerance=SUMS
    )
    for p in 1.0, 2.0, 3.0:
        limited = table(max_norm=0.75, norm_type=p, wRegularizer=L2)
        yield layer(f"max-norm-{p:g}", limited, words, evaluating(values([3, 1])), tolerance=SUMS)


def training() -> Iterator[Plan]:
    scores, labels, nll = Draw((2, 3, 4), -3, 0), indices(2, 3), spec("ClassNLLCriterion")
    stepwise, masked = "TimeDistributedCriterion", "TimeDistributedMaskCriterion"
    yield criterion("summed", spec(stepwise, criterion=nll), scores, labels)
    yield criterion(
        "averaged", spec(stepwise, criterion=spec("CrossEntropyCriterion"), size_average=True), scores, labels
    )
    yield criterion(
        "dimension", spec(stepwise, criterion=spec("MSECriterion"), dimension=3), scores, signed(2, 3, 4)
    )
    padded = values([[1, 4, -1], [3, -1, -1]])
    for name, args in (
        ("padded", {}),
        ("summed", {"size_average": False}),
        ("weights", {"weights": values([1, 2, 3, 4])}),
    ):
        yield criterion(
            name, spec(masked, criterion=spec("ClassNLLCriterion", **args), padding_value=-1), scores, padded
        )
    only_minus_one = "BigDL leaves the padding to the criterion within, which knows only -1"
    yield criterion("zeros", spec(masked, criterion=nll), scores, padded.clip(0), corrected=only_minus_one)
    tagger = holding(
        "Sequential",
        spec("LookupTable", n_index=4, n_output=3),
        running(cell("LSTM")),
        running(spec("GRU", input_size=2, hidden_size=2), "BiRecurrent"),
        spec("TimeDistributed", model=linear(2, 4)),
        spec("TimeDistributed", model=spec("LogSoftMax")),
    )
    batches = [(indices(2, 3), labels)] * 3
    yield network("Tagger", tagger, spec(stepwise, criterion=nll), spec("SGD", learningrate=0.25), *batches)


def plans() -> Iterator[Plan]:
    for family in cells, containers, lookups, training:
        yield from family()
