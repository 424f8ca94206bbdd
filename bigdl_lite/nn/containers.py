"""Modules that hold modules."""

from __future__ import annotations

import textwrap
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

from numpy.typing import DTypeLike

from bigdl_lite.nn._activity import Activity, copy_to_arrays
from bigdl_lite.nn.module import Module

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = ["Container", "Sequential"]

# Takes a child, its input and its output's gradient to its input's gradient.
_Step: TypeAlias = Callable[[Module, Activity, Activity], Activity]


def _accumulate(module: Module, x: Activity, grad_output: Activity) -> Activity:
    module.acc_grad_parameters(x, grad_output)
    return module.grad_input


class Container(Module):
    """The base of modules that hold others in `modules`. Without `dtype`, it takes its first module's."""

    def __init__(self, dtype: DTypeLike | None = None) -> None:
        super().__init__(dtype)
        self._has_own_dtype = dtype is not None
        self.modules: list[Module] = []

    def add(self, model: Module) -> Self:
        """Append a module, and return the container."""
        if not isinstance(model, Module):
            raise TypeError(f"{self._label()} holds modules, not {model!r}")
        if any(module is self for module in model._walk()):
            raise ValueError(f"{self._label()} cannot hold itself")
        if not self.modules and not self._has_own_dtype:
            self.dtype = model.dtype
        self.modules.append(model)
        self._input_shapes = None
        return self

    @property
    def layers(self) -> list[Module]:
        """The modules directly within."""
        return list(self.modules)

    def flattened_layers(self, include_container: bool = False) -> list[Module]:
        """The modules within at any depth, each once."""
        within = list(self._walk())[1:]
        return [module for module in within if include_container or not isinstance(module, Container)]

    def _propagate(self, x: Activity, grad_output: Activity, step: _Step) -> Activity:
        """Send the gradient back through the children by `step`, and return the input's gradient."""
        raise NotImplementedError("it has no backward pass")

    def update_grad_input(self, x: Activity, grad_output: Activity) -> Activity:
        return self._propagate(x, grad_output, Module._backward_input)

    def acc_grad_parameters(self, x: Activity, grad_output: Activity) -> None:
        self._propagate(x, grad_output, _accumulate)

    def _differentiate(self, x: Activity, grad_output: Activity) -> Activity:
        return self._propagate(x, grad_output, Module._backward)

    def _children(self) -> list[Module]:  # type: ignore[override]
        return self.modules

    def _spare(self, given: Activity, buffer: str) -> None:
        super()._spare(given, buffer)
        for module in self.modules:
            module._spare(given, buffer)

    def __repr__(self) -> str:
        lines = [f"({index}) {module!r}" for index, module in enumerate(self.modules)]
        return "\n".join([self._label(), *(textwrap.indent(line, "  ") for line in lines)])


class Sequential(Container):
    """Feeds each module's output to the next: y = f_n(...f_1(x))."""

    _lends_output = _lends_grad_input = True  # if the modules at its ends do

    def update_output(self, x: Activity) -> Activity:
        for module in self.modules:
            x = module._forward(x)
        return x

    def _propagate(self, x: Activity, grad_output: Activity, step: _Step, stop: int = 0) -> Activity:
        modules = self.modules
        for index in range(len(modules) - 1, stop - 1, -1):
            grad_output = step(modules[index], modules[index - 1].output if index else x, grad_output)
        return grad_output

    def _backward_parameters(self, x: Activity, grad_output: Activity) -> None:
        first = next((index for index, module in enumerate(self.modules) if module.is_with_weights()), None)
        if first is not None:
            grad_output = self._propagate(x, grad_output, Module._backward, stop=first + 1)
            self.modules[first]._backward_parameters(
                self.modules[first - 1].output if first else x, grad_output
            )

    def _convert_input(self, value: Any) -> Activity:
        return self.modules[0]._convert_input(value) if self.modules else super()._convert_input(value)

    def _output_arrays(self) -> Any:
        if self._lends_output and self.modules:
            return self.modules[-1]._output_arrays()
        return copy_to_arrays(self.output)

    def _grad_input_arrays(self) -> Any:
        if self._lends_grad_input and self.modules:
            return self.modules[0]._grad_input_arrays()
        return copy_to_arrays(self.grad_input)
