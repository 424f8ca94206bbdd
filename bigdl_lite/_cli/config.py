"""Tell a compiler, pkg-config or CMake where the C library in this package is.

For example: cc app.c $(bigdl-lite config --cflags --libs)
"""

import argparse
import os
import shlex
import sys
from pathlib import Path

import bigdl_lite

_OPTIONS = {
    "--cflags": "the flags that find bigdl_lite.h",
    "--libs": "the flags that link the library and find it later",
    "--static": "with --libs, link the library into the program, which then needs nothing from this package",
    "--pkgconfigdir": "the folder for PKG_CONFIG_PATH",
    "--cmakedir": "the folder for CMake's bigdl_lite_DIR",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for option, text in _OPTIONS.items():
        parser.add_argument(option, action="store_true", help=text)


def run(args: argparse.Namespace) -> int:
    if (args.cflags or args.libs) + args.pkgconfigdir + args.cmakedir != 1:
        raise ValueError("config needs --cflags, --libs or both; or else --pkgconfigdir or --cmakedir alone")
    include = Path(bigdl_lite.get_include()).resolve()
    folder = include.with_name("lib")
    if args.pkgconfigdir or args.cmakedir:
        _print_paths((folder / ("pkgconfig" if args.pkgconfigdir else "cmake/bigdl_lite")).as_posix())
        return 0
    flags = [f"-I{include.as_posix()}"] if args.cflags else []
    if args.libs and args.static:
        flags += [(folder / "libbigdl_lite.a").as_posix(), *_recorded_flags(folder, "Libs.private")]
    elif args.libs:
        flags += _recorded_flags(folder, "Libs")
    _print_paths(shlex.join(flags))
    return 0


def _print_paths(text: str) -> None:
    """In the file system's encoding, whatever stdout's is, since another program will open them."""
    sys.stdout.buffer.write(os.fsencode(text + "\n"))


def _recorded_flags(folder: Path, field: str) -> list[str]:
    """The flags depend on the system and on OpenMP, so they come from the file that the build wrote."""
    lines = (folder / "pkgconfig" / "bigdl_lite.pc").read_text(encoding="utf-8").splitlines()
    fields = dict(line.split(":", 1) for line in lines if ":" in line)
    return [flag.replace("${libdir}", folder.as_posix()) for flag in shlex.split(fields[field])]
