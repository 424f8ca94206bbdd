"""Training on executors. The loop, with its triggers and listeners, is the driver's."""

from __future__ import annotations

import collections
import copy
import time
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from bigdl_lite import _core
from bigdl_lite.nn import _interface
from bigdl_lite.nn._inference import EvaluatedResult
from bigdl_lite.nn.module import Module
from bigdl_lite.optim import checkpoints
from bigdl_lite.optim._loop import Listener
from bigdl_lite.optim._run import Run
from bigdl_lite.optim._steps import Outcome
from bigdl_lite.optim.methods import SGD, OptimMethod
from bigdl_lite.spark import _scoring
from bigdl_lite.spark._faults import rebuilt
from bigdl_lite.spark._packing import Layout
from bigdl_lite.spark._stage import Stage
from bigdl_lite.spark._worker import TRAINING, VALIDATION

_FETCH_SECONDS = 60  # so that a run without checkpoints loses little too


class SafePoint:
    """Where the run was when the driver's model was last brought up to date."""

    def __init__(self, run: Run, methods: dict[OptimMethod, list[Module]]) -> None:
        self._run, self._methods = run, methods
        self.mark()

    def mark(self) -> None:
        self.steps, self.time = self._run.state.steps, time.monotonic()
        self._position = {name: copy.copy(value) for name, value in vars(self._run).items()}
        del self._position["own_files"], self._position["fetch"]
        self._generator = _core._default_generator.__getstate__()
        self._rules = [(each.steps, copy.deepcopy(each._numbers)) for each in self._methods]

    def go_back(self) -> None:
        vars(self._run).update(self._position)
        _core._default_generator.__setstate__(self._generator)
        for method, (steps, numbers) in zip(self._methods, self._rules, strict=True):
            method.steps, method._numbers = steps, numbers
        self.mark()


class ClusterTrainer(Listener):
    def __init__(
        self,
        stage: Stage,
        model: Module,
        methods: dict[OptimMethod, list[Module]],
        batch_size: int,
        safe: SafePoint,
    ) -> None:
        self._stage = stage
        self._model = model
        self._methods = methods
        self._batch_size = batch_size
        self._safe = safe
        self._workers = len(stage.addresses)

    def form_team(self, cores: int, validates: bool) -> None:
        """Waits until each worker has its samples, and introduces them to each other."""
        workers = self._stage.answers(self._workers)
        for purpose, name in [(TRAINING, "training"), (VALIDATION, "validation")][: 1 + validates]:
            if not (layouts := [Layout(*layout) for each in workers if (layout := each["layouts"][purpose])]):
                raise ValueError(f"the {name} set has no samples")
            for layout in layouts:
                layouts[0].require(layout)
        counts = [each["counts"][TRAINING] for each in workers]
        tasks = collections.Counter(self._stage.addresses)
        self.sample_count = sum(counts)
        team = {
            "listeners": [each["listener"] for each in workers],
            "counts": counts,
            "has_padding": any(each["has_padding"] for each in workers),
            "threads": [max(cores // tasks[address], 1) for address in self._stage.addresses],
        }
        self._stage.ask(team, self._workers)

    def _ask(self, name: str, answerers: int, **arguments: Any) -> list[Any]:
        # A trigger may set a rule's numbers, and a Plateau hears of each epoch here.
        rules = [
            {key: np.asarray(value).item() for key, value in vars(each).items() if isinstance(value, Real)}
            | ({"_numbers": each._numbers} if isinstance(each, SGD) else {})
            for each in self._methods
        ]
        return self._stage.ask(
            {"name": name, "arguments": arguments, "rules": rules, "answerers": answerers}, answerers
        )

    def step(self, run: Run, keeps_gradients: bool) -> Outcome:
        size = min(self._batch_size, self.sample_count - run.state.samples)
        [loss] = self._ask(
            "step", 1, state=run.state, size=size, seed=run.epoch_seed(), keeps_gradients=keeps_gradients
        )
        if loss is None:
            own, shared = zip(*self._ask("faults", self._workers), strict=True)
            raise rebuilt(*next(filter(None, own + shared)))
        for method in self._methods:
            method.steps += 1
        return Outcome(loss, size)

    def validate(self, methods: list[Any]) -> list[EvaluatedResult]:
        return _scoring.merged(list(filter(None, self._ask("validate", self._workers))), methods)

    def fetch(self, run: Run) -> None:
        if run.state.steps != self._safe.steps or not self._stage.is_in_step:
            [state] = self._ask("state", 1)
            own_stream = _core._default_generator.__getstate__()
            checkpoints._Checkpoint(Path("the first worker's state"), state["checkpoint"]).restore(
                self._model, self._methods, 1
            )
            _core._default_generator.__setstate__(own_stream)
            for parameter, gradient in zip(
                _interface.parameters_of(_interface.walk(self._model)), state["gradients"], strict=False
            ):
                parameter.gradient.copy(gradient)
        self._safe.mark()

    def after_step(self, run: Run) -> None:
        if time.monotonic() - self._safe.time > _FETCH_SECONDS:
            self.fetch(run)

    def before_stopping_early(self, run: Run) -> None:
        self.fetch(run)  # now, since PySpark's answer to Ctrl-C is to cancel every job
