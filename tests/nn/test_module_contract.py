"""What Module does for every layer, a user's own too."""

import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from bigdl_lite import Tensor as T
from bigdl_lite import _core, _engine, nn
from bigdl_lite.nn.containers.plain import chain


class Exponential(nn.Module):
    """Its backward reads its output."""

    def update_output(self, x):
        return self.output.resize_as(x).exp(x)

    def update_grad_input(self, x, grad_output):
        return self.grad_input.resize_as(x).cmul(self.output, grad_output)


MODELS = [lambda: nn.Power(2), Exponential, lambda: chain(nn.Add(1), chain(nn.Power(2)))]


@pytest.mark.parametrize("make", MODELS)
def test_tensors_come_back_in_reused_buffers(make):
    model, x = make(), T(200, 300).rand()
    output, grad_input = model.forward(x), model.backward(x, x)
    allocations = _core._allocation_count()
    assert model.forward(x) is output is model.output
    assert model.backward(x, x) is grad_input is model.grad_input
    assert _core._allocation_count() == allocations


@pytest.mark.parametrize("make", MODELS)
def test_arrays_belong_to_the_caller_and_are_recycled(make):
    model, x = make(), T(200, 300).rand().numpy()
    output, grad_input = model.forward(x), model.backward(x, x)
    expected = output.copy(), grad_input.copy()
    model.forward(x)[...] = np.nan
    assert_array_equal(model.backward(x, x), expected[1])
    for module in _engine.walk(model):
        module.forward(T(x + 1)), module.backward(T(x + 1), T(x))
    assert_array_equal((output, grad_input), expected)
    for turn in range(6):
        if turn == 3:
            allocations = _core._allocation_count()
        output, grad_input = model.forward(x), model.backward(x, x)
    assert _core._allocation_count() == allocations


@pytest.mark.parametrize("make", MODELS)
@pytest.mark.parametrize("wrap", [lambda t: t, T.numpy])
def test_a_modules_own_buffer_is_safe_as_its_input(make, wrap):
    model = make()
    model.forward(T([0.5, 1]))
    for module in list(_engine.walk(model)):
        x = wrap(module.output)
        before = x.tolist()
        model.forward(x)
        gradient = wrap(model.backward(T(x), T([1, 2])))
        gradient_before = gradient.tolist()
        model.backward(x, gradient)
        assert (x.tolist(), gradient.tolist()) == (before, gradient_before)


def test_clear_state_leaves_the_callers_input():
    x, model = T([1, 2]), nn.Sequential()
    model.forward(x)
    assert (model.clear_state().output.shape, x.tolist()) == ((0,), [1, 2])
    assert not np.shares_memory(model.forward(x.numpy()), x)


def test_input_is_converted_to_the_modules_type():
    assert nn.Power(2).forward(np.arange(3)).dtype == np.float32
    assert chain(nn.Power(2, dtype="float64")).forward([0.1]).tolist() == [0.1 * 0.1]
    with pytest.raises(TypeError, match=r"Power\(2.0\).*float32 and float64.*dtype="):
        nn.Power(2).forward(T(3, dtype="float64"))


def test_backward_needs_the_last_forward():
    layer = nn.Add(2)
    with pytest.raises(RuntimeError, match="needs a forward"):
        layer.backward([1, 2], [1, 2])
    layer.forward(T(3, 2))
    with pytest.raises(ValueError, match=r"last forward's input, of shape \(3, 2\)"):
        layer.backward(T(4, 2), T(3, 2))
    with pytest.raises(ValueError, match=r"shape \(3, 2\), but got \(2, 3\)"):
        layer.backward(T(3, 2), T(2, 3).fill(1))
    assert layer.grad_bias.tolist() == [0, 0]
    with pytest.raises(ValueError, match="expected 2"):
        layer.forward(T(3))
    with pytest.raises(RuntimeError, match="needs a forward"):
        layer.backward(T(3, 2), T(3, 2))


def test_an_error_names_the_layer_its_place_and_the_shapes():
    model = chain(nn.Power(2), chain(nn.Add(3).set_name("fc")))
    with pytest.raises(
        ValueError, match=r"Sequential\(\)\[1\] > Sequential\(\)\[0\] > Add\[fc\]\(3\).* 3 .*\(2, 4\)"
    ):
        model.forward(np.ones((2, 4)))
    with pytest.raises(TypeError, match=r"Power.*expected a Tensor, but got a table"):
        model.forward([T(3), T(3)])


@pytest.mark.parametrize(
    ("code", "error"),
    [
        ("Add(0)", ValueError),
        ("Add(2.5)", TypeError),
        ("Add(2, dtype='int32')", TypeError),
        ("Power('2')", TypeError),
        ("TruncatedNormal(stddev=-1)", ValueError),
        ("Sequential().add(Add)", TypeError),
        ("(s := Sequential()).add(Sequential().add(s))", ValueError),
        ("Add(2).set_init_method(None, 'xavier')", TypeError),
        ("Add(2).freeze(['nobody'])", ValueError),
        ("Add(2).setWRegularizer(None)", ValueError),
        ("RandomUniform(1.0)", ValueError),
        ("Xavier().init(T(3), VariableFormat.OUT_IN)", ValueError),
    ],
)
def test_bad_arguments(code, error):
    with pytest.raises(error):
        eval(code, vars(nn) | {"T": T})


