"""The optimizer for an RDD or a DataFrame."""

from __future__ import annotations

import functools
import sys
import time
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from bigdl_lite import nn, optim
from bigdl_lite._core import get_num_threads
from bigdl_lite.nn import _inference, _interface
from bigdl_lite.nn._inference import EvaluatedResult
from bigdl_lite.optim import triggers
from bigdl_lite.optim._loop import Listener
from bigdl_lite.optim._run import Run, nothing_to_fetch
from bigdl_lite.optim._steps import Learner
from bigdl_lite.optim._validating import Validating
from bigdl_lite.spark import _context, _local
from bigdl_lite.spark._cluster import ClusterTrainer, SafePoint
from bigdl_lite.spark._faults import Lost
from bigdl_lite.spark._shard import Shard
from bigdl_lite.spark._stage import Stage
from bigdl_lite.spark._worker import Assignment
from bigdl_lite.spark.sample import as_rdd

_MOST_LOSSES = 3  # in a row, with no step made safe between them
_NEWS_SECONDS = 2  # for Spark to hear that an executor is gone, so that one loss counts once


@dataclass
class _Data:
    rdd: Any
    shard: Shard | None = None  # under a local master, once it is needed

    @property
    def count(self) -> int:
        return self.shard.count if self.shard else int(self.rdd.count())


@dataclass(eq=False)
class _ClusterValidating(Listener):
    rdd: Any
    trigger: optim.Trigger
    batch_size: int
    methods: list[Any]
    validate: Callable[[list[Any]], list[EvaluatedResult]] | None = None

    def after_step(self, run: Run) -> None:
        if self.validate and self.trigger(run.state):
            run.count_validation(self.validate(self.methods))


class _SettingsChanged(Exception):
    """The workers need a new assignment."""


@dataclass
class _Watching(Listener):
    settings: Callable[[], list[object]]

    def before_run(self, run: Run) -> None:
        self._first = self.settings()

    def before_step(self, run: Run) -> None:
        if self.settings() != self._first:
            raise _SettingsChanged


class Optimizer(optim.Optimizer):
    """`optim.Optimizer` for an RDD of Samples, or a DataFrame with the columns `features` and `label`.

    Under a local master it trains in this process. On a cluster each executor keeps a share of the samples,
    and `cores` is the number of threads in each.
    """

    _sample_count: int | None = None  # of the last stage

    def _checked_data(self, training_set: Any) -> _Data:
        rdd = as_rdd(training_set)
        if not _context.is_local(rdd.context):
            _context.require_barrier_mode(rdd.context)
        return _Data(rdd)

    def set_validation(  # type: ignore[override]
        self,
        batch_size: int,
        val_rdd: Any,
        trigger: optim.Trigger,
        val_method: optim.ValidationMethod | Sequence[optim.ValidationMethod] | None = None,
    ) -> Optimizer:
        """Evaluate on this RDD or DataFrame whenever the trigger is true, by default with Top1Accuracy."""
        rdd = as_rdd(val_rdd)
        trigger = triggers._checked(trigger)
        batch_size = _inference.checked_batch_size(batch_size)
        methods = _inference.checked_methods(optim.Top1Accuracy() if val_method is None else val_method)
        if _context.is_local(rdd.context):
            samples = _local.bring_here("the validation set", rdd, self._model.dtype)
            self._validation = Validating(self._model, trigger, samples, batch_size, methods)
        else:
            self._validation = _ClusterValidating(rdd, trigger, batch_size, methods)
        return self

    def _train(self) -> None:
        data, context = self._data, self._data.rdd.context
        if not _context.is_local(context):
            return self._train_on_cluster(context)
        data.shard = data.shard or _local.bring_here("the training set", data.rdd, self._model.dtype)
        self._train_here(data.shard, self._cores or min(context.defaultParallelism, get_num_threads()))

    def _train_on_cluster(self, context: Any) -> None:
        Learner(self._model, self._methods, self._objective)  # refuses now what each worker would
        safe, cores, losses = SafePoint(self._run, self._methods), list[int](), list[int]()
        asked_at = None
        while True:
            cores = _context.await_executors(context, len(cores))
            self._warn_of_small_parts(len(cores))
            try:
                return self._run_stage(cores, safe, asked_at)
            except _SettingsChanged:
                asked_at = self._run.state.steps  # asking again would change them again
            except Lost as error:
                losses.append(safe.steps)
                if losses.count(safe.steps) == _MOST_LOSSES:
                    raise RuntimeError(
                        f"{error}. That makes {_MOST_LOSSES} losses since step {safe.steps}, "
                        "where the model stays: look in the executors' logs for a crash or a lack of memory"
                    ) from None
                if self._shows_progress:
                    print(f"{error}; going on from step {safe.steps}", file=sys.stderr, flush=True)
                time.sleep(_NEWS_SECONDS)

    def _warn_of_small_parts(self, workers: int) -> None:
        layers = (each for each in _interface.walk(self._model) if type(each) is nn.BatchNormalization)
        if self._batch_size < 2 * workers and not all(
            _interface.settings(each).holds_statistics for each in layers
        ):
            warnings.warn(
                f"a batch of {self._batch_size} gives some of the {workers} workers one sample, on which "
                "BatchNormalization passes no gradient: use a larger batch_size",
                stacklevel=5,
            )

    def _settings(self) -> list[object]:
        """What a trigger may change, but a command doesn't carry."""
        layers = map(_interface.settings, _interface.walk(self._model))
        held = [(each.frozen, each.holds_statistics, each.scale_w, each.scale_b) for each in layers]
        return [self._validation, self._objective.criterion, *self._objective.clips.values(), *held]

    def _assignment(self) -> Assignment:
        places = {id(module): place for place, module in enumerate(_interface.walk(self._model))}
        methods = {rule: [places[id(each)] for each in modules] for rule, modules in self._methods.items()}
        validation = (self._validation.batch_size, self._validation.methods) if self._validation else (-1, [])
        return Assignment(_interface.whole_replica(self._model), methods, self._objective, *validation)

    def _run_stage(self, cores: list[int], safe: SafePoint, asked_at: int | None) -> None:
        """However it ends, the run and the model agree: on the last step taken, or else on the safe point."""
        run, validation = self._run, self._validation
        data = [each.rdd for each in (self._data, validation) if each]
        with Stage(data, self._assignment(), len(cores)) as stage:
            trainer = ClusterTrainer(stage, self._model, self._methods, self._batch_size, safe)
            trainer.form_team(self._cores or min(cores), validates=bool(validation))
            if (
                self._sample_count not in (None, trainer.sample_count)
                or run.state.samples >= trainer.sample_count
            ):
                run.begin_epoch_anew()  # the RDD gives other samples each time
            self._sample_count, run.fetch = trainer.sample_count, functools.partial(trainer.fetch, run)
            if validation:
                validation.validate = trainer.validate
            loop = self._loop(trainer, trainer, _Watching(self._settings))
            token = _context.is_training.set(True)
            loop.ends = lambda state: state.steps != asked_at and self._ends(state)
            try:
                loop.run(run)
            finally:
                _context.is_training.reset(token)
                run.fetch = nothing_to_fetch
                try:
                    trainer.fetch(run)
                except Lost:
                    safe.go_back()
