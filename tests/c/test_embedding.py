"""The header as a host program's author meets it: from C++, and in the examples that the manual gives."""

import os
import re
import shlex
import shutil
import sys

import numpy as np
import pytest
from test_library import CC, PACKAGE, ROOT, STRICT, run

import bigdl_lite as bl

CPP = """
extern "C" {
#include <bigdl_lite.h>
}

int main() {
    const float x[] = {1, 2};
    const void *untyped = x;
    float y[2];
    const int64_t shape[] = {2};
    const bdl_view out = bdl_vector(y, BDL_FLOAT32, 2);
    const bdl_view inputs[] = {bdl_vector(x, out.dtype, 2), bdl_matrix(untyped, BDL_FLOAT32, 1, 2),
                               bdl_contiguous(x, out.dtype, 1, shape)};
    for (const bdl_view &in : inputs)
        if (bdl_affine(NULL, &out, &in, 3, 0) != BDL_OK || y[1] != 6) return 1;
    bdl_model_input(NULL, 0, 1, x), bdl_model_input(NULL, 0, 1, y), bdl_model_input(NULL, 0, 1, untyped);
    bdl_model_input(NULL, 0, 1, NULL), bdl_model_input(NULL, 0, 1, nullptr);
    bdl_view (*const released)(void *, bdl_dtype, int64_t) = bdl_vector;
    return released(NULL, BDL_INT32, 0).dtype != bdl_vector(NULL, BDL_INT32, 0).dtype;
}
"""


@pytest.fixture(scope="module")
def flags():
    return shlex.split(run(sys.executable, "-m", "bigdl_lite", "config", "--cflags", "--libs"))


@pytest.mark.skipif(not shutil.which("c++"), reason="needs a C++ compiler")
def test_cpp_makes_views_of_constant_data_without_casts(flags, tmp_path):
    (tmp_path / "app.cpp").write_text(CPP)
    strict = [*STRICT, "-Wcast-qual", "-Wold-style-cast"]
    run("c++", "-std=c++11", *strict, tmp_path / "app.cpp", *flags, "-o", tmp_path / "app")
    run(tmp_path / "app")


@pytest.mark.unix
def test_the_manuals_programs_print_what_it_says(flags, tmp_path, monkeypatch):
    page = (ROOT / "docs" / "c-api.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", page, re.S)[1], {})
    programs = re.findall(r"```c\n(#include.*?)```", page, re.S)
    assert len(programs) == 3
    for source in programs:
        (tmp_path / "app.c").write_text(source)
        run(*CC, "-std=c99", *STRICT, "app.c", *flags, "-o", "app")
        assert run(tmp_path / "app").splitlines() == re.findall(r"/\* prints (.*?) \*/", source)


def test_a_generators_state_from_before_seeds_were_marked_still_draws():
    generator = bl.Generator(1)
    generator.__setstate__((bytes(len(generator.__getstate__()[0])), True))
    np.testing.assert_array_equal(
        bl.Tensor(4).rand(generator=generator), bl.Tensor(4).rand(generator=bl.Generator(0))
    )


@pytest.mark.unix
def test_python_ignores_a_hosts_own_copy_of_the_library(tmp_path):
    (tmp_path / "other.c").write_text(
        "void *bdl_context_new(void) { return 0; } int bdl_version(void) { return 0; }"
    )
    other = tmp_path / "libbigdl_lite.so.0"
    run(*CC, "-shared", "-fPIC", f"-Wl,-soname,{other.name}", tmp_path / "other.c", "-o", other)
    program = "import bigdl_lite as bl; print(bl.__version__, bl.Tensor([1, 2]).mul(3).tolist())"
    printed = run(sys.executable, "-c", program, env=os.environ | {"LD_PRELOAD": str(other)})
    assert printed.strip() == f"{bl.__version__} [3.0, 6.0]"


def test_an_extensions_thread_count_is_apart_from_pythons():
    file = "libbigdl_lite-0.dll" if os.name == "nt" else "lib/libbigdl_lite.so.0"
    program = f"""
import ctypes, bigdl_lite as bl
library = ctypes.CDLL({str(PACKAGE / file)!r})
bl.set_num_threads(3), library.bdl_set_num_threads(None, 5)
print(bl.get_num_threads(), bl.set_num_threads(4), library.bdl_get_num_threads(None))
"""
    assert run(sys.executable, "-c", program).split() == ["3", "None", "5"]
