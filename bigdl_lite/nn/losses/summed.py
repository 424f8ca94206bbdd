"""What the criteria that add up terms share: their checks, buffers, weights and mean."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import DTypeLike

from bigdl_lite import _ops
from bigdl_lite._core import Op, Tensor, filled
from bigdl_lite._engine.buffers import shaped_like
from bigdl_lite._engine.declarations import argument
from bigdl_lite._engine.tables import Activity, tensors_of
from bigdl_lite._engine.tape import Tape
from bigdl_lite.nn.losses.criterion import Criterion


def require_tensors(*tensors: Activity) -> None:
    for tensor in tensors:
        if not isinstance(tensor, Tensor):
            raise TypeError("expected a tensor, but got a table")


def require_paired(*tensors: Activity) -> tuple[Tensor, ...]:
    """The tensors, which must have as many elements. Broadcasting would hide a target of the wrong shape."""
    require_tensors(*tensors)
    for tensor in tensors:
        if tensor.n_element() != tensors[0].n_element():
            raise ValueError(f"shapes {tensors[0].shape} and {tensor.shape} must have as many elements")
    return tensors


def labels_of(target: Activity) -> Tensor:
    """The target's labels, which for some criteria BigDL wants in a table of their own."""
    labels = target[0] if isinstance(target, list | tuple) and len(target) == 1 else target
    if not isinstance(labels, Tensor):
        raise TypeError("expected as target a tensor of labels, or a table of that alone")
    return labels


def first_size(x: Tensor) -> int:
    return x.size(0) if x.dim() else 1


def sample_count(x: Tensor) -> int:
    """The number of samples in x. A vector is one sample."""
    return x.size(0) if x.dim() > 1 else 1


def class_axis(x: Tensor) -> int:
    """The axis of a sample's scores or features: the one after the batch, or a vector's only one."""
    return 1 if x.dim() > 1 else 0


def checked_criterion(criterion: object) -> Criterion:
    if not isinstance(criterion, Criterion):
        raise TypeError(f"expected a criterion such as MSECriterion(), but got {criterion!r}")
    return criterion


class Summed(Criterion):
    """A sum of terms, which `size_average` turns into their mean.

    Most write their gradients, since a derived one would make several times as many passes over x.
    The tests hold each to the derivative of its formula in tests/catalog/criterion_formulas.py.
    """

    size_average = True

    def __init__(self, dtype: DTypeLike | None = np.float32) -> None:
        super().__init__(dtype)
        self._total = Tensor(1, dtype=np.float64)
        self._buffers: dict[str, Tensor] = {}

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_total": Tensor(1, dtype=np.float64), "_buffers": {}}

    def _mean_divisor(self, terms: int) -> int:
        """What the sum of this many terms is divided by."""
        return terms if self.size_average and terms else 1

    def _buffer(self, name: str, like: Tensor, shape: Sequence[int] | None = None) -> Tensor:
        """A scratch Tensor with `like`'s type, and by default its shape. No call reads what another left."""
        if name not in self._buffers or self._buffers[name].dtype != like.dtype:
            self._buffers[name] = like.empty_instance()
        return self._buffers[name].resize(like.shape if shape is None else shape)

    def _one(self, like: Tensor) -> Tensor:
        return self._buffer("one", like, ()).fill(1)

    def _require_signs(self, labels: Tensor) -> Tensor:
        if _ops.count_non_signs(self._total, labels).item():
            index = int(np.argmax(np.abs(labels.numpy()) != 1))
            raise ValueError(
                f"labels must be 1 or -1, but got {labels.numpy().flat[index]:g} at index {index}"
            )
        return labels


class Formula(Summed):
    """A criterion that writes only its `_terms`.

    Its backward computes them again on a tape. That is quicker than a tape in `forward`, which needs
    copies of the arguments.
    """

    def _terms(self, x: Activity, target: Activity) -> Tensor:
        """The losses of the samples, along the first axis."""
        raise NotImplementedError

    def update_output(self, x: Activity, target: Activity) -> float:
        terms = self._terms(x, target)
        return _ops.sum(self._total, terms).item() / self._mean_divisor(len(terms))

    def update_grad_input(self, x: Activity, target: Activity) -> Activity:
        tape = Tape()
        terms = tape.record(lambda given: self._terms(given, target), x)
        share = filled(1 / self._mean_divisor(len(terms)), terms.dtype)
        return tape.backward(share.expand(terms.shape), True, None)


class Termwise(Summed):
    """A criterion of two ops. `_loss` sums the terms; `_gradient` takes the same operands and a factor."""

    _loss: ClassVar[Op]
    _gradient: ClassVar[Op]

    def update_output(self, x: Activity, target: Activity) -> float:
        operands = self._operands(x, target)
        return self._loss(self._total, *operands).item() / self._divisor(*operands)

    def update_grad_input(self, x: Activity, target: Activity) -> Activity:
        operands = self._operands(x, target)
        grad_input = shaped_like(self.grad_input, x)
        self._gradient(*tensors_of(grad_input), *operands, 1 / self._divisor(*operands))
        return grad_input

    def _operands(self, x: Activity, target: Activity, /) -> tuple[Any, ...]:
        """The ops' inputs, checked, and then their scalars."""
        return require_paired(x, target)

    def _divisor(self, x: Tensor, /, *other_operands: Any) -> int:
        return self._mean_divisor(x.n_element())


def _weights(name: str, value: Any) -> Any:
    if value is not None and (np.ndim(value) == 0 or np.asarray(value).dtype.kind not in "biuf"):
        raise TypeError(f"{name} must be an array or a list of numbers, not {value!r}")
    return value


def optional_weights(**options: Any) -> Any:
    return argument(_weights, "tensor", **options)


class WithWeights(Summed):
    """A criterion with `weights`, which its subclass declares with `optional_weights`."""

    weights: Any

    def _build(self) -> None:
        if self.weights is not None:
            self.weights = Tensor(np.asanyarray(self.weights), dtype=self.dtype)

    def _weights_for(self, x: Tensor) -> Tensor:
        """The weights in x's type, or without any, a 1 that has no dimensions."""
        weights: Tensor | None = self.weights
        if weights is None:
            return self._one(x)
        if weights.dtype == x.dtype:
            return weights
        return self._buffer("weights", x, weights.shape).copy(weights)
