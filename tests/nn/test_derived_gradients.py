"""A layer or criterion that writes only `update_output` gets its gradients derived."""

import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import bigdl_lite as bl
from bigdl_lite import Tensor, _core, nn, optim
from bigdl_lite.nn.containers.plain import chain

F64 = {"dtype": "float64"}
X, OTHER = np.random.default_rng(0).uniform(0.5, 2, size=(2, 4, 3))
stop_gradient = _core.detached_copy


class Formula(nn.Module):
    def __init__(self, formula, **children):
        super().__init__(**F64)
        vars(self).update(children, formula=formula)
        self.declare_parameter("weight", [3, 3], nn.RandomUniform(0.5, 1))
        self.declare_parameter("bias", [3], nn.RandomUniform(0.5, 1))

    def update_output(self, x):
        return self.formula(self, x)


def overwritten_in_parts(self, x):
    y = x * self.bias
    y[:, 1] = y[:, 0] * y[:, 2]
    y[1:3].cmul(y[:2])
    return y.t()


def shifted_in_a_loop(self, x):
    y = self.output.resize_as(x).zero()
    for row in range(1, len(x)):
        y[row].addmv(self.weight, y[row - 1]).add(x[row]).tanh()
    return y


def one_scratch_for_all(self, x):
    scratch, total = x.empty_instance().resize_as(x), x * 0
    for power in 1, 2, 3:
        total.addcmul(0.5, scratch.copy(x).pow(power).log(), x)
    return total


FORMULAS = {
    "identity": lambda self, x: x,
    "operators": lambda self, x: -(x * self.bias + 1) / (x - 3) ** 2 + 2**x - x**self.bias + 1 / x,
    "in place": lambda self, x: x.clone().exp().cmul(x).div(self.bias).sqrt().add(2, x).sub(self.bias).tanh(),
    "pairs": lambda self, x: x.clone().cmul(x.t()).addcdiv(2, x.view(12), x.t()),
    "products": lambda self, x: (x @ self.weight.t() @ self.weight).addr(2, x[:, 0], self.weight @ self.bias),
    "accumulates": lambda self, x: x.clone().addmm(0.5, 2, x, self.weight),
    "views": lambda self, x: x[1:, ::-1].t()[None].expand(2, 3, 3) * self.weight + x[0] + self.weight[:, :1],
    "sums": lambda self, x: x / x.sum(1) - x.sum(0) * self.bias.sum(0),
    "tables": lambda self, x: [x, [x * 2, x, self.bias], self.bias[None].expand(4, 3)],
    "types": lambda self, x: Tensor(Tensor(x * x, dtype="float64"), dtype="float64"),
    "constants": lambda self, x: [Tensor(np.ones(3)), x * np.arange(3.0)],
    "grows": lambda self, x: (x * x).resize(5, 3) * 2,
    "overwritten in parts": overwritten_in_parts,
    "shifted in a loop": shifted_in_a_loop,
    "one scratch for all": one_scratch_for_all,
}


@pytest.mark.parametrize("formula", FORMULAS.values(), ids=FORMULAS)
def test_formulas(formula):
    layer = Formula(formula)
    assert nn.check_gradients(layer, X) < 1e-6
    assert (
        nn.check_gradients(nn.ConcatTable([layer, chain(nn.Sqrt(**F64), layer)]), np.asfortranarray(X)) < 1e-6
    )


def test_inputs_that_share_memory_each_get_their_own_gradient():
    layer, x = Formula(lambda self, x: x[0] * 2 + x[1] * x[2]), Tensor(X)
    inputs = [x, x, x[:1].expand(4, 3)]
    gradients = layer.backward(inputs, layer.forward(inputs).clone().fill(1))
    assert_allclose(gradients, [np.full_like(X, 2), X[[0] * 4], X])


def tower():
    return chain(
        nn.Linear(3, 3, **F64), nn.BatchNormalization(3, **F64), nn.Dropout(0.3, **F64), nn.Tanh(**F64)
    )


