"""Validation while a run goes on."""

from dataclasses import dataclass
from operator import itemgetter

from bigdl_lite import _engine, _inference
from bigdl_lite._engine.tables import Activity, map_tensors
from bigdl_lite._inference.samples import LabelledSamples, map_arrays
from bigdl_lite.nn.module import Module
from bigdl_lite.optim._loop import Listener
from bigdl_lite.optim._run import Run
from bigdl_lite.optim.triggers import Trigger
from bigdl_lite.optim.validation import ValidationMethod


def try_labels(
    model: Module, samples: LabelledSamples, batch_size: int, methods: list[ValidationMethod]
) -> None:
    """Try all the labels on one batch's output. A user's method may keep count, so it sits this out."""
    ours = [method for method in methods if type(method).total.__module__ == ValidationMethod.__module__]
    parts = _inference.batches(model, samples.features, samples.count, batch_size)
    features, _ = samples.batch(parts[0])
    try:
        output = _inference.predict_batch(model, features, parts[0].stop, trial=True)
    except Exception:
        if _engine.is_ours(model):
            raise
        return  # a user's layer may need a step of training before it can predict

    def scored(rows: slice) -> tuple[Activity, Activity]:
        shortened = map_tensors(itemgetter(slice(rows.stop - rows.start)), output)
        return shortened, _inference.as_target(map_arrays(itemgetter(rows), samples.targets), output)

    _inference.results_of(ours, map(scored, parts if ours else ()), samples.count)


@dataclass
class Validating(Listener):
    model: Module
    trigger: Trigger
    samples: LabelledSamples
    batch_size: int
    methods: list[ValidationMethod]

    def before_run(self, run: Run) -> None:
        try_labels(self.model, self.samples, self.batch_size, self.methods)

    def after_step(self, run: Run) -> None:
        if self.trigger(run.state):
            run.count_validation(_inference.score(self.model, self.samples, self.batch_size, self.methods))


@dataclass
class Owing(Listener):
    """Notes that a validation has raised, and with it kept the later listeners from hearing of the step."""

    validation: Listener

    def before_run(self, run: Run) -> None:
        self.validation.before_run(run)

    def after_step(self, run: Run) -> None:
        try:
            self.validation.after_step(run)
        except BaseException:
            run.owes_validation = True
            raise


@dataclass
class MakingUp(Listener):
    """Before the run goes on, tells the validation of that step again, and those that wait for its score."""

    listeners: list[Listener]

    def before_run(self, run: Run) -> None:
        if run.owes_validation:
            run.owes_validation = False
            for listener in self.listeners:
                listener.after_step(run)
