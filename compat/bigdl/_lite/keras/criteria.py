"""The criteria of BigDL 2's Keras style that are not plain ones under another name."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from bigdl_lite import Tensor, _ops, nn
from bigdl_lite.nn.losses.summed import require_tensors

_PADDING = -1
_LEAST_PROBABILITY = 1e-8


class SparseCategoricalCrossEntropy(nn.Criterion):
    """ClassNLL, for labels that count from `first`. As in BigDL, `padding` is a label as counted from 1."""

    def __init__(self, loss: nn.ClassNLLCriterion, first: int, padding: int) -> None:
        super().__init__()
        self.loss, self.first, self.padding = loss, first, padding
        self._splits_as_its_parts = padding < 0  # on a cluster

    def update_output(self, x: Tensor, target: Tensor) -> float:
        return self.loss.forward(x, self._labels(x, target))

    def update_grad_input(self, x: Tensor, target: Tensor) -> Any:
        return self.loss.backward(x, self._labels(x, target))

    def _labels(self, x: Tensor, target: Tensor) -> Tensor:
        require_tensors(x, target)
        labels, classes = target.numpy() + (1 - self.first), x.size(-1)
        is_padding = labels == self.padding
        if (is_wrong := ~is_padding & ((labels < 1) | (labels > classes) | (labels % 1 != 0))).any():
            last, wrong = self.first + classes - 1, target.numpy()[is_wrong][0]
            raise ValueError(f"labels count from {self.first} to {last}, but one is {wrong:g}")
        return Tensor(np.where(is_padding, _PADDING, labels), dtype=x.dtype)

    def _parts(self) -> Sequence[nn.Criterion]:
        return [self.loss]


class CategoricalCrossEntropy(nn.CategoricalCrossEntropy):
    """bigdl_lite's, with no probability below 1e-8."""

    def _operands(self, x: Tensor, target: Tensor) -> tuple[Any, ...]:
        require_tensors(x)
        return super()._operands(_ops.clamp(self._buffer("x", x), x, _LEAST_PROBABILITY, math.inf), target)


class MeanAbsoluteError(nn.AbsCriterion):
    """bigdl_lite's, which also takes one target for all of a sample's outputs."""

    def _operands(self, x: Tensor, target: Tensor) -> tuple[Any, ...]:
        require_tensors(x, target)
        if x.dim() == 2 and target.n_element() == x.size(0):
            target = target.contiguous().view(x.size(0), 1).expand(x.shape)
        return super()._operands(x, target)


class MeanOfGraph(nn.Criterion):
    """The mean of what a module makes of [target, x], whose samples have these shapes."""

    def __init__(self, module: nn.Module, target_shape: Sequence[Any], shape: Sequence[Any]) -> None:
        super().__init__()
        self.module = nn.Sequential().add(module).add(nn.InferReshape([-1])).add(nn.Mean(1, squeeze=False))
        self.shapes = tuple(target_shape), tuple(shape)

    def update_output(self, x: Tensor, target: Tensor) -> float:
        return float(self.module.forward(self._table(x, target)).item())

    def update_grad_input(self, x: Tensor, target: Tensor) -> Any:
        one = self.module.forward(table := self._table(x, target)).clone().fill(1)
        return self.module.backward(table, one)[1].contiguous().view(x.shape)

    def _table(self, x: Tensor, target: Tensor) -> list[Tensor]:
        require_tensors(x, target)
        shapes = (x.shape[1:] if None in shape else shape for shape in self.shapes)
        count, pairs = x.size(0), list(zip((target, x), shapes, strict=True))
        if any(tensor.n_element() != count * math.prod(shape) for tensor, shape in pairs):
            raise ValueError(f"it was made for outputs of {self.shapes[1]} and targets of {self.shapes[0]}")
        return [tensor.contiguous().view(count, *shape) for tensor, shape in pairs]