def unrolled(self, x):
    for _ in range(4):
        x = self.child.forward(x) + x * self.bias
    return x


def refilled(self, x):
    given = x.clone()
    first = self.child.forward(given)
    return first * self.child.forward(given.mul(0.5)).add(1) + given


CALLS = {
    "once": lambda self, x: self.child.forward(x * self.bias) * x,
    "many times": unrolled,
    "on one input": lambda self, x: self.child.forward(x) * self.child.forward(x),
    "refilled": refilled,
    "changed in place": lambda self, x: self.child.forward(x).mul(0.5).exp(),
    "by its output": lambda self, x: [self.child.forward(x), self.child.output * x][1],
    "raw": lambda self, x: self.child.update_output(x) - self.child.update_output(x * x),
    "on a weight": lambda self, x: x @ self.child.forward(self.weight),
}
CHILDREN = {
    "tower": tower,
    "sigmoid": lambda: nn.Sigmoid(**F64),
    "view": lambda: chain(nn.Reshape([3], True, **F64), nn.Square(**F64), nn.Reverse(2, **F64)),
    "identity": lambda: nn.Identity(**F64),
    "derived": lambda: Formula(unrolled, child=nn.Tanh(**F64)),
}


@pytest.mark.parametrize("make", CHILDREN.values(), ids=CHILDREN)
@pytest.mark.parametrize("formula", CALLS.values(), ids=CALLS)
def test_children(formula, make):
    layer = Formula(formula, child=make())
    assert nn.check_gradients(chain(nn.Tanh(**F64), layer, nn.Tanh(**F64), layer), X) < 1e-5


class Buffered(nn.Module):
    """Each call refills a buffer that its gradient needs."""

    def __init__(self, formula):
        super().__init__(**F64)
        self.formula = formula
        self.declare_buffer("kept")

    def update_output(self, x):
        return self.formula(self.kept.resize_as(x), x)


class TwiceByHand(nn.Module):
    def __init__(self, child):
        super().__init__(**F64)
        self.child = child

    def update_output(self, x):
        return self.child.forward(x) + self.child.forward(x * 2)

    def update_grad_input(self, x, grad_output):
        return self.child.backward(x, grad_output) + 2 * self.child.backward(x * 2, grad_output)


BUFFERED = {
    "values": lambda: Buffered(lambda kept, x: kept.copy(x).tanh() * kept),
    "a mask": lambda: Buffered(lambda kept, x: kept.bernoulli(0.5) * x),
    "the output": lambda: Buffered(lambda kept, x: kept.copy(x).tanh()),
    "the next layer's input": lambda: chain(
        Buffered(lambda kept, x: kept.copy(x).tanh()), nn.Linear(3, 3, **F64)
    ),
}


@pytest.mark.parametrize("make", BUFFERED.values(), ids=BUFFERED)
def test_a_childs_later_call_refills_its_buffer(make):
    assert nn.check_gradients(Formula(unrolled, child=make()), X) < 1e-6
    assert nn.check_gradients(Formula(unrolled, child=Formula(CALLS["once"], child=make())), X) < 1e-5
    assert nn.check_gradients(TwiceByHand(make()), X) < 1e-6


@pytest.mark.parametrize("make", (CHILDREN | BUFFERED).values(), ids=CHILDREN | BUFFERED)
def test_a_prediction_keeps_a_childs_outputs_apart(make):
    layer = Formula(
        lambda self, x: self.child.forward(x) - self.child.forward(x * 2), child=make()
    ).evaluate()
    bl.manual_seed(1)
    expected = layer.forward(X)
    bl.manual_seed(1)
    assert_allclose(layer.predict(X), expected)


def test_a_layer_that_a_closure_holds_and_the_model_runs_too():
    shared = chain(nn.Linear(3, 3, **F64), nn.Tanh(**F64))
    layer = Formula(lambda _, x: shared.forward(x * x))
    assert nn.check_gradients(chain(shared, layer), X) < 1e-6
    assert nn.check_gradients(chain(layer, shared), X) < 1e-6
    model = chain(shared, layer)
    expected = model.backward(X, model.forward(X))
    y = model.forward(X)
    model.predict(10 * X)
    assert_array_equal(model.backward(X, y), expected)


