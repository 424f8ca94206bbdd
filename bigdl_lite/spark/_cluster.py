"""Training on executors. The loop, with its triggers and listeners, is the driver's.

The driver keeps the commands of all steps since its own model was last brought up to date. After a loss it
gives that model to new workers and repeats them, so the loop never sees a loss, and hears of each step once.
"""

from __future__ import annotations

import collections
import contextlib
import copy
import functools
import itertools
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bigdl_lite import _core
from bigdl_lite._inference.batches import EvaluatedResult
from bigdl_lite.nn.module import Module
from bigdl_lite.optim._loop import Listener
from bigdl_lite.optim._run import Run
from bigdl_lite.optim._step import Outcome, StepSettings, scheduled_rates
from bigdl_lite.spark import _context, _scoring
from bigdl_lite.spark._assignment import Assignment, Methods, take_learned
from bigdl_lite.spark._faults import Indivisible, Lost, rebuilt
from bigdl_lite.spark._packing import Layout
from bigdl_lite.spark._stage import Stage
from bigdl_lite.spark._worker import TRAINING, signature

_FETCH_SECONDS = 60  # the most work that a loss makes the workers repeat
_FETCH_ROWS = 1 << 22  # the most that the kept commands may name
_STEPS_AHEAD, _BYTES_AHEAD = 64, 1 << 22  # the most that the workers get ready in one exchange
_MOST_LOSSES = 3  # in a row, with no step made safe between them
_RESTART_DELAY_SECONDS = 2  # for Spark to hear that an executor is gone, so that one loss counts once
_SMALLEST_SPLIT = 4  # the batch that makes two parts of two samples


class Job(NamedTuple):
    """What stays the same while a ClusterTrainer lasts. A trigger may change what the functions give."""

    run: Run
    model: Module
    methods: Methods
    batch_size: int
    cores: int | None
    data: Callable[[], list[Any]]  # the RDDs to train and validate on
    assignment: Callable[[], Assignment]
    shows_progress: bool


class _SafePoint:
    """Where the run was when the driver's model was last up to date, for a run that ends without workers."""

    def __init__(self, run: Run, methods: Methods) -> None:
        self._run, self._methods, self.time = run, methods, time.monotonic()
        self.state, self._epoch = run.state, (run.shuffle_seed, run.loss_sum)
        self._lengths = [(each, len(each)) for each in (run.losses, run.epoch_losses, run.validations)]
        self._generator = _core._default_generator.__getstate__()
        self._rules = [(each.steps, copy.deepcopy(each._numbers)) for each in methods]

    def go_back(self) -> None:
        run = self._run
        run.state, (run.shuffle_seed, run.loss_sum), run.owes_validation = self.state, self._epoch, False
        for history, length in self._lengths:
            del history[length:]
        _core._default_generator.__setstate__(self._generator)
        for method, (steps, numbers) in zip(self._methods, self._rules, strict=True):
            method.steps, method._numbers = steps, numbers


def _whole_set(name: str, shards: list[Any]) -> dict[str, Any]:
    """Describe a data set, from each worker's summary of its shard."""
    if not (shards := list(filter(None, shards))):
        raise ValueError(f"the {name} set has no samples")
    for each in shards:
        Layout(*shards[0]["layout"]).require(Layout(*each["layout"]))
    counts = itertools.zip_longest(*(each["sizes"].tolist() for each in shards), fillvalue=0)
    return {
        "sizes": list(map(sum, counts)),
        "example": shards[0]["example"],
        "sample_bytes": max(each["sample_bytes"] for each in shards),
        "has_padding": any(each["has_padding"] for each in shards),
    }


