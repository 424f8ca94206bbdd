"""The training loop."""

from __future__ import annotations

import functools
import math
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import numpy as np

from bigdl_lite._core import Tensor
from bigdl_lite.nn import _arguments, _inference
from bigdl_lite.nn._samples import LabelledSamples
from bigdl_lite.nn.containers import Container
from bigdl_lite.nn.criterion import Criterion
from bigdl_lite.nn.module import Module
from bigdl_lite.optim import _clipping, _guards, checkpoints, triggers
from bigdl_lite.optim._progress import Progress
from bigdl_lite.optim._run import Run
from bigdl_lite.optim.methods import SGD, OptimMethod
from bigdl_lite.optim.triggers import MaxEpoch, TrainingState, Trigger
from bigdl_lite.optim.validation import Top1Accuracy, Validation, ValidationMethod, _checked_criterion

__all__ = ["LocalOptimizer", "Optimizer"]


class _ValidationPlan(NamedTuple):
    trigger: Trigger
    samples: LabelledSamples
    batch_size: int
    methods: list[ValidationMethod]


class _CheckpointPlan(NamedTuple):
    trigger: Trigger
    folder: Path
    overwrite: bool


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
    owners: dict[Tensor, str] = {}
    for name, method in by_name.items():
        modules = [module for module in model._walk() if module.name() == name]
        if len(modules) != 1:
            raise ValueError(f"optim_method names {name!r}, and the model has {len(modules)} such layers")
        for parameter, _ in modules[0]._parameter_pairs():
            if owners.setdefault(parameter, name) != name:
                raise ValueError(f"optim_method names {owners[parameter]!r} and {name!r}, which overlap")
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
        if not isinstance(model, Module):
            raise TypeError(f"model must be a layer or a container, not {model!r}")
        self._model = model
        self._methods = _assign_methods(model, SGD() if optim_method is None else optim_method)
        self._samples = LabelledSamples("the training set", training_set)
        self._batch_size = _arguments.integer("batch_size", batch_size, minimum=1)
        self._cores = None if cores is None else _arguments.integer("cores", cores, minimum=1)
        self.set_criterion(criterion)
        self.set_end_when(MaxEpoch(1) if end_trigger is None else end_trigger)
        self._validation: _ValidationPlan | None = None
        self._checkpoint: _CheckpointPlan | None = None
        self._clips: dict[str, Callable[[Sequence[Tensor]], None]] = {}
        self._shows_progress = True
        self._run = Run()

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
        """
        return Optimizer(model, training_set, criterion, end_trigger, batch_size, optim_method, cores)

    # ---- Settings ----

    def set_end_when(self, end_when: Trigger) -> Optimizer:
        """Stop when this trigger is true. It is asked before each step, and counts from the run's start."""
        self._end_trigger = triggers._checked(end_when)
        return self

    def set_criterion(self, criterion: Criterion) -> Optimizer:
        """Replace the criterion."""
        self._criterion = _checked_criterion(criterion)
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
        self._validation = _ValidationPlan(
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
        trigger, folder = triggers._checked(checkpoint_trigger), Path(checkpoint_path).absolute()
        if "://" in os.fspath(checkpoint_path):
            raise ValueError(f"checkpoints go to a local folder, not to {checkpoint_path}")
        folder.mkdir(parents=True, exist_ok=True)
        if not os.access(folder, os.W_OK | os.X_OK):
            raise PermissionError(f"cannot write checkpoints into {folder}")
        self._checkpoint = _CheckpointPlan(trigger, folder, bool(isOverWrite))
        return self

    def set_gradclip_const(self, min_value: float, max_value: float) -> Optimizer:
        """Clip each element of the gradients to this range."""
        lowest = _arguments.number("min_value", min_value)
        highest = _arguments.number("max_value", max_value, minimum=lowest)
        self._clips["values"] = functools.partial(_clipping.clip_values, lowest=lowest, highest=highest)
        return self

    def set_gradclip_l2norm(self, clip_norm: float) -> Optimizer:
        """Scale the gradients down whenever their joint L2 norm exceeds `clip_norm`."""
        if _arguments.number("clip_norm", clip_norm) <= 0:
            raise ValueError(f"clip_norm must be above 0, not {clip_norm}")
        self._clips["norm"] = functools.partial(_clipping.clip_norm, largest=float(clip_norm))
        return self

    def disable_gradclip(self) -> Optimizer:
        """Undo both kinds of clipping."""
        self._clips.clear()
        return self

    def set_progress(self, shown: bool) -> Optimizer:
        """Whether to report on stderr, as it does by default: a line an epoch, and a bar on a terminal."""
        self._shows_progress = bool(shown)
        return self

    def set_train_summary(self, summary: object) -> NoReturn:
        """Always raises: TensorBoard summaries are not built."""
        raise NotImplementedError("summaries are not built: read loss_history and validation_history instead")

    set_val_summary = set_train_summary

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

    def resume(self, path: str | os.PathLike[str] | None = None) -> bool:
        """Take up a run from a checkpoint, or from a folder's newest, so that `optimize` goes on from there.

        Without a path it looks in `set_checkpoint`'s folder, and returns False if that holds none yet.
        A checkpoint that is damaged or does not fit raises ValueError and changes nothing.
        """
        if path is not None:
            found: Path | None = checkpoints._find(path)
        elif self._checkpoint is not None:
            found = checkpoints._newest(self._checkpoint.folder)
        else:
            raise ValueError("resume needs a path, or set_checkpoint before it")
        if found is not None:
            self._run = checkpoints._Checkpoint(found).restore(
                self._model, self._methods, self._samples.count
            )
        return found is not None

    def optimize(self) -> Module:
        """Train until the end trigger is true, and return the model. A later call goes on from there.

        Ctrl-C finishes the step under way and then raises KeyboardInterrupt. A loss that is NaN or infinite
        raises FloatingPointError before its step changes the model.
        """
        self._check_plans()
        Container._forget_surveys()  # a list of `modules` may have been edited since
        progress = Progress(self._run, self._samples.count, self._shows_progress)
        interrupt = _guards.HeldInterrupt()
        with interrupt, _guards.thread_count(self._cores), _inference.InMode(self._model, training=True):
            try:
                for _ in self._steps(progress):
                    self._validate()
                    is_interrupted = interrupt.pending
                    self._write_checkpoint(in_any_case=is_interrupted)
                    progress.after_step()
                    if is_interrupted:
                        interrupt.release()
            finally:
                progress.end_line()
        return self._model

    def _check_plans(self) -> None:
        """Refuse at the start what could only go wrong later."""
        if self._validation is None and triggers._needs_score(self._end_trigger):
            raise ValueError("MaxScore never ends a run without set_validation")
        if self._checkpoint is not None and not self._checkpoint.overwrite:
            last = max(checkpoints._numbered(self._checkpoint.folder), default=0)
            if last > self.state.steps:
                raise FileExistsError(
                    f"{self._checkpoint.folder} already holds a checkpoint of step {last}, and isOverWrite "
                    "is False: call resume(), or choose another folder"
                )

    def _steps(self, progress: Progress) -> Iterator[None]:
        """Take one step each time, until the end trigger is true."""
        model, run, count = self._model, self._run, self._samples.count
        groups = {
            method: [pair for module in modules for pair in module._parameter_pairs(trainable_only=True)]
            for method, modules in self._methods.items()
        }
        gradients = [gradient for pairs in groups.values() for _, gradient in pairs]
        undo_on_error, order = _guards.UndoOnError(model), None
        model.zero_grad_parameters()  # from here on, each update zeroes those that it has used
        while not self._end_trigger(run.state):
            progress.before_step()
            done = run.state.samples
            if order is None or done == 0:
                order = run.order(count)
            rows = np.sort(order[done : done + self._batch_size])  # a memory map is then read front to back
            with undo_on_error:
                loss = self._compute_gradients(*self._samples.batch(rows))
            for clip in self._clips.values():
                clip(gradients)
            for method, pairs in groups.items():
                method._update(pairs, zero_gradients=True)
            run.count_step(loss, len(rows), count)
            yield
        self._require_no_nan()

    def _compute_gradients(self, features: Any, targets: Any) -> float:
        model = self._model
        x = model._convert(model._convert_input, features)
        output = model._forward(x)
        target = _inference.as_target(targets, output)
        loss = self._criterion.forward(output, target)
        if not math.isfinite(loss):
            raise FloatingPointError(
                f"the loss is {'NaN' if math.isnan(loss) else 'infinite'} at step {self.state.steps + 1} "
                f"(epoch {self.state.epochs + 1}), which was not taken: look for NaN in the data, "
                "lower the learning rate, or clip the gradients"
            )
        model._backward_parameters(x, self._criterion.backward(output, target))
        return loss

    def _require_no_nan(self) -> None:
        """A gradient can be NaN under a finite loss. The weights that it spoils must not pass unseen."""
        for module in self._model._walk():
            for name, parameter, _ in module._own_parameters():
                if parameter.n_element() and math.isnan(parameter.max()):
                    raise FloatingPointError(
                        f"the {name} of {module._label()} holds NaN after step {self.state.steps}"
                    )

    def _validate(self) -> None:
        plan = self._validation
        if plan is not None and plan.trigger(self.state):
            self._run.count_validation(
                _inference.score(self._model, plan.samples, plan.batch_size, plan.methods)
            )

    def _write_checkpoint(self, in_any_case: bool) -> None:
        plan = self._checkpoint
        if plan is not None and (plan.trigger(self.state) or in_any_case):
            self._require_no_nan()
            path = checkpoints._path_in(plan.folder, self.state.steps, plan.overwrite)
            checkpoints._save(path, self._model, self._methods, self._run, self._samples.count)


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
