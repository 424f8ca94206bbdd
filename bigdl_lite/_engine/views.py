"""Moves the views that a call has kept, when their memory is refilled before its backward."""

from collections.abc import Callable, Iterator
from typing import Any

from bigdl_lite._core import Tensor, empty
from bigdl_lite._engine.state import children, shared_names
from bigdl_lite._engine.tables import Activity, tensors_of
from bigdl_lite._engine.weights import overlapping, span


def move_views(module: Any, old: Activity, new: Activity) -> None:
    """Wherever the module's last call kept a view of `old`, give it the same view of `new`'s values."""
    pairs = [pair for pair in zip(tensors_of(old), tensors_of(new), strict=True) if pair[0].n_element()]
    for group in overlapping(pairs, lambda pair: (0, *span(pair[0]))):
        moved = _mover(group)
        for layer in _layers_of_call(module, set()):
            attributes = vars(layer)
            for name in attributes.keys() - shared_names(layer):
                attributes[name] = _within_tables(moved, attributes[name])
            call = layer._last_call
            call.input = _within_tables(moved, call.input)
            if call.tape is not None:
                call.tape.move_saved(moved)


def _mover(pairs: list[tuple[Tensor, Tensor]]) -> Callable[[Tensor], Tensor]:
    """Lays the new values out as the old ones were, in one block."""
    start = min(span(old)[0] for old, _ in pairs)
    end = max(span(old)[1] for old, _ in pairs)
    dtype = pairs[0][0].dtype
    block = empty([(end - start) // dtype.itemsize], dtype)
    for old, new in pairs:
        distinct = old._layout.without_repeats()
        distinct.within(block, start).copy(new[(*map(slice, distinct.shape), ...)])

    def moved(tensor: Tensor) -> Tensor:
        first, last = span(tensor)
        is_view = start <= first < last <= end and tensor.dtype == dtype
        return tensor._layout.within(block, start) if is_view else tensor

    return moved


def _within_tables(moved: Callable[[Tensor], Tensor], value: Any) -> Any:
    if isinstance(value, Tensor):
        return moved(value)
    if type(value) in (list, tuple):
        items = [_within_tables(moved, item) for item in value]
        if any(item is not old for item, old in zip(items, value, strict=True)):
            return type(value)(items)
    return value


def _layers_of_call(module: Any, seen: set[Any]) -> Iterator[Any]:
    """The module, and every layer, replica and snapshot that has a part of its last call's state."""
    if module in seen:
        return
    seen.add(module)
    yield module
    call = module._last_call
    parts = [*children(module), *(module._replicas or {}).values()]
    if call.tape is not None:
        parts += [each.module for each in call.tape.child_calls()]
    if call.repeats is not None:
        parts += [each for snapshots in call.repeats.by_input.values() for each in snapshots]
    for part in parts:
        yield from _layers_of_call(part, seen)
