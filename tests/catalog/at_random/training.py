"""Update rules, schedules, triggers, validation methods and initialisers."""

from dataclasses import replace
from typing import Any

import numpy as np

from .. import updates
from ..layers import linear
from ..plan import EXACT, FLOAT32, FLOATS, SUMS, Draw, Json, Plan, indices, spec, values
from ..updates import AS_FLOAT32, FLOAT64, ITERATED
from .dice import Dice, makes, some

KEPT: dict[str, list[int]] = {"LBFGS": [21], "SequentialSchedule": [5, 11, 35]}

_SIMPLE_SCHEDULES = "Default", "Poly", "Step", "MultiStep", "Exponential", "Warmup", "Plateau"
_SIMPLE_TRIGGERS = "MaxEpoch", "MaxIteration", "MaxScore", "MinLoss", "EveryEpoch", "SeveralIteration"
_RANKS = {"DEFAULT": 3, "ONE_D": 1, "IN_OUT": 2, "OUT_IN": 2, "IN_OUT_KW_KH": 4, "OUT_IN_KW_KH": 4}
_RANKS |= dict.fromkeys(("GP_IN_OUT_KW_KH", "GP_OUT_IN_KW_KH", "OUT_IN_KT_KH_KW", "GP_KH_KW_IN_OUT"), 5)


def _numbers(dice: Dice, *shape: int, low: float = -2, high: float = 2) -> Any:
    """They often tie, and none is -0, which BigDL ranks below 0."""
    return values([dice.number(low, high) for _ in range(int(np.prod(shape)))]).reshape(shape)


def _in_float32(dice: Dice, plan: Plan) -> Plan:
    """For what BigDL computes in float32, whatever the type."""
    dtype = dice.pick(*FLOATS)
    return replace(plan, dtypes=(dtype,), tolerance=SUMS if dtype == "float32" else AS_FLOAT32)


def _descent(dice: Dice, rule: Json, size: int) -> Plan:
    gradients = [dice.values(size) if dice.flag(0.85) else np.zeros(size) for _ in range(dice.between(1, 6))]
    corrected = updates.ZERO_EPSILON if rule["args"].get("epsilon") == 0 else None
    return updates.update("", rule, dice.values(size), gradients, corrected=corrected)


@makes("SGD")
def sgd(op: str, dice: Dice) -> Plan:
    size = dice.length()
    arguments = some(dice, learningrate=dice.number(0, 1), learningrate_decay=dice.number(0, 2))
    arguments |= some(dice, momentum=dice.number(0, 1.25), dampening=dice.number(-0.5, 1.5))
    if arguments.get("momentum") and dice.flag(0.3):
        arguments |= {"nesterov": True, "dampening": 0.0}
    arguments |= some(dice, learningrates=_numbers(dice, size, low=0))
    decays = {"weightdecay": dice.number(0, 1)}, {"weightdecays": _numbers(dice, size, low=0, high=1)}
    return _descent(dice, spec(op, **arguments, **dice.pick({}, *decays)), size)


@makes("Adagrad", "Adam", "ParallelAdam", "Adamax", "RMSprop", "Adadelta", "Ftrl")
def adaptive(op: str, dice: Dice) -> Plan:
    rate, decay = {"learningrate": dice.number(0, 1)}, {"learningrate_decay": dice.number(0, 2)}
    epsilon = {"epsilon": dice.pick(0.0, 1e-12, 1e-3, 2.0)}
    betas = {"beta1": dice.number(0, 0.875), "beta2": dice.number(0.125, 0.875)}
    strengths = {
        f"{name}_regularization_strength": dice.number(0, 1) for name in ("l1", "l2", "l2_shrinkage")
    }
    arguments: dict[str, Any] = {
        "Adagrad": rate | decay | {"weightdecay": dice.number(0, 1)},
        "Adam": rate | decay | betas | epsilon,
        "ParallelAdam": rate | decay | betas | epsilon | {"parallel_num": dice.between(1, 4)},
        "Adamax": rate | betas | epsilon | {"beta2": dice.number(0.125, 1)},
        "RMSprop": rate | decay | epsilon | {"decayrate": dice.number(0, 0.875)},
        "Adadelta": {"decayrate": dice.number(0, 1), "epsilon": dice.pick(1e-12, 1e-3, 2.0)},
        "Ftrl": strengths
        | {"learningrate": dice.number(0.125, 2), "learningrate_power": dice.number(-1.5, 0)}
        | {"initial_accumulator_value": dice.number(0, 1)},
    }
    return _descent(dice, spec(op, **some(dice, **arguments[op])), dice.length())