def test_a_written_backward_around_a_layer_that_a_closure_holds():
    shared = chain(nn.Linear(3, 3, **F64), nn.Tanh(**F64))

    class ByHand(nn.Module):
        def update_output(self, x):
            return shared.forward(2 * x)

        def update_grad_input(self, x, grad_output):
            return 2 * shared.backward(2 * x, grad_output)

    assert nn.check_gradients(chain(ByHand(**F64), shared), X) < 1e-6
    with pytest.raises(ValueError, match="keep that layer in an attribute"):
        chain(shared, ByHand(**F64)).forward(X)


@pytest.mark.parametrize("make", [lambda: np.zeros(3), lambda: Tensor(3, **F64)], ids=["array", "tensor"])
def test_a_constant_that_numpy_refills(make):
    def formula(_, x):
        factors, total = make(), 0
        for factor in 1, 2, 3:
            (factors.numpy() if isinstance(factors, Tensor) else factors)[:] = factor
            total = total + (x * factors).tanh()
        return total

    assert nn.check_gradients(Formula(formula), X) < 1e-6


def test_a_child_keeps_its_own_backward_pass():
    layer = Formula(lambda self, x: 3 * self.child.forward(x), child=nn.GradientReversal(**F64))
    assert_allclose(layer.backward(X, layer.forward(X) * 0 + 1), np.full_like(X, -3))


def gradients_after(layer, x=X):
    layer.zero_grad_parameters()
    for _ in range(2):
        layer.backward(x, np.ones_like(layer.forward(x)))
    return [np.array(each) / 2 for each in layer.parameter_tensors()[1]]


class Written(Formula):
    """As layers were written when each applied its own scale."""

    def update_grad_input(self, x, grad_output):
        return grad_output @ self.weight

    def acc_grad_parameters(self, x, grad_output):
        self.grad_weight.addmm(self.scale_w, grad_output.t(), x)
        self.grad_bias.add(grad_output.sum(0))

    def update_output(self, x):
        return x @ self.weight.t() + self.bias


@pytest.mark.parametrize("kind", [Formula, Written])
def test_scales_freezing_and_regularizers_apply_once(kind):
    layer = kind(lambda self, x: x @ self.weight.t() + self.bias)
    weight, bias = gradients_after(layer)
    layer.wRegularizer = nn.L2Regularizer(0.5)
    scaled = gradients_after(layer.set_scale_w(3).set_scale_b(0))
    assert_allclose(scaled[0], 3 * (weight + 0.5 * layer.weight.numpy()))
    assert not scaled[1].any() and bias.all()
    assert not np.any(gradients_after(layer.freeze())[0])


def test_a_childs_weight_that_the_formula_reads_follows_the_childs_settings():
    child = nn.Linear(3, 3, False, nn.L2Regularizer(0.5), **F64).set_scale_w(2)
    layer = Formula(lambda self, x: self.child.forward(x) + x @ self.child.weight.t(), child=child)
    assert_allclose(gradients_after(layer)[2], 2 * (2 * X.sum(0) + 0.5 * child.weight.numpy()))


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        (lambda self, x: x / x.sum(), r"by sum\(\).*F\.stop_gradient"),
        (lambda self, x: x * x[0, 0], r"by item\(\)"),
        (lambda self, x: x * self.bias.max(), r"by max\(\)"),
        (lambda self, x: Tensor(np.tanh(x.numpy())), r"by numpy\(\)"),
        (lambda self, x: x + Tensor(x.tolist(), **F64), r"by tolist\(\)"),
        (lambda self, x: [y := x * 2, y.numpy().fill(1)][0], r"by numpy\(\)"),
        (lambda self, x: x * nn.MSECriterion().forward(x, OTHER), "by MSECriterion.forward"),
        (lambda self, x: x + self.child.predict(x), r"by numpy\(\)"),
        (lambda self, x: self.child.forward(x) * self.child.modules[0].output, "within a child"),
        (lambda self, x: self.bias.copy(x[0]) * x, "computes a parameter"),
    ],
)
def test_a_gradient_that_would_be_lost_is_an_error_in_backward(formula, message):
    layer = Formula(formula, child=tower())
    layer.predict(X)
    output = layer.forward(X)
    with pytest.raises(RuntimeError, match=message):
        layer.backward(X, output)
    assert not any(each.numpy().any() for each in layer.parameter_tensors()[1])


