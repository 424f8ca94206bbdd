"""The base of Keras-style layers, and the nodes that calling one gives."""

from __future__ import annotations

import inspect
import secrets
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias, TypeVar

import numpy as np

from bigdl._lite.layers import Layer, Node, bare, set_trainable
from bigdl._lite.precision import is_double, widened
from bigdl._lite.wrapping import unwrap
from bigdl_lite import Tensor, _engine, nn
from bigdl_lite._engine import checks
from bigdl_lite._inference.prediction import predicted

if TYPE_CHECKING:
    from typing_extensions import Self

Shape: TypeAlias = tuple[int, ...]
"""Of one sample."""
Shapes: TypeAlias = Any
"""Of a batch, such as (None, 3), or for a table a list of such."""
_Value = TypeVar("_Value")
_EXAMPLE_SIZES = 60, 77  # for a size that may vary
_ARGUMENTS: set[str] = set()  # of all layers
_SETTERS = {"name": "set_name", "weights": "set_weights"}
_SETTERS |= dict.fromkeys(("optimizer", "loss", "metrics"), "compile")


def named(what: str, name: str, choices: Mapping[str, _Value]) -> _Value:
    if not isinstance(name, str) or name.lower() not in choices:
        raise ValueError(f"{what} must be one of {', '.join(choices)}, not {name!r}")
    return choices[name.lower()]


def with_batch(shape: Any) -> Shapes:
    """A batch's shapes, from the `input_shape` that a user gives."""
    if not isinstance(shape, Sequence | np.ndarray):
        raise TypeError(f"a shape is a tuple of sizes, such as (3,), not {shape!r}")
    if len(shape) and isinstance(shape[0], Sequence):
        return bare([with_batch(each) for each in shape])
    what = f"a size in the shape {shape}"
    return (
        None,
        *(None if size in (None, -1) else checks.integer(what, size, minimum=1) for size in shape),
    )


def listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple) else [given]


def _with_free_sizes(shapes: Shapes, size: int) -> Shapes:
    """The shapes, with `size` for each of a sample's sizes that may vary."""
    if isinstance(shapes, list):
        return [_with_free_sizes(each, size) for each in shapes]
    return (*shapes[:1], *(each or size for each in shapes[1:]))


def without_batch(shapes: Shapes) -> Any:
    return [without_batch(each) for each in shapes] if isinstance(shapes, list) else shapes[1:]


def expect(shape: Any, *dimensions: str) -> Shape:
    """The shape, if it is one tensor's, with the dimensions that are named, if any."""
    if isinstance(shape, list):
        raise ValueError(f"expected one input, not {len(shape)}")
    if dimensions and len(shape) != len(dimensions):
        raise ValueError(f"expected samples of ({', '.join(dimensions)})")
    return tuple(shape)


def _empty_batch(shapes: Shapes, dtype: Any) -> Any:
    if isinstance(shapes, list):
        return [_empty_batch(each, dtype) for each in shapes]
    return np.zeros([size or 0 for size in shapes], dtype)


def _shapes_of(first: Any, last: Any) -> Shapes:
    if isinstance(first, list):
        return bare(list(map(_shapes_of, first, last)))
    return tuple(a if a == b != 0 else None for a, b in zip(first.shape, last.shape, strict=True))


def shapes_after(module: nn.Module, shapes: Shapes) -> Shapes:
    """The module's output shapes, found by running an empty batch, or two if a size may vary."""
    outputs = [predicted(module, _empty_batch(each, module.dtype)) for each in _examples(shapes)]
    return _shapes_of(outputs[0], outputs[-1])


def _examples(shapes: Shapes) -> list[Shapes]:
    examples = [_with_free_sizes(shapes, size) for size in _EXAMPLE_SIZES]
    return [shapes] if shapes in examples else examples


def _stored_tensors(module: nn.Module) -> list[Tensor]:
    names = _engine.stored_names
    return [getattr(each, name) for each in _engine.walk(module) for name in names(each)]


def _tied(module: nn.Module, original: nn.Module) -> nn.Module:
    """The module with the original's weights, or the original itself if they differ no further."""
    new, old = _stored_tensors(module), _stored_tensors(original)
    if [each.shape for each in new] != [each.shape for each in old]:
        raise ValueError("its weights were made for another shape")
    for tensor, source in zip(new, old, strict=True):
        tensor.set(source)
    return original if module == original else module


def _new_name(kind: str) -> str:
    """A random name, as in BigDL, so that it differs from the names in a loaded model."""
    return kind + secrets.token_hex(4)


