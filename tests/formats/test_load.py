"""Files that the real BigDL wrote."""

import json

import numpy as np
import pytest
from model_files import WRITERS, assert_same_output, predict, weights_of

import bigdl_lite as bl
from bigdl_lite import nn
from bigdl_lite.formats._bigdl.parse import describe

MODELS = ["dense", "image", "sequence", "tables", "graph", "shared", "noise", "tied", "recurrent"]
CASES = [
    f"{version}/{model}-{number}"
    for version in WRITERS
    for model in MODELS + ["keras-sequential", "keras-graph"] * (version != "0.4.0")
    for number in ("float", "double")
] + [f"{version}/lenet-float" for version in WRITERS]


def load(fixtures, case):
    path = fixtures / f"{case}.model"
    return bl.load(path, weights_of(path))


@pytest.mark.parametrize("case", CASES)
def test_a_file_gives_bigdls_output_also_after_we_save_it(fixtures, case, tmp_path):
    recorded = json.loads((fixtures / f"{case}.json").read_text())
    model = load(fixtures, case)
    assert model.dtype == ("float64" if "double" in case else "float32")
    assert model.is_training()
    model.saveModel(tmp_path / "again")
    again = bl.load(tmp_path / "again")
    assert again == model
    for each in (model, again):
        assert_same_output(predict(each, recorded["input"]), recorded["output"])


@pytest.mark.parametrize("version", WRITERS)
def test_arguments_that_do_not_show_in_the_output(fixtures, version):
    fc, norm, dropout, *_ = load(fixtures, f"{version}/dense-float").modules
    assert (fc.name(), norm.name()) == ("fc", "norm")
    assert (fc.wRegularizer, fc.bRegularizer) == (
        nn.L1Regularizer(0.25),
        nn.L1L2Regularizer(0.125, 0.75),
    )
    assert norm.momentum == 0.3
    assert (
        dropout.name()
        == "Dropout" + describe(fixtures / version / "dense-float.model").root.children[2].postfix
    )
    for model in ("image", "sequence"):
        convolution = load(fixtures, f"{version}/{model}-double").modules[0]
        assert not convolution.propagate_back
        assert convolution.wRegularizer == nn.L1Regularizer(0.25)
        assert convolution.bRegularizer == nn.L2Regularizer(0.5)
    assert load(fixtures, f"{version}/noise-float") == nn.TruncatedNormal(1.5, 0.5, truncate=False)


@pytest.mark.parametrize("version", WRITERS)
def test_a_shared_module_is_one_object(fixtures, version):
    first, _, last = load(fixtures, f"{version}/shared-double").modules
    assert first is last


@pytest.mark.parametrize("version", WRITERS)
def test_layers_that_share_a_storage_stay_tied(fixtures, version):
    first, _, same, turned = load(fixtures, f"{version}/tied-double").modules
    first.weight[0, 1] = 7
    assert (same.weight[0, 1], turned.weight[1, 0]) == (7, 7)


def test_predict_runs_in_evaluation_mode_and_keeps_the_flag(fixtures):
    model = nn.Model.loadModel(str(fixtures / "0.13.0/keras-sequential-float.model"))
    x = ((np.arange(144) % 17 + 1) / 16).reshape(2, 2, 6, 6)
    recorded = json.loads((fixtures / "0.13.0/keras-sequential-float.json").read_text())
    assert_same_output(model.predict(x), recorded["output"])
    assert model.is_training()


def test_a_loaded_model_trains(fixtures):
    model = load(fixtures, "2.3.0/keras-sequential-double").evaluate()
    nn.check_gradients(model, np.random.default_rng(0).normal(size=(2, 2, 6, 6)))


@pytest.mark.parametrize("stream", ["fast", "bigdl"])
def test_loading_draws_no_random_numbers(fixtures, stream):
    bl.manual_seed(5, stream=stream)
    expected = bl.Tensor(4).randn().tolist()
    bl.manual_seed(5, stream=stream)
    for model in MODELS:
        load(fixtures, f"0.13.0/{model}-float")
    assert bl.Tensor(4).randn().tolist() == expected
