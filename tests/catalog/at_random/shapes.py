"""Layers that rearrange, repeat, reduce and resize."""

import math

from .. import bugs
from ..plan import FLOAT32, Json, Plan, indices, spec, values
from .dice import Dice, makes, some, trial

KEPT: dict[str, list[int]] = {
    "Unsqueeze": [12, 101001],
    "Squeeze": [101005],
    "Min": [101004],
    "Sum": [1012],
    "ResizeBilinear": [101000, 101004],
}


def dimension(dice: Dice, rank: int, may_be_negative: bool = True) -> int:
    return dice.between(1, rank) - (rank + 1) * (may_be_negative and dice.flag(0.3))


@makes("Reshape", "View", "InferReshape")
def reshaping(op: str, dice: Dice) -> Plan:
    sample = dice.shape(1, 3)
    sizes = dice.pick(list(sample[::-1]), [math.prod(sample)], [1, *sample])
    x = dice.values(*dice.perhaps_batched(*sample))
    if op == "View":
        return trial(dice, spec(op, sizes=sizes), x)
    if op == "InferReshape":
        sizes = dice.pick([-1, *sizes[1:]], [0, -1], [*sizes[:-1], -1])
    return trial(dice, spec(op, size=sizes, **some(dice, batch_mode=len(x.shape) > len(sample))), x)


@makes("Squeeze", "Unsqueeze", "Transpose", "Select", "Narrow", "Reverse", "Tile", "Replicate", "ExpandSize")
def along_a_dimension(op: str, dice: Dice) -> Plan:
    rank = len(shape := dice.shape(1 + (op in ("Select", "Squeeze"))))
    axis = dimension(dice, rank, op in ("Select", "Narrow"))
    size, sample_rank = shape[axis - (axis > 0)], dice.between(max(rank - 1, 1), rank)
    offset = dice.between(1, size)
    args: Json = {
        "Squeeze": {"dim": axis} | (some(dice, num_input_dims=rank - 1) if axis < rank else {}),
        "Unsqueeze": {
            "pos": dice.pick(axis, axis - sample_rank, [dice.between(1, sample_rank + 1) for _ in "ab"])
        }
        | some(dice, num_input_dims=sample_rank),
        "Transpose": {
            "permutations": [[dimension(dice, rank, False) for _ in "ab"] for _ in range(dice.size())]
        },
        "Select": {"dim": axis, "index": dimension(dice, size)},
        "Narrow": {"dimension": axis, "offset": offset}
        | some(dice, length=dimension(dice, size - offset + 1)),
        "Reverse": some(dice, dimension=axis),
        "Tile": some(dice, dim=axis, copies=dice.size(2)),
        "Replicate": {"n_features": dice.size()} | some(dice, dim=axis, n_dim=sample_rank),
        "ExpandSize": {"sizes": [dice.size() if each == 1 else dice.pick(each, -1) for each in shape]},
    }
    faults = {"Tile": {"backward": bugs.TILE_GRADIENT}, "Unsqueeze": {"again": bugs.KEEPS_THE_LAST}}
    return trial(dice, spec(op, **args[op]), dice.values(*shape), **faults.get(op, {}))


@makes("Sum", "Mean", "Max", "Min", "SplitTable", "BifurcateSplitTable")
def reducing(op: str, dice: Dice) -> Plan:
    sample = dice.shape(1 + op.endswith("Table"), 3)
    axis, is_told = dimension(dice, len(sample), op != "BifurcateSplitTable"), dice.flag()
    if op == "BifurcateSplitTable":
        return trial(dice, spec(op, dimension=axis), dice.values(*(size + 1 for size in sample)))
    names = ("dim", "num_input_dims") if op in ("Max", "Min") else ("dimension", "n_input_dims")
    args: dict[str, object] = {names[0]: axis} if op in ("Max", "SplitTable") or dice.flag(0.8) else {}
    args |= {names[1]: len(sample)} if is_told else {}
    args |= some(dice, squeeze=dice.flag()) if op in ("Sum", "Mean") else {}
    args |= some(dice, size_average=dice.flag()) if op == "Sum" else {}
    x = dice.values(*(dice.perhaps_batched(*sample) if is_told else sample))
    return trial(
        dice, spec(op, **args), x, op in ("Sum", "Mean") and is_told and axis < 0 and bugs.LAST_FROM_THE_END
    )


@makes("Index", "MaskedSelect")
def choosing(op: str, dice: Dice) -> Plan:
    x = dice.values(*dice.shape())
    if op == "MaskedSelect":
        return trial(
            dice,
            spec(op),
            [x, values([dice.flag() for _ in range(math.prod(x.shape))]).reshape(x.shape)],
            again=bugs.KEEPS_THE_LAST,
        )
    axis = dimension(dice, len(x.shape), False)
    return trial(
        dice,
        spec(op, dimension=axis),
        [x, indices(dice.length(), highest=x.shape[axis - 1])],
        again=len(x.shape) == 1 and bugs.KEEPS_THE_LAST,
    )


@makes("Padding", "SpatialZeroPadding")
def padding(op: str, dice: Dice) -> Plan:
    if op == "SpatialZeroPadding":
        pads = {f"pad_{side}": dice.between(-1, 2) for side in ("left", "right", "top", "bottom")}
        return trial(
            dice,
            spec(op, **pads),
            dice.values(*dice.perhaps_batched(dice.size(), dice.size(2), dice.length(2))),
        )
    sample = dice.shape(1, 3)
    axis = dimension(dice, len(sample), False)
    args = some(dice, value=dice.number(), n_index=dice.between(1, sample[axis - 1] + 1))
    module = spec(op, dim=axis, pad=dice.between(-2, 2), n_input_dim=len(sample), **args)
    return trial(dice, module, dice.values(*dice.perhaps_batched(*sample)))


@makes("Cropping2D", "Cropping3D")
def cropping(op: str, dice: Dice) -> Plan:
    names, layouts = ["heightCrop", "widthCrop"], ("NCHW", "NHWC")
    if op == "Cropping3D":
        names, layouts = ["dim1Crop", "dim2Crop", "dim3Crop"], ("channel_first", "channel_last")
    crops = {name: [dice.between(0, 1), dice.between(0, 1)] for name in names}
    module = spec(op, **crops, **some(dice, data_format=dice.pick(*layouts)))
    return trial(
        dice, module, dice.values(dice.between(1, 2), *(dice.between(2, 4) for _ in names), dice.length(3))
    )


@makes("UpSampling1D", "UpSampling2D", "UpSampling3D", "ResizeBilinear")
def resizing(op: str, dice: Dice) -> Plan:
    layout = some(dice, data_format=dice.pick("NCHW", "NHWC"))
    if op == "ResizeBilinear":
        args = {"output_height": dice.between(1, 5), "output_width": dice.length()} | some(
            dice, align_corner=dice.flag()
        )
        return trial(dice, spec(op, **args, **layout), dice.values(*dice.shape(4, 4)), dtypes=FLOAT32)
    axes = int(op[-2])
    factors = [dice.between(1, 5 - axes) for _ in range(axes)]
    args = {"length": factors[0]} if axes == 1 else {"size": factors} | (layout if axes == 2 else {})
    return trial(
        dice, spec(op, **args), dice.values(*[dice.between(1, 2) for _ in range(axes + 1)], dice.length())
    )
