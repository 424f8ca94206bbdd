"""Each fault gets a ValueError that names it."""

import gzip
import io
import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from model_files import without_checksum

import bigdl_lite as bl
from bigdl_lite import nn
from bigdl_lite.formats._bigdl.schema import SCALA_ROOT, DataType, ModuleMessage


def attribute(message, key):
    return next(entry.value for entry in message.attributes if entry.key == key)


def rewritten(source, target, change):
    message = ModuleMessage.FromString(without_checksum(source))
    change(message)
    target.write_bytes(message.SerializeToString())
    return target


def change_child(message, name, change):
    for index, data in enumerate(message.children):
        child = ModuleMessage.FromString(data)
        if child.name == name:
            change(child)
            message.children[index] = child.SerializeToString()


@pytest.fixture
def linear(tmp_path):
    """Loads a Linear(3, 2) with the weight 0..5, after a change to its file."""
    model, path = nn.Linear(3, 2), tmp_path / "linear"
    model.set_weights([np.arange(6).reshape(2, 3), np.zeros(2)])
    model.saveModel(path)
    return lambda change: bl.load(rewritten(path, path, change))


@pytest.fixture
def pair(tmp_path):
    paths = tmp_path / "model", tmp_path / "weights"
    nn.Linear(3, 2).saveModel(*paths)
    return paths


def npy():
    np.save(buffer := io.BytesIO(), np.zeros(3))
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"\xac\xed\x00\x05sr\x00'com.intel.analytics.bigdl", r"Java-serialised.*saveModel.*0\.3 or later"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", "Git LFS pointer"),
        (b"\n<!DOCTYPE html><html>", "web page"),
        (gzip.compress(b"model", mtime=0), "gzip"),
        (b"PK\x03\x04", "zip archive"),
        (pickle.dumps([1]), "pickle"),
        (npy(), "NumPy array"),
        (b"\x08\x07\x12\x07pytorch", "not a BigDL"),
        (b"some text\n", "not a BigDL"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_formats(pair, tmp_path, content, message):
    (tmp_path / "other").write_bytes(content)
    for paths in ([tmp_path / "other"], [pair[0], tmp_path / "other"]):
        with pytest.raises(ValueError, match=f"other .*{message}"):
            bl.load(*paths)


def test_what_is_not_a_model_sized_file(tmp_path):
    with open(tmp_path / "huge", "wb") as file:
        file.truncate(2**31)
    for name, message in [(".", "a folder"), ("huge", "smaller than 2 GiB")]:
        with pytest.raises(ValueError, match=message):
            bl.load(tmp_path / name)
    with pytest.raises(FileNotFoundError):
        bl.load(tmp_path / "missing")


@pytest.mark.unix
def test_a_pipe_is_refused_without_waiting_for_a_writer(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(ValueError, match="device or pipe"):
        bl.load(tmp_path / "pipe")


def test_a_model_file_cut_anywhere(fixtures, tmp_path):
    data = (fixtures / "0.4.0/shared-float.model").read_bytes()
    for length in range(1, len(data)):
        (tmp_path / "cut").write_bytes(data[:length])
        with pytest.raises(ValueError, match=r"truncated|only the start"):
            bl.load(tmp_path / "cut")


@pytest.mark.parametrize("names", [["model"], ["model", "weights"]])
def test_any_flipped_bit_or_cut_in_a_file_of_ours(tmp_path, names):
    paths = [tmp_path / name for name in names]
    nn.Add(2).saveModel(*paths)
    for path in paths:
        data = path.read_bytes()
        number = int.from_bytes(data, "big")
        flipped = [(number ^ 1 << bit).to_bytes(len(data), "big") for bit in range(8 * len(data))]
        with open(path, "r+b", buffering=0) as file:
            for damaged in *flipped, *(data[:length] for length in range(len(data))):
                file.seek(0)
                file.truncate(file.write(damaged))
                with pytest.raises(ValueError, match=path.name):
                    bl.load(*paths)
        path.write_bytes(data)


def test_a_weight_file_cut_or_changed_anywhere(pair):
    data = pair[1].read_bytes()
    for place in range(4, len(data)):
        for damaged in (
            data[:place],
            data[:place] + bytes([data[place] ^ 0x40]) + data[place + 1 :],
            data + b"\n",
        ):
            pair[1].write_bytes(damaged)
            with pytest.raises(ValueError, match=r"weights is (truncated|corrupt)"):
                bl.load(*pair)


def test_the_wrong_weight_file(pair, tmp_path, fixtures):
    nn.Linear(3, 2).saveModel(tmp_path / "twin", tmp_path / "twin-weights")
    for paths, message in [
        (pair[:1], "keeps its weights in a separate file"),
        (pair[::-1], "is a BigDL weight file: give the model file first"),
        ((pair[0], tmp_path / "twin-weights"), "was not saved with"),
        ((fixtures / "2.3.0/dense-double.model", fixtures / "0.13.0/dense-double.bin"), "was not saved with"),
        ((fixtures / "2.3.0/dense-float.model", pair[1]), "holds its own weights"),
    ]:
        with pytest.raises(ValueError, match=message):
            bl.load(*paths)


def test_all_lacking_layers_are_named_at_once(lacking):
    with pytest.raises(ValueError, match=r"lacks: FPN, NoSuchLayer$"):
        bl.load(lacking)


@pytest.mark.parametrize(
    "name", ["os.system", "com.example.Linear", f"{SCALA_ROOT}nn.Module", f"{SCALA_ROOT}nn.quantized.Linear"]
)
def test_a_class_name_is_only_looked_up_in_the_catalog(linear, name):
    def rename(message):
        message.type, message.name = name, SCALA_ROOT

    with pytest.raises(ValueError, match="layers that bigdl_lite lacks"):
        linear(rename)


def test_a_keras_class_that_computes_is_not_taken_for_a_wrapper(fixtures, tmp_path):
    def rename(message):
        message.type = f"{SCALA_ROOT}dllib.keras.layers.internal.InternalNovelty"

    with pytest.raises(ValueError, match=r"lacks: .*InternalNovelty"):
        bl.load(rewritten(fixtures / "2.3.0/keras-graph-float.model", tmp_path / "model", rename))


def weight_with(**fields):
    def change(message):
        for name in fields:
            message.parameters[0].ClearField(name)
        message.parameters[0].MergeFrom(type(message.parameters[0])(**fields))

    return change


def test_strides_are_followed(linear):
    assert linear(weight_with(strides=[1, 2])).weight.tolist() == [[0, 2, 4], [1, 3, 5]]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"offset": 2}, "outside its storage of 6"),
        ({"offset": 0}, "outside its storage"),
        ({"strides": [2**31 - 1, 1]}, "outside its storage"),
        ({"strides": [-3, 1]}, "negative size or stride"),
        ({"shape": [-2, -3]}, "negative size or stride"),
        ({"strides": [1]}, "2 sizes and 1 strides"),
        ({"shape": [1] * 9, "strides": [1] * 9}, "at most 8"),
        ({"shape": [2, 2]}, "weight of 6 elements"),
        ({"storage": {"id": 99}}, "storage of its weight is not in the file"),
        ({"storage": {"id": -1}}, "needs 2 parameter tensors"),
    ],
)
def test_a_tensor_that_does_not_fit(linear, fields, message):
    with pytest.raises(ValueError, match=f"linear: Linear: .*{message}"):
        linear(weight_with(**fields))


