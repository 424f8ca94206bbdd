"""What surrounds the kernels: tiny calls, NumPy in and out, growth with size, and the import."""

import statistics
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

import bigdl_lite as bl
from benchmarks.harness import ROUNDS, Step, microseconds
from benchmarks.operations.cases import CASES, SHAPES
from benchmarks.operations.ours import module_step
from benchmarks.results import figure, report

MODULES = [name for name, case in CASES.items() if case.headline and name != "randn"]
TINY_CALLS = {
    "t.copy(u)": "np.copyto(a, b)",
    "t.fill(1.0)": "a.fill(1.0)",
    "t.add(u)": "np.add(a, b, a)",
    "t.mul(1.0)": "np.multiply(a, 1.0, a)",
    "t.cdiv(u, u)": "np.divide(b, b, a)",
    "t.pow(u, 1.75)": "np.power(b, 1.75, a)",
    "t.exp(u)": "np.exp(b, a)",
    "t.randn()": "rng.standard_normal(dtype=np.float32, out=a)",
    "t.sum()": "a.sum()",
    "v.addmv(0, 1, u, w)": "np.dot(b, d, c)",
    "u + u": "b + b",
    "t.view(16)": "a.reshape(16)",
    "t[1]": "a[1]",
}
MEMORY_PROBE = """
import re, sys
import bigdl_lite as bl
from bigdl_lite import nn
def peak():
    return int(re.findall(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[0])
before = peak()
x, sampler = bl.Tensor(int(sys.argv[1]), 4096).rand(), nn.GaussianSampler()
for _ in range(3):
    sampler.forward([x, x]), sampler.backward([x, x], x)
print(peak() - before)
"""
IMPORT_PROBE = "import numpy, time; t = time.perf_counter(); import {}; print(time.perf_counter() - t)"


def interleaved(*steps: Step | None) -> list[float]:
    rounds = [[microseconds(step) for step in steps if step] for _ in range(ROUNDS)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def python(code: str, *arguments: object) -> float:
    return float(subprocess.check_output([sys.executable, "-c", code, *map(str, arguments)]))


def tiny_calls() -> Iterator[list[str]]:
    arrays = {
        name: np.ones(shape, np.float32) for name, shape in zip("abcd", [(4, 4), (4, 4), 4, 4], strict=True)
    }
    names: dict[str, Any] = dict(zip("tuvw", map(bl.Tensor, arrays.values()), strict=True))
    names |= arrays | {"np": np, "rng": np.random.default_rng()}
    for pair in TINY_CALLS.items():
        ours, theirs = interleaved(*(eval(f"lambda: {code}", names) for code in pair))
        yield [" beside ".join(pair), figure(ours * 1e3), figure(theirs * 1e3), f"{theirs / ours:.2f}"]


def module_costs() -> Iterator[list[str]]:
    for case in MODULES:
        row = [case]
        for shape in SHAPES[1:]:
            steps = (module_step(case, *shape, "float32", wrap) for wrap in (bl.Tensor, np.asarray))
            tensors, arrays = interleaved(*steps)
            row.append(f"{arrays / tensors:.2f}")
        small, large = interleaved(
            *(module_step(case, rows, 4096, "float32", bl.Tensor) for rows in (2048, 20480))
        )
        yield [*row, f"{large / small:.1f}"]


def memory_and_import() -> Iterator[list[str]]:
    growth = python(MEMORY_PROBE, 20480) / python(MEMORY_PROBE, 2048)
    yield ["peak memory, 20480 rows over 2048", f"{growth:.1f}"]
    for module in ("bigdl_lite", "bigdl_lite.nn"):
        seconds = statistics.median(python(IMPORT_PROBE.format(module)) for _ in range(ROUNDS))
        yield [f"import {module} after NumPy, ms", f"{seconds * 1e3:.1f}"]


def main() -> None:
    report("tiny calls at 4x4, ns", ["bigdl_lite", "NumPy", "speed-up"], tiny_calls())
    columns = [f"arrays over Tensors, {rows}x{width}" for rows, width in SHAPES[1:]]
    report("ratios of a module's time", [*columns, "20480x4096 over 2048x4096"], module_costs())
    report("memory and import", ["measured"], memory_and_import())


if __name__ == "__main__":
    main()
