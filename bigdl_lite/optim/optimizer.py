"""The optimizer: a run's settings, which it hands to the training loop."""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from bigdl_lite import _engine, _inference
from bigdl_lite._engine import checks
from bigdl_lite._inference.prediction import reserving_generators
from bigdl_lite._inference.samples import LabelledSamples, is_from_spark
from bigdl_lite.nn.containers.plain import checked_module
from bigdl_lite.nn.losses.criterion import Criterion
from bigdl_lite.nn.losses.summed import checked_criterion
from bigdl_lite.nn.module import Module
from bigdl_lite.optim import _checks, _step, checkpoints, triggers
from bigdl_lite.optim._checkpoint import changes, fingerprints
from bigdl_lite.optim._listeners import (
    Checkpointing,
    CheckpointPlan,
    Progress,
    RecordingFailure,
    Replaced,
    ReplacementWatch,
    RetryingValidation,
    Scheduling,
    TrainLogging,
    Validating,
    ValidationLogging,
)
from bigdl_lite.optim._loop import Listener, LocalTrainer, Loop, Trainer, thread_count
from bigdl_lite.optim._run import Run, Task, Tasks, file_identity
from bigdl_lite.optim._step import FiniteCheck, Learner, Objective
from bigdl_lite.optim.methods import SGD, OptimMethod
from bigdl_lite.optim.summaries import TrainSummary, ValidationSummary
from bigdl_lite.optim.triggers import MaxEpoch, TrainingState, Trigger
from bigdl_lite.optim.validation import Top1Accuracy, Validation, ValidationMethod

__all__ = ["LocalOptimizer", "Optimizer"]


def _count_weights(*modules: Module) -> int:
    """Tied ones count once."""
    within = [each for module in modules for each in _engine.walk(module)]
    return len(_engine.trained(_engine.parameters_of(within)))


def _assign_methods(model: Module, optim_method: object) -> dict[OptimMethod, list[Module]]:
    """Each update rule, with the modules that it trains."""
    if isinstance(optim_method, OptimMethod):
        return {optim_method: [model]}
    by_name = optim_method if isinstance(optim_method, Mapping) else {}
    if not by_name or not all(isinstance(method, OptimMethod) for method in by_name.values()):
        raise TypeError(
            f"optim_method must be an update rule such as Adam(), or a dict of them by layer name, "
            f"not {optim_method!r}"
        )
    methods: dict[OptimMethod, list[Module]] = {}
    named: dict[str, Module] = {}
    for name, method in by_name.items():
        modules = [module for module in _engine.walk(model) if module.name() == name]
        if len(modules) != 1:
            raise ValueError(f"optim_method names {name!r}, and the model has {len(modules)} such layers")
        for other, earlier in named.items():
            if _count_weights(earlier, modules[0]) < _count_weights(earlier) + _count_weights(modules[0]):
                raise ValueError(f"optim_method names {other!r} and {name!r}, which overlap")
        named[name] = modules[0]
        methods.setdefault(method, []).extend(modules)
    return methods


