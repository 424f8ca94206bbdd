"""Each class that PyTorch has too, forward and backward at a usual size. Files here list `ROWS`."""

import importlib
import pkgutil

from .row import Row


def rows() -> dict[str, Row]:
    families = [found.name for found in pkgutil.iter_modules(__path__) if found.name != "__main__"]
    modules = [importlib.import_module(f"{__name__}.{family}") for family in families]
    return {row.name: row for module in modules for row in getattr(module, "ROWS", ())}
