"""A saved model means the same: to us after loading, and to BigDL, which skips our attributes."""

import warnings

import numpy as np
import pytest
from example_files import built_by_us, requests
from model_files import predict, with_substitutes, without_checksum

import bigdl_lite as bl
from bigdl_lite import _engine, nn
from bigdl_lite.formats._bigdl.parse import describe
from bigdl_lite.nn.containers.plain import chain

LAYERS = {stem: request for stem, _, request in requests() if request["dtype"] == "float32"}


@pytest.fixture
def saved(tmp_path):
    def run(model, *weights):
        paths = [tmp_path / name for name in ("model", *weights)]
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".* is saved")
            model.saveModel(*paths, over_write=True)
        return bl.load(*paths)

    return run


def redrawn(model):
    bl.manual_seed(7)
    return [each.tolist() for each in model.reset().get_weights()]


def settings_of(model):
    weighted = [each for each in _engine.walk(model) if any(_engine.parameters_of([each]))]
    return [
        (each.scale_w, each.scale_b, each.is_training(), _engine.settings(each).holds_statistics)
        for each in (model, *weighted)
    ]


@pytest.mark.parametrize("stem", LAYERS)
def test_every_layer_keeps_its_settings(saved, stem):
    model = built_by_us(LAYERS[stem])
    assert redrawn(saved(model)) == redrawn(model)
    model.set_name("a").set_scale_w(2).set_scale_b(3).freeze_statistics().evaluate()
    weighted = [each for each in _engine.walk(model) if any(_engine.parameters_of([each]))]
    for place, each in enumerate(weighted):
        each.set_init_method(nn.RandomUniform(place, place + 1), nn.ConstInitMethod(0.25))
    for each in weighted[::2]:
        each.freeze()
    if "wRegularizer" in vars(model) and not isinstance(model, nn.Cell):
        model.setWRegularizer(nn.L1L2Regularizer(0.5, 0.25))
    loaded = saved(model)
    assert loaded == model
    assert (loaded.name(), settings_of(loaded)) == ("a", settings_of(model))
    assert redrawn(loaded) == redrawn(model)


@pytest.mark.parametrize(
    "method",
    [nn.Ones(), nn.Xavier(), nn.MsraFiller(False), nn.RandomNormal(np.float32(1), 2), nn.RandomUniform()],
)
def test_initializers_are_kept(saved, method):
    model = nn.Linear(3, 2, init_bias=np.array([4, 5])).set_init_method(method)
    assert redrawn(saved(saved(model))) == redrawn(model)


def test_a_users_initializer_is_not_replaced_by_the_default(saved):
    class Sevens(nn.InitializationMethod):
        def init(self, tensor, variable_format=None):
            tensor.fill(7)

    loaded = saved(saved(nn.Linear(1, 1).set_init_method(Sevens(), nn.Zeros())))
    with pytest.raises(ValueError, match=r"initialiser Sevens.*set_init_method"):
        loaded.reset()
    assert redrawn(loaded.set_init_method(Sevens())) == [[[7]], [0]]


@pytest.mark.parametrize("weights", [(), ["weights"]])
@pytest.mark.parametrize(
    ("make", "shape"),
    [
        (lambda dtype: nn.Recurrent().add(nn.GRU(3, 4, dtype=dtype)), (2, 5, 3)),
        (lambda dtype: nn.Recurrent().add(nn.LSTM(3, 4, dtype=dtype)), (2, 5, 3)),
        (
            lambda dtype: nn.RecurrentDecoder(2).add(
                nn.MultiRNNCell([nn.LSTM(3, 4, dtype=dtype), nn.GRU(4, 3, dtype=dtype)])
            ),
            (2, 3),
        ),
    ],
)
def test_a_hidden_state_is_kept(saved, make, shape, dtype, weights):
    layer, x = make(dtype), np.random.default_rng(0).normal(size=shape)
    from_zeros = layer.forward(x)
    model = chain(layer.set_hidden_state(layer.get_hidden_state()))
    assert not np.array_equal(model.forward(x), from_zeros)
    np.testing.assert_array_equal(saved(model, *weights).forward(x), model.forward(x))


def as_bigdl_sees_it(path):
    """Without any attribute of ours."""
    path.write_bytes(without_checksum(path).replace(b"bigdl_lite.", b"never_read."))
    return bl.load(path)


@pytest.mark.parametrize(("model", "shapes"), list(with_substitutes()), ids=str)
def test_a_substitute_computes_the_same(saved, tmp_path, model, shapes):
    assert saved(model) == model
    seen = as_bigdl_sees_it(tmp_path / "model")
    np.testing.assert_allclose(predict(seen, shapes), predict(model, shapes), rtol=1e-5, strict=True)
    if not isinstance(model, nn.Recurrent):  # whose activation has a matrix
        kinds = {each.kind for each in describe(tmp_path / "model").root.walk()}
        assert not kinds & {"SoftMax", "View", "Attention"}


def test_a_classifiers_softmax_needs_no_substitute(saved, tmp_path):
    model = saved(chain(nn.Linear(2, 3), nn.SoftMax()))
    assert as_bigdl_sees_it(tmp_path / "model") == model


@pytest.mark.parametrize("across_heads", [False, True])
def test_a_transformer_that_bigdl_saved_again(saved, tmp_path, across_heads):
    model = saved(nn.Transformer(5, 4, 2, 6, 1, 1.0, 1.0, 1.0, across_heads=across_heads))
    assert as_bigdl_sees_it(tmp_path / "model") == model


def test_urls(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model, urls = nn.Add(2), [(tmp_path / name).as_uri() for name in ("a b", "c%")]
    model.saveModel(*urls)
    assert bl.load(*urls) == bl.load("a b", "c%") == model
    for paths in ["dbfs:/a"], ["a b", "hdfs://host/c"]:
        with pytest.raises(ValueError, match="is not local"):
            model.saveModel(*paths, over_write=True)
        with pytest.raises(ValueError, match="is not local"):
            bl.load(*paths)
    assert sorted(each.name for each in tmp_path.iterdir()) == ["a b", "c%"]
