"""An update rule in a file, with its schedule and history. docs/bigdl-scripts.md describes the format."""

import warnings
from array import array
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bigdl._lite import rules_2x
from bigdl_lite import Tensor, optim
from bigdl_lite._engine import checks
from bigdl_lite.optim._checkpoint import archive
from bigdl_lite.optim._remaking import constructor_arguments
from bigdl_lite.optim._run import Run

VERSION = 1


class Content(NamedTuple):
    method: optim.OptimMethod
    history: list[list[Tensor]]
    """For each parameter, in the order of `get_weights`."""
    run: Run


def _class_named(name: str) -> Any:
    return getattr(optim, name, None) or getattr(rules_2x, name, None)


def _described(value: Any, arrays: dict[str, NDArray[Any]], name: str = "") -> Any:
    if isinstance(value, np.ndarray):
        arrays[name] = value
        return {"array": name}
    if not isinstance(value, optim.OptimMethod | optim.LearningRateSchedule):
        return value
    kind = type(value)
    if _class_named(kind.__name__) is not kind:
        raise TypeError(f"{kind.__name__} is not one of BigDL's classes, so no file can hold it")
    arguments = {name: _described(each, arrays, name) for name, each in constructor_arguments(value).items()}
    parts = [[_described(part, arrays), steps] for part, steps in getattr(value, "_parts", ())]
    return {"class": kind.__name__, "arguments": arguments, "parts": parts}


def _built(entry: Any, arrays: dict[str, NDArray[Any]], base: type = optim.LearningRateSchedule) -> Any:
    if not isinstance(entry, dict):
        return entry
    if "array" in entry:
        return arrays[entry["array"]]
    kind = _class_named(entry["class"])
    if not isinstance(kind, type) or not issubclass(kind, base) or kind is base:
        raise ValueError(f"{entry['class']!r} is no {base.__name__}")
    built: Any = kind(**{name: _built(value, arrays) for name, value in entry["arguments"].items()})
    for part, steps in entry["parts"]:
        built.add(_built(part, arrays), steps)
    return built


def write(path: Path, content: Content) -> None:
    method, history, run = content
    arrays = {"losses": np.array(run.losses), "epoch_losses": np.array(run.epoch_losses)}
    arrays |= {f"vectors/{place}": vector.numpy() for place, vector in enumerate(method._vectors)}
    for place, tensors in enumerate(history):
        names = (f"history/{place}/{name}" for name in method._history_names())
        arrays.update(zip(names, map(Tensor.numpy, tensors), strict=False))
    header = {
        "rule_version": VERSION,
        "rule": _described(method, arrays),
        "steps": method.steps,
        "numbers": method._numbers,
        "trained": list(map(bool, history)),
    }
    archive.write(path, header, arrays)


def read(path: Path) -> Content:
    header, arrays = archive.read(path, "an update rule's file")
    if "rule_version" not in header:
        raise ValueError(f"{path} holds a whole run, not one update rule: give it to an optimizer's resume")
    if (version := header["rule_version"]) != VERSION:
        raise ValueError(
            f"{path} has rule format version {version!r}, but this release reads {VERSION}: "
            "a newer bigdl-lite-compat may open it"
        )
    with archive.reporting_damage(path), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # its maker has had them
        method = _built(dict(header["rule"]), arrays, optim.OptimMethod)
        method.steps = checks.integer("steps", header["steps"], minimum=0)
        method._numbers = {name: list(map(float, values)) for name, values in header["numbers"].items()}
        vector_count = sum(name.startswith("vectors/") for name in arrays)
        method._vectors = [Tensor(arrays[f"vectors/{place}"]) for place in range(vector_count)]
        history = [
            [Tensor(arrays[f"history/{place}/{name}"]) for name in method._history_names() if is_trained]
            for place, is_trained in enumerate(header["trained"])
        ]
        weight_count = sum(tensors[0].n_element() for tensors in history if tensors)
        if not method._can_keep(method._numbers, method._vectors, weight_count):
            raise ValueError(f"it holds a state that {type(method).__name__} cannot have")
        losses, epoch_losses = (array("d", arrays[name].tolist()) for name in ("losses", "epoch_losses"))
    state = optim.TrainingState(len(losses), len(epoch_losses), loss=losses[-1] if losses else None)
    return Content(method, history, Run(state, losses=losses, epoch_losses=epoch_losses))
