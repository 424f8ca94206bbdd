"""Print the compiler flags for the C library in this package.

For example: cc app.c $(bigdl-lite config --cflags --libs)
"""

import argparse
import shlex
from pathlib import Path

import bigdl_lite


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--cflags", action="store_true", help="the flags that find bigdl_lite.h")
    parser.add_argument(
        "--libs", action="store_true", help="the flags that link the library and find it later"
    )


def run(args: argparse.Namespace) -> int:
    if not args.cflags and not args.libs:
        raise ValueError("config needs --cflags, --libs or both")
    include = Path(bigdl_lite.get_include()).resolve()
    folder = include.with_name("lib")
    library = folder / f"libbigdl_lite.so.{bigdl_lite.__version__.partition('.')[0]}"
    flags = [f"-I{include}"] if args.cflags else []
    if args.libs:
        flags += [f"-L{folder}", f"-l:{library.name}", f"-Wl,-rpath,{folder}"]
    print(shlex.join(flags))
    return 0
