"""What the contenders are timed on."""

import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

SHAPES = [(16, 64), (256, 256), (1024, 1024), (4096, 4096)]
SCALE, SHIFT, EXPONENT, ALPHA = 1.5, 0.25, 1.75, 2.0**-10


class Case(NamedTuple):
    passes: list[tuple[int, int, int]]  # matrices read, written and updated in place, in each pass
    headline: bool = False
    random: bool = False
    memory_bound: bool = True


CASES = {
    "Add": Case([(1, 1, 0), (1, 1, 0)], headline=True),
    "Power(2)": Case([(1, 1, 0), (2, 1, 0)], headline=True),
    "Power(2.5)": Case([(1, 1, 0), (2, 1, 0)], headline=True, memory_bound=False),
    "CDivTable": Case([(2, 1, 0), (3, 2, 0)], headline=True),
    "GaussianSampler": Case([(2, 2, 0), (2, 2, 0)], headline=True, random=True, memory_bound=False),
    "randn": Case([(0, 1, 0)], headline=True, random=True, memory_bound=False),
    "TruncatedNormal": Case([(0, 1, 0)], random=True, memory_bound=False),
    "pow": Case([(1, 1, 0)], memory_bound=False),
    "cdiv": Case([(2, 1, 0)]),
    "addr": Case([(0, 0, 1)]),
    "addmv": Case([(1, 0, 0)]),
    "addmv-transposed": Case([(1, 0, 0)]),
    "copy": Case([(1, 1, 0)]),
    "copy-transposed": Case([(1, 1, 0)]),
    "copy-strided": Case([(2, 1, 0)]),
    "sum": Case([(1, 0, 0)]),
}


def values(seed: int, dtype: str, *shape: int) -> NDArray[Any]:
    """Numbers from 0.5 to 2, by a formula that the Java contender shares."""
    period = 0.5 + 1.5 * ((np.arange(1009) * 7919 + seed * 104729) % 1009) / 1009
    return np.resize(period.astype(dtype), shape).copy()


# ---- benchmarks.networks ----

BATCH, PIXELS, HIDDEN, LATENT = 128, 784, 400, 20
FASHION_MNIST = Path(os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))


def factors(sizes: str, transposed: str) -> list[NDArray[Any]]:
    """The two matrices of a product "MxKxN". `transposed` has a T for each that is stored transposed."""
    m, k, n = map(int, sizes.split("x"))
    return [
        values(seed, "float32", *shape[::-1]).T if how == "T" else values(seed, "float32", *shape)
        for seed, (shape, how) in enumerate(zip([(m, k), (k, n)], transposed, strict=True))
    ]


def starting_weights(shapes: list[tuple[int, ...]]) -> list[NDArray[np.float32]]:
    """Small random values that every contender starts from."""
    rng = np.random.default_rng(0)
    return [rng.uniform(-0.05, 0.05, shape).astype(np.float32) for shape in shapes]


# ---- benchmarks.real_networks ----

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
PREDICTIONS = [
    ("ResNet-50", 1),
    ("ResNet-50", 8),
    ("MobileNet", 1),
    ("VGG-16", 32),
    ("Inception", 1),
    ("LSTM", 1),
]
STEPS = [("ResNet-20", 64), ("VGG-16", 32), ("ResNet-50", 4), ("TextCNN", 32), ("LSTM", 64), ("GRU", 32)]
LEARNING_RATE, MOMENTUM = 1e-4, 0.9  # so slow that the one batch is never learnt, and gradients stay usual


def features(network: str, rows: int | str) -> NDArray[np.float32]:
    return np.random.default_rng(0).standard_normal((int(rows), *SAMPLES[network]), np.float32)


def labels(rows: int | str) -> NDArray[np.int64]:
    """From 0."""
    return np.arange(int(rows)) % 10
