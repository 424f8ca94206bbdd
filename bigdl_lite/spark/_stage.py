"""The driver's end of a barrier stage: it starts the tasks, talks to them, and sees that they end."""

from __future__ import annotations

import contextlib
import functools
import secrets
import selectors
import time
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from bigdl_lite.optim._guards import HeldInterrupt
from bigdl_lite.spark import _context, _wire
from bigdl_lite.spark._faults import Lost, rebuilt, without_javas_trace
from bigdl_lite.spark._packing import Chunk, chunks
from bigdl_lite.spark._worker import Assignment, Invitation

_POLL_SECONDS = 0.2
_GRACE_SECONDS = 2  # for tasks to end by themselves, before Spark kills them


def _dealt(
    purpose: int, workers: int, dtype: np.dtype[Any], partition: int, samples: Iterable[Any]
) -> Iterator[tuple[int, tuple[int, Chunk]]]:
    """Like cards, so that each worker gets a like share of uneven or sorted partitions."""
    for chunk in chunks(partition, samples, dtype):
        for first in range(min(workers, len(chunk.rows))):
            yield (
                int(partition + chunk.rows[first]) % workers,
                (purpose, chunk.part(slice(first, None, workers))),
            )


class Stage:
    """A task on each executor, while the block lasts. `data` has the RDDs to train and validate on."""

    def __init__(self, data: list[Any], assignment: Assignment, workers: int) -> None:
        self._data, self._assignment, self._workers = data, assignment, workers
        self._context = data[0].context
        self._conf = _context.settings(self._context)
        self._silence_seconds = float(self._conf.get("spark.bigdl_lite.silenceSeconds", "30"))
        self._channels: list[_wire.Channel] = []
        self._failure: Exception | None = None
        self.is_in_step = False  # whether every question has had its answers
        self._loss = Lost("the workers were interrupted")
        self.addresses: list[str] = []

    def __enter__(self) -> Stage:
        host, secret = self._conf["spark.driver.host"], secrets.token_bytes(32)
        with (
            contextlib.ExitStack() as stack,
            _wire.listen(self._conf.get("spark.driver.bindAddress", host)) as server,
        ):
            with HeldInterrupt():
                shipped = _context.ship(self._context, self._assignment)
                stack.callback(shipped.destroy)
                self._selector = stack.enter_context(selectors.DefaultSelector())
                self._start(Invitation(host, server.getsockname()[1], secret, self._silence_seconds, shipped))
                stack.callback(self._end)
            self._admit_all(server, secret)
            self._exit = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        with HeldInterrupt():
            self._exit.close()

    def _start(self, invitation: Invitation) -> None:
        dtype = self._assignment.model.dtype
        dealt = [
            rdd.mapPartitionsWithIndex(functools.partial(_dealt, purpose, self._workers, dtype))
            for purpose, rdd in enumerate(self._data)
        ]
        tasks = self._context.union(dealt).partitionBy(self._workers, int).barrier().mapPartitions(invitation)
        self._group = f"bigdl_lite-{secrets.token_hex(8)}"

        def job() -> None:
            try:
                self._context.setJobGroup(self._group, "bigdl_lite: training", interruptOnCancel=True)
                with without_javas_trace():
                    tasks.collect()
            except Exception as error:
                self._failure = error

        self._job = _context.pyspark.InheritableThread(job, daemon=True)
        self._job.start()

    def _end(self) -> None:
        for channel in self._channels:
            channel.close()
        self._job.join(_GRACE_SECONDS if self.is_in_step else 0)
        deadline = time.monotonic() + self._silence_seconds
        while self._job.is_alive() and time.monotonic() < deadline:  # it may not have been submitted yet
            self._context.cancelJobGroup(self._group)
            self._job.join(_POLL_SECONDS)

    def _admit_all(self, server: Any, secret: bytes) -> None:
        ranks: dict[_wire.Channel, tuple[int, str]] = {}
        deadline = None
        while len(ranks) < self._workers:
            if channel := _wire.admit(server, secret, "a worker", _POLL_SECONDS):
                self._channels.append(channel)
                channel.socket.settimeout(self._silence_seconds)
                while (hello := channel.receive()) is None:
                    pass
                ranks[channel] = hello["rank"], hello["address"]
                channel.name = "worker {} at {}".format(*ranks[channel])
                deadline = deadline or time.monotonic() + self._silence_seconds  # they all start together
            elif not self._job.is_alive():
                self._raise_failure()
            elif len(_context.executors(self._context)) < self._workers:
                raise Lost("an executor was lost before training began")
            elif deadline and time.monotonic() > deadline:
                raise Lost(f"only {len(ranks)} of {self._workers} tasks reached the driver")
        self._channels.sort(key=ranks.__getitem__)
        self.addresses = [ranks[each][1] for each in self._channels]
        for channel in self._channels:
            self._selector.register(channel.socket, selectors.EVENT_READ, channel)
        self._heard = dict.fromkeys(self._channels, time.monotonic())
        self._next_check = 0.0

    def _raise_failure(self) -> None:
        text = str(self._failure)
        if "ExecutorLostFailure" in text or "FetchFailed" in text:
            raise Lost("an executor was lost before training began") from self._failure
        if "cannot reach the driver" in text:
            cause = text[text.index("cannot reach the driver") :].splitlines()[0]
            raise ConnectionError(
                f"a task {cause}. Executors must reach any port at spark.driver.host"
            ) from None
        raise self._failure or RuntimeError("the training tasks ended before they reached the driver")

    def ask(self, message: Any, answerers: int) -> list[Any]:
        """Tells every worker, and gives the answers of the first so many."""
        if not self.is_in_step:
            raise self._loss
        self.is_in_step = False
        try:
            for channel in self._channels:
                channel.send(message)
            return self.answers(answerers)
        except Lost as error:
            self._loss = error
            raise

    def answers(self, count: int) -> list[Any]:
        answers: dict[_wire.Channel, Any] = {}
        while len(answers) < count:
            ready, now = self._selector.select(_POLL_SECONDS), time.monotonic()
            for key, _ in ready:
                self._heard[key.data] = now
                match key.data.receive():
                    case {"answer": answer}:
                        answers[key.data] = answer
                    case {"fault": [kind, text]}:
                        raise rebuilt(kind, text)
            if now > self._next_check:
                self._next_check = now + _POLL_SECONDS
                silent = min(self._channels, key=self._heard.__getitem__)
                if now - self._heard[silent] > self._silence_seconds:
                    raise silent.lost(f"it was silent for {self._silence_seconds:g} s")
        self.is_in_step = True
        return [answers[each] for each in self._channels[:count]]
