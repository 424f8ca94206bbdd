"""BigDL shares each batch among its cores and averages their results, which divides a sum by their number."""

import copy
import math
import os
import re
from typing import Any

import bigdl_lite
from bigdl._lite.spark_names import HAS_SPARK, SparkContext
from bigdl_lite import nn, optim


def _physical_cores(sc: Any) -> int:
    """Half the processors, since BigDL assumes hyper-threading."""
    if sc is not None:
        processors = sc._jvm.java.lang.Runtime.getRuntime().availableProcessors()
    elif hasattr(os, "sched_getaffinity"):
        processors = len(os.sched_getaffinity(0))
    else:
        processors = os.cpu_count() or 1
    return max(int(processors) // 2, 1)


def get_node_and_core_number(bigdl_type: str = "float") -> tuple[int, int]:
    """The executors and the cores of each, by the running SparkContext. Without one, as for `local[*]`."""
    sc = SparkContext._active_spark_context if HAS_SPARK else None
    if sc is None or sc.master.startswith("local[*"):
        return 1, _physical_cores(sc)
    numbers = list(map(int, re.findall(r"[0-9]+", sc.master)))
    if sc.master.startswith("local-cluster"):
        return numbers[0], numbers[1]
    if sc.master.startswith("local"):
        return 1, numbers[0] if numbers else 1
    conf = sc.getConf()
    cores, all_cores, instances = (
        int(conf.get(f"spark.{name}", "0")) for name in ("executor.cores", "cores.max", "executor.instances")
    )
    if cores and all_cores and not sc.master.startswith("yarn"):
        return max(all_cores // cores, 1), cores
    if cores and instances:
        return instances, cores
    found = bigdl_lite.spark._context.await_executors(sc, instances)  # BigDL would refuse to start
    return len(found), max(found)


def core_count() -> int:
    return math.prod(get_node_and_core_number())


def averaged_over(parts: int, criterion: Any) -> Any:
    """The criterion that gives the mean of this one's losses on so many equal parts of a batch."""
    if parts == 1 or not isinstance(criterion, nn.Criterion):
        return criterion
    if isinstance(criterion, nn.MultiCriterion | nn.ParallelCriterion):
        copied = copy.copy(criterion)
        copied.criterions = [averaged_over(parts, term) for term in criterion.criterions]
        return criterion if copied.criterions == criterion.criterions else copied
    if isinstance(criterion, nn.TimeDistributedCriterion) and criterion.dimension == 1:  # over the samples
        is_mean = vars(criterion)["size_average"]
    else:
        is_mean = criterion._is_mean()
    if is_mean:
        return criterion
    return nn.MultiCriterion(criterion.dtype).add(criterion, 1 / parts)


def has_sum(methods: Any) -> bool:
    """Whether one of these validation methods is the Loss of a criterion that sums."""
    listed = methods if isinstance(methods, list | tuple) else [methods]
    return any(isinstance(each, optim.Loss) and averaged_over(2, each.cri) is not each.cri for each in listed)


def measured_over(parts: int, methods: Any) -> Any:
    """One validation method or several, in which each Loss is averaged over so many parts of a batch."""
    if isinstance(methods, list | tuple):
        return [measured_over(parts, method) for method in methods]
    if not isinstance(methods, optim.Loss):
        return methods
    copied = copy.copy(methods)
    copied.cri = averaged_over(parts, methods.cri)
    return copied
