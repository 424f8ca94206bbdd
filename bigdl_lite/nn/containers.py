"""Modules that hold modules."""

from __future__ import annotations

import itertools
import textwrap
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from numpy.typing import DTypeLike

from bigdl_lite._core import Tensor
from bigdl_lite.nn import _dimensions
from bigdl_lite.nn._activity import Activity, copy_to_arrays
from bigdl_lite.nn._buffers import add_up
from bigdl_lite.nn.module import Module

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = ["Concat", "ConcatTable", "Container", "ParallelTable", "Sequential"]

# Takes a child, its input and its output's gradient to its input's gradient.
_Step: TypeAlias = Callable[[Module, Activity, Activity], Activity]


def _accumulate(module: Module, x: Activity, grad_output: Activity) -> Activity:
    module.acc_grad_parameters(x, grad_output)
    return module.grad_input


def _forward_afresh(module: Module, x: Activity) -> Activity:
    """`_forward` into new buffers, for a module whose earlier output is still needed."""
    return module.clear_state()._forward(x)


class _Survey(NamedTuple):
    """What a container knows of its children, for as long as `edition` is current."""

    edition: object
    weighted: list[bool]
    repeated: Module | None  # a module that is in two of them


class Container(Module):
    """The base of modules that hold others in `modules`. Without `dtype`, it takes its first module's.

    A module may be at two places for `forward`, but not for `backward`.
    """

    _edition = object()  # any `add` replaces it, since a container doesn't know which others hold it

    def __init__(self, dtype: DTypeLike | None = None) -> None:
        super().__init__(dtype)
        self._has_own_dtype = dtype is not None
        self.modules: list[Module] = []
        self._last_survey = _Survey(None, [], None)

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
        self._forget_surveys()
        return self

    @staticmethod
    def _forget_surveys() -> None:
        Container._edition = object()

    @property
    def layers(self) -> list[Module]:
        """The modules directly within."""
        return list(self.modules)

    def flattened_layers(self, include_container: bool = False) -> list[Module]:
        """The modules within at any depth, each once."""
        within = list(self._walk())[1:]
        return [module for module in within if include_container or not isinstance(module, Container)]

    def _survey(self) -> _Survey:
        if self._last_survey.edition is not Container._edition:
            seen, repeated = set(), None
            for module in (inner for child in self.modules for inner in child._walk()):
                if repeated is None and id(module) in seen:
                    repeated = module
                seen.add(id(module))
            weighted = [child.is_with_weights() for child in self.modules]
            self._last_survey = _Survey(Container._edition, weighted, repeated)
        return self._last_survey

    def _forward_step(self) -> Callable[[Module, Activity], Activity]:
        return Module._forward if self._survey().repeated is None else _forward_afresh

    def _backward_survey(self) -> _Survey:
        survey = self._survey()
        if survey.repeated is not None:
            raise ValueError(
                f"{survey.repeated._label()} is used at two places, but keeps what backward needs for only "
                "one; give each place a layer of its own"
            )
        return survey

    def _propagate(self, x: Activity, grad_output: Activity, step: _Step) -> Activity:
        """Send the gradient back through the children by `step`, and return the input's gradient."""
        raise NotImplementedError("it has no backward pass")

    def update_grad_input(self, x: Activity, grad_output: Activity) -> Activity:
        self._backward_survey()
        return self._propagate(x, grad_output, Module._backward_input)

    def acc_grad_parameters(self, x: Activity, grad_output: Activity) -> None:
        self._backward_survey()
        self._propagate(x, grad_output, _accumulate)

    def _differentiate(self, x: Activity, grad_output: Activity) -> Activity:
        self._backward_survey()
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
        forward = self._forward_step()
        for module in self.modules:
            x = forward(module, x)
        return x

    def _propagate(self, x: Activity, grad_output: Activity, step: _Step, stop: int = 0) -> Activity:
        modules = self.modules
        for index in range(len(modules) - 1, stop - 1, -1):
            grad_output = step(modules[index], modules[index - 1].output if index else x, grad_output)
        return grad_output

    def _backward_parameters(self, x: Activity, grad_output: Activity) -> None:
        weighted = self._backward_survey().weighted
        if True in weighted:
            first = weighted.index(True)
            grad_output = self._propagate(x, grad_output, Module._backward, stop=first + 1)
            self.modules[first]._backward_parameters(
                self.modules[first - 1].output if first else x, grad_output
            )

    def _convert_input(self, value: Any) -> Activity:
        if self.modules and (not self._has_own_dtype or self.modules[0].dtype == self.dtype):
            return self.modules[0]._convert_input(value)
        return super()._convert_input(value)

    def _output_arrays(self) -> Any:
        if self._lends_output and self.modules:
            return self.modules[-1]._output_arrays()
        return copy_to_arrays(self.output)

    def _grad_input_arrays(self) -> Any:
        if self._lends_grad_input and self.modules:
            return self.modules[0]._grad_input_arrays()
        return copy_to_arrays(self.grad_input)


