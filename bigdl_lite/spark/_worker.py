"""A barrier task: it keeps a share of the samples and a copy of the model, and does as the driver says."""

from __future__ import annotations

import contextlib
import pickle
import threading
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bigdl_lite._core import manual_seed
from bigdl_lite.nn import _interface
from bigdl_lite.nn._samples import arrays_of
from bigdl_lite.nn.module import Module
from bigdl_lite.optim import _guards, checkpoints
from bigdl_lite.optim._run import SHUFFLE_SEEDS, Run, shuffled
from bigdl_lite.optim._steps import Learner, Objective
from bigdl_lite.optim._validating import try_labels
from bigdl_lite.optim.methods import OptimMethod
from bigdl_lite.optim.triggers import TrainingState
from bigdl_lite.spark import _context, _scoring, _wire
from bigdl_lite.spark._faults import Lost, described
from bigdl_lite.spark._packing import Chunk
from bigdl_lite.spark._ring import Ring
from bigdl_lite.spark._shard import ShardWriter
from bigdl_lite.spark._teamwork import Teammate, shares

TRAINING, VALIDATION = 0, 1


class Assignment(NamedTuple):
    """It is pickled as one, which keeps each rule's history with its weights."""

    model: Module
    methods: dict[OptimMethod, list[int]]  # the places of the layers that each trains
    objective: Objective
    validation_batch_size: int
    validation_methods: list[Any]


@dataclass
class Invitation:
    host: str
    port: int
    secret: bytes
    silence_seconds: float
    assignment: Any  # a broadcast

    def __call__(self, chunks: Iterable[tuple[int, tuple[int, Chunk]]]) -> list[None]:
        task = _context.pyspark.BarrierTaskContext.get()
        addresses = [each.address for each in task.getTaskInfos()]
        ring = Ring(task.partitionId(), len(addresses))
        driver = _wire.call(self.host, self.port, self.secret, "the driver", self.silence_seconds)
        driver.socket.settimeout(None)
        threading.Thread(target=_beat, args=(driver, ring), daemon=True).start()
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


def _beat(driver: _wire.Channel, ring: Ring) -> None:
    """Shows that the worker lives, and frees it from a collective once the driver has hung up."""
    with contextlib.suppress(Lost):
        while not threading.Event().wait(_wire.HEARTBEAT_SECONDS):
            driver.send(None)
    ring.interrupt()


class _Worker:
    def __init__(
        self, invitation: Invitation, ring: Ring, address: str, chunks: Iterable[tuple[int, Chunk]]
    ) -> None:
        self._invitation, self._ring, self._address = invitation, ring, address
        writers = [ShardWriter(_context.scratch_folder()) for _ in (TRAINING, VALIDATION)]
        for purpose, chunk in chunks:
            writers[purpose].add(chunk)
        self._shards = [each.finish() for each in writers]
        self._assignment: Assignment = pickle.loads(invitation.assignment.value)
        self._model = self._assignment.model.training()
        listed = list(_interface.walk(self._model))
        self._methods = {
            rule: [listed[i] for i in places] for rule, places in self._assignment.methods.items()
        }
        self._epoch: tuple[int, Any] = -1, None  # its seed, and the order of this worker's samples
        self._has_gradients = True

    def serve(self, driver: _wire.Channel) -> None:
        host = self._address.rpartition(":")[0] or self._address
        with _wire.listen(host) as server:
            driver.send({"answer": self._introduction(host, server.getsockname()[1])})
            team = driver.receive()
            following = team["listeners"][(self._ring.rank + 1) % self._ring.size]
            self._ring.join(server, following, self._invitation.secret, self._invitation.silence_seconds)
        self._counts = team["counts"]
        learner = Learner(self._model, self._methods, self._assignment.objective)
        self._teammate = Teammate(learner, self._ring, team["has_padding"])
        with _guards.thread_count(team["threads"][self._ring.rank]):
            self._try_validation()
            driver.send({"answer": None})
            while True:
                command = driver.receive()
                for rule, settings in zip(self._methods, command["rules"], strict=True):
                    vars(rule).update(settings)
                answer = getattr(self, f"_{command['name']}")(**command["arguments"])
                if command["answerers"] > self._ring.rank:
                    driver.send({"answer": answer})

    def _introduction(self, host: str, port: int) -> dict[str, Any]:
        labels = arrays_of(training.targets) if (training := self._shards[TRAINING]) else ()
        return {
            "listener": [host, port],
            "counts": [each.count if each else 0 for each in self._shards],
            "layouts": [each and each.layout for each in self._shards],
            "has_padding": any(
                not isinstance(each, np.ndarray) or each.min(initial=0) < 0 for each in labels
            ),
        }

    def _try_validation(self) -> None:
        if shard := self._shards[VALIDATION]:
            means = list(filter(_scoring.is_mean, self._assignment.validation_methods))
            try_labels(self._model, shard, self._assignment.validation_batch_size, means)

    # ---- The commands ----

    def _step(self, state: list[Any], size: int, seed: int, keeps_gradients: bool) -> float | None:
        """The loss, or None if the step was not taken."""
        position, rank, shard = TrainingState(*state), self._ring.rank, self._shards[TRAINING]
        starts, ends = (shares(self._counts, position.samples + each) for each in (0, size))
        if self._epoch[0] != seed:
            self._epoch = seed, shuffled(seed + rank, self._counts[rank])
        batch = shard and shard.batch(np.sort(self._epoch[1][starts[rank] : ends[rank]]))
        if self._has_gradients:
            self._model.zero_grad_parameters()
        self._has_gradients = keeps_gradients
        # So that each worker draws numbers of its own, and the same again after a restart.
        manual_seed(((position.steps * self._ring.size + rank) * SHUFFLE_SEEDS + seed) % 2**64)
        try:
            sizes = [end - start for start, end in zip(starts, ends, strict=True)]
            return self._teammate.step(batch, sizes, position, keeps_gradients)
        except FloatingPointError as error:
            self._refusal = error
            return None

    def _faults(self) -> list[list[str] | None]:
        """Its own, and the one that all saw."""
        return [described(each) if each else None for each in (self._teammate.fault, self._refusal)]

    def _validate(self) -> _scoring.Part | None:
        if not (shard := self._shards[VALIDATION]):
            return None
        *_, batch_size, methods = self._assignment
        try:
            return _scoring.score_part(self._model, shard, shard.places, batch_size, methods)
        except Exception as error:
            return {"fault": described(error)}

    def _state(self) -> dict[str, Any] | None:
        if self._ring.rank:
            return None
        parameters = _interface.parameters_of(_interface.walk(self._model))
        return {
            "checkpoint": checkpoints._contents(self._model, self._methods, Run(), 1),
            "gradients": [each.gradient.numpy() for each in parameters if self._has_gradients],
        }
