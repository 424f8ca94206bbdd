"""The `bigdl-lite` command. Each public module of this package is a subcommand."""

import argparse
import errno
import importlib
import io
import os
import pkgutil
import sys
from collections.abc import Sequence

import bigdl_lite
from bigdl_lite._paths import local_path

_USER_ERRORS = (
    OSError,
    ValueError,
    TypeError,
    ArithmeticError,
    MemoryError,
    NotImplementedError,
    ImportError,
)
_PATH_ARGUMENTS = {"model", "weights", "inputs", "output"}
_INTERRUPTED, _PIPE_CLOSED = 130, 141  # as a shell reports SIGINT and SIGPIPE
_READER_GONE = errno.EINVAL if os.name == "nt" else errno.EPIPE  # it has seen enough, as `head` does


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="bigdl-lite", description=bigdl_lite.__doc__)
    parser.add_argument("--version", action="version", version=f"bigdl-lite {bigdl_lite.__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for found in pkgutil.iter_modules(__path__):
        if not found.name.startswith("_"):
            command = importlib.import_module(f"{__name__}.{found.name}")
            text = command.__doc__ or ""
            subparser = commands.add_parser(found.name, help=text.partition("\n")[0], description=text)
            command.add_arguments(subparser)
            subparser.set_defaults(_command=command)
    return parser


def _parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parsed = _parser().parse_args(arguments)
    for name in _PATH_ARGUMENTS:
        if given := getattr(parsed, name, None):
            local = local_path(given) if isinstance(given, str) else list(map(local_path, given))
            setattr(parsed, name, local)
    return parsed


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command line, and return its exit code."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a file's name may lie outside the encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        try:
            parsed = _parse(arguments)
            return int(parsed._command.run(parsed))
        finally:
            print(end="", flush=True)  # at exit it would be too late to catch a failure
    except _USER_ERRORS as error:
        if isinstance(error, OSError) and error.errno == _READER_GONE and not error.filename:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes again at exit
            return _PIPE_CLOSED
        print("bigdl-lite:", " ".join(str(error).splitlines()) or type(error).__name__, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return _INTERRUPTED
