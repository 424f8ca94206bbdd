"""On a cluster, each worker runs the model on a part of the batch. A few layers need to know the rest."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from bigdl_lite.nn.module import Module

Gather = Callable[[Module, bool, Any], list[Any]]

# While a batch is in parts: takes a layer, whether this is its forward call, and its numbers or arrays about
# this part. It gives those of every part, in one order on all workers.
gathering: ContextVar[Gather | None] = ContextVar("gathering", default=None)


class AcrossBatch(Module):
    """A layer whose work on one sample may depend on the batch's others, and that gathers what it needs."""

    def _gathers(self) -> bool:
        """Whether it may, with its present settings."""
        raise NotImplementedError

    def _stop_gathering(self) -> None:
        """Change those settings, in a copy, so that it takes each sample on its own."""
        raise NotImplementedError

    def _follow_parts(self, parts: list[Any]) -> Any:
        """Change its weights or statistics as a forward call on these parts does. Idle workers do so too."""
