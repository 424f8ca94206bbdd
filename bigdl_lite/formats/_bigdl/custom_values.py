"""A custom layer's arguments and attributes: what `formats/_plain.py` takes, and the kinds added here."""

import collections
import copy
import math
import random
import types
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from bigdl_lite import Generator, Tensor, _engine, nn
from bigdl_lite._engine.constructors import NotKept
from bigdl_lite._engine.labels import same_value
from bigdl_lite.formats import _plain
from bigdl_lite.nn import _initializers
from bigdl_lite.nn.module import Node

from .arguments import REGULARIZERS, penalty_of, read, regularizer_of
from .description import Layer, Penalty, printable
from .entry import Reader, Writer
from .opaque import Comparison, fields_of, name_of
from .schema import OURS

_ARRAY, _TENSOR = OURS + "array.", OURS + "tensor."


def _generator(state: Any, is_seeded: bool) -> Generator:
    generator = Generator(0)
    generator.__setstate__((state, is_seeded))
    return generator


# For each type: the values that one consists of, and how to make it from those.
_COMPOUNDS: dict[type, tuple[Callable[[Any], Iterable[Any]], Callable[..., Any]]] = {
    collections.OrderedDict: (lambda value: [dict(value)], collections.OrderedDict),
    types.SimpleNamespace: (lambda value: [vars(value)], lambda fields: types.SimpleNamespace(**fields)),
    frozenset: (lambda value: [set(value)], lambda items: frozenset(set.copy(items))),
    range: (lambda value: [value.start, value.stop, value.step], range),
    slice: (lambda value: [value.start, value.stop, value.step], slice),
    bytes: (lambda value: [value.hex()], bytes.fromhex),
    Generator: (Generator.__getstate__, _generator),
    nn.VariableFormat: (lambda value: [value.name], nn.VariableFormat.__getitem__),
}
_MAKERS = {kind.__name__: make for kind, (_, make) in _COMPOUNDS.items()}
_COLLECTIONS = list, tuple, set, collections.deque
_SCALARS = bool, int, float, str, type(None)
_STREAMS = np.random.Generator, np.random.RandomState, random.Random
_DEEPEST = 16  # what is deeper holds itself


def _is_opaque(value: object) -> bool:
    if isinstance(value, type):
        return not issubclass(value, (nn.Module, np.number))
    if isinstance(value, np.generic | np.dtype) or type(value) is np.ndarray:
        return np.dtype(getattr(value, "dtype", value)).kind not in "biuf"
    known = *_SCALARS, *_COLLECTIONS, dict, *_COMPOUNDS, *_STREAMS, *REGULARIZERS, Tensor
    return not (type(value) in known or isinstance(value, nn.Module) or _initializers.is_described(value))


def leaves(value: Any, opens_objects: bool = True, depth: int = 0) -> Iterator[Any]:
    """All that is within the value's collections, in the order of its encoding."""
    kind = type(value)
    if kind in _COLLECTIONS:
        inner = value
    elif kind is dict:
        inner = value.items()
    elif kind in _COMPOUNDS:
        inner = _COMPOUNDS[kind][0](value)
    else:
        yield value
        is_open = opens_objects and _is_opaque(value) and not isinstance(value, Node)
        inner = (fields_of(value) or {}).values() if is_open else ()
    if depth > _DEEPEST:
        raise ValueError("is nested too deeply, or holds itself")
    for each in inner:
        if type(each) not in _SCALARS:
            yield from leaves(each, opens_objects, depth + 1)


def is_plain(value: object) -> bool:
    """Whether it holds no layer, Tensor or opaque value, so that `same_value` says all about it."""
    return not any(isinstance(each, nn.Module | Tensor) or _is_opaque(each) for each in leaves(value))


def can_be_an_argument(value: object) -> bool:
    return not any(_is_opaque(each) and not isinstance(each, Node) for each in leaves(value, False))


def require_settable(owner: object, name: str) -> None:
    """A file may set what the constructor has set. With any other name, it must not hide code."""
    if name in vars(owner):
        return
    inherited = [vars(kind)[name] for kind in type(owner).__mro__ if name in vars(kind)]
    if name.startswith("__") or any(callable(each) or hasattr(each, "__get__") for each in inherited):
        raise ValueError(f"would hide {type(owner).__name__}.{printable(name)}")


