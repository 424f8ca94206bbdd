"""What stands under the name of a class or method of BigDL's that is not built."""

from collections.abc import Callable
from typing import NoReturn


def refusal(name: str) -> Callable[..., NoReturn]:
    def refuse(*_: object, **__: object) -> NoReturn:
        raise NotImplementedError(
            f"BigDL's {name} is not built in bigdl_lite: see 'What is not built' in docs/porting.md"
        )

    refuse.__name__, refuse.__doc__ = name, "Not built: it raises NotImplementedError."
    return refuse
