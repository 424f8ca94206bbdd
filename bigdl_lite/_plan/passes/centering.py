"""Keeps a batch norm's mean out of any folding, ours or an ONNX runtime's, where it would cancel."""

from dataclasses import replace
from operator import itemgetter

import numpy as np

from bigdl_lite._plan.trace import Buffer, BufferView, Step, Trace

# Folding rounds a shift apart from what it cancels, so the error grows with its size beside the result's.
LARGEST_FOLDED = 64


def subtract_means_first(trace: Trace) -> Trace:
    """A batch norm whose mean dwarfs its deviation becomes two steps, with the same bits."""
    factor_steps: dict[Buffer, Step] = {}
    steps: list[Step] = []
    for step in trace.steps:
        if step.op == "batch_norm_factors":
            factor_steps[step.named["factor"].buffer] = step
        if step.op != "batch_norm":
            steps.append(step)
            continue
        y, x, mean, factor, bias = itemgetter("y", "x", "mean", "factor", "bias")(step.named)
        if _is_near_zero(mean, factor_steps.get(factor.buffer)):
            steps.append(step)
            continue
        centered = BufferView.contiguous(Buffer(y.size * y.dtype.itemsize), y.dtype, y.shape)
        steps.append(step._replace(op="sub", outputs=[centered], inputs=[x, mean]))
        steps.append(step._replace(op="scale_shift", inputs=[centered, factor, bias]))
    return replace(trace, steps=steps)


def _is_near_zero(mean: BufferView, factors: Step | None) -> bool:
    """Whether each channel's mean is known to be within a few deviations of 0."""
    if not (factors and mean.is_known() and factors.named["variance"].is_known()):
        return False
    variance, eps = factors.named["variance"].values().ravel(), factors.named["eps"]
    with np.errstate(all="ignore"):
        return bool((abs(mean.values().ravel()) <= LARGEST_FOLDED * np.sqrt(variance + eps)).all())
