"""What the engine does with parameters: scales, freezing, regularisers and ties.

Tied parameters, which share memory, get one update from the sum of their gradients.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.lib.stride_tricks import as_strided

from bigdl_lite._core import (
    Tensor,
    _whole_storage,
    from_numpy,
    is_read_only,
    keep_ties,
    keeps_ties,
    overlap,
    same_window,
)
from bigdl_lite._engine.calls import instances_among
from bigdl_lite._engine.state import ModuleState, Parameter, parameters_of, settings, shared_names, walk

_Item = TypeVar("_Item")


class GradientsSetAside:
    """Empties a layer's gradients, so that what its backward pass adds can be scaled on its own."""

    def __init__(self, module: ModuleState) -> None:
        scaled = {layout(each.gradient): each for each in parameters_of([module]) if each.scale != 1}
        self._earlier = [(each, each.gradient.clone()) for each in scaled.values()]
        for each in scaled.values():
            each.gradient.zero()

    def add_scaled(self) -> None:
        for each, earlier in self._earlier:
            each.gradient.copy(earlier.add(each.scale, each.gradient) if each.scale else earlier)


def regularize(module: ModuleState, done: set[object]) -> None:
    """Add its regularisers' gradients: once in a pass, at however many places and steps the layer serves."""
    if settings(module) in done:
        return
    done.add(settings(module))
    for each in parameters_of([module]):
        regularizer = module._regularizer_of(each.name, each.is_bias)
        if regularizer is not None and each.scale != 0:
            regularizer.accumulate(each.value, each.gradient, each.scale)


class Trained(NamedTuple):
    """A parameter, and those within its memory that have gradients of their own."""

    value: Tensor
    gradient: Tensor
    sharers: list[Parameter]

    def add_sharers_to(self, total: Tensor) -> Tensor:
        for sharer in self.sharers:
            alike = _same_layout(sharer.value, self.value)
            (total if alike else same_window(sharer.value, self.value, total)).add(sharer.gradient)
        return total

    def take_sharers_gradients(self) -> None:
        self.add_sharers_to(self.gradient)
        for sharer in self.sharers:
            sharer.gradient.zero()

    def whole_gradient(self) -> Tensor:
        return self.add_sharers_to(self.gradient.clone()) if self.sharers else self.gradient


def span(tensor: Tensor) -> tuple[int, int]:
    """Its lowest address, and the one after its highest element."""
    return tensor._layout.span


def overlapping(items: Iterable[_Item], place: Callable[[_Item], tuple[int, int, int]]) -> list[list[_Item]]:
    """The items in groups whose memory overlaps. `place` gives an item's storage, start and end."""
    groups: list[list[_Item]] = []
    reach: tuple[int, int] | None = None
    for item in sorted(items, key=place):
        storage, start, end = place(item)
        if reach is None or (storage, start) >= reach:
            groups.append([])
        groups[-1].append(item)
        reach = max(reach or (storage, end), (storage, end))
    return groups


def layout(tensor: Tensor) -> tuple[object, ...]:
    return tensor._memory[1], tensor.shape, tensor.stride()


def _same_layout(a: Tensor, b: Tensor) -> bool:
    return layout(a) == layout(b)


def _share_memory(a: Tensor, b: Tensor) -> bool:
    return overlap(a, b) and np.shares_memory(a.numpy(), b.numpy())


def _join(whole: Trained, part: Parameter) -> bool:
    """Whether the part lies within the whole, which then answers for it."""
    gradients = [whole.gradient, *(sharer.gradient for sharer in whole.sharers)]
    counted = any(_share_memory(part.gradient, gradient) for gradient in gradients)
    contiguous = whole.value.is_contiguous() and whole.gradient.is_contiguous()
    if _same_layout(part.value, whole.value) or (contiguous and span(part.value)[1] <= span(whole.value)[1]):
        whole.sharers.extend([] if counted else [part])
        return True
    if counted:
        raise ValueError(
            f"parameters of shapes {whole.value.shape} and {part.value.shape} share some of their gradients, "
            "but neither lies within a contiguous other: tie each to a view of one whole parameter"
        )
    return False


def trained(parameters: Iterable[Parameter]) -> list[Trained]:
    """The parameters in their order, but for each that lies within another."""
    by_address = sorted(
        (start, -end, not each.value.is_contiguous(), place, each)
        for place, each in enumerate(parameters)
        for start, end in [span(each.value)]
    )
    found: dict[int, Trained] = {}
    neighbours: list[Trained] = []  # whose memory reaches this far
    reach = 0
    for start, negative_end, _, place, each in by_address:
        if start >= reach:
            neighbours = []
        if not any(_join(whole, each) for whole in neighbours):
            found[place] = Trained(each.value, each.gradient, [])
            neighbours.append(found[place])
            reach = max(reach, -negative_end)
    return [found[place] for place in sorted(found)]


def trainable(*modules: ModuleState) -> list[Trained]:
    """What an update moves: each parameter within, once, unless it is frozen or has the scale 0."""
    within = dict.fromkeys(each for module in modules for each in walk(module))
    first: dict[object, Tensor] = {}  # an update rule's history is under this one, frozen or not
    named = [
        each._replace(value=first.setdefault(layout(each.value), each.value))
        for each in parameters_of(within)
    ]
    return trained(each for each in named if each.scale != 0)


def weights_of(module: ModuleState) -> list[Tensor]:
    return list(dict.fromkeys(each.value for each in parameters_of(walk(module))))


def _stored_tensors(module: ModuleState) -> list[Tensor]:
    return [tensor for name in shared_names(module) if isinstance(tensor := getattr(module, name), Tensor)]


def prepare_ties(module: ModuleState) -> None:
    """Before pickle or deepcopy, which keep only the marked views of one storage tied."""
    stored = [tensor for layer in walk(module) for tensor in _stored_tensors(layer) if tensor.n_element()]
    for group in overlapping(stored, lambda tensor: (0, *span(tensor))):
        if len({tensor._memory[0] for tensor in group}) > 1:
            _join_storages(group)
    for tensor in stored:
        keep_ties(tensor)
    for tensor in filter(keeps_ties, instances_among(vars(module), Tensor, "_replicas")):
        keep_ties(tensor)  # a view of a weight


def _join_storages(group: list[Tensor]) -> None:
    """Tensors of overlapping NumPy views each have a storage. This gives them one, on the same memory."""
    lowest = group[0]
    start, end = span(lowest)[0], max(span(tensor)[1] for tensor in group)
    whole, size = _whole_storage(lowest), lowest.dtype.itemsize
    first = whole.numpy()[(start - span(whole)[0]) // size :]
    block = from_numpy(as_strided(first, ((end - start) // size,), (size,)))
    for tensor in group:
        if tensor.dtype == block.dtype and is_read_only(tensor) == is_read_only(block):
            tensor.set(tensor._layout.within(block, start))
