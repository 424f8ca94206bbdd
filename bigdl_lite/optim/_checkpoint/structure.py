"""How a model's layers are put together, which their list and their shapes don't show."""

import json
from typing import Any

from bigdl_lite import _engine, nn
from bigdl_lite.nn.containers.graph import wiring_of
from bigdl_lite.nn.module import Module


def _is_setting(value: object) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_setting, value))
    return value is None or isinstance(value, int | str) or (isinstance(value, float) and value == value)


def _facts_of(module: Module, places: dict[int, int]) -> dict[str, Any]:
    held = module.modules if isinstance(module, nn.Container) else _engine.children(module)
    facts: dict[str, Any] = {"the list of children": [places[id(child)] for child in held]}
    if isinstance(module, nn.Model):
        sources, inputs, outputs, _ = wiring_of(module)
        facts |= {"the list of edges": sources, "the list of inputs": inputs, "the list of outputs": outputs}
    declared = {each.attribute for each in _engine.arguments_of(type(module))}
    facts |= {name: value for name, value in vars(module).items() if name in declared and _is_setting(value)}
    return facts


def facts_of(listed: list[Module]) -> list[dict[str, Any]]:
    """Each layer's facts, keyed by the words that an error uses. Layers are named by their places."""
    places = {id(module): place for place, module in enumerate(listed)}
    return list(json.loads(json.dumps([_facts_of(module, places) for module in listed])))


def ties_in(listed: list[Module]) -> list[list[str]]:
    """The groups of parameters that share memory."""
    spans = {
        f"layers/{place}/{each.name}": _engine.span(each.value)
        for place, module in enumerate(listed)
        for each in _engine.parameters_of([module])
        if each.value.n_element()
    }
    groups = _engine.overlapping(spans, lambda key: (0, *spans[key]))
    return sorted(sorted(group) for group in groups if len(group) > 1)
