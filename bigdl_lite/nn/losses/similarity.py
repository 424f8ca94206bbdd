"""Criteria that measure how alike two vectors are."""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from bigdl_lite import _ops
from bigdl_lite import functional as F
from bigdl_lite._core import Tensor, empty
from bigdl_lite._engine.buffers import shaped_like
from bigdl_lite._engine.declarations import declared, flag, number
from bigdl_lite._engine.tables import Activity, unpack_table
from bigdl_lite.nn.losses.summed import Formula, Summed, class_axis, labels_of, require_tensors, sample_count

__all__ = [
    "CosineDistanceCriterion",
    "CosineEmbeddingCriterion",
    "CosineProximityCriterion",
    "DiceCoefficientCriterion",
    "L1HingeEmbeddingCriterion",
]

_EPSILON = 1e-12  # keeps a squared norm above 0


def _require_alike(a: Tensor, b: Tensor) -> None:
    require_tensors(a, b)
    if a.shape != b.shape or a.dim() == 0:
        raise ValueError(
            f"expected two tensors of one shape, with a dimension, but got {a.shape} and {b.shape}"
        )


def _dots(a: Tensor, b: Tensor, shape: Sequence[int]) -> Tensor:
    """a * b summed to this shape, in one pass."""
    return _ops.sum_product_to(empty(shape, a.dtype), a, b)


class _Dots(NamedTuple):
    """The dot products of each pair of vectors a and b."""

    ab: Tensor
    aa: Tensor
    bb: Tensor


class _Cosines(Summed):
    """A criterion of cos(a, b) = ab / sqrt(aa * bb), with a guard on the squared norms aa and bb."""

    _added_to_square: ClassVar[float] = _EPSILON
    _least_square: ClassVar[float] = 0

    def _axis(self, x: Tensor) -> int:
        return class_axis(x)

    def _per_vector(self, name: str, x: Tensor) -> Tensor:
        """A scratch Tensor with an element for each of x's vectors."""
        shape = list(x.shape)
        shape[self._axis(x)] = 1
        return self._buffer(name, x, shape)

    def _sum(self, terms: Tensor) -> float:
        return _ops.sum(self._total, terms).item()

    def _dots(self, name: str, a: Tensor, b: Tensor) -> Tensor:
        return _ops.sum_product_to(self._per_vector(name, a), a, b)

    def _all_dots(self, a: Tensor, b: Tensor) -> _Dots:
        _require_alike(a, b)
        return _Dots(self._dots("ab", a, b), self._dots("aa", a, a), self._dots("bb", b, b))

    def _cosines(self, dots: _Dots) -> Tensor:
        cosines = self._buffer("cosines", dots.ab)
        return _ops.cosine_of_sums(cosines, *dots, self._added_to_square, self._least_square)

    def _distances(self, dots: _Dots) -> Tensor:
        """1 - cos(a, b)."""
        cosines = self._cosines(dots)
        return _ops.affine(cosines, cosines, -1, 1)

    def _gradient(self, grad_a: Tensor, a: Tensor, b: Tensor, dots: _Dots, grad_cosines: Tensor) -> Tensor:
        """grad_a = of_b * b + of_a * a, with two factors for each pair of vectors."""
        of_b, of_a = self._buffer("of_b", dots.ab), self._buffer("of_a", dots.ab)
        _ops.cosine_of_sums_backward(
            of_b, of_a, *dots, grad_cosines, self._added_to_square, self._least_square
        )
        _ops.cmul(grad_a, b, of_b)
        return _ops.addcmul(grad_a, grad_a, a, of_a, 1)


@declared
class CosineDistanceCriterion(_Cosines):
    """The mean or the sum over samples of 1 - cos(x, target), for two tensors of shape (N, D) or (D,)."""

    size_average: bool = flag(default=True)

    def update_output(self, x: Tensor, target: Tensor) -> float:
        distances = self._distances(self._all_dots(x, target))
        return self._sum(distances) / self._mean_divisor(sample_count(x))

    def update_grad_input(self, x: Tensor, target: Tensor) -> Tensor:
        dots = self._all_dots(x, target)
        grad_cosines = self._buffer("grad_cosines", x, ()).fill(-1 / self._mean_divisor(sample_count(x)))
        return self._gradient(shaped_like(self.grad_input, x), x, target, dots, grad_cosines)


