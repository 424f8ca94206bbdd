"""The methods of Module that read or change a model without running it."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bigdl_lite import _core
from bigdl_lite._core import Tensor
from bigdl_lite.nn import _arguments, _ties
from bigdl_lite.nn._declaration import camel_case
from bigdl_lite.nn._replicas import forget_call
from bigdl_lite.nn._state import (
    Declaration,
    ModuleState,
    buffer_names,
    children,
    parameters_of,
    settings,
    walk,
)
from bigdl_lite.nn._value import label, same_value, value_of
from bigdl_lite.nn.initialization import InitializationMethod, VariableFormat

if TYPE_CHECKING:
    from typing_extensions import Self


class Given(InitializationMethod):
    """Leaves a parameter alone: as in BigDL, one that the constructor was given is never drawn."""

    def init(self, tensor: Tensor, variable_format: VariableFormat = VariableFormat.DEFAULT) -> None:
        pass


def trainable(*modules: ModuleState) -> list[_ties.Trained]:
    """What an update moves: each parameter within, once, unless it is frozen or has the scale 0."""
    within = dict.fromkeys(each for module in modules for each in walk(module))
    first: dict[object, Tensor] = {}  # an update rule's history is under this one, frozen or not
    named = [
        each._replace(value=first.setdefault(_ties.layout(each.value), each.value))
        for each in parameters_of(within)
    ]
    return _ties.trained(each for each in named if each.scale != 0)


def weights_of(module: ModuleState) -> list[Tensor]:
    return list(dict.fromkeys(each.value for each in parameters_of(walk(module))))


def _redraw(module: ModuleState, declarations: dict[str, Declaration]) -> None:
    drawn = {name: getattr(module, name).clone() for name in declarations}
    for name, (method, variable_format, _) in declarations.items():
        method.init(drawn[name], variable_format)
    module._parameters = declarations
    for each in parameters_of([module]):
        each.value.copy(drawn[each.name])
        if each.gradient.numpy().any():  # zeros cost no memory until they are written
            each.gradient.zero()


def _set_within(
    model: Controls, setting: str, value: object, names: Sequence[str] | str | None = None
) -> None:
    roots = [model]
    if names:
        wanted = [names] if isinstance(names, str) else list(names)
        roots = [module for module in walk(model) if module.name() in wanted]
        if missing := set(wanted) - {module.name() for module in roots}:
            raise ValueError(f"{label(model)} has no layer named {min(missing)!r}")
    for root in roots:
        for module in walk(root):
            setattr(settings(module), setting, value)


def _replace_regularizer(module: ModuleState, attribute: str, regularizer: object) -> None:
    if attribute not in vars(module):
        raise ValueError(f"{label(module)} takes no {attribute}")
    setattr(module, attribute, _arguments.regularizer(attribute, regularizer))


class Controls(ModuleState):
    # ---- Parameters ----

    def parameter_tensors(self) -> tuple[list[Tensor], list[Tensor]]:
        """The live parameters and their gradients, each gradient once, as Scala's `parameters()`."""
        wholes = _ties.trained(parameters_of(walk(self)))
        pairs: list[Any] = [each for whole in wholes for each in [whole, *whole.sharers]]
        return [each.value for each in pairs], [each.gradient for each in pairs]

    def parameters(self) -> dict[str, dict[str, NDArray[Any]]]:
        """Copies by layer name: `{"fc": {"bias": ..., "gradBias": ...}}`.

        A copied layer has its original's automatic name, and gets "_2" after it here.
        """
        table: dict[str, dict[str, NDArray[Any]]] = {}
        for module in walk(self):
            names = [each for name in module._parameters for each in (name, f"grad_{name}")]
            if names := names + buffer_names(module, persistent=True):
                key, suffixes = module.name(), itertools.count(2)
                if key in table and settings(module).name is not None:
                    raise ValueError(f"two layers with parameters have the name {key!r}")
                while key in table:
                    key = f"{module.name()}_{next(suffixes)}"
                table[key] = {camel_case(name): np.array(getattr(module, name)) for name in names}
        return table

    def is_with_weights(self) -> bool:
        """Whether it has any parameter."""
        return bool(self._parameters) or any(module._parameters for module in walk(self))

    def get_weights(self) -> list[NDArray[Any]]:
        """Copies of the parameters, each layer's weight before its bias."""
        return [np.array(weight) for weight in weights_of(self)]

    def set_weights(self, weights: Sequence[ArrayLike | Tensor]) -> None:
        """Copy in arrays like those of `get_weights`. Their shapes may differ by dimensions of size 1."""
        parameters = weights_of(self)
        if len(weights) != len(parameters):  # tied ones may be listed once, as before the model was saved
            distinct = list({_ties.layout(each): each for each in parameters}.values())
            others = distinct, self.parameter_tensors()[0]
            parameters = next((each for each in others if len(each) == len(weights)), parameters)
        if len(weights) != len(parameters):
            raise ValueError(f"{label(self)} has {len(parameters)} parameters, but got {len(weights)} arrays")
        values = [
            Tensor(np.asanyarray(new), dtype=old.dtype) for new, old in zip(weights, parameters, strict=True)
        ]
        for index, (new, old) in enumerate(zip(values, parameters, strict=True)):
            if new.squeeze().shape != old.squeeze().shape:
                raise ValueError(f"{label(self)}: parameter {index} has shape {old.shape}, not {new.shape}")
        for new, old in zip(values, parameters, strict=True):
            old.copy(new)

    def zero_grad_parameters(self) -> None:
        """Zero the gradients, which otherwise accumulate."""
        for each in parameters_of(walk(self)):
            each.gradient.zero()

    def update_parameters(self, learning_rate: float) -> None:
        """parameter -= learning_rate * gradient, for all that aren't frozen."""
        for each in trainable(self):
            each.value.sub(learning_rate, each.whole_gradient())

    def reset(self) -> Self:
        """Draw the parameters anew, and zero their gradients."""
        _redraw(self, self._parameters)
        for child in children(self):
            child.reset()
        return self

    def set_init_method(
        self,
        weight_init_method: InitializationMethod | None = None,
        bias_init_method: InitializationMethod | None = None,
    ) -> Self:
        """Choose the initialisers (None keeps one), and redraw both weight and bias."""
        declared = self._parameters.items()
        methods = {name: bias_init_method if each.is_bias else weight_init_method for name, each in declared}
        return self._initialize_with(methods, weight_init_method, bias_init_method)

    def _initialize_with(self, methods: dict[str, InitializationMethod | None], *given: object) -> Self:
        for method in given:
            if method is not None and not isinstance(method, InitializationMethod):
                raise TypeError(f"expected an initialiser such as Xavier(), but got {method!r}")
        if not self._parameters:
            raise ValueError(f"{label(self)} has no parameters of its own to initialise")
        declarations = dict(self._parameters)
        for name, old in self._parameters.items():
            if (method := methods[name]) is not None and not isinstance(old.init_method, Given):
                declarations[name] = old._replace(init_method=method)
        _redraw(self, declarations)
        return self

    def set_seed(self, seed: int = 123) -> Self:
        """Seed the default generator with BigDL's stream. It redraws nothing."""
        _core.manual_seed(seed, "bigdl")
        return self

    # ---- Scales and regularisers ----

    def set_scale_w(self, scale: float) -> Self:
        """Multiply the weight gradients that `backward` adds, here and within."""
        _set_within(self, "scale_w", _arguments.number("scale", scale))
        return self

    def set_scale_b(self, scale: float) -> Self:
        """Multiply the bias gradients that `backward` adds, here and within."""
        _set_within(self, "scale_b", _arguments.number("scale", scale))
        return self

    def freeze(self, names: Sequence[str] | str | None = None) -> Self:
        """Stop training this module, or the layers within it that have these names."""
        _set_within(self, "frozen", True, names)
        return self

    def unfreeze(self, names: Sequence[str] | str | None = None) -> Self:
        """Undo `freeze`."""
        _set_within(self, "frozen", False, names)
        return self

    def freeze_statistics(self, names: Sequence[str] | str | None = None) -> Self:
        """Have batch normalisation, here or in the named layers, use and keep its running statistics."""
        _set_within(self, "holds_statistics", True, names)
        return self

    def unfreeze_statistics(self, names: Sequence[str] | str | None = None) -> Self:
        """Undo `freeze_statistics`."""
        _set_within(self, "holds_statistics", False, names)
        return self

    def setWRegularizer(self, wRegularizer: object) -> None:
        """Replace the weight's regulariser, in a layer that takes one."""
        _replace_regularizer(self, "wRegularizer", wRegularizer)

    def setBRegularizer(self, bRegularizer: object) -> None:
        """Replace the bias's regulariser, in a layer that takes one."""
        _replace_regularizer(self, "bRegularizer", bRegularizer)

    # ---- Modes, names and value ----

    def training(self, is_training: bool = True) -> Self:
        """Switch to training mode, or with False to evaluation mode."""
        for module in walk(self):
            module._training = bool(is_training)
        return self

    def is_training(self) -> bool:
        """Whether it is in training mode, as a new module is."""
        now = _core.current_pass()
        return (now.stand_ins.get(self, self) if now and now.stand_ins else self)._training

    def clear_state(self) -> Self:
        """Drop the output, the input gradient and all that `forward` kept for `backward`."""
        forget_call(self, buffers=self._buffers)
        for child in children(self):
            child.clear_state()
        return self

    def set_name(self, name: str) -> Self:
        """Name it, for `parameters`, `freeze`, messages and files."""
        if not isinstance(name, str):
            raise TypeError(f"a name must be a string, not {name!r}")
        settings(self).name = name
        return self

    def name(self) -> str:
        """The given name, or else the class's with a serial number."""
        own = settings(self)
        return f"{type(self).__name__}{own.postfix}" if own.name is None else own.name

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, ModuleState):
            return NotImplemented
        return self is other or (type(self) is type(other) and same_value(value_of(self), value_of(other)))

    __hash__ = object.__hash__

    def __repr__(self) -> str:
        return label(self)
