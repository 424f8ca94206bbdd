"""Fit the polynomials and tables of csrc/kernels/maths.h, and print csrc/kernels/constants.h."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import mpmath as mp

mp.mp.prec = 240
Real = Any  # mpmath has no type annotations
FINE, COARSE = 32, 8  # entries in a table
LOG_RANGES = {FINE: "0.0235", COARSE: "0.094"}  # the largest |m * inverse - 1| that log_inverses leaves
TANH_RANGE = mp.mpf("0.625")
# By bits: where erf rounds to 1, and the terms of its two series.
ERF_SHAPES = {24: (4, 7, 7), 53: (6, 13, 16)}


@dataclass(frozen=True)
class Format:
    bits: int
    exponent_bits: int
    suffix: str
    terms: dict[str, int]

    def round(self, value: Real) -> Real:
        with mp.workprec(self.bits):
            return +mp.mpf(value)

    def split(self, value: Real) -> list[Real]:
        return [self.round(value), value - self.round(value)]

    def declare(self, name: str, values: list[Real]) -> str:
        literals = []
        for value in values:
            digits, exponent = float(self.round(value)).hex().split("p")
            literals.append(f"{digits.rstrip('0')}p{exponent}{self.suffix},")
        width = 6 if self.suffix else 4
        rows = ["    " + " ".join(literals[i : i + width]) for i in range(0, len(literals), width)]
        return "\n".join([f"static const real {name}[] = {{", *rows, "};"])


FLOAT32 = Format(24, 8, "f", {"exp2": 3, "log2": 4, "log": 3, "log_tail": 3, "tanh": 5, "sin": 5, "cos": 4})
FLOAT64 = Format(53, 11, "", {"exp2": 6, "log2": 9, "log": 8, "log_tail": 9, "tanh": 12, "sin": 9, "cos": 8})
COARSE_TERMS = {"exp2": 4, "log2": 6, "log": 6}


def fit(function: Callable[[Real], Real], low: Real, high: Real, terms: int) -> list[Real]:
    """Chebyshev coefficients, lowest power first. The nudge keeps nodes off a removable pole at 0."""
    return list(mp.chebyfit(function, [low, high * (1 + mp.mpf(2) ** -30)], terms))[::-1]


def log_inverses(size: int) -> Iterator[Real]:
    """1 / (centre of each slice of [0.75, 1.5)), in so few bits that m * inverse - 1 is exact."""
    for index in range(size):
        below_one = index < size // 2
        centre = 1 + mp.mpf(index - size // 2) / (2 * size if below_one else size)
        steps = size if below_one else 2 * size
        yield mp.nint(steps / centre) / steps


def tables(form: Format, size: int, terms: dict[str, int]) -> dict[str, list[Real]]:
    """With the series for what they leave."""
    r = mp.mpf(LOG_RANGES[size])
    powers = [form.split(mp.mpf(2) ** (mp.mpf(i) / size)) for i in range(size)]
    logs = [-mp.log(inverse, 2) for inverse in log_inverses(size)]
    grid = 2 ** (form.bits - form.exponent_bits - 1)  # so that adding any exponent is exact
    log_highs = [mp.nint(value * grid) / grid for value in logs]
    bias = 2 ** (form.exponent_bits - 1) - 1
    step = mp.mpf(1) / (2 * size)
    return {
        "EXP2_HIGH": [high for high, _ in powers],
        "EXP2_LOW": [low for _, low in powers],
        "EXP2_SERIES": fit(lambda f: (2**f - 1) / f, -step, step, terms["exp2"]),
        "LOG_INVERSE": list(log_inverses(size)),
        # Less what the exponent's and the slice's bits add when they are read as one number.
        "LOG2_HIGH": [high - bias - mp.mpf(index) / size for index, high in enumerate(log_highs)],
        "LOG2_LOW": [value - high for value, high in zip(logs, log_highs, strict=True)],
        "LOG2_SERIES": fit(lambda x: mp.log(1 + x, 2) / x, -r, r, terms["log2"]),
        "LOG_SERIES": fit(lambda x: (mp.log1p(x) - x) / x**2, -r, r, terms["log"]),
    }


def erf_series(form: Format) -> dict[str, list[Real]]:
    """Below 1, erf(x) / x - 1 in x ** 2. From there, erfc(x) * exp(x ** 2) in t = (x - 2) / (x + 2)."""
    end, near, far = ERF_SHAPES[form.bits]

    def tail(t: Real) -> Real:
        x = 2 * (1 + t) / (1 - t)
        return mp.erfc(x) * mp.exp(x * x)

    return {
        "ERF_SERIES": fit(lambda s: mp.erf(s**0.5) / s**0.5 - 1, 0, mp.mpf(1), near),
        "ERFC_SERIES": fit(tail, mp.mpf(-1) / 3, mp.mpf(end - 2) / (end + 2), far),
    }


def constants(form: Format) -> dict[str, list[Real]]:
    terms, r, quarter = form.terms, mp.mpf(LOG_RANGES[FINE]), mp.mpf(1) / 4
    coarse = tables(form, COARSE, COARSE_TERMS) if form is FLOAT32 else {}
    return {
        "LN_2": form.split(mp.log(2)),
        "LOG2_E": form.split(1 / mp.log(2)),
        **tables(form, FINE, terms),
        **{f"COARSE_{name}": values for name, values in coarse.items()},
        "LOG_TAIL_SERIES": fit(lambda x: (mp.log1p(x) - x + x * x / 2) / x**3, -r, r, terms["log_tail"]),
        "TANH_SERIES": fit(lambda s: (mp.tanh(s**0.5) / s**0.5 - 1) / s, 0, TANH_RANGE**2, terms["tanh"]),
        "SINPI_SERIES": fit(lambda s: mp.sinpi(s**0.5) / s**0.5, 0, quarter, terms["sin"]),
        "COSPI_SERIES": fit(lambda s: mp.cospi(s**0.5) / (quarter - s), 0, quarter, terms["cos"] + 1),
        **erf_series(form),
    }


def main() -> None:
    print("/* Printed by tools/fit_constants.py, which defines each value. */\n#pragma once")
    for directive, form in (("#if BDL_BITS == 32", FLOAT32), ("#else", FLOAT64)):
        print(f"\n{directive}")
        for name, values in constants(form).items():
            print(form.declare(name, values))
    print("#endif")


if __name__ == "__main__":
    main()
