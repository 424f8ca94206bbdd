"""Before a run, its validation is tried on one batch. The trial treats every layer alike."""

import numpy as np
import pytest

import bigdl_lite as bl
from bigdl_lite import nn, optim

X = np.random.default_rng(0).standard_normal((12, 3)).astype(np.float32)
Y = np.arange(12, dtype=np.float32) % 2 + 1


class Calibrated(nn.Module):
    """It cannot predict until it has been trained."""

    def update_output(self, x):
        if self.is_training():
            self.largest = float(np.abs(x.numpy()).max())
        return x / self.largest

    def update_grad_input(self, x, grad_output):
        return grad_output / self.largest


class Misspelt(nn.Module):
    def update_output(self, x):
        return x if self.is_training() else x * self.scael


def optimizer_with(layer):
    bl.manual_seed(1)
    model = (
        nn.Sequential().add(nn.Linear(3, 2)).add(nn.Dropout(0.25)).add(nn.BatchNormalization(2)).add(layer)
    )
    optimizer = optim.Optimizer.create(model, (X, Y), nn.CrossEntropyCriterion(), batch_size=4)
    return optimizer.set_progress(False)


def test_a_layer_that_must_train_before_it_predicts_runs_as_without_validation():
    alone = optimizer_with(Calibrated()).optimize()
    optimizer = optimizer_with(Calibrated()).set_validation(4, X, Y, optim.EveryEpoch())
    np.testing.assert_array_equal(optimizer.optimize().predict(X), alone.predict(X))
    assert len(optimizer.validation_history) == 1


@pytest.mark.parametrize(
    ("layer", "labels", "error", "cause"),
    [(Misspelt, Y, AttributeError, "scael"), (Calibrated, Y - 1, ValueError, "labels count from 1")],
)
def test_a_validation_that_would_fail_is_refused_before_any_step(layer, labels, error, cause):
    optimizer = optimizer_with(layer()).set_validation(4, X, labels, optim.EveryEpoch())
    with pytest.raises(error, match=cause):
        optimizer.optimize()
    assert optimizer.state.steps == 0
