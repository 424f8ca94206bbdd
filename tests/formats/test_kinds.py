"""A loader that is given another kind of our files names the right loader."""

import itertools
import re

import numpy as np
import pytest
from bigdl.optim.optimizer import SGD

import bigdl_lite as bl
from bigdl_lite import nn, optim

LOADERS = {
    "model": bl.load,
    "exported": bl.Predictor.load,
    "checkpoint.npz": lambda path: optim.load_checkpoint(nn.Linear(2, 2), path),
}
ADVICE = {
    "model": "bigdl_lite.load(path)",
    "exported": "Predictor.load(path)",
    "checkpoint.npz": "load_checkpoint(model, path)",
    "weights": "bigdl_lite.load(model_file, path)",
    "rule": "OptimMethod.load(path)",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, model, x = tmp_path_factory.mktemp("kinds"), nn.Linear(2, 2), np.ones((2, 2))
    model.saveModel(folder / "model", folder / "weights")
    bl.export(model, x, folder / "exported")
    optimizer = optim.Optimizer.create(model, (x, x), nn.MSECriterion())
    optimizer.set_checkpoint(optim.EveryEpoch(), folder).optimize()
    SGD().save(str(folder / "rule"))
    return folder


@pytest.mark.parametrize(
    ("loader", "file"),
    [*itertools.permutations(LOADERS, 2), ("exported", "weights"), ("checkpoint.npz", "rule")],
)
def test_the_right_loader_is_named(folder, loader, file):
    with pytest.raises(ValueError, match=f"{file} is .*: open it with .*{re.escape(ADVICE[file])}"):
        LOADERS[loader](folder / file)
