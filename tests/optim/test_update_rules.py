import copy
import sys

import numpy as np
import pytest

import bigdl_lite as bl
from bigdl_lite import _core, nn, optim
from bigdl_lite.conformance.reference import updates as reference

RULES = [
    ("SGD", {"learningrate": 0.1}),
    ("SGD", {"learningrate": 0.1, "learningrate_decay": 0.5, "weightdecay": 0.1}),
    ("SGD", {"learningrate": 0.1, "momentum": 0.9}),
    ("SGD", {"learningrate": 0.1, "momentum": 0.9, "dampening": 0.25, "weightdecay": 0.1}),
    ("SGD", {"learningrate": 0.1, "momentum": 0.9, "dampening": 0.0, "nesterov": True}),
    ("Adagrad", {"learningrate": 0.1, "learningrate_decay": 0.5, "weightdecay": 0.1}),
    ("Adam", {}),
    ("Adam", {"learningrate": 0.1, "learningrate_decay": 0.5, "beta1": 0.5, "beta2": 0.75, "epsilon": 0.1}),
    ("RMSprop", {}),
    ("Adadelta", {"decayrate": 0.5, "epsilon": 0.1}),
    ("Adamax", {"learningrate": 0.1}),
    ("Ftrl", {"learningrate": 0.5, "l1_regularization_strength": 0.5, "l2_regularization_strength": 0.1}),
    ("Ftrl", {"learningrate_power": -0.3, "l2_shrinkage_regularization_strength": 0.1}),
]


def descend(method, start, gradients, dtype="float32"):
    layer = nn.Add(len(start), dtype=dtype)
    layer.set_weights([start])
    for gradient in gradients:
        layer.grad_bias.copy(np.asarray(gradient, dtype))
        method.step(layer)
    return layer


@pytest.mark.parametrize(("name", "arguments"), RULES)
def test_follows_the_reference(name, arguments, isa, dtype):
    weights, *gradients = np.random.default_rng(0).normal(size=(6, 67)).astype(dtype).astype(float)
    layer = descend(getattr(optim, name)(**arguments), weights, gradients, dtype)
    rule = getattr(reference, name)(**arguments)
    for gradient in gradients:
        weights = rule.step(weights, gradient)
    np.testing.assert_allclose(layer.bias, weights, rtol=0, atol=16 * np.finfo(dtype).eps)
    np.testing.assert_array_equal(layer.grad_bias, gradients[-1])


@pytest.mark.parametrize(("name", "arguments"), [*RULES, ("LBFGS", {})])
def test_same_bits_on_any_thread_count(name, arguments, use_threads):
    start, *gradients = np.random.default_rng(0).normal(size=(3, 100_003))
    results = []
    for threads in 1, 3:
        use_threads(threads)
        results.append(descend(getattr(optim, name)(**arguments), start, gradients).bias)
    assert results[0].equal(results[1])


@pytest.mark.parametrize("dampening", [{}, {"dampening": sys.float_info.max}])
def test_dampening_defaults_to_the_momentum(dampening):
    layer = descend(optim.SGD(1.0, momentum=0.9, **dampening), [0.0], [[1], [1]])
    assert layer.bias.item() == pytest.approx(-2.0)


@pytest.mark.parametrize(
    ("schedule", "distance"),
    [
        (optim.Default(), 7.0),
        (optim.Poly(0.5, 5), 3.7486932),
        (optim.Exponential(3, 0.5), 3.8854916),
        (optim.Exponential(3, 0.5, True), 4.75),
        (optim.Step(2, 0.5), 3.625),
        (optim.MultiStep([1, 4], 0.25), 1.9375),
    ],
)
def test_schedules_go_as_far_as_in_bigdl(schedule, distance):
    """The distances are BigDL 0.13.0's, after seven steps on a gradient of -1."""
    layer = descend(optim.SGD(1.0, leaningrate_schedule=schedule), [0.0], [[-1]] * 7)
    assert layer.bias.item() == pytest.approx(distance, rel=1e-6)


@pytest.mark.parametrize("make", [optim.Adam, lambda: optim.SGD(momentum=0.9)])
def test_moments_decay_to_zero_and_not_to_subnormals(make, isa, dtype):
    method, tiny = make(), np.finfo(dtype).tiny
    layer = descend(method, [1.0] * 19, [[100 * tiny] * 19] + [[0] * 19] * 50, dtype)
    assert not np.any(method._history[layer.bias])


def test_other_ops_keep_subnormals_after_an_update(isa, use_threads):
    use_threads(2)
    descend(optim.Adam(), np.ones(200_000), [np.ones(200_000)])
    halved = bl.Tensor(200_000).fill(2.0**-130).mul(0.5)
    assert np.all(halved.numpy().view(np.int32) == 2**18)


@pytest.mark.parametrize(
    "method",
    [
        optim.Adam(epsilon=0.0),
        optim.Adagrad(),
        optim.SGD(momentum=0.5),
        optim.Adamax(),
        optim.RMSprop(epsilon=0.0),
        optim.Adadelta(),
        optim.LBFGS(tolfun=0.0, tolx=0.0),
        optim.SGD(learningrates=[1, 2]),
    ],
)
def test_no_gradient_moves_nothing(method):
    assert descend(method, [2.0, -np.inf], [[0, 0]]).bias.tolist() == [2.0, -np.inf]


@pytest.mark.parametrize(("name", "arguments"), [*RULES, ("LBFGS", {})])
def test_a_nan_gradient_is_not_hidden(name, arguments, isa):
    assert np.isnan(descend(getattr(optim, name)(**arguments), [1.0], [[np.nan]]).bias.item())


