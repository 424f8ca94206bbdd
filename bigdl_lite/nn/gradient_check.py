"""A finite-difference check of any module's or criterion's `backward`."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bigdl_lite import _core
from bigdl_lite._core import Generator, Tensor
from bigdl_lite._engine.labels import label
from bigdl_lite._engine.state import walk
from bigdl_lite._engine.tables import Activity, map_tensors, tensors_of
from bigdl_lite._engine.weights import trainable
from bigdl_lite.nn.losses.criterion import Criterion
from bigdl_lite.nn.module import Module

__all__ = ["check_gradients"]

_STEP_AND_TOLERANCE = {"float32": (2.0**-8, 1e-2), "float64": (2.0**-18, 1e-6)}
_MOST_PROBES = 256


class _Loss(Module):
    """A criterion with a fixed target, as a module whose output is the loss."""

    def __init__(self, criterion: Criterion, target: Any) -> None:
        super().__init__(criterion.dtype)
        self.criterion, self.target = criterion, target

    def update_output(self, x: Activity) -> Tensor:
        return Tensor([self.criterion.forward(x, self.target)], dtype=np.float64)

    def update_grad_input(self, x: Activity, grad_output: Tensor) -> Activity:
        return self.criterion.backward(x, self.target)  # the check's grad_output is 1


def check_gradients(
    module: Module | Criterion,
    input: Any,
    step: float | None = None,
    tolerance: float | None = None,
    *,
    target: Any = None,
) -> float:
    """Compare `backward` with central differences, for the input and every parameter.

    Returns the worst error, relative to the gradient where that exceeds 1. Beyond `tolerance` it raises
    AssertionError and names the element. The defaults suit the module's type; float64 is far sharper. It runs
    on a copy, with the same random draws in every pass, and probes up to 256 elements of each tensor.
    An input of indices is left as it is. A criterion is checked against `target`.
    """
    subject = repr(module) if isinstance(module, Criterion) else label(module)
    if isinstance(module, Criterion):
        module = _Loss(module, target)
    elif target is not None:
        raise TypeError("only a criterion takes a target")
    module = copy.deepcopy(module).unfreeze().set_scale_w(1).set_scale_b(1)
    for layer in walk(module):
        layer.wRegularizer = layer.bRegularizer = None  # they add a gradient that the output doesn't show
    x = map_tensors(Tensor.clone, input if _core.is_native(input) else module._convert_input(input))
    default_step, default_tolerance = _STEP_AND_TOLERANCE[module.dtype.name]
    random_state = _core._default_generator.__getstate__()

    def forward() -> Any:
        _core._default_generator.__setstate__(random_state)
        return module.forward(x)

    try:
        directions = Generator(0)
        grad_output = map_tensors(lambda output: output.clone().randn(generator=directions), forward())
        if isinstance(module, _Loss):
            grad_output.fill(1)
        module.zero_grad_parameters()
        grad_input = module.backward(x, grad_output)
        if _core.shapes(grad_input) != _core.shapes(x):
            raise AssertionError(
                f"the input has shape {_core.shapes(x)}, its gradient {_core.shapes(grad_input)}"
            )

        def outputs() -> NDArray[Any]:
            return _flatten(forward())

        pairs: dict[str, Any] = {"input": zip(tensors_of(x), tensors_of(grad_input), strict=True)}
        pairs["parameter"] = [(each.value, each.whole_gradient()) for each in trainable(module)]
        claims = [
            (f"{subject}, {kind} {index}", value.numpy(), np.array(gradient))
            for kind in pairs
            for index, (value, gradient) in enumerate(pairs[kind])
            if kind == "parameter" or not _holds_indices(value, forward)
        ]
        direction = _flatten(grad_output)
        limit = default_tolerance if tolerance is None else tolerance
        errors = [_compare(*claim, outputs, direction, step or default_step, limit) for claim in claims]
        return max(errors, default=0.0)
    finally:
        _core._default_generator.__setstate__(random_state)


def _holds_indices(value: Tensor, forward: Callable[[], object]) -> bool:
    """Whether it is whole numbers, which the module refuses to have moved."""
    before = value.clone()
    if value.dtype.kind == "i" or not np.array_equal(before, np.round(before)):
        return value.dtype.kind == "i"
    try:
        value.add(0.5)
        forward()
    except ValueError:
        return True
    finally:
        value.copy(before)
    return False


def _flatten(activity: Any) -> NDArray[Any]:
    return np.concatenate([np.ravel(tensor) for tensor in tensors_of(activity)], dtype=np.float64)


def _compare(
    place: str,
    value: NDArray[Any],
    gradient: NDArray[Any],
    outputs: Callable[[], NDArray[Any]],
    direction: NDArray[Any],
    step: float,
    tolerance: float,
) -> float:
    worst = 0.0
    for position in np.random.default_rng(0).permutation(value.size)[:_MOST_PROBES]:
        index = tuple(map(int, np.unravel_index(position, value.shape)))
        centre = float(value[index])
        sides = []
        for sign in (1, -1):
            value[index] = centre + sign * step * max(1, abs(centre))
            sides.append((float(value[index]), outputs()))
        value[index] = centre
        (high, above), (low, below) = sides
        measured = float(direction @ (above - below)) / (high - low)
        error = abs(float(gradient[index]) - measured) / max(1, abs(measured))
        if not error <= tolerance:
            raise AssertionError(
                f"{place}, element {index}: backward gives {gradient[index]:.8g}, "
                f"but finite differences give {measured:.8g}"
            )
        worst = max(worst, error)
    return worst
