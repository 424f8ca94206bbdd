"""A run's position and history, and the task that it trains."""

from __future__ import annotations

import contextlib
import secrets
from array import array
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bigdl_lite import _engine
from bigdl_lite._core import Tensor
from bigdl_lite._inference.batches import EvaluatedResult
from bigdl_lite.nn.losses.criterion import Criterion
from bigdl_lite.nn.module import Module
from bigdl_lite.optim.triggers import TrainingState
from bigdl_lite.optim.validation import Validation

SHUFFLE_SEEDS = 2**32


def file_identity(path: Path) -> object:
    facts = path.stat()
    return facts.st_ino, facts.st_size, facts.st_mtime_ns


def shuffled(seed: int, count: int) -> NDArray[np.int64]:
    """NumPy promises never to change RandomState's numbers, so a checkpoint needs only the seed."""
    return np.random.RandomState(seed % SHUFFLE_SEEDS).permutation(count)


def nothing_to_fetch() -> None:
    pass


@dataclass
class Run:
    state: TrainingState = field(default_factory=TrainingState)
    shuffle_seed: int = 0  # of the epoch under way
    loss_sum: float = 0.0  # over that epoch's samples so far
    losses: array[float] = field(default_factory=lambda: array("d"))
    epoch_losses: array[float] = field(default_factory=lambda: array("d"))
    validations: list[Validation] = field(default_factory=list)
    own_files: set[object] = field(default_factory=set)  # the checkpoints that it wrote or came from
    throughput: float = 0.0  # of the last step, in samples a second
    fetch: Callable[[], None] = nothing_to_fetch  # brings the model and rules up to date, from a cluster
    name: str = field(default_factory=lambda: secrets.token_hex(6), compare=False)  # in its summaries
    owes_validation: bool = False  # the last step's validation raised, and is repeated before the next step
    is_cut_short: bool = False  # new data came since the last step, which did not end its epoch
    _order: tuple[tuple[int, int], NDArray[np.int64]] | None = field(default=None, compare=False, repr=False)

    def epoch_seed(self) -> int:
        """The shuffle seed of the epoch under way, or of a new one."""
        if self.state.samples == 0:
            self.shuffle_seed = int(Tensor(1, dtype=np.float64).rand().item() * SHUFFLE_SEEDS)
        return self.shuffle_seed

    def next_rows(self, sample_count: int, batch_size: int) -> NDArray[np.int64]:
        """The rows of the next batch. They ascend, so that a memory map is read front to back."""
        key = self.epoch_seed(), sample_count
        if self._order is None or self._order[0] != key:
            self._order = key, shuffled(*key)
        return np.sort(self._order[1][self.state.samples : self.state.samples + batch_size])

    def batches_after_next(self, batch_size: int, most: int) -> NDArray[np.int64]:
        """The epoch's full batches that follow the one that `next_rows` last gave, one a row."""
        assert self._order is not None
        rest = self._order[1][self.state.samples + batch_size :]
        count = min(len(rest) // batch_size, most)
        return np.sort(rest[: count * batch_size].reshape(count, batch_size))

    def begin_epoch_anew(self) -> None:
        self.is_cut_short |= self.state.samples > 0
        self.state, self.loss_sum = self.state._replace(samples=0), 0.0

    def count_step(self, loss: float, batch_size: int, sample_count: int) -> None:
        steps, epochs, samples, _, score = self.state
        samples += batch_size
        self.is_cut_short = False
        self.losses.append(loss)
        self.loss_sum += loss * batch_size
        if samples == sample_count:
            self.epoch_losses.append(self.loss_sum / sample_count)
            epochs, samples, self.loss_sum = epochs + 1, 0, 0.0
        self.state = TrainingState(steps + 1, epochs, samples, loss, score)

    def count_validation(self, results: list[EvaluatedResult]) -> None:
        self.validations.append(Validation(self.state.steps, self.state.epochs, results))
        self.state = self.state._replace(score=results[0].result)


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
    _trained: Task | None = None  # by the run's last step
    _is_catching_up: bool = False  # after `resume`, a restarted script passes through its finished phases

    def note_resume(self, has_new_data: bool) -> None:
        self._trained = replace(self.present(), data=None) if has_new_data else self.present()
        self._is_catching_up = not has_new_data

    def note_new_end(self) -> None:
        if self._is_catching_up:
            self._trained = None

    @contextlib.contextmanager
    def requiring_a_step(self, state: Callable[[], TrainingState]) -> Iterator[None]:
        """Raise if the block takes no step on a new task. Asking the end trigger first could change it."""
        before = state()
        try:
            yield
        finally:
            if state().steps != before.steps:
                self._trained, self._is_catching_up = self.present(), False
        if state().steps != before.steps or not before.steps:
            return
        task, trained = self.present(), self._trained
        if trained and task != (replace(trained, frozen=task.frozen) if self._is_catching_up else trained):
            raise ValueError(
                "the data, the model, its frozen layers or the criterion are new, but nothing was trained: "
                f"the end trigger counts the earlier {before.epochs} epochs ({before.steps} steps) too, and "
                f"is true already. Call set_end_when first, as with MaxEpoch({before.epochs + 1}) for one "
                "more epoch, or make a new optimizer"
            )
        self._trained = task
