"""Keras-style models on arrays: their making, training and files."""

import numpy as np
import pytest
from bigdl.dllib.keras import layers as L
from bigdl.dllib.keras.utils import to_bigdl_metrics, to_bigdl_optim_method
from bigdl.dllib.net import GraphNet, Net
from bigdl.nn import layer as torch
from bigdl.nn.keras.layer import Activation, Convolution2D, Dense, Flatten, Input
from bigdl.nn.keras.topology import Model, Sequential
from bigdl.optim.optimizer import SGD
from numpy.testing import assert_allclose, assert_array_equal

import bigdl_lite as bl

X = np.random.default_rng(0).normal(size=(40, 4))
Y = X[:, :3].argmax(1)


def classifier():
    model = L.Sequential().add(L.Dense(8, activation="tanh", input_dim=4, name="first"))
    model.add(L.Dense(3, activation="softmax", name="last"))
    model.compile(SGD(0.5), "sparse_categorical_crossentropy", ["accuracy"])
    return model


def test_labels_count_from_1_under_the_old_names(tmp_path):
    images, digits = bl.datasets.load_digits()
    x = Input(images.shape[1:])
    model = Model(x, Activation("softmax")(Dense(10, name="scores")(Flatten()(x))))
    with pytest.raises(ValueError, match="call compile first"):
        model.fit(images, digits + 1)
    model.compile("adadelta", "sparse_categorical_crossentropy", ["accuracy"])
    model.fit(images, digits + 1, 16, 15, validation_data=(images, digits + 1))
    assert model.evaluate(images, digits + 1)[0].result > 0.85
    model.save(tmp_path / "model")
    loaded = Sequential.load(tmp_path / "model")
    assert type(loaded) is Model and loaded.layers[2].name() == "scores"
    assert_array_equal(loaded.predict_local(images), model.predict_local(images))
    assert type(torch.Model.loadModel(tmp_path / "model")) is Model


def test_labels_count_from_0_under_the_new_names():
    model = classifier()
    model.fit(X, Y, 8, 40)
    loss, accuracy = model.evaluate(X, Y)
    outputs = model.predict(X, distributed=False)
    assert type(outputs) is list and accuracy == np.mean(np.argmax(outputs, 1) == Y) > 0.9
    assert loss == pytest.approx(-np.log(np.array(outputs)[range(40), Y]).mean(), rel=1e-5)


def test_a_layer_that_does_not_fit_is_named_and_not_added():
    model = Sequential()
    with pytest.raises(ValueError, match="this Dense has no input_shape"):
        model.add(Dense(2))
    model.add(Dense(2, input_dim=3))
    with pytest.raises(ValueError, match=r"Convolution2D\[\w+\] cannot take samples of \(2,\)"):
        model.add(Convolution2D(1, 1, 1))
    with pytest.raises(ValueError, match=r"Dense takes samples of \(5,\), not of \(2,\)"):
        model.add(Dense(1, input_dim=5))
    with pytest.raises(ValueError, match=r"activation must be one of .* not 'swish'"):
        model.add(Dense(1, activation="swish"))
    with pytest.raises(TypeError, match="KerasLayerWrapper makes one"):
        model.add(torch.Tanh())
    assert len(model.layers) == 1 and model.get_output_shape() == (None, 2)


def test_summaries_and_checkpoints_go_on_through_several_fits(tmp_path):
    model = classifier()
    model.set_tensorboard(tmp_path, "app")
    model.set_checkpoint(tmp_path / "saved")
    for optimizer, epochs in ("sgd", 1), ("adam", 0), ("adam", 1):
        model.compile(optimizer, "sparse_categorical_crossentropy", ("acc", "top5acc"))
        for _ in range(2):
            model.fit(X, Y, 16, epochs, validation_split=0.2)
    assert [row[0] for row in model.get_train_summary("Loss")] == [1, 2, 3, 4, 5, 6, 7, 8]
    steps, losses, _ = zip(*model.get_validation_summary("Loss"), strict=True)
    assert steps == (2, 4, 6, 8) and losses[-1] == pytest.approx(model.evaluate(X[32:], Y[32:])[0])
    assert len(model.get_validation_summary("Top1Accuracy")) == 4
    assert Net.load(next(tmp_path.glob("saved/*/model.9"))).value == model.value


