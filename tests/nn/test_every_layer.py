"""The checks that every layer and container must pass. A new one gets a row in LAYERS."""

import copy
import math
import pickle
from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import bigdl_lite as bl
from bigdl_lite import _core, nn


@dataclass
class Row:
    """`sample` is one sample's shape, or a list of them for a table."""

    kind: type
    arguments: tuple
    sample: object
    build: object = None  # for containers: takes the type
    positive: bool = False
    single: bool = True  # whether one sample alone gives what it gives in a batch, in evaluation mode

    def make(self, dtype):
        bl.manual_seed(7)
        return self.build(dtype) if self.build else self.kind(*self.arguments, dtype=dtype)

    def input(self, batch, dtype, seed=0):
        generator = np.random.default_rng(seed)

        def draw(shape):
            # Distinct and away from 0, so that finite differences cross no kink.
            count = batch * math.prod(shape)
            values = 0.25 + 2 * generator.permutation(count) / max(count, 1)
            signs = 1 if self.positive else generator.choice([-1, 1], count)
            return (values * signs).reshape(batch, *shape).astype(dtype)

        return [draw(shape) for shape in self.sample] if isinstance(self.sample, list) else draw(self.sample)


def row(kind, *arguments, sample=(5,), **options):
    return Row(kind, arguments, sample, **options)


def holding(kind, *arguments, sample=(5,), **options):
    def build(dtype):
        container = kind(*arguments)
        return container.add(nn.CMul([5], dtype=dtype)).add(nn.Tanh(dtype=dtype))

    return Row(kind, arguments, sample, build, **options)


def fan_out(dtype):
    x = nn.Input(dtype)
    hidden = nn.Linear(5, 5, dtype=dtype)(x)
    product = nn.CMulTable(dtype=dtype)([nn.Tanh(dtype=dtype)(hidden), hidden, x])
    return nn.Model(x, [product, hidden])


PAIR, IMAGE = [(5,), (5,)], (2, 5, 4)
LAYERS = [
    row(nn.Add, 5),
    row(nn.Power, 1.5, 2, 0.5, positive=True),
    row(nn.CDivTable, sample=PAIR, positive=True),
    row(nn.GaussianSampler, sample=PAIR, single=False),
    row(nn.Linear, 5, 3),
    row(nn.CAdd, [1, 2, 1, 1], sample=IMAGE),
    row(nn.CMul, [5]),
    row(nn.Scale, [2, 1, 4], sample=IMAGE),
    row(nn.AddConstant, 1.5),
    row(nn.MulConstant, -2.5),
    *map(row, [nn.ReLU, nn.Tanh, nn.Sigmoid, nn.Exp, nn.Square, nn.Identity, nn.SoftMax, nn.LogSoftMax]),
    row(nn.LeakyReLU, 0.2),
    row(nn.SoftMax, sample=IMAGE),
    row(nn.SoftMax, -1, sample=(2, 19)),
    row(nn.Log, positive=True),
    row(nn.Sqrt, positive=True),
    row(nn.Dropout, 0.3),
    row(nn.Dropout, 0.3, False, False),
    row(nn.BatchNormalization, 5),
    row(nn.BatchNormalization, 5, 0.1, 0.5, False),
    row(nn.SpatialBatchNormalization, 2, sample=IMAGE),
    row(nn.SpatialBatchNormalization, 4, 1e-3, 0.2, True, None, None, None, None, "NHWC", sample=IMAGE),
    row(nn.SpatialConvolution, 2, 3, 3, 2, sample=IMAGE),
    row(nn.SpatialConvolution, 2, 4, 3, 3, 2, 2, -1, -1, 2, sample=IMAGE),
    row(nn.SpatialFullConvolution, 2, 3, 3, 3, 2, 2, 1, 1, 1, 1, sample=IMAGE),
    row(nn.TemporalConvolution, 4, 3, 2, sample=(5, 4)),
    row(nn.SpatialMaxPooling, 2, 2, 2, 2, sample=IMAGE),
    row(nn.SpatialMaxPooling, 3, 3, 1, 2, 1, 1, sample=IMAGE),
    row(nn.SpatialAveragePooling, 3, 2, 1, 2, 1, 0, sample=IMAGE),
    row(nn.TemporalMaxPooling, 2, 1, sample=(5, 4)),
    row(nn.Reshape, [8, 5], sample=IMAGE),
    row(nn.View, [-1], 3, sample=IMAGE),
    row(nn.InferReshape, [-1, 2], True, sample=IMAGE, single=False),
    row(nn.Squeeze, -2, sample=(3, 1, 2)),
    row(nn.Select, -2, 3, sample=IMAGE),
    row(nn.CAddTable, sample=[(2, 5), (2, 5), (1, 5)]),
    row(nn.CSubTable, sample=[(2, 1), (2, 5)]),
    row(nn.CMulTable, sample=[(2, 5), (2, 1), (2, 5)]),
    row(nn.JoinTable, 1, 2, sample=[(2, 5), (1, 5)]),
    row(nn.SelectTable, -1, sample=PAIR),
    holding(nn.Sequential),
    holding(nn.Concat, -1),
    holding(nn.ConcatTable),
    holding(nn.ParallelTable, sample=PAIR),
    row(nn.Model, build=fan_out),
]
NOT_IN_THE_TABLE = {
    nn.Module,
    nn.Container,
    nn.TruncatedNormal,
}  # two bases, and an op whose input is a shape


