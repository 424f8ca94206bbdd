"""Layers that take tables, and containers."""

import math

from .. import bugs
from ..layers import linear
from ..plan import UNSUMMED, Draw, Json, Plan, graph, holding, positive, spec
from ..sequences import OWN_WEIGHTS
from .dice import Dice, makes, some, trial
from .shapes import dimension

KEPT: dict[str, list[int]] = {
    "CAveTable": [14],
    "NarrowTable": [17],
    "FlattenTable": [44],
    "MV": [38],
    "JoinTable": [101000],
}


@makes(
    "CAddTable",
    "CSubTable",
    "CMulTable",
    "CDivTable",
    "CAveTable",
    "CMaxTable",
    "CMinTable",
    "GaussianSampler",
)
def arithmetic(op: str, dice: Dice) -> Plan:
    shape = dice.shape()
    shapes = [shape] * (2 if op in ("CSubTable", "CDivTable", "GaussianSampler") else dice.size())
    if broadcasts := op != "GaussianSampler" and dice.flag(0.25):
        shapes[dice.between(0, len(shapes) - 1)] = tuple(dice.pick(1, size) for size in shape)
    decimals = dice.pick(0, 2)
    x = [positive(*each) if op == "CDivTable" else Draw(each, decimals=decimals) for each in shapes]
    return trial(dice, spec(op), x, broadcasts and UNSUMMED)


@makes("JoinTable", "Pack")
def joining(op: str, dice: Dice) -> Plan:
    sample = dice.shape(1, 3)
    if op == "Pack":
        x = dice.values(*sample)
        module = spec(op, dimension=dice.pick(dimension(dice, len(sample)), len(sample) + 1))
        return (
            trial(dice, module, x, backward=bugs.INPUT_AS_GRADIENT)
            if dice.flag(0.2)
            else trial(dice, module, [x] * dice.size())
        )
    axis, batch = dimension(dice, len(sample)), dice.perhaps_batched()
    at = (axis - (axis > 0)) % len(sample)
    parts = [dice.values(*batch, *sample[:at], dice.size(), *sample[at + 1 :]) for _ in range(dice.size())]
    return trial(
        dice, spec(op, dimension=axis, n_input_dims=len(sample) if batch or dice.flag() else -1), parts
    )


@makes("SelectTable", "NarrowTable", "FlattenTable")
def picking(op: str, dice: Dice) -> Plan:
    x: list[object] = [dice.values(*dice.shape(1, 2)) for _ in range(dice.size(2))]
    offset = dice.between(1, len(x))
    if op == "NarrowTable":
        args = some(dice, length=dimension(dice, len(x) - offset + 1))
        return trial(
            dice,
            spec(op, offset=offset, **args),
            x,
            backward=args.get("length", 1) < 0 and bugs.ZEROS_FROM_THE_END,
        )
    x[offset - 1] = dice.pick(x[0], x[:2], [x[0], x[1:]])
    if op == "SelectTable":
        return trial(dice, spec(op, index=dimension(dice, len(x), False)), x)
    return trial(dice, spec(op), x, backward=bugs.DEEP_TABLES)


@makes("MixtureTable")
def mixture(op: str, dice: Dice) -> Plan:
    batch, count, sample = dice.perhaps_batched(), dice.size(), dice.shape(1, 2)
    gater, at = dice.values(*batch, count), dice.between(0, len(sample))
    if dice.flag():
        return trial(
            dice, spec(op), [gater, [dice.values(*batch, *sample)] * count], again=bugs.KEEPS_THE_LAST
        )
    module = spec(op, dim=len(batch) + at + 1) if at or dice.flag() else spec(op)
    return trial(
        dice,
        module,
        [gater, dice.values(*batch, *sample[:at], count, *sample[at:])],
        again=bugs.KEEPS_THE_LAST,
    )


