"""ML pipelines, with BigDL's names."""

import numpy as np
import pytest
from bigdl.dllib.feature import common as steps
from bigdl.dllib.keras import autograd, layers, metrics, objectives, optimizers
from bigdl.dllib.nnframes import NNClassifier, NNClassifierModel, NNEstimator, NNModel
from bigdl.models.ml_pipeline.dl_classifier import DLClassifier, DLClassifierModel, DLEstimator
from bigdl.nn.criterion import ClassNLLCriterion, MSECriterion
from bigdl.nn.layer import Linear, Model, Sequential
from bigdl.optim.optimizer import SGD, Adam, EveryEpoch, MaxIteration, SeveralIteration, ValidationSummary
from numpy.testing import assert_allclose
from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.feature import VectorAssembler
from pyspark.sql import SparkSession

X = np.array([[2.0, 1.0], [1.0, 2.0]] * 2)


@pytest.fixture(scope="module")
def frame(sc):
    rows = [([2.0, 1.0], [1.0, 2.0], 1.0, 0), ([1.0, 2.0], [2.0, 1.0], 2.0, 1)] * 2
    return SparkSession(sc).createDataFrame(rows, ["features", "label", "class", "bit"]).coalesce(1).cache()


def linear():
    model = Sequential().add(Linear(2, 2))
    model.set_weights([np.array([[0.1, 0.2], [0.3, -0.4]]), np.array([0.5, 0.6])])
    return model


def estimator(model=None):
    return NNEstimator(model or linear(), MSECriterion()).setBatchSize(4).setLearningRate(0.1)


def assert_bias(model, expected):
    """BigDL 2.3.0's, whose gradients are rounded to 16 bits."""
    assert_allclose(model.get_weights()[1], expected, atol=2e-3)


def test_a_fit_trains_the_scripts_own_model_and_the_next_counts_on(frame):
    stage = estimator(model := linear()).setMaxEpoch(2)
    first = stage.fit(frame)
    assert_bias(model, [0.5799, 0.7521])
    stage.setMaxEpoch(3).fit(frame)
    assert_bias(model, [0.5912, 0.7735])
    assert_bias(first.model, [0.5799, 0.7521])
    assert (type(first), type(first.getModel()), first.getBatchSize()) == (NNModel, Sequential, 8)
    with pytest.warns(UserWarning, match="nothing will be trained"):
        assert_bias(stage.fit(frame).model, [0.5912, 0.7735])
    with pytest.raises(ValueError, match="nothing would be trained"):
        stage.fit(frame.where("bit = 1"))


def test_fits_with_params_start_alike_and_the_rate_replaces_the_rules(frame):
    stage = estimator(model := linear()).setMaxEpoch(1).setOptimMethod(rule := Adam(0.01))
    grid = [{}, {}, {stage.optimMethod: SGD(), stage.learningRateDecay: 0.5, stage.maxEpoch: 3}]
    for fitted, bias in zip(stage.fit(frame, grid), [[0.6, 0.7], [0.6, 0.7], [0.5796, 0.7515]], strict=True):
        assert_bias(fitted.model, bias)
    assert_bias(model, [0.5, 0.6])
    assert stage.getOptimMethod() is rule and rule.value.method.learningrate == 0.01


def test_a_copy_keeps_the_weights_and_the_count_of_its_moment(frame):
    stage = estimator(model := linear()).setMaxEpoch(2)
    before, scorer = stage.copy(), NNModel(model).copy()
    stage.fit(frame)
    assert_bias(before.fit(frame).model, [0.5799, 0.7521])
    assert_bias(stage.fit(frame, {stage.maxEpoch: 3}).model, [0.5912, 0.7735])
    assert_bias(model, [0.5799, 0.7521])
    assert_bias(scorer.model, [0.5, 0.6])


def test_mse_takes_one_label_for_all_outputs(frame):
    assert_bias(estimator().setMaxEpoch(1).setLabelCol("class").fit(frame).model, [0.5551, 0.7047])


def test_a_keras_model_trains_validates_and_saves_in_a_pipeline(frame, tmp_path):
    word, rest = layers.Input((1,)), layers.Input((2,))
    joined = layers.merge([layers.Flatten()(layers.Embedding(2, 3)(word)), rest], mode="concat")
    model = layers.Model([word, rest], layers.Dense(2, activation="softmax")(joined))
    summary, rule = ValidationSummary(str(tmp_path), "app"), optimizers.Adam(0.2)
    stage = NNClassifier(model, objectives.SparseCategoricalCrossEntropy(), [[1], [2]]).setOptimMethod(rule)
    assembler = VectorAssembler(inputCols=["bit", "class", "bit"], outputCol="all")
    stage.setFeaturesCol("all").setLabelCol("bit").setBatchSize(4).setMaxEpoch(9)
    stage.setValidation(EveryEpoch(), assembler.transform(frame), [metrics.Accuracy()], 2)
    stage.setValidationSummary(summary).setCheckpoint(tmp_path / "kept", SeveralIteration(5))
    Pipeline(stages=[assembler, stage]).fit(frame).save(str(tmp_path / "fitted"))
    assert [row[0] for row in summary.read_scalar("Top1Accuracy")] == list(range(2, 10))
    assert Model.load(next(tmp_path.glob("kept/*/model.10"))).value == model.value
    loaded = PipelineModel.load(str(tmp_path / "fitted"))
    assert type(loaded.stages[1]) is NNClassifierModel
    assert [row.prediction for row in loaded.transform(frame).collect()] == [0, 1, 0, 1]


