"""What happens between steps: validation, schedules, summaries, checkpoints and progress."""

from __future__ import annotations

import contextlib
import copy
import inspect
import itertools
import operator
import shutil
import sys
import time
import traceback
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from numpy.typing import NDArray

from bigdl_lite import _engine, _inference
from bigdl_lite._engine.tables import Activity, map_tensors
from bigdl_lite._inference.prediction import as_input
from bigdl_lite._inference.samples import LabelledSamples, map_arrays
from bigdl_lite.formats._atomic import atomic_write
from bigdl_lite.nn.module import Module
from bigdl_lite.optim import _checks, checkpoints
from bigdl_lite.optim._loop import Listener, seeded
from bigdl_lite.optim._run import Run, file_identity
from bigdl_lite.optim._step import FiniteCheck, output_for
from bigdl_lite.optim.methods import SGD, OptimMethod
from bigdl_lite.optim.summaries import EventFolder, RunFolders, TrainSummary, ValidationSummary
from bigdl_lite.optim.triggers import Trigger
from bigdl_lite.optim.validation import ValidationMethod

if TYPE_CHECKING:
    from tqdm import tqdm


# ---- Replaced parts ----


class Replaced(Exception):
    """A trigger has replaced a part that the loop was built for."""


class ReplacementWatch(Listener):
    def __init__(self, parts: Callable[[], tuple[object, ...]]) -> None:
        self._parts, self._first = parts, parts()

    def before_step(self, run: Run) -> None:
        if not all(map(operator.is_, self._parts(), self._first)):
            raise Replaced


# ---- Validation ----


def trial_prediction(model: Module, features: Any, count: int) -> Activity:
    """A prediction before training, which leaves the model and the random stream as they are.

    A layer may learn in training what it needs to predict. So a model that fails gets a second try, in a copy
    that has seen these samples in training mode. An error of that try reaches the caller.
    """
    try:
        return _inference.predict_batch(model, features, count, trial=True)
    except Exception:
        warmed_up = copy.deepcopy(model).training()  # a replica would share the running statistics
    with seeded(0):
        output_for(warmed_up, as_input(warmed_up, features))
    return _inference.predict_batch(warmed_up, features, count, trial=True)


def try_labels(
    model: Module, samples: LabelledSamples, batch_size: int, methods: list[ValidationMethod]
) -> None:
    """Try all the labels on one batch's output. A user's method is left out, since it may keep count."""
    built_in = [method for method in methods if type(method).total.__module__ == ValidationMethod.__module__]
    parts = _inference.batches(model, samples.features, samples.count, batch_size)
    features, _ = samples.batch(parts[0])
    output = trial_prediction(model, features, parts[0].stop)

    def scored(rows: slice) -> tuple[Activity, Activity]:
        shortened = map_tensors(itemgetter(slice(rows.stop - rows.start)), output)
        return shortened, _inference.as_target(map_arrays(itemgetter(rows), samples.targets), output)

    if built_in:
        _inference.results_of(built_in, map(scored, parts), samples.count)


@dataclass
class Validating(Listener):
    model: Module
    trigger: Trigger
    samples: LabelledSamples
    batch_size: int
    methods: list[ValidationMethod]

    def before_run(self, run: Run) -> None:
        try_labels(self.model, self.samples, self.batch_size, self.methods)

    def after_step(self, run: Run) -> None:
        if self.trigger(run.state):
            run.count_validation(_inference.score(self.model, self.samples, self.batch_size, self.methods))


@dataclass
class RecordingFailure(Listener):
    """Notes that a validation has raised, and with it kept the later listeners from hearing of the step."""

    validation: Listener

    def before_run(self, run: Run) -> None:
        self.validation.before_run(run)

    def after_step(self, run: Run) -> None:
        try:
            self.validation.after_step(run)
        except BaseException:
            run.owes_validation = True
            raise


@dataclass
class RetryingValidation(Listener):
    """Before the run goes on, repeats a failed validation, and tells the listeners that need its score."""

    listeners: list[Listener]

    def before_run(self, run: Run) -> None:
        if run.owes_validation:
            run.owes_validation = False
            for listener in self.listeners:
                listener.after_step(run)


# ---- Schedules ----


class Scheduling(Listener):
    def __init__(self, methods: Iterable[OptimMethod]) -> None:
        self._rules = [method for method in methods if isinstance(method, SGD)]

    def needs_score(self) -> bool:
        needs = [_needs_score(rule) for rule in self._rules]  # ask all, so that any empty schedule raises
        return any(needs)

    def after_step(self, run: Run) -> None:
        if run.state.samples or run.is_cut_short:
            return
        for rule in self._rules:
            if run.state.score is not None or not _needs_score(rule):
                rule.end_epoch(run.state.loss, run.state.score)


def _needs_score(rule: SGD) -> bool:
    return "score" in rule.leaningrate_schedule._monitors()


# ---- Summaries ----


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


