"""The optimizer for an RDD or a DataFrame."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from bigdl_lite import _inference, optim
from bigdl_lite._core import get_num_threads
from bigdl_lite._inference.batches import EvaluatedResult
from bigdl_lite.optim import triggers
from bigdl_lite.optim._checkpoint.fingerprints import of_rows
from bigdl_lite.optim._listeners import Validating
from bigdl_lite.optim._loop import Listener
from bigdl_lite.optim._run import Run, nothing_to_fetch
from bigdl_lite.optim._step import Learner
from bigdl_lite.spark import _context, _local
from bigdl_lite.spark._assignment import Assignment
from bigdl_lite.spark._cluster import ClusterTrainer, Job
from bigdl_lite.spark._faults import without_javas_trace
from bigdl_lite.spark._packing import chunks
from bigdl_lite.spark._shard import Shard
from bigdl_lite.spark.sample import as_rdd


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
    validate: Callable[[], list[EvaluatedResult]]

    def after_step(self, run: Run) -> None:
        if self.trigger(run.state):
            run.count_validation(self.validate())


class Optimizer(optim.Optimizer):
    """`optim.Optimizer` for an RDD of Samples, or a DataFrame with the columns `features` and `label`.

    Under a local master it trains in this process. On a cluster each executor keeps a share of the samples,
    and `cores` is the number of threads in each.
    """

    _sample_count: int | None = None  # of the last stage
    _trainer: ClusterTrainer | None = None  # while it trains on a cluster

    def _checked_data(self, training_set: Any) -> _Data:
        rdd = as_rdd(training_set)
        if not _context.is_local(rdd.context):
            _context.require_barrier_mode(rdd.context)
            _context.require_no_encryption(rdd.context)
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
            self._validation = _ClusterValidating(
                rdd, trigger, batch_size, methods, self._validate_on_cluster
            )
        return self

    def _train(self) -> None:
        context = self._data.rdd.context
        if not _context.is_local(context):
            return self._train_on_cluster()
        self._train_here(self._shard(), self._cores or min(context.defaultParallelism, get_num_threads()))

    def _shard(self) -> Shard:
        data = self._data
        data.shard = data.shard or _local.bring_here("the training set", data.rdd, self._model.dtype)
        shard: Shard = data.shard
        return shard

    def _fingerprint(self) -> dict[str, int]:
        rdd = self._data.rdd
        if _context.is_local(rdd.context):
            total = self._shard().fingerprint()
        elif self._trainer and self._trainer.rdd is rdd:
            total = self._trainer.fingerprint()
        else:
            packed = rdd.mapPartitionsWithIndex(functools.partial(chunks, dtype=self._model.dtype))
            with without_javas_trace():
                total = packed.map(lambda chunk: of_rows(chunk.features + chunk.labels)).sum()
        return {"all": total % 2**64}

    def _train_on_cluster(self) -> None:
        run, model, methods, rdd = self._run, self._model, self._methods, self._data.rdd
        Learner(model, methods, self._objective)  # refuses now what each worker would
        job = Job(
            run,
            model,
            methods,
            self._batch_size,
            self._cores,
            lambda: [rdd, self._validation.rdd] if self._validation else [rdd],
            lambda: Assignment.of(model, methods, self._objective, self._validation),
            self._shows_progress,
        )
        with ClusterTrainer(job) as trainer:
            count = trainer.sample_count
            if self._sample_count not in (None, count) or run.state.samples >= count:
                run.begin_epoch_anew()  # the RDD gives other samples each time
            self._sample_count, self._trainer, run.fetch = count, trainer, trainer.fetch
            try:
                self._loop(trainer, trainer).run(run)
            finally:
                self._trainer, run.fetch = None, nothing_to_fetch

    def _validate_on_cluster(self) -> list[EvaluatedResult]:
        assert self._trainer is not None
        return self._trainer.validate(self._validation.methods)
