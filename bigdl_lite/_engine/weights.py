"""Tied parameters, which share memory, get one update from the sum of their gradients."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeVar

import numpy as np

from bigdl_lite._core import Tensor, overlap, same_window
from bigdl_lite._engine.state import ModuleState, Parameter, parameters_of, walk

_Item = TypeVar("_Item")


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
    start = end = tensor._memory[1]
    size = tensor.dtype.itemsize
    if tensor.is_contiguous():
        return start, start + tensor.n_element() * size
    for length, stride in zip(tensor.shape, tensor.stride(), strict=True):
        start, end = start + min((length - 1) * stride * size, 0), end + max((length - 1) * stride * size, 0)
    return start, end + size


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