def test_values_that_are_constants_on_purpose_or_only_logged():
    def logs(self, x):
        y = x / stop_gradient(x).sum()
        self.mean = y.mean()
        return y

    layer = Formula(logs)
    assert_allclose(layer.backward(X, layer.forward(X) * 0 + 1), np.full_like(X, 1 / X.sum()))


def test_a_statistic_that_a_later_place_changes():
    def by_count(self, x):
        return x * self.count.add(1)

    layer = Formula(by_count)
    layer.declare_buffer("count", Tensor([1], **F64), persistent=True)
    model = chain(layer, layer)
    assert_allclose(model.backward(X, model.forward(X) * 0 + 1), np.full_like(X, 6))


def test_a_parameter_that_the_first_call_declares():
    def lazily(self, x):
        if "gain" not in vars(self):
            self.declare_parameter("gain", [x.size(1)], nn.Ones())
        return x * self.gain

    layer = Formula(lazily)
    layer.backward(X, layer.forward(X) * 0 + 1)
    assert_allclose(layer.grad_gain, X.sum(0))


class Doubled:
    def update_output(self, x):
        return super().update_output(x * 0.5).mul(2) + super().update_output(x)


class Logged:
    def update_output(self, x):
        self.largest = x.numpy().max()
        super().update_output(x)
        self.mean = self.output.mean()
        return self.output


@pytest.mark.parametrize("override", [Doubled, Logged])
@pytest.mark.parametrize(
    ("parent", "arguments"),
    [
        (nn.Linear, (3, 3)),
        (nn.Sigmoid, ()),
        (nn.BatchNormalization, (3,)),
        (nn.Dropout, ()),
        (nn.Sequential, ()),
    ],
)
def test_a_subclass_that_writes_only_its_output_gets_the_right_gradient(override, parent, arguments):
    layer = type("Subclass", (override, parent), {})(*arguments, **F64)
    if parent is nn.Sequential:
        layer.add(tower()).add(nn.Sigmoid(**F64))
    assert nn.check_gradients(chain(layer, layer), X) < 1e-5


def test_a_subclass_keeps_a_parents_gradient_that_is_no_derivative():
    layer = type("Subclass", (Doubled, nn.GradientReversal), {})(**F64)
    assert_allclose(layer.backward(X, layer.forward(X) * 0 + 1), np.full_like(X, -2))


def test_the_halves_of_a_derived_backward():
    layer = Formula(unrolled, child=nn.Linear(3, 3, **F64))
    twin, x, g = copy.deepcopy(layer), Tensor(X), Tensor(OTHER)
    layer.forward(x), twin.update_output(x)
    assert_allclose(twin.update_grad_input(x, g), layer.backward(x, g))
    twin.acc_grad_parameters(x, g)
    for ours, theirs in zip(layer.parameter_tensors()[1], twin.parameter_tensors()[1], strict=True):
        assert_allclose(ours, theirs)


def test_a_prediction_records_nothing():
    layer = Formula(lambda self, x: x * (_core._get_recorder() is None))
    assert_array_equal(layer.predict(X), X)
    assert not layer.forward(X).any()


def test_a_cell_that_writes_only_its_step():
    class Average(nn.Cell):
        def __init__(self):
            super().__init__([3], **F64)
            self.mix = nn.Linear(3, 3, **F64)

        def update_output(self, given):
            x, h = given
            h = h + (x - h) * self.mix.forward(x).tanh()
            return [h, h]

    assert nn.check_gradients(nn.Recurrent().add(Average()), np.stack([X, OTHER])) < 1e-6