def test_weights_are_copied_and_set_all_or_nothing():
    model = chain(nn.Add(2), nn.Add(2))
    model.set_weights([[1, 2], np.array([[3, 4]])])
    model.get_weights()[0][:] = 9
    for wrong in ([[0, 0]], [[0, 0], [0, 0, 0]]):
        with pytest.raises(ValueError, match="parameter"):
            model.set_weights(wrong)
    assert [tensor.tolist() for tensor in model.parameter_tensors()[0]] == [[1, 2], [3, 4]]


def test_frozen_weights_do_not_move():
    first, second = nn.Add(1).set_name("first"), nn.Add(1)
    model = chain(first, second).set_scale_b(2)
    model.set_weights([[0], [0]])
    model.backward([1], model.forward([1]))
    model.freeze(["first"]).update_parameters(0.5)
    assert (first.bias.item(), second.bias.item()) == (0, -1)
    model.unfreeze().update_parameters(0.5)
    assert (first.bias.item(), first.scale_b) == (-1, 2)
    model.zero_grad_parameters()
    assert first.grad_bias.item() == 0


def test_equality_is_by_value_and_hashing_by_identity():
    model = chain(nn.Add(3), nn.Power(2))
    twin = pickle.loads(pickle.dumps(model))
    model.backward(T(3), model.forward(T(3)))
    assert model == twin == copy.deepcopy(model)
    assert len({model, twin}) == 2
    assert model != twin.reset()
    assert nn.Power(2) != nn.Power(2, shift=1)
    assert nn.Power(2) != nn.Power(2, dtype="float64")
    assert nn.CDivTable() != nn.GaussianSampler()


def test_repr_and_names():
    model = chain(nn.Add(3, "float64").set_name("b"), chain(nn.Power(2, shift=1)))
    assert repr(model).splitlines() == [
        "Sequential(dtype=float64)",
        "  (0) Add[b](3, dtype=float64)",
        "  (1) Sequential()",
        "    (0) Power(2.0, shift=1.0)",
    ]
    assert nn.Add(1).name() != nn.Add(1).name()
    with pytest.raises(ValueError, match="two layers"):
        model.add(nn.Add(3).set_name("b")).parameters()


def test_a_layer_that_holds_layers_needs_no_more_code():
    class Wrapper(nn.Module):
        def __init__(self):
            super().__init__()
            self.inner = nn.Add(2).set_name("inner")

    wrapper = Wrapper().evaluate()
    assert list(wrapper.parameters()) == ["inner"]
    assert not wrapper.inner.is_training()


def test_a_layer_that_skips_the_base_constructor_is_told_so():
    class Forgetful(Exponential):
        def __init__(self):
            pass

    with pytest.raises(TypeError, match=r"must call super\(\).__init__"):
        Forgetful().forward([1])


def test_bigdls_names_for_predicting_on_arrays():
    assert nn.Power(2).predict_local(X=np.array([[1, -2]])).tolist() == [[1, 4]]
    assert nn.Power(2).predict_class_local(X=np.array([[1, -2]])).tolist() == [2]


def test_a_subclass_overrides_the_fused_backward():
    class Reversed(nn.Add):
        def update_grad_input(self, x, grad_output):
            return super().update_grad_input(x, grad_output).mul(-1)

    layer = Reversed(1)
    layer.forward([1])
    assert (layer.backward([1], [3]).tolist(), layer.grad_bias.tolist()) == ([-3], [3])
    with pytest.raises(AssertionError, match=r"Reversed\(1\), input 0, element \(0,\)"):
        nn.check_gradients(layer, [1])


@pytest.mark.parametrize(
    ("method", "mean", "spread"),
    [
        (nn.Zeros(), 0, 0),
        (nn.Ones(), 1, 0),
        (nn.ConstInitMethod(0.25), 0.25, 0),
        (nn.RandomNormal(1, 2), 1, 2),
        (nn.RandomUniform(1, 4), 2.5, 3 / 12**0.5),
        (nn.RandomUniform(), 0, (1 / 400 / 3) ** 0.5),
        (nn.Xavier(), 0, (2 / 500) ** 0.5),
    ],
)
def test_initialisers(method, mean, spread):
    weight = T(100, 400).fill(np.nan)
    method.init(weight, nn.VariableFormat.OUT_IN)
    assert weight.mean() == pytest.approx(mean, abs=spread / 40)
    assert weight.numpy().std() == pytest.approx(spread, rel=0.02)


def test_set_init_method_redraws_and_is_remembered():
    layer = nn.Add(2).set_init_method(bias_init_method=nn.Ones())
    assert layer.bias.tolist() == [1, 1]
    layer.bias.zero()
    assert layer.reset().bias.tolist() == [1, 1]
