"""An object of BigDL's API holds one of bigdl_lite's in `value`, where BigDL's holds one of the JVM's.

It is no subclass, since bigdl_lite takes a layer's subclass for a user's layer, and would not save it.
"""

from __future__ import annotations

import functools
import inspect
import types
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from bigdl._lite.precision import is_double
from bigdl._lite.samples import JTensor
from bigdl_lite import Tensor, _engine, nn

if TYPE_CHECKING:
    from typing_extensions import Self

# A wrapper enters these tables when its class is defined. `import bigdl` defines all that `wrap` gives.
_WRAPPERS: dict[type, type[JavaValue]] = {}
KERAS_WRAPPERS: dict[str, type[JavaValue]] = {}  # by the kind in a model's Keras mark
_SETTINGS = int, float, str, type(None), nn.L1L2Regularizer


def unwrap(given: Any) -> Any:
    """An argument as bigdl_lite takes it."""
    if isinstance(given, JavaValue):
        return given.value
    if isinstance(given, JTensor):
        return np.asarray(given) if given.indices is None else _sparse_matrix(given)
    return _map_entries(unwrap, given)


def wrap(result: Any) -> Any:
    """A result as BigDL gives it."""
    if isinstance(result, nn.Sequential | nn.Model):
        mark = _engine.settings(result).keras
        if mark and mark.kind in KERAS_WRAPPERS:
            return KERAS_WRAPPERS[mark.kind].from_jvalue(result)
    for kind in type(result).__mro__:
        if kind in _WRAPPERS:
            return _WRAPPERS[kind]._around(result)
    return _map_entries(wrap, result)


def _map_entries(convert: Callable[[Any], Any], value: Any) -> Any:
    if type(value) is dict:
        return {key: convert(entry) for key, entry in value.items()}
    return type(value)(map(convert, value)) if type(value) in (list, tuple) else value


def _sparse_matrix(tensor: Any) -> tuple[Any, ...]:
    if len(shape := tuple(tensor.shape.tolist())) != 2:
        raise ValueError(f"a sparse batch must have the shape (samples, columns), not {shape}")
    return tensor.indices.reshape(2, -1), tensor.values, shape


def _with_bigdl_type(kind: type) -> inspect.Signature:
    """The class's signature, with `bigdl_type` in the place of `dtype`, or else last."""
    ours = inspect.Parameter("bigdl_type", inspect.Parameter.POSITIONAL_OR_KEYWORD, default="float")
    parameters = [
        ours if each.name == "dtype" else each.replace(annotation=each.empty)
        for each in inspect.signature(kind).parameters.values()
    ]
    is_closed = ours in parameters or any(each.kind is each.VAR_POSITIONAL for each in parameters)
    return inspect.Signature(parameters if is_closed else [*parameters, ours])


class JavaValue:
    """A subclass names the class that it `wraps`, and gets that one's constructor and methods."""

    _wraps: ClassVar[Any] = None
    __signature__: ClassVar[inspect.Signature]
    value: Any
    bigdl_type = "float"

    def __init_subclass__(cls, wraps: type | None = None, stands_for: type | None = None) -> None:
        """A subclass that only `stands_for` a base class wraps the objects that have no closer wrapper."""
        if wraps:
            cls._wraps, cls.__signature__ = wraps, _with_bigdl_type(wraps)
            cls.__doc__ = cls.__doc__ or wraps.__doc__
        if kind := wraps or stands_for:
            _WRAPPERS.setdefault(kind, cls)

    def __init__(self, /, *values: Any, **named: Any) -> None:
        if self._wraps is None:
            self.value = self._given_value(*values, **named)
            return
        try:
            given = self.__signature__.bind(*values, **named)
        except TypeError as error:
            raise TypeError(f"{type(self).__name__}(): {error}") from None
        self._announce()
        given.apply_defaults()
        self.value = self._create(**unwrap(dict(given.arguments)))

    def _given_value(self, jvalue: Any = None, bigdl_type: str = "float", *_: object) -> Any:
        if jvalue is None:
            raise NotImplementedError(
                f"{type(self).__name__} stands for a Scala class, and there is no JVM: "
                "write it on a base class of bigdl_lite, as docs/layers.md shows"
            )
        return jvalue

    def _announce(self, family: str = "") -> None:
        print(f"creating: create{family}{type(self).__name__}")

    def _create(self, bigdl_type: object = "float", **arguments: Any) -> Any:
        if is_double(bigdl_type):
            self.bigdl_type = "double"
            if "dtype" in inspect.signature(self._wraps).parameters:
                arguments["dtype"] = np.float64
        return self._wraps(**arguments)

    @classmethod
    def _around(cls, value: Any) -> Self:
        wrapper = cls.__new__(cls)
        wrapper.value = value
        if getattr(value, "dtype", None) == np.dtype(np.float64):
            wrapper.bigdl_type = "double"
        return wrapper

    @staticmethod
    def of(jvalue: Any, bigdl_type: str = "float") -> Any:
        """An object of bigdl_lite, such as a loaded model, in the class that BigDL has for it."""
        return wrap(jvalue)

    from_jvalue = of

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "value" or not hasattr(self.value, name):
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        found = getattr(self.value, name)
        if not inspect.isroutine(found):
            return wrap(found)

        @functools.wraps(found)
        def method(*values: Any, bigdl_type: str = "float", **named: Any) -> Any:
            result = found(*unwrap(values), **unwrap(named))
            return self if result is self.value else wrap(result)

        return method

    def _is_bigdls(self) -> bool:
        """A user's subclass may have its own use for any attribute."""
        return type(self).__module__.startswith("bigdl.")

    def __setattr__(self, name: str, given: Any) -> None:
        """A setting that `value` has is changed there, where it counts."""
        settings = getattr(vars(self).get("value"), "__dict__", {})
        if name.startswith("_") or name == "value" or name not in settings or not self._is_bigdls():
            super().__setattr__(name, given)
        elif isinstance(settings[name], Tensor):
            raise AttributeError(
                f"{name} cannot be replaced: use set_weights, or copy into it with .{name}.copy(array)"
            )
        elif isinstance(settings[name], _SETTINGS):
            setattr(self.value, name, unwrap(given))
        else:
            super().__setattr__(name, given)

    def __str__(self) -> str:
        return str(self.value)


def wrappers(kinds: Iterable[type], base: type[JavaValue], module: str) -> dict[str, Any]:
    """By name, a subclass of `base` for each class that has no wrapper yet. Of namesakes, the last."""
    made = {}
    for kind in kinds:
        if kind not in _WRAPPERS:
            made[kind.__name__] = wrapper = types.new_class(kind.__name__, (base,), {"wraps": kind})
            wrapper.__module__ = module
    return made


def subclasses(package: types.ModuleType, base: type) -> list[type]:
    """The package's public classes that derive from `base`."""
    found = (getattr(package, name) for name in package.__all__)
    return [each for each in found if isinstance(each, type) and issubclass(each, base) and each is not base]
