"""What a model file says, as plain values: the form between protobuf messages and live modules."""

import dataclasses
import math
import os
from collections.abc import Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .schema import CUSTOM, MAX_INT32, DataType

FilePath: TypeAlias = str | os.PathLike[str]

MAX_DEPTH = 50
"""Levels of containers. A few more, and the protobuf parser inside BigDL gives up."""
MAX_PART_DEPTH = MAX_DEPTH + 1
"""A layer at the last level may still hold parts in its attributes, as Scale does."""

MAX_DIMENSIONS = 8

FLOAT32, FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)
TYPE_TAGS: dict[str, np.dtype[Any]] = {"Float": FLOAT32, "Double": FLOAT64}


class StoredTensor(NamedTuple):
    """A tensor in a file: a strided window on a storage, with an offset that counts from 0."""

    storage: int
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    @property
    def span(self) -> int:
        """The length of the run of storage from the first element to the last."""
        return 1 + sum((size - 1) * stride for size, stride in zip(self.shape, self.strides, strict=True))

    @property
    def end(self) -> int:
        """The offset after its last element."""
        return self.offset + self.span


class Null(NamedTuple):
    """An attribute without a value, or with one that no layer of ours reads."""

    data_type: int


class EmptyTensor(NamedTuple):
    """A scratch tensor, which BigDL fills as it runs."""

    dtype: np.dtype[Any]


class Float32(float):
    """A number that Scala has as a Float."""


class Penalty(NamedTuple):
    """A regulariser: its kind (0 for both norms, 1 for L1, 2 for L2) and its factors."""

    kind: int
    l1: float
    l2: float


class DataFormat(NamedTuple):
    """An image layout: 0 for NCHW, 1 for NHWC."""

    code: int


class Shape(NamedTuple):
    """A tuple of sizes, with None for one that is unknown. A table's is a list of such."""

    sizes: Any

    def is_sound(self) -> bool:
        if isinstance(self.sizes, list):
            return all(Shape(each).is_sound() for each in self.sizes)
        fits = all(size is None or 0 < size <= MAX_INT32 for size in self.sizes)
        return fits and len(self.sizes) <= MAX_DIMENSIONS


class Edge(NamedTuple):
    """A graph node's input: the output of node `source`, or one `entry` of it, counted from 1."""

    source: int
    entry: int | None = None


class Wiring(NamedTuple):
    """A graph over a layer's children, which are listed with every node after its inputs."""

    edges: list[list[Edge]]
    inputs: list[int]
    outputs: list[int]
    stopped: list[int]
    """The nodes that pass no gradient back."""


@dataclasses.dataclass(eq=False)
class Layer:
    """One module. A module that is used at several places is one object."""

    kind: str
    """The Scala class, less the package of BigDL's own layers."""
    name: str
    """Empty unless the user gave one."""
    postfix: str
    """What follows the class's name where there is no other."""
    training: bool
    dtype: np.dtype[Any]
    version: str = ""
    """The release that wrote it."""
    attributes: dict[str, Any] = dataclasses.field(default_factory=dict)
    parameters: list[StoredTensor] = dataclasses.field(default_factory=list)
    children: list["Layer"] = dataclasses.field(default_factory=list)
    """The layers within. In a parsed layer, also those in its attributes, except its private parts."""
    wiring: Wiring | None = None
    is_from_bigdl_2: bool = False
    substitute: list["Layer"] = dataclasses.field(default_factory=list)
    """When saving, the layers that BigDL is to run in this one's place."""
    original: Any = None
    """When saving a custom layer, the module that it describes."""
    opaque_values: list[Any] = dataclasses.field(default_factory=list)
    """That module's values that the file only names."""

    @property
    def is_custom(self) -> bool:
        return self.kind.startswith(CUSTOM)

    def __str__(self) -> str:
        return printable(self.kind.removeprefix(CUSTOM)) + (f"[{printable(self.name)}]" if self.name else "")

    def replaced_by(self, inner: "Layer") -> "Layer":
        """The layer that does this one's work, under the name that the user gave this one."""
        inner.name = self.name or inner.name
        return inner

    def views(self) -> list[StoredTensor]:
        """Its parameters, and the tensors among its attributes."""
        return [
            *self.parameters,
            *(value for value in self.attributes.values() if isinstance(value, StoredTensor)),
        ]

    def walk(self) -> Iterator["Layer"]:
        """This layer and all inside it, parents first, a shared one at each of its places."""
        yield self
        for child in self.children:
            yield from child.walk()


class Description(NamedTuple):
    """A whole model file."""

    root: Layer
    version: str
    storages: dict[int, NDArray[Any]] | None
    """The numbers by storage id, or None if they are in a weight file."""


NULL_TENSOR, NULL_SHAPE = Null(DataType.TENSOR), Null(DataType.SHAPE)


def row_major_strides(shape: tuple[int, ...]) -> tuple[int, ...]:
    """The strides of a contiguous tensor."""
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def printable(text: str, limit: int = 120) -> str:
    """Text from a file, cut short and without the control characters that a terminal would obey."""
    shown = "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text[:limit])
    return shown + "..." * (len(text) > limit)
