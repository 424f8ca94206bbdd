"""A model on the executors."""

from typing import Any

__all__ = ["broadcast_model"]


def broadcast_model(sc: Any, layer: Any) -> Any:
    """A Broadcast, whose `value` in a task is a copy of the layer."""
    return sc.broadcast(layer)
