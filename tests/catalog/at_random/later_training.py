"""The update rule and the validation method that BigDL 2 added."""

import numpy as np

from .. import updates
from ..plan import Plan, spec, values
from .dice import Dice, makes, some

KEPT: dict[str, list[int]] = {}

_LATER = "BigDL 0.13.0 lacks this class"


@makes("AdamWeightDecay")
def adam_weight_decay(op: str, dice: Dice) -> Plan:
    arguments = some(dice, beta1=dice.number(0, 0.875), beta2=dice.number(0.125, 0.875))
    arguments |= some(dice, epsilon=dice.pick(1e-3, 2.0), weight_decay=dice.number(0, 1))
    arguments |= some(dice, warmup_portion=dice.number(0, 1), schedule=dice.pick("constant", "cosine"))
    total = dice.between(1, 8) if dice.flag(0.8) else -1
    rule, size = spec(op, lr=dice.number(0.125, 1), total=total, **arguments), dice.length()
    gradients = [dice.values(size) for _ in range(dice.between(3, 6))]
    return updates.update("", rule, dice.values(size), gradients, defined=_LATER)


@makes("AUC")
def area_under_curve(op: str, dice: Dice) -> Plan:
    count, outputs = dice.between(2, 12), dice.size()
    scores = values([[dice.pick(-1, 0.25, 0.5, 3) for _ in range(outputs)] for _ in range(count)])
    labels = np.array([[dice.flag() for _ in range(outputs)] for _ in range(count)], float)
    labels[:2, 0] = 0, 1  # one output must have both
    return updates.validation("", spec(op), scores, labels, dice.between(1, 6), defined=_LATER)
