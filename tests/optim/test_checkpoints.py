import copy
import errno
import io
import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import checkpointed_run
import numpy as np
import pytest
from checkpointed_run import X, build_model, start

import bigdl_lite as bl
from bigdl_lite import _core, nn, optim
from bigdl_lite.optim import EveryEpoch, MaxIteration, SeveralIteration

STORED = Path(__file__).parent / "fixtures" / "checkpoint-version-1.npz"


def outcome(optimizer):
    model = optimizer.optimize()
    histories = optimizer.loss_history, optimizer.epoch_loss_history, optimizer.validation_history
    return model, optimizer.state, histories, bl.Tensor(3).rand().tolist()


def altered(path, change, source=STORED):
    """A copy of the stored checkpoint, after `change(header, members)`."""
    with zipfile.ZipFile(source) as stored:
        members = {name: stored.read(name) for name in stored.namelist()}
    header = json.loads(members.pop("header.json"))
    change(header, members)
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in {"header.json": json.dumps(header), **members}.items():
            archive.writestr(name, data)
    return path


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def assert_refused(path, message, model=None, method=None, **options):
    model, method = model or build_model(), method or optim.Adam()
    optimizer = start(model, method, **options)
    before, random_state = copy.deepcopy(model), _core._default_generator.__getstate__()
    with pytest.raises(ValueError, match=message):
        optimizer.resume(path)
    assert model == before
    assert (optimizer.state.steps, method.steps, method._history) == (0, 0, {})
    assert _core._default_generator.__getstate__() == random_state


def test_a_run_killed_twice_ends_with_the_same_bits(tmp_path):
    def run(folder, *arguments):
        (tmp_path / folder).mkdir(exist_ok=True)
        command = [sys.executable, checkpointed_run.__file__, tmp_path / folder, *arguments]
        return abs(subprocess.run(command, capture_output=True, timeout=60).returncode)

    def steps_saved():
        with np.load(tmp_path / "killed" / "checkpoint.npz") as saved:
            return len(saved["losses"])

    assert (run("killed", "5"), steps_saved()) == (9, 4)
    assert (run("killed", "10", "writing"), steps_saved()) == (9, 8)
    assert (run("killed"), steps_saved()) == (0, 14)
    assert run("whole") == 0
    assert (tmp_path / "killed/checkpoint.npz").read_bytes() == (
        tmp_path / "whole/checkpoint.npz"
    ).read_bytes()


@pytest.mark.parametrize("stream", ["fast", "bigdl"])
@pytest.mark.parametrize(
    "make_method",
    [
        optim.Adam,
        optim.Adagrad,
        lambda: optim.SGD(0.1, leaningrate_schedule=optim.Poly(1, 9)),
        lambda: {"first": optim.SGD(0.1, momentum=0.9), "last": optim.Adam()},
        optim.Adadelta,
        optim.Adamax,
        optim.Ftrl,
        optim.ParallelAdam,
        optim.RMSprop,
        lambda: optim.LBFGS(ncorrection=2, learningrate=0.25),
        lambda: {"first": optim.LBFGS(learningrate=0.1), "last": optim.LBFGS(learningrate=0.2)},
        lambda: optim.SGD(0.1, momentum=0.5, learningrates=np.arange(43) / 43, weightdecays=np.ones(43)),
        lambda: optim.SGD(0.1, leaningrate_schedule=optim.Plateau("score", 0.5, 0, epsilon=9)),
        lambda: optim.SGD(
            0.1,
            leaningrate_schedule=optim.SequentialSchedule(3)
            .add(optim.Warmup(0.01), 1)
            .add(optim.Plateau("Loss", 0.5, 0, epsilon=9), 9),
        ),
    ],
)
def test_resumes_from_any_step(tmp_path, make_method, stream):
    def begin():
        model = build_model()
        model.modules[0].set_name("first")
        model.modules[1].freeze()
        model.modules[-1].set_name("last")
        return start(model, make_method(), steps=7)

    bl.manual_seed(1, stream)
    expected = outcome(begin().set_checkpoint(SeveralIteration(1), tmp_path, isOverWrite=False))
    for steps in range(1, 8):
        bl.manual_seed(steps)
        optimizer = begin()
        assert optimizer.resume(tmp_path / f"checkpoint.{steps}.npz")
        assert optimizer.state.steps == steps
        assert outcome(optimizer) == expected


