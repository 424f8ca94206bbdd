"""Convolutions, and their kin with other weights at each place."""

from collections.abc import Sequence
from typing import Any

from bigdl._lite.keras.base import Shape
from bigdl._lite.keras.choices import activations, initializer
from bigdl._lite.keras.shaping import reshaping
from bigdl._lite.keras.spatial import SAME, Spatial
from bigdl._lite.wrapping import unwrap
from bigdl_lite import nn
from bigdl_lite.nn.containers.plain import chain


class _Convolution(Spatial):
    """A subclass writes `_linear`, which the activation follows."""

    limits, propagate_back = None, True

    def _module(self, shape: Shape) -> nn.Module:
        return chain(self._linear(self._split(shape)[0], shape), *activations(self.activation, shape))

    def _linear(self, channels: int, shape: Shape) -> nn.Module:
        raise NotImplementedError

    def _window(self) -> Any:
        """The kernel's sizes, the strides and the padding."""
        if self._axes == 1:
            kernel = self._each_axis("filter_length", self.filter_length)
            return *kernel, *self._each_axis("subsample_length", self.subsample_length), *self._padding()
        names = ("nb_row", "nb_col") if self._axes == 2 else ("kernel_dim1", "kernel_dim2", "kernel_dim3")
        kernel = self._each_axis(", ".join(names), [getattr(self, name) for name in names])
        return *kernel, *self._each_axis("subsample", self.subsample), *self._padding()

    def _image(self, shape: Shape) -> Shape:
        """The rows and columns."""
        return (*self._split(shape)[1], 1)[:2]

    def _options(self, **others: Any) -> Any:
        return unwrap({"wRegularizer": self.W_regularizer, "bRegularizer": self.b_regularizer, **others})

    def _initialized(self, layer: nn.Module) -> nn.Module:
        return layer.set_init_method(initializer(self.init, self.limits), nn.Zeros())


class _Plain(_Convolution):
    def _linear(self, channels: int, shape: Shape) -> nn.Module:
        options = self._options(
            propagate_back=self.propagate_back, with_bias=self.bias, data_format=self._layout
        )
        layer = nn.SpatialConvolution(channels, self.nb_filter, *self._window(), **options)
        return self._on_images(self._initialized(layer), shape)


class Convolution1D(_Plain):
    """Filters slide along the steps of (steps, channels)."""

    nb_filter: int
    filter_length: int
    init: str = "glorot_uniform"
    activation: Any = None
    border_mode: str = "valid"
    subsample_length: int = 1
    W_regularizer: Any = None
    b_regularizer: Any = None
    bias: bool = True
    input_shape: Shape | None = None
    _axes = 1


class Convolution2D(_Plain):
    """Filters slide over an image. `dim_ordering` is "th" for channels first, or "tf" for last."""

    nb_filter: int
    nb_row: int
    nb_col: int
    init: str = "glorot_uniform"
    activation: Any = None
    border_mode: str = "valid"
    subsample: Sequence[int] = (1, 1)
    dim_ordering: str = "th"
    W_regularizer: Any = None
    b_regularizer: Any = None
    bias: bool = True
    input_shape: Shape | None = None


class ShareConvolution2D(_Plain):
    """`Convolution2D`, with so many rows and columns of padding."""

    nb_filter: int
    nb_row: int
    nb_col: int
    init: str = "glorot_uniform"
    activation: Any = None
    subsample: Sequence[int] = (1, 1)
    pad_h: int = 0
    pad_w: int = 0
    propagate_back: bool = True
    dim_ordering: str = "th"
    W_regularizer: Any = None
    b_regularizer: Any = None
    bias: bool = True
    input_shape: Shape | None = None

    def _padding(self) -> Sequence[int]:
        return self.pad_w, self.pad_h


class Convolution3D(_Convolution):
    """Filters slide through a volume."""

    nb_filter: int
    kernel_dim1: int
    kernel_dim2: int
    kernel_dim3: int
    init: str = "glorot_uniform"
    activation: Any = None
    border_mode: str = "valid"
    subsample: Sequence[int] = (1, 1, 1)
    dim_ordering: str = "th"
    W_regularizer: Any = None
    b_regularizer: Any = None
    bias: bool = True
    input_shape: Shape | None = None
    _axes = 3

    def _linear(self, channels: int, shape: Shape) -> nn.Module:
        options = self._options(with_bias=self.bias)
        layer = nn.VolumetricConvolution(channels, self.nb_filter, *self._window(), **options)
        return self._channels_first(self._initialized(layer))


def _margins(size: int, kernel: int, stride: int, rate: int) -> tuple[int, int]:
    """Before and after, for "same". The dilated layer's own would leave out the rate."""
    both = max((kernel - 1) * rate - (size - 1) % stride, 0)
    return both // 2, both - both // 2


