"""A model at a glance."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from bigdl_lite._core import shapes
from bigdl_lite._engine.labels import label
from bigdl_lite._engine.state import parameters_of, walk
from bigdl_lite._engine.tables import Activity
from bigdl_lite._engine.weights import Trained, trainable, trained
from bigdl_lite._inference.prediction import Module, Prediction, discarded

_RUNS = 3  # a layer's quickest counts, since the first also takes memory
_WIDEST_LABEL = 72


class Row(NamedTuple):
    """One use of a layer. `share` is its part of all the rows' time."""

    layer: Module
    output_shape: Any
    parameters: int
    share: float


@dataclass(frozen=True, repr=False)
class Summary:
    """`rows` are in running order. The totals count shared and tied weights once."""

    rows: list[Row]
    parameters: int
    trainable_parameters: int
    seconds: float

    def __repr__(self) -> str:
        cells = [("layer", "output", "parameters", "time")]
        for row in self.rows:
            name = label(row.layer)
            name = name if len(name) <= _WIDEST_LABEL else f"{name[: _WIDEST_LABEL - 4]}...)"
            cells.append((name, str(row.output_shape), f"{row.parameters:,}", f"{row.share:.1%}"))
        a, b, c, d = (max(map(len, column)) for column in zip(*cells, strict=True))
        lines = [
            f"{name:{a}}  {shape:{b}}  {count:>{c}}  {share:>{d}}" for name, shape, count, share in cells
        ]
        counts = f"{self.parameters:,} parameters, of which {self.trainable_parameters:,} train"
        return "\n".join([*lines, f"{counts}; {self.seconds * 1e3:.3g} ms"])


class _Timing(Prediction):
    def __init__(self) -> None:
        super().__init__(())
        self.uses: list[tuple[Module, Any, float]] = []
        self.containers: set[Module] = set()  # their children's rows count the parameters
        self.is_timing = False

    def _timed(self, run: Callable[[], Activity], module: Module, lists_children: bool) -> Activity:
        if self.is_timing:
            return run()
        self.is_timing, earlier, started = not lists_children, len(self.uses), time.perf_counter()
        output = run()
        seconds = time.perf_counter() - started - sum(each for *_, each in self.uses[earlier:])
        if not lists_children or module._joins_outputs:
            self.uses.append((module, shapes(output), seconds))
        if lists_children:
            self.containers.add(module)
        self.is_timing = False
        return output

    def forward_ours(self, module: Module, x: Activity) -> Activity:
        return self._timed(partial(super().forward_ours, module, x), module, module._lists_children)

    def forward_users(self, module: Module, x: Activity, is_whole_model: bool) -> Activity:
        return self._timed(partial(super().forward_users, module, x, is_whole_model), module, False)


def _count(wholes: list[Trained]) -> int:
    return sum(each.value.n_element() for each in wholes)


def _all_parameters(module: Module) -> int:
    return _count(trained(parameters_of(walk(module))))


def summarize(model: Module, example: Any) -> Summary:
    runs = [_Timing() for _ in range(_RUNS)]
    for timing in runs:
        timing.run(model, example, discarded)
    times = [min(seconds for *_, seconds in uses) for uses in zip(*(run.uses for run in runs), strict=True)]
    rows = [
        Row(
            module,
            shape,
            0 if module in runs[0].containers else _all_parameters(module),
            seconds / sum(times),
        )
        for (module, shape, _), seconds in zip(runs[0].uses, times, strict=True)
    ]
    return Summary(rows, _all_parameters(model), _count(trainable(model)), sum(times))
