"""When to stop, validate or write a checkpoint. Any function from a TrainingState to a bool is a trigger."""

from collections.abc import Callable
from contextvars import ContextVar
from types import CodeType, FunctionType
from typing import NamedTuple, Protocol

from bigdl_lite._engine.declarations import declared, integer, number

__all__ = [
    "EveryEpoch",
    "MaxEpoch",
    "MaxIteration",
    "MaxScore",
    "MinLoss",
    "SeveralIteration",
    "TrainingState",
    "Trigger",
    "TriggerAnd",
    "TriggerOr",
]


class TrainingState(NamedTuple):
    """How far a run has come.

    It has finished `steps` steps and `epochs` epochs, and `samples` samples of the next epoch. `loss` is the
    last batch's, and `score` is the first method's result in the last validation; each is None until then.
    """

    steps: int = 0
    epochs: int = 0
    samples: int = 0
    loss: float | None = None
    score: float | None = None


class Trigger(Protocol):
    """Any function of the TrainingState that says whether it is time."""

    def __call__(self, state: TrainingState, /) -> bool: ...


# While a run is under way: what must happen before a user's code, which may read or change anything, runs.
_on_users_code: ContextVar[Callable[[], None] | None] = ContextVar("on_users_code", default=None)


def _is_built_in(function: object) -> bool:
    return str(getattr(function, "__module__", "")).partition(".")[0] in ("bigdl_lite", "bigdl")


def _announce_users_code() -> None:
    if prepare := _on_users_code.get():
        prepare()


def _reads_only_numbers(trigger: object) -> bool:
    """Whether it is a lambda that reaches only the state and numbers, as `lambda s: s.epochs > n`."""
    if not isinstance(trigger, FunctionType) or trigger.__code__.co_name != "<lambda>":
        return False
    code, known = trigger.__code__, trigger.__globals__
    try:
        reached = [cell.cell_contents for cell in trigger.__closure__ or ()]
    except ValueError:  # a variable that is not yet set
        return False
    reached += [*(trigger.__defaults__ or ()), *(trigger.__kwdefaults__ or {}).values()]
    reached += [known.get(name, 0 if name in TrainingState._fields else None) for name in code.co_names]
    is_flat = not any(isinstance(each, CodeType) for each in code.co_consts)
    return is_flat and all(type(each) in (bool, int, float) for each in reached)


class _UsersTrigger:
    def __init__(self, trigger: Trigger) -> None:
        self.trigger = trigger

    def __call__(self, state: TrainingState) -> bool:
        if not _reads_only_numbers(self.trigger):
            _announce_users_code()
        return self.trigger(state)


def _checked(trigger: Trigger) -> Trigger:
    """The trigger as a run must call it."""
    if isinstance(trigger, type) or not callable(trigger):
        raise TypeError(f"expected a trigger such as MaxEpoch(5) or EveryEpoch(), but got {trigger!r}")
    return trigger if _is_built_in(type(trigger).__call__) else _UsersTrigger(trigger)


@declared
class MaxEpoch:
    """True once this many epochs are finished."""

    max_epoch: int = integer(0)

    def __call__(self, state: TrainingState) -> bool:
        return state.epochs >= self.max_epoch


@declared
class MaxIteration:
    """True once this many steps are finished."""

    max: int = integer(0)

    def __call__(self, state: TrainingState) -> bool:
        return state.steps >= self.max


class EveryEpoch:
    """True after the last step of each epoch."""

    def __call__(self, state: TrainingState) -> bool:
        return state.steps > 0 and state.samples == 0


@declared
class SeveralIteration:
    """True after `interval` steps, after twice as many, and so on."""

    interval: int = integer(1)

    def __call__(self, state: TrainingState) -> bool:
        return state.steps > 0 and state.steps % self.interval == 0


@declared
class MaxScore:
    """True while the last validation's first result is above `max`."""

    max: float = number()

    def __call__(self, state: TrainingState) -> bool:
        return state.score is not None and state.score > self.max


@declared
class MinLoss:
    """True when the last batch's loss is below `min`."""

    min: float = number()

    def __call__(self, state: TrainingState) -> bool:
        return state.loss is not None and state.loss < self.min


class _Combination:
    def __init__(self, first: Trigger, *other: Trigger) -> None:
        self.triggers = [first, *other]
        for trigger in self.triggers:
            _checked(trigger)


class TriggerAnd(_Combination):
    """True when all its triggers are."""

    def __call__(self, state: TrainingState) -> bool:
        return all(_checked(trigger)(state) for trigger in self.triggers)


class TriggerOr(_Combination):
    """True when any of its triggers is."""

    def __call__(self, state: TrainingState) -> bool:
        return any(_checked(trigger)(state) for trigger in self.triggers)


def _needs_score(trigger: Trigger) -> bool:
    """Whether it can never be true without validation."""
    if isinstance(trigger, _UsersTrigger):
        return _needs_score(trigger.trigger)
    if isinstance(trigger, _Combination):
        return (any if isinstance(trigger, TriggerAnd) else all)(map(_needs_score, trigger.triggers))
    return isinstance(trigger, MaxScore)
