"""Batches from arrays on this machine."""

import numpy as np
from numpy.typing import NDArray

from bigdl_lite.nn._samples import LabelledSamples
from bigdl_lite.optim._loop import Batch
from bigdl_lite.optim._run import Run


class ShuffledBatches:
    """Each epoch takes the samples in a new order."""

    def __init__(self, samples: LabelledSamples, batch_size: int) -> None:
        self.sample_count = samples.count
        self._samples, self._batch_size = samples, batch_size
        self._order: NDArray[np.int64] | None = None

    def next(self, run: Run) -> Batch:
        done = run.state.samples
        if self._order is None or done == 0:
            self._order = run.order(self.sample_count)
        rows = np.sort(self._order[done : done + self._batch_size])  # a memory map is then read front to back
        features, targets = self._samples.batch(rows)
        return Batch(features, targets, len(rows))
