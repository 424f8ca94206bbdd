"""The compiled library against the recorded cases, and against the reference on random inputs."""

import numpy as np
import pytest
from random_requests import FAMILIES, Requests

import bigdl_lite as bl
from bigdl_lite import nn
from bigdl_lite._cli import main
from bigdl_lite.conformance import _cases, load_cases
from bigdl_lite.conformance._compare import worst_mismatch
from bigdl_lite.conformance._library_port import LibraryPort
from bigdl_lite.conformance._reference_port import ReferencePort
from bigdl_lite.conformance.reference.streams import BigDLStream, FastStream

CASES = load_cases()


def failures(cases):
    found = [(case["request"], worst_mismatch(case, LibraryPort().answer(case["request"]))) for case in cases]
    return [f"{request['id']} {request.get('module', '')}: {wrong.text}" for request, wrong in found if wrong]


@pytest.mark.parametrize("op", sorted({case["request"]["op"] for case in CASES}))
def test_library_gives_the_recorded_results(op, isa):
    assert failures(case for case in CASES if case["request"]["op"] == op) == []


def largest(value):
    if _cases.is_tensor(value):
        return max(map(abs, value["data"]), default=0)
    return max(map(largest, value.values() if isinstance(value, dict) else value), default=0)


def random_cases(family, dtype):
    """A sum's rounding error scales with its terms, for which the result's largest element stands in."""
    cases, epsilon = [], float(np.finfo(dtype).eps)
    for seed in range(6 if family == "windows" else 2):
        for request in getattr(Requests(seed, dtype), family)():
            expected = ReferencePort().answer(request)
            terms = request["self"]["data"] if request["op"] == "dot" else ()
            scale = max(1, largest(expected), np.linalg.norm(terms))
            tolerance = {"relative": 16 * epsilon, "absolute": 16 * epsilon * scale}
            cases.append({"request": request, "expected": expected, "tolerance": tolerance})
    return cases


@pytest.mark.parametrize("family", FAMILIES)
def test_library_follows_the_reference_on_random_inputs(family, dtype, each_isa):
    cases = random_cases(family, dtype)
    for isa in each_isa():
        assert failures(cases) == [], isa


@pytest.mark.parametrize("seed", [0, 1, 2**40 + 3, 2**64 - 1])
@pytest.mark.parametrize("stream", ["fast", "bigdl"])
def test_mixed_draws_follow_the_reference_stream(stream, seed, dtype, isa):
    bl.manual_seed(seed, stream=stream)
    reference, typed = (FastStream(seed), [dtype]) if stream == "fast" else (BigDLStream(seed), [])
    epsilon = np.finfo(dtype).eps
    for n in 1, 33, 16, 301:
        t = bl.Tensor(n, dtype=dtype)
        np.testing.assert_allclose(t.randn(), reference.normal(n, *typed), rtol=0, atol=32 * epsilon)
        np.testing.assert_array_equal(t.rand(), reference.uniform(n, *typed).astype(dtype))
        np.testing.assert_array_equal(t.bernoulli(0.3), reference.bernoulli(n, 0.3, *typed))
        truncated = nn.TruncatedNormal(dtype=dtype).forward([n])
        np.testing.assert_allclose(
            truncated, reference.truncated_normal(n, *typed), rtol=0, atol=32 * epsilon
        )


def test_the_command_checks_each_instruction_set(capsys):
    assert main(["conformance", "--only", "Power", "randn"]) == 0
    count = len(load_cases(["Power", "randn"]))
    expected = [f"{isa}: {count} passed, 0 failed" for isa in bl.build_info()["isas"]]
    assert capsys.readouterr().out.splitlines() == expected


def test_the_command_reports_an_installation_that_disagrees(capsys, monkeypatch):
    case = load_cases(["fill"])[0]
    case["expected"]["value"]["data"][4] = 7
    monkeypatch.setattr(_cases, "load_cases", lambda only: [case])
    assert main(["conformance"]) == 1
    assert "value[1, 1]: expected 7, got 1.5" in capsys.readouterr().out
