"""From a model to its file: record, try the recordings, and perhaps improve them."""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from bigdl_lite import _engine
from bigdl_lite._core import Generator, Tensor, _Runner
from bigdl_lite._engine.sparse import is_extent
from bigdl_lite._engine.tables import Activity, describe, tensors_of
from bigdl_lite._inference.prediction import as_input, forward_only
from bigdl_lite._plan import passes, rows, signature
from bigdl_lite._plan.feeding import AS_A_WHOLE, Feeding
from bigdl_lite._plan.file import encode, require_signature_size
from bigdl_lite._plan.record import forward, record, record_example, require_repeatable
from bigdl_lite._plan.replica import expecting_steady_weights, replica_to_record
from bigdl_lite._plan.trace import Constants, Trace
from bigdl_lite._plan.trial_inputs import TrialInputs
from bigdl_lite.nn.module import Module

Names = Sequence[str] | str | None


@contextlib.contextmanager
def prepared(model: Module, example_input: Any, task: str) -> Iterator[tuple[Module, Activity]]:
    """A stand-in to record, and the example as its input."""
    if not isinstance(model, Module):
        hint = ": give its `.value`" if isinstance(getattr(model, "value", None), Module) else ""
        raise TypeError(f"{task} needs a module, not {type(model).__name__}{hint}")
    with expecting_steady_weights(model, task):
        replica = replica_to_record(model)
        example = as_input(replica, example_input)
        if not all(tensor.n_element() or is_extent(tensor) for tensor in tensors_of(example)):
            raise ValueError(f"the example input needs elements, but is {describe(example)}")
        # A closure in a user's layer still holds the originals.
        with forward_only(dict(zip(_engine.walk(model), _engine.walk(replica), strict=False))):
            yield replica, example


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
        plans = _plans_for_rows(replica, example, recorded, constants, feeding)
        plans = plans or _fixed_plan(replica, example, constants)
        if improves:
            plans = {count: passes.improve(trace, constants) for count, trace in plans.items()}
        return encode(plans, names, nesting)


def _plans_for_rows(
    model: Module, example: Activity, recorded: Trace, constants: Constants, feeding: Feeding
) -> dict[int, Trace]:
    """By row count. There are none unless the model treats each row by itself."""
    samples = TrialInputs(example)
    blocks, traces = rows.record_blocks(
        recorded, lambda count: record(model, samples.zeros(count), constants, feeding=feeding)
    )
    if not blocks:
        return {}
    # Before anything is computed, so that a model beyond the file's limits is refused at once.
    runner = _Runner(encode({count: trace.without_noise() for count, trace in traces.items()}))
    samples.suit(functools.partial(forward, model, seed=0, feeding=feeding), 1)
    unlike = rows.unlike_the_trial(traces)
    if not all(rows.keeps_rows_apart(runner, samples, count) for count in [rows.TRIAL_ROWS, *unlike]):
        return {}
    runner = _Runner(encode(traces)) if recorded.draw_count() else runner
    for count in 1, *unlike:
        _check(model, runner, samples, count, feeding)
    return blocks


def _fixed_plan(model: Module, example: Activity, constants: Constants) -> dict[int, Trace]:
    """The one plan of a fixed shape, for 0 rows."""
    plans, samples = {0: record(model, example, constants)}, TrialInputs(example)
    runner = _Runner(encode(plans))
    samples.suit(functools.partial(forward, model, seed=0), 0)
    _check(model, runner, samples, 0, AS_A_WHOLE)
    return plans


def _check(model: Module, runner: _Runner, samples: TrialInputs, count: int, feeding: Feeding) -> None:
    """The C runner must give Python's bits, call after call."""
    for seed, signed in enumerate((False, True)):
        x = samples.draw(count, signed)
        replayed = runner.run(list(tensors_of(x)), Generator(seed))
        computed = forward(model, x, seed, feeding)
        if len(replayed) != len(computed) or not all(map(_same_values, replayed, computed)):
            require_repeatable(model, samples.draw(count), x, feeding)
            raise ValueError(
                f"{_engine.label(model)}: cannot be exported: C's replay does not give Python's output"
            )


def _same_values(a: Tensor, b: Tensor) -> bool:
    return a.dtype == b.dtype and np.array_equal(a.numpy().ravel(), b.numpy().ravel(), equal_nan=True)
