"""Programs written against a release keep working, and its files keep opening. Never regenerate these."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
import stored_models
from public_names import all_names, public_names
from stored_models import IMAGES, STEPS, X, tied_run, with_our_attributes

import bigdl_lite as bl
from bigdl_lite import nn
from bigdl_lite.conformance import load_cases
from bigdl_lite.conformance._compare import worst_mismatch
from bigdl_lite.conformance._library_port import LibraryPort

FIRST, SECOND = RELEASES = [Path(__file__).with_name(commit) for commit in ("004666e", "46ddd9a")]
# These two releases' lists also have names that their manuals did not show.
NEVER_SHOWN = re.compile(
    r"""bigdl_lite\.(
        (nn|optim)\.(?!ops\.)[a-z_]+\.\w+  # the file that held a class
        | nn\.(InitializationMethod|Node|VariableFormat)(\.\w+)?
        | nn\.Dropout\.set_p
        | nn\.Module\.(is_with_weights|predict_class_local)
        | optim\.Trigger
    )""",
    re.VERBOSE,
)


def assert_stored_output(actual, release, name):
    with np.load(release / "outputs.npz") as outputs:
        np.testing.assert_allclose(actual, outputs[name], rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_every_released_name_and_signature_is_still_there(release):
    lines = (release / "names.txt").read_text().splitlines()
    shown = {line for line in lines if not NEVER_SHOWN.fullmatch(line.split()[0])}
    assert shown - set(all_names()) == set()


def test_the_next_release_pins_only_what_the_manual_shows(monkeypatch):
    monkeypatch.setattr(nn.Linear, "not_in_the_manual", lambda self, size: None, raising=False)
    unpinned = set(all_names()) - set(pinned := public_names())
    assert "bigdl_lite.nn.Linear.not_in_the_manual takes 1: size" in unpinned
    assert {"bigdl_lite.compile", "bigdl_lite.nn.Linear takes 0: input_size", "op add"} <= set(pinned)
    assert all(line.startswith("bigdl_lite.") and ".h:" not in line for line in unpinned)


@pytest.mark.parametrize("files", [["whole.model"], ["split.model", "split.bin"]])
def test_model_files_with_our_attributes(files):
    model, built = bl.load(*(FIRST / name for name in files)), with_our_attributes()
    assert model == built and repr(model) == repr(built)
    for ours, theirs in zip(model.flattened_layers(), built.flattened_layers(), strict=True):
        assert (ours.scale_w, ours.scale_b) == (theirs.scale_w, theirs.scale_b)
    assert len({id(layer) for layer in model.layers if isinstance(layer, nn.Linear)}) == 1
    output, noise = model.evaluate().forward([X, np.array([2, 3])])
    assert_stored_output(output, FIRST, "model_file")
    assert (noise.shape, noise.dtype) == ((2, 3), np.float64)


def test_a_checkpoint_of_tied_layers_and_of_layers_that_it_did_not_list():
    model, optimizer = tied_run(seed=2)
    assert optimizer.resume(FIRST / "tied-checkpoint.npz")
    assert_stored_output(model.predict(X), FIRST, "checkpoint")
    optimizer.set_end_when(bl.optim.MaxEpoch(3)).optimize()
    assert optimizer.state.steps == 6


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_conformance_cases(release):
    present = {case["request"]["id"]: case["request"] for case in load_cases()}
    for case in json.loads((release / "cases.json").read_text())["cases"]:
        assert present[case["request"]["id"]] == case["request"]
        assert worst_mismatch(case, LibraryPort().answer(case["request"])) is None


@pytest.mark.parametrize("files", [["whole.model"], ["split.model", "split.bin"]])
def test_model_files_with_ties_cells_and_stops(files):
    model = bl.load(*(SECOND / name for name in files))
    assert_stored_output(model.predict(STEPS), SECOND, "model_file")
    down, up = (
        layer for layer in model.flattened_layers() if repr(layer) in ("Linear(4, 2)", "Linear(2, 4)")
    )
    assert np.shares_memory(down.weight.numpy(), up.weight.numpy())
    assert repr(model.layers[-1]) == "SoftMax(pos=-1)"


def test_a_model_file_with_keras_marks():
    from bigdl.dllib.net import Net

    model = Net.load(str(SECOND / "keras.model"))
    assert [layer.name() for layer in model.layers] == ["encoder", "head"]
    assert_stored_output(model.value.predict(STEPS), SECOND, "keras")


@pytest.mark.parametrize("name", ["exported.bdl", "compiled.bdl"])
def test_bdl_files_of_version_2(name):
    assert_stored_output(bl.Predictor.load(SECOND / name).predict(IMAGES), SECOND, "bdl")


def test_a_checkpoint_with_a_plateau_and_lbfgs():
    model, optimizer = stored_models.run_of_two_rules(seed=2)
    assert optimizer.resume(SECOND / "checkpoint.npz")
    assert_stored_output(model.predict(X), SECOND, "checkpoint")
    assert [validation.epochs for validation in optimizer.validation_history] == [1, 2, 3]
    optimizer.set_end_when(bl.optim.MaxEpoch(5)).optimize()
    assert_stored_output(model.predict(X), SECOND, "resumed")


def test_a_rule_file_of_version_1():
    from bigdl.optim.optimizer import OptimMethod

    halfway = stored_models.trained_by_a_bigdl_rule(stored_models.bigdl_rule(), 3)
    model = stored_models.trained_by_a_bigdl_rule(OptimMethod.load(str(SECOND / "rule")), 3, halfway)
    assert_stored_output(model.value.predict(X), SECOND, "rule")


def test_spark_stages_of_version_1(sc):
    from bigdl_lite.spark import NNClassifier, NNClassifierModel

    frame = stored_models.labelled_frame(sc)
    stored = NNClassifierModel.load(str(SECOND / "classifier-model"))
    for fitted in stored, NNClassifier.load(str(SECOND / "classifier")).fit(frame):
        assert_stored_output(fitted.model.predict(X), SECOND, "stage")
        assert_stored_output([row["class"] for row in fitted.transform(frame).collect()], SECOND, "classes")
