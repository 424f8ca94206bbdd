"""How SGD's learning rate changes from step to step. In the formulas, n counts the steps taken, from 0."""

from collections.abc import Sequence

from bigdl_lite.nn import _arguments

__all__ = ["Default", "Exponential", "LearningRateSchedule", "MultiStep", "Poly", "Step"]


class LearningRateSchedule:
    """The base of schedules. A subclass writes `factor`."""

    def factor(self, steps: int) -> float:
        """What multiplies the learning rate after this many steps."""
        raise NotImplementedError(f"{type(self).__name__} has no factor")


class Default(LearningRateSchedule):
    """Leaves the rate to `learningrate_decay`."""

    def factor(self, steps: int) -> float:
        return 1.0


class Poly(LearningRateSchedule):
    """rate * (1 - n / max_iteration) ** power, and 0 beyond `max_iteration`."""

    def __init__(self, power: float, max_iteration: int) -> None:
        self.power = _arguments.number("power", power, minimum=0)
        self.max_iteration = _arguments.integer("max_iteration", max_iteration, minimum=1)

    def factor(self, steps: int) -> float:
        return 0.0 if steps > self.max_iteration else float((1 - steps / self.max_iteration) ** self.power)


class Exponential(LearningRateSchedule):
    """rate * decay_rate ** (n / decay_step), with the exponent rounded down if `stair_case`."""

    def __init__(self, decay_step: int, decay_rate: float, stair_case: bool = False) -> None:
        self.decay_step = _arguments.integer("decay_step", decay_step, minimum=1)
        self.decay_rate = _arguments.number("decay_rate", decay_rate, minimum=0)
        self.stair_case = bool(stair_case)

    def factor(self, steps: int) -> float:
        periods = steps // self.decay_step if self.stair_case else steps / self.decay_step
        return float(self.decay_rate**periods)


class Step(LearningRateSchedule):
    """rate * gamma ** (n // step_size)."""

    def __init__(self, step_size: int, gamma: float) -> None:
        self.step_size = _arguments.integer("step_size", step_size, minimum=1)
        self.gamma = _arguments.number("gamma", gamma, minimum=0)

    def factor(self, steps: int) -> float:
        return self.gamma ** (steps // self.step_size)


class MultiStep(LearningRateSchedule):
    """rate * gamma ** (how many of `step_sizes`, which ascend, n has reached)."""

    def __init__(self, step_sizes: Sequence[int], gamma: float) -> None:
        self.step_sizes = [_arguments.integer("each of step_sizes", size, minimum=0) for size in step_sizes]
        self.gamma = _arguments.number("gamma", gamma, minimum=0)
        if self.step_sizes != sorted(self.step_sizes):
            raise ValueError(f"step_sizes must ascend, but they are {self.step_sizes}")

    def factor(self, steps: int) -> float:
        return self.gamma ** sum(steps >= size for size in self.step_sizes)
