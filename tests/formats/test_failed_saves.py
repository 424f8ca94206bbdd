"""A failure at any file operation of a save leaves the old content or the new, whole."""

import numpy as np
import pytest
from file_faults import assert_old_or_new

import bigdl_lite as bl
from bigdl_lite import nn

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
