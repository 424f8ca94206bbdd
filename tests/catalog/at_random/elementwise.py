"""Layers that keep their input's shape."""

import math
import sys

from .. import bugs
from ..example import NOT_IN_BIGDL
from ..plan import FLOAT32, FLOATS, UNSUMMED, Draw, Plan, forward_only, layer, positive, spec, values
from .dice import Dice, makes, penalties, perhaps_scaled, some, trial, with_start

KEPT: dict[str, list[int]] = {
    "CAdd": [23, 2020, 2051],
    "CMul": [28],
    "Normalize": [123],
    "LayerNormalization": [12],
    "SpatialCrossMapLRN": [6],
    "SpatialContrastiveNormalization": [1002],
    "SpatialDivisiveNormalization": [2057],
    "HardTanh": [101007],
    "PReLU": [101009, 101023],
}


@makes("ReLU", "Tanh", "Sigmoid", "HardSigmoid", "SoftSign", "Exp", "Square", "Abs", "Negative", "ReLU6")
@makes("TanhShrink", "LogSigmoid", "Identity", "Contiguous", "Echo", "SoftMax", "SoftMin")
def plain(op: str, dice: Dice) -> Plan:
    x = dice.values(*dice.shape())
    return trial(dice, spec(op), Draw(x.shape, -8, 8, x.decimals) if op in ("ReLU6", "HardSigmoid") else x)


@makes("LogSoftMax")
def of_rows(op: str, dice: Dice) -> Plan:
    return trial(dice, spec(op), dice.values(*dice.shape(1, 2)))


@makes("Log", "Sqrt", "NegativeEntropyPenalty", "Power")
def of_positives(op: str, dice: Dice) -> Plan:
    args = some(dice, beta=dice.number()) if op == "NegativeEntropyPenalty" else {}
    if op == "Power":
        args = {"power": dice.number(-3, 3)} | some(
            dice, scale=dice.number(0.125, 2), shift=dice.number(0, 1)
        )
    return trial(dice, spec(op, **args), positive(*dice.shape()))


@makes(
    "LeakyReLU",
    "ELU",
    "HardTanh",
    "Clamp",
    "Threshold",
    "BinaryThreshold",
    "HardShrink",
    "SoftShrink",
    "RReLU",
)
@makes("SoftPlus", "AddConstant", "MulConstant", "GradientReversal", "L1Penalty", "ActivityRegularization")
@makes("Dropout", "GaussianNoise", "GaussianDropout")
def with_numbers(op: str, dice: Dice) -> Plan:
    a, b, whole = dice.number(), dice.number(), float(dice.between(-2, 2))
    required: dict[str, dict[str, object]] = {
        "Clamp": {"min": int(whole), "max": int(whole) + dice.between(1, 3)},
        "AddConstant": {"constant_scalar": a},
        "MulConstant": {"scalar": a},
        "L1Penalty": {"l1weight": dice.between(-1, 3)},
        "GaussianNoise": {"stddev": abs(a)},
        "GaussianDropout": {"rate": dice.number(0, 0.875)},
    }
    optional: dict[str, dict[str, object]] = {
        "LeakyReLU": {"negval": a},
        "ELU": {"alpha": abs(a)},
        "HardTanh": {"min_value": -abs(whole), "max_value": dice.pick(2.0, abs(a) + 0.125)},
        "Threshold": {"th": dice.pick(a, whole), "v": b},
        "BinaryThreshold": {"th": dice.pick(a, whole)},
        "RReLU": {"lower": dice.pick(0.0625, 0.25), "upper": dice.number(0.375, 2)},
        "SoftPlus": {"beta": dice.number(0.125, 3)},
        "L1Penalty": {"size_average": dice.flag(), "provide_output": dice.flag()},
        "ActivityRegularization": {"l1": a, "l2": b},
        "Dropout": {"init_p": dice.number(0, 0.875), "scale": dice.flag()},
        **{
            name: {"the_lambda": dice.pick(a, abs(whole))}
            for name in ("HardShrink", "SoftShrink", "GradientReversal")
        },
    }
    module = spec(op, **required.get(op, {}), **some(dice, **optional.get(op, {})))
    return trial(
        dice, module, dice.values(*dice.shape()), backward=op == "GaussianDropout" and bugs.DRAWS_AGAIN
    )


