"""BigDL 2's Keras-style metrics."""

from collections.abc import Callable
from typing import ClassVar

from bigdl._lite.keras import criteria, measures
from bigdl._lite.wrapping import JavaValue
from bigdl_lite import optim

__all__ = [
    "AUC",
    "MAE",
    "MSE",
    "Accuracy",
    "BinaryAccuracy",
    "CategoricalAccuracy",
    "SparseCategoricalAccuracy",
    "Top5Accuracy",
]


class _Metric(JavaValue):
    _make: ClassVar[Callable[[], optim.ValidationMethod]]

    def __init__(self, bigdl_type: str = "float") -> None:
        self._announce("ZooKeras")
        self.value = type(self)._make()


class _OfLabels(JavaValue):
    _make: ClassVar[Callable[..., optim.ValidationMethod]]

    def __init__(self, zero_based_label: bool = True, bigdl_type: str = "float") -> None:
        self._announce("ZooKeras")
        self.value = type(self)._make(0 if zero_based_label else 1)


class Accuracy(_OfLabels):
    _make = measures.Top1Accuracy


class Top5Accuracy(_OfLabels):
    _make = measures.Top5Accuracy


class SparseCategoricalAccuracy(_Metric):
    """For labels that count from 0."""

    _make = staticmethod(lambda: measures.Top1Accuracy(0))


class CategoricalAccuracy(_Metric):
    """For one-hot rows."""

    _make = staticmethod(lambda: measures.Top1Accuracy(None))


class BinaryAccuracy(_Metric):
    """For one probability a sample, and the labels 0 and 1."""

    _make = staticmethod(lambda: measures.Top1Accuracy(1))


class MAE(_Metric):
    _make = staticmethod(lambda: measures.MAE(criteria.MeanAbsoluteError()))


class MSE(_Metric):
    _make = measures.MSE


class AUC(JavaValue, wraps=optim.AUC):
    pass
