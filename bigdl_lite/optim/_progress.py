"""What a run shows on stderr: a line for each epoch, and on a terminal a bar while the epoch lasts."""

from __future__ import annotations

import shutil
import sys
import time
from typing import TYPE_CHECKING, Any

from bigdl_lite.optim._loop import Listener
from bigdl_lite.optim._run import Run

if TYPE_CHECKING:
    from tqdm import tqdm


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