class KerasNode(Node):
    """A node that knows the `shape` of its output."""

    shape: Shapes

    @classmethod
    def _of(cls, node: nn.Node, shape: Shapes) -> Any:
        """A node that follows one of this class."""
        made = KerasNode._around(node)
        made.shape = shape
        return made

    def _begin(self, shape: Any, name: str | None, bigdl_type: str = "float") -> None:
        """Become a graph's input."""
        self.value, self.shape = nn.Input(), with_batch(shape)
        mark(widened(self.value.module, bigdl_type), "Input", name, self.shape)

    def get_input_shape(self) -> Shapes:
        return KerasLayer._around(self.value.module).get_input_shape()

    def get_output_shape(self) -> Shapes:
        return self.shape

    def element(self) -> KerasLayer:
        return KerasLayer._around(self.value.module)


class Input(KerasNode):
    """A graph's input. `shape` is one sample's."""

    def __init__(self, shape: Any = None, name: str | None = None, bigdl_type: str = "float") -> None:
        self._announce("Keras")
        self._begin(shape, name, bigdl_type)


def mark(module: nn.Module, kind: str, name: str | None, input_shape: Shapes) -> nn.Module:
    """Mark the module as the whole of a Keras-style layer, also in files."""
    _engine.settings(module).keras = _engine.KerasOrigin(kind, input_shape)
    return module.set_name(name or _new_name(kind))


