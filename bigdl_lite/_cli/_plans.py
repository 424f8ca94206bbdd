"""What the commands share for exported files."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

import bigdl_lite

if TYPE_CHECKING:
    from bigdl_lite import Predictor
    from bigdl_lite.formats._onnx.export import Exported


def open_if_plan(path: str, weights: str | None) -> Predictor | None:
    """None for a file of any other kind."""
    if not os.path.isfile(path):
        return None
    with open(path, "rb") as file:
        if file.read(8) != b"BDLMODEL":
            return None
    if weights:
        raise ValueError(f"{path} is an exported model, which holds its weights: leave out --weights")
    predictor: Predictor = bigdl_lite.Predictor.load(path)
    return predictor


def has_fixed_shape(predictor: Predictor | Exported) -> bool:
    return predictor.inputs[0].shape[:1] != (None,)


def describe_signature(predictor: Predictor | Exported, with_names: bool) -> Iterator[str]:
    for kind, specs in ("input", predictor.inputs), ("output", predictor.outputs):
        for index, spec in enumerate(specs):
            name = f', named "{spec.name}"' if with_names else ""
            yield f"{kind} {index}: {spec}{name}"
    if has_fixed_shape(predictor):
        yield "the shape is fixed: " + getattr(
            predictor, "why_fixed", "the model does not treat the first dimension as independent rows"
        )
