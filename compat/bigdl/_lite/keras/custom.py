"""Layers and losses from a user's function of Variables, which runs once, to make a graph."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from bigdl._lite.criteria import Criterion
from bigdl._lite.helpers import to_list
from bigdl._lite.keras import criteria
from bigdl._lite.keras.base import KerasLayer, Shape, with_batch
from bigdl._lite.keras.variables import Variable, checked
from bigdl._lite.precision import widened, widened_criterion
from bigdl._lite.wrapping import unwrap
from bigdl_lite import nn

__all__ = ["CustomLoss", "Lambda", "LambdaLayer"]


class Lambda(KerasLayer):
    """`function` takes a Variable for each input, and returns one or a list."""

    _family = "ZooKeras"
    function: Callable[..., Any]
    input_shape: Any = None

    def _module(self, shape: Any) -> nn.Module:
        inputs = [Variable(each) for each in to_list(shape)]
        return nn.Model(unwrap(inputs), [checked(each).value for each in to_list(self.function(*inputs))])

    def create(self, input_shapes: Any) -> Lambda:
        self._placed(with_batch(input_shapes))
        return self


class LambdaLayer(KerasLayer):
    """The graph from these Variables to that one."""

    _family = "ZooKeras"
    input_vars: list[Variable]
    out_var: Variable
    input_shape: Any = None

    def _sample_shape(self) -> Any:
        return [each.shape[1:] for each in to_list(self.input_vars)]

    def _module(self, shape: Any) -> nn.Module:
        return nn.Model(unwrap(self.input_vars), unwrap(self.out_var))


class CustomLoss(Criterion):
    """The mean of `loss_func(y_true, y_pred)`. As in BigDL, its own methods take the target first too."""

    def __init__(
        self, loss_func: Callable[..., Variable], y_pred_shape: Shape, y_true_shape: Shape | None = None
    ) -> None:
        y_true, y_pred = Variable(y_true_shape or y_pred_shape), Variable(y_pred_shape)
        inputs = unwrap([y_true, y_pred])
        # With the inputs among its outputs, a graph takes those that the function doesn't read.
        graph = nn.Model(inputs, [checked(loss_func(y_true, y_pred)).value, *inputs])
        self._announce("ZooKeras")
        module = nn.Sequential().add(graph).add(nn.SelectTable(1))
        loss = criteria.MeanOfGraph(module, y_true.shape[1:], y_pred.shape[1:])
        self.value = widened_criterion(loss, widened(module).dtype)

    def forward(self, y_true: Any, y_pred: Any) -> float:
        return float(self.value.forward(unwrap(y_pred), unwrap(y_true)))

    def backward(self, y_true: Any, y_pred: Any) -> Any:
        return super().backward(y_pred, y_true)
