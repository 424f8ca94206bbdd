"""Scripts on RDDs, with BigDL's names."""

import re
import struct
from gzip import compress
from types import SimpleNamespace

import numpy as np
import pytest
from bigdl.dllib.keras import layers as keras_2x
from bigdl.dllib.nncontext import init_nncontext
from bigdl.models.lenet import lenet5
from bigdl.models.utils.model_broadcast import broadcast_model
from bigdl.nn.criterion import AbsCriterion, ClassNLLCriterion, MSECriterion
from bigdl.nn.keras import layer as keras
from bigdl.nn.keras import topology
from bigdl.nn.layer import Dropout, Linear, Model, Sequential, Sigmoid, SparseLinear
from bigdl.optim.optimizer import SGD, Adam, EveryEpoch, Loss, MaxEpoch, Optimizer, OptimMethod, Top1Accuracy
from bigdl.util.common import JTensor, Sample, get_node_and_core_number, to_sample_rdd
from numpy.testing import assert_allclose

import bigdl_lite as bl

X = np.random.default_rng(0).normal(size=(16, 3))
Y = X.sum(1)


def test_a_checkpoint_goes_on_counting(sc, tmp_path):
    def run(model, rule, epochs):
        optimizer = Optimizer(model, to_sample_rdd(X, Y), MSECriterion(), MaxEpoch(epochs), 16, rule)
        optimizer.set_checkpoint(EveryEpoch(), str(tmp_path / str(epochs)))
        return optimizer.optimize(), next((tmp_path / str(epochs)).iterdir(), None)

    whole, folder = run(Linear(3, 1).set_name("fc"), rule := Adam(0.1), 4)
    assert re.fullmatch("[0-9]{8}_[0-9]{6}", folder.name)
    resumed, later = run(Model.load(folder / "model.3"), OptimMethod.load(folder / "optimMethod-fc.3"), 3)
    assert sorted(each.name for each in later.iterdir()) == ["model.4", "optimMethod-fc.4"]
    assert resumed.value == Model.load(folder / "model.4").value
    for finished in rule, OptimMethod.load(folder / "optimMethod-fc.5"):
        with pytest.raises(ValueError, match=r"has served 4 epochs.*set_end_when"):
            run(whole, finished, 2)


def test_a_rule_counts_for_every_optimizer_and_anew_for_another_model(sc):
    rule, model, data = SGD(0.01), Linear(3, 1), to_sample_rdd(X, Y)
    first, second = (Optimizer(model, data, MSECriterion(), MaxEpoch(n), 16, rule) for n in (2, 3))
    first.optimize()
    second.optimize()
    assert rule.value.method.steps == 3
    second.set_model(Linear(3, 1)).optimize()
    assert rule.value.method.steps == 6


def test_adam_takes_a_first_step_on_other_weights(sc):
    rule = Adam(0.1)
    for epochs in 3, 4:
        model = Linear(3, 1, False, init_weight=np.zeros((1, 3)))
        Optimizer(model, to_sample_rdd(X, Y), MSECriterion(), MaxEpoch(epochs), 16, rule).optimize()
    assert_allclose(model.get_weights()[0], 0.1, rtol=1e-5)


def test_a_sum_is_divided_by_the_masters_cores(sc):
    assert init_nncontext("name", spark_log_level="OFF") is sc and get_node_and_core_number() == (1, 2)
    model, data = (
        Linear(1, 1, False, init_weight=np.zeros((1, 1))),
        to_sample_rdd(np.ones((16, 1)), np.ones(16)),
    )
    Optimizer.create(model, data, AbsCriterion(False), batch_size=16, optim_method=SGD(1.0)).optimize()
    assert model.get_weights()[0].item() == 8


