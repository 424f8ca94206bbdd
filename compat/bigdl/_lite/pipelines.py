"""bigdl_lite's stages, for BigDL's objects and with its conventions."""

from __future__ import annotations

import copy
import math
import warnings
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from bigdl._lite import lenient, rules_2x
from bigdl._lite.engine import get_node_and_core_number
from bigdl._lite.keras import criteria
from bigdl._lite.optimizers import Optimizer, as_rule
from bigdl._lite.preprocessing import FeatureLabelPreprocessing, SeqToTensor, size_of, sizes_of
from bigdl._lite.rules import Rule
from bigdl._lite.wrapping import unwrap, wrap
from bigdl_lite import Tensor, nn, optim
from bigdl_lite.optim._codec import constructor_arguments
from bigdl_lite.spark import _saving, pipelines

if TYPE_CHECKING:
    from typing_extensions import Self

_ROWS_A_CORE = 4

_saving.CODEC.classes.update(
    (f"bigdl.{kind.__name__}", kind)
    for kind in (
        *(lenient.MarginRankingCriterion, lenient.SeveralIteration),
        *(optim.AdamWeightDecay, rules_2x.PolyEpochDecay, rules_2x.ScheduledAdam),
        *(criteria.CategoricalCrossEntropy, criteria.MeanAbsoluteError, criteria.MeanOfGraph),
        criteria.SparseCategoricalCrossEntropy,
    )
)
constructor_arguments.register(
    criteria.MeanOfGraph,
    lambda mean: {"module": mean.module.layers[0], "target_shape": mean.shapes[0], "shape": mean.shapes[1]},
)


class _BroadcastTarget(nn.Criterion):
    """A loss that takes one target for all of a sample's outputs, as BigDL's MSE and Abs criteria do."""

    _splits_as_its_parts = True  # on a cluster

    def __init__(self, loss: nn.Criterion) -> None:
        super().__init__(loss.dtype)
        self.loss = loss

    def update_output(self, x: Any, target: Any) -> float:
        return self.loss.forward(x, _broadcast(target, x))

    def update_grad_input(self, x: Any, target: Any) -> Any:
        return self.loss.backward(x, _broadcast(target, x))

    def _parts(self) -> list[nn.Criterion]:
        return [self.loss]


def _broadcast(target: Any, x: Any) -> Any:
    is_one_column = (
        isinstance(x, Tensor) and x.dim() == 2 and getattr(target, "shape", None) == (x.size(0), 1)
    )
    return target.expand(x.shape) if is_one_column else target


def _takes_zero(criterion: nn.Criterion) -> bool:
    if isinstance(criterion, criteria.SparseCategoricalCrossEntropy):
        return criterion.first == 0
    return any(map(_takes_zero, criterion._parts()))


def _without_jvm(jvalue: object) -> None:
    if jvalue is not None:
        raise NotImplementedError("jvalue stands for a stage in BigDL's JVM, and there is none")


class _Stage(pipelines._Stage):
    @staticmethod
    def _bare(given: Any) -> Any:
        return value.method if isinstance(value := unwrap(given), Rule) else value

    @staticmethod
    def _dressed(value: Any) -> Any:
        return wrap(value)

    def setSamplePreprocessing(self, val: Any) -> Self:
        """Take the sizes of the features and, for an estimator, of the labels from this step."""
        if not (sizes := sizes_of(val)):
            size_of(val)  # raises, and says that the step reads no column
        self.setFeatureSize(sizes[0])
        if len(sizes) > 1 and self.hasParam("labelSize"):
            self.setLabelSize(sizes[1])
        return self


class NNModel(_Stage, pipelines.NNModel):
    __module__ = "bigdl.dllib.nnframes"

    def __init__(
        self, model: Any, feature_preprocessing: Any = None, jvalue: Any = None, bigdl_type: str = "float"
    ) -> None:
        _without_jvm(jvalue)
        super().__init__(model, size_of(feature_preprocessing))

    def copy(self, extra: Any = None) -> Any:
        """With these Params, and a copy of the model."""
        copied = super().copy(extra)
        copied.model = copy.deepcopy(self.model)
        return copied

    def getBatchSize(self) -> int:
        """Until one is set, BigDL's default, although `transform` chooses its own."""
        if self.isSet(self.batchSize):
            return int(super().getBatchSize())
        return _ROWS_A_CORE * math.prod(get_node_and_core_number())

    def getSamplePreprocessing(self) -> Any:
        """A step with the features' size."""
        return SeqToTensor(self.getFeatureSize() or ())


class NNClassifierModel(NNModel, pipelines.NNClassifierModel):
    __module__ = "bigdl.dllib.nnframes"


