"""Checkpoints: all that a run needs to go on to the same bits. docs/training.md describes the format."""

from __future__ import annotations

import errno
import inspect
import json
import math
import numbers
import os
import re
from array import array
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from bigdl_lite import _core, _engine
from bigdl_lite._core import Generator, Tensor
from bigdl_lite._engine import checks
from bigdl_lite._inference.batches import EvaluatedResult
from bigdl_lite._paths import local_path
from bigdl_lite.formats import _plain
from bigdl_lite.nn.containers.plain import near_children
from bigdl_lite.nn.module import Module
from bigdl_lite.optim._checkpoint import archive, changes, structure
from bigdl_lite.optim._checkpoint.changes import Changes
from bigdl_lite.optim._run import SHUFFLE_SEEDS, Run
from bigdl_lite.optim.methods import OptimMethod
from bigdl_lite.optim.summaries import RUN_NAME, UNNAMED
from bigdl_lite.optim.triggers import TrainingState
from bigdl_lite.optim.validation import Validation

__all__ = ["load_checkpoint"]

# Each update rule, with the modules that it trains.
_Methods: TypeAlias = dict[OptimMethod, list[Module]]
_Contents: TypeAlias = tuple[dict[str, Any], dict[str, NDArray[Any]]]  # the header and the arrays

_LATEST = "checkpoint.npz"
_NUMBERED = re.compile(r"checkpoint\.([0-9]+)\.npz")


def load_checkpoint(model: Module, path: str | os.PathLike[str]) -> Module:
    """Give the model a checkpoint's parameters and buffers, and return it. Of a folder, the newest serves.

    The model must be built like the one that was trained. To go on training, use `Optimizer.resume`.
    """
    if not isinstance(model, Module):
        raise TypeError(f"load_checkpoint needs a model and then a path, but got {model!r} first")
    checkpoint = _Checkpoint(_find(path))
    _copy_in(checkpoint.values_for(model))
    changes.apply(checkpoint.changes, checkpoint.arrays, changes.in_layers(model, with_settings=False), {})
    return model


# ---- The folder ----


def _path_in(folder: Path, steps: int, overwrite: bool) -> Path:
    return folder / (_LATEST if overwrite else f"checkpoint.{steps}.npz")


def _numbered(folder: Path) -> dict[int, Path]:
    return {int(found[1]): path for path in folder.iterdir() if (found := _NUMBERED.fullmatch(path.name))}


def _newest(folder: Path) -> Path | None:
    """The folder's checkpoint with the most steps."""
    found, latest = _numbered(folder), folder / _LATEST
    if latest.exists():
        found[_Checkpoint(latest).run.state.steps if found else 0] = latest
    return found[max(found)] if found else None


def _find(path: str | os.PathLike[str]) -> Path:
    place = Path(local_path(path))
    found = _newest(place) if place.is_dir() else place
    if found is None:
        raise FileNotFoundError(errno.ENOENT, "No checkpoint in the folder", os.fspath(path))
    return found


# ---- What a model holds, by the names in the file ----


def _tensors(modules: list[Module]) -> Iterator[tuple[str, Module, str]]:
    for index, module in enumerate(modules):
        for name in _engine.stored_names(module):
            yield f"layers/{index}/{name}", module, name


def _generators(modules: list[Module]) -> dict[str, Generator]:
    own = {
        f"generators/{index}/{name.lstrip('_')}": value
        for index, module in enumerate(modules)
        for name, value in vars(module).items()
        if isinstance(value, Generator)
    }
    return {"generators/default": _core._default_generator, **own}


def _is_plain(value: object) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    return isinstance(value, int | str) or (isinstance(value, float) and math.isfinite(value))


def _describe_layer(module: Module) -> dict[str, Any]:
    """Its class, and the constructor's arguments that are numbers, text or lists of those."""
    names = inspect.signature(type(module)).parameters
    arguments = {name: value for name, value in vars(module).items() if name in names and _is_plain(value)}
    return {"class": type(module).__name__, "arguments": json.loads(json.dumps(arguments))}


