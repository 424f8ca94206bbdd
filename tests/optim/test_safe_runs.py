"""What a run refuses or keeps, so that nothing is lost or goes wrong unseen. And the loop's three seams."""

import copy
import warnings

import numpy as np
import pytest

import bigdl_lite as bl
from bigdl_lite import nn, optim
from bigdl_lite.optim._loop import Listener

X = np.random.default_rng(0).normal(size=(12, 3)).astype("f")
LABELS = np.arange(12) % 3 + 1


def start(x=X, steps=4, model=None):
    bl.manual_seed(1)
    model = model or nn.Sequential().add(nn.Linear(3, 3)).add(nn.LogSoftMax())
    ends, rule = optim.MaxIteration(steps), optim.SGD(0.1)
    return optim.Optimizer(model, (x, LABELS), nn.ClassNLLCriterion(), ends, 12, rule).set_progress(False)


def test_a_huge_value_that_spoils_a_statistic_stops_the_step(tmp_path):
    x = X.copy()
    x[5, 1] = 9.97e36
    model = nn.Sequential().add(nn.BatchNormalization(3)).add(nn.LogSoftMax())
    before = copy.deepcopy(model)
    with pytest.raises(
        FloatingPointError, match=r"running_var of BatchNormalization\(3\) holds .* at step 1"
    ):
        start(x, model=model).set_checkpoint(optim.EveryEpoch(), tmp_path).optimize()
    assert model == before and not list(tmp_path.iterdir())


@pytest.mark.parametrize("value", [np.inf, -np.inf])
def test_an_infinite_weight_under_a_finite_loss_is_reported(value, tmp_path):
    model = nn.Sequential().add(nn.Add(3)).add(nn.Tanh()).add(nn.LogSoftMax())
    model.modules[0].bias[1] = value
    with pytest.raises(FloatingPointError, match=r"bias of Add\(3\) holds infinity"):
        start(model=model).set_checkpoint(optim.EveryEpoch(), tmp_path).optimize()
    assert not list(tmp_path.iterdir())


def test_a_mask_of_infinities_is_no_fault():
    mask = nn.Add(3).freeze()
    mask.bias[0] = -np.inf
    mask.declare_buffer("highest", bl.Tensor([-np.inf]), persistent=True)
    optimizer = start(model=nn.Sequential().add(nn.Linear(3, 3)).add(mask).add(nn.Tanh()))
    optimizer.optimize()
    assert optimizer.state.steps == 4


@pytest.mark.parametrize("method", [optim.Top1Accuracy(), optim.Top5Accuracy(), optim.Loss()])
@pytest.mark.parametrize("wrong", [0, 4, 1.5])
def test_a_bad_validation_label_anywhere_is_refused_before_the_first_step(method, wrong):
    optimizer = start().set_validation(5, X, np.append(LABELS[1:], wrong), optim.EveryEpoch(), method)
    with pytest.raises(ValueError, match="count from 1"):
        optimizer.optimize()
    assert optimizer.state.steps == 0


def test_validation_samples_of_the_wrong_shape_are_refused_before_the_first_step():
    optimizer = start().set_validation(5, X[:, :2], LABELS, optim.EveryEpoch())
    with pytest.raises(ValueError, match="expected shape"):
        optimizer.optimize()
    assert optimizer.state.steps == 0


def test_a_validation_that_fails_later_costs_no_work(tmp_path):
    class Failing(optim.ValidationMethod):
        def total(self, output, target):
            raise KeyError("oops")

    optimizer = start().set_validation(5, X, LABELS, optim.SeveralIteration(3), Failing())
    with pytest.raises(KeyError):
        optimizer.set_checkpoint(optim.SeveralIteration(100), tmp_path).optimize()
    resumed = start()
    assert resumed.resume(tmp_path) and resumed.state.steps == 3


def steps_in(path):
    optimizer = start()
    optimizer.resume(path)
    return optimizer.state.steps


