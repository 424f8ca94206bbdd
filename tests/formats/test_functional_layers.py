"""Each function of `functional`, in a layer: its derived gradient, and the compiled and exported layer."""

import inspect
import re

import numpy as np
import pytest
from formats.onnx_runs import assert_same, exported, run, session
from numpy.testing import assert_allclose, assert_array_equal

import bigdl_lite as bl
from bigdl_lite import functional as F
from bigdl_lite import nn

# x is (rows, 3, 4), and the parameter w is (3, 4).
FORMULAS = {
    "abs": lambda x, w: F.abs(x * w),
    "exp": lambda x, w: F.exp(x * w),
    "log": lambda x, w: F.log(x * x + w * w),
    "sqrt": lambda x, w: F.sqrt(x * x + w * w),
    "tanh": lambda x, w: F.tanh(x * w),
    "sin": lambda x, w: F.sin(5 * x * w),
    "cos": lambda x, w: F.cos(5 * x * w),
    "sigmoid": lambda x, w: F.sigmoid(x * w),
    "erf": lambda x, w: F.erf(x * w),
    "floor": lambda x, w: F.floor(3 * x) * w + x,
    "sign": lambda x, w: F.sign(x) * w * x,
    "maximum": lambda x, w: F.maximum(x, w) + F.maximum(0.1, x),
    "minimum": lambda x, w: F.minimum(w[0], x),
    "clip": lambda x, w: F.clip(x, -0.5, 0.5) + F.clip(x, w[0] - 0.3, w + 0.3) + F.clip(w, x, 0.7),
    "where": lambda x, w: F.where(x > w, x * x, w) + F.where(F.floor(x), w[0], 2) + F.where(w < 0, 1, x),
    "orders": lambda x, w: (x < w) * x + (x <= 0) * w + (x >= w[0]) * 2 + (w > x) * x * x,
    "equality": lambda x, w: (F.floor(x) == 0) * x + (F.sign(x) != F.sign(w)) * w,
    "sum": lambda x, w: F.sum(x * w, axis=(1, 2), keepdims=True) * F.sum(w) + F.sum(x, axis=1, keepdims=True),
    "mean": lambda x, w: F.mean(x * w, axis=-1) * F.mean(w),
    "var": lambda x, w: F.var(x * w, axis=1, correction=1),
    "max": lambda x, w: F.max(x * w, axis=1) * F.max(w) + F.max(x, axis=(1, 2), keepdims=True)[:, 0],
    "min": lambda x, w: F.min(x * w, axis=-1) * F.min(w),
    "argmax": lambda x, w: F.astype(F.argmax(x * w, axis=1, keepdims=True), x.dtype) * x * w,
    "argmin": lambda x, w: F.where(F.argmin(x, axis=2, keepdims=True) == F.arange(4), x, w),
    "softmax": lambda x, w: F.softmax(x * w, axis=1),
    "log_softmax": lambda x, w: F.log_softmax(x * w),
    "matmul by a matrix": lambda x, w: F.matmul(x, w.t()) + F.matmul(x[:, 0], w.t())[:, None],
    "matmul by a vector": lambda x, w: F.matmul(x, w[0]) * F.matmul(w[1], w[2]) + F.matmul(w[:, 0], x)[:, :3],
    "matmul of stacks": lambda x, w: (
        F.matmul(x, F.permute_dims(x, (0, 2, 1))) + F.matmul(w.t(), x)[:, :3, :3]
    ),
    "matmul broadcast": lambda x, w: F.matmul(x[:, None, :, None], F.stack([w, w * w])[..., None]),
    "reshape": lambda x, w: F.reshape(F.permute_dims(x * w, (0, 2, 1)), (-1, 2, 6)),
    "expand_dims": lambda x, w: F.expand_dims(x, axis=2) * w,
    "concat": lambda x, w: F.concat([x, x[:, :1] * w, x], axis=1),
    "stack": lambda x, w: F.stack([x, x * w], axis=-1),
    "take": lambda x, w: (
        F.take(x * w, [2, 0, -1, 2], axis=1) + F.take(x, [[1], [1], [0], [-2]], axis=2)[:, 0]
    ),
    "take from a table": lambda x, w: F.take(w, F.argmax(x, axis=1), axis=0) * x[:, :1],
    "take at floats": lambda x, w: F.take(w, F.sign(x), axis=None) * x,
    "take_along_axis": lambda x, w: F.take_along_axis(x * w, F.argmax(x, axis=2, keepdims=True)),
    "take_along_axis broadcast": lambda x, w: (
        F.take_along_axis(w[None], F.argmin(x, axis=1, keepdims=True), axis=1)
        * F.take_along_axis(x, [[[0, -1, 1, 1], [0, 0, 2, 1]]], axis=1)
    ),
    "new": lambda x, w: F.concat(
        [F.zeros(x.shape, dtype=x.dtype), x * w, F.ones(x.shape, dtype=x.dtype)], axis=2
    ),
    "astype": lambda x, w: F.astype(F.astype(x, "float64") * 2, x.dtype) * w * F.arange(4, dtype=x.dtype),
    "stop_gradient": lambda x, w: x * w + F.stop_gradient(F.floor(x)),
}
each_formula = pytest.mark.parametrize("formula", FORMULAS.values(), ids=FORMULAS)


