"""Each layer with weights: frozen, scaled, and with its regularisers where some weights are 0."""

import inspect
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from bigdl_lite import nn
from bigdl_lite.conformance._cases import encode
from bigdl_lite.conformance._reference_port import ReferencePort

from . import bugs
from .example import Example
from .examples import EXAMPLES
from .plan import SUMS, Json, Plan, layer, spec

SCALES = {"scale_w": 0.5, "scale_b": 3.0}
# Mostly layers that hold others, to which BigDL passes neither on.
DEAF = {
    *("TimeDistributed", "Recurrent", "BiRecurrent", "RnnCell", "LSTM", "GRU", "LSTMPeephole"),
    *("ConvLSTMPeephole", "ConvLSTMPeephole3D", "Cosine", "Maxout", "LayerNormalization"),
    *("SpatialSeparableConvolution", "Attention", "FeedForwardNetwork", "Transformer"),
}


def _has_weights(example: Example) -> bool:
    request = {"kind": "layer", "dtype": "float64", "module": encode(example.module, "float64")}
    return bool(ReferencePort().answer(request)["weights"])


WITH_WEIGHTS = [example for example in EXAMPLES if example.name == "example" and _has_weights(example)]


def example_plan(example: Example, name: str, module: Json, rows: int, **options: Any) -> Plan:
    """One training step of a variant of the example, in one type."""
    options |= {"dtypes": example.recorded_types[:1], "corrected": example.corrected, "slack": example.slack}
    options["defined"] = example.defined
    return layer(
        name, module, example.batch(rows), op=example.op, seeded=True, tolerance_grows=True, **options
    )


def penalized(module: Json) -> Json:
    """With another regulariser for each that the layer, its cell or its last child takes."""
    if "cell" in module:
        return module | {"cell": penalized(module["cell"])}
    if "layers" in module:
        return module | {"layers": list(map(penalized, module["layers"]))}
    names = [name for name in inspect.signature(getattr(nn, module["op"])).parameters if "egularizer" in name]
    penalties = {name: spec("L1L2Regularizer", l1=i / 4, l2=1 / 2**i) for i, name in enumerate(names, 1)}
    return module | {"args": module["args"] | penalties} if penalties else module


def of(example: Example, name: str, module: Json, is_deaf: bool, **options: bool) -> Plan:
    reason = example.corrected or (bugs.DEAF_TO_SCALE if is_deaf else None)
    plan = example_plan(example, name, module, 2, tolerance=SUMS, **options)
    return replace(plan, corrected=reason)


def plans() -> Iterator[Plan]:
    for example in WITH_WEIGHTS:
        module, is_deaf = penalized(example.module), example.op in DEAF
        yield of(example, "frozen-penalties", module | {"frozen": True}, is_deaf)
        yield of(
            example, "scales-penalties", module | SCALES, is_deaf or example.op == "VolumetricConvolution"
        )
        if module != example.module:
            yield of(example, "penalties-at-zero", module, False, has_zero_weights=True)
