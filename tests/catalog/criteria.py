"""The criteria's defaults, kinks and guards, and BigDL's bugs. at_random/criteria.py varies the rest."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from .layers import linear
from .plan import (
    FLOAT32,
    SUMS,
    Draw,
    Json,
    Plan,
    Tolerance,
    holding,
    positive,
    probabilities,
    signed,
    spec,
    values,
)
from .training import criterion, network

COSINE_EMBEDDING = "BigDL throws on the label -1, and for 1 gives the loss 0 and a gradient of the wrong sign"
COSINE_OF_A_VECTOR = (
    "BigDL divides a vector's loss by its length, but not its gradient, which gains a dimension"
)
DICE_OF_A_VECTOR = "BigDL's gradient for a vector gains a dimension"
IGNORES_SIZE_AVERAGE = "BigDL ignores size_average, and always takes the mean"
KL_ABOVE_ONE = "BigDL gives a slope to an input above 1, though it is clipped"
NAN_AT_ZERO = "BigDL gives NaN for a probability of 0 that is not the label's"
NO_STEP_LOSS = "BigDL takes each step's loss from a field that this criterion never sets, and so reports 0"
POISSON_SLOPE = "BigDL's gradient leaves out the 1e-7 that its loss adds to x"
PROXIMITY_SLOPE = "BigDL's gradient is -1e6 wherever the target is not positive, and ignores the least norm"
RANDOM_AT_TIES = "where two elements are equal, BigDL's slope is a random sign"
SOFTMAX_OF_THREE = "on three dimensions, BigDL normalises over the samples"
SOFT_MARGIN_OF_A_VIEW = "BigDL's gradient reads the wrong labels from a view, such as one step's"
TARGET_SHAPED = "BigDL's gradient has the target's shape"
NEVER_AVERAGES = "BigDL ignores the argument, and always takes the sum"
ONLY_TABLES = "BigDL throws unless the target is a Table"
STALE_GRADIENT = "BigDL leaves the last batch's gradient wherever this one's is 0"

# BigDL adds 1e-12 to each probability, which shows in float64.
WITHOUT_EPS = {"float32": SUMS, "float64": Tolerance(1e6, 1e6)}


def multiple(*terms: tuple[Json, float]) -> Json:
    return {**spec("MultiCriterion"), "criteria": [{**term, "weight": weight} for term, weight in terms]}


def given(name: str, loss: Json | str, x: Any, target: Any, **options: Any) -> Plan:
    """Of numbers in nested lists. A tuple is a table."""

    def tensors(data: Any) -> Any:
        return list(map(tensors, data)) if isinstance(data, tuple) else values(data)

    return criterion(
        name, spec(loss) if isinstance(loss, str) else loss, tensors(x), tensors(target), **options
    )


def margins() -> Iterator[Plan]:
    around = [[0.5, 1, 1.5], [-0.5, -1, -1.5]]
    signs = [[1, 1, 1], [-1, -1, -1]]
    yield given("kink", "MarginCriterion", around, signs)
    yield given(
        "squared", spec("MarginCriterion", squared=True, margin=1.25, size_average=False), around, signs
    )
    yield given("defaults", "SoftMarginCriterion", around, signs)
    overflow = "BigDL's exp overflows, to an infinite loss and a NaN gradient"
    yield given("far", "SoftMarginCriterion", [-800, 800], [1, 1], corrected=overflow)
    yield given("kink", "HingeEmbeddingCriterion", [[0.5, 1, 1.5], [0.5, 1, 1.5]], signs)
    yield given(
        "kink", "MarginRankingCriterion", ([1, 2, 3, 0, 2], [0.5, 1, 1.5, 1, 1]), ([1, 1, 1, -1, -1],)
    )
    yield given(
        "plain-labels", "MarginRankingCriterion", ([1, 2], [0.5, 0.5]), [-1, 1], corrected=ONLY_TABLES
    )
    scores = [[1, 0.5, 0, -0.5], [0, 2, 0.25, 1]]
    yield given("kink", "MultiMarginCriterion", scores, [1, 3])
    weighted = spec(
        "MultiMarginCriterion", p=2, weights=values([0.5, 2, 1.25, 3]), margin=1.5, size_average=False
    )
    yield given("every-argument", weighted, scores, [1, 3])
    yield given("kink", "MultiLabelMarginCriterion", scores, [[1, 0, 2, 0], [3, 4, 3, 0]])
    yield given(
        "all-and-none",
        "MultiLabelMarginCriterion",
        [*scores, [1, 2, 0, 1]],
        [[4, 3, 2, 1], [0, 1, 0, 0], [4, 4, 1, 1]],
    )


def similarities() -> Iterator[Plan]:
    for name, size in ("within", 0.25), ("kink", 0.5), ("beyond", 0.75):
        yield given(name, "L1HingeEmbeddingCriterion", ([1 + size, 2], [1, 2 + size]), [-1])
    yield given("ties", "L1HingeEmbeddingCriterion", ([1, 2, 3], [1, 0, 3]), [1], corrected=RANDOM_AT_TIES)
    rows = [[1, 2], [0.5, 0], [3, 1]], [[0, 4], [0.25, 0.5], [1, 2]]
    yield given(
        "rows", "L1HingeEmbeddingCriterion", rows, [1, -1, -1], corrected="BigDL takes only one label"
    )
    pairs = [[1, 2], [1, 2], [1, 2], [1, 2]], [[3, -1], [3, -1], [2, -1], [-3, 1]]
    for name, args in ("defaults", {}), ("margin", {"margin": -0.125, "size_average": False}):
        loss = spec("CosineEmbeddingCriterion", **args)
        yield given(name, loss, pairs, ([1, -1, -1, -1],), corrected=COSINE_EMBEDDING)
    tiny, others = [[3e-7, 4e-7], [1, 2], [2e-6, 1e-6]], [[2, 1], [4e-7, 3e-7], [1, 3]]
    yield given("tiny", "CosineDistanceCriterion", tiny, others)
    yield given("zeros", "CosineDistanceCriterion", [[0, 0], [1, 2]], [[2, 1], [0, 0]])
    yield given("vector", "CosineDistanceCriterion", [1, 2, 3], [2, 0, 1], corrected=COSINE_OF_A_VECTOR)
    yield criterion("positive", spec("CosineProximityCriterion"), signed(2, 2, 3), positive(2, 2, 3))
    yield given("tiny", "CosineProximityCriterion", tiny, others, corrected=PROXIMITY_SLOPE)
    yield given("one-hot", "CosineProximityCriterion", [[1, 2, 3]], [[0, 1, 0]], corrected=PROXIMITY_SLOPE)
    yield criterion("defaults", spec("DiceCoefficientCriterion"), probabilities(2, 3), probabilities(2, 3))
    for op in "CosineDistanceCriterion", "DiceCoefficientCriterion":
        yield criterion("summed-maps", spec(op, size_average=False), positive(2, 3, 2), positive(2, 3, 2))
    yield given("vector", "DiceCoefficientCriterion", [0.5, 0.25], [1, 0], corrected=DICE_OF_A_VECTOR)


def quantities() -> Iterator[Plan]:
    x, goal = [[-2, -1, -0.5], [0, 0.75, 1.5]], [[0.25, 0, 0.25], [0, -0.125, -0.25]]
    yield given("defaults", "SmoothL1Criterion", x, goal)
    yield given("no-weights", spec("SmoothL1CriterionWithWeights", sigma=0.75), x, (goal,))
    yield given("plain-goal", spec("SmoothL1CriterionWithWeights", sigma=2.0), x, goal, corrected=ONLY_TABLES)
    inside, outside = [[1, 0.25, 2], [3, 0.5, -1]], [[2, 0.5, 1], [1, 3, 0.25]]
    yield given("weights", spec("SmoothL1CriterionWithWeights", sigma=1.5, num=1), x, (goal, inside, outside))
    yield given("zero", "L1Cost", x, goal)
    yield given("defaults", "DotProductCriterion", x, goal)
    yield given("averaged", spec("DotProductCriterion", size_average=True), x, goal, corrected=NEVER_AVERAGES)
    yield given("vector", spec("DotProductCriterion", size_average=True), x[0], goal[0])
    yield given("zeros", "MeanAbsolutePercentageCriterion", [1e-7, 0, -1, 2], [0, 0, -4, 2])
    yield given(
        "clipped", "MeanSquaredLogarithmicCriterion", [-0.5, 0, 1e-7, 1.5e-7, 2, 1], [1, 2, 3, 1, -1, 3]
    )
    yield given("positive", "PoissonCriterion", [0.5, 2, 3], [1, 0, 4], dtypes=FLOAT32)
    yield given("zero", "PoissonCriterion", [0, 0, 0.5], [0, 2, 3], corrected=POISSON_SLOPE)
    yield criterion(
        "every-corner", spec("ClassSimplexCriterion", n_classes=4), signed(4, 4), values([2, 4, 1, 3])
    )


def likelihoods() -> Iterator[Plan]:
    chances = [[0.5, 0.25, 0.25], [0.25, 1, 0.5]]
    yield given("ties", "CategoricalCrossEntropy", chances, [[0.25, 0.5, 0.5], [0, 0, 0]])
    yield given("zero", "CategoricalCrossEntropy", [[0, 0.25, 0.75]], [[0, 0, 1]], corrected=NAN_AT_ZERO)
    yield given("vector", "CategoricalCrossEntropy", chances[1], [0, 0, 1], corrected="BigDL needs a batch")
    divergence = "KullbackLeiblerDivergenceCriterion"
    yield given("clipped", divergence, [[0, 1e-7, 1], [1.5, 0.5, 1e-6]], [[0.5, 0.25, 0.5], [2, 1.5, 0]])
    yield given("above-one", divergence, [1.5, 0.5], [0.5, 0.25], corrected=KL_ABOVE_ONE)
    yield given("not-positive", "DistKLDivCriterion", [[-1, -2], [-0.5, -3]], [[0, 0.25], [-0.5, 1.5]])
    yield given("defaults", "PGCriterion", chances, [[0, 2, 0], [-1, 0, 1]])
    yield given(
        "averaged",
        spec("PGCriterion", sizeAverage=True),
        chances,
        [[0, 2, 0], [-1, 0, 1]],
        corrected=NEVER_AVERAGES,
    )
    yield given("zero", "PGCriterion", [[0, 0.25, 0.75]], [[0, 0, 2]], corrected=NAN_AT_ZERO)
    yield given("saturated", "ClassNLLCriterion", [[-1, float("-inf")]], [1])
    soft, scores, marks = "MultiLabelSoftMarginCriterion", [[1, -2], [0.5, 0]], [[1, 0], [0.25, 1]]
    for dtype, tolerance in WITHOUT_EPS.items():
        for name, args in ("defaults", {}), ("weights", {"weights": values([0.5, 3])}):
            yield replace(
                given(name, spec(soft, **args), scores, marks, dtypes=(dtype,)), tolerance=tolerance
            )
    yield given("summed", spec(soft, size_average=False), scores, marks, corrected=IGNORES_SIZE_AVERAGE)
    saturates = "BigDL's sigmoid saturates, so a very wrong score has a capped loss and no gradient"
    yield given("far", soft, [50, -50], [0, 1], corrected=saturates)
    maps, labels = signed(2, 3, 1, 2), values([[[1, 3]], [[2, 3]]])
    yield criterion("defaults", spec("SoftmaxWithCriterion"), maps, labels)
    yield criterion("ignored", spec("SoftmaxWithCriterion", ignore_label=2), maps, labels)
    for mode in "FULL", "BATCH_SIZE", "NONE":
        yield criterion(mode, spec("SoftmaxWithCriterion", ignore_label=2, normalize_mode=mode), maps, labels)
    yield given("all-ignored", spec("SoftmaxWithCriterion", ignore_label=255), scores, [255, 255])
    yield criterion(
        "steps", spec("SoftmaxWithCriterion"), signed(2, 3, 2), labels, corrected=SOFTMAX_OF_THREE
    )


def wrappers() -> Iterator[Plan]:
    mse, x = spec("MSECriterion"), signed(2, 3)
    yield criterion("tensor", multiple((mse, 0.5), (spec("AbsCriterion"), 2.0)), x, x)
    yield criterion(
        "table", multiple((spec("KLDCriterion"), 0.5), (spec("GaussianCriterion"), 2.0)), [x, x], x
    )
    features = holding("Sequential", linear(3, 2), spec("Tanh"))
    for name, args in [
        ("neither", {}),
        ("input", {"input_transformer": spec("Tanh")}),
        ("target", {"target_transformer": spec("Square")}),
        ("both", {"input_transformer": features, "target_transformer": features}),
    ]:
        plan = criterion(name, spec("TransformerCriterion", criterion=mse, **args), x, x)
        yield replace(plan, request=plan.request | {"seed": 3})
    stepwise = spec("TimeDistributedCriterion", criterion=spec("MarginCriterion"))
    yield given("unset-loss", stepwise, [[0.5, 2], [1, -3]], [[1, -1], [-1, -1]], corrected=NO_STEP_LOSS)
    stepwise = spec("TimeDistributedCriterion", criterion=spec("SoftMarginCriterion"))
    yield given(
        "soft-margin", stepwise, [[0.5, 2], [1, -3]], [[1, -1], [-1, -1]], corrected=SOFT_MARGIN_OF_A_VIEW
    )
    masked = spec("TimeDistributedMaskCriterion", criterion=spec("ClassNLLCriterion"), padding_value=-1)
    yield criterion("one-label", masked, Draw((2, 2, 3), -3, 0), values([[2, -1], [-1, -1]]))
    yield given("only-padding", masked, [[[-1, -2]]], [[-1]], corrected="BigDL divides 0 by 0")


def later_batches() -> Iterator[Plan]:
    """BigDL's faults that one call doesn't show."""
    model, rule = holding("Sequential", linear(2, 2), spec("Sigmoid")), spec("SGD", learningrate=0.5)
    marks = values([[1, 0], [0, 1]]), values([[0, 1], [1, 0]])
    for loss, targets, reason in [
        (spec("MarginCriterion", margin=0.0), [2 * each - 1 for each in marks], STALE_GRADIENT),
        (spec("DistKLDivCriterion"), marks, STALE_GRADIENT),
        (spec("DiceCoefficientCriterion"), marks, "BigDL adds the last batch's gradient to this one's"),
        (multiple((spec("MSECriterion"), 2.0)), marks, "BigDL adds the last batch's loss to this one's"),
    ]:
        plan = network(loss["op"], model, loss, rule, *((signed(2, 2), target) for target in targets))
        yield replace(plan, corrected=reason)


def plans() -> Iterator[Plan]:
    for family in margins, similarities, quantities, likelihoods, wrappers, later_batches:
        yield from family()
