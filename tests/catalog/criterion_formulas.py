"""Each criterion's loss in `functional`, so that a tape can derive the gradient that the criterion writes.

A formula takes the criterion, for its arguments, and then a float64 batch and its target. The target gets no
gradient, so NumPy may read it. At a tie `F.maximum` gives the gradient to its first operand, so the order of
the operands states the slope at a kink.
"""

import math

import numpy as np

from bigdl_lite import Tensor, nn
from bigdl_lite import functional as F

KERAS_EPSILON = 1e-7


def constant(values):
    return Tensor(np.asarray(values, "float64"))


def reduced(criterion, terms, count=None):
    """The terms' sum, or with `size_average` their mean over `count`, which by default is their number."""
    return F.sum(terms) / ((count or terms.n_element()) if criterion.size_average else 1)


def weights(criterion):
    return 1 if criterion.weights is None else criterion.weights


def one_hot(labels, classes):
    """Labels count from 1, and any other gives a row of zeros."""
    return constant(labels.numpy()[..., None] == np.arange(1, classes + 1))


def only(target):
    return target[0] if isinstance(target, list) else target


def cosines(a, b):
    def norms(rows):
        return F.sqrt(F.sum(rows * rows, axis=1) + 1e-12)

    return F.sum(a * b, axis=1) / (norms(a) * norms(b))


def pull_or_push(distances, labels, margin):
    alike = (1 + labels) / 2
    return alike * distances + (1 - alike) * F.maximum(margin - distances, 0)


def smooth_l1(errors):
    sizes = F.abs(errors)
    near = F.minimum(sizes, 1)
    return near**2 / 2 + (sizes - near)


def binary_cross_entropy(criterion, chances, target, epsilon):
    logs = target * F.log(chances + epsilon) + (1 - target) * F.log(1 - chances + epsilon)
    return reduced(criterion, -logs * weights(criterion))


def class_nll(criterion, logs, labels):
    chosen = one_hot(labels, logs.size(1)) * weights(criterion)
    return -reduced(criterion, logs * chosen, chosen.sum())


def class_nll_of_either(criterion, x, labels):
    logs = x if criterion.logProbAsInput else F.log(F.clip(x, 1e-8, 1 - 1e-8))
    return class_nll(criterion, logs, labels)


def softmax_with(criterion, x, labels):
    chosen = F.permute_dims(one_hot(labels, x.size(1)), (0, -1, *range(1, labels.dim())))
    divisors = {"VALID": chosen.sum(), "FULL": labels.n_element(), "BATCH_SIZE": len(x), "NONE": 1}
    return -F.sum(F.log_softmax(x, axis=1) * chosen) / divisors[criterion.normalize_mode]


def categorical_cross_entropy(criterion, x, target):
    chosen = one_hot(constant(target.numpy().argmax(1) + 1), x.size(1))
    return -F.mean(F.log(F.sum(x * chosen, axis=1) / F.sum(x, axis=1)))


def clipped_divergence(criterion, x, target):
    x, target = F.clip(x, KERAS_EPSILON, 1), F.clip(target, KERAS_EPSILON, 1)
    return F.sum(target * F.log(target / x)) / len(x)


def divergence_of_logs(criterion, x, target):
    return reduced(criterion, F.maximum(target, 0) * (F.log(F.maximum(target, 1e-300)) - x))


def divergence_from_normal(criterion, x, target):
    mean, log_variance = x
    return reduced(criterion, (mean**2 + F.exp(log_variance) - 1 - log_variance) / 2, len(mean))


def gaussian(criterion, x, target):
    mean, log_variance = x
    return F.sum(math.log(2 * math.pi) + log_variance + (target - mean) ** 2 / F.exp(log_variance)) / 2


def margin(criterion, x, labels):
    shortfalls = F.maximum(0, criterion.margin - x * labels)
    return reduced(criterion, shortfalls**2 if criterion.squared else shortfalls)


def margin_ranking(criterion, x, target):
    a, b = x
    return reduced(criterion, F.maximum(criterion.margin - only(target) * (a - b), 0), len(a))


def multi_margin(criterion, x, labels):
    chosen = one_hot(labels, x.size(1))
    own = F.sum(x * chosen, axis=1, keepdims=True)
    own_weight = F.sum(chosen * weights(criterion), axis=1, keepdims=True)
    shortfalls = F.maximum(0, criterion.margin - own + x) * (1 - chosen)
    return reduced(criterion, shortfalls**criterion.p * own_weight / x.size(1), len(x))


def multi_label_margin(criterion, x, target):
    listed = constant(target.numpy() * np.cumprod(target.numpy() > 0, axis=1))  # up to a row's first 0
    times_listed = F.sum(one_hot(listed, x.size(1)), axis=1)
    is_rival = 1 - F.minimum(times_listed, 1)
    shortfalls = F.maximum(0, 1 - x[:, :, None] + x[:, None, :])
    return reduced(
        criterion, shortfalls * times_listed[:, :, None] * is_rival[:, None, :] / x.size(1), len(x)
    )


def weighted_smooth_l1(criterion, x, target):
    goal, inside, outside = target if isinstance(target, list) else (target, 1, 1)
    scale = criterion.sigma**2
    return F.sum(smooth_l1((x - goal) * inside * scale) * outside / scale) / (criterion.num or len(x))


