"""With a local master the executor is this machine, so the samples come here, and our threads train."""

import functools
import pickle
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from bigdl_lite.spark import _context
from bigdl_lite.spark._faults import without_javas_trace
from bigdl_lite.spark._packing import Chunk, chunks
from bigdl_lite.spark._shard import Shard, ShardWriter


def _write(folder: str, dtype: np.dtype[Any], partition: int, samples: Iterable[Any]) -> Iterator[Path]:
    for number, chunk in enumerate(chunks(partition, samples, dtype)):
        path = Path(folder, f"{partition}-{number}")
        with path.open("wb") as file:
            pickle.dump(chunk, file, pickle.HIGHEST_PROTOCOL)
        yield path


def _through_files(rdd: Any, dtype: np.dtype[Any]) -> Iterator[Chunk]:
    """The RDD's chunks, by way of files, since `collect` would hold them all in memory twice."""
    with tempfile.TemporaryDirectory(dir=_context.scratch_folder(), ignore_cleanup_errors=True) as folder:
        for path in rdd.mapPartitionsWithIndex(functools.partial(_write, folder, dtype)).collect():
            with path.open("rb") as file:
                yield pickle.load(file)
            path.unlink()


def bring_here(name: str, rdd: Any, dtype: np.dtype[Any]) -> Shard:
    if _context.may_write_files(rdd.context):
        shard, arriving = ShardWriter(_context.scratch_folder()), _through_files(rdd, dtype)
    else:
        packed = rdd.mapPartitionsWithIndex(functools.partial(chunks, dtype=dtype))
        shard, arriving = ShardWriter(None), packed.toLocalIterator()
    with without_javas_trace():
        for chunk in arriving:
            shard.add(chunk)
    if (samples := shard.finish()) is None:
        raise ValueError(f"{name} has no samples")
    return samples
