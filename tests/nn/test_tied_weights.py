"""Parameters that share memory get one update, and stay tied."""

import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import bigdl_lite as bl
from bigdl_lite import nn, optim
from bigdl_lite.nn.containers.plain import chain


def with_set(a, b):
    b.weight.set(a.weight)
    b.grad_weight.set(a.grad_weight)


def with_set_of_the_weight(a, b):
    b.weight.set(a.weight)


def with_assignment(a, b):
    b.weight = a.weight


def with_both_assigned(a, b):
    b.weight, b.grad_weight = a.weight, a.grad_weight


def with_one_array(a, b):
    array = np.array(a.weight)
    a.weight.set(bl.from_numpy(array))
    b.weight.set(bl.from_numpy(array))


def transposed(a, b):
    b.weight.set(a.weight.t())


def transposed_with_the_gradient(a, b):
    b.weight.set(a.weight.t())
    b.grad_weight.set(a.grad_weight.t())


TIES = [with_set, with_set_of_the_weight, with_assignment, with_both_assigned, with_one_array]
TIES += [transposed, transposed_with_the_gradient]


def through_a_file(model, folder, weights=None):
    model.saveModel(folder / "model", weights and folder / weights)
    return bl.load(folder / "model", weights and folder / weights)


COPIES = {
    "itself": lambda model, _: model,
    "deepcopy": lambda model, _: copy.deepcopy(model),
    "pickle": lambda model, _: pickle.loads(pickle.dumps(model)),
    "parts": lambda model, _: chain(*pickle.loads(pickle.dumps(model.modules))),
    "file": through_a_file,
    "two files": lambda model, folder: through_a_file(model, folder, "weights"),
}


def tied(tie, size=1):
    a, b = nn.Linear(size, size, False), nn.Linear(size, size, False)
    a.weight.fill(2) if size == 1 else None
    tie(a, b)
    return chain(a, b)


def by_hand(model, criterion, x, y):
    model.backward(x, criterion.backward(model.forward(x), y))
    return model


def own_loop(model):
    for weight, gradient in zip(*model.parameter_tensors(), strict=True):
        weight.sub(0.01, gradient)


ONE = np.ones((1, 1))
STEPS = {
    "update_parameters": lambda model: by_hand(model, nn.MSECriterion(), ONE, 0 * ONE).update_parameters(
        0.01
    ),
    "step": lambda model: optim.SGD(0.01).step(by_hand(model, nn.MSECriterion(), ONE, 0 * ONE)),
    "own loop": lambda model: own_loop(by_hand(model, nn.MSECriterion(), ONE, 0 * ONE)),
    "optimizer": lambda model: optim.Optimizer(
        model, (ONE, 0 * ONE), nn.MSECriterion(), None, 1, optim.SGD(0.01)
    ).optimize(),
}


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize("how", COPIES)
@pytest.mark.parametrize("tie", TIES)
def test_one_update_from_both_gradients(tie, how, step, tmp_path):
    original = tied(tie)
    model = COPIES[how](original, tmp_path)
    STEPS[step](model)
    assert [layer.weight.item() for layer in model.modules] == pytest.approx([1.68, 1.68])
    assert model is original or original.modules[1].weight.item() == 2


def start(model, epochs, rule=None):
    x = np.random.default_rng(0).normal(size=(6, 3))
    rule = rule or optim.Adam(0.1)
    optimizer = optim.Optimizer(model, (x, x), nn.MSECriterion(), optim.MaxEpoch(epochs), 6, rule)
    return optimizer.set_gradclip_l2norm(0.1).set_progress(False)


@pytest.mark.parametrize("tie", TIES[:5])
def test_adam_and_clipping_see_one_parameter(tie):
    model = tied(tie, 3)
    layer = copy.deepcopy(model.modules[0])
    twice = start(chain(layer, layer), 4).optimize()
    assert_allclose(start(model, 4).optimize().modules[1].weight, twice.modules[1].weight, rtol=1e-4)


