"""Dense, elementwise, shape and table layers, regularisers and containers."""

from collections.abc import Iterator
from typing import Any

from .plan import (
    EXACT,
    FLOAT32,
    SUMS,
    UNSUMMED,
    Json,
    Plan,
    evaluating,
    forward_only,
    graph,
    holding,
    layer,
    positive,
    signed,
    spec,
    start,
    values,
)

L1 = spec("L1Regularizer", l1=0.25)
L2 = spec("L2Regularizer", l2=0.5)
L1L2 = spec("L1L2Regularizer", l1=0.1, l2=0.2)
SCALED = {"scale_w": 0.5, "scale_b": 2.0}
BATCHES = signed(3, 3), signed(2, 3)


def linear(inputs: int = 3, outputs: int = 2, **args: object) -> Json:
    return spec("Linear", input_size=inputs, output_size=outputs, **args)


def dense() -> Iterator[Plan]:
    yield start(linear())
    yield start(linear(), spec("Xavier"), spec("Zeros"), name="xavier")
    yield start(linear(), spec("Ones"), None, name="weight-method-only")
    yield layer("batch", linear(), *BATCHES, tolerance=SUMS)
    yield layer("single", linear(), signed(3), signed(3), tolerance=SUMS)
    yield layer("no-bias", linear(with_bias=False), *BATCHES, tolerance=SUMS)
    yield layer("scaled", linear() | SCALED, *BATCHES, tolerance=SUMS)
    for penalty in L1, L2, L1L2:
        module = linear(wRegularizer=penalty, bRegularizer=penalty)
        yield layer("linear", module, *BATCHES, op=penalty["op"], tolerance=SUMS)
        yield layer("scaled", module | SCALED, signed(3), op=penalty["op"], tolerance=SUMS, dtypes=FLOAT32)
    for op in "CAdd", "CMul", "Scale":
        yield start(spec(op, size=[2, 3]))
        for name, size, inputs in [
            ("single", [3], [signed(3), signed(3)]),
            ("batch", [3], BATCHES),
            ("column", [2, 1], [signed(2, 3)]),
            ("channels", [1, 3, 1, 1], [signed(2, 3, 1, 2)]),
            ("batch-of-matrices", [2, 3], [signed(2, 2, 3)]),
        ]:
            wrong = (
                "BigDL multiplies the gradient by Scale's output, not by its input" if op == "Scale" else None
            )
            yield layer(name, spec(op, size=size), *inputs, tolerance=SUMS, corrected=wrong)
    planes, rows = signed(2, 3, 2, 1), signed(2, 2, 3)
    yield layer("planes", spec("CAdd", size=[3, 1, 1]), planes, tolerance=SUMS)
    yield layer("planes", spec("CMul", size=[3, 1, 1]), planes, tolerance=SUMS, corrected=UNSUMMED)
    misplaced = "BigDL lines the bias up with the wrong dimension of a batch"
    yield layer("rows", spec("CAdd", size=[1, 3]), rows, tolerance=SUMS, corrected=misplaced)
    yield layer("regularized", spec("CAdd", size=[3], bRegularizer=L1L2) | SCALED, *BATCHES, tolerance=SUMS)
    yield layer("regularized", spec("CMul", size=[3], wRegularizer=L1L2) | SCALED, *BATCHES, tolerance=SUMS)


def elementwise() -> Iterator[Plan]:
    for module in [
        spec("AddConstant", constant_scalar=1.5),
        spec("MulConstant", scalar=-2.5),
        *map(spec, ["ReLU", "LeakyReLU", "Tanh", "Sigmoid", "Exp", "Square", "SoftMax", "LogSoftMax"]),
    ]:
        yield layer("batch-then-single", module, signed(2, 4), signed(4))
    for op in "Log", "Sqrt":
        yield layer("batch-then-single", spec(op), positive(2, 4), positive(3))
    yield layer(
        "at-zero", spec("Sqrt"), values([0, 4]), corrected="BigDL divides the output by the input: 0 / 0"
    )
    around_zero = values([-1, 0, 1])
    yield layer("at-zero", spec("ReLU"), around_zero, tolerance=EXACT)
    yield layer("negval-at-zero", spec("LeakyReLU", negval=0.25), around_zero, tolerance=EXACT)
    yield layer("in-place", spec("ReLU", ip=True), signed(5), tolerance=EXACT)
    swapped = "in place, BigDL's backward applies negval to the positive side"
    yield layer("in-place", spec("LeakyReLU", negval=0.25, inplace=True), signed(5), corrected=swapped)
    stale = "BigDL throws once the input is narrower than an earlier one"
    yield layer("narrower", spec("LogSoftMax"), signed(2, 4), signed(3), corrected=stale)
    yield layer("in-place", spec("AddConstant", constant_scalar=1.5, inplace=True), signed(5))
    yield layer("in-place", spec("MulConstant", scalar=1.5, inplace=True), signed(5))
    for op in "Tanh", "Sigmoid", "SoftMax", "LogSoftMax":
        yield layer("saturated", spec(op), values([100, 0, -1000]))
    yield layer("image", spec("SoftMax"), signed(2, 3, 2))
    yield layer("batch-of-images", spec("SoftMax"), signed(2, 3, 1, 2))
    for name, args in (
        ("default", {}),
        ("0.25", {"init_p": 0.25}),
        ("unscaled", {"init_p": 0.25, "scale": False}),
    ):
        yield layer(
            name, spec("Dropout", **args), signed(2, 5), signed(5), evaluating(signed(3)), seeded=True
        )


