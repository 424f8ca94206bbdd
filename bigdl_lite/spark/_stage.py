"""The driver's end of a barrier stage: it starts the tasks, talks to them, and sees that they end."""

from __future__ import annotations

import contextlib
import functools
import secrets
import selectors
import threading
import time
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from bigdl_lite.optim._loop import HeldInterrupt
from bigdl_lite.spark import _context, _wire
from bigdl_lite.spark._batches import holder
from bigdl_lite.spark._faults import Lost, rebuilt, without_javas_trace
from bigdl_lite.spark._packing import Chunk, chunks
from bigdl_lite.spark._worker import WorkerTask

_POLL_SECONDS = 0.2
_GRACE_SECONDS = 2  # for tasks to end by themselves, before Spark kills them
_WATCH_SECONDS = 0.5  # between two looks at whether a trigger's own job is waiting
_SLOT_SECONDS = 600  # that a stage may wait for other jobs to leave it a slot on each executor


def _dealt(
    purpose: int, workers: int, dtype: np.dtype[Any], partition: int, samples: Iterable[Any]
) -> Iterator[tuple[int, tuple[int, Chunk]]]:
    for chunk in chunks(partition, samples, dtype):
        for first in range(min(workers, len(chunk.rows))):
            yield (
                int(holder(partition, chunk.rows[first], workers)),
                (purpose, chunk.part(slice(first, None, workers))),
            )


class Stage:
    """A task on each executor, until `close`. `data` has the RDDs to train and validate on."""

    def __init__(self, data: list[Any], dtype: np.dtype[Any], assignment: bytes, workers: int) -> None:
        self.data, self._workers = data, workers
        self._context = data[0].context
        self._conf = _context.settings(self._context)
        self._silence_seconds = float(self._conf.get("spark.bigdl_lite.silenceSeconds", "30"))
        self._channels: list[_wire.Channel] = []
        self._failure: Exception | None = None
        self.is_in_step = False  # whether every question has had its answers
        self._loss = Lost("the workers were interrupted")
        self.addresses: list[str] = []
        self.secret = secrets.token_bytes(32)
        self._loans = 0  # how often `lend` has been called
        self._is_lent = False
        self._lock, self._closed = threading.Lock(), threading.Event()
        self._open(dtype, assignment)
        threading.Thread(target=self._watch, daemon=True).start()

    def _open(self, dtype: np.dtype[Any], assignment: bytes) -> None:
        host, writes_files = self._conf["spark.driver.host"], _context.may_write_files(self._context)
        with (
            contextlib.ExitStack() as stack,
            _wire.listen(self._conf.get("spark.driver.bindAddress", host)) as server,
        ):
            with HeldInterrupt():
                shipped = self._context.broadcast(assignment)
                stack.callback(shipped.destroy)
                self._selector = stack.enter_context(selectors.DefaultSelector())
                address = host, server.getsockname()[1]
                self._start(
                    WorkerTask(*address, self.secret, self._silence_seconds, writes_files, shipped), dtype
                )
                stack.callback(self._end)
            self._admit_all(server, self.secret)
            self._exit = stack.pop_all()

    def close(self) -> None:
        with HeldInterrupt(), self._lock:
            self._closed.set()
            self._exit.close()

    def lend(self) -> None:
        """Until `take_back`, the stage ends if another job, such as a trigger's, needs its slots."""
        self._loans, self._is_lent = self._loans + 1, True

    def take_back(self) -> bool:
        """Whether it still runs."""
        with self._lock:
            self._is_lent = False
            return not self._closed.is_set()

    def _watch(self) -> None:
        loans, was_starving = 0, False
        while not self._closed.wait(_WATCH_SECONDS):
            with self._lock:
                is_starving = False
                if self._is_lent and loans == self._loans and not self._closed.is_set():
                    own = _context.stages_of(self._context, self._group)
                    others = [
                        n for stage, n in _context.running_tasks(self._context).items() if stage not in own
                    ]
                    is_starving = 0 in others
                if is_starving and was_starving:
                    self._closed.set()
                    self._exit.close()
                loans, was_starving = self._loans, is_starving

    def _start(self, worker_task: WorkerTask, dtype: np.dtype[Any]) -> None:
        dealt = [
            rdd.mapPartitionsWithIndex(functools.partial(_dealt, purpose, self._workers, dtype))
            for purpose, rdd in enumerate(self.data)
        ]
        tasks = (
            self._context.union(dealt).partitionBy(self._workers, int).barrier().mapPartitions(worker_task)
        )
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
        deadline, last_busy = None, time.monotonic()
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
            elif self._is_busy():
                last_busy = time.monotonic()
            elif time.monotonic() - last_busy > _SLOT_SECONDS:
                raise TimeoutError(
                    f"training needs a free slot on each executor, and has had none for {_SLOT_SECONDS} s: "
                    "stop the application's other jobs, or give the executors more cores"
                )
        self._channels.sort(key=ranks.__getitem__)
        self.addresses = [ranks[each][1] for each in self._channels]
        for channel in self._channels:
            self._selector.register(channel.socket, selectors.EVENT_READ, channel)
        self._heard = dict.fromkeys(self._channels, time.monotonic())
        self._next_check = 0.0

    def _is_busy(self) -> bool:
        """Whether any of its job's tasks runs, such as those that read the samples."""
        running = _context.running_tasks(self._context)
        return any(running.get(stage) for stage in _context.stages_of(self._context, self._group))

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
        data, self.is_in_step = _wire.encode(message), False
        try:
            for channel in self._channels:
                channel.send_encoded(data)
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
