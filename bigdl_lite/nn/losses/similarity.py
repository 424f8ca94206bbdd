"""Criteria that measure how alike two vectors are."""

from typing import ClassVar

from bigdl_lite import _ops
from bigdl_lite._core import Tensor
from bigdl_lite._engine.buffers import shaped_like
from bigdl_lite._engine.declarations import declared, flag, number
from bigdl_lite._engine.tables import Activity, unpack_table
from bigdl_lite.nn.losses.summed import Summed, labels_of, require_tensors, sample_count

__all__ = [
    "CosineDistanceCriterion",
    "CosineEmbeddingCriterion",
    "CosineProximityCriterion",
    "DiceCoefficientCriterion",
    "L1HingeEmbeddingCriterion",
]

_LEAST_SQUARE = 1e-12


def _require_alike(a: Tensor, b: Tensor) -> None:
    require_tensors(a, b)
    if a.shape != b.shape or a.dim() == 0:
        raise ValueError(
            f"expected two tensors of one shape, with a dimension, but got {a.shape} and {b.shape}"
        )


class _AlongVectors(Summed):
    """Its vectors lie along the dimension after the batch."""

    def _axis(self, x: Tensor) -> int:
        return min(1, x.dim() - 1)

    def _per_vector(self, name: str, x: Tensor) -> Tensor:
        shape = list(x.shape)
        shape[self._axis(x)] = 1
        return self._buffer(name, x, shape)

    def _sum(self, terms: Tensor) -> float:
        return _ops.sum(self._total, terms).item()

    def _dots(self, name: str, a: Tensor, b: Tensor) -> Tensor:
        return _ops.sum_product_to(self._per_vector(name, a), a, b)


