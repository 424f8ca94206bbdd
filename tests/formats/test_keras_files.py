"""Files that the Keras styles of the real BigDL and of Analytics Zoo wrote, and our marks of their layers."""

import os
import shlex
import subprocess
import sys
import tarfile

import numpy as np
import pytest
from keras_files import WRITERS, answers, archive_of, assert_close, evaluated, unpack
from model_files import FIXTURES, weights_of

import bigdl_lite as bl
from bigdl_lite import nn
from bigdl_lite._engine.state import KerasOrigin, settings, walk
from bigdl_lite.formats._bigdl.schema import KERAS_KIND, KERAS_SHAPE, DataType, ModuleMessage
from bigdl_lite.nn._keras import InternalConstant, InternalParameter


def names(version):
    with tarfile.open(archive_of(version)) as archive:
        return [name.removesuffix(".model") for name in archive.getnames() if name.endswith(".model")]


ERASED = "autograd-constant-erased"
FILES = [f"{version}/{name}" for version in WRITERS for name in names(version) if name != ERASED]
# BigDL lists neither word vectors nor the weights within a Lambda. They come first.
UNLISTED = {"WordEmbedding": 1, "TextClassifier": 1, "Lambda-weights": 2}
# BigDL's own are wrong, or it throws.
CORRECTED_GRADIENTS = (
    "Max-index",
    "Scale",
    "SReLU",
    "SReLU-shared",
    "autograd-parameter-mm",
    "SparseDense",
    "SparseEmbedding",
)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keras")
    for version in WRITERS:
        unpack(version, folder / version)
    return folder


def load(files, case):
    path = files / f"{case}.model"
    return bl.load(path, weights_of(path)), answers(path)


def marks(model):
    return [(module.name(), settings(module).keras) for module in walk(model) if settings(module).keras]


def squeezed(tensors):
    return [np.squeeze(each) for each in tensors]


@pytest.mark.filterwarnings("ignore:.*BigDL will ignore it")
@pytest.mark.parametrize("case", FILES)
def test_a_file_gives_the_real_answers_also_after_we_save_it(files, case, tmp_path):
    (model, recorded), name = load(files, case), case.partition("/")[2]
    x, y, first = recorded["input"], recorded["output"], UNLISTED.get(name, 0)
    if case == "0.13.0/Reshape":  # BigDL takes the batch for one of the sizes
        y = y.reshape(2, 2, 6)
        recorded["grad_output"] = recorded["grad_output"].reshape(y.shape)
    assert_close(squeezed(model.get_weights()[first:]), squeezed(recorded["weights"]))
    assert_close(evaluated(model, x), y)

    model.saveModel(tmp_path / "again")
    again = bl.load(tmp_path / "again")
    assert again == model
    assert marks(again) == marks(model)
    if name != "GaussianSampler" and (case.startswith("2.3.0") or f"2.3.0/{name}" not in FILES):
        assert_close(bl.compile(again, x).predict(x), y)

    if "grad_output" in recorded and name not in CORRECTED_GRADIENTS:
        model.training().forward(x)
        assert_close(model.backward(x, recorded["grad_output"]), recorded["grad_input"])
        assert_close(squeezed(model.parameter_tensors()[1][first:]), squeezed(recorded["gradients"]))


def test_the_gradient_of_a_matrix_that_serves_a_whole_batch(files):
    model, recorded = load(files, "2.3.0/autograd-parameter-mm")
    x, gradient, (weight,) = recorded["input"], recorded["grad_output"], recorded["weights"]
    model.forward(x)
    assert_close(model.backward(x, gradient), gradient @ weight.T)
    assert_close(model.parameter_tensors()[1], [np.einsum("nij,nik->jk", x, gradient)])


@pytest.mark.parametrize("name", ["autograd-mm-4d", "ConvLSTM2D-strided", "SplitTensor", "Max-index", "BERT"])
def test_private_layers_take_an_empty_batch(files, name):
    model, recorded = load(files, f"2.3.0/{name}")
    x, y = (
        [each] if isinstance(each, np.ndarray) else each for each in (recorded["input"], recorded["output"])
    )
    empty = model.predict([each[:0] for each in x] if len(x) > 1 else x[0][:0])
    assert [each.shape for each in (empty if len(y) > 1 else [empty])] == [each[:0].shape for each in y]


@pytest.mark.parametrize("name", ["Embedding-fixed", "WordEmbedding"])
def test_vectors_that_are_not_trainable_stay_frozen(files, name):
    model, recorded = load(files, f"2.3.0/{name}")
    model.backward(recorded["input"], np.ones_like(model.forward(recorded["input"])))
    assert not model.parameter_tensors()[1][0].numpy().any()


def test_a_constant_that_bigdl_erased_is_refused(files):
    with pytest.raises(ValueError, match="BigDL erases a Constant when it saves a model that it has run"):
        load(files, f"2.3.0/{ERASED}")


