"""Layers that look up a vector for each index."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bigdl._lite.keras import word_vectors
from bigdl._lite.keras.base import KerasLayer, Shape, Shapes, expect
from bigdl._lite.keras.choices import initializer
from bigdl._lite.paths import FilePath
from bigdl._lite.precision import dtype_for
from bigdl._lite.wrapping import unwrap
from bigdl_lite import nn
from bigdl_lite._core import require_unmasked
from bigdl_lite.nn.containers.plain import chain


class _Lookup(KerasLayer):
    zero_based_id = True

    def _sample_shape(self) -> Any:
        return (self.input_length,) if self.input_length else self.input_shape

    def _table(self) -> nn.Module:
        raise NotImplementedError

    def _module(self, shape: Shape) -> nn.Module:
        expect(shape)
        return chain(nn.AddConstant(1), self._table()) if self.zero_based_id else chain(self._table())


class Embedding(_Lookup):
    """A trained vector of `output_dim` numbers for each index from 0 to `input_dim` - 1."""

    input_dim: int
    output_dim: int
    init: str = "uniform"
    W_regularizer: Any = None
    input_shape: Shape | None = None
    weights, input_length, mask_zero, padding_value = None, None, False, 0

    def _table(self) -> nn.Module:
        sizes, penalty = (self.input_dim, self.output_dim), unwrap(self.W_regularizer)
        options: Any = {"wRegularizer": penalty, "mask_zero": self.mask_zero}
        table = nn.LookupTable(*sizes, self.padding_value, **options, dtype=dtype_for(self.bigdl_type))
        if self.weights is None:
            return table.set_init_method(initializer(self.init))
        given = unwrap(self.weights)
        for each in given if isinstance(given, list | tuple) else [given]:
            require_unmasked(each)
        if (weights := np.asarray(given)).shape not in (sizes, (1, *sizes)):  # Keras lists it
            raise ValueError(f"weights must have the shape {sizes}, not {weights.shape}")
        table.set_weights([weights.reshape(sizes)])
        return table


class WordEmbedding(_Lookup):
    """An `Embedding` of the vectors in a GloVe file, as `prepare_embedding` arranges them."""

    embedding_file: FilePath
    word_index: Mapping[str, int] | None = None
    trainable: bool = False
    input_length: int | None = None
    input_shape: Shape | None = None
    get_word_index = staticmethod(word_vectors.get_word_index)

    def _table(self) -> nn.Module:
        matrix = word_vectors.prepare_embedding(self.embedding_file, self.word_index)
        table = nn.LookupTable(matrix.shape[0], matrix.shape[1])
        table.set_weights([matrix])
        return table


class SparseEmbedding(KerasLayer):
    """One vector for each row of a sparse matrix of indices, which count from 1: their vectors, combined."""

    input_dim: int
    output_dim: int
    combiner: str = "sum"
    max_norm: float = -1.0
    init: str = "uniform"
    W_regularizer: Any = None
    input_shape: Any = None

    def _module(self, shape: Any) -> nn.Module:
        for each in shape if isinstance(shape, list) and len(shape) == 2 else [shape]:  # with their factors
            expect(each, "indices")
        penalty = unwrap(self.W_regularizer)
        table = nn.LookupTableSparse(self.input_dim, self.output_dim, self.combiner, self.max_norm, penalty)
        return table.set_init_method(initializer(self.init))

    def _infer(self, module: nn.Module, shapes: Shapes) -> Shapes:
        return (None, self.output_dim)
