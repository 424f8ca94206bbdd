"""What a run shows on stderr: a line for each epoch, and on a terminal a bar while the epoch lasts."""

from __future__ import annotations

import sys
import time
from typing import TYPE_CHECKING, Any

from bigdl_lite.optim._run import Run

if TYPE_CHECKING:
    from tqdm import tqdm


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
            from tqdm import tqdm

            self._bar = tqdm(
                desc=f"epoch {self._run.state.epochs + 1}",
                total=self._sample_count,
                initial=self._run.state.samples,
                unit=" samples",
                leave=False,
            )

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