@pytest.mark.parametrize(
    ("make_method", "numbers"),
    [
        (optim.LBFGS, {"length": [1], "products": [1] * 9}),
        (optim.LBFGS, {}),
        (optim.SGD, {"plateau/0": [1, 2]}),
        (optim.SGD, {"plateau/0": ["many"]}),
        (optim.Adam, {"length": [1]}),
    ],
)
def test_a_state_that_its_rule_cannot_have_is_refused(tmp_path, make_method, numbers):
    start(method=make_method(), steps=3).set_checkpoint(EveryEpoch(), tmp_path).optimize()
    path = altered(
        tmp_path / "altered.npz",
        lambda header, _: header.update(method_numbers=[numbers]),
        tmp_path / "checkpoint.npz",
    )
    assert_refused(path, "is damaged", method=make_method())


def test_opens_the_stored_checkpoint_of_version_1(isa):
    """It holds 7 steps after `manual_seed(1)`. Never write it anew: every later release must open it."""
    model = build_model()
    optimizer = start(model)
    optimizer.resume(STORED)
    assert optimizer.state[:3] == (7, 2, 4)
    assert [each.steps for each in optimizer.validation_history] == [3, 6]
    assert model.predict(X[:1])[0] == pytest.approx([-0.118480, -0.025275], abs=1e-5)
    optimizer.optimize()
    assert optimizer.state.loss == pytest.approx(0.144522, abs=1e-4)  # as in the run that wrote it


def test_load_checkpoint_gives_the_model_alone(tmp_path):
    trained = start(steps=6).set_checkpoint(EveryEpoch(), tmp_path).optimize()
    model = build_model()
    random_state = _core._default_generator.__getstate__()
    assert optim.load_checkpoint(model, tmp_path) == trained
    assert _core._default_generator.__getstate__() == random_state


def test_a_folder_gives_the_checkpoint_with_the_most_steps(tmp_path):
    folder = tmp_path / "new" / "folder"
    optimizer = start(steps=10).set_checkpoint(SeveralIteration(5), folder, isOverWrite=False)
    assert not optimizer.resume()
    optimizer.optimize()
    start(steps=6).set_checkpoint(EveryEpoch(), folder).optimize()
    assert sorted(os.listdir(folder)) == ["checkpoint.10.npz", "checkpoint.5.npz", "checkpoint.npz"]
    later = start(steps=12).set_checkpoint(EveryEpoch(), folder)
    assert (later.resume(), later.state.steps) == (True, 10)
    later.optimize()
    assert (optimizer.resume(folder), optimizer.state.steps) == (True, 12)


def test_without_overwriting_an_earlier_run_is_refused_at_once(tmp_path):
    start().set_checkpoint(EveryEpoch(), tmp_path, isOverWrite=False).optimize()
    optimizer = start().set_checkpoint(EveryEpoch(), tmp_path, isOverWrite=False)
    with pytest.raises(FileExistsError, match="checkpoint of step 12"):
        optimizer.optimize()
    assert optimizer.state.steps == 0


