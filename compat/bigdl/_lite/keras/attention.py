"""BigDL 2's TransformerLayer and BERT: graphs of Variables, whose weights are in BigDL's order."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bigdl._lite.keras import functions as F
from bigdl._lite.keras import layers_2x
from bigdl._lite.keras.base import KerasLayer, Shape, mark
from bigdl._lite.keras.models_2x import Model, Sequential
from bigdl._lite.keras.variables import Constant, Input, Parameter, Variable
from bigdl._lite.layers import Layer
from bigdl._lite.missing import unbuilt
from bigdl_lite import nn

__all__ = ["BERT", "TransformerLayer", "layer_norm"]

L: Any = layers_2x


def layer_norm(x: Variable, w: Variable, b: Variable, e: float = 1e-5) -> Variable:
    """Normalises the last axis, scales it by w and adds b."""
    centre = F.mean(x, -1, keepDims=True)
    variance = F.mean(F.square(x - centre), -1, keepDims=True)
    return (x - centre) / F.sqrt(variance + e) * w + b


def _normalized(x: Variable, epsilon: float = 1e-5) -> Variable:
    shape = 1, x.shape[-1]
    scale, shift = (Parameter(shape, init_weight=np.full(shape, start)) for start in (1.0, 0.0))
    return layer_norm(x, scale, shift, epsilon)


def _gelu(x: Variable) -> Variable:
    return x * 0.5 * (F.erf(x / math.sqrt(2)) + 1)


def _gelu_by_tanh(x: Variable) -> Variable:
    bent: Variable = L.Activation("tanh")((F.square(x) * x * 0.044715 + x) * math.sqrt(2 / math.pi))
    return x * 0.5 * (bent + 1)


def _embedding(rows: int, size: int, length: int, deviation: float) -> Any:
    return L.Embedding(rows, size, weights=np.random.normal(0, deviation, (rows, size)), input_length=length)


@dataclass
class _Blocks:
    heads: int
    inner_size: int
    hidden_drop: float
    attn_drop: float
    projection: Callable[[int], Any]
    gelu: Callable[[Variable], Variable]
    masked: Callable[[Variable], Variable]

    def outputs(self, x: Variable, count: int, keeps_all: bool) -> list[Variable]:
        """The last block's output, or each one's, and then the first token's pooled."""
        size, outputs = x.shape[-1], []
        if size % self.heads:
            raise ValueError(f"{self.heads} heads cannot share a hidden size of {size}")
        for _ in range(count):
            x = _normalized(x + self._narrowed(self._attention(x), size))
            x = _normalized(
                x + self._narrowed(self.gelu(self.projection(self.inner_size or 4 * size)(x)), size)
            )
            outputs.append(x)
        pooled = L.Activation("tanh")(L.Dense(size)(x.index_select(1, 0)))
        return [*(outputs if keeps_all else [x]), pooled]

    def _narrowed(self, x: Variable, size: int) -> Any:
        return L.Dropout(self.hidden_drop)(self.projection(size)(x))

    def _attention(self, x: Variable) -> Any:
        _, length, size = x.shape
        joined, depth = self.projection(3 * size)(x), size // self.heads
        queries, keys, values = (
            L.Permute(order)(L.Reshape((length, self.heads, depth))(joined.slice(2, part * size, size)))
            for part, order in enumerate([(2, 1, 3), (2, 3, 1), (2, 1, 3)])
        )
        shares = L.Activation("softmax")(self.masked(F.mm(queries, keys) / math.sqrt(depth)))
        mixed = F.mm(L.Dropout(self.attn_drop)(shares), values)
        return L.Reshape((length, size))(F.contiguous(L.Permute((2, 1, 3))(mixed)))


class _Encoder(KerasLayer):
    def _hold(self, inputs: list[Variable], outputs: list[Variable], bigdl_type: str) -> None:
        graph = Model(inputs, outputs, bigdl_type=bigdl_type)
        self.value = mark(graph.value, type(self).__name__, None, graph.get_input_shape())


