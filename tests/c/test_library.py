"""Each way of getting the C library, proved by compiling and running a program."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import numpy as np
import pytest

import bigdl_lite as bl
from bigdl_lite import _cli, _core, nn

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "examples" / "c"
PACKAGE = Path(bl.__file__).resolve().parent
STRICT = ["-Wall", "-Wextra", "-pedantic", "-Werror"]
CC = shlex.split(os.environ.get("CC", "cc"))

pytestmark = pytest.mark.unix
needs_cmake = pytest.mark.skipif(not shutil.which("cmake"), reason="needs CMake")


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def predict(program, file, x, **options):
    lines = run(program, file, len(x), input=" ".join(map(repr, x.ravel().tolist())), **options)
    return np.loadtxt(lines.splitlines(), np.float32, ndmin=2)


def config(*options):
    return run(sys.executable, "-m", "bigdl_lite", "config", *options).strip()


@pytest.fixture(scope="module")
def package_flags():
    return shlex.split(config("--cflags", "--libs"))


@pytest.fixture(scope="module")
def predictor(package_flags, tmp_path_factory):
    program = tmp_path_factory.mktemp("predict") / "predict"
    run(*CC, "-std=c99", *STRICT, EXAMPLES / "predict.c", *package_flags, "-o", program)
    return program


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed") / "a prefix"
    run("make", "-f", "csrc/library.mk", f"-j{os.cpu_count()}", "install", f"PREFIX={folder}", cwd=ROOT)
    return folder


@pytest.fixture(scope="module")
def moved_package(tmp_path_factory):
    site = tmp_path_factory.mktemp("a site")
    for part in "bigdl_lite/include", "bigdl_lite/lib", "bigdl_lite.libs":  # the last is a wheel's libgomp
        if (PACKAGE.parent / part).exists():
            shutil.copytree(PACKAGE.parent / part, site / part)
    return site / "bigdl_lite"


@pytest.fixture
def assert_predicts(tmp_path):
    """A function that checks that a build of predict.c gives Python's bits."""
    model = nn.Sequential().add(nn.Linear(40, 30)).add(nn.Tanh()).add(nn.Linear(30, 5)).add(nn.SoftMax())
    x = bl.Tensor(16, 40).randn().numpy()
    bl.export(model, x, tmp_path / "model.bdl")

    def assert_predicts(program, **options):
        np.testing.assert_array_equal(
            predict(program, tmp_path / "model.bdl", x, **options), model.forward(x)
        )

    return assert_predicts


def needed_libraries(path):
    return " ".join(re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "-d", path)))


def test_the_packages_library_needs_no_python(predictor, assert_predicts):
    assert_predicts(predictor, env={k: v for k, v in os.environ.items() if k == "BIGDL_LITE_ISA"})
    library = PACKAGE / "lib/libbigdl_lite.so.0"
    assert "libbigdl_lite.so.0" in needed_libraries(predictor)
    assert "python" not in needed_libraries(predictor) + needed_libraries(library)


def test_a_bigdl_file_gives_bigdls_outputs_in_c(predictor, tmp_path, capsys):
    with zipfile.ZipFile(ROOT / "tests" / "formats" / "fixtures" / "0.13.0.zip") as archive:
        source = archive.extract("lenet-float.model", tmp_path)
        recorded = json.loads(archive.read("lenet-float.json"))["output"]
    assert _cli.main(["export", source, "--input-shape", "1,28,28", "-o", str(tmp_path / "lenet.bdl")]) == 0
    assert "input 0: float32 (rows, 28, 28)\noutput 0: float32 (rows, 10)\n" in capsys.readouterr().out
    x = ((np.arange(2 * 784) % 17 + 1) / 16).reshape(2, 28, 28)
    expected = np.reshape(recorded["values"], recorded["shape"])
    np.testing.assert_allclose(predict(predictor, tmp_path / "lenet.bdl", x), expected, atol=1e-5)


