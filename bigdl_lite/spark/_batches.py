"""A cluster takes the batches that one machine would. This brings each worker its part of one.

A *row* is a sample's number in the whole RDD. A batch's rows lie unevenly among the workers, so those that
hold too many pass some on around the ring.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bigdl_lite._inference.samples import arrays_of
from bigdl_lite.spark._packing import arrays_in, as_table, field_of, joined_field, width_of
from bigdl_lite.spark._ring import Ring
from bigdl_lite.spark._shard import Shard

Counts = NDArray[np.int64]
Parcel = list[Any]  # some samples' places among the batches' rows, then their fields; or empty


def holder(partition: Any, place: Any, workers: int) -> Any:
    """The worker that keeps a partition's sample. They are dealt like cards, so the shares are even."""
    return (partition + place) % workers


def even_sizes(count: int, workers: int) -> Counts:
    """No part has one sample unless the batch has, since some layers would take it for no batch."""
    busy = min(workers, max(count // 2, 1))
    sizes = np.zeros(workers, np.int64)
    sizes[:busy] = count // busy + (np.arange(busy) < count % busy)
    return sizes


def all_on(rank: int, count: int, workers: int) -> Counts:
    return np.where(np.arange(workers) == rank, count, 0)


def destinations(holders: Counts, wanted: Counts) -> Counts:
    """The worker that computes each sample, so that each has its `wanted` number. A row is a batch.

    A batch's samples are lined up by holder and cut into the wanted sizes. The line is first moved along,
    just so far that no sample has to go backwards around the ring.
    """
    ends = np.cumsum(wanted)
    held_ends = np.stack([(holders <= rank).sum(axis=1) for rank in range(len(wanted))], axis=1)
    shifts = (ends - held_ends).max(axis=1, keepdims=True)
    places_in_line = holders.argsort(axis=1, kind="stable").argsort(axis=1)
    places: Counts = (places_in_line + shifts) % holders.shape[1]
    return ends.searchsorted(places, "right")


class Part(NamedTuple):
    rows: NDArray[np.int64]
    features: Any
    targets: Any


class Share:
    """A worker's samples. `sizes` has each partition's, and `example` is any worker's `Share.example`."""

    def __init__(self, shard: Shard | None, sizes: list[int], example: Any, ring: Ring) -> None:
        self.shard, self.count, self._ring = shard, sum(sizes), ring
        self._starts = np.cumsum([0, *sizes[:-1]])
        places = shard.places if shard else np.empty((0, 2), np.int64)
        self._rows = self._starts[places[:, 0]] + places[:, 1]
        self._inputs, self._widths = example

    @staticmethod
    def example(shard: Shard) -> Any:
        """What a worker without samples must know to read others': the inputs' number, and sparse widths."""
        inputs = list(arrays_of(shard.features))
        return len(inputs), [width_of(each) for each in (*inputs, *arrays_of(shard.targets))]

    def parts(self, batches: NDArray[np.int64], wanted: Counts) -> Iterator[Part | None]:
        """Its `wanted` number of each batch's rows. All call this at once.

        The samples of all the batches travel together, since an exchange costs more than its bytes do.
        """
        rank, rows = self._ring.rank, batches.ravel()
        holders = self._holders(batches)
        goals = destinations(holders, wanted).ravel()
        is_own = holders.ravel() == rank
        arrived = [self._read(rows, is_own & (goals == rank))]
        leaving = self._read(rows, is_own & (goals != rank))
        for _ in range(((goals - holders.ravel()) % self._ring.size).max()):
            received = self._pass_on(leaving)
            is_there = goals[received[0]] == rank if received else np.empty(0, bool)
            arrived.append(_chosen(received, is_there))
            leaving = _chosen(received, ~is_there)
        if not wanted[rank]:
            return itertools.repeat(None, len(batches))
        places, *fields = map(joined_field, *filter(None, arrived))
        by_batch = places.argsort().reshape(len(batches), -1)
        return (self._part(rows[places[each]], [field[each] for field in fields]) for each in by_batch)

    def _holders(self, rows: NDArray[np.int64]) -> Counts:
        partitions = self._starts.searchsorted(rows, "right") - 1
        holders: Counts = holder(partitions, rows - self._starts[partitions], self._ring.size)
        return holders

    def _read(self, rows: NDArray[np.int64], mask: NDArray[np.bool_]) -> Parcel:
        places = np.flatnonzero(mask)
        if not (self.shard and len(places)):
            return []
        return [places, *arrays_of(self.shard.batch(self._rows.searchsorted(rows[places])))]

    def _pass_on(self, parcel: Parcel) -> Parcel:
        """Gives it to the next worker, and takes that of the one before."""
        received = self._ring.shift(list(map(arrays_in, parcel)))
        return list(map(field_of, received, [None, *self._widths]))

    def _part(self, rows: NDArray[np.int64], fields: list[Any]) -> Part:
        return Part(rows, as_table(fields[: self._inputs]), as_table(fields[self._inputs :]))


def _chosen(parcel: Parcel, mask: NDArray[np.bool_]) -> Parcel:
    return [each[np.flatnonzero(mask)] for each in parcel] if mask.any() else []
