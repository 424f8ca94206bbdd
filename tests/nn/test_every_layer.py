"""The checks that every layer and container must pass, on each row of tests/catalog/examples.py."""

import copy
import math
import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pytest
from catalog.example import Example
from catalog.examples import EXAMPLES
from numpy.testing import assert_allclose, assert_array_equal

import bigdl_lite as bl
from bigdl_lite import _core, _engine, nn
from bigdl_lite._inference.samples import map_arrays
from bigdl_lite.conformance._library_port import LibraryPort
from bigdl_lite.optim._step import accumulate_gradients


@dataclass
class Row:
    example: Example

    def __str__(self):
        return f"{self.example.op}{self.example.name.removeprefix('example')}"

    def make(self, dtype):
        bl.manual_seed(7)
        port = LibraryPort()
        port.begin({"dtype": dtype})
        return port.build(self.example.module)

    def input(self, batch, dtype, seed=0):
        generator = np.random.default_rng(seed)

        def draw(wanted):
            if wanted.decimals == 0:
                return generator.integers(wanted.low, wanted.high + 1, wanted.shape).astype(dtype)
            # Distinct and away from 0, so that finite differences cross no kink.
            count = math.prod(wanted.shape)
            values = 0.25 + 2 * (generator.permutation(count) + 0.5 * generator.random()) / max(count, 1)
            signs = 1 if wanted.low > 0 else generator.choice([-1, 1], count)
            return (values * signs).reshape(wanted.shape).astype(dtype)

        return map_arrays(draw, self.example.batch(batch))


LAYERS = [Row(example) for example in EXAMPLES]
# Bases, and an op whose input is a shape.
NOT_IN_THE_TABLE = {"Module", "Container", "Cell", "TruncatedNormal"}


@pytest.fixture(params=LAYERS, ids=str)
def layer(request):
    return request.param


with_rows = pytest.mark.parametrize("layer", [each for each in LAYERS if each.example.has_rows], ids=str)


def flat(value):
    return [leaf for item in value for leaf in flat(item)] if isinstance(value, list) else [value]


def gradient_for(output):
    return map_arrays(lambda y: np.cos(np.arange(math.prod(y.shape)), dtype=y.dtype).reshape(y.shape), output)


def gradients_of(module):
    return [np.array(gradient) for gradient in module.parameter_tensors()[1]]


def run(module, x, arrange=lambda array: array):
    """The output, the input's gradient and the parameters' gradients, with the same draws every time."""
    bl.manual_seed(1)
    module.zero_grad_parameters()
    x = map_arrays(arrange, x)
    output = module.forward(x)
    grad_input = module.backward(x, map_arrays(arrange, gradient_for(output)))
    return flat([output, grad_input, gradients_of(module)])


def assert_same(actual, expected, tolerance=0.0):
    for got, wanted in zip(actual, expected, strict=True):
        assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype)
        assert_allclose(got, wanted, rtol=tolerance, atol=tolerance, equal_nan=False)


def rounding(dtype):
    return 300 * np.finfo(dtype).eps


def test_the_table_lists_every_layer():
    modules = {
        name for name, kind in vars(nn).items() if isinstance(kind, type) and issubclass(kind, nn.Module)
    }
    assert modules == {example.op for example in EXAMPLES} | NOT_IN_THE_TABLE


@pytest.mark.parametrize("training", [True, False])
def test_gradients_match_finite_differences(layer, training):
    module, x = layer.make("float64").training(training), layer.input(3, "float64")
    if layer.example.has_derivative:
        assert nn.check_gradients(module, x) < 1e-6
    else:
        with pytest.raises(AssertionError, match="finite differences give"):
            nn.check_gradients(module, x)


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
    if layer.example.single:
        expected = [y[1] for y in flat(module.forward(x))]
        actual = run(module, map_arrays(lambda array: array[1], x))[: len(expected)]
        assert_same(actual, expected, rounding(dtype))
    elif layer.example.has_rows:
        assert {len(y) for y in flat(module.forward(map_arrays(lambda array: array[:1], x)))} == {1}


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
    assert map_arrays(np.shape, module.backward(x, gradient_for(output))) == map_arrays(np.shape, x)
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
    map_arrays(lambda y: y.fill(np.nan), output)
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
        x = map_arrays(bl.from_numpy, map_arrays(read_only, layer.input(batch, "float32")))
        gradient = map_arrays(
            bl.from_numpy, map_arrays(read_only, gradient_for(module.training(training).forward(x)))
        )
        module.backward(x, gradient)
        kept += [(tensor, tensor.clone()) for tensor in flat([x, gradient])]
    module.clear_state()
    assert all(tensor.equal(before) for tensor, before in kept)


def test_its_own_results_may_come_back_as_arguments(layer):
    module = layer.make("float32")
    x = map_arrays(bl.Tensor, layer.input(3, "float32"))
    output = module.forward(x)
    x = module.backward(x, map_arrays(bl.Tensor, gradient_for(output)))
    for tensor, wanted in zip(flat(x), flat(layer.example.batch(3)), strict=True):
        if wanted.decimals == 0:
            tensor.fill(1)
    before = map_arrays(np.array, x)
    module.backward(x, module.forward(x))
    for tensor, array in zip(flat(x), flat(before), strict=True):
        assert_array_equal(tensor, array)


