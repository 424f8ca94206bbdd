"""Tells schedules such as Plateau how each epoch ended."""

from collections.abc import Iterable

from bigdl_lite.optim._loop import Listener
from bigdl_lite.optim._run import Run
from bigdl_lite.optim.methods import SGD, OptimMethod


class Scheduling(Listener):
    def __init__(self, methods: Iterable[OptimMethod]) -> None:
        self._rules = [method for method in methods if isinstance(method, SGD)]

    def needs_score(self) -> bool:
        return any(list(map(_needs_score, self._rules)))

    def after_step(self, run: Run) -> None:
        if run.state.samples or run.is_cut_short:
            return
        for rule in self._rules:
            if run.state.score is not None or not _needs_score(rule):
                rule.end_epoch(run.state.loss, run.state.score)


def _needs_score(rule: SGD) -> bool:
    return "score" in rule.leaningrate_schedule._monitors()
