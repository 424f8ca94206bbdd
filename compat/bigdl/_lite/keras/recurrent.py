"""Layers that carry a state along the steps of a sequence."""

from collections.abc import Sequence
from typing import Any

from bigdl._lite.keras.base import KerasLayer, Shape, expect
from bigdl._lite.keras.choices import activations
from bigdl._lite.keras.spatial import SAME, Spatial
from bigdl._lite.wrapping import unwrap
from bigdl_lite import nn
from bigdl_lite._engine import checks
from bigdl_lite.nn import _keras
from bigdl_lite.nn.containers.plain import chain


def _squashing(activation: Any) -> nn.Module:
    (module,) = activations(activation or "linear", (1,))
    return nn.MulConstant(1) if isinstance(module, nn.Identity) else module  # BigDL's cells take no Identity


class Recurrent(KerasLayer):
    """A subclass writes `_cell`."""

    def _cell(self, shape: Shape) -> nn.Module:
        raise NotImplementedError

    def _penalties(self) -> Any:
        given = self.W_regularizer, self.U_regularizer, self.b_regularizer
        return dict(zip(("wRegularizer", "uRegularizer", "bRegularizer"), unwrap(given), strict=True))

    def _over_steps(self, shape: Shape) -> nn.Module:
        return nn.Recurrent().add(self._cell(shape))

    def _module(self, shape: Shape) -> nn.Module:
        module = chain(nn.Reverse(2)) if self.go_backwards else chain()
        module.add(self._over_steps(shape))
        return module if self.return_sequences else module.add(nn.Select(2, -1))


class SimpleRNN(Recurrent):
    """h = activation(W x + U h + b). It gives the last step's h, or with `return_sequences` all."""

    output_dim: int
    activation: Any = "tanh"
    return_sequences: bool = False
    go_backwards: bool = False
    W_regularizer: Any = None
    U_regularizer: Any = None
    b_regularizer: Any = None
    input_shape: Shape | None = None

    def _cell(self, shape: Shape) -> nn.Module:
        features = expect(shape, "steps", "features")[1]
        return nn.RnnCell(features, self.output_dim, _squashing(self.activation), False, **self._penalties())


class _Gated(SimpleRNN, after="activation"):
    inner_activation: Any = "hard_sigmoid"
    _kind: Any

    def _cell(self, shape: Shape) -> nn.Module:
        features = expect(shape, "steps", "features")[1]
        squashings = map(_squashing, (self.activation, self.inner_activation))
        cell: nn.Module = self._kind(features, self.output_dim, 0.0, *squashings, **self._penalties())
        return cell


class LSTM(_Gated):
    """Long short-term memory. `inner_activation` is the gates'."""

    _kind = nn.LSTM


class GRU(_Gated):
    """A gated recurrent unit. `inner_activation` is the gates'."""

    _kind = nn.GRU


def _alike(what: str, given: Any, count: int) -> int:
    if len(set(numbers := checks.integers(what, given, count, minimum=1))) != 1:
        raise ValueError(f"{what} must be the same along each axis, not {tuple(numbers)}")
    return numbers[0]


class _Convolutional(Recurrent, Spatial):
    def _over_steps(self, shape: Shape) -> nn.Module:
        return self._channels_first(super()._over_steps(shape), leading=1)

    def _cell_of(self, kinds: Any, shape: Shape, kernel: int, **options: Any) -> nn.Module:
        """`kinds` are the public cell, which keeps the image's size, and BigDL 2's own, which need not."""
        sizes = self._split(shape, "steps")[0], self.nb_filter, kernel
        stride, padding = _alike("subsample", self.subsample, self._axes), self._padding()[0]
        options.update(self._penalties(), with_peephole=False)
        is_kept = stride == 1 and (padding == SAME or kernel == 1)
        cell: nn.Module = (
            kinds[0](*sizes, kernel, **options) if is_kept else kinds[1](*sizes, stride, padding, **options)
        )
        return cell


class ConvLSTM2D(_Convolutional):
    """An LSTM with convolutions, for a sequence of images."""

    nb_filter: int
    nb_row: int
    nb_col: int
    activation: Any = "tanh"
    inner_activation: Any = "hard_sigmoid"
    dim_ordering: str = "th"
    border_mode: str = "same"
    subsample: Sequence[int] = (1, 1)
    W_regularizer: Any = None
    U_regularizer: Any = None
    b_regularizer: Any = None
    return_sequences: bool = False
    go_backwards: bool = False
    input_shape: Shape | None = None

    def _cell(self, shape: Shape) -> nn.Module:
        return self._cell_of(
            (nn.ConvLSTMPeephole, _keras.InternalConvLSTM2D),
            shape,
            _alike("the kernel", (self.nb_row, self.nb_col), 2),
            activation=_squashing(self.activation),
            inner_activation=_squashing(self.inner_activation),
        )


class ConvLSTM3D(_Convolutional):
    """An LSTM with convolutions, for a sequence of volumes."""

    nb_filter: int
    nb_kernel: int
    dim_ordering: str = "th"
    border_mode: str = "valid"
    subsample: Sequence[int] = (1, 1, 1)
    W_regularizer: Any = None
    U_regularizer: Any = None
    b_regularizer: Any = None
    return_sequences: bool = False
    go_backwards: bool = False
    input_shape: Shape | None = None
    _axes = 3

    def _cell(self, shape: Shape) -> nn.Module:
        return self._cell_of((nn.ConvLSTMPeephole3D, _keras.InternalConvLSTM3D), shape, self.nb_kernel)
