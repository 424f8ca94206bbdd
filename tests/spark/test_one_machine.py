"""The rule: a cluster trains the model that one machine would."""

import re

import numpy as np
import pytest
import scipy.sparse
from meddling import ORDERS, assert_same_numbers, meddled_run
from pyspark.ml.linalg import Vectors
from spark_models import X, Y, classifier, start
from thread_cluster import Cluster, Rdd

import bigdl_lite as bl
from bigdl_lite import functional as F
from bigdl_lite import nn, optim
from bigdl_lite._inference.samples import LabelledSamples
from bigdl_lite.spark import _splitting


def stored(model):
    return [array for layer in model.parameters().values() for array in layer.values()]


@pytest.mark.parametrize("workers", [1, 2, 5])
@pytest.mark.parametrize("order", ORDERS)
def test_whatever_the_rows_order_and_whatever_triggers_do(monkeypatch, tmp_path, order, workers):
    x, y, cluster = X[ORDERS[order]], Y[ORDERS[order]], Cluster(monkeypatch, workers)
    ours = meddled_run(tmp_path / "a", Rdd(x, y), Rdd(X, Y))
    assert_same_numbers(ours, meddled_run(tmp_path / "b", (x, y), X, Y))
    assert not cluster.whole_steps or workers == 1


@pytest.mark.parametrize("command", ["step", "learned", "assign", "validate"])
def test_with_a_worker_lost_at_each_step_of_a_meddled_run(monkeypatch, tmp_path, command):
    cluster = Cluster(monkeypatch, 3, lambda names: names[-1] == command and names.count(command) % 2)
    ours = meddled_run(tmp_path / "a", Rdd(X, Y), Rdd(X, Y))
    assert_same_numbers(ours, meddled_run(tmp_path / "b", (X, Y), X, Y))
    assert cluster.workers == 2


def test_with_a_worker_lost_at_any_moment_under_the_built_in_triggers(monkeypatch, tmp_path):
    def run(name, data, *validation):
        bl.manual_seed(1)
        rule = optim.SGD(0.2, momentum=0.5, leaningrate_schedule=optim.Plateau("score", 0.5, 0, epsilon=9))
        optimizer = start(data, classifier(nn.BatchNormalization(6)), None, 9, 20, rule)
        optimizer.set_validation(7, *validation, optim.EveryEpoch(), optim.Loss())
        optimizer.set_train_summary(summary := optim.TrainSummary(tmp_path, name))
        model = optimizer.set_checkpoint(optim.SeveralIteration(5), tmp_path / name).optimize()
        scores = [each.results[0].result for each in optimizer.validation_history]
        return np.array(summary.read_scalar("Loss"))[:, :2], optimizer.loss_history, scores, *stored(model)

    expected, calm = run("arrays", (X, Y), X, Y), Cluster(monkeypatch, 3)
    run("calm", Rdd(X, Y), Rdd(X, Y))
    assert calm.commands.count("learned") == 2 and "assign" not in calm.commands
    for moment in range(len(calm.commands)):
        Cluster(monkeypatch, 3, lambda names, moment=moment: len(names) - moment in (1, 4))
        assert_same_numbers(run(str(moment), Rdd(X, Y), Rdd(X, Y)), expected)


class Passing(nn.Module):
    def update_output(self, x):
        return x

    def update_grad_input(self, x, grad_output):
        return grad_output


class Centring(nn.Module):
    def update_output(self, x):
        return bl.Tensor(x.numpy() - x.numpy().mean(axis=0))

    def update_grad_input(self, x, grad_output):
        return self.update_output(grad_output)


class MeanPenalty(Passing):
    def update_grad_input(self, x, grad_output):
        return grad_output + x * (0.1 / x.size(0))


class Tracking(Passing):
    def __init__(self):
        super().__init__()
        self.declare_buffer("largest", bl.Tensor(1), persistent=True)

    def update_output(self, x):
        if self.is_training():
            self.largest.fill(max(self.largest.item(), x.max()))
        return x if self.is_training() else x / self.largest.item()


class TrackingNorm(nn.BatchNormalization):
    """Batch norm keeps its own statistics in step on all workers, but not a subclass's."""

    def __init__(self):
        super().__init__(6)
        self.declare_buffer("largest", bl.Tensor(1), persistent=True)

    def update_output(self, x):
        if self.is_training():
            self.largest.fill(max(self.largest.item(), x.max()))
        return super().update_output(x)

    def update_grad_input(self, x, grad_output):
        return super().update_grad_input(x, grad_output)


def between(*layers):
    return lambda: classifier(*(layer() for layer in layers))


def embedding(**options):
    def model():
        bl.manual_seed(1)
        table = nn.LookupTable(30, 4, **options)
        return nn.Sequential().add(table).add(nn.Sum(2)).add(classifier())

    return model


def shared_norm():
    norm = nn.BatchNormalization(6)
    return classifier(norm, nn.Tanh(), norm)


