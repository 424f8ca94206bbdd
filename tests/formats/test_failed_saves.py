"""A failure at any file operation of a save leaves the old content or the new, whole."""

import numpy as np
import pytest
from file_faults import assert_old_or_new
from onnx_runs import run, session

import bigdl_lite as bl
from bigdl_lite import nn
from bigdl_lite._cli import main
from bigdl_lite.conformance import _cases
from bigdl_lite.formats._onnx import file as onnx_file

X = np.ones((2, 20), np.float32)


def model_of(value):
    model = nn.Sequential().add(nn.Linear(20, 300)).add(nn.Tanh()).add(nn.Linear(300, 2))
    model.set_weights(
        [np.full_like(each, value / (place + 1)) for place, each in enumerate(model.get_weights())]
    )
    return model


def check(folder, save, read):
    old, new = model_of(0.01), model_of(0.02)
    assert_old_or_new(folder, lambda at: save(old, at), lambda at: save(new, at), read)


def test_the_check_notices_a_plain_write(tmp_path):
    with pytest.raises(AssertionError, match="wrong content after error"):
        check(
            tmp_path,
            lambda model, at: (at / "a").write_bytes(model.predict(X).tobytes()),
            lambda at: (at / "a").read_bytes(),
        )


@pytest.mark.parametrize("names", [["a.model"], ["a.model", "a.bin"]])
def test_a_model_file(tmp_path, names):
    check(
        tmp_path,
        lambda model, at: model.saveModel(*(at / name for name in names), over_write=True),
        lambda at: bl.load(*(at / name for name in names)).predict(X).tolist(),
    )


@pytest.mark.parametrize(
    "save",
    [lambda model, path: bl.export(model, X, path), lambda model, path: bl.compile(model, X).save(path)],
)
def test_an_exported_model(tmp_path, save):
    check(
        tmp_path,
        lambda model, at: save(model, at / "a.bdl"),
        lambda at: bl.Predictor.load(at / "a.bdl").predict(X).tolist(),
    )


@pytest.mark.parametrize("limits", [(2**30, 2**30), (2**30, 5000), (5000, 5000), (5000, 2**30)])
def test_onnx_with_and_without_external_data(tmp_path, monkeypatch, limits):
    def saver(value, limit):
        def save(at):
            monkeypatch.setattr(onnx_file, "_LARGEST_FILE", limit)
            bl.export_onnx(model_of(value), X, at / "a.onnx")

        return save

    savers = map(saver, (0.01, 0.02), limits)
    assert_old_or_new(tmp_path, *savers, lambda at: run(session(at / "a.onnx"), X)[0].tolist())
    assert {each.name for each in (tmp_path / "work").iterdir()} <= {"a.onnx", "a.onnx.data"}


@pytest.mark.parametrize("name", ["a.csv", "a.npy", "a.bdl", "a.onnx"])
def test_the_command_lines_outputs(tmp_path, name):
    np.save(tmp_path / "x.npy", X)
    sources = {value: str(tmp_path / f"{value}.model") for value in (0.01, 0.02)}
    for value, source in sources.items():
        model_of(value).saveModel(source)

    def saver(source):
        def save(at):
            line = ["predict", source, str(tmp_path / "x.npy")]
            if name.endswith((".bdl", ".onnx")):
                line = ["export", source, "--input-shape", "2,20"]
            if main([*line, "-o", str(at / name)]):
                raise OSError("the command failed")

        return save

    assert_old_or_new(tmp_path, *map(saver, sources.values()), lambda at: (at / name).read_bytes())


def test_the_dumped_conformance_cases(tmp_path, monkeypatch):
    cases = _cases.load_cases(["Add"])
    monkeypatch.setattr(_cases, "load_cases", lambda only: cases)  # reading them all takes long

    def saver(case):
        def save(at):
            if main(["conformance", "--case", case["request"]["id"], "--dump", str(at)]):
                raise OSError("the command failed")

        return save

    assert_old_or_new(tmp_path, *map(saver, cases[:2]), lambda at: (at / "cases.json").read_bytes())
