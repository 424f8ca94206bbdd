"""A cluster takes the batches that one machine would. This brings each worker its part of one.

A *row* is a sample's number in the whole RDD. A batch's rows lie unevenly among the workers, so those that
hold too many pass some on around the ring.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bigdl_lite.nn._samples import arrays_of
from bigdl_lite.spark._packing import arrays_in, as_table, field_of, joined_field, width_of
from bigdl_lite.spark._ring import Ring
from bigdl_lite.spark._shard import Shard

Counts = NDArray[np.int64]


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


def moves(held: Counts, wanted: Counts) -> Iterator[Counts]:
    """Round by round, how many samples each worker passes to the next."""
    flows = np.cumsum(held - wanted)
    flows -= flows.min()
    while flows.any():
        yield (sent := np.minimum(flows, held))
        held, flows = held - sent + np.roll(sent, 1), flows - sent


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

    def holders(self, rows: NDArray[np.int64]) -> NDArray[np.int64]:
        partitions = self._starts.searchsorted(rows, "right") - 1
        holders: NDArray[np.int64] = holder(partitions, rows - self._starts[partitions], self._ring.size)
        return holders

    def part(self, rows: NDArray[np.int64], holders: NDArray[np.int64], wanted: Counts | None) -> Part | None:
        """All call this at once. Each gets its `wanted` number of the rows, or else those that it holds."""
        rank, fields = self._ring.rank, []
        if len(own := rows[holders == rank]) and self.shard:
            fields = [own, *arrays_of(self.shard.batch(self._rows.searchsorted(own)))]
        if wanted is not None:
            for sent in moves(np.bincount(holders, minlength=self._ring.size), wanted):
                fields = self._pass_on(fields, sent[rank])
        if not fields:
            return None
        return Part(fields[0], as_table(fields[1 : 1 + self._inputs]), as_table(fields[1 + self._inputs :]))

    def _pass_on(self, fields: list[Any], count: int) -> list[Any]:
        """Gives away its first rows, and takes in those of the worker before. The rows stay in order."""
        received = self._ring.shift([arrays_in(each[:count]) for each in fields] if count else [])
        kept = [each[count:] for each in fields] if fields and count < len(fields[0]) else []
        if not received:
            return kept
        fields = list(map(field_of, received, [None, *self._widths]))
        if kept:
            fields = list(map(joined_field, kept, fields))
        order = fields[0].argsort()
        return [each[order] for each in fields]
