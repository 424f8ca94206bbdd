"""Requests with random arguments and shapes, for every class. Each file here has a family's makers.

A maker should reach the edges: sizes of 1, no batch, padding wider than the kernel, negative dimensions, ties
and kinks. It sets `corrected` only where a known bug of BigDL's may show.
"""

import importlib
import pkgutil
import zlib
from collections.abc import Iterator
from dataclasses import replace

from ..plan import Plan
from .dice import MAKERS, Dice

__all__ = ["FAMILIES", "MAKERS", "plan_for", "plans"]

FAMILIES = [found.name for found in pkgutil.iter_modules(__path__) if found.name != "dice"]
_MODULES = {family: importlib.import_module(f"{__name__}.{family}") for family in FAMILIES}
_RECORDED_SEEDS = range(4)


def plan_for(op: str, seed: int, longest: int = 5) -> Plan:
    """Odd seeds are float64, if BigDL has that."""
    plan = MAKERS[op](op, Dice(zlib.crc32(f"{op}/{seed}".encode()), longest))
    dtype = plan.dtypes[seed % len(plan.dtypes)]
    return replace(
        plan, name=f"random-{seed}", request=plan.request | {"op": op}, dtypes=(dtype,), is_random=True
    )


def plans(family: str) -> Iterator[Plan]:
    """The first few of each class, and the family's `KEPT`, which have shown a fault, real or planted."""
    module = _MODULES[family]
    for op in (op for op, maker in MAKERS.items() if maker.__module__ == module.__name__):
        for seed in sorted({*_RECORDED_SEEDS, *module.KEPT.get(op, ())}):
            yield plan_for(op, seed)
