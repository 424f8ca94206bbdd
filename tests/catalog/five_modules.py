"""Add, Power, CDivTable, GaussianSampler and TruncatedNormal."""

from collections.abc import Iterator

import numpy as np

from .plan import (
    EXACT,
    FLOAT32,
    UNSUMMED,
    Plan,
    Tolerance,
    evaluating,
    forward_only,
    layer,
    positive,
    signed,
    spec,
    start,
    values,
)


def add() -> Iterator[Plan]:
    three, one = spec("Add", input_size=3), spec("Add", input_size=1)
    yield start(spec("Add", input_size=4))
    yield start(three, None, spec("RandomNormal", mean=0.0, stdv=0.1), name="set-init-method")
    yield layer("single", three, signed(3), signed(3))
    yield layer("batch", three, signed(4, 3), signed(2, 3))
    yield layer("batch-of-matrices", spec("Add", input_size=6), signed(2, 2, 3), signed(1, 3, 2))
    yield layer("scale-b", three | {"scale_b": 0.5}, signed(2, 3), signed(3))
    yield layer("scale-b-zero", three | {"scale_b": 0.0}, signed(2, 3))
    yield layer("one-bias", one, signed(4), signed(3, 1))
    yield layer(
        "one-bias-any-shape", one, signed(2, 3), corrected="BigDL's Add(1) takes only (n,) and (n, 1)"
    )


def power() -> Iterator[Plan]:
    for p in 1.0, 2.0, 3.0, 0.5, -1.0, 2.5:
        yield layer(f"{p:g}", spec("Power", power=p), positive(2, 3), positive(4))
        yield layer(f"{p:g}-scale-shift", spec("Power", power=p, scale=1.5, shift=0.25), positive(2, 3))
    yield layer("0", spec("Power", power=0.0), positive(4))
    yield layer("negative-base", spec("Power", power=3.0, scale=-0.5, shift=-0.25), positive(5))
    yield layer("no-real-root", spec("Power", power=0.5), values([-1, 4]))
    yield layer("2-at-zero", spec("Power", power=2.0), values([0, 2]))
    by_zero = "BigDL divides the output by the base, which gives NaN where that is 0"
    for p in 0.0, 1.0, 3.0:
        yield layer(f"{p:g}-at-zero", spec("Power", power=p), values([0, 2]), corrected=by_zero)
    shifted = spec("Power", power=3.0, scale=2.0, shift=1.0)
    yield layer("3-at-shifted-zero", shifted, values([-0.5, 1]), corrected=by_zero)
    yield layer(
        "output-out-of-range",
        spec("Power", power=3.0),
        values([1e-17, 1e15]),
        tolerance=Tolerance(8, 0),
        dtypes=FLOAT32,
        corrected="BigDL's gradient over- or underflows with the output",
    )


def cdiv_table() -> Iterator[Plan]:
    divide = spec("CDivTable")
    yield layer("batch", divide, [signed(2, 3), positive(2, 3)], [signed(4), positive(4)])
    yield layer("same-count", divide, [signed(2, 3), positive(3, 2)])
    yield layer("by-zero", divide, forward_only([values([1, -1, 0]), values([0, 0, 0])]), tolerance=EXACT)
    integers = [np.array([7, -7, 7, -7], np.int32), np.array([2, 2, -2, -2], np.int32)]
    yield layer("integers", divide, forward_only(integers), tolerance=EXACT, dtypes=FLOAT32)
    for name, a, b in ("divisor", (2, 3), (3,)), ("dividend", (3,), (2, 3)), ("both", (2, 1), (1, 3)):
        x = [signed(*a), positive(*b)]
        yield layer(f"broadcast-{name}-forward", divide, forward_only(x), tolerance=EXACT)
        yield layer(f"broadcast-{name}", divide, x, corrected=UNSUMMED)


def samplers() -> Iterator[Plan]:
    sampler = spec("GaussianSampler")
    yield layer("batch", sampler, [signed(3, 3)] * 2, [signed(2, 3)] * 2, seeded=True)
    yield layer("single", sampler, [signed(4)] * 2, seeded=True)
    yield layer("evaluation", sampler, evaluating([signed(2, 2)] * 2), seeded=True)
    shapes = [forward_only(np.array(shape, np.int32)) for shape in ([3, 3], [2, 1, 2])]
    yield layer("untruncated", spec("TruncatedNormal", truncate=False), *shapes, seeded=True)
    moved = spec("TruncatedNormal", mean=10.0, stddev=2.0, truncate=False)
    yield layer("untruncated-mean-stddev", moved, *shapes, seeded=True)
    yield layer(
        "truncated",
        spec("TruncatedNormal", mean=1.0, stddev=0.5),
        forward_only(np.array([6, 8], np.int32)),
        seeded=True,
        corrected="BigDL does not truncate",
    )


def plans() -> Iterator[Plan]:
    for family in add, power, cdiv_table, samplers:
        yield from family()
