"""Live modules to description."""

import json
import warnings
from collections.abc import Iterator
from typing import Any

from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from bigdl_lite import Tensor, _engine, nn
from bigdl_lite._engine.declarations import camel_case
from bigdl_lite.nn import _initializers
from bigdl_lite.nn.containers.plain import chain

from . import custom
from .build import TRAINING_SETTINGS, build, naming_errors, setting_key
from .catalog import ENTRIES
from .classes import BASES, KIND_OF, classes_by_kind, kind_of
from .custom_values import has_a_view
from .description import MAX_DEPTH, NULL_SHAPE, Description, Layer, Shape, StoredTensor, row_major_strides
from .encode import VERSION
from .entry import parts_of, weighted_parts_of
from .schema import INITIALIZERS, KERAS_KIND, KERAS_SHAPE, MAX_INT32
from .substitutes import PRIVATE_PARTS, substitute, why_bigdl_cannot_run


def capture(model: nn.Module, fresh_ids: Iterator[int]) -> Description:
    """Describe a model without copying its weights, or raise if a file can't hold it."""
    writer = _Writer(model, fresh_ids)
    root = writer.layer(model)
    build(root, "cannot save", writer.classes)  # whatever saves must load
    if any(
        layer.is_custom for layer in writer.layers.values()
    ):  # BigDL can't open it, and needs no substitutes
        return Description(root, VERSION, writer.arrays)
    writer.add_substitutes()
    for module in writer.layers:
        if reason := why_bigdl_cannot_run(module):
            message = f"{_engine.label(module)} is saved, but BigDL will refuse to run it: {reason}"
            warnings.warn(message, stacklevel=4)
        if isinstance(module, nn.TruncatedNormal) and module.truncate:
            message = f"{_engine.label(module)}: truncate=True is saved, but BigDL will ignore it"
            warnings.warn(message, stacklevel=4)
    return Description(root, VERSION, writer.arrays)


def custom_classes(model: nn.Module) -> list[str]:
    """The names of the classes that `load` would need to be given."""
    known = {*KIND_OF, *PRIVATE_PARTS, *BASES}
    return sorted({type(each).__name__ for each in _engine.walk(model) if type(each) not in known})


def _place(tensor: Tensor) -> tuple[int, int, int]:
    return (0, *_engine.span(tensor))


def _tensors_within(model: nn.Module) -> tuple[list[Tensor], set[Tensor]]:
    """The tensors that the file has among its weights, and the parameters' gradients."""
    tensors: list[Tensor] = []

    def note_tensors(module: nn.Module) -> list[nn.Module]:
        is_known = type(module) in KIND_OF or type(module) in PRIVATE_PARTS
        stored = [getattr(module, name) for name in _engine.stored_names(module)]
        with naming_errors(f"cannot save {type(module).__name__}"):
            held = [] if is_known else custom.held_values(module)
        tensors.extend(each for each in (*stored, *held) if has_a_view(each, module))
        return [*_engine.children(module), *(each for each in held if isinstance(each, nn.Module))]

    parameters = list(_engine.parameters_of(_engine.walk(model, note_tensors)))
    gradients = {each.gradient for each in parameters if each.gradient.n_element()}
    return list(dict.fromkeys(tensors)), gradients


