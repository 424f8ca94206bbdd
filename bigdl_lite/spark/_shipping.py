"""A model on its way to the executors."""

import pickle
from typing import Any

from bigdl_lite.nn import _interface
from bigdl_lite.nn.module import Module
from bigdl_lite.spark import _context


class Shipped:
    """A model as it is now, and what goes with it. A worker process opens it once, for all its tasks."""

    def __init__(self, context: Any, model: Module, *others: Any) -> None:
        replica = _interface.whole_replica(_interface.checked_module("model", model))
        self._broadcast = context.broadcast(_context.pickled((replica, *others)))

    def close(self) -> None:
        """Remove it from the driver and the executors, once no task will need it."""
        self._broadcast.destroy()

    def open(self) -> Any:
        kept = vars(self._broadcast)  # Spark keeps the broadcast between tasks, and drops it with the RDD
        if "opened" not in kept:
            kept["opened"] = pickle.loads(self._broadcast.value)
        return kept["opened"]
