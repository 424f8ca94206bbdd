"""The two ways to give a model its input: as a batch, as `predict` does, or as a whole, as `forward` does."""

from collections.abc import Callable
from dataclasses import dataclass

from bigdl_lite._core import Tensor
from bigdl_lite._engine.tables import Activity, map_tensors, tensors_of
from bigdl_lite._inference.survey import Survey, survey_anew
from bigdl_lite.nn.module import Module


@dataclass(frozen=True)
class Feeding:
    """Without a survey, or with one that found a fault, the layers guess from the input's shape."""

    survey: Survey | None = None
    doubles_lone_row: bool = False
    """Whether one row runs as two equal ones, since layers could take its axis for any other of size 1."""

    @staticmethod
    def like_predict(model: Module, example: Activity) -> "Feeding":
        row_counts = {tensor.shape[:1] for tensor in tensors_of(example)}
        if len(row_counts) != 1 or () in row_counts:
            return AS_A_WHOLE
        survey = survey_anew(model, example)
        return Feeding(survey, doubles_lone_row=survey.fault is None and not survey.samples_lead)

    def output(self, run: Callable[[Activity], Activity], x: Activity) -> Activity:
        if self.survey is None:
            return run(x)
        count = len(next(tensors_of(x)))
        if count == 1 and self.doubles_lone_row:
            return map_tensors(lambda y: y[:1], self.output(run, map_tensors(_doubled, x)))
        with self.survey.batch(count):
            return run(x)


AS_A_WHOLE = Feeding()


def _doubled(row: Tensor) -> Tensor:
    return row.expand(2, *row.shape[1:]).clone()