def test_freezing_and_clipping_can_be_undone():
    def moves():
        before = model.get_weights()
        model.fit(X, Y, 40, 1)
        return [np.abs(new - old).max() for new, old in zip(model.get_weights(), before, strict=True)]

    model = classifier().freeze("first")
    model.set_constant_gradient_clipping(-0.001, 0.001)
    assert_allclose(moves(), [0, 0, 0.0005, 0.0005], atol=1e-7)
    model.unfreeze("first").clear_gradient_clipping()
    assert min(moves()) > 0.001


def test_several_inputs_and_outputs_with_a_shared_layer(tmp_path):
    left, right, shared = L.Input((4,)), L.Input((2, 4)), L.Dense(1, name="shared")
    model = L.Model([left, right], [shared(left), shared(right)])
    x, y = [X[:20], X.reshape(20, 2, 4)], [X[:20].sum(1), X.reshape(20, 2, 4).sum(2)]
    model.compile(SGD(0.1), ["mse", lambda y_true, y_pred: (y_true - y_pred) ** 2])
    model.fit(x, y, 10, 40)
    assert_allclose(shared.get_weights()[0], 1, atol=1e-3)
    assert "Total params: 5\n" in model.summary()
    model.saveModel(tmp_path / "model")
    loaded = Net.load(tmp_path / "model")
    assert loaded.get_input_shape() == [(None, 4), (None, 2, 4)]
    assert loaded.get_output_shape() == [(None, 1), (None, 2, 1)]
    assert "Total params: 5\n" in loaded.summary()
    assert [each.shape for each in loaded.predict(x, distributed=False)[19]] == [(1,), (2, 1)]


@pytest.mark.parametrize(
    ("make", "shapes", "count"),
    [(lambda: L.Embedding(5, 3), [(2,), (3,)], 1), (lambda: L.Dense(3), [(2,), (3, 2)], 4)],
)
@pytest.mark.parametrize("is_early", [False, True])
def test_a_layer_with_two_shapes_is_frozen_at_both(make, shapes, count, is_early):
    inputs, shared = list(map(L.Input, shapes)), make().freeze() if is_early else make()
    model = L.Model(inputs, list(map(shared, inputs)))
    before = model.get_weights()
    assert len(before) == count and (is_early or shared.freeze())
    model.compile("sgd", L.MeanSquaredError())
    x = [np.ones((4, *shape)) for shape in shapes]
    model.fit(x, [each + 1 for each in model.predict_local(x)], nb_epoch=1)
    assert_array_equal(model.get_weights()[0], before[0])
    assert model.evaluate(x, [each + 1 for each in model.predict_local(x)]) == [pytest.approx(2)]


@pytest.mark.parametrize("unknown", [None, -1])
def test_sequences_of_any_length(unknown, tmp_path):
    x = L.Input((unknown,))
    states = L.GRU(4, return_sequences=True)(L.Embedding(5, 3)(x))
    model = L.Model(x, L.TimeDistributed(L.Dense(2))(states * L.autograd.Parameter((4,))))
    model.compile("sgd", lambda y_true, y_pred: (y_true - y_pred) ** 2)
    model.fit(np.ones((4, 3)), np.ones((4, 3, 2)), nb_epoch=1)
    model.saveModel(tmp_path / "model")
    loaded = Net.load(tmp_path / "model")
    assert model.get_output_shape() == loaded.get_output_shape() == (None, None, 2)
    assert_allclose(loaded.forward(np.ones((1, 7)))[:, :3], model.forward(np.ones((1, 3))), atol=1e-7)
    with pytest.raises(ValueError, match=r"Flatten.*\(None, 4\): it needs to know every size"):
        L.Flatten()(states)


def test_evaluate_leaves_the_evaluation_mode():
    model = classifier().add(L.Dropout(0.5))
    model.evaluate(X, Y)
    assert_allclose(model.forward(X), model.predict_local(X), atol=1e-6)