class Layer(nn.Module):
    def __init__(self, formula, dtype="float32"):
        super().__init__(dtype=dtype)
        self.formula = formula
        self.declare_parameter("weight", [3, 4], nn.RandomUniform(-1, 1))

    def update_output(self, x):
        return self.formula(x, self.weight)


def batch(rows, dtype="float32"):
    return np.random.default_rng(rows).normal(size=(rows, 3, 4)).astype(dtype)


def test_every_function_has_a_formula():
    source = inspect.getsource(inspect.getmodule(Layer)).partition("each_formula =")[0]
    assert set(re.findall(r"\bF\.(\w+)\(", source)) == set(F.__all__)


@each_formula
def test_gradients_match_finite_differences(formula):
    layer, x = Layer(formula, "float64"), batch(2, "float64")
    grad_output = np.random.default_rng(0).normal(size=layer.forward(x).shape)
    grad_input = layer.backward(x, grad_output)
    for values, gradient in (x, grad_input), (layer.weight.numpy(), layer.grad_weight.numpy()):
        slopes = np.empty_like(values)
        for at, middle in np.ndenumerate(values.copy()):
            totals = []
            for values[at] in middle + 1e-6, middle - 1e-6, middle:
                totals.append((layer.forward(x) * grad_output).sum())
            slopes[at] = (totals[0] - totals[1]) / 2e-6
        assert_allclose(gradient, slopes, rtol=1e-6, atol=1e-7)


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        (lambda x, w: F.max(x), [[0, 1, 0], [0, 0, 0]]),
        (lambda x, w: F.min(x, axis=1), [[1, 0, 0], [0, 1, 0]]),
        (lambda x, w: F.max(x, axis=0), [[0, 1, 1], [1, 0, 0]]),
        (lambda x, w: F.clip(x, 0, 1), [[1, 1, 1], [1, 1, 1]]),
        (lambda x, w: F.maximum(1, x), [[0, 0, 0], [0, 0, 0]]),
        (lambda x, w: x * F.stop_gradient(x), [[0, 1, 1], [1, 0, 0]]),
        (lambda x, w: x * 2 if F.max(x) > 0 else x, [[2, 2, 2], [2, 2, 2]]),
    ],
)
def test_gradients_that_differences_cannot_tell(formula, expected):
    layer, x = Layer(formula), np.float32([[0, 1, 1], [1, 0, 0]])
    assert_array_equal(layer.backward(x, np.ones_like(layer.forward(x))), expected)


@each_formula
def test_it_compiles_and_exports_for_any_batch(formula, tmp_path):
    layer = Layer(formula).evaluate()
    bl.export(layer, batch(2), tmp_path / "m.bdl")
    in_c, compiled = bl.Predictor.load(tmp_path / "m.bdl"), bl.compile(layer, batch(2))
    for x in batch(1), batch(5):
        assert_array_equal(in_c.predict(x), layer.forward(x))
        assert_allclose(compiled.predict(x), layer.forward(x), rtol=1e-5, atol=1e-6)


@each_formula
def test_it_exports_to_onnx_for_any_batch(formula, tmp_path):
    layer, path = Layer(formula), str(tmp_path / "m.onnx")
    exported(layer, batch(2), path)
    assert_same(path, layer, batch(1), batch(5))


@pytest.mark.parametrize(
    "formula",
    [
        lambda x, w: x * F.max(x, axis=1, keepdims=True) + F.min(x, axis=(2, 3), keepdims=True),
        lambda x, w: F.take_along_axis(x, F.argmax(x, axis=1, keepdims=True), axis=1) + F.sin(x),
        lambda x, w: F.where(x > 0, F.clip(x, 0.1, 0.5), F.take(x, F.arange(15, -1, -1), axis=1)),
    ],
)
def test_it_compiles_between_convolutions(formula):
    """There a plan keeps its channels last."""
    model = nn.Sequential().add(nn.SpatialConvolution(3, 16, 3, 3)).add(Layer(formula))
    model.add(nn.SpatialConvolution(16, 16, 3, 3)).evaluate()
    x = np.random.default_rng(0).normal(size=(3, 3, 9, 9)).astype("float32")
    assert_allclose(bl.compile(model, x[:2]).predict(x), model.forward(x), atol=1e-5)


def test_indices_may_be_the_input(tmp_path):
    layer, path = Layer(lambda x, w: F.take(w, x, axis=0)), str(tmp_path / "m.onnx")
    ids = np.float32([[0, 2], [1, -1], [-3, 0]])
    compiled = bl.compile(layer, ids[:2])
    exported(layer, ids[:2], path)
    assert_array_equal(compiled.predict(ids), layer.weight.numpy()[ids.astype(int)])
    assert_same(path, layer, ids)
    for wrong in 3, 0.5:
        with pytest.raises(ValueError, match=f"has no index {wrong}"):
            compiled.predict(np.float32([[0, wrong]]))
        with pytest.raises(Exception, match="out of data bounds"):
            run(session(path), np.float32([[0, wrong]]))


def test_a_sum_over_the_batch_exports(tmp_path):
    layer, path = Layer(lambda x, w: x - F.max(x, axis=0) * F.sum(x) / F.max(x)), str(tmp_path / "m.onnx")
    assert_allclose(bl.compile(layer, batch(4)).predict(batch(4)), layer.forward(batch(4)), rtol=1e-5)
    exported(layer, batch(4), path)
    assert_same(path, layer, batch(1), batch(6))
