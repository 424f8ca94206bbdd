"""Limits on the gradients, applied just before each update."""

import math
from collections.abc import Sequence

from bigdl_lite import _ops
from bigdl_lite._core import Tensor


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
