"""Has csrc/library.mk put the C library in the package, and builds the extensions."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import PlatformError

HEADER = Path("include/bigdl_lite.h").read_text(encoding="utf-8")
VERSION = ".".join(re.findall(r"#define BDL_VERSION_[A-Z]+ (\d+)", HEADER))


class BuildWithLibrary(build_ext):  # type: ignore[misc]
    def finalize_options(self) -> None:
        super().finalize_options()
        self.include_dirs.append(numpy.get_include())  # last, so that a cross build can give the target's

    def make(self, *arguments: str) -> str:
        if not shutil.which("make"):
            raise PlatformError("building bigdl_lite needs GNU make; docs/platforms.md says where to get it")
        compiler = shlex.join(self.compiler.linker_exe)
        command = ["make", "-s", "--no-print-directory", "-f", "csrc/library.mk", f"CC={compiler}"]
        return subprocess.check_output([*command, *arguments], text=True, env=os.environ | {"MAKEFLAGS": ""})

    def install_library(self) -> None:
        package = Path(self.get_ext_fullpath(CORE.name)).parent
        self.make(f"-j{os.cpu_count() or 1}", "c-package", f"DESTDIR={package.as_posix()}")

    def build_extension(self, extension: Extension) -> None:
        compile_flags, link_flags = map(str.split, self.make("c-extension-flags").splitlines())
        if extension.name == CORE.name and "-fopenmp" not in compile_flags:
            self.warn("this compiler has no OpenMP, so bigdl_lite will run on one thread")
        extension.extra_compile_args = ["-O2", "-g0"]
        if extension.name == CORE.name:
            self.install_library()
            extension.extra_compile_args += compile_flags
            extension.extra_link_args = link_flags
        elif self.get_ext_filename(extension.name).endswith(".pyd"):  # for Windows, also from another system
            extension.extra_compile_args += [flag for flag in compile_flags if flag.startswith("-D")]
            extension.extra_link_args = link_flags
        super().build_extension(extension)

    def copy_extensions_to_source(self) -> None:
        super().copy_extensions_to_source()
        self.install_library()


CORE = Extension(
    "bigdl_lite._core",
    ["bigdl_lite/_core.pyx"],
    include_dirs=["include", "csrc"],
    define_macros=[("NPY_NO_DEPRECATED_API", "NPY_1_7_API_VERSION")],
    depends=[header.as_posix() for header in (*Path("include").glob("*.h"), *Path("csrc").rglob("*.h"))],
)

ENGINE = [
    Extension(f"bigdl_lite._engine.{name}", [f"bigdl_lite/_engine/{name}.pyx"]) for name in ("calls", "tape")
]

setup(
    version=VERSION,
    ext_modules=cythonize([CORE, *ENGINE]),
    cmdclass={"build_ext": BuildWithLibrary},
    # The kernels are written in GCC's vector extensions, which Microsoft's compiler lacks.
    options={"build_ext": {"compiler": "mingw32"}} if os.name == "nt" else {},
)
