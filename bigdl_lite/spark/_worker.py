"""A barrier task: it keeps a share of the samples and a copy of the model, and does as the driver says."""

from __future__ import annotations

import contextlib
import hmac
import pickle
import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bigdl_lite._core import manual_seed
from bigdl_lite._inference.samples import LabelledSamples
from bigdl_lite.optim._listeners import try_labels
from bigdl_lite.optim._loop import thread_count
from bigdl_lite.optim._run import SHUFFLE_SEEDS
from bigdl_lite.optim._step import Learner, StepSettings
from bigdl_lite.optim.triggers import TrainingState
from bigdl_lite.spark import _context, _scoring, _splitting, _wire
from bigdl_lite.spark._assignment import Assignment, learned, take_learned
from bigdl_lite.spark._batches import Part, Share, all_on, even_sizes
from bigdl_lite.spark._faults import Lost, described
from bigdl_lite.spark._packing import Chunk
from bigdl_lite.spark._ring import Ring
from bigdl_lite.spark._shard import Shard, ShardWriter
from bigdl_lite.spark._teamwork import Teammate

TRAINING, VALIDATION = 0, 1


def signature(secret: bytes, pickled: Any) -> str:
    return hmac.digest(secret, pickled, "sha256").hex()


@dataclass
class WorkerTask:
    host: str
    port: int
    secret: bytes
    silence_seconds: float
    writes_files: bool
    assignment: Any  # a broadcast

    def __call__(self, chunks: Iterable[tuple[int, tuple[int, Chunk]]]) -> list[None]:
        barrier = _context.pyspark.BarrierTaskContext.get()
        addresses = [each.address for each in barrier.getTaskInfos()]
        ring = Ring(barrier.partitionId(), len(addresses))
        driver = _wire.call(self.host, self.port, self.secret, "the driver", self.silence_seconds)
        driver.socket.settimeout(None)
        threading.Thread(target=_heartbeat, args=(driver, ring), daemon=True).start()
        # Losing the driver is how a run ends.
        with contextlib.closing(driver), contextlib.closing(ring), contextlib.suppress(Lost):
            driver.send({"rank": ring.rank, "address": addresses[ring.rank]})
            try:
                worker = _Worker(self, ring, addresses[ring.rank], (chunk for _, chunk in chunks))
                worker.serve(driver)
            except Exception as error:
                driver.send({"fault": described(error)})
                driver.receive()
        return []


def _heartbeat(driver: _wire.Channel, ring: Ring) -> None:
    """Shows that the worker lives, and frees it from a collective once the driver has hung up."""
    with contextlib.suppress(Lost):
        while not threading.Event().wait(_wire.HEARTBEAT_SECONDS):
            driver.send(None)
    ring.interrupt()


def _shard_summary(shard: Shard | None) -> dict[str, Any] | None:
    """What the driver must know of a worker's samples."""
    if shard is None:
        return None
    return {
        "sizes": np.bincount(shard.places[:, 0]),  # of each partition, here
        "layout": shard.layout,
        "sample_bytes": shard.sample_bytes(),
        "example": Share.example(shard),
        "has_padding": _scoring.has_padding(shard.targets),
    }


