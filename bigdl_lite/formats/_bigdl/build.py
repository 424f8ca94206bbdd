"""Description to modules that have no memory yet, so that a file is checked before anything is allocated."""

import collections
import contextlib
import dataclasses
import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from bigdl_lite import Tensor, _engine, nn
from bigdl_lite._engine.declarations import camel_case
from bigdl_lite.nn import _initializers

from . import custom
from .arguments import read
from .catalog import ENTRIES, unsupported_feature
from .classes import as_argument, classes_by_kind, missing_classes
from .description import NULL_SHAPE, Layer, Shape, StoredTensor, printable
from .entry import parts_of, weighted_parts_of
from .schema import CUSTOM, INITIALIZERS, KERAS_KIND, KERAS_SHAPE, OURS

# Any module has these, and BigDL saves none of them.
TRAINING_SETTINGS = {"frozen": False, "holds_statistics": False, "scale_w": 1.0, "scale_b": 1.0}


def setting_key(name: str, part: int | None = None) -> str:
    """The attribute for a layer's setting, or for that of one of its weighted parts, where it differs."""
    return OURS + name if part is None else f"{OURS}{name}.{part}"


class Slot(NamedTuple):
    """A module's tensor, and where the file has its numbers. Without a view it keeps its starting value."""

    layer: Layer
    name: str
    tensor: Tensor
    view: StoredTensor | None = None


class LayerError(ValueError):
    """An error whose message names the layer already."""


@contextlib.contextmanager
def naming_errors(subject: object) -> Iterator[None]:
    """Turn what a layer's values cause into a ValueError that names the innermost such layer."""
    try:
        yield
    except LayerError:
        raise
    except (ValueError, TypeError, NotImplementedError, OverflowError, MemoryError, RecursionError) as error:
        raise LayerError(f"{subject}: {error}") from None


def lacking_layers(root: Layer) -> collections.Counter[str]:
    """Each layer or option that we don't have, with how often it occurs."""
    return collections.Counter(filter(None, map(unsupported_feature, root.walk())))


class Built(NamedTuple):
    """A meta model: its tensors have shapes, but as yet no memory."""

    model: nn.Module
    slots: list[Slot]
    modules: list[nn.Module]
    """Also those that `walk` doesn't reach, such as one that a custom layer's constructor was only given."""


def _how_to_load(kinds: list[str], classes: dict[str, type]) -> str:
    given = [kind for kind in classes.keys() - classes_by_kind().keys() if kind.startswith(CUSTOM)]
    names = ", ".join(printable(kind.removeprefix(CUSTOM)) for kind in kinds)
    return (
        f"needs the code of custom layers, which no file holds: {names}. In Python, define or import those "
        f"classes, and call bigdl_lite.load(path, {as_argument([*sorted(given), *kinds])}). "
        "For a program that lacks them, such as the command line, write a file with bigdl_lite.export"
    )


def build(root: Layer, subject: object, classes: dict[str, type] | None = None) -> Built:
    """Raises if a layer is unknown or has bad arguments. `classes` is from `classes_by_kind`."""
    classes = classes or classes_by_kind()
    if lacking := lacking_layers(root):
        raise ValueError(f"{subject} has layers that bigdl_lite lacks: {', '.join(sorted(lacking))}")
    if missing := missing_classes(root, classes):
        raise ValueError(f"{subject} {_how_to_load(missing, classes)}")
    builder = _Builder(subject, classes, _Drafts(subject, classes))
    with _engine.meta_init():
        model = builder.module(root)
    modules = dict.fromkeys(_engine.walk(model))
    for module in builder.built.values():
        if module not in modules:
            modules.update(dict.fromkeys(_engine.walk(module)))
    return Built(model, list(builder.slots.values()), list(modules))


