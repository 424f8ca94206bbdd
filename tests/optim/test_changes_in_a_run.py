"""What a trigger changes counts from the next step."""

import copy

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import bigdl_lite as bl
from bigdl_lite import nn, optim

X = np.random.default_rng(0).standard_normal((9, 3)).astype(np.float32)


def start(*middle, batch_size=4, x=X):
    bl.manual_seed(1)
    model = nn.Sequential().add(nn.Linear(3, 3).set_name("first"))
    for layer in *middle, nn.Linear(3, 3):
        model.add(layer)
    rule = optim.SGD(0.1, momentum=0.5, weightdecay=0.1)
    optimizer = optim.Optimizer.create(
        model, (x, x), nn.MSECriterion(), optim.MaxIteration(5), batch_size, rule
    )
    return optimizer.set_progress(False), model


@pytest.mark.parametrize("place", ["end", "combined", "validation", "checkpoint"])
@pytest.mark.parametrize(
    ("before", "change"),
    [
        (lambda model: model.freeze("first"), lambda model: model.unfreeze()),
        (lambda model: model, lambda model: model.freeze("first")),
        (lambda model: model.set_scale_w(0), lambda model: model.set_scale_w(2)),
        (lambda model: model, lambda model: model.add(nn.CMul([3]).set_init_method(nn.Ones()))),
    ],
    ids=["unfreeze", "freeze", "rescale", "grow"],
)
def test_a_change_in_a_trigger_is_like_one_between_two_runs(tmp_path, place, before, change):
    def trigger(state):
        if state.steps == 2:
            change(model)
        return False

    optimizer, expected = start()
    before(expected)
    change(optimizer.set_end_when(optim.MaxIteration(2)).optimize())
    optimizer.set_end_when(optim.MaxIteration(5)).optimize()
    optimizer, model = start()
    before(model)
    {
        "end": lambda: optimizer.set_end_when(lambda state: trigger(state) or state.steps == 5),
        "combined": lambda: optimizer.set_end_when(optim.TriggerOr(optim.MaxIteration(5), trigger)),
        "validation": lambda: optimizer.set_validation(4, X, X, trigger, optim.MAE()),
        "checkpoint": lambda: optimizer.set_checkpoint(trigger, tmp_path),
    }[place]().optimize()
    for found, wanted in zip(model.get_weights(), expected.get_weights(), strict=True):
        assert_array_equal(found, wanted)


@pytest.mark.parametrize(("batch_size", "x"), [(1, X), (4, X[:1])])
def test_batch_norm_that_never_sees_two_values_is_refused_before_any_change(batch_size, x):
    optimizer, model = start(nn.BatchNormalization(3), batch_size=batch_size, x=x)
    before = copy.deepcopy(model)
    with pytest.raises(ValueError, match="one value a channel from a batch of one sample"):
        optimizer.optimize()
    assert optimizer.state.steps == 0 and model == before


def test_batch_norm_takes_a_short_last_batch_held_statistics_and_single_sequences():
    sequences = nn.Reshape([3, 1], True), nn.TimeDistributed(nn.BatchNormalization(1)), nn.Reshape([3], True)
    for optimizer, _ in (
        start(nn.BatchNormalization(3)),
        start(nn.BatchNormalization(3).freeze_statistics(), batch_size=1),
        start(*sequences, batch_size=1),
    ):
        optimizer.optimize()
        assert optimizer.state.steps == 5
