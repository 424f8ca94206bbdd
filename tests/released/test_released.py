"""Programs written against a release keep working, and its files keep opening. Never regenerate these."""

import json
from pathlib import Path

import numpy as np
import pytest
from public_names import public_names
from stored_models import X, tied_run, with_our_attributes

import bigdl_lite as bl
from bigdl_lite import nn
from bigdl_lite.conformance import load_cases
from bigdl_lite.conformance._compare import worst_mismatch
from bigdl_lite.conformance._library_port import LibraryPort

FIRST = Path(__file__).with_name("0.1.0")
OUTPUTS = dict(np.load(FIRST / "outputs.npz"))


@pytest.mark.parametrize(
    "listing", sorted(FIRST.parent.glob("*/names.txt")), ids=lambda path: path.parent.name
)
def test_every_released_name_and_signature_is_still_there(listing):
    gone = set(listing.read_text().splitlines()) - set(public_names())
    # An enum's signature is Python's own, and differs between its versions.
    assert {line for line in gone if not line.startswith("bigdl_lite.nn.VariableFormat ")} == set()


@pytest.mark.parametrize("files", [["whole.model"], ["split.model", "split.bin"]])
def test_model_files_with_our_attributes(files):
    model, built = bl.load(*(FIRST / name for name in files)), with_our_attributes()
    assert model == built and repr(model) == repr(built)
    for ours, theirs in zip(model.flattened_layers(), built.flattened_layers(), strict=True):
        assert (ours.scale_w, ours.scale_b) == (theirs.scale_w, theirs.scale_b)
    assert len({id(layer) for layer in model.layers if isinstance(layer, nn.Linear)}) == 1
    output, noise = model.evaluate().forward([X, np.array([2, 3])])
    np.testing.assert_allclose(output, OUTPUTS["model_file"], rtol=1e-5)
    assert (noise.shape, noise.dtype) == ((2, 3), np.float64)


def test_a_checkpoint_of_tied_layers_and_of_layers_that_it_did_not_list():
    model, optimizer = tied_run(seed=2)
    assert optimizer.resume(FIRST / "tied-checkpoint.npz")
    np.testing.assert_allclose(model.predict(X), OUTPUTS["checkpoint"], rtol=1e-5, atol=1e-6)
    optimizer.set_end_when(bl.optim.MaxEpoch(3)).optimize()
    assert optimizer.state.steps == 6


def test_conformance_cases():
    present = {case["request"]["id"]: case["request"] for case in load_cases()}
    for case in json.loads((FIRST / "cases.json").read_text())["cases"]:
        assert present[case["request"]["id"]] == case["request"]
        assert worst_mismatch(case, LibraryPort().answer(case["request"])) is None
