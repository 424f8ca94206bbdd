"""Layers. In the formulas, t is the package torch and f its nn.functional."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from bigdl_lite import nn

from .row import Row, layer

MAPS, MATRIX, VOLUMES, STEPS = (32, 64, 28, 28), (256, 1024), (4, 16, 16, 28, 28), (16, 64, 256)
LAST, SMALL = (32, 28, 28, 64), (16, 32, 28, 28)


def row(
    cls: Any,
    arguments: tuple[Any, ...],
    formula: Callable[..., Any],
    *inputs: Any,
    note: str = "",
    **options: Any,
) -> Row:
    def theirs(t: Any, *given: Any) -> Any:
        return formula(t, t.nn.functional, *given)

    return layer(
        getattr(cls, "func", cls).__name__ + note,
        partial(cls, *arguments),
        theirs,
        *(inputs or [MAPS]),
        **options,
    )


def ids(count: int, *shape: int) -> Callable[[], Any]:
    return lambda: np.random.default_rng(0).integers(1, count + 1, shape)


def mask() -> Any:
    return np.random.default_rng(0).integers(0, 2, MATRIX).astype(bool)


def channels_last(function: Callable[..., Any], x: Any, *arguments: Any) -> Any:
    return function(x.permute(0, 3, 1, 2), *arguments).permute(0, 2, 3, 1)


def attention(t: Any, f: Any, x: Any, y: Any, bias: Any, *weights: Any) -> Any:
    q, k, v = (
        f.linear(each, w).unflatten(2, (8, -1)).transpose(1, 2)
        for each, w in zip((x, y, y), weights, strict=False)
    )
    return f.linear(f.scaled_dot_product_attention(q, k, v, bias).transpose(1, 2).flatten(2), weights[3])


def transformer(t: Any, f: Any, words: Any, table: Any, *weights: Any) -> Any:
    x = f.embedding(words - 1, table) * 16
    x = f.pad(x[:, :-1], (0, 0, 1, 0)) + t.zeros(x.shape[1:])
    for start in 0, 12:
        (a, b, q, k, v, o, c, d, *network) = weights[start : start + 12]
        h = f.layer_norm(x, (256,), a, b, 1e-6)
        heads = (f.linear(h, w).unflatten(2, (8, -1)).transpose(1, 2) for w in (q, k, v))
        x = x + f.linear(f.scaled_dot_product_attention(*heads, is_causal=True).transpose(1, 2).flatten(2), o)
        x = x + f.linear(f.linear(f.layer_norm(x, (256,), c, d, 1e-6), *network[:2]).relu(), *network[2:])
    return f.layer_norm(x, (256,), *weights[24:], 1e-6)


ROWS = [
    row(nn.ReLU, (), lambda t, f, x: x.relu()),
    row(nn.LeakyReLU, (), lambda t, f, x: f.leaky_relu(x)),
    row(nn.Tanh, (), lambda t, f, x: x.tanh()),
    row(nn.Sigmoid, (), lambda t, f, x: x.sigmoid()),
    row(nn.HardSigmoid, (), lambda t, f, x: f.hardsigmoid(x), compared=False),
    row(nn.SoftPlus, (), lambda t, f, x: f.softplus(x)),
    row(nn.SoftSign, (), lambda t, f, x: f.softsign(x)),
    row(nn.Abs, (), lambda t, f, x: x.abs()),
    row(nn.Negative, (), lambda t, f, x: -x),
    row(nn.ReLU6, (), lambda t, f, x: f.relu6(x)),
    row(nn.HardTanh, (), lambda t, f, x: f.hardtanh(x)),
    row(nn.Clamp, (-1, 2), lambda t, f, x: x.clamp(-1, 2)),
    row(nn.Threshold, (0.5, 2), lambda t, f, x: f.threshold(x, 0.5, 2)),
    row(nn.ELU, (), lambda t, f, x: f.elu(x)),
    row(nn.GELU, (), lambda t, f, x: f.gelu(x)),
    row(nn.SiLU, (), lambda t, f, x: f.silu(x)),
    row(nn.HardSwish, (), lambda t, f, x: f.hardswish(x)),
    row(nn.GroupNorm, (8, 64), lambda t, f, x, *w: f.group_norm(x, 8, *w)),
    row(nn.PReLU, (64,), lambda t, f, x, w: f.prelu(x, w)),
    row(nn.RReLU, (), lambda t, f, x: f.rrelu(x, training=True), compared=False),
    row(nn.HardShrink, (), lambda t, f, x: f.hardshrink(x)),
    row(nn.SoftShrink, (), lambda t, f, x: f.softshrink(x)),
    row(nn.TanhShrink, (), lambda t, f, x: f.tanhshrink(x)),
    row(nn.LogSigmoid, (), lambda t, f, x: f.logsigmoid(x)),
    row(nn.SoftMax, (), lambda t, f, x: x.softmax(1), MATRIX),
    row(nn.LogSoftMax, (), lambda t, f, x: x.log_softmax(1), MATRIX),
    row(nn.SoftMin, (), lambda t, f, x: f.softmin(x, 1), MATRIX),
    row(nn.Mul, (), lambda t, f, x, w: x * w),
    row(nn.Sum, (2,), lambda t, f, x: x.sum(1), STEPS),
    row(nn.Mean, (3,), lambda t, f, x: x.mean(2), STEPS),
    row(nn.Max, (2,), lambda t, f, x: x.max(1)[0], STEPS),
    row(nn.Min, (3,), lambda t, f, x: x.min(2)[0], STEPS),
    row(nn.Transpose, ([(2, 3)],), lambda t, f, x: x.transpose(1, 2), STEPS),
    row(nn.Unsqueeze, (2,), lambda t, f, x: x.unsqueeze(1), STEPS),
    row(nn.Replicate, (16, 2), lambda t, f, x: x[:, None].expand(-1, 16, -1), MATRIX),
    row(nn.ExpandSize, ([-1, 64, -1],), lambda t, f, x: x.expand(-1, 64, -1), (64, 1, 256)),
    row(nn.Tile, (2, 4), lambda t, f, x: x.repeat(1, 4), MATRIX),
    row(nn.Index, (1,), lambda t, f, x, i: x.index_select(0, i - 1), MATRIX, ids(256, 512)),
    row(nn.MaskedSelect, (), lambda t, f, x, m: x.masked_select(m), MATRIX, mask),
    row(nn.Padding, (2, 8, 3), lambda t, f, x: f.pad(x, (0, 0, 0, 8)), STEPS),
    row(nn.SpatialZeroPadding, (1, 1, 1, 1), lambda t, f, x: f.pad(x, (1, 1, 1, 1))),
    row(nn.Cropping2D, ([1, 1], [2, 2]), lambda t, f, x: x[:, :, 1:-1, 2:-2]),
    row(nn.UpSampling1D, (2,), lambda t, f, x: x.repeat_interleave(2, 1), STEPS),
    row(nn.UpSampling2D, ([2, 2],), lambda t, f, x: f.interpolate(x, scale_factor=2), SMALL),
    row(nn.UpSampling3D, ([2, 2, 2],), lambda t, f, x: f.interpolate(x, scale_factor=2), (4, 16, 8, 14, 14)),
    row(
        nn.ResizeBilinear, (56, 56, True), lambda t, f, x: f.interpolate(x, 56, None, "bilinear", True), SMALL
    ),
    row(nn.CAveTable, (), lambda t, f, a, b: (a + b) / 2, MAPS, MAPS),
    row(nn.CMaxTable, (), lambda t, f, a, b: a.maximum(b), MAPS, MAPS),
    row(nn.CMinTable, (), lambda t, f, a, b: a.minimum(b), MAPS, MAPS),
    row(nn.SplitTable, (2,), lambda t, f, x: x.unbind(1), STEPS),
    row(nn.Pack, (2,), lambda t, f, *x: t.stack(x, 1), *[MATRIX] * 4),
    row(nn.MM, (), lambda t, f, a, b: a @ b, (64, 64, 128), (64, 128, 64)),
    row(nn.MV, (), lambda t, f, m, v: (m @ v[..., None])[..., 0], (64, 128, 128), (64, 128)),
    row(nn.Gemm, (), lambda t, f, a, b, c: t.addmm(c, a, b), MATRIX, (1024, 512), (512,)),
    row(nn.DotProduct, (), lambda t, f, a, b: t.linalg.vecdot(a, b), MATRIX, MATRIX),
    row(nn.CosineDistance, (), lambda t, f, a, b: f.cosine_similarity(a, b), MATRIX, MATRIX),
    row(nn.PairwiseDistance, (), lambda t, f, a, b: f.pairwise_distance(a, b), MATRIX, MATRIX),
    row(
        nn.Euclidean,
        (256, 128),
        lambda t, f, x, w: t.cdist(x, w.t(), 2, "donot_use_mm_for_euclid_dist"),
        (128, 256),
    ),
    row(nn.Linear, (1024, 512), lambda t, f, x, *w: f.linear(x, *w), MATRIX),
    row(nn.Bilinear, (64, 64, 32), lambda t, f, *given: f.bilinear(*given), (128, 64), (128, 64)),
    row(nn.LookupTable, (10000, 128), lambda t, f, x, w: f.embedding(x - 1, w), ids(10000, 64, 128)),
    row(nn.Normalize, (2,), lambda t, f, x: f.normalize(x), MATRIX),
    row(nn.LayerNormalization, (256,), lambda t, f, x, *w: f.layer_norm(x, (256,), *w, 1e-6), STEPS),
    row(nn.BatchNormalization, (1024,), lambda t, f, x, *w: f.batch_norm(x, None, None, *w, True), MATRIX),
    row(nn.SpatialBatchNormalization, (64,), lambda t, f, x, *w: f.batch_norm(x, None, None, *w, True)),
    row(nn.SpatialCrossMapLRN, (), lambda t, f, x: f.local_response_norm(x, 5, 1.0), SMALL),
    row(nn.Dropout, (), lambda t, f, x: f.dropout(x), compared=False),
    row(
        nn.SpatialDropout1D,
        (),
        lambda t, f, x: f.dropout1d(x.transpose(1, 2)).transpose(1, 2),
        STEPS,
        compared=False,
    ),
    row(nn.SpatialDropout2D, (), lambda t, f, x: f.dropout2d(x), compared=False),
    row(nn.SpatialDropout3D, (), lambda t, f, x: f.dropout3d(x), VOLUMES, compared=False),
    row(nn.SpatialConvolution, (64, 64, 3, 3, 1, 1, 1, 1), lambda t, f, x, w, b: f.conv2d(x, w[0], b, 1, 1)),
    row(
        partial(nn.SpatialConvolution, data_format="NHWC"),
        (64, 64, 3, 3, 1, 1, 1, 1),
        lambda t, f, x, w, b: channels_last(f.conv2d, x, w[0].permute(3, 2, 0, 1), b, 1, 1),
        LAST,
        note=":NHWC",
    ),
    row(
        nn.SpatialFullConvolution,
        (32, 32, 4, 4, 2, 2, 1, 1),
        lambda t, f, x, w, b: f.conv_transpose2d(x, w[0], b, 2, 1),
        SMALL,
    ),
    row(
        nn.SpatialDilatedConvolution,
        (64, 64, 3, 3, 1, 1, 2, 2, 2, 2),
        lambda t, f, x, *w: f.conv2d(x, *w, 1, 2, 2),
    ),
    row(
        nn.SpatialSeparableConvolution,
        (64, 64, 1, 3, 3, 1, 1, 1, 1),
        lambda t, f, x, d, *w: f.conv2d(f.conv2d(x, d.transpose(0, 1), None, 1, 1, 1, 64), *w),
    ),
    row(
        nn.TemporalConvolution,
        (256, 256, 3),
        lambda t, f, x, w, b: f.conv1d(x.transpose(1, 2), w.view(256, 3, 256).transpose(1, 2), b).transpose(
            1, 2
        ),
        STEPS,
    ),
    row(
        nn.VolumetricConvolution,
        (16, 32, *[3] * 3, *[1] * 6),
        lambda t, f, x, *w: f.conv3d(x, *w, 1, 1),
        VOLUMES,
    ),
    row(
        nn.VolumetricFullConvolution,
        (32, 16, *[4] * 3, *[2] * 3, *[1] * 3),
        lambda t, f, x, w, b: f.conv_transpose3d(x, w[0], b, 2, 1),
        (4, 32, 8, 14, 14),
    ),
    row(nn.SpatialMaxPooling, (2, 2, 2, 2), lambda t, f, x: f.max_pool2d(x, 2)),
    row(nn.SpatialAveragePooling, (2, 2, 2, 2), lambda t, f, x: f.avg_pool2d(x, 2)),
    row(
        partial(nn.SpatialMaxPooling, format="NHWC"),
        (2, 2, 2, 2),
        lambda t, f, x: channels_last(f.max_pool2d, x, 2),
        LAST,
        note=":NHWC",
    ),
    row(
        partial(nn.SpatialAveragePooling, format="NHWC"),
        (2, 2, 2, 2),
        lambda t, f, x: channels_last(f.avg_pool2d, x, 2),
        LAST,
        note=":NHWC",
    ),
    row(
        nn.TemporalMaxPooling, (2,), lambda t, f, x: f.max_pool1d(x.transpose(1, 2), 2).transpose(1, 2), STEPS
    ),
    row(nn.VolumetricMaxPooling, (2,) * 6, lambda t, f, x: f.max_pool3d(x, 2), VOLUMES),
    row(nn.VolumetricAveragePooling, (2,) * 6, lambda t, f, x: f.avg_pool3d(x, 2), VOLUMES),
    row(nn.Attention, (256, 8, 1), attention, STEPS, STEPS, (16, 1, 1, 64)),
    row(
        nn.FeedForwardNetwork,
        (256, 1024, 1),
        lambda t, f, x, *w: f.linear(f.linear(x, *w[:2]).relu(), *w[2:]),
        STEPS,
    ),
    row(nn.Transformer, (1000, 256, 8, 1024, 2, 1, 1, 1), transformer, ids(1000, 16, 64), compared=False),
]
