"""Write docs/classes.md from the classes' signatures and docstrings.

python tools/layer_table.py
"""

from __future__ import annotations

import inspect
import re
from collections import defaultdict
from pathlib import Path

from bigdl_lite import nn, optim

PAGE = Path(__file__).parents[1] / "docs" / "classes.md"
_INTRODUCTION = """\
# Classes

<!-- Written by `python tools/layer_table.py`. Edit the docstrings, not this page. -->

Every class that a model or its training is made of. x is the input and y the output; N counts a batch's
samples, C channels or classes, T steps, and H and W an image's rows and columns. `help(Linear)` gives the
rest: shapes, options and starting weights. Containers, cells, layers and criteria also take `dtype`.

[Layers](layers.md), [Recurrent networks](recurrent.md) and [Training](training.md) have the rules that they
share, and the last lists the triggers and validation methods.
"""
_KINDS: dict[str, type] = {  # a class is of the first kind that fits
    "Containers": nn.Container,
    "Cells": nn.Cell,
    "Layers": nn.Module,
    "Criteria": nn.Criterion,
    "Initialisers": nn.InitializationMethod,
    "Regularisers": optim.L1L2Regularizer,
    "Update rules": optim.OptimMethod,
    "Schedules": optim.LearningRateSchedule,
}
_BASES = {
    "Cell",
    "Container",
    "Module",
    "Criterion",
    "InitializationMethod",
    "OptimMethod",
    "LearningRateSchedule",
}
_CODE_OR_MARKUP = re.compile(r"(`.*?`)|[*<]|(?<=\])\(")


def supported() -> dict[str, tuple[str, type]]:
    """Each public class that a model or its training is made of, by name, with its kind."""
    public = {name: getattr(package, name) for package in (nn, optim) for name in package.__all__}
    found: dict[str, tuple[str, type]] = {}
    for kind, base in _KINDS.items():
        for name, value in sorted(public.items()):
            if name not in _BASES and isinstance(value, type) and issubclass(value, base):
                found.setdefault(name, (kind, value))
    return found


def _arguments(made: type) -> str:
    parameters = [p for p in inspect.signature(made).parameters.values() if p.name != "dtype"]
    return ", ".join(p.name if p.default is p.empty else f"{p.name}={p.default!r}" for p in parameters)


def _summary(made: type) -> str:
    """The docstring's first line, escaped so that Markdown leaves its formula alone."""
    line = (inspect.getdoc(made) or "").partition("\n")[0]
    return _CODE_OR_MARKUP.sub(lambda match: match[1] or "\\" + match[0], line).replace("|", r"\|")


def _family(kind: str, made: type) -> str:
    """Layers are many, so they are grouped by their file."""
    return made.__module__.rpartition(".")[2].replace("_", " ").capitalize() if kind == "Layers" else ""


def page() -> str:
    """The text that the page should have."""
    rows: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for name, (kind, made) in supported().items():
        rows[kind][_family(kind, made)].append(f"| `{name}({_arguments(made)})` | {_summary(made)} |\n")
    parts = [_INTRODUCTION]
    for kind, families in rows.items():
        parts.append(f"## {kind}\n")
        for family, listed in sorted(families.items()):
            if family:
                parts.append(f"### {family}\n")
            parts.append("| class | what it does |\n|---|---|\n" + "".join(listed))
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
