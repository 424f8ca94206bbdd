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
from bigdl_lite.spark._packing import chunks
from bigdl_lite.spark._shard import Shard, ShardWriter


def _write(folder: str, dtype: np.dtype[Any], partition: int, samples: Iterable[Any]) -> Iterator[Path]:
    for number, chunk in enumerate(chunks(partition, samples, dtype)):
        path = Path(folder, f"{partition}-{number}")
        with path.open("wb") as file:
            pickle.dump(chunk, file, pickle.HIGHEST_PROTOCOL)
        yield path


def bring_here(name: str, rdd: Any, dtype: np.dtype[Any]) -> Shard:
    """Through files, since `collect` would hold all in memory, twice."""
    shard = ShardWriter(_context.scratch_folder())
    with (
        tempfile.TemporaryDirectory(dir=_context.scratch_folder(), ignore_cleanup_errors=True) as folder,
        without_javas_trace(),
    ):
        for path in rdd.mapPartitionsWithIndex(functools.partial(_write, folder, dtype)).collect():
            with path.open("rb") as file:
                shard.add(pickle.load(file))
            path.unlink()
    if (samples := shard.finish()) is None:
        raise ValueError(f"{name} has no samples")
    return samples
