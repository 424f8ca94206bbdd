"""Criteria. Where a slope jumps, the numbers are quarters, which hit the kink in both types."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from .. import criteria as bugs
from ..layers import linear
from ..plan import Draw, Json, Plan, holding, positive, probabilities, spec, values, weighted
from ..training import criterion
from .dice import MAKERS, Dice, makes

KEPT: dict[str, list[int]] = {
    "DotProductCriterion": [21, 24],
    "GaussianCriterion": [10],
    "MeanAbsolutePercentageCriterion": [8],
    "PGCriterion": [5],
    "TimeDistributedCriterion": [12],
}

Shape = tuple[int, ...]


def filled(shape: Shape, draw: Callable[[], float]) -> Any:
    return values([draw() for _ in range(math.prod(shape))]).reshape(shape)


def quarters(dice: Dice, shape: Shape, low: float = -2, high: float = 2) -> Any:
    return filled(shape, lambda: dice.between(round(4 * low), round(4 * high)) / 4)


def among(dice: Dice, shape: Shape, *choices: float) -> Any:
    return filled(shape, lambda: dice.pick(*choices))


def some(dice: Dice, op: str, **args: Any) -> Json:
    """Each argument is left to its default now and then."""
    return spec(op, **{name: value for name, value in args.items() if dice.flag(0.7)})


def paired(dice: Dice, shape: Shape) -> Shape:
    """Mostly the shape itself, and else another with as many elements."""
    return dice.pick(shape, shape, shape, shape, (math.prod(shape),), (*shape, 1))


def ask(loss: Json, x: Any, target: Any, corrected: str | bool | None = None) -> Plan:
    return criterion("", loss, x, target, corrected=corrected or None)


@makes("MSECriterion", "MeanAbsolutePercentageCriterion", "MeanSquaredLogarithmicCriterion", "L1Cost")
def without_arguments(op: str, dice: Dice) -> Plan:
    shape = dice.shape(1, 3)
    x, target = quarters(dice, shape), quarters(dice, paired(dice, shape))
    return ask(spec(op), x, target, "Percentage" in op and target.shape != shape and bugs.TARGET_SHAPED)


@makes(
    "AbsCriterion", "SmoothL1Criterion", "SoftMarginCriterion", "DistKLDivCriterion", "DotProductCriterion"
)
def averaged_or_not(op: str, dice: Dice) -> Plan:
    shape = dice.shape(1, 3)
    loss = some(dice, op, size_average=dice.flag())
    bug = op == "DotProductCriterion" and loss["args"].get("size_average") and bugs.NEVER_AVERAGES
    return ask(loss, quarters(dice, shape), quarters(dice, paired(dice, shape)), bug)


@makes("SmoothL1CriterionWithWeights")
def boxes(op: str, dice: Dice) -> Plan:
    shape, loss = dice.shape(1, 3), some(dice, op, num=dice.between(-1, 4))
    loss["args"]["sigma"] = dice.pick(0.5, 1.0, 1.5, 3.0, -2.0)
    other = paired(dice, shape)
    return ask(loss, quarters(dice, shape), [quarters(dice, other) for _ in range(dice.pick(1, 3))])


@makes("MarginCriterion", "HingeEmbeddingCriterion", "MarginRankingCriterion")
def signs(op: str, dice: Dice) -> Plan:
    shape, options = dice.shape(1, 3), {"squared": dice.flag()} if op == "MarginCriterion" else {}
    loss = some(dice, op, margin=dice.between(-2, 8) / 4, size_average=dice.flag(), **options)
    others = () if op == "HingeEmbeddingCriterion" or dice.flag(0.7) else (0, 0.5, -2)
    x, y = quarters(dice, shape), among(dice, paired(dice, shape), 1, -1, *others)
    return ask(loss, [x, quarters(dice, shape)], [y]) if op == "MarginRankingCriterion" else ask(loss, x, y)


@makes("ClassNLLCriterion", "CrossEntropyCriterion", "MultiMarginCriterion")
def one_label(op: str, dice: Dice) -> Plan:
    shape = dice.perhaps_batched(classes := dice.length())
    args = {"weights": quarters(dice, (classes,), 0.25, 3), "size_average": dice.flag()}
    x, choices = quarters(dice, shape), [*range(1, classes + 1)]
    if op == "MultiMarginCriterion":
        args |= {"p": dice.pick(1, 2), "margin": dice.between(-2, 8) / 4}
    else:
        choices += [-1] * dice.flag()
    if op == "ClassNLLCriterion":
        args["logProbAsInput"] = dice.flag()
    return ask(some(dice, op, **args), x, among(dice, paired(dice, shape[:-1] or (1,)), *choices))


@makes("MultiLabelMarginCriterion")
def listed_labels(op: str, dice: Dice) -> Plan:
    shape = dice.perhaps_batched(classes := dice.length())
    labels = among(dice, shape, *range(dice.pick(0, 0, 1), classes + 1))
    return ask(some(dice, op, size_average=dice.flag()), quarters(dice, shape), labels)


@makes("ClassSimplexCriterion")
def corners(op: str, dice: Dice) -> Plan:
    shape = dice.perhaps_batched(classes := dice.length(2))
    labels = among(dice, shape[:-1] or (1,), *range(1, classes + 1))
    return ask(spec(op, n_classes=classes), dice.values(*shape), labels)


@makes("SoftmaxWithCriterion")
def labelled_maps(op: str, dice: Dice) -> Plan:
    batch, classes = dice.size(), dice.size()
    spots = dice.pick((), (dice.length(),), (dice.size(), dice.length()))
    mode = dice.pick("FULL", "VALID", "BATCH_SIZE", "NONE")
    loss = some(dice, op, ignore_label=dice.pick(-1, 0, 1, 2, 255), normalize_mode=mode)
    choices = *range(1, classes + 1), loss["args"].get("ignore_label", 1)
    labels = among(dice, paired(dice, (batch, *spots)), *choices)
    return ask(loss, dice.values(batch, classes, *spots), labels, len(spots) == 1 and bugs.SOFTMAX_OF_THREE)


@makes("BCECriterion", "MultiLabelSoftMarginCriterion")
def yes_or_no(op: str, dice: Dice) -> Plan:
    shape = dice.shape(1, 3)
    weights = quarters(dice, dice.pick(shape, shape[1:] or shape), 0, 2)
    loss, target = some(dice, op, weights=weights, size_average=dice.flag()), quarters(dice, shape, 0, 1)
    if op == "BCECriterion":
        return ask(loss, dice.pick(probabilities(*shape), quarters(dice, shape, 0, 1)), target)
    dtype, sums = dice.pick(*bugs.WITHOUT_EPS), loss["args"].get("size_average") is False
    plan = ask(loss, dice.values(*shape), target, sums and bugs.IGNORES_SIZE_AVERAGE)
    return replace(plan, dtypes=(dtype,), tolerance=bugs.WITHOUT_EPS[dtype])


@makes("CategoricalCrossEntropy", "PGCriterion")
def chances(op: str, dice: Dice) -> Plan:
    shape = dice.perhaps_batched(dice.length())
    loss = some(dice, op, sizeAverage=dice.flag()) if op == "PGCriterion" else spec(op)
    return ask(
        loss,
        positive(*shape),
        among(dice, shape, 0, 0, 0, 1, 0.5, -2),
        loss["args"].get("sizeAverage") and bugs.NEVER_AVERAGES,
    )


@makes("KullbackLeiblerDivergenceCriterion")
def clipped(op: str, dice: Dice) -> Plan:
    shape = dice.shape(1, 3)
    x, target = quarters(dice, shape, -0.25, dice.pick(1, 1, 1.5)), quarters(dice, shape, -0.25, 1.5)
    return ask(spec(op), x, target, ((x > 1) & (target <= 1)).any() and bugs.KL_ABOVE_ONE)


@makes("PoissonCriterion")
def counts(op: str, dice: Dice) -> Plan:
    shape = dice.shape(1, 3)
    return ask(
        spec(op), quarters(dice, shape, dice.pick(0, 0.25), 3), Draw(shape, 0, 4, 0), bugs.POISSON_SLOPE
    )


@makes("KLDCriterion", "GaussianCriterion")
def normal(op: str, dice: Dice) -> Plan:
    shape = dice.shape(1, 3)
    loss = some(dice, op, size_average=dice.flag()) if op == "KLDCriterion" else spec(op)
    return ask(loss, [dice.values(*shape), dice.values(*shape)], dice.values(*paired(dice, shape)))


@makes("CosineDistanceCriterion")
def angles(op: str, dice: Dice) -> Plan:
    shape = dice.shape(1, 4)
    loss = some(dice, op, size_average=dice.flag())
    return ask(
        loss, far_from_zero(dice, shape), quarters(dice, shape), len(shape) == 1 and bugs.COSINE_OF_A_VECTOR
    )


def far_from_zero(dice: Dice, shape: Shape) -> Any:
    """A cosine's gradient is a difference of terms that grow as the vector shrinks."""
    return quarters(dice, shape, 0.5, 2) * among(dice, shape, 1, -1)


