"""The training loop, and its three seams: where batches come from, what combines them, and who listens."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, TypeAlias

from bigdl_lite._core import Tensor
from bigdl_lite.nn import _inference, _interface
from bigdl_lite.nn.criterion import Criterion
from bigdl_lite.nn.module import Module
from bigdl_lite.optim._guards import HeldInterrupt, UndoOnError
from bigdl_lite.optim._health import Health
from bigdl_lite.optim._run import Run
from bigdl_lite.optim.methods import OptimMethod
from bigdl_lite.optim.triggers import Trigger


class Batch(NamedTuple):
    features: Any
    targets: Any
    size: int


class Batches(Protocol):
    sample_count: int
    """Of an epoch, over all workers."""

    def next(self, run: Run) -> Batch:
        """This worker's part of the batch at the run's position."""


class Outcome(NamedTuple):
    loss: float
    size: int


Combine: TypeAlias = Callable[[Outcome, Sequence[Tensor]], Outcome]
"""Turns one worker's outcome, and in place its gradients, into those of the whole batch."""


def alone(outcome: Outcome, gradients: Sequence[Tensor]) -> Outcome:
    return outcome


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
class Rules:
    """What each step reads anew, so that a trigger may change it."""

    criterion: Criterion
    ends: Trigger
    clips: dict[str, Callable[[Sequence[Tensor]], None]] = field(default_factory=dict)


@dataclass
class Loop:
    model: Module
    methods: dict[OptimMethod, list[Module]]
    rules: Rules
    health: Health
    batches: Batches
    combine: Combine
    listeners: Callable[[], Iterable[Listener]]
    """Asked at each event, since a trigger may set validation or checkpoints."""

    def run(self, run: Run) -> None:
        """Take steps until the end trigger is true."""
        places = {id(module): place for place, module in enumerate(_interface.walk(self.model))}
        groups = {
            method: method._trained_in(*sorted(modules, key=lambda module: places[id(module)]))
            for method, modules in self.methods.items()
        }
        trained = [each for group in groups.values() for each in group]
        undo_on_error = UndoOnError(self.model)
        self._tell("before_run", run)
        self.model.zero_grad_parameters()  # from here on, each update zeroes those that it has used
        with HeldInterrupt() as interrupt, _interface.in_training_mode(self.model):
            try:
                while not self.rules.ends(run.state):
                    self._tell("before_step", run)
                    start = time.perf_counter()
                    with undo_on_error:
                        outcome = self._compute_gradients(run, trained)
                    keeps_gradients = any(listener.reads_gradients for listener in self.listeners())
                    self._update(groups, zero_gradients=not keeps_gradients)
                    run.count_step(*outcome, self.batches.sample_count)
                    run.throughput = outcome.size / (time.perf_counter() - start)
                    try:
                        self._finish_step(run, interrupt)
                    finally:
                        if keeps_gradients:
                            self.model.zero_grad_parameters()
                self.health.require_finite(run.state)
            finally:
                self._tell("after_run", run)

    def _tell(self, event: str, run: Run) -> None:
        for listener in self.listeners():
            getattr(listener, event)(run)

    def _compute_gradients(self, run: Run, trained: list[_interface.Trained]) -> Outcome:
        features, targets, size = self.batches.next(run)
        x, criterion = _interface.as_input(self.model, features), self.rules.criterion
        output = _interface.output_for(self.model, x)
        target = _inference.as_target(targets, output)
        loss = criterion.forward(output, target)
        spoiled = self.health.spoiled_statistic() if math.isfinite(loss) else None
        if math.isfinite(loss) and not spoiled:
            _interface.accumulate_gradients(self.model, x, criterion.backward(output, target))
        for each in trained:
            each.take_sharers_gradients()

        # A worker that stopped before this would leave the others waiting. NaN stops them all.
        outcome = self.combine(
            Outcome(math.nan if spoiled else loss, size), [each.gradient for each in trained]
        )
        if not math.isfinite(outcome.loss):
            fault = spoiled or f"the loss is {'NaN' if math.isnan(outcome.loss) else 'infinite'}"
            raise FloatingPointError(
                f"{fault} at step {run.state.steps + 1} (epoch {run.state.epochs + 1}), which was not taken: "
                "look for NaN and huge values in the data, lower the learning rate, or clip the gradients"
            )
        return outcome

    def _update(self, groups: dict[OptimMethod, list[_interface.Trained]], zero_gradients: bool) -> None:
        for clip in self.rules.clips.values():
            clip([each.gradient for group in groups.values() for each in group])
        for method, group in groups.items():
            method._update([(each.value, each.gradient) for each in group], zero_gradients)

    def _finish_step(self, run: Run, interrupt: HeldInterrupt) -> None:
        try:
            self._tell("after_step", run)
        except Exception:
            self._tell("before_stopping_early", run)
            raise
        if interrupt.pending:
            self._tell("before_stopping_early", run)
            interrupt.release()