def normalization() -> Iterator[Plan]:
    for op, first, second, single in [
        ("BatchNormalization", signed(5, 2), signed(4, 2), signed(2)),
        ("SpatialBatchNormalization", signed(2, 2, 1, 3), signed(1, 2, 2, 2), signed(2, 1, 2)),
    ]:
        yield start(spec(op, n_output=3))
        variants: list[tuple[str, Json]] = [
            ("default", {}),
            ("eps-momentum", {"eps": 0.125, "momentum": 0.75}),
            ("not-affine", {"affine": False}),
        ]
        for name, args in variants:
            yield layer(name, spec(op, n_output=2, **args), first, second, evaluating(second), tolerance=SUMS)
        module = spec(op, n_output=2)
        yield layer("scaled", module | SCALED, first, tolerance=SUMS)
        yield layer("untrained", module, evaluating(second), tolerance=SUMS)
        yield layer("single", module, forward_only(first), evaluating(single), tolerance=SUMS)
        wrong = "in evaluation mode, BigDL's gradients are not those of its output"
        backward = evaluating(second) | {"grad_output": None}
        yield layer(
            "backward-in-evaluation", module, forward_only(first), backward, tolerance=SUMS, corrected=wrong
        )
    channels_last, x = spec("SpatialBatchNormalization", n_output=2, data_format="NHWC"), signed(2, 1, 3, 2)
    # In float64, BigDL's weight gradient for this layout is no more accurate than in float32.
    yield layer("channels-last", channels_last, x, x, evaluating(x), tolerance=SUMS, dtypes=FLOAT32)


def shapes() -> Iterator[Plan]:
    yield layer("tensor-then-table", spec("Identity"), signed(3), [signed(2), signed(1, 2)], tolerance=EXACT)
    variants: list[tuple[str, Json, list[tuple[int, ...]]]] = [
        ("guessing", spec("Reshape", size=[3, 2]), [(2, 3), (2, 6), (1, 6), (6,)]),
        ("batch-mode", spec("Reshape", size=[2, 1], batch_mode=True), [(3, 2), (1, 2)]),
        ("no-batch-mode", spec("Reshape", size=[3, 2], batch_mode=False), [(1, 6)]),
        ("guessing", spec("View", sizes=[3, 2]), [(2, 3), (2, 6), (1, 6), (12,)]),
        ("input-dims", spec("View", sizes=[4], num_input_dims=2), [(2, 2), (1, 2, 2), (2, 2, 2), (2, 4)]),
        ("inferred", spec("InferReshape", size=[-1, 2]), [(2, 3), (4,)]),
        ("copied", spec("InferReshape", size=[0, -1]), [(2, 2, 2)]),
        ("batch-mode", spec("InferReshape", size=[-1, 2], batch_mode=True), [(2, 4), (1, 2)]),
        ("copied-batch-mode", spec("InferReshape", size=[0, -1], batch_mode=True), [(2, 3, 2)]),
        ("one-dimension", spec("Squeeze", dim=2), [(2, 1, 3), (2, 2, 1), (1, 1, 2)]),
        ("input-dims", spec("Squeeze", dim=1, num_input_dims=2), [(2, 1, 3), (1, 3)]),
        ("first", spec("Select", dim=1, index=2), [(3, 2), (2, 2, 2)]),
        ("middle", spec("Select", dim=2, index=3), [(2, 3, 2), (2, 3)]),
        ("from-the-end", spec("Select", dim=-1, index=-2), [(2, 3)]),
    ]
    for name, module, inputs in variants:
        yield layer(name, module, *(signed(*shape) for shape in inputs), tolerance=EXACT)
    yield layer("vector", spec("Select", dim=1, index=2), forward_only(signed(3)), tolerance=EXACT)
    flatten = spec("View", sizes=[-1], num_input_dims=2)
    refused = "BigDL's View accepts -1, then throws in forward"
    yield layer("inferred", flatten, signed(2, 3), signed(2, 2, 2), tolerance=EXACT, corrected=refused)


