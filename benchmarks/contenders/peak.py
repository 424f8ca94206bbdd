"""The FMA peak: whatever the case, it does OPERATIONS at the vector width that its argument gives."""

import ctypes
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import compile_library, serve

OPERATIONS = 10**9

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        flags = ["-march=native", "-fopenmp", "-ffp-contract=fast", f"-DVECTOR_BYTES={sys.argv[1]}"]
        library = ctypes.CDLL(compile_library(Path(__file__).with_suffix(".c"), folder, *flags))
    library.multiply_and_add.restype = None
    serve(lambda *_: lambda: library.multiply_and_add(ctypes.c_int64(OPERATIONS)) or [])
