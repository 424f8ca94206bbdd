"""The base of our modules that run others. A layer that has run already in a pass runs again as a replica."""

from __future__ import annotations

from numpy.typing import DTypeLike

from bigdl_lite._engine.calls import Pass, backward_within, current_pass, forward_within
from bigdl_lite._engine.copies import for_place
from bigdl_lite._engine.labels import note_place
from bigdl_lite._engine.tables import Activity
from bigdl_lite.nn.module import Module


class Composite(Module):
    """A subclass writes `update_output` and `_backward`, and gives each use of a child a place of its own.

    Without `dtype`, it takes its first child's.
    """

    _replicas: dict[object, Module]

    def __init__(self, dtype: DTypeLike | None = None) -> None:
        super().__init__(dtype)
        self._has_own_dtype = dtype is not None
        self._replicas = {}

    def acc_grad_parameters(self, x: Activity, grad_output: Activity) -> None:
        with Pass((x, grad_output)) as now:
            now.reuses_gradients = True
            self._backward(x, grad_output, self._runs_children_back(), True)

    def _runs_children_back(self) -> bool:
        """Whether `_backward` does, and so needs each child's `grad_input`."""
        return type(self)._backward is not Module._backward

    def _adopt_dtype(self, child: Module) -> None:
        if not self._has_own_dtype:
            self.dtype = child.dtype

    def _forward_child(self, place: object, child: Module, x: Activity) -> Activity:
        now = current_pass()
        try:
            if now.replicates:
                return now.forward(child, x)
            runner = for_place(child, self._replicas.pop(place, None), now)
            if runner is not child:
                self._replicas[place] = runner
            return forward_within(runner, x, now)
        except Exception as error:
            note_place(error, place)
            raise

    def _output_of(self, place: object, child: Module) -> Activity:
        return self._replicas.get(place, child).output

    def _backward_child(
        self,
        place: object,
        child: Module,
        x: Activity,
        grad_output: Activity,
        to_input: bool,
        to_weights: bool,
    ) -> Activity:
        try:
            runner = self._replicas.get(place, child)
            return backward_within(runner, x, grad_output, current_pass(), to_input, to_weights)
        except Exception as error:
            note_place(error, place)
            raise


class Composed(Composite):
    """A layer that is a few others. Its `_build` makes the `body`."""

    body: Module

    def update_output(self, x: Activity) -> Activity:
        return self._forward_child(0, self.body, x)

    def _backward(self, x: Activity, grad_output: Activity, to_input: bool, to_weights: bool) -> Activity:
        return self._backward_child(0, self.body, x, grad_output, to_input, to_weights)
