"""On two executors of one core each, which are processes of their own.

BigDL's scripts are tested here too, since a cluster is slow to start.
"""

import copy
import os
import signal
import time

import numpy as np
import pytest
from bigdl.dllib.keras import layers
from bigdl.dllib.keras.optimizers import Adam, PolyEpochDecay
from bigdl.nn.criterion import AbsCriterion
from bigdl.nn.layer import Linear, Model
from bigdl.optim.optimizer import SGD, EveryEpoch, MaxEpoch, Optimizer, OptimMethod
from bigdl.util.common import get_node_and_core_number, to_sample_rdd
from meddling import ORDERS, assert_same_numbers, meddled_run
from numpy.testing import assert_allclose, assert_array_equal
from spark_contexts import spark_context
from spark_models import (
    CrashingMethod,
    Frugal,
    MappedFiles,
    Telltale,
    X,
    Y,
    classifier,
    large_samples,
    processes,
    samples,
    start,
    uneven,
)

import bigdl_lite as bl
from bigdl_lite import nn, optim
from bigdl_lite.spark import Sample

SILENCE = 8


@pytest.fixture(scope="module")
def cluster():
    settings = {"spark.bigdl_lite.silenceSeconds": str(SILENCE)}
    with spark_context("local-cluster[2,1,1024]", executors=2, **settings) as context:
        yield context


@pytest.fixture
def sc(cluster):
    """Each test must leave no task behind."""
    yield cluster
    deadline = time.monotonic() + 20
    while cluster.statusTracker().getActiveStageIds():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def assert_alike(first, second, tolerance=2e-6):
    for ours, theirs in zip(first.get_weights(), second.get_weights(), strict=True):
        assert_allclose(ours, theirs, rtol=0, atol=tolerance)


def pretend(monkeypatch, sc, setting):
    conf = type(sc.getConf())(False).setAll([*sc.getConf().getAll(), (setting, "true")])
    monkeypatch.setattr(sc, "getConf", lambda: conf)


def recurrent():
    cell = nn.LSTM(3, 6, wRegularizer=optim.L2Regularizer(0.1), uRegularizer=optim.L1Regularizer(0.01))
    return classifier(nn.Reshape([2, 3], True), nn.Recurrent().add(cell), nn.Select(2, -1))


def mean_and_sum():
    return nn.MultiCriterion().add(nn.ClassNLLCriterion()).add(nn.ClassNLLCriterion(size_average=False), 0.01)


@pytest.mark.parametrize(
    ("model", "criterion", "labels"),
    [
        (recurrent, nn.ClassNLLCriterion, Y),
        (classifier, lambda: nn.ClassNLLCriterion(size_average=False), Y),
        (classifier, lambda: nn.ClassNLLCriterion([1, 5, 2]), Y),
        (classifier, nn.ClassNLLCriterion, np.where(np.arange(50) % 4, Y, -1)),
        (classifier, mean_and_sum, Y),
    ],
    ids=["mean", "sum", "weighted", "padded", "mixed"],
)
def test_two_workers_take_one_machines_steps(sc, model, criterion, labels):
    def run(data):
        bl.manual_seed(3)
        optimizer = start(data, model(), criterion(), 4, 16, optim.SGD(0.02, momentum=0.5))
        return optimizer.set_gradclip_l2norm(9).optimize(), optimizer.loss_history

    (ours, losses), (single, expected) = run(samples(sc, X, labels)), run((X, labels))
    assert_alike(ours, single)
    assert_allclose(losses, expected, rtol=1e-5)


def test_a_batch_of_one_leaves_a_worker_idle_and_each_epoch_has_every_sample_once(sc):
    data = uneven(sc, [(np.eye(13)[i], 1) for i in range(13)])
    model = nn.Linear(13, 1, False, init_weight=np.zeros((1, 13)))
    optimizer = start(data, model, nn.DotProductCriterion(), 26, 1, optim.SGD(1))
    assert_array_equal(optimizer.optimize().get_weights()[0], np.full((1, 13), -2))
    assert optimizer.state[:3] == (26, 2, 0)


