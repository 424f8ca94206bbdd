"""The stages of pyspark.ml pipelines."""

import contextlib
import copy
import inspect
import json
import shutil
import subprocess
import sys
from decimal import Decimal
from pathlib import Path
from unittest import mock

import numpy as np
import pyarrow as pa
import pytest
from file_faults import assert_old_or_new
from numpy.testing import assert_allclose, assert_array_equal
from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.evaluation import MulticlassClassificationEvaluator
from pyspark.ml.feature import VectorAssembler
from pyspark.ml.linalg import Vectors
from pyspark.ml.tuning import CrossValidator, CrossValidatorModel, ParamGridBuilder
from pyspark.mllib.linalg import Vectors as OldVectors
from pyspark.sql import SparkSession
from spark_models import X, Y

import bigdl_lite as bl
from bigdl_lite import nn, optim, spark
from bigdl_lite.spark import (
    NNClassifier,
    NNClassifierModel,
    NNEstimator,
    NNModel,
    _arrow,
    _saving,
)
from bigdl_lite.spark._columns import Column
from bigdl_lite.spark._saving import CODEC

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture(scope="module")
def session(sc):
    session = SparkSession(sc)
    session.conf.set("spark.sql.shuffle.partitions", 1)
    session.conf.set("spark.sql.execution.arrow.maxRecordsPerBatch", 16)
    return session


def table(session, rows, schema):
    """In one partition, and in the JVM, since each task in Python takes time."""
    return session.createDataFrame(session.sparkContext.parallelize(rows, 1), schema).cache()


@pytest.fixture(scope="module")
def frame(session):
    rows = [
        (Vectors.dense(x) if i % 3 else Vectors.sparse(4, [1, 3], x[1::2]), y, i % 2)
        for i, (x, y) in enumerate(zip(X.tolist(), Y.tolist(), strict=True))
    ]
    return table(session, rows, ["features", "label", "fold"])


DENSE = np.where((np.arange(len(X)) % 3 > 0)[:, None] | (np.arange(4) % 2 > 0), X, 0)


def network():
    return nn.Sequential().add(nn.Linear(4, 6)).add(nn.Dropout(0.2)).add(nn.Linear(6, 3)).add(nn.LogSoftMax())


def classifier(model=None):
    return NNClassifier(model or network(), nn.ClassNLLCriterion()).setBatchSize(8).setMaxEpoch(3)


def column(frame, name="prediction"):
    return np.array([row[name] for row in frame.collect()])


def same_weights(first, second):
    return all(map(np.array_equal, first.get_weights(), second.get_weights()))


# ---- transform ----


def test_every_kind_of_column_is_read_and_the_others_pass_unchanged(session):
    schema = "ints array<int>, `a.grid` array<array<double>>, number float, flags array<boolean>, "
    schema += "price decimal(5, 2), other map<string, binary>"
    rows = [
        ([i, 2], [[i / 2, 1.5], [2.0, -3.0]], i / 4, [i > 0, True], Decimal("1.25"), {"k": None})
        for i in (0, 1)
    ]
    frame = table(session, rows, schema)
    names, flat = frame.columns[:5], nn.MapTable(nn.InferReshape([-1], True))
    result = spark.predict(nn.Sequential().add(flat).add(nn.JoinTable(2, 2)), frame, features=names)
    for before, after in zip(frame.collect(), result.collect(), strict=True):
        assert after[:6] == tuple(before)
        assert after[6] == [float(each) for name in names for each in np.ravel(before[name])]
    assert result.dtypes[6] == ("prediction", "array<float>")


def test_vectors_dense_and_sparse_give_the_models_outputs_and_classes(session, frame):
    model = network()
    rows, classes = NNModel(model).transform(frame).collect(), NNClassifierModel(model).transform(frame)
    assert [row[:3] for row in rows] == list(map(tuple, frame.collect()))
    assert_allclose([row.prediction for row in rows], model.predict(DENSE), atol=1e-6)
    assert_array_equal(column(classes), model.predict_class(DENSE))
    assert classes.dtypes[-1] == ("prediction", "double")
    old = table(session, [(OldVectors.sparse(2, [1], [1e-60]),)], ["features"])
    assert NNModel(nn.Abs(dtype=np.float64)).transform(old).first().prediction == [0, 1e-60]


