"""Values at which a careless formula overflows, and the special cases of `pow`."""

import math
from collections.abc import Iterator

from .example import NOT_IN_BIGDL
from .plan import FUNCTION, Plan, Tolerance, forward_only, layer, spec, values

RELATIVE = Tolerance(16, 0)
HUGE = {"float32": 1e30, "float64": 1e200}  # their squares overflow
SATURATING = "Tanh", "Sigmoid", "HardSigmoid", "SoftSign", "SoftPlus", "LogSigmoid", "ELU", "TanhShrink"
CORRECTED = {"LogSigmoid": "BigDL's exp overflows, and the output is -infinity"}


def quotients() -> Iterator[Plan]:
    for dtype, huge in HUGE.items():
        for name, size in ("huge", huge), ("tiny", 1 / huge):
            x = [values([size, -3 * size]), values([2 * size, size])]
            step = {"input": x, "grad_output": values([size, size / 2])}
            yield layer(name, spec("CDivTable"), step, tolerance=RELATIVE, dtypes=(dtype,))


def powers() -> Iterator[Plan]:
    bases = values([1, -1, 0, 0.5, -2, math.inf, -math.inf, math.nan])
    for p in math.nan, math.inf, -math.inf, 0.0, -3.0:
        request = {"kind": "tensor", "op": "pow", "self": bases, "operands": [p]}
        yield Plan(f"special-{p:g}", request, FUNCTION)
        if math.isfinite(p):
            yield layer(f"special-{p:g}", spec("Power", power=p), forward_only(bases), tolerance=FUNCTION)


def saturations() -> Iterator[Plan]:
    """exp overflows from 89 in float32, and from 710 in float64."""
    x = values([[-1000, -100, -50, 50, 100, 1000], [-1000, -1100, -1200, -1300, -1400, -2000]])
    for op in *SATURATING, "SoftMax", "SoftMin", "LogSoftMax":
        yield layer("far-out", spec(op), x, corrected=CORRECTED.get(op))
    op, labels = "CrossEntropyCriterion", values([2, 3])
    yield Plan(
        "far-out", {"kind": "criterion", "op": op, "criterion": spec(op), "input": x, "target": labels}
    )


def gates() -> Iterator[Plan]:
    """x * gate(x) meets 0 * infinity, and the tanh's cube overflows long before x does."""
    modules = {op: spec(op) for op in ("GELU", "SiLU", "HardSwish")}
    modules["tanh"] = spec("GELU", approximate="tanh")
    for dtype, huge in HUGE.items():
        sizes = [0, 3, 10, 50, 100, 1000, huge, math.inf]
        x = values([*sizes, *(-size for size in sizes), math.nan])
        for key, module in modules.items():
            name = "far-out-tanh" if key == "tanh" else "far-out"
            yield layer(name, module, forward_only(x), x[:-1], dtypes=(dtype,), defined=NOT_IN_BIGDL)


def plans() -> Iterator[Plan]:
    for family in quotients, powers, saturations, gates:
        yield from family()
