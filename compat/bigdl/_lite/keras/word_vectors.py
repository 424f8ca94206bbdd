"""Reads word vectors in GloVe's format: UTF-8 text, each line a word and its numbers."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bigdl._lite import paths
from bigdl._lite.paths import FilePath
from bigdl_lite import Tensor, nn
from bigdl_lite._engine import checks


def _entries(path: FilePath) -> Iterator[tuple[str, str, list[bytes]]]:
    """For each line that isn't blank: where it is, its word, and its numbers, still as text."""
    width = 0
    with open(paths.local(path), encoding="utf-8-sig", errors="surrogateescape") as lines:
        for number, line in enumerate(lines, 1):
            place = f"{path}, line {number}"
            try:
                word, *fields = line.encode().split() or [b""]  # as bytes, since a word may hold other spaces
            except UnicodeError:
                raise ValueError(f"{place}: it is not UTF-8 text") from None
            if not word:
                continue
            if not fields or len(fields) != (width := width or len(fields)):
                raise ValueError(
                    f"{place}: expected a word and {width or 'its'} numbers between spaces, not {len(fields)}"
                )
            yield place, word.decode(), fields
    if not width:
        raise ValueError(f"{path} holds no word vectors")


def _vector(place: str, fields: list[bytes]) -> NDArray[np.float32]:
    try:
        with np.errstate(over="ignore"):
            vector = np.array(list(map(float, fields)), np.float32)
    except ValueError as error:
        raise ValueError(f"{place}: {error}") from None
    if not np.isfinite(vector).all():
        raise ValueError(f"{place}: a number is not finite")
    return vector


def get_word_index(embedding_file: FilePath, bigdl_type: str = "float") -> dict[str, int]:
    """Each word's place in the file, from 1."""
    return {word: index for index, (_, word, _) in enumerate(_entries(embedding_file), 1)}


def prepare_embedding(
    embedding_file: FilePath,
    word_index: Mapping[str, int] | None = None,
    randomize_unknown: bool = False,
    normalize: bool = False,
) -> NDArray[Any]:
    """A matrix with each word's vector in the row of its index, by default its place in the file.

    Row 0 is zeros, and unless `randomize_unknown` so are the rows of words that the file lacks.
    """
    rows = [checks.integer(f"word_index[{word!r}]", row, 1) for word, row in (word_index or {}).items()]
    vectors = {}
    for index, (place, word, fields) in enumerate(_entries(embedding_file), 1):
        if row := index if word_index is None else word_index.get(word):
            vectors[row] = _vector(place, fields)
    matrix = np.zeros((max([0, *rows, *vectors]) + 1, len(fields)), np.float32)
    for row in range(1, len(matrix)):
        if row in vectors:
            matrix[row] = vectors.pop(row)
        elif randomize_unknown:
            bound = float(Tensor(1).rand(0, 1).numpy()[0])
            matrix[row] = Tensor(len(fields)).rand(-bound, bound).numpy()
    return np.array(nn.Normalize(2).forward(matrix)) if normalize else matrix
