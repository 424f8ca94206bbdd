"""Decides whether a model's batch dimension is free, for `compile`, `export` and `export_onnx` alike.

It records the model at a range of row counts, which computes nothing. A count is *regular* if its trace is
the one that those for 2 and 3 rows extrapolate to. A trial on 3 rows then speaks for all regular counts, and
each irregular one needs a trial of its own.
"""

import contextlib
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bigdl_lite._engine.batch import MixesSamples
from bigdl_lite._engine.tables import Activity
from bigdl_lite._plan.extrapolation import are_alike, extrapolated
from bigdl_lite._plan.feeding import Feeding
from bigdl_lite._plan.independence import keeps_rows_apart
from bigdl_lite._plan.record import REJECTIONS, Recorder, forward, record
from bigdl_lite._plan.trace import BufferView, Constants, Trace
from bigdl_lite._plan.trial_inputs import TrialInputs
from bigdl_lite._plan.workspace import lay_out
from bigdl_lite.nn.module import Module

_TRIAL_ROWS = 3
_LARGEST_BLOCK = 128
_MOST_ROWS = 1 << 16
_CACHE_BYTES = 1 << 21
_TRIAL_BYTES = 1 << 28  # the workspace that a trial can readily afford


class FixedShape(Exception):
    """Says why a model takes only its example's shape."""


@contextlib.contextmanager
def _unless_rejected() -> Iterator[None]:
    """The model takes the example, so what it rejects in this block is the row count."""
    try:
        yield
    except REJECTIONS as error:
        raise FixedShape(f"with other numbers of rows, {error}") from error


