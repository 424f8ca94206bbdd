"""Reads a folder of IDX files, as MNIST and Fashion-MNIST come, gzipped or not."""

import gzip
import math
import zlib
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

GZIP_MAGIC = b"\x1f\x8b"
UNSIGNED_BYTES = b"\x00\x00\x08"
SIDE, CLASSES = 28, 10


def read(path: Path, dimensions: int) -> NDArray[np.uint8]:
    """An IDX file's array of bytes."""
    data = path.read_bytes()
    if data.startswith(GZIP_MAGIC):  # not by the name, which a browser may keep when it unpacks a download
        try:
            data = gzip.decompress(data)
        except (OSError, EOFError, zlib.error) as error:
            raise ValueError(f"{path} is a damaged gzip file: {error}") from error
    start = 4 + 4 * dimensions
    if len(data) < start or data[:4] != UNSIGNED_BYTES + bytes([dimensions]):
        raise ValueError(f"{path} is not an IDX file of bytes in {dimensions} dimensions")
    shape = np.frombuffer(data[4:start], ">u4").tolist()
    if len(data) - start != math.prod(shape):
        raise ValueError(f"{path} should hold {math.prod(shape)} values, but holds {len(data) - start}")
    return np.frombuffer(data, np.uint8, offset=start).reshape(shape)


def _find(folder: Path, stem: str, dimensions: int) -> Path:
    for path in sorted(folder.glob(f"{stem}[-.]idx{dimensions}-ubyte*")):
        if path.is_file() and path.name.endswith(("ubyte", "ubyte.gz")):
            return path
    raise FileNotFoundError(f"there is no {stem}-idx{dimensions}-ubyte, gzipped or not, in {folder}")


def load_images(folder: Path, part: str) -> NDArray[np.float32]:
    """The images of the part "train" or "t10k", of shape (n, 1, 28, 28), from 0 to 1."""
    path = _find(folder, f"{part}-images", 3)
    pixels = read(path, 3)
    if pixels.shape[1:] != (SIDE, SIDE):
        raise ValueError(f"{path} holds images of shape {pixels.shape[1:]}, not ({SIDE}, {SIDE})")
    return np.divide(pixels[:, None], 255, dtype=np.float32)


def load_labels(folder: Path, part: str) -> NDArray[np.float32]:
    """The part's classes, from 1 to 10: BigDL counts them from 1, and the files from 0."""
    path = _find(folder, f"{part}-labels", 1)
    labels = read(path, 1)
    if np.any(labels >= CLASSES):
        raise ValueError(f"{path} holds the label {labels.max()}, but they must be from 0 to {CLASSES - 1}")
    return labels.astype(np.float32) + 1
