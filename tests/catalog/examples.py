"""A row for each layer. It drives the checks that every layer must pass, recorded cases, the files that BigDL
writes for the tests, and the list in the docs. After adding one, run `make record`."""

from collections.abc import Iterator
from typing import Any

from .convolution import average_pool, conv, full_conv, max_pool
from .example import IMAGE, NOT_IN_BIGDL, ONLY_OURS, PAIR, STEPS, Example
from .layers import linear
from .plan import (
    FLOAT32,
    SUMS,
    UNSUMMED,
    Json,
    Plan,
    evaluating,
    graph,
    holding,
    indices,
    layer,
    positive,
    running,
    spec,
)
from .rarer_examples import RARER
from .sequences import DECODER_GRADIENT, DROPS_IN_EVALUATION, OWN_WEIGHTS, cell


def of_cell(
    module: Json, sample: Any = STEPS, container: Json | str = "Recurrent", **options: Any
) -> Example:
    return Example(running(module, container), sample, single=False, shows=module["op"], **options)


TWO = spec("CMul", size=[5]), spec("Tanh")
FANNING = graph((linear(5, 5), 0), (spec("Tanh"), 1), (spec("CMulTable"), 2, 1, 0), outputs=(3, 1))
DECODER = spec("RecurrentDecoder", output_length=3)