def squared_log_error(criterion, x, target):
    return F.mean((F.log(1 + F.maximum(x, KERAS_EPSILON)) - F.log(1 + F.maximum(target, KERAS_EPSILON))) ** 2)


def cosine_embedding(criterion, x, labels):
    return reduced(criterion, pull_or_push(1 - cosines(*x), labels, 1 - criterion.margin))


def l1_hinge_embedding(criterion, x, labels):
    a, b = x
    return F.mean(pull_or_push(F.sum(F.abs(a - b), axis=1), labels, criterion.margin))


def dice(criterion, x, target):
    overlaps, sizes = F.sum(x * target, axis=1), F.sum(x + target, axis=1)
    return reduced(criterion, 1 - (2 * overlaps + criterion.epsilon) / (sizes + criterion.epsilon))


def transformed(criterion, x, target):
    """The target's features are constants, though a layer with weights gives them."""
    if criterion.target_transformer is not None:
        target = F.stop_gradient(criterion.target_transformer.forward(target))
    if criterion.input_transformer is not None:
        x = criterion.input_transformer.forward(x)
    return criterion.criterion.forward(x, target)


def time_distributed(criterion, x, target):
    axis = criterion.dimension - 1
    steps = range(x.size(axis))
    losses = [criterion.criterion.forward(x.select(axis, step), target.select(axis, step)) for step in steps]
    return reduced(criterion, F.stack(losses))


def time_distributed_mask(criterion, x, target):
    kept = np.argwhere(target.numpy() != criterion.padding_value).tolist()
    losses = [criterion.criterion.forward(x[n : n + 1, step], target[n : n + 1, step]) for n, step in kept]
    return F.mean(F.stack(losses))


def own_formula(criterion, x, target):
    """For a criterion that only adds up others' losses, which within a formula are Tensors."""
    return criterion.update_output(x, target)


FORMULAS = {
    "AbsCriterion": lambda c, x, target: reduced(c, F.abs(x - target)),
    "BCECriterion": lambda c, x, target: binary_cross_entropy(c, x, target, 1e-12),
    "CategoricalCrossEntropy": categorical_cross_entropy,
    "ClassNLLCriterion": class_nll_of_either,
    "ClassSimplexCriterion": lambda c, x, labels: F.mean(
        (x - one_hot(labels, c.n_classes) @ c._corners) ** 2
    ),
    "CosineDistanceCriterion": lambda c, x, target: reduced(c, 1 - cosines(x, target)),
    "CosineEmbeddingCriterion": cosine_embedding,
    "CosineProximityCriterion": lambda c, x, target: -F.sum(cosines(x, target)) / x.n_element(),
    "CrossEntropyCriterion": lambda c, x, labels: class_nll(c, F.log_softmax(x, axis=1), labels),
    "DiceCoefficientCriterion": dice,
    "DistKLDivCriterion": divergence_of_logs,
    "DotProductCriterion": lambda c, x, target: reduced(c, x * target, len(x)),
    "GaussianCriterion": gaussian,
    "HingeEmbeddingCriterion": lambda c, x, labels: reduced(c, pull_or_push(x, labels, c.margin)),
    "KLDCriterion": divergence_from_normal,
    "KullbackLeiblerDivergenceCriterion": clipped_divergence,
    "L1Cost": lambda c, x, target: F.sum(F.abs(x)),
    "L1HingeEmbeddingCriterion": l1_hinge_embedding,
    "MarginCriterion": margin,
    "MarginRankingCriterion": margin_ranking,
    "MeanAbsolutePercentageCriterion": lambda c, x, target: (
        100 * F.mean(F.abs(x - target) / F.maximum(F.abs(target), KERAS_EPSILON))
    ),
    "MeanSquaredLogarithmicCriterion": squared_log_error,
    "MSECriterion": lambda c, x, target: F.mean((x - target) ** 2),
    "MultiCriterion": own_formula,
    "MultiLabelMarginCriterion": multi_label_margin,
    "MultiLabelSoftMarginCriterion": lambda c, x, target: binary_cross_entropy(c, F.sigmoid(x), target, 0),
    "MultiMarginCriterion": multi_margin,
    "ParallelCriterion": own_formula,
    "PGCriterion": lambda c, x, target: -reduced(c, target * F.log(x), len(x)),
    "PoissonCriterion": lambda c, x, target: F.mean(x - target * F.log(x + KERAS_EPSILON)),
    "SmoothL1Criterion": lambda c, x, target: reduced(c, smooth_l1(x - target)),
    "SmoothL1CriterionWithWeights": weighted_smooth_l1,
    "SoftMarginCriterion": lambda c, x, labels: reduced(c, F.log(1 + F.exp(-x * labels))),
    "SoftmaxWithCriterion": softmax_with,
    "TimeDistributedCriterion": time_distributed,
    "TimeDistributedMaskCriterion": time_distributed_mask,
    "TransformerCriterion": transformed,
}


class Derived(nn.Criterion):
    """A criterion's formula, with the gradient that the tape derives from it."""

    def __init__(self, written):
        super().__init__("float64")
        self.written = written

    def update_output(self, x, target):
        return FORMULAS[type(self.written).__name__](self.written, x, target)
