"""A user's layer may call one child several times. The child's backward then finds each call by its input."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from bigdl_lite._core import Pass
from bigdl_lite.nn._activity import Activity, tensors_of
from bigdl_lite.nn._replicas import REDIRECTED, forget_call, snapshot
from bigdl_lite.nn._state import walk
from bigdl_lite.nn._value import label


def _contents(x: Activity) -> tuple[object, ...]:
    """By value, since the caller may refill one Tensor for each call."""
    return tuple((tensor.shape, tensor.numpy().tobytes()) for tensor in tensors_of(x))


@dataclass
class _Calls:
    """One child's calls, each a snapshot."""

    by_input: dict[object, list[Any]] = field(default_factory=dict)
    turns: Counter[object] = field(default_factory=Counter)

    def redirect(self, module: Any, method: str, x: Activity, *arguments: Any) -> Any:
        """Calls with equal inputs take turns, the last one first."""
        key = _contents(x) if len(self.by_input) > 1 else next(iter(self.by_input))
        if key not in self.by_input:
            raise ValueError(f"{label(module)} ran several times, but never on the input that backward got")
        calls = self.by_input[key]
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
        within, contents = list(walk(module)), _contents(x)
        if not self._used.isdisjoint(within):
            self._take_snapshots()
            for each in within:
                forget_call(each)
        self._used.update(within)
        output = module._forward(x, now)
        self._waiting.append((module, contents))
        if self._calls:
            self._take_snapshots()
        return output

    def _take_snapshots(self) -> None:
        for module, contents in self._waiting:
            calls = self._calls.setdefault(module, _Calls())
            calls.by_input.setdefault(contents, []).append(snapshot(module))
        self._waiting.clear()
        for module, calls in self._calls.items():
            # The layer may call either half of backward itself, so attributes must take the methods' place.
            vars(module).update({name: partial(calls.redirect, module, name) for name in REDIRECTED})
            module._is_redirected = True
