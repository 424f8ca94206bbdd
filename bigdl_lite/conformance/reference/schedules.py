"""SGD's learning rate schedules."""

from __future__ import annotations

import math
from dataclasses import dataclass


class Schedule:
    """It counts its steps from `start`, which is 0 outside a SequentialSchedule."""

    start = 0

    def rate(self, base: float, decay: float, steps: int) -> float:
        """The rate after this many steps. It is asked once for each, in order."""
        return base * self.factor(steps - self.start)

    def factor(self, n: int) -> float:
        """What multiplies the rate."""
        raise NotImplementedError

    def end_epoch(self, figures: dict[str, float]) -> None:
        """Hear of the `loss` and the `score` with which an epoch ended."""


class Default(Schedule):
    """The only one that heeds `learningrate_decay`."""

    def rate(self, base: float, decay: float, steps: int) -> float:
        return base / (1 + (steps - self.start) * decay)


@dataclass
class Poly(Schedule):
    """Falls to 0 at `max_iteration`, counted from the run's first step even in a SequentialSchedule."""

    power: float
    max_iteration: int

    def rate(self, base: float, decay: float, steps: int) -> float:
        return (
            base * math.pow(1 - steps / self.max_iteration, self.power) if steps <= self.max_iteration else 0
        )


@dataclass
class Step(Schedule):
    """Times `gamma` every `step_size` steps."""

    step_size: int
    gamma: float

    def factor(self, n: int) -> float:
        return self.gamma ** (n // self.step_size)


@dataclass
class MultiStep(Schedule):
    """Times `gamma` on reaching each of `step_sizes`."""

    step_sizes: list[int]
    gamma: float

    def factor(self, n: int) -> float:
        return math.pow(self.gamma, sum(n >= size for size in self.step_sizes))


@dataclass
class Exponential(Schedule):
    """Times `decay_rate` over every `decay_step` steps, smoothly or all at once."""

    decay_step: int
    decay_rate: float
    stair_case: bool = False

    def factor(self, n: int) -> float:
        return math.pow(self.decay_rate, n // self.decay_step if self.stair_case else n / self.decay_step)


@dataclass
class Warmup(Schedule):
    """Plus `delta` every step."""

    delta: float

    def rate(self, base: float, decay: float, steps: int) -> float:
        return base + self.delta * (steps - self.start)


class Plateau(Schedule):
    """Times `factor` when the monitored figure has not improved for more than `patience` epochs."""

    def __init__(
        self,
        monitor: str,
        factor: float = 0.1,
        patience: int = 10,
        mode: str = "min",
        epsilon: float = 1e-4,
        cooldown: int = 0,
        min_lr: float = 0,
    ) -> None:
        self.monitor, self.sign, self.epsilon = monitor.lower(), 1 if mode == "min" else -1, epsilon
        self.cut, self.patience, self.cooldown, self.min_lr = factor, patience, cooldown, min_lr
        self.best, self.waited, self.cooling = math.inf, 0, 0
        self.current = math.nan

    def rate(self, base: float, decay: float, steps: int) -> float:
        if math.isnan(self.current):
            self.current = base
        return self.current

    def end_epoch(self, figures: dict[str, float]) -> None:
        cost = self.sign * figures[self.monitor]
        if self.cooling:
            self.waited, self.cooling = 0, self.cooling - 1
        if cost < self.best - self.epsilon:
            self.best, self.waited = cost, 0
        elif not self.cooling:
            if self.waited >= self.patience and self.current > self.min_lr * (1 + 1e-4):
                self.current = max(self.current * self.cut, self.min_lr)
                self.waited, self.cooling = 0, self.cooldown
            self.waited += 1


class SequentialSchedule(Schedule):
    """Each schedule serves up to and with its last step, and hands its last rate on. The last never ends."""

    def __init__(self, iteration_per_epoch: int) -> None:
        self.parts: list[tuple[Schedule, int]] = []
        self.handed_on: float | None = None

    def add(self, schedule: Schedule, max_iteration: int) -> None:
        """Append one, which starts counting at the last step of the one before."""
        schedule.start = self.parts[-1][1] if self.parts else 0
        self.parts.append((schedule, schedule.start + max_iteration))

    def rate(self, base: float, decay: float, steps: int) -> float:
        schedule, last_step = self.parts[0]
        rate = schedule.rate(base if self.handed_on is None else self.handed_on, decay, steps)
        self.listener = schedule
        if steps >= last_step and len(self.parts) > 1:
            self.handed_on = rate
            del self.parts[0]
        return rate

    def end_epoch(self, figures: dict[str, float]) -> None:
        self.listener.end_epoch(figures)
