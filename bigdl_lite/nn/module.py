"""The base of all layers and containers."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, overload

import numpy as np
from numpy.typing import DTypeLike, NDArray

from bigdl_lite._core import Tensor, has_shapes, is_native, overlap, reclaim, shapes
from bigdl_lite.nn._activity import (
    Activity,
    copy_to_arrays,
    describe,
    from_user,
    lend_arrays,
    map_tensors,
    tensors_of,
)
from bigdl_lite.nn._state import ModuleState

if TYPE_CHECKING:
    from typing_extensions import Self

    from bigdl_lite.nn.graph import Node

__all__ = ["Module"]


class Module(ModuleState):
    """A layer or a container. Call `forward` and `backward`; in a subclass, write the three Scala methods.

    Tensors in give Tensors out: the module's own buffers, which its next call reuses. Arrays or lists in give
    arrays out, which are the caller's. A list or tuple of arrays or Tensors is a table.
    """

    # True if the buffer is the layer's own, each call overwrites all of it, and `backward` never reads it.
    # A NumPy caller then gets its memory instead of a copy.
    _lends_output: ClassVar[bool] = False
    _lends_grad_input: ClassVar[bool] = False

    def __init__(self, dtype: DTypeLike | None = np.float32) -> None:
        super().__init__(dtype)
        self._output_is_lent = self._grad_input_is_lent = False

    def __init_subclass__(cls) -> None:
        """A subclass that changes the maths doesn't inherit its parent's shortcuts."""
        own, dropped = vars(cls), []
        if "update_grad_input" in own or "acc_grad_parameters" in own:
            dropped += ["_differentiate", "_backward_parameters"]
        if dropped or "update_output" in own:
            dropped += ["_lends_output", "_lends_grad_input"]
        for name in dropped:
            if name not in own:
                setattr(cls, name, vars(Module)[name])

    # ---- What a subclass writes ----

    def update_output(self, x: Activity, /) -> Activity:
        """Compute and return the output, usually in `self.output`."""
        raise NotImplementedError("it has no update_output")

    def update_grad_input(self, x: Activity, grad_output: Activity, /) -> Activity:
        """Compute and return the input's gradient, usually in `self.grad_input`."""
        raise NotImplementedError("it has no backward pass")

    def acc_grad_parameters(self, x: Activity, grad_output: Activity, /) -> None:
        """Add to the parameters' gradients, times `scale_w` or `scale_b`."""

    # ---- What callers use ----

    def forward(self, input: Any) -> Any:
        """The output for this input."""
        native = is_native(input)
        x = input if native else self._convert(self._convert_input, input)
        self._spare(x, "output")
        output = self._forward(x)
        return output if native else self._output_arrays()

    def backward(self, input: Any, grad_output: Any) -> Any:
        """The input's gradient, for the last `forward`. The parameters' gradients accumulate."""
        native = is_native(input)
        x = input if native else self._convert(self._convert_input, input)
        if not is_native(grad_output):
            native, grad_output = False, self._convert(self._convert_gradient, grad_output)
        self._spare((x, grad_output), "grad_input")
        grad_input = self._backward(x, grad_output)
        return grad_input if native else self._grad_input_arrays()

    def __call__(self, x: Any = None) -> Node:
        """A graph node that feeds this layer from a node, or from a list of nodes."""
        from bigdl_lite.nn import graph

        return graph._connect(self, x)

    def predict(self, features: Any, batch_size: int = -1) -> Any:
        """The evaluation-mode output for an array of samples (or a list of them), computed in batches."""
        from bigdl_lite.nn import _inference

        return _inference.predict(self, features, batch_size)

    def predict_class(self, features: Any, batch_size: int = -1) -> NDArray[np.int64]:
        """Each sample's highest-scoring class, counted from 1."""
        from bigdl_lite.nn import _inference

        return _inference.predict_class(self, features, batch_size)

    def predict_local(self, X: Any, batch_size: int = -1) -> Any:
        """`predict`, under the name that BigDL has for arrays."""
        return self.predict(X, batch_size)

    def predict_class_local(self, X: Any) -> NDArray[np.int64]:
        """`predict_class`, under the name that BigDL has for arrays."""
        return self.predict_class(X)

    @overload
    def evaluate(self) -> Self: ...
    @overload
    def evaluate(self, data: Any, batch_size: int, methods: Any) -> list[Any]: ...
    def evaluate(self, data: Any = None, batch_size: int = -1, methods: Any = None) -> Any:
        """Without arguments, switch to evaluation mode. With `(X, Y)`, give each method's result."""
        if data is None and methods is None:
            return self.training(False)
        from bigdl_lite.nn import _inference

        return _inference.evaluate(self, data, batch_size, methods)

    def saveModel(
        self,
        modelPath: str | os.PathLike[str],
        weightPath: str | os.PathLike[str] | None = None,
        over_write: bool = False,
    ) -> None:
        """Write a model file that BigDL and `bigdl_lite.load` open, with the weights apart if asked."""
        from bigdl_lite.formats import _bigdl

        _bigdl.save(self, modelPath, weightPath, over_write)

    # ---- What containers call: Tensors only, checked, and with errors that say where ----

    def _forward(self, x: Activity) -> Activity:
        self._input_shapes = None
        if self._output_is_lent:
            self._output_is_lent = False
            reclaim(self.output)
        try:
            output = self.update_output(x)
            if not is_native(output):
                raise TypeError(f"update_output must return a Tensor or a table, not {describe(output)}")
        except Exception as error:
            self._locate(error, x)
            raise
        self.output = output
        self._input_shapes = shapes(x)
        return output

    def _backward(self, x: Activity, grad_output: Activity) -> Activity:
        return self._checked(self._differentiate, x, grad_output)

    def _backward_input(self, x: Activity, grad_output: Activity) -> Activity:
        return self._checked(self.update_grad_input, x, grad_output)

    def _backward_parameters(self, x: Activity, grad_output: Activity) -> None:
        """`_backward` for a caller that has no use for the input's gradient. A layer may skip that work."""
        self._backward(x, grad_output)

    def _differentiate(self, x: Activity, grad_output: Activity) -> Activity:
        """Both halves of `backward`. A layer may do them in one pass."""
        self.grad_input = grad_input = self.update_grad_input(x, grad_output)
        self.acc_grad_parameters(x, grad_output)
        return grad_input

    def _checked(self, step: Callable[..., Activity], x: Activity, grad_output: Activity) -> Activity:
        if self._grad_input_is_lent:
            self._grad_input_is_lent = False
            reclaim(self.grad_input)
        try:
            if self._input_shapes is None:
                raise RuntimeError("backward needs a forward before it")
            if not has_shapes(x, self._input_shapes):
                raise ValueError(f"backward needs the last forward's input, of shape {self._input_shapes}")
            if not has_shapes(grad_output, self.output):
                raise ValueError(
                    f"expected a gradient of shape {shapes(self.output)}, but got {shapes(grad_output)}"
                )
            grad_input = step(x, grad_output)
            if not is_native(grad_input):
                raise TypeError(
                    f"update_grad_input must return a Tensor or a table, not {describe(grad_input)}"
                )
        except Exception as error:
            self._locate(error, x)
            raise
        self.grad_input = grad_input
        return grad_input

    def _locate(self, error: Exception, x: object) -> None:
        """Put this module at the front of the error's message: `Sequential()[1] > Add(3): cause`."""
        if "_name" not in vars(self):
            raise TypeError(f"{type(self).__name__}.__init__ must call super().__init__()") from error
        if len(error.args) != 1 or not isinstance(error.args[0], str):
            return
        inner = vars(error).get("_module_id")
        if inner is None:
            mixed = (
                isinstance(error, TypeError)
                and is_native(x)
                and any(t.dtype != self.dtype for t in tensors_of(x))
            )
            hint = f", and the layer's dtype= is {self.dtype}" if mixed else ""
            error.args = (f"{self._label()}: {error.args[0]} (its input is {describe(x)}{hint})",)
        elif inner != id(self):
            places = [f"[{index}]" for index, child in enumerate(self._children()) if id(child) == inner]
            error.args = (f"{self._label()}{''.join(places[:1])} > {error.args[0]}",)
        vars(error)["_module_id"] = id(self)

    # ---- The caller's memory ----

    def _convert(self, convert: Callable[[Any], Activity], value: Any) -> Activity:
        try:
            return convert(value)
        except Exception as error:
            self._locate(error, value)
            raise

    def _convert_input(self, value: Any) -> Activity:
        return from_user(value, self.dtype)

    def _convert_gradient(self, value: Any) -> Activity:
        first = self.output if isinstance(self.output, Tensor) else next(tensors_of(self.output), None)
        return from_user(value, self.dtype if first is None else first.dtype)

    def _spare(self, given: Activity, buffer: str) -> None:
        """Let go of a buffer that the caller has handed back as input, before it is overwritten."""
        if overlap(getattr(self, buffer), given):
            setattr(self, buffer, map_tensors(Tensor.empty_instance, getattr(self, buffer)))

    def _output_arrays(self) -> Any:
        self._output_is_lent = self._lends_output
        return lend_arrays(self.output) if self._lends_output else copy_to_arrays(self.output)

    def _grad_input_arrays(self) -> Any:
        self._grad_input_is_lent = self._lends_grad_input
        return lend_arrays(self.grad_input) if self._lends_grad_input else copy_to_arrays(self.grad_input)
