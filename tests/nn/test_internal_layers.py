"""The layers that only BigDL's Keras style has, and graphs with nodes that need no input."""

import copy
import pickle

import mpmath
import numpy as np
import pytest

import bigdl_lite as bl
from bigdl_lite import nn
from bigdl_lite.nn._keras import (
    InternalConstant,
    InternalERF,
    InternalGetShape,
    InternalMax,
    InternalMM,
    InternalParameter,
)
from tools.sweep_accuracy import ulp_errors

WEIGHT, OFFSET = np.arange(12).reshape(3, 4) / 10 - 0.5, [[1, 0, -1, 0.5]]
X = np.random.default_rng(0).normal(size=(5, 3))
erf = np.vectorize(lambda value: float(mpmath.erf(value)))


def with_sources(dtype="float64", **options):
    x, weight = nn.Input(dtype), InternalParameter((3, 4), init_weight=WEIGHT, dtype=dtype, **options)()
    product = nn.MM(dtype=dtype).set_name("product")([x, weight])
    total = nn.CAddTable(dtype=dtype)([InternalConstant(OFFSET, dtype=dtype)(), product])
    return nn.Model(x, InternalERF(dtype=dtype)(total))


def test_sources_feed_a_graph_and_their_gradients_accumulate():
    model = with_sources()
    np.testing.assert_allclose(y := model.forward(X), erf(X @ WEIGHT + OFFSET), rtol=1e-12)
    nn.check_gradients(model, X)
    model.zero_grad_parameters()
    model.forward(X)
    assert model.backward(X, y).shape == X.shape
    (gradient,) = model.parameter_tensors()[1]
    once = np.array(gradient)
    model.backward(X, y)
    assert once.all()
    np.testing.assert_allclose(gradient, 2 * once)


@pytest.mark.parametrize("rows", [0, 1, 5])
def test_every_way_to_run_or_copy_it(rows, dtype, tmp_path):
    model = with_sources(dtype)
    model.saveModel(tmp_path / "model")
    bl.export(model, X, tmp_path / "exported")
    copies = [copy.deepcopy(model), pickle.loads(pickle.dumps(model)), bl.load(tmp_path / "model")]
    assert copies == [model] * 3
    for each in (
        model,
        *copies,
        model.new_graph(),
        bl.compile(model, X),
        bl.Predictor.load(tmp_path / "exported"),
    ):
        np.testing.assert_allclose(each.predict(X[:rows]), erf(X @ WEIGHT + OFFSET)[:rows], atol=1e-6)
    assert "InternalParameter" in str(model.summary(X))
    np.testing.assert_allclose(model.new_graph("product").predict(X[:rows]), X[:rows] @ WEIGHT, atol=1e-6)


def test_any_other_node_without_inputs_must_be_an_input():
    x = nn.Input()
    with pytest.raises(ValueError, match=r"need Node\(Tanh\(\)\), which is not among the inputs"):
        nn.Model(x, nn.CAddTable()([x, InternalConstant(1)(), nn.Tanh()()]))


@pytest.mark.parametrize("trainable", [True, False])
def test_only_a_trainable_parameter_moves(trainable):
    model, rule = with_sources(trainable=trainable), bl.optim.SGD(0.1, weightdecay=0.1)
    bl.optim.Optimizer.create(
        model, (X, np.zeros((5, 4))), nn.MSECriterion(), bl.optim.MaxEpoch(1), 5, rule
    ).optimize()
    assert np.array_equal(model.get_weights(), [WEIGHT]) != trainable


def test_starting_values():
    assert 0.04 < abs(InternalParameter((20, 30)).weight.numpy()).max() <= 0.05
    assert InternalParameter((3,), nn.Ones()).weight.tolist() == [1, 1, 1]
    with pytest.raises(ValueError, match=r"init_weight must have shape \(4, 3\)"):
        InternalParameter((4, 3), init_weight=WEIGHT)
    with pytest.raises(TypeError, match="expected an initialiser"):
        InternalParameter((3,), "uniform")
    with pytest.raises(ValueError, match="data must be an array"):
        InternalConstant("three")


def test_get_shape(dtype):
    layer = InternalGetShape(dtype=dtype)
    assert layer.forward(X).tolist() == [5, 3]
    assert layer.backward(X, np.ones(2)).tolist() == np.zeros_like(X).tolist()


def test_the_place_of_the_largest_is_the_first_ones(dtype):
    layer, x = (
        InternalMax(2, return_value=False, dtype=dtype),
        np.array([[1, 3, 3], [-2, -5, np.inf], [0, 0, 0]]),
    )
    assert layer.forward(x).tolist() == [2, 3, 1]
    assert not layer.backward(x, np.ones(3)).any()


def test_a_nan_is_the_largest_and_a_vector_gives_one_element():
    x = np.array([1, 5, np.nan, 2])
    assert InternalMax(1, return_value=False).forward(x).tolist() == [3]
    assert np.isnan(InternalMax(1).forward(x)).tolist() == [True]


@pytest.mark.parametrize("rows", [0, 1, 5])
def test_the_place_of_the_largest_compiles_for_any_batch(rows):
    compiled = bl.compile(InternalMax(2, return_value=False), X[:2])
    np.testing.assert_array_equal(compiled.predict(X[:rows]), X[:rows].argmax(1) + 1)


@pytest.mark.parametrize("transposes", [False, True])
def test_a_matrix_that_serves_a_whole_batch_gets_the_sum_of_its_gradients(transposes):
    generator = np.random.default_rng(0)
    x = [generator.normal(size=(4, 3, 3)), generator.normal(size=(1, 3, 3))]
    assert nn.check_gradients(InternalMM(transposes, transposes, dtype="float64"), x) < 1e-6


def test_a_parameter_that_is_not_trainable_gets_no_gradient():
    model = with_sources(trainable=False).unfreeze()
    model.backward(X, model.forward(X))
    assert not np.any(model.parameter_tensors()[1])


def test_erf_and_its_slope_are_accurate(isa, dtype):
    rng, layer = np.random.default_rng(0), InternalERF(dtype=dtype)
    x = np.concatenate([rng.uniform(-7, 7, 400), rng.uniform(0.8, 1.2, 200), 10 ** rng.uniform(-37, 0, 50)])
    x = x.astype(dtype)
    y, slope = layer.forward(x), layer.backward(x, np.ones_like(x))
    exact_slope = lambda value: 2 / mpmath.sqrt(mpmath.pi) * mpmath.exp(-(value**2))  # noqa: E731
    with mpmath.workprec(80):
        for ours, function, bound in ((y, mpmath.erf, 2), (slope, exact_slope, 3)):
            exact = np.array([str(function(mpmath.mpf(value))) for value in x.tolist()], np.longdouble)
            assert ulp_errors(ours, exact).max() <= bound
    special = np.array([np.inf, -np.inf, np.nan, 1e30, -0.0], dtype)
    assert str(layer.forward(special).tolist()) == "[1.0, -1.0, nan, 1.0, -0.0]"
    np.testing.assert_array_equal(layer.backward(special, np.ones(5))[:4], [0, 0, np.nan, 0])
