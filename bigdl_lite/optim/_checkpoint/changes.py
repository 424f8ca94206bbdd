"""What changes while `optimize` runs, apart from the weights: a rate that a trigger cuts, a layer that it
freezes, the count in a user's trigger or layer. A restarted script would begin with the first values again,
so checkpoints hold the changes."""

from __future__ import annotations

import contextlib
import inspect
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from types import CellType
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from bigdl_lite import _engine
from bigdl_lite._core import Tensor
from bigdl_lite.formats import _plain
from bigdl_lite.nn.module import Module
from bigdl_lite.optim._loop import Listener
from bigdl_lite.optim._run import Run

_LAYER_SETTINGS = ("frozen", "holds_statistics", "scale_w", "scale_b")
_CALL_STATE = {"output", "grad_input", "_last_call", "_replicas", "_filled_buffers", "_training"}
_LAYER_REGISTRIES = {"_parameters", "_buffers"}
_RULE_STATE = {"steps", "_numbers", "_vectors", "_history", "_scales"}


Originals: TypeAlias = dict[int, object]  # by id, the values that were there before any step


class Variable(NamedTuple):
    """An attribute, or a variable of a closure. One that doesn't exist yet reads as None."""

    owner: Any
    name: str

    def read(self, arrays: _plain.Arrays) -> Any:
        value = getattr(self.owner, self.name, None)
        if isinstance(self.owner, CellType) and isinstance(value, np.ndarray) and value.size > 1024:
            raise _plain.NotPlain  # a data set that the function uses
        return _plain.encode(value, arrays)

    def write(self, value: Any, originals: Originals | None) -> None:
        """Write in place, since others may hold the value too. An array that a run has set may be an input,
        and is replaced."""
        present: Any = getattr(self.owner, self.name, None)
        are_arrays = isinstance(present, Tensor | np.ndarray) and type(present) is type(value)
        is_original = originals is None or id(present) in originals
        if is_original and are_arrays and (present.shape, present.dtype) == (value.shape, value.dtype):
            present[...] = value
        elif isinstance(present, list) and isinstance(value, list):
            present[:] = value
        elif isinstance(present, dict) and isinstance(value, dict):
            present.clear()
            present.update(value)
        else:
            setattr(self.owner, self.name, value)


class Owner(NamedTuple):
    """An object whose attributes a run may change. `key` finds it again in a restarted script."""

    key: str
    value: Any
    names: Iterable[str]


def _is_users(value: object) -> bool:
    return not type(value).__module__.startswith(("bigdl_lite.", "bigdl."))


def _attributes(value: object) -> dict[str, Any]:
    return getattr(value, "__dict__", {})


def _argument_names(value: object) -> list[str]:
    """The attributes in which an object keeps its constructor's arguments."""
    declared = {each.attribute for each in _engine.arguments_of(type(value))}
    names = declared | set(inspect.signature(type(value)).parameters)
    return [name for name in _attributes(value) if name in names]


def _changeable(value: object, stored: Iterable[str] = ()) -> list[str]:
    """Our classes change nothing that outlasts a call, but a trigger may set their arguments."""
    names = _attributes(value) if _is_users(value) else _argument_names(value)
    others = {*_CALL_STATE, *_LAYER_REGISTRIES, *stored}
    return [name for name in names if name not in others]


def in_layers(model: Module, with_settings: bool = True) -> Iterator[Owner]:
    for index, module in enumerate(_engine.walk(model)):
        gradients = [f"grad_{each.name}" for each in _engine.parameters_of([module])]
        stored = [*_engine.stored_names(module), *gradients]
        yield Owner(f"layers/{index}", module, _changeable(module, stored))
        if with_settings:
            yield Owner(f"settings/{index}", _engine.settings(module), _LAYER_SETTINGS)


def in_methods(methods: Iterable[object]) -> Iterator[Owner]:
    for place, method in enumerate(methods):
        yield Owner(f"methods/{place}", method, _changeable(method, _RULE_STATE))
        if schedule := getattr(method, "leaningrate_schedule", None):
            yield Owner(f"methods/{place}/{type(schedule).__name__}", schedule, _changeable(schedule))


def in_criterion(criterion: Any, key: str = "criterion") -> Iterator[Owner]:
    yield Owner(f"{key}/{type(criterion).__name__}", criterion, _changeable(criterion))
    for place, part in enumerate(criterion._parts()):
        yield from in_criterion(part, f"{key}/{place}")


def in_trigger(key: str, trigger: Any) -> Iterator[Owner]:
    if inspect.isfunction(trigger):
        for name, cell in zip(trigger.__code__.co_freevars, trigger.__closure__ or (), strict=True):
            yield Owner(f"{key}/{trigger.__name__}/{name}", cell, ["cell_contents"])
    elif _is_users(owner := getattr(trigger, "__self__", trigger)):
        yield Owner(f"{key}/{type(owner).__name__}", owner, list(_attributes(owner)))
    else:  # ours have no state, but may hold users' triggers
        held = (value if isinstance(value, list) else [value] for value in _attributes(owner).values())
        for place, inner in enumerate(each for values in held for each in values if callable(each)):
            yield from in_trigger(f"{key}/{place}", inner)


