"""Convolution and pooling."""

from collections.abc import Iterator
from typing import Any

from .layers import L1, L2, SCALED
from .plan import SUMS, Json, Plan, layer, signed, spec, start, values


def conv(planes_in: int, planes_out: int, width: int, height: int, **args: Any) -> Json:
    sizes = {"n_input_plane": planes_in, "n_output_plane": planes_out, "kernel_w": width, "kernel_h": height}
    return spec("SpatialConvolution", **sizes, **args)


def full_conv(planes_in: int, planes_out: int, width: int, height: int, **args: Any) -> Json:
    sizes = {"n_input_plane": planes_in, "n_output_plane": planes_out, "kw": width, "kh": height}
    return spec("SpatialFullConvolution", **sizes, **args)


def temporal(**args: Any) -> Json:
    return spec("TemporalConvolution", input_frame_size=2, output_frame_size=3, kernel_w=3, **args)


def max_pool(width: int, height: int, dw: int, dh: int, **args: Any) -> Json:
    return spec("SpatialMaxPooling", kw=width, kh=height, dw=dw, dh=dh, **args)


def average_pool(width: int, height: int, dw: int, dh: int, **args: Any) -> Json:
    return spec("SpatialAveragePooling", kw=width, kh=height, dw=dw, dh=dh, **args)


def on_shapes(name: str, module: Json, *shapes: tuple[int, ...], **options: Any) -> Plan:
    return layer(name, module, *(signed(*shape) for shape in shapes), tolerance=SUMS, **options)


def convolutions() -> Iterator[Plan]:
    for module in conv(2, 4, 2, 1, n_group=2), full_conv(2, 4, 2, 1, n_group=2), temporal():
        yield start(module)
        yield start(module, spec("Xavier"), spec("Xavier"), name="xavier")
    penalties = {"wRegularizer": L2, "bRegularizer": L1}
    yield on_shapes("batch", conv(2, 3, 3, 2), (2, 2, 3, 4), (2, 2, 3, 4))
    resized = "BigDL's backward throws when the batch size changes"
    yield on_shapes("new-batch-size", conv(1, 2, 2, 2), (2, 1, 2, 3), (1, 1, 2, 3), corrected=resized)
    yield on_shapes("single", conv(2, 2, 2, 2), (2, 3, 3), (2, 3, 3))
    yield on_shapes("new-image-size", conv(1, 2, 2, 2), (1, 1, 3, 3), (1, 1, 2, 4))
    yield on_shapes(
        "stride-padding", conv(1, 2, 3, 2, stride_w=2, stride_h=3, pad_w=2, pad_h=1), (2, 1, 5, 4)
    )
    yield on_shapes("same", conv(1, 2, 2, 3, pad_w=-1, pad_h=-1), (1, 1, 3, 4))
    yield on_shapes("same-stride", conv(1, 2, 3, 4, stride_w=2, stride_h=2, pad_w=-1, pad_h=-1), (2, 1, 5, 4))
    yield on_shapes("groups", conv(4, 6, 2, 1, n_group=2), (2, 4, 1, 3), (4, 1, 3))
    yield on_shapes("one-by-one", conv(3, 2, 1, 1), (2, 3, 2, 2))
    yield on_shapes("one-by-one-stride", conv(2, 2, 1, 1, stride_w=2, stride_h=2), (1, 2, 3, 4))
    yield on_shapes("no-bias", conv(1, 2, 2, 2, with_bias=False), (2, 1, 3, 3))
    yield on_shapes("regularized", conv(1, 2, 2, 2, **penalties), (2, 1, 2, 3), (2, 1, 2, 3))
    yield on_shapes("scaled", conv(1, 2, 2, 2, **penalties) | SCALED, (2, 1, 2, 3), (1, 2, 3))

    yield on_shapes("batch", full_conv(2, 2, 3, 2), (2, 2, 2, 2))
    stale = "BigDL adds every earlier batch's bias gradient again, even after zeroGradParameters"
    yield on_shapes("two-batches", full_conv(1, 2, 2, 2), (2, 1, 2, 2), (2, 1, 2, 2), corrected=stale)
    yield on_shapes("single", full_conv(2, 1, 2, 2), (2, 2, 3), (2, 2, 3))
    yield on_shapes("stride-padding", full_conv(2, 1, 4, 3, dw=2, dh=3, pad_w=1, pad_h=1), (2, 2, 2, 2))
    yield on_shapes("adjusted", full_conv(1, 2, 2, 3, dw=3, dh=2, pad_h=1, adj_w=2, adj_h=1), (1, 1, 2, 2))
    yield on_shapes("groups", full_conv(4, 6, 2, 1, n_group=2), (4, 1, 2), (2, 4, 1, 2))
    wrong = "BigDL's weight gradient is wrong for a 1 x 1 kernel"
    yield on_shapes("one-by-one", full_conv(3, 2, 1, 1), (2, 3, 2, 2), corrected=wrong)
    yield on_shapes("no-bias", full_conv(1, 2, 2, 2, no_bias=True), (2, 1, 2, 2), (1, 1, 2, 2))
    yield on_shapes("regularized", full_conv(1, 2, 2, 2, **penalties), (1, 1, 2), (2, 1, 1, 2))
    yield on_shapes("scaled", full_conv(1, 2, 2, 2, **penalties) | SCALED, (1, 1, 2), (2, 1, 1, 2))

    yield on_shapes("batch", temporal(), (2, 5, 2), (1, 4, 2))
    yield on_shapes("single", temporal(), (5, 2), (3, 2))
    yield on_shapes("stride", temporal(stride_w=2), (2, 6, 2), (7, 2))
    yield on_shapes("regularized", temporal(weight_regularizer=L2, bias_regularizer=L1), (2, 4, 2), (4, 2))
    yield on_shapes("scaled", temporal() | SCALED, (2, 4, 2), (4, 2))


