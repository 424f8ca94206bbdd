"""Classes with the leniencies and slips of BigDL's that scripts depend on."""

import numpy as np

from bigdl_lite import Tensor, nn, optim
from bigdl_lite.nn._activity import Activity

_MISS = -1


def _missing_unknown(output: Activity, target: Activity) -> Activity:
    """A label that is no class counts as a miss."""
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


class SeveralIteration(optim.SeveralIteration):
    """True when the next step has a multiple of `interval` as its number, which checkpoints bear."""

    def __call__(self, state: optim.TrainingState) -> bool:
        return state.steps > 0 and (state.steps + 1) % self.interval == 0


def _first(target: Activity) -> Activity:
    return target[0] if isinstance(target, list) and target else target


class MarginRankingCriterion(nn.MarginRankingCriterion):
    """bigdl_lite's, which reads only the first entry of a table of targets."""

    def update_output(self, x: Activity, target: Activity) -> float:
        return super().update_output(x, _first(target))

    def update_grad_input(self, x: Activity, target: Activity) -> Activity:
        return super().update_grad_input(x, _first(target))
