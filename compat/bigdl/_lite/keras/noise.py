"""Layers that draw random numbers."""

from typing import Any

from bigdl._lite.keras.base import KerasLayer, Shape
from bigdl._lite.keras.elementwise import Direct
from bigdl._lite.keras.spatial import Spatial
from bigdl_lite import nn


class Dropout(Direct):
    """In training, zeroes each element with probability `p`, and scales up the others."""

    p: float
    input_shape: Shape | None = None
    _kind: Any = nn.Dropout


class GaussianDropout(Dropout):
    """In training, y = x * N(1, p / (1 - p))."""

    _kind = nn.GaussianDropout


class GaussianNoise(Direct):
    """In training, y = x + N(0, sigma ** 2)."""

    sigma: float
    input_shape: Shape | None = None
    _kind = nn.GaussianNoise


class SpatialDropout1D(Spatial):
    """In training, zeroes whole channels of a sequence with probability `p`. Evaluation scales by 1 - p."""

    p: float = 0.5
    input_shape: Shape | None = None
    _axes = 1

    def _module(self, shape: Shape) -> nn.Module:
        self._split(shape)
        return nn.SpatialDropout1D(self.p)


class SpatialDropout2D(Spatial):
    """`SpatialDropout1D` for an image."""

    p: float = 0.5
    dim_ordering: str = "th"
    input_shape: Shape | None = None

    def _module(self, shape: Shape) -> nn.Module:
        self._split(shape)
        return (nn.SpatialDropout2D if self._axes == 2 else nn.SpatialDropout3D)(self.p, self._layout)


class SpatialDropout3D(SpatialDropout2D):
    """`SpatialDropout1D` for a volume."""

    _axes = 3


class GaussianSampler(KerasLayer):
    """y = mean + exp(log_variance / 2) * N(0, 1), for the inputs [mean, log_variance]."""

    input_shape: Any = None

    def _module(self, shape: Any) -> nn.Module:
        if not isinstance(shape, list) or shape != [shape[0]] * 2:
            raise ValueError("expected two inputs of one shape")
        return nn.GaussianSampler()
