"""Stages of `pyspark.ml` pipelines, under BigDL's names. docs/pipelines.md lists their Params."""

from __future__ import annotations

import copy
import functools
import os
import threading
import time
import uuid
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from pyspark.ml import Estimator, Model
from pyspark.ml.param import Params
from pyspark.ml.util import MLReadable, MLWritable

from bigdl_lite import _inference, nn, optim
from bigdl_lite._engine import checks
from bigdl_lite.nn.containers.plain import checked_module
from bigdl_lite.nn.losses.criterion import Criterion
from bigdl_lite.nn.losses.summed import checked_criterion
from bigdl_lite.nn.module import Module
from bigdl_lite.optim import _checks
from bigdl_lite.optim._loop import seeded
from bigdl_lite.spark import _columns, _saving
from bigdl_lite.spark._columns import Column, Size, checked_size
from bigdl_lite.spark._params import Setting, flag, text
from bigdl_lite.spark.optimizer import Optimizer

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = ["NNClassifier", "NNClassifierModel", "NNEstimator", "NNModel"]

_count = functools.partial(checks.integer, minimum=1)
# With these, a label of 0 is an error, or the model has one score: no need to look for one.
_NO_CLASS_ZERO = nn.BCECriterion, nn.ClassNLLCriterion, nn.CrossEntropyCriterion, nn.MultiMarginCriterion
_turn = threading.RLock()  # a fit takes every core, or every executor, and the default random stream


def _batch_size(name: str, value: Any) -> int:
    return _inference.checked_batch_size(value)


def _range(name: str, ends: Any) -> list[float]:
    lowest, highest = ends
    return [checks.number("min", lowest), checks.number("max", highest, minimum=lowest)]


def _cache_level(name: str, level: Any) -> Any:
    kind = level[0] if isinstance(level, list | tuple) else level
    checks.choice(name, kind, choices=("DRAM", "DISK_AND_DRAM"))
    return tuple(level) if isinstance(level, list) else level


class _Stage(Params, MLReadable, MLWritable):  # type: ignore[misc]
    _kind: ClassVar[str]  # in files
    _parts: ClassVar[tuple[str, ...]] = ("model",)  # the constructor's arguments that are no Params

    featuresCol = Setting("the column of the model's input", text, "features")
    predictionCol = Setting("the column that `transform` adds", text, "prediction")
    featureSize = Setting(
        "the shape of a row's features, or a list of shapes for several inputs", checked_size
    )

    def __init__(self, model: Module, feature_size: Size | None = None) -> None:
        super().__init__()
        checked_module("model", self._bare(model))
        self.model = model
        self._setDefault(**{each.name: each.default for each in self.params if isinstance(each, Setting)})
        self.setFeatureSize(feature_size)

    @staticmethod
    def _bare(given: Any) -> Any:
        """With `_dressed`, lets a subclass hold our objects in wrappers."""
        return given

    @staticmethod
    def _dressed(value: Any) -> Any:
        return value

    def _features(self) -> Column:
        return Column(self.getFeaturesCol(), self.getFeatureSize())

    def getModel(self) -> Module:
        """The layers, which are also in `model`."""
        return self.model

    def write(self) -> Any:
        """The MLWriter behind `save`."""
        return _saving.Writer(self)

    @classmethod
    def read(cls) -> Any:
        """The MLReader behind `load`."""
        return _saving.Reader(cls)


class NNModel(_Stage, Model):  # type: ignore[misc]
    """Adds a column with the model's output for each row, as a flat array."""

    _kind = "NNModel"
    _dtype: ClassVar[Any] = None  # of the outputs, if not the model's

    batchSize = Setting(
        "the rows that a model that cannot be compiled takes at once; -1 chooses",
        _batch_size,
        _inference.AUTOMATIC,
    )

    def _transform(self, dataset: Any) -> Any:
        from bigdl_lite.spark import _arrow  # training needs no Arrow

        return _arrow.with_outputs(*self._task(dataset), self._dtype)

    def _task(self, frame: Any) -> tuple[Module, Any, list[Column], int, str]:
        batch_size = self.getOrDefault(self.batchSize)
        return self._bare(self.model), frame, [self._features()], batch_size, self.getPredictionCol()


