"""Seeded choices, the list of makers, and what those share."""

import random
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

from ..plan import SUMS, Draw, Json, Plan, evaluating, forward_only, layer, spec, start

_Choice = TypeVar("_Choice")


class Dice:
    def __init__(self, seed: int, longest: int) -> None:
        self._random, self._longest = random.Random(seed), longest

    def _share(self) -> float:
        return self._random.random()  # the one method whose results Python keeps from release to release

    def between(self, low: int, high: int) -> int:
        return low + int(self._share() * (high - low + 1))

    def size(self, least: int = 1) -> int:
        """Small, so that cases stay small."""
        return self.between(least, max(least + 1, 3))

    def length(self, least: int = 1) -> int:
        """For a last dimension. The tests make it long enough to fill vectors."""
        return self.between(least, least + self._longest - 1)

    def number(self, low: float = -2, high: float = 2) -> float:
        """A multiple of 1/8, which both types hold exactly, and which `values` may hit."""
        return self.between(round(8 * low), round(8 * high)) / 8

    def flag(self, chance: float = 0.5) -> bool:
        return self._share() < chance

    def pick(self, *choices: _Choice) -> _Choice:
        return choices[self.between(0, len(choices) - 1)]

    def shape(self, fewest: int = 1, most: int = 4) -> tuple[int, ...]:
        return (*(self.size() for _ in range(self.between(fewest, most) - 1)), self.length())

    def perhaps_batched(self, *sample: int) -> tuple[int, ...]:
        return (self.size(), *sample) if self.flag(0.7) else sample

    def values(self, *shape: int) -> Draw:
        """Now and then whole numbers, which tie with each other and lie on kinks."""
        return Draw(shape, -3, 3, 0 if self.flag(0.25) else 2)


Maker = Callable[[str, Dice], Plan]
MAKERS: dict[str, Maker] = {}


def makes(*ops: str) -> Callable[[Maker], Maker]:
    def register(maker: Maker) -> Maker:
        MAKERS.update(dict.fromkeys(ops, maker))
        return maker

    return register


def some(dice: Dice, **arguments: object) -> Json:
    """Most of these optional arguments, so that defaults are tried too."""
    return {name: value for name, value in arguments.items() if dice.flag(0.7)}


def penalties(dice: Dice, *names: str) -> Json:
    penalty = spec("L1L2Regularizer", l1=dice.number(0, 1), l2=dice.number(0, 1))
    return {name: penalty for name in names if dice.flag(0.25)}


def perhaps_scaled(dice: Dice, module: Json) -> Json:
    return module | dice.pick({}, {}, {"scale_w": 0.5, "scale_b": 2.0}, {"frozen": True})


def trial(
    dice: Dice,
    module: Json,
    x: Any,
    corrected: object = None,
    *,
    backward: object = None,
    again: object = None,
    scaled: object = None,
    **options: Any,
) -> Plan:
    """One step or two, and then perhaps one in evaluation mode. Each draws its input anew.

    The reasons are for bugs of BigDL's that may show anywhere, in backward, in a second call, or with a
    scale. Half the requests avoid one in backward, so that BigDL judges the rest of the layer.
    """
    goes_back = not backward or dice.flag()
    steps = [x if goes_back else forward_only(x)] * dice.between(1, 2) + [evaluating(x)] * dice.flag(0.4)
    reasons = (
        corrected,
        goes_back and backward,
        len(steps) > 1 and again,
        module.keys() - {"op", "args"} and scaled,
    )
    reason = next((each for each in reasons if isinstance(each, str)), None)
    return layer("", module, *steps, seeded=True, tolerance=SUMS, corrected=reason, **options)


def with_start(dice: Dice, plan: Plan, initializes: bool = False) -> Plan:
    """Now and then, the layer's starting weights in place of its steps."""
    if dice.flag(0.8):
        return plan
    methods = [spec("Xavier"), dice.pick(None, spec("RandomUniform"))] if initializes and dice.flag() else []
    return replace(start(plan.request["module"], *methods), dtypes=plan.dtypes)
