"""From a model to its ONNX file: record, free the batch dimension if it can be, translate and write."""

import functools
from collections.abc import Iterator
from itertools import starmap
from typing import Any, NamedTuple

import numpy as np

from bigdl_lite import _engine
from bigdl_lite._engine.batch import MixesSamples
from bigdl_lite._engine.sparse import is_sparse
from bigdl_lite._engine.tables import Activity, is_table, map_tensors, tensors_of
from bigdl_lite._paths import local_path
from bigdl_lite._plan import signature
from bigdl_lite._plan.build import Names, prepared
from bigdl_lite._plan.feeding import Feeding
from bigdl_lite._plan.passes.centering import subtract_means_first
from bigdl_lite._plan.passes.constants import fold_constants
from bigdl_lite._plan.predictor import TensorSpec
from bigdl_lite._plan.record import forward, record, record_example, require_repeatable
from bigdl_lite._plan.rows import is_close
from bigdl_lite._plan.trace import Constants, Trace
from bigdl_lite._plan.trial_inputs import TrialInputs
from bigdl_lite.formats._atomic import replaceable
from bigdl_lite.formats._onnx import file, rows
from bigdl_lite.formats._onnx.record import OnnxRecorder, watch_whole_layers
from bigdl_lite.formats._onnx.translate import translate
from bigdl_lite.formats._onnx.values import Value
from bigdl_lite.nn.module import Module


class Exported(NamedTuple):
    inputs: tuple[TensorSpec, ...]
    outputs: tuple[TensorSpec, ...]
    why_fixed: str


def export(model: Module, example_input: Any, path: str, input_names: Names, output_names: Names) -> Exported:
    replaceable(path := local_path(path))
    constants, why_fixed = Constants(), ""
    with prepared(model, _with_small_integers(example_input), "export_onnx") as (replica, example):
        watch_whole_layers(replica)
        recorded, feeding = record_example(replica, example, constants, OnnxRecorder)
        names = (
            signature.names(replica, "input", sum(view.size > 0 for view in recorded.inputs), input_names),
            signature.names(replica, "output", len(recorded.outputs), output_names),
        )
        if shared := set(names[0]) & set(names[1]):
            raise ValueError(
                f"in ONNX, {shared.pop()!r} can't name both an input and an output: give other names"
            )
        samples = TrialInputs(example)
        if not _engine.is_ours(replica):
            samples.suit(functools.partial(forward, replica, seed=0, feeding=feeding), 0)
            require_repeatable(replica, samples.draw(), samples.draw(), feeding, OnnxRecorder)
        dtypes = list(_input_types(example_input, example))

        def translated(trace: Trace) -> tuple[list[Value], list[Value]]:
            return translate(fold_constants(subtract_means_first(trace), constants), dtypes)

        try:
            values = translated(_for_any_rows(replica, samples, recorded, constants, feeding))
        except Exception as error:  # the model takes the example, so whatever it raises is about the rows
            fixed = record(replica, example, constants, OnnxRecorder)
            values, why_fixed = translated(fixed), f"with other numbers of rows, {error}"
    inputs, outputs = (dict(zip(*pair, strict=True)) for pair in zip(names, values, strict=True))
    file.write(path, _engine.label(model), inputs, outputs)
    return Exported(
        tuple(starmap(file.spec_of, inputs.items())), tuple(starmap(file.spec_of, outputs.items())), why_fixed
    )


def _with_small_integers(given: Any) -> Any:
    """The model would refuse ids that its floats round, but in the file they stay integers."""
    if _is_of_integers(given):
        return np.where(abs(given.astype(float)) < 2**24, given, 1)
    return list(map(_with_small_integers, given)) if is_table(given) and not is_sparse(given) else given


def _is_of_integers(given: Any) -> bool:
    return isinstance(given, np.ndarray) and given.dtype.kind in "iu"


def _input_types(given: Any, example: Activity) -> Iterator[np.dtype[Any]]:
    """An array of integers keeps its type. Any other input has the one that the model takes."""
    if _is_of_integers(given):
        yield given.dtype.newbyteorder("=")
    elif is_table(given) and not is_sparse(given):
        for pair in zip(given, example, strict=True):
            yield from _input_types(*pair)
    else:
        yield from (tensor.dtype for tensor in tensors_of(example))


def _for_any_rows(
    model: Module, samples: TrialInputs, example: Trace, constants: Constants, feeding: Feeding
) -> Trace:
    count = example.inputs[0].shape[0]
    trace_for = rows.fit(
        [record(model, samples.zeros(each), constants, OnnxRecorder, feeding) for each in rows.TRIED]
    )
    if not rows.are_alike(trace_for(count), example) and not (
        count == 1 and _is_a_batch_of_one(model, samples, feeding)
    ):
        raise ValueError("the model computes in another way")
    trace = trace_for(rows.ROWS)
    fault = feeding.survey and feeding.survey.fault
    if isinstance(fault, MixesSamples) and all(_has_a_row_each(view.shape) for view in trace.outputs):
        raise ValueError(f"a sample's result would depend on the others in its batch. {fault}")
    return trace


def _has_a_row_each(shape: tuple[int, ...]) -> bool:
    """Whether an output would pass for each sample's own result."""
    return shape[:1] == (rows.ROWS,) and rows.ROWS not in shape[1:]


def _is_a_batch_of_one(model: Module, samples: TrialInputs, feeding: Feeding) -> bool:
    """Layers such as Squeeze and View treat one row in another way, which mostly gives the same numbers."""
    run = functools.partial(forward, model, seed=None, feeding=feeding)
    samples.suit(run, 1)
    batch = samples.draw(rows.TRIED[0])
    together = [each.numpy().ravel().copy() for each in run(batch)]
    alone = [
        each.numpy().ravel()
        for each in run(map_tensors(lambda x: x[:1] if len(x) == rows.TRIED[0] else x, batch))
    ]
    return all(
        len(a) == rows.TRIED[0] * len(b) and is_close(a[: len(b)], b)
        for a, b in zip(together, alone, strict=True)
    )