def test_the_bias_trains_on_the_hosts_pool(package_flags, tmp_path):
    run(
        *CC,
        "-std=c99",
        *STRICT,
        EXAMPLES / "train_bias.c",
        *package_flags,
        "-pthread",
        "-o",
        tmp_path / "train",
    )
    printed = run(tmp_path / "train")
    assert "bias: 1.0000 -2.0000 0.5000 3.0000" in printed
    assert int(printed.split()[-1]) > 0


def test_a_static_program_needs_nothing_from_the_package(assert_predicts, tmp_path):
    flags = shlex.split(config("--static", "--cflags", "--libs"))
    run(*CC, EXAMPLES / "predict.c", *flags, "-o", tmp_path / "predict")
    assert_predicts(tmp_path / "predict")
    assert_drops_unused_code(tmp_path / "predict")
    assert "bigdl_lite" not in run("readelf", "-d", tmp_path / "predict")


PLUGIN = """
#include <bigdl_lite.h>
int work(void) {
    static float x[1 << 20];
    bdl_context *context = bdl_context_new();
    bdl_view view = bdl_vector(x, BDL_FLOAT32, 1 << 20);
    bdl_set_num_threads(context, 2);
    bdl_status status = bdl_exp(context, &view, &view);
    bdl_context_free(context);
    return status != BDL_OK;
}
"""
HOST = """
#include <dlfcn.h>
#include <unistd.h>
int main(int count, char **arguments) {
    for (int round = 0; round < 3; round++) {
        void *plugin = dlopen(arguments[1], RTLD_NOW);
        if (!plugin || ((int (*)(void))dlsym(plugin, "work"))() || dlclose(plugin)) return 1;
        if (dlopen(arguments[1], RTLD_NOW | RTLD_NOLOAD)) return 2;
        usleep(20000);
    }
}
"""


@pytest.mark.parametrize("way", ["shared", "static", "bare archive"])
def test_a_plugin_that_used_threads_can_be_unloaded(way, tmp_path):
    """The host has no OpenMP of its own, and the threads spin, so they would meet unmapped code."""
    if way == "bare archive":
        openmp = re.findall("-fopenmp", config("--static", "--libs"))
        flags = [f"-I{bl.get_include()}", PACKAGE / "lib/libbigdl_lite.a", *openmp, "-lm"]
    else:
        flags = shlex.split(config("--cflags", "--libs", *["--static"] * (way == "static")))
    (tmp_path / "plugin.c").write_text(PLUGIN)
    (tmp_path / "host.c").write_text(HOST)
    run(*CC, "-shared", "-fPIC", "plugin.c", *flags, "-o", "plugin.so", cwd=tmp_path)
    run(*CC, "host.c", "-ldl", "-o", "host", cwd=tmp_path)
    run(tmp_path / "host", tmp_path / "plugin.so", env=os.environ | {"OMP_WAIT_POLICY": "active"})


def assert_drops_unused_code(program):
    """predict.c calls `bdl_model_load`, which shares its object file with this function."""
    kept = symbols("--defined-only", program)
    assert "bdl_model_load" in kept and "bdl_model_map" not in kept


@pytest.mark.parametrize("options", ["", "--static", "--libs --cmakedir", "--cmakedir --pkgconfigdir"])
def test_config_refuses_options_that_have_no_one_answer(options, capsys):
    assert _cli.main(["config", *options.split()]) == 1
    assert "needs --cflags, --libs or both" in capsys.readouterr().err


def test_config_names_the_folders():
    assert Path(config("--pkgconfigdir"), "bigdl_lite.pc").is_file()
    assert Path(config("--cmakedir"), "bigdl_lite-config.cmake").is_file()


