"""The Transformer and its parts. As in BigDL, each "dropout" is the share *kept*: 1 drops nothing."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

from bigdl_lite import _ops
from bigdl_lite._core import Tensor, from_numpy
from bigdl_lite._engine import checks
from bigdl_lite._engine.buffers import constant
from bigdl_lite._engine.declarations import argument, declared, flag, integer
from bigdl_lite._engine.state import in_meta_init, skip_draws
from bigdl_lite._engine.tables import Activity, unpack_table
from bigdl_lite.nn import _dimensions
from bigdl_lite.nn.activations import MulConstant, ReLU, SoftMax
from bigdl_lite.nn.containers.composite import Composed
from bigdl_lite.nn.containers.folding import TimeDistributed
from bigdl_lite.nn.containers.graph import Input, Model
from bigdl_lite.nn.containers.plain import chain
from bigdl_lite.nn.dropout import Dropout
from bigdl_lite.nn.embeddings import LookupTable
from bigdl_lite.nn.initialization import Xavier, Zeros
from bigdl_lite.nn.linear import Linear
from bigdl_lite.nn.module import Module, Node
from bigdl_lite.nn.normalization.features import LayerNormalization
from bigdl_lite.nn.products import MM
from bigdl_lite.nn.tables.arithmetic import CAddTable

__all__ = ["Attention", "FeedForwardNetwork", "Transformer"]


def _kept_share(name: str, value: object) -> float:
    """Checks a share, and rounds it to the digits that BigDL's files keep."""
    share = float(str(np.float32(checks.number(name, value, 0, 1))))
    if share == 0:
        raise ValueError(
            f"{name} is the share that is kept, as in BigDL, so 0 would drop everything: 1 drops nothing"
        )
    return share


def _dropout(kept: float, dtype: np.dtype[Any]) -> Dropout:
    return Dropout(1 - float(np.float32(kept)), dtype=dtype)


def _dense(inputs: int, outputs: int, with_bias: bool, dtype: np.dtype[Any]) -> Module:
    linear = Linear(inputs, outputs, with_bias, dtype=dtype)
    return TimeDistributed(linear if in_meta_init() else linear.set_init_method(Xavier(), Zeros()))


