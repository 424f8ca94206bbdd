"""Records for ONNX. Most layers are the ops that they call, but a few are better as one step of their own."""

import functools
from collections.abc import Callable, Collection, Iterator
from contextvars import ContextVar
from typing import Any

from bigdl_lite import _engine, nn
from bigdl_lite._core import Generator, Tensor
from bigdl_lite._engine.tables import Activity, tensors_of, unpack_table
from bigdl_lite._plan.feeding import Feeding
from bigdl_lite._plan.record import Recorder
from bigdl_lite._plan.trace import Trace
from bigdl_lite.formats._onnx import recurrent
from bigdl_lite.formats._onnx.translate import has_rule
from bigdl_lite.nn.containers.graph import wiring_of
from bigdl_lite.nn.convolution.volumetric import windows_of

Call = tuple[str, list[Tensor], list[float]]  # a rule's name, inputs and scalars

_recorder: ContextVar["OnnxRecorder | None"] = ContextVar("recorder", default=None)


def _bias(layer: Any) -> Tensor:
    return Tensor() if layer.bias is None else layer.bias


def _dilated(layer: Any, x: Tensor) -> Call | None:
    down, across = (layer.kh, layer.dh, *[layer.pad_h] * 2), (layer.kw, layer.dw, *[layer.pad_w] * 2)
    scalars = [*down, *across, layer.dilation_h, layer.dilation_w]
    return None if min(scalars) < 0 else ("conv", [x, layer.weight[None], _bias(layer)], scalars)


def _volumetric(layer: Any, x: Tensor) -> Call:
    return "conv", [x, layer.weight[None], _bias(layer)], windows_of(layer, x)


def _volumetric_full(layer: Any, x: Activity) -> Call:
    volumes = next(tensors_of(x))
    return "conv_transposed", [volumes, layer.weight, _bias(layer)], windows_of(layer, volumes)


def _euclidean(layer: Any, x: Tensor) -> Call:
    """The layer works on blocks of rows, whose number would change with the batch."""
    return "distances", [x, layer.weight], []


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
    nn.Recurrent.update_output: recurrent.as_call,
    nn.Euclidean.update_output: _euclidean,
    nn.SpatialDilatedConvolution.update_output: _dilated,
    nn.VolumetricConvolution.update_output: _volumetric,
    nn.VolumetricFullConvolution.update_output: _volumetric_full,
}
# Values decide these outputs' shapes, so the layers can't run while recording, and their shapes are made up.
_OPEN_ENDED: dict[Any, Callable[..., Call]] = {
    nn.MaskedSelect.update_output: _masked_select,
    nn.TruncatedNormal.update_output: _truncated_normal,
}


def watch_whole_layers(replica: nn.Module) -> None:
    """Give the layers that are recorded whole a subclass that reports to the recorder."""
    feeders = set(_feeders(replica))
    for layer in _engine.walk(replica):
        kind: type = type(layer)
        # A made-up shape must reach no other layer.
        methods = _WHOLE if layer in feeders else _WHOLE | _OPEN_ENDED
        for method in methods:
            if getattr(kind, method.__name__) is method:
                layer.__class__ = _watched(kind, method)


def _feeders(model: Any) -> Iterator[nn.Module]:
    """The layers within it whose results are, or may be, another layer's input."""
    last: Collection[int]
    if _runs_as(model, nn.Sequential):
        last = [len(model.modules) - 1]
    elif _runs_as(model, nn.ConcatTable) or _runs_as(model, nn.ParallelTable):
        last = range(len(model.modules))
    elif _runs_as(model, nn.Model):
        sources, _, outputs, _ = wiring_of(model)
        last = set(outputs).difference(*sources)
    else:
        yield from (layer for child in _engine.children(model) for layer in _engine.walk(child))
        return
    for place, part in enumerate(model.modules):
        yield from _feeders(part) if place in last else _engine.walk(part)


def _runs_as(model: nn.Module, kind: type[nn.Module]) -> bool:
    """Whether it has that class's forward pass, which a subclass may have replaced."""
    return all(
        getattr(getattr(model, name), "__func__", None) is getattr(kind, name)
        for name in ("forward", "update_output")
    )


@functools.lru_cache(1024)
def _watched(kind: Any, method: Any) -> Any:
    @functools.wraps(method)
    def watched(self: nn.Module, x: Activity) -> Any:
        recorder = _recorder.get()
        return recorder.run_whole(self, method, x) if recorder else method(self, x)

    return type(kind.__name__, (kind,), {method.__name__: watched, "__module__": kind.__module__})


class OnnxRecorder(Recorder):
    copies_weights = True  # the file is written after the last check that they haven't changed

    def require_supported(self, name: str, generator: Generator | None) -> None:
        if not has_rule(name):
            self.refuse(f"it calls {name}, an op that ONNX lacks")

    def run_whole(self, layer: nn.Module, method: Any, x: Activity) -> Any:
        start = len(self.steps)
        y = layer.output if method in _OPEN_ENDED else method(layer, x)
        if call := (_WHOLE | _OPEN_ENDED)[method](layer, x):
            name, inputs, scalars = call
            output = self.use_of(y).buffer
            # The layer's other steps go when nothing turns out to read their results.
            self.steps[start:] = [step for step in self.steps[start:] if step.outputs[0].buffer is not output]
            self.note(name, [y], inputs, scalars)
        return y

    def run(self, model: nn.Module, x: Activity, feeding: Feeding) -> Trace:
        token = _recorder.set(self)
        try:
            return super().run(model, x, feeding)
        finally:
            _recorder.reset(token)
