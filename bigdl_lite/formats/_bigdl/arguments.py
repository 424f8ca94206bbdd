"""Translate between a layer's attributes in a file and its Python constructor's arguments."""

from typing import Any

import numpy as np

from .catalog import INITIAL_TENSORS, KINDS, PACKED_INTEGERS, Arguments, Field
from .description import MAX_DIMENSIONS, NULL_TENSOR, DataFormat, Layer, Null, Penalty, printable
from .schema import MAX_INT32, OURS, DataType

_BATCH_MODES = (None, False, True)  # Reshape's, by their number in a file
_UNSET = -(2**31)
_NULL_REGULARIZER, _NULL_ARRAY = Null(DataType.REGULARIZER), Null(DataType.ARRAY)


def what_we_lack(layer: Layer) -> str | None:
    """The name of the layer, or of its option, if we don't have it."""
    if layer.kind not in KINDS:
        return printable(layer.kind)
    if any(isinstance(value, DataFormat) and value.code for value in layer.attributes.values()):
        return f"{layer.kind} (NHWC)"
    if layer.wiring and "sharedWeight" in layer.attributes:
        return "Model (TensorFlow variables)"
    return None


def read_field(attributes: dict[str, Any], field: Field) -> Any:
    """One attribute, checked against the type that BigDL gives it."""
    value = attributes.get(field.attribute, field.default)
    if value is None:
        raise ValueError(f"its attribute {field.attribute} is missing")
    if field.type is Penalty and value == _NULL_REGULARIZER:
        return None
    if type(value) is not field.type or (
        isinstance(value, list) and any(type(item) is not int for item in value)
    ):
        raise ValueError(f"its attribute {field.attribute} has the wrong type")
    if isinstance(value, list) and len(value) > MAX_DIMENSIONS:
        raise ValueError(f"its attribute {field.attribute} has more than {MAX_DIMENSIONS} dimensions")
    return "NCHW" if field.type is DataFormat else value


def read_arguments(layer: Layer) -> Arguments:
    """The arguments that construct the layer, with regularisers still as Penalty."""
    attributes = dict(layer.attributes)
    if layer.kind == "SpatialFullConvolution":
        packed = attributes.get("intParams")
        if not isinstance(packed, list) or len(packed) != len(PACKED_INTEGERS):
            raise ValueError(f"its attribute intParams is not a list of {len(PACKED_INTEGERS)} integers")
        attributes.update(zip((field.attribute for field in PACKED_INTEGERS), packed, strict=True))
    arguments = {field.argument: read_field(attributes, field) for field in KINDS[layer.kind].fields}
    if layer.kind == "Reshape":
        if arguments["batch_mode"] not in range(len(_BATCH_MODES)):
            raise ValueError(f"its batchMode is {arguments['batch_mode']}, not 0, 1 or 2")
        arguments["batch_mode"] = _BATCH_MODES[arguments["batch_mode"]]
    if layer.kind == "SoftMax" and attributes.get(OURS + "last_axis"):
        arguments["pos"] = -1
    return arguments


def read_squeeze(layer: Layer) -> tuple[list[int | None], int]:
    """The dimensions that a Squeeze drops, one after another (None for all), and its `num_input_dims`."""
    is_batched = read_field(layer.attributes, Field("batchMode", "", bool))
    num_input_dims = read_field(
        layer.attributes, Field(OURS + "num_input_dims", "", int, 1 if is_batched else _UNSET)
    )
    if layer.attributes.get("dims") == _NULL_ARRAY:
        return [None], num_input_dims
    # Up to 0.5, BigDL stored the dimensions with the batch already counted in.
    counted = is_batched and layer.version.startswith(("0.3.", "0.4.", "0.5."))
    return [dim - counted for dim in read_field(layer.attributes, Field("dims", "", list))], num_input_dims


def squeeze_attributes(dim: int | None, num_input_dims: int) -> dict[str, Any]:
    """The reverse of `read_squeeze`. BigDL keeps only whether `num_input_dims` was given."""
    dims = _NULL_ARRAY if dim is None else [dim]
    return {"dims": dims, "batchMode": num_input_dims != _UNSET, OURS + "num_input_dims": num_input_dims}


def write_attributes(kind: str, arguments: Arguments) -> dict[str, Any]:
    """The reverse of `read_arguments`. BigDL 0.13 insists on every argument of the Scala constructor."""
    if kind == "Reshape":
        arguments = {**arguments, "batch_mode": _BATCH_MODES.index(arguments["batch_mode"])}
    attributes = {field.attribute: _stored(field, arguments[field.argument]) for field in KINDS[kind].fields}
    if KINDS[kind].takes_initial_tensors:
        attributes.update(dict.fromkeys(INITIAL_TENSORS, NULL_TENSOR))
    if kind == "SpatialFullConvolution":
        attributes["intParams"] = [attributes.pop(field.attribute) for field in PACKED_INTEGERS]
    if kind == "SoftMax" and attributes["pos"] == -1:
        attributes.update({"pos": 1, OURS + "last_axis": True})
    return attributes


def _stored(field: Field, value: Any) -> Any:
    if field.type is Penalty:
        return value or _NULL_REGULARIZER
    if field.type is DataFormat:
        return DataFormat(("NCHW", "NHWC").index(value))
    if field.type in (int, list) and any(not _UNSET <= item <= MAX_INT32 for item in np.ravel(value)):
        raise ValueError(f"its {field.argument} doesn't fit the 32 bits that BigDL gives it")
    return list(value) if field.type is list else field.type(value)
