import functools
import json
import shutil

import numpy as np
import pytest
import tqdm
from model_files import assert_same_output

import bigdl_lite as bl
from bigdl_lite import nn
from bigdl_lite._cli import main


@pytest.fixture
def run(fixtures, tmp_path, monkeypatch, capsys):
    """Runs a command line among 0.13.0's files, and gives its output or its one line of error."""
    shutil.copytree(fixtures / "0.13.0", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)

    def run(line, code=0):
        assert main(line.split()) == code
        out, error = capsys.readouterr()
        assert error.count("\n") == code
        return error if code else " ".join(out.split())

    return run


def ramp(*shape):
    return (np.arange(np.prod(shape)).reshape(shape) % 17 + 1) / 16


def test_info(run):
    text = run("info lenet-float.model")
    assert "Sequential 1,592 (0) Reshape (1) SpatialConvolution[conv1] 78" in text
    assert text.endswith(
        "BigDL 0.13.0 Parameters: 1,592 (float32), in this file Mode: training Lacking: nothing"
    )


def test_info_with_and_without_the_weight_file(run):
    assert "12 (float64), in a separate weight file, not given" in run("info shared-double.model")
    assert "which matches" in run("info shared-double.model --weights shared-double.bin")
    assert "was not saved with" in run("info shared-double.model --weights dense-double.bin", 1)


def test_info_shows_a_graphs_edges(run):
    assert "Exp from (3)[2] (5) CSubTable from (4), (0), output" in run("info graph-float.model")


def test_info_lists_every_lacking_layer(run, lacking):
    text = run(f"info {lacking}")
    assert "Parameters: 69 " in text
    assert text.endswith("Lacking: FPN, NoSuchLayer")


def test_info_does_not_pass_control_characters_to_the_terminal(run):
    nn.Tanh().set_name("层\x1b[2J\n").saveModel("model")
    assert r"Tanh[层\x1b[2J\n]" in run("info model")


@pytest.mark.parametrize("convert", [np.asarray, np.asfortranarray, lambda x: x.astype(">f2")])
@pytest.mark.parametrize("batch_size", [1, 128])
def test_predict_gives_bigdls_output(run, tmp_path, convert, batch_size):
    np.save("x.npy", convert(ramp(2, 28, 28)))
    assert "shape (2, 10)" in run(f"predict lenet-float.model x.npy -o y.npy --batch-size {batch_size}")
    assert_same_output(np.load("y.npy"), json.loads((tmp_path / "lenet-float.json").read_text())["output"])


def test_predict_with_several_inputs_and_outputs(run):
    inputs = [ramp(7, 3), ramp(7, 4)]
    np.save("a.npy", inputs[0])
    np.save("b.npy", inputs[1])
    line = "predict graph-double.model a.npy b.npy --weights graph-double.bin --batch-size 3 -o y.npy"
    assert "has 2 outputs: give -o once for each" in run(line, 1)
    run(line + " -o z.npy")
    expected = bl.load("graph-double.model", "graph-double.bin").forward(inputs)
    for name, array in zip(("y.npy", "z.npy"), expected, strict=True):
        np.testing.assert_allclose(np.load(name), array, rtol=1e-12)


def test_predict_shows_progress(run, monkeypatch, capsys):
    at_once = functools.partial(tqdm.tqdm, delay=0)
    monkeypatch.setattr(tqdm, "tqdm", lambda delay, **options: at_once(**options))
    np.save("x.npy", ramp(300, 3))
    assert main(["predict", "shared-float.model", "x.npy", "-o", "y.npy"]) == 0
    assert "300/300" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.zeros((2, 4)), "Linear[twice](3, 3)"),
        (np.zeros((0, 3)), "holds no samples"),
        (np.float32(1), "holds no samples"),
        (np.zeros((2, 3), complex), "real numbers, not complex128"),
        (np.array([None]), "not a whole .npy file of numbers"),
    ],
)
def test_predict_refuses_bad_input_and_keeps_the_earlier_output(run, tmp_path, array, message):
    np.save("x.npy", array)
    (tmp_path / "y.npy").write_text("earlier")
    assert message in run("predict shared-float.model x.npy -o y.npy", 1)
    assert (tmp_path / "y.npy").read_text() == "earlier"


def test_predict_refuses_an_input_cut_anywhere(run, tmp_path):
    np.save("x.npy", ramp(2, 3))
    data = (tmp_path / "x.npy").read_bytes()
    for length in range(0, len(data), 5):
        (tmp_path / "x.npy").write_bytes(data[:length])
        assert "x.npy is not a whole .npy file" in run("predict shared-float.model x.npy -o y.npy", 1)


def test_predict_refuses_bad_options(run):
    np.save("x.npy", ramp(2, 3))
    assert "would replace" in run("predict shared-float.model x.npy -o ./shared-float.model", 1)
    assert "at least 1" in run("predict shared-float.model x.npy -o y.npy --batch-size 0", 1)
    assert "--weights" in run("predict shared-double.model x.npy -o y.npy", 1)
