"""lenet.py, vae.py, lstm.py and their IDX reader, on the shipped digits enlarged to 28 x 28."""

import gzip
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import bigdl_lite as bl

EXAMPLES = Path(__file__).parents[2] / "examples"
SMALL, DIGITS = bl.datasets.load_digits()
PIXELS = np.pad(np.kron(255 * SMALL, np.ones((3, 3))), ((0, 0), (2, 2), (2, 2))).astype(np.uint8)
PARTS = {"train": slice(1500), "t10k": slice(1500, None)}


def idx_bytes(array):
    return (
        bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes() + array.astype("u1").tobytes()
    )


@pytest.fixture
def folder(tmp_path):
    for part, rows in PARTS.items():
        (tmp_path / f"{part}-images-idx3-ubyte").write_bytes(idx_bytes(PIXELS[rows]))
        (tmp_path / f"{part}-labels-idx1-ubyte.gz").write_bytes(gzip.compress(idx_bytes(DIGITS[rows])))
    return tmp_path


@pytest.fixture
def run(folder, monkeypatch, capsys):
    """Runs an example on the folder, and gives its stdout and stderr."""

    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, (folder, *arguments))])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr()

    monkeypatch.syspath_prepend(EXAMPLES)
    return run


def test_lenet_learns_resumes_and_saves(run, folder):
    run("lenet.py", "--epochs", 1, "--batch-size", 16, "--checkpoints", folder / "run")
    out, err = run(
        "lenet.py", "--epochs", 2, "--batch-size", 16, "--checkpoints", folder / "run", "--save", folder / "m"
    )
    assert re.findall(r"epoch \d", err) == ["epoch 2"]
    classes = bl.load(folder / "m").predict_class(PIXELS[PARTS["t10k"]] / 255)
    accuracy = np.mean(classes == DIGITS[PARTS["t10k"]] + 1)
    assert out == f"test accuracy: {accuracy:.2%}\n"
    assert accuracy > 0.75


def test_vae_learns_and_samples(run, folder):
    out, err = run("vae.py", "--epochs", 3, "--samples", folder / "new.npy")
    losses = [float(loss) for loss in re.findall(r"loss:? ([\d.]+)", err + out)]
    assert len(losses) == 4
    assert losses == sorted(losses, reverse=True)
    assert losses[-1] < 0.7 * 784 * np.log(2)  # a grey image's
    samples = np.load(folder / "new.npy")
    assert samples.shape == (64, 28, 28)
    assert 0 <= samples.min() < samples.max() <= 1


@pytest.mark.parametrize(
    "name", ["t10k-images-idx3-ubyte", "t10k-images-idx3-ubyte.gz", "t10k-images.idx3-ubyte"]
)
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_files_as_they_get_saved(tmp_path, name, pack):
    (tmp_path / name).write_bytes(pack(idx_bytes(PIXELS[:3])))
    images = runpy.run_path(str(EXAMPLES / "idx.py"))["load_images"](tmp_path, "t10k")
    np.testing.assert_array_equal(images, PIXELS[:3, None] / np.float32(255))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("train-images-idx3-ubyte", None, "there is no train-images-idx3-ubyte"),
        ("train-images-idx3-ubyte", b"<html>Not found</html>", "not an IDX file"),
        ("train-images-idx3-ubyte", idx_bytes(DIGITS), "not an IDX file of bytes in 3 dimensions"),
        ("train-images-idx3-ubyte", idx_bytes(PIXELS[:2])[:-1], "should hold 1568 values, but holds 1567"),
        ("train-images-idx3-ubyte", gzip.compress(idx_bytes(PIXELS[:2]))[:-9], "damaged gzip"),
        ("train-images-idx3-ubyte", idx_bytes(SMALL), r"shape \(8, 8\)"),
        ("train-labels-idx1-ubyte.gz", idx_bytes(DIGITS + 1), "the label 10"),
        ("train-labels-idx1-ubyte.gz", idx_bytes(DIGITS[:7]), "1500 samples in X but 7 in Y"),
    ],
    ids=["absent", "html", "swapped", "cut", "cut-gzip", "small", "labels", "counts"],
)
def test_bad_files(run, folder, name, content, message):
    (folder / name).unlink()
    if content is not None:
        (folder / name).write_bytes(content)
    with pytest.raises(SystemExit, match=message):
        run("lenet.py")


@pytest.mark.unix
def test_lstm_learns_and_a_c_program_gives_its_predictions(run, folder):
    flags = subprocess.check_output(
        [sys.executable, "-m", "bigdl_lite", "config", "--cflags", "--libs"], text=True
    )
    subprocess.run(
        ["cc", EXAMPLES / "c/predict.c", *shlex.split(flags), "-o", folder / "predict"], check=True
    )
    out, _ = run("lstm.py", "--epochs", 8, "--export", folder / "lstm.bdl", "--predictor", folder / "predict")
    accuracy, difference = re.fullmatch(
        r"test accuracy: (.*)%\n.* 297 of 297 images\n.*: (.*)\n", out
    ).groups()
    assert float(accuracy) > 70 and float(difference) < 1e-4
