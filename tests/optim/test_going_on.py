"""A run that goes on, by another call or from a checkpoint, trains what its script means it to."""

import random

import numpy as np
import pytest
from file_faults import assert_old_or_new

import bigdl_lite as bl
from bigdl_lite import nn, optim
from bigdl_lite._inference.samples import LabelledSamples
from bigdl_lite.optim import EveryEpoch, MaxEpoch, MaxIteration, SeveralIteration
from bigdl_lite.optim._checkpoint import fingerprints

X = np.random.default_rng(0).normal(size=(8, 2))
Y = X[:, ::-1] * 2


def stack(*layers):
    model = nn.Sequential()
    for layer in layers:
        model.add(layer)
    return model


def start(model=None, data=(X, Y), ends=None, rule=None):
    model = nn.Linear(2, 2) if model is None else model
    optimizer = optim.Optimizer(model, data, nn.MSECriterion(), ends, 4, rule or optim.SGD(0.05))
    return optimizer.set_progress(False)


# ---- Something new to train ----


def refill(optimizer):
    optimizer._data.features[...] += 1


@pytest.mark.parametrize(
    "change",
    [
        lambda optimizer: optimizer.set_traindata((Y, X), 4),
        lambda optimizer: optimizer.set_traindata((Y, X), 4).set_end_when(MaxEpoch(1)),
        lambda optimizer: optimizer.set_model(nn.Linear(2, 2)),
        lambda optimizer: optimizer.set_criterion(nn.AbsCriterion()),
        lambda optimizer: optimizer._model.unfreeze(),
        refill,
    ],
)
@pytest.mark.parametrize("ends", [MaxEpoch(1), MaxIteration(2), optim.MinLoss(99), lambda state: state.steps])
def test_something_new_under_an_end_that_has_come_is_refused(change, ends):
    optimizer = start(stack(nn.Linear(2, 2).freeze(), nn.Linear(2, 2)), (X.copy(), Y), ends)
    optimizer.optimize()
    optimizer.optimize()  # nothing is new
    change(optimizer)
    if optimizer._ends(optimizer.state):
        for _ in range(2):
            with pytest.raises(ValueError, match=r"nothing was trained.*set_end_when"):
                optimizer.optimize()
    optimizer.set_end_when(MaxIteration(5)).optimize()
    assert optimizer.state.steps == 5


def test_a_restarted_script_passes_through_its_finished_phases(tmp_path):
    def script():
        model = stack(nn.Linear(2, 2), nn.Linear(2, 2))
        optimizer = start(model).set_checkpoint(EveryEpoch(), tmp_path)
        optimizer.resume()
        model.modules[0].freeze()
        optimizer.optimize()
        model.unfreeze()
        optimizer.set_end_when(MaxEpoch(2)).set_criterion(nn.AbsCriterion()).optimize()
        return optimizer

    first, restarted = script(), script()
    assert restarted.loss_history == first.loss_history
    with pytest.raises(ValueError, match="set_end_when"):
        restarted.set_traindata((Y, X), 4).optimize()


def test_data_and_models_that_a_trigger_sets_count_from_the_next_step():
    def train(by_trigger):
        bl.manual_seed(1)
        first, second = nn.Linear(2, 2), stack(nn.Dropout(0.5), nn.Linear(2, 2)).evaluate()
        changes = {1: lambda: optimizer.set_traindata((Y, X), 3), 3: lambda: optimizer.set_model(second)}

        def ends(state):
            asked.append(state.steps)
            changes.get(state.steps, list)()
            return state.steps == 5

        optimizer = start(first, ends=ends)
        if not by_trigger:
            for steps, change in changes.items():
                optimizer.set_end_when(MaxIteration(steps)).optimize()
                change()
            optimizer.set_end_when(MaxIteration(5))
        assert optimizer.optimize() is second and not second.is_training()
        return optimizer.loss_history

    asked = []
    assert train(by_trigger=True) == train(by_trigger=False)
    assert asked == list(range(6))


# ---- Other data ----


@pytest.mark.parametrize("data", [(X + 1e-3, Y), (X, Y[::-1]), (X[:, ::-1], Y), (Y, X)])
def test_other_data_of_the_same_size_is_refused(tmp_path, data):
    start().set_checkpoint(EveryEpoch(), tmp_path).optimize()
    with pytest.raises(ValueError, match=r'other data of the same size.*data="new".*data="augmented"'):
        start(data=data).resume(tmp_path)
    assert start(data=(X.astype("f"), np.asfortranarray(Y))).resume(tmp_path)


def test_a_script_may_say_that_its_data_is_augmented_or_new(tmp_path):
    start(ends=MaxIteration(3)).set_checkpoint(SeveralIteration(3), tmp_path).optimize()
    augmented = start(data=(X + 0.1, Y), ends=MaxIteration(3))
    augmented.resume(tmp_path, data="augmented")
    augmented.optimize()
    assert augmented.state[:3] == (3, 1, 4)

    new = start(data=(X[:3], Y[:3]))
    new.resume(tmp_path, data="new")
    with pytest.raises(ValueError, match="set_end_when"):
        new.optimize()
    new.set_end_when(MaxEpoch(2)).optimize()
    assert new.state[:3] == (4, 2, 0)


