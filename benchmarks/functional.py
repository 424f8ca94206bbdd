"""Each function of `functional` beside NumPy's and PyTorch's: `python -m benchmarks.functional [NAME...]`."""

import argparse
import functools
import math
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np

from benchmarks.harness import Step, command_of, contenders, race, serve
from benchmarks.results import figure, report

LIBRARIES = "bigdl_lite", "NumPy", "PyTorch"
OPERANDS = "256x256 float32", "256x256 float64", "2048x2048 float32", "8192x8 float32"

# Each takes a library's functions and the operands: matrices x, y, `positive` and `mask`, the indices of
# `rows` and of `columns`, and the indices `at` of elements in each row.
CASES: dict[str, Callable[[Any, Any], Any]] = {
    "abs": lambda F, a: F.abs(a.x),
    "exp": lambda F, a: F.exp(a.x),
    "log": lambda F, a: F.log(a.positive),
    "sqrt": lambda F, a: F.sqrt(a.positive),
    "tanh": lambda F, a: F.tanh(a.x),
    "sin": lambda F, a: F.sin(a.x),
    "cos": lambda F, a: F.cos(a.x),
    "sigmoid": lambda F, a: F.sigmoid(a.x),
    "erf": lambda F, a: F.erf(a.x),
    "floor": lambda F, a: F.floor(a.x),
    "sign": lambda F, a: F.sign(a.x),
    "maximum": lambda F, a: F.maximum(a.x, a.y),
    "minimum": lambda F, a: F.minimum(a.x, a.y),
    "clip": lambda F, a: F.clip(a.x, -1, 1),
    "where": lambda F, a: F.where(a.mask, a.x, a.y),
    "less": lambda F, a: a.x < a.y,
    "equal": lambda F, a: a.x == 0,
    "sum": lambda F, a: F.sum(a.positive),
    "sum-0": lambda F, a: F.sum(a.x, axis=0),
    "mean-1": lambda F, a: F.mean(a.x, axis=1),
    "var-1": lambda F, a: F.var(a.x, axis=1, correction=1),
    "max": lambda F, a: F.max(a.x),
    "max-0": lambda F, a: F.max(a.x, axis=0),
    "min-1": lambda F, a: F.min(a.x, axis=1),
    "argmax-0": lambda F, a: F.argmax(a.x, axis=0),
    "argmax-1": lambda F, a: F.argmax(a.x, axis=1),
    "softmax": lambda F, a: F.softmax(a.x, 1),
    "log_softmax": lambda F, a: F.log_softmax(a.x, 1),
    "matmul": lambda F, a: F.matmul(F.reshape(a.x, (-1, 64, 64)), F.reshape(a.y, (-1, 64, 64))),
    "reshape-transposed": lambda F, a: F.reshape(F.permute_dims(a.x, (1, 0)), (-1,)),
    "concat": lambda F, a: F.concat([a.x, a.y], axis=1),
    "stack": lambda F, a: F.stack([a.x, a.y]),
    "take-0": lambda F, a: F.take(a.x, a.rows, axis=0),
    "take-1": lambda F, a: F.take(a.x, a.columns, axis=1),
    "take_along_axis": lambda F, a: F.take_along_axis(a.x, a.at, axis=1),
    "ones": lambda F, a: F.ones(a.x.shape, dtype=a.x.dtype),
    "arange": lambda F, a: F.arange(math.prod(a.x.shape)),
    "astype": lambda F, a: F.astype(a.x, a.other_float),
}
NOT_IN_NUMPY = {"sigmoid", "erf", "softmax", "log_softmax"}


def functions_of(library: str) -> tuple[Any, Callable[[Any], Any]]:
    """Its functions under the standard's names, and what makes its tensor of an array."""
    if library == "NumPy":
        return np, np.array
    if library == "bigdl_lite":
        from bigdl_lite import Tensor, functional

        return functional, Tensor
    import torch

    renamed = {
        "max": torch.amax,
        "min": torch.amin,
        "permute_dims": torch.permute,
        "astype": torch.Tensor.to,
        "take": lambda x, indices, axis: torch.index_select(x, axis, indices),
        "take_along_axis": lambda x, indices, axis: torch.gather(x, axis, indices),
    }
    return SimpleNamespace(**vars(torch) | renamed), torch.tensor


def prepare(library: str, name: str, shape: str, dtype: str) -> Step | None:
    if library == "NumPy" and name in NOT_IN_NUMPY:
        return None
    case, functions, given = CASES[name], functions_of(library)[0], operands(library, shape, dtype)
    return lambda: [case(functions, given)]


@functools.lru_cache(maxsize=1)
def operands(library: str, shape: str, dtype: str) -> SimpleNamespace:
    as_tensor, random = functions_of(library)[1], np.random.default_rng(0)
    height, width = map(int, shape.split("x"))
    x, y = random.standard_normal((2, height, width)).astype(dtype)
    rows, at = random.integers(height, size=height), random.integers(width, size=x.shape)
    mask = (x > 0).astype(dtype if library == "bigdl_lite" else bool)
    arrays = {"x": x, "y": y, "positive": abs(x) + 1, "mask": mask, "rows": rows, "columns": at[0], "at": at}
    other_float = as_tensor(np.zeros(1, "float64" if dtype == "float32" else "float32")).dtype
    return SimpleNamespace(
        **{name: as_tensor(each) for name, each in arrays.items()}, other_float=other_float
    )


def main(names: list[str]) -> None:
    commands = {name: command_of("functional", "--serve", name) for name in LIBRARIES}
    rows = []
    with contenders(commands) as field:
        for given in OPERANDS:
            for name in names:
                times = race(field, f"{name} {given}", tolerance=1e-3, rounds=3)
                ratio = times["bigdl_lite"] / min(times[each] for each in times if each != "bigdl_lite")
                rows.append([f"{name}, {given}", *map(figure, [*map(times.get, LIBRARIES), ratio])])
    report("functional, µs", [*LIBRARIES, "ours over the quicker"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(CASES))
    parser.add_argument("--serve", choices=LIBRARIES, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.serve:
        serve(lambda *case: prepare(options.serve, *case))
    else:
        main(options.names)
