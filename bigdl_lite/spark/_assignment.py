"""What the driver gives the workers to train, and what they give back."""

from __future__ import annotations

import copy
from typing import Any, NamedTuple

from bigdl_lite import _core, _engine
from bigdl_lite._core import Generator, Tensor
from bigdl_lite.nn.module import Module
from bigdl_lite.optim import checkpoints
from bigdl_lite.optim._step import Objective
from bigdl_lite.optim.methods import SGD, OptimMethod
from bigdl_lite.optim.schedules import Default

Methods = dict[OptimMethod, list[Module]]


class Assignment(NamedTuple):
    """It is pickled as one, which keeps each rule's history with its weights."""

    model: Module
    rules: list[tuple[OptimMethod, list[int]]]  # each with the places of the layers that it trains
    objective: Objective
    validation_batch_size: int
    validation_methods: list[Any]

    @classmethod
    def of(cls, model: Module, methods: Methods, objective: Objective, validation: Any) -> Assignment:
        places = {id(module): place for place, module in enumerate(_engine.walk(model))}
        rules = [
            (_without_schedule(rule), [places[id(each)] for each in modules])
            for rule, modules in methods.items()
        ]
        scoring = (validation.batch_size, validation.methods) if validation else (-1, [])
        return cls(_engine.whole_replica(model), rules, objective, *scoring)

    def methods(self) -> Methods:
        listed = list(_engine.walk(self.model))
        return {rule: [listed[place] for place in places] for rule, places in self.rules}


def _without_schedule(rule: OptimMethod) -> OptimMethod:
    """Schedules and their memory stay on the driver, which sends each step's rate."""
    if isinstance(rule, SGD):
        rule = copy.copy(rule)
        rule.leaningrate_schedule, rule._numbers = Default(), {}
    return rule


def _stored(model: Module) -> list[Tensor]:
    return [getattr(each, name) for each in _engine.walk(model) for name in _engine.stored_names(each)]


def _gradients(model: Module) -> list[Tensor]:
    return [each.gradient for each in _engine.parameters_of(_engine.walk(model))]


def _own_generators(model: Module) -> list[Generator]:
    generators = checkpoints._generators(list(_engine.walk(model))).values()
    return [each for each in generators if each is not _core._default_generator]


def plain_attributes(layer: Module) -> dict[str, Any]:
    """A layer's numbers and text, which steps may change: a count of its calls, for one."""
    return {name: value for name, value in vars(layer).items() if type(value) in (bool, int, float, str)}


def learned(model: Module, methods: Methods, with_gradients: bool) -> dict[str, Any]:
    """All that steps change, as a message."""
    weights = _engine.weights_of(model)
    rules = [
        {
            "history": [[each.numpy() for each in rule._history.get(weight, [])] for weight in weights],
            "vectors": [each.numpy() for each in rule._vectors],
            "numbers": rule._numbers,
        }
        for rule in methods
    ]
    return {
        "stored": [each.numpy() for each in _stored(model)],
        "gradients": [each.numpy() for each in _gradients(model)] if with_gradients else [],
        "generators": [each.__getstate__()[0].hex() for each in _own_generators(model)],
        "attributes": list(map(plain_attributes, _engine.walk(model))),
        "rules": rules,
    }


def take_learned(model: Module, methods: Methods, message: dict[str, Any]) -> None:
    """Make this copy of the model and its rules like the one that gave the message."""
    stored, weights = _stored(model), _engine.weights_of(model)
    if len(stored) != len(message["stored"]):
        raise ValueError(
            "a layer has made parameters or persistent buffers on the cluster, which the driver's lacks: "
            "run forward once before training"
        )
    for tensor, values in zip(stored, message["stored"], strict=True):
        tensor.resize(values.shape).copy(values)
    for layer, attributes in zip(_engine.walk(model), message["attributes"], strict=False):
        vars(layer).update(attributes)
    model.zero_grad_parameters()
    for gradient, values in zip(_gradients(model), message["gradients"], strict=False):
        gradient.copy(values)
    for generator, state in zip(_own_generators(model), message["generators"], strict=False):
        generator.__setstate__((bytes.fromhex(state), generator.__getstate__()[1]))
    for rule, kept in zip(methods, message["rules"], strict=True):
        histories = zip(weights, kept["history"], strict=True)
        rule._history = {weight: list(map(Tensor, history)) for weight, history in histories if history}
        rule._vectors = list(map(Tensor, kept["vectors"]))
        if not isinstance(rule, SGD):
            rule._numbers = kept["numbers"]
