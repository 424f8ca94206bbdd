"""From a model to its ONNX file: record, free the batch dimension if it can be, translate and write."""

import contextlib
import functools
from collections.abc import Iterator
from itertools import starmap
from typing import Any, NamedTuple

import numpy as np

from bigdl_lite import _engine
from bigdl_lite._engine.sparse import is_sparse
from bigdl_lite._engine.tables import Activity, is_table, tensors_of
from bigdl_lite._paths import local_path
from bigdl_lite._plan import signature
from bigdl_lite._plan.feeding import AS_A_WHOLE, Feeding
from bigdl_lite._plan.passes.centering import subtract_means_first
from bigdl_lite._plan.passes.constants import fold_constants
from bigdl_lite._plan.record import forward, record, record_example, require_repeatable
from bigdl_lite._plan.replica import prepared
from bigdl_lite._plan.rows import FixedShape, RowAnalysis
from bigdl_lite._plan.signature import Names, TensorSpec
from bigdl_lite._plan.trace import Constants, Trace
from bigdl_lite._plan.trial_inputs import TrialInputs
from bigdl_lite.formats._atomic import replaceable
from bigdl_lite.formats._onnx import file
from bigdl_lite.formats._onnx.record import OnnxRecorder, watch_whole_layers
from bigdl_lite.formats._onnx.row_symbol import ROWS
from bigdl_lite.formats._onnx.translate import translate, translate_row_by_row
from bigdl_lite.formats._onnx.values import Graph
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
        inputs = signature.names(
            replica, "input", sum(view.size > 0 for view in recorded.inputs), input_names
        )
        outputs = signature.names(replica, "output", len(recorded.outputs), output_names)
        if shared := set(inputs) & set(outputs):
            raise ValueError(
                f"in ONNX, {shared.pop()!r} can't name both an input and an output: give other names"
            )
        dtypes = list(_input_types(example_input, example))
        trial_inputs = TrialInputs(example)
        try:
            rows = RowAnalysis(replica, trial_inputs, recorded, feeding, constants, OnnxRecorder)
            graph = _for_any_rows(rows, constants, dtypes)
            count, feeding = 1, rows.feeding
        except FixedShape as reason:
            graph = translate(_folded(record(replica, example, constants, OnnxRecorder), constants), dtypes)
            count, feeding, why_fixed = 0, AS_A_WHOLE, str(reason)
        _require_stateless(replica, trial_inputs, count, feeding)
    file.write(path, _engine.label(model), graph, inputs, outputs)
    return Exported(
        tuple(starmap(file.spec_of, zip(inputs, graph.inputs, strict=True))),
        tuple(starmap(file.spec_of, zip(outputs, graph.outputs, strict=True))),
        why_fixed,
    )


def _folded(trace: Trace, constants: Constants) -> Trace:
    return fold_constants(subtract_means_first(trace), constants)


def _for_any_rows(rows: RowAnalysis, constants: Constants, dtypes: list[np.dtype[Any]]) -> Graph:
    """One graph for the whole batch if every count takes the same steps. Otherwise, a loop over the rows."""
    if set(rows.irregular_counts) <= {1}:
        trace = rows.regular_trace(ROWS)
        passes_for_independent = all(_has_a_row_each(view.shape) for view in trace.outputs)
        # Layers such as Squeeze treat a lone row in another way, which must give the same numbers.
        if rows.irregular_counts or (passes_for_independent and rows.survey_found_mixing()):
            rows.require_independent_rows()
        # These say that a rule needs the row count's square, or its true value.
        with contextlib.suppress(ValueError, OverflowError):
            return translate(_folded(trace, constants), dtypes)
    rows.require_independent_rows()
    return translate_row_by_row(_folded(rows.blocks()[1], constants), dtypes)


def _has_a_row_each(shape: tuple[int, ...]) -> bool:
    return shape[:1] == (ROWS,) and ROWS not in shape[1:]


def _require_stateless(model: Module, inputs: TrialInputs, count: int, feeding: Feeding) -> None:
    """The file holds one call, so the model must do the same in each."""
    run = functools.partial(forward, model.clear_state(), seed=0, feeding=feeding)
    can_run = inputs.suit(run, count)
    first, second = inputs.draw(count), inputs.draw(count)
    has_changed = False
    if can_run:
        before, _, after = ([y.numpy().tobytes() for y in run(x)] for x in (first, second, first))
        has_changed = before != after
    # A recording that computes holds all activations at once, so it serves only to name the layer.
    require_repeatable(model, second, first, feeding, OnnxRecorder, computes=has_changed)
    if has_changed:
        raise ValueError(f"{_engine.label(model)}: cannot be exported: it keeps state between calls")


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
