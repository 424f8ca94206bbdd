"""Predicts and evaluates over a data set, a batch at a time."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bigdl_lite._core import Generator, Tensor, as_arrays, from_numpy
from bigdl_lite._engine import checks
from bigdl_lite._engine.batch import Batch, MixesSamples
from bigdl_lite._engine.calls import converted_input
from bigdl_lite._engine.labels import label
from bigdl_lite._engine.state import memo_of, walk
from bigdl_lite._engine.tables import Activity, describe, from_user, map_tensors, tensors_of
from bigdl_lite._inference.exact_ids import require_exact_ids
from bigdl_lite._inference.prediction import Module, Prediction, discarded, unless_reserved
from bigdl_lite._inference.samples import LabelledSamples, arrays_of, as_samples, map_arrays
from bigdl_lite._inference.survey import survey_anew, survey_of, without_samples

AUTOMATIC = -1
_SMALLEST_BATCH, _LARGEST_BATCH = 4, 128
_ACTIVATION_BYTES = 1 << 24  # that an automatic batch's largest tensor should stay within
_UNMEASURED_BYTES = 1 << 16  # so little input often takes less time than measuring it would
_FIRST_DIMENSION = "the first dimension must count the samples, so pass a single one as x[None]"


@dataclass(frozen=True)
class EvaluatedResult:
    """A validation method's `result` over `total_num` samples, or groups of them. `method` is its name."""

    result: float
    total_num: int
    method: str

    def __str__(self) -> str:
        return f"Evaluated result: {self.result}, total_num: {self.total_num}, method: {self.method}"


class _Watching(Prediction):
    """Notes what users' layers give, for a survey that can't run them."""

    def __init__(self, count: int) -> None:
        super().__init__(())
        self._count = count
        self.users_outputs: list[Activity] = []

    def forward_users(self, module: Module, x: Activity, is_whole_model: bool) -> Activity:
        output = super().forward_users(module, x, is_whole_model)
        row_counts = {(self._count,), *(tensor.shape[:1] for tensor in tensors_of(x))} - {()}
        has_rows = all(tensor.shape[:1] in row_counts for tensor in tensors_of(output))
        self.users_outputs.append(without_samples(output) if has_rows else None)
        return output


def require_exact_ids_for(module: Module, x: Activity) -> None:
    memo = memo_of(module)
    if "takes_indices" not in memo:
        memo["takes_indices"] = any(each._takes_indices for each in walk(module))
    if memo["takes_indices"]:

        def run(inputs: list[Tensor]) -> None:
            remaining = iter(inputs)
            Prediction(()).run(module, map_tensors(lambda _: next(remaining), x), discarded)

        require_exact_ids(list(tensors_of(x)), run, memo.setdefault("harmless_columns", set()))


def checked_batch_size(batch_size: object) -> int:
    """A count of samples, or AUTOMATIC."""
    if isinstance(batch_size, int | np.integer) and batch_size == AUTOMATIC:
        return AUTOMATIC
    return checks.integer("batch_size", batch_size, minimum=1)


