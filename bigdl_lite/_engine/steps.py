"""What a tape holds: a step for each op, and one for each call of a child. Each can pass a gradient back."""

from __future__ import annotations

import functools
from collections.abc import Container, Iterator, Sequence
from typing import Any

from bigdl_lite._core import Layout, Tensor, filled
from bigdl_lite._engine import calls
from bigdl_lite._engine.gradients import Gradients
from bigdl_lite._engine.tables import Activity, map_tensors, tensors_of
from bigdl_lite._ops import ENTRIES
from bigdl_lite._ops.entry import Rule


class Step:
    """`saved` has the values that its backward needs. The tape copies one before it is overwritten."""

    __slots__ = "inputs", "outputs", "saved"

    inputs: Sequence[Layout]
    outputs: Sequence[Layout]
    saved: dict[Any, Tensor]

    def backward(self, gradients: Gradients, wanted: Container[int], to_weights: bool) -> None:
        """Move the outputs' gradients to the inputs that lie in the `wanted` storages."""
        raise NotImplementedError


@functools.cache
def _operand_places(name: str) -> dict[str, int]:
    entry = ENTRIES[name]
    return {operand: place for place, operand in enumerate(entry.outputs + entry.inputs)}


@functools.cache
def rules_and_values(name: str, live: tuple[bool, ...]) -> tuple[list[Rule], list[tuple[str, int]]]:
    """The op's rules for the inputs that need a gradient, and the operands that those rules read."""
    rules = [rule for rule in ENTRIES[name].rules or () if any(live[place] for place in rule.inputs)]
    read = {parameter for rule in rules for parameter in rule.parameters}
    return rules, [(operand, place) for operand, place in _operand_places(name).items() if operand in read]


class OpStep(Step):
    __slots__ = "is_first_write", "name", "rules", "scalars"

    def __init__(
        self, name: str, rules: list[Rule], outputs: list[Layout], inputs: list[Layout], scalars: list[float]
    ) -> None:
        self.name, self.rules, self.scalars = name, rules, scalars
        self.outputs, self.inputs, self.saved = outputs, inputs, {}
        self.is_first_write = False

    def backward(self, gradients: Gradients, wanted: Container[int], to_weights: bool) -> None:
        arriving = [gradients.take(view, self.is_first_write) for view in self.outputs]
        if all(each is None for each in arriving):
            return
        if share := ENTRIES[self.name].kept_share(self.scalars):
            gradients.add(self.outputs[0], arriving[0] * share)  # type: ignore[operator]
        for rule in self.rules:
            views = [self.inputs[place] for place in rule.inputs]
            if not any(view.storage in wanted for view in views):
                continue
            results = rule.function(*[self._argument(name, arriving) for name in rule.parameters])
            for view, gradient in zip(views, results if len(views) > 1 else [results], strict=True):
                if gradient is not None and view.storage in wanted:
                    gradients.add(view, gradient)

    def _argument(self, name: str, arriving: list[Tensor | None]) -> Any:
        """What a rule's parameter of this name stands for. _ops/entry.py lists the names."""
        entry = ENTRIES[self.name]
        if name == "g":
            return or_zeros(arriving[0], self.outputs[0])
        if name in self.saved:
            value, y = self.saved[name], self.outputs[0]
            is_paired = value.shape != y.shape and value.n_element() == y.count and entry.op.is_elementwise
            return value.contiguous().view(y.shape) if is_paired else value
        if name in entry.scalars:
            return self.scalars[entry.scalars[name]]
        if name.startswith("grad_"):
            place = entry.outputs.index(name.removeprefix("grad_"))
            return or_zeros(arriving[place], self.outputs[place])
        return self.inputs[entry.inputs.index(name.removesuffix("_shape"))].shape


class CallStep(Step):
    """A call whose own backward pass gives the gradients. The input is saved as 0, 1 and so on."""

    __slots__ = ("nesting",)

    def __init__(self, x: Activity, output: Activity) -> None:
        self.inputs = [tensor._layout for tensor in tensors_of(x)]
        self.outputs = [tensor._layout for tensor in tensors_of(output)]
        self.saved = {place: tensor[...] for place, tensor in enumerate(tensors_of(x))}
        self.nesting = map_tensors(lambda _: None, [x, output])

    def backward(self, gradients: Gradients, wanted: Container[int], to_weights: bool) -> None:
        arriving = [gradients.take(view) for view in self.outputs]
        to_input = any(view.storage in wanted for view in self.inputs)
        if all(each is None for each in arriving) or not (to_input or to_weights):
            return
        x = _nested(self.nesting[0], (self.saved[place] for place in range(len(self.inputs))))
        grad_output = _nested(self.nesting[1], map(or_zeros, arriving, self.outputs))
        grad_input = self.differentiate(x, grad_output, to_input, to_weights)
        if to_input:
            for view, gradient in zip(self.inputs, tensors_of(grad_input), strict=True):
                if view.storage in wanted:
                    gradients.add(view, gradient)

    def differentiate(self, x: Activity, grad_output: Activity, to_input: bool, to_weights: bool) -> Activity:
        raise NotImplementedError


class ChildStep(CallStep):
    """`call.module` has the call's state. `held` is its output's memory, if its backward may read that."""

    __slots__ = "call", "held", "is_parent_class"

    def __init__(self, call: Any, x: Activity, output: Activity, held: list[Tensor]) -> None:
        super().__init__(x, output)
        self.call, self.is_parent_class = call, False
        self.held = {("held", place): memory for place, memory in enumerate(held)}
        self.saved.update(self.held)

    def differentiate(self, x: Activity, grad_output: Activity, to_input: bool, to_weights: bool) -> Activity:
        for key, memory in self.held.items():
            if self.saved[key] is not memory:  # the parent has since written to the child's output
                self.call.module._move_views(memory, self.saved[key])
                self.held[key] = self.saved[key]
        return calls.backward(self.call.module, x, grad_output, to_input, to_weights)


class CriterionStep(CallStep):
    __slots__ = "criterion", "target"

    def __init__(self, criterion: Any, x: Activity, target: Activity, loss: Tensor) -> None:
        super().__init__(x, loss)
        self.criterion, self.target = criterion, target

    def differentiate(self, x: Activity, grad_output: Activity, to_input: bool, to_weights: bool) -> Activity:
        return map_tensors(lambda gradient: gradient * grad_output, self.criterion.backward(x, self.target))


def or_zeros(gradient: Tensor | None, view: Layout) -> Tensor:
    return filled(0, view.dtype).expand(view.shape) if gradient is None else gradient


def _nested(nesting: Any, tensors: Iterator[Tensor]) -> Activity:
    return next(tensors) if nesting is None else [_nested(part, tensors) for part in nesting]
