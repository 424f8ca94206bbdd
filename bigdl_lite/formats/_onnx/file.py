"""Writes a graph's values as an ONNX file."""

import hashlib
import itertools
import os
import re
import secrets
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

import bigdl_lite
from bigdl_lite._plan.signature import TensorSpec
from bigdl_lite.formats._atomic import atomic_write
from bigdl_lite.formats._onnx.row_symbol import ROWS, split
from bigdl_lite.formats._onnx.values import ROW_COUNT, Graph, Value

try:
    from onnx import TensorProto, helper
except ImportError as error:
    raise ImportError(f"exporting to ONNX needs `pip install onnx` ({error})") from error

OPSET = 17
_LARGEST_FILE = 2**31 - 2**20  # protobuf's limit, less a margin for the fields' headers
_SMALL_BYTES = 1024  # shapes stay in the file, where shape inference looks for them
_ALIGNMENT = 1 << 16  # lets a runtime map the weights on any system


def spec_of(name: str, value: Value) -> TensorSpec:
    """None stands for any size that isn't fixed."""
    return TensorSpec(
        name, value.dtype, tuple(None if value.is_open_ended or split(n)[0] else n for n in value.shape)
    )


def _declaration(name: str, value: Value) -> Any:
    shape = [
        "batch" if n == ROWS else fixed
        for n, fixed in zip(value.shape, spec_of(name, value).shape, strict=True)
    ]
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(value.dtype), shape)


def _graph(title: str, nodes: list[Any], inputs: dict[str, Value], outputs: dict[str, Value]) -> Any:
    declarations = (list(itertools.starmap(_declaration, each.items())) for each in (inputs, outputs))
    return helper.make_graph(nodes, title, *declarations)


def write(path: str, title: str, graph: Graph, input_names: list[str], output_names: list[str]) -> None:
    inputs = dict(zip(input_names, graph.inputs, strict=True))
    outputs = dict(zip(output_names, graph.outputs, strict=True))
    new_name = _namer({*inputs, *outputs})
    if graph.body is None:
        nodes, arrays = _nodes(inputs, outputs, new_name)
    else:
        nodes, arrays = _scan(graph.body, input_names, output_names, new_name)
    model = helper.make_model_gen_version(
        _graph(title, nodes, inputs, outputs),
        opset_imports=[helper.make_opsetid("", OPSET)],
        producer_name="bigdl_lite",
        producer_version=bigdl_lite.__version__,
    )
    if model.ByteSize() + sum(array.nbytes for array in arrays.values()) <= _LARGEST_FILE:
        with atomic_write(path) as file:
            file.write(_serialized(model, arrays))
        return

    # Two files can't be replaced at once, and the earlier model may need the data file that is there. So the
    # new model first takes over with its data under another name, which frees the usual one.
    data = Path(f"{path}.data")
    if data.exists():
        _write_pair(path, Path(f"{data}.{secrets.token_hex(6)}"), model, arrays)
    _write_pair(path, data, model, arrays)
    for each in data.parent.iterdir():
        if re.fullmatch(re.escape(data.name) + r"\.[0-9a-f]{12}", each.name):
            each.unlink()


def _write_pair(path: str, data_path: Path, model: Any, arrays: dict[str, NDArray[Any]]) -> None:
    """The data file is in place before the model that names it."""
    with atomic_write(path) as file, atomic_write(data_path) as data:
        file.write(_serialized(model, arrays, data, data_path.name))


def _serialized(
    model: Any, arrays: dict[str, NDArray[Any]], data: BinaryIO | None = None, location: str = ""
) -> bytes:
    """The model with its constants, of which the large ones go to `data` if that is given."""
    model.graph.ClearField("initializer")
    for key, array in arrays.items():
        kind = helper.np_dtype_to_tensor_dtype(array.dtype)
        tensor = model.graph.initializer.add(name=key, dims=array.shape, data_type=kind)
        if data and array.nbytes > _SMALL_BYTES:
            offset = data.seek(-data.tell() % _ALIGNMENT, os.SEEK_CUR)
            place = {"location": location, "offset": offset, "length": data.write(array.data)}
            tensor.data_location = TensorProto.EXTERNAL
            for field, text in place.items():
                tensor.external_data.add(key=field, value=str(text))
        else:
            tensor.raw_data = array.tobytes()
    return bytes(model.SerializeToString())


def _in_order(outputs: list[Value]) -> Iterator[tuple[Value, str]]:
    """Each value after its inputs, with the layer that it serves. A long sequence is too deep to recurse."""
    seen, waiting = set(), [(value, "", False) for value in reversed(outputs)]
    while waiting:
        value, layer, is_ready = waiting.pop()
        if is_ready:
            yield value, layer
        elif value not in seen:
            seen.add(value)
            layer = value.layer or layer
            waiting += [(value, layer, True), *((each, layer, False) for each in value.inputs[::-1] if each)]


def _namer(taken: set[str]) -> Callable[[str], str]:
    """A function that makes a new name from a stem."""
    serials = itertools.count()
    return lambda stem: next(name for serial in serials if (name := f"{stem}_{serial}") not in taken)


def _scan(
    body: Graph, input_names: list[str], output_names: list[str], new_name: Callable[[str], str]
) -> tuple[list[Any], dict[str, NDArray[Any]]]:
    """The one node that runs the body on each row, and the constants, which the body reads from outside."""
    inputs = {new_name("row"): value for value in body.inputs}
    outputs = {new_name("result"): value for value in body.outputs}
    nodes, arrays = _nodes(inputs, outputs, new_name)
    attributes = {"body": _graph("row", nodes, inputs, outputs), "num_scan_inputs": len(inputs)}
    return [helper.make_node("Scan", input_names, output_names, new_name("Scan"), **attributes)], arrays


def _nodes(
    inputs: dict[str, Value], outputs: dict[str, Value], new_name: Callable[[str], str]
) -> tuple[list[Any], dict[str, NDArray[Any]]]:
    """The nodes in running order, and the constants by name."""
    names = {value: name for name, value in outputs.items() if value.op}
    names |= {value: name for name, value in inputs.items()}
    nodes: list[Any] = []
    arrays: dict[str, NDArray[Any]] = {}
    names_by_contents: dict[object, str] = {}

    for value, layer in _in_order(list(outputs.values())):
        if value.array is not None:
            array = np.asarray(value.array, order="C")
            contents = array.dtype, array.shape, hashlib.sha256(array.data).digest()
            names[value] = names_by_contents[contents] = names_by_contents.get(contents) or new_name(
                "constant"
            )
            arrays.setdefault(names[value], array)
        elif value.op:
            operands = [names[each] if each else "" for each in value.inputs]
            while operands and not operands[-1]:
                operands.pop()
            attributes = {
                key: helper.np_dtype_to_tensor_dtype(each) if isinstance(each, np.dtype) else each
                for key, each in value.attributes.items()
            }
            name = new_name(value.op)
            operands = list(inputs)[:1] if value is ROW_COUNT else operands
            nodes.append(
                helper.make_node(
                    value.op, operands, [names.setdefault(value, name)], name, layer or None, **attributes
                )
            )
    nodes += [
        helper.make_node("Identity", [names[value]], [name], new_name("Identity"))
        for name, value in outputs.items()
        if names[value] != name
    ]
    return nodes, arrays
