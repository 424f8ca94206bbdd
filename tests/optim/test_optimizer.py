import copy
import io
import signal
import sys
import threading
import tracemalloc

import numpy as np
import pytest

import bigdl_lite as bl
from bigdl_lite import nn, optim
from bigdl_lite.optim import Adam, EveryEpoch, MaxEpoch, MaxIteration, Optimizer, SeveralIteration

X = np.random.default_rng(0).normal(size=(10, 3)).astype(np.float32)
Y = X @ np.float32([[1, 0], [2, -1], [0, 3]])


class Spy(nn.Module):
    """Passes its input on, keeps each batch, and calls `action` with their number."""

    def __init__(self, action=lambda count: None):
        super().__init__()
        self.action, self.batches = action, []

    def update_output(self, x):
        self.batches.append(np.array(x))
        self.action(len(self.batches))
        return x

    def update_grad_input(self, x, grad_output):
        return grad_output


def regression(model=None, end=None, batch_size=4, method=None, **options):
    model = nn.Linear(3, 2) if model is None else model
    return Optimizer.create(model, (X, Y), nn.MSECriterion(), end, batch_size, method, **options)


def spied(spy):
    return nn.Sequential().add(nn.Linear(3, 2)).add(nn.BatchNormalization(2)).add(spy)


def test_learns_the_digits():
    images, digits = bl.datasets.load_digits()
    x, y = images.reshape(-1, 64), digits + 1
    model = nn.Sequential().add(nn.Linear(64, 32)).add(nn.ReLU()).add(nn.Linear(32, 10)).add(nn.LogSoftMax())
    optimizer = Optimizer.create(
        model, (x[:1500], y[:1500]), nn.ClassNLLCriterion(), MaxEpoch(8), 32, Adam(0.01)
    )
    optimizer.set_validation(100, x[1500:], y[1500:], EveryEpoch())
    assert optimizer.optimize() is model
    assert optimizer.state.score == np.mean(model.predict_class(x[1500:]) == y[1500:]) > 0.85


def test_is_the_hand_written_loop(dtype):
    model = nn.Sequential().add(nn.Linear(3, 4, wRegularizer=optim.L2Regularizer(0.1), dtype=dtype))
    model.add(nn.Tanh(dtype=dtype)).add(nn.Linear(4, 2, dtype=dtype))
    twin, method, criterion, losses = copy.deepcopy(model), Adam(0.1), nn.MSECriterion(dtype=dtype), []
    model.backward(X, model.forward(X))  # gradients left over from before must not count
    optimizer = Optimizer.create(model, (X, Y), criterion, MaxEpoch(5), 10, Adam(0.1))
    optimizer.optimize()
    for _ in range(5):
        twin.zero_grad_parameters()
        output = twin.forward(X)
        losses.append(criterion.forward(output, Y))
        twin.backward(X, criterion.backward(output, Y))
        method.step(twin)
    assert model == twin
    assert optimizer.loss_history == losses


@pytest.mark.parametrize(("batch_size", "sizes"), [(1, [1] * 10), (3, [3, 3, 3, 1]), (5, [5, 5]), (99, [10])])
def test_each_epoch_shows_each_sample_once(batch_size, sizes):
    spy = Spy()
    optimizer = regression(nn.Sequential().add(spy).add(nn.Linear(3, 2)), MaxEpoch(2), batch_size)
    optimizer.optimize()
    assert [len(batch) for batch in spy.batches] == sizes * 2
    first, second = np.concatenate(spy.batches)[:, 0].reshape(2, 10)
    assert sorted(first) == sorted(second) == sorted(X[:, 0])
    assert list(first) != list(second) or len(sizes) == 1
    means = np.average(np.reshape(optimizer.loss_history, (2, -1)), axis=1, weights=sizes)
    assert optimizer.epoch_loss_history == pytest.approx(means)


def test_batch_normalization_survives_a_last_batch_of_one():
    model = regression(spied(Spy()), MaxEpoch(2), 3).optimize()
    assert np.isfinite(model.predict(X)).all()


def test_several_inputs_and_targets():
    first, second = nn.Input(), nn.Input()
    joined = nn.JoinTable(2, 2)([first, second])
    model = nn.Model([first, second], [nn.Linear(3, 1)(joined), nn.Linear(3, 1)(joined)])
    criterion = nn.ParallelCriterion().add(nn.MSECriterion()).add(nn.MSECriterion())
    inputs = [X[:, :1], X[:, 1:]]
    optim.LocalOptimizer(
        inputs, [Y[:, 0], Y[:, 1]], model, criterion, MaxEpoch(100), 4, optim.SGD(0.1)
    ).optimize()
    np.testing.assert_allclose(np.hstack(model.predict(inputs)), Y, atol=1e-2)


