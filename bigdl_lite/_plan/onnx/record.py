"""Records for ONNX. Most layers are the ops that they call, but a few are better as one step of their own."""

import functools
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from bigdl_lite import nn
from bigdl_lite._core import Generator, Tensor
from bigdl_lite._plan import record as plain
from bigdl_lite._plan.onnx import recurrent
from bigdl_lite._plan.onnx.translate import has_rule
from bigdl_lite._plan.trace import Constants, Trace, View
from bigdl_lite.nn import _interface
from bigdl_lite.nn._activity import Activity, tensors_of, unpack_table

Call = tuple[str, list[Tensor], list[float]]  # a rule's name, inputs and scalars

_recorder: ContextVar["Recorder | None"] = ContextVar("recorder", default=None)


def _bias(layer: Any) -> Tensor:
    return Tensor() if layer.bias is None else layer.bias


def _dilated(layer: Any, x: Tensor) -> Call | None:
    down, across = (layer.kh, layer.dh, *[layer.pad_h] * 2), (layer.kw, layer.dw, *[layer.pad_w] * 2)
    scalars = [*down, *across, layer.dilation_h, layer.dilation_w]
    return None if min(scalars) < 0 else ("conv", [x, layer.weight[None], _bias(layer)], scalars)


def _volumetric(layer: Any, x: Tensor) -> Call:
    return "conv", [x, layer.weight[None], _bias(layer)], _interface.windows_of(layer, x)


def _volumetric_full(layer: Any, x: Activity) -> Call:
    volumes = next(tensors_of(x))
    return "conv_transposed", [volumes, layer.weight, _bias(layer)], _interface.windows_of(layer, volumes)


def _masked_select(layer: Any, x: Activity) -> Call:
    values, mask = unpack_table(x, "x", "mask")
    if values.n_element() != mask.n_element():
        raise ValueError("x and the mask must have as many elements")
    layer.output.resize(2)
    return "masked_take", [values, mask], []


def _truncated_normal(layer: Any, shape: Tensor) -> Call:
    if not isinstance(shape, Tensor) or shape.dim() != 1:
        raise ValueError("expected a shape: one 1-D tensor of integers")
    layer.output.resize([2] * shape.size(0))
    return "normal_in_shape", [shape], [layer.mean, layer.stddev, layer.truncate]


# By the method that they describe, so that a user's subclass which overrides it is recorded as it runs.
_WHOLE: dict[Any, Callable[..., Call | None]] = {
    _interface.formula_of(nn.Recurrent): recurrent.as_call,
    nn.SpatialDilatedConvolution.update_output: _dilated,
    nn.VolumetricConvolution.update_output: _volumetric,
    nn.VolumetricFullConvolution.update_output: _volumetric_full,
}
# Values decide these outputs' shapes, so the layers can't run while recording, and their shapes are made up.
_OPEN_ENDED: dict[Any, Callable[..., Call]] = {
    nn.MaskedSelect.update_output: _masked_select,
    nn.TruncatedNormal.update_output: _truncated_normal,
}


def watch_whole_layers(stand_in: nn.Module) -> None:
    """By giving them subclasses, which replicas inherit."""
    for layer in _interface.walk(stand_in):
        kind: type = type(layer)
        layer.__class__ = _watched(kind)


@functools.lru_cache(1024)
def _watched(kind: type) -> type:
    for method in _WHOLE | _OPEN_ENDED:
        if getattr(kind, method.__name__) is method:

            @functools.wraps(method)
            def watched(self: nn.Module, x: Activity, method: Any = method) -> Any:
                recorder = _recorder.get()
                return recorder.run_whole(self, method, x) if recorder else method(self, x)

            return type(kind.__name__, (kind,), {method.__name__: watched, "__module__": kind.__module__})
    return kind


class Recorder(plain.Recorder):
    def __init__(self, *arguments: Any, blamed: int = -1, **named: Any) -> None:
        super().__init__(*arguments, **named)
        self.blamed = blamed
        self.open_ends: list[View] = []

    def require_supported(self, name: str, generator: Generator | None) -> None:
        if not has_rule(name) and name != "recur":  # whose layer becomes one step
            self.refuse(f"it calls {name}, an op that ONNX lacks")

    def run_whole(self, layer: nn.Module, method: Any, x: Activity) -> Any:
        if method in _OPEN_ENDED and not any(self.memory_of(tensor).varies for tensor in tensors_of(x)):
            return method(layer, x)
        start = len(self.steps)
        y = layer.output if method in _OPEN_ENDED else method(layer, x)
        with plain.listening(None, afterwards=self):
            call = (_WHOLE | _OPEN_ENDED)[method](layer, x)
        if call:
            name, inputs, scalars = call
            [output] = self.views([y])
            # The layer's other steps go when nothing turns out to read their results.
            self.steps[start:] = [
                step for step in self.steps[start:] if step.outputs[0].buffer is not output.buffer
            ]
            self.note(name, [y], inputs, scalars)
        if method in _OPEN_ENDED:
            if len(self.open_ends) == self.blamed:
                self.refuse("values decide the shape of its output, so no layer may compute with that")
            self.open_ends += self.views([y])
        return y

    def run(self, model: nn.Module, x: Activity) -> Trace:
        token = _recorder.set(self)
        try:
            trace = super().run(model, x)
            buffers = {view.buffer for view in self.open_ends}
            used = [view for step in trace.steps for view in step.sources]
            if any(view.buffer in buffers for view in [*used, *set(trace.outputs) - set(self.open_ends)]):
                raise ValueError("a made-up shape was used")
            return trace
        except Exception:
            if self.open_ends and self.blamed < 0:  # only from within the layer does an error get its place
                Recorder(model.clear_state(), Constants(), False, blamed=len(self.open_ends) - 1).run(
                    model, x
                )
            raise
        finally:
            _recorder.reset(token)
