"""Convolution and pooling."""

from typing import Any, NamedTuple

from .. import bugs
from ..plan import FLOAT32, FLOAT64, FLOATS, Draw, Json, Plan, spec, values
from .dice import Dice, makes, penalties, perhaps_scaled, some, trial, with_start

KEPT: dict[str, list[int]] = {
    "SpatialConvolution": [83],
    "SpatialSeparableConvolution": [28, 1020],
    "SpatialConvolutionMap": [65, 1055, 1070],
    "SpatialFullConvolution": [1064],
    "LocallyConnected2D": [1037, 101002],
    "SpatialDilatedConvolution": [101010],
    "VolumetricFullConvolution": [55],
    "SpatialMaxPooling": [20],
    "VolumetricAveragePooling": [31],
}


class Geometry(NamedTuple):
    """By the axis's letter."""

    kernel: dict[str, int]
    stride: dict[str, int]
    pad: dict[str, int]
    size: list[int]

    def overpadded(self) -> str | None:
        return bugs.CUTS_A_COLUMN if self.pad["w"] >= self.kernel["w"] and self.stride["w"] == 1 else None

    def unfitting(self) -> str | None:
        sizes = zip(self.size, self.pad.values(), self.kernel.values(), strict=True)
        return bugs.NO_FIT if any(size + 2 * pad < kernel for size, pad, kernel in sizes) else None

    def arguments(self, kernel: str, stride: str, pad: str = "pad_") -> Json:
        """Under these prefixes. Some defaults are left out."""
        given = {stride + axis: n for axis, n in self.stride.items()} | {
            pad + axis: n for axis, n in self.pad.items() if n
        }
        return {kernel + axis: n for axis, n in self.kernel.items()} | given


