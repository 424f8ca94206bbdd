"""Layers that BigDL has only within its Keras style."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bigdl_lite import _ops
from bigdl_lite import functional as F
from bigdl_lite._core import Tensor
from bigdl_lite._engine.buffers import reshaped, zeros_like
from bigdl_lite._engine.declarations import (
    argument,
    declared,
    flag,
    initial,
    integer,
    position,
    regularizer,
    sizes,
)
from bigdl_lite._engine.state import new_constant
from bigdl_lite._engine.tables import Activity, describe, flat_table, unpack_table
from bigdl_lite.nn import _dimensions, _windows
from bigdl_lite.nn._weighted import Weighted
from bigdl_lite.nn.containers.folding import Folding
from bigdl_lite.nn.containers.plain import checked_module
from bigdl_lite.nn.initialization import InitializationMethod, RandomUniform, VariableFormat
from bigdl_lite.nn.module import Module
from bigdl_lite.nn.products import matrix_product
from bigdl_lite.nn.recurrent.convolutional import Convolutional, Window
from bigdl_lite.nn.recurrent.gated import checked_activation
from bigdl_lite.nn.shapes.views import UNSET


@declared
class InternalParameter(Weighted):
    """y = weight, which starts uniform within 0.05 of 0. In a graph it needs no input."""

    shape: Sequence[int] = sizes()
    init_method: InitializationMethod | None = initial(default=None)
    init_weight: Any = initial(default=None)
    trainable: bool = flag(default=True)

    _is_source = _ignores_values = True

    def _build(self) -> None:
        method = vars(self).pop("init_method") or RandomUniform(-0.05, 0.05)
        if not isinstance(method, InitializationMethod):
            raise TypeError(f"expected an initialiser such as Xavier(), but got {method!r}")
        layout = VariableFormat.OUT_IN if len(self.shape) > 1 else VariableFormat.ONE_D
        self._declare_unless_given("weight", self.shape, method, layout)
        self._take_given(lacking="")

    @property
    def scale_w(self) -> float:
        """0 unless it is `trainable`, so that the engine and the update rules leave the weight alone."""
        return super().scale_w if self.trainable else 0.0

    def update_output(self, x: Activity) -> Tensor:
        return _ops.copy(self.output.resize_as(self.weight), self.weight)


class _Unaffected(Module):
    """A layer whose output doesn't depend on its input's values."""

    _ignores_values = True

    def update_grad_input(self, x: Activity, grad_output: Tensor) -> Activity:
        return zeros_like(x)


def _numbers(name: str, value: Any) -> Any:
    array = np.atleast_1d(value)
    if array.dtype.kind not in "biuf" or not array.size:
        raise ValueError(f"{name} must be an array of one number or more, not {value!r}")
    return array


@declared
class InternalConstant(_Unaffected):
    """y = data. In a graph it needs no input."""

    data: Any = argument(_numbers, "constant")

    _is_source = True

    def _build(self) -> None:
        self.declare_buffer("data", new_constant(self.data, self.dtype), persistent=True)

    def update_output(self, x: Activity) -> Tensor:
        return _ops.copy(self.output.resize_as(self.data), self.data)


@declared
class InternalGetShape(_Unaffected):
    """y is the vector of x's sizes, the batch's included."""

    def update_output(self, x: Tensor) -> Tensor:
        shape = Tensor(np.array(_dimensions.shape_of(x)), dtype=self.dtype)
        return _ops.copy(self.output.resize_as(shape), shape)


@declared
class InternalERF(Module):
    """y = erf(x), for x of any shape."""

    def update_output(self, x: Tensor) -> Tensor:
        return F.erf(x)


@declared
class InternalMax(Module):
    """`Max`. Without `return_value`, y is the first largest element's place from 1, with no gradient."""

    dim: int = position()
    num_input_dims: int = integer(default=UNSET)
    return_value: bool = flag(default=True)

    def update_output(self, x: Tensor) -> Tensor:
        axis = _dimensions.working_axis(self.dim, _dimensions.shape_of(x), self.num_input_dims)
        is_vector = x.dim() == 1
        if self.return_value:
            return F.max(x, axis=axis, keepdims=is_vector)
        return F.astype(F.argmax(x, axis=axis, keepdims=is_vector), x.dtype) + 1