class NNClassifierModel(NNModel):
    """Adds a column with each row's class as a double: from `firstClass`, or for one score, 0 or 1."""

    _kind = "NNClassifierModel"

    threshold = Setting("the single score above which the class is 1", checks.number, 0.5)
    firstClass = Setting("the class of the first of several scores", checks.integer, 1)

    def _transform(self, dataset: Any) -> Any:
        from bigdl_lite.spark import _arrow

        classes = functools.partial(_arrow.classes, self.getThreshold(), self.getFirstClass())
        return _arrow.with_predictions(*self._task(dataset), "double", classes)


class NNEstimator(_Stage, Estimator):  # type: ignore[misc]
    """Trains a copy of the model on a DataFrame, and gives an NNModel."""

    _kind, _parts = "NNEstimator", ("model", "criterion")
    _fitted_type: ClassVar[Any] = NNModel
    _optimizer_type: ClassVar[Any] = Optimizer

    labelCol = Setting("the column of the targets", text, "label")
    labelSize = Setting("the shape of a row's target, or a list of shapes for several", checked_size)
    batchSize = Setting("the rows of a step, on the whole cluster", _count, 1)
    maxEpoch = Setting("the number of epochs", _count, 50)
    endWhen = Setting("the trigger that ends training, in the place of maxEpoch")
    optimMethod = Setting("the update rule")
    learningRate = Setting("the learning rate, in the place of the rule's", _checks.positive)
    learningRateDecay = Setting(
        "the rate's decay, in the place of the rule's", functools.partial(checks.number, minimum=0)
    )
    constantGradientClipping = Setting("the range to which each element of the gradients is clipped", _range)
    gradientClippingByL2Norm = Setting("the largest L2 norm of the gradients", _checks.positive)
    seed = Setting("the seed of the shuffles and of random layers", checks.integer, 0)
    checkpoint = Setting("the checkpoints' folder, their trigger, and whether one may replace another")
    validation = Setting("the validation's trigger, DataFrame, methods and batch size", is_saved=False)
    trainSummary = Setting("the TrainSummary that logs each step", is_saved=False)
    validationSummary = Setting("the ValidationSummary that logs each validation", is_saved=False)
    cachingSample = Setting("BigDL's switch for caching, which changes nothing", flag, True)
    dataCacheLevel = Setting("BigDL's place for the cache, which changes nothing", _cache_level, "DRAM")

    def __init__(
        self,
        model: Module,
        criterion: Criterion,
        feature_size: Size | None = None,
        label_size: Size | None = None,
    ) -> None:
        super().__init__(model, feature_size)
        checked_criterion(self._bare(criterion))
        self.criterion = criterion
        self._setDefault(optimMethod=self._dressed(optim.SGD())).setLabelSize(label_size)

    def setConstantGradientClipping(self, min: float, max: float) -> Self:
        """Clip each element of the gradients to this range."""
        self._set(constantGradientClipping=(min, max))
        return self

    def clearGradientClipping(self) -> Self:
        """Undo both kinds of clipping."""
        self.clear(self.constantGradientClipping)
        self.clear(self.gradientClippingByL2Norm)
        return self

    def setCheckpoint(self, path: str | os.PathLike[str], trigger: Any, isOverWrite: bool = True) -> Self:
        """Write a checkpoint whenever the trigger is true. Each fit has a folder of its own in this one."""
        self._set(checkpoint=[os.fspath(path), trigger, bool(isOverWrite)])
        return self

    def setValidation(self, trigger: Any, val_df: Any, val_method: Sequence[Any], batch_size: int) -> Self:
        """Evaluate with these methods whenever the trigger is true, on a DataFrame with the same columns."""
        self._set(validation=[trigger, val_df, val_method, batch_size])
        return self

    def setDataCacheLevel(self, level: str, numSlice: int | None = None) -> Self:
        """Changes nothing: the samples are always in mapped files."""
        self._set(dataCacheLevel=level if numSlice is None else (level, numSlice))
        return self

    def isCachingSample(self) -> bool:
        """BigDL's name for `getCachingSample`."""
        return bool(self.getCachingSample())

    def _fit(self, dataset: Any) -> NNModel:
        model, rule = copy.deepcopy(self._bare(self.model)), copy.copy(self._rule())
        rule.clear_history()
        self._train(model, self._tuned(rule), dataset, self.getSeed())
        return self._fitted(model, dataset)

    def _rule(self) -> optim.OptimMethod:
        if not isinstance(rule := self._bare(self.getOptimMethod()), optim.OptimMethod):
            raise TypeError(f"optimMethod must be an update rule such as Adam(), not {rule!r}")
        return rule

    def _tuned(self, rule: optim.OptimMethod) -> optim.OptimMethod:
        if self.getLearningRate() is not None:
            rule.learningrate = self.getLearningRate()
        if self.getLearningRateDecay() is not None:
            rule.learningrate_decay = self.getLearningRateDecay()
        return rule

    def _train(self, model: Module, rule: Any, frame: Any, seed: int | None) -> None:
        if self.getEndWhen() and self.isSet(self.maxEpoch):
            raise ValueError("endWhen and maxEpoch cannot both be set")
        if self.getValidationSummary() and not self.getValidation():
            raise ValueError("validationSummary has nothing to log without setValidation")
        columns = self._features(), Column(self.getLabelCol(), self.getLabelSize())
        samples = _columns.samples_for(model, frame, *columns)
        optimizer = self._optimizer_type(
            model, samples, self._criterion(), self._end(), self.getBatchSize(), rule
        )
        if validation := self._validation():
            trigger, frame, methods, batch_size = validation
            optimizer.set_validation(
                batch_size, _columns.samples_for(model, frame, *columns), trigger, methods
            )
        if checkpoint := self.getCheckpoint():
            path, trigger, overwrites = checkpoint
            optimizer.set_checkpoint(trigger, self._folder_in(path), overwrites)
        if norm := self.getGradientClippingByL2Norm():  # first, as in BigDL
            optimizer.set_gradclip_l2norm(norm)
        if clipping := self.getConstantGradientClipping():
            optimizer.set_gradclip_const(*clipping)
        if summary := self.getTrainSummary():
            optimizer.set_train_summary(summary)
        if summary := self.getValidationSummary():
            optimizer.set_val_summary(summary)
        with _turn, seeded(seed):
            optimizer.optimize()

    def _end(self) -> Any:
        return self.getEndWhen() or optim.MaxEpoch(self.getMaxEpoch())

    def _folder_in(self, path: str) -> str:
        return os.path.join(path, f"{time.strftime('%Y%m%d_%H%M%S')}-{uuid.uuid4().hex[:6]}")

    def _criterion(self) -> Any:
        return self.criterion

    def _validation(self) -> Any:
        return self.getValidation()

    def _fitted(self, model: Module, frame: Any) -> NNModel:
        fitted = self._fitted_type(self._dressed(model)).setFeatureSize(self.getFeatureSize())
        fitted.setFeaturesCol(self.getFeaturesCol()).setPredictionCol(self.getPredictionCol())
        return fitted  # type: ignore[no-any-return]


class NNClassifier(NNEstimator):
    """Trains a copy of the model on a DataFrame with one label a row, and gives an NNClassifierModel."""

    _kind = "NNClassifier"
    _fitted_type: ClassVar[Any] = NNClassifierModel

    def __init__(self, model: Module, criterion: Criterion, feature_size: Size | None = None) -> None:
        super().__init__(model, criterion, feature_size, [1])

    def _fitted(self, model: Module, frame: Any) -> NNModel:
        fitted = super()._fitted(model, frame)
        if self._counts_from_zero(frame):
            fitted.setFirstClass(0)
        return fitted

    def _counts_from_zero(self, frame: Any) -> bool:
        """A criterion that has trained on a label of 0 counts from there."""
        if type(self._bare(self.criterion)) in _NO_CLASS_ZERO:
            return False
        return _columns.has_zero(frame, self.getLabelCol())