def geometry(dice: Dice, axes: str, pools: bool = False, may_be_same: bool = True) -> Geometry:
    largest = 3 if len(axes) < 3 else 2
    kernel = {axis: dice.between(1, largest + pools) for axis in axes}
    pad = {axis: dice.between(0, kernel[axis] // 2 if pools else 2) * dice.flag() for axis in axes}
    least = [max(kernel[axis] - 2 * pad[axis] - dice.flag(0.1), 1) for axis in axes]
    size = [*(dice.between(each, each + largest) for each in least[:-1]), dice.length(least[-1])]
    pad = dict.fromkeys(axes, -1) if may_be_same and dice.flag(0.2) else pad
    return Geometry(kernel, {axis: dice.pick(1, 1, 2, 3) for axis in axes}, pad, size)


def images(dice: Dice, planes: int, size: list[int], is_last: bool = False) -> Draw:
    return dice.values(*dice.perhaps_batched(*([*size, planes] if is_last else [planes, *size])))


def without_ones(arguments: Json, prefix: str) -> Json:
    return {name: value for name, value in arguments.items() if not (name.startswith(prefix) and value == 1)}


def weighted(dice: Dice, op: str, args: Json, x: object, initializes: bool = True, **reasons: Any) -> Plan:
    plan = trial(dice, perhaps_scaled(dice, spec(op, **args)), x, **reasons)
    return plan if plan.corrected == bugs.NO_FIT else with_start(dice, plan, initializes)


@makes("SpatialConvolution", "SpatialShareConvolution", "LocallyConnected2D")
def convolution(op: str, dice: Dice) -> Plan:
    windows, is_last = geometry(dice, "hw"), op != "SpatialShareConvolution" and dice.flag(0.3)
    groups = 1 if is_last or op == "LocallyConnected2D" else dice.pick(1, 1, 2)
    inputs, outputs = groups * dice.between(1, 2), groups * dice.between(1, 2)
    args = {"n_input_plane": inputs, "n_output_plane": outputs} | without_ones(
        windows.arguments("kernel_", "stride_"), "stride"
    )
    args |= some(dice, with_bias=dice.flag()) | penalties(dice, "wRegularizer", "bRegularizer")
    args |= ({"data_format": "NHWC"} if is_last else {}) | ({"n_group": groups} if groups > 1 else {})
    if op == "LocallyConnected2D":
        args |= {"input_height": windows.size[0], "input_width": windows.size[1]}
    x = images(dice, inputs, windows.size, is_last)
    one_image = is_last and len(x.shape) == 3 and bugs.ONE_IMAGE_LAST
    is_local = op == "LocallyConnected2D"
    again = is_local and "bRegularizer" in args and bugs.EARLIER_BIAS
    corrected = (-1 not in windows.pad.values() and windows.unfitting()) or windows.overpadded()
    return weighted(dice, op, args, x, not is_local, corrected=corrected, backward=one_image, again=again)


@makes("SpatialSeparableConvolution")
def separable(op: str, dice: Dice) -> Plan:
    windows, is_last, inputs = geometry(dice, "hw"), dice.flag(0.4), dice.size()
    args: Json = {
        "n_input_channel": inputs,
        "n_output_channel": dice.size(),
        "depth_multiplier": dice.between(1, 2),
    }
    args |= without_ones(windows.arguments("kernel_", "stride_"), "stride") | some(
        dice, with_bias=dice.flag()
    )
    args |= penalties(dice, "w_regularizer", "b_regularizer", "p_regularizer") | (
        {"data_format": "NHWC"} if is_last else {}
    )
    return weighted(
        dice,
        op,
        args,
        images(dice, inputs, windows.size, is_last),
        False,
        corrected=windows.overpadded(),
        scaled=bugs.DEAF_TO_SCALE,
    )


@makes("SpatialDilatedConvolution")
def dilated(op: str, dice: Dice) -> Plan:
    windows, inputs, gaps = geometry(dice, "hw"), dice.between(1, 2), [dice.size(), dice.between(1, 4)]
    size = [
        each + (gap - 1) * (kernel - 1)
        for each, gap, kernel in zip(windows.size, gaps, windows.kernel.values(), strict=True)
    ]
    args = windows.arguments("k", "d") | {"dilation_h": gaps[0], "dilation_w": gaps[1]}
    args = without_ones(args, "d") | {"n_input_plane": inputs, "n_output_plane": dice.between(1, 2)}
    return weighted(
        dice,
        op,
        args | penalties(dice, "wRegularizer", "bRegularizer"),
        images(dice, inputs, size),
        corrected=windows.unfitting(),
    )


@makes("SpatialConvolutionMap")
def mapped(op: str, dice: Dice) -> Plan:
    windows, inputs, outputs = geometry(dice, "hw", may_be_same=False), dice.size(), dice.size()
    table = [
        [inputs, outputs],
        *([dice.between(1, inputs), each] for each in range(1, outputs + 1)),
    ]
    windows.stride["w"] = windows.stride[dice.pick("h", "h", "w")]
    args = without_ones(windows.arguments("k", "d"), "d") | {"conn_table": values(table)}
    size = [each + 2 * pad for each, pad in zip(windows.size, windows.pad.values(), strict=True)]
    args |= penalties(dice, "wRegularizer", "bRegularizer")
    crossed = args.get("dw") != args.get("dh") and bugs.CROSSED_STRIDES
    left_over = (size[1] - windows.kernel["w"]) % windows.stride["w"] and bugs.SHORT_ROWS
    x = images(dice, inputs, size)
    return weighted(dice, op, args, x, False, corrected=crossed, backward=left_over, dtypes=FLOAT64)


@makes("VolumetricConvolution")
def volumetric(op: str, dice: Dice) -> Plan:
    windows, inputs = geometry(dice, "thw"), dice.between(1, 2)
    args = {"n_input_plane": inputs, "n_output_plane": dice.between(1, 2)} | without_ones(
        windows.arguments("k_", "d_"), "d_"
    )
    args |= some(dice, with_bias=dice.flag()) | penalties(dice, "wRegularizer", "bRegularizer")
    return weighted(dice, op, args, images(dice, inputs, windows.size), scaled=bugs.DEAF_TO_SCALE)


@makes("SpatialFullConvolution", "VolumetricFullConvolution")
def full(op: str, dice: Dice) -> Plan:
    axes, groups = "hw" if op.startswith("Spatial") else "thw", dice.pick(1, 1, 2)
    windows, inputs = geometry(dice, axes, pools=True, may_be_same=False), groups * dice.between(1, 2)
    args = {"n_input_plane": inputs, "n_output_plane": groups * dice.between(1, 2)} | without_ones(
        windows.arguments("k", "d"), "d"
    )
    args |= {f"adj_{axis}": dice.between(0, windows.stride[axis] - 1) for axis in axes if dice.flag()}
    args |= (
        some(dice, no_bias=dice.flag())
        | penalties(dice, "wRegularizer", "bRegularizer")
        | ({"n_group": 2} if groups > 1 else {})
    )
    x = images(dice, inputs, [dice.between(1, 2) for _ in axes])
    target = Draw(tuple(dice.between(4, 6) for _ in axes), decimals=0)
    dtypes = dice.pick(FLOAT32, FLOAT64, FLOAT64) if len(axes) == 3 else FLOATS
    crossed = dtypes == FLOAT32 and bugs.CROSSED_AXES
    given = [x, target] if dice.flag(0.25) else x
    pointwise = groups > 1 and {*windows.kernel.values(), *windows.stride.values()} == {1} and bugs.FULL_BIAS
    return weighted(
        dice, op, args, given, corrected=crossed or pointwise, backward=bugs.FULL_BIAS, dtypes=dtypes
    )


@makes("TemporalConvolution", "LocallyConnected1D", "TemporalMaxPooling")
def temporal(op: str, dice: Dice) -> Plan:
    kernel, size = dice.size(), dice.length()
    x = dice.values(*dice.perhaps_batched(frames := dice.between(kernel, kernel + 4), size))
    if op == "TemporalMaxPooling":
        return trial(dice, spec(op, k_w=kernel, d_w=dice.pick(-1, 1, 2, 3)), x)
    args = {"input_frame_size": size, "output_frame_size": dice.size(), "kernel_w": kernel} | some(
        dice, stride_w=dice.size()
    )
    args |= penalties(dice, "weight_regularizer", "bias_regularizer")
    if op == "TemporalConvolution":
        return weighted(dice, op, args, x)
    return weighted(dice, op, args | {"n_input_frame": frames}, x, corrected=bugs.LAST_FRAME)


@makes("SpatialMaxPooling", "SpatialAveragePooling", "VolumetricMaxPooling", "VolumetricAveragePooling")
def pooling(op: str, dice: Dice) -> Plan:
    is_spatial, ceil = op.startswith("Spatial"), op != "VolumetricMaxPooling" and dice.flag(0.4)
    windows = geometry(dice, "hw" if is_spatial else "thw", True, is_spatial)
    is_last = is_spatial and dice.flag(0.3)
    args = windows.arguments(*(("k", "d") if is_spatial else ("k_", "d_"))) | (
        {"format": "NHWC"} if is_last else {}
    )
    args |= {"to_ceil" if op == "SpatialMaxPooling" else "ceil_mode": True} if ceil else {}
    args |= some(dice, count_include_pad=dice.flag()) if "Average" in op else {}
    if op == "SpatialAveragePooling":
        args = without_ones(args, "d") | some(dice, divide=dice.flag(0.7), global_pooling=dice.flag(0.2))
    return trial(
        dice, spec(op, **args), images(dice, dice.between(1, 2), windows.size, is_last), ceil and bugs.OUTSIDE
    )
