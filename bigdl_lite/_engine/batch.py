"""Tells layers when their input is known to be a batch, so that they needn't guess that from its shape."""

from collections.abc import Sequence, Set
from contextvars import ContextVar
from typing import Any

_current: ContextVar["Batch | None"] = ContextVar("batch", default=None)


class Batch:
    """The block in which a model runs on `count` samples. With None, as in a plain `forward`, layers guess.

    `exceptions` are the settings of the layers whose input is a constant, or has its samples on another axis.
    """

    def __init__(self, count: int | None, exceptions: Set[object] = frozenset()) -> None:
        self.count, self.exceptions = count, exceptions

    def __enter__(self) -> None:
        self._token = _current.set(self)

    def __exit__(self, *error: object) -> None:
        _current.reset(self._token)


class MixesSamples(ValueError):
    """A layer would make one sample's result depend on the others."""


def sample_count() -> int | None:
    batch = _current.get()
    return None if batch is None else batch.count


def leading_samples(layer: Any) -> int | None:
    """How many samples lie along the first dimension of this layer's input, if that is known."""
    batch = _current.get()
    return None if batch is None or layer._layer_settings in batch.exceptions else batch.count


def counts_samples(shape: Sequence[int], axis: int) -> bool:
    """Whether the samples lie along this axis. An empty batch shows that: it is the axis of size 0."""
    return shape[axis] == 0 and sample_count() == 0


def within_samples(shape: Sequence[int], axis: int, remedy: str = "its dimension counts the batch") -> int:
    """The axis along which a layer works, which must not be the samples'."""
    if counts_samples(shape, axis):
        raise MixesSamples(f"it works across the samples of a batch: {remedy}")
    return axis
