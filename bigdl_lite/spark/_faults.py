"""Errors on their way from a task to the driver."""

import builtins
import contextlib
import re
from collections.abc import Iterator


class BadSample(ValueError):
    pass


class Indivisible(Exception):
    """The model must have its batches whole, for the reason given."""


class Lost(ConnectionError):
    """A task, or the way to it, is gone."""


_OURS = {"BadSample": ValueError, "Indivisible": Indivisible, "Lost": Lost}


@contextlib.contextmanager
def without_javas_trace() -> Iterator[None]:
    """Of a job that failed in our code, Spark reports pages. This raises the one line that matters."""
    try:
        yield
    except Exception as error:
        if found := re.search(rf"^{re.escape(__name__)}\.BadSample: (.*)", str(error), re.MULTILINE):
            raise ValueError(found[1]) from None
        raise


def described(error: Exception) -> list[str]:
    return [type(error).__name__, str(error)]


def rebuilt(kind: str, message: str) -> Exception:
    """Nothing is unpickled, so only the built-in kinds keep their class."""
    known = _OURS.get(kind) or getattr(builtins, kind, None)
    if isinstance(known, type) and issubclass(known, Exception) and not issubclass(known, UnicodeError):
        return known(message)
    return RuntimeError(f"{kind}: {message}")
