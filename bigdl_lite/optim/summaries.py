"""Logs for TensorBoard, in BigDL's folders and under its tags. They need the extra `summaries`."""

from __future__ import annotations

import os

from bigdl_lite._engine import checks
from bigdl_lite.optim import _checks, triggers
from bigdl_lite.optim._events import RunFolders
from bigdl_lite.optim.triggers import SeveralIteration, Trigger

__all__ = ["TrainSummary", "ValidationSummary"]

_TRAIN_TAGS = ("Loss", "Throughput", "LearningRate", "Parameters")


class _Summary:
    def __init__(self, log_dir: str | os.PathLike[str], app_name: str, part: str) -> None:
        if not isinstance(app_name, str):
            raise TypeError(f"app_name must be text, not {app_name!r}")
        self._folders = RunFolders(_checks.local_folder(log_dir) / app_name.lstrip("/"), part)

    def read_scalar(self, tag: str, run: int | None = None) -> list[list[float]]:
        """[step, value, wall time in seconds] for each row under this tag, run after run and by step.

        `run` picks one of the runs that have logged under this name: from 1, or back from -1 for the newest.
        """
        numbers = self._folders.numbers()
        if run is not None:
            run = checks.position("run", run)
            if not (run in numbers or -len(numbers) <= run < 0):
                raise ValueError(f"there is no run {run} under this name, which has the runs {numbers}")
            numbers = [run if run > 0 else numbers[run]]
        return [row for number in numbers for row in self._folders.of_run(number).read(tag)]


class TrainSummary(_Summary):
    """A run's steps, in `log_dir/app_name/train`. Give it to `Optimizer.set_train_summary`."""

    def __init__(self, log_dir: str | os.PathLike[str], app_name: str) -> None:
        super().__init__(log_dir, app_name, "train")
        self._triggers: dict[str, Trigger] = dict.fromkeys(("Loss", "Throughput"), SeveralIteration(1))

    def set_summary_trigger(self, name: str, trigger: Trigger) -> TrainSummary:
        """When to log "Loss" or "Throughput", by default each step, or "LearningRate" or "Parameters"."""
        if name not in _TRAIN_TAGS:
            raise ValueError(f"name must be one of {', '.join(_TRAIN_TAGS)}, not {name!r}")
        self._triggers[name] = triggers._checked(trigger)
        return self


class ValidationSummary(_Summary):
    """A run's validations, in `log_dir/app_name/validation`. Give it to `Optimizer.set_val_summary`."""

    def __init__(self, log_dir: str | os.PathLike[str], app_name: str) -> None:
        super().__init__(log_dir, app_name, "validation")
