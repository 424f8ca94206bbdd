"""MNIST's digits, or any images in its files' format."""

import gzip
import math
import struct
import zlib
from typing import Any, BinaryIO

import numpy
from numpy.typing import NDArray

from bigdl._lite.downloads import maybe_download
from bigdl.dataset import base
from bigdl.dataset.transformer import Sample, normalizer

__all__ = [
    "SOURCE_URL",
    "TEST_MEAN",
    "TEST_STD",
    "TRAIN_MEAN",
    "TRAIN_STD",
    "Sample",
    "base",
    "extract_images",
    "extract_labels",
    "load_data",
    "normalizer",
    "numpy",
    "read_data_sets",
]

SOURCE_URL = "https://ossci-datasets.s3.amazonaws.com/mnist/"
TRAIN_MEAN, TRAIN_STD = 0.13066047740239506 * 255, 0.3081078 * 255
TEST_MEAN, TEST_STD = 0.13251460696903547 * 255, 0.31048024 * 255


def _read_idx(file: BinaryIO, dimensions: int) -> NDArray[numpy.uint8]:
    try:
        data = gzip.decompress(file.read())
        magic, *shape = struct.unpack_from(f">{1 + dimensions}I", data)
        values = numpy.frombuffer(data, numpy.uint8, offset=4 + 4 * dimensions)
        if magic != 0x800 + dimensions or values.size != math.prod(shape):
            raise ValueError("its header doesn't fit")
    except (EOFError, ValueError, gzip.BadGzipFile, struct.error, zlib.error) as error:
        raise ValueError(f"{file.name} is damaged, or is not that file of MNIST's: {error}") from error
    return values.reshape(shape)


def extract_images(f: BinaryIO) -> NDArray[numpy.uint8]:
    """(n, rows, columns, 1), from a gzipped IDX file."""
    return _read_idx(f, 3)[..., None]


def extract_labels(f: BinaryIO) -> NDArray[numpy.uint8]:
    """(n,), from a gzipped IDX file."""
    return _read_idx(f, 1)


def read_data_sets(train_dir: str, data_type: str = "train") -> tuple[NDArray[Any], NDArray[Any]]:
    """The images and the labels, from 0, of "train" or else of the test set."""

    def opened(content: str) -> BinaryIO:
        name = f"{'train' if data_type == 'train' else 't10k'}-{content}-ubyte.gz"
        return open(maybe_download(name, train_dir, SOURCE_URL + name), "rb")

    with opened("images-idx3") as images, opened("labels-idx1") as labels:
        return extract_images(images), extract_labels(labels)


def load_data(location: str = "/tmp/mnist") -> tuple[tuple[NDArray[Any], NDArray[Any]], ...]:
    """The training and the test pair, with normalised images and labels from 1."""
    pairs = (read_data_sets(location, part) for part in ("train", "test"))
    return tuple((normalizer(images, TRAIN_MEAN, TRAIN_STD), labels + 1) for images, labels in pairs)
