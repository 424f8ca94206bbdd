"""A model on its way to the executors."""

import pickle
from typing import Any

from bigdl_lite.nn import _interface
from bigdl_lite.nn.module import Module
from bigdl_lite.spark import _context


class Shipped:
    """A model as it is now, and what goes with it. A worker process opens it once, for all its tasks."""

    def __init__(self, context: Any, model: Module, *others: Any) -> None:
        if _context.is_training.get():
            raise RuntimeError(
                "a trigger cannot predict or evaluate on the cluster, whose executors are training: "
                "use set_validation, and read state.score"
            )
        replica = _interface.whole_replica(_interface.checked_module("model", model))
        self._broadcast = _context.ship(context, (replica, *others))

    def open(self) -> Any:
        kept = vars(self._broadcast)  # Spark keeps the broadcast between tasks, and drops it with the RDD
        if "opened" not in kept:
            kept["opened"] = pickle.loads(self._broadcast.value)
        return kept["opened"]
