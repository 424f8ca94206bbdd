"""Tensor methods, random draws and initialisers."""

from collections.abc import Iterator
from math import inf, nan
from typing import Any

import numpy as np

from .plan import EXACT, FORMULA, FUNCTION, SUMS, Json, Plan, Tolerance, positive, signed, spec, values

DRAWS = Tolerance(4, 4)


def call(op: str, name: str, self: Any, *operands: Any, tolerance: Tolerance = EXACT, **options: Any) -> Plan:
    request = {"kind": "tensor", "op": op, "self": self, "operands": list(operands)}
    return Plan(name, request, tolerance, **options)


def arithmetic() -> Iterator[Plan]:
    x, y = signed(2, 3), positive(2, 3)
    yield call("copy", "same-shape", x, y)
    yield call("copy", "same-count", x, signed(3, 2))
    yield call("fill", "number", x, 1.5)
    yield call("zero", "matrix", x)
    for op in "add", "sub":
        yield call(op, "number", x, 0.75)
        yield call(op, "tensor", x, y)
        yield call(op, "scaled", x, 0.75, y, tolerance=FORMULA)
    yield call("add", "broadcast", x, signed(3))
    yield call("mul", "number", x, 1.75)
    yield call("div", "tensor", x, y)
    yield call("div", "broadcast", x, positive(2, 1))
    yield call("div", "number", signed(12), 3.0, corrected="BigDL multiplies by the reciprocal, 1 ULP off")
    for op in "cmul", "cdiv":
        yield call(op, "tensor", x, y)
        yield call(op, "two-tensors", x, x, y)
        yield call(op, "same-count", x, positive(3, 2))
    yield call("cdiv", "by-zero", values([1, -1, 0, inf]), values([0, 0, 0, inf]))
    yield call("addcmul", "scaled", x, 0.75, x, y, tolerance=FORMULA)
    yield call("addcdiv", "scaled", x, -0.75, x, y, tolerance=FORMULA)
    a, b = np.array([7, -7, 7, -7, 100]), np.array([2, 2, -2, -2, 7])
    missing = "BigDL lacks this operation on this integer type"
    yield call("sub", "integers", a, b, dtypes=("int32", "int64"))
    yield call("add", "integers", a, b, dtypes=("int32", "int64"), corrected=missing)
    for op in "cmul", "div":
        yield call(op, "integers", a, b, dtypes=("int32",))
        yield call(op, "integers", a, b, dtypes=("int64",), corrected=missing)
    yield call("div", "integer-number", a, 2, dtypes=("int32",), corrected=missing)


def functions() -> Iterator[Plan]:
    for p in 2.0, 3.0, 0.5, -1.0, 1.75, -2.5:
        yield call("pow", f"{p:g}", positive(9), p, tolerance=FUNCTION)
    yield call("pow", "of-another", signed(2, 3), positive(2, 3), 1.5, tolerance=FUNCTION)
    special = values([0, -0.0, -2, 1, inf, -inf, nan])
    for p in 0.0, 3.0, 0.5, -1.0:
        root = "BigDL takes a square root, which is NaN at -infinity; C's pow gives infinity"
        corrected = root if p == 0.5 else None
        yield call("pow", f"special-values-{p:g}", special, p, tolerance=FUNCTION, corrected=corrected)
    for op, x in ("exp", signed(9)), ("log", positive(9)), ("sqrt", positive(9)), ("tanh", signed(9)):
        yield call(op, "vector", x, tolerance=FUNCTION)
        yield call(op, "special-values", special, tolerance=FUNCTION)