@makes("SpatialDropout1D", "SpatialDropout2D", "SpatialDropout3D")
def channel_dropout(op: str, dice: Dice) -> Plan:
    rank = int(op[-2]) + 1
    layout = some(dice, data_format=dice.pick("NCHW", "NHWC")) if rank > 2 else {}
    module = spec(op, **some(dice, init_p=dice.number(0, 1)), **layout)
    return trial(dice, module, dice.values(*dice.perhaps_batched(*dice.shape(rank, rank))))


@makes("TruncatedNormal")
def noise(op: str, dice: Dice) -> Plan:
    module = spec(op, truncate=False, **some(dice, mean=dice.number(), stddev=dice.number(0, 2)))
    return layer("", module, forward_only(values(dice.shape()).astype("int32")), seeded=True)


@makes("PReLU", "SReLU", "Mul", "Add")
def with_weights(op: str, dice: Dice) -> Plan:
    shape = dice.shape(2 if op in ("SReLU", "Add") else 1)
    axes = [axis for axis in range(1, len(shape)) if dice.flag(0.3)]
    args = {
        "PReLU": some(dice, n_output_plane=shape[1 - len(shape) % 2]),
        "SReLU": {"input_shape": list(shape[1:]), "share_axes": axes or None},
        "Add": {"input_size": math.prod(shape[dice.flag(0.8) :])},
    }
    module = perhaps_scaled(dice, spec(op, **args.get(op, {})))
    drifts = op == "SReLU" and bugs.SRELU_DRIFTS
    x = dice.values(*shape)
    x = Draw(shape, -3, 3, 6) if drifts else x  # off the right threshold, which each type rounds its own way
    return with_start(dice, trial(dice, module, x, backward=drifts, again=drifts), op != "SReLU")


@makes("CAdd", "CMul", "Scale")
def scaling(op: str, dice: Dice) -> Plan:
    shape = dice.shape(2)
    if dice.flag():
        shape = (shape[-1],) * len(shape) if shape[-1] < 4 else shape
    first, kept = dice.between(0, 1), dice.between(0, len(shape) - 1)
    size = [size if axis == kept or dice.flag(0.25) else 1 for axis, size in enumerate(shape)][first:]
    size = dice.pick(size, size, size[: dice.between(1, len(size))], [*size, 1])
    names = {"CAdd": ["bRegularizer"], "CMul": ["wRegularizer"], "Scale": []}[op]
    module = perhaps_scaled(dice, spec(op, size=size, **penalties(dice, *names)))
    long = [axis for axis, each in enumerate(size) if each > 1]
    is_off = op != "CMul" and len(long) == 1 and 0 < long[0] < len(shape) and shape[long[0]] != size[long[0]]
    misplaced = (len(size) > len(shape) and bugs.SAMPLE_AS_BATCH) or (is_off and bugs.BEFORE_THE_BATCH)
    plan = trial(dice, module, dice.values(*shape), misplaced, backward=op == "Scale" and UNSUMMED)
    return with_start(dice, plan, op != "Scale")


@makes("BatchNormalization", "SpatialBatchNormalization")
def batch_norm(op: str, dice: Dice) -> Plan:
    shape = dice.size(4), dice.length()
    args = some(dice, eps=dice.number(0.125, 1), momentum=dice.number(0, 1), affine=dice.flag())
    is_last = op == "BatchNormalization" or dice.flag(0.3)
    if op != "BatchNormalization":
        args |= {"data_format": "NHWC"} if is_last else {}
        shape = (dice.size(2), dice.size(2), dice.size(2), dice.length())  # type: ignore[assignment]
    module = perhaps_scaled(dice, spec(op, n_output=shape[-1 if is_last else 1], **args))
    plan = trial(dice, module, Draw(shape), dtypes=FLOAT32 if "data_format" in args else FLOATS)
    return with_start(dice, plan)


