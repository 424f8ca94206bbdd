import copy
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from checkpointed_run import X, Y, build_model, start
from tensorboard.backend.event_processing import event_accumulator, plugin_event_accumulator
from tensorboard.util.tensor_util import make_ndarray

import bigdl_lite as bl
from bigdl_lite import nn, optim
from bigdl_lite.optim import SeveralIteration, TrainSummary, ValidationSummary
from bigdl_lite.optim.summaries import EventFolder

KILLED_AT_STEP_11 = """
import os, sys
import bigdl_lite as bl
from test_summaries import logged

bl.manual_seed(1)
optimizer = logged(sys.argv[1])[0].set_checkpoint(lambda state: state.steps == 5, sys.argv[1])
optimizer.set_end_when(lambda state: state.steps == 11 and os.kill(os.getpid(), 9)).optimize()
"""


def logged(folder, **options):
    train, validation = TrainSummary(folder, "app"), ValidationSummary(folder, "app")
    return start(**options).set_train_summary(train).set_val_summary(validation), train, validation


def pairs(summary, tag):
    return [(step, value) for step, value, _ in summary.read_scalar(tag)]


def numbered(values):
    return list(enumerate(np.float32(values).tolist(), 1))


def as_the_server_reads(folder, tag):
    events = plugin_event_accumulator.EventAccumulator(str(folder)).Reload().Tensors(tag)
    return [(each.step, make_ndarray(each.tensor_proto).item()) for each in events]


def test_tensorboard_reads_bigdls_folders_tags_and_steps(tmp_path):
    began = time.time()
    optimizer, train, validation = logged(tmp_path)
    train.set_summary_trigger("LearningRate", SeveralIteration(4))
    optimizer.optimize()
    scores = [(each.steps, np.float32(each.results[0].result)) for each in optimizer.validation_history]
    assert [step for step, _ in scores] == [3, 6, 9, 12]
    for summary, part, tag, expected in [
        (train, "train", "Loss", numbered(optimizer.loss_history)),
        (train, "train", "LearningRate", [(n + 1, np.float32(0.05 / (1 + 0.1 * n))) for n in (3, 7, 11)]),
        (validation, "validation", "Loss", scores),
    ]:
        assert pairs(summary, tag) == as_the_server_reads(tmp_path / "app" / part, tag) == expected
        assert len(list(tmp_path.glob(f"app/{part}/bigdl.tfevents.*"))) == 1
    rows = TrainSummary(tmp_path, "app").read_scalar("Throughput")
    assert {type(number) for row in rows for number in row} == {float} and np.shape(rows) == (14, 3)
    assert all(began <= when <= time.time() and speed > 2 / (when - began) for _, speed, when in rows)
    assert train.read_scalar("unknown") == TrainSummary(tmp_path, "other").read_scalar("Loss") == []


def test_histograms_hold_the_weights_and_the_steps_gradients(tmp_path):
    model = nn.Sequential().add(nn.Linear(3, 2).set_name("fc")).add(nn.BatchNormalization(2).set_name("bn"))
    model.add(nn.Add(2).set_name("fc")).add(nn.Add(2).set_name("mask").freeze())
    summary = TrainSummary(tmp_path, "app").set_summary_trigger("Parameters", SeveralIteration(2))
    optimizer = optim.Optimizer.create(model, (X, Y), nn.MSECriterion(), optim.MaxEpoch(3), 10, optim.SGD(1))
    optimizer.set_train_summary(summary).optimize()
    before = model.get_weights()[0]
    optimizer.set_end_when(optim.MaxEpoch(4)).optimize()

    reader = event_accumulator.EventAccumulator(str(tmp_path / "app/train"), {"histograms": 0}).Reload()
    assert {"bn/runningVar", "fc/gradBias", "fc_3/bias", "mask/bias"} < set(reader.Tags()["histograms"])
    weight = model.get_weights()[0]
    for tag, values in ("fc/weight", weight), ("fc/gradWeight", before - weight):
        assert [each.step for each in reader.Histograms(tag)] == [2, 4]
        last = reader.Histograms(tag)[-1].histogram_value
        expected = values.min(), values.max(), values.sum(), np.square(values).sum(), 6, 6
        assert (last.min, last.max, last.sum, last.sum_squares, last.num, sum(last.bucket)) == pytest.approx(
            expected, abs=1e-6
        )
    assert summary.read_scalar("fc/weight") == []


