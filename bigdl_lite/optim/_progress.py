"""What a run shows on stderr: a line for each epoch, and on a terminal a bar while the epoch lasts."""

from __future__ import annotations

import shutil
import sys
import time
from typing import TYPE_CHECKING, Any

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


class Progress:
    def __init__(self, run: Run, sample_count: int, shown: bool) -> None:
        self._run, self._sample_count, self._shown = run, sample_count, shown
        self._bar: tqdm[Any] | None = None
        self._begin_line()

    def _begin_line(self) -> None:
        self._first = self._run.state
        self._start = time.perf_counter()

    def before_step(self) -> None:
        if self._bar is None and self._shown and sys.stderr.isatty():
            state = self._run.state
            self._bar = new_bar(f"epoch {state.epochs + 1}", self._sample_count, " samples", state.samples)

    def after_step(self) -> None:
        state = self._run.state
        if state.samples == 0:
            self.end_line()
        elif self._bar is not None:
            self._bar.set_postfix_str(f"loss {self._run.loss_sum / state.samples:.5g}", refresh=False)
            self._bar.update(state.samples - self._bar.n)

    def end_line(self) -> None:
        """Report the steps since the last line, if there were any."""
        if self._bar is not None:
            self._bar.close()
            self._bar = None
        if self._shown and self._run.state.steps > self._first.steps:
            print(self._line(), file=sys.stderr, flush=True)
        self._begin_line()

    def _line(self) -> str:
        run, state = self._run, self._run.state
        share = f" ({state.samples} of {self._sample_count} samples)" if state.samples else ""
        loss = run.loss_sum / state.samples if state.samples else run.epoch_losses[-1]
        figures = [f"step {state.steps}", f"loss {loss:.5g}"]
        if run.validations and run.validations[-1].steps > self._first.steps:
            figures += [f"validation {each.method} {each.result:.5g}" for each in run.validations[-1].results]
        seconds = time.perf_counter() - self._start
        return f"epoch {self._first.epochs + 1}{share}: {', '.join(figures)}, {seconds:.2f} s"