def test_predictions_and_broadcasts(sc):
    model, data = Linear(3, 4), to_sample_rdd(X, Y, 3)
    expected, shared = model.predict(X), broadcast_model(sc, model)
    assert_allclose(model.predict(data).collect(), expected, atol=1e-6)
    assert_allclose(sc.parallelize(X).map(lambda x: shared.value.forward(x)).collect(), expected, atol=1e-6)
    assert model.predict_class(data).collect() == (expected.argmax(1) + 1).tolist()
    assert Linear(3, 1).predict_class(data).collect() == [1] * 16
    assert Sigmoid().predict_class(to_sample_rdd(X[:, :1], Y)).collect() == (X[:, 0] > 0).tolist()
    with pytest.raises(ValueError, match="labels count from 1 to 4, but one is 0"):
        model.evaluate(to_sample_rdd(X, Y * 0), 4, [Top1Accuracy()])


def test_the_mode_that_each_call_leaves(sc):
    """As BigDL 0.13.0 and 2.3.0 answered."""
    data = to_sample_rdd(X, Y)
    for call, is_training in [
        (lambda model: model.predict(data), False),
        (lambda model: model.predict_class(data), False),
        (lambda model: model.evaluate(data, 8, [Loss(MSECriterion())]), False),
        (lambda model: model.predict(X), True),
        (lambda model: Optimizer(model, data, MSECriterion(), MaxEpoch(1), 16).optimize(), True),
    ]:
        call(model := Sequential().add(Linear(3, 1)).add(Dropout(0.5)))
        assert model.is_training() is model.layers[1].is_training() is is_training
    for style, models, is_training in (keras, topology, False), (keras_2x, keras_2x, True):
        (model := models.Sequential().add(style.Dense(1, input_dim=3))).predict(X)
        assert model.is_training() is is_training


def test_a_dict_of_rules_must_cover_all_that_trains(sc):
    model = Sequential()
    for name in "abc":
        model.add(Linear(3, 3).set_name(name))
    before, rules = model.get_weights(), {"a": SGD(0.1), "b": SGD(0.1)}
    optimizer = Optimizer(model, to_sample_rdd(X, X), MSECriterion(), MaxEpoch(1), 16, rules)
    with pytest.raises(ValueError, match=r"no rule for Linear\[c\]"):
        optimizer.optimize()
    model.freeze(["c"])
    after = optimizer.optimize().get_weights()
    assert [(old == new).all() for old, new in zip(before, after, strict=True)] == [False] * 4 + [True] * 2


def test_the_loss_of_a_sum_is_bigdls(sc):
    """BigDL 0.13.0 gave 4 for two partitions."""
    model, loss = Linear(1, 1, False, init_weight=np.ones((1, 1))), Loss(AbsCriterion(False))
    data = to_sample_rdd(np.ones((8, 1)), np.zeros(8), 2)
    optimizer = Optimizer(model, data, AbsCriterion(), MaxEpoch(1), 8, SGD(0.0))
    optimizer.set_validation(8, data, EveryEpoch(), [loss]).optimize()
    assert optimizer.validation_history[0].results[0].result == 4
    assert model.evaluate(data.coalesce(1), 8, [loss])[0].result == 8
    assert model.evaluate(data, 8, [loss])[0].result == 4


@pytest.mark.parametrize(
    ("master", "settings", "expected"),
    [
        ("local", {}, (1, 1)),
        ("local[3,2]", {}, (1, 3)),
        ("local[*]", {}, (1, 6)),
        ("local[*,4]", {}, (1, 6)),
        ("spark://127.0.0.1:7077", {"executor.cores": 2, "cores.max": 8, "executor.instances": 3}, (4, 2)),
        ("yarn", {"executor.cores": 2, "cores.max": 8, "executor.instances": 3}, (3, 2)),
    ],
)
def test_cores_are_counted_by_the_master(monkeypatch, master, settings, expected):
    from unittest.mock import Mock

    context = Mock(master=master, defaultParallelism=99)
    context.getConf.return_value = {f"spark.{name}": str(value) for name, value in settings.items()}
    context._jvm.java.lang.Runtime.getRuntime().availableProcessors.return_value = 12
    monkeypatch.setattr("pyspark.SparkContext._active_spark_context", context)
    assert get_node_and_core_number() == expected


