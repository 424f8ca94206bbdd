"""The layers whose arguments BigDL 2 changed."""

from collections.abc import Sequence
from typing import Any

from bigdl._lite.keras import convolutional, dense, embeddings, pooling, recurrent
from bigdl._lite.keras.base import Shape


class Dense(dense.Dense, after="init"):
    limits: Any = None


class Convolution1D(convolutional.Convolution1D, after="init"):
    limits: Any = None


class Convolution2D(convolutional.Convolution2D, after="input_shape"):
    pads: Any = None


class MaxPooling1D(pooling.MaxPooling1D, after="input_shape"):
    pad: int = 0

    def _padding(self) -> Sequence[int]:
        return self._each_axis("pad", self.pad, least=0, across=0) if self.pad else super()._padding()


class MaxPooling2D(pooling.MaxPooling2D, after="input_shape"):
    pads: Any = None


class AveragePooling2D(pooling.AveragePooling2D, after="input_shape"):
    pads: Any = None
    count_include_pad: bool = False


class ConvLSTM2D(recurrent.ConvLSTM2D):
    border_mode = "valid"


class Embedding(embeddings.Embedding):
    input_dim: int
    output_dim: int
    init: str = "uniform"
    weights: Any = None
    trainable: bool = True
    input_length: Any = None
    W_regularizer: Any = None
    input_shape: Shape | None = None
    mask_zero: bool = False
    padding_value: int = 0
    zero_based_id: bool = True
