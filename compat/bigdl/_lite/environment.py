"""What must hold before any of BigDL's names is used."""

import importlib.metadata
import importlib.util

import numpy as np

_REAL = [f"{name}{build}" for name in ("bigdl", "bigdl-dllib") for build in ("", "-spark2", "-spark3")]
_REAL += ["analytics-zoo"]
_INSTALL = "in a checkout of the project, run `pip install . ./compat`"


def _version_of(distribution: str) -> str | None:
    try:
        return importlib.metadata.version(distribution)
    except importlib.metadata.PackageNotFoundError:
        return None


def refuse_real_bigdl() -> None:
    if found := " ".join(filter(_version_of, _REAL)):
        raise ImportError(
            f"bigdl-lite-compat and the real BigDL ({found}) are both installed, and both own the package "
            f"`bigdl`. Give each its own environment, or run `pip uninstall {found} bigdl-lite-compat` and "
            "install one of them again"
        )


def require_bigdl_lite() -> None:
    if importlib.util.find_spec("bigdl_lite") is None:
        raise ImportError(f"bigdl-lite-compat needs bigdl-lite: {_INSTALL}")
    ours, theirs = _version_of("bigdl-lite-compat"), _version_of("bigdl-lite")
    if ours and theirs and ours != theirs:  # we use its private names
        raise ImportError(f"bigdl-lite-compat {ours} needs bigdl-lite {ours}, not {theirs}: {_INSTALL}")


def restore_numpy_aliases() -> None:
    """Scripts of BigDL's time use `np.int` and `np.float`, which NumPy 1.24 removed."""
    vars(np).setdefault("int", int)
    vars(np).setdefault("float", float)