class TransformerLayer(_Encoder):
    """GPT's blocks over what `embedding_layer` makes of the inputs. It gives [states, pooled first state]."""

    def __init__(
        self,
        n_block: int,
        hidden_drop: float,
        attn_drop: float,
        n_head: int,
        initializer_range: float,
        bidirectional: bool,
        output_all_block: bool,
        embedding_layer: KerasLayer,
        input_shape: Sequence[Shape],
        intermediate_size: int = 0,
        bigdl_type: str = "float",
    ) -> None:
        inputs: list[Variable] = [Input(shape) for shape in input_shape]
        seen = Constant(np.tri(input_shape[0][0])[None, None])

        def causal(scores: Variable) -> Variable:
            return scores if bidirectional else scores * seen + (seen * -1 + 1) * -1e9

        def projection(size: int) -> Any:
            return L.Convolution1D(size, 1, "normal", (0.0, initializer_range))

        blocks = _Blocks(
            n_head, max(intermediate_size, 0), hidden_drop, attn_drop, projection, _gelu_by_tanh, causal
        )
        self._hold(inputs, blocks.outputs(embedding_layer(inputs), n_block, output_all_block), bigdl_type)

    @classmethod
    def init(
        cls,
        vocab: int = 40990,
        seq_len: int = 77,
        n_block: int = 12,
        hidden_drop: float = 0.1,
        attn_drop: float = 0.1,
        n_head: int = 12,
        hidden_size: int = 768,
        embedding_drop: float = 0.1,
        initializer_range: float = 0.02,
        bidirectional: bool = False,
        output_all_block: bool = False,
    ) -> TransformerLayer:
        """For [words, positions], which share one table of `vocab` rows."""
        shapes = [(seq_len,)] * 2
        embedding = Sequential().add(L.Merge(mode="concat", input_shape=shapes))
        embedding.add(_embedding(vocab, hidden_size, 2 * seq_len, initializer_range)).add(
            L.Dropout(embedding_drop)
        )
        embedding.add(L.Reshape((seq_len, 2, hidden_size))).add(
            L.KerasLayerWrapper(Layer.of(nn.Sum(3, size_average=True)))
        )
        return cls(
            n_block,
            hidden_drop,
            attn_drop,
            n_head,
            initializer_range,
            bidirectional,
            output_all_block,
            embedding,
            shapes,
        )


class BERT(_Encoder):
    """For [words, token types, positions, mask]. It gives what a TransformerLayer does."""

    def __init__(
        self,
        n_block: int,
        n_head: int,
        intermediate_size: int,
        hidden_drop: float,
        attn_drop: float,
        initializer_range: float,
        output_all_block: bool,
        embedding_layer: KerasLayer,
        input_shape: Sequence[Shape],
        bigdl_type: str = "float",
    ) -> None:
        inputs: list[Variable] = [Input(shape) for shape in input_shape]
        penalty = (1 - inputs[-1]) * -10000

        def projection(size: int) -> Any:
            return L.Dense(size, "normal", (0.0, initializer_range))

        blocks = _Blocks(
            n_head,
            max(intermediate_size, 0),
            hidden_drop,
            attn_drop,
            projection,
            _gelu,
            lambda x: x + penalty,
        )
        self._hold(
            inputs, blocks.outputs(embedding_layer(inputs[:-1]), n_block, output_all_block), bigdl_type
        )

    @classmethod
    def init(
        cls,
        vocab: int = 40990,
        hidden_size: int = 768,
        n_block: int = 12,
        n_head: int = 12,
        seq_len: int = 512,
        intermediate_size: int = 3072,
        hidden_drop: float = 0.1,
        attn_drop: float = 0.1,
        initializer_range: float = 0.02,
        output_all_block: bool = True,
        bigdl_type: str = "float",
    ) -> BERT:
        """With BERT's own embedding. The mask has the shape (1, 1, seq_len)."""
        inputs = [Input((seq_len,)) for _ in range(3)]
        words, types, positions = (
            _embedding(rows, hidden_size, seq_len, initializer_range)(each)
            for rows, each in zip((vocab, 2, seq_len), inputs, strict=True)
        )
        embedding = Model(inputs, L.Dropout(hidden_drop)(_normalized(words + positions + types, 1e-12)))
        shapes: list[Shape] = [*[(seq_len,)] * 3, (1, 1, seq_len)]
        return cls(
            n_block,
            n_head,
            intermediate_size,
            hidden_drop,
            attn_drop,
            initializer_range,
            output_all_block,
            embedding,
            shapes,
            bigdl_type,
        )

    init_from_existing_model = unbuilt("BERT.init_from_existing_model", "open the file with Net.load")
