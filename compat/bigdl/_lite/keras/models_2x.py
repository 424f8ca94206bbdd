"""Keras-style models as BigDL 2 and Analytics Zoo have them: labels count from 0."""

from __future__ import annotations

from typing import Any, ClassVar

import bigdl_lite
from bigdl._lite.keras import models
from bigdl._lite.keras.base import listed
from bigdl._lite.keras.custom import CustomLoss
from bigdl._lite.keras.data import as_rdd, labelled, predicted, split_off
from bigdl._lite.keras.strings_2x import to_bigdl_criterion, to_bigdl_metrics
from bigdl._lite.keras.training import Trainable
from bigdl._lite.layers import classes_for
from bigdl._lite.missing import unbuilt
from bigdl._lite.paths import FilePath
from bigdl._lite.spark_names import DataFrame, is_on_spark
from bigdl._lite.wrapping import unwrap
from bigdl_lite import nn, optim

__all__ = ["KerasNet", "Model", "Sequential", "load_model"]


def _criterion(loss: Any, shape: Any) -> Any:
    if isinstance(loss, str):
        return to_bigdl_criterion(loss).value
    if not callable(loss) or isinstance(loss, type):
        return unwrap(loss)
    if shape is None:
        raise ValueError(
            "the model doesn't know its output's shape: give CustomLoss(function, shape) as the loss"
        )
    return CustomLoss(loss, shape[1:]).value


def _refuse_images(transform: object) -> None:
    if transform is not None:
        unbuilt("image transform")()


class KerasNet(Trainable):
    """The base of Sequential and Model. A DataFrame's `feature_cols` are an input each."""

    _family = "ZooKeras"
    _kinds: ClassVar[dict[type, type[models.KerasNet]]] = {}

    def compile(self, optimizer: Any, loss: Any, metrics: Any = None) -> None:
        """Each is an object or a name. A loss may also be a function of the Variables (y_true, y_pred)."""
        criterion = self._criterion(loss, _criterion)
        if isinstance(criterion, nn.ParallelCriterion) and any(
            isinstance(each, str) for each in listed(metrics)
        ):
            raise ValueError(f"the metrics {metrics} measure one output, and the model has several")
        measures = unwrap(to_bigdl_metrics(listed(metrics or []), criterion))
        self._compile(optimizer, criterion, [optim.Loss(criterion), *measures])

    def fit(
        self,
        x: Any,
        y: Any = None,
        batch_size: int = 32,
        nb_epoch: int = 10,
        validation_split: float = 0,
        validation_data: Any = None,
        distributed: bool = True,
        feature_cols: Any = None,
        label_cols: Any = None,
        transform: Any = None,
    ) -> None:
        """Train for `nb_epoch` more epochs. `validation_split` holds out that share, from the data's end."""
        _refuse_images(transform)
        data = labelled(x, y, feature_cols, label_cols)
        held_out = self._held_out(data, validation_data, feature_cols, label_cols)
        if validation_split and held_out is None:
            data, held_out = split_off(validation_split, data)
        self._fit(data, held_out, batch_size, nb_epoch, distributed)

    def evaluate(  # type: ignore[override]
        self,
        x: Any = None,
        y: Any = None,
        batch_size: int = 32,
        feature_cols: Any = None,
        label_cols: Any = None,
        transform: Any = None,
    ) -> Any:
        """A list of the loss and then each metric. Without data, switch to evaluation mode."""
        _refuse_images(transform)
        if x is None:
            return self.set_evaluate_status()
        return [each.result for each in self._evaluate(labelled(x, y, feature_cols, label_cols), batch_size)]

    def predict(
        self,
        x: Any,
        batch_per_thread: int = 4,
        distributed: bool = True,
        feature_cols: Any = None,
        prediction_col: str | None = None,
        transform: Any = None,
    ) -> Any:
        """An RDD of outputs, or for arrays without `distributed` a list. A DataFrame gets one more column."""
        _refuse_images(transform)
        if isinstance(x, DataFrame):
            return bigdl_lite.spark.predict(
                self.value, x, -1, feature_cols or "features", prediction_col or "prediction"
            )
        return predicted(self, x, distributed)

    def predict_classes(self, x: Any, batch_per_thread: int = 4, zero_based_label: bool = True) -> Any:
        """An RDD of each sample's class. One probability a sample gives the second class from 0.5 up."""
        if isinstance(x, DataFrame):
            x = bigdl_lite.spark.to_samples(x, "features", [])
        first = 0 if zero_based_label else 1
        classes = classes_for(self._outputs(x), first, first)
        return classes if is_on_spark(x) else as_rdd(classes.tolist())


class Sequential(models.Stack, KerasNet):
    """Layers in a row. The first needs an `input_shape`."""

    __module__ = "bigdl.dllib.keras.models"


class Model(models.Graph, KerasNet):
    """The graph between input and output nodes, each given as one node or a list."""

    __module__ = "bigdl.dllib.keras.models"


KerasNet._kinds.update({nn.Sequential: Sequential, nn.Model: Model})


def load_model(model_path: FilePath, bigdl_type: str = "float") -> Any:
    return KerasNet.loadModel(model_path, None, bigdl_type)