def test_only_the_frames_own_rows_are_predicted(session):
    rows = session.createDataFrame([([3.0], 1), (None, 2)], "`a.``b` array<double>, id int")
    joined = rows.join(session.createDataFrame([(1,)], "id int"), "id")
    stage = NNClassifierModel(nn.Identity()).setFeaturesCol("a.`b")
    assert column(stage.transform(joined).where("prediction = 1"), "id") == [1]
    with pytest.raises(ValueError, match="already has a column 'ID'"):
        stage.setPredictionCol("ID").transform(joined)


def test_one_score_is_held_to_the_threshold(session):
    scores = table(session, [(0.25,), (0.5,), (0.75,)], ["features"])
    stage = NNClassifierModel(nn.Identity())
    assert column(stage.transform(scores)).tolist() == [0, 0, 1]
    assert column(stage.transform(scores, {stage.threshold: 0.3})).tolist() == [0, 1, 1]
    with pytest.raises(ValueError, match="its score is NaN"):
        _arrow.classes(0.5, 1, np.array([[np.nan]]))


def test_a_model_is_compiled_unless_it_cannot_be_recorded_for_any_rows():
    class InNumPy(nn.Module):
        def update_output(self, x):
            return bl.Tensor(np.sort(x.numpy()))

    inputs = [X.astype("f")]
    assert isinstance(_arrow._predictor_for(network(), inputs, -1).__self__, bl.Predictor)
    assert_array_equal(_arrow._predictor_for(InNumPy(), inputs, -1)(X), np.sort(inputs[0]))
    with pytest.raises(ValueError, match="would depend on the others in its batch"):
        _arrow._predictor_for(nn.Reverse(1), inputs, 2)(X[:4])


def test_wide_sparse_vectors_are_made_dense_a_few_at_a_time():
    vectors = pa.array([{"size": 2**21, "indices": [i], "values": [i + 1.0]} for i in range(5)])
    parts = [each for [each] in _arrow._inputs([Column("x")], [vectors])]
    assert list(map(len, parts)) == [2, 2, 1]
    assert_array_equal(np.concatenate([each[:, :5] for each in parts]), np.diag([1, 2, 3, 4, 5]))


GOOD = [1.0, 2.0, 3.0, 4.0]


@pytest.mark.parametrize(
    ("values", "size", "message"),
    [
        ([GOOD, None], None, "column 'x' holds a null"),
        ([GOOD, [1.0, None, 3.0, 4.0]], None, "column 'x' holds a null"),
        ([[GOOD], [None]], None, "column 'x' holds a null"),
        ([GOOD, GOOD[:3]], None, "column 'x' holds rows of length 4 and of length 3"),
        (
            [{"size": None, "indices": [], "values": GOOD}, {"size": 3, "indices": [], "values": []}],
            None,
            "4 and of length 3",
        ),
        ([GOOD], [[2], [3]], r"column 'x' holds a row of 4 numbers, but the size \[\[2\], \[3\]\] needs 5"),
    ],
)
def test_a_bad_batch_names_its_column(values, size, message):
    with pytest.raises(ValueError, match=message):
        list(_arrow._inputs([Column("x", size)], [pa.array(values)]))


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([Vectors.sparse(4, [], []), None], "column 'x' holds a null"),
        ([GOOD[:3]], r"cannot take column 'x', with rows of shape \(3,\): .*Linear"),
        (["1234"], "column 'x' must hold"),
    ],
)
def test_fit_and_transform_name_the_column_of_a_bad_row(session, values, message):
    bad = table(session, [(each, 1.0) for each in values], ["x", "label"])
    with pytest.raises(ValueError, match=message):
        classifier().setFeaturesCol("x").fit(bad)
    with pytest.raises(Exception, match=message):
        NNModel(network()).setFeaturesCol("x").transform(bad).collect()


def test_a_later_batch_or_partition_is_held_to_the_first_row(sc, session):
    rows = [([1.0, 2.0], [1.0, 2.0])] * 16 + [([1.0], [1.0, 2.0])] * 16
    frame = session.createDataFrame(sc.parallelize(rows, 2), ["x", "y"])
    with pytest.raises(Exception, match=r"column 'x' holds rows of shape \(2,\) and of shape \(1,\)"):
        NNModel(nn.Abs()).setFeaturesCol("x").transform(frame.coalesce(1)).collect()
    with pytest.raises(ValueError, match=r"^column 'x' holds rows of shape \(2,\) and of shape \(1,\)"):
        NNEstimator(nn.Linear(2, 2), nn.MSECriterion()).setFeaturesCol("y").setLabelCol("x").fit(frame)