class Optimizer:
    """Trains a model in place, on shuffled batches. Make one with `Optimizer.create`, and call `optimize`.

    Each `set_` method returns the optimizer.
    """

    def __init__(
        self,
        model: Module,
        training_set: Any,
        criterion: Criterion,
        end_trigger: Trigger | None = None,
        batch_size: int = 32,
        optim_method: OptimMethod | Mapping[str, OptimMethod] | None = None,
        cores: int | None = None,
    ) -> None:
        self._run = Run()
        self._optim_method = SGD() if optim_method is None else optim_method
        self._validation: Any = None
        self._checkpoint: CheckpointPlan | None = None
        self._train_log: TrainLogging | None = None
        self._validation_log: ValidationLogging | None = None
        self._more_listeners: list[Listener] = []
        self._shows_progress = True
        self._changes = changes.Changes(self._changeable)
        self._asked_at: int | None = None
        self._tasks = Tasks(self._task)
        self.set_model(model).set_traindata(training_set, batch_size)
        self._cores = None if cores is None else checks.integer("cores", cores, minimum=1)
        self._end_trigger = triggers._checked(MaxEpoch(1) if end_trigger is None else end_trigger)
        self._objective = Objective(checked_criterion(criterion))

    @staticmethod
    def create(
        model: Module,
        training_set: Any,
        criterion: Criterion,
        end_trigger: Trigger | None = None,
        batch_size: int = 32,
        optim_method: OptimMethod | Mapping[str, OptimMethod] | None = None,
        cores: int | None = None,
    ) -> Optimizer:
        """An optimizer for `training_set`, the pair (X, Y): arrays, or lists of arrays, with a row a sample.

        The defaults are one epoch and `SGD()`. A dict as `optim_method` gives named layers or containers each
        their own rule, and leaves the rest untrained. `cores` is the number of threads while it runs.
        For an RDD or a DataFrame, it gives a `bigdl_lite.spark.Optimizer`.
        """
        kind = Optimizer
        if is_from_spark(training_set):
            from bigdl_lite import spark

            kind = spark.Optimizer
        return kind(model, training_set, criterion, end_trigger, batch_size, optim_method, cores)

    # ---- Settings ----

    def set_model(self, model: Module) -> Optimizer:
        """Train this model from now on. The counts of steps and epochs go on."""
        checked_module("model", model)
        self._methods, self._model = _assign_methods(model, self._optim_method), model
        for listener in filter(None, [self._validation, self._train_log]):
            listener.model = model
        return self

    def set_traindata(self, training_set: Any, batch_size: int) -> Optimizer:
        """Train on this data from now on. An unfinished epoch starts again."""
        batch_size = checks.integer("batch_size", batch_size, minimum=1)
        self._data, self._batch_size = self._checked_data(training_set), batch_size
        self._run.begin_epoch_anew()
        return self

    def _checked_data(self, training_set: Any) -> Any:
        return LabelledSamples("the training set", training_set)

    def set_end_when(self, end_when: Trigger) -> Optimizer:
        """Stop when this trigger is true. It is asked before each step, and counts from the run's start."""
        self._end_trigger = triggers._checked(end_when)
        self._tasks.note_new_end()
        return self

    def set_criterion(self, criterion: Criterion) -> Optimizer:
        """Replace the criterion."""
        self._objective.criterion = checked_criterion(criterion)
        return self

    def set_validation(
        self,
        batch_size: int,
        X_val: Any,
        Y_val: Any,
        trigger: Trigger,
        val_method: ValidationMethod | Sequence[ValidationMethod] | None = None,
    ) -> Optimizer:
        """Evaluate the model on this data whenever the trigger is true, by default with Top1Accuracy."""
        self._validation = Validating(
            self._model,
            triggers._checked(trigger),
            LabelledSamples("the validation set", (X_val, Y_val)),
            _inference.checked_batch_size(batch_size),
            _inference.checked_methods(Top1Accuracy() if val_method is None else val_method),
        )
        return self

    def set_checkpoint(
        self, checkpoint_trigger: Trigger, checkpoint_path: str | os.PathLike[str], isOverWrite: bool = True
    ) -> Optimizer:
        """Write a checkpoint into this folder whenever the trigger is true, and at Ctrl-C. See `resume`.

        It is `checkpoint.npz`, or with `isOverWrite=False` a new `checkpoint.STEPS.npz` each time.
        """
        trigger = triggers._checked(checkpoint_trigger)
        folder = _checks.local_folder(checkpoint_path)
        _checks.make_writable("checkpoints", folder)
        self._checkpoint = CheckpointPlan(trigger, folder, bool(isOverWrite))
        return self

    def set_gradclip_const(self, min_value: float, max_value: float) -> Optimizer:
        """Clip each element of the gradients to this range."""
        lowest = checks.number("min_value", min_value)
        highest = checks.number("max_value", max_value, minimum=lowest)
        self._objective.clips["values"] = functools.partial(_step.clip_values, lowest=lowest, highest=highest)
        return self

    def set_gradclip_l2norm(self, clip_norm: float) -> Optimizer:
        """Scale the gradients down whenever their joint L2 norm exceeds `clip_norm`."""
        largest = _checks.positive("clip_norm", clip_norm)
        self._objective.clips["norm"] = functools.partial(_step.clip_norm, largest=largest)
        return self

    def disable_gradclip(self) -> Optimizer:
        """Undo both kinds of clipping."""
        self._objective.clips.clear()
        return self

    def set_progress(self, shown: bool) -> Optimizer:
        """Whether to report on stderr, as it does by default: a line an epoch, and a bar on a terminal."""
        self._shows_progress = bool(shown)
        return self

    def set_train_summary(self, summary: TrainSummary) -> Optimizer:
        """Log each step for TensorBoard, as the summary's triggers say."""
        if not isinstance(summary, TrainSummary):
            raise TypeError(f"expected a TrainSummary, but got {summary!r}")
        self._train_log = TrainLogging(summary, self._model, next(iter(self._methods)))
        return self

    def set_val_summary(self, summary: ValidationSummary) -> Optimizer:
        """Log each validation's results for TensorBoard."""
        if not isinstance(summary, ValidationSummary):
            raise TypeError(f"expected a ValidationSummary, but got {summary!r}")
        self._validation_log = ValidationLogging(summary)
        return self

    # ---- Results ----

    @property
    def state(self) -> TrainingState:
        """How far the run has come."""
        return self._run.state

    @property
    def loss_history(self) -> list[float]:
        """The loss of each step's batch."""
        return self._run.losses.tolist()

    @property
    def epoch_loss_history(self) -> list[float]:
        """The mean loss of each finished epoch, with each batch weighted by its size."""
        return self._run.epoch_losses.tolist()

    @property
    def validation_history(self) -> list[Validation]:
        """Each validation so far."""
        return list(self._run.validations)

    # ---- Running ----

    def resume(
        self, path: str | os.PathLike[str] | None = None, data: Literal["same", "augmented", "new"] = "same"
    ) -> bool:
        """Take up a run from a checkpoint, or from a folder's newest, so that `optimize` goes on from there.

        Without a path it looks in `set_checkpoint`'s folder, and returns False if that holds none yet.
        A checkpoint that is damaged or does not fit raises ValueError and changes nothing. So does one of
        other data, unless `data` says that these are the same samples "augmented" anew, or "new" ones.
        """
        checks.choice("data", data, choices=("same", "augmented", "new"))
        if path is not None:
            found: Path | None = checkpoints._find(path)
        elif self._checkpoint is not None:
            found = checkpoints._newest(self._checkpoint.folder)
        else:
            raise ValueError("resume needs a path, or set_checkpoint before it")
        if found is not None:
            self._restore(checkpoints._Checkpoint(found), data)
        return found is not None

    def _restore(self, checkpoint: checkpoints._Checkpoint, data: str) -> None:
        is_other = checkpoint.is_of_other_data(
            self._data.count, {} if data == "augmented" else self._fingerprint()
        )
        if is_other and data != "new":
            raise checkpoint.refusal_of_data(self._data.count)
        checkpoint.changed_here = set(self._changes.own())
        self._run = checkpoint.restore(self._model, self._methods)
        self._run.own_files.add(file_identity(checkpoint.path))
        self._changes.resume(checkpoint.changes, checkpoint.arrays)
        self._tasks.note_resume(has_new_data=is_other)
        if is_other:
            self._run.begin_epoch_anew()

    def optimize(self) -> Module:
        """Train until the end trigger is true, and return the model. A later call goes on from there.

        Ctrl-C finishes the step under way and then raises KeyboardInterrupt. A loss or a running statistic
        that is NaN or infinite raises FloatingPointError before its step changes the model. If there is
        something new to train, but the end trigger is true already, it raises ValueError.
        """
        if self._validation is None and triggers._needs_score(self._end_trigger):
            raise ValueError("MaxScore never ends a run without set_validation")
        if self._validation is None and Scheduling(self._methods).needs_score():
            raise ValueError("Plateau has no score to monitor without set_validation")
        with self._tasks.requiring_a_step(lambda: self._run.state), reserving_generators():
            self._train_until_the_end()
        return self._model

    def _train_until_the_end(self) -> None:
        """The loop begins again whenever a trigger has replaced the model, the data or the run."""
        with contextlib.ExitStack() as modes:
            modes.callback(setattr, self, "_asked_at", None)
            model = None
            while True:
                if self._model is not model:
                    model = self._model
                    modes.enter_context(_engine.in_training_mode(model))
                try:
                    return self._train()
                except Replaced:
                    self._asked_at = self._run.state.steps  # asking again would repeat what the trigger does

    def _ends(self, state: TrainingState) -> bool:
        return state.steps != self._asked_at and self._end_trigger(state)

    def _task(self) -> Task:
        values = self._fingerprint() if isinstance(self._data, LabelledSamples) else {}
        return Task.of(self._model, self._objective.criterion, self._data, values)

    def _fingerprint(self) -> dict[str, int]:
        return fingerprints.of_samples(self._data) if isinstance(self._data, LabelledSamples) else {}

    def _changeable(self) -> Iterator[changes.Owner]:
        yield from changes.in_layers(self._model)
        yield from changes.in_methods(self._methods)
        yield from changes.in_criterion(self._objective.criterion)
        yield from changes.in_trigger("end", self._end_trigger)
        for key, listener in ("validation", self._validation), ("checkpoint", self._checkpoint):
            if listener:
                yield from changes.in_trigger(key, listener.trigger)

    def _train(self) -> None:
        self._train_here(self._data, self._cores)

    def _train_here(self, samples: LabelledSamples, cores: int | None) -> None:
        learner = Learner(self._model, self._methods, self._objective)
        with thread_count(cores):
            self._loop(LocalTrainer(learner, samples, self._batch_size)).run(self._run)

    def _loop(self, trainer: Trainer, *last: Listener) -> Loop:
        model, finite_check, scheduling = self._model, FiniteCheck(self._model), Scheduling(self._methods)
        progress = Progress(trainer.sample_count) if self._shows_progress else None
        checkpointing: Checkpointing | None = None
        watching = ReplacementWatch(lambda: (self._model, self._data, self._run))
        fingerprint = functools.cache(self._fingerprint)

        def metadata() -> checkpoints._Metadata:
            has_summaries = bool(self._train_log or self._validation_log)
            return checkpoints._Metadata(trainer.sample_count, fingerprint(), self._changes, has_summaries)

        def listeners() -> Iterable[Listener]:
            nonlocal checkpointing
            if (plan := self._checkpoint) and not (checkpointing and checkpointing.plan is plan):
                fingerprint()  # now, before a trigger can replace the data
                checkpointing = Checkpointing(plan, model, self._methods, metadata, finite_check)
            following = self._changes if plan or self._changes.waiting else None
            scoring = [
                self._validation and RecordingFailure(self._validation),
                scheduling,
                self._validation_log,
            ]
            retrying = RetryingValidation(list(filter(None, scoring))) if self._run.owes_validation else None
            # The logs come before the checkpoint, so that a resumed run's have no gap.
            saving = self._train_log, checkpointing, *self._more_listeners
            return filter(None, [watching, following, *scoring, *saving, *last, retrying, progress])

        return Loop(model, self._ends, finite_check, trainer, listeners)


class LocalOptimizer(Optimizer):
    """`Optimizer.create`, with the arguments in the order of BigDL's LocalOptimizer."""

    def __init__(
        self,
        X: Any,
        Y: Any,
        model: Module,
        criterion: Criterion,
        end_trigger: Trigger,
        batch_size: int,
        optim_method: OptimMethod | Mapping[str, OptimMethod] | None = None,
        cores: int | None = None,
    ) -> None:
        super().__init__(model, (X, Y), criterion, end_trigger, batch_size, optim_method, cores)
