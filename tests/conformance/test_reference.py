"""The NumPy reference against the real BigDL's answers, and against calculus where we correct BigDL."""

import ast
import json
import re
import sys
from pathlib import Path

import numpy as np
import pytest

from bigdl_lite.conformance import load_cases, reference
from bigdl_lite.conformance._cases import FOLDER, decode, encode, to_text
from bigdl_lite.conformance._compare import worst_mismatch
from bigdl_lite.conformance._reference_port import ReferencePort
from bigdl_lite.conformance.reference import streams

CASES = load_cases()
CORRECTED = [case for case in CASES if case["origin"] == "corrected"]


def named(cases):
    return pytest.mark.parametrize("case", cases, ids=[case["request"]["id"] for case in cases])


@named(CASES)
def test_reference_gives_the_expected_result(case):
    assert worst_mismatch(case, ReferencePort().answer(case["request"])) is None


@named(CORRECTED)
def test_a_correction_has_a_reason_and_differs_from_bigdl(case):
    assert case["reason"]
    assert "error" in case["bigdl"] or worst_mismatch(case, case["bigdl"])


def arrays(value):
    return [leaf for item in value for leaf in arrays(item)] if isinstance(value, list) else [value]


def has_corrected_gradients(case):
    request = case["request"]
    differentiable = request["id"] != "Sqrt/at-zero/float64"
    return (
        request["dtype"] == "float64" and "grad_output" in request.get("steps", [{}])[-1] and differentiable
    )


@named(list(filter(has_corrected_gradients, CORRECTED)))
def test_corrected_gradients_are_the_derivatives_of_the_outputs(case):
    """A corrected case's numbers come from the reference, so they need a witness other than its backward."""
    request, expected = decode(case["request"], "float64"), decode(case["expected"], "float64")
    backward = [i for i, step in enumerate(request["steps"]) if "grad_output" in step]

    def objective():
        steps = decode(ReferencePort().answer(encode(request, "float64")), "float64")["steps"]
        return sum(np.vdot(steps[i]["output"], request["steps"][i]["grad_output"]) for i in backward)

    # A penalty, a scale or freezing changes the weights' gradients on purpose. A sparse input has none.
    is_plain = not re.search("egularizer|scale_[wb]|frozen", json.dumps(case["request"]["module"]))
    pairs = [(request["weights"], expected["grad_weights"])] * is_plain + [
        (request["steps"][i]["input"], expected["steps"][i]["grad_input"])
        for i in backward
        if not request["steps"][i].get("sparse")
    ]
    if request["op"] == "MaskedSelect":  # nor has a mask
        pairs = [(x[:1], gradient[:1]) for x, gradient in pairs]
    for variable, gradient in zip(*(arrays([pair[i] for pair in pairs]) for i in (0, 1)), strict=True):
        direction = np.random.default_rng(0).uniform(0.5, 1, variable.shape)
        variable += 1e-6 * direction
        above = objective()
        variable -= 2e-6 * direction
        below = objective()
        variable += 1e-6 * direction
        assert (above - below) / 2e-6 == pytest.approx(np.vdot(gradient, direction), abs=1e-6)


def test_philox_gives_the_known_answers_of_random123():
    assert streams.philox([0] * 4, [0] * 2) == [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]
    pi = [0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344], [0xA4093822, 0x299F31D0]
    assert streams.philox(*pi) == [0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1]


def test_the_reference_imports_only_itself_numpy_and_the_standard_library():
    imported = set()
    for path in Path(reference.__file__).parent.glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                imported |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and node.level != 1:
                imported.add("." * node.level + (node.module or ""))
    assert {name.split(".")[0] for name in imported} - sys.stdlib_module_names == {"numpy"}


def test_the_case_files_are_small_strict_json_with_unique_ids():
    paths = list(FOLDER.glob("*.json"))
    assert sum(path.stat().st_size for path in paths) < 8_000_000
    for path in paths:
        text = path.read_text()
        assert text == to_text(json.loads(text, parse_constant=pytest.fail)["cases"])
    assert len({case["request"]["id"] for case in CASES}) == len(CASES) > 700
