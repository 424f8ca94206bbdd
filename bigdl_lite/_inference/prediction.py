"""A forward pass in evaluation mode, on replicas that nobody else sees."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

from bigdl_lite._core import (
    Generator,
    Pass,
    Tensor,
    _default_generator,
    _generator_choice,
    _stream_for_serving,
    is_native,
)
from bigdl_lite._engine.copies import Copier, forget_call, shallow, snapshots
from bigdl_lite._engine.state import children, settings
from bigdl_lite._engine.tables import Activity, map_tensors

Module: TypeAlias = Any  # which stands on this file

_training_threads: list[int] = []


@contextlib.contextmanager
def reserving_generators() -> Iterator[None]:
    """While this block runs, predictions in other threads leave the random streams to it."""
    _training_threads.append(thread := threading.get_ident())
    try:
        yield
    finally:
        _training_threads.remove(thread)


def unless_reserved(generator: Generator) -> Generator:
    """The generator for a prediction's draw, which must leave another thread's seeded run as it is."""
    if _training_threads:
        return generator if set(_training_threads) == {threading.get_ident()} else Generator()
    return _stream_for_serving() if generator is _default_generator else generator


class Prediction(Pass):
    """A pass on replicas, each of which is dropped, with what it computed, as soon as it has run."""

    def run(self, module: Module, arrays: Any, choose: Callable[[Generator], Generator]) -> Activity:
        x = arrays if is_native(arrays) else module._converted_input(arrays)
        self.predicts = self.replicates = True
        token = _generator_choice.set(choose)
        try:
            with self:
                return self.forward(module, x) if module._is_ours else self.forward_users(module, x, top=True)
        finally:
            _generator_choice.reset(token)

    def forward(self, module: Module, x: Activity) -> Activity:
        if module._is_ours and "update_output" not in module.__dict__:
            twin = shallow(module)
            forget_call(twin, True)
            twin._training = False
            output = twin._forward(x, self)
        else:
            output = self.forward_users(module, x)
        self.last_result = self.last_arguments = None
        return output

    def forward_users(self, module: Module, x: Activity, top: bool = False, borrows: bool = True) -> Activity:
        copier = Copier(predicts=True, borrows=borrows and not settings(module).writes_large_arrays)
        twins = snapshots(module, copier)
        for twin in twins.values():
            forget_call(twin, twin._is_ours)
            twin._training = False
        before = {each: vars(twin).copy() for each, twin in twins.items() if not each._is_ours}
        given = map_tensors(Tensor.clone, x) if copier.has_borrowed else x  # a second try needs it unchanged
        try:
            self.stand_ins = twins
            output = twins[module].forward(given) if top else twins[module]._forward(given, self)
        except Exception:
            if not copier.has_borrowed:
                raise
            output = self.forward_users(module, x, top, borrows=False)
            settings(module).writes_large_arrays = True
            return output
        finally:
            self.stand_ins = None
        for each, attributes in before.items():
            _keep_growth(each, twins[each], attributes)
        return output


def _keep_growth(module: Module, twin: Module, before: dict[str, Any]) -> None:
    """A layer that makes its weights or children in its first call keeps them, if that was a prediction."""
    if len({*twin._parameters, *twin._buffers, *children(twin)}) > len(
        {*module._parameters, *module._buffers, *children(module)}
    ):
        changed = {
            name for name, value in vars(twin).items() if name not in before or value is not before[name]
        }
        for name in (changed | {"_parameters", "_buffers"}) - {"output", "_input_shapes"}:
            setattr(module, name, getattr(twin, name))


def discarded(_: Generator) -> Generator:
    return Generator(0)


def predicted(module: Module, x: Any) -> Activity:
    """`forward` in evaluation mode, which leaves no state."""
    return Prediction(()).run(module, x, unless_reserved)


def as_input(module: Module, value: Any) -> Activity:
    """Arrays as the Tensors that `forward` would make of them."""
    return value if is_native(value) else module._converted_input(value)


@contextlib.contextmanager
def forward_only(stand_ins: dict[Module, Module]) -> Iterator[None]:
    """No `backward` will follow a `forward` in this block, and a layer's stand-in runs in its place."""
    with Pass(()) as now:
        now.predicts, now.stand_ins = True, stand_ins
        yield
