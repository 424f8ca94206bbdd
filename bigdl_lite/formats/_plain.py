"""Python values as JSON and arrays, which a file can hold and compare without pickle."""

import collections
import hashlib
import random
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from bigdl_lite._core import Tensor

Arrays: TypeAlias = dict[str, NDArray[Any]]

_SEQUENCES = {"list": list, "tuple": tuple, "set": set}
_DEEPEST, _LONGEST = 8, 100_000  # what is deeper or longer is a data set, or holds itself


class NotPlain(Exception):
    """The value is code, a file, a data set or the like."""


def _encode_array(value: Any, arrays: Arrays) -> dict[str, Any]:
    """The array is named by its content, so that equal values have equal encodings."""
    array = value.numpy() if isinstance(value, Tensor) else np.asarray(value)
    if array.dtype.kind not in "biuf":
        raise NotPlain
    stored = np.asarray(array, np.uint8 if array.dtype == bool else None, order="C")
    digest = hashlib.sha256(f"{stored.dtype}{stored.shape}".encode())
    digest.update(stored.reshape(-1).data)
    name = f"changes/{digest.hexdigest()[:32]}"
    arrays[name] = stored
    kind = "tensor" if isinstance(value, Tensor) else "array"
    return {"kind": kind, "name": name, "dtype": array.dtype.name}


def encode(value: Any, arrays: Arrays, special: Callable[[Any], Any] | None = None, depth: int = 0) -> Any:
    """The value's JSON. The arrays within it are put into `arrays`.

    `special` is asked first about each value. It gives a dict with a "kind" of the caller's own, or None.
    """
    if special and (encoded := special(value)) is not None:
        return encoded
    kind = type(value)
    if value is None or kind in (bool, int, str):
        return value
    if kind is float:
        return {"kind": "float", "text": repr(value)}  # so that NaN equals itself
    if isinstance(value, np.generic) and value.dtype.kind in "biuf" and value.itemsize <= 8:
        return {"kind": "scalar", "dtype": value.dtype.name, "value": encode(value.item(), arrays)}
    if kind in (Tensor, np.ndarray):
        return _encode_array(value, arrays)
    if kind is np.random.Generator:
        return {"kind": "random", "state": encode(value.bit_generator.state, arrays)}
    if kind is np.random.RandomState:
        return {"kind": "random", "state": encode(value.get_state(legacy=False), arrays)}
    if kind is random.Random:
        return {"kind": "random", "state": encode(value.getstate(), arrays)}
    if (
        kind not in (*_SEQUENCES.values(), dict, collections.deque)
        or depth > _DEEPEST
        or len(value) > _LONGEST
    ):
        raise NotPlain
    items = [encode(item, arrays, special, depth + 1) for item in (value.items() if kind is dict else value)]
    if kind is set:
        items.sort(key=repr)
    return {"kind": kind.__name__, "items": items, "limit": getattr(value, "maxlen", None)}


def _generator_in(state: Any) -> Any:
    if isinstance(state, tuple):
        python_generator = random.Random()
        python_generator.setstate(state)
        return python_generator
    kinds = np.random.MT19937, np.random.PCG64, np.random.PCG64DXSM, np.random.Philox, np.random.SFC64
    bits = {kind.__name__: kind for kind in kinds}[state["bit_generator"]]()
    if "has_gauss" in state:
        legacy_generator = np.random.RandomState(bits)
        legacy_generator.set_state(state)
        return legacy_generator
    bits.state = state
    return np.random.Generator(bits)


def decode(encoded: Any, arrays: Arrays, special: Callable[[Any], Any] | None = None) -> Any:
    """The reverse of `encode`. `special` gets each dict of a kind that is the caller's own."""
    if not isinstance(encoded, dict):
        return encoded
    kind = encoded["kind"]
    if kind == "float":
        return float(encoded["text"])
    if kind == "random":
        return _generator_in(decode(encoded["state"], arrays))
    if kind == "scalar":
        return np.dtype(encoded["dtype"]).type(decode(encoded["value"], arrays))
    if kind in ("tensor", "array"):
        array = arrays[encoded["name"]]
        array = array.astype(bool) if encoded["dtype"] == "bool" else array.copy()
        return Tensor(array, dtype=array.dtype) if kind == "tensor" else array
    if special and kind not in (*_SEQUENCES, "dict", "deque"):
        return special(encoded)
    items = [decode(item, arrays, special) for item in encoded["items"]]
    if kind == "deque":
        return collections.deque(items, encoded["limit"])
    return dict(items) if kind == "dict" else _SEQUENCES[kind](items)