class _Atrous(_Convolution):
    def _linear(self, channels: int, shape: Shape) -> nn.Module:
        if not self.bias:
            raise ValueError("it always has a bias")
        (*window, padding, _), rates = self._window(), self._each_axis("atrous_rate", self.atrous_rate)
        arguments: Any = channels, self.nb_filter, *window, 0, 0, *rates
        layers = [self._initialized(nn.SpatialDilatedConvolution(*arguments, **self._options()))]
        rows, columns = self._image(shape)
        if padding == SAME:
            across, down = map(_margins, (columns, rows), window[:2], window[2:], rates)
            layers.insert(0, nn.SpatialZeroPadding(*across, *down))
        if self._axes == 1:
            layers = [reshaping(channels, rows, 1), *layers, nn.Squeeze(4)]
        return self._channels_first(chain(*layers))


class AtrousConvolution1D(_Atrous):
    """`Convolution1D` with a kernel whose elements lie `atrous_rate` apart."""

    nb_filter: int
    filter_length: int
    init: str = "glorot_uniform"
    activation: Any = None
    border_mode: str = "valid"
    subsample_length: int = 1
    atrous_rate: int = 1
    W_regularizer: Any = None
    b_regularizer: Any = None
    bias: bool = True
    input_shape: Shape | None = None
    _axes = 1


class AtrousConvolution2D(_Atrous):
    """`Convolution2D` with a kernel whose rows and columns lie `atrous_rate` apart."""

    nb_filter: int
    nb_row: int
    nb_col: int
    init: str = "glorot_uniform"
    activation: Any = None
    border_mode: str = "valid"
    subsample: Sequence[int] = (1, 1)
    atrous_rate: Sequence[int] = (1, 1)
    dim_ordering: str = "th"
    W_regularizer: Any = None
    b_regularizer: Any = None
    bias: bool = True
    input_shape: Shape | None = None


class Deconvolution2D(Convolution2D, after="nb_col"):
    """The transpose of a convolution. As in BigDL, `output_shape` is not read."""

    output_shape: Any

    def _linear(self, channels: int, shape: Shape) -> nn.Module:
        self._refuse_same()
        options = self._options(no_bias=not self.bias)
        layer = nn.SpatialFullConvolution(channels, self.nb_filter, *self._window(), **options)
        return self._channels_first(self._initialized(layer))


class SeparableConvolution2D(_Convolution):
    """`depth_multiplier` filters on each channel alone, and then a 1 x 1 convolution of them all."""

    nb_filter: int
    nb_row: int
    nb_col: int
    init: str = "glorot_uniform"
    activation: Any = None
    border_mode: str = "valid"
    subsample: Sequence[int] = (1, 1)
    depth_multiplier: int = 1
    dim_ordering: str = "th"
    depthwise_regularizer: Any = None
    pointwise_regularizer: Any = None
    b_regularizer: Any = None
    bias: bool = True
    input_shape: Shape | None = None

    def _linear(self, channels: int, shape: Shape) -> nn.Module:
        penalties = unwrap([self.depthwise_regularizer, self.b_regularizer, self.pointwise_regularizer])
        options: Any = *self._window(), self.bias, self._layout, *penalties
        layer = nn.SpatialSeparableConvolution(channels, self.nb_filter, self.depth_multiplier, *options)
        # By default BigDL keeps the Torch-style layer's weights.
        return layer if self.init == "glorot_uniform" else self._initialized(layer)


class _Local(_Convolution):
    def _linear(self, channels: int, shape: Shape) -> nn.Module:
        rows, columns = self._image(shape)
        options = self._options(with_bias=self.bias, data_format=self._layout)
        layer = nn.LocallyConnected2D(channels, columns, rows, self.nb_filter, *self._window(), **options)
        return self._on_images(layer, shape)


class LocallyConnected1D(_Local):
    """`Convolution1D` with other weights at each step."""

    nb_filter: int
    filter_length: int
    activation: Any = None
    border_mode: str = "valid"
    subsample_length: int = 1
    W_regularizer: Any = None
    b_regularizer: Any = None
    bias: bool = True
    input_shape: Shape | None = None
    _axes = 1


class LocallyConnected2D(_Local):
    """`Convolution2D` with other weights at each pixel."""

    nb_filter: int
    nb_row: int
    nb_col: int
    activation: Any = None
    border_mode: str = "valid"
    subsample: Sequence[int] = (1, 1)
    dim_ordering: str = "th"
    W_regularizer: Any = None
    b_regularizer: Any = None
    bias: bool = True
    input_shape: Shape | None = None
