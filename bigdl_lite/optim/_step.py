"""One step of training: the gradients of a batch, and then the update."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from bigdl_lite import _engine, _inference, _ops
from bigdl_lite._core import Tensor
from bigdl_lite._engine.calls import Pass, backward_within, forward_within
from bigdl_lite._engine.state import settings, walk
from bigdl_lite._engine.tables import Activity
from bigdl_lite._inference.prediction import as_input
from bigdl_lite._inference.survey import as_batch_for
from bigdl_lite.nn.losses.criterion import Criterion
from bigdl_lite.nn.module import Module
from bigdl_lite.nn.normalization.batch import require_several_values
from bigdl_lite.nn.penalties import sum_scale
from bigdl_lite.optim.methods import SGD, OptimMethod
from bigdl_lite.optim.triggers import TrainingState

# ---- A batch's forward and backward passes ----


def output_for(module: Module, x: Activity) -> Activity:
    """`forward` on a batch, as a container runs it, which is past any override of that method."""
    with as_batch_for(module, x), Pass(x) as now:
        return forward_within(module, x, now)


def accumulate_gradients(module: Module, x: Activity, grad_output: Activity, penalizes: bool = True) -> None:
    """`backward`, less the work that only the input's gradient needs. Layers keep no large `grad_input`."""
    with as_batch_for(module, x), Pass((x, grad_output)) as now:
        now.drops_gradients = True
        if not penalizes:
            now.regularized.update(map(settings, walk(module)))
        backward_within(module, x, grad_output, now, False, True)


# ---- Gradient clipping ----


def clip_values(gradients: Sequence[Tensor], lowest: float, highest: float) -> None:
    for gradient in gradients:
        _ops.clip(gradient, gradient, lowest, highest)


def clip_norm(gradients: Sequence[Tensor], largest: float) -> None:
    """Scale the gradients down until their joint L2 norm is at most `largest`."""
    squares = sum(gradient.dot(gradient) for gradient in gradients)
    if squares == math.inf:  # an exploding gradient's squares overflow float32 long before it does
        widened = (Tensor(gradient, dtype="float64") for gradient in gradients)
        squares = sum(gradient.dot(gradient) for gradient in widened)
    if (norm := math.sqrt(squares)) > largest:
        for gradient in gradients:
            gradient.div(norm / largest)


# ---- Keeping the model sound ----


def _non_finite(tensor: Tensor) -> str | None:
    if not tensor.n_element() or math.isfinite(tensor.sum()):
        return None
    if math.isnan(highest := tensor.max()):
        return "NaN"
    return "infinity" if math.isinf(highest) or math.isinf(tensor.min()) else None


class FiniteCheck:
    """Watches a model from now on. A buffer that isn't finite now, such as a mask, is meant to be so."""

    def __init__(self, model: Module) -> None:
        modules = list(_engine.walk(model))
        self._statistics = [
            (module, name)
            for module in modules
            for name in _engine.buffer_names(module, persistent=True)
            if not _non_finite(getattr(module, name))
        ]
        self._weights = [
            (module, each.name)
            for module in modules
            for each in _engine.parameters_of([module])
            if each.scale != 0 or _non_finite(each.value) != "infinity"
        ]

    @staticmethod
    def _first_non_finite(places: list[tuple[Module, str]]) -> str | None:
        for module, name in places:
            if fault := _non_finite(getattr(module, name)):
                return f"the {name} of {_engine.label(module)} holds {fault}"
        return None

    def non_finite_statistic(self) -> str | None:
        """Running statistics are small, so each step can check them."""
        return self._first_non_finite(self._statistics)

    def require_finite(self, state: TrainingState) -> None:
        if problem := self._first_non_finite(self._weights + self._statistics):
            raise FloatingPointError(f"{problem} after step {state.steps}")


class UndoOnError:
    """If the block fails, takes back what it did to the gradients and to buffers such as running means."""

    def __init__(self, model: Module) -> None:
        self._model = model
        self._copies: list[tuple[Module, str, Tensor]] = [
            (module, name, getattr(module, name).empty_instance())
            for module in _engine.walk(model)
            for name in _engine.buffer_names(module, persistent=True)
        ]

    def __enter__(self) -> None:
        for module, name, copy in self._copies:
            buffer = getattr(module, name)
            copy.resize_as(buffer).copy(buffer)

    def __exit__(self, kind: type[BaseException] | None, *error: object) -> None:
        if kind is not None:
            for module, name, copy in self._copies:
                getattr(module, name).resize_as(copy).copy(copy)
            self._model.zero_grad_parameters()


