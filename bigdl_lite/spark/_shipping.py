"""A model on its way to the executors."""

import hashlib
import pickle
import threading
from pathlib import Path
from typing import Any

from bigdl_lite import _engine
from bigdl_lite.nn.containers.plain import checked_module
from bigdl_lite.nn.module import Module
from bigdl_lite.optim._loop import HeldInterrupt
from bigdl_lite.spark import _context

_BYTES_A_SWEEP = 1 << 24  # shipped between two garbage collections of the JVM, which take time


class _LazyBroadcasts:
    """PySpark keeps a file for each broadcast until the application ends. This removes those not in use.

    Only the JVM knows which they are, since a lazy RDD or DataFrame outlives the Python objects that made it.
    """

    def __init__(self) -> None:
        self._references: dict[Path, Any] = {}  # Java's weak ones, to the broadcasts
        self._new_bytes, self._lock = 0, threading.Lock()
        self._last: tuple[object, Any] = None, None  # the newest broadcast, after what identifies it

    def of(self, context: Any, data: bytes) -> Any:
        """Calls in a row with the same weights share one."""
        key = context, hashlib.sha256(data).digest()
        with self._lock, HeldInterrupt():
            if self._last[0] == key:
                return self._last[1]
            self._last = key, (broadcast := context.broadcast(data))
            self._new_bytes += len(data)
            if self._new_bytes > _BYTES_A_SWEEP:
                self._new_bytes = 0
                context._jvm.System.gc()  # upon which Spark also drops the executors' copies
            for path, reference in list(self._references.items()):
                if not path.exists() or reference.get() is None:
                    path.unlink(missing_ok=True)
                    del self._references[path]
            weak = context._jvm.java.lang.ref.WeakReference(broadcast._jbroadcast)
            self._references[Path(broadcast._path)] = weak
            return broadcast


_lazy = _LazyBroadcasts()


class Shipped:
    """A model as it is now, and what goes with it. A worker process opens it once, for all its tasks."""

    def __init__(self, context: Any, model: Module, *others: Any, is_lazy: bool = True) -> None:
        replica = _engine.whole_replica(checked_module("model", model))
        data = _context.pickled((replica, *others))
        self._broadcast = _lazy.of(context, data) if is_lazy else context.broadcast(data)

    def close(self) -> None:
        """Remove one that is not lazy from the driver and the executors."""
        self._broadcast.destroy()

    def open(self) -> Any:
        kept = vars(self._broadcast)  # Spark keeps the broadcast between tasks, and drops it with the RDD
        if "opened" not in kept:
            kept["opened"] = pickle.loads(self._broadcast.value)
        return kept["opened"]