@makes("CosineProximityCriterion")
def directions(op: str, dice: Dice) -> Plan:
    shape = dice.shape(1, 3)
    target = quarters(dice, shape, dice.pick(0.25, -2))
    return ask(spec(op), far_from_zero(dice, shape), target, (target <= 0).any() and bugs.PROXIMITY_SLOPE)


@makes("CosineEmbeddingCriterion")
def pairs_by_angle(op: str, dice: Dice) -> Plan:
    shape = dice.perhaps_batched(dice.length())
    loss = some(dice, op, margin=dice.pick(-0.3, 0.1, 0.45), size_average=dice.flag())
    x = [far_from_zero(dice, shape), far_from_zero(dice, shape)]
    return ask(loss, x, [among(dice, shape[:-1] or (1,), 1, -1)], bugs.COSINE_EMBEDDING)


@makes("L1HingeEmbeddingCriterion")
def pairs_by_distance(op: str, dice: Dice) -> Plan:
    shape = dice.shape(1, 2)
    a = quarters(dice, shape)
    b = quarters(dice, shape)
    labels = among(dice, dice.pick((1,), (1,), shape[:1]), 1, -1)
    margin = float(np.abs(a - b).sum()) / labels.size + dice.pick(-1, 0, 1)
    return ask(some(dice, op, margin=margin), [a, b], labels, (a == b).any() and bugs.RANDOM_AT_TIES)


