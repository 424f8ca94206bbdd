"""The part of the Keras style that is built."""

import numpy as np
import pytest
from bigdl.nn.keras.layer import Activation, Convolution2D, Dense, Flatten, Input, MaxPooling2D, Reshape
from bigdl.nn.keras.topology import Model, Sequential
from numpy.testing import assert_allclose, assert_array_equal

import bigdl_lite as bl


def test_shapes_weights_and_outputs_are_bigdls():
    model = Sequential().add(Reshape((1, -1, 8), input_shape=(6, 8, 1)))
    model.add(Convolution2D(2, 3, 2, activation="tanh", subsample=(1, 2), border_mode="same"))
    model.add(MaxPooling2D((2, 3))).add(Dense(3, activation="softmax")).add(Flatten())
    assert [each.shape for each in model.get_weights()] == [(1, 2, 1, 3, 2), (2,), (3, 1), (3,)]
    assert (model.get_input_shape(), model.get_output_shape()) == ((None, 6, 8, 1), (None, 18))
    model.set_weights([np.sin(np.arange(each.size)) for each in model.get_weights()])
    output = model.forward(np.cos(np.arange(48.0)).reshape(1, 6, 8, 1))
    assert_allclose(output[0, :4], [0.08221045, 0.42840907, 0.48938048, 0.08011507], rtol=1e-5)


def test_channels_last():
    model = Sequential().add(Convolution2D(4, 3, 2, dim_ordering="tf", input_shape=(8, 7, 3)))
    assert model.add(MaxPooling2D(dim_ordering="tf")).get_output_shape() == (None, 3, 3, 4)


def test_a_graph_learns_and_is_saved(tmp_path):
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
    assert len(model.layers) == 1 and model.get_output_shape() == (None, 2)