IDS = np.random.default_rng(0).integers(1, 20, (50, 3)).astype(np.float32)
AS_IMAGE, AS_VECTOR = (lambda: nn.Reshape([2, 3, 1], True)), (lambda: nn.Reshape([6], True))
MODELS = {
    "batch norm": (between(lambda: nn.BatchNormalization(6)), X, True),
    "shared batch norm": (shared_norm, X, True),
    "spatial batch norm": (between(AS_IMAGE, lambda: nn.SpatialBatchNormalization(2), AS_VECTOR), X, True),
    "held batch norm": (between(lambda: nn.BatchNormalization(6).freeze_statistics()), X, True),
    "mean penalty": (between(lambda: nn.L1Penalty(1, size_average=True)), X, True),
    "summed penalty": (between(lambda: nn.ActivityRegularization(0.01, 0.01)), X, True),
    "max_norm": (embedding(max_norm=1.0, wRegularizer=optim.L2Regularizer(0.1)), IDS, True),
    "by frequency": (embedding(should_scale_grad_by_freq=True), IDS, True),
    "a user's layer": (between(Passing), X, True),
    "a user's centring": (between(Centring), X, False),
    "a user's penalty": (between(MeanPenalty), X, False),
    "a user's buffer": (between(Tracking), X, False),
    "a user's buffer in batch norm": (between(TrackingNorm), X, False),
}


@pytest.mark.parametrize(("workers", "batch_size"), [(2, 16), (4, 7)])
@pytest.mark.parametrize("name", MODELS)
def test_with_layers_that_look_across_the_batch(monkeypatch, name, workers, batch_size):
    def run(data, *validation):
        bl.manual_seed(1)
        optimizer = start(data, make(), nn.ClassNLLCriterion([1, 2, 3]), 10, batch_size, optim.SGD(0.05))
        methods = [optim.Loss(nn.ClassNLLCriterion([3, 1, 2])), optim.Top1Accuracy()]
        model = optimizer.set_validation(6, *validation, optim.SeveralIteration(5), methods).optimize()
        scores = [result.result for each in optimizer.validation_history for result in each.results]
        return optimizer.loss_history, scores, *stored(model)

    (make, x, splits), cluster = MODELS[name], Cluster(monkeypatch, workers)
    assert_same_numbers(run(Rdd(x, Y), Rdd(x, Y)), run((x, Y), x, Y))
    assert (cluster.whole_steps == 0) == splits


class Swish(nn.Module):
    def __init__(self, size):
        super().__init__()
        self.declare_parameter("beta", [size], nn.Ones())

    def update_output(self, x):
        return x * F.sigmoid(self.beta * x)


class Residual(nn.Module):
    """Its derived gradient goes through a child that gathers."""

    def __init__(self, size):
        super().__init__()
        self.norm = nn.BatchNormalization(size)

    def update_output(self, x):
        return x + self.norm.forward(F.tanh(x))


class DerivedCentring(nn.Module):
    def update_output(self, x):
        return x - F.mean(x, axis=0, keepdims=True)


class Focal(nn.Criterion):
    def update_output(self, x, target):
        logs = F.sum(x * target, axis=1)
        return F.mean(-logs * (1 - F.exp(logs)) ** 2)


@pytest.mark.parametrize(("workers", "batch_size"), [(2, 16), (4, 7)])
@pytest.mark.parametrize(
    ("layer", "splits"), [(Swish, True), (Residual, True), (lambda _: DerivedCentring(), False)]
)
def test_with_a_layer_and_a_criterion_that_write_only_a_forward(
    monkeypatch, layer, splits, workers, batch_size
):
    def run(data):
        bl.manual_seed(1)
        optimizer = start(data, classifier(Swish(6), layer(6)), Focal(), 10, batch_size)
        model = optimizer.optimize()
        assert np.abs(model.layers[1].beta.numpy() - 1).max() > 1e-3
        return optimizer.loss_history, *stored(model)

    one_hot, cluster = np.eye(3, dtype=np.float32)[Y.astype(int) - 1], Cluster(monkeypatch, workers)
    assert_same_numbers(run(Rdd(X, one_hot)), run((X, one_hot)))
    assert (cluster.whole_steps == 0) == splits


class FixedBatch(Passing):
    def update_output(self, x):
        assert x.size(0) == 10, "ten samples"
        return x


def test_an_error_in_the_trial_is_reported_and_batches_stay_whole(monkeypatch, capsys):
    cluster = Cluster(monkeypatch, 2)
    start(Rdd(X, Y), classifier(FixedBatch()), batch_size=10).set_progress(True).optimize()
    assert re.search("a trial on a few samples raised AssertionError: .*ten samples", capsys.readouterr().err)
    assert cluster.whole_steps == 6


