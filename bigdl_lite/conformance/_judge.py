"""Running a port through the cases, and the table that reports on it."""

from __future__ import annotations

import contextlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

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

    def describe(self) -> str:
        """The op's line in the table."""
        total = self.passed + self.unsupported + self.not_run + len(self.failures)
        if self.unsupported == total:
            return "not implemented"
        if self.not_run == total:
            return "not run"
        line = f"FAILED {len(self.failures)} of {total}" if self.failures else f"passed {self.passed}"
        line += f", {self.unsupported} not implemented" if self.unsupported else ""
        line += f", {self.not_run} not run" if self.not_run else ""
        return line + (f"; {max(self.failures, key=lambda m: m.excess).text}" if self.failures else "")


def judge(cases: Iterable[Json], port: PortProcess) -> dict[str, Tally]:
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


def summary(tallies: dict[str, Tally]) -> str:
    """The totals, in a line."""
    passed, failed = sum(t.passed for t in tallies.values()), sum(len(t.failures) for t in tallies.values())
    line = f"{passed} passed, {failed} failed, {sum(t.unsupported for t in tallies.values())} not implemented"
    not_run = sum(t.not_run for t in tallies.values())
    return line + (f", {not_run} not run because the port hung" if not_run else "")


def table(tallies: dict[str, Tally]) -> list[str]:
    """One line an op, in alphabetical order."""
    width = max(map(len, tallies), default=0)
    return [f"{op:{width}}  {tallies[op].describe()}" for op in sorted(tallies)]
