"""The base of our modules that run others. A layer that has run already in a pass runs again as a replica."""

from __future__ import annotations

from numpy.typing import DTypeLike

from bigdl_lite._core import Pass, current_pass
from bigdl_lite._engine.copies import replica
from bigdl_lite._engine.labels import note_place
from bigdl_lite._engine.state import walk
from bigdl_lite._engine.tables import Activity
from bigdl_lite.nn.module import Module


class Composite(Module):
    """A subclass writes `_compose` and `_differentiate`, and gives each use of a child a place of its own.

    Without `dtype`, it takes its first child's.
    """

    _replicas: dict[object, Module]

    def __init__(self, dtype: DTypeLike | None = None) -> None:
        super().__init__(dtype)
        self._has_own_dtype = dtype is not None
        self._replicas = {}

    def update_output(self, x: Activity) -> Activity:
        with Pass(x):
            return self._compose(x)

    def update_grad_input(self, x: Activity, grad_output: Activity) -> Activity:
        with Pass((x, grad_output)):
            return self._differentiate(x, grad_output, True, False)

    def acc_grad_parameters(self, x: Activity, grad_output: Activity) -> None:
        with Pass((x, grad_output)) as now:
            now.reuses_gradients = True
            self._differentiate(x, grad_output, True, True)

    def _differentiate(
        self, x: Activity, grad_output: Activity, to_input: bool, to_weights: bool
    ) -> Activity:
        raise NotImplementedError("it has no backward pass")

    def _adopt_dtype(self, child: Module) -> None:
        if not self._has_own_dtype:
            self.dtype = child.dtype

    def _forward_child(self, place: object, child: Module, x: Activity) -> Activity:
        now = current_pass()
        try:
            if now.replicates:
                return now.forward(child, x)
            needed = (child,) if child._is_ours else list(walk(child))
            if now.taken.isdisjoint(needed):
                now.taken.update(needed)
                self._replicas.pop(place, None)
            else:
                child = self._replicas[place] = replica(child, self._replicas.get(place))
            return child._forward(x, now)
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
            return self._replicas.get(place, child)._backward(
                x, grad_output, current_pass(), to_input, to_weights
            )
        except Exception as error:
            note_place(error, place)
            raise


class Composed(Composite):
    """A layer that is a few others. Its `_build` makes the `body`."""

    body: Module

    def _compose(self, x: Activity) -> Activity:
        return self._forward_child(0, self.body, x)

    def _differentiate(
        self, x: Activity, grad_output: Activity, to_input: bool, to_weights: bool
    ) -> Activity:
        return self._backward_child(0, self.body, x, grad_output, to_input, to_weights)