@pytest.mark.parametrize("order", ["C", "F"])
def test_a_memory_map_is_never_loaded_whole(tmp_path, order):
    np.save(tmp_path / "x.npy", np.ones((4000, 1000), np.uint8, order=order))
    x, y = np.load(tmp_path / "x.npy", mmap_mode="r"), np.ones(4000)
    model = nn.Linear(1000, 1)
    regression().optimize()  # so that imports don't count
    model.predict(x[:1])  # nor that of numpy.ma, which a subclass of ndarray brings about
    tracemalloc.start()
    optimizer = Optimizer.create(model, (x, y), nn.MSECriterion(), MaxIteration(3))
    optimizer.set_validation(32, x, y, SeveralIteration(3), optim.Loss(nn.MSECriterion())).optimize()
    model.predict(x)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < x.nbytes / 4


@pytest.mark.parametrize(
    ("trigger", "steps"),
    [
        (EveryEpoch(), [3, 6]),
        (SeveralIteration(2), [2, 4, 6]),
        (optim.TriggerAnd(SeveralIteration(2), EveryEpoch()), [6]),
        (optim.TriggerOr(MaxIteration(7), EveryEpoch()), [3, 6, 7]),
        (lambda state: state.samples == 4, [1, 4, 7]),
    ],
)
def test_when_validation_runs(trigger, steps):
    optimizer = regression(end=MaxIteration(7))
    optimizer.set_validation(3, X, Y, trigger, [optim.Loss(nn.MSECriterion())]).optimize()
    assert [(each.steps, each.epochs) for each in optimizer.validation_history] == [
        (n, n // 3) for n in steps
    ]


def test_ends_on_loss_or_score():
    optimizer = regression(end=optim.MinLoss(0.01), method=Adam(0.1))
    optimizer.optimize()
    assert optimizer.loss_history[-1] < 0.01 <= min(optimizer.loss_history[:-1])

    labels = Y.argmax(axis=1) + 1
    optimizer = Optimizer.create(
        nn.Linear(3, 2), (X, labels), nn.CrossEntropyCriterion(), optim.MaxScore(0.95), 4, Adam(0.1)
    )
    with pytest.raises(ValueError, match="without set_validation"):
        optimizer.optimize()
    model = optimizer.set_validation(4, X, labels, EveryEpoch()).optimize()
    np.testing.assert_array_equal(model.predict_class(X), labels)


def test_a_second_call_goes_on():
    def train(*ends):
        bl.manual_seed(1)
        optimizer = regression(method=Adam(0.1))
        return [optimizer.set_end_when(MaxIteration(end)).optimize() for end in ends][-1]

    assert train(0, 4, 4, 6, 8) == train(8) != train(7)


def test_trains_in_training_mode_and_validates_in_evaluation_mode():
    modes = []

    class Mode(nn.Identity):
        def update_output(self, x):
            modes.append(self.is_training())
            return x

    spy = Mode()
    optimizer = regression(spied(spy).evaluate(), MaxEpoch(2), 10)
    optimizer.set_validation(10, X, Y, EveryEpoch(), optim.Loss(nn.MSECriterion())).optimize()
    assert modes == [False, True, False, True, False]  # the first is the trial of the validation
    assert not spy.is_training()


def test_cores_last_for_the_run(use_threads):
    use_threads(3)
    counts = []
    regression(spied(Spy(lambda count: counts.append(bl.get_num_threads()))), cores=1).optimize()
    assert [*counts, bl.get_num_threads()] == [1, 1, 1, 3]


def test_a_rule_for_each_named_layer():
    layers = [nn.Add(3).set_name(name) for name in "abcd"]
    model = nn.Sequential().set_name("all")
    for layer in layers:
        model.add(layer).set_weights([np.zeros(3)] * len(model.modules))
    model.freeze("d")
    rules = {"a": optim.SGD(3.0), "b": optim.SGD(6.0), "d": optim.SGD(1.0)}
    Optimizer.create(model, (X, X + 1), nn.AbsCriterion(), batch_size=10, optim_method=rules).optimize()
    assert [layer.bias[0] for layer in layers] == pytest.approx([1, 2, 0, 0])
    with pytest.raises(ValueError, match="'a' and 'all', which overlap"):
        regression(model, method={"a": Adam(), "all": Adam()})


@pytest.mark.parametrize(
    ("clip", "moved"),
    [
        (lambda optimizer: optimizer.set_gradclip_const(-1, 3.5), [1, -3.5]),
        (lambda optimizer: optimizer.set_gradclip_l2norm(1), [0.6, -0.8]),
        (lambda optimizer: optimizer.set_gradclip_l2norm(6), [3, -4]),
        (
            lambda optimizer: optimizer.set_gradclip_l2norm(1).set_gradclip_const(0, 0).disable_gradclip(),
            [3, -4],
        ),
    ],
)
def test_clipping(clip, moved, isa):
    model = nn.ConcatTable().add(nn.Add(1)).add(nn.Add(1))
    model.set_weights([[0], [0]])
    criterion = nn.ParallelCriterion().add(nn.MSECriterion()).add(nn.MSECriterion())
    data = np.zeros((1, 1)), [np.array([[1.5]]), np.array([[-2]])]
    clip(Optimizer.create(model, data, criterion, optim_method=optim.SGD(1.0))).optimize()
    assert np.ravel(model.get_weights()) == pytest.approx(moved)


def test_clips_a_gradient_whose_squares_overflow():
    model = nn.Linear(2, 1, with_bias=False)
    model.set_weights([np.zeros((1, 2))])
    optimizer = Optimizer.create(model, ([[3e25, 4e25]], [1]), nn.AbsCriterion(), optim_method=optim.SGD(1.0))
    assert optimizer.set_gradclip_l2norm(1).optimize().weight[0].tolist() == pytest.approx([0.6, 0.8])


def test_nan_stops_before_its_step_changes_anything():
    x, model = X.copy(), spied(Spy())
    optimizer = Optimizer.create(model, (x, Y), nn.MSECriterion(), MaxEpoch(2), 10)
    before = optimizer.optimize().predict(X)
    x[4, 1] = np.nan
    with pytest.raises(FloatingPointError, match=r"NaN at step 3 \(epoch 3\)"):
        optimizer.set_end_when(MaxEpoch(5)).optimize()
    np.testing.assert_array_equal(model.predict(X), before)
    assert len(optimizer.loss_history) == 2


def test_weights_that_a_nan_gradient_spoilt_are_reported():
    model = nn.Sequential().add(nn.Add(3)).add(Spy())
    model.modules[1].update_grad_input = lambda x, grad_output: grad_output * np.nan
    with pytest.raises(FloatingPointError, match=r"bias of Add\(3\) holds NaN after step 1"):
        Optimizer.create(model, (X, X), nn.MSECriterion()).optimize()


@pytest.fixture
def ctrl_c():
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda: signal.raise_signal(signal.SIGINT)
    assert signal.signal(signal.SIGINT, before) is signal.default_int_handler


@pytest.mark.parametrize(("presses", "steps"), [(1, 5), (2, 4)])
def test_ctrl_c_leaves_the_model_at_a_whole_step(ctrl_c, presses, steps):
    def start(spy, end):
        bl.manual_seed(1)
        model = spied(spy)
        return model, regression(model, end, method=Adam(0.1))

    model, optimizer = start(
        Spy(lambda count: count == 5 and [ctrl_c() for _ in range(presses)]), MaxEpoch(9)
    )
    with pytest.raises(KeyboardInterrupt):
        optimizer.optimize()
    assert optimizer.state.steps == steps
    np.testing.assert_array_equal(
        model.predict(X), start(Spy(), MaxIteration(steps))[1].optimize().predict(X)
    )


def test_ctrl_c_writes_a_checkpoint(ctrl_c, tmp_path):
    optimizer = regression(spied(Spy(lambda count: count == 2 and ctrl_c())), MaxEpoch(9))
    with pytest.raises(KeyboardInterrupt):
        optimizer.set_checkpoint(EveryEpoch(), tmp_path).optimize()
    resumed = regression(spied(Spy()))
    resumed.resume(tmp_path)
    assert resumed.state == optimizer.state
    assert resumed.state.steps == 2


def test_runs_outside_the_main_thread():
    optimizer = regression()
    thread = threading.Thread(target=optimizer.optimize)
    thread.start()
    thread.join()
    assert optimizer.state.epochs == 1


def test_one_line_an_epoch(capsys):
    optimizer = regression(end=MaxIteration(7))
    optimizer.set_validation(4, X, Y, MaxEpoch(2), optim.Loss(nn.MSECriterion())).optimize()
    out, err = capsys.readouterr()
    first, second, third = err.split("\n")[:-1]
    assert first.startswith(f"epoch 1: step 3, loss {optimizer.epoch_loss_history[0]:.5g}, ")
    assert "validation" not in first
    assert f"validation Loss {optimizer.validation_history[0].results[0].result:.5g}" in second
    assert third.startswith("epoch 3 (4 of 10 samples): step 7")
    assert out == ""
    assert "\r" not in err


@pytest.mark.parametrize("shown", [True, False])
def test_a_bar_on_a_terminal(monkeypatch, shown):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "stderr", Terminal())
    regression().set_progress(shown).optimize()
    text = sys.stderr.getvalue()
    assert ("0/10" in text and "epoch 1: step 3" in text) if shown else text == ""


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"model": nn.Linear}, TypeError, "model must be"),
        ({"training_set": X}, TypeError, r"pair \(X, Y\)"),
        ({"training_set": (X, None)}, TypeError, "Y must be an array"),
        ({"training_set": (X, Y[:9])}, ValueError, "10 samples in X but 9 in Y"),
        ({"training_set": (list(X), Y)}, ValueError, "np.stack"),
        ({"training_set": (X[:0], Y[:0])}, ValueError, "no samples"),
        ({"training_set": (X, ["cat"] * 10)}, TypeError, "real numbers"),
        ({"training_set": (Y, Y)}, ValueError, "Linear"),
        ({"training_set": (X, np.zeros(10)), "criterion": nn.CrossEntropyCriterion()}, ValueError, "from 1"),
        ({"criterion": nn.MSECriterion}, TypeError, "expected a criterion"),
        ({"end_trigger": 5}, TypeError, "expected a trigger"),
        ({"end_trigger": EveryEpoch}, TypeError, "expected a trigger"),
        ({"batch_size": 0}, ValueError, "batch_size must be at least 1"),
        ({"optim_method": "adam"}, TypeError, "update rule"),
        ({"optim_method": {"fc": Adam()}}, ValueError, "'fc', and the model has 0"),
        ({"cores": 0}, ValueError, "cores must be at least 1"),
    ],
)
def test_bad_arguments_change_nothing(change, error, message):
    model = nn.Linear(3, 2)
    before = copy.deepcopy(model)
    arguments = {"model": model, "training_set": (X, Y), "criterion": nn.MSECriterion()}
    with pytest.raises(error, match=message):
        Optimizer.create(**arguments | change).optimize()
    assert model == before