@makes("TableOperation")
def operation(op: str, dice: Dice) -> Plan:
    shape = dice.shape(2)
    x = [dice.values(*shape), dice.values(shape[0], *(dice.pick(1, size) for size in shape[1:]))][
        :: dice.pick(1, 1, -1)
    ]
    module = spec(op, operation_layer=spec(dice.pick("CMulTable", "CSubTable")))
    return trial(dice, module, x, backward=math.prod(x[0].shape) <= math.prod(x[1].shape) and bugs.SWAPPED)


@makes("MM", "MV", "Gemm")
def matrices(op: str, dice: Dice) -> Plan:
    m, k, n, turns = dice.size(), dice.length(), dice.length(), [dice.flag(0.3), dice.flag(0.3)]
    batch = [dice.size() for _ in range(dice.between(0, {"MM": 2, "MV": 1, "Gemm": 0}[op]))]
    a, b = (
        dice.values(*batch, *pair[:: -1 if turn else 1])
        for pair, turn in zip([(m, k), (k, n)], turns, strict=True)
    )
    if op == "MV":
        return trial(
            dice,
            spec(op, **{"trans": True} if turns[0] else {}),
            [a, dice.values(*batch, k)],
            backward=1 in (m, k) and bugs.THIN_MATRIX,
        )
    args: Json = {name: True for name, turn in zip(("trans_a", "trans_b"), turns, strict=True) if turn}
    if op == "MM":
        return trial(dice, spec(op, **args), [a, b])
    module = spec(op, **args, **some(dice, alpha=dice.number(), beta=dice.number()))
    return trial(dice, module, [a, b, dice.values(*dice.pick((m, n), (n,), (m, 1)))], bugs.NO_GEMM)


@makes("DotProduct", "CrossProduct", "CosineDistance", "PairwiseDistance")
def of_pairs(op: str, dice: Dice) -> Plan:
    shape, count = dice.perhaps_batched(dice.length(2)), dice.size(2) if op == "CrossProduct" else 2
    args = {
        "CrossProduct": some(dice, numTensor=count, embeddingSize=shape[-1]),
        "PairwiseDistance": some(dice, norm=dice.between(1, 4)),
    }
    return trial(
        dice,
        spec(op, **args.get(op, {})),
        [dice.values(*shape)] * count,
        again=op == "CosineDistance" and bugs.KEEPS_THE_LAST,
    )


def _keeping_the_size(dice: Dice, size: int) -> Json:
    return dice.pick(
        linear(size, size), spec("Tanh"), spec("CMul", size=[size]), spec("Dropout"), spec("Identity")
    )


@makes("Sequential", "ConcatTable", "ParallelTable", "Concat", "MapTable", "Model")
def containers(op: str, dice: Dice) -> Plan:
    x = dice.values(*dice.perhaps_batched(size := dice.size()))
    parts = [_keeping_the_size(dice, size) for _ in range(dice.size())]
    if op == "MapTable":
        module = spec(op, module=dice.pick(spec("Tanh"), linear(size, 2)))
        return trial(
            dice, module, [x] * len(parts), module["args"]["module"]["op"] == "Linear" and OWN_WEIGHTS
        )
    if op == "Model":
        nodes = [(part, dice.between(0, place)) for place, part in enumerate(parts)]
        module = graph(*nodes, (spec("CMulTable"), *range(len(parts) + 1)), outputs=dice.pick((-1,), (1, -1)))
        return trial(dice, module, x)
    container = spec(op, dimension=dimension(dice, len(x.shape), False)) if op == "Concat" else op
    return trial(dice, holding(container, *parts), [x] * len(parts) if op == "ParallelTable" else x)


@makes("Bottle", "TimeDistributed", "Masking")
def stepwise(op: str, dice: Dice) -> Plan:
    shape = dice.shape(3, 3 + (op != "TimeDistributed"))
    if op == "Masking":
        return trial(
            dice, spec(op, mask_value=float(dice.between(0, 1))), Draw((*shape[:-1], dice.size()), 0, 1, 0)
        )
    part = dice.pick(linear(shape[-1], dice.size()), spec("SoftMax"))
    return trial(dice, spec(op, **{"module" if op == "Bottle" else "model": part}), dice.values(*shape))
