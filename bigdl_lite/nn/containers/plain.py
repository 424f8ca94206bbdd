"""Modules that hold modules."""

from __future__ import annotations

import functools
import itertools
import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, cast

from numpy.typing import DTypeLike

from bigdl_lite._core import Tensor
from bigdl_lite._engine.buffers import add_up
from bigdl_lite._engine.calls import instances_among
from bigdl_lite._engine.declarations import argument, declared, position
from bigdl_lite._engine.labels import label
from bigdl_lite._engine.state import forget_memos, walk
from bigdl_lite._engine.tables import Activity
from bigdl_lite.nn import _dimensions
from bigdl_lite.nn.containers.composite import Composite
from bigdl_lite.nn.module import Module

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = ["Concat", "ConcatTable", "Container", "MapTable", "ParallelTable", "Sequential"]


def checked_module(name: str, value: object) -> Module:
    if not isinstance(value, Module):
        raise TypeError(f"{name} must be a layer or a container, not {value!r}")
    return value


def optional_module(name: str, value: object) -> Module | None:
    return None if value is None else checked_module(name, value)


class Container(Composite):
    """The base of modules that hold others in `modules`. Without `dtype`, it takes its first module's.

    A module or a list of them, in place of `dtype`, is added.
    """

    def __init__(self, dtype: DTypeLike | Module | Sequence[Module] | None = None) -> None:
        if isinstance(dtype, Module):  # NumPy would take it for its `dtype`
            dtype = [dtype]
        is_list = isinstance(dtype, list | tuple)
        super().__init__(None if is_list else cast(DTypeLike, dtype))
        self.modules: list[Module] = []
        for module in cast(Sequence[Module], dtype) if is_list else []:
            self.add(module)

    def add(self, model: Module) -> Self:
        """Append a module, and return the container."""
        if not isinstance(model, Module):
            raise TypeError(f"{label(self)} holds modules, not {model!r}")
        if any(module is self for module in walk(model)):
            raise ValueError(f"{label(self)} cannot hold itself")
        if not self.modules:
            self._adopt_dtype(model)
        self.modules.append(model)
        self._last_call.input_shapes = None
        forget_memos()
        return self

    @property
    def layers(self) -> list[Module]:
        """The modules directly within."""
        return list(self.modules)

    def flattened_layers(self, include_container: bool = False) -> list[Module]:
        """The modules within at any depth, each once."""
        within = list(walk(self))[1:]
        return [module for module in within if include_container or not isinstance(module, Container)]

    def __repr__(self) -> str:
        lines = [f"({index}) {module!r}" for index, module in enumerate(self.modules)]
        return "\n".join([label(self), *(textwrap.indent(line, "  ") for line in lines)])


class Sequential(Container):
    """Feeds each module's output to the next: y = f_n(...f_1(x))."""

    _lists_children = True

    def to_graph(self) -> Any:
        """A `Model` with a node for each of its layers, which can be cut or have gradients stopped."""
        from bigdl_lite.nn.containers.graph import as_graph  # a Model is itself a container

        return as_graph(self)

    def update_output(self, x: Activity) -> Activity:
        for place, module in enumerate(self.modules):
            x = self._forward_child(place, module, x)
        return x

    def _backward(self, x: Activity, grad_output: Activity, to_input: bool, to_weights: bool) -> Activity:
        modules, first = self.modules, 0
        while not to_input and first < len(modules) and not modules[first].is_with_weights():
            first += 1
        for place in range(len(modules) - 1, first - 1, -1):
            given = self._output_of(place - 1, modules[place - 1]) if place else x
            goes_on = to_input or place > first
            grad_output = self._backward_child(place, modules[place], given, grad_output, goes_on, to_weights)
        return grad_output

    def _convert_input(self, value: Any) -> Activity:
        if self.modules and (not self._has_own_dtype or self.modules[0].dtype == self.dtype):
            return self.modules[0]._convert_input(value)
        return super()._convert_input(value)