def test_a_fingerprint_does_not_depend_on_cuts_or_sparseness():
    dense = np.where(X > 0, X, 0)
    sparse = LabelledSamples("", ((np.array(dense.nonzero()), dense[dense > 0], dense.shape), Y)).features
    parts = [fingerprints.of_rows([sparse[rows], Y[rows]]) for rows in (slice(3), slice(3, 8))]
    assert sum(parts) % 2**64 == fingerprints.of_rows([dense, Y])


def test_a_fingerprint_reads_little_of_a_huge_set():
    def fingerprint(value, labels):
        return fingerprints.of_samples(LabelledSamples("", (np.broadcast_to(value, (10**6, 10**5)), labels)))

    labels = np.ones(10**6)
    assert fingerprint(1.0, labels) == fingerprint(1, labels) != fingerprint(2.0, labels)
    assert fingerprint(1, labels) != fingerprint(1, labels + (np.arange(10**6) == 123_456))


# ---- Another model ----


def graph(skips=False, exchanged=False):
    x = nn.Input()
    a = nn.Linear(2, 2)(x)
    b = nn.Tanh()(a)
    first = nn.CSubTable()([b, a] if exchanged else [a, b])
    return nn.Model(x, nn.CAddTable()([first, x if skips else a]))


def twice(layer):
    return stack(layer, layer)


def tied():
    first, second = nn.Linear(2, 2), nn.Linear(2, 2)
    second.weight.set(first.weight)
    return stack(first, second)


@pytest.mark.parametrize(
    ("build", "build_other", "message"),
    [
        (graph, lambda: graph(skips=True), "list of edges"),
        (graph, lambda: graph(exchanged=True), "list of edges"),
        (lambda: twice(nn.Linear(2, 2)), lambda: stack(nn.Linear(2, 2)), "list of children"),
        (
            lambda: stack(stack(nn.Linear(2, 2), nn.Tanh())),
            lambda: stack(stack(nn.Linear(2, 2)), nn.Tanh()),
            "list of children",
        ),
        (
            lambda: stack(nn.Linear(2, 2), nn.HardTanh(-1, 1)),
            lambda: stack(nn.Linear(2, 2), nn.HardTanh(-1, np.inf)),
            "max_value",
        ),
        (tied, lambda: stack(nn.Linear(2, 2), nn.Linear(2, 2)), "tied parameters"),
    ],
)
def test_a_model_of_another_structure_is_refused(tmp_path, build, build_other, message):
    start(build()).set_checkpoint(EveryEpoch(), tmp_path).optimize()
    assert start(build()).resume(tmp_path)
    with pytest.raises(ValueError, match=message):
        start(build_other()).resume(tmp_path)
    if build is not tied:  # which predicts the same untied
        with pytest.raises(ValueError, match=message):
            optim.load_checkpoint(build_other(), tmp_path)


# ---- What the run itself changes ----


class Drifting(nn.Module):
    """A user's layer that declares none of its state."""

    def __init__(self):
        super().__init__()
        self.calls, self.mean, self.recent = 0, None, [np.float32(0)]
        self.sums = bl.Tensor(4)
        self.half = self.sums[:2]
        self.generators = np.random.default_rng(1), np.random.RandomState(2), random.Random(3)

    def update_output(self, x):
        if self.is_training():
            self.calls += 1
            self.mean = x.numpy().mean(0) + (0 if self.mean is None else self.mean / 2)
            self.recent.append(np.float32(sum(each.random() for each in self.generators)))
            self.sums.add(0.01)
        return (
            self.output.resize_as(x).copy(x).add(self.half).add(self.mean / self.calls + sum(self.recent) / 9)
        )

    def update_grad_input(self, x, grad_output):
        return grad_output


class Patience:
    def __init__(self):
        self.left = 7

    def __call__(self, state):
        self.left -= 1
        return self.left < 0


def eventful(folder, rate=0.05):
    model, rule = (
        stack(nn.Linear(2, 2), Drifting(), nn.Dropout(0.1), nn.Linear(2, 2)),
        optim.SGD(rate),
    )
    asked = 0

    def steer(state):
        nonlocal asked
        asked += 1
        if asked == 3:
            rule.learningrate /= 2
            model.modules[0].freeze()
            model.modules[2].set_p(0.3)
        return state.steps > 20

    optimizer = start(model, ends=optim.TriggerOr(steer, Patience()), rule=rule)
    return optimizer.set_checkpoint(SeveralIteration(1), folder, isOverWrite=False), rule


