"""The training loop, and its two seams: who takes the steps, and who listens."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Protocol

from bigdl_lite.nn.module import Module
from bigdl_lite.optim import triggers
from bigdl_lite.optim._guards import HeldInterrupt
from bigdl_lite.optim._health import Health
from bigdl_lite.optim._run import Run
from bigdl_lite.optim._steps import Outcome
from bigdl_lite.optim.triggers import Trigger


class Trainer(Protocol):
    sample_count: int
    """Of an epoch."""

    def step(self, run: Run, keeps_gradients: bool) -> Outcome:
        """Train on the batch at the run's position."""

    def lend(self) -> None:
        """A user's trigger or schedule is about to run. It may read the model, and change anything."""


class Listener:
    """Each hears of an event in the order in which they are listed."""

    @property
    def reads_gradients(self) -> bool:
        """Whether `after_step` needs the step's gradients, which the update otherwise zeroes as it goes."""
        return False

    def before_run(self, run: Run) -> None:
        """Refuse now what could only go wrong later."""

    def before_step(self, run: Run) -> None:
        pass

    def after_step(self, run: Run) -> None:
        pass

    def before_stopping_early(self, run: Run) -> None:
        """Ctrl-C, or another listener's error, ends the run between two steps."""

    def after_run(self, run: Run) -> None:
        """However it ended."""


@dataclass
class Loop:
    model: Module
    ends: Trigger
    health: Health
    trainer: Trainer
    listeners: Callable[[], Iterable[Listener]]
    """Asked at each event, since a trigger may set validation or checkpoints."""

    def run(self, run: Run) -> None:
        """Take steps until the end trigger is true."""
        self._tell("before_run", run)
        self.model.zero_grad_parameters()  # from here on, each update zeroes those that it has used
        with HeldInterrupt() as interrupt:
            token = triggers._on_users_code.set(self.trainer.lend)
            try:
                while not self.ends(run.state):
                    self._tell("before_step", run)
                    start = time.perf_counter()
                    keeps_gradients = any(listener.reads_gradients for listener in self.listeners())
                    outcome = self.trainer.step(run, keeps_gradients)
                    run.count_step(*outcome, self.trainer.sample_count)
                    run.throughput = outcome.size / (time.perf_counter() - start)
                    try:
                        self._finish_step(run, interrupt)
                    finally:
                        if keeps_gradients:
                            self.model.zero_grad_parameters()
                run.fetch()
                self.health.require_finite(run.state)
            finally:
                triggers._on_users_code.reset(token)
                self._tell("after_run", run)

    def _tell(self, event: str, run: Run) -> None:
        for listener in self.listeners():
            getattr(listener, event)(run)

    def _finish_step(self, run: Run, interrupt: HeldInterrupt) -> None:
        try:
            self._tell("after_step", run)
        except Exception:
            self._tell("before_stopping_early", run)
            raise
        if interrupt.pending:
            self._tell("before_stopping_early", run)
            interrupt.release()
