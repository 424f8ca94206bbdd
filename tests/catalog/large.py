"""Draws that go through the Mersenne Twister's state more than once, and batches of many rows."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from .plan import (
    EXACT,
    FLOAT32,
    SUMS,
    Draw,
    Plan,
    Tolerance,
    forward_only,
    indices,
    layer,
    probabilities,
    signed,
    spec,
    start,
)
from .scaled import WITH_WEIGHTS, example_plan

LONG = 1300  # the state has 624 words


def draws() -> Iterator[Plan]:
    for op, *operands in ("rand",), ("randn",), ("bernoulli", 0.5):
        request = {"kind": "tensor", "op": op, "seed": 3, "self": np.zeros(LONG), "operands": operands}
        yield Plan("long", request, Tolerance(2, 2) if op == "randn" else EXACT, FLOAT32)
    for module in spec("Add", input_size=LONG), spec("Linear", input_size=35, output_size=36):
        yield start(module, name="long-draw", dtypes=FLOAT32)
    for module, x, corrected in [
        (spec("Dropout"), np.ones(LONG), None),
        (spec("GaussianNoise", stddev=1.0), np.zeros(LONG), None),
        (spec("GaussianSampler"), [np.zeros(LONG)] * 2, None),
        (spec("TruncatedNormal"), np.array([3, LONG], np.int32), "BigDL does not truncate"),
    ]:
        yield layer("long-draw", module, forward_only(x), seeded=True, dtypes=FLOAT32, corrected=corrected)


def _elements(x: Any) -> int:
    return sum(map(_elements, x)) if isinstance(x, list) else math.prod(x.shape)


def batches() -> Iterator[Plan]:
    """Each layer that sums its weights' gradients over a batch, with as many rows as keep the case small."""
    for example in WITH_WEIGHTS:
        rows = 67 if _elements(example.batch(1)) <= 5 else 11
        yield example_plan(example, "many-rows", example.module, rows, tolerance=SUMS)
    rows = 67
    for op, x, target in [
        ("MSECriterion", signed(rows, 2), signed(rows, 2)),
        ("AbsCriterion", signed(rows, 2), signed(rows, 2)),
        ("SmoothL1Criterion", signed(rows, 2), signed(rows, 2)),
        ("BCECriterion", probabilities(rows, 2), Draw((rows, 2), 0, 1, 0)),
        ("ClassNLLCriterion", signed(rows, 4), indices(rows)),
        ("CrossEntropyCriterion", signed(rows, 4), indices(rows)),
        ("MultiMarginCriterion", signed(rows, 4), indices(rows)),
        ("KLDCriterion", [signed(rows, 2)] * 2, signed(rows, 2)),
        ("GaussianCriterion", [signed(rows, 2)] * 2, signed(rows, 2)),
    ]:
        request = {"kind": "criterion", "op": op, "criterion": spec(op), "input": x, "target": target}
        yield Plan("many-rows", request, SUMS, FLOAT32)


def plans() -> Iterator[Plan]:
    yield from draws()
    yield from batches()
