"""Compiling and exporting must lose no digits: of large means, of ids, or to masks of -inf."""

import numpy as np
import pytest
from formats.onnx_runs import exported, run, session
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument

import bigdl_lite as bl
from bigdl_lite import functional as F
from bigdl_lite import nn
from bigdl_lite.nn.containers.plain import chain

MEAN, DEVIATION = 1.7e9, 1e4


def with_weights(layer, *values):
    pairs = zip(values, layer.get_weights(), strict=True)
    layer.set_weights([np.resize(np.asarray(value, float), old.shape) for value, old in pairs])
    return layer


def batch_norm(kind, channels, weight=1):
    layer = with_weights(kind(channels), weight, 0)
    layer.running_mean.fill(MEAN)
    layer.running_var.fill(DEVIATION**2)
    return layer


def standardizers(kind, channels):
    """Ways to write (x - MEAN) / DEVIATION."""
    shape = [1, channels] if kind is nn.BatchNormalization else [1, channels, 1, 1]
    return {
        "batch norm": lambda: [batch_norm(kind, channels)],
        "faint batch norm": lambda: [batch_norm(kind, channels, 1e-6), nn.MulConstant(1e6)],
        "constants": lambda: [nn.AddConstant(-MEAN), nn.MulConstant(1 / DEVIATION)],
        "CAdd": lambda: [with_weights(nn.CAdd(shape), -MEAN), with_weights(nn.CMul(shape), 1 / DEVIATION)],
        "Power": lambda: [nn.Power(1, 1, -MEAN), nn.Power(1, 1 / DEVIATION, 0)],
    }


def assert_everywhere(model, x, expected, tmp_path):
    exported(model, x, tmp_path / "model.onnx")
    [from_onnx] = run(session(tmp_path / "model.onnx"), x)
    for result in model.predict(x), bl.compile(model, x).predict(x), from_onnx:
        np.testing.assert_allclose(result, expected, rtol=1e-5, atol=1e-5)


def timestamps(*shape):
    return np.random.default_rng(0).normal(MEAN, DEVIATION, shape).astype(np.float32)


@pytest.mark.parametrize("way", standardizers(nn.BatchNormalization, 1))
@pytest.mark.parametrize(
    ("first", "channels"), [("alone", 3), ("Linear", 3), ("Linear", 16), ("1x1", 3), ("1x1", 16)]
)
def test_a_large_mean_comes_off_before_any_scale(first, channels, way, tmp_path):
    kind, x = nn.BatchNormalization, timestamps(5, channels)
    layer = nn.Identity() if first == "alone" else nn.Linear(channels, channels)
    if first == "1x1":
        kind, x = nn.SpatialBatchNormalization, timestamps(5, channels, 2, 2)
        layer = nn.SpatialConvolution(channels, channels, 1, 1)
    if first != "alone":
        with_weights(layer, np.eye(channels), 0)
    model = chain(layer, *standardizers(kind, channels)[way]())
    assert_everywhere(model, x, (x.astype(float) - MEAN) / DEVIATION, tmp_path)


def test_a_large_bias_takes_in_no_scale_or_shift(tmp_path):
    x, first = timestamps(5, 3, 2, 2), with_weights(nn.SpatialConvolution(3, 3, 1, 1), np.eye(3), -MEAN)
    model = chain(first, nn.AddConstant(0.5), nn.MulConstant(1 / DEVIATION))
    assert_everywhere(model, x, (x.astype(float) - MEAN + 0.5) / DEVIATION, tmp_path)


@pytest.mark.parametrize("kind", ["Scale", "Power"])
def test_onnx_rounds_a_scale_and_a_large_shift_once(kind, tmp_path):
    x, scale, shift = timestamps(5, 3), float(np.float32(1 / DEVIATION)), -MEAN / DEVIATION
    layer = nn.Power(1, scale, shift) if kind == "Power" else with_weights(nn.Scale([1, 3]), scale, shift)
    exported(layer, x, tmp_path / "model.onnx")
    [y] = run(session(tmp_path / "model.onnx"), x)
    np.testing.assert_allclose(y, x.astype(float) * scale + shift, atol=1e-5)


def test_layer_normalization_bears_a_large_mean(tmp_path):
    exact = (x := timestamps(5, 24)).astype(float)
    expected = (exact - exact.mean(1, keepdims=True)) / exact.std(1, keepdims=True)
    assert_everywhere(nn.LayerNormalization(24), x, expected, tmp_path)


