"""BigDL's conventions for layers, criteria and samples. Written-out numbers are BigDL 0.13.0's."""

import importlib
import pickle

import numpy as np
import pytest
from bigdl.dllib.nn import layer as layer_2x
from bigdl.nn import criterion, layer
from bigdl.nn.initialization_method import Xavier, Zeros
from bigdl.nn.layer import Input, Layer, Linear, Model, Sequential, Tanh
from bigdl.optim.optimizer import L2Regularizer, Top1Accuracy, Top5Accuracy
from bigdl.util.common import RNG, JTensor, Sample
from numpy.testing import assert_allclose, assert_array_equal

from bigdl_lite import nn


def test_a_wrapper_holds_one_of_our_own_layers(capsys):
    model = Sequential().add(Linear(2, 3, wRegularizer=L2Regularizer(0.1)).set_name("fc")).add(Tanh("float"))
    assert capsys.readouterr().out.split()[1::2] == [
        f"create{name}" for name in ("Sequential", "L2Regularizer", "Linear", "Tanh")
    ]
    assert [type(each) for each in model.value.layers] == [nn.Linear, nn.Tanh]
    assert [type(each) for each in model.layers] == [Linear, Tanh]
    assert model.layers[0].name() == "fc" and model.value.layers[0].wRegularizer == nn.L2Regularizer(0.1)
    assert model.evaluate() is model and not model.is_training()
    assert type(Layer.of(model.value)) is Sequential and type(model.to_graph()) is Model
    assert pickle.loads(pickle.dumps(model)).value == model.value
    with pytest.raises(AttributeError, match="'Sequential' object has no attribute 'fit'"):
        model.fit()
    with pytest.raises(TypeError, match=r"Linear\(\): missing a required argument: 'output_size'"):
        Linear(2)


def test_bigdl_type():
    model = Sequential().add(Linear(2, 3, bigdl_type="double"))
    assert model.forward(np.ones(2)).dtype == np.float64 and model.layers[0].bigdl_type == "double"
    assert criterion.MSECriterion(object()).value.dtype == np.float32


def test_seeds_give_bigdls_numbers():
    random = RNG()
    random.set_seed(100)
    assert_allclose(random.uniform(0.1, 0.2, [1, 3]), [[0.15434049, 0.16711557, 0.12783694]], rtol=1e-6)
    first, second = (Linear(3, 2).set_init_method(Xavier(), Zeros()).set_seed(5).reset() for _ in range(2))
    assert first.value == second.value


def test_weights():
    linear = Linear(4, 2)
    linear.set_weights([np.arange(8).reshape(8, 1), JTensor.from_ndarray(np.ones(2))])
    with pytest.raises(ValueError, match="parameter 1 has shape"):
        linear.set_weights([np.zeros(8), np.zeros(3)])
    with pytest.raises(ValueError, match=r"has shape \(2, 4\), not \(4, 2\): transpose"):
        linear.set_weights([np.arange(8).reshape(4, 2), np.zeros(2)])
    assert_array_equal(linear.get_weights()[0], np.arange(8).reshape(2, 4))
    linear.set_weights([np.ones((4, 2)), np.ones(2)])  # as in BigDL's tests: the order cannot matter
    assert linear.get_weights()[0].all() and Tanh().get_weights() is None


def test_a_table_of_one_entry_is_that_entry():
    model, x = layer.ConcatTable().add(layer.MulConstant(2.0)), np.ones(3)
    assert model.forward(x).tolist() == model.backward(x, x).tolist() == [2, 2, 2]


def test_sum_exchanges_two_arguments():
    x = np.ones((2, 3))
    assert layer.Sum(2).forward(x).tolist() == [[1], [1]]
    assert layer.Sum(2, -1, True, False).forward(x).tolist() == [3, 3]


def test_the_layers_that_bigdl_2_changed():
    x = np.random.default_rng(0).random((2, 3, 4))
    assert_allclose(layer.SoftMax().forward(x).sum(0), 1, rtol=1e-6)
    assert_allclose(layer_2x.SoftMax().forward(x).sum(-1), 1, rtol=1e-6)
    for module, is_2x in (layer, False), (layer_2x, True):
        assert module.Attention(4, 2, 1.0).value.across_heads is is_2x
        assert module.Transformer(5, 4, 2, 4, 1, 1.0, 1.0, 1.0).value.across_heads is is_2x


def test_predictions_on_arrays_and_jtensors():
    X = np.random.default_rng(0).normal(size=(5, 3))
    model = Linear(3, 4)
    assert_array_equal(model.predict_local([JTensor.from_ndarray(X)]), model.value.predict(X))
    assert_array_equal(model.predict_class(X), model.predict(X).argmax(1) + 1)
    assert Linear(3, 1).predict_class(X).tolist() == [1] * 5