def test_with_sparse_samples_that_workers_pass_on(monkeypatch):
    def run(data):
        bl.manual_seed(1)
        return stored(start(data, nn.SparseLinear(4, 3), nn.CrossEntropyCriterion(), 9, 6).optimize())

    x, _ = np.maximum(X, 0), Cluster(monkeypatch, 3)
    vectors = [Vectors.sparse(4, np.flatnonzero(row), row[row > 0]) for row in x]
    assert_same_numbers(run(Rdd(vectors, Y)), run((scipy.sparse.csr_matrix(x), Y)))


def test_a_users_schedule_runs_in_the_script_once_a_step(monkeypatch):
    def run(data):
        class Curious(optim.LearningRateSchedule):
            def factor(self, steps):
                seen.append([steps, model.get_weights()[0].sum()])
                model.freeze("first") if steps == 2 else model.unfreeze()
                return 1 / len(seen)

        model, seen = classifier(), []
        start(data, model, rule=optim.SGD(0.2, leaningrate_schedule=Curious())).optimize()
        return seen, *stored(model)

    Cluster(monkeypatch, 2, lambda names: len(names) == 5)
    assert_same_numbers(ours := run(Rdd(X, Y)), run((X, Y)))
    assert [steps for steps, _ in ours[0]] == list(range(6))


def test_an_error_in_one_part_frees_the_workers_that_gather(monkeypatch):
    ids, _ = np.where(np.arange(50)[:, None] == 31, 99, IDS), Cluster(monkeypatch, 3)
    optimizer = start(Rdd(ids, Y), embedding(max_norm=1.0)().add(nn.BatchNormalization(3)))
    with pytest.raises((ValueError, IndexError), match="99"):
        optimizer.optimize()


class Noisy(Passing):
    def update_output(self, x):
        return x + x.clone().randn()


@pytest.mark.parametrize(
    ("layers", "splits"),
    [
        ((lambda: nn.Reverse(1),), False),
        ((nn.Dropout,), True),
        ((Noisy,), True),
        ((Noisy, Centring), False),
        ((nn.Dropout, MeanPenalty), False),
    ],
)
def test_the_trial_finds_what_mixes_samples_even_among_noise(layers, splits):
    obstacle = _splitting.obstacle(between(*layers)(), LabelledSamples("", (X, Y)))
    assert obstacle == (None if splits else "a trial on a few samples did not give the same in parts")


def test_a_lambda_that_reads_only_numbers_costs_no_fetch(monkeypatch):
    last, model, cluster = 6, classifier(), Cluster(monkeypatch, 2)
    start(Rdd(X, Y)).set_end_when(lambda state: state.steps == last).optimize()
    assert cluster.commands.count("learned") == 1
    start(Rdd(X, Y), model).set_end_when(lambda state: model.is_training() and state.steps == last).optimize()
    assert cluster.commands.count("learned") == 7 and "assign" not in cluster.commands


class WarmingUp(Passing):
    calls = 0

    def update_grad_input(self, x, grad_output):
        self.calls += 1
        return grad_output * min(self.calls / 4, 1)


def test_a_count_in_a_users_layer_survives_a_loss(monkeypatch, tmp_path):
    def run(data, name):
        optimizer = start(data, classifier(layer := WarmingUp()))
        model = optimizer.set_checkpoint(optim.SeveralIteration(2), tmp_path / name).optimize()
        return layer.calls, *stored(model)

    Cluster(monkeypatch, 2, lambda names: len(names) == 6)
    assert_same_numbers(run(Rdd(X, Y), "a"), run((X, Y), "b"))


@pytest.mark.parametrize("setter", ["set_traindata", "set_model"])
def test_a_trigger_may_replace_the_data_or_the_model(monkeypatch, setter):
    def run(kind):
        other = classifier(nn.Tanh())
        optimizer, asked = start(kind(X, Y), model := classifier()), []
        arguments = [kind(X[:30], Y[:30]), 9] if setter == "set_traindata" else [other]

        def ends(state):
            asked.append(state.steps)
            if state.steps == 2:
                getattr(optimizer, setter)(*arguments)
            return state.steps == 7

        optimizer.set_end_when(ends).optimize()
        assert asked == list(range(8)) and optimizer.state.samples == (9 if setter == "set_traindata" else 48)
        assert (other == classifier(nn.Tanh())) == (setter == "set_traindata")
        return optimizer.loss_history, *stored(model), *stored(other)

    Cluster(monkeypatch, 2)
    assert_same_numbers(run(Rdd), run(lambda *arrays: arrays))


def test_with_gradients_so_large_that_they_are_summed_in_place(monkeypatch):
    def run(data):
        bl.manual_seed(1)
        model = classifier(nn.Linear(6, 400), nn.Linear(400, 500), nn.Linear(500, 6))
        return stored(start(data, model).optimize())

    Cluster(monkeypatch, 3)
    assert_same_numbers(run(Rdd(X, Y)), run((X, Y)))
