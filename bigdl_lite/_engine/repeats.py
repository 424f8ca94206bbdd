"""A user's layer may call one child several times. The child's backward then finds each call by its input."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from bigdl_lite._core import Pass, as_arrays
from bigdl_lite._engine.copies import REDIRECTED, Copier, forget_call, snapshots
from bigdl_lite._engine.labels import label
from bigdl_lite._engine.state import walk
from bigdl_lite._engine.tables import Activity
from bigdl_lite._inference.samples import arrays_of


def _contents(arrays: Any) -> tuple[object, ...]:
    """By value, since the caller may refill one Tensor for each call."""
    return tuple((array.shape, array.tobytes()) for array in arrays_of(arrays))


@dataclass
class _Calls:
    """One child's calls, each a snapshot."""

    by_input: dict[object, list[Any]] = field(default_factory=dict)
    turns: Counter[object] = field(default_factory=Counter)

    def redirect(self, module: Any, method: str, x: Activity, *arguments: Any) -> Any:
        """Calls with equal inputs take turns."""
        if not (calls := self.by_input.get(key := _contents(as_arrays(x)))):
            raise ValueError(
                f"{label(module)} never ran on the input that backward got. "
                "A child that ran several times has only its last call's `output`"
            )
        if len(calls) > 1 and len({_contents(as_arrays(call.output)) for call in calls}) > 1:
            raise ValueError(
                f"{label(module)} gave different outputs for one input, so backward can't tell its calls "
                "apart: use a layer for each call, or a ConcatTable"
            )
        self.turns[method, key] += 1
        call = calls[-self.turns[method, key] % len(calls)]
        result = getattr(call, method)(x, *arguments)
        module.grad_input = call.grad_input
        return result


class ChildCalls:
    """The children that a user's layer runs in one pass. Each shows its last call's state."""

    def __init__(self) -> None:
        self._used: set[object] = set()
        self._waiting: list[tuple[Any, object]] = []  # calls whose state is still the child's own
        self._calls: dict[Any, _Calls] = {}

    def forward(self, module: Any, x: Activity, now: Pass) -> Activity:
        within, given = list(walk(module)), as_arrays(x)
        if not self._used.isdisjoint(within):
            self._take_snapshots()
            for each in within:
                forget_call(each)
        self._used.update(within)
        output = module._forward(x, now)
        self._waiting.append((module, given))
        if self._calls:
            self._take_snapshots()
        return output

    def _take_snapshots(self) -> None:
        for module, given in self._waiting:
            calls = self._calls.setdefault(module, _Calls())
            calls.by_input.setdefault(_contents(given), []).append(snapshots(module, Copier())[module])
        self._waiting.clear()
        for module, calls in self._calls.items():
            # The layer may call either half of backward itself, so attributes must take the methods' place.
            methods = {name: partial(calls.redirect, module, name) for name in REDIRECTED}
            vars(module).update(methods, _is_redirected=True)