@pytest.mark.parametrize("across_heads", [False, True])
def test_attention_to_nothing_gives_zeros(across_heads, tmp_path):
    layer = nn.Attention(4, 2, 1.0, across_heads=across_heads)
    x, y = (bl.Tensor(2, 3, 4).randn().numpy() for _ in range(2))
    bias = np.zeros((2, 1, 3, 3), np.float32)
    expected = layer.forward([x, y, bias]).copy()
    grad_output = np.ones_like(x)
    expected[0, 1] = grad_output[0, 1] = 0
    wanted = [*map(np.copy, layer.backward([x, y, bias], grad_output)), *map(np.copy, gradients(layer))]

    bias[0, :, 1] = -np.inf
    assert_everywhere(layer, [x, y, bias], expected, tmp_path)
    layer.zero_grad_parameters()
    np.testing.assert_array_equal(layer.forward([x, y, bias]), expected)
    found = [*layer.backward([x, y, bias], np.ones_like(x)), *gradients(layer)]
    for gradient, right in zip(found, wanted, strict=True):
        np.testing.assert_allclose(gradient, right, atol=1e-6)


def gradients(layer):
    return [each["gradWeight"] for each in layer.parameters().values()]


def test_attention_hides_no_nan():
    x = np.ones((1, 2, 4))
    assert np.isnan(nn.Attention(4, 2, 1.0).forward([x, x, np.array([np.nan, 0])])).all()


@pytest.mark.parametrize("dtype", ["int64", "int32", "int16", "uint8", "uint32"])
def test_an_integer_example_gives_onnx_an_input_of_its_type(dtype, tmp_path):
    model = chain(nn.ParallelTable().add(nn.LookupTable(9, 2)).add(nn.Linear(3, 2)), nn.FlattenTable())
    x = [np.array([[1, 9], [4, 2]], dtype), np.array([[1, 0, 100], [5, 6, 7]], dtype)]
    exported(model, [each[:1] for each in x], tmp_path / "model.onnx")
    for found, expected in zip(run(session(tmp_path / "model.onnx"), x), model.predict(x), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize("first", [20_000_000, 20_000_001, 2**40 + 1])
def test_large_ids_reach_their_rows_in_onnx(first, tmp_path):
    table = with_weights(nn.LookupTable(5, 1), [1, 2, 3, 4, 5])
    model = chain(nn.Narrow(2, 2, 2), nn.AddConstant(-first), table)
    exported(model, np.full((1, 3), first), tmp_path / "model.onnx")
    runner = session(tmp_path / "model.onnx")
    assert run(runner, first + np.array([[0, 1, 2], [0, 3, 5]]))[0].ravel().tolist() == [1, 2, 3, 5]
    for wrong in 0, 6, 2**32 + 1, -(2**32) + 1:
        with pytest.raises(InvalidArgument, match="out of data bounds"):
            run(runner, first + np.array([[0, 1, wrong]]))


@pytest.mark.parametrize(("dtype", "between"), [("float32", nn.Identity), ("int64", nn.Abs)])
def test_onnx_refuses_an_id_that_may_have_been_rounded(dtype, between, tmp_path):
    table = with_weights(nn.LookupTable(9, 1), np.arange(1, 10))
    model = chain(between(), nn.AddConstant(4 - 2**24), nn.Clamp(1, 9), table)
    exported(model, np.full((1, 1), 2**24 - 1, dtype), tmp_path / "model.onnx")
    runner = session(tmp_path / "model.onnx")
    assert run(runner, np.full((1, 1), 2**24 - 1, dtype))[0].item() == 3
    with pytest.raises(InvalidArgument, match="out of data bounds"):
        run(runner, np.full((1, 1), 2**24 + 1, dtype))


def test_onnx_rounds_integers_that_are_quantities(tmp_path):
    exported(nn.Abs(), np.ones((1, 1), np.int64), tmp_path / "model.onnx")
    assert run(session(tmp_path / "model.onnx"), np.array([[-20_000_003]]))[0].item() == 20_000_004


def test_a_predictor_refuses_rounded_ids_that_a_formula_looks_up():
    class Lookup(nn.Module):
        def update_output(self, x):
            return F.take(F.arange(0.0, 9), F.clip(x - (2**24 - 4), 0, 8))

    predictor = bl.compile(Lookup(), np.full((1, 1), 2**24 - 1))
    assert predictor.predict(np.full((1, 1), 2**24 - 1)).item() == 3
    with pytest.raises(ValueError, match="neighbours' rows"):
        predictor.predict(np.full((1, 1), 2**24 + 1))