class _Cosines(_AlongVectors):
    _guards: ClassVar[tuple[float, float]] = _LEAST_SQUARE, 0  # added to a squared norm, and its least value

    def _sums(self, a: Tensor, b: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        _require_alike(a, b)
        return self._dots("ab", a, b), self._dots("aa", a, a), self._dots("bb", b, b)

    def _cosines(self, ab: Tensor, aa: Tensor, bb: Tensor) -> Tensor:
        return _ops.cosine_of_sums(self._buffer("cosines", ab), ab, aa, bb, *self._guards)

    def _distances(self, ab: Tensor, aa: Tensor, bb: Tensor) -> Tensor:
        return _ops.affine(self._buffer("distances", ab), self._cosines(ab, aa, bb), -1, 1)

    def _write_gradient(
        self, grad_a: Tensor, a: Tensor, b: Tensor, sums: tuple[Tensor, ...], grad_cosines: Tensor
    ) -> Tensor:
        of_b, of_a = self._buffer("of_b", sums[0]), self._buffer("of_a", sums[0])
        _ops.cosine_of_sums_backward(of_b, of_a, *sums, grad_cosines, *self._guards)
        return _ops.addcmul(grad_a, _ops.cmul(grad_a, b, of_b), a, of_a, 1)


@declared
class CosineDistanceCriterion(_Cosines):
    """The mean or the sum over samples of 1 - cos(x, target), for two tensors of shape (N, D) or (D,)."""

    size_average: bool = flag(default=True)

    def update_output(self, x: Tensor, target: Tensor) -> float:
        return self._sum(self._distances(*self._sums(x, target))) / self._averaged(sample_count(x))

    def update_grad_input(self, x: Tensor, target: Tensor) -> Tensor:
        sums = self._sums(x, target)
        slope = self._buffer("slope", x, ()).fill(-1 / self._averaged(sample_count(x)))
        return self._write_gradient(shaped_like(self.grad_input, x), x, target, sums, slope)


@declared
class CosineProximityCriterion(_Cosines):
    """-sum(cos(x, target)) along the last dimension, divided by the number of x's elements, as in Keras 1."""

    _guards = 0, _LEAST_SQUARE

    def update_output(self, x: Tensor, target: Tensor) -> float:
        return -self._sum(self._cosines(*self._sums(x, target))) / self._averaged(x.n_element())

    def update_grad_input(self, x: Tensor, target: Tensor) -> Tensor:
        sums = self._sums(x, target)
        slope = self._buffer("slope", x, ()).fill(-1 / self._averaged(x.n_element()))
        return self._write_gradient(shaped_like(self.grad_input, x), x, target, sums, slope)

    def _axis(self, x: Tensor) -> int:
        return x.dim() - 1


class _OfPairs(Summed):
    """`HingeEmbeddingCriterion` of a distance for each pair."""

    def _hinge(self, distances: Tensor, labels: Tensor, margin: float) -> float:
        total = _ops.embedding_hinge(self._total, distances, self._require_signs(labels), margin)
        return total.item() / self._averaged(labels.n_element())

    def _slopes(self, distances: Tensor, labels: Tensor, margin: float) -> Tensor:
        slopes, factor = self._buffer("slopes", distances), 1 / self._averaged(labels.n_element())
        return _ops.embedding_hinge_backward(slopes, distances, self._require_signs(labels), margin, factor)


@declared
class CosineEmbeddingCriterion(_Cosines, _OfPairs):
    """The mean or the sum of 1 - cos(a, b) where the label is 1, and of max(0, cos(a, b) - margin) where -1.

    The input is the table [a, b], each of shape (N, D) or (D,). The N labels may come in a table.
    """

    margin: float = number(default=0.0)
    size_average: bool = flag(default=True)

    def update_output(self, x: list[Tensor], target: Activity) -> float:
        a, b, labels = self._pairs(x, target)
        return self._hinge(self._distances(*self._sums(a, b)), labels, 1 - self.margin)

    def update_grad_input(self, x: list[Tensor], target: Activity) -> list[Tensor]:
        a, b, labels = self._pairs(x, target)
        ab, aa, bb = self._sums(a, b)
        slopes = self._slopes(self._distances(ab, aa, bb), labels, 1 - self.margin).mul(-1)
        grad_a, grad_b = shaped_like(self.grad_input, x)
        return [
            self._write_gradient(grad_a, a, b, (ab, aa, bb), slopes),
            self._write_gradient(grad_b, b, a, (ab, bb, aa), slopes),
        ]

    def _pairs(self, x: list[Tensor], target: Activity) -> tuple[Tensor, Tensor, Tensor]:
        (a, b), labels = unpack_table(x, "a", "b"), labels_of(target)
        if a.dim() > 2 or labels.n_element() != sample_count(a):
            raise ValueError("expected vectors of shape (N, D) or (D,), and one label for each pair")
        return a, b, labels


@declared
class L1HingeEmbeddingCriterion(_OfPairs):
    """d = sum(|a - b|) if the label is 1, and max(0, margin - d) if it is -1, for the table [a, b].

    With one label, a and b are one pair. With one for each of their rows, it is the mean over the rows.
    """

    margin: float = number(default=1.0)

    def update_output(self, x: list[Tensor], target: Activity) -> float:
        return self._hinge(self._measure(x, labels_of(target))[0], labels_of(target), self.margin)

    def update_grad_input(self, x: list[Tensor], target: Activity) -> list[Tensor]:
        distances, signs = self._measure(x, labels_of(target))
        grad_a, grad_b = shaped_like(self.grad_input, x)
        _ops.cmul(grad_a, signs, self._slopes(distances, labels_of(target), self.margin))
        return [grad_a, _ops.scale(grad_b, grad_a, -1)]

    def _measure(self, x: list[Tensor], labels: Tensor) -> tuple[Tensor, Tensor]:
        """Each pair's distance, and the signs of a - b."""
        a, b = unpack_table(x, "a", "b")
        _require_alike(a, b)
        if labels.n_element() not in (1, a.size(0)):
            raise ValueError(f"expected one label, or one for each of {a.size(0)} rows")
        gaps = _ops.sub(self._buffer("gaps", a), a, b)
        signs = _ops.l1_cost_backward(self._buffer("signs", a), gaps, 1)
        distances = self._buffer("distances", a, (labels.n_element(), *[1] * (a.dim() - 1)))
        return _ops.sum_product_to(distances, gaps, signs), signs


@declared
class DiceCoefficientCriterion(_AlongVectors):
    """The mean or the sum over samples of 1 - (2 * sum(x * target) + epsilon) / (sum(x + target) + epsilon).

    Both have the shape (N, D) or (D,). With more dimensions, the inner sums still run along the second alone.
    """

    size_average: bool = flag(default=True)
    epsilon: float = number(default=1.0)

    def update_output(self, x: Tensor, target: Tensor) -> float:
        scores, _ = self._scores(x, target)
        return self._sum(_ops.affine(scores, scores, -1, 1)) / self._averaged(sample_count(x))

    def update_grad_input(self, x: Tensor, target: Tensor) -> Tensor:
        scores, sizes = self._scores(x, target)
        grad_input = _ops.add_scaled(shaped_like(self.grad_input, x), scores, target, -2)
        return _ops.cdiv(grad_input, grad_input, sizes.mul(self._averaged(sample_count(x))))

    def _scores(self, x: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
        """Each vector's coefficient, and its denominator."""
        _require_alike(x, target)
        scores, sizes = self._dots("scores", x, target), self._per_vector("sizes", x).fill(self.epsilon)
        for each in x, target:
            _ops.sum_to(sizes, each, beta=1)
        return _ops.cdiv(scores, _ops.affine(scores, scores, 2, self.epsilon), sizes), sizes
