"""Writing summaries while a run goes on."""

import contextlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from bigdl_lite import _engine
from bigdl_lite.nn.module import Module
from bigdl_lite.optim import _checks
from bigdl_lite.optim._events import EventFolder, RunFolders
from bigdl_lite.optim._loop import Listener
from bigdl_lite.optim._run import Run
from bigdl_lite.optim.methods import OptimMethod
from bigdl_lite.optim.summaries import TrainSummary, ValidationSummary


class _Logging(Listener):
    """Each call of `optimize` has a file, begun at its first step: one that takes none supersedes nothing."""

    def __init__(self, folders: RunFolders) -> None:
        _checks.make_writable("summaries", folders.of_run(1).path)
        self._folders = folders
        self._place: tuple[EventFolder, Path] | None = None

    def after_run(self, run: Run) -> None:
        self._place = None

    def _write(self, run: Run, scalars: list[tuple[str, float]], arrays: Mapping[str, NDArray[Any]]) -> None:
        self._place = self._place or self._folders.begin(run.name, run.state.steps)
        folder, file = self._place
        folder.write(file, run.state.steps, scalars, arrays)


def _arrays_by_tag(model: Module) -> dict[str, NDArray[Any]]:
    """Layers that share a name are told apart by their place."""
    arrays: dict[str, NDArray[Any]] = {}
    taken = set()
    for place, module in enumerate(_engine.walk(model)):
        layer = f"{module.name()}_{place}" if module.name() in taken else module.name()
        taken.add(layer)
        tensors = {name: getattr(module, name) for name in _engine.stored_names(module)}
        tensors |= {f"grad_{each.name}": each.gradient for each in _engine.parameters_of([module])}
        arrays |= {f"{layer}/{_engine.camel_case(name)}": each.numpy() for name, each in tensors.items()}
    return arrays


class TrainLogging(_Logging):
    def __init__(self, summary: TrainSummary, model: Module, method: OptimMethod) -> None:
        super().__init__(summary._folders)
        self._is_logged = True
        self._triggers, self.model, self._method = summary._triggers, model, method
        self._rate = method.get_learning_rate()

    @property
    def reads_gradients(self) -> bool:
        return "Parameters" in self._triggers

    def before_step(self, run: Run) -> None:
        self._rate, self._is_logged = self._method.get_learning_rate(), False

    def before_stopping_early(self, run: Run) -> None:
        if not self._is_logged:  # an earlier listener raised, but the step was taken
            with contextlib.suppress(OSError):  # the checkpoint must still be written
                self.after_step(run)

    def after_step(self, run: Run) -> None:
        self._is_logged = True
        due = [tag for tag, trigger in list(self._triggers.items()) if trigger(run.state)]
        figures = {"Loss": run.losses[-1], "Throughput": run.throughput, "LearningRate": self._rate}
        scalars = [(tag, figure) for tag, figure in figures.items() if tag in due]
        if "Parameters" in due:
            run.fetch()
        self._write(run, scalars, _arrays_by_tag(self.model) if "Parameters" in due else {})


class ValidationLogging(_Logging):
    def __init__(self, summary: ValidationSummary) -> None:
        super().__init__(summary._folders)

    def after_step(self, run: Run) -> None:
        is_new = run.validations and run.validations[-1].steps == run.state.steps
        results = run.validations[-1].results if is_new else []
        names = [each.method for each in results]
        counts = [names[: place + 1].count(name) for place, name in enumerate(names)]
        tags = [name if count == 1 else f"{name}_{count}" for name, count in zip(names, counts, strict=True)]
        self._write(run, [(tag, each.result) for tag, each in zip(tags, results, strict=True)], {})