def batches(module: Module, arrays: Any, count: int, batch_size: int) -> list[slice]:
    """Each batch's rows."""
    if batch_size == AUTOMATIC and count <= _SMALLEST_BATCH:
        batch_size = _SMALLEST_BATCH
    elif batch_size == AUTOMATIC:
        input_bytes = sum(array.nbytes for array in arrays_of(arrays))
        sample_bytes = max(input_bytes // count, 1)
        if input_bytes > _UNMEASURED_BYTES or count > _LARGEST_BATCH:
            no_samples = converted_input(module, map_arrays(itemgetter(slice(0)), arrays))
            sample_bytes = max(sample_bytes, survey_of(module, no_samples).sample_bytes)
        batch_size = min(max(_ACTIVATION_BYTES // sample_bytes, _SMALLEST_BATCH), _LARGEST_BATCH)
        if batch_size < _LARGEST_BATCH:  # each batch reads all the weights, so none should be short
            batch_size = math.ceil(count / math.ceil(count / batch_size))
    return [slice(start, min(start + batch_size, count)) for start in range(0, count, batch_size)]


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


def predict_batch(module: Module, arrays: Any, count: int, trial: bool = False) -> Activity:
    """The output for `count` samples, with a row for each. A `trial` leaves no trace in any random stream."""
    x, choose = converted_input(module, arrays), discarded if trial else unless_reserved
    survey = survey_of(module, x)
    if survey.fault is not None:
        survey = survey_anew(module, x)  # the user may have mended the model
    if count == 1 and not survey.samples_lead and survey.fault is None:
        # Layers could take a lone sample's axis for any other of size 1.
        twice = map_tensors(lambda tensor: Tensor(tensor.numpy().repeat(2, axis=0)), x)
        return map_tensors(lambda tensor: tensor[:1], predict_batch(module, twice, 2, trial))

    prediction = Prediction(()) if survey.is_complete else _Watching(count)
    with survey.batch(count):
        output = _with_rows(prediction.run(module, x, choose), count, module, arrays)
    if isinstance(prediction, _Watching):
        survey = survey_anew(module, x, prediction.users_outputs)
        survey.is_complete = survey.fault is None

    if isinstance(survey.fault, MixesSamples):
        raise _depends_on_batch(survey.fault)
    if survey.fault is not None and count > 1:
        return _one_by_one(module, x, count, choose)
    return output


def _with_rows(output: Activity, count: int, module: Module, given: Any) -> Activity:
    def with_rows(tensor: Tensor) -> Tensor:
        if tensor.shape[:1] == (count,):
            return tensor
        if count == 1:  # from a model that is made for one sample
            return tensor.contiguous().view(1, *tensor.shape)
        raise ValueError(
            f"{label(module)} gave an output of shape {tensor.shape} for {count} samples, {describe(given)}: "
            f"{_FIRST_DIMENSION}"
        )

    return map_tensors(with_rows, output)


def _depends_on_batch(cause: Exception) -> ValueError:
    return ValueError(
        f"a sample's prediction would depend on the others in its batch. {cause}. "
        f"Here {_FIRST_DIMENSION}; `evaluate().forward(x)` takes x as a whole"
    )


def _one_by_one(
    module: Module, x: Activity, count: int, choose: Callable[[Generator], Generator]
) -> Activity:
    """Predict each sample alone, since the batch's size may have fitted a layer only by chance."""
    outputs = []
    for row in range(count):
        sample = map_tensors(itemgetter(slice(row, row + 1)), x)
        try:
            with Batch(None):
                output = Prediction(()).run(module, sample, choose)
        except (ValueError, IndexError) as error:
            raise _depends_on_batch(error) from None
        outputs.append(_with_rows(output, 1, module, sample))
    parts = zip(*map(tensors_of, outputs), strict=True)
    return map_tensors(lambda _: from_numpy(np.concatenate(next(parts))), outputs[0])


def predict(module: Module, features: Any, batch_size: int = -1) -> Any:
    """The output for each sample, as an array or a table of arrays."""
    arrays, count = as_samples("features", features)
    parts = batches(module, arrays, count, checked_batch_size(batch_size))
    if len(parts) <= 1:
        return as_arrays(predict_batch(module, arrays, count))
    results = None
    for rows in parts:
        output = predict_batch(module, map_arrays(itemgetter(rows), arrays), rows.stop - rows.start)
        if results is None:
            results = map_tensors(lambda part: np.empty((count, *part.shape[1:]), part.dtype), output)
        for result, part in zip(arrays_of(results), tensors_of(output), strict=True):
            if part.n_element() != result[rows].size:
                raise ValueError(
                    f"{label(module)} gave each sample an output of shape {result.shape[1:]} "
                    f"in one batch and {part.shape[1:]} in another"
                )
            result[rows] = part.numpy().reshape(result[rows].shape)
    return results


def predict_class(module: Module, features: Any, batch_size: int = -1) -> NDArray[np.int64]:
    """Each sample's highest-scoring class, counted from 1."""
    return classes_of(predict(module, features, batch_size), label(module))


def classes_of(scores: Any, source: str) -> NDArray[np.int64]:
    if isinstance(scores, list) or scores.ndim != 2:
        raise ValueError(
            f"predict_class needs scores of shape (samples, classes), but {source} gave {describe(scores)}"
        )
    if scores.shape[1] == 1:
        raise ValueError(
            f"{source} gives one score a sample, so every class would be 1: "
            "compare predict's result with a threshold instead"
        )
    if np.isnan(scores).any():
        raise ValueError(f"sample {np.isnan(scores).any(axis=1).argmax()} has no class: its scores hold NaN")
    classes: NDArray[np.int64] = scores.argmax(axis=1) + 1
    return classes


class Measure:
    """How a validation method's batches come to one result. This is the mean of `total` over the samples."""

    def __init__(self, method: Any) -> None:
        self.method = method
        self._total = 0.0

    def add(self, output: Activity, target: Activity) -> None:
        self._total += float(self.method.total(output, target))

    def result(self, sample_count: int) -> EvaluatedResult:
        return EvaluatedResult(self._total / sample_count, sample_count, type(self.method).__name__)


def results_of(
    methods: list[Any], scored: Iterable[tuple[Activity, Activity]], sample_count: int
) -> list[EvaluatedResult]:
    """Each method's result on these outputs and targets. One that is no mean has a `_measure_type`."""
    measures = [getattr(method, "_measure_type", Measure)(method) for method in methods]
    for output, target in scored:
        for measure in measures:
            measure.add(output, target)
    return [measure.result(sample_count) for measure in measures]


def scored_batches(
    module: Module, samples: LabelledSamples, batch_size: int
) -> Iterator[tuple[Activity, Activity]]:
    """Each batch's output and target."""
    for rows in batches(module, samples.features, samples.count, batch_size):
        features, targets = samples.batch(rows)
        output = predict_batch(module, features, rows.stop - rows.start)
        yield output, as_target(targets, output)


def score(
    module: Module, samples: LabelledSamples, batch_size: int, methods: list[Any]
) -> list[EvaluatedResult]:
    """`evaluate`, for arguments that have been checked."""
    return results_of(methods, scored_batches(module, samples, batch_size), samples.count)


def evaluate(module: Module, data: Any, batch_size: int, methods: Any) -> list[EvaluatedResult]:
    """Each validation method's result on `data`, the pair (X, Y)."""
    samples = LabelledSamples("the data", data)
    return score(module, samples, checked_batch_size(batch_size), checked_methods(methods))
