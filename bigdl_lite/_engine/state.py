"""What a layer holds, and the walk through the layers within it."""

from __future__ import annotations

import contextlib
import functools
import itertools
import weakref
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
from numpy.typing import DTypeLike, NDArray

from bigdl_lite import _core
from bigdl_lite._core import Tensor
from bigdl_lite._engine import checks
from bigdl_lite._engine.calls import Call, forget_call, instances_among
from bigdl_lite._engine.constructors import Arguments
from bigdl_lite._engine.declarations import Typed, arguments_of
from bigdl_lite._engine.initializers import InitializationMethod, VariableFormat
from bigdl_lite._engine.tables import Activity

_serial_numbers = itertools.count(1)
_meta_init = ContextVar("meta_init", default=False)
_State = TypeVar("_State", bound="ModuleState")


@contextlib.contextmanager
def meta_init(is_on: bool = True) -> Iterator[None]:
    """Layers made in this block draw nothing, and their tensors have shapes but as yet no memory."""
    token = _meta_init.set(is_on)
    try:
        yield
    finally:
        _meta_init.reset(token)


def in_meta_init() -> bool:
    return _meta_init.get()


OLD_KERAS_MODEL = "KerasModel"  # the kind of bigdl.nn.keras's Sequential and Model, which train otherwise


class KerasOrigin(NamedTuple):
    """The Keras-style layer that a module is the whole of."""

    kind: str  # such as "Dense"
    input_shape: Any  # of a batch, such as (None, 3); for a table a list of such; None if it is unknown


@dataclass(eq=False)
class Settings:
    """A layer and all its replicas have one, so it also stands for the layer."""

    name: str | None = None
    postfix: int | str = field(default_factory=_serial_numbers.__next__)
    frozen: bool = False
    holds_statistics: bool = False
    scale_w: float = 1.0
    scale_b: float = 1.0
    keras: KerasOrigin | None = None
    arguments: Arguments | None = None  # those of a constructor that a user wrote


class Declaration(NamedTuple):
    init_method: InitializationMethod | None
    """None stands for zeros."""
    variable_format: VariableFormat
    is_bias: bool


class Parameter(NamedTuple):
    name: str
    value: Tensor
    gradient: Tensor
    scale: float
    is_bias: bool


class ModuleState(Typed):
    """The parameters, persistent buffers and settings are the layer's. The other buffers are one call's."""

    _declares_children = False  # any child is among its declared arguments or in `modules`
    wRegularizer: Any = None
    bRegularizer: Any = None
    _replicas: dict[object, Any] | None = None  # by place, in one that runs other layers
    _filled_buffers: Sequence[str] | None = None  # those that a user's layer had filled before it first ran

    def __init__(self, dtype: DTypeLike | None = np.float32) -> None:
        self.dtype = checks.float_type(dtype)
        self._layer_settings = Settings()
        self._training = True
        self._parameters: dict[str, Declaration] = {}
        self._buffers: dict[str, bool] = {}  # whether each is persistent
        self.output: Activity = self.declare_buffer("output")
        self.grad_input: Activity = self.declare_buffer("grad_input")
        self._last_call = Call()

    def declare_parameter(
        self,
        name: str,
        shape: Sequence[int],
        init_method: InitializationMethod | None = None,
        variable_format: VariableFormat = VariableFormat.DEFAULT,
        is_bias: bool | None = None,
    ) -> tuple[Tensor, Tensor]:
        """Create the trained Tensor `self.<name>` and its gradient `self.grad_<name>`, and return both.

        A bias follows `scale_b` and `bRegularizer`, where a weight follows `scale_w` and `wRegularizer`.
        Without `is_bias`, only a parameter called "bias" is one.
        """
        parameter, gradient = (new_weights(shape, self.dtype) for _ in range(2))
        is_bias = name == "bias" if is_bias is None else bool(is_bias)
        self._parameters[name] = Declaration(init_method, variable_format, is_bias)
        if watch := getattr(_core._get_recorder(), "watch", None):  # a first forward may declare it
            watch(parameter)
        if init_method is not None and not in_meta_init():
            init_method.init(parameter, variable_format)
        setattr(self, name, parameter)
        setattr(self, f"grad_{name}", gradient)
        return parameter, gradient

    def declare_buffer(self, name: str, value: Tensor | None = None, persistent: bool = False) -> Tensor:
        """Create `self.<name>`, empty by default. Unless it is persistent, each use has its own."""
        buffer = Tensor(dtype=self.dtype) if value is None else value
        self._buffers[name] = persistent
        setattr(self, name, buffer)
        return buffer

    def _declare_buffers(self, names: str) -> list[Tensor]:
        return list(map(self.declare_buffer, names.split()))

    @property
    def scale_w(self) -> float:
        """The factor on the weight's gradient; 0 while frozen."""
        return self._scale(self._layer_settings.scale_w)

    @property
    def scale_b(self) -> float:
        """The factor on the bias's gradient; 0 while frozen."""
        return self._scale(self._layer_settings.scale_b)

    def _scale(self, chosen: float) -> float:
        if self._last_call.is_being_scaled:
            return 1.0  # the engine applies it, and a layer that does so too must not apply it twice
        return 0.0 if self._layer_settings.frozen else chosen

    def _regularizer_of(self, name: str, is_bias: bool) -> Any:
        return self.bRegularizer if is_bias else self.wRegularizer

    def _note_filled_buffers(self) -> None:
        names = set(buffer_names(self, persistent=False)) - {"output", "grad_input"}
        self._filled_buffers = [name for name in names if getattr(getattr(self, name), "shape", None) != (0,)]

    def __copy__(self: _State) -> _State:
        copied = object.__new__(type(self))
        vars(copied).update(vars(self), _layer_settings=replace(self._layer_settings))
        forget_call(copied)
        return copied