def _read(owners: Iterable[Owner], arrays: _plain.Arrays) -> dict[str, Any]:
    values = {}
    for key, owner, names in owners:
        for name in names:
            with contextlib.suppress(_plain.NotPlain, ValueError):  # an empty cell raises the latter
                values[f"{key}:{name}"] = Variable(owner, name).read(arrays)
    return values


class Change(NamedTuple):
    """Both values are encoded."""

    first: Any
    last: Any


def _could_be_a_setting(encoded: Any) -> bool:
    """Arrays and generators may start at random, so another start doesn't show that the script chose it."""
    if not isinstance(encoded, dict):
        return True
    if encoded["kind"] in ("tensor", "array", "random"):
        return False
    return all(map(_could_be_a_setting, encoded.get("items", ())))


def _arrays_in(changes: dict[str, Change], arrays: _plain.Arrays) -> _plain.Arrays:
    text = repr([each.last for each in changes.values()])
    return {name: array for name, array in arrays.items() if name.startswith("changes/") and name in text}


def apply(
    changes: dict[str, Change], arrays: _plain.Arrays, owners: Iterable[Owner], originals: Originals
) -> dict[str, Change]:
    """Make those changes that have an owner here, and return them.

    A setting with another first value is the script's choice, such as a new learning rate, and stays.
    """
    by_key, made = {owner.key: owner for owner in owners}, {}
    for key, change in changes.items():
        owner_key, _, name = key.rpartition(":")
        if (owner := by_key.get(owner_key)) is None:
            continue
        is_new = _is_users(owner.value) and not hasattr(owner.value, name)
        if name not in owner.names and not is_new:
            continue
        variable = Variable(owner.value, name)
        with contextlib.suppress(_plain.NotPlain):
            if (present := variable.read({})) != change.last:
                if present != change.first and _could_be_a_setting(present):
                    continue
                variable.write(
                    _plain.decode(change.last, arrays), None if present == change.first else originals
                )
            made[key] = change
    return made


@dataclass
class Changes(Listener):
    """Follows the owners through each call of `optimize`. What a script sets between calls, it sets again."""

    owners: Callable[[], Iterable[Owner]]
    _earlier: dict[str, Change] = field(default_factory=dict)  # by earlier calls, or by a resumed run
    waiting: tuple[dict[str, Change], _plain.Arrays] | None = None  # for triggers that are set after `resume`
    _originals: Originals = field(default_factory=dict)
    _at_start: dict[str, Any] | None = None
    _at_first_step: dict[str, Any] | None = None

    def own(self) -> dict[str, Change]:
        return self.so_far({}) if self._at_start else self._earlier

    def resume(self, changes: dict[str, Change], arrays: _plain.Arrays) -> None:
        """Undo this process's own changes, which may be later ones, and make the checkpoint's."""
        own = self.own()
        undoable = {key: each for key, each in own.items() if all(map(_could_be_a_setting, each))}
        apply(
            {key: Change(last, first) for key, (first, last) in undoable.items()},
            {},
            self.owners(),
            self._originals,
        )
        self._earlier = apply(changes, arrays, self.owners(), self._originals)
        others = {key: each for key, each in changes.items() if key not in self._earlier}
        self.waiting = (others, _arrays_in(others, arrays)) if others else None
        self._at_start = self._at_first_step = None

    def before_run(self, run: Run) -> None:
        if not self._originals:
            held = (getattr(owner, name, None) for _, owner, names in self.owners() for name in names)
            self._originals = {id(value): value for value in held}
        if self.waiting:
            self._earlier |= apply(*self.waiting, self.owners(), self._originals)
            self.waiting = None
        self._at_start = values = _read(self.owners(), {})
        self._earlier = {key: each for key, each in self._earlier.items() if values.get(key) == each.last}

    def before_step(self, run: Run) -> None:
        if self._at_start is None:  # a trigger has just set the checkpoints
            self.before_run(run)
        if self._at_first_step is None:
            self._at_first_step = _read(self.owners(), {})

    def so_far(self, arrays: _plain.Arrays) -> dict[str, Change]:
        """The arrays that they name are put into `arrays`."""
        changes = {}
        found: _plain.Arrays = {}
        if self._at_start is None or self._at_first_step is None:
            self._at_start = self._at_first_step = _read(self.owners(), {})
        for key, last in _read(self.owners(), found).items():
            first = self._earlier[key].first if key in self._earlier else self._at_start.get(key)
            # What a trigger fills in before any step, such as the time, belongs to this process.
            is_set_up = key not in self._earlier and first is None and self._at_first_step.get(key) == last
            if last != first and not is_set_up:
                changes[key] = Change(first, last)
        arrays.update(_arrays_in(changes, found))
        return changes

    def after_run(self, run: Run) -> None:
        if self._at_start is not None:
            self._earlier = self.so_far({})
        self._at_start = self._at_first_step = None