# ---- The step ----


class Outcome(NamedTuple):
    loss: float
    size: int


@dataclass
class Objective:
    """What each step reads anew, so that a trigger may change it."""

    criterion: Criterion
    clips: dict[str, Callable[[Sequence[Tensor]], None]] = field(default_factory=dict)
    penalty_scale: float = 1.0  # the factor on what layers add to the gradient as a sum over the batch


def not_taken(fault: str, state: TrainingState) -> FloatingPointError:
    return FloatingPointError(
        f"{fault} at step {state.steps + 1} (epoch {state.epochs + 1}), which was not taken: "
        "look for NaN and huge values in the data, lower the learning rate, or clip the gradients"
    )


def require_finite(loss: float, state: TrainingState) -> None:
    if not math.isfinite(loss):
        raise not_taken(f"the loss is {'NaN' if math.isnan(loss) else 'infinite'}", state)


class StepSettings(NamedTuple):
    """What a step needs besides its batch."""

    state: TrainingState
    rates: list[float | None]  # for each update rule, what its schedule says
    keeps_gradients: bool
    is_always_single: bool  # whether every batch of the run has one sample


def scheduled_rates(methods: Iterable[OptimMethod]) -> list[float | None]:
    """Asked before the step, and in the script's process, since a user's schedule may do anything."""
    return [float(SGD.get_learning_rate(each)) if isinstance(each, SGD) else None for each in methods]


def _layout_key(model: Module) -> list[object]:
    """All that decides what a Learner updates."""
    modules = list(_engine.walk(model))
    parameters = _engine.parameters_of(modules)
    return [*map(id, modules), *((id(p.value), _engine.span(p.value), p.scale == 0) for p in parameters)]


class Learner:
    """A model with its update rules. A step that fails leaves both as they were."""

    def __init__(self, model: Module, methods: dict[OptimMethod, list[Module]], objective: Objective) -> None:
        self.model, self.methods, self.objective = model, methods, objective
        self._layout_key = _layout_key(model)
        places = {id(module): place for place, module in enumerate(_engine.walk(model))}
        self._groups = {
            method: method._trained_in(*sorted(modules, key=lambda module: places.get(id(module), -1)))
            for method, modules in methods.items()
        }
        self.trained = [each for group in self._groups.values() for each in group]
        self.gradients = [each.gradient for each in self.trained]
        self.undo_on_error, self._finite_check = UndoOnError(model), FiniteCheck(model)

    def refreshed(self) -> Learner:
        """This Learner, or a new one if layers have since been frozen, unfrozen, tied or added."""
        if _layout_key(self.model) == self._layout_key:
            return self
        zeroed = set(self.gradients)  # by each update
        for each in _engine.parameters_of(_engine.walk(self.model)):
            if each.gradient not in zeroed:  # a user's layer may have added to it while frozen
                each.gradient.zero()
        return Learner(self.model, self.methods, self.objective)

    def step(self, features: Any, targets: Any, order: StepSettings) -> float:
        """Train on one batch, and return its loss."""
        with self.undo_on_error:
            x, output, target = self.forward(features, targets, order.state)
            if order.is_always_single:
                require_several_values(self.model)
            require_finite(loss := self.objective.criterion.forward(output, target), order.state)
            self.backward(x, self.objective.criterion.backward(output, target))
        self.update(order)
        return loss

    def forward(
        self, features: Any, targets: Any, state: TrainingState
    ) -> tuple[Activity, Activity, Activity]:
        """The input, the output and the target."""
        x = as_input(self.model, features)
        output = output_for(self.model, x)
        if problem := self._finite_check.non_finite_statistic():
            raise not_taken(problem, state)
        return x, output, _inference.as_target(targets, output)

    def backward(self, x: Activity, grad_output: Activity, penalizes: bool = True) -> None:
        token = sum_scale.set(self.objective.penalty_scale)
        try:
            accumulate_gradients(self.model, x, grad_output, penalizes)
        finally:
            sum_scale.reset(token)
        for each in self.trained:
            each.take_sharers_gradients()

    def update(self, order: StepSettings) -> None:
        for clip in self.objective.clips.values():
            clip(self.gradients)
        for (method, group), rate in zip(self._groups.items(), order.rates, strict=True):
            vars(method)["_step_rate"] = rate
            try:
                method._update([(each.value, each.gradient) for each in group], not order.keeps_gradients)
            finally:
                del vars(method)["_step_rate"]