def test_a_layer_put_into_modules_by_hand_is_trained():
    model, x = nn.Sequential().add(nn.Tanh()).add(nn.CMul([1])), np.ones((1, 1))
    model.forward(x)
    model.modules[0] = nn.CAdd([1])
    model.set_weights([[0], [1]])
    optim.Optimizer.create(model, (x, 2 * x), nn.MSECriterion(), optim_method=optim.SGD(0.25)).optimize()
    assert [weight.item() for weight in model.get_weights()] == [0.5, 1.5]


def test_large_gradients_between_layers_are_dropped_and_change_no_bit():
    def network():
        bl.manual_seed(3)
        block = (
            nn.ConcatTable().add(nn.Sequential().add(nn.Linear(600, 600)).add(nn.Tanh())).add(nn.Identity())
        )
        model = nn.Sequential().add(nn.Linear(4, 600)).add(block).add(nn.CAddTable()).add(nn.View([600]))
        return model.add(block).add(nn.CAddTable()).add(nn.Linear(600, 1))

    x, y = np.random.default_rng(0).normal(size=(2, 128, 4)).astype("float32")
    trained, by_hand, criterion, method = network(), network(), nn.MSECriterion(), optim.SGD(0.01)
    optim.Optimizer.create(
        trained, (x, y[:, :1]), criterion, optim.MaxEpoch(3), 128, optim.SGD(0.01)
    ).optimize()
    for _ in range(3):
        by_hand.zero_grad_parameters()
        by_hand.backward(x, criterion.backward(by_hand.forward(x), y[:, :1]))
        method.step(by_hand)
    assert trained == by_hand
    assert trained.modules[-1].grad_input.n_element() == 0 and trained.modules[0].output.shape == (128, 600)
    np.testing.assert_array_equal(*(model.backward(x, model.forward(x)) for model in (trained, by_hand)))
    assert trained.modules[-1].grad_input.shape == (128, 600)
