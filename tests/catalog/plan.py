"""A short way to write requests down."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

Json = dict[str, Any]
FLOATS = ("float32", "float64")
FLOAT32, FLOAT64 = ("float32",), ("float64",)
UNSUMMED = "BigDL does not sum a broadcast operand's gradient: it throws, or gives the wrong shape"


class Tolerance(NamedTuple):
    """An allowance, in units of the type's machine epsilon."""

    relative: float
    absolute: float


EXACT = Tolerance(0, 0)  # moves, and single correctly rounded operations
FUNCTION = Tolerance(4, 0)  # one exp, log, pow or tanh
FORMULA = Tolerance(16, 8)  # a few operations on numbers near 1, which may cancel
SUMS = Tolerance(32, 64)  # sums of tens of products, in any order
TRAINING = Tolerance(256, 256)  # several updates of a whole network


@dataclass
class Draw:
    """A tensor of random rounded numbers in [low, high], drawn when the case is recorded."""

    shape: tuple[int, ...]
    low: float = -2
    high: float = 2
    decimals: int = 2


def signed(*shape: int) -> Draw:
    return Draw(shape)


def positive(*shape: int) -> Draw:
    return Draw(shape, 0.25, 2)


def probabilities(*shape: int) -> Draw:
    return Draw(shape, 0.05, 0.95)


def indices(*shape: int, highest: int = 4) -> Draw:
    return Draw(shape, 1, highest, 0)


def values(data: Any) -> Any:
    return np.array(data, float)


@dataclass
class Plan:
    """A request, once for each of `dtypes`. `corrected` says why BigDL's answer is not the expected one."""

    name: str
    request: Json
    tolerance: Tolerance = FORMULA
    dtypes: tuple[str, ...] = FLOATS
    corrected: str | None = None
    slack: float = 0
    """The least tolerance, where BigDL's own rounding or epsilon is coarser than the type."""
    is_random: bool = False
    """Then `corrected` only may apply, and a request that is refused makes no case."""
    tolerance_grows: bool = False
    """With the result's largest element, as it does in every random plan."""
    has_zero_weights: bool = False
    """Whether every third weight is 0, where an L1 penalty has its kink."""
    defined: str | None = None
    """Why BigDL cannot be asked, so that the reference alone gives the answer."""


def spec(op: str, **args: Any) -> Json:
    return {"op": op, "args": args}


def holding(container: Json | str, *layers: Json) -> Json:
    return {**(spec(container) if isinstance(container, str) else container), "layers": list(layers)}


def running(cell: Json, container: Json | str = "Recurrent") -> Json:
    return {**(spec(container) if isinstance(container, str) else container), "cell": cell}


def graph(*nodes: tuple[Any, ...], inputs: int = 1, outputs: tuple[int, ...] = (-1,)) -> Json:
    """A Model. The first `inputs` nodes are Input; each further one is (layer, *indices of its sources)."""
    listed = [spec("Input")] * inputs + [{**layer, "from": list(sources)} for layer, *sources in nodes]
    ends = [index % len(listed) for index in outputs]
    return {"op": "Model", "nodes": listed, "inputs": list(range(inputs)), "outputs": ends}


def weighted(*terms: tuple[Json, float], **args: Any) -> Json:
    return {**spec("ParallelCriterion", **args), "criteria": [{**term, "weight": w} for term, w in terms]}


def forward_only(x: Any) -> Json:
    return {"input": x}


def evaluating(x: Any) -> Json:
    return {"input": x, "training": False}


def layer(name: str, module: Json, *inputs: Any, op: str = "", seeded: bool = False, **options: Any) -> Plan:
    """One step an input: forward and backward, unless it is already a step. Weights are drawn later."""
    steps = [x if isinstance(x, dict) else {"input": x, "grad_output": None} for x in inputs]
    request = {"kind": "layer", "op": op or module["op"], "module": module, "weights": None, "steps": steps}
    return Plan(name, request | ({"seed": 7} if seeded else {}), **options)


def start(module: Json, *init: Json | None, name: str = "seeded-weights", **options: Any) -> Plan:
    """The weights that a layer starts with, after `set_init_method(*init)` if that is given."""
    module = module | ({"init": list(init)} if init else {})
    request = {"kind": "layer", "op": module["op"], "seed": 1, "module": module}
    return Plan(name, request, Tolerance(2, 2), **options)
