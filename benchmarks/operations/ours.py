"""bigdl_lite, through its public API."""

from collections.abc import Callable
from functools import partial
from typing import Any

import bigdl_lite as bl
from benchmarks.data import values
from benchmarks.harness import Step, serve
from benchmarks.operations.cases import ALPHA, EXPONENT, SCALE, SHIFT
from bigdl_lite import nn


def module_step(case: str, rows: int, columns: int, dtype: str, wrap: Callable[[Any], Any]) -> Step | None:
    """Forward and backward of a module, on inputs that `wrap` makes of arrays."""
    modules: dict[str, Callable[..., nn.Module]] = {
        "Add": partial(nn.Add, columns),
        "Power(2)": partial(nn.Power, 2, SCALE, SHIFT),
        "Power(2.5)": partial(nn.Power, 2.5, SCALE, SHIFT),
        "CDivTable": nn.CDivTable,
        "GaussianSampler": nn.GaussianSampler,
    }
    if case not in modules:
        return None
    module = modules[case](dtype=dtype)
    x, y, g = (wrap(values(seed, dtype, rows, columns)) for seed in range(3))
    if case in ("CDivTable", "GaussianSampler"):
        table = [x, y]
        return lambda: (module.forward(table), *module.backward(table, g))
    if case == "Add":
        module.set_weights([values(3, dtype, columns)])
    gradients = module.parameter_tensors()[1]
    return lambda: (module.forward(x), module.backward(x, g), *gradients)


def prepare(case: str, height: str, width: str, dtype: str) -> Step | None:
    rows, columns = int(height), int(width)
    if step := module_step(case, rows, columns, dtype, bl.Tensor):
        return step
    x, y, out = (bl.Tensor(values(seed, dtype, rows, columns)) for seed in range(3))
    across, down = bl.Tensor(values(3, dtype, columns)), bl.Tensor(values(4, dtype, rows))
    truncated, shape = nn.TruncatedNormal(dtype=dtype), bl.Tensor([rows, columns], dtype="int32")
    x_t, out_t = x.t(), out.view(columns, rows)
    strided = bl.Tensor(values(0, dtype, rows, 2 * columns))[:, ::2] if case == "copy-strided" else x
    steps: dict[str, Step] = {
        "randn": lambda: [out.randn()],
        "TruncatedNormal": lambda: [truncated.forward(shape)],
        "pow": lambda: [out.pow(x, EXPONENT)],
        "cdiv": lambda: [out.cdiv(x, y)],
        "addr": lambda: [out.addr(ALPHA, down, across)],
        "addmv": lambda: [down.addmv(ALPHA, x, across)],
        "addmv-transposed": lambda: [across.addmv(ALPHA, x_t, down)],
        "copy": lambda: [out.copy(x)],
        "copy-transposed": lambda: [out_t.copy(x_t)],
        "copy-strided": lambda: [out.copy(strided)],
        "sum": lambda: [x.sum()],
    }
    return steps[case]


if __name__ == "__main__":
    serve(prepare)
