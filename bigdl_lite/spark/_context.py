"""What we need to know of a SparkContext and its executors."""

import re
import time
from contextvars import ContextVar
from typing import Any, NamedTuple

from bigdl_lite.optim._guards import HeldInterrupt

try:
    import pyspark as pyspark
    from pyspark import cloudpickle
except ImportError as error:
    raise ImportError(f"bigdl_lite.spark needs PySpark: install the extra `spark` ({error})") from error

_SETTLING_SECONDS = 3  # executors that start together register within this
_PATIENCE_SECONDS = 30  # for the executors that should be there, once one is
_FIRST_EXECUTOR_SECONDS = 600

is_training = ContextVar("is_training", default=False)  # on a cluster, whose slots it may then hold


def is_local(context: Any) -> bool:
    return re.fullmatch(r"local(\[.*\])?", context.master) is not None


def scratch_folder() -> str:
    """On Spark's own disks, and removed with the application."""
    return str(pyspark.SparkFiles.getRootDirectory())


def ship(context: Any, value: object) -> Any:
    """A broadcast of the value as it is now. Unlike Spark's own, it takes classes that a script defines."""
    return context.broadcast(cloudpickle.dumps(value))


def settings(context: Any) -> dict[str, str]:
    with HeldInterrupt():
        return dict(context.getConf().getAll())


def require_barrier_mode(context: Any) -> None:
    if settings(context).get("spark.dynamicAllocation.enabled", "false").strip().lower() == "true":
        raise ValueError(
            "training on a cluster is one barrier stage, which Spark refuses under dynamic allocation: "
            "start with spark.dynamicAllocation.enabled=false and a fixed spark.executor.instances"
        )


class Executor(NamedTuple):
    cores: int
    joined: float  # in seconds since 1970


def executors(context: Any) -> list[Executor]:
    """The live ones. Spark's Python API has no call for this."""
    with HeldInterrupt():  # within a call to Java, PySpark's handler of Ctrl-C breaks the connection
        listed = context._jsc.sc().statusStore().executorList(True)
        found = (each for each in map(listed.apply, range(listed.size())) if each.id() != "driver")
        return [Executor(each.totalCores(), each.addTime().getTime() / 1000) for each in found]


def await_executors(context: Any, expected: int) -> list[int]:
    """Each one's cores, once no more are likely to come."""
    expected = expected or int(settings(context).get("spark.executor.instances", "0"))
    start = time.monotonic()
    while True:
        found, waited = executors(context), time.monotonic() - start
        newest = max((each.joined for each in found), default=time.time())
        is_complete = len(found) >= expected if expected else time.time() - newest > _SETTLING_SECONDS
        if found and (is_complete or waited > _PATIENCE_SECONDS):
            return [each.cores for each in found]
        if waited > _FIRST_EXECUTOR_SECONDS:
            raise TimeoutError(
                f"no executor joined in {waited:.0f} s: does the cluster have the cores and memory?"
            )
        time.sleep(0.1)
