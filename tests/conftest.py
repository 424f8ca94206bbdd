import gc
import os

import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from spark_contexts import spark_context

import bigdl_lite as bl
from bigdl_lite import _core

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def assert_allclose_of_numpy_2(
    actual, desired, *args, strict=False, _of_1=np.testing.assert_allclose, **options
):
    if strict:
        actual, desired = np.asarray(actual), np.asarray(desired)
        assert (actual.shape, actual.dtype) == (desired.shape, desired.dtype)
    _of_1(actual, desired, *args, **options)


if np.__version__.startswith("1."):
    np.testing.assert_allclose = assert_allclose_of_numpy_2


def pytest_collection_modifyitems(items):
    """Spark's slow tests go first, so that one process has them while the others share the rest."""
    items.sort(key=lambda item: item.path.parent.name not in ("compat", "spark"))


def pytest_runtest_setup(item):
    if os.name == "nt" and item.get_closest_marker("unix"):
        pytest.skip("needs Unix")


def pytest_collection_finish():
    """Or each full garbage collection would walk through all the tests and their cases."""
    gc.freeze()


@pytest.fixture(autouse=True)
def seeded():
    bl.manual_seed(2026)


@pytest.fixture
def each_isa():
    """A function that selects the instruction sets in turn, for a test whose expected results are dear."""

    def select(names=None):
        for name in names or _core._supported_isas():
            _core._select_isa(name)
            yield name

    before = bl.build_info()["isa"]
    yield select
    _core._select_isa(before)


@pytest.fixture(params=_core._supported_isas())
def isa(request, each_isa):
    """Runs the test on each instruction set that the CPU has."""
    return next(each_isa([request.param]))


@pytest.fixture
def use_threads():
    """A function that sets the thread count, and makes the threads run even on a busy machine."""
    _core._allow_team_rest(False)
    yield bl.set_num_threads
    bl.set_num_threads(0)
    _core._allow_team_rest(True)


@pytest.fixture(params=["float32", "float64"])
def dtype(request):
    return request.param


@pytest.fixture(scope="module")
def sc():
    with spark_context("local[2]") as context:
        yield context