@makes("LBFGS")
def lbfgs(op: str, dice: Dice) -> Plan:
    """In float64 alone, since rounding decides when it stops."""
    arguments = some(
        dice,
        max_eval=dice.number(0, 6),
        tolfun=dice.pick(1e-3, 0.25, 2.0),
        tolx=dice.pick(1e-4, 0.01, 0.3),  # no rate, which is the first move's size: rounding would decide
        ncorrection=dice.size(),
        learningrate=dice.number(0, 1.25),
    )
    rule = spec(op, max_iter=dice.between(1, 6), **arguments)
    inputs, outputs = dice.length(), dice.size()
    batch = Draw((inputs + 4, inputs)), Draw((inputs + 4, outputs))
    plan = updates.fitting("", linear(inputs, outputs), rule, *[batch] * dice.between(1, 2))
    request = plan.request | {"reevaluates": dice.flag(0.7)}
    return replace(plan, request=request, tolerance=ITERATED, dtypes=FLOAT64)


def _schedule(op: str, dice: Dice) -> Json:
    arguments: dict[str, dict[str, Any]] = {
        "Default": {},
        "Poly": {"power": dice.number(0, 3), "max_iteration": dice.between(1, 12)},
        "Step": {"step_size": dice.size(), "gamma": dice.number(0, 1.25)},
        "MultiStep": {
            "step_sizes": sorted(dice.between(0, 8) for _ in range(dice.size())),
            "gamma": dice.number(0, 1.25),
        },
        "Exponential": {"decay_step": dice.size(), "decay_rate": dice.number(0, 1.25)}
        | some(dice, stair_case=dice.flag()),
        "Warmup": {"delta": dice.number(0, 1)},
        "Plateau": {"monitor": dice.pick("Loss", "score"), "factor": dice.number(0, 0.875)}
        | {"patience": dice.between(0, 2)}
        | some(dice, mode=dice.pick("min", "max"), epsilon=dice.number(0, 0.5))
        | some(dice, cooldown=dice.between(0, 3), min_lr=dice.number(0, 0.5)),
    }
    return spec(op, **arguments[op])


@makes(*_SIMPLE_SCHEDULES, "SequentialSchedule")
def scheduled(op: str, dice: Dice) -> Plan:
    steps, per_epoch, corrected = dice.between(4, 16), dice.size(), None
    if op == "SequentialSchedule":
        parts = [
            (_schedule(dice.pick(*_SIMPLE_SCHEDULES), dice), dice.between(0, 6)) for _ in range(dice.size())
        ]
        schedule, start, first_step = updates.in_turn(per_epoch, *parts), 0, 0
        for part, length in parts:
            if part["op"] == "Plateau" and first_step // per_epoch != start // per_epoch:
                corrected = updates.LATE_PLATEAU
            start, first_step = start + length, max(start + length, first_step) + 1
        if any(part["op"] == "Plateau" for part, _ in parts[:-1]):
            corrected = updates.ENDLESS_PLATEAU
        steps = min(steps, start + 1)
    else:
        schedule = _schedule(op, dice)
    ends = [None if step % per_epoch else dice.number(-1, 1) for step in range(1, steps + 1)]
    decay = (
        some(dice, learningrate_decay=dice.number(0, 2)) if op in ("Default", "SequentialSchedule") else {}
    )
    plan = updates.scheduled("", schedule, ends, learningrate=dice.number(0, 2), **decay)
    return replace(plan, corrected=corrected)


def _trigger(op: str, dice: Dice) -> Json:
    arguments: dict[str, dict[str, Any]] = {
        "MaxEpoch": {"max_epoch": dice.between(0, 3)},
        "MaxIteration": {"max": dice.between(0, 6)},
        "MaxScore": {"max": dice.number(0, 0.5)},
        "MinLoss": {"min": dice.number(0, 0.5)},
        "EveryEpoch": {},
        "SeveralIteration": {"interval": dice.size()},
    }
    return spec(op, **arguments[op])