# ---- fit ----


def test_a_fit_is_the_optimizers_run_on_a_copy_with_every_setting(frame, tmp_path):
    def towers():
        squares = nn.Sequential().add(nn.SplitTable(2)).add(nn.CAddTable()).add(nn.Linear(1, 3))
        return nn.Sequential().add(nn.ParallelTable().add(nn.Linear(2, 3)).add(squares)).add(nn.CAddTable())

    model, rule, criterion = towers(), optim.SGD(9.0, momentum=0.5), nn.CrossEntropyCriterion()
    before, summary = copy.deepcopy(model), optim.ValidationSummary(tmp_path, "app")
    estimator = NNClassifier(model, criterion, [[2], [2, 1]]).setOptimMethod(rule).setBatchSize(8).setSeed(5)
    estimator.setLearningRate(0.3).setLearningRateDecay(0.1).setEndWhen(optim.MaxIteration(9))
    estimator.setConstantGradientClipping(-0.1, 0.2).setGradientClippingByL2Norm(0.3)
    estimator.setValidation(optim.EveryEpoch(), frame, [optim.Top1Accuracy()], 16).setValidationSummary(
        summary
    )
    estimator.setCheckpoint(tmp_path / "kept", optim.SeveralIteration(9), False).setPredictionCol("p")
    stream = bl._core._default_generator.__getstate__()
    fitted, again = estimator.fit(frame), estimator.fit(frame)
    assert bl._core._default_generator.__getstate__() == stream
    assert model == before and (rule.steps, rule.learningrate) == (0, 9)

    bl.manual_seed(5)
    inputs, rule = [DENSE[:, :2], DENSE[:, 2:, None]], optim.SGD(0.3, 0.1, momentum=0.5)
    optimizer = optim.Optimizer.create(model, (inputs, Y), criterion, optim.MaxIteration(9), 8, rule)
    optimizer.set_gradclip_l2norm(0.3).set_gradclip_const(-0.1, 0.2).optimize()
    assert same_weights(fitted.model, model) and same_weights(again.model, model)
    assert_array_equal(column(fitted.transform(frame), "p"), model.predict_class(inputs))
    assert [row[0] for row in summary.read_scalar("Top1Accuracy")] == [7, 7]  # a run for each fit
    assert len(list(tmp_path.glob("kept/*/checkpoint.9.npz"))) == 2


def test_parallel_fits_of_a_cross_validator_are_those_made_alone_and_it_saves(frame, tmp_path):
    estimator = classifier().setOptimMethod(optim.Adam())
    grid = ParamGridBuilder().addGrid(estimator.learningRate, [1e-6, 0.05]).build()
    tuned = CrossValidator(
        estimator=estimator,
        estimatorParamMaps=grid,
        evaluator=MulticlassClassificationEvaluator(metricName="accuracy"),
        numFolds=2,
        foldCol="fold",
        parallelism=2,
        collectSubModels=True,
    ).fit(frame)
    for fitted, params in zip(tuned.subModels[1], grid, strict=True):
        assert same_weights(fitted.model, estimator.fit(frame.where("fold = 0"), params).model)
    assert not same_weights(*(each.model for each in tuned.subModels[1]))
    tuned.write().option("persistSubModels", "false").save(str(tmp_path / "tuned"))
    loaded = CrossValidatorModel.load(str(tmp_path / "tuned"))
    assert loaded.bestModel.model == tuned.bestModel.model and loaded.getEstimatorParamMaps() == grid


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        (lambda stage: stage.setBatchSize(0), ValueError, "batchSize must be at least 1"),
        (lambda stage: stage.copy({stage.learningRate: 0}), ValueError, "learningRate must be above 0"),
        (lambda stage: stage.setFeatureSize(4), TypeError, "featureSize must be a list of sizes"),
        (lambda stage: stage.setFeatureSize([[2], 2]), TypeError, "each of featureSize must be an integer"),
        (lambda stage: stage.setConstantGradientClipping(1, 0), ValueError, "max must be at least 1"),
        (lambda stage: stage.setDataCacheLevel("TAPE"), ValueError, "'DRAM' or 'DISK_AND_DRAM'"),
        (lambda stage: stage.setOptimMethod("adam"), TypeError, "optimMethod must be an update rule"),
        (lambda stage: stage.setEndWhen(optim.MaxEpoch(1)), ValueError, "endWhen and maxEpoch cannot both"),
        (lambda stage: stage.setValidationSummary(object()), ValueError, "without setValidation"),
        (lambda stage: stage.setLabelCol("y"), ValueError, "no column 'y'"),
        (lambda stage: stage.setLabelCol("features"), ValueError, "column 'features' holds a row of 4"),
        (lambda stage: NNEstimator("model", stage.criterion), TypeError, "model must be a layer"),
    ],
)
def test_a_bad_setting_is_named(frame, change, error, message):
    with pytest.raises(error, match=message):
        change(classifier()).fit(frame)


