"""The rules of BigDL 2's Keras style, in rule files and saved stages."""

import importlib

import numpy as np
import pytest
from bigdl.dllib.keras.optimizers import Adam, AdamWeightDecay
from bigdl.optim.optimizer import OptimMethod

from bigdl_lite import optim
from bigdl_lite.optim._checkpoint import archive


def test_an_adam_weight_decay_in_a_rule_file_of_version_1(tmp_path):
    arguments = {"lr": 0.1, "warmup_portion": 0.25, "total": 8, "schedule": "cosine"}
    arguments |= {"beta1": 0.5, "beta2": 0.75, "epsilon": 1e-6, "weight_decay": 0.125}
    header = {"rule_version": 1, "steps": 4, "numbers": {}, "trained": [True]}
    header["rule"] = {"class": "AdamWeightDecay", "arguments": arguments, "parts": []}
    arrays = dict.fromkeys(["losses", "epoch_losses", "history/0/mean", "history/0/mean_square"], np.ones(4))
    archive.write(tmp_path / "rule", header, arrays)
    rule = OptimMethod.load(str(tmp_path / "rule")).method
    assert type(rule) is optim.AdamWeightDecay
    assert {name: getattr(rule, name) for name in arguments} == arguments
    assert rule.get_learning_rate() == pytest.approx(0.1 * 0.5**2)


def test_an_adam_weight_decay_under_the_name_that_saved_stages_have_for_it():
    importlib.import_module("bigdl.dllib.nnframes")
    codec = importlib.import_module("bigdl_lite.spark._saving").CODEC
    arguments = [0.1, 0.25, 8, "cosine", 0.5, 0.75, 1e-6, 0.125]
    rule = codec.decode({"class": "bigdl.AdamWeightDecay", "arguments": arguments, "added": []}, None)
    assert codec.encode(rule, None) == {"class": "AdamWeightDecay", "arguments": arguments, "added": []}


@pytest.mark.parametrize("kind", [Adam, AdamWeightDecay])
def test_a_file_holds_a_rate_that_the_script_has_changed(tmp_path, kind):
    rule = kind(0.5)
    rule.lr = 0.125
    rule.save(str(tmp_path / "rule"), True)
    assert OptimMethod.load(str(tmp_path / "rule")).lr() == 0.125