@dataclasses.dataclass
class _Builder:
    subject: object
    classes: dict[str, type]
    draft_builder: "_Builder | None" = None
    built: dict[Layer, nn.Module] = dataclasses.field(default_factory=dict)
    slots: dict[Tensor, Slot] = dataclasses.field(default_factory=dict)

    def module(self, layer: Layer) -> Any:
        if layer not in self.built:
            with naming_errors(f"{self.subject}: {layer}"):
                if layer.kind not in ENTRIES and not layer.is_custom:
                    raise ValueError("bigdl_lite lacks this layer")
                make = custom.build if layer.is_custom else ENTRIES[layer.kind].build
                self.built[layer] = make(layer, self)
                self.adopt(self.built[layer], layer)
        return self.built[layer]

    def adopt(self, module: nn.Module, layer: Layer) -> None:
        settings = _engine.settings(module)
        settings.name, settings.postfix = layer.name or None, layer.postfix
        settings.keras = _keras_origin(layer.attributes)
        parts, places = parts_of(module), {part: at for at, part in enumerate(weighted_parts_of(module))}
        for part in parts:
            for name, default in TRAINING_SETTINGS.items():
                common = read(layer.attributes, setting_key(name), type(default), default)
                own = read(layer.attributes, setting_key(name, places.get(part)), type(default), common)
                setattr(_engine.settings(part), name, own)
            _engine.set_own_mode(part, layer.training)
        if INITIALIZERS in layer.attributes:
            _initializers.restore(parts, json.loads(read(layer.attributes, INITIALIZERS, str)))
        for slot in () if layer.is_custom else _slots(module, layer):
            if slot.view and slot.view.size != slot.tensor.n_element():
                raise ValueError(
                    f"its arguments call for a {slot.name} of {slot.tensor.n_element()} elements, "
                    f"not shape {slot.view.shape}"
                )
            self.slots[slot.tensor] = slot

    def fill(self, tensor: Tensor, layer: Layer, key: str) -> None:
        view = read(layer.attributes, key, StoredTensor)
        tensor.set(tensor.view([1] * len(view.shape)).expand(view.shape))
        self.slots[tensor] = Slot(layer, key, tensor, view)

    def class_of(self, kind: str) -> Any:
        if kind not in self.classes:
            raise ValueError(f"it {_how_to_load([kind], self.classes)}")
        return self.classes[kind]

    def drafts(self) -> "_Builder":
        return self.draft_builder or self


class _Drafts(_Builder):
    """Makes the layers that a custom constructor is given. Their zeros cost no memory until written."""

    def module(self, layer: Layer) -> Any:
        is_new, module = layer not in self.built, super().module(layer)
        if is_new:
            gradients = [each.gradient for each in _engine.parameters_of(_engine.walk(module))]
            for tensor in *self.slots, *gradients:
                if 0 in tensor.stride():
                    tensor.set(tensor.empty_instance().resize(tensor.shape))
            self.slots.clear()
        return module


def _keras_origin(attributes: dict[str, Any]) -> _engine.KerasOrigin | None:
    if KERAS_KIND not in attributes and KERAS_SHAPE not in attributes:
        return None
    if not (kind := read(attributes, KERAS_KIND, str)).isidentifier():
        raise ValueError(f"its attribute {KERAS_KIND} is not a class's name")
    is_known = attributes.get(KERAS_SHAPE) != NULL_SHAPE
    return _engine.KerasOrigin(kind, read(attributes, KERAS_SHAPE, Shape).sizes if is_known else None)


def _slots(module: nn.Module, layer: Layer) -> Iterator[Slot]:
    own = list(_engine.parameters_of(parts := parts_of(module)))
    holds_layers = len(parts) == 1 and _engine.children(module)
    views = [] if holds_layers else layer.parameters  # a container lists its children's again
    if len(views) != len(own):
        raise ValueError(f"it needs {len(own)} parameter tensors, and the file gives {len(views)}")
    for parameter, view in zip(own, views, strict=True):
        yield Slot(layer, parameter.name, parameter.value, view)
    for name in _engine.buffer_names(module, persistent=True):
        if (value := layer.attributes.get(camel_case(name))) is None:
            raise ValueError(f"its attribute {camel_case(name)} is missing")
        # Early releases leave it empty until the first batch.
        yield Slot(layer, name, getattr(module, name), value if isinstance(value, StoredTensor) else None)
