"""Checks of arguments that only training has."""

import os
from collections.abc import Callable
from pathlib import Path

from bigdl_lite._engine import checks
from bigdl_lite._paths import local_path


def fraction(name: str, value: object) -> float:
    """From 0 up to, but not, 1."""
    if (checked := checks.number(name, value, minimum=0)) >= 1:
        raise ValueError(f"{name} must be below 1, not {value}")
    return checked


def positive(name: str, value: object) -> float:
    if (checked := checks.number(name, value)) <= 0:
        raise ValueError(f"{name} must be above 0, not {value}")
    return checked


def non_positive(name: str, value: object) -> float:
    if (checked := checks.number(name, value)) > 0:
        raise ValueError(f"{name} must be at most 0, not {value}")
    return checked


def one_of(*choices: str) -> Callable[[str, object], object]:
    """Unlike a layer's choices, these must match in case."""

    def check(name: str, value: object) -> object:
        if value not in choices:
            raise ValueError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}")
        return value

    return check


def local_folder(path: str | os.PathLike[str]) -> Path:
    """Absolute, so that a later change of the working folder doesn't move it."""
    return Path(local_path(path)).absolute()


def make_writable(contents: str, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK | os.X_OK):
        raise PermissionError(f"cannot write {contents} into {folder}")
