"""A small real data set, for demos and tests."""

import os

import numpy as np
from numpy.typing import NDArray

__all__ = ["load_digits"]


def load_digits() -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    """Handwritten digits: images of shape (1797, 8, 8) from 0 to 1, and the digits 0 to 9 that they show.

    Criteria count classes from 1, so train on `digits + 1`.

    From "Optical Recognition of Handwritten Digits" by E. Alpaydin and C. Kaynak (1998), UCI Machine Learning
    Repository, https://doi.org/10.24432/C50P49, under CC BY 4.0. Pixel counts of 0 to 16 are divided by 16.
    """
    rows = np.loadtxt(os.path.join(os.path.dirname(__file__), "digits.csv.gz"), np.int64, delimiter=",")
    return (rows[:, :-1] / 16).astype(np.float32).reshape(-1, 8, 8), rows[:, -1].copy()
