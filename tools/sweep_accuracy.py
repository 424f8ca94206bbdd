"""Measure the worst error of exp, log, pow, sqrt, tanh, sin and cos in ULP, on each instruction set.

float32 is compared with float64, on every `--stride`-th bit pattern: 1 is all of them. float64 is compared
with the C library's long double, on `--samples` random inputs. Prints a Markdown table.
"""

import argparse
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import bigdl_lite as bl
from bigdl_lite import _core, functional

Array = NDArray[Any]
WIDER = {"float32": np.float64, "float64": np.longdouble}
EXPONENTS = (3, -1, 0.5, -0.5, -2, 1 / 3, 1.75, 2.5, -3.9, 4.1, 7, -25.3, 999.5, 1e7)
CHUNK = 1 << 18


class Function(NamedTuple):
    name: str
    ours: Callable[[bl.Tensor], bl.Tensor]
    exact: Callable[[Array], Array]
    exponent: float = 1


def functions(dtype: str, exponents: tuple[float, ...] = EXPONENTS) -> Iterator[Function]:
    for name in ("exp", "log", "sqrt", "tanh", "sin", "cos"):
        yield Function(name, getattr(functional, name), getattr(np, name))

    def power(p: float) -> Function:
        # An array exponent keeps NumPy from taking sqrt for 0.5, which differs from C at -0 and -inf.
        return Function("pow", lambda t: t.pow(p), lambda x: np.power(x, np.full_like(x, p)), p)

    yield from (power(float(np.array(p, dtype))) for p in exponents)


def ulp_errors(result: Array, exact: Array) -> Array:
    """Infinite where a NaN, an overflow or the sign of a zero differs."""
    limits = np.finfo(result.dtype)
    with np.errstate(all="ignore"):
        rounded = exact.astype(result.dtype)
        exponent = np.maximum(np.frexp(exact)[1] - 1, limits.minexp) - limits.nmant
        exponent[exact == 0] = limits.minexp - limits.nmant
        errors: Array = np.ldexp(abs(result - exact), -exponent)
    errors[np.isnan(errors) | (np.signbit(result) != np.signbit(rounded))] = np.inf
    errors[(np.isnan(result) & np.isnan(rounded)) | (np.isinf(result) & (result == rounded))] = 0
    return errors


def samples(function: Function, dtype: str, count: int, rng: np.random.Generator) -> Array:
    """Any bit pattern, the range in which results are finite and not 0, and the neighbourhoods of 0 and 1."""
    limits = np.finfo(dtype)
    reach = rng.uniform(limits.minexp - limits.nmant, limits.maxexp, count // 4)
    with np.errstate(all="ignore"):
        parts = [
            np.frombuffer(rng.bytes(count // 4 * limits.dtype.itemsize), dtype),
            reach * np.log(2) if function.name == "exp" else 2 ** (reach / function.exponent),
            rng.uniform(-4, 4, count // 4),
            1 + rng.normal(size=count // 4) * 2 ** rng.uniform(-20, -2, count // 4),
        ]
        return np.concatenate([part.astype(dtype) for part in parts])


def worst_errors(function: Function, x: Array, isas: list[str]) -> Array:
    with np.errstate(all="ignore"):
        exact = function.exact(x.astype(WIDER[x.dtype.name]))
    worst = []
    for isa in isas:
        _core._select_isa(isa)
        worst.append(ulp_errors(function.ours(bl.Tensor(x)).numpy(), exact).max())
    return np.array(worst)


def inputs(function: Function, dtype: str, options: argparse.Namespace) -> Iterator[Array]:
    if dtype == "float32":
        for start in range(0, 1 << 32, CHUNK * options.stride):
            stop = min(start + CHUNK * options.stride, 1 << 32)
            yield np.arange(start, stop, options.stride).astype(np.uint32).view(np.float32)
    rng = np.random.default_rng(0)
    for _ in range(0, options.samples, CHUNK):
        yield samples(function, dtype, CHUNK, rng)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stride", type=int, default=1)
    parser.add_argument("--samples", type=int, default=1 << 24)
    options = parser.parse_args()
    isas = bl.build_info()["isas"]
    print("| type | function |", " | ".join(isas), "|\n|---|---|" + "--:|" * len(isas))
    for dtype in WIDER:
        worst: dict[str, Array] = {}
        for function in functions(dtype):
            for x in inputs(function, dtype, options):
                worst[function.name] = np.maximum(
                    worst.get(function.name, 0), worst_errors(function, x, isas)
                )
        for name, errors in worst.items():
            print(f"| {dtype} | {name} |", " | ".join(f"{error:.2f}" for error in errors), "|", flush=True)


if __name__ == "__main__":
    main()
