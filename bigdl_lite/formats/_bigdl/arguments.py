"""Translate between a layer's declared arguments and its attributes in a file."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bigdl_lite import nn
from bigdl_lite._engine.declarations import REQUIRED, Argument, camel_case

from .description import (
    MAX_DIMENSIONS,
    NULL_TENSOR,
    DataFormat,
    Float32,
    Layer,
    Null,
    Penalty,
    Shape,
    StoredTensor,
)
from .schema import MAX_INT32, OURS, DataType

NULL_MODULE, NULL_ARRAY, NULL_REGULARIZER = map(Null, (DataType.MODULE, DataType.ARRAY, DataType.REGULARIZER))
_LAYOUTS = ("NCHW", "NHWC")
REGULARIZERS: tuple[Any, ...] = (nn.L1L2Regularizer, nn.L1Regularizer, nn.L2Regularizer)
_PLAIN: dict[str, type] = {
    "int": int,
    "float": float,
    "float32": Float32,
    "bool": bool,
    "text": str,
    "list": list,
}


def key_of(argument: Argument) -> str:
    """Its attribute's name in a file."""
    if argument.scala is None:
        return camel_case(argument.attribute)
    return argument.scala or OURS + argument.name


def read(attributes: dict[str, Any], key: str, kind: type, if_absent: Any = REQUIRED) -> Any:
    """One attribute, checked against the type that BigDL gives it."""
    if key not in attributes:
        if if_absent is REQUIRED:
            raise ValueError(f"its attribute {key} is missing")
        return if_absent
    value = attributes[key]
    fits = type(value) is kind
    if not fits or (isinstance(value, list) and any(type(item) is not int for item in value)):
        raise ValueError(f"its attribute {key} has the wrong type")
    if isinstance(value, list) and len(value) > MAX_DIMENSIONS:
        raise ValueError(f"its attribute {key} has more than {MAX_DIMENSIONS} dimensions")
    if isinstance(value, Shape) and not value.is_sound():
        raise ValueError(f"its attribute {key} is not a shape of up to {MAX_DIMENSIONS} positive sizes")
    return value


def penalty_of(regularizer: Any) -> Penalty:
    if type(regularizer) not in REGULARIZERS:
        raise ValueError(f"a BigDL file has no way to hold its regulariser, a {type(regularizer).__name__}")
    return Penalty(REGULARIZERS.index(type(regularizer)), regularizer.l1, regularizer.l2)


def regularizer_of(penalty: Penalty) -> Any:
    kind, l1, l2 = penalty
    if kind not in range(len(REGULARIZERS)):
        raise ValueError(f"its regulariser is of the unknown kind {kind}")
    return REGULARIZERS[kind](*([l1, l2], [l1], [l2])[kind])


def read_argument(attributes: dict[str, Any], argument: Argument, build: Callable[[Layer], nn.Module]) -> Any:
    """The value to construct a layer with. Tensors get their numbers later, with the weights."""
    key = key_of(argument)
    if argument.kind == "tensor" or attributes.get(key) in (NULL_MODULE, NULL_REGULARIZER):
        return None
    if argument.default is None and attributes.get(key) == NULL_ARRAY:
        return None
    match argument.kind:
        case "regularizer":
            return regularizer_of(read(attributes, key, Penalty))
        case "layout":
            return _LAYOUTS[bool(read(attributes, key, DataFormat, DataFormat(0)).code)]
        case "constant":
            return np.broadcast_to(1, read(attributes, key, StoredTensor).shape)
        case "module":
            return build(read(attributes, key, Layer))
        case "modules":
            return list(map(build, read(attributes, key, tuple)))
    return read(attributes, key, _PLAIN[argument.kind], argument.if_absent)


def stored(argument: Argument, value: Any, capture: Callable[[nn.Module], Layer]) -> Any:
    """The reverse of `read_argument`."""
    match argument.kind:
        case "tensor":
            return NULL_TENSOR
        case "regularizer" if value is None:
            return NULL_REGULARIZER
        case "regularizer":
            return penalty_of(value)
        case "layout":
            return DataFormat(_LAYOUTS.index(value))
        case "module":
            return NULL_MODULE if value is None else capture(value)
        case "modules":
            return tuple(map(capture, value))
        case "list" if value is None:
            return NULL_ARRAY
        case "int" | "list" if any(not -MAX_INT32 - 1 <= item <= MAX_INT32 for item in np.ravel(value)):
            raise ValueError(f"its {argument.name} doesn't fit the 32 bits that BigDL gives it")
    return _PLAIN[argument.kind](value)
