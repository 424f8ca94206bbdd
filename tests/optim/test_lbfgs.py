import copy

import numpy as np
import pytest

import bigdl_lite as bl
from bigdl_lite import nn, optim

X = np.random.default_rng(0).normal(size=(40, 4)) * [1, 2, 4, 0.5]
Y = np.random.default_rng(1).normal(size=(40, 2))
BEST = np.linalg.lstsq(np.c_[X, np.ones(40)], Y, rcond=None)[0]


def regression(dtype="float64"):
    bl.manual_seed(1)
    model, criterion = nn.Linear(4, 2, dtype=dtype), nn.MSECriterion(dtype=dtype)

    def feval():
        output = model.forward(X)
        model.backward(X, criterion.backward(output, Y))
        return criterion.forward(output, Y)

    return model, criterion, feval


def test_one_step_with_feval_finds_the_least_squares(dtype, capsys):
    model, _, feval = regression(dtype)
    optim.LBFGS(100, verbose=True).step(model, feval)
    np.testing.assert_allclose(np.c_[model.weight, model.bias].T, BEST, atol=2e-3)
    assert "within tol" in capsys.readouterr().out


def test_the_optimizer_makes_the_same_iterations_one_a_step():
    expected, _, feval = regression()
    optim.LBFGS(8).step(expected, feval)
    model, criterion, _ = regression()
    optim.Optimizer.create(model, (X, Y), criterion, optim.MaxEpoch(8), 40, optim.LBFGS()).optimize()
    assert model.weight.equal(expected.weight) and model.bias.equal(expected.bias)


@pytest.mark.parametrize(
    ("spoil", "error"),
    [(lambda: np.nan, FloatingPointError), (lambda: None, TypeError), (lambda: 1 / 0, ZeroDivisionError)],
)
def test_a_step_that_fails_is_undone(spoil, error):
    (model, _, feval), (twin, _, twin_feval) = regression(), regression()
    rule, twin_rule = optim.LBFGS(4), optim.LBFGS(4)
    rule.step(model, feval)
    calls = iter([feval, feval, spoil])
    with pytest.raises(error):
        rule.step(model, lambda: next(calls)())
    rule.step(model, feval)
    for _ in range(2):
        twin_rule.step(twin, twin_feval)
    assert model == twin and rule.steps == 2


def test_it_starts_anew_when_other_layers_are_frozen():
    model = nn.Sequential().add(nn.Add(2)).add(nn.Add(2, dtype="float64")).add(nn.Add(2).freeze())
    rule = optim.LBFGS()

    def step(rule, model, gradient):
        for layer in model.layers:
            layer.grad_bias.fill(gradient)
        rule.step(model)

    step(rule, model, 2)
    model.layers[0].freeze()
    model.layers[2].unfreeze()
    twin = copy.deepcopy(model)
    step(rule, model, 1)
    step(optim.LBFGS(), twin, 1)
    assert model == twin


@pytest.mark.parametrize("with_feval", [False, True])
def test_a_frozen_model_stays(with_feval):
    model, _, feval = regression()
    before = copy.deepcopy(model.freeze())
    optim.LBFGS(tolfun=0.0).step(model, feval if with_feval else None)
    assert model == before
