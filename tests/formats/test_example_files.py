"""A file of each layer's example, as each release of the real BigDL wrote it."""

import json
import zipfile

import numpy as np
import pytest
from catalog.example import ONLY_OURS
from catalog.examples import EXAMPLES
from example_files import archive_of, built_by_us
from model_files import WRITERS

import bigdl_lite as bl
from bigdl_lite.conformance._cases import decode, encode
from bigdl_lite.conformance._compare import worst_mismatch
from bigdl_lite.conformance._library_port import LibraryPort


def stems(version, suffix=".model"):
    with zipfile.ZipFile(archive_of(version)) as archive:
        return [name.removesuffix(suffix) for name in archive.namelist() if name.endswith(suffix)]


BY_STEM = {f"{each.op}-{each.name}-{dtype}": each for each in EXAMPLES for dtype in each.recorded_types}
WITHOUT_WEIGHTS = {("0.4.0", "Maxout-example-float32"), ("0.4.0", "Maxout-example-float64")}
FILES = sorted({(version, stem) for version in WRITERS for stem in stems(version)} - WITHOUT_WEIGHTS)


@pytest.mark.parametrize("version", WRITERS)
def test_each_release_wrote_every_layer_that_it_has(version):
    bigdls = {each.op for each in EXAMPLES if not each.defined}
    lacking = bigdls - {BY_STEM[stem].op for stem in stems(version)}
    assert lacking <= {BY_STEM[stem].op for stem in stems(version, ".refused")}, "run: make record"
    assert version == "0.4.0" or lacking == {"Gemm"}


@pytest.mark.parametrize(("version", "stem"), FILES)
def test_it_is_the_example_and_gives_bigdls_output(version, stem, tmp_path):
    with zipfile.ZipFile(archive_of(version)) as archive:
        model, recorded = bl.load(archive.extract(f"{stem}.model", tmp_path)), archive.read(f"{stem}.json")
    request, reply = json.loads(recorded).values()
    example, x = BY_STEM[stem], decode(request["steps"][0]["input"], request["dtype"])
    if example.corrected == ONLY_OURS:
        return
    built = built_by_us(request)
    for ours, theirs in zip(built.get_weights(), model.get_weights(), strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=True)
    has_other_axis = version == "2.3.0" and example.op in ("SoftMax", "Attention", "Transformer")
    assert model == built or has_other_axis or hasattr(model, "kernel")  # BigDL normalises that

    bl.manual_seed(request["seed"], "bigdl")
    result = {"steps": [{"output": model.evaluate().forward(x)}]}
    expected = LibraryPort().answer(request) if example.corrected else reply["result"]
    tolerance = dict.fromkeys(
        ("relative", "absolute"), max(64 * np.finfo(request["dtype"]).eps, example.slack)
    )
    case = {"request": request, "expected": {"steps": expected["steps"]}, "tolerance": tolerance}
    assert worst_mismatch(case, encode(result, request["dtype"])) is None


@pytest.mark.parametrize(("version", "stem"), sorted(WITHOUT_WEIGHTS))
def test_a_file_that_bigdl_wrote_without_its_weights_is_refused(version, stem, tmp_path):
    with zipfile.ZipFile(archive_of(version)) as archive, pytest.raises(ValueError, match="the file gives 0"):
        bl.load(archive.extract(f"{stem}.model", tmp_path))