class _Writer:
    def __init__(self, model: nn.Module, fresh_ids: Iterator[int]) -> None:
        self.fresh_ids = fresh_ids
        self.arrays: dict[int, NDArray[Any]] = {}
        self.layers: dict[nn.Module, Layer] = {}
        self._views: dict[Tensor, StoredTensor] = {}
        self.classes = classes_by_kind()
        self._open: list[nn.Module] = []  # those that are being described, outermost first
        tensors, gradients = _tensors_within(model)
        groups = _engine.overlapping(tensors, _place)
        self._group_of = {tensor: group for group in groups for tensor in group}
        with_gradients = _engine.overlapping({*tensors, *gradients}, _place)
        self._gradients = {
            each for group in with_gradients if not gradients.isdisjoint(group) for each in group
        }

    def is_gradient(self, tensor: Tensor) -> bool:
        return tensor in self._gradients

    def kind_of(self, cls: type) -> str:
        kind = kind_of(cls)
        if cls not in KIND_OF and self.classes.setdefault(kind, cls) is not cls:
            raise ValueError(
                f"the model has two classes with the name {cls.__name__}, by which a file knows them: "
                "rename one, or if you have defined the class again, make all its layers anew"
            )
        return kind

    def new_view(self, array: NDArray[Any]) -> StoredTensor:
        if array.size > MAX_INT32:
            raise ValueError(f"it has a tensor of more than the {MAX_INT32} elements that BigDL allows")
        identity = next(self.fresh_ids)
        self.arrays[identity] = array
        return StoredTensor(identity, 0, array.shape, row_major_strides(array.shape))

    def _view(self, module: nn.Module, name: str) -> StoredTensor:
        tensor = getattr(module, name)
        if tensor.dtype != module.dtype:
            raise ValueError(f"its {name} should be {module.dtype}, not {tensor.dtype}")
        return self.view(tensor)

    def view(self, tensor: Tensor) -> StoredTensor:
        if tensor not in self._views:
            self._store(self._group_of.get(tensor, [tensor]))
        return self._views[tensor]

    def _store(self, group: list[Tensor]) -> None:
        """Tied tensors become views of one storage, which holds nothing but their elements."""
        if len(group) == 1:
            self._views[group[0]] = self.new_view(group[0].numpy())
            return
        if min(min(tensor.stride(), default=0) for tensor in group) < 0:
            raise ValueError("it is tied to a view with a negative stride, which BigDL's tensors can't have")
        starts, ends = zip(*map(_engine.span, group), strict=True)
        size = group[0].dtype.itemsize
        run = group[0].empty_instance().resize((max(ends) - starts[0]) // size)
        storage = self.new_view(run.numpy()).storage
        for tensor, start in zip(group, starts, strict=True):
            offset = (start - starts[0]) // size
            self._views[tensor] = StoredTensor(storage, offset, tensor.shape, tensor.stride())
            values = tensor.numpy()
            as_strided(run.numpy()[offset:], values.shape, values.strides)[...] = values

    def layer(self, module: nn.Module) -> Layer:
        if module not in self.layers:
            with naming_errors(f"cannot save {_engine.label(module)}"):
                if any(module is each for each in self._open):
                    raise ValueError("a layer within it holds it in turn")
                self._open.append(module)
                self.layers[module] = self._new_layer(module)
                self._open.pop()
        return self.layers[module]

    def add_substitutes(self) -> None:
        """Give each layer its substitute, the layers within substitutes included."""
        done: set[nn.Module] = set()
        while waiting := [module for module in self.layers if module not in done]:
            done.update(waiting)
            for module in waiting:
                if type(module) not in PRIVATE_PARTS:
                    self.layers[module].substitute = list(map(self.layer, substitute(module)))

    def _new_layer(self, module: nn.Module) -> Layer:
        if type(module) in PRIVATE_PARTS:
            module = chain(*substitute(module))
        kind = self.kind_of(type(module))
        if len(self._open) > MAX_DEPTH:
            raise ValueError(f"it is nested more than {MAX_DEPTH} levels deep")
        settings = _engine.settings(module)
        layer = Layer(
            kind, settings.name or "", str(settings.postfix), module.is_training(), module.dtype, VERSION
        )
        for name, default in TRAINING_SETTINGS.items():
            if (common := getattr(settings, name)) != default:
                layer.attributes[setting_key(name)] = common
            for place, part in enumerate(weighted_parts_of(module)):
                if (own := getattr(_engine.settings(part), name)) != common:
                    layer.attributes[setting_key(name, place)] = own
        if initializers := _initializers.described(parts_of(module)):
            layer.attributes[INITIALIZERS] = json.dumps(initializers, default=float)
        if settings.keras:
            kind_name, shape = settings.keras
            layer.attributes |= {
                KERAS_KIND: kind_name,
                KERAS_SHAPE: NULL_SHAPE if shape is None else Shape(shape),
            }
        if layer.is_custom:
            custom.describe(module, layer, self)
            return layer
        layer.parameters = [
            self._view(part, each.name) for part in parts_of(module) for each in _engine.parameters_of([part])
        ]
        for name in _engine.buffer_names(module, persistent=True):
            layer.attributes[camel_case(name)] = self._view(module, name)
        ENTRIES[kind].describe(module, layer, self)
        return layer