def test_validation_split_holds_out_an_rdds_end(sc):
    model = keras_2x.Sequential().add(keras_2x.Dense(1, init="zero", bias=False, input_dim=1))
    model.compile(SGD(0.5), "mse")
    model.fit(to_sample_rdd(np.ones((8, 1)), np.repeat([3.0, 99], [6, 2]), 3), None, 8, 1, 0.25)
    assert_allclose(model.get_weights()[0], 3, rtol=1e-6)


def test_sparse_samples(sc):
    model = SparseLinear(5, 2)
    samples = [Sample.from_jtensor(JTensor.sparse(np.array([2.0]), np.array([i]), [5]), 1) for i in range(5)]
    weight, bias = model.get_weights()
    assert_allclose(model.predict(sc.parallelize(samples)).collect(), 2 * weight.T + bias, atol=1e-6)


def test_lenet_learns_from_mnists_files(sc, tmp_path):
    images, digits = bl.datasets.load_digits()
    images = np.pad(
        np.kron(images.reshape(-1, 8, 8) / images.max() * 255, np.ones((3, 3))), [(0,), (2,), (2,)]
    )
    for part in "train", "t10k":
        for name, array in ("images-idx3", images), ("labels-idx1", digits):
            header = struct.pack(f">{1 + array.ndim}I", 0x800 + array.ndim, *array.shape)
            (tmp_path / f"{part}-{name}-ubyte.gz").write_bytes(
                compress(header + array.astype("u1").tobytes())
            )
    options = SimpleNamespace(
        dataPath=tmp_path, checkpointPath=tmp_path, batchSize=32, endTriggerType="Epoch", endTriggerNum=2
    )
    train, test = lenet5.preprocess_mnist(sc, options)
    ends = lenet5.get_end_trigger(options)
    optimizer = Optimizer(lenet5.build_model(10), train, ClassNLLCriterion(), ends, 32, Adam(0.005))
    lenet5.validate_optimizer(optimizer, test, options)
    optimizer.optimize()
    assert optimizer.validation_history[1].results[0].result > 0.9
    assert len(list(tmp_path.glob("*/model.*"))) == 2


def test_each_keras_fit_trains_more_epochs(sc):
    model, data = topology.Sequential().add(keras.Dense(1, input_dim=3)), to_sample_rdd(X, Y)
    model.compile(rule := SGD(0.2), "mse", "accuracy")
    for _ in range(2):
        model.fit(data, batch_size=16, nb_epoch=20, validation_data=data)
    assert rule.value.method.steps == 40
    assert_allclose(np.ravel(model.predict(X).collect()), Y, atol=0.02)


def test_keras_on_rdds_and_dataframes(sc):
    from pyspark.sql import SparkSession

    labels, left, right = (X[:, 0] > X[:, 2]) * 1.0, keras_2x.Input((2,)), keras_2x.Input((1,))
    model = keras_2x.Model(
        [left, right], keras_2x.Dense(2, activation="softmax")(keras_2x.merge([left, right], "concat"))
    )
    rows = zip(X[:, :2].tolist(), X[:, 2].tolist(), labels.tolist(), strict=True)
    frame, arrays = SparkSession(sc).createDataFrame(list(rows), ["a", "b", "y"]), [X[:, :2], X[:, 2:]]
    columns = {"feature_cols": ["a", "b"], "label_cols": ["y"]}
    model.compile(Adam(0.3), "sparse_categorical_crossentropy", ["accuracy"])
    model.fit(frame, nb_epoch=40, validation_data=frame, **columns)
    assert_allclose(model.evaluate(frame, **columns), [model.evaluate(arrays, labels)[0], 1], rtol=1e-5)
    predicted = model.predict(frame, feature_cols=["a", "b"], prediction_col="p")
    assert_allclose([row.p for row in predicted.collect()], model.predict(arrays).collect(), atol=1e-6)
    for data in arrays, bl.spark.to_samples(frame, ["a", "b"], "y"):
        assert model.predict_classes(data).collect() == labels.tolist()
    assert model.predict_classes(arrays, zero_based_label=False).collect() == (labels + 1).tolist()
