"""What we need to know of a SparkContext and its executors."""

import os
import re
import time
from typing import Any, NamedTuple

from bigdl_lite.optim._loop import HeldInterrupt

try:
    import pyspark as pyspark
    from pyspark import cloudpickle
except ImportError as error:
    raise ImportError(f"bigdl_lite.spark needs PySpark: install the extra `spark` ({error})") from error

_SETTLING_SECONDS = 3  # executors that start together register within this
_PATIENCE_SECONDS = 30  # for the executors that should be there, once one is
_FIRST_EXECUTOR_SECONDS = 600

_ENCRYPTING = (
    "spark.network.crypto.enabled",
    "spark.ssl.rpc.enabled",
    "spark.authenticate.enableSaslEncryption",
)
_UNENCRYPTED = "spark.bigdl_lite.allowUnencrypted"


def is_local(context: Any) -> bool:
    return re.fullmatch(r"local(\[.*\])?", context.master) is not None


def scratch_folder() -> str:
    """The driver's: on Spark's own disks, and removed with the application."""
    return str(pyspark.SparkFiles.getRootDirectory())


def executors_folder(rank: int) -> str:
    """In a task. Spark tells each Python worker of its executor's scratch folders, one for each disk."""
    folders = os.environ["SPARK_LOCAL_DIRS"].split(",")
    return folders[rank % len(folders)]


def pickled(value: object) -> bytes:
    """Unlike a broadcast's own pickling, it takes classes that a script defines."""
    data: bytes = cloudpickle.dumps(value)
    return data


def settings(context: Any) -> dict[str, str]:
    with HeldInterrupt():
        return dict(context.getConf().getAll())


def _is_on(context: Any, name: str) -> bool:
    return settings(context).get(name, "false").strip().lower() == "true"


def may_write_files(context: Any) -> bool:
    """Not where Spark encrypts its own scratch files, since ours are mapped into memory as they are."""
    return not _is_on(context, "spark.io.encryption.enabled")


def require_no_encryption(context: Any) -> None:
    for name in _ENCRYPTING:
        if _is_on(context, name) and not _is_on(context, _UNENCRYPTED):
            raise ValueError(
                f"{name} is set, but the workers would exchange weights and samples unencrypted: "
                f"train under a local master, or set {_UNENCRYPTED}=true if the network itself is safe"
            )


def running_tasks(context: Any) -> dict[int, int]:
    """How many each active stage has."""
    with HeldInterrupt():
        tracker = context.statusTracker()
        stages = filter(None, map(tracker.getStageInfo, tracker.getActiveStageIds()))
        return {each.stageId: each.numActiveTasks for each in stages}


def stages_of(context: Any, group: str) -> set[int]:
    with HeldInterrupt():
        tracker = context.statusTracker()
        jobs = filter(None, map(tracker.getJobInfo, tracker.getJobIdsForGroup(group)))
        return {stage for job in jobs for stage in job.stageIds}


def require_barrier_mode(context: Any) -> None:
    if _is_on(context, "spark.dynamicAllocation.enabled"):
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