def test_executors_import_neither_the_stages_nor_arrow_with_the_package():
    code = "import sys, bigdl_lite.spark; print({'pyspark.ml', 'bigdl_lite.spark._arrow'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


# ---- Files ----


def test_a_pipeline_and_its_model_save_and_load(frame, tmp_path):
    model = nn.Sequential().add(nn.Linear(5, 4).freeze()).add(network())
    assembler = VectorAssembler(inputCols=["features", "fold"], outputCol="all")
    Pipeline(stages=[assembler, classifier(model).setFeaturesCol("all")]).save(str(tmp_path / "pipeline"))
    fitted = Pipeline.load(str(tmp_path / "pipeline")).fit(frame)
    assert same_weights(fitted.stages[1].model.layers[0], model.layers[0])
    assert not same_weights(fitted.stages[1].model, model)
    fitted.save(str(tmp_path / "fitted"))
    loaded = PipelineModel.load(str(tmp_path / "fitted"))
    assert (type(loaded.stages[1]), loaded.stages[1].uid) == (NNClassifierModel, fitted.stages[1].uid)
    expected = fitted.stages[1].model.predict_class(np.c_[DENSE, np.arange(len(X)) % 2])
    assert_array_equal(column(loaded.transform(frame)), expected)


def test_a_save_replaces_only_when_asked_and_only_if_it_succeeds(frame, tmp_path):
    path, stage = (
        tmp_path / "a stage",
        classifier().setValidation(optim.EveryEpoch(), frame, [optim.Loss()], 8),
    )
    with pytest.warns(UserWarning, match="saved without its validation"):
        stage.save(path)
    with pytest.raises(FileExistsError, match="overwrite"):
        classifier().save(path)
    with pytest.raises(TypeError, match="no file can hold <function"):
        classifier().setEndWhen(lambda state: True).write().overwrite().save(path)

    class Doubling(nn.Module):
        def update_output(self, x):
            return x * 2

    with pytest.raises(ValueError, match=r"custom layers \(Doubling\)"):
        NNModel(network().add(Doubling())).write().overwrite().save(path)
    assert NNClassifier.load(path.as_uri().replace("%20", " ")).model == stage.model
    classifier().setMaxEpoch(7).write().overwrite().save(path)
    assert NNClassifier.load(path).getMaxEpoch() == 7
    assert [each.name for each in tmp_path.iterdir()] == ["a stage"]


def plain(value):
    """What an object is, whatever it has computed."""
    if isinstance(value, np.ndarray | bl.Tensor):
        return np.asarray(value).tolist()
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    if type(value) in CODEC.classes.values():
        return type(value), {name: plain(each) for name, each in vars(value).items()}
    return value


UNUSUAL = {
    **dict.fromkeys(["linesearch", "linesearch_options", "target_transformer"]),
    **dict.fromkeys(["learningrates", "step_sizes", "weightdecays", "weights"], (2, 3)),
    **{"mode": "max", "monitor": "Loss", "normalize_mode": "FULL", "schedule": "cosine", "dtype": np.float64},
    **{"dampening": 0.2, "learningrate_power": -0.3, "nesterov": False, "weightdecay": 0},
    **{"criterion": nn.AbsCriterion(False), "first": optim.MaxEpoch(2), "other": optim.MinLoss(1)},
    "input_transformer": nn.Linear(2, 2),
    "leaningrate_schedule": optim.SequentialSchedule(3).add(optim.Warmup(1), 4),
}


def unusual(name, default):
    if name in UNUSUAL:
        return UNUSUAL[name]
    return not default if isinstance(default, bool) else 0.75 if isinstance(default, float) else 2


