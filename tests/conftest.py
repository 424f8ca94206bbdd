import pytest
from hypothesis import HealthCheck, settings
from spark_contexts import spark_context

import bigdl_lite as bl
from bigdl_lite import _core

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """Spark's slow tests go first, so that one process has them while the others share the rest."""
    items.sort(key=lambda item: item.path.parent.name not in ("compat", "spark"))


@pytest.fixture(autouse=True)
def seeded():
    bl.manual_seed(2026)


@pytest.fixture(params=_core._supported_isas())
def isa(request):
    """Runs the test on each instruction set that the CPU has."""
    before = bl.build_info()["isa"]
    _core._select_isa(request.param)
    yield request.param
    _core._select_isa(before)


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
