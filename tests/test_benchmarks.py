"""The benchmarks still start. They need no peer for that, and nothing here is timed."""

import importlib
import math
import os
import pkgutil

import pytest

import benchmarks
from benchmarks.__main__ import RUNS
from benchmarks.harness import command_of, contenders

pytestmark = pytest.mark.unix


def program(name):
    module = importlib.import_module(f"benchmarks.{name}")
    return importlib.import_module(f"benchmarks.{name}.__main__") if hasattr(module, "__path__") else module


def test_every_benchmark_imports_and_is_among_the_runs():
    tools = {
        "__main__",
        "avx2",
        "charts",
        "contenders",
        "data",
        "harness",
        "models",
        "publish",
        "results",
        "show",
    }
    assert {found.name for found in pkgutil.iter_modules(benchmarks.__path__)} - tools == set(RUNS)
    for name in RUNS:
        assert program(name).__doc__


@pytest.mark.parametrize(
    ("contender", "case"),
    [
        ("operations.ours", "Add 16 64 float32"),
        ("products bigdl_lite", "3x4x5 NT"),
        ("small_networks.ours", "predict"),
        ("sweep.side ours", "Tanh"),
        ("contenders.network compiled", "predict LSTM 1"),
    ],
)
def test_our_contender_answers(contender, case, monkeypatch):
    monkeypatch.chdir(os.path.dirname(benchmarks.__path__[0]))
    with contenders({"ours": command_of(*contender.split())}) as field:
        digest = field["ours"].ask(f"prepare {case}")
    assert digest and all(map(math.isfinite, digest))
