"""How each layer's constructor arguments and tensors appear in a file. Reading and writing both follow it."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from .description import DataFormat, Penalty
from .schema import OURS

Arguments = dict[str, Any]

INITIAL_TENSORS = ("initWeight", "initBias", "initGradWeight", "initGradBias")
BUFFERS = {"running_mean": "runningMean", "running_var": "runningVar"}


class Field(NamedTuple):
    """One constructor argument: its Scala name, its Python name, and the type stored."""

    attribute: str
    argument: str
    type: type
    default: Any = None
    """Stands in for the attribute in releases that don't write it."""


class Kind(NamedTuple):
    """One layer class."""

    fields: tuple[Field, ...] = ()
    sizes: Callable[[Arguments], dict[str, int]] = lambda _: {}
    """The element count of each parameter, in BigDL's order, and of each buffer."""
    takes_initial_tensors: bool = False
    is_container: bool = False


def _fields(stored: type, **attributes: str) -> tuple[Field, ...]:
    return tuple(Field(attribute, argument, stored) for argument, attribute in attributes.items())


def _layout(attribute: str, argument: str) -> Field:
    return Field(attribute, argument, DataFormat, DataFormat(0))


def _weight_and_bias(weights: int, biases: int, with_bias: bool = True) -> dict[str, int]:
    return {"weight": weights, "bias": biases} if with_bias else {"weight": weights}


def _convolution_sizes(arguments: Arguments, window: int, with_bias: bool) -> dict[str, int]:
    planes = arguments["n_input_plane"] * arguments["n_output_plane"] // max(arguments["n_group"], 1)
    return _weight_and_bias(planes * window, arguments["n_output_plane"], with_bias)


def _normalization_sizes(arguments: Arguments) -> dict[str, int]:
    parameters = ("weight", "bias") if arguments["affine"] else ()
    return dict.fromkeys((*parameters, *BUFFERS), int(arguments["n_output"]))


_INPLACE = _fields(bool, inplace="inplace")
_SIZE = _fields(list, size="size")
_REGULARIZERS = _fields(Penalty, wRegularizer="wRegularizer", bRegularizer="bRegularizer")
_WINDOW = _fields(int, kw="kW", kh="kH", dw="dW", dh="dH", pad_w="padW", pad_h="padH")
_PLANES = _fields(int, n_input_plane="nInputPlane", n_output_plane="nOutputPlane")
_NORMALIZATION = (
    *_fields(int, n_output="nOutput"),
    *_fields(float, eps="eps", momentum="momentum"),
    *_fields(bool, affine="affine"),
)
PACKED_INTEGERS = (*_PLANES, *_WINDOW, *_fields(int, adj_w="adjW", adj_h="adjH", n_group="nGroup"))
"""SpatialFullConvolution stores these as one array."""

TRAINING_SETTINGS = (
    Field(OURS + "frozen", "_frozen", bool, False),
    Field(OURS + "scale_w", "_scale_w", float, 1.0),
    Field(OURS + "scale_b", "_scale_b", float, 1.0),
)
"""Any module has these, and BigDL saves none of them."""

_PLAIN = (
    "CDivTable CMulTable CSubTable Exp GaussianSampler Identity Input Log LogSoftMax Sigmoid Sqrt Square Tanh"
)