@pytest.mark.filterwarnings("ignore:.*has no effect")
def test_every_criterion_rule_schedule_and_trigger_comes_back_from_its_description():
    modules = {}

    def store(name, value):
        if not isinstance(value, nn.Module):
            return np.asarray(value).tolist()
        modules[name] = value
        return {"module": name}

    for name, kind in CODEC.classes.items():
        if "." in name:
            continue  # another package's
        parameters = inspect.signature(kind).parameters.values()
        value = kind(*(unusual(each.name, each.default) for each in parameters))
        if isinstance(value, nn.MultiCriterion | nn.ParallelCriterion):
            value.add(nn.MSECriterion(), 0.5)
        text = json.dumps(CODEC.encode(value, store))
        assert plain(CODEC.decode(json.loads(text), lambda entry: modules[entry["module"]])) == plain(value)


def test_a_classifiers_folder_gives_its_scores_too_unless_it_is_damaged(session, tmp_path):
    NNClassifierModel(model := network()).setThreshold(0.3).save(folder := tmp_path / "stage")
    loaded = NNModel.load(folder)
    assert type(loaded) is NNModel and loaded.model == model
    (folder / "weight").write_bytes((folder / "weight").read_bytes()[::-1])
    with pytest.raises(ValueError, match="its weight cannot be read: Checksum error"):
        NNModel.load(folder)
    (folder / ".weight.crc").unlink()
    with pytest.raises(ValueError, match=f"cannot load {folder}: .*{folder}/weight"):
        NNModel.load(folder)


class FailingSystem:
    """Hadoop's file system, whose changes are a fault's operations. It reports a failed rename as False."""

    def __init__(self, system, fault):
        self._system = system
        for name in "copyFromLocalFile", "delete":
            setattr(self, name, fault.guard(name, getattr(system, name)))
        self._rename = fault.guard("rename", system.rename)

    def rename(self, *paths):
        with contextlib.suppress(OSError):
            return self._rename(*paths)
        return False

    def __getattr__(self, name):
        return getattr(self._system, name)


def test_a_failed_save_leaves_the_old_stage_or_the_new(session, tmp_path):
    def inject(fault, replace_by=_saving._Folder.replace_by):
        def failing(folder, source):
            folder._system = FailingSystem(folder._system, fault)
            replace_by(folder, source)

        return mock.patch.object(_saving._Folder, "replace_by", failing)

    def saver(number):
        return lambda at: NNModel(nn.AddConstant(number)).write().overwrite().save(at / "run-12:00")

    assert_old_or_new(
        tmp_path, saver(1), saver(2), lambda at: NNModel.load(at / "run-12:00").model, inject=inject
    )


@pytest.mark.unix
@pytest.mark.parametrize(
    "name", ["run-12:00", "a:b/c:d", "50% #1 ?a=b", "%41", "[a]{b,c}*\\", "层", "_a", ".a"]
)
def test_a_stage_is_saved_under_any_name(session, tmp_path, name):
    for number in 1, 2:
        NNModel(nn.AddConstant(number)).write().overwrite().save(tmp_path / name)
    assert NNModel.load(tmp_path / name).model == nn.AddConstant(2)
    assert list((tmp_path / name).parent.iterdir()) == [tmp_path / name]


@pytest.mark.unix
def test_a_relative_name_with_a_colon_is_no_url(session):
    folder = _saving._Folder(session, "run-12:00")
    assert folder._path.toString() == f"{folder._system.getWorkingDirectory()}/run-12:00"


def test_a_flipped_bit_in_the_metadata_is_noticed_without_hadoops_checksums(session, tmp_path):
    NNClassifierModel(nn.Tanh()).setThreshold(0.25).save(folder := tmp_path / "stage")
    (folder / "metadata/.part-00000.crc").unlink()
    data = (folder / "metadata/part-00000").read_bytes()
    for bit in range(8 * len(data)):
        with pytest.raises(ValueError):
            json.loads(_saving._verified((int.from_bytes(data, "big") ^ 1 << bit).to_bytes(len(data), "big")))
    (folder / "metadata/part-00000").write_bytes(data.replace(b"0.25", b"0.35"))
    with pytest.raises(ValueError, match="its metadata is corrupt"):
        NNClassifierModel.load(folder)


def test_a_classifier_counts_as_its_labels_do(session, tmp_path):
    rows = table(
        session, [(row, label) for label, row in enumerate(np.eye(3).tolist())], ["features", "label"]
    )
    from_zero = nn.TransformerCriterion(nn.CrossEntropyCriterion(), nn.Identity(), nn.AddConstant(1))
    stage = NNClassifier(nn.Linear(3, 3), from_zero).setBatchSize(3).setMaxEpoch(3).setLearningRate(5)
    stage.fit(rows).save(folder := tmp_path / "stage")
    assert column(NNClassifierModel.load(folder).transform(rows)).tolist() == [0, 1, 2]
    assert column(NNModel.load(folder).transform(rows)).shape == (3, 3)