def chain(*modules: Module) -> Sequential:
    return functools.reduce(Sequential.add, modules, Sequential())


class _Branches(Container):
    """Runs its children side by side."""

    _lists_children = True

    def _branches(self, x: Activity) -> zip[tuple[int, Module, Activity]]:
        """Each branch's place, module and input."""
        return zip(itertools.count(), self.modules, itertools.repeat(x))

    def _gradients(self, grad_output: Activity) -> list[Activity]:
        """The gradient of each branch's output."""
        return list(grad_output)

    def _merge(self, grad_inputs: list[Activity]) -> Activity:
        """The input's gradient, from the branches'."""
        return add_up(self.grad_input, grad_inputs)

    def update_output(self, x: Activity) -> Activity:
        if not self.modules:
            raise ValueError("it holds no modules")
        return [self._forward_child(*branch) for branch in self._branches(x)]

    def _backward(self, x: Activity, grad_output: Activity, to_input: bool, to_weights: bool) -> Activity:
        grad_inputs = [
            self._backward_child(place, module, given, gradient, to_input, to_weights)
            for (place, module, given), gradient in zip(
                self._branches(x), self._gradients(grad_output), strict=True
            )
            if to_input or module.is_with_weights()
        ]
        return self._merge(grad_inputs) if to_input else None


class ConcatTable(_Branches):
    """Feeds the input to every module: y = [f_1(x), ..., f_n(x)]."""


class ParallelTable(_Branches):
    """Feeds each entry of a table to its own module: y = [f_1(x_1), ..., f_n(x_n)]."""

    def _branches(self, x: Activity) -> zip[tuple[int, Module, Activity]]:
        if isinstance(x, Tensor) or len(x) != len(self.modules):
            raise ValueError(f"expected a table of {len(self.modules)} entries, one for each module")
        return zip(itertools.count(), self.modules, x)

    def _merge(self, grad_inputs: list[Activity]) -> Activity:
        return grad_inputs


@declared
class MapTable(_Branches):
    """Feeds each entry of a table to the same module: y = [f(x_1), ..., f(x_n)]."""

    module: Module | None = argument(optional_module, "module", default=None)

    def _build(self) -> None:
        if self.module is not None:
            self.add(self.module)

    def add(self, model: Module) -> Self:
        """Make this the module, in place of any other, and return the container."""
        super().add(model)
        self.module, self.modules = model, [model]
        return self

    def _branches(self, x: Activity) -> zip[tuple[int, Module, Activity]]:
        if isinstance(x, Tensor):
            raise ValueError("expected a table: a list of arrays or Tensors")
        return zip(itertools.count(), itertools.repeat(self.modules[0]), x)

    def _merge(self, grad_inputs: list[Activity]) -> Activity:
        return grad_inputs


@declared
class Concat(_Branches):
    """Feeds the input to every module, and joins their outputs along `dimension`, which counts the batch."""

    dimension: int = position()

    _joins_outputs = True

    def update_output(self, x: Activity) -> Tensor:
        parts = super().update_output(x)
        if not all(isinstance(part, Tensor) for part in parts):
            raise ValueError("it joins tensors, but a module gave a table")
        output = self.output if self.output.dtype == parts[0].dtype else parts[0].empty_instance()
        return _dimensions.join(output, parts, self._axis(parts[0]))

    def _gradients(self, grad_output: Tensor) -> list[Tensor]:
        parts = [self._output_of(place, module) for place, module in enumerate(self.modules)]
        return _dimensions.split(grad_output, parts, self._axis(grad_output))

    def _axis(self, part: Tensor) -> int:
        return _dimensions.from_zero("dimension", self.dimension, part.dim())


def near_children(module: Module) -> list[Module]:
    """The children that 0.1.0 saw: not those in a container's other attributes, or in lists within lists."""
    if isinstance(module, Container):
        return module.modules
    return instances_among(vars(module), Module, levels=1)