class ClusterTrainer(Listener):
    """After the block, the run and the model agree: on the last step taken, or else on the safe point."""

    def __init__(self, job: Job) -> None:
        self._job, self.rdd = job, job.data()[TRAINING]
        self._stage: Stage | None = None
        self._workers = self.sample_count = 0
        self._held = 0  # samples, on the present workers
        self._announced: Iterator[NDArray[np.int64]] = iter(())  # the batches that the workers have ready
        self._unsaved: list[dict[str, Any]] = []  # the steps that the driver's model lacks
        self._safe = _SafePoint(job.run, job.methods)
        self._losses: collections.Counter[int] = collections.Counter()  # by the safe point's step
        self._shows_gradients = False  # while the listeners hear of a step that kept them
        self._lent: bytes | None = None  # the assignment as it was before a user's code ran
        self._is_whole = job.batch_size < _SMALLEST_SPLIT  # whether the first worker has each batch to itself

    def __enter__(self) -> ClusterTrainer:
        with contextlib.ExitStack() as stack:
            stack.callback(self._end_stage)
            self._with_recovery(lambda: None)
            stack.pop_all()
        self.sample_count = self._held
        return self

    def __exit__(self, *_: object) -> None:
        try:
            if self._unsaved and self._stage:
                with contextlib.suppress(Lost):
                    self._take_learned()
        finally:
            if self._unsaved:
                self._safe.go_back()
            self._end_stage()

    # ---- Keeping a team of workers that have the script's model ----

    def _pickled(self) -> bytes:
        return _context.pickled(self._job.assignment())

    def _report(self, message: str) -> None:
        if self._job.shows_progress:
            print(message, file=sys.stderr, flush=True)

    def _keep_batches_whole(self, reason: object) -> None:
        if not self._is_whole and self._workers > 1:
            self._report(f"one worker computes each batch, since the model needs it whole: {reason}")
        self._is_whole, self._announced = True, iter(())

    def _note_trial(self, obstacle: str | None) -> None:
        if obstacle:
            self._keep_batches_whole(obstacle)

    def _end_stage(self) -> None:
        stage, self._stage = self._stage, None
        if stage:
            stage.close()

    def _start_stage(self) -> None:
        cores = _context.await_executors(self.rdd.context, self._workers)
        self._workers, self._lent, self._announced = len(cores), None, iter(())
        self._stage = stage = Stage(self._job.data(), self._job.model.dtype, self._pickled(), len(cores))
        try:
            self._form_team(stage, self._job.cores or min(cores))
            for command in self._unsaved:
                self._take_step(command)
        except BaseException:
            self._end_stage()  # its workers are behind the run
            raise

    def _form_team(self, stage: Stage, threads: int) -> None:
        """Waits until each worker has its samples, and introduces them to each other."""
        workers = stage.answers(self._workers)
        names = ["training", "validation"][: len(stage.data)]
        sets = [_whole_set(name, [each["shards"][i] for each in workers]) for i, name in enumerate(names)]
        self._held = sum(sets[TRAINING]["sizes"])
        self._sample_bytes = sets[TRAINING]["sample_bytes"]
        tasks = collections.Counter(stage.addresses)
        team = {
            "listeners": [each["listener"] for each in workers],
            "sets": sets,
            "threads": [max(threads // tasks[address], 1) for address in stage.addresses],
        }
        self._note_trial(stage.ask(team, self._workers)[0])

    def _bring_up_to_date(self) -> None:
        """Give the workers whatever a user's code has changed."""
        if self._stage and not (self._stage.take_back() and self._stage.data == self._job.data()):
            self._end_stage()
        if self._stage is None:
            return self._start_stage()
        if self._lent is not None and (pickled := self._pickled()) != self._lent:
            signed = signature(self._stage.secret, pickled)
            self._note_trial(
                self._ask("assign", self._workers, pickled=np.frombuffer(pickled, "B"), signed=signed)[0]
            )
        self._lent = None

    def _with_recovery(self, action: Callable[[], Any]) -> Any:
        """The action's result, with new workers in place of lost ones."""
        while True:
            try:
                self._bring_up_to_date()
                return action()
            except Lost as error:
                self._end_stage()
                steps = self._job.run.state.steps - len(self._unsaved)
                self._losses[steps] += 1
                if self._losses[steps] >= _MOST_LOSSES:
                    raise RuntimeError(
                        f"{error}. That makes {_MOST_LOSSES} losses since step {steps}, "
                        "where the model stays: look in the executors' logs for a crash or a lack of memory"
                    ) from None
                self._report(f"{error}; going on from step {steps}")
                time.sleep(_RESTART_DELAY_SECONDS)

    def _ask(self, name: str, answerers: int, **arguments: Any) -> list[Any]:
        assert self._stage is not None
        return self._stage.ask({"name": name, "arguments": arguments, "answerers": answerers}, answerers)

    def _announce(self, rows: NDArray[np.int64], run: Run | None) -> NDArray[np.int64] | None:
        """None if the workers expect these rows. Otherwise they, and the run's next batches, one a row."""
        if np.array_equal(next(self._announced, ()), rows):
            return None
        count = min(_BYTES_AHEAD // (len(rows) * self._sample_bytes), _STEPS_AHEAD)
        following = run.batches_after_next(len(rows), count) if run else ()
        self._announced = iter(following)
        return np.stack([rows, *following])

    def _take_step(self, command: dict[str, Any], run: Run | None = None) -> float:
        """The step's loss. `run` is None when a step is replayed after a worker was lost."""
        arguments: dict[str, Any] = dict(command, is_whole=self._is_whole or self._workers == 1)
        rows = arguments.pop("rows")
        if self._held < self.sample_count:  # an RDD with a random filter gave fewer when it was read again
            rows, run = np.sort(rows % self._held), None
        [loss] = self._ask("step", 1, batches=self._announce(rows, run), **arguments)
        if loss is not None:
            return float(loss)
        own, shared = zip(*self._ask("faults", self._workers), strict=True)
        fault = rebuilt(*next(filter(None, own + shared)))
        if not isinstance(fault, Indivisible):
            raise fault
        self._keep_batches_whole(fault)
        return self._take_step(command)

    def _take_learned(self) -> None:
        [message] = self._ask("learned", 1, with_gradients=self._shows_gradients)
        take_learned(self._job.model, self._job.methods, message)
        self._unsaved.clear()

    # ---- What the loop and its listeners call ----

    def step(self, run: Run, keeps_gradients: bool) -> Outcome:
        methods, batch_size = self._job.methods, min(self._job.batch_size, self.sample_count)
        order = StepSettings(run.state, scheduled_rates(methods), keeps_gradients, batch_size == 1)
        if not self._unsaved:
            self._safe = _SafePoint(run, methods)
        rows = run.next_rows(self.sample_count, batch_size)
        rules = [{key: it for key, it in vars(each).items() if type(it) in (int, float)} for each in methods]
        command = {"rows": rows, "order": order, "rules": rules, "seed": run.shuffle_seed}
        loss = self._with_recovery(functools.partial(self._take_step, command, run))
        self._unsaved.append(command)
        self._shows_gradients = keeps_gradients
        for method in methods:
            method.steps += 1
        return Outcome(loss, len(rows))

    def validate(self, methods: list[Any]) -> list[EvaluatedResult]:
        answers = self._with_recovery(lambda: self._ask("validate", self._workers))
        return _scoring.merged([part for answer in answers for part in answer], methods)

    def fingerprint(self) -> int:
        return sum(self._with_recovery(lambda: self._ask("fingerprint", self._workers)))

    def fetch(self) -> None:
        if self._unsaved:
            self._with_recovery(self._take_learned)

    def lend(self) -> None:
        if self._lent is None:
            self.fetch()
            self._lent = self._pickled()
            if self._stage:
                self._stage.lend()

    def after_step(self, run: Run) -> None:
        self._shows_gradients = False
        is_long = len(self._unsaved) * self._job.batch_size > _FETCH_ROWS
        if is_long or time.monotonic() - self._safe.time > _FETCH_SECONDS:
            self.fetch()

    def before_stopping_early(self, run: Run) -> None:
        if self._stage and self._stage.is_in_step:
            self.fetch()  # now, since PySpark's answer to Ctrl-C is to cancel every job