@pytest.mark.parametrize("kind", ["long", "double"])
def test_large_ids_get_their_rows_or_an_error(session, kind):
    number = {"long": int, "double": float}[kind]
    rows = table(session, [(number(2**24 - 1 + i), 0.0) for i in range(3)], f"features {kind}, label double")

    def lookup(dtype):
        model = (
            nn.Sequential().add(nn.AddConstant(2 - 2**24, dtype=dtype)).add(nn.LookupTable(4, 1, dtype=dtype))
        )
        model.set_weights([np.arange(4)])
        return model

    assert column(NNModel(lookup("float64")).transform(rows)).ravel().tolist() == [0, 1, 2]
    with pytest.raises(Exception, match="float64"):
        NNModel(lookup("float32")).transform(rows).collect()
    with pytest.raises(ValueError, match="float64"):
        NNEstimator(lookup("float32"), nn.MSECriterion()).setMaxEpoch(1).fit(rows)


def test_version_1_still_loads(session):
    estimator, fitted = NNEstimator.load(FIXTURES / "estimator-v1"), NNModel.load(FIXTURES / "model-v1")
    rows = table(session, [([1.0, 2.0], 3.0)], ["x", "label"])
    assert fitted.transform(rows).first().y == [8.5]
    assert plain(estimator.getEndWhen()) == plain(optim.TriggerOr(optim.MaxIteration(1), optim.MinLoss(0.5)))
    assert plain(estimator.getOptimMethod()) == plain(optim.SGD(0.5, leaningrate_schedule=optim.Step(2, 0.5)))
    assert estimator.criterion.criterions[0].input_transformer == nn.MulConstant(2.0)
    assert estimator.fit(rows).transform(rows).first().y == [8.5 - 0.5 * 0.25 * (1 + 2 + 1)]


def test_what_bigdl_2_3_saved_loads(session):
    stage = NNClassifierModel.load(FIXTURES / "bigdl-2.3.0-classifier")
    assert stage.getFeatureSize() == [[1], [1, 2]]
    rows = table(session, [([2.0, 1.0, -3.0],), ([1.0, 2.0, 5.0],)], ["x"])
    assert column(stage.transform(rows), "y").tolist() == [1, 2]
    assert_allclose(
        stage.model.predict([np.array([[2.0]]), np.array([[[1.0, -3.0]]])]), [[2.5067377, -0.44349775]], 1e-6
    )
    assert NNModel.load(FIXTURES / "bigdl-2.3.0-model").getFeatureSize() == [2, 2]


@pytest.mark.parametrize(
    ("source", "file", "old", "new", "error", "message"),
    [
        (
            "bigdl-2.3.0-model",
            "samplePreprocessing",
            b"TensorToSample",
            b"ImageToSample2",
            NotImplementedError,
            "ImageToSample2, which is not built",
        ),
        ("bigdl-2.3.0-model", "samplePreprocessing", b"xp\0\0\0\2", b"xp\7\0\0\2", ValueError, "cannot load"),
        (
            "bigdl-2.3.0-model",
            "metadata/part-00000",
            b".NNModel",
            b".NNEstimator",
            ValueError,
            "use NNEstimator.load",
        ),
        (
            "model-v1",
            "metadata/part-00000",
            b'"stageVersion": 1',
            b'"stageVersion": 2',
            ValueError,
            "format version 2",
        ),
        ("model-v1", "metadata/part-00000", b'"parts"', b'"other"', ValueError, "lacks 'parts'"),
        ("model-v1", "metadata/part-00000", b': "module"', b': "../module"', ValueError, "no module's file"),
        (
            "model-v1",
            "metadata/part-00000",
            b'"module":',
            b'"class":',
            ValueError,
            "'module' is no criterion",
        ),
        ("model-v1", "metadata/part-00000", b"{", b"[", ValueError, "cannot load"),
    ],
)
def test_a_folder_that_cannot_be_read_says_why(session, tmp_path, source, file, old, new, error, message):
    path = shutil.copytree(FIXTURES / source, tmp_path / "stage")
    (path / file).write_bytes((path / file).read_bytes().replace(old, new))
    with pytest.raises(error, match=message):
        NNModel.load(path)
