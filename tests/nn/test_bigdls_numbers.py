"""Unfriendly arguments on which 0.1.0 differed from BigDL. The values were seen in BigDL 0.13.0."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import bigdl_lite as bl
from bigdl_lite import nn


@pytest.mark.parametrize("shape", [(2, 3, 3), (2, 3, 4, 5)])
@pytest.mark.parametrize(("kind", "size", "start"), [(nn.CMul, [3], np.ones), (nn.CAdd, [1, 3], np.zeros)])
def test_a_parameter_meets_the_axis_after_the_batch(kind, size, start, shape):
    layer = kind(size)
    layer.set_weights([np.reshape([1, 2, 3], size)])
    assert (np.moveaxis(layer.forward(start(shape)), 1, -1) == [1, 2, 3]).all()


def test_a_parameter_that_fits_only_the_last_axis_still_meets_that():
    layer = nn.CMul([3])
    layer.set_weights([np.array([1, 2, 3])])
    assert (layer.forward(np.ones((2, 4, 3))) == [1, 2, 3]).all()


def test_scale_drops_its_trailing_ones():
    layer = nn.Scale([1, 3, 1, 1])
    layer.set_weights([np.arange(3).reshape(1, 3, 1, 1), np.ones((1, 3, 1, 1))])
    assert_array_equal(layer.forward(np.full((2, 3), 2)), [[1, 3, 5]] * 2)


def test_a_convolution_drops_a_last_window_that_starts_in_the_padding():
    assert nn.SpatialConvolution(1, 1, 1, 1, 1, 1, 1, 1).forward(np.ones((1, 4, 4))).shape == (1, 5, 5)


def test_ceil_mode_pools_an_image_that_is_smaller_than_the_kernel():
    assert nn.SpatialAveragePooling(3, 3, 2, 2, ceil_mode=True).forward(np.ones((1, 2, 2))).tolist() == [
        [[1]]
    ]


def test_xavier_takes_the_first_size_for_both_fans():
    layer = nn.CMul([3, 4])
    layer.set_seed(1)
    layer.set_init_method(nn.Xavier())
    assert np.abs(layer.get_weights()[0]).max() == pytest.approx(1.2245, abs=1e-4)


def test_batch_normalization_with_the_channels_last_saves_and_loads(tmp_path):
    layer = nn.SpatialBatchNormalization(3, data_format="NHWC")
    layer.forward(np.arange(24).reshape(1, 2, 4, 3))
    layer.saveModel(tmp_path / "model")
    assert bl.load(tmp_path / "model") == layer


@pytest.mark.parametrize(
    ("layer", "expected"),
    [
        (nn.HardTanh(0, np.inf), [0, 3]),
        (nn.Padding(1, 1, 1, -np.inf), [-3, 3, -np.inf]),
        (nn.Threshold(0, -np.inf), [-np.inf, 3]),
        (nn.Threshold(-np.inf), [-3, 3]),
    ],
)
def test_a_bound_or_a_filling_may_be_infinite(layer, expected, tmp_path):
    layer.saveModel(tmp_path / "model")
    x = np.array([-3, 3])
    for result in layer.forward(x), bl.load(tmp_path / "model").forward(x), bl.compile(layer, x).predict(x):
        assert_array_equal(result, expected)