def products() -> Iterator[Plan]:
    for op, self, a, b in [
        ("addmv", signed(3), signed(3, 5), signed(5)),
        ("addmm", signed(2, 3), signed(2, 4), signed(4, 3)),
    ]:
        if op == "addmm":
            yield call(op, "plain", self, a, b, tolerance=SUMS)
        yield call(op, "alpha", self, 0.75, a, b, tolerance=SUMS)
        yield call(op, "beta-alpha", self, -0.5, 0.75, a, b, tolerance=SUMS)
        yield call(op, "beta-zero", np.full(self.shape, nan), 0.0, 1.0, a, b, tolerance=SUMS)
    yield call("addr", "plain", signed(2, 3), signed(2), signed(3), tolerance=FORMULA)
    yield call("addr", "alpha", signed(2, 3), 0.75, signed(2), signed(3), tolerance=FORMULA)
    yield call("addr", "beta-alpha", signed(2, 3), -0.5, signed(2), 0.75, signed(3), tolerance=FORMULA)
    yield call("dot", "vectors", signed(11), signed(11), tolerance=SUMS)
    for op, tolerance in ("sum", SUMS), ("mean", FORMULA), ("max", EXACT), ("min", EXACT):
        yield call(op, "all", signed(3, 4), tolerance=tolerance)
    for dim in range(3):
        yield call("sum", f"dimension-{dim}", signed(2, 3, 2), dim, tolerance=FORMULA)


def views() -> Iterator[Plan]:
    x = signed(2, 3, 2)
    yield call("view", "flatter", x, 3, 4)
    yield call("t", "matrix", signed(2, 3))
    yield call("transpose", "outer", x, 0, 1)
    yield call("narrow", "middle", x, 1, 1, 2)
    yield call("select", "middle", x, 1, 2)
    yield call("expand", "column", signed(2, 1), 2, 3)
    yield call("squeeze", "all", signed(1, 3, 1, 2))
    yield call("squeeze", "one", signed(1, 3, 1, 2), 2)
    yield call("resize", "same-count", signed(2, 3), 3, 2)
    yield call("resize", "smaller", signed(2, 3), 2, 2)
    yield call("resize", "larger", signed(2, 2), 2, 3, corrected="growing zeroes every element in BigDL")


def seeded(op: str, name: str, shape: tuple[int, ...], *operands: float, seed: int = 1) -> Plan:
    plan = call(op, name, np.zeros(shape), *operands, tolerance=EXACT if op == "bernoulli" else DRAWS)
    plan.request["seed"] = seed
    return plan


def initializer(name: str, method: Json, shape: list[int], variable_format: str) -> Plan:
    request = {"kind": "initializer", "op": method["op"], "seed": 1, "initializer": method}
    return Plan(name, request | {"shape": shape, "format": variable_format}, DRAWS)


def draws() -> Iterator[Plan]:
    yield seeded("rand", "default", (8,))
    yield seeded("rand", "range", (2, 3), -3.0, 5.0, seed=42)
    yield seeded("rand", "seed-over-32-bits", (4,), seed=2**40 + 5)
    yield seeded("randn", "default", (5,))
    yield seeded("randn", "mean-stdv", (2, 4), 1.5, 0.25, seed=42)
    yield seeded("bernoulli", "past-624-words", (640,), 0.3)
    yield initializer("range", spec("RandomUniform", upper=-0.5, lower=2.0), [2, 3], "OUT_IN")
    yield initializer("matrix", spec("RandomNormal", mean=1.0, stdv=0.5), [3, 3], "OUT_IN")
    yield initializer("vector", spec("Zeros"), [3], "ONE_D")
    yield initializer("vector", spec("Ones"), [3], "ONE_D")
    yield initializer("vector", spec("ConstInitMethod", value=0.3), [3], "ONE_D")
    for variable_format, shape in {
        "ONE_D": [4],
        "IN_OUT": [2, 3],
        "OUT_IN": [2, 3],
        "IN_OUT_KW_KH": [1, 3, 1, 2],
        "OUT_IN_KW_KH": [1, 3, 1, 2],
        "GP_IN_OUT_KW_KH": [2, 1, 3, 1, 2],
        "GP_OUT_IN_KW_KH": [2, 1, 3, 1, 2],
    }.items():
        yield initializer(variable_format, spec("Xavier"), shape, variable_format)
        yield initializer(variable_format, spec("RandomUniform"), shape, variable_format)


def plans() -> Iterator[Plan]:
    for family in arithmetic, functions, products, views, draws:
        yield from family()
