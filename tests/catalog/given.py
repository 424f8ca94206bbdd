"""Starting values that a constructor is given: `init_weight`, `init_bias` and those of their gradients."""

import inspect
from collections.abc import Iterator
from dataclasses import replace

from bigdl_lite import nn
from bigdl_lite.conformance._cases import encode
from bigdl_lite.conformance._reference_port import ReferencePort

from .example import Example
from .plan import SUMS, Draw, Json, Plan, holding, spec, start
from .scaled import WITH_WEIGHTS, example_plan


def given(module: Json, *names: str) -> Json:
    """Whole numbers, since BigDL's Python API rounds them to float32."""
    request = {"kind": "layer", "dtype": "float64", "module": encode(module, "float64")}
    weight, bias = (
        Draw(tuple(each["shape"]), -9, 9, 0) for each in ReferencePort().answer(request)["weights"]
    )
    return module | {"args": module["args"] | {name: bias if "bias" in name else weight for name in names}}


def _throws(op: str, *names: str) -> str | None:
    if op == "Maxout":
        return "BigDL's Python class cannot pass starting values on"
    return "BigDL throws on an init_bias" if op == "TemporalConvolution" and "init_bias" in names else None


def of(example: Example) -> Iterator[Plan]:
    op, takes = example.op, inspect.signature(getattr(nn, example.op)).parameters
    if "init_weight" not in takes:
        return
    module = example.module if example.module["op"] == op else example.module["layers"][-1]
    choices = {"weights": ["init_weight", "init_bias"], "weight": ["init_weight"], "bias": ["init_bias"]}
    for name, names in choices.items():
        # A second layer shows how much of the stream the first took. The reference's batch norm always draws.
        after = [] if "BatchNorm" in op else [spec("Add", input_size=2)]
        plan = start(holding("Sequential", given(module, *names), *after), dtypes=example.recorded_types[:1])
        yield replace(
            plan, name=f"given-{name}", request=plan.request | {"op": op}, corrected=_throws(op, *names)
        )
    if "init_grad_weight" in takes and module is example.module:
        module = given(module, "init_grad_weight", "init_grad_bias")
        yield example_plan(example, "given-gradients", module, 2, tolerance=SUMS)


def plans() -> Iterator[Plan]:
    for example in WITH_WEIGHTS:
        yield from of(example)
    linear = given(spec("Linear", input_size=3, output_size=2), "init_weight")
    yield start(linear, spec("Xavier"), spec("Ones"), name="given-weight-stays")