@pytest.mark.parametrize("tie", TIES)
def test_a_resumed_run_has_the_same_bits(tie, tmp_path):
    model = tied(tie, 3)
    whole = start(copy.deepcopy(model), 4).optimize()
    start(model, 2).set_checkpoint(optim.EveryEpoch(), tmp_path).optimize()
    resumed = start(tied(tie, 3), 4)
    resumed.resume(tmp_path)
    assert resumed.optimize() == whole


@pytest.mark.parametrize("tie", [with_set, transposed])
def test_a_checkpoint_of_separate_weights_does_not_fit_tied_ones(tie, tmp_path):
    start(tied(lambda a, b: None, 3), 1).set_checkpoint(optim.EveryEpoch(), tmp_path).optimize()
    with pytest.raises(ValueError, match="a tensor of its own in the checkpoint, but tied to another here"):
        optim.load_checkpoint(tied(tie, 3), tmp_path)


@pytest.mark.parametrize("how", COPIES)
def test_a_transposed_part_of_a_weight(how, tmp_path):
    a, b = nn.Linear(3, 4, dtype="float64"), nn.Linear(2, 3, dtype="float64")
    b.weight.set(a.weight[1:3].t())
    model = COPIES[how](nn.Sequential().add(b).add(nn.Tanh(dtype="float64")).add(a), tmp_path)
    assert nn.check_gradients(model, np.ones((2, 2))) < 1e-6
    b, _, a = by_hand(model, nn.MSECriterion(), np.ones((2, 2)), np.ones((2, 4))).modules
    expected = a.weight.numpy() - a.grad_weight.numpy()
    expected[1:3] -= b.grad_weight.numpy().T
    model.update_parameters(1)
    assert_allclose(a.weight, expected)
    assert_allclose(b.weight, expected[1:3].T)


def test_a_frozen_layer_adds_nothing_to_a_shared_weights_update():
    model = by_hand(tied(with_assignment), nn.MSECriterion(), ONE, 0 * ONE)
    model.modules[0].freeze()
    model.update_parameters(0.01)
    assert model.modules[0].weight.item() == pytest.approx(1.84)


def test_ties_that_cannot_have_one_update_are_refused():
    a, b, values, gradients = nn.Add(2), nn.Add(2), bl.Tensor(3), bl.Tensor(3)
    for layer, start_at in (a, 0), (b, 1):
        layer.bias.set(values.narrow(0, start_at, 2))
        layer.grad_bias.set(gradients.narrow(0, start_at, 2))
    with pytest.raises(ValueError, match="neither lies within"):
        chain(a, b).update_parameters(1)
    model = tied(with_set, 3)
    rules = {layer.name(): optim.SGD() for layer in model.modules}
    with pytest.raises(ValueError, match="which overlap"):
        start(model, 1, rules)


def test_a_view_that_is_no_weight_is_copied_by_its_own_elements():
    assert len(pickle.dumps(bl.Tensor(100_000)[:2])) < 1000


@pytest.mark.parametrize("tie", [with_set, with_assignment])
def test_set_weights_takes_either_list_of_a_tied_model(tie, tmp_path):
    model = tied(tie, 3)
    model.saveModel(tmp_path / "m")
    for listed in model.get_weights(), model.parameter_tensors()[0]:
        loaded = bl.load(tmp_path / "m")
        loaded.set_weights([np.array(each) + 1 for each in listed])
        assert_allclose(loaded.get_weights()[0], model.get_weights()[0] + 1)


def test_freezing_either_tied_layer_keeps_the_momentum():
    def weight_after_freezing(index):
        model, method = tied(with_set_of_the_weight), optim.SGD(0.01, momentum=0.9)
        for _ in range(2):
            method.step(by_hand(model, nn.MSECriterion(), ONE, 0 * ONE))
            model.flattened_layers()[index].freeze()
        return model.get_weights()[0]

    assert weight_after_freezing(-2) == weight_after_freezing(-1)


def test_a_view_of_a_weight_is_pickled_by_its_own_elements():
    assert len(pickle.dumps(nn.Linear(100, 100).weight[0])) < 1000
