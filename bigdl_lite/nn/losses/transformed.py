"""A criterion that looks at its input and target through modules."""

import copy
from collections.abc import Callable, Sequence
from typing import Any

from numpy.typing import DTypeLike

from bigdl_lite._core import Generator, _generator_choice
from bigdl_lite._engine import calls
from bigdl_lite._engine.buffers import add_up
from bigdl_lite._engine.copies import whole_replica
from bigdl_lite._engine.state import buffer_names, walk
from bigdl_lite._engine.tables import Activity
from bigdl_lite.nn.containers.plain import optional_module
from bigdl_lite.nn.losses.criterion import Criterion
from bigdl_lite.nn.losses.summed import checked_criterion
from bigdl_lite.nn.module import Module

__all__ = ["TransformerCriterion"]


def _private_replica(transformer: Module | None) -> Module | None:
    """A replica with copies of the statistics, so that running it leaves the transformer as it was."""
    if transformer is None:
        return None
    replica: Module = whole_replica(transformer)
    for each in walk(replica):
        for name in buffer_names(each, persistent=True):
            setattr(each, name, getattr(each, name).clone())
    return replica


class TransformerCriterion(Criterion):
    """criterion(input_transformer(x), target_transformer(target)), as for a perceptual loss.

    The transformers are not trained. They run in their own mode, as replicas with statistics of their own: so
    they may be one module, or a part of the model. `backward` runs them again, with `forward`'s random draws.
    """

    def __init__(
        self,
        criterion: Criterion,
        input_transformer: Module | None = None,
        target_transformer: Module | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        self.criterion = checked_criterion(criterion)
        self.input_transformer = optional_module("input_transformer", input_transformer)
        self.target_transformer = optional_module("target_transformer", target_transformer)
        self._streams: dict[Generator, Generator] = {}  # each generator, as the last `forward` found it
        super().__init__(criterion.dtype if dtype is None else dtype)

    def update_output(self, x: Activity, target: Any) -> float:
        def note_start(generator: Generator) -> Generator:
            self._streams.setdefault(generator, copy.copy(generator))
            return generator

        self._streams = {}
        _, features, goal = self._transformed(x, target, note_start)
        return self.criterion.forward(features, goal)

    def update_grad_input(self, x: Activity, target: Any) -> Activity:
        rewound = {generator: copy.copy(start) for generator, start in self._streams.items()}
        transformer, features, goal = self._transformed(x, target, lambda each: rewound.get(each, each))
        gradient = self.criterion.backward(features, goal)
        if transformer is not None:
            gradient = calls.backward(transformer, x, gradient, to_weights=False)
        return add_up(self.grad_input, [gradient])  # a copy, since it may be the inner criterion's buffer

    def _transformed(
        self, x: Activity, target: Any, choose: Callable[[Generator], Generator]
    ) -> tuple[Module | None, Activity, Any]:
        """The input's transformer, as it has just run, and the criterion's input and target."""
        of_input = _private_replica(self.input_transformer)
        of_target = _private_replica(self.target_transformer)
        token = _generator_choice.set(choose)
        try:
            goal = target if of_target is None else of_target.forward(target)
            features = x if of_input is None else of_input.forward(x)
            return of_input, features, goal
        finally:
            _generator_choice.reset(token)

    def _convert_target(self, x: Activity, target: Any) -> Any:
        return target if self.target_transformer is None else super()._convert_target(x, target)

    def _parts(self) -> Sequence[Criterion]:
        return [self.criterion]
