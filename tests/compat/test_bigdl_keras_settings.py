"""What a script sets on a Keras-style layer counts: `trainable`, other attributes, and `bigdl_type`."""

import numpy as np
import pytest
from bigdl._lite.keras import strings_2x
from bigdl._lite.precision import widened
from bigdl._lite.wrapping import unwrap
from bigdl.dllib.keras import autograd, objectives
from bigdl.dllib.keras import layers as L
from bigdl.nn.keras import layer as old_layers
from bigdl.nn.keras import topology
from bigdl.optim.optimizer import SGD
from bigdl.util.common import JTensor
from catalog.keras_layers import CASES
from keras_port import Port
from numpy.testing import assert_allclose, assert_array_equal

import bigdl_lite as bl
from bigdl_lite._inference.samples import arrays_of, map_arrays

X = np.random.default_rng(0).normal(size=(8, 3))
Y = X.sum(1, keepdims=True)


def moved(model, x=X):
    """For each weight, whether a fit changes it."""
    before = model.get_weights()
    model.compile(SGD(0.1), "mse")
    model.fit(x, Y, nb_epoch=2)
    return [bool((old != new).any()) for old, new in zip(before, model.get_weights(), strict=True)]


@pytest.mark.parametrize(("layers", "models"), [(L, L), (old_layers, topology)])
def test_a_base_that_is_not_trainable_computes_the_same_after_a_fit(layers, models):
    base = models.Sequential().add(layers.Dense(2, input_dim=3)).add(layers.BatchNormalization())
    model, before = models.Sequential().add(base).add(layers.Dense(1)), base.predict_local(X)
    base.trainable = False
    assert [model.trainable, *(each.trainable for each in model.layers)] == [True, False, True]
    assert moved(model) == [False] * 4 + [True] * 2
    assert_array_equal(base.predict_local(X), before)
    model.layers[0].trainable = True
    assert base.trainable and moved(model)[0]


def test_trainable_counts_before_a_layer_is_built_and_within_a_wrapper():
    table, inner, last = L.Embedding(4, 2, trainable=False, input_length=3), L.SimpleRNN(2), L.Dense(1)
    last.trainable = False
    model, ids = L.Sequential().add(table).add(L.Bidirectional(inner)).add(last), (X > 0) * 2
    assert not table.trainable and not last.trainable
    assert moved(model, ids) == [False] + [True] * 6 + [False] * 2
    table.trainable, inner.trainable = True, False
    assert moved(model, ids) == [True] + [False] * 8


def test_a_parameter_is_trainable_and_no_other_node():
    x, scale = L.Input((3,)), autograd.Parameter((3,), trainable=False)
    model = L.Model(x, autograd.sum(x * scale, 1, keepDims=True))
    for trainable in True, False:
        scale.trainable = trainable
        assert scale.trainable is trainable and moved(model) == [trainable]
    with pytest.raises(AttributeError, match="set trainable on its layer"):
        x.trainable = False


def test_a_discriminator_that_would_not_train():
    judge = L.Sequential().add(L.Dense(1, input_dim=3))
    judge.compile("sgd", "mse")
    judge.trainable = False
    L.Sequential().add(L.Dense(3, input_dim=2)).add(judge)
    with pytest.raises(ValueError, match="set trainable=True before its own fit"):
        judge.fit(X, Y)


def test_an_attribute_counts_or_is_refused():
    dense = L.Dense(2)
    dense.output_dim = 5
    model = L.Sequential().add(L.InputLayer((3,))).add(dense)
    assert model.get_output_shape() == (None, 5)
    for holder, name in (dense, "activation"), (model.layers[1], "W_regularizer"), (model, "optimizer"):
        with pytest.raises(AttributeError, match=f"setting {name} would change nothing"):
            setattr(holder, name, "other")


def test_one_probability_has_two_classes(monkeypatch):
    monkeypatch.setattr("bigdl._lite.keras.data.HAS_SPARK", False)
    model, x = L.Sequential().add(L.Activation("sigmoid", input_shape=(1,))), np.array([[-1.0], [1]])
    assert model.predict_classes(x).collect() == [0, 1]
    assert model.predict_classes(x, zero_based_label=False).collect() == [1, 2]


@pytest.mark.parametrize("case", CASES["2.3.0"])
def test_every_layer_computes_the_same_in_float64(case):
    model, x = Port("2.3.0").built(case)
    results = []
    for bigdl_type in "float", "double":
        widened(model.value, bigdl_type).zero_grad_parameters()
        bl.manual_seed(1, "bigdl")
        output = model.forward(x)
        model.value.backward(unwrap(x), map_arrays(np.cos, model.value.forward(unwrap(x))))
        results.append([*arrays_of(output), *map(np.array, model.value.parameter_tensors()[1])])
    for narrow, wide in zip(*results, strict=True):
        assert wide.dtype == np.float64
        assert_allclose(wide, narrow, rtol=1e-3, atol=1e-4)


