import copy

import numpy as np
import pytest

from bigdl_lite import nn


def test_each_use_of_a_layer_has_a_row_and_shared_weights_count_once():
    shared = nn.Linear(3, 3).set_name("shared")
    model = nn.Sequential().add(nn.Linear(4, 3).freeze()).add(nn.BatchNormalization(3))
    model.add(nn.ConcatTable().add(shared).add(shared)).add(nn.ParallelTable().add(nn.Tanh()).add(nn.Max(2)))
    before, summary = copy.deepcopy(model), model.summary(np.ones((5, 4)))
    rows = [(type(row.layer).__name__, row.output_shape, row.parameters) for row in summary.rows]
    assert rows == [
        ("Linear", (5, 3), 15),
        ("BatchNormalization", (5, 3), 6),
        ("Linear", (5, 3), 12),
        ("Linear", (5, 3), 12),
        ("Tanh", (5, 3), 0),
        ("Max", (5,), 0),
    ]
    assert sum(row.share for row in summary.rows) == pytest.approx(1)
    lines = str(summary).splitlines()
    assert "shared" in lines[3] and lines[-1].startswith("33 parameters, of which 18 train")
    assert model == before and model.is_training()


def test_a_recurrent_network_and_a_users_layer_are_one_row_each():
    class Twice(nn.Module):
        def update_output(self, x):
            return x * 2

    model = nn.Sequential().add(nn.Recurrent().add(nn.GRU(2, 3))).add(Twice())
    assert [row.output_shape for row in model.summary(np.ones((1, 7, 2))).rows] == [(1, 7, 3)] * 2


def test_an_example_that_does_not_fit_names_the_layer():
    with pytest.raises(ValueError, match=r"Sequential\(\)\[1\] > Linear"):
        nn.Sequential().add(nn.Tanh()).add(nn.Linear(4, 3)).summary(np.ones((2, 5)))


def test_a_two_way_network_is_one_row_and_a_join_has_its_own():
    model = nn.Sequential().add(nn.BiRecurrent().add(nn.GRU(3, 2)))
    model.add(nn.Concat(3).add(nn.Tanh()).add(nn.TimeDistributed(nn.Linear(2, 1))))
    rows = model.summary(np.ones((5, 4, 3))).rows
    assert [type(row.layer).__name__ for row in rows] == ["BiRecurrent", "Tanh", "TimeDistributed", "Concat"]
    assert rows[-1][1:3] == ((5, 4, 3), 0)