def test_validation_schedules_summaries_and_checkpoints_reach_the_driver(sc, tmp_path):
    def run(folder, data, *validation):
        rule = optim.SGD(0.5, leaningrate_schedule=optim.Plateau("score", 0.5, 0, epsilon=9))
        summary, optimizer = optim.TrainSummary(folder, "app"), start(data, None, None, 4, len(X), rule)
        for tag in "Parameters", "LearningRate":
            summary.set_summary_trigger(tag, optim.SeveralIteration(2))
        optimizer.set_validation(7, *validation, optim.EveryEpoch(), optim.Loss())
        optimizer.set_train_summary(summary).set_checkpoint(optim.SeveralIteration(3), folder).optimize()
        scores = [each.results[0].result for each in optimizer.validation_history]
        return (
            optim.load_checkpoint(classifier(), folder),
            scores,
            np.array(summary.read_scalar("LearningRate"))[:, :2],
        )

    ours, single = run(tmp_path / "a", samples(sc), samples(sc)), run(tmp_path / "b", (X, Y), X, Y)
    assert_alike(ours[0], single[0])
    assert_allclose(ours[1], single[1], rtol=1e-5)
    assert ours[2].tolist() == single[2].tolist() == [[2, 0.5], [4, 0.125]]


def test_ranking_sees_the_samples_in_their_order(sc):
    hits, model, ranking = (np.arange(50) % 5 == 1) * 1.0, nn.Linear(4, 1), optim.NDCG(2, 4)
    optimizer = start(samples(sc, X, hits), model, nn.MSECriterion(), steps=4)
    optimizer.set_validation(7, samples(sc, X, hits), optim.EveryEpoch(), ranking).optimize()
    assert optimizer.validation_history[0].results == model.evaluate((X, hits), 7, ranking)


def test_a_cluster_trains_as_arrays_do_whatever_triggers_do(sc, tmp_path):
    def kill(state):
        if state.steps == 5:
            os.kill(processes(tmp_path)[-1][0], signal.SIGKILL)

    x, y = X[ORDERS["alternating"]], Y[ORDERS["alternating"]]
    ours = meddled_run(tmp_path / "a", samples(sc, x, y), samples(sc), extra=Telltale(tmp_path), before=kill)
    assert len({executor for _, executor in processes(tmp_path)}) == 2
    assert_same_numbers(ours, meddled_run(tmp_path / "b", (x, y), X, Y))


def test_a_trigger_may_run_jobs_although_training_holds_every_slot(sc):
    def run(data, evaluate):
        model, found = classifier(), []

        def ends(state):
            found.extend(evaluate(model) if state.steps == 2 else [])
            return state.steps == 4

        return start(data, model).set_end_when(ends).optimize(), found

    ours = run(samples(sc), lambda model: [sc.range(9).count(), *model.predict_class(samples(sc)).collect()])
    single = run((X, Y), lambda model: [9, *model.predict_class(X)])
    assert_alike(ours[0], single[0])
    assert ours[1] == single[1]


def test_a_loss_that_depends_on_the_batches_is_that_of_arrays_and_evaluate_leaves_no_file(sc):
    padded, losses = np.where(np.arange(50) % 4, Y, -1), [optim.Loss(), optim.Top1Accuracy()]
    optimizer = start(samples(sc), model := classifier(), steps=1)
    optimizer.set_validation(7, samples(sc, X, padded), optim.SeveralIteration(1), losses).optimize()
    data, files = samples(sc, X, padded), set(os.listdir(sc._temp_dir))
    expected = [each.result for each in model.evaluate((X, padded), 7, losses)]
    for results in optimizer.validation_history[0].results, model.evaluate(data, 7, losses):
        assert_allclose([each.result for each in results], expected, rtol=1e-6)
    assert set(os.listdir(sc._temp_dir)) <= files


