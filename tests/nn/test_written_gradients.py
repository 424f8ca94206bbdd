"""Holds each written backward pass to the gradient that the tape derives from the layer's own forward."""

import numpy as np
import pytest
from catalog.convolution import conv
from catalog.example import IMAGE, STEPS, Example
from catalog.plan import holding, indices, spec
from nn.test_every_layer import LAYERS, Row, assert_same, flat, gradient_for, gradients_of, rounding

import bigdl_lite as bl
from bigdl_lite import nn
from bigdl_lite._engine.state import walk
from bigdl_lite._engine.tape import Tape
from bigdl_lite._inference.samples import map_arrays

PENALTY = "it adds the gradient of a penalty that its output doesn't show"
NOT_THE_DERIVATIVE = {
    "ActivityRegularization": PENALTY,
    "BinaryThreshold": "a step's slope is 0, so the gradient passes straight through instead",
    "GradientReversal": "reversing the gradient is its purpose",
    "L1Penalty": PENALTY,
    "NegativeEntropyPenalty": PENALTY,
}
# As in BigDL, these divide by the distance plus a little, which keeps the gradient finite at a distance of 0.
NEARLY_THE_DERIVATIVE = {"Euclidean", "PairwiseDistance"}


def with_option(name, module, *sample, **options):
    return Row(Example(module, *sample, name=f"example-{name}", **options))


FRAMES = {"input_frame_size": 3, "output_frame_size": 2, "kernel_w": 2, "propagate_back": False}
TABLE = {"n_index": 4, "n_output": 3}
SPARSE_LINEAR = {"input_size": 5, "output_size": 3}
# Options that ask for another gradient than the derivative. Each row's name says what it asks for.
OPTIONS = [
    with_option("none-for-the-input", conv(2, 3, 3, 2, propagate_back=False), IMAGE),
    with_option("none-for-the-input", spec("TemporalConvolution", **FRAMES), STEPS),
    with_option("none-for-the-input", spec("LocallyConnected1D", n_input_frame=4, **FRAMES), STEPS),
    with_option("eps-in-the-slope", spec("Normalize", p=1.5, eps=2.0)),
    with_option("none-for-a-row", spec("LookupTable", **TABLE, padding_value=2.0), values=indices),
    with_option(
        "divided-by-uses", spec("LookupTable", **TABLE, should_scale_grad_by_freq=True), values=indices
    ),
    with_option(
        "only-for-some-columns",
        holding(
            "Sequential",
            spec("DenseToSparse"),
            spec("SparseLinear", **SPARSE_LINEAR, backwardStart=2, backwardLength=2),
        ),
        shows="SparseLinear",
    ),
    with_option(
        "none-for-the-input",
        holding(
            "Sequential",
            spec("DenseToSparse", propagate_back=False),
            spec("SparseLinear", **SPARSE_LINEAR, backwardStart=1, backwardLength=5),
        ),
        shows="DenseToSparse",
    ),
]

WRITTEN = [row for row in LAYERS if not getattr(nn, row.example.op)._derives_gradients]
DERIVATIVES = [row for row in WRITTEN if row.example.op not in {*NOT_THE_DERIVATIVE, *NEARLY_THE_DERIVATIVE}]
NEARLY = [row for row in WRITTEN if row.example.op in NEARLY_THE_DERIVATIVE]
OTHERS = [row for row in WRITTEN if row.example.op in NOT_THE_DERIVATIVE] + OPTIONS


def written(module, x):
    output = module.set_seed(1).forward(x)
    grad_input = module.backward(x, map_arrays(bl.Tensor, gradient_for(as_arrays(output))))
    return flat([as_arrays(output), as_arrays(grad_input), gradients_of(module)])


def derived(module, x):
    """One tape hears every op of the forward call, so no written backward pass takes part."""
    tape = Tape(walk(module.set_seed(1)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(nn.Module, "_record", lambda layer, formula, x: formula(layer, x))  # no inner tapes
        output = as_arrays(tape.record(module.forward, x))
    grad_input = tape.backward(map_arrays(bl.Tensor, gradient_for(output)), True, module)
    return flat([output, as_arrays(grad_input), gradients_of(module)])


def as_arrays(activity):
    return map_arrays(np.array, activity)


def largest_difference(first, second):
    return max(np.abs(a - b).max() for a, b in zip(first, second, strict=True))


def both(layer, dtype, training=True):
    x = layer.input(3, dtype)
    return [way(layer.make(dtype).training(training), map_arrays(bl.Tensor, x)) for way in (derived, written)]


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize("layer", DERIVATIVES, ids=str)
def test_the_written_gradients_are_the_derived_ones(layer, dtype, training):
    assert_same(*both(layer, dtype, training), rounding(dtype))


@pytest.mark.parametrize("layer", OTHERS, ids=str)
def test_those_that_are_no_derivative_really_differ(layer, dtype):
    (output, *from_tape), (same_output, *by_hand) = both(layer, dtype)
    assert_same([output], [same_output])
    assert largest_difference(from_tape, by_hand) > 0.01


@pytest.mark.parametrize("layer", NEARLY, ids=str)
def test_those_that_guard_a_division_differ_by_little(layer):
    assert rounding("float64") < largest_difference(*both(layer, "float64")) < 1e-6
    assert_same(*both(layer, "float32"), rounding("float32"))


def test_abs_has_bigdls_slope_at_zero_where_the_op_has_none():
    (_, from_tape), (_, by_hand) = (way(nn.Abs(), bl.Tensor([0.0])) for way in (derived, written))
    assert (from_tape.item(), by_hand.item()) == (0, -1)


def test_the_table_of_layers_names_the_same_exceptions():
    assert {row.example.op for row in LAYERS if not row.example.has_derivative} == set(NOT_THE_DERIVATIVE)