class ValueWriter:
    """Encodes the values of one module. The layers, tensors and arrays among them go into its `layer`."""

    def __init__(self, module: nn.Module, layer: Layer, writer: Writer) -> None:
        self._module, self._layer, self._writer = module, layer, writer
        self._arrays: _plain.Arrays = {}
        self._tensors: dict[Tensor, int] = {}
        self._nodes = {
            node: at for at, node in enumerate(module.nodes if isinstance(module, nn.Model) else ())
        }
        gradients = [f"grad_{each.name}" for each in _engine.parameters_of([module])]
        declared = *gradients, *_engine.stored_names(module), *_engine.buffer_names(module, persistent=False)
        tensors = {name: value for name in declared if isinstance(value := vars(module).get(name), Tensor)}
        self._names = {tensor: name for name, tensor in tensors.items()}
        self._weights = [
            tensors[name] for name in (*gradients, *_engine.stored_names(module)) if name in tensors
        ]

    def argument(self, value: object) -> Any:
        """A Tensor goes by value, since the constructor runs before the weights are read."""
        for each in leaves(value, False):
            if not can_be_an_argument(each):
                kind = each.kind if isinstance(each, NotKept) else type(each).__name__
                raise ValueError(
                    f"has a {kind}, which no file can hold: give the constructor numbers, text, arrays, "
                    "layers, or lists and dicts of those, and have it make the rest"
                )
        return self._encode(value, self._special)

    def attribute(self, value: object) -> Any:
        return self._encode(value, self._special_in_attribute)

    def declared(self, value: object) -> Any:
        """A parameter or buffer itself, which any further attribute that holds it only names."""
        if not isinstance(value, Tensor):
            return self.attribute(value)
        return self._tensor(value) or self._encode(value, self._special)

    def alias(self, name: str) -> dict[str, Any]:
        """The very object that another attribute holds."""
        return {"kind": "alias", "name": name}

    def arrays(self) -> dict[str, Any]:
        """Store their bytes, and give each one's type and shape."""
        for name, array in self._arrays.items():
            self._layer.attributes[_ARRAY + name] = array.astype(array.dtype.newbyteorder("<")).tobytes()
        return {name: [array.dtype.name, array.shape] for name, array in self._arrays.items()}

    def _encode(self, value: object, special: Callable[[Any], Any]) -> Any:
        try:
            return _plain.encode(value, self._arrays, special)
        except _plain.NotPlain:
            raise ValueError("is too long or too deeply nested for a file: keep it in an array") from None

    def _special(self, value: Any, encode: Callable[[Any], Any] | None = None) -> dict[str, Any] | None:
        if type(value) in _COMPOUNDS:
            parts = _COMPOUNDS[type(value)][0](value)
            return {"kind": type(value).__name__, "parts": list(map(encode or self.argument, parts))}
        if value is self._module:
            return {"kind": "self"}
        if isinstance(value, nn.Module):
            return {"kind": "layer", "place": self.place_of(value)}
        if isinstance(value, Node):
            if value not in self._nodes:
                raise ValueError("has a node of another graph: keep the node's layer, or a Model")
            return {"kind": "node", "place": self._nodes[value]}
        if _is_opaque(value):
            return None
        if isinstance(value, type) and issubclass(value, nn.Module):
            return {"kind": "class", "name": self._writer.kind_of(value)}
        if isinstance(value, type | np.dtype):
            return {"kind": "dtype", "name": np.dtype(value).name, "is_class": isinstance(value, type)}
        if type(value) in REGULARIZERS:
            return {"kind": "regularizer", "parts": list(penalty_of(value))}
        if _initializers.is_described(value):
            return {"kind": "initializer", "parts": _initializers.description_of(value)}
        return None

    def _special_in_attribute(self, value: Any) -> dict[str, Any] | None:
        if isinstance(value, Tensor):
            return self.alias(self._names[value]) if value in self._names else self._tensor(value)
        if isinstance(value, np.ndarray) and any(
            np.may_share_memory(value, w.numpy()) for w in self._weights
        ):
            raise ValueError("shares memory with a weight, which a file keeps only for Tensors")
        if not _is_opaque(value) or isinstance(value, Node):
            return self._special(value, self.attribute)
        self._layer.opaque_values.append(value)
        entry = {"kind": "opaque", "name": name_of(value), "place": len(self._layer.opaque_values) - 1}
        if (fields := fields_of(value)) is None:
            return entry
        return entry | {"fields": {name: self.attribute(each) for name, each in fields.items()}}

    def _tensor(self, tensor: Tensor) -> dict[str, Any] | None:
        """Among the weights, where it keeps its ties, if it can be one of BigDL's tensors."""
        if not has_a_view(tensor, self._module):
            return None
        if tensor not in self._tensors:
            if self._writer.is_gradient(tensor):
                raise ValueError(
                    "is a view of a gradient, which no file holds: take that view where it is used"
                )
            self._tensors[tensor] = len(self._tensors)
            self._layer.attributes[f"{_TENSOR}{self._tensors[tensor]}"] = self._writer.view(tensor)
        return {"kind": "weights", "place": self._tensors[tensor]}

    def place_of(self, module: nn.Module) -> int:
        """Among the layer's children."""
        if (child := self._writer.layer(module)) not in self._layer.children:
            self._layer.children.append(child)
        return self._layer.children.index(child)


