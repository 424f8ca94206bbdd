"""Rewrite the table of supported classes in docs/porting.md from the code.

python tools/layer_table.py
"""

from __future__ import annotations

import inspect
import re
from pathlib import Path

from bigdl_lite import nn, optim

PAGE = Path(__file__).parents[1] / "docs" / "porting.md"
_GENERATED = re.compile(r"(<!-- python tools/layer_table.py -->\n).*?(<!-- end -->)", re.DOTALL)
_KINDS: dict[str, type] = {
    "container": nn.Container,
    "layer": nn.Module,
    "criterion": nn.Criterion,
    "initialiser": nn.InitializationMethod,
    "regulariser": optim.L1L2Regularizer,
    "update rule": optim.OptimMethod,
    "schedule": optim.LearningRateSchedule,
}
_BASES = {"Container", "Module", "Criterion", "InitializationMethod", "OptimMethod", "LearningRateSchedule"}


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


def updated(page: str) -> str:
    """The page with a current table."""
    rows = [f"| {kind} | `{name}({_arguments(made)})` |\n" for name, (kind, made) in supported().items()]
    table = "| kind | class |\n|---|---|\n" + "".join(rows)
    page, count = _GENERATED.subn(lambda match: match[1] + table + match[2], page)
    if count != 1:
        raise ValueError(f"{PAGE} should have one place for the table, but has {count}")
    return page


if __name__ == "__main__":
    PAGE.write_text(updated(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
