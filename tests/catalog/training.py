"""Criteria, update rules, and whole networks through several steps."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from .convolution import average_pool, conv, full_conv, max_pool, temporal
from .layers import L2, linear
from .plan import (
    SUMS,
    TRAINING,
    Draw,
    Json,
    Plan,
    graph,
    holding,
    probabilities,
    signed,
    spec,
    values,
    weighted,
)


def criterion(name: str, loss: Json, x: Any, target: Any, **options: Any) -> Plan:
    request = {"kind": "criterion", "op": loss["op"], "criterion": loss, "input": x, "target": target}
    return Plan(name, request, SUMS, **options)


def classification() -> Iterator[Plan]:
    scores, labels, weights = Draw((4, 3), -3, 0), values([1, 3, 2, 3]), values([0.5, 2, 1.25])
    for op in "ClassNLLCriterion", "CrossEntropyCriterion":
        yield criterion("batch", spec(op), scores, labels)
        yield criterion("single", spec(op), Draw((3,), -3, 0), values([2]))
        yield criterion("single-weights", spec(op, weights=weights), Draw((3,), -3, 0), values([2]))
        yield criterion("column-of-labels", spec(op), scores, labels.reshape(4, 1))
        yield criterion("summed", spec(op, size_average=False), scores, labels)
        yield criterion("weights", spec(op, weights=weights), scores, labels)
        yield criterion("summed-weights", spec(op, weights=weights, size_average=False), scores, labels)
        yield criterion("padding", spec(op), scores, values([1, -1, 2, -1]))
        yield criterion("only-padding", spec(op), Draw((2, 3), -3, 0), values([-1, -1]))
    of_probabilities = spec("ClassNLLCriterion", logProbAsInput=False)
    yield criterion("probabilities", of_probabilities, probabilities(4, 3), labels)
    yield criterion("probability-zero", of_probabilities, values([[0, 1], [0, 1]]), values([1, 2]))


def regression() -> Iterator[Plan]:
    for name, shape in ("batch", (2, 3)), ("single", (3,)):
        x, p = signed(*shape), probabilities(*shape)
        yield criterion(name, spec("MSECriterion"), x, x)
        yield criterion(name, spec("GaussianCriterion"), [x, x], x)
        for suffix, args in ("", {}), ("-summed", {"size_average": False}):
            yield criterion(name + suffix, spec("AbsCriterion", **args), x, x)
            yield criterion(name + suffix, spec("BCECriterion", **args), p, p)
            yield criterion(name + suffix, spec("KLDCriterion", **args), [x, x], x)
    x, p = signed(2, 3), probabilities(2, 3)
    yield criterion("flat-target", spec("MSECriterion"), signed(3, 1), signed(3))
    yield criterion("equal", spec("AbsCriterion"), values([1, 2, 3]), values([0, 2, 4]))
    yield criterion("weights", spec("BCECriterion", weights=values([0.5, 2, 1.25])), p, p)
    yield criterion("full-weights", spec("BCECriterion", weights=values([[0.5, 2, 1], [3, 1, 0.25]])), p, p)
    yield criterion("saturated", spec("BCECriterion"), values([1, 1, 0, 0]), values([1, 0, 1, 0]))
    two = weighted((spec("MSECriterion"), 0.5), (spec("ClassNLLCriterion"), 2.0))
    yield criterion("weighted", two, [x, x], [x, values([3, 1])])
    nested = weighted((spec("KLDCriterion"), 1.0), (spec("BCECriterion", size_average=False), 0.25))
    yield criterion("table-entry", nested, [[x, x], p], [p, p])
    repeated = weighted((spec("MSECriterion"), 1.0), (spec("AbsCriterion"), 0.5), repeat_target=True)
    yield criterion(
        "repeat-target", repeated, [x, x], x, corrected="BigDL throws unless the target is a Table"
    )


def updates() -> Iterator[Plan]:
    rate = {"learningrate": 0.25}
    for name, rule in [
        *(("default", spec(op)) for op in ("SGD", "Adam", "Adagrad")),
        ("decay", spec("SGD", **rate, learningrate_decay=0.5, weightdecay=0.1)),
        ("momentum", spec("SGD", **rate, momentum=0.9)),
        ("dampening", spec("SGD", **rate, momentum=0.9, dampening=0.25, weightdecay=0.1)),
        ("nesterov", spec("SGD", **rate, momentum=0.9, dampening=0.0, nesterov=True, weightdecay=0.1)),
        ("every-argument", spec("Adam", **rate, learningrate_decay=0.5, beta1=0.5, beta2=0.75, epsilon=0.1)),
        ("large-rate", spec("Adam", **rate)),
        ("decay", spec("Adagrad", **rate, learningrate_decay=0.5, weightdecay=0.1)),
    ]:
        gradients = [values([0.5, -1, 0, 1e-6, 2]), *[signed(5)] * 3]
        request = {"kind": "update", "op": rule["op"], "update": rule, "weights": signed(5)}
        yield Plan(name, request | {"gradients": gradients})
    for name, schedule in [
        ("past-the-end", spec("Poly", power=0.5, max_iteration=4)),
        ("every-two", spec("Step", step_size=2, gamma=0.5)),
        ("two-drops", spec("MultiStep", step_sizes=[1, 4], gamma=0.5)),
        ("smooth", spec("Exponential", decay_step=2, decay_rate=0.5)),
        ("stairs", spec("Exponential", decay_step=2, decay_rate=0.5, stair_case=True)),
    ]:
        rule = spec("SGD", **rate, leaningrate_schedule=schedule)
        request = {"kind": "update", "op": schedule["op"], "update": rule, "weights": signed(2)}
        yield Plan(name, request | {"gradients": [values([1, -2])] * 6})


def network(op: str, module: Json, loss: Json, rule: Json, *batches: tuple[Any, Any]) -> Plan:
    request = {"kind": "network", "op": op, "seed": 3, "module": module, "criterion": loss, "update": rule}
    return Plan("training", request | {"batches": [{"input": x, "target": y} for x, y in batches]}, TRAINING)


def networks() -> Iterator[Plan]:
    tanh, relu, sigmoid = spec("Tanh"), spec("ReLU"), spec("Sigmoid")
    labels = values([3, 1]), values([1, 2]), values([2, 2])
    lenet = holding(
        "Sequential",
        *(spec("Reshape", size=[1, 10, 10]), conv(1, 2, 3, 3), tanh, max_pool(2, 2, 2, 2)),
        *(conv(2, 3, 3, 3), tanh, max_pool(2, 2, 2, 2), spec("Reshape", size=[3])),
        *(linear(3, 4), tanh, linear(4, 3), spec("LogSoftMax")),
    )
    momentum = spec("SGD", learningrate=0.1, momentum=0.9, weightdecay=0.01)
    yield network(
        "LeNet", lenet, spec("ClassNLLCriterion"), momentum, *((signed(len(y), 100), y) for y in labels)
    )

    encoder = holding("Sequential", conv(1, 2, 2, 2, stride_w=2, stride_h=2), spec("LeakyReLU", negval=0.2))
    decoder = holding(
        "Sequential",
        linear(2, 8),
        relu,
        spec("Reshape", size=[2, 2, 2]),
        full_conv(2, 1, 2, 2, dw=2, dh=2, no_bias=True),
        sigmoid,
    )
    vae = graph(
        *((encoder, 0), (spec("Reshape", size=[8]), 1), (linear(8, 2), 2), (linear(8, 2), 2)),
        *((spec("Identity"), 3, 4), (spec("GaussianSampler"), 5), (decoder, 6)),
        outputs=(5, 7),
    )
    bound = weighted((spec("KLDCriterion"), 1.0), (spec("BCECriterion", size_average=False), 0.5))
    image = probabilities(2, 1, 4, 4)
    yield network("VAE", vae, bound, spec("Adam", learningrate=0.01), *[(image, [image, image])] * 3)

    fan_out = graph(
        *(
            (linear(3, 4, wRegularizer=L2), 0),
            (tanh, 2),
            (spec("Dropout", init_p=0.25), 3),
            (linear(2, 4), 1),
        ),
        *(
            (spec("CMulTable"), 4, 5),
            (spec("CAddTable"), 6, 2),
            (spec("JoinTable", dimension=2, n_input_dims=2), 7, 3),
        ),
        (linear(8, 2) | {"init": [spec("Xavier"), spec("Zeros")]}, 8),
        inputs=2,
    )
    batch = [signed(3, 3), signed(3, 2)], signed(3, 2)
    yield network("FanOut", fan_out, spec("MSECriterion"), spec("Adagrad", learningrate=0.05), *[batch] * 4)

    normalized = holding(
        "Sequential",
        *(
            conv(1, 2, 3, 3, pad_w=-1, pad_h=-1, with_bias=False),
            spec("SpatialBatchNormalization", n_output=2),
            relu,
        ),
        *(
            average_pool(2, 1, 2, 1),
            spec("View", sizes=[8, 2]),
            temporal(),
            spec("TemporalMaxPooling", k_w=6),
        ),
        *(spec("Squeeze", dim=2), linear(3, 3)),
    )
    nesterov = spec("SGD", learningrate=0.1, momentum=0.5, dampening=0.0, nesterov=True)
    batches = ((signed(len(y), 1, 4, 4), y) for y in labels)
    yield network("NormalizedNet", normalized, spec("CrossEntropyCriterion"), nesterov, *batches)

    half_frozen = holding("Sequential", linear(3, 3) | {"frozen": True}, tanh, linear())
    plan = network(
        "FrozenNet", half_frozen, spec("MSECriterion"), momentum, *[(signed(2, 3), signed(2, 2))] * 2
    )
    yield replace(plan, corrected="in BigDL, frozen weights still move under weight decay")


def plans() -> Iterator[Plan]:
    for family in classification, regression, updates, networks:
        yield from family()
