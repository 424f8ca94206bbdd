"""The base of criteria, and what BigDL's optimizers make of a sum."""

import copy
from typing import Any

from bigdl._lite.layers import bare
from bigdl._lite.wrapping import JavaValue, unwrap
from bigdl_lite import nn


class Criterion(JavaValue, stands_for=nn.Criterion):
    """The base of criteria. Methods that are not written here are those of the Criterion in `value`."""

    def backward(self, input: Any, target: Any) -> Any:
        return bare(self.value.backward(unwrap(input), unwrap(target)))


def averaged_over(cores: int, criterion: Any) -> Any:
    """BigDL shares a batch among its cores and averages their losses, which divides a sum by their number."""
    if isinstance(criterion, nn.MultiCriterion | nn.ParallelCriterion):
        twin = copy.copy(criterion)
        twin.criterions = [averaged_over(cores, term) for term in criterion.criterions]
        return twin
    if cores == 1 or not isinstance(criterion, nn.Criterion) or criterion._is_mean():
        return criterion
    return nn.MultiCriterion(criterion.dtype).add(criterion, 1 / cores)