EXAMPLES = [
    Example(spec("Add", input_size=5)),
    Example(spec("Power", power=1.5, scale=2.0, shift=0.5), values=positive),
    Example(spec("CDivTable"), PAIR, values=positive),
    Example(spec("GaussianSampler"), PAIR, single=False),
    Example(linear(5, 3)),
    Example(spec("CAdd", size=[1, 2, 1, 1]), IMAGE),
    Example(spec("CMul", size=[5])),
    Example(spec("Scale", size=[2, 1, 4]), IMAGE, corrected=UNSUMMED),
    Example(spec("LookupTable", n_index=4, n_output=3), values=indices),
    Example(spec("AddConstant", constant_scalar=1.5)),
    Example(spec("MulConstant", scalar=-2.5)),
    *(Example(spec(op)) for op in ("ReLU", "Tanh", "Sigmoid", "Exp", "Square", "SoftMax", "LogSoftMax")),
    *(Example(spec(op)) for op in ("HardSigmoid", "SoftSign")),
    Example(spec("Identity"), takes_tables_too=True),
    *(Example(spec(op), values=positive) for op in ("Log", "Sqrt")),
    Example(spec("SoftPlus", beta=1.5)),
    Example(spec("LeakyReLU", negval=0.25)),
    Example(spec("SoftMax"), IMAGE, "example-images"),
    Example(spec("SoftMax", pos=-1), (2, 19), "example-last", corrected=ONLY_OURS),
    Example(spec("Dropout", init_p=0.3)),
    Example(spec("Dropout", init_p=0.3, scale=False), name="example-unscaled"),
    Example(spec("BatchNormalization", n_output=5)),
    Example(
        spec("BatchNormalization", n_output=5, eps=0.1, momentum=0.5, affine=False), name="example-plain"
    ),
    Example(spec("SpatialBatchNormalization", n_output=2), IMAGE),
    Example(
        spec("SpatialBatchNormalization", n_output=4, eps=1e-3, data_format="NHWC"),
        IMAGE,
        "example-last",
        recorded_types=FLOAT32,
    ),
    Example(spec("SpatialCrossMapLRN"), (7, 3, 2), single=False),
    Example(
        spec("SpatialCrossMapLRN", size=3, alpha=0.5, beta=0.6, k=2.0, data_format="NHWC"),
        IMAGE,
        "example-last",
        single=False,
        recorded_types=FLOAT32,
    ),
    Example(conv(2, 3, 3, 2), IMAGE),
    Example(conv(2, 4, 3, 3, stride_w=2, stride_h=2, pad_w=-1, pad_h=-1, n_group=2), IMAGE, "example-same"),
    Example(
        full_conv(2, 3, 3, 3, dw=2, dh=2, pad_w=1, pad_h=1, adj_w=1, adj_h=1),
        (2, 3, 2),
        takes_tables_too=True,
    ),
    Example(spec("TemporalConvolution", input_frame_size=4, output_frame_size=3, kernel_w=2), (5, 4)),
    Example(max_pool(2, 2, 2, 2), IMAGE),
    Example(max_pool(3, 3, 1, 2, pad_w=1, pad_h=1), IMAGE, "example-padded"),
    Example(average_pool(3, 2, 1, 2, pad_w=1), IMAGE),
    Example(spec("TemporalMaxPooling", k_w=2, d_w=1), (5, 4)),
    Example(spec("Reshape", size=[8, 5]), IMAGE),
    Example(spec("View", sizes=[40]), IMAGE),
    Example(spec("View", sizes=[-1], num_input_dims=3), IMAGE, "example-inferred", corrected=ONLY_OURS),
    Example(spec("InferReshape", size=[-1, 2], batch_mode=True), IMAGE, single=False),
    Example(spec("InferReshape", size=[0, -1]), IMAGE, "example-copied", single=False),
    Example(spec("Squeeze", dim=3), (3, 1, 2), single=False),
    Example(spec("Squeeze", dim=-2), (3, 1, 2), "example-from-the-end", corrected=ONLY_OURS),
    Example(spec("Select", dim=-2, index=3), IMAGE),
    Example(spec("Narrow", dimension=-2, offset=2, length=-2), IMAGE),
    Example(spec("Reverse", dimension=2), STEPS, single=False),
    Example(spec("CAddTable"), [(2, 5), (2, 5), (1, 5)]),
    Example(spec("CSubTable"), [(2, 1), (2, 5)], corrected=UNSUMMED),
    Example(spec("CMulTable"), [(2, 5), (2, 1), (2, 5)], corrected=UNSUMMED),
    Example(spec("JoinTable", dimension=1, n_input_dims=2), [(2, 5), (1, 5)]),
    Example(spec("SelectTable", index=2), PAIR),
    Example(spec("NarrowTable", offset=2, length=2), [(2,), (3,), (4,), (1,)]),
    Example(spec("FlattenTable"), [(2,), [(3,), [(4,)]]]),
    Example(spec("BifurcateSplitTable", dimension=2), single=False),
    Example(holding("Sequential", *TWO)),
    Example(holding(spec("Concat", dimension=2), *TWO), single=False),
    Example(holding("ConcatTable", *TWO)),
    Example(holding("ParallelTable", *TWO), PAIR),
    Example(FANNING),
    Example(spec("MapTable", module=holding("Sequential", *TWO)), [(5,)] * 3, corrected=OWN_WEIGHTS),
    Example(spec("Bottle", module=linear(3, 2)), STEPS),
    Example(spec("TimeDistributed", model=linear(3, 2)), STEPS, single=False),
    Example(spec("Masking", mask_value=0.0), STEPS, single=False),
    Example(running(cell("GRU", activation="relu")), STEPS, single=False),
    Example(running(cell("LSTM", 3), DECODER), (3,), single=False, corrected=DECODER_GRADIENT),
    Example(running(cell("GRU"), "BiRecurrent"), STEPS, single=False),
    of_cell(cell("RnnCell", activation=spec("Tanh"))),
    of_cell(cell("LSTM")),
    of_cell(cell("LSTM", p=0.25), name="example-dropout", corrected=DROPS_IN_EVALUATION),
    of_cell(cell("LSTM", activation="softsign"), name="example-softsign"),
    of_cell(cell("GRU")),
    of_cell(cell("GRU", p=0.25), name="example-dropout", corrected=DROPS_IN_EVALUATION),
    of_cell(cell("LSTMPeephole")),
    of_cell(cell("LSTMPeephole", p=0.25), name="example-dropout", corrected=DROPS_IN_EVALUATION),
    of_cell(spec("ConvLSTMPeephole", input_size=1, output_size=2, kernel_i=3, kernel_c=2), (3, 1, 2, 3)),
    of_cell(
        spec("MultiRNNCell", cells=[cell("GRU", 3), cell("LSTM", 3)]),
        (3,),
        DECODER,
        corrected="BigDL throws when a stack's batch size changes",
    ),
    of_cell(spec("ConvLSTMPeephole3D", input_size=1, output_size=2, kernel_i=2, kernel_c=1), (2, 1, 2, 1, 3)),
    *RARER,
    *(Example(spec(op), defined=NOT_IN_BIGDL) for op in ("GELU", "SiLU", "HardSwish")),
    Example(spec("GELU", approximate="tanh"), name="example-tanh", defined=NOT_IN_BIGDL),
    Example(spec("GroupNorm", num_groups=2, num_channels=4), (4, 2, 3), single=False, defined=NOT_IN_BIGDL),
    Example(
        spec("GroupNorm", num_groups=2, num_channels=6, eps=0.1, affine=False),
        (6,),
        "example-plain",
        single=False,
        defined=NOT_IN_BIGDL,
    ),
]


def plan_of(example: Example) -> Plan:
    steps = example.batch(3), evaluating(example.batch(2))
    options: Json = {"tolerance": SUMS, "corrected": example.corrected, "dtypes": example.recorded_types}
    options |= {"slack": example.slack, "defined": example.defined}
    return layer(example.name, example.module, *steps, op=example.op, seeded=True, **options)


def plans() -> Iterator[Plan]:
    yield from map(plan_of, EXAMPLES)