def new_weights(shape: Sequence[int], dtype: np.dtype[Any], value: float = 0) -> Tensor:
    if in_meta_init():
        return _core.keep_ties(Tensor([value], dtype=dtype).expand(shape))
    tensor = _core.keep_ties(Tensor(dtype=dtype).resize(shape))
    return tensor.fill(value) if value else tensor  # zeros cost no memory until they are written


def new_constant(values: NDArray[Any], dtype: np.dtype[Any]) -> Tensor:
    """For a persistent buffer."""
    tensor = new_weights(values.shape, dtype)
    return tensor if in_meta_init() else tensor.copy(values)


def skip_draws(count: int, normal: bool = False) -> None:
    """Keep in step with BigDL's stream, where BigDL draws starting values that it never uses."""
    if _core._default_generator.stream == "bigdl" and not in_meta_init():
        Tensor(count).randn() if normal else Tensor(count).rand()


def settings(module: ModuleState) -> Settings:
    return module._layer_settings


_memos: weakref.WeakKeyDictionary[Settings, dict[str, Any]] = weakref.WeakKeyDictionary()


def memo_of(module: ModuleState) -> dict[str, Any]:
    """What has been worked out from the model's structure. It lasts until any container gains a module."""
    return _memos.setdefault(settings(module), {})


forget_memos = _memos.clear


def children(module: _State) -> list[_State]:
    """The modules that it holds in attributes, alone or in lists and dicts, each once."""
    attributes = vars(module)
    if "modules" in attributes and (names := _own_attributes(cast(Hashable, type(module)))):
        attributes = {name: attributes.get(name) for name in names}
    return list(dict.fromkeys(instances_among(attributes, ModuleState, "_replicas")))


@functools.lru_cache(256)
def _own_attributes(container: Any) -> list[str]:
    """What a user has hung on one of our containers, such as a teacher, is no part of it."""
    return (
        [*(each.name for each in arguments_of(container)), "modules"] if container._declares_children else []
    )


def walk(module: _State, children: Callable[[Any], list[Any]] = children) -> Iterator[_State]:
    """The module and all within it, parents first, each once. Replicas aren't among them."""
    seen, waiting = set(), [module]
    while waiting:
        module = waiting.pop()
        if module not in seen:
            seen.add(module)
            yield module
            waiting += children(module)[::-1]


def parameters_of(modules: Iterable[ModuleState]) -> Iterator[Parameter]:
    """Each module's own parameters."""
    for module in modules:
        for name, (_, _, is_bias) in module._parameters.items():
            scale = module.scale_b if is_bias else module.scale_w
            yield Parameter(name, getattr(module, name), getattr(module, f"grad_{name}"), scale, is_bias)


def buffer_names(module: ModuleState, persistent: bool) -> list[str]:
    return [name for name, kept in module._buffers.items() if kept == persistent]


def declared_parameters(module: ModuleState) -> dict[str, Declaration]:
    return dict(module._parameters)


def declared_buffers(module: ModuleState) -> dict[str, bool]:
    """Whether each is persistent."""
    return dict(module._buffers)


def redeclare(module: ModuleState, parameters: dict[str, Declaration], buffers: dict[str, bool]) -> None:
    """Say which attributes are its parameters and buffers. The caller sets those attributes."""
    module._parameters, module._buffers = parameters, buffers


def stored_names(module: ModuleState) -> list[str]:
    """Its own parameters and persistent buffers: what a file keeps of it."""
    return [*module._parameters, *buffer_names(module, persistent=True)]


def shared_names(module: ModuleState) -> list[str]:
    """Its parameters, their gradients and its persistent buffers: what its replicas share with it."""
    return [*stored_names(module), *(f"grad_{name}" for name in module._parameters)]


def set_own_mode(module: ModuleState, training: bool) -> None:
    """Unlike `training`, it leaves the modules within as they are."""
    module._training = training


@contextlib.contextmanager
def in_training_mode(model: ModuleState) -> Iterator[None]:
    """Each module gets its own mode back after the block."""
    switched = [module for module in walk(model) if not module._training]
    for module in switched:
        set_own_mode(module, True)
    try:
        yield
    finally:
        for module in switched:
            set_own_mode(module, False)
