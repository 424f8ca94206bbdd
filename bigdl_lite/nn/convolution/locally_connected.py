"""Convolutions with weights of their own at each place."""

import math
from typing import Any

from numpy.typing import ArrayLike

from bigdl_lite import _ops
from bigdl_lite._core import Tensor
from bigdl_lite._engine.declarations import declared, flag, initial, integer, layout, regularizer
from bigdl_lite.nn import _dimensions, _windows
from bigdl_lite.nn._dimensions import as_batch
from bigdl_lite.nn._weighted import Weighted
from bigdl_lite.nn.convolution.staging import Runs, Staging, whole
from bigdl_lite.nn.initialization import VariableFormat
from bigdl_lite.nn.products import multiply

__all__ = ["LocallyConnected1D", "LocallyConnected2D"]


class _LocallyConnected(Weighted):
    """Each place multiplies its patches by its own matrix. The weight is (places, outputs, patch)."""

    propagate_back: bool

    def _declare_places(
        self,
        sample: dict[str, int],
        outputs: int,
        slides: list[tuple[int, _windows.Scalars]],
        variable_format: VariableFormat,
        with_bias: bool,
    ) -> None:
        """`sample` gives the sizes of x's dimensions by their letters."""
        self._sample = sample
        counts = [count for count, _ in slides]
        runs = [
            Runs(range(-before, kernel - before), count, stride)
            for count, (kernel, stride, before, _) in slides
        ]

        # The dimensions of a staged copy, as `Staging` numbers them.
        taps = range(len(slides))
        batch, channels = len(slides), len(slides) + 1
        places = range(channels + 1, channels + 1 + len(slides))
        if list(sample)[-1] == "C":
            patch_order, self._output_shape = [*taps, channels], (*counts, outputs)
        else:
            patch_order, self._output_shape = [channels, *taps], (outputs, *counts)
        self._patches = Staging(runs, [*places, batch, *patch_order])
        self._results = Staging(list(map(whole, counts)), [*places, batch, channels, *taps])

        patch = sample["C"] * math.prod(len(each.starts) for each in runs)
        shape = [math.prod(counts), outputs, patch]
        self._declare(shape, variable_format, shape[:2] if with_bias else None, fan_in=patch)
        self._staged_x, self._staged_y, self._products = self._declare_buffers(
            "_staged_x _staged_y _products"
        )

    def _channels_first(self, tensor: Tensor) -> Tensor:
        """A view of x or y as a batch, with the channels first."""
        batch = as_batch(tensor, len(self._sample) + 1)
        axis = list(self._sample).index("C") + 1
        others = [each for each in range(1, batch.dim()) if each != axis]
        return _dimensions.permuted(batch, 0, axis, *others)

    def _matrices(self, copy: Tensor, columns: int) -> Tensor:
        """A staged copy, seen as (places, N, columns)."""
        return copy.view(len(self.weight), copy.size(len(self._sample) - 1), columns)

    def _patch_matrices(self, x: Tensor) -> Tensor:
        copy = self._patches.gather(self._staged_x, self._channels_first(x))
        return self._matrices(copy, self.weight.size(2))

    def _gradient_matrices(self, grad_output: Tensor) -> Tensor:
        copy = self._results.gather(self._staged_y, self._channels_first(grad_output))
        return self._matrices(copy, self.weight.size(1))

    def update_output(self, x: Tensor) -> Tensor:
        shape, sample = _dimensions.shape_of(x), tuple(self._sample.values())
        if sample not in (shape, shape[1:]):
            raise ValueError(f"expected shape {sample}, or a batch of such")
        y: Tensor = self.output.resize(*shape[: -len(sample)], *self._output_shape)
        results = self._staged_y.resize(self._results.shape(self._channels_first(y).shape))
        patches = self._patch_matrices(x)
        multiply(self._matrices(results, self.weight.size(1)), patches, self.weight.transpose(1, 2))
        self._results.put(self._channels_first(y), results)
        return y if self.bias is None else _ops.add(y, y, self.bias.view(self._output_shape))

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        grad_input: Tensor = self.grad_input.resize_as(x)
        if not self.propagate_back:
            return grad_input.zero()
        patches = self._staged_x.resize(self._patches.shape(self._channels_first(x).shape))
        gradients = self._gradient_matrices(grad_output)
        multiply(self._matrices(patches, self.weight.size(2)), gradients, self.weight)
        self._patches.add_up(self._channels_first(grad_input), patches)
        return grad_input

    def acc_grad_parameters(self, x: Tensor, grad_output: Tensor) -> None:
        gradients = self._gradient_matrices(grad_output).transpose(1, 2)
        products = multiply(self._products.resize_as(self.weight), gradients, self._patch_matrices(x))
        self.grad_weight.add(products)
        self._accumulate_bias(grad_output, *self._output_shape)


