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

    @staticmethod
    def like_predict(model: Module, example: Activity) -> "Feeding":
        row_counts = {tensor.shape[:1] for tensor in tensors_of(example)}
        has_rows = len(row_counts) == 1 and () not in row_counts
        return Feeding(survey_anew(model, example) if has_rows else None)

    def output(self, run: Callable[[Activity], Activity], x: Activity) -> Activity:
        if self.survey is None or self.survey.fault is not None:
            return run(x)
        count = len(next(tensors_of(x)))
        if count == 1 and not self.survey.samples_lead:
            # Layers could take a lone sample's axis for any other of size 1.
            return map_tensors(lambda y: y[:1], self.output(run, map_tensors(_doubled, x)))
        with self.survey.batch(count):
            return run(x)


AS_A_WHOLE = Feeding()


def _doubled(row: Tensor) -> Tensor:
    return row.expand(2, *row.shape[1:]).clone()