class _Worker:
    def __init__(
        self, task: WorkerTask, ring: Ring, address: str, chunks: Iterable[tuple[int, Chunk]]
    ) -> None:
        self._task, self._ring, self._address = task, ring, address
        folder = _context.executors_folder(ring.rank) if task.writes_files else None
        writers = [ShardWriter(folder) for _ in (TRAINING, VALIDATION)]
        for purpose, chunk in chunks:
            writers[purpose].add(chunk)
        self._shards = [each.finish() for each in writers]
        self._announced: Iterator[tuple[NDArray[np.int64], Part | None]] = iter(())  # for the next steps
        self._traits: list[object] = []
        self._obstacle: str | None = None

    def serve(self, driver: _wire.Channel) -> None:
        host = self._address.rpartition(":")[0] or self._address
        with _wire.listen(host) as server:
            shards = list(map(_shard_summary, self._shards))
            driver.send({"answer": {"listener": [host, server.getsockname()[1]], "shards": shards}})
            team = driver.receive()
            following = team["listeners"][(self._ring.rank + 1) % self._ring.size]
            self._ring.join(server, following, self._task.secret, self._task.silence_seconds)
        sets = zip(self._shards, team["sets"], strict=False)
        self._shares = [Share(shard, each["sizes"], each["example"], self._ring) for shard, each in sets]
        self._has_padding = [each["has_padding"] for each in team["sets"]]
        with thread_count(team["threads"][self._ring.rank]):
            obstacle = self._load_assignment(self._task.assignment.value)
            self._try_validation()
            driver.send({"answer": obstacle})
            while True:
                command = driver.receive()
                answer = getattr(self, f"_{command['name']}")(**command["arguments"])
                if command["answerers"] > self._ring.rank:
                    driver.send({"answer": answer})

    def _load_assignment(self, pickled: Any) -> str | None:
        """Load an assignment. Gives the reason, if any worker finds one, why batches cannot be split."""
        self._assignment: Assignment = pickle.loads(pickled)
        self._model, self._methods = self._assignment.model, self._assignment.methods()
        self._learner = Learner(self._model, self._methods, self._assignment.objective)
        self._teammate = Teammate(self._learner, self._ring, self._has_padding[TRAINING])
        self._has_gradients = self._ring.rank > 0  # to be zeroed: any that a trigger left count once
        self._is_behind = False  # whether the first worker has taken steps on its own
        if self._ring.size > 1 and (traits := _splitting.traits(self._model)) != self._traits:
            found = self._ring.gather(_splitting.obstacle(self._model, self._shards[TRAINING]))
            self._obstacle = next(filter(None, found), None)
            self._traits = traits
        return self._obstacle

    def _try_validation(self) -> None:
        if shard := self._shards[VALIDATION]:
            means = list(filter(_scoring.is_mean, self._assignment.validation_methods))
            try_labels(self._model, shard, self._assignment.validation_batch_size, means)

    def _next_part(
        self, batches: NDArray[np.int64] | None, is_whole: bool
    ) -> tuple[NDArray[np.int64], Part | None]:
        """The step's rows, and its part of them."""
        if batches is not None:
            count, workers = batches.shape[1], self._ring.size
            wanted = all_on(0, count, workers) if is_whole else even_sizes(count, workers)
            self._announced = zip(batches, self._shares[TRAINING].parts(batches, wanted), strict=True)
        return next(self._announced)

    # ---- The commands ----

    def _assign(self, pickled: NDArray[np.uint8], signed: str) -> str | None:
        if not hmac.compare_digest(signature(self._task.secret, pickled), signed):
            raise ConnectionError("the model was changed on its way from the driver")
        return self._load_assignment(pickled)

    def _step(
        self, batches: NDArray[np.int64] | None, order: list[Any], rules: list[Any], seed: int, is_whole: bool
    ) -> float | None:
        """The loss, or None if the step was not taken. If `is_whole`, the first worker takes it alone.

        `batches` has the rows of this step and of some that follow, whose commands then have None.
        """
        given = StepSettings(TrainingState(*order[0]), *order[1:])
        for rule, numbers in zip(self._methods, rules, strict=True):
            vars(rule).update(numbers)
        rank, workers = self._ring.rank, self._ring.size
        rows, part = self._next_part(batches, is_whole)
        if self._has_gradients:
            self._model.zero_grad_parameters()
        self._has_gradients, self._is_behind = given.keeps_gradients, is_whole
        # So that each worker draws numbers of its own, and the same again after a restart.
        manual_seed(((given.state.steps * workers + rank) * SHUFFLE_SEEDS + seed) % 2**64)
        self._teammate.fault = self._refusal = None
        try:
            if not is_whole:
                return self._teammate.step(part, rows, rank == 0, given)
            return part and self._learner.step(part.features, part.targets, given)
        except Lost:
            raise
        except Exception as error:
            self._refusal = error
            return None

    def _faults(self) -> list[list[str] | None]:
        """This worker's own error in the last step, and the one that all workers saw."""
        return [described(each) if each else None for each in (self._teammate.fault, self._refusal)]

    def _fingerprint(self) -> int:
        return shard.fingerprint() if (shard := self._shards[TRAINING]) else 0

    def _validate(self) -> list[_scoring.Part]:
        if self._is_behind:
            self._catch_up()
        *_, batch_size, methods = self._assignment
        if _scoring.depend_on_batches(methods, self._has_padding[VALIDATION]):
            batches = self._whole_batches(_scoring.fixed_size(batch_size))
        else:
            batches = [(shard, shard.places)] if (shard := self._shards[VALIDATION]) else []
        return [_scoring.score_part(self._model, *each, batch_size, methods) for each in batches]

    def _whole_batches(self, size: int) -> Iterable[tuple[LabelledSamples, NDArray[np.int64]]]:
        """Its turn of the validation batches that one machine would make, each with its samples' places."""
        share, workers = self._shares[VALIDATION], self._ring.size
        for first in range(0, share.count, size * workers):
            parts: list[Part | None] = []
            for rank, start in enumerate(range(first, min(first + size * workers, share.count), size)):
                rows = np.arange(start, min(start + size, share.count))
                parts += share.parts(rows[None], all_on(rank, len(rows), workers))
            for rows, *pair in filter(None, parts):
                yield LabelledSamples("the validation set", pair), np.stack([0 * rows, rows], axis=1)

    def _catch_up(self) -> None:
        [first, *_] = self._ring.gather(self._learned(False))
        if self._ring.rank:
            take_learned(self._model, self._methods, first)
        self._is_behind = False

    def _learned(self, with_gradients: bool) -> dict[str, Any] | None:
        return None if self._ring.rank else learned(self._model, self._methods, with_gradients)
