"""The inputs that several benchmarks share. It imports no contender's library."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

FASHION_MNIST = Path(os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))
SAMPLES = {
    "ResNet-50": (3, 224, 224),
    "ResNet-20": (3, 32, 32),
    "MobileNet": (3, 224, 224),
    "VGG-16": (3, 32, 32),
    "Inception": (3, 224, 224),
    "TextCNN": (500, 200),
    "LSTM": (28, 28),
    "GRU": (200, 200),
}


def values(seed: int, dtype: str, *shape: int) -> NDArray[Any]:
    """Numbers from 0.5 to 2, by a formula that the Java contender shares."""
    period = 0.5 + 1.5 * ((np.arange(1009) * 7919 + seed * 104729) % 1009) / 1009
    return np.resize(period.astype(dtype), shape).copy()


def features(network: str, rows: int | str) -> NDArray[np.float32]:
    return np.random.default_rng(0).standard_normal((int(rows), *SAMPLES[network]), np.float32)


def labels(rows: int | str) -> NDArray[np.int64]:
    """From 0."""
    return np.arange(int(rows)) % 10
