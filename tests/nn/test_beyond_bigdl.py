"""GELU, SiLU, HardSwish and GroupNorm, which BigDL lacks: their limits and their refusals."""

import numpy as np
import pytest
from formats.onnx_runs import exported, session
from numpy.testing import assert_allclose, assert_array_equal

import bigdl_lite as bl
from bigdl_lite import nn

GATED = [("GELU", ()), ("GELU", ("tanh",)), ("SiLU", ()), ("HardSwish", ())]
each_gated = pytest.mark.parametrize(("name", "arguments"), GATED, ids=str)


def far_out(dtype):
    sizes = np.array([800, 1e15, np.finfo(dtype).max, np.inf], dtype)
    return np.stack([sizes, -sizes])


@each_gated
def test_far_out_an_activation_is_relu(name, arguments, dtype, isa):
    layer, x = getattr(nn, name)(*arguments, dtype=dtype), far_out(dtype)
    assert_array_equal(layer.forward(x), np.maximum(x, 0))
    assert_array_equal(layer.backward(x, np.full_like(x, 3)), 3 * (x > 0))


@each_gated
def test_far_out_its_plan_and_its_onnx_file_are_relu_too(name, arguments, tmp_path):
    layer, x = getattr(nn, name)(*arguments), far_out("float32")
    assert_array_equal(bl.compile(layer, x).predict(x), np.maximum(x, 0))
    file = exported(layer, x, tmp_path / "layer.onnx")
    (y,) = session(tmp_path / "layer.onnx").run(None, {file.graph.input[0].name: x})
    assert_allclose(y, np.maximum(x, 0), rtol=1e-6)


@each_gated
def test_an_activation_keeps_nan(name, arguments):
    layer, x = getattr(nn, name)(*arguments), np.array([np.nan, 1], "float32")
    assert_array_equal(np.isnan(layer.forward(x)), [True, False])
    assert_array_equal(np.isnan(layer.backward(x, np.ones_like(x))), [True, False])


def test_group_norm_of_a_constant_group_is_the_bias():
    layer = nn.GroupNorm(2, 4)
    layer.set_weights([[1, 2, 3, 4], [5, 6, 7, 8]])
    assert_array_equal(layer.forward(np.full((1, 4, 3), 1000.1)), [[[5] * 3, [6] * 3, [7] * 3, [8] * 3]])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: nn.GELU("erf"), "approximate must be 'none' or 'tanh'"),
        (lambda: nn.GroupNorm(3, 4), r"num_groups \(3\) must divide num_channels \(4\)"),
        (lambda: nn.GroupNorm(2, 4, eps=0), "eps must be above 0"),
        (lambda: nn.GroupNorm(2, 4).forward(np.ones(4)), r"expected shape \(N, 4, \.\.\.\)"),
        (lambda: nn.GroupNorm(2, 4).forward(np.ones((4, 6, 2))), r"expected shape \(N, 4, \.\.\.\)"),
    ],
)
def test_a_mistake_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