@makes("DiceCoefficientCriterion")
def masks(op: str, dice: Dice) -> Plan:
    shape, loss = dice.shape(1, 4), some(dice, op, size_average=dice.flag(), epsilon=dice.number(0, 2))
    return ask(
        loss, probabilities(*shape), quarters(dice, shape, 0, 1), len(shape) == 1 and bugs.DICE_OF_A_VECTOR
    )


def term(dice: Dice) -> Json:
    """A criterion of any two tensors of one shape."""
    op = dice.pick("MSECriterion", "AbsCriterion", "SmoothL1Criterion", "SoftMarginCriterion", "L1Cost")
    return spec(op) if op in ("MSECriterion", "L1Cost") else some(dice, op, size_average=dice.flag())


@makes("MultiCriterion")
def several_of_one(op: str, dice: Dice) -> Plan:
    shape, terms = dice.shape(1, 3), [(term(dice), dice.number()) for _ in range(dice.size())]
    return ask(bugs.multiple(*terms), quarters(dice, shape), quarters(dice, shape))


@makes("ParallelCriterion")
def side_by_side(op: str, dice: Dice) -> Plan:
    ops = (
        "MSECriterion",
        "ClassNLLCriterion",
        "KLDCriterion",
        "MarginRankingCriterion",
        "MultiMarginCriterion",
    )
    parts = [MAKERS[each](each, dice).request for each in [dice.pick(*ops) for _ in range(dice.size())]]
    loss = weighted(*((part["criterion"], dice.number()) for part in parts))
    return ask(loss, [part["input"] for part in parts], [part["target"] for part in parts])


@makes("TransformerCriterion")
def transformed(op: str, dice: Dice) -> Plan:
    shape = dice.perhaps_batched(width := dice.length())

    def transformer() -> Json:
        return dice.pick(spec("Tanh"), holding("Sequential", linear(width, width), spec("Sigmoid")))

    loss = some(dice, op, input_transformer=transformer(), target_transformer=transformer())
    loss["args"]["criterion"] = term(dice)
    plan = ask(loss, quarters(dice, shape), quarters(dice, shape))
    return replace(plan, request=plan.request | {"seed": dice.between(1, 99)})


@makes("TimeDistributedCriterion")
def stepwise(op: str, dice: Dice) -> Plan:
    shape, inner = dice.shape(2, 4), term(dice)
    loss = some(dice, op, size_average=dice.flag(), dimension=dice.between(1, len(shape)))
    loss["args"]["criterion"] = inner
    known = {"L1Cost": bugs.NO_STEP_LOSS, "SoftMarginCriterion": bugs.SOFT_MARGIN_OF_A_VIEW}
    return ask(loss, quarters(dice, shape), quarters(dice, shape), known.get(inner["op"]))


@makes("TimeDistributedMaskCriterion")
def padded(op: str, dice: Dice) -> Plan:
    shape, classes, padding = (dice.size(), dice.size()), dice.length(), dice.pick(-1, -1, 0, 1)
    inner = some(
        dice, "ClassNLLCriterion", weights=quarters(dice, (classes,), 0.25, 3), size_average=dice.flag()
    )
    labels = among(dice, shape, padding, *range(1, classes + 1))
    bug = padding != -1 and "BigDL leaves the padding to the criterion within, which knows only -1"
    loss = spec(op, criterion=inner, padding_value=padding)
    return ask(
        loss, dice.values(*shape, classes), labels, bug or ((labels == -1).all() and "BigDL divides 0 by 0")
    )
