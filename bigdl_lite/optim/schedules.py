"""How SGD's learning rate changes from step to step. In the formulas, n counts the steps taken, from 0."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from bigdl_lite._engine import checks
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

_NEAR_ENOUGH = 1.0001  # a rate within this multiple of Plateau's `min_lr` is cut no more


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

    def _end_epoch(self, at: _Position, figures: dict[str, float | None]) -> None:
        pass

    def _monitors(self) -> set[str]:
        """The figures that `_end_epoch` needs."""
        return set()


class Default(LearningRateSchedule):
    """Leaves the rate to `learningrate_decay`."""

    def factor(self, steps: int) -> float:
        return 1.0

    def _scheduled_rate(self, at: _Position) -> float:
        return super()._scheduled_rate(at._replace(rate=at.rate / (1 + (at.steps - at.start) * at.decay)))


class Poly(LearningRateSchedule):
    """rate * (1 - n / max_iteration) ** power, and 0 beyond `max_iteration`."""

    def __init__(self, power: float, max_iteration: int) -> None:
        self.power = checks.number("power", power, minimum=0)
        self.max_iteration = checks.integer("max_iteration", max_iteration, minimum=1)

    def factor(self, steps: int) -> float:
        return 0.0 if steps > self.max_iteration else float((1 - steps / self.max_iteration) ** self.power)

    def _scheduled_rate(self, at: _Position) -> float:
        return at.rate * self.factor(at.steps)  # as in BigDL, even within a SequentialSchedule


class Exponential(LearningRateSchedule):
    """rate * decay_rate ** (n / decay_step), with the exponent rounded down if `stair_case`."""

    def __init__(self, decay_step: int, decay_rate: float, stair_case: bool = False) -> None:
        self.decay_step = checks.integer("decay_step", decay_step, minimum=1)
        self.decay_rate = checks.number("decay_rate", decay_rate, minimum=0)
        self.stair_case = bool(stair_case)

    def factor(self, steps: int) -> float:
        periods = steps // self.decay_step if self.stair_case else steps / self.decay_step
        return float(self.decay_rate**periods)


class Step(LearningRateSchedule):
    """rate * gamma ** (n // step_size)."""

    def __init__(self, step_size: int, gamma: float) -> None:
        self.step_size = checks.integer("step_size", step_size, minimum=1)
        self.gamma = checks.number("gamma", gamma, minimum=0)

    def factor(self, steps: int) -> float:
        return self.gamma ** (steps // self.step_size)


class MultiStep(LearningRateSchedule):
    """rate * gamma ** (how many of `step_sizes`, which ascend, n has reached)."""

    def __init__(self, step_sizes: Sequence[int], gamma: float) -> None:
        self.step_sizes = [checks.integer("each of step_sizes", size, minimum=0) for size in step_sizes]
        self.gamma = checks.number("gamma", gamma, minimum=0)
        if self.step_sizes != sorted(self.step_sizes):
            raise ValueError(f"step_sizes must ascend, but they are {self.step_sizes}")

    def factor(self, steps: int) -> float:
        return self.gamma ** sum(steps >= size for size in self.step_sizes)


class Warmup(LearningRateSchedule):
    """rate + delta * n."""

    def __init__(self, delta: float) -> None:
        self.delta = checks.number("delta", delta)

    def _scheduled_rate(self, at: _Position) -> float:
        return at.rate + self.delta * (at.steps - at.start)


class _Watch(NamedTuple):
    """What a Plateau remembers. A cost is the monitored figure, signed so that lower is better."""

    lowest_cost: float = math.inf
    waited: float = 0
    cooling: float = 0
    cuts: float = 0


class Plateau(LearningRateSchedule):
    """Multiplies the rate by `factor` once `monitor` has not improved for more than `patience` epochs.

    `monitor` is "Loss", that of the epoch's last batch, or "score", the last validation's first result. It
    improves when it passes its best by more than `epsilon`: downwards, or upwards if `mode` is "max". After a
    cut, the count rests for `cooldown` epochs. No cut goes below `min_lr`.
    """

    def __init__(
        self,
        monitor: str,
        factor: float = 0.1,
        patience: int = 10,
        mode: str = "min",
        epsilon: float = 1e-4,
        cooldown: int = 0,
        min_lr: float = 0.0,
    ) -> None:
        if monitor not in ("Loss", "score"):
            raise ValueError(f"monitor must be 'Loss' or 'score', not {monitor!r}")
        if mode not in ("min", "max"):
            raise ValueError(f"mode must be 'min' or 'max', not {mode!r}")
        self.monitor, self.mode = monitor, mode
        self._cut = _checks.fraction("factor", factor)
        self.patience = checks.integer("patience", patience, minimum=0)
        self.epsilon = checks.number("epsilon", epsilon, minimum=0)
        self.cooldown = checks.integer("cooldown", cooldown, minimum=0)
        self.min_lr = checks.number("min_lr", min_lr, minimum=0)

    def _monitors(self) -> set[str]:
        return {self.monitor}

    def _watch(self, at: _Position) -> _Watch:
        return _Watch(*at.memory.get(f"plateau/{at.part}", ()))

    def _scheduled_rate(self, at: _Position) -> float:
        cuts = self._watch(at).cuts
        return max(at.rate * math.pow(self._cut, cuts), self.min_lr) if cuts else at.rate

    def _end_epoch(self, at: _Position, figures: dict[str, float | None]) -> None:
        if (figure := figures[self.monitor]) is None:
            raise ValueError(f"Plateau monitors {self.monitor!r}, so end_epoch needs {self.monitor.lower()}=")
        cost = float(figure if self.mode == "min" else -figure)
        lowest_cost, waited, cooling, cuts = self._watch(at)
        if cooling > 0:
            waited, cooling = 0, cooling - 1
        if cost < lowest_cost - self.epsilon:
            lowest_cost, waited = cost, 0
        elif cooling <= 0:
            if waited >= self.patience and self._scheduled_rate(at) > self.min_lr * _NEAR_ENOUGH:
                waited, cooling, cuts = 0, self.cooldown, cuts + 1
            waited += 1
        at.memory[f"plateau/{at.part}"] = [lowest_cost, waited, cooling, cuts]


class SequentialSchedule(LearningRateSchedule):
    """Schedules in turn. Each starts from the last rate of the one before, and the last goes on for ever.

    `iteration_per_epoch` has no effect: a Plateau within hears of the real ends of epochs.
    """

    def __init__(self, iteration_per_epoch: int) -> None:
        self.iteration_per_epoch = checks.integer("iteration_per_epoch", iteration_per_epoch, minimum=1)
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

    def _serving(self, at: _Position) -> tuple[LearningRateSchedule, _Position]:
        last_step = -1
        for schedule, length in self._parts[:-1]:
            last_step = max(at.start + length, last_step + 1)  # each serves at least once
            if at.steps <= last_step:
                break
            handed_on = schedule._scheduled_rate(at._replace(steps=last_step))
            at = at._replace(rate=handed_on, start=at.start + length, part=at.part + 1)
        return self._schedules()[at.part], at

    def _scheduled_rate(self, at: _Position) -> float:
        schedule, within = self._serving(at)
        return schedule._scheduled_rate(within)

    def _end_epoch(self, at: _Position, figures: dict[str, float | None]) -> None:
        schedule, within = self._serving(at)
        if within.part == self._serving(at._replace(steps=at.steps - 1))[1].part:
            schedule._end_epoch(within, figures)


def _checked(schedule: object) -> LearningRateSchedule:
    if not isinstance(schedule, LearningRateSchedule):
        raise TypeError(f"expected a schedule such as Poly(0.5, 1000), but got {schedule!r}")
    return schedule
