"""BigDL's accuracies count a label that is no class as a miss, where bigdl_lite's raise."""

import numpy as np

from bigdl_lite import Tensor, optim
from bigdl_lite.nn._activity import Activity

_MISS = -1


def _missing_unknown(output: Activity, target: Activity) -> Activity:
    if not isinstance(output, Tensor) or not isinstance(target, Tensor):
        return target
    scores, labels = output.size(-1) if output.dim() > 1 else 1, target.numpy()
    classes = range(2) if scores == 1 else range(1, scores + 1)
    return Tensor(np.where(np.isin(labels, classes), labels, _MISS), dtype=target.dtype)


class Top1Accuracy(optim.Top1Accuracy):
    """The share of samples whose label, counted from 1, has the highest score."""

    def total(self, output: Activity, target: Activity) -> float:
        return super().total(output, _missing_unknown(output, target))


class Top5Accuracy(optim.Top5Accuracy):
    """The share of samples whose label, counted from 1, has one of the five highest scores."""

    def total(self, output: Activity, target: Activity) -> float:
        return super().total(output, _missing_unknown(output, target))
