"""Numbers that tell one training set from another, so that a checkpoint knows its own."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bigdl_lite._engine.sparse import SparseRows
from bigdl_lite._inference.samples import LabelledSamples, arrays_of

_MOST_NUMBERS = 1 << 20  # that are read for one fingerprint
_FEWEST_BLOCKS, _MOST_BLOCKS = 4, 64  # of neighbouring rows, so that a memory map needs few seeks


def _mixed(words: NDArray[Any]) -> NDArray[Any]:
    """SplitMix64's output function, in which each bit of a word sways all."""
    words = words.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        words = (words ^ (words >> np.uint64(shift))) * np.uint64(factor)
    return np.asarray(words ^ (words >> np.uint64(31)))


def _bits(values: NDArray[Any]) -> NDArray[Any]:
    """The bits as float32, so that the data's type doesn't matter. Adding 0 makes -0 into 0."""
    with np.errstate(all="ignore"):
        return (np.asarray(values, np.float32) + np.float32(0)).view(np.uint32).astype(np.uint64)


def _row_sums(rows: Any) -> NDArray[Any]:
    """Each row's sum of its values' bits, each times an odd factor for the column."""
    if isinstance(rows, SparseRows):
        terms = _bits(rows.values) * (_mixed(rows.columns) | np.uint64(1))
        return np.diff(np.concatenate([np.zeros(1, np.uint64), terms.cumsum()])[rows.starts])
    width = math.prod(rows.shape[1:])
    return np.asarray(_bits(rows).reshape(len(rows), width) @ (_mixed(np.arange(width)) | np.uint64(1)))


def of_rows(arrays: Any) -> int:
    """A sum over the rows, modulo 2**64, so the parts of a data set add up however it is cut."""
    hashes = np.zeros(1, np.uint64)
    for rows in arrays_of(arrays):
        hashes = _mixed(hashes + _row_sums(rows))
    return int(hashes.sum())


def _numbers_in(arrays: Any) -> int:
    return sum(each.values.size if isinstance(each, SparseRows) else each.size for each in arrays_of(arrays))


def _of_some_rows(arrays: Any, count: int) -> int:
    """A fingerprint of blocks that are spread evenly, from the first row to the last."""
    row_count = min(count * _MOST_NUMBERS // max(_numbers_in(arrays), 1), count)
    block_count = min(max(row_count, _FEWEST_BLOCKS), _MOST_BLOCKS)
    length = max(math.ceil(row_count / block_count), 1)
    starts = [block * (count - length) // (block_count - 1) for block in range(block_count)]
    return sum(of_rows([each[i : i + length] for each in arrays_of(arrays)]) for i in starts) % 2**64


def of_samples(samples: LabelledSamples) -> dict[str, int]:
    """Fingerprints, by the part that each covers. A large set's targets get their own, as more fit."""
    both = [samples.features, samples.targets]
    if _numbers_in(both) <= _MOST_NUMBERS:
        return {"all": of_rows(both)}
    return {
        "some_samples": _of_some_rows(both, samples.count),
        "some_targets": _of_some_rows(samples.targets, samples.count),
    }
