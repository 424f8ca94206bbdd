"""From a model to its file: record, check the recordings, and perhaps improve them."""

import functools
from typing import Any

import numpy as np

from bigdl_lite import _engine
from bigdl_lite._core import Generator, Tensor, _Runner
from bigdl_lite._engine.tables import Activity, tensors_of
from bigdl_lite._plan import passes, signature
from bigdl_lite._plan.feeding import AS_A_WHOLE, Feeding
from bigdl_lite._plan.file import encode, require_signature_size
from bigdl_lite._plan.record import forward, record, record_example, require_repeatable
from bigdl_lite._plan.replica import prepared
from bigdl_lite._plan.rows import FixedShape, RowAnalysis
from bigdl_lite._plan.signature import Names
from bigdl_lite._plan.trace import Constants, Trace
from bigdl_lite._plan.trial_inputs import TrialInputs
from bigdl_lite.nn.module import Module


def build(
    model: Module, example_input: Any, input_names: Names, output_names: Names, improves: bool
) -> Tensor:
    """The file's words."""
    constants = Constants()
    with prepared(model, example_input, "compile" if improves else "export") as (replica, example):
        require_signature_size("input", len(list(tensors_of(example))))
        recorded, feeding = record_example(replica, example, constants)
        require_signature_size("output", len(recorded.outputs))
        names = signature.names(replica, "input", len(recorded.inputs), input_names)
        names += signature.names(replica, "output", len(recorded.outputs), output_names)
        nesting = signature.nesting(example, replica.output)
        try:
            plans = _plans_for_rows(replica, example, recorded, constants, feeding)
        except FixedShape:
            plans = _fixed_plan(replica, example, constants)
        if improves:
            plans = {count: passes.improve(trace, constants) for count, trace in plans.items()}
        return encode(plans, names, nesting)


def _plans_for_rows(
    model: Module, example: Activity, recorded: Trace, constants: Constants, feeding: Feeding
) -> dict[int, Trace]:
    """A plan for each size of block."""
    inputs = TrialInputs(example)
    rows = RowAnalysis(model, inputs, recorded, feeding, constants)
    blocks = rows.blocks()
    # Encoding comes before the trials, so that a model beyond the file's limits is refused at once.
    runner = _Runner(encode(blocks))
    rows.require_independent_rows()
    for count in blocks:
        if count == 1 or count in rows.irregular_counts:
            _require_same_replay(model, runner, inputs, count, rows.feeding)
    return blocks


def _fixed_plan(model: Module, example: Activity, constants: Constants) -> dict[int, Trace]:
    """The one plan of a fixed shape, which the file lists as for 0 rows."""
    plans = {0: record(model, example, constants)}
    runner = _Runner(encode(plans))
    inputs = TrialInputs(example)
    inputs.suit(functools.partial(forward, model, seed=0), 0)
    _require_same_replay(model, runner, inputs, 0, AS_A_WHOLE)
    return plans


def _require_same_replay(
    model: Module, runner: _Runner, inputs: TrialInputs, count: int, feeding: Feeding
) -> None:
    """The C runner must give Python's bits, call after call."""
    model.clear_state()
    for seed, signed in enumerate((False, True)):
        x = inputs.draw(count, signed)
        replayed = runner.run(list(tensors_of(x)), Generator(seed))
        computed = forward(model, x, seed, feeding)
        if len(replayed) != len(computed) or not all(map(_same_values, replayed, computed)):
            require_repeatable(model, inputs.draw(count), x, feeding)
            raise ValueError(
                f"{_engine.label(model)}: cannot be exported: C's replay does not give Python's output"
            )


def _same_values(a: Tensor, b: Tensor) -> bool:
    return a.dtype == b.dtype and np.array_equal(a.numpy().ravel(), b.numpy().ravel(), equal_nan=True)
