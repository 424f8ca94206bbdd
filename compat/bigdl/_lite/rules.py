"""Update rules as BigDL has them: they know how far their run has come, and can be saved."""

from __future__ import annotations

import errno
import inspect
import os
import warnings
from array import array
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bigdl._lite import paths, rule_files
from bigdl._lite.paths import FilePath
from bigdl._lite.wrapping import JavaValue, unwrap
from bigdl_lite import Tensor, optim
from bigdl_lite.optim._run import Run

if TYPE_CHECKING:
    from typing_extensions import Self


def _fits(histories: list[list[Tensor]], weights: list[Tensor]) -> bool:
    return len(histories) == len(weights) and all(
        (each.shape, each.dtype) == (weight.shape, weight.dtype)
        for history, weight in zip(histories, weights, strict=True)
        for each in history
    )


class Rule:
    """An OptimMethod's `value`: bigdl_lite's rule in `method`, with the run and weights that it serves."""

    def __init__(self, method: optim.OptimMethod) -> None:
        self.method, self.run = method, Run()
        self._weights: list[Tensor] = []
        self._stored: list[list[Tensor]] | None = None  # a file's history, until there are weights for it

    def serve(self, weights: list[Tensor], is_on_spark: bool) -> None:
        """Take up these weights, with the history that it has for them."""
        method = self.method
        if self._stored and any(self._stored):
            if _fits(self._stored, weights):
                method._history = dict(zip(weights, self._stored, strict=True))
            else:
                warnings.warn(f"{self!r} was saved with other weights: its history starts anew", stacklevel=3)
                method._vectors, method._numbers = [], {}
        # On Spark, BigDL's rules count their steps in the executors' copies. Only SGD's driver counts too.
        if is_on_spark and not isinstance(method, optim.SGD) and method._history.keys().isdisjoint(weights):
            method.steps = 0
        self._weights, self._stored = weights, None

    def run_from_here(self) -> Run:
        """A run that goes on counting. An unfinished epoch starts again, since the data may differ."""
        state = optim.TrainingState(self.run.state.steps, self.run.state.epochs, loss=self.run.state.loss)
        losses, epoch_losses = array("d", self.run.losses), array("d", self.run.epoch_losses)
        return Run(state, losses=losses, epoch_losses=epoch_losses, name=self.run.name)

    def save(self, path: FilePath, overWrite: bool = False) -> None:
        target = Path(paths.writable(path))
        if target.exists() and not overWrite:
            raise FileExistsError(errno.EEXIST, "File exists (overWrite=True replaces it)", os.fspath(path))
        history = self._stored or [self.method._history.get(weight, []) for weight in self._weights]
        rule_files.write(target, rule_files.Content(self.method, history, self.run))

    @staticmethod
    def load(path: FilePath) -> Rule:
        method, history, run = rule_files.read(Path(paths.local(path)))
        rule = Rule(method)
        rule._stored, rule.run = history, run
        return rule

    def __getattr__(self, name: str) -> Callable[[], Any]:
        """Scala's getters of the arguments, such as `learningRate()`, which scripts reach through py4j."""
        if not name.startswith("_") and name != "method":
            for attribute in *vars(self.method), *inspect.signature(type(self.method)).parameters:
                if attribute.replace("_", "") == name.lower():
                    return lambda: getattr(self.method, attribute)
        raise AttributeError(f"an update rule has no attribute {name!r}")

    def __repr__(self) -> str:
        return f"{type(self.method).__name__} after {self.method.steps} steps"


class OptimMethod(JavaValue):
    """The base of update rules."""

    def _create(self, bigdl_type: object = "float", **arguments: Any) -> Rule:
        return Rule(super()._create(bigdl_type, **arguments))

    def __setattr__(self, name: str, given: Any) -> None:
        """The rule's arguments may be set under Python's names or Scala's, and its rate as Keras's `lr`."""
        method = self.value.method if "value" in vars(self) else None
        wanted = {name.replace("_", "").lower(), *(["learningrate"] if name == "lr" else [])}
        found = [each for each in getattr(method, "__dict__", ()) if each.replace("_", "") in wanted]
        if found and not name.startswith("_"):
            setattr(method, found[0], unwrap(given))
        else:
            object.__setattr__(self, name, given)

    @classmethod
    def _around(cls, value: optim.OptimMethod) -> Self:
        return super()._around(Rule(value))

    @staticmethod
    def load(path: FilePath, bigdl_type: str = "float") -> Rule:
        """What `save` or a checkpoint wrote. As in BigDL, it is a rule's `value`: optimizers take that."""
        return Rule.load(path)
