"""Writing checkpoints while a run goes on."""

import inspect
import itertools
import shutil
import traceback
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from bigdl_lite.formats._atomic import atomic_write
from bigdl_lite.nn.module import Module
from bigdl_lite.optim import checkpoints
from bigdl_lite.optim._health import Health
from bigdl_lite.optim._loop import Listener
from bigdl_lite.optim._run import Run, file_identity
from bigdl_lite.optim.methods import OptimMethod
from bigdl_lite.optim.triggers import Trigger


def _callers_level() -> int:
    """For a warning: that of the nearest frame outside the package."""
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
    circumstances: Callable[[], checkpoints._Circumstances]
    health: Health
    _tried_at: int | None = None

    def before_run(self, run: Run) -> None:
        folder = self.plan.folder
        if self._is_anothers(latest := checkpoints._path_in(folder, run.state.steps, True), run):
            warnings.warn(
                f"{latest} is from another run, and this one starts at step {run.state.steps} without it: "
                f"call resume() to go on from there. It will be kept as {self._name_to_keep().name}",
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

    def _is_anothers(self, path: Path, run: Run) -> bool:
        return self.plan.overwrite and path.is_file() and file_identity(path) not in run.own_files

    def _name_to_keep(self) -> Path:
        names = (self.plan.folder / f"earlier-run-{number}.npz" for number in itertools.count(1))
        return next(name for name in names if not name.exists())

    def _write(self, run: Run) -> None:
        self._tried_at = run.state.steps
        run.fetch()
        self.health.require_finite(run.state)
        path = checkpoints._path_in(self.plan.folder, run.state.steps, self.plan.overwrite)
        if self._is_anothers(path, run):
            with atomic_write(self._name_to_keep()) as kept, path.open("rb") as old:
                shutil.copyfileobj(old, kept)  # a copy, so that a failed write still leaves one to resume
        checkpoints._save(path, self.model, self.methods, run, self.circumstances())
        run.own_files.add(file_identity(path))