def test_an_accuracy_counts_a_regressions_targets_as_misses():
    data = np.array([[0.1], [0.7], [0.9], [0.2]]), np.array([0.4, 1.5, 1, 0])
    assert str(layer.Identity().evaluate(data, 4, [Top1Accuracy()])[0]) == (
        "Evaluated result: 0.5, total_num: 4, method: Top1Accuracy"
    )
    with pytest.raises(ValueError, match="needs the labels 0 and 1, not 2"):
        layer.Identity().evaluate((data[0], np.array([1, 2, 2, 1])), 4, [Top1Accuracy()])


@pytest.mark.parametrize("method", [Top1Accuracy, Top5Accuracy])
@pytest.mark.parametrize("label", [0, 3.5, 7])
def test_an_accuracy_refuses_a_label_that_is_no_class(method, label):
    with pytest.raises(ValueError, match=f"labels count from 1 to 6, but one is {label}"):
        layer.Identity().evaluate((np.eye(6)[:2], np.array([1, label])), 4, [method()])


def test_one_probability_has_the_class_that_the_accuracy_counts():
    model, x = layer.Sigmoid(), np.array([[-2.0], [-0.1], [0], [3]])
    assert (
        (classes := model.predict_class(x)).tolist() == model.predict_class_local(x).tolist() == [0, 0, 1, 1]
    )
    assert model.evaluate((x, classes), 4, [Top1Accuracy()])[0].result == 1
    for scores in x, np.array([[np.nan]]):
        with pytest.raises(ValueError, match="must be a probability"):
            layer.Identity().predict_class(scores)


@pytest.mark.parametrize("dtype", [np.int32, np.int64, np.float64])
def test_samples_keep_large_ids(dtype):
    ids = np.array([20_000_001, 20_000_003], dtype)
    sample = pickle.loads(pickle.dumps(Sample.from_ndarray(ids, 20_000_001)))
    assert sample.label.to_ndarray().tolist() == [20_000_001]
    table = layer.LookupTable(3, 1, bigdl_type="double")
    table.set_weights([np.array([10, 20, 30])])
    model = Sequential().add(layer.AddConstant(-2e7, bigdl_type="double")).add(table)
    assert model.forward(sample.feature).ravel().tolist() == [10, 30]


def test_what_a_jtensor_cannot_hold():
    with pytest.raises(ValueError, match="masked"):
        Sample.from_ndarray(np.ma.masked_equal([1.0, -9999], -9999), 1)
    for index in 2**32 + 1, 1.5:
        with pytest.raises(ValueError, match="indices must be whole numbers"):
            JTensor.sparse(np.ones(1), np.array([index]), [5])


def test_double_is_heeded_by_data_random_numbers_and_loaders(tmp_path):
    sample = pickle.loads(pickle.dumps(Sample.from_ndarray(np.array([0.1]), 0.3, "double")))
    assert (sample.feature.to_ndarray().item(), sample.label.to_ndarray().item()) == (0.1, 0.3)
    assert RNG("double").uniform(0, 1, [2]).dtype == Linear(1, 1, bigdl_type="Double").dtype == np.float64
    (model := Sequential().add(Linear(2, 3)).add(Tanh())).save(tmp_path / "model")
    output = Model.load(tmp_path / "model", "double").forward(np.ones(2))
    assert output.dtype == np.float64
    assert_allclose(output, model.forward(np.ones(2)), atol=1e-6)


def test_a_setting_reaches_the_layer():
    shift, linear = layer.AddConstant(1.0), Linear(1, 1)
    shift.constant_scalar, linear.wRegularizer, linear.note = 5.0, L2Regularizer(0.5), "mine"
    assert shift.forward(np.zeros(1)) == 5 and linear.value.wRegularizer == nn.L2Regularizer(0.5)
    assert linear.note == "mine"
    with pytest.raises(AttributeError, match="use set_weights"):
        linear.weight = np.ones((1, 1))
    linear.trainable = False
    assert linear.value.scale_w == 0 and not linear.trainable


def test_margin_ranking_reads_its_first_target():
    x, labels = [np.array([1.0, 2]), np.array([3.0, 0])], np.array([1.0, -1])
    lenient, ours = criterion.MarginRankingCriterion(), nn.MarginRankingCriterion()
    assert lenient.forward(x, [labels, -labels]) == ours.forward(x, labels)
    assert_array_equal(lenient.backward(x, [labels, -labels]), ours.backward(x, labels))


