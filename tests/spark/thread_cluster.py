"""The real driver and workers, on threads in place of Spark's tasks: quick to start, and of any number."""

import contextlib
import queue
import threading
from types import SimpleNamespace

from bigdl_lite.spark import _cluster, _context, _splitting, _stage, _wire, _worker
from bigdl_lite.spark._faults import Lost
from bigdl_lite.spark._ring import Ring


class Rdd:
    __module__ = "pyspark.stand_in"
    context = SimpleNamespace(master="threads", getConf=lambda: SimpleNamespace(getAll=list))

    def __init__(self, x, y, cuts=(0, 3, 3, 20)):
        pairs = list(zip(x, y, strict=True))
        self.partitions = [pairs[start:end] for start, end in zip(cuts, (*cuts[1:], None), strict=True)]

    def getNumPartitions(self):
        return len(self.partitions)


class _Line:
    """A worker's end of its connection to the driver."""

    def __init__(self):
        self.down, self.up = queue.SimpleQueue(), queue.SimpleQueue()

    def send(self, message):
        self.up.put(_wire.encode(message))

    def receive(self):
        if (data := self.down.get()) is None:
            raise Lost("lost the driver")
        return _wire.decode(bytearray(data))


class Cluster:
    """`commands` has the name of each so far. A worker is lost whenever `loses(commands)`."""

    def __init__(self, monkeypatch, workers, loses=lambda names: False):
        self.workers, self.loses, self.commands, self.whole_steps = workers, loses, [], 0
        monkeypatch.setattr(_cluster, "Stage", lambda *arguments: _Stage(self, *arguments))
        monkeypatch.setattr(_cluster, "_RESTART_DELAY_SECONDS", 0)
        monkeypatch.setattr(_context, "await_executors", lambda *_: [1] * self.workers)
        # These belong to the process, which the threads share with the driver.
        monkeypatch.setattr(_worker, "thread_count", contextlib.nullcontext)
        for module in _worker, _splitting:
            monkeypatch.setattr(module, "manual_seed", lambda _: None)


class _Stage:
    secret, is_in_step = b"secret", True

    def __init__(self, cluster, data, dtype, assignment, workers):
        self.cluster, self.data, self.addresses = cluster, data, ["127.0.0.1:0"] * workers
        dealt = [
            each
            for purpose, rdd in enumerate(data)
            for partition, samples in enumerate(rdd.partitions)
            for each in _stage._dealt(purpose, workers, dtype, partition, samples)
        ]
        task = _worker.WorkerTask("", 0, self.secret, 20, False, SimpleNamespace(value=assignment))
        self.lines = [_Line() for _ in range(workers)]

        def work(rank):
            with contextlib.closing(Ring(rank, workers)) as ring, contextlib.suppress(Lost):
                chunks = [chunk for holder, chunk in dealt if holder == rank]
                _worker._Worker(task, ring, self.addresses[rank], chunks).serve(self.lines[rank])

        self.threads = [threading.Thread(target=work, args=[rank], daemon=True) for rank in range(workers)]
        for thread in self.threads:
            thread.start()

    def answers(self, count):
        return [_wire.decode(bytearray(line.up.get(timeout=30)))["answer"] for line in self.lines[:count]]

    def ask(self, message, answerers):
        self.cluster.commands.append(message.get("name"))
        self.cluster.whole_steps += message.get("arguments", {}).get("is_whole", False)
        if self.cluster.loses(self.cluster.commands):
            self.cluster.workers = max(self.cluster.workers - 1, 2)
            raise Lost("lost a worker")
        for line in self.lines:
            line.down.put(_wire.encode(message))
        return self.answers(answerers)

    def lend(self):
        pass

    def take_back(self):
        return True

    def close(self):
        for line in self.lines:
            line.down.put(None)
        for thread in self.threads:
            thread.join()