def double(make, *values, **named):
    return make(*values, **named, bigdl_type="double")


def graph(x, layer, **named):
    return L.Model(x, layer(x * 2), **named)


@pytest.mark.parametrize(
    "make",
    [
        lambda: L.Sequential().add(double(L.Dense, 2, input_dim=3)).add(L.Dense(1)),
        lambda: L.Sequential().add(L.Dense(2, input_dim=3)).add(double(L.Dense, 1)),
        lambda: double(L.Sequential).add(L.Dense(1, input_dim=3)),
        lambda: topology.Sequential().add(double(old_layers.Dense, 1, input_dim=3)),
        lambda: graph(L.Input((3,)), double(L.Dense, 1)),
        lambda: graph(double(L.Input, (3,)), L.Dense(1)),
        lambda: graph(L.Input((3,)), L.Dense(1), bigdl_type="double"),
        lambda: (
            L.Sequential()
            .add(L.Reshape((3, 1), input_shape=(3,)))
            .add(L.Bidirectional(double(L.GRU, 1), "sum"))
        ),
    ],
)
def test_one_double_makes_the_model_float64(make, tmp_path):
    model = make()
    assert moved(model)[0]
    model.saveModel(tmp_path / "model")
    output = model.predict_local(X)
    assert {each.dtype.name for each in [output, *model.get_weights()]} == {"float64"}
    assert (output != model.predict_local(X + 1e-10)).all()
    assert_array_equal(bl.load(tmp_path / "model").predict(X), output)


def test_large_ids_find_their_rows_or_are_refused():
    def lookup(bigdl_type):
        model = L.Sequential(bigdl_type=bigdl_type).add(L.AddConstant(-2e7, input_shape=(1,)))
        model.add(L.Embedding(9, 1, weights=np.arange(9.0)[:, None])).compile("sgd", "mse")
        return model

    ids = np.array([[20_000_001], [20_000_003]])
    for given in ids, JTensor.from_ndarray(ids):
        assert lookup("double").predict_local(given).ravel().tolist() == [1, 3]
        with pytest.raises(ValueError, match="neighbours"):
            lookup("float").predict(given, distributed=False)
        with pytest.raises(ValueError, match="neighbours"):
            lookup("float").fit(given, np.ones(2))


def test_a_masked_array_is_refused():
    model, masked = L.Sequential().add(L.Dense(3, input_dim=3)), np.ma.masked_less(X, 0)
    model.compile("sgd", "mse")
    for call in (
        lambda: model.predict(masked),
        lambda: model.fit(masked, X, validation_split=0.5),
        lambda: model.evaluate(X, masked),
        lambda: L.Sequential().add(L.Embedding(*X.shape, weights=masked, input_length=1)),
        lambda: L.Sequential().add(L.Embedding(*X.shape, weights=[masked], input_length=1)),
        lambda: autograd.Constant(masked),
    ):
        with pytest.raises((TypeError, ValueError), match="mask"):
            call()


def test_given_weights_are_not_rounded():
    table = double(L.Embedding, 1, 1, weights=np.array([[0.1]]), input_length=1)
    assert table.forward(np.zeros((1, 1))).item() == 0.1
    assert double(autograd.Parameter, (1,), init_weight=np.array([0.1])).get_weight().item() == 0.1


def test_a_shared_layer_stays_tied_in_float64():
    shared, flat, steps = L.Dense(1), L.Input((3,)), L.Input((2, 3))
    model = double(L.Model, [flat, steps], [shared(flat), shared(steps)])
    shared.set_weights([np.ones((1, 3)), np.zeros(1)])
    assert all((each == 3).all() for each in model.forward([np.ones((1, 3)), np.ones((1, 2, 3))]))


@pytest.mark.parametrize(
    "loss",
    [
        *strings_2x._LOSSES,
        lambda y_true, y_pred: autograd.square(y_true - y_pred),
        objectives.BinaryCrossEntropy(np.array([1.0, 2])),
        objectives.SparseCategoricalCrossEntropy(weights=np.array([1.0, 2])),
    ],
)
def test_every_loss_serves_a_float64_model(loss):
    is_sparse = "sparse" in f"{loss}{type(loss)}".lower()
    labels, results = (X[:, 0] > 0) * 1 if is_sparse else np.eye(2)[(X[:, 0] > 0) * 1], []
    for bigdl_type in "double", "float":
        bl.manual_seed(1)
        model = L.Sequential().add(L.Dense(2, activation="softmax", input_dim=3, bigdl_type=bigdl_type))
        model.compile("sgd", loss, ["mse", "mae"] * (not is_sparse))
        model.fit(X, labels, nb_epoch=1)
        results.append(model.evaluate(X, labels))
    assert_allclose(*results, rtol=1e-4)