@pytest.mark.skipif(not shutil.which("pkg-config"), reason="needs pkg-config")
@pytest.mark.parametrize("static", [False, True])
@pytest.mark.parametrize("tree", ["prefix", "moved_package"], ids=["from_source", "package"])
def test_pkg_config(request, tree, assert_predicts, tmp_path, static):
    libraries = request.getfixturevalue(tree) / "lib"
    environment = os.environ | {"PKG_CONFIG_PATH": f"{libraries}/pkgconfig"}
    if tree == "prefix":
        environment["LD_LIBRARY_PATH"] = str(libraries)
    assert run("pkg-config", "--modversion", "bigdl_lite", env=environment).strip() == bl.__version__
    flags = run("pkg-config", "--cflags", "--libs", *["--static"] * static, "bigdl_lite", env=environment)
    assert str(PACKAGE) not in flags
    program = tmp_path / "predict"
    run(*CC, EXAMPLES / "predict.c", *["-static"] * static, *shlex.split(flags), "-o", program)
    assert_predicts(program, env=environment)
    assert ("libbigdl_lite.so.0" in needed_libraries(program)) != static
    if static:
        assert_drops_unused_code(program)


@needs_cmake
@pytest.mark.parametrize("tree", ["prefix", "moved_package"], ids=["from_source", "package"])
def test_cmake_finds_a_moved_installation(request, tree, assert_predicts, tmp_path):
    original = request.getfixturevalue(tree).parent
    shutil.copytree(original, tmp_path / "moved", symlinks=True)
    [folder] = tmp_path.glob("moved/*/lib/cmake/bigdl_lite")
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.16)
        project(user C)
        find_package(bigdl_lite 0.1 REQUIRED)
        foreach(kind bigdl_lite static)
          add_executable(with_${{kind}} "{EXAMPLES}/predict.c")
          target_link_libraries(with_${{kind}} bigdl_lite::${{kind}})
        endforeach()
    """)
    run("cmake", "-S", tmp_path, "-B", tmp_path / "build", f"-Dbigdl_lite_DIR={folder}")
    commands = run("cmake", "--build", tmp_path / "build", "--verbose")
    assert f"{original}/" not in commands and str(PACKAGE) not in commands
    for kind in "bigdl_lite", "static":
        program = tmp_path / "build" / f"with_{kind}"
        assert_predicts(program)
        assert ("libbigdl_lite.so.0" in needed_libraries(program)) == (kind != "static")
    assert_drops_unused_code(tmp_path / "build" / "with_static")


@needs_cmake
def test_cmake_takes_only_the_versions_asked_for(tmp_path):
    template = (ROOT / "csrc/packaging/bigdl_lite-config-version.cmake.in").read_text()
    version = template.replace("@VERSION@", "0.2.0").replace("@MAJOR@", "0")
    (tmp_path / "bigdl_lite-config-version.cmake").write_text(version)
    (tmp_path / "bigdl_lite-config.cmake").touch()
    accepted = ["", "0", "0.1", "0.2", "0.2.0 EXACT", "0.1...0.2", "0.2...<0.3", "0.1...<2"]
    refused = ["0.2.1", "1", "0.1 EXACT", "0.1...<0.2", "0.1...0.1.9", "0.3...0.4"]
    (tmp_path / "find.cmake").write_text(
        "".join(
            f'find_package(bigdl_lite {wanted} QUIET PATHS "{tmp_path}" NO_DEFAULT_PATH)\n'
            f'if(bigdl_lite_FOUND)\nmessage(STATUS "[{wanted}]")\nendif()\n'
            for wanted in accepted + refused
        )
    )
    assert re.findall(r"\[(.*)\]", run("cmake", "-P", tmp_path / "find.cmake")) == accepted


@pytest.mark.skipif(not shutil.which("c++"), reason="needs a C++ compiler")
def test_cpp_links_and_sees_the_version(package_flags, tmp_path):
    (tmp_path / "app.cpp").write_text("""
        #include <bigdl_lite.h>
        #include <cstdio>
        #if BDL_VERSION < 100
        #error too old
        #endif
        int main() {
            std::printf("%d.%d.%d", BDL_VERSION_MAJOR, BDL_VERSION_MINOR, BDL_VERSION_PATCH);
            return bdl_version() != BDL_VERSION;
        }
    """)
    run("c++", "-std=c++11", *STRICT, tmp_path / "app.cpp", *package_flags, "-o", tmp_path / "app")
    assert run(tmp_path / "app") == bl.__version__


def symbols(*arguments):
    return {
        line.split()[0].partition("@")[0]
        for line in run("nm", "-P", *arguments).splitlines()
        if line[-1:] not in ("", ":")
    }


def exported_by(*headers):
    return {name for path in headers for name in re.findall(r"^BDL_API .*?(\w+)\(", path.read_text(), re.M)}


def test_the_header_the_pxd_and_the_library_list_the_same_functions():
    public, private = exported_by(PACKAGE / "include/bigdl_lite.h"), exported_by(*ROOT.glob("csrc/**/*.h"))
    exported = symbols("-D", "--defined-only", PACKAGE / "lib/libbigdl_lite.so.0")
    assert exported - {"_init", "_fini"} == public | private  # an old glibc adds those two
    assert not any(name.startswith(("bdl_", "bound_")) for name in symbols("-D", _core.__file__))
    assert public <= set(re.findall(r"(\w+)\(", (PACKAGE / "capi.pxd").read_text()))
    assert all(
        name.startswith("bdl_") for name in symbols("-g", "--defined-only", PACKAGE / "lib/libbigdl_lite.a")
    )


def test_the_library_cannot_exit_abort_or_print():
    used = symbols("-D", "--undefined-only", PACKAGE / "lib/libbigdl_lite.so.0")
    assert "free" in used
    assert not [
        name for name in used if re.search(r"exit|abort|assert|std(out|err)|(?<!n)printf|puts|perror", name)
    ]


EXTENSION = """
from cpython.buffer cimport PyBuffer_Release
from bigdl_lite.capi cimport *

