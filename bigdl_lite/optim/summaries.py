"""Logs for TensorBoard, in BigDL's folders and under its tags. They need the extra `summaries`."""

from __future__ import annotations

import importlib
import os
import re
import socket
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bigdl_lite._engine import checks
from bigdl_lite.optim import _checks, triggers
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


# ---- Folders of event files, which TensorBoard's own package writes and reads ----


_NAME = re.compile(r"bigdl\.tfevents\.([0-9]+)\..*")
_FOLDER = re.compile(r"(?:train|validation)(?:-([2-9]|[1-9][0-9]+))?")
_BUCKETS = 64

RUN_NAME = "[0-9a-z]+"
UNNAMED = "unnamed"  # a run from a checkpoint of before 0.2.0, when one folder served all runs


def _tensorboard(module: str) -> Any:
    try:
        return importlib.import_module(f"tensorboard.{module}")
    except ImportError as error:
        raise ImportError(
            f"summaries need TensorBoard: pip install 'bigdl-lite[summaries]' ({error})"
        ) from error


def _protos() -> Any:
    return _tensorboard("compat.proto.event_pb2")


def _histogram(array: NDArray[Any]) -> dict[str, Any]:
    """A histogram of the finite values, in buckets of equal width."""
    values = array[np.isfinite(array)].astype(np.float64)
    if not values.size:
        return {}
    lowest, highest = values.min(), values.max()
    with np.errstate(all="ignore"):
        edges = np.linspace(lowest, highest, _BUCKETS + 1 if lowest < highest else 2)
        sums = {"sum": values.sum(), "sum_squares": np.square(values).sum()}
    buckets = {"bucket_limit": edges[1:].tolist(), "bucket": np.histogram(values, edges)[0].tolist()}
    return {"min": lowest, "max": highest, "num": values.size, **sums, **buckets}


class EventFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def _files(self) -> list[tuple[int, Path]]:
        """The event files with their time stamps, oldest first."""
        names = ((_NAME.fullmatch(path.name), path) for path in self.path.glob("*"))
        return sorted((int(name[1]), path) for name, path in names if name and path.is_file())

    def holds(self, run_name: str) -> bool:
        return any(path.suffix == f".run-{run_name}" for _, path in self._files())

    def holds_another_than(self, run_name: str) -> bool:
        return any(path.suffix != f".run-{run_name}" for _, path in self._files())

    def is_shared(self) -> bool:
        """Whether its files name no run, as those of BigDL and of releases before 0.2.0."""
        return not any(path.suffix.startswith(".run-") for _, path in self._files())

    def _append(self, path: Path, mode: str, events: list[Any]) -> None:
        """No thread or buffer holds events back, so a kill loses none that were given."""
        with path.open(mode) as file:
            writer = _tensorboard("summary.writer.record_writer").RecordWriter(file)
            for event in events:
                writer.write(event.SerializeToString())

    def begin(self, run_name: str, step: int) -> Path:
        """A new file, whose rows supersede all earlier ones from this step on."""
        now, event = time.time(), _protos().Event
        stamp = max([int(now), *(stamp + 1 for stamp, _ in self._files())])  # readers go by the names
        path = self.path / f"bigdl.tfevents.{stamp}.{socket.gethostname()}.run-{run_name}"
        start = event(wall_time=now, step=step, session_log={"status": _protos().SessionLog.START})
        self._append(path, "xb", [event(wall_time=now, file_version="brain.Event:2"), start])
        return path

    def write(
        self, path: Path, step: int, scalars: list[tuple[str, float]], arrays: Mapping[str, NDArray[Any]]
    ) -> None:
        """An event for each value, as BigDL's reader needs."""
        values: list[dict[str, Any]] = [{"tag": tag, "simple_value": value} for tag, value in scalars]
        values += [
            {"tag": tag, "histo": histo} for tag, each in arrays.items() if (histo := _histogram(each))
        ]
        if values:
            now, event = time.time(), _protos().Event
            self._append(
                path, "ab", [event(wall_time=now, step=step, summary={"value": [v]}) for v in values]
            )

    def read(self, tag: str) -> list[list[float]]:
        loader = _tensorboard("backend.event_processing.event_file_loader").LegacyEventFileLoader
        rows: list[list[float]] = []
        for _, path in self._files():
            for event in loader(str(path)).Load():
                if event.session_log.status == _protos().SessionLog.START:
                    rows = [row for row in rows if row[0] < event.step]
                rows += [
                    [float(event.step), value.simple_value, event.wall_time]
                    for value in event.summary.value
                    if value.tag == tag and value.HasField("simple_value")
                ]
        return sorted(rows, key=lambda row: row[0])


class RunFolders:
    """The folders `PART`, `PART-2`, `PART-3` ... of one application, a run in each.

    TensorBoard shows only the newest row of a step in a folder, so runs can't share one.
    """

    def __init__(self, parent: Path, part: str) -> None:
        self._parent, self._part = parent, part
        _protos()  # a missing extra shows now

    def of_run(self, number: int) -> EventFolder:
        return EventFolder(self._parent / f"{self._part}{f'-{number}' if number > 1 else ''}")

    def _used(self) -> list[tuple[int, EventFolder]]:
        """The training and validation folders in use, so that a run has the same number in both."""
        names = ((_FOLDER.fullmatch(path.name), EventFolder(path)) for path in self._parent.glob("*"))
        return [(int(name[1] or 1), folder) for name, folder in names if name and folder._files()]

    def numbers(self) -> list[int]:
        return sorted({number for number, _ in self._used()})

    def begin(self, run_name: str, step: int) -> tuple[EventFolder, Path]:
        """A new file in the run's own folder. It supersedes that run's rows from this step on."""
        used = self._used()
        own = [number for number, folder in used if folder.holds(run_name)]
        if not own and run_name == UNNAMED:
            own = [number for number, folder in used if folder.is_shared()]
        if own:
            folder = self.of_run(max(own))
            folder.path.mkdir(exist_ok=True)
            return folder, folder.begin(run_name, step)
        number = max((number for number, _ in used), default=0)
        while True:
            number += 1
            folder = self.of_run(number)
            folder.path.mkdir(exist_ok=True)
            path = folder.begin(run_name, step)
            if not any(each.holds_another_than(run_name) for n, each in self._used() if n == number):
                return folder, path
            path.unlink()  # another process took the same number at the same moment
