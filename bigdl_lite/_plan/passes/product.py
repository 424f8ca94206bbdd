"""A convolution or a Linear with constant weights, while it takes over what follows it."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bigdl_lite._plan.passes.centering import LARGEST_FOLDED
from bigdl_lite._plan.trace import Buffer, BufferView, Constant, Constants, Step

_PANEL_BYTES = 64  # see csrc/kernels/gemm/panels.h
_FEWEST_FILTERS = 13  # with fewer, vectors along the pixels are quicker
_POINTWISE = [1.0, 1.0, 0.0, 0.0] * 2


def _expanded(view: BufferView, before: int, after: int = 0) -> BufferView:
    """The view with so many further dimensions of size 1."""
    return view._replace(
        shape=(*[1] * before, *view.shape, *[1] * after), strides=(*[0] * before, *view.strides, *[1] * after)
    )


@dataclass
class Product:
    original: Step
    y: BufferView  # (N, C, H, W), as x and the addend are
    x: BufferView
    weight: BufferView  # (groups, filters, planes, kernel height, kernel width)
    scale: NDArray[np.float64]
    bias: NDArray[np.float64]
    layers: list[str]
    addend: BufferView | None = None
    rectifies: bool = False

    @staticmethod
    def of(step: Step) -> Product | None:
        if step.op not in ("convolve", "linear"):
            return None
        y, x, weight, bias = itemgetter("y", "x", "weight", "bias")(step.named)
        if not (y.size and weight.is_known() and bias.is_known()):
            return None
        if step.op == "linear":
            y, x, weight = _expanded(y, 0, 2), _expanded(x, 0, 2), _expanded(weight, 1, 2)
        y, x = (_expanded(view, 4 - len(view.shape)) for view in (y, x))
        start = bias.values().astype(np.float64) if bias.size else np.zeros(y.shape[1])
        return Product(step, y, x, weight, np.ones(y.shape[1]), start, [step.layer])

    def sources(self) -> list[BufferView]:
        return [self.x, self.addend] if self.addend else [self.x]

    def scale_and_shift(self, scale: Any, shift: Any) -> bool:
        """It declines a scale that might overflow the weights or lose them, and large terms, which cancel."""
        limit = math.sqrt(np.finfo(self.y.dtype).max)
        with np.errstate(all="ignore"):
            terms = self.bias, self.bias * scale, shift
            scale, bias = self.scale * scale, self.bias * scale + shift
        sizes = abs(scale[scale != 0])
        are_small = all(np.all(abs(term) <= LARGEST_FOLDED) for term in terms)
        if fits := bool(are_small and ((1 / limit < sizes) & (sizes < limit)).all()):
            self.scale, self.bias = scale, bias
        return fits

    def _is_depthwise(self) -> bool:
        return self.weight.shape[1:3] == (1, 1) and self.weight.shape[0] > 1

    def has_epilogue(self) -> bool:
        """Whether its op can add a tensor and apply ReLU as it stores its results."""
        return self._is_depthwise() or self.weight.shape[1] >= _FEWEST_FILTERS

    def as_step(self, constants: Constants) -> Step:
        dtype, (groups, filters, planes, height, width) = self.y.dtype, self.weight.shape
        bias = constants.view_of(self.bias.astype(dtype))
        step = self.original._replace(layer=" + ".join(self.layers))
        if not self.has_epilogue():
            y = step.named["y"]._replace(buffer=self.y.buffer)
            weight = self._stored(constants, step.named["weight"].shape, lambda scaled: scaled)
            return step._replace(outputs=[y], inputs=[step.named["x"], weight, bias])
        if self._is_depthwise():
            op = "convolve_channels"
            weight = self._stored(
                constants, (height, width, groups), lambda scaled: scaled[:, 0, 0].transpose(1, 2, 0)
            )
        else:
            op, line = "convolve_panels", _PANEL_BYTES // dtype.itemsize
            shape = groups, -(-filters // line), height, width, planes, line
            weight = self._stored(constants, shape, lambda scaled: _panels(scaled, line))
        addend = self.addend or BufferView.contiguous(Buffer(0), dtype, (0,))
        windows, reassociates = step.named.get("windows", _POINTWISE), 1.0
        scalars = [*windows, float(self.rectifies), reassociates]
        return step._replace(op=op, outputs=[self.y], inputs=[self.x, weight, bias, addend], scalars=scalars)

    def _stored(
        self, constants: Constants, shape: tuple[int, ...], arrange: Callable[[Any], Any]
    ) -> BufferView:
        weight, scale = self.weight, self.scale.astype(self.y.dtype).reshape(*self.weight.shape[:2], 1, 1, 1)
        nbytes = math.prod(shape) * weight.dtype.itemsize
        made = Constant(nbytes, lambda: np.ascontiguousarray(arrange(weight.values() * scale)))
        constant = constants.setdefault((weight.buffer.constant, *weight[1:], scale.tobytes()), made)
        return BufferView.contiguous(Buffer(nbytes, constant), weight.dtype, shape)


def _panels(weight: NDArray[Any], line: int) -> NDArray[Any]:
    if missing := -weight.shape[1] % line:
        weight = np.pad(weight, [(0, 0), (0, missing), (0, 0), (0, 0), (0, 0)])
    return weight.reshape(len(weight), -1, line, *weight.shape[2:]).transpose(0, 1, 4, 5, 3, 2)
