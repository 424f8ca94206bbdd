"""Running a port through the cases, and the table that reports on it."""

from __future__ import annotations

import contextlib
import os
import sys
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from .._core import build_info
from ._cases import Json
from ._compare import Mismatch, worst_mismatch
from ._process import PortFailure, PortProcess, PortTimeout

# Each hang costs a whole time limit, so a port that answers nothing must not be waited for on every case.
MAX_TIMEOUTS_IN_A_ROW = 3


@dataclass
class Tally:
    """How one op did."""

    passed: int = 0
    unsupported: int = 0
    not_run: int = 0
    failures: list[Mismatch] = field(default_factory=list)

    def describe(self, all_failures: bool) -> str:
        """The op's line in the table, with its worst failure or with a line for each."""
        total = self.passed + self.unsupported + self.not_run + len(self.failures)
        if self.unsupported == total:
            return "not implemented"
        if self.not_run == total:
            return "not run"
        line = f"FAILED {len(self.failures)} of {total}" if self.failures else f"passed {self.passed}"
        line += f", {self.unsupported} not implemented" if self.unsupported else ""
        line += f", {self.not_run} not run" if self.not_run else ""
        if all_failures:
            return "\n  ".join([line, *(failure.text for failure in self.failures)])
        return line + (f"; {max(self.failures, key=lambda m: m.excess).text}" if self.failures else "")


def _judge(cases: Iterable[Json], port: PortProcess) -> dict[str, Tally]:
    """Put every case to the port. After a hang, the rest of that op's cases are left out."""
    tallies: dict[str, Tally] = defaultdict(Tally)
    hung_ops, timeouts_in_a_row = set(), 0
    with contextlib.closing(port):
        for case in cases:
            request = case["request"]
            tally = tallies[request["op"]]
            if request["op"] in hung_ops or timeouts_in_a_row == MAX_TIMEOUTS_IN_A_ROW:
                tally.not_run += 1
                continue
            try:
                reply = port.ask(request)
                timeouts_in_a_row = 0
                if reply.get("unsupported"):
                    tally.unsupported += 1
                    continue
                if "error" in reply:
                    raise PortFailure(f"the port reports {str(reply['error'])[:300]!r}")
                mismatch = worst_mismatch(case, reply.get("result"))
            except PortFailure as failure:
                if isinstance(failure, PortTimeout):
                    hung_ops.add(request["op"])
                    timeouts_in_a_row += 1
                mismatch = Mismatch(float("inf"), str(failure))
            if mismatch:
                tally.failures.append(mismatch._replace(text=f"{request['id']}: {mismatch.text}"))
            else:
                tally.passed += 1
    return dict(tallies)


def _summary(tallies: Collection[Tally]) -> str:
    passed, failed = sum(t.passed for t in tallies), sum(len(t.failures) for t in tallies)
    unsupported, not_run = sum(t.unsupported for t in tallies), sum(t.not_run for t in tallies)
    line = f"{passed} passed, {failed} failed" + (f", {unsupported} not implemented" if unsupported else "")
    return line + (f", {not_run} not run because the port hung" if not_run else "")


def _print_table(tallies: dict[str, Tally], all_failures: bool) -> None:
    width = max(map(len, tallies), default=0)
    for op in sorted(tallies):
        print(f"{op:{width}}  {tallies[op].describe(all_failures)}")


def check_port(cases: list[Json], command: list[str], timeout: float, all_failures: bool) -> bool:
    """Print a line for each op. True if nothing failed and something passed."""
    tallies = _judge(cases, PortProcess(command, timeout))
    _print_table(tallies, all_failures)
    print(f"\n{_summary(tallies.values())}")
    return any(t.passed for t in tallies.values()) and not any(t.failures for t in tallies.values())


def check_installation(cases: list[Json], timeout: float, all_failures: bool) -> bool:
    """Print a line for each instruction set, and one for each op that failed. True if none did."""
    # The child must import this very copy of the package, whatever lies in the working directory.
    script = f"import sys; sys.path[:] = sys.argv[1:]; from {__package__}._library_port import serve; serve()"
    command, healthy = [sys.executable, "-c", script, *map(str, sys.path)], True
    for isa in build_info()["isas"]:
        tallies = _judge(cases, PortProcess(command, timeout, os.environ | {"BIGDL_LITE_ISA": isa}))
        failing = {op: tally for op, tally in tallies.items() if tally.failures}
        print(f"{isa}: {_summary(tallies.values())}", flush=True)
        _print_table(failing, all_failures)
        healthy = healthy and not failing
    return healthy