def test_a_run_that_forgot_to_resume_keeps_the_earlier_checkpoint(tmp_path):
    start(steps=160).set_checkpoint(optim.SeveralIteration(8), tmp_path).optimize()
    for steps in 16, 8:
        with pytest.warns(UserWarning, match=r"call resume\(\).* kept as earlier-run-\d.npz") as caught:
            start(steps=steps).set_checkpoint(optim.SeveralIteration(8), tmp_path).optimize()
        assert caught[0].filename == __file__
    found = {path.name: steps_in(path) for path in tmp_path.iterdir()}
    assert found == {"checkpoint.npz": 8, "earlier-run-1.npz": 160, "earlier-run-2.npz": 16}
    assert steps_in(tmp_path) == 8


def test_a_run_replaces_its_own_checkpoints_in_silence(tmp_path):
    warnings.simplefilter("error")
    first = start().set_checkpoint(optim.EveryEpoch(), tmp_path)
    first.optimize(), first.set_end_when(optim.MaxIteration(6)).optimize()
    second = start(steps=8).set_checkpoint(optim.EveryEpoch(), tmp_path)
    second.resume(), second.optimize()
    assert [path.name for path in tmp_path.iterdir()] == ["checkpoint.npz"]


@pytest.mark.parametrize("value", [100.1, 12345.678, -3e7, 1e-3])
@pytest.mark.parametrize("shape", [(7, 3), (1000, 3), (33, 3, 7, 5), (2, 3, 100, 100)])
def test_a_constant_channel_normalises_to_zero(value, shape, dtype, isa):
    layer = (nn.BatchNormalization if len(shape) == 2 else nn.SpatialBatchNormalization)(3, dtype=dtype)
    x = np.full(shape, value, dtype)
    assert not layer.forward(x).any()
    layer.backward(x, np.ones(shape))
    assert not layer.grad_weight.numpy().any()


@pytest.mark.parametrize("value", [np.inf, -np.inf, np.nan])
def test_dropout_gives_zero_where_it_drops(value, isa):
    layer, x = nn.Dropout(0.5), np.full(99, value, "f")
    y, gradient = layer.forward(x), layer.backward(x, x)
    expected = np.where(layer.noise.numpy() == 0, 0, x)
    assert 0 < np.count_nonzero(expected) < 99
    np.testing.assert_array_equal([y, gradient], [expected] * 2)


@pytest.mark.parametrize(
    ("size", "expected"), [([0, -1], (0, 12)), ([0, 0, 2, -1], (0, 3, 2, 2)), ([-1, 4], (0, 4))]
)
def test_infer_reshape_takes_an_empty_batch(size, expected):
    assert nn.InferReshape(size).forward(np.zeros((0, 3, 4))).shape == expected


def test_a_listener_hears_each_event():
    heard = []

    class Noting(Listener):
        def __getattribute__(self, event):
            return lambda run: heard.append(f"{event} {run.state.steps}")

    optimizer = start(steps=2)
    optimizer._more_listeners.append(Noting())
    optimizer.optimize()
    assert heard == [
        "before_run 0",
        "before_step 0",
        "after_step 1",
        "before_step 1",
        "after_step 2",
        "after_run 2",
    ]


def test_a_trigger_may_set_validation_and_checkpoints(tmp_path):
    def ends(state):
        if state.steps == 1:
            optimizer.set_validation(2, x, x, optim.SeveralIteration(1), optim.Loss(nn.MSECriterion()))
            optimizer.set_checkpoint(optim.SeveralIteration(1), tmp_path)
        return state.steps == 3

    x = np.ones((4, 2))
    optimizer = optim.Optimizer.create(nn.Linear(2, 2), (x, x), nn.MSECriterion(), ends, 2)
    optimizer.set_progress(False).optimize()
    assert len(optimizer.validation_history) == 2 and (tmp_path / "checkpoint.npz").exists()
