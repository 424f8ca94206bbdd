"""Builds the C library and the extension that drives it."""

import os
import platform
import re
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError, LinkError

HEADER = Path("include/bigdl_lite.h")
INCLUDE_DIRS = ["include", "csrc"]

# Results must not depend on what the compiler chooses to fuse, so no contraction and no fast maths.
C_FLAGS = ["-std=c11", "-O3", "-g0", "-ffp-contract=off", "-fno-math-errno", "-fvisibility=hidden"]
ISA_FLAGS = {"baseline": []} | (
    {"avx2": ["-mavx2", "-mfma"], "avx512": ["-mavx512f", "-mavx512dq", "-mavx512bw", "-mavx512vl", "-mfma"]}
    if platform.machine() == "x86_64"
    else {}
)


class Unit(NamedTuple):
    """One run of the compiler."""

    source: Path
    variant: str
    flags: list[str]


def library_units() -> list[Unit]:
    """Each kernel file once for each instruction set and float type, and every other file once."""
    units = []
    for source in sorted(Path("csrc").glob("*/*.c")):
        if source.parent.name != "kernels":
            units.append(Unit(source, "common", []))
            continue
        for isa, flags in ISA_FLAGS.items():
            for bits in (32, 64):
                units.append(
                    Unit(source, f"{isa}_{bits}", [*flags, f"-DBDL_ISA={isa}", f"-DBDL_BITS={bits}"])
                )
    return units


def version() -> str:
    return ".".join(re.findall(r"#define BDL_VERSION_[A-Z]+ (\d+)", HEADER.read_text()))


class BuildWithLibrary(build_ext):  # type: ignore[misc]
    def openmp_flags(self) -> list[str]:
        """Without OpenMP, everything builds and runs on one thread."""
        with tempfile.TemporaryDirectory() as folder:
            probe = Path(folder, "probe.c")
            probe.write_text("#include <omp.h>\nint main(void) { return !omp_get_max_threads(); }\n")
            try:
                objects = self.compiler.compile([str(probe)], folder, extra_postargs=["-fopenmp"])
                self.compiler.link_executable(objects, "probe", folder, extra_postargs=["-fopenmp"])
            except (CompileError, LinkError):
                self.warn("this compiler has no OpenMP, so bigdl_lite will run on one thread")
                return []
        return ["-fopenmp"]

    def compile_library(self, flags: list[str]) -> list[str]:
        newest_header = max(path.stat().st_mtime for path in [HEADER, *Path("csrc").glob("*/*.h")])

        def compile_unit(unit: Unit) -> str:
            folder = os.path.join(self.build_temp, unit.variant)
            (target,) = self.compiler.object_filenames([str(unit.source)], output_dir=folder)
            changed = max(newest_header, unit.source.stat().st_mtime)
            if self.force or not os.path.exists(target) or os.path.getmtime(target) < changed:
                self.compiler.compile(
                    [str(unit.source)], folder, include_dirs=INCLUDE_DIRS, extra_postargs=flags + unit.flags
                )
            return str(target)

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return list(pool.map(compile_unit, library_units()))

    def build_extension(self, extension: Extension) -> None:
        openmp = self.openmp_flags()
        extension.extra_objects = self.compile_library(C_FLAGS + openmp)
        extension.depends = [*extension.depends, *extension.extra_objects]
        extension.extra_compile_args = ["-O2", "-g0", *openmp]
        extension.extra_link_args = openmp
        super().build_extension(extension)

    def package_folder(self) -> Path:
        return Path(self.get_ext_fullpath(CORE.name)).parent

    def link_library(self, objects: list[str], flags: list[str]) -> None:
        """The extension's objects again, as a library for C programs. A wheel can't hold links to it."""
        name = f"libbigdl_lite.so.{version().partition('.')[0]}"
        # Python's own link command would add its library folder to the search path.
        command = [*self.compiler.linker_exe, "-shared", "-s", f"-Wl,-soname,{name}", *objects, *flags]
        (self.package_folder() / "lib").mkdir(exist_ok=True)
        self.spawn([*command, "-pthread", "-lm", "-o", str(self.package_folder() / "lib" / name)])

    def run(self) -> None:
        super().run()
        (extension,) = self.extensions
        self.link_library(extension.extra_objects, extension.extra_link_args)
        shutil.copytree(HEADER.parent, self.package_folder() / "include", dirs_exist_ok=True)


CORE = Extension(
    "bigdl_lite._core",
    ["bigdl_lite/_core.pyx"],
    include_dirs=[*INCLUDE_DIRS, numpy.get_include()],
    define_macros=[("NPY_NO_DEPRECATED_API", "NPY_1_7_API_VERSION")],
    libraries=["m"],
)

setup(version=version(), ext_modules=cythonize([CORE]), cmdclass={"build_ext": BuildWithLibrary})