@declared
class _SplitHeads(Module):
    """From (N, T, heads * depth) to (N, heads, T, depth)."""

    heads: int = integer()

    def _split(self, joined: Tensor) -> Tensor:
        return joined.view(*joined.shape[:2], self.heads, joined.size(2) // self.heads).transpose(1, 2)

    def _join(self, out: Tensor, split: Tensor) -> Tensor:
        _ops.copy(self._split(out.resize(len(split), split.size(2), self.heads * split.size(3))), split)
        return out

    def update_output(self, x: Tensor) -> Tensor:
        return self._split(x)

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        return self._join(self.grad_input, grad_output)


class _JoinHeads(_SplitHeads):
    """From (N, heads, T, depth) to (N, T, heads * depth)."""

    def update_output(self, x: Tensor) -> Tensor:
        return self._join(self.output, x)

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        return self._split(grad_output)


class _MaskedSoftMax(SoftMax):
    """A score of -inf gets the weight 0, also in a row that has no other, where SoftMax gives NaN."""

    def update_output(self, x: Tensor) -> Tensor:
        weights = super().update_output(x)
        return _ops.threshold(weights, x, weights, -math.inf, 0)


@declared
class Attention(Composed):
    """Scaled dot-product attention of x to y in `num_heads` heads, for the table [x, y, bias].

    x is (N, T, hidden_size) and y (N, S, hidden_size). The bias is added to the scores, (N, num_heads, T, S),
    and broadcasts; a step of x from which -inf hides all of y gives zeros. `attention_dropout` is the share
    that is kept. The four projections have no bias.
    `across_heads` normalises the scores over the heads, not over y: a bug of BigDL 2's, which its files need.
    """

    hidden_size: int = integer(least=1)
    num_heads: int = integer(least=1)
    attention_dropout: float = argument(_kept_share, "float32")
    across_heads: bool = flag(default=False, after_dtype=True, scala="", if_absent=False)

    def _build(self) -> None:
        size, heads, dtype = self.hidden_size, self.num_heads, self.dtype
        if size % heads:
            raise ValueError(f"num_heads ({heads}) must divide hidden_size ({size})")

        def in_heads(node: Node, *scaling: Module) -> Node:
            # The projection is a node of its own, which gives BigDL's order of weights.
            projected = _dense(size, size, False, dtype)(node)
            return chain(*scaling, _SplitHeads(heads, dtype=dtype))(projected)

        x, y, bias = (Input(dtype) for _ in range(3))
        query = in_heads(x, MulConstant((size // heads) ** -0.5, dtype=dtype))
        key = in_heads(y)
        value = in_heads(y)
        scores = CAddTable(dtype=dtype)([MM(trans_b=True, dtype=dtype)([query, key]), bias])
        softmax = _MaskedSoftMax(1 if self.across_heads else -1, dtype=dtype)
        weights = chain(softmax, _dropout(self.attention_dropout, dtype))(scores)
        joined = chain(MM(dtype=dtype), _JoinHeads(heads, dtype=dtype), _dense(size, size, False, dtype))
        self.body = Model([x, y, bias], joined([weights, value]))

    def update_output(self, x: Activity) -> Activity:
        queries, keys, bias = unpack_table(x, "x", "y", "bias")
        if queries.dim() != 3 or keys.dim() != 3:
            raise ValueError(f"expected x and y of shape (N, T, {self.hidden_size})")
        scores = (len(queries), self.num_heads, queries.size(1), keys.size(1))
        fits = bias.dim() <= 4 and all(
            own in (1, size) for own, size in zip(bias.shape[::-1], scores[::-1], strict=False)
        )
        if not fits:
            raise ValueError(f"the bias must broadcast to the scores' shape {scores}")
        return super().update_output(x)


@declared
class FeedForwardNetwork(Composed):
    """Linear, ReLU, dropout and Linear at each step of (N, T, C). `relu_dropout` is the share kept."""

    hidden_size: int = integer(least=1)
    filter_size: int = integer(least=1)
    relu_dropout: float = argument(_kept_share, "float32")

    def _build(self) -> None:
        widening = _dense(self.hidden_size, self.filter_size, True, self.dtype)
        activation, dropout = ReLU(dtype=self.dtype), _dropout(self.relu_dropout, self.dtype)
        narrowing = _dense(self.filter_size, self.hidden_size, True, self.dtype)
        self.body = chain(widening, activation, dropout, narrowing)


@functools.lru_cache(16)
def _timing_signal(length: int, channels: int, dtype: np.dtype[Any]) -> Tensor:
    """Sines, then cosines, with periods from 2 pi to 10,000 times that. BigDL's angles are float32."""
    count = channels // 2
    rates = np.exp(np.arange(count) * -(math.log(1e4) / max(count - 1, 1))).astype(dtype)
    angles = (np.arange(length, dtype=dtype)[:, None] * rates).astype(np.float32).astype(np.float64)
    signal = np.hstack([np.sin(angles), np.cos(angles), np.zeros((length, channels % 2))])
    return from_numpy(signal.astype(dtype))


@functools.lru_cache(16)
def _future_mask(length: int, dtype: np.dtype[Any]) -> Tensor:
    return from_numpy(np.triu(np.full((1, 1, length, length), -1e9, dtype), 1))


class PositionEncodeWithShift(Module):
    """Delays (N, T, C) by a step, and adds the timing signal."""

    def update_output(self, x: Tensor) -> Activity:
        _dimensions.require_layout(x, "NTC")
        y, signal = self.output.resize_as(x), _timing_signal(*x.shape[1:], self.dtype)
        _ops.copy(y[:, :1], signal[:1])
        _ops.add(y[:, 1:], x[:, :-1], signal[1:])
        return self.output


class SelfAttentionMask(Module):
    """The bias that hides later steps of (N, T, C) from earlier ones."""

    _ignores_values = True

    def update_output(self, x: Tensor) -> Tensor:
        _dimensions.require_layout(x, "NTC")
        mask = _future_mask(x.size(1), self.dtype)
        return _ops.copy(self.output.resize_as(mask), mask)

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        return constant(self.dtype, 0).expand(x.shape)


@declared
class Transformer(Composed):
    """A language model's decoder: from words (N, T), which count from 1, to (N, T, hidden_size).

    Step t sees the words before t. 0 is padding. Each of the layers is self-attention and a feed-forward
    network, both normalised before and added to their input. The three dropouts are the shares that are kept.
    `across_heads` is `Attention`'s.
    """

    vocab_size: int = integer(least=1)
    hidden_size: int = integer(least=1)
    num_heads: int = integer(least=1)
    filter_size: int = integer(least=1)
    num_hidden_layers: int = integer(least=0, scala="numHiddenlayers")
    postprocess_dropout: float = argument(_kept_share, "float32", scala="embeddingDropout")
    attention_dropout: float = argument(_kept_share, "float32")
    relu_dropout: float = argument(_kept_share, "float32", scala="ffnDropout")
    across_heads: bool = flag(default=False, after_dtype=True, scala="", if_absent=False)

    def _build(self) -> None:
        size, dtype = self.hidden_size, self.dtype

        def dropped(node: Node) -> Node:
            return _dropout(self.postprocess_dropout, dtype)(node)

        def residual(node: Node, layer: Module, *bias: Node) -> Node:
            normalized = LayerNormalization(size, dtype=dtype)(node)
            branch = dropped(layer([normalized, normalized, *bias] if bias else normalized))
            return CAddTable(dtype=dtype)([node, branch])

        skip_draws(self.vocab_size * size, normal=True)
        words = Input(dtype)
        table = LookupTable(self.vocab_size, size, dtype=dtype, mask_zero=True)
        embedded = MulConstant(math.sqrt(size), dtype=dtype)(table(words))
        node = dropped(PositionEncodeWithShift(dtype)(embedded))
        mask = SelfAttentionMask(dtype)(embedded)
        for _ in range(self.num_hidden_layers):
            attention = Attention(
                size, self.num_heads, self.attention_dropout, dtype=dtype, across_heads=self.across_heads
            )
            node = residual(node, attention, mask)
            node = residual(node, FeedForwardNetwork(size, self.filter_size, self.relu_dropout, dtype=dtype))
        self.body = Model(words, LayerNormalization(size, dtype=dtype)(node))

    def update_output(self, x: Activity) -> Activity:
        _dimensions.require_layout(x, "NT")
        return super().update_output(x)
