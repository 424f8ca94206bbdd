"""A custom layer: one whose class has no form in BigDL's files, such as a user's.

The file has the class's name, the constructor's arguments, and the layer's attributes. Loading calls the
constructor of a class that the caller has given, and then restores the attributes. If the class derives from
one of the catalog, such as Linear, what it inherits is a child layer in that class's own form: its
*base part*.
"""

import contextlib
import inspect
import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from bigdl_lite import Generator, Tensor, _core, _engine, nn
from bigdl_lite._engine.calls import forget_call
from bigdl_lite._engine.labels import same_value
from bigdl_lite._engine.state import (
    Declaration,
    declared_buffers,
    declared_parameters,
    new_weights,
    redeclare,
)

from .arguments import read
from .classes import BASES, KIND_OF
from .custom_values import (
    ValueReader,
    ValueWriter,
    can_be_an_argument,
    has_a_view,
    is_plain,
    leaves,
    require_settable,
)
from .description import Layer, printable
from .entry import Reader, Writer
from .schema import OURS

_RECORD = OURS + "custom"
_VERSION = 1
_REGISTERS = "_layer_settings", "_parameters", "_buffers"  # a module's own, which also cover its base part
_SETTING = "a setting"
_MUTABLE = list, dict, set, np.ndarray  # two attributes that hold one of these hold one again after loading


class _Fault(ValueError):
    """Its message names the argument or attribute already."""


@contextlib.contextmanager
def _naming(subject: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        if type(error) is not ValueError:  # a layer within has been blamed
            raise
        raise _Fault(f"its {printable(subject)} {error}") from None


# ---- Which attributes are the class's own ----


def _base_of(cls: type) -> Any:
    return next(each for each in cls.__mro__ if each in KIND_OF or each in BASES)


def _blank_base(module: Any) -> Any:
    """A meta instance of its base class, whose attributes show which ones it inherits."""
    base = _base_of(type(module))
    with _engine.meta_init():
        if base in BASES:
            return base([1]) if base is nn.Cell else base()
        return base(**_kept_arguments(base, module))


def _is_inherited(name: str, blank: Any) -> bool:
    """Whether the attribute belongs to the engine or to the base part, and so is not the file's to set."""
    if name.startswith("_"):
        return name in vars(blank) or hasattr(type(blank), name)
    if type(blank) in BASES:  # which have no part in the file
        return name in ("dtype", "output", "grad_input")
    return name in vars(blank)


def _own_attributes(module: Any, attributes: dict[str, Any], blank: Any) -> dict[str, Any]:
    gradients = {f"grad_{name}" for name in declared_parameters(module)}
    return {
        name: value
        for name, value in attributes.items()
        if name not in gradients and not _is_inherited(name, blank)
    }


def _saved_attributes(module: Any, blank: Any) -> dict[str, Any]:
    """As in a pickle, the buffers of its last call are empty."""
    return _own_attributes(module, nn.Module.__getstate__(module), blank)


def held_values(module: nn.Module) -> list[Any]:
    """All within its own attributes, and the layers among its arguments. Saving looks for ties in them."""
    arguments = _engine.settings(module).arguments
    found: list[Any] = []
    for name, value in _saved_attributes(module, _blank_base(module)).items():
        with _naming(f"attribute {name}"):
            found += leaves(value)
    return [*found, *(each for each in leaves(list(arguments or ())) if isinstance(each, nn.Module))]


# ---- Arguments ----


def _kept_arguments(cls: type, module: nn.Module) -> dict[str, Any]:
    """For a constructor that keeps each argument under its name, as a declared one or a dataclass's does."""
    arguments = {}
    for name, parameter in inspect.signature(cls).parameters.items():
        arguments[name] = getattr(module, name, parameter.default)
        if arguments[name] is parameter.empty:
            raise ValueError(f"its constructor's argument {name} is not kept in an attribute of that name")
    return arguments


def _arguments(module: nn.Module) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """The arguments for `*args`, and the rest by name, with the defaults, since those may change."""
    if (given := _engine.settings(module).arguments) is None:
        return (), _kept_arguments(type(module), module)
    signature = inspect.signature(type(module).__init__)
    bound = signature.bind(module, *given.positional, **given.named)
    parameters = list(signature.parameters.values())[1:]
    defaults = {
        each.name: each.default
        for each in parameters
        if each.name not in bound.arguments
        and each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)
        and each.default is not each.empty
        and can_be_an_argument(each.default)
    }
    takers = parameters[: len(given.positional)]
    if any(each.kind is not each.POSITIONAL_OR_KEYWORD for each in takers):
        return given.positional, given.named | defaults
    named = {each.name: value for each, value in zip(takers, given.positional, strict=True)}
    return (), named | given.named | defaults


