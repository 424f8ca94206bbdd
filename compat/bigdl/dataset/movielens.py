"""MovieLens's million ratings."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bigdl._lite.downloads import unpacked

__all__ = ["SOURCE_URL", "get_id_pairs", "get_id_ratings", "np", "read_data_sets"]

SOURCE_URL = "https://files.grouplens.org/datasets/movielens/"


def read_data_sets(data_dir: str) -> NDArray[np.int64]:
    """Rows of user, film, rating and time."""
    folder = unpacked("ml-1m", data_dir, "ml-1m.zip", SOURCE_URL + "ml-1m.zip")
    return np.loadtxt(Path(folder, "ratings.dat"), np.int64, delimiter=":", usecols=(0, 2, 4, 6), ndmin=2)


def get_id_pairs(data_dir: str) -> NDArray[np.int64]:
    """Rows of user and film."""
    return read_data_sets(data_dir)[:, :2]


def get_id_ratings(data_dir: str) -> NDArray[np.int64]:
    """Rows of user, film and rating."""
    return read_data_sets(data_dir)[:, :3]
