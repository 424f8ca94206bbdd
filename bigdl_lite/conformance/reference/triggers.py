"""The triggers. Each is a function of the state after a step."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

Trigger = Callable[[Any], Any]


def MaxEpoch(max_epoch: int) -> Trigger:
    """Once this many epochs are finished."""
    return lambda state: state.epochs >= max_epoch


def MaxIteration(max: int) -> Trigger:
    """Once this many steps are finished."""
    return lambda state: state.steps >= max


def EveryEpoch() -> Trigger:
    """When no sample of the next epoch is done."""
    return lambda state: state.samples == 0


def SeveralIteration(interval: int) -> Trigger:
    """After each multiple of `interval` steps."""
    return lambda state: state.steps % interval == 0


def MaxScore(max: float) -> Trigger:
    """While the score is above `max`."""
    return lambda state: state.score > max


def MinLoss(min: float) -> Trigger:
    """While the loss is below `min`."""
    return lambda state: state.loss < min


def TriggerAnd(*triggers: Trigger) -> Trigger:
    """When all are true."""
    return lambda state: all(trigger(state) for trigger in triggers)


def TriggerOr(*triggers: Trigger) -> Trigger:
    """When any is true."""
    return lambda state: any(trigger(state) for trigger in triggers)