def test_ftrl_survives_a_square_that_underflows(isa):
    assert descend(optim.Ftrl(initial_accumulator_value=0.0), [1.0], [[1e-30]]).bias.item() == 0


def test_rates_and_decays_follow_get_weights_with_frozen_layers_and_both_types():
    model = nn.Sequential().add(nn.Linear(2, 1, dtype="float64")).add(nn.Add(1).freeze()).add(nn.Add(2))
    model.set_weights([np.ones_like(each) for each in model.get_weights()])
    optim.SGD(0.125, learningrates=[1, 2, 3, 4, 5, 6], weightdecays=[1, 1, 2, 1, 0, 1]).step(model)
    assert [each.tolist() for each in model.get_weights()] == [[[0.875, 0.75]], [0.25], [1], [1, 0.25]]


def test_rates_of_the_wrong_length_change_nothing():
    model = nn.Sequential().add(nn.Linear(2, 2).set_name("a")).add(nn.Linear(2, 1).set_name("b"))
    before, methods = copy.deepcopy(model), {"a": optim.SGD(), "b": optim.SGD(learningrates=np.ones(9))}
    data = np.ones((4, 2)), np.ones((4, 1))
    with pytest.raises(ValueError, match="learningrates has 9 numbers, but the rule's layers have 3 weights"):
        optim.Optimizer.create(model, data, nn.MSECriterion(), optim_method=methods).optimize()
    assert model == before


@pytest.mark.parametrize(
    "arguments",
    [
        {"learningrate_decay": 0.5, "leaningrate_schedule": optim.Step(1, 1)},
        {"weightdecay": 0.5, "weightdecays": [1]},
    ],
)
def test_an_argument_that_bigdl_ignores_is_pointed_out(arguments):
    with pytest.warns(UserWarning, match="has no effect"):
        optim.SGD(**arguments)


def test_frozen_layers_do_not_decay():
    model = nn.Sequential().add(nn.Add(3).freeze()).add(nn.Add(3))
    before = model.get_weights()
    optim.SGD(0.5, weightdecay=1.0).step(model)
    np.testing.assert_array_equal(model.get_weights(), [before[0], before[1] / 2])


def test_clear_history_starts_again():
    method = optim.Adam(0.1, learningrate_decay=1.0)
    layer = descend(method, [0.0], [[5], [5]])
    method.clear_history()
    layer.bias.zero()
    layer.grad_bias.fill(-1)
    method.step(layer)
    assert layer.bias.item() == pytest.approx(0.1, rel=1e-5)


def test_a_copy_of_model_and_rule_goes_on_alike():
    method = optim.Adam(0.1)
    layer = descend(method, [0.0], [[5], [-1]])
    twin, twin_method = copy.deepcopy((layer, method))
    method.step(layer)
    twin_method.step(twin)
    assert twin.bias.equal(layer.bias)


def test_steady_steps_allocate_nothing():
    method = optim.Adam()
    layer = descend(method, [0.0], [[1]])
    before = _core._allocation_count()
    method.step(layer)
    assert _core._allocation_count() == before


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: optim.SGD(-1), ValueError, "learningrate must be at least 0"),
        (lambda: optim.SGD(float("nan")), ValueError, "learningrate must be finite"),
        (lambda: optim.Adagrad("0.1"), TypeError, "learningrate must be a number"),
        (lambda: optim.Adam(beta1=1), ValueError, "below 1"),
        (lambda: optim.SGD(momentum=0.9, nesterov=True), ValueError, "dampening=0.0"),
        (lambda: optim.SGD(learningrates=[1, np.nan]), ValueError, "each of learningrates must be finite"),
        (lambda: optim.SGD(weightdecays=[np.ones(2), np.ones(3)]), TypeError, "must be one array"),
        (lambda: optim.Ftrl(0), ValueError, "learningrate must be above 0"),
        (lambda: optim.Ftrl(learningrate_power=0.5), ValueError, "at most 0"),
        (lambda: optim.Adadelta(epsilon=0), ValueError, "epsilon must be above 0"),
        (lambda: optim.RMSprop(decayrate=2), ValueError, "decayrate must be from 0 to 1"),
        (lambda: optim.LBFGS(linesearch="wolfe"), ValueError, "must be None"),
        (lambda: optim.LBFGS(ncorrection=0), ValueError, "ncorrection must be at least 1"),
        (lambda: optim.SGD(leaningrate_schedule="poly"), TypeError, "expected a schedule"),
        (lambda: optim.MultiStep([4, 1], 0.5), ValueError, "must ascend"),
        (lambda: optim.SGD().step([bl.Tensor(1)]), TypeError, "needs a model"),
    ],
)
def test_bad_arguments(make, error, message):
    with pytest.raises(error, match=message):
        make()


def test_learningrates_follow_the_models_order_and_not_the_dicts():
    first, second = nn.Linear(1, 1).set_name("first"), nn.Linear(1, 1).set_name("second")
    model, rule = nn.Sequential().add(first).add(second), optim.SGD(0.1, learningrates=[0, 0, 1, 1])
    before, data = model.get_weights(), (np.ones((2, 1)), np.full((2, 1), 9))
    optim.Optimizer(model, data, nn.MSECriterion(), optim_method={"second": rule, "first": rule}).optimize()
    assert [(a != b).any() for a, b in zip(before, model.get_weights(), strict=True)] == [0, 0, 1, 1]
