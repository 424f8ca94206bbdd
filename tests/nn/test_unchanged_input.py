"""Input is neither changed nor guessed at on its way into a model."""

import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import bigdl_lite as bl
from bigdl_lite import _engine, nn, optim
from bigdl_lite.nn.containers.plain import chain

IDS = np.arange(20_000_002, 20_000_006)


def trained(model, x):
    return optim.Optimizer.create(model, (x, np.zeros((len(x), 2))), nn.MSECriterion()).optimize()


USES = {
    "forward": nn.Module.forward,
    "predict": nn.Module.predict,
    "evaluate": lambda model, x: model.evaluate((x, np.zeros((len(x), 2))), 2, [optim.MAE()]),
    "optimize": trained,
}
each_use = pytest.mark.parametrize("use", USES.values(), ids=USES)


@each_use
@pytest.mark.parametrize("dtype", ["int64", "int32", "uint32", "float64", "float32"])
def test_rounded_ids_are_refused(use, dtype):
    model = chain(nn.AddConstant(-2e7), nn.LookupTable(9, 2))
    with pytest.raises(ValueError, match=r"ids near 2000000\d, but float32 rounds.*dtype=np.float64"):
        use(model, IDS.astype(dtype))


def test_float64_before_the_table_gives_their_rows():
    model = chain(nn.AddConstant(-2e7, dtype=np.float64), table := nn.LookupTable(9, 2))
    assert_array_equal(model.predict(IDS), table.get_weights()[0][1:5])
    with pytest.raises(ValueError, match="float64 rounds"):
        chain(nn.AddConstant(-(2.0**60), dtype=np.float64), table).predict(np.array([2**60 + 3]))


def test_a_table_too_large_for_float32_gets_its_ids_whole():
    with _engine.meta_init():
        table = nn.LookupTable(2**24 + 9, 1)
    table.weight = bl.Tensor(2**24 + 9, 1)
    table.weight[2**24 + 2, 0] = 5
    assert chain(table).predict(2**24 + np.array([2, 3, 4])).tolist() == [[0], [5], [0]]


def test_a_timestamp_beside_small_ids_is_an_ordinary_feature():
    embedded, scaled = (
        chain(nn.Select(2, 1), nn.LookupTable(9, 1)),
        chain(nn.Narrow(2, 2), nn.MulConstant(1e-9)),
    )
    model, x = nn.Concat(2).add(embedded).add(scaled), np.array([[3, 1_700_000_001], [4, 1_800_000_001]])
    for _ in range(2):
        assert_allclose(model.predict(x)[:, 1], [1.7, 1.8], rtol=1e-6)
    with pytest.raises(ValueError, match="ids near"):
        model.predict(x[:, ::-1])


@each_use
@pytest.mark.parametrize("dtype", ["float32", "int16"])
def test_a_masked_array_that_hides_values_is_refused(use, dtype):
    x = np.ma.masked_equal(np.array([[1, -9999], [3, 4]], dtype), -9999)
    with pytest.raises(ValueError, match="hides 1 of its 4 values"):
        use(nn.Linear(2, 2), x)
    use(nn.Linear(2, 2), np.ma.masked_equal(x.filled(0), -9999))


@pytest.mark.parametrize(
    "take",
    [
        bl.Tensor,
        bl.from_numpy,
        lambda x: bl.Tensor(list(x)),
        bl.Tensor(2, 2).add,
        lambda x: nn.MSECriterion().forward(np.ones((2, 2)), x),
        lambda x: nn.Linear(2, 2, False).set_weights([x]),
        lambda x: nn.Linear(2, 2, init_weight=x),
        lambda x: nn.CAddTable().predict([x.filled(0), x]),
        lambda x: nn.SparseLinear(2, 1).predict(([[0, 1], [0, 1]], x[0], (2, 2))),
        lambda x: nn.BatchNormalization(2).set_running_mean(x[0]),
        lambda x: nn.BatchNormalization(2).set_running_std(x[0]),
        lambda x: nn.SpatialSubtractiveNormalization(1, x.ravel()[:3]),
        lambda x: optim.SGD(learningrates=x),
    ],
)
def test_no_other_way_in_drops_a_mask(take):
    with pytest.raises(ValueError, match="masked array hides"):
        take(np.ma.masked_equal(np.array([[1, -9999], [3, 4]], np.float32), -9999))


@pytest.mark.parametrize("use", [nn.Module.forward, nn.Module.predict])
def test_a_tuple_of_three_arrays_of_two_samples_is_three_inputs(use):
    inputs = np.array([[0, 1], [1, 0]]), np.array([5, 6]), np.array([2, 2])
    for got, given in zip(use(nn.Identity(), inputs), inputs, strict=True):
        assert_array_equal(got, given)
    with pytest.raises(ValueError, match=r"\(indices, values, \(rows, columns\)\)"):
        use(nn.SparseLinear(2, 1), inputs)


def test_predictions_in_another_thread_leave_a_seeded_loop_as_it_is():
    def serve():
        served.append(nn.GaussianSampler().predict([np.ones((2, 3))] * 2))

    def draws(serves):
        bl.manual_seed(1)
        first = bl.Tensor(3).rand().tolist()
        if serves:
            (thread := threading.Thread(target=serve)).start()
            thread.join()
        return first, bl.Tensor(3).rand().tolist()

    served = []
    assert draws(True) == draws(True) == draws(False)
    assert_array_equal(*served)
