"""Check this installation, or a port in any language, against the cases recorded from BigDL."""

from __future__ import annotations

import argparse
import json
import shlex
import sys
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--dump", metavar="DIR", help="write the cases to DIR/cases.json")
    mode.add_argument(
        "--run",
        dest="port",
        metavar="COMMAND",
        help="judge the port that COMMAND starts, over JSON lines on its stdin and stdout",
    )
    mode.add_argument(
        "--print-requests", action="store_true", help="print what a port would be sent, one request a line"
    )
    parser.add_argument(
        "--case",
        metavar="ID",
        nargs="+",
        action="extend",
        default=[],
        help="take only the cases with these ids",
    )
    parser.add_argument(
        "--all-failures", action="store_true", help="list every case that fails, not just each op's worst"
    )
    parser.add_argument(
        "--only", metavar="OP", nargs="+", action="extend", default=[], help="take only these ops' cases"
    )
    parser.add_argument(
        "--timeout",
        metavar="SECONDS",
        type=float,
        default=30,
        help="how long to wait for a reply (default 30)",
    )


def run(args: argparse.Namespace) -> int:
    """Return 0 if the cases pass, or have been written."""
    from .._paths import local_path
    from ..conformance import _cases, _judge
    from ..formats._atomic import atomic_write

    if not 0 < args.timeout <= 86400:
        raise ValueError(f"--timeout must be over 0 and at most 86400 seconds, not {args.timeout:g}")
    cases = _cases.load_cases([op for listed in args.only for op in listed.split(",") if op])
    if args.case:
        cases = _cases.with_ids(cases, args.case)
    if args.print_requests:
        for case in cases:
            print(json.dumps(case["request"]))
        return 0
    if args.dump is not None:
        path = Path(local_path(args.dump), "cases.json")
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path) as file:
            file.write(_cases.to_text(cases).encode("ascii"))
        print(f"wrote {len(cases)} cases to {path}")
        return 0
    if args.port is None:
        return 0 if _judge.check_installation(cases, args.timeout, args.all_failures) else 1
    if sys.platform == "win32":  # it takes the line as it is, and shlex would eat its paths' backslashes
        command = args.port.strip()
    else:
        command = shlex.split(args.port)
    if not command:
        raise ValueError("--run needs a command")
    return 0 if _judge.check_port(cases, command, args.timeout, args.all_failures) else 1