class _Branches(Container):
    """Runs its children side by side."""

    def _inputs(self, x: Activity) -> list[Activity]:
        """Each child's input."""
        return [x] * len(self.modules)

    def _gradients(self, grad_output: Activity) -> list[Activity]:
        """The gradient of each child's output."""
        return list(grad_output)

    def _merge(self, grad_inputs: list[Activity]) -> Activity:
        """The input's gradient, from the children's."""
        return add_up(self.grad_input, grad_inputs)

    def _outputs(self, x: Activity) -> list[Activity]:
        if not self.modules:
            raise ValueError("it holds no modules")
        return list(map(self._forward_step(), self.modules, self._inputs(x)))

    def _propagate(self, x: Activity, grad_output: Activity, step: _Step) -> Activity:
        return self._merge(list(map(step, self.modules, self._inputs(x), self._gradients(grad_output))))

    def _backward_parameters(self, x: Activity, grad_output: Activity) -> None:
        weighted = self._backward_survey().weighted
        branches = zip(self.modules, self._inputs(x), self._gradients(grad_output), strict=True)
        for module, branch_input, gradient in itertools.compress(branches, weighted):
            module._backward_parameters(branch_input, gradient)


class ConcatTable(_Branches):
    """Feeds the input to every module: y = [f_1(x), ..., f_n(x)]."""

    def update_output(self, x: Activity) -> list[Activity]:
        return self._outputs(x)


class ParallelTable(_Branches):
    """Feeds each entry of a table to its own module: y = [f_1(x_1), ..., f_n(x_n)]."""

    def update_output(self, x: list[Activity]) -> list[Activity]:
        return self._outputs(x)

    def _inputs(self, x: Activity) -> list[Activity]:
        if isinstance(x, Tensor) or len(x) != len(self.modules):
            raise ValueError(f"expected a table of {len(self.modules)} entries, one for each module")
        return list(x)

    def _merge(self, grad_inputs: list[Activity]) -> Activity:
        return grad_inputs


class Concat(_Branches):
    """Feeds the input to every module, and joins their outputs along `dimension`, which counts the batch."""

    _lends_output = True

    def __init__(self, dimension: int, dtype: DTypeLike | None = None) -> None:
        super().__init__(dtype)
        self.dimension = _dimensions.position("dimension", dimension)

    def update_output(self, x: Activity) -> Tensor:
        parts = self._outputs(x)
        if not all(isinstance(part, Tensor) for part in parts):
            raise ValueError("it joins tensors, but a module gave a table")
        output = self.output if self.output.dtype == parts[0].dtype else parts[0].empty_instance()
        return _dimensions.join(output, parts, self._axis(parts[0]))

    def _gradients(self, grad_output: Tensor) -> list[Tensor]:
        parts = [module.output for module in self.modules]
        return _dimensions.split(grad_output, parts, self._axis(grad_output))

    def _axis(self, part: Tensor) -> int:
        return _dimensions.from_zero("dimension", self.dimension, part.dim())
