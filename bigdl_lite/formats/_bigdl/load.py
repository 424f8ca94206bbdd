"""Open a model file: give a meta model its memory, and the file's numbers."""

from bigdl_lite import Tensor, _core, _engine, nn
from bigdl_lite._engine.weights import overlapping
from bigdl_lite.nn import _initializers

from .build import Slot, build, naming_errors
from .check import Storages, checked_storages
from .classes import CustomLayers, classes_by_kind
from .description import FilePath, StoredTensor
from .parse import describe
from .weight_file import CHUNK


def load(path: FilePath, weights: FilePath | None = None, custom_layers: CustomLayers = ()) -> nn.Module:
    """Open the model. Any fault in the content of either file is a ValueError."""
    classes = classes_by_kind(custom_layers)
    description = describe(path)
    model, slots, modules = build(description.root, path, classes)
    with checked_storages(description, slots, path, weights) as storages:
        for slot in slots:
            if slot.view is None:
                slot.tensor.set(_core.keep_ties(slot.tensor.clone()))
        stored = [(slot, slot.view) for slot in slots if slot.view]
        for group in overlapping(stored, lambda each: (each[1].storage, each[1].offset, each[1].end)):
            with naming_errors(f"{path}: {group[0][0].layer}"):
                _fill(group, storages)
    for each in _engine.parameters_of(modules):
        each.gradient.set(_new_weights(each.value, *each.value.shape))
    with naming_errors(path):
        _initializers.follow_connections(modules)
    return model


def _new_weights(like: Tensor, *shape: int) -> Tensor:
    return _core.keep_ties(like.empty_instance().resize(shape))


def _fill(group: list[tuple[Slot, StoredTensor]], storages: Storages) -> None:
    """Tensors that share memory in the file do so in the model. Any other becomes contiguous."""
    first, view = group[0]
    start, end = view.offset, max(view.end for _, view in group)
    run = _new_weights(first.tensor, end - start)
    for at in range(start, end, CHUNK):
        stop = min(at + CHUNK, end)
        run.numpy()[at - start : stop - start] = storages[view.storage][at:stop]
    for slot, view in group:
        window = _core.window(run, view.offset - start, view.shape, view.strides)
        slot.tensor.set(
            _core.keep_ties(window if len(group) > 1 else window.contiguous()).view(slot.tensor.shape)
        )