def test_an_output_may_have_several_rows_for_a_sample(sc):
    def run(data):
        model = nn.Sequential().add(nn.InferReshape([-1, 4])).add(classifier())
        return start(data, model, nn.ClassNLLCriterion([1, 2, 3]), 3, 3).optimize()

    x, y = X[:15].reshape(3, 5, 4), Y[:15].reshape(3, 5)
    assert_alike(run(sc.parallelize(zip(x, y, strict=True))), run((x, y)))


def test_batch_norm_on_single_samples_is_refused(sc):
    optimizer = start(samples(sc), classifier(nn.BatchNormalization(6)), batch_size=1)
    with pytest.raises(ValueError, match="one value a channel from a batch of one sample"):
        optimizer.optimize()
    assert optimizer.state.steps == 0


def test_predictions_keep_order_and_open_the_model_once_in_each_process(sc, tmp_path):
    model = classifier(Telltale(tmp_path))
    assert_allclose(model.predict(sc.parallelize(X, 12)).collect(), classifier().predict(X), atol=1e-6)
    assert {path.read_text() for path in tmp_path.glob("opened-*")} == {"x"}


@pytest.mark.parametrize(
    ("sample", "error", "message"),
    [
        (
            (X[0] * np.nan, 1),
            FloatingPointError,
            r"the loss is NaN at step \d \(epoch 1\), which was not taken",
        ),
        ((X[0], 7), ValueError, r"ClassNLLCriterion: .*7"),
        ((X[0, :2], 1), ValueError, r"sample \d+ of partition 2 has features \(2,\)"),
    ],
)
def test_a_bad_sample_ends_every_task_with_one_message(sc, sample, error, message):
    items = list(map(Sample.from_ndarray, X, Y))
    items[8] = sample
    optimizer = start(uneven(sc, items), model := classifier(), batch_size=8, steps=7)
    with pytest.raises(error, match=f"^{message}"):
        optimizer.optimize()
    assert np.isfinite(model.get_weights()[0]).all() and (model == classifier()) == (
        optimizer.state.steps == 0
    )


def test_a_worker_holds_more_samples_than_it_has_memory_for(sc):
    model = nn.Sequential().add(Frugal(250)).add(classifier())
    optimizer = start(large_samples(sc, 700), model).set_end_when(optim.MaxEpoch(1))
    assert optimizer.optimize() is model and optimizer.state.steps == 44


def test_bad_validation_labels_cost_no_training(sc):
    optimizer = start(samples(sc)).set_validation(8, samples(sc, X, Y - 1), optim.EveryEpoch())
    with pytest.raises(ValueError, match=r"^Top1Accuracy: labels count from 1"):
        optimizer.optimize()
    assert optimizer.state.steps == 0


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("spark.dynamicAllocation.enabled", r"start with spark\.dynamicAllocation\.enabled=false"),
        ("spark.network.crypto.enabled", "would exchange weights and samples unencrypted"),
        ("spark.ssl.rpc.enabled", "would exchange weights and samples unencrypted"),
    ],
)
def test_a_setting_that_training_cannot_honour_is_refused_at_once(sc, monkeypatch, setting, message):
    pretend(monkeypatch, sc, setting)
    with pytest.raises(ValueError, match=message):
        start(samples(sc))


@pytest.mark.parametrize("encrypts", [False, True])
def test_samples_lie_in_sparks_scratch_folders_unless_those_are_encrypted(sc, monkeypatch, encrypts):
    if encrypts:
        pretend(monkeypatch, sc, "spark.io.encryption.enabled")
    with pytest.raises(LookupError, match="mapped: none" if encrypts else "mapped: in SPARK_LOCAL_DIRS"):
        start(samples(sc), classifier(MappedFiles())).optimize()


def test_a_keras_model_takes_the_steps_of_one_machine(sc):
    arrays, x = (X[:16, :3], Y[:16] - 1), layers.Input((3,))
    here = layers.Model(x, layers.Dense(3, activation="softmax")(x * layers.autograd.Parameter((3,))))
    there = here.from_jvalue(copy.deepcopy(here.value))
    for model, data in (here, arrays), (there, [to_sample_rdd(*arrays, 2)]):
        model.compile(
            Adam(0.1, schedule=PolyEpochDecay(1, 5), weight_decay=0.1), "sparse_categorical_crossentropy"
        )
        model.fit(*data, batch_size=16, nb_epoch=3)
    assert_allclose(there.predict_local(arrays[0]), here.predict_local(arrays[0]), atol=1e-5)