def _describe_methods(listed: list[Module], methods: _Methods) -> list[dict[str, Any]]:
    places = {id(module): index for index, module in enumerate(listed)}
    return [
        {
            "class": type(method).__name__,
            "history": list(method._history_names()),
            "layers": [places.get(id(module)) for module in modules],
        }
        for method, modules in methods.items()
    ]


def _history_keys(listed: list[Module], methods: _Methods) -> Iterator[tuple[OptimMethod, Tensor, list[str]]]:
    """Each parameter of each update rule, with the names of its history."""
    keys = {getattr(module, name): key for key, module, name in _tensors(listed)}
    for method, modules in methods.items():
        for module in modules:
            for parameter in filter(keys.__contains__, _engine.weights_of(module)):
                yield method, parameter, [f"{keys[parameter]}/{name}" for name in method._history_names()]


# ---- Writing ----


class _Metadata(NamedTuple):
    """What a checkpoint records beside the model, the update rules and the run."""

    sample_count: int
    fingerprint: dict[str, int]
    changes: Changes
    has_summaries: bool


def _save(path: Path, model: Module, methods: _Methods, run: Run, metadata: _Metadata) -> None:
    header, arrays = _contents(model, methods, run, metadata.sample_count)
    listed = list(_engine.walk(model))
    header |= {
        "structure": structure.facts_of(listed),
        "ties": structure.ties_in(listed),
        "fingerprint": {part: f"{number:016x}" for part, number in metadata.fingerprint.items()},
        "changes": metadata.changes.so_far(arrays),
        "run_name": run.name if metadata.has_summaries else None,
        "owes_validation": run.owes_validation,
    }
    archive.write(path, header, arrays)


def _contents(model: Module, methods: _Methods, run: Run, sample_count: int) -> _Contents:
    listed = list(_engine.walk(model))
    arrays = {key: getattr(module, name).numpy() for key, module, name in _tensors(listed)}
    for method, parameter, keys in _history_keys(listed, methods):
        arrays.update(zip(keys, map(Tensor.numpy, method._history.get(parameter, [])), strict=False))
    for place, method in enumerate(methods):
        arrays.update({f"methods/{place}/{i}": vector.numpy() for i, vector in enumerate(method._vectors)})
    for key, generator in _generators(listed).items():
        arrays[key] = np.frombuffer(generator.__getstate__()[0], np.uint8)
    arrays.update(losses=np.array(run.losses), epoch_losses=np.array(run.epoch_losses))
    header = {
        "layers": [_describe_layer(module) for module in listed],
        "methods": _describe_methods(listed, methods),
        "method_steps": [method.steps for method in methods],
        "method_numbers": [method._numbers for method in methods],
        "sample_count": sample_count,
        "samples": run.state.samples,
        "shuffle_seed": run.shuffle_seed,
        "loss_sum": run.loss_sum,
        "validations": [
            {"steps": steps, "epochs": epochs, "results": [asdict(result) for result in results]}
            for steps, epochs, results in run.validations
        ],
    }
    return header, arrays


# ---- Reading: everything is checked before anything changes ----


def _count(name: str, value: object, limit: int = 2**63) -> int:
    count = checks.integer(name, value, minimum=0)
    if count >= limit:
        raise ValueError(f"{name} must be below {limit}, not {count}")
    return count


def _parse_validation(entry: dict[str, Any]) -> Validation:
    results = [EvaluatedResult(**result) for result in entry["results"]]
    if not results or not all(isinstance(each.result, numbers.Real) for each in results):
        raise ValueError("a validation's results are not numbers")
    return Validation(_count("steps", entry["steps"]), _count("epochs", entry["epochs"]), results)