@pytest.mark.parametrize("version", WRITERS)
def test_each_keras_layer_is_one_marked_module(files, version):
    model, _ = load(files, f"{version}/nested-split")
    graph, stack = ["KerasModel"] * 2 if version == "0.13.0" else ["Model", "Sequential"]
    assert (type(model), settings(model).keras) == (nn.Model, (graph, [(None, 3), (None, 4, 3)]))
    assert sorted(settings(each).keras.kind for each in model.modules) == sorted(
        ["Dense", "Input", "Input", "Merge", graph, stack]
    )
    assert settings(model.node("both").module).keras == ("Merge", [(None, 2), (None, 2)])
    assert settings(model.inputs[1].module).keras == ("Input", (None, 4, 3))
    tower = model.node("tower").module
    assert (type(tower), tower.modules[0].name()) == (nn.Sequential, "inner")
    assert [settings(each).keras for each in tower.modules] == [
        ("Dense", (None, 3)),
        ("Activation", (None, 2)),
    ]

    model, _ = load(files, f"{version}/classifier-split")
    both = [(None, 6, 3), (None, 2)]
    origins = [(stack, both), ("Merge", both), ("Dense", (None, 6)), ("Dense", (None, 5))]
    assert [settings(each).keras for each in (model, *model.modules)] == origins
    branches = model.modules[0].modules[0].modules
    assert [settings(each).keras for each in branches] == [(stack, shape) for shape in both]


PROGRAM = r"""
#include <bigdl_lite.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    bdl_model *model;
    size_t size;
    if (argc != 2 || bdl_model_load(NULL, &model, argv[1])) return 1;
    if (bdl_model_workspace_size(NULL, model, &size)) return 1;
    bdl_view y = bdl_model_output(model, 0, 2, NULL), x[2];
    for (int i = 0; i < 2; i++) {
        x[i] = bdl_model_input(model, i, 2, NULL);
        if (!fread(x[i].data = malloc(bdl_byte_count(&x[i])), bdl_byte_count(&x[i]), 1, stdin)) return 2;
    }
    y.data = malloc(bdl_byte_count(&y));
    if (bdl_model_run(NULL, model, &y, 1, x, 2, malloc(size), size, NULL)) return 3;
    return !fwrite(y.data, bdl_byte_count(&y), 1, stdout);
}
"""


@pytest.mark.unix
def test_analytics_zoos_classifier_runs_from_c(files, tmp_path):
    model, recorded = load(files, "zoo-0.7.0/classifier-split")
    bl.compile(model, recorded["input"]).save(tmp_path / "compiled")
    (tmp_path / "run.c").write_text(PROGRAM)
    flags = subprocess.check_output(
        [sys.executable, "-m", "bigdl_lite", "config", "--cflags", "--libs"], text=True
    )
    subprocess.check_call(shlex.split(f"{os.environ.get('CC', 'cc')} run.c {flags} -o run"), cwd=tmp_path)
    given = b"".join(each.tobytes() for each in recorded["input"])
    printed = subprocess.check_output([tmp_path / "run", tmp_path / "compiled"], input=given)
    assert_close(np.log(np.frombuffer(printed, np.float32).reshape(2, 3)), np.log(recorded["output"]))


def marked(module, name, kind, input_shape):
    settings(module.set_name(name)).keras = KerasOrigin(kind, input_shape)
    return module


def with_marks():
    """What fixtures/keras-marks.model holds."""
    a, b = nn.Input(), nn.Input()
    marked(a.module, "a", "Input", (None, 2))
    marked(b.module, "b", "Input", None)
    weight = marked(InternalParameter((1, 2), init_weight=[3, 4]), "weight", "Parameter", (1, 2))
    merge = marked(nn.CMulTable(), "merge", "Merge", [(None, 2), (None, None), (1, 2), (1,)])
    model = nn.Model([a, b], merge([a, b, weight(), InternalConstant(2)()]))
    return marked(model, "whole", "Model", [(None, 2), [(None, 2), (5,)]])


def test_a_stored_file_keeps_its_marks_and_sources():
    stored, built = bl.load(FIXTURES / "keras-marks.model"), with_marks()
    assert stored == built
    assert marks(stored) == marks(built)
    assert stored.forward([np.ones((1, 2))] * 2).tolist() == [[6, 8]]


@pytest.mark.parametrize(
    ("key", "damage", "message"),
    [
        (KERAS_KIND, lambda value: setattr(value, "string", "\x1b[2J"), "is not a class's name"),
        (KERAS_KIND, lambda value: setattr(value, "data_type", DataType.INT32), "has the wrong type"),
        (KERAS_SHAPE, lambda value: setattr(value, "data_type", DataType.STRING), "has the wrong type"),
        (KERAS_SHAPE, lambda value: value.shape.parts[0].sizes.append(-2), "is not a shape"),
        (KERAS_SHAPE, lambda value: value.shape.parts[0].sizes.extend([1] * 7), "is not a shape"),
        (KERAS_SHAPE, lambda value: value.shape.parts[1].parts[0].sizes.append(0), "is not a shape"),
    ],
)
def test_a_damaged_mark_is_refused(key, damage, message, tmp_path):
    root = ModuleMessage.FromString((FIXTURES / "keras-marks.model").read_bytes())
    damage(next(entry.value for entry in root.attributes if entry.key == key))
    (tmp_path / "model").write_bytes(root.SerializeToString())
    with pytest.raises(ValueError, match=rf"model: Model\[whole\]: its attribute {key} {message}"):
        bl.load(tmp_path / "model")