@pytest.mark.parametrize("arrange", [np.ascontiguousarray, np.asfortranarray])
def test_steady_calls_allocate_nothing_or_for_a_formula_no_more_each_time(layer, arrange):
    module = layer.make("float32")
    x = map_arrays(bl.from_numpy, map_arrays(arrange, layer.input(3, "float32")))
    gradient = map_arrays(bl.from_numpy, map_arrays(arrange, gradient_for(module.forward(x))))
    counts = []
    for _ in range(3):
        module.forward(x)
        module.backward(x, gradient)
        counts.append(_core._allocation_count())
    # Normalize's written backward pass is a formula too.
    if any(each._derives_gradients or isinstance(each, nn.Normalize) for each in _engine.walk(module)):
        assert counts[2] - counts[1] == counts[1] - counts[0]
    else:
        assert counts[0] == counts[2]


def test_the_same_bits_on_any_number_of_threads(layer, use_threads):
    batch = 150_000 // sum(array.size for array in flat(layer.input(1, "float32")))
    x, results = layer.input(batch, "float32"), []
    for threads in 1, 2, 3:
        use_threads(threads)
        results.append([array.tobytes() for array in run(layer.make("float32"), x)])
    assert results[0] == results[1] == results[2]


def test_the_halves_of_backward_add_up_to_it(layer):
    x = map_arrays(bl.Tensor, layer.input(3, "float64"))
    whole, halves, parameters_only = modules = [layer.make("float64") for _ in range(3)]
    for module in modules:
        gradient = map_arrays(bl.Tensor, gradient_for(module.set_seed(1).forward(x)))
    expected = map_arrays(np.array, whole.backward(x, gradient))

    assert_same(flat(map_arrays(np.array, halves.update_grad_input(x, gradient))), flat(expected), 1e-13)
    assert not any(part.any() for part in gradients_of(halves))
    halves.acc_grad_parameters(x, gradient)
    accumulate_gradients(parameters_only, x, gradient)
    for module in halves, parameters_only:
        assert_same(gradients_of(module), gradients_of(whole), 1e-13)


def test_gradients_accumulate_scale_and_freeze(layer):
    module, x = layer.make("float64"), layer.input(3, "float64")
    gradient = gradient_for(module.forward(x))
    grad_input = flat(module.backward(x, gradient))
    once = gradients_of(module)
    module.set_scale_w(2).set_scale_b(2).backward(x, gradient)
    assert_same(flat(module.freeze().backward(x, gradient)), grad_input, 1e-13)
    module.backward(x, map_arrays(lambda part: part * np.nan, gradient))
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
    made = [(layer.make("float32"), layer.example.module) for layer in LAYERS]
    assert all((a == b) == (a_recipe == b_recipe) for a, a_recipe in made for b, b_recipe in made)


def test_clear_state_drops_all_but_the_value(layer):
    module, x = layer.make("float32"), layer.input(500, "float32")
    expected = run(module, x)
    before = copy.deepcopy(module)
    assert module.clear_state() == before
    assert len(pickle.dumps(module)) < 1.2 * len(pickle.dumps(layer.make("float32"))) + 500
    with pytest.raises(RuntimeError, match="needs a forward"):
        module.backward(x, expected[0])
    assert_same(run(module, x), expected)


def test_a_wrong_kind_of_input_is_named(layer):
    module, x = layer.make("float32"), layer.input(3, "float32")
    if not layer.example.takes_tables_too:
        with pytest.raises((TypeError, ValueError), match=rf"^{type(module).__name__}\("):
            module.forward(x[0] if isinstance(x, list) else [x, x])
    with pytest.raises(ValueError, match="expected a gradient of shape"):
        module.backward(x, map_arrays(lambda y: y[:2], module.forward(x)))


def test_at_two_places_it_gives_what_two_copies_give_and_its_gradients_add_up(layer):
    x = [layer.input(3, "float64"), layer.input(2, "float64", seed=1)]
    module, first, second = (layer.make("float64") for _ in range(3))
    shared, apart = nn.ParallelTable().add(module).add(module), nn.ParallelTable().add(first).add(second)
    count = len(gradients_of(module))
    for _ in range(2):  # the second time on reused buffers
        actual, expected = run(shared, x), run(apart, x)
        sums = [a + b for a, b in zip(gradients_of(first), gradients_of(second), strict=True)]
        assert_same(actual, expected[: len(expected) - 2 * count] + sums, 1e-13)


@with_rows
def test_predict_gives_evaluation_modes_output_and_disturbs_no_backward(layer):
    module, x, other = layer.make("float32"), layer.input(3, "float32"), layer.input(9, "float32", seed=1)
    expected = run(layer.make("float32"), x)
    bl.manual_seed(1)
    output = module.forward(x)
    bl.manual_seed(2)
    predicted = flat(module.predict(other))
    assert_same(flat([output, module.backward(x, gradient_for(output)), gradients_of(module)]), expected)
    assert module.is_training()
    bl.manual_seed(2)
    assert_same(predicted, flat(module.evaluate().forward(other)))


@with_rows
def test_threads_predict_at_once(layer):
    module, inputs = layer.make("float32"), [layer.input(900, "float32", seed) for seed in range(4)]
    with ThreadPoolExecutor(4) as threads:
        results = list(threads.map(module.predict, inputs))
    alone = [module.predict(x) for x in inputs]
    if isinstance(module, nn.GaussianSampler):
        assert map_arrays(np.shape, results) == map_arrays(np.shape, alone)
    else:
        assert_same(flat(results), flat(alone))


def test_it_saves_and_loads(layer, dtype, tmp_path, recwarn):
    module, x = layer.make(dtype), layer.input(3, dtype)
    run(module, x)
    module.freeze().saveModel(tmp_path / "model")
    loaded = bl.load(tmp_path / "model")
    assert loaded == module and repr(loaded) == repr(module)
    assert not _engine.trainable(loaded)
    assert_same(run(loaded.unfreeze(), x), run(module.unfreeze(), x))
