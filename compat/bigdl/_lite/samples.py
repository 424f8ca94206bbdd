"""BigDL's data: JTensor, and Sample, the element of an RDD. Executors unpickle these by the million."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from bigdl._lite.precision import dtype_for
from bigdl_lite._core import require_unmasked

_FLOAT = np.dtype(np.float32)
_NUMBERS = int, float, np.number, np.bool_
_LARGEST_ID = 2**24  # up to which float32 holds every integer


def _numbers(given: ArrayLike, bigdl_type: str) -> NDArray[Any]:
    """A copy. Numbers so large that float32 would round an id to its neighbour stay float64."""
    if isinstance(given, bytes):
        return np.frombuffer(given, _FLOAT)
    require_unmasked(given)
    array = np.asarray(given)
    numbers = np.array(array, dtype_for(bigdl_type))
    may_round = array.dtype != numbers.dtype and array.dtype.kind in "iuf" and array.itemsize >= 4
    if may_round and np.abs(numbers).max(initial=0) >= _LARGEST_ID:
        return np.array(array, np.float64)
    return numbers


def _integers(what: str, given: ArrayLike) -> NDArray[np.int32]:
    if isinstance(given, bytes):
        return np.frombuffer(given, np.int32)
    array = np.asarray(given)
    integers = array.astype(np.int32)
    wrong = array[integers != array]
    if wrong.size:
        raise ValueError(f"{what} must be whole numbers of 32 bits, but one is {wrong[0]}")
    return integers


class JTensor:
    """An array of float32, or with "double" of float64. A sparse one has `indices`, which count from 0."""

    indices: NDArray[np.int32] | None = None
    bigdl_type = "float"
    _shape: tuple[int, ...]

    def __init__(
        self,
        storage: ArrayLike,
        shape: ArrayLike,
        bigdl_type: str = "float",
        indices: ArrayLike | None = None,
    ) -> None:
        self.storage = _numbers(storage, bigdl_type)
        self.shape = shape
        self.bigdl_type = bigdl_type
        if indices is None:
            if self.storage.size != self.size:
                raise ValueError(f"{self.storage.size} values don't fill the shape {self._shape}")
            return
        self.indices = _integers("indices", indices)
        if self.indices.size != self.storage.size * len(self._shape):
            raise ValueError(
                f"{self.storage.size} values in the shape {self._shape} need {len(self._shape)} "
                f"indices each, but there are {self.indices.size} in all"
            )

    @classmethod
    def from_ndarray(cls, a_ndarray: NDArray[Any] | None, bigdl_type: str = "float") -> Any:
        """A copy. One number gets the shape (1,), and None stays None."""
        if a_ndarray is None:
            return None
        if not isinstance(a_ndarray, np.ndarray):
            raise TypeError(f"expected a NumPy array, but got {type(a_ndarray).__name__}")
        return _dense(a_ndarray, bigdl_type)

    @classmethod
    def sparse(
        cls, a_ndarray: ArrayLike | None, i_ndarray: ArrayLike, shape: ArrayLike, bigdl_type: str = "float"
    ) -> Any:
        """From the values, and their indices in the first dimension, then those in the second, and so on."""
        return None if a_ndarray is None else cls(a_ndarray, shape, bigdl_type, i_ndarray)

    @property
    def shape(self) -> NDArray[np.int32]:
        return np.array(self._shape, np.int32)

    @shape.setter
    def shape(self, shape: ArrayLike) -> None:
        self._shape = tuple(_integers("sizes", shape).ravel().tolist())

    @property
    def size(self) -> int:
        """The number of elements, a sparse tensor's zeros included."""
        return math.prod(self._shape)

    @property
    def values(self) -> NDArray[Any]:
        return self.storage.ravel()

    def to_ndarray(self) -> NDArray[Any]:
        """A copy."""
        return self.__array__(copy=True)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if self.indices is not None:
            raise ValueError("a sparse JTensor is no array: read its values and indices")
        array = self.storage.reshape(self._shape)
        return np.array(array, dtype) if copy else np.asarray(array, dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        if self.indices is not None or self.storage.dtype == np.float64:
            return JTensor, (self.values, self._shape, self.bigdl_type, self.indices)
        return _unpickled, (np.asarray(self.storage, _FLOAT).tobytes(), self._shape)

    def __repr__(self) -> str:
        indices = "" if self.indices is None else f" ,indices {self.indices}"
        return f"JTensor: storage: {self.storage}, shape: {self.shape}{indices}, {self.bigdl_type}"


def _dense(values: Any, bigdl_type: str) -> JTensor:
    tensor = JTensor.__new__(JTensor)
    tensor.storage, tensor.bigdl_type = _numbers(values, bigdl_type), bigdl_type
    tensor._shape = tensor.storage.shape or (1,)
    return tensor


def _unpickled(data: bytes, shape: tuple[int, ...]) -> JTensor:
    tensor = JTensor.__new__(JTensor)
    tensor.storage, tensor._shape = np.frombuffer(data, _FLOAT), shape
    return tensor


def _tensors(role: str, given: Any, kind: type, bigdl_type: str) -> list[JTensor]:
    """From one of that kind, a list of them, or as labels a number."""
    if role == "labels" and isinstance(given, _NUMBERS):
        return [_dense(given, bigdl_type)]
    entries = given if isinstance(given, (list, tuple)) and given else [given]
    for entry in entries:
        if not isinstance(entry, kind):
            raise TypeError(
                f"a Sample's {role} must be one {kind.__name__} or a list of them, "
                f"but one is of type {type(entry).__name__}"
            )
    return list(entries) if kind is JTensor else [_dense(entry, bigdl_type) for entry in entries]


class Sample:
    """Lists of JTensors, `features` and `labels`, without a batch dimension. Several make a table."""

    def __init__(
        self, features: Sequence[JTensor], labels: Sequence[JTensor], bigdl_type: str = "float"
    ) -> None:
        self.features, self.labels, self.bigdl_type = features, labels, bigdl_type

    @classmethod
    def from_ndarray(cls, features: Any, labels: Any, bigdl_type: str = "float") -> Sample:
        """Each is an array or a list of arrays, and `labels` may be a number."""
        features = _tensors("features", features, np.ndarray, bigdl_type)
        return cls(features, _tensors("labels", labels, np.ndarray, bigdl_type), bigdl_type)

    @classmethod
    def from_jtensor(cls, features: Any, labels: Any, bigdl_type: str = "float") -> Sample:
        """Each is a JTensor or a list of them, and `labels` may be a number."""
        features = _tensors("features", features, JTensor, bigdl_type)
        return cls(features, _tensors("labels", labels, JTensor, bigdl_type), bigdl_type)

    @property
    def feature(self) -> JTensor:
        return self.features[0]

    @feature.setter
    def feature(self, feature: JTensor) -> None:
        self.features = [feature, *self.features[1:]]

    @property
    def label(self) -> JTensor:
        return self.labels[0]

    @label.setter
    def label(self, label: JTensor) -> None:
        self.labels = [label, *self.labels[1:]]

    def __reduce__(self) -> tuple[Any, ...]:
        return Sample, (self.features, self.labels, self.bigdl_type)

    def __repr__(self) -> str:
        return f"Sample: features: {self.features}, labels: {self.labels}"


class JActivity:
    """Holds a JTensor, or a list of them, in `value`."""

    def __init__(self, value: Any) -> None:
        self.value = value
