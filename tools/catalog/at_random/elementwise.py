"""Layers without parameters that keep their input's shape."""

from ..plan import SUMS, Plan, layer, spec
from .dice import Dice, makes

KEPT: dict[str, list[int]] = {}


@makes("ReLU", "Tanh")
def plain(op: str, dice: Dice) -> Plan:
    return layer("", spec(op), dice.values(*dice.shape()), dice.values(*dice.shape()), tolerance=SUMS)