@pytest.mark.parametrize("is_zero_based", [True, False])
def test_a_classifier_counts_as_its_criterion_does_whatever_labels_occur(frame, is_zero_based):
    loss = objectives.SparseCategoricalCrossEntropy(zero_based_label=is_zero_based)
    model = layers.Sequential().add(layers.Dense(3, activation="softmax", input_shape=(2,)))
    stage = NNClassifier(model, loss).setLabelCol("class").setOptimMethod(optimizers.Adam(0.2))
    fitted = stage.setBatchSize(4).setMaxEpoch(20).fit(frame)
    assert [row.prediction for row in fitted.transform(frame).collect()] == [1, 2, 1, 2]


@pytest.mark.parametrize(
    "loss",
    [
        lambda: objectives.SparseCategoricalCrossEntropy(True, padding_value=1),
        lambda: autograd.CustomLoss(lambda true, got: autograd.abs(true - got), (2,), (1,)),
    ],
)
def test_an_estimator_with_keras_parts_saves(frame, tmp_path, loss):
    stage = NNEstimator(linear(), loss()).setLabelCol("bit").setEndWhen(MaxIteration(2)).setBatchSize(4)
    stage.setOptimMethod(optimizers.Adam(0.1, schedule=optimizers.PolyEpochDecay(2, 5))).save(
        tmp_path / "stage"
    )
    loaded = NNEstimator.load(tmp_path / "stage")
    assert (type(loaded.getOptimMethod()), type(loaded.getEndWhen())) == (optimizers.Adam, MaxIteration)
    assert_allclose(loaded.fit(frame).model.predict(X), stage.fit(frame).model.predict(X), atol=1e-6)
    assert not np.allclose(stage.model.predict(X), linear().predict(X))


def test_the_older_stages(frame, tmp_path):
    fitted = DLEstimator(linear(), MSECriterion(), [2], [2]).setMaxEpoch(1).fit(frame)
    assert fitted.transform(frame).dtypes[-1] == ("prediction", "array<double>")
    assert_allclose(fitted.transform(frame).first().prediction, fitted.model.predict(X)[0], atol=1e-6)
    stage = DLClassifier(linear(), ClassNLLCriterion(), [2]).setLabelCol("class").setLearningRate(0.2)
    stage.setBatchSize(4).fit(frame).save(tmp_path / "model")
    loaded = DLClassifierModel.load(tmp_path / "model")
    assert [row.prediction for row in loaded.transform(frame).collect()] == [1, 2, 1, 2]


def test_preprocessing_comes_down_to_sizes():
    both = steps.FeatureLabelPreprocessing(steps.SeqToMultipleTensors([[1], [2, 2]]), steps.ScalarToTensor())
    stage = estimator().setSamplePreprocessing(both)
    assert (stage.getFeatureSize(), stage.getLabelSize()) == ([[1], [2, 2]], [1])
    model = NNModel(linear(), steps.ChainedPreprocessing([steps.ArrayToTensor([3]), steps.TensorToSample()]))
    assert model.getFeatureSize() == [3]
    model.setSamplePreprocessing(
        steps.ChainedPreprocessing([steps.ToTuple(), stage.getSamplePreprocessing()])
    )
    assert model.getFeatureSize() == [[1], [2, 2]]
    assert model.setSamplePreprocessing(steps.SeqToTensor()).getFeatureSize() is None


@pytest.mark.parametrize(
    ("use", "error", "message"),
    [
        ("NNModel(model, TensorToSample())", ValueError, "TensorToSample reads no column"),
        ("NNModel(model).setSamplePreprocessing(ToTuple())", ValueError, "ToTuple reads no column"),
        ("NNModel(model, FeatureLabelPreprocessing([1], [1]))", ValueError, "reads features and labels"),
        ("ChainedPreprocessing([SeqToTensor(), ScalarToTensor()])", ValueError, "only one step"),
        ("ChainedPreprocessing([np.ravel])", TypeError, "expected a Preprocessing"),
        ("type('Mine', (Preprocessing,), {})()", NotImplementedError, "Mine stands for a Scala class"),
        ("SeqToTensor()([1])", NotImplementedError, "ImageSet or TextSet"),
        ("NNModel(None, jvalue=1)", NotImplementedError, "JVM"),
        ("NNImageReader.readImages('x', SparkContext)", NotImplementedError, "NNImageReader is not built"),
        ("FeatureSet.rdd(RDD)", NotImplementedError, "the RDD of Samples itself"),
        ("XGBClassifier()", NotImplementedError, "xgboost.spark"),
        ("LightGBMRegressorModel.loadModel(os.sep)", NotImplementedError, "SynapseML"),
    ],
)
def test_what_a_star_import_brings_says_what_it_cannot_do(use, error, message):
    with pytest.raises(error, match=message):
        exec(f"from bigdl.dllib.nnframes import *; {use}", {"model": linear()})