@declared
class InternalMM(Module):
    """`MM`, in which a batch of one matrix goes with every matrix of the other."""

    trans_a: bool = flag(default=False)
    trans_b: bool = flag(default=False)

    def update_output(self, x: list[Tensor]) -> Tensor:
        a, b = unpack_table(x, "a", "b")
        if a.dim() == b.dim():
            batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
            a = a.expand(*batch, *a.shape[-2:])
            b = b.expand(*batch, *b.shape[-2:])
        return matrix_product(self.output, a, b, self.trans_a, self.trans_b)


@declared
class InternalSplitTensor(Module):
    """The table of `num` equal parts of x along `dimension`, and of as many more as the rest needs."""

    dimension: int = position()
    num: int = integer(least=1)

    def update_output(self, x: Tensor) -> list[Tensor]:
        axis = _dimensions.axis_of(self.dimension, len(_dimensions.shape_of(x)))
        size = x.size(axis)
        if size < self.num:
            raise ValueError(f"cannot split a size of {size} into {self.num} parts")
        length = size // self.num
        return [x.narrow(axis, start, min(length, size - start)) for start in range(0, size, length)]

    def update_grad_input(self, x: Tensor, grad_output: list[Tensor]) -> Tensor:
        return _dimensions.join(self.grad_input, grad_output, _dimensions.axis_of(self.dimension, x.dim()))


@declared
class InternalTimeDistributed(Folding):
    """`TimeDistributed` for a table of sequences, which gives one sequence."""

    model: Module = argument(checked_module, "module", scala="layer")

    def _build(self) -> None:
        self._hold(self.model)

    def _folded(self, x: Activity) -> list[Tensor]:
        if any(entry.dim() < 3 for entry in flat_table(x)):
            raise ValueError("expected a table of shapes (N, T, features, ...)")
        return [self._fold(Tensor(), entry, entry.shape[:2]) for entry in x]

    def update_output(self, x: Activity) -> Tensor:
        y = self._forward_child(0, self.model, self._folded(x))
        if isinstance(y, Tensor):
            for entry in x:
                batch, steps = entry.shape[:2]
                if y.shape[:1] == (batch * steps,):
                    return reshaped(self.output, y, (batch, steps, *y.shape[1:]))
        raise ValueError(f"its module must give a row for each step, but gave {describe(y)}")

    def _backward(self, x: Activity, grad_output: Activity, to_input: bool, to_weights: bool) -> Any:
        folded = reshaped(None, grad_output, self._output_of(0, self.model).shape)
        gradients = self._backward_child(0, self.model, self._folded(x), folded, to_input, to_weights)
        if not to_input:
            return None
        return [reshaped(None, gradient, entry.shape) for entry, gradient in zip(x, gradients, strict=True)]


@declared
class _Shrinking(Convolutional):
    """The `stride` and `padding` are for x alone, and the state has the size that they leave."""

    input_size: int = integer(least=1)
    output_size: int = integer(least=1)
    kernel: int = integer(least=1)
    stride: int = integer(least=1, default=1)
    padding: int = integer(least=-1, default=0)

    def _windows(self) -> tuple[Window, Window]:
        return (self.kernel, self.stride, self.padding), (self.kernel, 1, _windows.SAME)

    def initial_state(self, x: Tensor) -> Activity:
        input_window, _ = self._windows()
        sizes = [_windows.slide(size, *input_window)[0] for size in x.shape[2:]]
        return [self._zero.expand(x.size(0), planes, *sizes) for planes in self.hidden_sizes]


@declared
class InternalConvLSTM2D(_Shrinking):
    """A `ConvLSTMPeephole` that may shrink its images."""

    activation: Any = argument(checked_activation, "module", default=None)
    inner_activation: Any = argument(checked_activation, "module", default=None)
    wRegularizer: Any = regularizer(default=None)
    uRegularizer: Any = regularizer(default=None)
    bRegularizer: Any = regularizer(default=None)
    cRegularizer: Any = regularizer(default=None)
    with_peephole: bool = flag(default=True)

    def _build(self) -> None:
        self._build_for_images()


@declared
class InternalConvLSTM3D(_Shrinking):
    """A `ConvLSTMPeephole3D` that may shrink its volumes."""

    wRegularizer: Any = regularizer(default=None)
    uRegularizer: Any = regularizer(default=None)
    bRegularizer: Any = regularizer(default=None)
    cRegularizer: Any = regularizer(default=None)
    with_peephole: bool = flag(default=True)

    def _build(self) -> None:
        self._build_for_volumes()