# ---- Checkpoints ----


def _callers_level() -> int:
    """The `stacklevel` that points a warning at the nearest frame outside the package."""
    modules = (
        frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(inspect.currentframe())
    )
    return next((level for level, name in enumerate(modules) if not name.startswith("bigdl_lite.")), 1)


class CheckpointPlan(NamedTuple):
    trigger: Trigger
    folder: Path
    overwrite: bool


@dataclass
class Checkpointing(Listener):
    plan: CheckpointPlan
    model: Module
    methods: dict[OptimMethod, list[Module]]
    metadata: Callable[[], checkpoints._Metadata]
    finite_check: FiniteCheck
    _tried_at: int | None = None

    def before_run(self, run: Run) -> None:
        folder = self.plan.folder
        if self._is_from_another_run(latest := checkpoints._path_in(folder, run.state.steps, True), run):
            warnings.warn(
                f"{latest} is from another run, and this one starts at step {run.state.steps} without it: "
                f"call resume() to go on from there. It will be kept as {self._backup_path().name}",
                stacklevel=_callers_level(),
            )
        last = max(checkpoints._numbered(folder), default=0)
        if not self.plan.overwrite and last > run.state.steps:
            raise FileExistsError(
                f"{folder} already holds a checkpoint of step {last}, and isOverWrite is False: "
                "call resume(), or choose another folder"
            )

    def after_step(self, run: Run) -> None:
        if self.plan.trigger(run.state):
            self._write(run)

    def before_stopping_early(self, run: Run) -> None:
        if self._tried_at != run.state.steps:
            self._write(run)

    def _is_from_another_run(self, path: Path, run: Run) -> bool:
        return self.plan.overwrite and path.is_file() and file_identity(path) not in run.own_files

    def _backup_path(self) -> Path:
        names = (self.plan.folder / f"earlier-run-{number}.npz" for number in itertools.count(1))
        return next(name for name in names if not name.exists())

    def _write(self, run: Run) -> None:
        self._tried_at = run.state.steps
        run.fetch()
        self.finite_check.require_finite(run.state)
        path = checkpoints._path_in(self.plan.folder, run.state.steps, self.plan.overwrite)
        if self._is_from_another_run(path, run):
            with atomic_write(self._backup_path()) as kept, path.open("rb") as old:
                shutil.copyfileobj(old, kept)  # a copy, so that a failed write still leaves one to resume
        checkpoints._save(path, self.model, self.methods, run, self.metadata())
        run.own_files.add(file_identity(path))


# ---- Progress on stderr ----


def new_bar(label: str, total: int, unit: str, initial: int = 0) -> tqdm[Any]:
    """A bar that shows only on a terminal, and goes when it is closed."""
    from tqdm import tqdm

    width = shutil.get_terminal_size().columns or 80  # left to itself, tqdm hides where the size reads 0 x 0
    return tqdm(
        desc=label,
        total=total,
        unit=unit,
        initial=initial,
        ncols=width - 1,
        nrows=24,
        leave=False,
        disable=None,
    )


class Progress(Listener):
    def __init__(self, sample_count: int) -> None:
        self._sample_count = sample_count
        self._bar: tqdm[Any] | None = None

    def before_run(self, run: Run) -> None:
        self._first, self._start = run.state, time.perf_counter()

    def before_step(self, run: Run) -> None:
        if self._bar is None and sys.stderr.isatty():
            self._bar = new_bar(
                f"epoch {run.state.epochs + 1}", self._sample_count, " samples", run.state.samples
            )

    def after_step(self, run: Run) -> None:
        if run.state.samples == 0:
            self.after_run(run)
            self.before_run(run)
        elif self._bar is not None:
            self._bar.set_postfix_str(f"loss {run.loss_sum / run.state.samples:.5g}", refresh=False)
            self._bar.update(run.state.samples - self._bar.n)

    def after_run(self, run: Run) -> None:
        """Report the steps since the last line, if there were any."""
        if self._bar is not None:
            self._bar.close()
            self._bar = None
        if run.state.steps > self._first.steps:
            print(self._line(run), file=sys.stderr, flush=True)

    def _line(self, run: Run) -> str:
        state = run.state
        share = f" ({state.samples} of {self._sample_count} samples)" if state.samples else ""
        if state.samples:
            loss = run.loss_sum / state.samples
        elif state.epochs > self._first.epochs:
            loss = run.epoch_losses[-1]
        else:  # a trigger has set new data
            share, loss = " (cut short)", run.losses[-1]
        figures = [f"step {state.steps}", f"loss {loss:.5g}"]
        if run.validations and run.validations[-1].steps > self._first.steps:
            figures += [f"validation {each.method} {each.result:.5g}" for each in run.validations[-1].results]
        seconds = time.perf_counter() - self._start
        return f"epoch {self._first.epochs + 1}{share}: {', '.join(figures)}, {seconds:.2f} s"