def has_a_view(value: object, module: nn.Module) -> bool:
    return isinstance(value, Tensor) and value.dtype == module.dtype and value.n_element() > 0


class ValueReader:
    """The reverse of `ValueWriter`. `module` is None until the constructor has run."""

    def __init__(self, layer: Layer, reader: Reader, record: dict[str, Any]) -> None:
        self.module: Any = None
        self._layer, self._reader, self._base = layer, reader, record["base"]
        self._tensors: dict[int, Tensor] = {}
        self._arrays = {name: self._array(name, *form) for name, form in record["arrays"].items()}

    def _array(self, name: str, dtype: str, shape: list[int]) -> Any:
        data, stored = read(self._layer.attributes, _ARRAY + name, bytes), _number_type(dtype)
        if len(data) != math.prod(shape) * stored.itemsize:
            raise ValueError("an array has another size than its shape calls for")
        return np.frombuffer(data, stored.newbyteorder("<")).astype(stored, copy=False).reshape(shape)

    def value(self, encoded: Any, made: object = None) -> Any:
        """`made` is what the constructor has put in its place, and supplies the opaque values within it."""
        supply = (each for each in leaves(made, False) if _is_opaque(each) and not isinstance(each, Node))
        return self._decode(encoded, supply)

    def _decode(self, encoded: Any, supply: Iterator[Any]) -> Any:
        return _plain.decode(encoded, self._arrays, lambda entry: self._special(entry, supply))

    def _special(self, entry: dict[str, Any], supply: Iterator[Any]) -> Any:
        match entry["kind"]:
            case kind if kind in _MAKERS:
                return _MAKERS[kind](*(self._decode(part, supply) for part in entry["parts"]))
            case "self":
                return self.module
            case "layer":
                return self._reader.module(self._layer.children[entry["place"]])
            case "node":
                return self._reader.module(self._layer.children[self._base]).nodes[entry["place"]]
            case "class":
                return self._reader.class_of(entry["name"])
            case "dtype":
                return _number_type(entry["name"]).type if entry["is_class"] else _number_type(entry["name"])
            case "regularizer":
                return regularizer_of(Penalty(*entry["parts"]))
            case "initializer":
                return _initializers.from_description(entry["parts"])
            case "alias":
                return vars(self.module)[entry["name"]]
            case "weights":
                return self._tensor(entry["place"])
            case "opaque":
                return self._opaque(entry, next(supply, None))
        raise ValueError("is of an unknown kind: a newer bigdl_lite may open it")

    def _tensor(self, place: int) -> Tensor:
        if place not in self._tensors:
            self._tensors[place] = Tensor(1, dtype=self._layer.dtype)
            self._reader.fill(self._tensors[place], self._layer, f"{_TENSOR}{place}")
        return self._tensors[place]

    def _opaque(self, entry: dict[str, Any], made: Any) -> Any:
        """The constructor's own value, with the saved fields if it is an ordinary object."""
        if not self._can_serve(made, entry):
            raise ValueError(
                f"has a {printable(entry['name'])}, which no file can hold, and which the constructor "
                "doesn't make again as it was. Keep whatever changes, and any layer or weight, directly in "
                "attributes, lists and dicts"
            )
        if "fields" not in entry:
            return made
        fields = {name: self.value(each, vars(made).get(name)) for name, each in entry["fields"].items()}
        if is_plain(fields) and is_plain(vars(made)) and same_value(fields, vars(made)):
            return made
        for name in fields:
            require_settable(made, name)
        changed = copy.copy(made)  # the constructor's may be a global
        vars(changed).clear()
        vars(changed).update(fields)
        return changed

    def _can_serve(self, made: Any, entry: dict[str, Any]) -> bool:
        if made is None or name_of(made) != entry["name"]:
            return False
        if "fields" in entry:
            return fields_of(made) is not None
        if (original := self._layer.original) is None:
            return True
        return Comparison(original, self.module).alike(self._layer.opaque_values[entry["place"]], made)


def _number_type(name: object) -> np.dtype[Any]:
    if name not in {np.dtype(code).name for code in "?bhilqBHILQefd"}:
        raise ValueError(f"has the unknown type {printable(str(name))}")
    return np.dtype(str(name))
