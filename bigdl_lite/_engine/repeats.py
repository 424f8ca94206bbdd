"""A user's layer may call one child several times. Each earlier call's state then moves to a snapshot."""

from __future__ import annotations

import functools
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from bigdl_lite._core import Tensor, as_arrays, overlap
from bigdl_lite._engine.calls import Pass, forget_call, forward_for_caller
from bigdl_lite._engine.copies import lasting_buffers, snapshot, whole_replica
from bigdl_lite._engine.labels import label
from bigdl_lite._engine.state import walk
from bigdl_lite._engine.tables import Activity, map_tensors, tensors_of
from bigdl_lite._engine.tape import recording_tape, unrecorded


@dataclass(eq=False)
class ChildCall:
    module: Any
    """What has the call's state: the child, or later a snapshot of it."""
    within: list[Any]
    """The child, and all the layers within it."""
    input: object = None
    """Its values, by which a written backward pass asks for this call. A tape needs none."""


def _contents(activity: Activity) -> tuple[object, ...]:
    """By value, since the caller may refill one Tensor for each call."""
    return tuple((tensor.shape, as_arrays(tensor).tobytes()) for tensor in tensors_of(activity))


def _lasting_output(within: list[Any], x: Activity, now: Pass) -> Activity:
    """Run the first layer. An output in a user's buffer, which a later call refills, is copied."""
    output = forward_for_caller(within[0], x, now)
    buffers = lasting_buffers(within)
    return map_tensors(Tensor.clone, output) if buffers and overlap(output, buffers) else output


def _reserve(module: Any, now: Pass) -> None:
    """Keep an outsider's state for a written backward pass. The model's later places get replicas."""
    within, outer = list(walk(module)), now.outer
    while outer is not None:
        if not outer.taken.isdisjoint(within):
            raise ValueError(
                f"it runs {label(module)}, which the model has run already and whose backward would then "
                "be wrong: keep that layer in an attribute, not in a closure or a global"
            )
        outer.taken.update(within)
        outer = outer.outer


@dataclass
class Repeats:
    """The snapshots of one child's calls, for a parent with a written backward pass."""

    by_input: dict[object, list[Any]] = field(default_factory=dict)
    turns: Counter[object] = field(default_factory=Counter)

    def find(self, module: Any, method: str, x: Activity) -> Any:
        """The snapshot of the call on x. Calls with equal inputs take turns, the last first."""
        key = _contents(x)
        snapshots = self.by_input.get(key)
        if not snapshots:
            raise ValueError(
                f"{label(module)} never ran on the input that backward got. "
                "A child that ran several times has only its last call's `output`"
            )
        if len(snapshots) > 1 and len({_contents(each.output) for each in snapshots}) > 1:
            raise ValueError(
                f"{label(module)} gave different outputs for one input, so backward can't tell its calls "
                "apart: use a layer for each call, or leave the backward pass out and have it derived"
            )
        self.turns[method, key] += 1
        return snapshots[-self.turns[method, key] % len(snapshots)]


class _Calls:
    def __init__(self, parent: Any = None) -> None:
        self.parent_view: Any = None  # see derivation.call_parent
        self._parent = parent
        self._within_parent: set[object] = set()
        self._used: set[object] = set()

    def _is_outsider(self, module: Any) -> bool:
        """Whether it is no child, but reached by a closure, say. The model may run it elsewhere too."""
        if self._parent is None or module is self.parent_view or module in self._within_parent:
            return False
        self._within_parent = set(walk(self._parent))  # the formula may have made new children
        return module not in self._within_parent


class PredictedCalls(_Calls):
    """The children that a user's layer runs in a prediction. Only an earlier call's output must last."""

    def forward(self, module: Any, x: Activity, now: Pass) -> Activity:
        if self._is_outsider(module):
            module = unrecorded(whole_replica, module).evaluate()
        within = list(walk(module))
        for layer in self._used.intersection(within):
            forget_call(layer)
        self._used.update(within)
        return _lasting_output(within, x, now)


class ChildCalls(_Calls):
    """The children that a user's layer runs in one forward call. Each shows the state of its last call."""

    def __init__(self, parent: Any = None) -> None:
        super().__init__(parent)
        self._in_place: list[ChildCall] = []  # the calls whose state is still the child's own
        self._repeats: dict[Any, Repeats] = {}

    def forward(self, module: Any, x: Activity, now: Pass) -> Activity:
        tape = recording_tape()
        if self._is_outsider(module):
            if tape is not None:
                module = unrecorded(whole_replica, module)
            elif module not in self._used:
                _reserve(module, now)
        call = ChildCall(module, list(walk(module)))
        if not self._used.isdisjoint(call.within):
            self._make_room(call.within)
        self._used.update(call.within)

        run = functools.partial(_lasting_output, call.within, x, now)
        if tape is None:
            call.input = _contents(x)
            output = run()
        else:
            output = tape.call_child(call, run, x)
        if module in self._repeats:
            self._take_snapshot(call)
        else:
            self._in_place.append(call)
        for child, repeats in self._repeats.items():
            child._last_call.repeats = repeats
        return output

    def _make_room(self, layers: list[Any]) -> None:
        """A written backward pass may now mistake one output for another, so all its calls are checked."""
        needed = set(layers)
        displaced = [
            call for call in self._in_place if call.input is not None or not needed.isdisjoint(call.within)
        ]
        self._in_place = [call for call in self._in_place if call not in displaced]
        for call in displaced:
            self._take_snapshot(call)
        for layer in layers:
            forget_call(layer, from_pool=False)

    def _take_snapshot(self, call: ChildCall) -> None:
        child, call.module = call.module, unrecorded(snapshot, call.module)
        call.module._last_call.repeats = None
        if call.input is not None:
            self._repeats.setdefault(child, Repeats()).by_input.setdefault(call.input, []).append(call.module)
