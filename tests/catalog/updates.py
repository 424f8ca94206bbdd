"""Update rules, schedules, validation methods and initialisers, at their defaults and at their edges."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .layers import linear
from .plan import (
    FLOAT32,
    FORMULA,
    SUMS,
    TRAINING,
    Draw,
    Json,
    Plan,
    Tolerance,
    holding,
    positive,
    signed,
    spec,
    values,
)

FLOAT64 = ("float64",)
AS_FLOAT32 = Tolerance(2**32, 2**31)  # for float64, where BigDL computes in float32 all the same
ITERATED = Tolerance(2**16, 2**16)  # L-BFGS divides by differences of gradients

ZERO_EPSILON = "with an epsilon of 0, BigDL makes NaN of a weight that has had no gradient"
PAST_THE_END = "BigDL throws when the last schedule has had its steps"
LATE_PLATEAU = "in BigDL, a Plateau whose turn begins outside its own first epoch has the rate 0"
ENDLESS_PLATEAU = "in BigDL, a Plateau does not count its steps, so the next schedule never has its turn"
LAST_ITEM = "BigDL never compares the positive item with a group's last"
WON_TIE = "in BigDL the positive item wins a tie, so a constant model is perfect"
ALL_ALIKE = "BigDL ranks scores that are all alike by the order of the samples"
SEVERAL_GROUPS = "BigDL throws unless each batch is exactly one group"
REGRESSION = "BigDL takes the best class in place of the output, which for one output is always 1"
UNEVEN_BATCHES = "BigDL weights a short batch like a full one"
CHANNELS_LAST = "BigDL takes the channels of an NHWC weight for its kernel"


def update(name: str, rule: Json, weights: Any, gradients: list[Any], op: str = "", **options: Any) -> Plan:
    request = {"kind": "update", "op": op or rule["op"], "update": rule}
    return Plan(
        name, request | {"weights": weights, "gradients": gradients}, **{"tolerance": SUMS, **options}
    )


def scheduled(name: str, schedule: Json, ends: Sequence[float | None], **arguments: Any) -> Plan:
    """A step for each of `ends`. Unless None, an epoch ends there, with this loss and half that score."""
    rule = spec("SGD", **{"learningrate": 1.0, **arguments}, leaningrate_schedule=schedule)
    plan = update(name, rule, values([0]), [values([-1])] * len(ends), schedule["op"])
    figures = [None if end is None else {"loss": end, "score": end / 2} for end in ends]
    return replace(plan, request=plan.request | ({"epoch_ends": figures} if any(figures) else {}))


def in_turn(iteration_per_epoch: int, *parts: tuple[Json, int]) -> Json:
    schedules = [schedule | {"max_iteration": steps} for schedule, steps in parts]
    return spec("SequentialSchedule", iteration_per_epoch=iteration_per_epoch) | {"schedules": schedules}


def fitting(name: str, module: Json, rule: Json, *batches: tuple[Any, Any], **options: Any) -> Plan:
    request = {"kind": "network", "op": rule["op"], "seed": 3, "module": module, "update": rule}
    request |= {"criterion": spec("MSECriterion"), "batches": [{"input": x, "target": y} for x, y in batches]}
    return Plan(name, request | ({"reevaluates": True} if rule["op"] == "LBFGS" else {}), **options)


def validation(name: str, method: Json, output: Any, target: Any, batch_size: int, **options: Any) -> Plan:
    request = {"kind": "validation", "op": method["op"], "method": method, "batch_size": batch_size}
    return Plan(name, request | {"output": output, "target": target}, **{"dtypes": FLOAT32, **options})


def initializer(name: str, method: Json, shape: Sequence[int], variable_format: str, **options: Any) -> Plan:
    request = {"kind": "initializer", "op": method["op"], "seed": 1, "initializer": method}
    return Plan(name, request | {"shape": list(shape), "format": variable_format}, **options)


def rules() -> Iterator[Plan]:
    gradients = [values([0.5, -1, 0, 1e-6, 2]), *[signed(5)] * 3]
    rate, betas = {"learningrate": 0.25}, {"beta1": 0.5, "beta2": 0.75, "epsilon": 0.1}
    strengths = {"l1_regularization_strength": 0.75, "l2_regularization_strength": 0.5}
    each = {"learningrates": values([1, 0, 0.5, 2, 0.25]), "weightdecays": values([0.5, 1, 0, 0.125, 2])}
    for name, rule in [
        *(("default", spec(op)) for op in ("Adadelta", "RMSprop", "Adamax", "Ftrl", "ParallelAdam")),
        ("every-argument", spec("Adadelta", decayrate=0.5, epsilon=0.1)),
        ("every-argument", spec("RMSprop", **rate, learningrate_decay=0.5, decayrate=0.75, epsilon=0.1)),
        ("every-argument", spec("Adamax", **rate, **betas)),
        ("every-argument", spec("ParallelAdam", **rate, learningrate_decay=0.5, **betas, parallel_num=2)),
        ("strengths", spec("Ftrl", **rate, **strengths, initial_accumulator_value=0.0)),
        (
            "shrinkage",
            spec("Ftrl", **rate, learningrate_power=-0.75, l2_shrinkage_regularization_strength=0.5),
        ),
        ("constant-rate", spec("Ftrl", **rate, **strengths, learningrate_power=0.0)),
        ("learningrates", spec("SGD", **rate, learningrates=each["learningrates"], weightdecay=0.25)),
        ("weightdecays", spec("SGD", **rate, weightdecays=each["weightdecays"])),
        ("both-with-nesterov", spec("SGD", **rate, **each, momentum=0.5, dampening=0.0, nesterov=True)),
        ("weightdecay-wins", spec("SGD", **rate, **each, momentum=0.5, weightdecay=0.25)),
    ]:
        yield update(name, rule, signed(5), gradients)
    tiny = [values([1e-38, 1e-10, 1e-8])]
    for op in "Adamax", "Adagrad", "RMSprop":
        yield update("tiny-gradients", spec(op, **rate), signed(3), tiny, dtypes=FLOAT64)
    for op in "Adam", "ParallelAdam", "Adamax", "RMSprop":
        yield update("no-epsilon", spec(op, epsilon=0.0), signed(5), gradients, corrected=ZERO_EPSILON)
    crowd = spec("ParallelAdam", parallel_num=8)
    yield update(
        "few-weights", crowd, signed(5), gradients, corrected="BigDL throws if a thread has no weight"
    )
    layers = holding("Sequential", linear(2, 2), spec("Tanh"), linear(2, 1))
    rule = spec("SGD", **rate, learningrates=np.arange(9) / 4, weightdecays=np.arange(9)[::-1] / 8)
    yield fitting("across-layers", layers, rule, *[(signed(3, 2), signed(3, 1))] * 2, tolerance=TRAINING)


def lbfgs() -> Iterator[Plan]:
    batch = signed(8, 3), signed(8, 2)
    exact: Json = {"tolerance": ITERATED, "dtypes": FLOAT64}
    yield fitting("two-batches", linear(), spec("LBFGS", max_iter=3), batch, batch, tolerance=TRAINING)
    limits: dict[str, Json] = {
        "to-the-minimum": {},
        "max_eval": {"max_eval": 4.0},
        "tolfun": {"tolfun": 0.25},
        "tolx": {"tolx": 0.01},
        "ncorrection": {"ncorrection": 2, "max_iter": 6},
    }
    for name, arguments in limits.items():
        yield fitting(name, linear(), spec("LBFGS", **arguments), batch, **exact)
    slow = spec("LBFGS", learningrate=0.25)  # its short moves are nearly parallel
    yield fitting("max_iter", linear(), slow, batch, tolerance=AS_FLOAT32, dtypes=FLOAT64)
    steep = Draw((8, 3), -20, 20), Draw((8, 2), -20, 20)
    yield fitting("short-move", linear(), spec("LBFGS", tolx=0.5, learningrate=0.25), steep, **exact)
    yield fitting("at-the-minimum", linear(), spec("LBFGS", tolfun=50.0), batch, **exact)

    # With the gradients given, and its own last loss again, BigDL makes one iteration a step.
    given: list[tuple[str, Json, list[list[float]]]] = [
        ("given-gradients", {}, [[2, -1], [1, -0.75], [1.5, -1], [0.25, 0.5]]),
        ("first-gradient-below-1", {"learningrate": 0.5}, [[0.25, -0.5], [0.125, -0.25]]),
        ("around-tolfun", {"tolx": 1e-20}, [[4e-6, -5.9e-6], [4e-6, -6e-6 - 1e-12]]),
        ("at-tolfun", {"tolfun": 0.75}, [[0.25, -0.5]]),
        ("at-tolx", {"tolx": 0.25}, [[0.5, 0]]),
        ("around-tolx", {}, [[3.16e-5, 0], [3.17e-5, 0]]),
        ("level-then-steep", {"tolx": 0.25, "learningrate": 0.5}, [[0.25, 0], [-2, 1], [0.125, 0], [-1, 2]]),
        ("around-least-curvature", {}, [[1e-4, 0], [9.901e-5, 0], [9.799e-5, 0]]),
    ]
    for name, arguments, gradients in given:
        yield update(name, spec("LBFGS", **arguments), signed(2), list(map(values, gradients)), **exact)


def schedules() -> Iterator[Plan]:
    steps, warmup = [None] * 8, spec("Warmup", delta=0.25)
    yield scheduled("decay", spec("Default"), steps, learningrate_decay=0.5)
    yield scheduled("from-zero", warmup, steps, learningrate=0.0)
    yield scheduled("ignores-decay", spec("Step", step_size=2, gamma=0.5), steps, learningrate_decay=0.5)
    yield scheduled("power-zero", spec("Poly", power=0.0, max_iteration=3), steps)
    poly, halving = spec("Poly", power=0.5, max_iteration=7), spec("Step", step_size=2, gamma=0.5)
    yield scheduled("warmup-then-poly", in_turn(2, (warmup, 3), (poly, 4)), steps)
    yield scheduled("empty-parts", in_turn(2, (warmup, 0), (warmup, 0), (halving, 7)), steps)
    three = in_turn(3, (halving, 2), (spec("Default"), 2), (warmup, 3))
    yield scheduled("with-decay", three, steps, learningrate_decay=0.5)
    plan = scheduled("past-the-end", in_turn(2, (warmup, 1), (halving, 2)), steps)
    yield replace(plan, corrected=PAST_THE_END)

    def plateau(monitor: str = "Loss", **arguments: Any) -> Json:
        return spec("Plateau", monitor=monitor, **{"factor": 0.5, "patience": 1, **arguments})

    slowly = [1, 1 - 1.01e-4, *[1 - 2e-4] * 23]
    yield replace(scheduled("default", spec("Plateau", monitor="Loss"), slowly), dtypes=FLOAT32)
    yield scheduled("within-epochs", plateau(), [None, 3, None, 3, None, 3, None, 2, 2, 2, 2, 2])
    yield scheduled("max", plateau("score", mode="max", epsilon=0.5), [1, 2, 2, 3, 4, 4, 4, 4])
    yield scheduled("cooldown", plateau(cooldown=2), [3, 3, 3, 3, 3, 3, 2, 2, 2, 2, 2, 2])
    yield scheduled("min_lr", plateau(patience=0, min_lr=0.375), [1] * 5)
    for name, rate in ("near-min_lr", 1.000099), ("not-so-near-min_lr", 1.000101):
        yield scheduled(name, plateau(patience=0, min_lr=1.0), [1] * 3, learningrate=rate)
    two = (warmup, 2), (plateau(patience=0), 5)
    yield scheduled("then-plateau", in_turn(2, *two), [None, 1] * 4)
    plan = scheduled("after-plateau", in_turn(2, *two, (plateau(), 2), (warmup, 9)), [None, 1] * 6)
    yield replace(plan, corrected=ENDLESS_PLATEAU)
    plan = scheduled("late-plateau", in_turn(2, (warmup, 1), (plateau(), 9)), [None, 1] * 5)
    yield replace(plan, corrected=LATE_PLATEAU)


def group(size: int, *ranks: int) -> tuple[Any, Any]:
    """Groups of falling scores, whose positive items have these ranks."""
    return np.tile(np.arange(size, 0.0, -1), len(ranks)), (
        np.arange(1, size + 1) == np.c_[[*ranks]]
    ).ravel() * 1.0


def validations() -> Iterator[Plan]:
    scores, labels = np.tile(np.arange(6.0, 0, -1), (6, 1)), values([1, 2, 5, 6, 1, -1])
    for op in "Top1Accuracy", "Top5Accuracy":
        yield validation("each-rank", spec(op), scores, labels, 4)
    yield validation("tie", spec("Top1Accuracy"), values([[1, 2, 2], [3, 3, 1]]), values([2, 1]), 2)
    chances = values([[0.5], [0.49], [0.9], [0.1], [0.7]])
    yield validation("probabilities", spec("Top1Accuracy"), chances, values([1, 0, 1, 0, 0]), 2)
    yield validation("default", spec("Loss"), Draw((5, 3), -3, 0), values([1, 3, 2, 3, 1]), 3)
    summed = spec("Loss", cri=spec("AbsCriterion", size_average=False))
    yield validation("summed", summed, signed(5, 2), signed(5, 2), 3)

    mae, classes = spec("MAE"), values([1, 3, 2, 4, 4, 1])
    yield validation("classes", mae, signed(6, 4), classes, 3)
    yield validation("short-batch", mae, scores, classes, 5, corrected=UNEVEN_BATCHES)
    for name, width in ("one-output", 1), ("several-outputs", 3):
        yield validation(name, mae, signed(4, width), signed(4, width), 2, corrected=REGRESSION)

    for op in "HitRatio", "NDCG":
        small = spec(op, k=2, neg_num=3)
        yield validation("default", spec(op), *group(101, 10, 11), 101)
        yield validation("each-rank", small, *group(4, 1, 2, 3, 4, 2), 4)
        yield validation("tie", small, values([2, 2, 2, 2]), values([0, 0, 1, 0]), 4, corrected=WON_TIE)
        last = values([3, 2, 1, 4]), values([0, 1, 0, 0])
        yield validation("best-is-last", small, *last, 4, corrected=LAST_ITEM)
        yield validation("groups-across-batches", small, *group(4, 1, 3, 2), 5, corrected=SEVERAL_GROUPS)

    members = values([0, 2, 1, 0, 2, 2, 0, 0, 1, 2])
    for name, k, count in ("top-4", 4, 3), ("all", 20, 3), ("class-without-samples", 6, 4):
        yield validation(
            name, spec("MeanAveragePrecision", k=k, classes=count), signed(10, count), members, 4
        )
    tied = Draw((10, 3), 1, 2, 0)
    yield validation("ties", spec("MeanAveragePrecision", k=5, classes=3), tied, members, 4)
    method = spec("MeanAveragePrecision", k=6, classes=3)
    yield validation("widened", method, positive(10, 3), members, 5, dtypes=FLOAT64, tolerance=AS_FLOAT32)


def initializers() -> Iterator[Plan]:
    for variable_format, shape in {
        "DEFAULT": [2, 3],
        "OUT_IN_KT_KH_KW": [2, 3, 2, 3, 2],
        "GP_KH_KW_IN_OUT": [2, 2, 3, 2, 2],
        "GP_OUT_IN_KW_KH": [2, 2, 3, 2, 2],
        "GP_IN_OUT_KW_KH": [2, 2, 3, 2, 2],
        "OUT_IN_KW_KH": [2, 3, 2, 2],
        "IN_OUT_KW_KH": [2, 3, 2, 2],
        "OUT_IN": [2, 3],
    }.items():
        for name, method in (
            ("average", spec("MsraFiller")),
            ("fan-out", spec("MsraFiller", varianceNormAverage=False)),
        ):
            yield initializer(f"{name}-{variable_format}", method, shape, variable_format, tolerance=FORMULA)
    yield initializer("unequal-channels", spec("Xavier"), [1, 2, 3, 4, 5], "GP_KH_KW_IN_OUT", dtypes=FLOAT32)
    bilinear = spec("BilinearFiller")
    for size in range(1, 7):
        yield initializer(f"size-{size}", bilinear, [1, 2, 1, size, size], "GP_IN_OUT_KW_KH", dtypes=FLOAT32)
    yield initializer("size-4", bilinear, [1, 1, 2, 4, 4], "GP_IN_OUT_KW_KH", dtypes=FLOAT64)
    yield initializer("channels-last", bilinear, [1, 4, 4, 2, 2], "GP_KH_KW_IN_OUT", corrected=CHANNELS_LAST)


def plans() -> Iterator[Plan]:
    for family in rules, lbfgs, schedules, validations, initializers:
        yield from family()
