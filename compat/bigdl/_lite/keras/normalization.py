"""Layers that normalise by a batch's statistics, or by a pixel's neighbours."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bigdl._lite.keras.base import Shape, expect
from bigdl._lite.keras.choices import initializer
from bigdl._lite.keras.shaping import index_in, reshaping
from bigdl._lite.keras.spatial import Spatial
from bigdl_lite import Tensor, _engine, nn
from bigdl_lite.nn.containers.plain import chain

if TYPE_CHECKING:
    from typing_extensions import Self


class BatchNormalization(Spatial):
    """Normalises each slice of dimension `axis`. As in BigDL, `momentum` is the share of the newest batch."""

    epsilon: float = 0.001
    mode: int = 0
    axis: int = 1
    momentum: float = 0.99
    beta_init: str = "zero"
    gamma_init: str = "one"
    dim_ordering: str = "th"
    input_shape: Shape | None = None

    def _module(self, shape: Shape) -> nn.Module:
        rank, is_tf = len(expect(shape)), self._layout == "NHWC"
        axis = 1 if is_tf and rank == 1 else index_in("axis", self.axis, rank + 1, least=1)
        if self.mode != 0:
            raise ValueError(f"mode must be 0, not {self.mode!r}")
        if is_tf and axis != rank:
            raise ValueError(f"with dim_ordering 'tf', axis must be -1, not {self.axis}")
        gamma, beta = Tensor(shape[axis - 1]), Tensor(shape[axis - 1])
        initializer(self.gamma_init).init(gamma)
        initializer(self.beta_init).init(beta)
        settings: Any = len(gamma), self.epsilon, self.momentum, True, gamma, beta
        if rank == 1:
            return nn.BatchNormalization(*settings)
        options: Any = {"data_format": "NHWC" if axis == rank else "NCHW"}
        layer = nn.SpatialBatchNormalization(*settings, **options)
        if rank == 3 and axis != 2:
            return layer
        if axis == rank:
            return chain(reshaping(math.prod(shape[:-1]), 1, shape[-1]), layer, reshaping(*shape))
        planes = nn.InferReshape([-1, shape[axis - 1], math.prod(shape[axis:]), 1])
        return chain(planes, layer, nn.InferReshape([-1, *shape]))

    def _normalizing(self) -> Any:
        return next(each for each in _engine.walk(self.value) if hasattr(each, "running_mean"))

    def get_running_mean(self) -> NDArray[Any]:
        return np.array(self._normalizing().running_mean)

    def get_running_std(self) -> NDArray[Any]:
        """The running variance, whatever the name says."""
        return np.array(self._normalizing().running_var)

    def set_running_mean(self, running_mean: ArrayLike) -> Self:
        self._normalizing().set_running_mean(running_mean)
        return self

    def set_running_std(self, running_std: ArrayLike) -> Self:
        """Set the running variance."""
        self._normalizing().set_running_std(running_std)
        return self


class LRN2D(Spatial):
    """y = x / (k + alpha * the mean of x ** 2 over the `n` nearest channels) ** beta."""

    alpha: float = 0.0001
    k: float = 1.0
    beta: float = 0.75
    n: int = 5
    dim_ordering: str = "th"
    input_shape: Shape | None = None

    def _module(self, shape: Shape) -> nn.Module:
        self._split(shape)
        return nn.SpatialCrossMapLRN(self.n, self.alpha, self.beta, self.k, self._layout)


class WithinChannelLRN2D(Spatial):
    """y = x / (1 + alpha * the mean of x ** 2 over `size` x `size` pixels) ** beta, channels first."""

    size: int = 5
    alpha: float = 1.0
    beta: float = 0.75
    input_shape: Shape | None = None
    dim_ordering = "th"

    def _module(self, shape: Shape) -> nn.Module:
        self._split(shape)
        return nn.SpatialWithinChannelLRN(self.size, self.alpha, self.beta)