@declared
class LocallyConnected1D(_LocallyConnected):
    """`TemporalConvolution` with a weight and a bias for each output frame, for `n_input_frame` frames."""

    n_input_frame: int = integer(least=1)
    input_frame_size: int = integer(least=1)
    output_frame_size: int = integer(least=1)
    kernel_w: int = integer(least=1)
    stride_w: int = integer(least=1, default=1)
    propagate_back: bool = flag(default=True)
    weight_regularizer: Any = regularizer(default=None, attribute="wRegularizer")
    bias_regularizer: Any = regularizer(default=None, attribute="bRegularizer")
    init_weight: ArrayLike | None = initial(default=None)
    init_bias: ArrayLike | None = initial(default=None)
    init_grad_weight: ArrayLike | None = initial(default=None)
    init_grad_bias: ArrayLike | None = initial(default=None)

    def _build(self) -> None:
        slides = [_windows.slide(self.n_input_frame, self.kernel_w, self.stride_w, 0)]
        sample = {"T": self.n_input_frame, "C": self.input_frame_size}
        self._declare_places(sample, self.output_frame_size, slides, VariableFormat.OUT_IN, with_bias=True)


@declared
class LocallyConnected2D(_LocallyConnected):
    """`SpatialConvolution` with a weight and a bias for each output pixel, for images of one size.

    The weight is (pixels, n_output_plane, a patch), and a patch lies as the images do. The bias has the shape
    (pixels, n_output_plane), but as in BigDL its elements lie as an output's do.
    """

    n_input_plane: int = integer(least=1)
    input_width: int = integer(least=1)
    input_height: int = integer(least=1)
    n_output_plane: int = integer(least=1)
    kernel_w: int = integer(least=1)
    kernel_h: int = integer(least=1)
    stride_w: int = integer(least=1, default=1)
    stride_h: int = integer(least=1, default=1)
    pad_w: int = integer(least=_windows.SAME, default=0)
    pad_h: int = integer(least=_windows.SAME, default=0)
    propagate_back: bool = flag(default=True)
    wRegularizer: Any = regularizer(default=None)
    bRegularizer: Any = regularizer(default=None)
    init_weight: ArrayLike | None = initial(default=None)
    init_bias: ArrayLike | None = initial(default=None)
    init_grad_weight: ArrayLike | None = initial(default=None)
    init_grad_bias: ArrayLike | None = initial(default=None)
    with_bias: bool = flag(default=True)
    data_format: str = layout(default="NCHW", scala="format")

    def _build(self) -> None:
        _windows.check_paddings(self.pad_w, self.pad_h)
        sizes = {"C": self.n_input_plane, "H": self.input_height, "W": self.input_width}
        slides = [
            _windows.slide(self.input_height, self.kernel_h, self.stride_h, self.pad_h),
            _windows.slide(self.input_width, self.kernel_w, self.stride_w, self.pad_w),
        ]
        sample = {letter: sizes[letter] for letter in self.data_format[1:]}
        self._declare_places(sample, self.n_output_plane, slides, VariableFormat.DEFAULT, self.with_bias)
