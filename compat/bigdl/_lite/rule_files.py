"""An update rule in a file, with its schedule and history. docs/bigdl-scripts.md describes the format."""

from array import array
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bigdl._lite import rules_2x
from bigdl_lite import Tensor, optim
from bigdl_lite._engine import checks
from bigdl_lite.optim._checkpoint import archive
from bigdl_lite.optim._codec import Codec, public_classes
from bigdl_lite.optim._run import Run

VERSION = 1

_CLASSES = public_classes(optim.OptimMethod, optim.LearningRateSchedule)
_CLASSES |= {kind.__name__: kind for kind in (rules_2x.PolyEpochDecay, rules_2x.ScheduledAdam)}
_CODEC = Codec(_CLASSES, "OptimMethod or schedule", by_name=True, add_key="parts")


class Content(NamedTuple):
    method: optim.OptimMethod
    history: list[list[Tensor]]
    """For each parameter, in the order of `get_weights`."""
    run: Run


def write(path: Path, content: Content) -> None:
    method, history, run = content
    arrays = {"losses": np.array(run.losses), "epoch_losses": np.array(run.epoch_losses)}
    arrays |= {f"vectors/{place}": vector.numpy() for place, vector in enumerate(method._vectors)}
    for place, tensors in enumerate(history):
        names = (f"history/{place}/{name}" for name in method._history_names())
        arrays.update(zip(names, map(Tensor.numpy, tensors), strict=False))

    def store(name: str, values: NDArray[Any]) -> dict[str, str]:
        arrays[name] = np.asarray(values)
        return {"array": name}

    header = {
        "rule_version": VERSION,
        "rule": _CODEC.encode(method, store),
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
    with archive.reporting_damage(path):
        method = _CODEC.decode(header["rule"], lambda entry: arrays[entry["array"]])
        if not isinstance(method, optim.OptimMethod):
            raise ValueError(f"{type(method).__name__!r} is no OptimMethod")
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
