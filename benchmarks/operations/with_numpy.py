"""NumPy and SciPy's BLAS, with preallocated outputs, saved intermediates and NumPy's quickest generator."""

from typing import Any

import numpy as np
from scipy.linalg import get_blas_funcs

from benchmarks.data import values
from benchmarks.harness import Step, serve
from benchmarks.operations.cases import ALPHA, EXPONENT, SCALE, SHIFT


def prepare(case: str, height: str, width: str, dtype: Any) -> Step:
    rows, columns = int(height), int(width)
    x, y, g = (values(seed, dtype, rows, columns) for seed in range(3))
    out, saved, first, second = (np.empty_like(x) for _ in range(4))
    across, down = values(3, dtype, columns), values(4, dtype, rows)
    ones, grad_bias = np.ones(rows, dtype), np.zeros(columns, dtype)
    scale, shift, half = (np.array(number, dtype) for number in (SCALE, SHIFT, 0.5))
    gemv, ger = get_blas_funcs(["gemv", "ger"], [x])
    rng = np.random.Generator(np.random.SFC64(0))
    x_t, g_t, out_t = x.T, g.T, out.reshape(columns, rows)
    strided = values(0, dtype, rows, 2 * columns)[:, ::2] if case == "copy-strided" else x

    def add() -> Any:
        np.add(x, across, out)
        np.copyto(first, g)
        return out, first, gemv(1, g_t, ones, 1, grad_bias, overwrite_y=True)

    def square() -> Any:
        np.square(np.add(np.multiply(x, scale, saved), shift, saved), out)
        return out, np.multiply(np.multiply(saved, g, first), 2 * SCALE, first)

    def power() -> Any:
        np.power(np.add(np.multiply(x, scale, saved), shift, saved), 2.5, out)
        return out, np.multiply(np.multiply(np.divide(out, saved, first), g, first), 2.5 * SCALE, first)

    def divide() -> Any:
        np.divide(x, y, out)
        return out, np.divide(g, y, first), np.negative(np.multiply(first, out, second), second)

    def sample() -> Any:
        rng.standard_normal(dtype=dtype, out=saved)
        np.add(x, np.multiply(saved, np.exp(np.multiply(y, half, out), out), saved), out)
        np.copyto(first, g)
        return out, first, np.multiply(np.multiply(saved, g, second), half, second)

    def truncated() -> Any:
        flat = rng.standard_normal(dtype=dtype, out=out).ravel()
        outliers = np.flatnonzero(np.abs(out, saved) > 2)
        while outliers.size:
            flat[outliers] = again = rng.standard_normal(outliers.size, dtype)
            outliers = outliers[abs(again) > 2]
        return [out]

    def copy(to: Any, source: Any) -> Any:
        to[...] = source
        return [to]

    steps: dict[str, Step] = {
        "Add": add,
        "Power(2)": square,
        "Power(2.5)": power,
        "CDivTable": divide,
        "GaussianSampler": sample,
        "randn": lambda: [rng.standard_normal(dtype=dtype, out=out)],
        "TruncatedNormal": truncated,
        "pow": lambda: [np.power(x, EXPONENT, out)],
        "cdiv": lambda: [np.divide(x, y, out)],
        "addr": lambda: [ger(ALPHA, across, down, a=g_t, overwrite_a=True).T],
        "addmv": lambda: [gemv(ALPHA, x_t, across, 1, down, trans=1, overwrite_y=True)],
        "addmv-transposed": lambda: [gemv(ALPHA, x_t, down, 1, across, overwrite_y=True)],
        "copy": lambda: copy(out, x),
        "copy-transposed": lambda: copy(out_t, x_t),
        "copy-strided": lambda: copy(out, strided),
        "sum": lambda: [np.add.reduce(x, None)],
    }
    return steps[case]


if __name__ == "__main__":
    serve(prepare)
