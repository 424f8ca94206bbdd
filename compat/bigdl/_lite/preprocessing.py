"""BigDL's steps from a row to a Sample. Those that need no images come down to the sizes of tensors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NoReturn

from bigdl._lite.missing import unbuilt
from bigdl._lite.wrapping import JavaValue

__all__ = [
    "ArrayToTensor",
    "ChainedPreprocessing",
    "FeatureLabelPreprocessing",
    "FeatureToTupleAdapter",
    "MLlibVectorToTensor",
    "Preprocessing",
    "ScalarToTensor",
    "SeqToMultipleTensors",
    "SeqToTensor",
    "TensorToSample",
    "ToTuple",
]


class Preprocessing(JavaValue):
    """A step. `value` has a size for each column that it reads: none, features, or features and labels."""

    def __init__(self, bigdl_type: str = "float", *args: object) -> None:
        self._given_value()

    def _read(self, *sizes: Any) -> None:
        self._announce()
        self.value = sizes

    def __call__(self, input: object) -> NoReturn:
        raise unbuilt("ImageSet or TextSet, which a Preprocessing transforms,")._error()


def sizes_of(step: object, most: int = 2) -> tuple[Any, ...]:
    if not isinstance(step, Preprocessing):
        raise TypeError(f"expected a Preprocessing such as SeqToTensor([2]), not {step!r}")
    if len(step.value) > most:
        raise ValueError(
            f"this {type(step).__name__} reads features and labels, in the place for one of them"
        )
    return tuple(step.value)


def size_of(given: Any) -> Any:
    """One column's size, given either as a step that reads the column or as the size itself."""
    if not isinstance(given, Preprocessing):
        return given
    if not (sizes := sizes_of(given, most=1)):
        raise ValueError(
            f"this {type(given).__name__} reads no column: start with a step such as SeqToTensor"
        )
    return sizes[0]


class SeqToTensor(Preprocessing):
    """From a vector, an array or a number to a tensor of this size, or else of the row's."""

    def __init__(self, size: Sequence[Any] = (), bigdl_type: str = "float") -> None:
        self._read(list(size))


class SeqToMultipleTensors(SeqToTensor):
    """Cuts a row into a tensor for each of these sizes."""


class ArrayToTensor(SeqToTensor):
    pass


class MLlibVectorToTensor(SeqToTensor):
    pass


class ScalarToTensor(Preprocessing):
    def __init__(self, bigdl_type: str = "float") -> None:
        self._read([1])


class TensorToSample(Preprocessing):
    def __init__(self, bigdl_type: str = "float") -> None:
        self._read()


class ToTuple(Preprocessing):
    def __init__(self, bigdl_type: str = "float") -> None:
        self._read()


class FeatureToTupleAdapter(Preprocessing):
    def __init__(self, sample_transformer: Preprocessing, bigdl_type: str = "float") -> None:
        self._read(*sizes_of(sample_transformer, most=1))


class FeatureLabelPreprocessing(Preprocessing):
    def __init__(
        self, feature_transformer: Preprocessing, label_transformer: Preprocessing, bigdl_type: str = "float"
    ) -> None:
        self._read(size_of(feature_transformer), size_of(label_transformer))


class ChainedPreprocessing(Preprocessing):
    def __init__(self, transformers: Sequence[Preprocessing], bigdl_type: str = "float") -> None:
        if len(readers := list(filter(None, map(sizes_of, transformers)))) > 1:
            raise ValueError(f"only one step of a chain can make tensors of a row, but {len(readers)} do")
        self._read(*(readers[0] if readers else ()))
