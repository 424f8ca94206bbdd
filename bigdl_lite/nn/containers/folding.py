"""Layers that treat each step of a sequence alike."""

import math
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NoReturn

from bigdl_lite import _ops
from bigdl_lite._core import Tensor, writable
from bigdl_lite._engine.batch import sample_count
from bigdl_lite._engine.buffers import reshaped, shaped_like
from bigdl_lite._engine.calls import current_pass
from bigdl_lite._engine.declarations import argument, declared, flag, integer, level
from bigdl_lite._engine.labels import label
from bigdl_lite._engine.tables import Activity, describe
from bigdl_lite._inference.survey import survey_of
from bigdl_lite.nn import _dimensions
from bigdl_lite.nn.containers.plain import Container, checked_module
from bigdl_lite.nn.module import Module

__all__ = ["Bottle", "Masking", "TimeDistributed"]

_AS_THE_INPUT = 2**31 - 1  # BigDL's INTMAX


@declared
class Masking(Module):
    """y = x for x of shape (N, T, ...), but 0 at each step whose elements all equal `mask_value`."""

    mask_value: float = level()

    def update_output(self, x: Tensor) -> Tensor:
        if len(_dimensions.shape_of(x)) < 2:
            raise ValueError("expected shape (N, T, ...)")
        return _ops.mask_steps(shaped_like(self.output, x), x, x, self.mask_value)

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        return _ops.mask_steps(self.grad_input.resize_as(x), grad_output, x, self.mask_value)


class Folding(Container):
    """Runs its one module on the input with the leading dimensions merged into one batch."""

    def _hold(self, module: Module) -> None:
        super().add(module)
        self._folded_x, self._folded_gradient = self._declare_buffers("_folded_x _folded_gradient")

    def add(self, model: Module) -> NoReturn:
        """Always raises: it holds the one module that it was made with."""
        raise TypeError(f"{label(self)} holds the one module that it was made with")

    def _leading(self, x: Activity) -> tuple[int, ...]:
        """The sizes to merge."""
        raise NotImplementedError

    def _fold(self, buffer: Tensor, tensor: Tensor, leading: tuple[int, ...]) -> Tensor:
        return reshaped(buffer, tensor, (math.prod(leading), *tensor.shape[len(leading) :]))

    def _as_batch(self, rows: int) -> AbstractContextManager[None]:
        """A lone row is a batch too, though layers such as View would guess otherwise."""
        if rows != 1 or sample_count() is not None:
            return nullcontext()
        return survey_of(self.modules[0], self._folded_x).batch(1)

    def update_output(self, x: Activity) -> Activity:
        leading = self._leading(x)
        self._folded_x = self._fold(self._folded_x, x, leading)
        rows = math.prod(leading)
        with self._as_batch(rows):
            y = self._forward_child(0, self.modules[0], self._folded_x)
        if not isinstance(y, Tensor) or (y.shape[:1] != (rows,) and rows != 1):
            raise ValueError(f"its module must give a row for each of {rows}, but gave {describe(y)}")
        sample = y.shape[1:] if y.shape[:1] == (rows,) else y.shape  # from a module made for one sample
        return reshaped(self.output, y, (*leading, *sample))

    def _backward(self, x: Activity, grad_output: Activity, to_input: bool, to_weights: bool) -> Any:
        module = self.modules[0]
        self._folded_x = self._fold(self._folded_x, x, self._leading(x))
        self._folded_gradient = reshaped(self._folded_gradient, grad_output, self._output_of(0, module).shape)
        gradient = self._backward_child(
            0, module, self._folded_x, self._folded_gradient, to_input, to_weights
        )
        return reshaped(self.grad_input, gradient, x.shape) if to_input else None

    def _convert_input(self, value: Any) -> Activity:
        return self.modules[0]._convert_input(value)


@declared
class TimeDistributed(Folding):
    """y[:, t] = model(x[:, t]) for x of shape (N, T, ...), computed as one batch of N * T.

    With `mask_zero`, a step whose input is all 0 gives 0 and takes no gradient.
    """

    model: Module = argument(checked_module, "module", scala="layer")
    mask_zero: bool = flag(default=False, after_dtype=True, if_absent=False)

    def _build(self) -> None:
        self._hold(self.model)
        self._masked_y, self._masked_gradient = self._declare_buffers("_masked_y _masked_gradient")

    def _leading(self, x: Activity) -> tuple[int, ...]:
        if len(shape := _dimensions.shape_of(x)) < 3:
            raise ValueError("expected shape (N, T, features, ...)")
        return shape[:2]

    def update_output(self, x: Activity) -> Activity:
        return self._mask("_masked_y", super().update_output(x), x)

    def _backward(self, x: Activity, grad_output: Activity, to_input: bool, to_weights: bool) -> Any:
        return super()._backward(x, self._mask("_masked_gradient", grad_output, x), to_input, to_weights)

    def _mask(self, buffer: str, values: Tensor, x: Tensor) -> Tensor:
        if not self.mask_zero:
            return values
        setattr(self, buffer, shaped_like(writable(getattr(self, buffer), current_pass().given), values))
        return _ops.mask_steps(getattr(self, buffer), values, x, 0)


@declared
class Bottle(Folding):
    """Runs a module of `n_input_dim` dimensions on more, by merging the leading ones into its batch.

    The module's output has `n_output_dim1` dimensions, by default as many as its input.
    """

    module: Module = argument(checked_module, "module")
    n_input_dim: int = integer(least=1, default=2)
    n_output_dim1: int = integer(least=1, default=_AS_THE_INPUT)

    def _build(self) -> None:
        self._hold(self.module)

    def _leading(self, x: Activity) -> tuple[int, ...]:
        return _dimensions.shape_of(x)[: x.dim() - self.n_input_dim + 1]

    def update_output(self, x: Activity) -> Activity:
        if len(_dimensions.shape_of(x)) <= self.n_input_dim:
            return self._forward_child(0, self.module, x)
        y = super().update_output(x)
        expected = self.n_input_dim if self.n_output_dim1 == _AS_THE_INPUT else self.n_output_dim1
        if (given := y.dim() - len(self._leading(x)) + 1) != expected:
            raise ValueError(
                f"its module should give {expected} dimensions, but gave {given}: set n_output_dim1"
            )
        return y

    def _backward(self, x: Activity, grad_output: Activity, to_input: bool, to_weights: bool) -> Any:
        if x.dim() <= self.n_input_dim:
            return self._backward_child(0, self.module, x, grad_output, to_input, to_weights)
        return super()._backward(x, grad_output, to_input, to_weights)
