"""A layer's arguments, each declared once. Its constructor, `repr`, `==` and fields in model files follow."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable
from functools import partial
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from bigdl_lite._engine import checks

if TYPE_CHECKING:
    from typing_extensions import dataclass_transform
else:

    def dataclass_transform(**_: object) -> Callable[[object], object]:
        return lambda decorated: decorated


_Class = TypeVar("_Class", bound=type)
REQUIRED: Any = inspect.Parameter.empty


class Argument(NamedTuple):
    """`check` takes the name and a value, and gives the value to keep."""

    check: Callable[[str, Any], Any]
    kind: str
    """What a file holds for it: int, float, float32, bool, text, list, regularizer, layout, tensor (starting
    values), constant (a persistent buffer), module or modules."""
    default: Any = REQUIRED
    scala: str | None = None
    """Its name in BigDL's files, if not its attribute's in camel case. "" if BigDL lacks the argument."""
    if_absent: Any = REQUIRED
    """What a file means that lacks it."""
    attribute: str = ""
    """Where the layer keeps it, if not under its name."""
    after_dtype: bool = False
    """One that BigDL's Python API lacks comes last, so that `dtype` has the place of `bigdl_type`."""
    name: str = ""


def camel_case(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(word.capitalize() for word in rest)


def argument(check: Callable[[str, Any], Any], kind: str, **options: Any) -> Any:
    return Argument(check, kind, **options)


def integer(least: int | None = None, **options: Any) -> Any:
    return Argument(partial(checks.integer, minimum=least), "int", **options)


def number(least: float = -math.inf, most: float = math.inf, **options: Any) -> Any:
    return Argument(partial(checks.number, minimum=least, maximum=most), "float", **options)


def level(**options: Any) -> Any:
    """A bound or a filling, which may be infinite."""
    return Argument(checks.level, "float", **options)


def flag(**options: Any) -> Any:
    return Argument(lambda _, value: bool(value), "bool", **options)


def position(**options: Any) -> Any:
    """A dimension or an index, which counts from 1 or back from -1."""
    return Argument(checks.position, "int", **options)


def sizes(least: int = 1, **options: Any) -> Any:
    return Argument(partial(checks.sizes, minimum=least), "list", **options)


def regularizer(**options: Any) -> Any:
    return Argument(checks.regularizer, "regularizer", **options)


def initial(**options: Any) -> Any:
    """Starting values, which `_build` takes out of the attributes."""
    return Argument(lambda _, value: value, "tensor", **options)


def layout(**options: Any) -> Any:
    return Argument(checks.layout, "layout", if_absent="NCHW", **options)


def choice(*choices: str, **options: Any) -> Any:
    return Argument(partial(checks.choice, choices=choices), "text", **options)


def several(count: int, least: int, **options: Any) -> Any:
    """So many integers."""
    return Argument(partial(checks.integers, count=count, minimum=least), "list", **options)


@dataclass_transform(
    eq_default=False,
    field_specifiers=(
        argument,
        integer,
        number,
        level,
        flag,
        position,
        sizes,
        regularizer,
        initial,
        layout,
        choice,
        several,
    ),
)
def declared(cls: _Class) -> _Class:
    """Gives the class a constructor for its base's arguments, its own, and `dtype` if the base takes one.

    That checks and keeps each, and then calls the class's `_build`.
    """
    own = {name: value for name, value in vars(cls).items() if isinstance(value, Argument)}
    arguments = {each.name: each for each in arguments_of(cls)}
    for name, each in own.items():
        arguments[name] = each._replace(name=name, attribute=each.attribute or name)
        delattr(cls, name)
        if each.attribute:
            setattr(
                cls, name, property(attrgetter(each.attribute), doc=f"Another name for `{each.attribute}`.")
            )
    base: Any = next(each for each in cls.__mro__[1:] if not hasattr(each, "_declared_arguments"))
    build = getattr(cls, "_build", None)
    dtype = inspect.signature(base).parameters.get("dtype")  # layers and criteria have one
    signature = _signature(list(arguments.values()), dtype)

    def __init__(self: Any, /, *values: Any, **named: Any) -> None:
        try:
            given = signature.bind(self, *values, **named)
        except TypeError as error:
            raise TypeError(f"{cls.__name__}(): {error}") from None
        given.apply_defaults()
        if dtype is not None:
            base.__init__(self, given.arguments["dtype"])
        for name, each in arguments.items():
            setattr(self, each.attribute, each.check(name, given.arguments[name]))
        if build:
            build(self)

    vars(__init__)["__signature__"] = signature
    type.__setattr__(cls, "__init__", __init__)
    type.__setattr__(cls, "_declared_arguments", tuple(arguments.values()))
    return cls


def _signature(arguments: list[Argument], dtype: inspect.Parameter | None) -> inspect.Signature:
    ordered = [("self", REQUIRED)] + [(each.name, each.default) for each in arguments if not each.after_dtype]
    if dtype is not None:
        ordered.append(("dtype", dtype.default))
    ordered += [(each.name, each.default) for each in arguments if each.after_dtype]
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    return inspect.Signature([inspect.Parameter(name, kind, default=default) for name, default in ordered])


def arguments_of(cls: type) -> tuple[Argument, ...]:
    return getattr(cls, "_declared_arguments", ())


if TYPE_CHECKING:

    class _Dtype:
        def __get__(self, instance: object, owner: object) -> np.dtype[Any]: ...
        def __set__(self, instance: object, value: DTypeLike | None) -> None: ...

    @declared
    class Typed:
        """Tells type checkers of the `dtype` that every declared constructor takes."""

        dtype: _Dtype = flag(default=None, kw_only=True)

else:
    Typed = object