class NNEstimator(_Stage, pipelines.NNEstimator):
    """As in BigDL, `fit` trains the given model and rule themselves, unless it has a map of Params."""

    __module__ = "bigdl.dllib.nnframes"
    _fitted_type: ClassVar[Any] = NNModel
    _optimizer_type = Optimizer
    _is_copy = False
    _last_frame: int | None = None  # the hash of its query

    def __init__(
        self,
        model: Any,
        criterion: Any,
        feature_preprocessing: Any = None,
        label_preprocessing: Any = None,
        jvalue: Any = None,
        bigdl_type: str = "float",
    ) -> None:
        _without_jvm(jvalue)
        sizes = size_of(feature_preprocessing), size_of(label_preprocessing)
        pipelines.NNEstimator.__init__(self, model, criterion, *sizes)

    def getSamplePreprocessing(self) -> Any:
        """A step with the sizes of the features and the labels."""
        features, labels = (SeqToTensor(size or ()) for size in (self.getFeatureSize(), self.getLabelSize()))
        return FeatureLabelPreprocessing(features, labels)

    def copy(self, extra: Any = None) -> Any:
        """With these Params, and copies of the model and the rule as they are now."""
        copied = super().copy(extra)
        copied.model, rule = copy.deepcopy((self.model, copied.getOptimMethod()))
        copied._is_copy = True  # a copy has its own random stream, so that parallel fits repeat
        return copied.setOptimMethod(rule)

    def _fit(self, dataset: Any) -> Any:
        stage = self.copy() if self._is_copy else self  # a tuner may fit one copy several times
        model = unwrap(stage.model)
        seed = self.getSeed() if self._is_copy or self.isSet(self.seed) else None
        self._tuned(stage._rule())
        rule = as_rule(unwrap(stage.getOptimMethod()))
        is_repeated = not self._is_copy and self._last_frame == dataset.semanticHash()
        if is_repeated and unwrap(self._end())(rule.run_from_here().state):
            warnings.warn(
                "this estimator has reached its end on this DataFrame: nothing will be trained", stacklevel=3
            )
        else:
            self._train(model, rule, dataset, seed)
        self._last_frame = dataset.semanticHash()
        return self._fitted(model if self._is_copy else copy.deepcopy(model), dataset)

    def _folder_in(self, path: str) -> str:
        return path  # the optimizer makes one for each run

    def _criterion(self) -> Any:
        criterion = unwrap(self.criterion)
        return (
            _BroadcastTarget(criterion)
            if type(criterion) in (nn.AbsCriterion, nn.MSECriterion)
            else criterion
        )

    def _validation(self) -> Any:
        """BigDL's EveryEpoch is never true after the first step, even if that ends an epoch."""
        validation = self.getValidation()
        trigger = unwrap(validation[0]) if validation else None
        if type(trigger) is optim.EveryEpoch:
            return [lambda state: state.steps > 1 and trigger(state), *validation[1:]]
        return validation


class NNClassifier(NNEstimator, pipelines.NNClassifier):
    __module__ = "bigdl.dllib.nnframes"
    _fitted_type: ClassVar[Any] = NNClassifierModel

    def __init__(
        self,
        model: Any,
        criterion: Any,
        feature_preprocessing: Any = None,
        jvalue: Any = None,
        bigdl_type: str = "float",
    ) -> None:
        super().__init__(model, criterion, feature_preprocessing, [1], jvalue)

    def _counts_from_zero(self, frame: Any) -> bool:
        """A criterion that takes the label 0 decides this, even if no row has that label."""
        return _takes_zero(unwrap(self.criterion)) or super()._counts_from_zero(frame)


class DLModel(NNModel):
    """NNModel, with outputs as doubles."""

    __module__ = "bigdl.dlframes.dl_classifier"
    _dtype = np.float64

    def __init__(
        self, model: Any, featureSize: Any = None, jvalue: Any = None, bigdl_type: str = "float"
    ) -> None:
        super().__init__(model, featureSize, jvalue)


class DLClassifierModel(DLModel, NNClassifierModel):
    __module__ = "bigdl.dlframes.dl_classifier"


class DLEstimator(NNEstimator):
    __module__ = "bigdl.dlframes.dl_classifier"
    _fitted_type: ClassVar[Any] = DLModel

    def __init__(
        self,
        model: Any,
        criterion: Any,
        feature_size: Any = None,
        label_size: Any = None,
        jvalue: Any = None,
        bigdl_type: str = "float",
    ) -> None:
        NNEstimator.__init__(self, model, criterion, feature_size, label_size, jvalue)


class DLClassifier(DLEstimator, NNClassifier):
    __module__ = "bigdl.dlframes.dl_classifier"
    _fitted_type: ClassVar[Any] = DLClassifierModel

    def __init__(
        self, model: Any, criterion: Any, feature_size: Any = None, bigdl_type: str = "float"
    ) -> None:
        super().__init__(model, criterion, feature_size, [1])
