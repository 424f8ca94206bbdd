"""Decides whether a class of layer or criterion has written gradients, and otherwise derives them."""

from __future__ import annotations

import copyreg
import functools
from collections.abc import Callable
from typing import Any

from bigdl_lite._core import Tensor, filled, is_native, read_only, same_values
from bigdl_lite._engine import calls
from bigdl_lite._engine.calls import Call, Method, Pass, current_pass
from bigdl_lite._engine.constructors import noting_arguments
from bigdl_lite._engine.repeats import ChildCalls
from bigdl_lite._engine.state import walk
from bigdl_lite._engine.tables import Activity, describe, map_tensors
from bigdl_lite._engine.tape import Tape
from bigdl_lite._engine.weights import regularize

_HALVES = "update_grad_input", "acc_grad_parameters"
_FORMULAS = "update_output", *_HALVES, "_backward"


def _age(kind: type, name: str) -> int:
    """How many classes up the method was written."""
    return next(place for place, each in enumerate(kind.__mro__) if name in vars(each))


def _new_method(function: Callable[..., Any], name: str, is_derived: bool) -> Method:
    method = Method(function, name, is_derived)
    vars(method)["pickled_as"] = _new_method, (function, name, is_derived)
    return method


# Spark pickles a class that a script defines by value, with its methods.
copyreg.pickle(Method, lambda method: vars(method)["pickled_as"])


def prepare_base(base: Any) -> None:
    """For Module itself, whose halves of `backward` every class may inherit."""
    base._is_ours = base._derives_gradients = base._has_joint_backward = True
    for name in _HALVES:
        method = Method(getattr(base, name), name)
        vars(method)["pickled_as"] = getattr, (base, name)
        setattr(base, name, method)


def prepare_class(kind: Any, base: Any) -> None:
    """For each subclass of `base`, which is Module.

    A user's class that writes `update_output` anew doesn't inherit a backward pass, which was written for
    another formula. Ours do: they write one that fits.
    """

    age = functools.partial(_age, kind)
    if "__init__" in vars(kind) and not kind.__module__.startswith("bigdl_lite."):
        kind.__init__ = noting_arguments(kind.__init__, base)
    writers = [str(getattr(getattr(kind, name), "__module__", "")) for name in ("forward", *_FORMULAS)]
    kind._is_ours = all(writer.startswith("bigdl_lite.") for writer in writers)
    kind._declares_children = kind.__module__.startswith("bigdl_lite.")
    is_outdated = age("update_output") < min(age("update_grad_input"), age("_backward"))
    if is_outdated and not kind._is_ours:
        for name in *_HALVES, "_backward":
            if age(name) > age("update_output"):
                setattr(kind, name, vars(base)[name])

    has_written_halves = [getattr(kind, name) is not vars(base)[name] for name in _HALVES]
    kind._derives_gradients = kind._backward is base._backward and not has_written_halves[0]
    newest_half = min(
        (age(name) for name in _HALVES if getattr(kind, name) is not vars(base)[name]), default=None
    )
    kind._has_joint_backward = newest_half is None or (
        kind._backward is not base._backward and age("_backward") <= newest_half
    )
    for name in "update_output", *_HALVES:
        function = getattr(kind, name)
        if not isinstance(function, Method) and function is not base.update_output:
            method = _new_method(function, name, kind._derives_gradients)
            method.__doc__ = function.__doc__ or getattr(base, name).__doc__
            setattr(kind, name, method)


def record(module: Any, formula: Callable[[Any, Activity], Activity], x: Activity) -> Activity:
    """Run its `update_output` on a new tape."""
    call: Call = module._last_call
    call.tape, call.is_recording = Tape(walk(module)), True
    try:
        return call.tape.record(functools.partial(formula, module), x)
    finally:
        call.is_recording = False


def derived_backward(module: Any, grad_output: Activity, to_input: bool, to_weights: bool) -> Any:
    tape: Tape | None = module._last_call.tape
    if tape is None:
        if to_input:
            raise RuntimeError("backward needs a forward before it")
        return None  # its written `update_grad_input` is all of its backward pass
    grad_input = tape.backward(grad_output, to_input, module if to_weights else None)
    for layer in tape.reached - {module}:  # children whose parameters the formula reads itself
        regularize(layer, current_pass().regularized)
    return grad_input


def call_parent(module: Any, method: Method, x: Activity) -> Activity:
    """`super().update_output(x)`, on the tape.

    A parent's written backward pass may be other than the derivative on purpose, as GradientReversal's is. So
    the parent runs as a child would, on a view of the layer that has the parent's methods.
    """
    kind: Any = type(module)
    parent = next(each for each in kind.__mro__ if getattr(each, "update_output", None) is method)
    if parent._derives_gradients or module._is_ours:
        return method.function(module, x)
    child_calls = current_pass().child_calls
    if child_calls.parent_view is None:
        child_calls.parent_view = object.__new__(_with_methods_of(parent, kind))
        vars(child_calls.parent_view).update(output=module.output, _last_call=Call())
    view = child_calls.parent_view
    vars(view).update(vars(module), output=view.output, _last_call=view._last_call)
    output = calls.forward(view, x)
    vars(module).update(vars(view), _last_call=module._last_call)
    module._last_call.tape.mark_as_parent_class()
    return output


@functools.lru_cache(256)
def _with_methods_of(parent: type, kind: type) -> type:
    """A subclass of `kind`, so that the parent's code still finds whatever else `kind` overrides."""
    view = type(kind.__name__, (kind,), {"__module__": kind.__module__})
    for name in *_FORMULAS, "_derives_gradients", "_has_joint_backward":
        setattr(view, name, getattr(parent, name))
    return view


# ---- Criteria ----


def derives_loss_gradient(kind: Any, base: Any) -> bool:
    """As for layers, a user's new `update_output` doesn't inherit a gradient."""
    if kind.update_grad_input is base.update_grad_input:
        return True
    is_ours = str(kind.update_output.__module__).startswith("bigdl_lite.")
    return not is_ours and _age(kind, "update_output") < _age(kind, "update_grad_input")


class TapedLoss:
    """One call of a criterion's formula. It runs on copies, by which `backward` recognises the call."""

    def __init__(self, formula: Callable[[Activity, Any], Any], x: Activity, target: Any) -> None:
        self._x = map_tensors(Tensor.clone, x)
        self._target = read_only(map_tensors(Tensor.clone, target)) if is_native(target) else target
        self._tape = Tape(takes_criteria=True)
        with Pass((x, target)) as now:
            now.predicts, now.child_calls = False, ChildCalls()
            self._loss = self._tape.record(lambda given: formula(given, self._target), self._x)
        self.is_tensor = isinstance(self._loss, Tensor)
        if self.is_tensor and self._loss.n_element() != 1:
            raise ValueError(
                f"update_output must give one number, such as F.mean(...), not {describe(self._loss)}"
            )
        self.value = float(self._loss)

    def was_on(self, x: Activity, target: Any) -> bool:
        return is_native(target) and same_values(self._x, x) and same_values(self._target, target)

    def gradient(self) -> Activity:
        if not self.is_tensor:
            raise RuntimeError(
                "its gradient can't be derived, since its update_output gives a Python number. "
                "Give a Tensor, as F.sum(x) of bigdl_lite.functional does, or another criterion's `forward` "
                "in place of `super()`. Or else write its update_grad_input"
            )
        return self._tape.backward(filled(1, self._loss.dtype).expand(self._loss.shape), True, None)