@pytest.mark.parametrize("change", [weight_with(), weight_with(shape=[2, 2**30], strides=[0, 0])])
def test_a_tiny_file_that_declares_a_huge_layer(linear, change):
    def inflate(message):
        attribute(message, "inputSize").int32 = 2**30
        change(message)

    with pytest.raises(ValueError, match=r"weight of 2147483648 elements|outside its storage"):
        linear(inflate)


def test_many_layers_that_read_one_storage(tmp_path):
    def multiply(message):
        child = ModuleMessage.FromString(message.children[0])
        for child.id in range(1000, 1200):
            message.children.append(child.SerializeToString())

    nn.Sequential().add(nn.Add(100_000)).saveModel(path := tmp_path / "model")
    with pytest.raises(ValueError, match="over 64 times as many weights as are stored"):
        bl.load(rewritten(path, path, multiply))


def test_running_statistics_that_were_never_filled(tmp_path):
    def empty(message, size):
        attribute(message, "nOutput").int32 = size
        for key in ("runningMean", "runningVar"):
            attribute(message, key).tensor.storage.id = -1

    nn.BatchNormalization(2, affine=False).saveModel(path := tmp_path / "model")
    assert bl.load(rewritten(path, path, lambda message: empty(message, 3))).running_var.tolist() == [1, 1, 1]
    with pytest.raises(ValueError, match="as many weights as are stored"):
        bl.load(rewritten(path, path, lambda message: empty(message, 2**30)))


def test_an_attribute_of_the_wrong_type(linear):
    with pytest.raises(ValueError, match="withBias has the wrong type"):
        linear(lambda message: setattr(attribute(message, "withBias"), "data_type", DataType.STRING))


@pytest.mark.parametrize(
    ("source", "message"), [("inner", "node 'inner' that it doesn't have"), ("left", "cycle: left -> left")]
)
def test_a_broken_graph(fixtures, tmp_path, source, message):
    def connect(graph):
        change_child(graph, "left", lambda node: node.predecessors.append(source))

    with pytest.raises(ValueError, match=message):
        bl.load(rewritten(fixtures / "0.13.0/graph-float.model", tmp_path / "model", connect))


def test_stop_gradient_is_read(fixtures, tmp_path):
    def stop(graph):
        value = graph.attributes.add(key="stopGradientLayers").value
        value.data_type, value.array.size = DataType.ARRAY, 1
        value.array.string.append("left")

    graph = bl.load(rewritten(fixtures / "0.13.0/graph-float.model", tmp_path / "model", stop))
    plain = bl.load(fixtures / "0.13.0/graph-float.model")
    assert graph != plain and graph == plain.stop_gradient("left")


@pytest.mark.parametrize("levels", [51, 2000])
def test_nesting_past_the_limit(tmp_path, levels):
    inner = []
    for _ in range(levels):
        message = ModuleMessage(type=f"{SCALA_ROOT}nn.Sequential", version="0.13.0", id=1, children=inner)
        inner = [message.SerializeToString()]
    (tmp_path / "deep").write_bytes(inner[0])
    with pytest.raises(ValueError, match="nested more than 50 levels"):
        bl.load(tmp_path / "deep")


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap is Linux's")
@pytest.mark.unix
def test_fuzzing():
    command = [
        sys.executable,
        Path(__file__).parents[2] / "tools/fuzz_model_files.py",
        "--cases",
        "400",
        "--seed",
        "1",
    ]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stderr
    assert " 0 " not in done.stdout  # some load, and some are refused
