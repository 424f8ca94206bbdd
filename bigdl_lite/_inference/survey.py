"""Finds out how a model treats a batch, by running it on an empty one.

In such a run the samples lie along the one axis of size 0, wherever the layers have moved them, and no other
size can be mistaken for their number. It computes nothing.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from bigdl_lite._core import Tensor
from bigdl_lite._engine.batch import Batch, MixesSamples
from bigdl_lite._engine.labels import locate
from bigdl_lite._engine.state import memo_of, settings
from bigdl_lite._engine.tables import Activity, map_tensors, tensors_of
from bigdl_lite._inference.prediction import Module, Prediction, discarded

_MOST_SURVEYS = 64  # that one model keeps: sequences of many lengths have one each


@dataclass
class Survey:
    sample_bytes: int = 1
    """The most that a sample takes in one tensor."""
    samples_lead: bool = True
    """Whether the samples lie along the first axis of every tensor that has them."""
    exceptions: set[object] = field(default_factory=set)
    """The settings of the layers whose input doesn't have the samples on its first axis."""
    fault: Exception | None = None
    """Why the model doesn't take just any number of samples, each by itself."""
    is_complete: bool = True
    """False if it ended at a user's layer, which sees only the user's batches."""

    def batch(self, count: int) -> Batch:
        """Tells the layers of so many samples, unless the model is made for one count alone."""
        return Batch(count if count and self.fault is None else None, self.exceptions)


class _AtUsersLayer(Exception):
    pass


def _sample_axes(tensor: Tensor) -> list[int]:
    shape = tensor.shape
    is_extent = len(shape) == 3 and shape[0] == shape[2] == 0  # of a sparse matrix
    return [0] if is_extent else [axis for axis, size in enumerate(shape) if size == 0]


def without_samples(batch: Activity) -> Activity:
    return map_tensors(lambda tensor: tensor.empty_instance().resize(0, *tensor.shape[1:]), batch)


class _Surveying(Prediction):
    def __init__(self, users_outputs: Iterable[Activity]) -> None:
        super().__init__(())
        self.survey = Survey()
        self._users_outputs = iter(users_outputs)

    def forward_users(self, module: Module, x: Activity, is_whole_model: bool) -> Activity:
        output = next(self._users_outputs, None)
        if output is None or not self.survey.samples_lead:
            raise _AtUsersLayer
        return output

    def forward(self, module: Module, x: Activity, is_whole_model: bool = False) -> Activity:
        if isinstance(x, Tensor) and _sample_axes(x) != [0]:
            self.survey.exceptions.add(settings(module))
        output = super().forward(module, x, is_whole_model)
        computes = module._replicas is None and not module._ignores_values
        must_have_samples = computes and all(map(_sample_axes, tensors_of(x)))
        for tensor in tensors_of(output):
            axes = _sample_axes(tensor)
            if len(axes) > 1 or (must_have_samples and not axes):
                error = MixesSamples("it combines the samples of a batch")
                locate(module, error, x)
                raise error
            self.survey.samples_lead &= axes in ([], [0])
            sample_size = math.prod(size for size in tensor.shape if size) if axes else 0
            self.survey.sample_bytes = max(self.survey.sample_bytes, sample_size * tensor.dtype.itemsize)
        return output


def survey_anew(module: Module, x: Activity, users_outputs: Iterable[Activity] = ()) -> Survey:
    """`users_outputs` stand for the user's layers, in running order: each is an empty batch, or None."""
    surveying = _Surveying(users_outputs)
    try:
        with Batch(0):
            output = surveying.run(module, without_samples(x), discarded)
        if any(_sample_axes(tensor) != [0] for tensor in tensors_of(output)):
            raise MixesSamples("The output's first dimension doesn't count the samples")
    except _AtUsersLayer:
        surveying.survey.is_complete = bool(users_outputs)
    except (ValueError, IndexError, TypeError) as error:  # a fault of the input shows again on the real batch
        surveying.survey.fault = error.with_traceback(None)
    surveys = memo_of(module).setdefault("surveys", {})
    if len(surveys) >= _MOST_SURVEYS:
        surveys.clear()
    surveys[_sample_shapes(x)] = surveying.survey
    return surveying.survey


def survey_of(module: Module, x: Activity) -> Survey:
    """The remembered survey for batches of samples like x's, or else a new one."""
    return memo_of(module).get("surveys", {}).get(_sample_shapes(x)) or survey_anew(module, x)


def _sample_shapes(x: Activity) -> tuple[Any, ...]:
    return x.shape[1:] if isinstance(x, Tensor) else tuple(map(_sample_shapes, x))


def as_batch_for(module: Module, x: Activity) -> Batch:
    """In this block the layers know that x is a batch, even of one sample, as they do in `predict`."""
    return survey_of(module, x).batch(len(next(tensors_of(x))))