def test_logging_changes_no_bit(tmp_path):
    bl.manual_seed(1)
    expected = start().optimize()
    bl.manual_seed(1)
    optimizer, train, _ = logged(tmp_path)
    train.set_summary_trigger("Parameters", SeveralIteration(3))
    assert optimizer.optimize() == expected


def test_a_killed_run_leaves_every_step_and_its_resumption_leaves_each_once(tmp_path):
    command = [sys.executable, "-c", KILLED_AT_STEP_11, tmp_path]
    assert abs(subprocess.run(command, cwd=Path(__file__).parent, timeout=120).returncode) == 9
    optimizer, train, validation = logged(tmp_path, method=optim.Adam(0.01), steps=8)
    assert [step for step, _ in as_the_server_reads(tmp_path / "app/train", "Loss")] == list(range(1, 12))
    assert [step for step, _ in pairs(validation, "Loss")] == [3, 6, 9]

    optimizer.resume(tmp_path)
    optimizer.optimize()
    expected = numbered(optimizer.loss_history)
    assert pairs(train, "Loss") == as_the_server_reads(tmp_path / "app/train", "Loss") == expected
    assert [step for step, _ in pairs(validation, "Loss")] == [3, 6]


def test_a_file_cut_at_any_byte_gives_its_whole_rows(tmp_path):
    optimizer, train, _ = logged(tmp_path, steps=2)
    optimizer.optimize()
    (path,), rows = tmp_path.glob("app/train/*"), train.read_scalar("Loss")
    whole, counts = path.read_bytes(), []
    for size in range(len(whole)):
        path.write_bytes(whole[:size])
        counts.append(len(found := train.read_scalar("Loss")))
        assert found == rows[: len(found)]
    assert counts == sorted(counts) and set(counts) == {0, 1, 2}


def test_a_second_run_under_one_name_leaves_the_first_readable(tmp_path):
    first = logged(tmp_path)[0].set_checkpoint(lambda state: state.steps == 12, tmp_path)
    first.optimize()
    second, train, validation = logged(tmp_path, model=build_model(), steps=0)
    second.optimize()
    assert sorted(os.listdir(tmp_path / "app")) == ["train", "validation"]
    second.set_end_when(optim.MaxIteration(2)).optimize()
    second.set_end_when(optim.MaxIteration(4)).optimize()
    resumed = logged(tmp_path, method=optim.Adam(0.3), steps=13)[0]
    resumed.resume(tmp_path)
    resumed.optimize()

    runs = numbered(resumed.loss_history), numbered(second.loss_history)
    assert pairs(train, "Loss") == runs[0] + runs[1]
    assert [as_the_server_reads(tmp_path / "app" / each, "Loss") for each in ("train", "train-2")] == [*runs]
    assert [len(train.read_scalar("Loss", run)) for run in (1, 2, -1, -2)] == [13, 4, 4, 13]
    assert [row[0] for row in validation.read_scalar("Loss")] == [3, 6, 9, 12, 3]
    with pytest.raises(ValueError, match=r"no run 3.*\[1, 2\]"):
        train.read_scalar("Loss", 3)


def test_a_checkpoint_that_names_no_run_goes_on_in_the_log_that_names_none(tmp_path):
    logged(tmp_path)[0].optimize()
    for path in tmp_path.glob("app/*/*"):
        path.rename(path.with_suffix(""))
    optimizer, train, _ = logged(tmp_path, steps=9)
    optimizer.resume(Path(__file__).parent / "fixtures" / "checkpoint-version-1.npz")
    optimizer.optimize()
    assert [step for step, _ in pairs(train, "Loss")] == list(range(1, 10))


