"""Criteria, update rules, schedules and triggers as JSON: a class from a closed list, and its arguments."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from bigdl_lite import nn, optim
from bigdl_lite._core import Tensor
from bigdl_lite.nn.losses.criterion import _WeightedTerms
from bigdl_lite.optim import triggers
from bigdl_lite.optim._remaking import constructor_arguments

_BASES = nn.Criterion, optim.OptimMethod, optim.LearningRateSchedule
_TRIGGERS = "EveryEpoch MaxEpoch MaxIteration MaxScore MinLoss SeveralIteration TriggerAnd TriggerOr"

CLASSES: dict[str, Any] = {name: getattr(triggers, name) for name in _TRIGGERS.split()} | {
    name: kind
    for package in (nn, optim)
    for name in package.__all__
    if isinstance(kind := getattr(package, name), type) and issubclass(kind, _BASES) and kind not in _BASES
}


@functools.singledispatch
def arguments_of(value: Any) -> list[Any]:
    """What its constructor takes to make it again, in order."""
    return list(constructor_arguments(value).values())


arguments_of.register(triggers._Combination, lambda value: value.triggers)


def _added_to(value: Any) -> list[Any]:
    """The arguments of each call of its `add`."""
    if isinstance(value, _WeightedTerms):
        return list(zip(value.criterions, value.weights, strict=True))
    return value._parts if isinstance(value, optim.SequentialSchedule) else []


def described(value: Any, store: Callable[[nn.Module], str]) -> Any:
    """`store` writes a module, and gives the name to find it by."""
    if isinstance(value, bool | int | float | str | None):
        return value
    if isinstance(value, list | tuple):
        return [described(each, store) for each in value]
    if isinstance(value, np.ndarray | np.generic | Tensor):
        return np.asarray(value).tolist()
    if isinstance(value, np.dtype):
        return value.name
    if isinstance(value, nn.Module):
        return {"module": store(value)}
    if not (names := [name for name, kind in CLASSES.items() if kind is type(value)]):
        raise TypeError(f"no file can hold {value!r}, which is not of one of BigDL's classes")
    arguments, added = described([arguments_of(value), _added_to(value)], store)
    return {"class": names[0], "arguments": arguments, "added": added}


def built(entry: Any, fetch: Callable[[str], nn.Module]) -> Any:
    if isinstance(entry, list):
        return [built(each, fetch) for each in entry]
    if not isinstance(entry, dict):
        return entry
    if "module" in entry:
        return fetch(entry["module"])
    if entry["class"] not in CLASSES:
        raise ValueError(f"{entry['class']!r} is no criterion, update rule, schedule or trigger")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # its maker has had them
        value = CLASSES[entry["class"]](*built(entry["arguments"], fetch))
    for arguments in built(entry["added"], fetch):
        value.add(*arguments)
    return value