@declared
class CosineProximityCriterion(_Cosines):
    """-sum(cos(x, target)) along the last dimension, divided by the number of x's elements, as in Keras 1."""

    _added_to_square = 0
    _least_square = _EPSILON

    def update_output(self, x: Tensor, target: Tensor) -> float:
        cosines = self._cosines(self._all_dots(x, target))
        return -self._sum(cosines) / self._mean_divisor(x.n_element())

    def update_grad_input(self, x: Tensor, target: Tensor) -> Tensor:
        dots = self._all_dots(x, target)
        grad_cosines = self._buffer("grad_cosines", x, ()).fill(-1 / self._mean_divisor(x.n_element()))
        return self._gradient(shaped_like(self.grad_input, x), x, target, dots, grad_cosines)

    def _axis(self, x: Tensor) -> int:
        return x.dim() - 1


class _OfPairs(Summed):
    """`HingeEmbeddingCriterion` of a distance for each pair."""

    def _hinge(self, distances: Tensor, labels: Tensor, margin: float) -> float:
        self._require_signs(labels)
        total = _ops.embedding_hinge(self._total, distances, labels, margin).item()
        return total / self._mean_divisor(labels.n_element())

    def _hinge_gradient(self, distances: Tensor, labels: Tensor, margin: float) -> Tensor:
        self._require_signs(labels)
        grad_distances = self._buffer("grad_distances", distances)
        factor = 1 / self._mean_divisor(labels.n_element())
        return _ops.embedding_hinge_backward(grad_distances, distances, labels, margin, factor)


@declared
class CosineEmbeddingCriterion(_Cosines, _OfPairs):
    """The mean or the sum of 1 - cos(a, b) where the label is 1, and of max(0, cos(a, b) - margin) where -1.

    The input is the table [a, b], each of shape (N, D) or (D,). The N labels may come in a table.
    """

    margin: float = number(default=0.0)
    size_average: bool = flag(default=True)

    def update_output(self, x: list[Tensor], target: Activity) -> float:
        a, b, labels = self._pairs(x, target)
        return self._hinge(self._distances(self._all_dots(a, b)), labels, 1 - self.margin)

    def update_grad_input(self, x: list[Tensor], target: Activity) -> list[Tensor]:
        a, b, labels = self._pairs(x, target)
        dots = self._all_dots(a, b)
        grad_cosines = self._hinge_gradient(self._distances(dots), labels, 1 - self.margin).mul(-1)
        grad_a, grad_b = shaped_like(self.grad_input, x)
        self._gradient(grad_a, a, b, dots, grad_cosines)
        self._gradient(grad_b, b, a, dots._replace(aa=dots.bb, bb=dots.aa), grad_cosines)
        return [grad_a, grad_b]

    def _pairs(self, x: list[Tensor], target: Activity) -> tuple[Tensor, Tensor, Tensor]:
        a, b = unpack_table(x, "a", "b")
        labels = labels_of(target)
        if a.dim() > 2 or labels.n_element() != sample_count(a):
            raise ValueError("expected vectors of shape (N, D) or (D,), and one label for each pair")
        return a, b, labels


@declared
class L1HingeEmbeddingCriterion(Formula):
    """d = sum(|a - b|) if the label is 1, and max(0, margin - d) if it is -1, for the table [a, b].

    With one label, a and b are one pair. With one for each of their rows, it is the mean over the rows.
    """

    margin: float = number(default=1.0)

    def _terms(self, x: list[Tensor], target: Activity) -> Tensor:
        a, b = unpack_table(x, "a", "b")
        _require_alike(a, b)
        labels = F.reshape(labels_of(target), [-1])
        if len(labels) not in (1, len(a)):
            raise ValueError(f"expected one label, or one for each of {len(a)} rows")
        differences = a - b
        signs = F.sign(differences)  # so that the slope at 0 is 0
        distances = _dots(differences, signs, (len(labels), *[1] * (a.dim() - 1))).view(labels.shape)
        return F.where(self._require_signs(labels) == 1, distances, F.maximum(self.margin - distances, 0))


@declared
class DiceCoefficientCriterion(Formula):
    """The mean or the sum over samples of 1 - (2 * sum(x * target) + epsilon) / (sum(x + target) + epsilon).

    Both have the shape (N, D) or (D,). With more dimensions, the inner sums still run along the second alone.
    """

    size_average: bool = flag(default=True)
    epsilon: float = number(default=1.0)

    def _terms(self, x: Tensor, target: Tensor) -> Tensor:
        _require_alike(x, target)
        axis = class_axis(x)
        sizes = F.sum(x, axis=axis, keepdims=True) + F.sum(target, axis=axis, keepdims=True)
        return 1 - (2 * _dots(x, target, sizes.shape) + self.epsilon) / (sizes + self.epsilon)
