"""A forward pass in evaluation mode, on replicas that nobody else sees."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

from bigdl_lite._core import (
    Generator,
    _default_generator,
    _generator_choice,
    _stream_for_serving,
    is_native,
)
from bigdl_lite._engine.calls import Pass, converted_input, forward_within
from bigdl_lite._engine.copies import for_place, has_our_formulas, replica
from bigdl_lite._engine.tables import Activity

Module: TypeAlias = Any  # nn/module.py imports this file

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
        x = as_input(module, arrays)
        self.predicts = self.replicates = True
        token = _generator_choice.set(choose)
        try:
            with self:
                return self.forward(module, x, is_whole_model=True)
        finally:
            _generator_choice.reset(token)

    def forward(self, module: Module, x: Activity, is_whole_model: bool = False) -> Activity:
        if has_our_formulas(module):
            output = self.forward_ours(module, x)
        else:
            output = self.forward_users(module, x, is_whole_model)
        self.last_result = self.last_arguments = None
        return output

    def forward_ours(self, module: Module, x: Activity) -> Activity:
        copy = replica(module, from_pool=True)
        copy._training = False
        return forward_within(copy, x, self)

    def forward_users(self, module: Module, x: Activity, is_whole_model: bool) -> Activity:
        """The model's own `forward` runs, since a user may have overridden that."""
        copy = replica(module)
        for layer in copy._last_call.replica_of.replicas.values():
            layer._training = False
        return copy.forward(x) if is_whole_model else forward_within(copy, x, self)


class _KeepingState(Prediction):
    def forward_users(self, module: Module, x: Activity, is_whole_model: bool) -> Activity:
        return module.forward(x) if is_whole_model else forward_within(for_place(module, None, self), x, self)


def discarded(_: Generator) -> Generator:
    return Generator(0)


def predicted(module: Module, x: Any) -> Activity:
    """`forward` in evaluation mode, which leaves no state."""
    return Prediction(()).run(module, x, unless_reserved)


def predicted_keeping_state(module: Module, x: Any) -> Activity:
    """Like `predicted`, but a user's layer runs itself, so any state that it keeps shows in later calls."""
    return _KeepingState(()).run(module, x, unless_reserved)


def as_input(module: Module, value: Any) -> Activity:
    """Arrays as the Tensors that `forward` would make of them."""
    return value if is_native(value) else converted_input(module, value)


@contextlib.contextmanager
def forward_only(replicas: dict[Module, Module]) -> Iterator[None]:
    """No `backward` will follow a `forward` in this block, so no tape runs.

    A closure in a user's layer may still hold an original layer. Its replica runs in its place.
    """
    with Pass(()) as now:
        now.predicts, now.replicas = True, replicas
        yield
