"""How SGD's learning rate changes from step to step. In the formulas, n counts the steps taken, from 0."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from bigdl_lite._engine import checks
from bigdl_lite._engine.declarations import argument, declared, flag, integer, number
from bigdl_lite.optim import _checks, triggers

__all__ = [
    "Default",
    "Exponential",
    "LearningRateSchedule",
    "MultiStep",
    "Plateau",
    "Poly",
    "SequentialSchedule",
    "Step",
    "Warmup",
]

_MIN_LR_TOLERANCE = 1.0001  # a rate within this multiple of Plateau's `min_lr` is cut no more


class _Position(NamedTuple):
    """All that a rate depends on. The rule keeps `memory`, so several rules may share a schedule."""

    rate: float
    decay: float
    steps: int
    memory: dict[str, list[float]]
    start: int = 0  # the step from which a part of a SequentialSchedule counts
    part: int = 0


class LearningRateSchedule:
    """The base of schedules. A subclass writes `factor`."""

    def factor(self, steps: int) -> float:
        """What multiplies the learning rate after this many steps."""
        raise NotImplementedError(f"{type(self).__name__} has no factor")

    def _scheduled_rate(self, at: _Position) -> float:
        if not triggers._is_built_in(self.factor):
            triggers._announce_users_code()
        return at.rate * self.factor(at.steps - at.start)

    def _end_epoch(self, at: _Position, metrics: dict[str, float | None]) -> None:
        pass

    def _monitors(self) -> set[str]:
        """The metrics that `_end_epoch` needs."""
        return set()


class Default(LearningRateSchedule):
    """Leaves the rate to `learningrate_decay`."""

    def factor(self, steps: int) -> float:
        return 1.0

    def _scheduled_rate(self, at: _Position) -> float:
        return super()._scheduled_rate(at._replace(rate=at.rate / (1 + (at.steps - at.start) * at.decay)))


@declared
class Poly(LearningRateSchedule):
    """rate * (1 - n / max_iteration) ** power, and 0 beyond `max_iteration`."""

    power: float = number(0)
    max_iteration: int = integer(1)

    def factor(self, steps: int) -> float:
        return 0.0 if steps > self.max_iteration else float((1 - steps / self.max_iteration) ** self.power)

    def _scheduled_rate(self, at: _Position) -> float:
        return at.rate * self.factor(at.steps)  # as in BigDL, even within a SequentialSchedule


@declared
class Exponential(LearningRateSchedule):
    """rate * decay_rate ** (n / decay_step), with the exponent rounded down if `stair_case`."""

    decay_step: int = integer(1)
    decay_rate: float = number(0)
    stair_case: bool = flag(default=False)

    def factor(self, steps: int) -> float:
        periods = steps // self.decay_step if self.stair_case else steps / self.decay_step
        return float(self.decay_rate**periods)


@declared
class Step(LearningRateSchedule):
    """rate * gamma ** (n // step_size)."""

    step_size: int = integer(1)
    gamma: float = number(0)

    def factor(self, steps: int) -> float:
        return self.gamma ** (steps // self.step_size)


def _ascending(name: str, value: object) -> list[int]:
    steps = checks.integers(name, value, minimum=0)
    if steps != sorted(steps):
        raise ValueError(f"{name} must ascend, but they are {steps}")
    return steps


@declared
class MultiStep(LearningRateSchedule):
    """rate * gamma ** (how many of `step_sizes`, which ascend, n has reached)."""

    step_sizes: Sequence[int] = argument(_ascending, "list")
    gamma: float = number(0)

    def factor(self, steps: int) -> float:
        return self.gamma ** sum(steps >= size for size in self.step_sizes)


@declared
class Warmup(LearningRateSchedule):
    """rate + delta * n."""

    delta: float = number()

    def _scheduled_rate(self, at: _Position) -> float:
        return at.rate + self.delta * (at.steps - at.start)


class _PlateauState(NamedTuple):
    """A cost is the monitored metric, signed so that lower is better."""

    lowest_cost: float = math.inf
    waited: float = 0
    cooling: float = 0
    cuts: float = 0


@declared
class Plateau(LearningRateSchedule):
    """Multiplies the rate by `factor` once `monitor` has not improved for more than `patience` epochs.

    `monitor` is "Loss", that of the epoch's last batch, or "score", the last validation's first result. It
    improves when it passes its best by more than `epsilon`: downwards, or upwards if `mode` is "max". After a
    cut, the count rests for `cooldown` epochs. No cut goes below `min_lr`.
    """

    monitor: str = argument(_checks.one_of("Loss", "score"), "text")
    factor: float = argument(_checks.fraction, "float", default=0.1)  # type: ignore[assignment]
    patience: int = integer(0, default=10)
    mode: str = argument(_checks.one_of("min", "max"), "text", default="min")
    epsilon: float = number(0, default=1e-4)
    cooldown: int = integer(0, default=0)
    min_lr: float = number(0, default=0.0)

    def _monitors(self) -> set[str]:
        return {self.monitor}

    def _state(self, at: _Position) -> _PlateauState:
        return _PlateauState(*at.memory.get(f"plateau/{at.part}", ()))

    def _scheduled_rate(self, at: _Position) -> float:
        cuts = self._state(at).cuts
        return max(at.rate * math.pow(self.factor, cuts), self.min_lr) if cuts else at.rate

    def _end_epoch(self, at: _Position, metrics: dict[str, float | None]) -> None:
        if (metric := metrics[self.monitor]) is None:
            raise ValueError(f"Plateau monitors {self.monitor!r}, so end_epoch needs {self.monitor.lower()}=")
        cost = float(metric if self.mode == "min" else -metric)
        lowest_cost, waited, cooling, cuts = self._state(at)
        if cooling > 0:
            waited, cooling = 0, cooling - 1
        if cost < lowest_cost - self.epsilon:
            lowest_cost, waited = cost, 0
        elif cooling <= 0:
            if waited >= self.patience and self._scheduled_rate(at) > self.min_lr * _MIN_LR_TOLERANCE:
                waited, cooling, cuts = 0, self.cooldown, cuts + 1
            waited += 1
        at.memory[f"plateau/{at.part}"] = [lowest_cost, waited, cooling, cuts]


@declared
class SequentialSchedule(LearningRateSchedule):
    """Schedules in turn. Each starts from the last rate of the one before, and the last goes on for ever.

    `iteration_per_epoch` has no effect: a Plateau within hears of the real ends of epochs.
    """

    iteration_per_epoch: int = integer(1)

    def _build(self) -> None:
        self._parts: list[tuple[LearningRateSchedule, int]] = []

    def add(self, scheduler: LearningRateSchedule, max_iteration: int) -> SequentialSchedule:
        """Append a schedule. It serves until its n is `max_iteration`, which step is the next one's 0."""
        if isinstance(_checked(scheduler), SequentialSchedule):
            raise ValueError("a SequentialSchedule cannot hold another: add that one's schedules instead")
        self._parts.append((scheduler, checks.integer("max_iteration", max_iteration, minimum=0)))
        return self

    def _schedules(self) -> list[LearningRateSchedule]:
        if not self._parts:
            raise ValueError("the SequentialSchedule is empty: add a schedule to it")
        return [schedule for schedule, _ in self._parts]

    def _monitors(self) -> set[str]:
        return {name for schedule in self._schedules() for name in schedule._monitors()}

    def _current(self, at: _Position) -> tuple[LearningRateSchedule, _Position]:
        """The schedule whose turn it is, and the position within it."""
        last_step = -1
        for schedule, length in self._parts[:-1]:
            last_step = max(at.start + length, last_step + 1)  # each serves at least once
            if at.steps <= last_step:
                break
            last_rate = schedule._scheduled_rate(at._replace(steps=last_step))
            at = at._replace(rate=last_rate, start=at.start + length, part=at.part + 1)
        return self._schedules()[at.part], at

    def _scheduled_rate(self, at: _Position) -> float:
        schedule, within = self._current(at)
        return schedule._scheduled_rate(within)

    def _end_epoch(self, at: _Position, metrics: dict[str, float | None]) -> None:
        schedule, within = self._current(at)
        if within.part == self._current(at._replace(steps=at.steps - 1))[1].part:
            schedule._end_epoch(within, metrics)


def _checked(schedule: object) -> LearningRateSchedule:
    if not isinstance(schedule, LearningRateSchedule):
        raise TypeError(f"expected a schedule such as Poly(0.5, 1000), but got {schedule!r}")
    return schedule
