"""Write the manual's lists of classes from their signatures and docstrings.

python tools/layer_table.py
"""

from __future__ import annotations

import importlib
import inspect
import pkgutil
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from bigdl_lite import nn, optim

ROOT = Path(__file__).parents[1]
_MARK = "<!-- `python tools/layer_table.py` writes the rest of this page from the docstrings. -->\n"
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


def _arguments(made: Any) -> str:
    parameters = [p for p in inspect.signature(made).parameters.values() if p.name != "dtype"]
    return ", ".join(str(p.replace(annotation=p.empty)) for p in parameters)


def _summary(made: Any) -> str:
    """The docstring's first line, escaped so that Markdown leaves its formula alone."""
    line = (inspect.getdoc(made) or "").partition("\n")[0]
    return _CODE_OR_MARKUP.sub(lambda match: match[1] or "\\" + match[0], line).replace("|", r"\|")


def _table(classes: dict[str, Any], note: Callable[[str], str] = lambda name: "") -> str:
    rows = [
        f"| `{name}({_arguments(made)})` | {_summary(made)}{note(name)} |\n" for name, made in classes.items()
    ]
    return "| class | what it does |\n|---|---|\n" + "".join(rows)


def _family(kind: str, made: type) -> str:
    """Layers are many, so they are grouped by their file."""
    return made.__module__.rpartition(".")[2].replace("_", " ").capitalize() if kind == "Layers" else ""


def _torch_style() -> Iterator[str]:
    kinds: dict[str, dict[str, dict[str, type]]] = defaultdict(lambda: defaultdict(dict))
    for name, (kind, made) in supported().items():
        kinds[kind][_family(kind, made)][name] = made
    for name in sorted({*optim.triggers.__all__} - {"Trigger", "TrainingState"}):
        kinds["Triggers"][""][name] = getattr(optim, name)
    for name, made in inspect.getmembers(optim, inspect.isclass):
        if optim.ValidationMethod in made.__mro__[1:]:
            kinds["Validation methods"][""][name] = made
    for kind, families in kinds.items():
        yield f"## {kind}\n"
        for family, classes in sorted(families.items()):
            if family:
                yield f"### {family}\n"
            yield _table(classes)


def _keras_style() -> Iterator[str]:
    new, old = map(importlib.import_module, ["bigdl.dllib.keras.layers", "bigdl.nn.keras.layer"])

    def note(name: str) -> str:
        others = [other for other, made in vars(new).items() if made is vars(new)[name] and other != name]
        return "".join(f" Also named `{other}`." for other in others) + " Only in 2.x." * (
            name not in vars(old)
        )

    yield "### In the package itself\n"
    yield _table({name: vars(new)[name] for name in ("Input", "InputLayer", "Merge", "merge")}, note)
    for submodule in pkgutil.iter_modules(new.__path__):
        members = inspect.getmembers(importlib.import_module(f"{new.__name__}.{submodule.name}"), callable)
        yield f"### {submodule.name}\n"
        yield _table({name: made for name, made in members if made.__name__ == name}, note)


def pages() -> dict[Path, str]:
    """The text that each page should have."""
    lists = {ROOT / "docs/classes.md": _torch_style(), ROOT / "docs/keras-layers.md": _keras_style()}
    return {
        page: "\n".join([page.read_text(encoding="utf-8").partition(_MARK)[0] + _MARK, *parts])
        for page, parts in lists.items()
    }


if __name__ == "__main__":
    sys.path.insert(0, str(ROOT / "compat"))
    for page, text in pages().items():
        page.write_text(text, encoding="utf-8")
