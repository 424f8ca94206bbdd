"""The examples of the layers that fewer models have."""

from typing import Any

from . import bugs
from .convolution import average_pool, conv, full_conv, max_pool
from .example import IMAGE, PAIR, STEPS, Example
from .plan import FLOAT32, FLOAT64, Draw, Json, holding, indices, positive, spec, values

VOLUME = (2, 3, 4, 3)
CUBE = {"k_t": 2, "k_w": 2, "k_h": 3, "d_t": 1, "d_w": 2, "d_h": 1, "pad_t": 1, "pad_h": 1}
SPARSE_LINEAR = spec("SparseLinear", input_size=5, output_size=3, backwardStart=1, backwardLength=5)
KERNEL = values([[1, 2, 1], [2, 4, 3], [0.5, 2, 1]])


def sparse(shows: str, *layers: Json, sample: Any = (5,), **options: Any) -> Example:
    module = holding("Sequential", *layers)
    return Example(module, sample, single=False, shows=shows, **options)


def last(module: Json, key: str = "data_format") -> Json:
    return module | {"args": module["args"] | {key: "NHWC"}}


RARER = [
    *(Example(spec(op)) for op in ("Abs", "Negative", "ReLU6", "TanhShrink", "LogSigmoid", "SoftMin", "Mul")),
    *(Example(spec(op)) for op in ("Contiguous", "Echo")),
    Example(spec("HardTanh", min_value=-0.7, max_value=1.3)),
    Example(spec("Clamp", min=-3, max=0)),
    Example(spec("Threshold", th=0.1, v=-0.5)),
    Example(spec("BinaryThreshold", th=0.1), has_derivative=False),
    Example(spec("HardShrink", the_lambda=0.7)),
    Example(spec("SoftShrink", the_lambda=0.7)),
    Example(spec("ELU", alpha=1.5)),
    Example(spec("PReLU", n_output_plane=2), IMAGE),
    Example(spec("RReLU", lower=0.1, upper=0.4)),
    Example(
        spec("SReLU", input_shape=[4, 3], share_axes=[1]), STEPS, single=False, corrected=bugs.SRELU_DRIFTS
    ),
    Example(spec("Sum", dimension=1, n_input_dims=2), STEPS),
    Example(spec("Mean", dimension=-1, squeeze=False), STEPS),
    Example(spec("Max", dim=-2), STEPS),
    Example(spec("Min", dim=2, num_input_dims=2), STEPS),
    Example(spec("Transpose", permutations=[[2, 4], [2, 3]]), IMAGE, single=False),
    Example(spec("Unsqueeze", pos=3), STEPS, single=False),
    Example(spec("Replicate", n_features=3, dim=2, n_dim=2), STEPS),
    Example(spec("Tile", dim=2, copies=3), STEPS, single=False, corrected=bugs.TILE_GRADIENT),
    Example(spec("ExpandSize", sizes=[-1, 4, 3]), (1, 3), single=False),
    Example(spec("Index", dimension=2), [(4, 3), lambda _: indices(5)], single=False, has_rows=False),
    Example(
        spec("MaskedSelect"), [(5,), lambda rows: Draw((rows, 5), 0, 1, 0)], single=False, has_rows=False
    ),
    Example(spec("Padding", dim=1, pad=-2, n_input_dim=2, value=0.5, n_index=2), STEPS),
    Example(spec("SpatialZeroPadding", pad_left=1, pad_right=-1, pad_top=2, pad_bottom=0), IMAGE),
    Example(spec("Cropping2D", heightCrop=[1, 2], widthCrop=[0, 1]), IMAGE, single=False),
    Example(spec("Cropping3D", dim1Crop=[1, 0], dim2Crop=[1, 1], dim3Crop=[0, 1]), VOLUME, single=False),
    Example(spec("UpSampling1D", length=2), STEPS, single=False),
    Example(spec("UpSampling2D", size=[2, 3]), (2, 2, 3), single=False),
    Example(spec("UpSampling3D", size=[2, 1, 2]), (2, 2, 2, 2), single=False),
    Example(
        spec("ResizeBilinear", output_height=3, output_width=7), IMAGE, single=False, recorded_types=FLOAT32
    ),
    *(Example(spec(op), [(5,)] * 3) for op in ("CAveTable", "CMaxTable", "CMinTable")),
    Example(spec("SplitTable", dimension=1, n_input_dims=2), STEPS),
    Example(spec("Pack", dimension=2), PAIR, single=False, takes_tables_too=True),
    Example(spec("MixtureTable"), [(4,), (4, 3)]),
    Example(spec("TableOperation", operation_layer=spec("CMulTable")), [(4, 3), (4, 1)], single=False),
    Example(spec("MM", trans_b=True), [(2, 3), (4, 3)]),
    Example(spec("MV"), [(3, 3), (3,)]),
    Example(
        spec("Gemm", alpha=0.5, beta=2.0, trans_b=True),
        [(3,), lambda _: Draw((4, 3)), (4,)],
        single=False,
        has_rows=False,
        corrected=bugs.NO_GEMM,
    ),
    *(Example(spec(op), PAIR, single=False) for op in ("DotProduct", "CosineDistance", "PairwiseDistance")),
    Example(spec("CrossProduct"), [(5,)] * 3, single=False),
    Example(spec("Bilinear", input_size1=3, input_size2=4, output_size=2), [(3,), (4,)], single=False),
    Example(spec("Cosine", input_size=5, output_size=3), slack=1e-9),
    Example(spec("Euclidean", input_size=5, output_size=3)),
    Example(spec("Maxout", input_size=5, output_size=3, maxout_number=2)),
    Example(spec("Highway", size=5, activation=spec("Tanh"))),
    Example(spec("Normalize", p=3.0)),
    Example(
        spec("NormalizeScale", p=2.0, scale=3.0, size=[1, 2, 1, 1]),
        IMAGE,
        single=False,
        corrected=bugs.SCALES_FIRST,
    ),
    Example(spec("LayerNormalization", hidden_size=3), STEPS),
    Example(spec("SpatialWithinChannelLRN", size=3, alpha=0.5, beta=0.6), IMAGE),
    Example(spec("SpatialSubtractiveNormalization", n_input_plane=2, kernel=KERNEL), IMAGE),
    Example(spec("SpatialDivisiveNormalization", n_input_plane=2, kernel=KERNEL), IMAGE),
    Example(spec("SpatialContrastiveNormalization", n_input_plane=2, kernel=KERNEL), IMAGE),
    Example(spec("GaussianNoise", stddev=0.5)),
    Example(spec("GaussianDropout", rate=0.25), corrected=bugs.DRAWS_AGAIN),
    Example(spec("SpatialDropout1D", init_p=0.25), STEPS),
    Example(spec("SpatialDropout2D", init_p=0.25), IMAGE),
    Example(last(spec("SpatialDropout3D", init_p=0.25)), VOLUME),
    Example(spec("L1Penalty", l1weight=2), has_derivative=False),
    Example(spec("NegativeEntropyPenalty", beta=0.25), values=positive, has_derivative=False),
    Example(spec("ActivityRegularization", l1=0.25, l2=0.5), has_derivative=False),
    Example(spec("GradientReversal", the_lambda=0.5), has_derivative=False),
    Example(last(conv(4, 3, 3, 2, pad_w=1, stride_h=2)), (5, 3, 4), "example-last"),
    Example(last(max_pool(2, 3, 2, 1), "format"), (5, 4, 2), "example-last"),
    Example(last(average_pool(3, 2, 1, 2, pad_w=1), "format"), (5, 4, 2), "example-last"),
    Example(
        full_conv(2, 3, 3, 2, dw=2, dh=3), [(2, 2, 2), (1, 6, 6)], "example-target", takes_tables_too=True
    ),
    Example(conv(2, 3, 3, 2) | {"op": "SpatialShareConvolution"}, IMAGE),
    Example(
        spec(
            "SpatialDilatedConvolution",
            n_input_plane=2,
            n_output_plane=3,
            kw=2,
            kh=3,
            dw=2,
            pad_h=1,
            dilation_w=3,
            dilation_h=2,
        ),
        (2, 5, 8),
    ),
    Example(
        spec(
            "SpatialSeparableConvolution",
            n_input_channel=2,
            n_output_channel=3,
            depth_multiplier=2,
            kernel_w=3,
            kernel_h=2,
        ),
        IMAGE,
    ),
    Example(
        spec("SpatialConvolutionMap", conn_table=values([[1, 1], [2, 1], [2, 3], [1, 2]]), kw=2, kh=3),
        IMAGE,
        recorded_types=FLOAT64,
    ),
    Example(
        spec("LocallyConnected1D", n_input_frame=4, input_frame_size=3, output_frame_size=2, kernel_w=2),
        STEPS,
        corrected=bugs.LAST_FRAME,
    ),
    Example(
        spec(
            "LocallyConnected2D",
            n_input_plane=2,
            input_width=4,
            input_height=5,
            n_output_plane=2,
            kernel_w=3,
            kernel_h=2,
            stride_h=2,
        ),
        IMAGE,
    ),
    Example(spec("VolumetricConvolution", n_input_plane=2, n_output_plane=3, **CUBE), VOLUME),
    Example(
        spec(
            "VolumetricFullConvolution",
            n_input_plane=2,
            n_output_plane=3,
            kt=3,
            kw=2,
            kh=2,
            dt=2,
            pad_t=1,
            adj_t=1,
        ),
        (2, 2, 2, 2),
        takes_tables_too=True,
    ),
    Example(spec("VolumetricMaxPooling", **CUBE), VOLUME),
    Example(spec("VolumetricAveragePooling", **CUBE), VOLUME),
    Example(
        spec("Attention", hidden_size=4, num_heads=2, attention_dropout=0.75),
        [(3, 4), (2, 4), (2, 3, 2)],
        single=False,
    ),
    Example(spec("FeedForwardNetwork", hidden_size=3, filter_size=5, relu_dropout=0.75), STEPS, single=False),
    Example(
        spec(
            "Transformer",
            **{"vocab_size": 4, "hidden_size": 4, "num_heads": 2, "filter_size": 3, "num_hidden_layers": 1},
            **{"postprocess_dropout": 0.875, "attention_dropout": 0.75, "relu_dropout": 0.625},
        ),
        (3,),
        values=indices,
        single=False,
    ),
    sparse("DenseToSparse", spec("DenseToSparse"), SPARSE_LINEAR, spec("Tanh")),
    sparse("SparseLinear", spec("DenseToSparse"), SPARSE_LINEAR),
    sparse(
        "SparseJoinTable",
        *(
            holding("ParallelTable", *[spec("DenseToSparse")] * 2),
            spec("SparseJoinTable", dimension=2),
            SPARSE_LINEAR,
        ),
        sample=[(2,), (3,)],
        corrected=bugs.NO_SPARSE_BACKWARD,
    ),
    sparse(
        "LookupTableSparse",
        *(
            spec("DenseToSparse"),
            spec("LookupTableSparse", n_index=4, n_output=3, combiner="sqrtn", max_norm=1.0),
        ),
        values=indices,
        slack=4e-7,
        corrected=bugs.NO_SPARSE_BACKWARD,
    ),
]