def _decoded_arguments(record: dict[str, Any], values: ValueReader) -> _engine.Arguments:
    named = {name: values.value(each) for name, each in record["named"].items()}
    return _engine.Arguments(tuple(map(values.value, record["positional"])), named)


# ---- Saving ----


def _base_part(module: Any, blank: Any) -> nn.Module:
    part: nn.Module = object.__new__(type(blank))
    vars(part).update({name: value for name, value in vars(module).items() if _is_inherited(name, blank)})
    parameters = {name: each for name, each in declared_parameters(module).items() if name in vars(blank)}
    buffers = {name: each for name, each in declared_buffers(module).items() if name in vars(blank)}
    redeclare(part, parameters, buffers)
    return part


def describe(module: Any, layer: Layer, writer: Writer) -> None:
    """Fill in the layer. The trial load that follows adds what the constructor makes."""
    if any(vars(each).get("__slots__") for each in type(module).__mro__):
        raise ValueError("its class has __slots__, which a file doesn't hold: use ordinary attributes")
    blank, values = _blank_base(module), ValueWriter(module, layer, writer)
    record: dict[str, Any] = {"version": _VERSION, "positional": [], "named": {}, "attributes": {}}
    record["base"] = None if type(blank) in BASES else values.place_of(_base_part(module, blank))

    positional, named = _arguments(module)
    for number, value in enumerate(positional, 1):
        with _naming(f"argument {number}"):
            record["positional"].append(values.argument(value))
    for name, value in named.items():
        with _naming(f"argument {name}"):
            record["named"][name] = values.argument(value)

    attributes = _saved_attributes(module, blank)
    parameters, buffers = declared_parameters(module), declared_buffers(module)
    first_names = {id(value): name for name, value in vars(module).items() if _is_inherited(name, blank)}
    for name, value in attributes.items():
        with _naming(f"attribute {name}"):
            if name in parameters or name in buffers:
                encoded = values.declared(value)
            elif isinstance(value, _MUTABLE) and first_names.setdefault(id(value), name) != name:
                encoded = values.alias(first_names[id(value)])
            else:
                encoded = values.attribute(value)
        record["attributes"][name] = encoded
    record["parameters"] = {
        name: [each.variable_format.name, each.is_bias] for name, each in parameters.items()
    }
    record["buffers"] = {name: kept for name, kept in buffers.items() if name in attributes}
    record["arrays"] = values.arrays()

    own_parameters = [attributes[name] for name in parameters if name in attributes]
    layer.parameters = [writer.view(each) for each in own_parameters if has_a_view(each, module)]
    layer.attributes[_RECORD], layer.original = json.dumps(record), module


# ---- Loading ----


def _construct(cls: type, arguments: _engine.Arguments) -> Any:
    """With real memory, which a user's code expects, and with draws that leave a seeded run as it is."""
    private = Generator(0)
    choice = _core._generator_choice.set(lambda each: private if each is _core._default_generator else each)
    try:
        with _engine.meta_init(False):
            return cls(*arguments.positional, **arguments.named)
    except Exception as error:  # whatever a user's code raises for the file's arguments
        raise ValueError(f"its constructor fails on the saved arguments, with {error!r}") from error
    finally:
        _core._generator_choice.reset(choice)


def _outline(module: Any, name: str) -> str:
    """What kind of thing an attribute is, in words that stay the same while the class does."""
    if name not in vars(module):
        return "nothing"
    value = vars(module)[name]
    if name in _engine.stored_names(module):
        role = "parameter" if name in declared_parameters(module) else "persistent buffer"
        return f"a {value.dtype} {role} of shape {value.shape}" if isinstance(value, Tensor) else f"a {role}"
    layers = [each for each in leaves(value) if isinstance(each, nn.Module) and each is not module]
    shapes = [[weight.shape for weight in _engine.weights_of(each)] for each in layers]
    described = [
        f"{type(each).__name__} with weights {own}" for each, own in zip(layers, shapes, strict=True)
    ]
    return ", ".join(described) or _SETTING


def _outlines(made: Any, blank: Any, original: Any = None) -> dict[str, str]:
    """The outlines of its weights and children, and of the settings that `original` has changed or lost."""
    outlines = {}
    for name, value in _own_attributes(made, vars(made), blank).items():
        outline = _outline(made, name)
        is_changed = False
        if original is not None and name not in declared_buffers(made):
            now = vars(original).get(name, original)
            is_changed = not (is_plain(now) and is_plain(value) and same_value(now, value))
        if outline != _SETTING or is_changed:
            outlines[name] = outline
    return outlines