@makes("Normalize", "NormalizeScale", "LayerNormalization")
def norms(op: str, dice: Dice) -> Plan:
    if op == "LayerNormalization":
        shape = (*dice.shape(1, 2), dice.length(3))
        return with_start(
            dice, trial(dice, spec(op, hidden_size=shape[-1]), Draw(shape), again=bugs.OVERWRITES)
        )
    rank, p = dice.pick(1, 2, 2, 4), dice.pick(1.0, 1.5, 2.0, 2.0, 3.0, 4.0, sys.float_info.max)
    shape, args = dice.shape(rank, rank), some(dice, eps=dice.pick(1e-3, 0.25))
    x = Draw(shape, -3, 3, 0) if args and dice.flag(0.3) else Draw(shape)
    if op == "Normalize":
        return trial(dice, spec(op, p=p, **args), x, backward=p > 4 and bugs.NOT_THE_SIGN)
    size = [size if axis == min(rank - 1, 1) else 1 for axis, size in enumerate(shape)]
    module = spec(op, p=p, scale=dice.number(), size=size, **args, **penalties(dice, "w_regularizer"))
    return with_start(dice, trial(dice, module, x, backward=bugs.SCALES_FIRST))


@makes("SpatialCrossMapLRN", "SpatialWithinChannelLRN")
def response(op: str, dice: Dice) -> Plan:
    args = some(dice, size=dice.pick(1, 3, 5, 7), alpha=dice.number(0, 2), beta=dice.number(0, 1))
    if op == "SpatialWithinChannelLRN":
        return trial(
            dice,
            spec(op, **args),
            dice.values(*dice.perhaps_batched(dice.size(), dice.size(3), dice.length(3))),
        )
    args |= some(dice, k=dice.number(0.5, 2)) | ({"data_format": "NHWC"} if dice.flag(0.3) else {})
    x = dice.values(dice.size(), dice.length(3), dice.size(), dice.length(3))
    is_last = "data_format" in args
    return trial(
        dice,
        spec(op, **args),
        x,
        backward=is_last and bugs.NAN_AT_ZERO,
        dtypes=FLOAT32 if is_last else FLOATS,
    )


@makes("SpatialSubtractiveNormalization", "SpatialDivisiveNormalization", "SpatialContrastiveNormalization")
def local(op: str, dice: Dice) -> Plan:
    sizes, planes = [dice.pick(1, 3, 3, 5) for _ in range(dice.pick(1, 2, 2))], dice.size()
    # Centred among too few neighbours, the output is constant, and its gradient is amplified rounding errors.
    least = 3 if op == "SpatialContrastiveNormalization" else 2
    is_lone = math.prod(sizes) == 1
    planes = 1 if is_lone and least == 3 else planes
    kernel = values([dice.number(0.125, 2) for _ in range(math.prod(sizes))]).reshape(sizes)
    args = some(dice, kernel=kernel) | ({"n_input_plane": planes} if planes > 1 else {})
    if op != "SpatialSubtractiveNormalization":
        args |= some(dice, thresval=dice.number(0.5, 2)) | some(dice, threshold=dice.pick(0.51, 1.13))
    x = Draw(dice.perhaps_batched(planes, dice.size(least), dice.length(least)))
    return trial(dice, spec(op, **args), x, backward=is_lone and bugs.ROOT_OF_ZERO)


@makes("GELU", "SiLU", "HardSwish")
def gated(op: str, dice: Dice) -> Plan:
    args = some(dice, approximate=dice.pick("none", "tanh", "tanh")) if op == "GELU" else {}
    x = dice.values(*dice.shape())
    return trial(dice, spec(op, **args), Draw(x.shape, -6, 6, x.decimals), defined=NOT_IN_BIGDL)


@makes("GroupNorm")
def group_norm(op: str, dice: Dice) -> Plan:
    groups = dice.size()
    shape = (
        dice.size(),
        groups * dice.size(3),
        *dice.pick((), (dice.length(),), (dice.size(), dice.length())),
    )
    args = some(dice, eps=dice.number(0.125, 1), affine=dice.flag())
    module = perhaps_scaled(dice, spec(op, num_groups=groups, num_channels=shape[1], **args))
    return trial(dice, module, Draw(shape), defined=NOT_IN_BIGDL)
