import numpy as np
import pytest

import bigdl_lite as bl
from bigdl_lite import nn


@pytest.mark.parametrize("times", [2, 3, 4])
def test_bilinear_weights_enlarge_a_ramp_to_a_ramp(times):
    size = 2 * times - times % 2
    layer = nn.SpatialFullConvolution(1, 1, size, size, times, times)
    layer.set_init_method(nn.BilinearFiller(), nn.Zeros())
    inner = layer.forward(np.add.outer(np.arange(6.0), 2 * np.arange(6.0))[None])[0, size:-size, size:-size]
    np.testing.assert_allclose(np.diff(inner, axis=0), 1 / times, atol=1e-5)
    np.testing.assert_allclose(np.diff(inner, axis=1), 2 / times, atol=1e-5)


@pytest.mark.parametrize("shape", [(3, 3), (1, 1, 1, 2, 3)])
def test_bilinear_needs_square_kernels(shape):
    with pytest.raises(ValueError, match="needs square kernels"):
        nn.BilinearFiller().init(bl.Tensor(*shape))


@pytest.mark.parametrize(("average", "fan"), [(True, 250), (False, 100)])
def test_msra_has_its_variance_on_the_fast_stream(average, fan):
    bl.manual_seed(1)
    layer = nn.Linear(400, 100).set_init_method(nn.MsraFiller(average))
    assert layer.weight.numpy().var() == pytest.approx(2 / fan, rel=0.03)
