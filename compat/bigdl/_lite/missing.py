"""Names that import, and say what is lacking when they are used."""

from collections.abc import Callable
from typing import Any, NoReturn


class _Missing(type):
    _error: Callable[[], Exception]

    def __call__(cls, *_: object, **__: object) -> NoReturn:
        raise cls._error()

    def __getattr__(cls, name: str) -> NoReturn:
        raise AttributeError(name) if name.startswith("_") else cls._error()


def missing(name: str, error: type[Exception], message: str) -> Any:
    """A class, so that `isinstance` takes it. To call it or to read its attributes raises the error."""
    return _Missing(name, (), {"_error": staticmethod(lambda: error(message)), "__doc__": message})


def unbuilt(name: str, advice: str = "see 'What cannot run' in docs/bigdl-scripts.md") -> Any:
    return missing(name, NotImplementedError, f"BigDL's {name} is not built in bigdl_lite: {advice}")


def all_unbuilt(names: str) -> dict[str, Any]:
    return {name: unbuilt(name) for name in names.split()}