class RowAnalysis:
    """A model's traces by row count, and what follows from them. Any method may raise FixedShape."""

    def __init__(
        self,
        model: Module,
        inputs: TrialInputs,
        example: Trace,
        feeding: Feeding,
        constants: Constants,
        kind: type[Recorder] = Recorder,
    ) -> None:
        if not example.inputs[0].shape:
            raise FixedShape("the example has no dimensions")
        self._model, self._inputs, self._constants, self._kind = model, inputs, constants, kind
        self.feeding = feeding
        self._traces = {example.inputs[0].shape[0]: example}
        with _unless_rejected():
            self._record_few_rows()
            with contextlib.suppress(MemoryError):  # the model can't run here on so many rows either
                self._record_many_rows()
        model.clear_state()

        self.irregular_counts = sorted(self._traces)
        if self._traces[2].outline() == self._traces[3].outline():
            self.irregular_counts = [
                count
                for count in self.irregular_counts
                if count not in (2, 3) and not are_alike(self.regular_trace(count), self._traces[count])
            ]

    def _record(self, count: int) -> None:
        if count not in self._traces:
            x = self._inputs.blank(count)
            self._traces[count] = record(self._model, x, self._constants, self._kind, self.feeding)

    def _record_few_rows(self) -> None:
        for count in 2, 3, 4:
            self._record(count)
        try:
            self._record(1)
        except REJECTIONS:  # a user's layer may squeeze a lone row's dimension away
            self.feeding = replace(self.feeding, doubles_lone_row=True)
            self._record(1)

    def _record_many_rows(self) -> None:
        """The last count is far beyond the others, to show a layer that changes its way anywhere below it."""
        for count in _block_counts():
            self._record(count)
        largest = max(self._traces)
        loops_over_rows = len(self._traces[largest].steps) > len(self._traces[2].steps)
        far = min(_TRIAL_BYTES // self._bytes_per_row(), _MOST_ROWS)
        if far > largest and not loops_over_rows:
            self._record(far)

    def _bytes_per_row(self) -> int:
        return max(lay_out(self._traces[2])[1] // 2, 1)

    def regular_trace(self, count: int) -> Trace:
        """The trace for this many rows, if the count is regular."""
        return extrapolated(self._traces[2], self._traces[3], count - 2)

    def survey_found_mixing(self) -> bool:
        """Whether `predict` refuses the model, since a layer works across the samples."""
        return self.feeding.survey is not None and isinstance(self.feeding.survey.fault, MixesSamples)

    def blocks(self) -> dict[int, Trace]:
        """The traces for 1, 2, 4 ... rows, which serve any batch in parts if its rows are independent."""
        if not all(self._inputs.have_rows):
            raise FixedShape("the inputs' first dimensions differ")
        trial = self._traces[_TRIAL_ROWS]
        traces = self._traces | {1: _with_row_dimension(self._traces[1], trial)}
        for count, trace in traces.items():
            expected = [(view.dtype, (count, *view.shape[1:])) for view in trial.outputs]
            if [(view.dtype, view.shape) for view in trace.outputs] != expected:
                raise FixedShape(f"for {count} rows, an output doesn't have one result a row")
            # A lone row may run doubled, and then draws for two.
            if count > 1 and trace.draw_count() * _TRIAL_ROWS != trial.draw_count() * count:
                raise FixedShape("the rows share random numbers")

        # A block's tensors should stay in the cache, unless reading the weights again would cost more.
        weights = {view.buffer.constant for _, view in trial.uses()}
        budget = max(_CACHE_BYTES, sum(constant.nbytes for constant in weights if constant))
        blocks = {}
        for count in filter(traces.__contains__, _block_counts()):
            blocks[count] = traces[count]
            if 2 * lay_out(traces[count])[1] > budget:
                break
        return blocks

    def require_independent_rows(self) -> None:
        """By trial: at every row count, a row gives what it gives alone."""
        with _unless_rejected():
            self._inputs.suit(lambda x: self._outputs_by_row(x, 1), 1)
            for count in self._counts_to_try():
                if keeps_rows_apart(self._outputs_by_row, self._inputs, count):
                    continue
                reason = f"among {count} rows, a sample's result is not what it is alone"
                if self.feeding.survey is not None and self.survey_found_mixing():
                    reason += f". {self.feeding.survey.fault}"
                raise FixedShape(reason)

    def _counts_to_try(self) -> list[int]:
        """Of the costly irregular counts, the first is where the model changes its way."""
        affordable = _TRIAL_BYTES // self._bytes_per_row()
        irregular = [count for count in self.irregular_counts if count not in (1, _TRIAL_ROWS)]
        cheap = [count for count in irregular if count <= affordable]
        return [_TRIAL_ROWS, *irregular[: len(cheap) + 1]]

    def _outputs_by_row(self, x: Activity, count: int) -> list[NDArray[Any]]:
        outputs = forward(self._model.clear_state(), x, None, self.feeding)
        matrices = []
        for output, two, three in zip(outputs, self._traces[2].outputs, self._traces[3].outputs, strict=True):
            array = output.numpy()
            if count > 1:
                array = np.moveaxis(array, _row_axis(two, three), 0)
            matrices.append(array.reshape(count, array.size // count).copy())
        return matrices


def _block_counts() -> list[int]:
    return [1 << power for power in range(_LARGEST_BLOCK.bit_length())]


def _row_axis(for_two_rows: BufferView, for_three_rows: BufferView) -> int:
    for axis, (a, b) in enumerate(zip(for_two_rows.shape, for_three_rows.shape, strict=False)):
        if 3 * a == 2 * b:
            return axis
    raise FixedShape("an output doesn't have one result a row")


def _with_row_dimension(lone: Trace, several: Trace) -> Trace:
    """A layer that isn't told of the batch, such as a user's, may drop the dimension of a lone row."""
    outputs = list(lone.outputs)
    for index, (view, wanted) in enumerate(zip(lone.outputs, several.outputs, strict=False)):
        if view.size == math.prod(wanted.shape[1:]):
            outputs[index] = BufferView.contiguous(
                view.buffer, view.dtype, (1, *wanted.shape[1:]), view.offset
            )
    return replace(lone, outputs=outputs)