def square(array):
    cdef bdl_view view
    cdef Py_buffer buffer
    cdef bdl_status status
    bdl_acquire_view(&view, &buffer, array, True)
    with nogil:
        status = bdl_pow(NULL, &view, &view, 2)
    PyBuffer_Release(&buffer)
    if status != BDL_OK:
        raise ValueError(bdl_error_message(NULL).decode())
"""


def test_a_cython_extension_works_in_place(package_flags, tmp_path, monkeypatch):
    (tmp_path / "users_kernel.pyx").write_text(EXTENSION)
    run(
        sys.executable,
        "-m",
        "cython",
        "-3",
        "-I",
        Path(bl.__file__).parents[1],
        tmp_path / "users_kernel.pyx",
    )
    flags = ["-shared", "-fPIC", f"-I{sysconfig.get_path('include')}", *package_flags]
    run(*CC, tmp_path / "users_kernel.c", *flags, "-o", tmp_path / "users_kernel.so")
    monkeypatch.syspath_prepend(tmp_path)
    from users_kernel import square

    tensor, array = bl.Tensor([[1, 2], [3, 4]]), np.arange(5.0)
    square(tensor.t()[1])
    square(array[::-2])
    assert tensor.tolist() == [[1, 4], [3, 16]] and array.tolist() == [0, 1, 4, 3, 16]
    for bad, error, message in [
        (np.zeros(2, np.float16), TypeError, "not the format 'e'"),
        (np.zeros(2, ">f4"), TypeError, "not the format '>f'"),
        (np.zeros(2, "f4,i1")["f0"], ValueError, "aligned"),
        (np.zeros((1,) * 9), ValueError, "8 dimensions"),
        (np.zeros(2, np.int64), ValueError, "not int64"),
        (tensor.expand(3, 2, 2), ValueError, "read-only"),
    ]:
        with pytest.raises(error, match=message):
            square(bad)
