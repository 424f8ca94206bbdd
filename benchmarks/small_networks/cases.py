"""The sizes and the starting weights of both sides."""

import numpy as np
from numpy.typing import NDArray

BATCH, PIXELS, HIDDEN, LATENT = 128, 784, 400, 20


def starting_weights(shapes: list[tuple[int, ...]]) -> list[NDArray[np.float32]]:
    """Small random values that every contender starts from."""
    rng = np.random.default_rng(0)
    return [rng.uniform(-0.05, 0.05, shape).astype(np.float32) for shape in shapes]
