"""Export for C: records the op calls of a forward pass, which C replays without knowing any layer."""

import os
from typing import Any

import numpy as np

from bigdl_lite._core import Generator, Tensor, _Runner
from bigdl_lite.formats._atomic import atomic_write
from bigdl_lite.formats._export._copy import evaluation_copy
from bigdl_lite.formats._export._file import encode
from bigdl_lite.formats._export._record import forward, record, require_repeatable
from bigdl_lite.formats._export._rows import plan_blocks
from bigdl_lite.formats._export._samples import Samples
from bigdl_lite.formats._export._trace import Trace
from bigdl_lite.nn import _interface
from bigdl_lite.nn._activity import describe, tensors_of
from bigdl_lite.nn.module import Module


def export(model: Module, example_input: Any, path: str | os.PathLike[str]) -> dict[int, Trace]:
    """Write the file, and return its plans by row count; a fixed shape has one plan, for 0."""
    if not isinstance(model, Module):
        raise TypeError(f"export needs a module, not {type(model).__name__}")
    os.fspath(path)  # a wrong type fails before the work
    model = evaluation_copy(model)
    example = _interface.as_input(model, example_input)
    if not all(tensor.n_element() for tensor in tensors_of(example)):
        raise ValueError(f"the example input needs elements, but is {describe(example)}")
    samples = Samples(example, accepts=lambda x: forward(model, x, 0))
    constants: dict[bytes, bytes] = {}

    def record_rows(rows: int) -> Trace:
        return record(model, samples.draw(rows), constants)

    fixed = record_rows(0)
    plans = plan_blocks(fixed, record_rows, samples) or {0: fixed}
    file = encode(plans)
    runner = _Runner(file)
    for rows in plans:
        _check(model, runner, samples, rows)
    with atomic_write(path) as target:
        target.write(file)
    return plans


def _check(model: Module, runner: _Runner, samples: Samples, rows: int) -> None:
    """The C runner must give Python's bits, call after call."""
    for seed, signed in enumerate((False, True)):
        x = samples.draw(rows, signed)
        replayed = runner.run(list(tensors_of(x)), Generator(seed))
        computed = forward(model, x, seed)
        if len(replayed) != len(computed) or not all(map(_same_values, replayed, computed)):
            require_repeatable(model, samples.draw(rows), x)
            raise ValueError(
                f"{_interface.label(model)}: cannot be exported: C's replay does not give Python's output"
            )


def _same_values(a: Tensor, b: Tensor) -> bool:
    return a.dtype == b.dtype and np.array_equal(a.numpy().ravel(), b.numpy().ravel(), equal_nan=True)