def test_it_trains_as_the_built_in_layer_does():
    def trained(first):
        first.set_weights([np.eye(3), np.zeros(3)])
        bl.manual_seed(1)
        model = chain(first, nn.Tanh(**F64))
        optimizer = optim.Optimizer.create(
            model, (X, OTHER), nn.MSECriterion(), optim.MaxEpoch(5), 3, optim.Adam(0.1)
        )
        return optimizer.optimize().get_weights()[0]

    derived = Formula(lambda self, x: x @ self.weight.t() + self.bias)
    assert_allclose(trained(derived), trained(nn.Linear(3, 3, **F64)))


# ---- Criteria ----


class Loss(nn.Criterion):
    def __init__(self, formula, **parts):
        super().__init__(**F64)
        vars(self).update(parts, formula=formula)

    def update_output(self, x, target):
        return self.formula(self, x, target)


def quartic(self, x, target):
    return ((x - target) ** 4).sum(0).sum(1)


@pytest.mark.parametrize(
    "formula",
    [
        quartic,
        lambda self, x, target: quartic(self, x, target) / target.sum(),
        lambda self, x, target: self.mse.forward(x * x, target) * self.mse.forward(x, 2 * target),
        lambda self, x, target: quartic(self, self.features.forward(x), self.features.forward(target)),
    ],
)
def test_criteria(formula):
    criterion = Loss(formula, mse=nn.MSECriterion(), features=chain(nn.Linear(3, 3, **F64), nn.Tanh(**F64)))
    assert nn.check_gradients(criterion, X, target=OTHER) < 1e-6
    assert (
        nn.check_gradients(
            nn.TimeDistributedCriterion(criterion, **F64), np.stack([X, X**2]), target=np.stack([OTHER] * 2)
        )
        < 1e-6
    )
    assert isinstance(criterion.forward(X, OTHER), float)


def test_a_written_criterion_that_keeps_state_and_is_called_twice():
    class Squares(nn.Criterion):
        def update_output(self, x, target):
            self.errors = x - target
            return (self.errors * self.errors).sum()

        def update_grad_input(self, x, target):
            return 2 * self.errors

    def formula(self, x, target):
        return self.part.forward(x, target) * self.part.forward(x * x, target)

    assert nn.check_gradients(Loss(formula, part=Squares(**F64)), X, target=OTHER) < 1e-6


def test_a_criterions_backward_is_about_its_own_arguments():
    criterion, refilled = Loss(quartic), OTHER.copy()
    assert_allclose(criterion.backward(X, OTHER), 4 * (X - OTHER) ** 3)
    criterion.forward(refilled, OTHER)
    refilled[:] = X
    assert_allclose(criterion.backward(refilled, OTHER), 4 * (X - OTHER) ** 3)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        (lambda self, x, target: ((x - target) ** 4).sum(), "gives a Python number"),
        (lambda self, x, target: quartic(self, x, target) / x.sum(), r"by sum\(\)"),
        (lambda self, x, target: nn.MSECriterion().forward(x, x * 2), "target that depends on the input"),
    ],
)
def test_a_criterion_whose_gradient_would_be_lost(formula, message):
    criterion = Loss(formula)
    criterion.forward(X, OTHER)
    with pytest.raises(RuntimeError, match=message):
        criterion.backward(X, OTHER)


def test_a_subclass_of_a_criterion_gets_its_parents_gradient_only_for_its_parents_loss():
    class Scaled(nn.MSECriterion):
        def update_output(self, x, target):
            return self.factor * super().update_output(x, target)

    criterion = Scaled(**F64)
    criterion.factor = 1
    assert_allclose(criterion.backward(X, OTHER), 2 * (X - OTHER) / X.size)
    criterion.factor = 2
    criterion.forward(X, OTHER)
    with pytest.raises(RuntimeError, match="in place of `super"):
        criterion.backward(X, OTHER)