def test_a_sequential_within_another_takes_no_more_layers():
    outer = L.Sequential().add(inner := classifier())
    for model, layer in (inner, L.Dense(1)), (outer, outer):
        with pytest.raises(ValueError, match="takes no more layers"):
            model.add(layer)
    assert outer.forward(X).shape == (40, 3) and str(L.Dense(1, name="a")) == "Dense[a]"


def test_a_loaded_model_is_cut_frozen_and_built_on(tmp_path):
    (whole := classifier()).saveModel(tmp_path / "model", tmp_path / "weights")
    loaded = Net.load(tmp_path / "model", tmp_path / "weights")
    assert type(loaded) is L.Sequential and loaded.get_layer("last").get_input_shape() == (None, 8)
    base = loaded.to_model().new_graph(["first"])
    base.freeze_up_to(["first"])
    model = L.Sequential().add(base).add(L.Dense(1, name="head"))
    model.compile("sgd", "mse")
    model.fit(X, Y, nb_epoch=1)
    assert_array_equal(model.get_weights()[0], whole.get_weights()[0])
    assert [each.name() for each in model.flattened_layers()[1:]] == ["first", "head"]
    assert len(model.flattened_layers(include_container=True)) == 4
    assert loaded.add(L.Dense(7)).get_output_shape() == (None, 7)


def test_a_torch_style_model_is_built_on(tmp_path):
    first = torch.Linear(4, 5).set_name("first")
    torch.Sequential().add(first).add(torch.Linear(5, 2)).saveModel(tmp_path / "model")
    base = Net.load_bigdl(tmp_path / "model").new_graph(["first"])
    assert type(base) is GraphNet and base.freeze_up_to(["first"])
    assert_allclose(base.predict(X, distributed=False), first.forward(X), atol=1e-6)
    x = L.Input((4,))
    model = L.Model(x, L.Dense(3)(base.to_keras()(x)))
    assert model.summary().splitlines()[-3:-1] == ["Trainable params: 18", "Non-trainable params: 25"]


def test_names_give_objects_that_compile_takes():
    model = classifier()
    model.compile(to_bigdl_optim_method("Adam"), "mse", to_bigdl_metrics(["MAE"], "mse"))
    errors = model.predict_local(X) - X[:, :3]
    assert_allclose(model.evaluate(X, X[:, :3], 7), [np.mean(errors**2), np.abs(errors).mean()], rtol=1e-5)


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda model: model.compile("nadam", "mse"), "optimizer must be one of .* not 'nadam'"),
        (lambda model: model.compile("sgd", "logcosh"), "loss must be one of .* not 'logcosh'"),
        (lambda model: model.compile("sgd", "mse", ["f1"]), "metric must be one of .* not 'f1'"),
        (lambda model: model.compile("sgd", "mse", ["acc"]), "needs a crossentropy loss"),
        (lambda model: model.compile("sgd", None), "expected a criterion"),
        (lambda model: model.fit(X), "give x and y as arrays"),
        (lambda model: model.fit(X, Y + 1), "labels count from 0 to 2, but one is 3"),
        (lambda model: model.fit(X, Y, validation_split=1), "leaves one side of 40 samples empty"),
        (lambda model: model.fit(X, Y, validation_data=X), "the pair"),
        (lambda model: model.fit(X, Y, transform=len), "image transform is not built"),
        (lambda model: model.get_train_summary("Loss"), "call set_tensorboard"),
        (lambda model: model.get_layer("middle"), "0 layers named 'middle'"),
        (lambda model: model.summary(positions=[1]), "four shares"),
        (lambda model: L.Model(torch.Input(), model), "Keras-style nodes"),
        (lambda model: Net.load_caffe("a", "b"), "load_caffe is not built"),
    ],
)
def test_what_is_refused_changes_nothing(use, message):
    model = classifier()
    before = model.evaluate(X, Y)
    with pytest.raises((TypeError, ValueError, NotImplementedError), match=message):
        use(model)
    assert model.evaluate(X, Y) == before