KINDS: Mapping[str, Kind] = {
    **dict.fromkeys(_PLAIN.split(), Kind()),
    **dict.fromkeys(("Sequential", "ConcatTable", "ParallelTable", "Model"), Kind(is_container=True)),
    "Concat": Kind(_fields(int, dimension="dimension"), is_container=True),
    "Add": Kind(_fields(int, input_size="inputSize"), lambda a: {"bias": a["input_size"]}),
    "AddConstant": Kind((*_fields(float, constant_scalar="constant_scalar"), *_INPLACE)),
    "BatchNormalization": Kind(_NORMALIZATION, _normalization_sizes, takes_initial_tensors=True),
    "CAdd": Kind((*_SIZE, _REGULARIZERS[1]), lambda a: {"bias": math.prod(a["size"])}),
    "CAddTable": Kind(_INPLACE),
    "CMul": Kind((*_SIZE, _REGULARIZERS[0]), lambda a: {"weight": math.prod(a["size"])}),
    "Dropout": Kind((*_fields(float, init_p="initP"), *_INPLACE, *_fields(bool, scale="scale"))),
    "InferReshape": Kind((*_SIZE, *_fields(bool, batch_mode="batchMode"))),
    "JoinTable": Kind(_fields(int, dimension="dimension", n_input_dims="nInputDims")),
    "LeakyReLU": Kind((*_fields(float, negval="negval"), *_INPLACE)),
    "Linear": Kind(
        (
            *_fields(int, input_size="inputSize", output_size="outputSize"),
            *_fields(bool, with_bias="withBias"),
            *_REGULARIZERS,
        ),
        lambda a: _weight_and_bias(a["input_size"] * a["output_size"], a["output_size"], a["with_bias"]),
        takes_initial_tensors=True,
    ),
    "MulConstant": Kind((*_fields(float, scalar="constant"), *_INPLACE)),
    "Power": Kind(_fields(float, power="power", scale="scale", shift="shift")),
    "ReLU": Kind(_fields(bool, ip="ip")),
    "Reshape": Kind((*_SIZE, *_fields(int, batch_mode="batchMode"))),
    "Scale": Kind(_SIZE, lambda a: dict.fromkeys(("weight", "bias"), math.prod(a["size"]))),
    "Select": Kind(_fields(int, dim="dimension", index="index")),
    "SelectTable": Kind(_fields(int, index="index")),
    "SoftMax": Kind((Field("pos", "pos", int, 1),)),
    "SpatialAveragePooling": Kind(
        (
            *_WINDOW,
            *_fields(bool, global_pooling="globalPooling", ceil_mode="ceilMode"),
            *_fields(bool, count_include_pad="countIncludePad", divide="divide"),
            _layout("format", "format"),
        )
    ),
    "SpatialBatchNormalization": Kind(
        (*_NORMALIZATION, _layout("dataFormat", "data_format")),
        _normalization_sizes,
        takes_initial_tensors=True,
    ),
    "SpatialConvolution": Kind(
        (
            *_PLANES,
            *_fields(int, kernel_w="kernelW", kernel_h="kernelH", stride_w="strideW", stride_h="strideH"),
            *_fields(int, pad_w="padW", pad_h="padH", n_group="nGroup"),
            *_fields(bool, propagate_back="propagateBack", with_bias="withBias"),
            *_REGULARIZERS,
            _layout("format", "data_format"),
        ),
        lambda a: _convolution_sizes(a, a["kernel_w"] * a["kernel_h"], a["with_bias"]),
        takes_initial_tensors=True,
    ),
    "SpatialFullConvolution": Kind(
        (*PACKED_INTEGERS, *_fields(bool, no_bias="noBias"), *_REGULARIZERS),
        lambda a: _convolution_sizes(a, a["kw"] * a["kh"], not a["no_bias"]),
    ),
    "SpatialMaxPooling": Kind((*_WINDOW, *_fields(bool, to_ceil="ceil_mode"), _layout("format", "format"))),
    "Squeeze": Kind(),
    "TemporalConvolution": Kind(
        (
            *_fields(int, input_frame_size="inputFrameSize", output_frame_size="outputFrameSize"),
            *_fields(int, kernel_w="kernelW", stride_w="strideW"),
            *_fields(bool, propagate_back="propagateBack"),
            *_fields(Penalty, weight_regularizer="wRegularizer", bias_regularizer="bRegularizer"),
        ),
        lambda a: _weight_and_bias(
            a["input_frame_size"] * a["output_frame_size"] * a["kernel_w"], a["output_frame_size"]
        ),
        takes_initial_tensors=True,
    ),
    "TemporalMaxPooling": Kind(_fields(int, k_w="kW", d_w="dW")),
    "View": Kind((*_fields(list, sizes="sizes"), Field(OURS + "num_input_dims", "num_input_dims", int, 0))),
    "ops.TruncatedNormal": Kind(
        (
            *_fields(float, mean="mean", stddev="stddev"),
            *_fields(int, seed="seed"),
            Field(OURS + "truncate", "truncate", bool, False),
        )
    ),
}