def _parse_run(header: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> Run:
    losses, epoch_losses = (array("d", arrays[name].tolist()) for name in ("losses", "epoch_losses"))
    validations = [_parse_validation(entry) for entry in header["validations"]]
    state = TrainingState(
        steps=len(losses),
        epochs=len(epoch_losses),
        samples=_count("samples", header["samples"], header["sample_count"]),
        loss=losses[-1] if losses else None,
        score=validations[-1].results[0].result if validations else None,
    )
    seed = _count("shuffle_seed", header["shuffle_seed"], SHUFFLE_SEEDS)
    run = Run(state, seed, float(header["loss_sum"]), losses, epoch_losses, validations)
    run.owes_validation = bool(header.get("owes_validation"))
    if (name := header.get("run_name", UNNAMED)) is not None:
        if not re.fullmatch(RUN_NAME, name):
            raise ValueError(f"{name!r} is no run's name")
        run.name = name
    return run


def _first_overwritten(tied: dict[str, tuple[Tensor, NDArray[Any]]]) -> str | None:
    """The key of a value that wouldn't survive being copied into its tensor with the others."""
    spans = [_engine.span(tensor) for tensor, _ in tied.values()]
    start, views = spans[0][0], {}
    memory = np.empty(max(end for _, end in spans) - start, np.uint8)
    for key, (tensor, value) in tied.items():
        if tensor.n_element() and tensor.shape == value.shape:
            strides = tensor.numpy().strides
            views[key] = np.ndarray(tensor.shape, tensor.dtype, memory, tensor._memory[1] - start, strides)
            views[key][...] = value
    return next((key for key in views if not np.array_equal(views[key], tied[key][1], equal_nan=True)), None)


def _copy_in(values: list[tuple[Tensor, NDArray[Any]]]) -> None:
    for tensor, value in values:
        tensor.resize(value.shape).copy(value)


class _Checkpoint:
    def __init__(self, path: Path, contents: _Contents | None = None) -> None:
        self.path = path
        self.changed_here: set[str] = set()  # the variables that this process's own run has changed
        header, self.arrays = contents or archive.read(path)
        with archive.reporting_damage(self.path):
            self.sample_count = _count("sample_count", header["sample_count"])
            self.run = _parse_run(header, self.arrays)
            self.layers = [(layer["class"], dict(layer["arguments"])) for layer in header["layers"]]
            steps = [_count("method_steps", count) for count in header["method_steps"]]
            self.methods = list(zip(header["methods"], steps, strict=True))
            self.method_numbers = [
                {name: [float(number) for number in values] for name, values in kept.items()}
                for kept, _ in zip(header.get("method_numbers", [{}] * len(steps)), steps, strict=True)
            ]
            self.generators = {
                key: data.tobytes() for key, data in self.arrays.items() if key.startswith("generators/")
            }
            for state in self.generators.values():
                Generator(0).__setstate__((state, True))
            # Files from before 0.2.0 lack the rest.
            self.structure = [dict(facts) for facts in header.get("structure", [])]
            self.ties = header.get("ties")
            self.fingerprint = {part: int(text, 16) for part, text in header.get("fingerprint", {}).items()}
            self.changes = {key: changes.Change(*pair) for key, pair in header.get("changes", {}).items()}
            for change in self.changes.values():
                _plain.decode(change.last, self.arrays)

    def _require(self, subject: str, stored: object, present: object) -> None:
        if stored != present:
            raise ValueError(
                f"{self.path} does not fit: {subject} is {stored} in the checkpoint, but {present} here"
            )

    def _require_of_layer(self, index: int, stored: dict[str, Any], present: dict[str, Any]) -> None:
        """An argument that the run itself has changed will be set, so it need not fit."""
        for name, value in present.items():
            change = self.changes.get(key := f"layers/{index}:{name}")
            if key not in self.changed_here and not (change and change.first == _plain.encode(value, {})):
                self._require(
                    f"{name} of layer {index}, a {self.layers[index][0]},", stored.get(name, value), value
                )

    def is_of_other_data(self, sample_count: int, fingerprint: dict[str, int]) -> bool:
        return sample_count != self.sample_count or any(
            self.fingerprint.get(part, number) != number for part, number in fingerprint.items()
        )

    def refusal_of_data(self, sample_count: int) -> ValueError:
        new = 'To go on with other samples, call resume(data="new") and set_end_when'
        if sample_count != self.sample_count:
            cause = (
                f"the number of training samples is {self.sample_count} in the checkpoint, "
                f"but {sample_count} here. {new}"
            )
        else:
            cause = (
                f"it was trained on other data of the same size. {new}. "
                'If these are the same samples, augmented or scaled anew, call resume(data="augmented")'
            )
        return ValueError(f"{self.path} does not fit: {cause}. For a new run, choose another folder")

    def _array_for(self, key: str, subject: str, tensor: Tensor, may_grow: bool = False) -> NDArray[Any]:
        stored = self.arrays.get(key)
        shape = stored.shape[:8] if stored is not None and may_grow else tensor.shape
        found = "missing" if stored is None else f"{stored.dtype.name} {stored.shape}"
        self._require(subject, found, f"{tensor.dtype} {shape}")
        return self.arrays[key]

    def _listed(self, model: Module) -> list[Module]:
        """The modules in the file's order. 0.1.0 neither trained nor listed some, which stay as they are."""
        every, near = (list(_engine.walk(model, of)) for of in (_engine.children, near_children))
        return near if len(near) == len(self.layers) != len(every) else every

    def values_for(self, model: Module) -> list[tuple[Tensor, NDArray[Any]]]:
        """The model's tensors, each with its stored value."""
        listed = self._listed(model)
        for index, (module, (kind, stored)) in enumerate(zip(listed, self.layers, strict=False)):
            self._require(f"layer {index}", kind, type(module).__name__)
            self._require_of_layer(index, stored, _describe_layer(module)["arguments"])
        self._require("the number of layers", len(self.layers), len(listed))
        present = structure.facts_of(listed) if self.structure else []
        for index, facts in enumerate(zip(self.structure, present, strict=False)):
            self._require_of_layer(index, *facts)
        values = {}
        for key, module, name in _tensors(listed):
            tensor = getattr(module, name)
            subject = f"{name} of {_engine.label(module)}"
            values[key] = (
                tensor,
                self._array_for(
                    key, subject, tensor, may_grow=name in _engine.buffer_names(module, persistent=True)
                ),
            )
        for key in self.arrays:
            if key.startswith("layers/") and key.count("/") == 2 and key not in values:
                self._require(key, "present", "missing")
        for group in _engine.overlapping(values, lambda key: (0, *_engine.span(values[key][0]))):
            if len(group) > 1 and (lost := _first_overwritten({key: values[key] for key in group})):
                self._require(lost, "a tensor of its own", "tied to another")
        return list(values.values())

    def _vectors_of(
        self, place: int, method: OptimMethod, history: dict[Tensor, list[Tensor]]
    ) -> list[Tensor]:
        count = sum(key.startswith(f"methods/{place}/") for key in self.arrays)
        with archive.reporting_damage(self.path):
            vectors = [Tensor(self.arrays[f"methods/{place}/{i}"]) for i in range(count)]
            if not method._can_keep(self.method_numbers[place], vectors, sum(map(Tensor.n_element, history))):
                raise ValueError(f"it holds a state that {type(method).__name__} cannot have")
        return vectors

    def restore(self, model: Module, methods: _Methods) -> Run:
        """Put the model, the update rules and the generators as they were, and return the run."""
        values, listed = self.values_for(model), self._listed(model)
        if self.ties is not None:
            self._require("the list of tied parameters", self.ties, structure.ties_in(listed))
        self._require(
            "the update rule", [kind for kind, _ in self.methods], _describe_methods(listed, methods)
        )
        generators = _generators(listed)
        self._require("the list of generators", sorted(self.generators), sorted(generators))
        histories: dict[OptimMethod, dict[Tensor, list[Tensor]]] = {method: {} for method in methods}
        for method, parameter, keys in _history_keys(listed, methods):
            if any(key in self.arrays for key in keys):  # a parameter that was always frozen has none
                histories[method][parameter] = [Tensor(self._array_for(key, key, parameter)) for key in keys]
        vectors = [self._vectors_of(place, method, histories[method]) for place, method in enumerate(methods)]

        _copy_in(values)
        for place, method in enumerate(methods):
            method._history, method.steps = histories[method], self.methods[place][1]
            method._numbers, method._vectors = self.method_numbers[place], vectors[place]
        for key, generator in generators.items():
            generator.__setstate__((self.generators[key], generator.__getstate__()[1]))
        return self.run