@makes(*_SIMPLE_TRIGGERS, "TriggerAnd", "TriggerOr")
def trigger(op: str, dice: Dice) -> Plan:
    per_epoch = dice.size()
    states = [
        {"steps": steps, "epochs": steps // per_epoch, "samples": steps % per_epoch}
        | {"loss": dice.number(0, 0.5), "score": dice.number(0, 0.5)}
        for steps in range(1, 9)
    ]
    if op in _SIMPLE_TRIGGERS:
        made = _trigger(op, dice)
    else:
        made = {
            "op": op,
            "triggers": [_trigger(dice.pick(*_SIMPLE_TRIGGERS[:4]), dice) for _ in range(dice.size())],
        }
    corrected = {
        "SeveralIteration": "BigDL fires a step early",
        "EveryEpoch": "BigDL misses the end of a first epoch of one step" if per_epoch == 1 else None,
    }
    request = {"kind": "trigger", "trigger": made, "states": states}
    return Plan("", request, EXACT, FLOAT32, corrected.get(op))


@makes("Top1Accuracy", "Top5Accuracy", "Loss", "MAE", "MeanAveragePrecision")
def classification(op: str, dice: Dice) -> Plan:
    count, batch_size = dice.between(1, 12), dice.between(1, 6)
    classes = dice.length(5 if op == "Top5Accuracy" else 1)
    method, corrected = spec(op), None
    scores = _numbers(dice, count, classes, low=0, high=dice.pick(0.25, 2))
    labels = indices(*dice.pick((count,), (count, 1)), highest=classes)
    if op == "MeanAveragePrecision":
        method = spec(op, k=dice.between(1, 14), classes=max(classes - dice.flag(0.2), 1))
        labels = replace(labels, low=0, high=method["args"]["classes"] - 1)
        corrected = updates.ALL_ALIKE if (scores == scores[0]).all(axis=0).any() else None
    elif op == "Top1Accuracy" and classes == 1:
        labels = replace(labels, low=0)
    elif op == "Loss" and dice.flag():
        method = spec(op, cri=dice.pick(spec("MSECriterion"), spec("AbsCriterion", size_average=False)))
        labels = dice.values(count, classes)
    elif op == "MAE":
        corrected = (
            updates.REGRESSION if classes == 1 else updates.UNEVEN_BATCHES if count % batch_size else None
        )
    return _in_float32(dice, updates.validation("", method, scores, labels, batch_size, corrected=corrected))


@makes("HitRatio", "NDCG")
def ranking(op: str, dice: Dice) -> Plan:
    size, count = dice.length(), dice.size()
    scores = _numbers(dice, count, size, low=0, high=dice.pick(0.25, 2))
    labels = np.eye(size)[[dice.between(0, size - 1) for _ in range(count)]]
    corrected = updates.LAST_ITEM if (scores[:, -1] > scores[labels == 1]).any() else None
    if not corrected and (scores == scores[labels == 1][:, None]).sum() > count:
        corrected = updates.WON_TIE
    method, shape = spec(op, k=dice.between(1, size + 1), neg_num=size - 1), dice.pick((-1,), (-1, 1))
    plan = updates.validation(
        "", method, scores.reshape(shape), labels.reshape(shape), size, corrected=corrected
    )
    return _in_float32(dice, plan)


@makes("Zeros", "Ones", "ConstInitMethod", "RandomUniform", "RandomNormal", "Xavier", "MsraFiller")
def initializer(op: str, dice: Dice) -> Plan:
    arguments: dict[str, dict[str, Any]] = {
        "ConstInitMethod": {"value": dice.number()},
        "RandomUniform": {"upper": dice.number(), "lower": dice.number()} if dice.flag() else {},
        "RandomNormal": {"mean": dice.number(), "stdv": dice.number(0, 2)},
        "MsraFiller": some(dice, varianceNormAverage=dice.flag()),
    }
    variable_format = dice.pick(*_RANKS)
    rank = _RANKS[variable_format] + dice.flag(0.2)
    plan = updates.initializer("", spec(op, **arguments.get(op, {})), dice.shape(rank, rank), variable_format)
    return replace(plan, request=plan.request | {"seed": dice.between(0, 2**31)})


@makes("BilinearFiller")
def bilinear(op: str, dice: Dice) -> Plan:
    size = dice.length()
    shape = dice.between(1, 2), dice.size(), dice.between(1, 2), size, size
    return _in_float32(dice, updates.initializer("", spec(op), shape, "GP_IN_OUT_KW_KH"))
