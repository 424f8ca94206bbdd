"""The training loop, and its two seams: who takes the steps, and who listens."""

from __future__ import annotations

import contextlib
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from types import FrameType
from typing import Protocol

from bigdl_lite import _core
from bigdl_lite._core import get_num_threads, set_num_threads
from bigdl_lite._inference.samples import LabelledSamples
from bigdl_lite.nn.module import Module
from bigdl_lite.optim import triggers
from bigdl_lite.optim._run import Run
from bigdl_lite.optim._step import FiniteCheck, Learner, Outcome, StepSettings, scheduled_rates
from bigdl_lite.optim.triggers import Trigger


class Trainer(Protocol):
    sample_count: int
    """The number of samples in an epoch."""

    def step(self, run: Run, keeps_gradients: bool) -> Outcome:
        """Train on the batch at the run's position."""

    def lend(self) -> None:
        """A user's trigger or schedule is about to run. It may read the model, and change anything."""


class Listener:
    """Listeners hear of each event in the order in which they are listed."""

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
        """Called however the run ended."""


@dataclass
class Loop:
    model: Module
    ends: Trigger
    finite_check: FiniteCheck
    trainer: Trainer
    listeners: Callable[[], Iterable[Listener]]
    """Asked at each event, since a trigger may set validation or checkpoints."""

    def run(self, run: Run) -> None:
        """Take steps until the end trigger is true."""
        self._notify("before_run", run)
        self.model.zero_grad_parameters()  # from here on, each update zeroes those that it has used
        with HeldInterrupt() as interrupt:
            token = triggers._on_users_code.set(self.trainer.lend)
            try:
                while not self.ends(run.state):
                    self._notify("before_step", run)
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
                self.finite_check.require_finite(run.state)
            finally:
                triggers._on_users_code.reset(token)
                self._notify("after_run", run)

    def _notify(self, event: str, run: Run) -> None:
        for listener in self.listeners():
            getattr(listener, event)(run)

    def _finish_step(self, run: Run, interrupt: HeldInterrupt) -> None:
        try:
            self._notify("after_step", run)
        except Exception:
            self._notify("before_stopping_early", run)
            raise
        if interrupt.pending:
            self._notify("before_stopping_early", run)
            interrupt.release()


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
            self._learner, self._is_lent = self._learner.refreshed(), False
        rows = run.next_rows(self.sample_count, self._batch_size)
        features, targets = self._samples.batch(rows)
        order = StepSettings(run.state, rates, keeps_gradients, self._batch_size == 1)
        return Outcome(self._learner.step(features, targets, order), len(rows))


@contextlib.contextmanager
def thread_count(threads: int | None) -> Iterator[None]:
    """Run the block on this many threads. None changes nothing."""
    if threads is None:
        yield
        return
    before = get_num_threads()
    set_num_threads(threads)
    try:
        yield
    finally:
        set_num_threads(0)  # a count that was automatic stays so
        if get_num_threads() != before:
            set_num_threads(before)


@contextlib.contextmanager
def seeded(seed: int | None) -> Iterator[None]:
    """The block draws from a stream of its own, or with None from the default one."""
    if seed is None:
        yield
        return
    before = _core._default_generator.__getstate__()
    _core.manual_seed(seed)
    try:
        yield
    finally:
        _core._default_generator.__setstate__(before)


class HeldInterrupt:
    """Holds the first Ctrl-C back until `release`, or the block's end. A second one acts at once."""

    def __init__(self) -> None:
        self.pending = False
        handler = signal.getsignal(signal.SIGINT)
        self._handler: Callable[[int, FrameType | None], object] | None = None
        if callable(handler) and threading.current_thread() is threading.main_thread():
            self._handler = handler

    def _hold(self, number: int, frame: FrameType | None) -> None:
        if self.pending:
            self.release()
        else:
            self.pending = True

    def release(self) -> None:
        """Let the program's own handler have a pending Ctrl-C. Python's raises KeyboardInterrupt."""
        if self.pending and self._handler is not None:
            self.pending = False
            self._handler(signal.SIGINT, None)

    def __enter__(self) -> HeldInterrupt:
        if self._handler is not None:
            signal.signal(signal.SIGINT, self._hold)
        return self

    def __exit__(self, *error: object) -> None:
        if self._handler is not None:
            signal.signal(signal.SIGINT, self._handler)
        self.release()
