"""Whatever new a script gives an optimizer to train, between calls or from a trigger, is trained."""

from __future__ import annotations

import contextlib
import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from bigdl_lite import _engine
from bigdl_lite.nn.losses.criterion import Criterion
from bigdl_lite.nn.module import Module
from bigdl_lite.optim._loop import Listener
from bigdl_lite.optim._run import Run
from bigdl_lite.optim.triggers import TrainingState


@dataclass
class Task:
    """What is trained, and on what."""

    layers: list[Module] = field(compare=False)  # held, so that their ids stay their own
    layer_ids: list[int]
    frozen: list[bool]
    criterion: Criterion
    data: object
    fingerprint: dict[str, int]  # since a script may refill its arrays

    @staticmethod
    def of(model: Module, criterion: Criterion, data: object, fingerprint: dict[str, int]) -> Task:
        layers = list(_engine.walk(model))
        frozen = [_engine.settings(each).frozen for each in layers]
        return Task(layers, list(map(id, layers)), frozen, criterion, data, fingerprint)


@dataclass
class Tasks:
    present: Callable[[], Task]
    _served: Task | None = None  # by the run's last step
    _is_catching_up: bool = False  # after `resume`, a restarted script passes through its finished phases

    def note_resume(self, has_new_data: bool) -> None:
        self._served = replace(self.present(), data=None) if has_new_data else self.present()
        self._is_catching_up = not has_new_data

    def note_new_end(self) -> None:
        if self._is_catching_up:
            self._served = None

    @contextlib.contextmanager
    def requiring_a_step(self, state: Callable[[], TrainingState]) -> Iterator[None]:
        """It judges afterwards, since asking the end trigger once more could change that."""
        before = state()
        try:
            yield
        finally:
            if state().steps != before.steps:
                self._served, self._is_catching_up = self.present(), False
        if state().steps != before.steps or not before.steps:
            return
        task, served = self.present(), self._served
        if served and task != (replace(served, frozen=task.frozen) if self._is_catching_up else served):
            raise ValueError(
                "the data, the model, its frozen layers or the criterion are new, but nothing was trained: "
                f"the end trigger counts the earlier {before.epochs} epochs ({before.steps} steps) too, and "
                f"is true already. Call set_end_when first, as with MaxEpoch({before.epochs + 1}) for one "
                "more epoch, or make a new optimizer"
            )
        self._served = task


class Replaced(Exception):
    """A trigger has replaced a part that the loop was built for."""


class WatchingParts(Listener):
    def __init__(self, parts: Callable[[], tuple[object, ...]]) -> None:
        self._parts, self._first = parts, parts()

    def before_step(self, run: Run) -> None:
        if not all(map(operator.is_, self._parts(), self._first)):
            raise Replaced
