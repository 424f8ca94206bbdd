"""Under a local master."""

import collections
import decimal
import os
import subprocess
import sys
import time

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from pyspark.ml.linalg import Vectors
from pyspark.sql import Row, SparkSession
from spark_models import (
    Frugal,
    Telltale,
    X,
    Y,
    classifier,
    large_samples,
    private_megabytes,
    samples,
    start,
    uneven,
)

from bigdl_lite import nn, optim, spark
from bigdl_lite.spark import Sample, _packing, _shipping


@pytest.fixture(scope="module")
def frame(sc):
    vectors = [
        Vectors.dense(x) if i % 2 else Vectors.sparse(4, range(4), x) for i, x in enumerate(X.tolist())
    ]
    rows = list(zip(vectors, Y.tolist(), X.reshape(-1, 2, 2).tolist(), strict=True))
    return SparkSession(sc).createDataFrame(uneven(sc, rows), ["features", "label", "a.square"])


def assert_same_weights(first, second):
    for ours, theirs in zip(first.get_weights(), second.get_weights(), strict=True):
        assert_array_equal(ours, theirs)


def test_an_rdd_trains_to_the_same_bits_as_its_arrays_through_a_checkpoint(sc, tmp_path):
    plain = start((X, Y), steps=9).set_validation(7, X, Y, optim.EveryEpoch())
    expected = plain.optimize()
    for steps in 5, 9:
        optimizer = start(samples(sc), steps=steps).set_validation(7, samples(sc), optim.EveryEpoch())
        assert optimizer.set_checkpoint(optim.SeveralIteration(5), tmp_path).resume() == (steps == 9)
        model = optimizer.optimize()
    assert isinstance(optimizer, spark.Optimizer)
    assert_same_weights(model, expected)
    assert optimizer.validation_history == plain.validation_history


def test_the_samples_are_not_held_in_memory(sc):
    model = nn.Sequential().add(Frugal(private_megabytes() + 150)).add(classifier())
    optimizer = start(large_samples(sc, 400), model).set_end_when(optim.MaxEpoch(1))
    assert optimizer.optimize() is model and optimizer.state.steps == 25


def test_a_dataframe_trains_as_its_arrays_do(frame):
    assert_same_weights(start(frame).optimize(), start((X, Y)).optimize())


def test_pairs_with_a_sparse_and_a_dense_input_train_as_their_matrices_do(sc):
    def wide_and_deep():
        towers = nn.ParallelTable().add(classifier().set_seed(1)).add(nn.SparseLinear(4, 3))
        return nn.Sequential().add(towers).add(nn.CAddTable()).add(nn.LogSoftMax())

    wide = np.where(X > 0.5, X, 0)
    vectors = [Vectors.sparse(4, np.flatnonzero(row), row[row != 0]) for row in wide]
    pairs = uneven(sc, [([x, vector], y) for x, vector, y in zip(X, vectors, Y, strict=True)])
    expected = start(([X, scipy.sparse.csr_matrix(wide)], Y), wide_and_deep()).optimize()
    assert_same_weights(start(pairs, wide_and_deep()).optimize(), expected)


def test_another_model_and_other_data_go_on_from_the_same_counts(sc):
    optimizer, second = start(samples(sc), steps=2), classifier()
    first = optimizer.set_validation(8, samples(sc), optim.EveryEpoch()).optimize()
    before = first.get_weights()
    optimizer.set_model(second).set_traindata(samples(sc, X[:12], Y[:12]), 4).set_end_when(optim.MaxEpoch(1))
    assert optimizer.optimize() is second and optimizer.state[:3] == (5, 1, 0)
    assert optimizer.validation_history[0].results == second.evaluate((X, Y), 8, optim.Top1Accuracy())
    assert_array_equal(first.get_weights()[0], before[0])


def test_predictions_keep_order_and_partitions_and_the_weights_of_their_call(sc):
    model, data = classifier(), samples(sc)
    expected, outputs, classes = model.predict(X), model.predict(data, 4), model.predict_class(data)
    model.reset()
    assert outputs.glom().map(len).collect() == [0, 3, 39, 0, 8]
    assert_allclose([output for _, output in data.zip(outputs).collect()], expected, atol=1e-6)
    assert classes.collect() == (expected.argmax(axis=1) + 1).tolist()


def test_bare_arrays_and_several_outputs(sc):
    first, second = nn.ConcatTable().add(nn.Abs()).add(nn.Max(2)).predict(sc.parallelize(X)).first()
    assert_array_equal(first, abs(X[0]))
    assert second == X[0].max()