def test_bigdls_checkpoints_hold_the_executors_weights_and_history(sc, tmp_path):
    assert get_node_and_core_number() == (2, 1)
    data = to_sample_rdd(np.ones((16, 1)), np.full(16, 99.5), 2)
    model = Linear(1, 1, False, init_weight=np.zeros((1, 1))).set_name("fc")
    optimizer = Optimizer(model, data, AbsCriterion(False), MaxEpoch(3), 16, SGD(1.0, momentum=0.5))
    optimizer.set_validation(16, data, EveryEpoch()).set_checkpoint(EveryEpoch(), tmp_path).optimize()
    (folder,) = tmp_path.iterdir()
    assert_allclose(
        [Model.load(folder / f"model.{n}").get_weights()[0].item() for n in (2, 3, 4)], [8, 16, 24]
    )
    assert np.load(folder / "optimMethod-fc.3")["history/0/velocity"].item() == -8
    assert OptimMethod.load(folder / "optimMethod-fc.3").run.state.epochs == 2


def with_dropout(sc, folder, at_step_seven=None):
    """Twelve steps with a checkpoint after each five."""
    folder.mkdir(exist_ok=True)
    optimizer = start(samples(sc), classifier(nn.Dropout(0.2), Telltale(folder)), rule=optim.Adam(0.05))
    asked = []

    def ends(state):
        asked.append(state.steps)
        if at_step_seven and asked == list(range(8)):
            at_step_seven(*processes(folder)[-1])
        return state.steps == 12

    return optimizer.set_end_when(ends).set_checkpoint(optim.SeveralIteration(5), folder), asked


@pytest.fixture(scope="module")
def undisturbed(cluster, tmp_path_factory):
    folder = tmp_path_factory.mktemp("undisturbed")
    model = with_dropout(cluster, folder)[0].optimize()
    assert len({executor for _, executor in processes(folder)}) == 2
    return model


def test_ctrl_c_finishes_the_step_and_its_checkpoint_resumes_to_the_same_bits(sc, undisturbed, tmp_path):
    optimizer, _ = with_dropout(sc, tmp_path, lambda *_: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        optimizer.optimize()
    resumed, _ = with_dropout(sc, tmp_path)
    with pytest.raises(ValueError, match="other data of the same size"):
        resumed.set_traindata(samples(sc, X, Y[::-1]), 16).resume()
    resumed.set_traindata(samples(sc), 16)
    assert resumed.resume() and resumed.state.steps == optimizer.state.steps == 8
    assert_alike(resumed.optimize(), undisturbed, 0)


def test_a_frozen_worker_is_given_up_after_the_stated_silence(sc, undisturbed, tmp_path, capsys):
    optimizer, _ = with_dropout(sc, tmp_path, lambda worker, _: os.kill(worker, signal.SIGSTOP))
    assert_alike(optimizer.set_progress(True).optimize(), undisturbed, 0)
    assert f"it was silent for {SILENCE} s; going on from step 7" in capsys.readouterr().err


def test_a_killed_executor_changes_nothing(sc, undisturbed, tmp_path):
    def kill(worker, executor):
        os.kill(executor, signal.SIGKILL)
        os.kill(worker, signal.SIGKILL)

    optimizer, asked = with_dropout(sc, tmp_path, kill)
    assert_alike(optimizer.optimize(), undisturbed, 0)
    assert asked == list(range(13)) and len(optimizer.loss_history) == 12


def test_tasks_that_always_crash_end_the_run_with_the_cause(sc):
    optimizer = start(samples(sc)).set_validation(8, samples(sc), optim.EveryEpoch(), CrashingMethod())
    with pytest.raises(RuntimeError, match=r"lost worker \d.*That makes 3 losses since step 0"):
        optimizer.optimize()
    assert optimizer.state.steps == 0 and not optimizer.loss_history