@pytest.fixture(params=LAYERS, ids=lambda layer: layer.kind.__name__)
def layer(request):
    return request.param


def each(function, value):
    return [each(function, item) for item in value] if isinstance(value, list) else function(value)


def flat(value):
    return [leaf for item in value for leaf in flat(item)] if isinstance(value, list) else [value]


def gradient_for(output):
    return each(lambda y: np.cos(np.arange(math.prod(y.shape)), dtype=y.dtype).reshape(y.shape), output)


def gradients_of(module):
    return [np.array(gradient) for gradient in module.parameter_tensors()[1]]


def run(module, x, arrange=lambda array: array):
    """The output, the input's gradient and the parameters' gradients, with the same draws every time."""
    bl.manual_seed(1)
    module.zero_grad_parameters()
    x = each(arrange, x)
    output = module.forward(x)
    grad_input = module.backward(x, each(arrange, gradient_for(output)))
    return flat([output, grad_input, gradients_of(module)])


def assert_same(actual, expected, tolerance=0.0):
    for got, wanted in zip(actual, expected, strict=True):
        assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype)
        assert_allclose(got, wanted, rtol=tolerance, atol=tolerance, equal_nan=False)


def rounding(dtype):
    return 300 * np.finfo(dtype).eps


def test_the_table_lists_every_layer():
    public = [getattr(nn, name) for name in nn.__all__]
    modules = {kind for kind in public if isinstance(kind, type) and issubclass(kind, nn.Module)}
    assert modules == {layer.kind for layer in LAYERS} | NOT_IN_THE_TABLE


@pytest.mark.parametrize("training", [True, False])
def test_gradients_match_finite_differences(layer, training):
    module = layer.make("float64").training(training)
    assert nn.check_gradients(module, layer.input(3, "float64")) < 1e-6


def test_every_instruction_set_and_type_agrees_with_float64(layer, isa, dtype):
    module = layer.make(dtype).set_seed(3)
    exact = layer.make("float64")
    exact.set_weights(module.get_weights())
    x = layer.input(7, dtype)

    def results(module, x):
        output = module.set_seed(3).forward(x)  # BigDL's stream draws the same in both types
        return flat([output, module.backward(x, gradient_for(output)), gradients_of(module)])

    actual = results(module, x)
    _core._select_isa("baseline")
    assert_same(actual, [array.astype(dtype) for array in results(exact, x)], rounding(dtype))


def test_nothing_is_left_over_from_earlier_calls(layer, dtype):
    module = layer.make(dtype)
    for seed, batch in enumerate([3, 3, 6, 1, 2]):
        x = layer.input(batch, dtype, seed)
        assert_same(run(module, x), run(layer.make(dtype), x))


def test_one_sample_gives_its_row_of_a_batch(layer, dtype):
    module, x = layer.make(dtype).evaluate(), layer.input(3, dtype)
    if layer.single:
        expected = [y[1] for y in flat(module.forward(x))]
        actual = run(module, each(lambda array: array[1], x))[: len(expected)]
        assert_same(actual, expected, rounding(dtype))
    else:
        assert len(module.forward(each(lambda array: array[:1], x))) == 1


@pytest.mark.parametrize(
    "arrange",
    [np.asfortranarray, lambda a: np.repeat(a, 2, -1)[..., ::2], lambda a: a[::-1].copy()[::-1]],
    ids=["transposed", "gapped", "reversed"],
)
def test_strided_input_and_gradient(layer, dtype, arrange):
    x = layer.input(4, dtype)
    assert_same(run(layer.make(dtype), x, arrange), run(layer.make(dtype), x), rounding(dtype))


def test_empty_batch(layer):
    module, x = layer.make("float32"), layer.input(0, "float32")
    output = module.forward(x)
    assert [y.shape for y in flat(output)] == [
        (0, *y.shape[1:]) for y in flat(layer.make("float32").forward(layer.input(2, "float32")))
    ]
    assert each(np.shape, module.backward(x, gradient_for(output))) == each(np.shape, x)
    assert not any(gradient.any() for gradient in gradients_of(module))
    assert module == layer.make("float32")


def test_arrays_that_it_returns_are_the_callers(layer):
    module, x = layer.make("float32"), layer.input(3, "float32")
    expected = run(layer.make("float32"), x)
    first = run(module, x)
    run(module, layer.input(3, "float32", seed=1))
    assert_same(first, expected)

    bl.manual_seed(1)
    module.zero_grad_parameters()
    output = module.forward(x)
    gradient = gradient_for(output)
    each(lambda y: y.fill(np.nan), output)
    grad_input = module.backward(x, gradient)
    assert_same(flat([grad_input, gradients_of(module)]), expected[len(flat(output)) :])
    assert not any(np.shares_memory(a, b) for a in flat(grad_input) for b in flat([x, gradient]))


