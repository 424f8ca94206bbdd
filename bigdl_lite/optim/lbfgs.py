"""L-BFGS, the one update rule that treats all parameters as one vector."""

from __future__ import annotations

import itertools
import math
import numbers
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from bigdl_lite import _ops
from bigdl_lite._core import Tensor
from bigdl_lite._engine import checks
from bigdl_lite._engine.declarations import argument, declared, flag, integer, number
from bigdl_lite.nn.module import Module
from bigdl_lite.optim.methods import OptimMethod, _checked_model, _optional_number

__all__ = ["LBFGS"]

_LEAST_CURVATURE = 1e-10


def _parts(vector: Tensor, like: Sequence[Tensor]) -> list[Tensor]:
    starts = itertools.accumulate((each.n_element() for each in like), initial=0)
    return [
        vector.narrow(0, start, each.n_element()).view(each.shape)
        for start, each in zip(starts, like, strict=False)
    ]


def _joined(tensors: Sequence[Tensor]) -> Tensor:
    dtype = np.result_type(np.float32, *{each.dtype for each in tensors})
    vector = Tensor(sum(each.n_element() for each in tensors), dtype=dtype)
    for part, each in zip(_parts(vector, tensors), tensors, strict=True):
        part.copy(each)
    return vector


def _in_type_of(weight: Tensor, part: Tensor) -> Tensor:
    return part if part.dtype == weight.dtype else Tensor(part, dtype=weight.dtype)


def _l1_norm(vector: Tensor) -> float:
    return _ops.absolute_error(Tensor(1, dtype=np.float64), vector, Tensor(1, dtype=vector.dtype)).item()


def _direction(gradient: Tensor, moves: list[Tensor], changes: list[Tensor], products: list[float]) -> Tensor:
    """Minus the estimated inverse Hessian times the gradient, by the two-loop recursion."""
    direction, shares = -gradient, []
    pairs = list(zip(moves, changes, products, strict=True))
    for move, change, product in reversed(pairs):
        shares.append(move.dot(direction) / product)
        direction.add(-shares[-1], change)
    if pairs:
        direction.mul(products[-1] / (changes[-1].dot(changes[-1]) or math.inf))
    for move, change, product in pairs:
        direction.add(shares.pop() - change.dot(direction) / product, move)
    return direction


def _no_line_search(_: str, value: object) -> None:
    if value:
        raise ValueError("linesearch and linesearch_options must be None, as in BigDL's Python API")