def tables() -> Iterator[Plan]:
    for op in "CAddTable", "CSubTable", "CMulTable":
        yield layer("batch-then-single", spec(op), [signed(2, 3)] * 2, [signed(3)] * 2, tolerance=EXACT)
        unsummed = None if op == "CAddTable" else UNSUMMED
        yield layer("broadcast", spec(op), [signed(2, 3), signed(3)], corrected=unsummed)
        yield layer("broadcast-first", spec(op), [signed(2, 1), signed(2, 3)], corrected=unsummed)
    for op in "CAddTable", "CMulTable":
        yield layer("three", spec(op), [signed(2, 2)] * 3)
        stale = "BigDL keeps a third gradient from the call before" if op == "CMulTable" else None
        yield layer("three-then-two", spec(op), [signed(2)] * 3, [signed(2)] * 2, corrected=stale)
    yield layer("in-place", spec("CAddTable", inplace=True), [signed(2, 2)] * 2, tolerance=EXACT)
    rows, columns = [signed(1, 2), signed(2, 2)], [signed(2, 1), signed(2, 2), signed(2, 1)]
    variants: list[tuple[str, Json, list[Any]]] = [
        ("rows", spec("JoinTable", dimension=1, n_input_dims=0), [rows]),
        ("columns", spec("JoinTable", dimension=2, n_input_dims=2), [columns]),
        ("input-dims", spec("JoinTable", dimension=1, n_input_dims=1), [columns, [signed(2)] * 3]),
        ("from-the-end", spec("JoinTable", dimension=-1, n_input_dims=0), [columns]),
        ("second", spec("SelectTable", index=2), [columns]),
        ("nested", spec("SelectTable", index=1), [[rows, signed(2)]]),
    ]
    for name, module, inputs in variants:
        yield layer(name, module, *inputs, tolerance=EXACT)
    off_by_one = "for -1, BigDL's forward takes the entry before the last, and its backward the last"
    yield layer("from-the-end", spec("SelectTable", index=-1), rows, tolerance=EXACT, corrected=off_by_one)


def containers() -> Iterator[Plan]:
    tanh, product, total = spec("Tanh"), spec("CMulTable"), spec("CAddTable")
    pair = [signed(2, 3), signed(2, 3)]
    inner = graph((linear(3, 3), 0), (total, 0, 1))
    for name, module, inputs in [
        ("chain", holding("Sequential", linear(), tanh, linear(2, 1)), [signed(2, 3), signed(3)]),
        ("tables", holding("Sequential", holding("ConcatTable", linear(3, 3), tanh), product), BATCHES),
        ("columns", holding(spec("Concat", dimension=2), linear(), tanh), BATCHES),
        ("single", holding(spec("Concat", dimension=1), linear(), tanh), [signed(3)]),
        ("channels", holding(spec("Concat", dimension=2), spec("Square"), tanh), [signed(2, 1, 2, 2)]),
        ("tensor", holding("ConcatTable", linear(), tanh), [signed(2, 3), signed(3)]),
        ("table", holding("ConcatTable", product, spec("SelectTable", index=2)), [pair]),
        ("pair", holding("ParallelTable", linear(), tanh), [pair, [signed(3), signed(2)]]),
        ("fan-out", graph((linear(), 0), (tanh, 1), (spec("Sigmoid"), 1), (product, 2, 3, 1)), BATCHES),
        ("two-in-two-out", graph((linear(3, 3), 0), (product, 2, 1), inputs=2, outputs=(3, 2)), [pair]),
        ("same-source-twice", graph((tanh, 0), (product, 1, 1)), [signed(3)]),
        ("nested", graph((inner, 0), (tanh, 1), (spec("CSubTable"), 2, 0)), BATCHES),
    ]:
        yield layer(name, module, *inputs, tolerance=SUMS)
    drop = spec("Dropout")
    branches = graph((drop, 0), (drop, 0), (drop, 1), (drop, 2), (drop, 0), (total, 3, 4), outputs=(5, 6))
    yield layer("order-of-draws", branches, signed(12), seeded=True)


def plans() -> Iterator[Plan]:
    for family in dense, elementwise, normalization, shapes, tables, containers:
        yield from family()