def test_what_triggers_and_users_layers_change_is_resumed(tmp_path):
    whole = eventful(tmp_path)[0]
    model = whole.optimize()
    assert whole.state.steps == 7
    for steps in range(1, 8):
        optimizer = eventful(tmp_path / str(steps))[0]
        optimizer.resume(tmp_path / f"checkpoint.{steps}.npz")
        optimizer.optimize()
        assert optimizer.loss_history == whole.loss_history
    again = eventful(tmp_path / "again")[0]
    again.resume(tmp_path / "4" / "checkpoint.5.npz")  # which a resumed run wrote
    again.optimize()
    assert again.loss_history == whole.loss_history
    loaded = optim.load_checkpoint(eventful(tmp_path)[0]._model, tmp_path)
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X))


def test_going_back_undoes_later_changes_but_the_scripts_own_rate_stays(tmp_path):
    optimizer, rule = eventful(tmp_path)
    optimizer.optimize()
    losses = optimizer.loss_history
    optimizer.resume(tmp_path / "checkpoint.1.npz")
    assert rule.learningrate == 0.05
    optimizer.set_checkpoint(EveryEpoch(), tmp_path / "more").optimize()
    assert optimizer.loss_history == losses

    optimizer, rule = eventful(tmp_path, rate=0.01)
    optimizer.resume()
    assert rule.learningrate == 0.01


def test_what_a_trigger_sets_up_before_any_step_is_not_resumed(tmp_path):
    class Deadline:
        def __init__(self, clock):
            self.clock, self.began = clock, None

        def __call__(self, state):
            self.began = self.began or self.clock(state)
            return self.clock(state) >= self.began + 2

    for now in 100.0, 500.0:
        optimizer = start(ends=Deadline(lambda state, now=now: now + state.steps))
        optimizer.set_checkpoint(EveryEpoch(), tmp_path).resume()
        optimizer.optimize()
    assert optimizer.state.steps == 4


# ---- Failures ----


@pytest.mark.parametrize("restarts", [False, True])
def test_a_validation_that_raised_is_made_up(tmp_path, restarts):
    def begin(name, failing_call=None):
        calls = iter(range(99))

        class Score(optim.ValidationMethod):
            def total(self, output, target):
                return 1 / (next(calls) != failing_call)

        bl.manual_seed(1)
        rule = optim.SGD(0.1, leaningrate_schedule=optim.Plateau("score", 0.5, 0))
        optimizer = start(ends=MaxEpoch(4), rule=rule).set_validation(8, X, Y, EveryEpoch(), Score())
        logs = optim.TrainSummary(tmp_path, name), optim.ValidationSummary(tmp_path, name)
        optimizer.set_train_summary(logs[0]).set_val_summary(logs[1])
        return optimizer.set_checkpoint(EveryEpoch(), tmp_path / name), logs

    whole, _ = begin("whole")
    whole.optimize()
    optimizer, logs = begin("broken", failing_call=1)
    with pytest.raises(ZeroDivisionError):
        optimizer.optimize()
    if restarts:
        optimizer, logs = begin("broken")
        optimizer.resume()
    optimizer.optimize()
    assert (optimizer.loss_history, optimizer.validation_history) == (
        whole.loss_history,
        whole.validation_history,
    )
    assert [row[0] for row in logs[0].read_scalar("Loss")] == list(range(1, 9))
    assert [row[0] for row in logs[1].read_scalar("Score")] == [2, 4, 6, 8]


@pytest.mark.filterwarnings("ignore:.*is from another run")
@pytest.mark.parametrize(("overwrites", "resumes"), [(True, True), (True, False), (False, True)])
def test_a_failed_checkpoint_leaves_the_old_or_the_new(tmp_path, overwrites, resumes):
    def train(folder, steps, resumes):
        bl.manual_seed(1)
        optimizer = start(ends=MaxIteration(steps)).set_checkpoint(MaxIteration(steps), folder, overwrites)
        if resumes:
            optimizer.resume()
        optimizer.optimize()

    def read(folder):
        models = [optim.load_checkpoint(nn.Linear(2, 2), path) for path in [folder, *folder.glob("*.npz")]]
        assert resumes or train_once in models  # another run's is never lost
        return models[0]

    bl.manual_seed(1)
    train_once = start(ends=MaxIteration(1)).optimize()
    assert_old_or_new(tmp_path, lambda at: train(at, 1, False), lambda at: train(at, 2, resumes), read)


@pytest.mark.parametrize("resumes", [False, True])
def test_a_failed_summary_leaves_the_old_rows_or_the_new(tmp_path, resumes):
    def train(folder, steps, resumes):
        bl.manual_seed(1)
        summary = optim.TrainSummary(folder, "app").set_summary_trigger("Throughput", lambda _: False)
        optimizer = start(ends=MaxIteration(steps)).set_train_summary(summary)
        if resumes:
            optimizer.resume(folder)
        elif not any(folder.glob("*.npz")):
            optimizer.set_checkpoint(MaxIteration(steps), folder)
        optimizer.optimize()

    def read(folder):
        return [row[:2] for row in optim.TrainSummary(folder, "app").read_scalar("Loss")]

    assert_old_or_new(
        tmp_path, lambda at: train(at, 1, False), lambda at: train(at, 1 + resumes, resumes), read
    )