def _require_same_class(made: Any, blank: Any, saved: dict[str, str]) -> None:
    for name in saved | _outlines(made, blank):
        if (now := _outline(made, name)) != (then := saved.get(name, "nothing")):
            raise ValueError(
                f"the class has changed since it was saved: for {printable(name)} its constructor made "
                f"{printable(then)}, and now makes {now}. Load the file with the class as it was"
            )


def _adopt_base_part(module: Any, part: Any) -> None:
    base = _base_of(type(module))
    if type(part) is not base:
        raise ValueError(f"the class has changed since it was saved, as a subclass of {type(part).__name__}")
    vars(module).update({name: value for name, value in vars(part).items() if name not in _REGISTERS})
    redeclare(module, declared_parameters(module), declared_buffers(module) | declared_buffers(part))


def _restore(module: Any, blank: Any, record: dict[str, Any], values: ValueReader) -> None:
    """Parameters and buffers come first, since other attributes may name them."""
    saved, declared = record["attributes"], record["parameters"] | record["buffers"]
    gradients = [f"grad_{name}" for name in record["parameters"] if name in saved]
    for name in *saved, *gradients:
        with _naming(f"attribute {name}"):
            if _is_inherited(name, blank):
                raise ValueError(f"would replace the state that {type(blank).__name__} keeps under that name")
            require_settable(module, name)
    for name in (
        _own_attributes(module, vars(module), blank).keys() & record["outlines"].keys() - saved.keys()
    ):
        del vars(module)[name]

    made = vars(module).copy()
    vars(module).update({name: None for name in saved if name not in made})  # in the order of the weights
    for name in sorted(saved, key=lambda name: name not in declared):
        with _naming(f"attribute {name}"):
            value = vars(module)[name] = values.value(saved[name], made.get(name))
            if name in record["parameters"]:
                if not isinstance(value, Tensor) or f"grad_{name}" in saved:
                    raise ValueError("is a parameter, and so must be a Tensor with a gradient of its own")
                vars(module)[f"grad_{name}"] = new_weights(value.shape or [1], value.dtype)


def _declare(module: Any, blank: Any, record: dict[str, Any]) -> None:
    """Tell the engine which of the restored attributes are parameters and buffers."""
    saved, earlier, parameters = record["attributes"], declared_parameters(module), {}
    for name, (variable_format, is_bias) in record["parameters"].items():
        if name not in saved and name not in declared_parameters(blank):
            raise ValueError(f"its parameter {printable(name)} is missing")
        method = earlier[name].init_method if name in earlier else None
        parameters[name] = Declaration(method, nn.VariableFormat[variable_format], bool(is_bias))
    buffers = {name: kept for name, kept in declared_buffers(module).items() if name in vars(module)}
    buffers |= {name: bool(kept) for name, kept in record["buffers"].items() if name in saved}
    redeclare(module, parameters, buffers)


def _build(layer: Layer, reader: Reader, record: dict[str, Any], checks_class: bool) -> Any:
    if record["version"] != _VERSION:
        raise ValueError("a newer bigdl_lite wrote it, and may open it")
    cls = reader.class_of(layer.kind)
    # The constructor may change the layers that it is given, so it gets others than the model's.
    module = _construct(cls, _decoded_arguments(record, ValueReader(layer, reader.drafts(), record)))
    if "_layer_settings" not in vars(module):
        raise ValueError("its constructor doesn't call super().__init__()")
    forget_call(module)
    if record["base"] is not None:
        _adopt_base_part(module, reader.module(layer.children[record["base"]]))
    elif _base_of(cls) not in BASES:
        raise ValueError(f"the class has changed since it was saved: it was no {_base_of(cls).__name__}")
    blank = _blank_base(module)

    if checks_class and layer.original is not None:  # the trial load of a save
        record["outlines"] = _outlines(module, blank, layer.original)
        layer.attributes[_RECORD] = json.dumps(record)
    if checks_class:
        _require_same_class(module, blank, record["outlines"])
    else:
        record["outlines"] = {}

    values = ValueReader(layer, reader, record)
    values.module, module.dtype = module, layer.dtype
    _restore(module, blank, record, values)
    _declare(module, blank, record)
    if _engine.settings(module).arguments is not None:  # for the next save
        _engine.settings(module).arguments = _decoded_arguments(record, values)
    return module


def build(layer: Layer, reader: Reader) -> Any:
    """The module, with meta tensors."""
    record = json.loads(read(layer.attributes, _RECORD, str))
    try:
        return _build(layer, reader, record, checks_class=reader.drafts() is not reader)
    except (LookupError, AttributeError) as error:  # from JSON of another form than we write
        raise ValueError(f"its description is corrupt ({error!r})") from error
