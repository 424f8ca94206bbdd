"""Living with threads, forks, containers and other libraries."""

import os
import platform
import shutil
import subprocess
import sys
import textwrap
import threading

import numpy as np
import pytest
import threadpoolctl

import bigdl_lite as bl
from bigdl_lite import _core

needs_openmp = pytest.mark.skipif(not bl.build_info()["openmp"], reason="built without OpenMP")


def run(code, prefix=(), check=True, **environment):
    inherited = {name: value for name, value in os.environ.items() if name != "OMP_NUM_THREADS"}
    command = [*prefix, sys.executable, "-c", textwrap.dedent(code)]
    done = subprocess.run(command, env=inherited | environment, capture_output=True, text=True, timeout=240)
    assert not check or done.returncode == 0, done.stderr
    return done.stdout.strip() if check else done


@pytest.mark.unix
def test_parallel_ops_work_after_fork():
    output = run("""
        import multiprocessing, bigdl_lite as bl
        bl.set_num_threads(2)
        bl._core._allow_team_rest(False)
        def work(_):
            return bl.Tensor(10**6).fill(1).exp().log().sum()
        before = work(0)
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(pool.map(work, range(4)) == [before] * 4, work(0) == before)
    """)
    assert output == "True True"


@pytest.mark.parametrize(("seeding", "distinct"), [("", 3), ("bl.manual_seed(1)", 1)])
@pytest.mark.unix
def test_forked_workers_draw_their_own_numbers_unless_seeded(seeding, distinct):
    output = run(f"""
        import os, bigdl_lite as bl
        {seeding}
        def draw():
            os.write(1, b"%r\\n" % bl.Tensor(1).randn().item())
        for _ in range(2):
            if os.fork() == 0:
                draw()
                os._exit(0)
            os.wait()
        draw()
    """)
    assert len(set(output.split())) == distinct


@pytest.mark.parametrize(
    ("membership", "files", "quota"),
    [
        ("0::/", {"cpu.max": "100000 100000"}, 1),
        ("0::/", {"cpu.max": "150000 100000"}, 2),
        ("0::/", {"cpu.max": "max 100000"}, 0),
        ("0::/a/b", {"a/cpu.max": "300000 100000", "a/b/cpu.max": "800000 100000"}, 3),
        ("0::/host/path", {"cpu.max": "50000 100000"}, 1),
        (
            "2:cpu,cpuacct:/",
            {"cpu,cpuacct/cpu.cfs_quota_us": "250000", "cpu,cpuacct/cpu.cfs_period_us": "100000"},
            3,
        ),
        *[
            (
                f"3:cpuset:/other\n2:{listed}:/job",
                {
                    f"{mounted}/{group}/cpu.cfs_{name}_us": text
                    for group, quota in [("job", "200000"), ("other", "100000")]
                    for name, text in [("quota", quota), ("period", "100000")]
                },
                2,
            )
            for listed in ("cpuacct,cpu", "cpu,cpuacct")
            for mounted in ("cpuacct,cpu", "cpu,cpuacct", "cpu")
        ],
        ("1:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 0),
        ("nonsense", {"cpu.max": "100000 0"}, 0),
    ],
)
def test_container_quotas(tmp_path, membership, files, quota):
    contents = {"proc/self/cgroup": membership} | {
        f"sys/fs/cgroup/{name}": text for name, text in files.items()
    }
    for name, text in contents.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert _core._cpu_quota(tmp_path) == quota


@needs_openmp
@pytest.mark.unix
def test_the_automatic_thread_count():
    show = "import bigdl_lite as bl; print(bl.get_num_threads())"
    cpus = os.sched_getaffinity(0)
    assert int(run(show)) == min(len(cpus), _core._cpu_quota("") or 256, 256)
    assert run(show, OMP_NUM_THREADS="3") == "3"
    assert run(f"import os; os.sched_setaffinity(0, [{min(cpus)}]); {show}") == "1"


@needs_openmp
@pytest.mark.parametrize("chosen", [0, 3])
@pytest.mark.unix
def test_threadpoolctl_limits_the_threads(use_threads, chosen):
    use_threads(chosen)
    before = bl.get_num_threads()
    with threadpoolctl.threadpool_limits(1):
        assert bl.get_num_threads() == 1
    assert bl.get_num_threads() == before == (chosen or before)


@needs_openmp
@pytest.mark.unix
def test_only_large_work_starts_the_team():
    output = run("""
        import os, bigdl_lite as bl
        bl.set_num_threads(3)
        before = len(os.listdir("/proc/self/task"))
        for size in (1000, 10**6):
            bl.Tensor(size).exp()
            print(len(os.listdir("/proc/self/task")) - before)
    """)
    assert output.split() == ["0", "2"]


@pytest.mark.unix
def test_import_is_quiet_and_light():
    output = run("""
        import ctypes, sys, numpy as np
        def environment():
            entries = ctypes.POINTER(ctypes.c_char_p).in_dll(ctypes.CDLL(None), "environ")
            return list(iter(iter(entries).__next__, None))
        before, modules = environment(), set(sys.modules)
        import bigdl_lite.nn, bigdl_lite.optim
        assert environment() == before
        assert np.float32(1e-38) / np.float32(8) > 0, "subnormals are flushed"
        print(*{name.partition(".")[0] for name in set(sys.modules) - modules} - sys.stdlib_module_names)
    """)
    assert {name for name in output.split() if "cython" not in name} <= {"bigdl_lite", "numpy"}


def test_the_instruction_set_can_be_chosen():
    show = "import bigdl_lite as bl; print(bl.build_info()['isa'])"
    for isa in bl.build_info()["isas"]:
        assert run(show, BIGDL_LITE_ISA=isa) == isa
    assert (
        "BIGDL_LITE_ISA=sse9 is not an instruction set"
        in run(show, check=False, BIGDL_LITE_ISA="sse9").stderr
    )


@pytest.mark.skipif(
    platform.machine() != "x86_64" or not shutil.which("qemu-x86_64"), reason="needs qemu-user"
)
def test_a_cpu_without_avx():
    code = """
        import bigdl_lite as bl
        print(bl.build_info()["isas"], round(bl.Tensor(10**5).randn().pow(2).mean(), 1))
    """
    blas = {"OPENBLAS_CORETYPE": "Nehalem"}  # the environment may hold NumPy to the real CPU's kernels
    assert run(code, prefix=["qemu-x86_64", "-cpu", "Nehalem"], **blas) == "['baseline'] 1.0"


def test_large_ops_release_the_gil_and_pin_their_memory():
    """With no forced switches, the other thread runs only while an op has released the GIL."""
    t = bl.Tensor(1 << 22).fill(1)
    go, interval = threading.Event(), sys.getswitchinterval()
    thread = threading.Thread(target=lambda: go.wait() and t.set())
    sys.setswitchinterval(1000)
    try:
        thread.start()
        go.set()
        sums = [t.sum() for _ in range(200)]
    finally:
        sys.setswitchinterval(interval)
        thread.join()
    assert set(sums) == {1 << 22, 0}


def test_ops_survive_resizes_on_other_threads():
    t, stop = bl.Tensor(200_000), threading.Event()

    def resize():
        while not stop.is_set():
            t.resize(400_000).resize(100_000).set().resize(200_000)

    thread = threading.Thread(target=resize)
    thread.start()
    try:
        for _ in range(200):
            assert np.isin(t.zero().exp().numpy()[::1000], [0, 1]).all()
    finally:
        stop.set()
        thread.join()
