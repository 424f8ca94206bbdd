"""Training on arrays on this machine."""

from bigdl_lite._inference.samples import LabelledSamples
from bigdl_lite.optim._run import Run
from bigdl_lite.optim._steps import Learner, Order, Outcome, scheduled_rates


class LocalTrainer:
    """Each epoch takes the samples in a new order."""

    def __init__(self, learner: Learner, samples: LabelledSamples, batch_size: int) -> None:
        self.sample_count = samples.count
        self._learner, self._samples, self._batch_size = learner, samples, min(batch_size, samples.count)
        self._is_lent = False

    def lend(self) -> None:
        self._is_lent = True

    def step(self, run: Run, keeps_gradients: bool) -> Outcome:
        rates = scheduled_rates(self._learner.methods)
        if self._is_lent:
            self._learner, self._is_lent = self._learner.renewed(), False
        rows = run.next_rows(self.sample_count, self._batch_size)
        features, targets = self._samples.batch(rows)
        order = Order(run.state, rates, keeps_gradients, self._batch_size == 1)
        return Outcome(self._learner.step(features, targets, order), len(rows))