def test_two_runs_that_begin_at_once_get_a_folder_each(tmp_path, monkeypatch):
    def begin_after_another(*arguments):
        monkeypatch.undo()
        logged(tmp_path, steps=2)[0].optimize()
        return EventFolder.begin(*arguments)

    monkeypatch.setattr(EventFolder, "begin", begin_after_another)
    optimizer, train, _ = logged(tmp_path, steps=3)
    optimizer.optimize()
    assert [len(train.read_scalar("Loss", run)) for run in (1, 2)] == [2, 3]


def test_a_log_that_cannot_be_written_ends_the_run_with_a_checkpoint(tmp_path):
    def remove_the_logs(state):
        if state.steps == 4:
            shutil.rmtree(tmp_path / "app")

    optimizer = logged(tmp_path)[0].set_checkpoint(remove_the_logs, tmp_path)
    with pytest.raises(FileNotFoundError, match="tfevents"):
        optimizer.optimize()
    resumed = start()
    assert resumed.resume(tmp_path) and resumed.state.steps == 5


def test_without_the_extra_the_error_names_it():
    script = (
        "import sys; sys.modules['tensorboard'] = None; import bigdl_lite as b; b.optim.TrainSummary('', '')"
    )
    errors = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, timeout=120
    ).stderr
    assert "ImportError: summaries need TensorBoard: pip install 'bigdl-lite[summaries]'" in errors


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda summary: summary.set_summary_trigger("loss", SeveralIteration(1)), ValueError, "one of Loss"),
        (lambda summary: summary.set_summary_trigger("Loss", 5), TypeError, "expected a trigger"),
        (lambda summary: start().set_val_summary(summary), TypeError, "expected a ValidationSummary"),
        (lambda _: start().set_train_summary("logs"), TypeError, "expected a TrainSummary"),
        (lambda _: TrainSummary("hdfs:///logs", "app"), ValueError, "is not local"),
        (
            lambda _: start().set_train_summary(TrainSummary(__file__, "app")),
            OSError,
            r"test_summaries.py'" if os.name == "nt" else r"test_summaries.py.+app",
        ),
    ],
)
def test_bad_arguments(tmp_path, call, error, message):
    with pytest.raises(error, match=message):
        call(TrainSummary(tmp_path, "app"))


def test_two_methods_of_one_name_have_a_tag_each(tmp_path):
    optimizer, _, validation = logged(tmp_path)
    methods = [optim.Loss(nn.AbsCriterion(size_average)) for size_average in (True, False)]
    optimizer.set_validation(len(X), X, Y, SeveralIteration(1), methods).set_end_when(optim.MaxIteration(1))
    copy.deepcopy(optimizer).optimize()
    [(_, mean)], [(_, total)] = pairs(validation, "Loss"), pairs(validation, "Loss_2")
    assert total == pytest.approx(mean * Y.size, rel=1e-5)


def test_an_untrained_layers_gradient_is_that_of_one_step(tmp_path):
    model = nn.Sequential().add(nn.Linear(1, 1).set_name("still")).add(nn.Linear(1, 1).set_name("head"))
    data, summary = (np.ones((2, 1)), np.full((2, 1), 9)), TrainSummary(tmp_path, "app")
    optimizer = optim.Optimizer(model, data, nn.MSECriterion(), optim.MaxEpoch(3), 2, {"head": optim.SGD(0)})
    optimizer.set_train_summary(summary.set_summary_trigger("Parameters", SeveralIteration(1))).optimize()
    events = event_accumulator.EventAccumulator(str(tmp_path / "app/train"), {"histograms": 0}).Reload()
    first, *later = (each.histogram_value.max for each in events.Histograms("still/gradBias"))
    assert first != 0 and later == [first, first]
