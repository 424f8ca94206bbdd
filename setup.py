"""Builds the C library by csrc/library.mk, links it into the extension, and ships it for C programs too."""

import os
import re
import shlex
import shutil
import tempfile
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError, LinkError

HEADER = Path("include/bigdl_lite.h")
VERSION = ".".join(re.findall(r"#define BDL_VERSION_[A-Z]+ (\d+)", HEADER.read_text()))
SONAME = f"libbigdl_lite.so.{VERSION.partition('.')[0]}"
C_BUILD = Path("build/c")  # shared with `make lib`, so the kernels are compiled once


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

    def build_extension(self, extension: Extension) -> None:
        openmp = self.openmp_flags()
        settings = {"CC": shlex.join(self.compiler.linker_exe), "OPENMP": "".join(openmp), "C_BUILD": C_BUILD}
        make = ["make", "-s", "-f", "csrc/library.mk", f"-j{os.cpu_count() or 1}", "lib"]
        self.spawn(make + [f"{name}={value}" for name, value in settings.items()])
        extension.extra_objects = [str(C_BUILD / "libbigdl_lite.a")]
        extension.depends = [*extension.depends, *extension.extra_objects]
        extension.extra_compile_args = ["-O2", "-g0", *openmp]
        # Its copy of the library stays private, apart from any that a user's extension links.
        extension.extra_link_args = [*openmp, "-Wl,--exclude-libs,libbigdl_lite.a"]
        super().build_extension(extension)

    def run(self) -> None:
        super().run()
        package = Path(self.get_ext_fullpath(CORE.name)).parent
        shutil.copytree(HEADER.parent, package / "include", dirs_exist_ok=True)
        (package / "lib").mkdir(exist_ok=True)
        self.copy_file(str(C_BUILD / SONAME), str(package / "lib" / SONAME))  # a wheel can't hold links


CORE = Extension(
    "bigdl_lite._core",
    ["bigdl_lite/_core.pyx"],
    include_dirs=["include", "csrc", numpy.get_include()],
    define_macros=[("NPY_NO_DEPRECATED_API", "NPY_1_7_API_VERSION")],
    libraries=["m"],
)

setup(version=VERSION, ext_modules=cythonize([CORE]), cmdclass={"build_ext": BuildWithLibrary})
