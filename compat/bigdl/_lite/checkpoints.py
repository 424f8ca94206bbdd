"""BigDL's checkpoints: a file for the model and one for each update rule, numbered by the next step."""

import contextlib
import itertools
import time
from dataclasses import dataclass
from pathlib import Path

from bigdl._lite.rules import Rule
from bigdl_lite import nn, optim
from bigdl_lite.optim._loop import Listener
from bigdl_lite.optim._run import Run
from bigdl_lite.optim._step import FiniteCheck


@dataclass
class Checkpoints(Listener):
    """On Spark each run has a folder of its own, named by its start."""

    trigger: optim.Trigger
    folder: Path
    overwrites: bool
    model: nn.Module
    rules: dict[str, Rule]
    is_on_spark: bool

    def __post_init__(self) -> None:
        self._finite_check = FiniteCheck(self.model)
        self._start, self._lacks_own_folder = time.time(), self.is_on_spark

    def _make_own_folder(self) -> None:
        """A run that starts within another's second takes the next free one."""
        for seconds in itertools.count():
            folder = self.folder / time.strftime("%Y%m%d_%H%M%S", time.localtime(self._start + seconds))
            with contextlib.suppress(FileExistsError):
                folder.mkdir()
                self.folder, self._lacks_own_folder = folder, False
                return

    def after_step(self, run: Run) -> None:
        if not self.trigger(run.state):
            return
        run.fetch()
        self._finite_check.require_finite(run.state)
        if self._lacks_own_folder:
            self._make_own_folder()
        self.folder.mkdir(exist_ok=True)
        number = run.state.steps + 1
        for name, rule in self.rules.items():
            stem = f"optimMethod-{name}" if self.is_on_spark or len(self.rules) > 1 else "state"
            rule.save(self.folder / f"{stem.replace('/', '_')}.{number}", self.overwrites)
        # Last, so that a model.N is never without its rules.
        self.model.saveModel(self.folder / f"model.{number}", over_write=self.overwrites)
