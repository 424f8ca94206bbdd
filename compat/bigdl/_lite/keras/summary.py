"""A Keras-style model as a table, laid out as BigDL's is."""

import itertools
from collections.abc import Sequence

from bigdl._lite.helpers import to_list
from bigdl._lite.keras.base import Shapes, shapes_after
from bigdl._lite.layers import bare
from bigdl_lite import _engine, nn


def _counts(module: nn.Module) -> tuple[int, int]:
    """All parameters and the trained ones, each tied one once."""
    everything = _engine.trained(_engine.parameters_of(_engine.walk(module)))
    total, trained = (
        sum(each.value.n_element() for each in part) for part in (everything, _engine.trainable(module))
    )
    return total, trained


def _text(shapes: Shapes) -> str:
    return " ".join(map(_text, shapes)) if isinstance(shapes, list) else str(shapes).replace(",)", ")")


def summary_of(graph: nn.Model, input_shapes: Shapes, width: int, positions: Sequence[float]) -> str:
    widths = [int((right - left) * width) for left, right in itertools.pairwise([0, *positions])]
    if len(widths) != 4 or min(widths) < 1:
        raise ValueError(f"positions must be four shares of the line, which ascend, not {positions}")

    def row(*cells: object) -> str:
        line = ""
        for cell, end in zip(cells, itertools.accumulate(widths), strict=True):
            line = f"{line}{' ' * bool(line)}{cell}"[:end].ljust(end)
        return line

    lines = [
        "Model Summary:",
        "-" * width,
        row("Layer (type)", "Output Shape", "Param #", "Connected to"),
        "=" * width,
    ]
    shapes = dict(
        zip(graph.inputs, to_list(input_shapes) if len(graph.inputs) > 1 else [input_shapes], strict=True)
    )
    for node in graph.nodes:
        module, origin = node.module, _engine.settings(node.module).keras
        given = bare([shapes[source] for source in node.inputs]) if node.inputs else shapes.get(node, [])
        shapes[node] = shapes_after(module, given)
        title = f"{module.name()} ({origin.kind if origin else type(module).__name__})"
        first, *others = [source.module.name() for source in node.inputs] or [""]
        lines += [row(title, _text(shapes[node]), _counts(module)[0], first)]
        lines += [*(row("", "", "", name) for name in others), "_" * width]
    total, trained = _counts(graph)
    lines += [f"Total params: {total:,}", f"Trainable params: {trained:,}"]
    return "\n".join([*lines, f"Non-trainable params: {total - trained:,}", "-" * width])