def test_a_full_disk_leaves_the_earlier_checkpoint(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    optimizer = start(steps=3).set_checkpoint(EveryEpoch(), tmp_path)
    optimizer.optimize()
    before = (tmp_path / "checkpoint.npz").read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space left.*checkpoint\.npz"):
        optimizer.set_end_when(MaxIteration(9)).optimize()
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_weights_with_nan_never_replace_a_checkpoint(tmp_path):
    model = build_model()
    optimizer = start(model, steps=3).set_checkpoint(SeveralIteration(1), tmp_path)
    optimizer.optimize()
    model.modules[2].update_grad_input = lambda x, grad_output: grad_output * np.nan
    with pytest.raises(FloatingPointError, match="NaN after step 4"):
        optimizer.set_end_when(MaxIteration(9)).optimize()
    assert (optimizer.resume(), optimizer.state.steps) == (True, 3)


def test_bad_places(tmp_path):
    with pytest.raises(FileNotFoundError, match="No checkpoint in the folder"):
        start().resume(tmp_path)
    with pytest.raises(FileNotFoundError, match="absent"):
        start().resume(tmp_path / "absent")
    with pytest.raises(ValueError, match="set_checkpoint"):
        start().resume()
    with pytest.raises(ValueError, match="is not local"):
        start().set_checkpoint(EveryEpoch(), "hdfs://checkpoints")
    with pytest.raises(FileExistsError):
        start().set_checkpoint(EveryEpoch(), STORED)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": build_model(hidden=6)}, "output_size of layer 1.* is 5 in the checkpoint, but 6 here"),
        ({"model": build_model(dropout=0.5)}, "init_p of layer 4"),
        ({"model": build_model().add(nn.Tanh())}, "number of layers is 6 in the checkpoint, but 7 here"),
        ({"model": nn.Sequential().add(nn.Tanh())}, "layer 1 is Linear in the checkpoint, but Tanh here"),
        ({"method": optim.Adagrad()}, "update rule is .*Adam.* in the checkpoint, but .*Adagrad"),
        ({"count": 9}, "training samples is 10 in the checkpoint, but 9 here"),
    ],
)
def test_a_checkpoint_of_another_run_changes_nothing(options, message):
    assert_refused(STORED, message, **options)


def replacing(key, array):
    def change(header, members):
        header["arrays"][key] = {"dtype": array.dtype.name, "shape": array.shape}
        members[f"{key}.npy"] = npy(array)

    return change


def declaring_a_huge_array(header, members):
    header["arrays"]["losses"]["shape"] = [10**12]
    members["losses.npy"] = members["losses.npy"].replace(b"(7,), }" + b" " * 12, b"(1000000000000,), }")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda header, _: header.update(version=2), "format version 2"),
        (lambda header, _: header.update(format="other"), "its format is 'other'"),
        (lambda header, _: header.update(samples=10), "samples must be below 10"),
        (lambda header, _: header.update(shuffle_seed=-1), "shuffle_seed"),
        (lambda header, _: header.update(method_steps=[1.5]), "method_steps"),
        (lambda header, _: header.pop("layers"), "lacks 'layers'"),
        (lambda header, _: header["arrays"].pop("layers/5/bias/mean"), "bias/mean is missing"),
        (lambda header, _: header["arrays"].pop("generators/default"), "generators"),
        (lambda _, members: members.pop("layers/5/bias.npy"), "lacks 'layers/5/bias.npy'"),
        (replacing("layers/5/bias", np.zeros(2)), r"float64 \(2,\) in the checkpoint, but float32"),
        (replacing("layers/5/bias", np.array([print, print])), "does not hold numbers"),
        (replacing("layers/5/extra", np.zeros(2)), "extra is present"),
        (replacing("generators/3/generator", np.zeros(5, np.uint8)), "generator's state"),
        (declaring_a_huge_array, "damaged"),
    ],
)
def test_wrong_content_changes_nothing(tmp_path, change, message):
    assert_refused(altered(tmp_path / "bad.npz", change), message)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "damaged, or is no checkpoint"),
        (npy(X), "damaged, or is no checkpoint"),
        (b"\xac\xed\x00\x05sr", "Java-serialised"),
    ],
    ids=["empty", "npy", "java"],
)
def test_other_files(tmp_path, content, message):
    (tmp_path / "other").write_bytes(content)
    assert_refused(tmp_path / "other", message)


def test_damage_is_refused_unless_it_touches_nothing_that_is_read(tmp_path):
    def resumed(path):
        optimizer = start(steps=8).set_progress(False)
        optimizer.resume(path)
        return outcome(optimizer)

    whole, path, expected, refused = STORED.read_bytes(), tmp_path / "bad.npz", resumed(STORED), 0
    for place in np.random.default_rng(0).integers(len(whole), size=150):
        path.write_bytes(whole[:place])
        assert_refused(path, "damaged")
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 1 << place % 8]) + whole[place + 1 :])
        try:
            assert resumed(path) == expected
        except ValueError as error:
            assert "damaged" in str(error)
            refused += 1
    assert refused > 100