def pooling() -> Iterator[Plan]:
    for pool, ceil in (max_pool, {"to_ceil": True}), (average_pool, {"ceil_mode": True}):
        yield on_shapes("batch-then-single", pool(2, 2, 2, 2), (2, 2, 2, 5), (1, 4, 4))
        yield on_shapes("overlapping", pool(3, 2, 1, 2), (1, 1, 4, 5))
        yield on_shapes("padding", pool(3, 2, 2, 1, pad_w=1, pad_h=1), (1, 1, 3, 4))
        yield on_shapes("same", pool(3, 2, 2, 2, pad_w=-1, pad_h=-1), (1, 1, 5, 5), (1, 4, 4))
        yield on_shapes("ceil", pool(2, 3, 2, 2, **ceil), (1, 1, 4, 5))
        yield on_shapes("ceil-padding", pool(2, 3, 2, 2, pad_w=1, pad_h=1, **ceil), (1, 1, 4, 5))
    yield layer("ties", max_pool(2, 2, 1, 1), values([[[1, 1, 0], [1, 1, 1], [0, 1, 1]]]))
    variants: list[tuple[str, Json]] = [
        ("padding-not-counted", {"pad_w": 1, "pad_h": 1, "count_include_pad": False}),
        ("same-not-counted", {"pad_w": -1, "pad_h": -1, "count_include_pad": False}),
        ("undivided", {"divide": False}),
        ("undivided-at-the-edge", {"divide": False, "pad_w": 1, "count_include_pad": False}),
        ("global", {"global_pooling": True}),
    ]
    for name, args in variants:
        yield on_shapes(name, average_pool(3, 2, 2, 2, **args), (2, 1, 3, 4))
    dropped = "BigDL turns ceil_mode off after a forward in which only the height needed it"
    yield on_shapes(
        "ceil-height-only", average_pool(2, 2, 2, 2, ceil_mode=True), (2, 3, 2), corrected=dropped
    )
    empty = "rounding up, BigDL adds a window that holds nothing"
    yield on_shapes("ceil-past-the-image", max_pool(1, 1, 3, 1, to_ceil=True), (1, 2, 3), corrected=empty)
    yield on_shapes("default-stride", spec("SpatialAveragePooling", kw=2, kh=2), (1, 3, 3))
    yield on_shapes("batch-then-single", spec("TemporalMaxPooling", k_w=2), (2, 5, 2), (4, 3))
    yield on_shapes("overlapping", spec("TemporalMaxPooling", k_w=3, d_w=1), (2, 5, 2), (4, 2))


def plans() -> Iterator[Plan]:
    yield from convolutions()
    yield from pooling()