class KerasLayer(Layer):
    """A subclass annotates its arguments, in their order, and writes `_module`.

    The arguments become attributes, as they were given; one that ends in `_` has no such ending for callers.
    A subclass that annotates none has its parent's, and may change their defaults. One that says
    `after="name"` has its parent's too, and its own after that one.
    `value` is there once the layer has an `input_shape`, or a place.
    """

    _family: ClassVar[str] = "Keras"
    _defaults: ClassVar[dict[str, Any]] = {}
    _name: str | None = None
    _output_shape: Shapes = None
    _is_frozen = _holds_statistics = False
    _tied_modules: tuple[nn.Module, ...] = ()  # for other shapes than `value`'s, or in a Bidirectional

    def __init_subclass__(cls, after: str | None = None) -> None:
        super().__init_subclass__()
        kind, empty = inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.empty
        own = [name for name in inspect.get_annotations(cls) if not name.startswith("_")]
        inherited = cls._defaults if after or not own else {}
        names = list(inherited)
        place = names.index(after) + 1 if after else 0
        names[place:place] = own
        cls._defaults = {name: vars(cls).get(name, inherited.get(name, empty)) for name in names}
        _ARGUMENTS.update(names)
        if "trainable" in vars(cls) and "trainable" in names:
            delattr(cls, "trainable")  # its default would hide the property
        if names:
            cls.__signature__ = inspect.Signature(
                [inspect.Parameter(name.rstrip("_"), kind, default=cls._defaults[name]) for name in names]
            )

    def __init__(
        self, /, *values: Any, name: str | None = None, bigdl_type: str = "float", **named: Any
    ) -> None:
        kind = type(self).__name__
        try:
            given = self.__signature__.bind(*values, **named)
        except TypeError as error:
            raise TypeError(f"{kind}(): {error}") from None
        given.apply_defaults()
        self._announce(self._family)
        vars(self).update(zip(self._defaults, given.args, strict=True))
        self.trainable = vars(self).pop("trainable", True)
        self.bigdl_type = "double" if is_double(bigdl_type) else "float"
        self._name = name or _new_name(kind)
        self._declared_shape = self._sample_shape()
        if self._declared_shape is not None:
            self._placed(with_batch(self._declared_shape))

    def _sample_shape(self) -> Any:
        """What the layer's arguments say of one sample's shape, or None."""
        return vars(self).get("input_shape")

    def _module(self, shape: Any) -> nn.Module:
        """New Torch-style layers for samples of this Shape, or for a list of such."""
        raise ValueError(f"it was made for samples of {without_batch(self.get_input_shape())}")

    def _infer(self, module: nn.Module, shapes: Shapes) -> Shapes:
        return shapes_after(module, shapes)

    def _placed(self, shapes: Shapes) -> tuple[nn.Module, Shapes]:
        """The layer's module for this input, and the output's shape. All its modules share the weights."""
        is_built = "value" in vars(self)
        if is_built and self._origin() is None:
            return self.value, shapes_after(self.value, shapes)
        if is_built and shapes == self.get_input_shape():
            return self.value, self.get_output_shape()
        kind, sample = type(self).__name__, without_batch(shapes)
        if is_built and vars(self).get("_declared_shape") is not None:
            raise ValueError(
                f"{kind} takes samples of {without_batch(self.get_input_shape())}, not of {sample}"
            )
        try:
            bigdl_type = self.value.dtype if is_built else self.bigdl_type
            first, *others = (
                widened(self._module(without_batch(each)), bigdl_type) for each in _examples(shapes)
            )
            if any(_tied(other, first) is not first for other in others):
                raise ValueError("it needs to know every size")
            module = _tied(first, self.value) if is_built else first
            output = self._infer(module, shapes)
        except (TypeError, ValueError) as error:
            raise ValueError(f"{kind}[{self.name()}] cannot take samples of {sample}: {error}") from None
        if not is_built:
            self.value, self._output_shape = mark(module, kind, self.name(), shapes), output
        elif module is not self.value:  # in a container, since two layers with weights may not share a name
            module = mark(nn.Sequential().add(module), kind, self.name(), shapes)
            self._tied_modules += (module,)
        return self._frozen_like_layer(module), output

    def _frozen_like_layer(self, module: nn.Module) -> nn.Module:
        """One of the layer's modules, frozen as the layer is."""
        if self._holds_statistics:
            module.freeze_statistics()
        return module.freeze() if self._is_frozen else module

    def _modules(self) -> list[nn.Module]:
        return [self.value, *self._tied_modules] if "value" in vars(self) else list(self._tied_modules)

    @property
    def trainable(self) -> bool:
        """False freezes its weights and, as in Keras, its running statistics. True undoes both."""
        return super().trainable if "value" in vars(self) else not self._is_frozen

    @trainable.setter
    def trainable(self, trainable: bool) -> None:
        self._is_frozen = self._holds_statistics = not trainable
        for module in self._modules():
            set_trainable(module, trainable)

    def __setattr__(self, name: str, given: Any) -> None:
        """Refuse an assignment that Keras would heed, but that would change nothing here."""
        is_argument = name in (_ARGUMENTS if type(self) is KerasLayer else self._defaults)
        is_same = name in vars(self) and vars(self)[name] is given
        if name in _SETTERS and not is_argument and self._is_bigdls():
            raise AttributeError(f"setting {name} would change nothing: call {_SETTERS[name]}")
        if is_argument and name != "trainable" and self._modules() and not is_same:
            raise AttributeError(
                f"{self.name()} is built, so setting {name} would change nothing: "
                "make a new layer with it, and copy the weights with set_weights"
            )
        super().__setattr__(name, given)

    def freeze(self, names: Any = None) -> Self:
        """Stop training it, or the layers within it that have these names."""
        for module in self._modules():
            module.freeze(names)
        self._is_frozen |= not names
        return self

    def unfreeze(self, names: Any = None) -> Self:
        for module in self._modules():
            module.unfreeze(names)
        self._is_frozen = False
        return self

    def __str__(self) -> str:
        return str(self.value) if "value" in vars(self) else f"{type(self).__name__}[{self._name}]"

    def __call__(self, x: Any = None) -> Any:
        nodes = listed(x)
        if not nodes or not all(isinstance(node, KerasNode) for node in nodes):
            raise TypeError(f"{type(self).__name__} takes Keras-style nodes, such as an Input, not {x!r}")
        module, output = self._placed(bare([node.shape for node in nodes]))
        return nodes[0]._of(module(unwrap(nodes)), output)

    def __getattr__(self, name: str) -> Any:
        if name == "value":
            raise ValueError(f"this {type(self).__name__} has no input_shape, and no layer before it")
        return super().__getattr__(name)

    def _origin(self) -> _engine.KerasOrigin | None:
        return _engine.settings(self.value).keras

    def get_input_shape(self) -> Shapes:
        """The input's shape, which starts with None for the batch. Several inputs have a list."""
        if (origin := self._origin()) is None or origin.input_shape is None:
            raise ValueError(f"{self.name()} doesn't know its input's shape")
        return origin.input_shape

    def get_output_shape(self) -> Shapes:
        if self._output_shape is None:
            self._output_shape = shapes_after(self.value, self.get_input_shape())
        return self._output_shape

    def get_weights_shape(self) -> list[Shape]:
        return [weight.shape for weight in _engine.weights_of(self.value)]

    def name(self) -> str:
        return str(self.value.name() if "value" in vars(self) else self._name)

    def set_name(self, name: str) -> Self:
        if "value" in vars(self):
            self.value.set_name(name)
        self._name = name
        return self