def test_a_worker_opens_the_model_once_for_all_its_partitions(sc, tmp_path):
    assert classifier(Telltale(tmp_path)).predict(sc.parallelize(X, 12)).count() == len(X)
    opened = [path.read_text() for path in tmp_path.glob("opened-*")]
    assert 0 < len(opened) < 12 and set(opened) == {"x"}


def test_a_dataframe_gains_a_column(frame):
    model = classifier()
    predicted = model.predict(frame)
    assert predicted.columns == [*frame.columns, "prediction"]
    assert predicted.rdd.glom().map(len).collect() == [0, 3, 39, 0, 8]
    assert_allclose([row.prediction for row in predicted.collect()], model.predict(X), atol=1e-6)
    squares = nn.Sequential().add(nn.Reshape([4], True)).add(model)
    classes = spark.predict_class(squares, frame, features="a.square", prediction="class").collect()
    assert [row["class"] for row in classes] == model.predict_class(X).tolist()
    assert spark.to_samples(frame, "a.square", "label").first().features[0].shape == (2, 2)
    with pytest.raises(ValueError, match="already has a column 'prediction'"):
        model.predict(predicted)
    with pytest.raises(ValueError, match="no column 'y', only features, label"):
        spark.to_samples(frame, labels="y")


def test_evaluation_is_that_of_the_arrays_even_where_groups_span_partitions(sc, frame):
    model, methods = classifier(), [optim.Top1Accuracy(), optim.Loss()]
    for data in samples(sc), frame:
        results = model.evaluate(data, 8, methods)
        assert [each.total_num for each in results] == [50, 50]
        assert_allclose(
            *([each.result for each in them] for them in (results, model.evaluate((X, Y), 8, methods))), 1e-6
        )
    hits, ranking = (np.arange(50) % 5 == 1) * 1.0, [optim.NDCG(2, 4)]
    assert nn.Max(2).evaluate(samples(sc, X, hits), 7, ranking) == nn.Max(2).evaluate((X, hits), 7, ranking)


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (
            Sample.from_ndarray(X[0, :3], 1),
            r"sample 4 of partition 2 has features \(3,\) and labels \(1,\), but",
        ),
        (
            None,
            "sample 4 of partition 2: expected a Sample with features and labels, or such a pair, not None",
        ),
        (Sample.from_ndarray(X[0], "cat"), "sample 4 of partition 2: expected numbers, not 'cat'"),
    ],
)
def test_a_bad_sample_is_named_in_one_line(sc, bad, message):
    items = list(map(Sample.from_ndarray, X, Y))
    items[7] = bad
    with pytest.raises(ValueError, match=f"^{message}") as caught:
        start(uneven(sc, items)).optimize()
    assert "\n" not in str(caught.value)


def test_nulls_bad_labels_and_empty_data_are_named(sc):
    frame = SparkSession(sc).createDataFrame([([1.0, None], 1.0)], "features array<double>, label double")
    with pytest.raises(ValueError, match=r"^column 'features' holds a null"):
        start(frame).optimize()
    with pytest.raises(ValueError, match=r"^Top1Accuracy: labels count from 1 to 3, but one is 0"):
        classifier().evaluate(samples(sc, X, Y - 1), 8, optim.Top1Accuracy())
    with pytest.raises(ValueError, match="the training set has no samples"):
        start(sc.emptyRDD()).optimize()
    with pytest.raises(TypeError, match="expected an RDD or a DataFrame, not this tuple"):
        spark.Optimizer(classifier(), (X, Y), nn.MSECriterion())


def test_spark_connect_is_refused_at_once():
    frame = type("DataFrame", (), {"__module__": "pyspark.sql.connect.dataframe"})()
    with pytest.raises(
        NotImplementedError, match="Spark Connect has neither RDDs nor barrier stages: start a"
    ):
        start(frame)


def test_chunks_are_bounded_and_take_any_spelling_of_a_number():
    labels = [1, np.array([2]), decimal.Decimal(3), np.float64(4), [5]]
    chunks = list(_packing.chunks(0, [(np.zeros(300_000), each) for each in labels], np.dtype("f")))
    assert [each.rows.tolist() for each in chunks] == [[0, 1, 2], [3, 4]]
    assert_array_equal(np.concatenate([each.labels[0] for each in chunks]), [[1], [2], [3], [4], [5]])


