"""Times contenders against each other, each in its own process.

A contender reads lines. To `prepare ARGUMENT...` it answers with a JSON list of numbers that sum up its first
result, or null if it lacks the case. To `time` it answers with the microseconds that one run takes.
"""

import json
import os
import re
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

Step = Callable[[], Any]
ROUNDS = 5
WARM_UP_SECONDS, TURN_SECONDS, BATCH_SECONDS = 0.01, 0.03, 0.002


def microseconds(step: Step, seconds: float = TURN_SECONDS) -> float:
    """The median over short batches, after a warm-up. A step that outlasts the whole turn runs once."""
    clock, calls = time.perf_counter, 0
    started = clock()
    while (elapsed := clock() - started) < WARM_UP_SECONDS:
        step()
        calls += 1
    if elapsed > 2 * seconds:
        return elapsed / calls * 1e6
    batch, times = range(max(1, int(BATCH_SECONDS * calls / elapsed))), []
    deadline = clock() + seconds
    while (started := clock()) < deadline:
        for _ in batch:
            step()
        times.append((clock() - started) / len(batch))
    return statistics.median(times) * 1e6


def digest(results: Iterable[Any]) -> list[float]:
    """Each result's mean, root mean square, and a mean weighted by position."""
    numbers = []
    for result in results:
        flat = np.asarray(result).ravel()
        weighted = sum(weight * flat[weight::7].sum(dtype=np.float64) for weight in range(7))
        numbers += [
            flat.mean(dtype=np.float64),
            np.square(flat).mean(dtype=np.float64) ** 0.5,
            weighted / flat.size / 3,
        ]
    return [float(number) for number in numbers]


def serve(prepare: Callable[..., Step | None]) -> None:
    """Be a contender. The step that `prepare` makes returns its results."""
    step = None
    for line in sys.stdin:
        command, *arguments = line.split()
        if command == "prepare":
            step = None  # frees the last case's memory first
            step = prepare(*arguments)
            print(json.dumps(step and digest(step())), flush=True)
        elif step:
            print(microseconds(step), flush=True)


class Contender:
    """It is suspended between its turns, so that no idle thread pool spins against the one being timed."""

    def __init__(self, process: "subprocess.Popen[str]") -> None:
        self.process = process

    def ask(self, line: str) -> Any:
        assert self.process.stdin and self.process.stdout
        self.process.send_signal(signal.SIGCONT)
        print(line, file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline()
        if not answer:
            raise RuntimeError(f"{self.process.args!r} stopped at {line!r}")
        self.process.send_signal(signal.SIGSTOP)
        return json.loads(answer)


def command_of(module: str, *arguments: str) -> list[str]:
    """The command that runs a module of `benchmarks`, such as "operations.ours"."""
    return [sys.executable, "-m", f"benchmarks.{module}", *arguments]


def python_contender(module: str, *arguments: str) -> list[str]:
    return command_of(f"contenders.{module}", *arguments)


@contextmanager
def contenders(commands: Mapping[str, Sequence[str]]) -> Iterator[dict[str, Contender]]:
    with ExitStack() as stack:
        started = {}
        for name, command in commands.items():
            process = stack.enter_context(
                subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
            )
            stack.callback(process.kill)
            started[name] = Contender(process)
        yield started


def race(
    field: Mapping[str, Contender], case: str, tolerance: float, rounds: int = ROUNDS
) -> dict[str, float]:
    """Median microseconds by contender, over interleaved rounds, once the results agree."""
    digests = {name: contender.ask(f"prepare {case}") for name, contender in field.items()}
    entered = [name for name in field if digests[name] is not None]
    expected = digests[entered[0]]
    for name in entered:
        if digests[name] and not np.allclose(digests[name], expected, rtol=tolerance, atol=tolerance):
            raise RuntimeError(f"{name} disagrees on {case}: {digests[name]}, not {expected}")
    times = [{name: field[name].ask("time") for name in entered} for _ in range(rounds)]
    return {name: statistics.median(one_round[name] for one_round in times) for name in entered}


def peak_mebibytes(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024


def compile_library(source: Path, folder: str | Path, *flags: str) -> str:
    """The path of a shared library, built from one C file."""
    library = os.path.join(folder, f"{source.stem}.so")
    command = [os.environ.get("CC", "cc"), "-O3", "-shared", "-fPIC", *flags, "-o", library, str(source)]
    # GCC can't bear the library that benchmarks.avx2 preloads.
    subprocess.run(command, check=True, env=os.environ | {"LD_PRELOAD": ""})
    return library
