"""Measure the conformance cases: plant faults in the reference, and count those that the cases catch.

    python tools/mutate_reference.py [--seed N] [--count N] [--verbose]

Each fault is one small edit, sampled from all that tools/mutations.py can make. It changes a result if a case
fails, or if it moves the answer to one of many fresh random requests beyond tolerance. It is caught if a case
fails. The status is 1 if under 95% of those that change a result are caught.
"""

from __future__ import annotations

import argparse
import collections
import contextlib
import pickle
import random
import resource
import signal
import sys
import warnings
from collections.abc import Iterator
from types import FrameType
from typing import Any

from fresh_requests import fresh_cases
from mutations import FOLDER, Mutation, all_mutations, port_with

from bigdl_lite.conformance import load_cases
from bigdl_lite.conformance._cases import Json, encode
from bigdl_lite.conformance._compare import worst_mismatch

TARGET = 0.95
_MOST_BYTES, _MOST_SECONDS = 4 << 30, 5
Place = tuple[str, int | str]


@contextlib.contextmanager
def _tracing(places: set[Place], classes: set[type]) -> Iterator[None]:
    def on_line(frame: FrameType, *_: Any) -> Any:
        places.add((frame.f_code.co_filename, frame.f_lineno))
        return on_line

    def on_call(frame: FrameType, *_: Any) -> Any:
        is_ours = frame.f_code.co_filename.startswith(folder)
        if is_ours or frame.f_code.co_name == "__init__":  # a dataclass's has no file
            classes.update(type(frame.f_locals.get("self")).__mro__)
        return on_line if is_ours else None

    folder, before = str(FOLDER), sys.gettrace()
    sys.settrace(on_call)
    try:
        yield
    finally:
        sys.settrace(before)


class Suite:
    """Cases, by the lines and classes of the reference that each uses."""

    def __init__(self, cases: list[Json]) -> None:
        self.cases, self.by_place = cases, collections.defaultdict[Place, set[int]](set)
        port = port_with(None)
        for i, case in enumerate(cases):
            places, classes = set[Place](), set[type]()
            with _tracing(places, classes):
                result = port.run(case["request"])
            if not _passes(case, result):
                raise SystemExit(f"{case['request']['id']} fails with no fault")
            case["faultless"] = pickle.dumps(result)
            places |= {(f"{FOLDER / each.__module__.split('.')[-1]}.py", each.__name__) for each in classes}
            for place in places:
                self.by_place[place].add(i)

    def reaching(self, mutation: Mutation) -> list[Json]:
        """The cases that the edit can affect."""
        users = (self.by_place[str(mutation.path), each] for each in mutation.scope)
        return [self.cases[i] for i in sorted(set[int]().union(*users))] if mutation.scope else self.cases


def _passes(case: Json, result: Any) -> bool:
    if pickle.dumps(result) == case.get("faultless"):  # far quicker than spelling the numbers
        return True
    return not worst_mismatch(case, encode(result, case["request"]["dtype"]))


@contextlib.contextmanager
def _time_limit() -> Iterator[None]:
    """A fault may make a loop endless. It counts this process's own time, whatever else the machine runs."""

    def expire(*_: object) -> None:
        raise TimeoutError

    signal.signal(signal.SIGPROF, expire)
    signal.setitimer(signal.ITIMER_PROF, _MOST_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def first_failure(port: Any, cases: list[Json]) -> tuple[str, str] | None:
    """Whether it is "wrong" or a "crash", and the id. A crash counts only if no answer is wrong."""
    crash = None
    for case in cases:
        try:
            with _time_limit():
                result = port.run(case["request"])
            if not _passes(case, result):
                return "wrong", case["request"]["id"]
        except (TimeoutError, MemoryError):
            return "crash", case["request"]["id"]
        except Exception:
            crash = crash or ("crash", case["request"]["id"])
    return crash


def outcome(mutation: Mutation, kit: Suite, fresh: Suite) -> tuple[str, str]:
    """What became of a fault, and the request that shows it."""
    try:
        port = port_with(mutation)
    except Exception:
        return "caught crash", "import"
    for verdict, suite in ("caught", kit), ("missed", fresh):
        if failure := first_failure(port, suite.reaching(mutation)):
            return f"{verdict} {failure[0]}", failure[1]
    return "unchanged", ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seed", type=int, default=0, help="chooses the faults and the fresh requests")
    parser.add_argument("--count", type=int, default=1000, help="how many faults to plant")
    parser.add_argument("--requests", type=int, default=30, help="fresh requests for each class")
    parser.add_argument("--verbose", action="store_true", help="also list the faults that change nothing")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    resource.setrlimit(resource.RLIMIT_DATA, (_MOST_BYTES, resource.getrlimit(resource.RLIMIT_DATA)[1]))
    kit, fresh = Suite(load_cases()), Suite(list(fresh_cases(args.seed, args.requests)))
    possible = all_mutations()
    sample = random.Random(args.seed).sample(possible, min(args.count, len(possible)))
    print(
        f"{len(sample)} of {len(possible)} faults, {len(kit.cases)} cases, {len(fresh.cases)} fresh requests"
    )
    tally = collections.Counter[str]()
    for mutation in sorted(sample):
        verdict, witness = outcome(mutation, kit, fresh)
        tally[verdict] += 1
        if verdict.startswith("missed") or (args.verbose and verdict == "unchanged"):
            print(f"{verdict}: {mutation}  {witness}", flush=True)
    print(", ".join(f"{count} {verdict}" for verdict, count in sorted(tally.items())))
    shares = []
    for title, ways in ("that change a result", ("wrong", "crash")), ("that give a wrong answer", ("wrong",)):
        caught, missed = (sum(tally[f"{verdict} {way}"] for way in ways) for verdict in ("caught", "missed"))
        shares.append(caught / max(caught + missed, 1))
        print(f"of the faults {title}: caught {caught} of {caught + missed}, {shares[-1]:.1%}")
    return int(min(shares) < TARGET)


if __name__ == "__main__":
    sys.exit(main())