def test_without_pyspark_the_message_names_the_extra():
    code = "import sys; sys.modules['pyspark'] = None; import bigdl_lite.optim; import bigdl_lite.spark"
    error = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert "bigdl_lite.spark needs PySpark: install the extra `spark`" in error


def packed(sample, labelled=True):
    [chunk] = _packing.chunks(0, [sample], np.dtype("f"), labelled)
    return [each.tolist() for each in chunk.features + chunk.labels]


@pytest.mark.parametrize(
    "sample",
    [
        Row(label=2, features=Vectors.dense(3, 4)),
        Row(id=9, features=[3, 4], label=2),
        Row(y=2, features=[3, 4]),
        Row(_1=[3, 4], _2=2),
        collections.namedtuple("Point", "label features")(2, np.array([3, 4])),
        {"labels": 2, "features": [3, 4]},
    ],
)
def test_named_fields_are_taken_by_name(sample):
    assert packed(sample) == [[[3, 4]], [[2]]] and packed(sample, labelled=False) == [[[3, 4]]]


@pytest.mark.parametrize(
    ("sample", "message"),
    [
        (Row(y=2, x=[3, 4]), "the fields y, x don't say which is which"),
        ((np.ma.masked_equal([1, -9999], -9999), 1), "a masked array hides"),
        (Sample.from_ndarray([np.ones(2), np.ma.masked_equal([1, 0], 0)], 1), "a masked array hides"),
        (([1.0, np.ma.masked], 1), "a masked array hides"),
    ],
)
def test_a_sample_that_would_need_a_guess_is_refused(sample, message):
    with pytest.raises(ValueError, match=f"sample 0 of partition 0: {message}"):
        packed(sample)


def test_ids_that_the_models_type_rounds_are_refused(sc):
    model = nn.Sequential().add(nn.AddConstant(-2e7)).add(nn.LookupTable(9, 3))
    data = sc.parallelize([(np.int64(20_000_002 + i), np.ones((1, 3))) for i in range(4)], 1)
    with pytest.raises(ValueError, match="would look up their neighbours' rows"):
        start(data, model, nn.MSECriterion()).optimize()
    with pytest.raises(ValueError, match="would look up their neighbours' rows"):
        model.evaluate(data, 2, optim.MAE())


def test_a_weighted_loss_does_not_depend_on_the_partitions(sc):
    model, loss = classifier(), optim.Loss(nn.ClassNLLCriterion([1, 9, 3]))
    [ours], [expected] = (model.evaluate(data, 7, loss) for data in (samples(sc), (X, Y)))
    assert ours.result == pytest.approx(expected.result, rel=1e-6) and ours.total_num == 50


def test_samples_stay_in_memory_where_sparks_files_are_encrypted(sc, monkeypatch):
    conf = type(sc.getConf())(False).set("spark.io.encryption.enabled", "true")
    monkeypatch.setattr(sc, "getConf", lambda: conf)
    monkeypatch.delattr(spark._context, "scratch_folder")
    assert_same_weights(start(samples(sc)).optimize(), start((X, Y)).optimize())


def test_lazy_predictions_share_a_file_that_goes_when_nothing_needs_it(sc, monkeypatch):
    def new_files(action):
        before = set(os.listdir(sc._temp_dir))
        return action(), set(os.listdir(sc._temp_dir)) - before

    def predict_otherwise():
        model.layers[0].bias.add(1)
        model.predict(data).getNumPartitions()

    monkeypatch.setattr(_shipping, "_BYTES_A_SWEEP", 0)
    model, data = classifier(nn.MulConstant(0.5)), sc.parallelize(X[:2], 1)
    expected = model.predict(X[:2])
    kept, [_] = new_files(
        lambda: model.predict(data).union(model.predict(data))
    )  # only the JVM holds its model
    _, [unused] = new_files(predict_otherwise)
    deadline = time.monotonic() + 30
    while unused in os.listdir(sc._temp_dir):
        assert time.monotonic() < deadline
        time.sleep(0.3)
        predict_otherwise()
    assert_allclose(kept.collect(), [*expected, *expected], atol=1e-6)


def test_a_checkpoint_knows_its_rdd(sc, tmp_path):
    start(samples(sc)).set_checkpoint(optim.SeveralIteration(5), tmp_path).optimize()
    assert start((X, Y)).resume(tmp_path)
    with pytest.raises(ValueError, match="other data of the same size"):
        start(samples(sc, X, Y[::-1])).resume(tmp_path)