def test_a_preprocessor_is_not_trained():
    first, second, x = Linear(2, 2), Linear(2, 1), np.ones((1, 2))
    model = Model(first, second)
    model.backward(x, model.forward(x))
    assert not first.value.grad_weight.numpy().any() and second.value.grad_weight.numpy().all()


def test_a_graphs_topology(tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    x, shared = Input(), Linear(2, 2).set_name("fc")
    x.element().set_name("x")
    model = Model(x, shared(shared(x))).set_input_formats([4]).save_graph_topology(tmp_path)
    nodes = EventAccumulator(str(tmp_path)).Reload().Graph().node
    assert [(node.name, node.input) for node in nodes] == [("x", []), ("fc_1", ["x"]), ("fc_2", ["fc_1"])]
    assert model.node("fc").element().value is shared.value


def test_hidden_states_are_jtensors():
    lstm, gru = (layer.Recurrent().add(cell(2, 3)) for cell in (layer.LSTM, layer.GRU))
    outputs = [each.forward(np.ones((1, 4, 2)))[:, -1] for each in (lstm, gru)]
    assert_array_equal(lstm.get_hidden_state().value[0].to_ndarray(), outputs[0])
    assert_array_equal(gru.get_hidden_state().value.to_ndarray(), outputs[1])


def test_files(tmp_path):
    model, path = Sequential().add(Linear(2, 3)), tmp_path / "model"
    model.save(f"file://{path}")
    assert type(loaded := Model.load(path)) is Sequential and loaded.value == model.value
    with pytest.raises(FileExistsError):
        model.save(path)
    with pytest.raises(ValueError, match="is not local"):
        model.save("hdfs://127.0.0.1/model")
    path.write_bytes(b"\xac\xed\x00\x05sr")
    with pytest.raises(ValueError, match=r"Java-serialised.*re-save it with saveModel"):
        Model.load(path)


def test_samples():
    x = np.arange(6.0).reshape(2, 3)
    sample = Sample.from_ndarray([x, x.T], np.uint8(7))
    x[:] = 0
    for each in sample, pickle.loads(pickle.dumps(sample)):
        assert each.feature.to_ndarray().tolist() == [[0, 1, 2], [3, 4, 5]]
        assert np.asarray(each.features[1]).tolist() == [[0, 3], [1, 4], [2, 5]]
        assert each.label.to_ndarray().tolist() == [7] and each.label.to_ndarray().dtype == np.float32
        each.label.to_ndarray()[0] = 1
        assert (
            str(each.label)
            == "JTensor: storage: " + ("7.0" if each is sample else "[7.]") + ", shape: [1], float"
        )
    assert each.feature.storage.shape == (6,)
    with pytest.raises(
        TypeError, match=r"features must be one ndarray or a list of them, but one is of type int"
    ):
        Sample.from_ndarray([1, 2], 1)
    with pytest.raises(ValueError, match="don't fill"):
        JTensor([1, 2, 3], [2, 2])


def test_sparse_tensors():
    sparse = pickle.loads(pickle.dumps(JTensor.sparse(np.array([1.0, 2]), np.array([0, 1, 1, 3]), [2, 4])))
    weight, bias = (model := layer.SparseLinear(4, 2)).get_weights()
    assert_allclose(model.forward(sparse), [[0, 1, 0, 0], [0, 0, 0, 2]] @ weight.T + bias, rtol=1e-6)
    with pytest.raises(ValueError, match="no array"):
        sparse.to_ndarray()
    with pytest.raises(ValueError, match="need 2 indices each"):
        JTensor.sparse(np.ones(2), np.zeros(3), [2, 4])


def test_samples_and_tensors_can_be_changed():
    tensor = JTensor(np.arange(6, dtype=np.float32).tobytes(), np.array([6], np.int32).tobytes())
    tensor.shape = 2, 3
    sample = Sample.from_ndarray(np.zeros(1), 1)
    sample.feature = sample.label = tensor
    assert (
        sample.features[0].to_ndarray().tolist()
        == sample.labels[0].to_ndarray().tolist()
        == [[0, 1, 2], [3, 4, 5]]
    )
    tensors, is_table = layer.Layer.check_input([np.ones(2), [tensor]])
    assert is_table and tensors[0].shape == [2] and tensors[1] == [tensor]


def test_softmax_by_name_in_2x():
    softmax = importlib.import_module("bigdl.dllib.utils.common").get_activation_by_name("softmax")
    assert softmax.forward(np.zeros((2, 3, 4))).tolist() == np.full((2, 3, 4), 0.25).tolist()