def test_it_never_writes_to_what_it_is_given(layer):
    def read_only(array):
        array = array.copy()
        array.flags.writeable = False
        return array

    module, kept = layer.make("float32"), []
    for batch, training in (3, True), (3, False), (2, True), (3, True):
        x = each(bl.from_numpy, each(read_only, layer.input(batch, "float32")))
        gradient = each(bl.from_numpy, each(read_only, gradient_for(module.training(training).forward(x))))
        module.backward(x, gradient)
        kept += [(tensor, tensor.clone()) for tensor in flat([x, gradient])]
    module.clear_state()
    assert all(tensor.equal(before) for tensor, before in kept)


def test_its_own_results_may_come_back_as_arguments(layer):
    module = layer.make("float32")
    x = each(bl.Tensor, layer.input(3, "float32"))
    output = module.forward(x)
    x = module.backward(x, each(bl.Tensor, gradient_for(output)))
    before = each(np.array, x)
    module.backward(x, module.forward(x))
    for tensor, array in zip(flat(x), flat(before), strict=True):
        assert_array_equal(tensor, array)


@pytest.mark.parametrize("arrange", [np.ascontiguousarray, np.asfortranarray])
def test_steady_calls_allocate_nothing(layer, arrange):
    module = layer.make("float32")
    x = each(bl.from_numpy, each(arrange, layer.input(3, "float32")))
    gradient = each(bl.from_numpy, each(arrange, gradient_for(module.forward(x))))
    counts = []
    for _ in range(3):
        module.forward(x)
        module.backward(x, gradient)
        counts.append(_core._allocation_count())
    assert counts[0] == counts[2]


def test_the_same_bits_on_any_number_of_threads(layer, use_threads):
    batch = 150_000 // sum(array.size for array in flat(layer.input(1, "float32")))
    x, results = layer.input(batch, "float32"), []
    for threads in 1, 2, 3:
        use_threads(threads)
        results.append([array.tobytes() for array in run(layer.make("float32"), x)])
    assert results[0] == results[1] == results[2]


def test_the_halves_of_backward_add_up_to_it(layer):
    x = each(bl.Tensor, layer.input(3, "float64"))
    whole, halves, parameters_only = modules = [layer.make("float64") for _ in range(3)]
    for module in modules:
        gradient = each(bl.Tensor, gradient_for(module.set_seed(1).forward(x)))
    expected = each(np.array, whole.backward(x, gradient))

    assert_same(flat(each(np.array, halves.update_grad_input(x, gradient))), flat(expected), 1e-13)
    assert not any(part.any() for part in gradients_of(halves))
    halves.acc_grad_parameters(x, gradient)
    parameters_only._backward_parameters(x, gradient)
    for module in halves, parameters_only:
        assert_same(gradients_of(module), gradients_of(whole), 1e-13)


def test_gradients_accumulate_scale_and_freeze(layer):
    module, x = layer.make("float64"), layer.input(3, "float64")
    gradient = gradient_for(module.forward(x))
    grad_input = flat(module.backward(x, gradient))
    once = gradients_of(module)
    module.set_scale_w(2).set_scale_b(2).backward(x, gradient)
    assert_same(flat(module.freeze().backward(x, gradient)), grad_input, 1e-13)
    module.backward(x, each(lambda part: part * np.nan, gradient))
    assert_same(gradients_of(module), [3 * part for part in once], 1e-13)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda module: pickle.loads(pickle.dumps(module))])
def test_a_copy_is_equal_and_apart(layer, clone):
    module, x = layer.make("float32"), layer.input(3, "float32")
    run(module, x)
    twin = clone(module)
    assert twin == module and repr(twin) == repr(module)
    assert twin != layer.make("float64")
    assert_same(run(twin, x), run(module, x))
    twin.update_parameters(1.0)
    assert (twin == module) != module.is_with_weights()


def test_rows_with_other_arguments_are_unequal():
    made = [(layer.make("float32"), (layer.kind, layer.arguments)) for layer in LAYERS]
    assert all((a == b) == (a_recipe == b_recipe) for a, a_recipe in made for b, b_recipe in made)
    assert nn.Dropout(0.1) != nn.Dropout(0.2)  # although `==` skips the other `init_` arguments


def test_clear_state_drops_all_but_the_value(layer):
    module, x = layer.make("float32"), layer.input(500, "float32")
    expected = run(module, x)
    before = copy.deepcopy(module)
    assert module.clear_state() == before
    assert len(pickle.dumps(module)) < len(pickle.dumps(layer.make("float32"))) + 1000
    with pytest.raises(RuntimeError, match="needs a forward"):
        module.backward(x, expected[0])
    assert_same(run(module, x), expected)


def test_a_wrong_kind_of_input_is_named(layer):
    module, x = layer.make("float32"), layer.input(3, "float32")
    if layer.kind is not nn.Identity:
        with pytest.raises((TypeError, ValueError), match=rf"^{layer.kind.__name__}\("):
            module.forward(x[0] if isinstance(x, list) else [x, x])
    with pytest.raises(ValueError, match="expected a gradient of shape"):
        module.backward(x, each(lambda y: y[:2], module.forward(x)))
