"""Training on arrays on this machine."""

import numpy as np
from numpy.typing import NDArray

from bigdl_lite.nn._samples import LabelledSamples
from bigdl_lite.optim._run import Run, shuffled
from bigdl_lite.optim._steps import Learner, Outcome


class LocalTrainer:
    """Each epoch takes the samples in a new order."""

    def __init__(self, learner: Learner, samples: LabelledSamples, batch_size: int) -> None:
        self.sample_count = samples.count
        self._learner, self._samples, self._batch_size = learner, samples, batch_size
        self._order: NDArray[np.int64] | None = None

    def step(self, run: Run, keeps_gradients: bool) -> Outcome:
        done = run.state.samples
        if self._order is None or done == 0:
            self._order = shuffled(run.epoch_seed(), self.sample_count)
        rows = np.sort(self._order[done : done + self._batch_size])  # a memory map is then read front to back
        features, targets = self._samples.batch(rows)
        return Outcome(self._learner.step(features, targets, run.state, keeps_gradients), len(rows))
