"""Validation in parts. A mean is summed where the samples are; a method that ranks sees all, in order."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bigdl_lite import _inference, nn
from bigdl_lite._core import Tensor
from bigdl_lite._engine.tables import describe
from bigdl_lite._inference.batches import EvaluatedResult
from bigdl_lite._inference.samples import LabelledSamples, arrays_of
from bigdl_lite.nn.module import Module
from bigdl_lite.optim.validation import Loss
from bigdl_lite.spark._faults import described, rebuilt
from bigdl_lite.spark._teamwork import kind_of

Part = dict[str, Any]


def is_mean(method: object) -> bool:
    return not hasattr(method, "_measure_type")


def has_padding(targets: Any) -> bool:
    """Whether a label may be the one that stands for none."""
    return any(not isinstance(each, np.ndarray) or each.min(initial=0) < 0 for each in arrays_of(targets))


def depend_on_batches(methods: list[Any], has_padding: bool) -> bool:
    """Whether a result may change with the way that the samples are cut, as a weighted loss does."""
    criteria = (each.cri or nn.ClassNLLCriterion() for each in methods if isinstance(each, Loss))
    return any(kind_of(each, has_padding) != "mean" for each in criteria)


def fixed_size(batch_size: int) -> int:
    return _inference._LARGEST_BATCH if batch_size == _inference.AUTOMATIC else batch_size


def score_part(
    model: Module, samples: LabelledSamples, places: NDArray[np.int64], batch_size: int, methods: list[Any]
) -> Part:
    """An error is part of the result, and `merged` raises it on the driver."""
    try:
        return _scored(model, samples, places, batch_size, methods)
    except Exception as error:
        return {"fault": described(error)}


def _scored(
    model: Module, samples: LabelledSamples, places: NDArray[np.int64], batch_size: int, methods: list[Any]
) -> Part:
    totals, ranked = [0.0] * len(methods), []
    for output, target in _inference.scored_batches(model, samples, batch_size):
        for place, method in enumerate(methods):
            totals[place] += float(method.total(output, target)) if is_mean(method) else 0
        if not all(map(is_mean, methods)):
            if not isinstance(output, Tensor) or not isinstance(target, Tensor):
                raise ValueError(
                    f"ranking needs two tensors, but got {describe(output)} and {describe(target)}"
                )
            ranked.append((np.array(output), np.array(target)))
    arrays = [places, *map(np.concatenate, zip(*ranked, strict=True))] if ranked else []
    return {
        "count": samples.count,
        "totals": totals,
        "ranked": arrays,
        "has_padding": has_padding(samples.targets),
    }


def _in_order(parts: Sequence[Part]) -> Iterator[tuple[Tensor, Tensor]]:
    places, outputs, targets = map(np.concatenate, zip(*(part["ranked"] for part in parts), strict=True))
    order = np.lexsort(places.T[::-1])
    yield Tensor(outputs[order]), Tensor(targets[order])


def merged(parts: Sequence[Part], methods: list[Any]) -> list[EvaluatedResult]:
    for part in parts:
        if "fault" in part:
            raise rebuilt(*part["fault"])
    if not (count := sum(part["count"] for part in parts)):
        raise ValueError("the data has no samples")
    return [
        EvaluatedResult(sum(part["totals"][place] for part in parts) / count, count, type(method).__name__)
        if is_mean(method)
        else _inference.results_of([method], _in_order(parts), count)[0]
        for place, method in enumerate(methods)
    ]
