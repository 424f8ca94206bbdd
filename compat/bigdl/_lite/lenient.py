"""Classes with the leniencies and slips of BigDL's that scripts depend on."""

import numpy as np

from bigdl_lite import Tensor, nn, optim
from bigdl_lite._engine.tables import Activity


class Top1Accuracy(optim.Top1Accuracy):
    """The share of samples whose label, counted from 1, has the highest score."""

    def total(self, output: Activity, target: Activity) -> float:
        """BigDL's own tests validate regressions with it. So for one score a sample, a fraction is a miss."""
        are_tensors = isinstance(output, Tensor) and isinstance(target, Tensor)
        if not are_tensors or not output.n_element() == target.n_element() == output.size(0):
            return super().total(output, target)
        scores, labels = output.numpy().reshape(-1), target.numpy().reshape(-1)
        is_kept = ~(np.modf(np.abs(labels))[0] > 0)
        if not is_kept.any():
            return 0
        return super().total(*(Tensor(each[is_kept], dtype=output.dtype) for each in (scores, labels)))


class Top5Accuracy(optim.Top5Accuracy):
    """The share of samples whose label, counted from 1, has one of the five highest scores."""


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
