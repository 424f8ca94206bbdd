"""Runs a module in evaluation mode over a data set, a batch at a time."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from operator import itemgetter
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from bigdl_lite._core import Tensor
from bigdl_lite.nn import _arguments
from bigdl_lite.nn._activity import Activity, copy_to_arrays, describe, from_user, map_tensors, tensors_of
from bigdl_lite.nn._samples import LabelledSamples, arrays_of, as_samples, map_arrays

if TYPE_CHECKING:
    from bigdl_lite.nn.module import Module

DEFAULT_BATCH_SIZE = 128

# Kept outside the modules, which must pickle. A forked child has none of the threads that held them.
_locks: WeakKeyDictionary[Module, threading.RLock] = WeakKeyDictionary()
os.register_at_fork(after_in_child=_locks.clear)


@dataclass(frozen=True)
class EvaluatedResult:
    """A validation method's mean `result` over `total_num` samples. `method` is its name."""

    result: float
    total_num: int
    method: str

    def __str__(self) -> str:
        return f"Evaluated result: {self.result}, total_num: {self.total_num}, method: {self.method}"


class InMode:
    """A block in which a module and all within it are in one mode. Each gets its own back afterwards."""

    def __init__(self, module: Module, training: bool) -> None:
        self._training = training
        self._switched = [each for each in module._walk() if each._training != training]

    def __enter__(self) -> None:
        for module in self._switched:
            module._training = self._training

    def __exit__(self, *error: object) -> None:
        for module in self._switched:
            module._training = not self._training


def _turn(module: Module) -> threading.RLock:
    """A module has one set of buffers and one mode, so threads that share it take turns."""
    return _locks.get(module) or _locks.setdefault(module, threading.RLock())


def checked_batch_size(batch_size: object) -> int:
    """A count of samples, for which -1 leaves the choice to us."""
    if isinstance(batch_size, int | np.integer) and batch_size == -1:
        return DEFAULT_BATCH_SIZE
    return _arguments.integer("batch_size", batch_size, minimum=1)


def checked_methods(methods: Any) -> list[Any]:
    """One validation method or several, as a list."""
    listed = list(methods) if isinstance(methods, list | tuple) else [methods]
    if not listed:
        raise ValueError("the list of validation methods is empty")
    for method in listed:
        if isinstance(method, type) or not hasattr(method, "total"):
            raise TypeError(f"expected a validation method such as Top1Accuracy(), but got {method!r}")
    return listed


def as_target(arrays: Any, output: Activity) -> Activity:
    """A batch of targets as Tensors of the output's type."""
    return from_user(arrays, next(tensors_of(output)).dtype)


def _batches(count: int, batch_size: int) -> Iterator[slice]:
    return (slice(start, min(start + batch_size, count)) for start in range(0, count, batch_size))


def _forward(module: Module, arrays: Any, count: int) -> Activity:
    """The output for a batch of `count` samples, with a row for each."""

    def with_rows(output: Tensor) -> Tensor:
        shape = output.shape
        if shape and shape[0] == count:
            return output
        if count == 1:  # View and Squeeze drop the dimension of a batch of one
            return output.contiguous().view(1, *shape)
        raise ValueError(
            f"{module._label()} gave an output of shape {shape} for {count} samples, {describe(arrays)}: "
            "the first dimension must count the samples, so pass a single one as x[None]"
        )

    return map_tensors(with_rows, module.forward(module._convert(module._convert_input, arrays)))


def predict(module: Module, features: Any, batch_size: int = -1) -> Any:
    """The output for each sample, as an array or a table of arrays."""
    arrays, count = as_samples("features", features)
    batch_size = checked_batch_size(batch_size)
    with _turn(module), InMode(module, training=False):
        if count <= batch_size:
            return copy_to_arrays(_forward(module, arrays, count))
        results = None
        for rows in _batches(count, batch_size):
            output = _forward(module, map_arrays(itemgetter(rows), arrays), rows.stop - rows.start)
            if results is None:
                results = map_tensors(lambda part: np.empty((count, *part.shape[1:]), part.dtype), output)
            for result, part in zip(arrays_of(results), tensors_of(output), strict=True):
                if part.n_element() != result[rows].size:
                    raise ValueError(
                        f"{module._label()} gave each sample an output of shape {result.shape[1:]} "
                        f"in one batch and {part.shape[1:]} in another"
                    )
                result[rows] = part.numpy().reshape(result[rows].shape)
        return results


def predict_class(module: Module, features: Any, batch_size: int = -1) -> NDArray[np.int64]:
    """Each sample's highest-scoring class, counted from 1."""
    scores = predict(module, features, batch_size)
    if isinstance(scores, list) or scores.ndim != 2:
        raise ValueError(
            f"predict_class needs scores of shape (samples, classes), but {module._label()} "
            f"gave {describe(scores)}"
        )
    if scores.shape[1] == 1:
        raise ValueError(
            f"{module._label()} gives one score a sample, so every class would be 1: "
            "compare predict's result with a threshold instead"
        )
    if np.isnan(scores).any():
        raise ValueError(f"sample {np.isnan(scores).any(axis=1).argmax()} has no class: its scores hold NaN")
    classes: NDArray[np.int64] = scores.argmax(axis=1) + 1
    return classes


def score(
    module: Module, samples: LabelledSamples, batch_size: int, methods: list[Any]
) -> list[EvaluatedResult]:
    """`evaluate`, for arguments that have been checked."""
    totals = np.zeros(len(methods))
    with _turn(module), InMode(module, training=False):
        for rows in _batches(samples.count, batch_size):
            features, targets = samples.batch(rows)
            output = _forward(module, features, rows.stop - rows.start)
            target = as_target(targets, output)
            totals += [method.total(output, target) for method in methods]
    return [
        EvaluatedResult(float(total / samples.count), samples.count, type(method).__name__)
        for method, total in zip(methods, totals, strict=True)
    ]


def evaluate(module: Module, data: Any, batch_size: int, methods: Any) -> list[EvaluatedResult]:
    """Each validation method's result on `data`, the pair (X, Y)."""
    samples = LabelledSamples("the data", data)
    return score(module, samples, checked_batch_size(batch_size), checked_methods(methods))
