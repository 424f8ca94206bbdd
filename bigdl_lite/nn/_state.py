"""The half of Module that keeps things: parameters, buffers, children, modes and names."""

from __future__ import annotations

import contextlib
import inspect
import itertools
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from bigdl_lite import _core
from bigdl_lite._core import Tensor
from bigdl_lite.nn import _arguments
from bigdl_lite.nn._activity import Activity, map_tensors
from bigdl_lite.nn.initialization import InitializationMethod, VariableFormat, Zeros

if TYPE_CHECKING:
    from typing_extensions import Self

_serial_numbers = itertools.count(1)
_initializing = ContextVar("initializing", default=True)


@contextlib.contextmanager
def uninitialized() -> Iterator[None]:
    """Layers made in this block draw nothing, and their parameters are zeros."""
    token = _initializing.set(False)
    try:
        yield
    finally:
        _initializing.reset(token)


def _camel_case(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(word.capitalize() for word in rest)


def _same_value(a: object, b: object) -> bool:
    if isinstance(a, Tensor | np.ndarray) and isinstance(b, Tensor | np.ndarray):
        return a.dtype == b.dtype and np.array_equal(a, b, equal_nan=a.dtype.kind == "f")
    if isinstance(a, Tensor | np.ndarray) or isinstance(b, Tensor | np.ndarray):
        return False
    if isinstance(a, list | tuple) and isinstance(b, list | tuple):
        return len(a) == len(b) and all(map(_same_value, a, b))
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(_same_value(a[key], b[key]) for key in a)
    return a == b


class ModuleState:
    """What a module holds. `Module` adds how it runs."""

    wRegularizer: Any = None
    bRegularizer: Any = None

    def __init__(self, dtype: DTypeLike | None = np.float32) -> None:
        self.dtype = _arguments.float_type(dtype)
        self.output: Activity = Tensor(dtype=self.dtype)
        self.grad_input: Activity = Tensor(dtype=self.dtype)
        self._parameters: dict[str, tuple[InitializationMethod, VariableFormat]] = {}
        self._buffers: dict[str, bool] = {}  # whether each is persistent
        self._input_shapes: Any = None  # of the last forward
        self._name: str | None = None
        self._serial_number: int | str = next(_serial_numbers)
        self._training = True
        self._frozen = False
        self._scale_w = self._scale_b = 1.0

    # ---- Declaring ----

    def declare_parameter(
        self,
        name: str,
        shape: Sequence[int],
        init_method: InitializationMethod | None = None,
        variable_format: VariableFormat = VariableFormat.DEFAULT,
    ) -> tuple[Tensor, Tensor]:
        """Create the trained Tensor `self.<name>` and its gradient `self.grad_<name>`, and return both."""
        parameter, gradient = (Tensor(dtype=self.dtype).resize(shape) for _ in range(2))
        self._parameters[name] = (init_method or Zeros(), variable_format)
        if init_method is not None and _initializing.get():
            init_method.init(parameter, variable_format)
        setattr(self, name, parameter)
        setattr(self, f"grad_{name}", gradient)
        return parameter, gradient

    def declare_buffer(self, name: str, value: Tensor | None = None, persistent: bool = False) -> Tensor:
        """Create `self.<name>`, empty by default. `clear_state` empties it unless it is persistent."""
        buffer = Tensor(dtype=self.dtype) if value is None else value
        self._buffers[name] = persistent
        setattr(self, name, buffer)
        return buffer

    def _children(self) -> list[Self]:
        """The modules that this one holds in attributes, alone or in lists and dicts."""
        return _core.instances_among(vars(self), ModuleState)

    def _walk(self) -> Iterator[Self]:
        """This module and all within it, parents first, each once."""
        seen, waiting = set(), [self]
        while waiting:
            module = waiting.pop()
            if module not in seen:
                seen.add(module)
                yield module
                waiting += module._children()[::-1]

    def _own_parameters(self) -> Iterator[tuple[str, Tensor, Tensor]]:
        return ((name, getattr(self, name), getattr(self, f"grad_{name}")) for name in self._parameters)

    def _buffer_names(self, persistent: bool) -> list[str]:
        return [name for name, kept in self._buffers.items() if kept == persistent]

    # ---- Parameters ----

    def _scale_of(self, name: str) -> float:
        return self.scale_b if name == "bias" else self.scale_w

    def _parameter_pairs(self, trainable_only: bool = False) -> list[tuple[Tensor, Tensor]]:
        """(parameter, gradient), each parameter once. Frozen ones, and those of scale 0, aren't trainable."""
        pairs = {
            id(parameter): (parameter, gradient)
            for module in self._walk()
            for name, parameter, gradient in module._own_parameters()
            if not trainable_only or module._scale_of(name) != 0
        }
        return list(pairs.values())

    def parameter_tensors(self) -> tuple[list[Tensor], list[Tensor]]:
        """The live parameters and their gradients, as Scala's `parameters()` gives them."""
        pairs = self._parameter_pairs()
        return [parameter for parameter, _ in pairs], [gradient for _, gradient in pairs]

    def parameters(self) -> dict[str, dict[str, NDArray[Any]]]:
        """Copies by layer name: `{"fc": {"bias": ..., "gradBias": ...}}`."""
        table: dict[str, dict[str, NDArray[Any]]] = {}
        for module in self._walk():
            names = [each for name in module._parameters for each in (name, f"grad_{name}")]
            names += module._buffer_names(persistent=True)
            if names and module.name() in table:
                raise ValueError(f"two layers with parameters have the name {module.name()!r}")
            if names:
                table[module.name()] = {_camel_case(name): np.array(getattr(module, name)) for name in names}
        return table

    def is_with_weights(self) -> bool:
        """Whether it has any parameter."""
        return bool(self._parameters) or any(module._parameters for module in self._walk())

    def get_weights(self) -> list[NDArray[Any]]:
        """Copies of the parameters, each layer's weight before its bias."""
        return [np.array(parameter) for parameter, _ in self._parameter_pairs()]

    def set_weights(self, weights: Sequence[ArrayLike | Tensor]) -> None:
        """Copy in arrays like those of `get_weights`. Their shapes may differ by dimensions of size 1."""
        parameters = self.parameter_tensors()[0]
        if len(weights) != len(parameters):
            raise ValueError(
                f"{self._label()} has {len(parameters)} parameters, but got {len(weights)} arrays"
            )
        values = [
            Tensor(np.asarray(new), dtype=old.dtype) for new, old in zip(weights, parameters, strict=True)
        ]
        for index, (new, old) in enumerate(zip(values, parameters, strict=True)):
            if new.squeeze().shape != old.squeeze().shape:
                raise ValueError(f"{self._label()}: parameter {index} has shape {old.shape}, not {new.shape}")
        for new, old in zip(values, parameters, strict=True):
            old.copy(new)

    def zero_grad_parameters(self) -> None:
        """Zero the gradients, which otherwise accumulate."""
        for _, gradient in self._parameter_pairs():
            gradient.zero()

    def update_parameters(self, learning_rate: float) -> None:
        """parameter -= learning_rate * gradient, for all that aren't frozen."""
        for parameter, gradient in self._parameter_pairs(trainable_only=True):
            parameter.sub(learning_rate, gradient)

    def _redraw(self, methods: dict[str, tuple[InitializationMethod, VariableFormat]]) -> None:
        drawn = {name: getattr(self, name).clone() for name in methods}
        for name, (method, variable_format) in methods.items():
            method.init(drawn[name], variable_format)
        self._parameters = methods
        for name, parameter, gradient in self._own_parameters():
            parameter.copy(drawn[name])
            gradient.zero()

    def reset(self) -> Self:
        """Draw the parameters anew, and zero their gradients."""
        self._redraw(self._parameters)
        for child in self._children():
            child.reset()
        return self

    def set_init_method(
        self,
        weight_init_method: InitializationMethod | None = None,
        bias_init_method: InitializationMethod | None = None,
    ) -> Self:
        """Choose the initialisers (None keeps one), and redraw both weight and bias."""
        for method in (weight_init_method, bias_init_method):
            if method is not None and not isinstance(method, InitializationMethod):
                raise TypeError(f"expected an initialiser such as Xavier(), but got {method!r}")
        if not self._parameters:
            raise ValueError(f"{self._label()} has no parameters of its own to initialise")
        self._redraw(
            {
                name: (
                    (bias_init_method if name == "bias" else weight_init_method) or method,
                    variable_format,
                )
                for name, (method, variable_format) in self._parameters.items()
            }
        )
        return self

    def set_seed(self, seed: int = 123) -> Self:
        """Seed the default generator with BigDL's stream. It redraws nothing."""
        _core.manual_seed(seed, "bigdl")
        return self

    # ---- Scales and regularisers ----

    @property
    def scale_w(self) -> float:
        """The factor on the weight's gradient; 0 while frozen."""
        return 0.0 if self._frozen else self._scale_w

    @property
    def scale_b(self) -> float:
        """The factor on the bias's gradient; 0 while frozen."""
        return 0.0 if self._frozen else self._scale_b

    def _set_everywhere(
        self, attribute: str, value: object, names: Sequence[str] | str | None = None
    ) -> Self:
        roots = [self]
        if names:
            wanted = [names] if isinstance(names, str) else list(names)
            roots = [module for module in self._walk() if module.name() in wanted]
            if missing := set(wanted) - {module.name() for module in roots}:
                raise ValueError(f"{self._label()} has no layer named {min(missing)!r}")
        for root in roots:
            for module in root._walk():
                setattr(module, attribute, value)
        return self

    def set_scale_w(self, scale: float) -> Self:
        """Multiply the weight gradients that `backward` adds, here and within."""
        return self._set_everywhere("_scale_w", _arguments.number("scale", scale))

    def set_scale_b(self, scale: float) -> Self:
        """Multiply the bias gradients that `backward` adds, here and within."""
        return self._set_everywhere("_scale_b", _arguments.number("scale", scale))

    def freeze(self, names: Sequence[str] | str | None = None) -> Self:
        """Stop training this module, or the layers within it that have these names."""
        return self._set_everywhere("_frozen", True, names)

    def unfreeze(self, names: Sequence[str] | str | None = None) -> Self:
        """Undo `freeze`."""
        return self._set_everywhere("_frozen", False, names)

    def _regularize(self) -> None:
        """Add the regularisers' gradients. A layer that takes them calls this in `acc_grad_parameters`."""
        if self.wRegularizer is None and self.bRegularizer is None:
            return
        for name, parameter, gradient in self._own_parameters():
            regularizer = self.bRegularizer if name == "bias" else self.wRegularizer
            if regularizer is not None and self._scale_of(name) != 0:
                regularizer.accumulate(parameter, gradient, self._scale_of(name))

    def _replace_regularizer(self, attribute: str, regularizer: object) -> None:
        if attribute not in vars(self):
            raise ValueError(f"{self._label()} takes no {attribute}")
        setattr(self, attribute, _arguments.regularizer(attribute, regularizer))

    def setWRegularizer(self, wRegularizer: object) -> None:
        """Replace the weight's regulariser, in a layer that takes one."""
        self._replace_regularizer("wRegularizer", wRegularizer)

    def setBRegularizer(self, bRegularizer: object) -> None:
        """Replace the bias's regulariser, in a layer that takes one."""
        self._replace_regularizer("bRegularizer", bRegularizer)

    # ---- Modes and names ----

    def training(self, is_training: bool = True) -> Self:
        """Switch to training mode, or with False to evaluation mode."""
        return self._set_everywhere("_training", bool(is_training))

    def is_training(self) -> bool:
        """Whether it is in training mode, as a new module is."""
        return self._training

    def clear_state(self) -> Self:
        """Drop the output, the input gradient and all that `forward` kept for `backward`."""
        for name in ("output", "grad_input", *self._buffer_names(persistent=False)):
            # New objects, since the old ones may be the caller's input.
            setattr(self, name, map_tensors(Tensor.empty_instance, getattr(self, name)))
        self._input_shapes = None
        for child in self._children():
            child.clear_state()
        return self

    def set_name(self, name: str) -> Self:
        """Name it, for `parameters`, `freeze`, messages and files."""
        if not isinstance(name, str):
            raise TypeError(f"a name must be a string, not {name!r}")
        self._name = name
        return self

    def name(self) -> str:
        """The given name, or else the class's with a serial number."""
        return f"{type(self).__name__}{self._serial_number}" if self._name is None else self._name

    # ---- Value ----

    def _value(self) -> dict[str, Any]:
        """What `==` compares: the public attributes, less what running the module changes."""
        ignored = {"output", "grad_input", *self._buffer_names(persistent=False)}
        ignored.update(f"grad_{name}" for name in self._parameters)
        return {
            name: value
            for name, value in vars(self).items()
            if value is not None and name not in ignored and not name.startswith(("_", "init_"))
        }

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, ModuleState):
            return NotImplemented
        return self is other or (type(self) is type(other) and _same_value(self._value(), other._value()))

    __hash__ = object.__hash__

    def _label(self) -> str:
        """One line: the class, any given name, and the arguments that aren't defaults."""
        shown = []
        for name, declared in inspect.signature(type(self)).parameters.items():
            value = vars(self).get(name, declared.default)
            if value is declared.empty or isinstance(value, Tensor | np.ndarray | ModuleState):
                continue
            if name == "dtype":
                shown += ["dtype=float64"] if value == np.float64 else []
            elif declared.default is declared.empty:
                shown.append(repr(value))
            elif not _same_value(value, declared.default):
                shown.append(f"{name}={value!r}")
        return f"{type(self).__name__}{'' if self._name is None else f'[{self._name}]'}({', '.join(shown)})"

    def __repr__(self) -> str:
        return self._label()
