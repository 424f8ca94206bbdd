"""Runs a benchmark with every contender held to AVX2: `python -m benchmarks.avx2 real_networks`."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import command_of, compile_library

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        preloaded = {"LD_PRELOAD": compile_library(Path(__file__).with_name("without_avx512.c"), folder)}
        command = command_of(*sys.argv[1:])
        sys.exit(subprocess.run(command, env=os.environ | preloaded).returncode)