@declared
class LBFGS(OptimMethod):
    """Limited-memory BFGS with no line search: w -= learningrate * H * g.

    H estimates the inverse Hessian from the last `ncorrection` moves, and the changes of g over them. So g
    should come from one smooth loss: use all the data as one batch, and no dropout.

    A step is one iteration, unless `step` gets a function that evaluates the loss anew. `max_eval` defaults
    to 1.25 * `max_iter`. `verbose` prints why such a step ended.
    """

    max_iter: int = integer(1, default=20)
    max_eval: Any = argument(_optional_number, "float", default=None)
    tolfun: float = number(0, default=1e-5)
    tolx: float = number(0, default=1e-9)
    ncorrection: int = integer(1, default=100)
    learningrate: float = number(0, default=1.0)
    verbose: bool = flag(default=False)
    linesearch: None = argument(_no_line_search, "text", default=None)
    linesearch_options: None = argument(_no_line_search, "text", default=None)

    def _build(self) -> None:
        super()._build()
        if self.max_eval is None:
            self.max_eval = 1.25 * self.max_iter
        checks.number("max_eval", self.max_eval, minimum=0)

    def step(self, model: Module, feval: Callable[[], float] | None = None) -> None:
        """One iteration on the gradients at hand or, with `feval`, up to `max_iter` of them.

        `feval()` runs forward and backward, on gradients that have been zeroed, and returns the loss. If it
        raises, or the loss isn't finite, the parameters and the rule are put back as they were.
        """
        if feval is None:
            return super().step(model)
        if not callable(feval):
            raise TypeError(f"feval must be a function that returns the loss, not {feval!r}")
        trained = self._trained_in(_checked_model(model))
        weights = [each.value for each in trained]

        def evaluate() -> tuple[float, Tensor]:
            model.zero_grad_parameters()
            if not isinstance(loss := feval(), numbers.Real):
                raise TypeError(f"feval must return the loss, not {loss!r}")
            if not math.isfinite(loss):
                raise FloatingPointError(f"the loss is {loss}, so no step was taken: lower the learning rate")
            return float(loss), _joined([each.whole_gradient() for each in trained])

        start, memory = _joined(weights), (self._history, self._numbers, self._vectors)
        try:
            reason = self._minimize(weights, evaluate)
        except BaseException:
            self._history, self._numbers, self._vectors = memory
            for weight, part in zip(weights, _parts(start, weights), strict=True):
                weight.copy(part)
            raise
        self.steps += 1
        if self.verbose:
            print(f"LBFGS step {self.steps} ended: {reason}")

    def _history_names(self) -> tuple[str, ...]:
        return ("gradient",)

    def _can_keep(self, numbers: dict[str, list[float]], vectors: list[Tensor], weight_count: int) -> bool:
        products = numbers.get("products", [])
        return not weight_count or (
            len(numbers.get("length", [])) == 1
            and all(product > 0 for product in products)
            and [vector.shape for vector in vectors] == [(weight_count,)] * (1 + 2 * len(products))
        )

    def _update(self, pairs: Sequence[tuple[Tensor, Tensor]], zero_gradients: bool) -> None:
        gradients = [gradient for _, gradient in pairs]
        if not _l1_norm(joined := _joined(gradients)) < self.tolfun:  # a NaN must reach the weights
            self._iterate([weight for weight, _ in pairs], joined)
        for gradient in gradients if zero_gradients else ():
            gradient.zero()
        self.steps += 1

    def _minimize(self, weights: list[Tensor], evaluate: Callable[[], tuple[float, Tensor]]) -> str:
        """Iterate, and tell why that ended."""
        loss, gradient = evaluate()
        if _l1_norm(gradient) < self.tolfun:
            return "the gradient is within tolfun"
        iterations = 0
        while (move := self._iterate(weights, gradient)) is not None:
            if (iterations := iterations + 1) == self.max_iter:
                return "max_iter is reached"
            last_loss, (loss, gradient) = loss, evaluate()
            if iterations + 1 >= self.max_eval:
                return "max_eval is reached"
            if _l1_norm(gradient) <= self.tolfun:
                return "the gradient is within tolfun"
            if _l1_norm(move) < self.tolx or abs(loss - last_loss) < self.tolx:
                return "the move, or the loss's change, is within tolx"
        return "the slope is within tolx"

    def _iterate(self, weights: list[Tensor], gradient: Tensor) -> Tensor | None:
        """The move, if it makes one. It replaces what it remembers, and never writes into that."""
        moves: list[Tensor] = []
        changes: list[Tensor] = []
        products: list[float] = []
        length = next_length = self.get_learning_rate()
        if weights and self._history.keys() == set(weights):
            last_move, moves, changes = self._vectors[0], self._vectors[1::2], self._vectors[2::2]
            products, (length,) = self._numbers.get("products", []), self._numbers["length"]
            change = gradient - _joined([self._history[weight][0] for weight in weights])
            if (product := change.dot(last_move)) > _LEAST_CURVATURE:
                moves, changes, products = [*moves, last_move], [*changes, change], [*products, product]
            kept = slice(-self.ncorrection, None)
            moves, changes, products = moves[kept], changes[kept], products[kept]
        else:  # the first iteration, or the first since layers were frozen or thawed
            next_length /= max(1, _l1_norm(gradient))
        direction = _direction(gradient, moves, changes, products)
        is_level = gradient.dot(direction) > -self.tolx
        length = length if is_level else next_length
        move = direction.mul(length)

        parts = zip(weights, _parts(gradient, weights), strict=True)
        self._history = {weight: [_in_type_of(weight, part)] for weight, part in parts}
        self._numbers = {"length": [length], "products": products}
        self._vectors = [move, *itertools.chain(*zip(moves, changes, strict=True))]
        if is_level:
            return None
        for weight, part in zip(weights, _parts(move, weights), strict=True):
            weight.add(_in_type_of(weight, part))
        return move
