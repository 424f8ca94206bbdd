"""Add, Power, CDivTable, GaussianSampler and TruncatedNormal."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from strided import broadcastable, shapes, thread_counts, views

import bigdl_lite as bl
from bigdl_lite import Tensor as T
from bigdl_lite import nn
from examples import five_modules, plain_modules

floats = st.sampled_from(["float32", "float64"])


def test_add_starts_from_bigdls_weights():
    nn.Add(1).set_seed(1)
    assert nn.Add(4).bias.tolist() == np.float32([-0.082978003, 0.49718481, 0.22032449, 0.43255737]).tolist()


def test_add_accumulates_its_scaled_gradient():
    add, x = nn.Add(2).set_name("shift"), [[1, 2], [3, 4]]
    add.set_weights([[10, 20]])
    assert add.forward(x).tolist() == [[11, 22], [13, 24]]
    assert add.backward(x, x).tolist() == x
    assert add.parameters()["shift"]["gradBias"].tolist() == [4, 6]
    add.set_scale_b(0.5).backward(x, x)
    assert add.grad_bias.tolist() == [6, 9]
    add.acc_grad_parameters(T(x), T(x))
    assert add.grad_bias.tolist() == [8, 12]
    assert np.isnan(add.freeze().backward(x, np.full((2, 2), np.nan))).all()
    assert add.grad_bias.tolist() == [8, 12]


@given(st.data(), shapes, floats, thread_counts)
def test_add_takes_a_sample_a_batch_or_with_one_bias_anything(isa, use_threads, data, shape, dtype, threads):
    bias_shape = data.draw(st.sampled_from([shape, shape[1:], ()]).filter(lambda part: 0 not in part))
    x, gradient = data.draw(views(shape, dtype)), data.draw(views(shape, dtype))
    add = nn.Add(int(np.prod(bias_shape)), dtype)
    use_threads(threads)
    assert_array_equal(add.forward(x.array), x.array + add.bias.numpy().reshape(bias_shape))
    assert_array_equal(add.backward(x.array, gradient.array), gradient.array)
    sums = gradient.array.reshape(-1, add.input_size).sum(0, np.longdouble)
    assert_allclose(add.grad_bias, sums, atol=np.finfo(dtype).eps * 20 * gradient.array.size**0.5, rtol=1e-6)


@pytest.mark.parametrize("shape", [(4,), (3, 2), (2, 2, 3), ()])
def test_add_refuses_other_shapes(shape):
    with pytest.raises(ValueError, match=r"Add\(3\).*expected 3 elements"):
        nn.Add(3).forward(np.ones(shape))


@pytest.mark.parametrize("power", [0, 1, 2, 3, 4, -1, -2, 0.5, -0.5, 1.5, 2.5, 0.1, 7.25])
def test_power_and_its_derivative(isa, dtype, power):
    x, gradient = np.linspace(0.1, 50, 100, dtype=dtype), np.linspace(-1, 1, 100, dtype=dtype)
    layer = nn.Power(power, 1.5, 0.25, dtype)
    base, p = (x * 1.5 + 0.25).astype(np.longdouble), np.longdouble(np.array(power, dtype))
    assert_allclose(layer.forward(x), base**p, rtol=2 * np.finfo(dtype).eps)
    assert_allclose(
        layer.backward(x, gradient), p * 1.5 * base ** (p - 1) * gradient, rtol=4 * np.finfo(dtype).eps
    )


@pytest.mark.parametrize(
    ("layer", "x", "derivative"),
    [
        (nn.Power(3), [0, 2], [0, 12]),
        (nn.Power(1), [0, 2], [1, 1]),
        (nn.Power(0), [0, 2], [0, 0]),
        (nn.Power(2.5, 2, -2), [1], [0]),
        (nn.Power(0.5), [0], [np.inf]),
        (nn.Power(0.5, scale=0), [1], [0]),
        (nn.Power(6), [-2], [-192]),
        (nn.Power(2**25), [-1], [-(2**25)]),
        (nn.Power(3), [2.0**60, 2.0**-60], [3 * 2.0**120, 3 * 2.0**-120]),
    ],
)
def test_power_has_a_derivative_where_its_output_is_zero_or_infinite(isa, layer, x, derivative):
    layer.forward(x)
    assert layer.backward(x, np.ones(len(x))).tolist() == derivative


def test_cdiv_table_sums_a_broadcast_gradient():
    layer, x = nn.CDivTable(), [np.array([[2, 4], [6, 8]]), np.array([1, 2])]
    assert layer.forward(x).tolist() == [[2, 2], [6, 4]]
    assert [g.tolist() for g in layer.backward(x, np.ones((2, 2)))] == [[[1, 0.5], [1, 0.5]], [-8, -3]]


@given(st.data(), shapes, floats, thread_counts)
def test_cdiv_table_pairs_or_broadcasts(isa, use_threads, data, shape, dtype, threads):
    choices = st.one_of(st.just(shape), broadcastable(shape))
    pair = data.draw(st.one_of(st.just((shape, shape[::-1])), st.tuples(choices, choices)))
    a, b = (
        data.draw(views(part, dtype, positive=True)) for part in (pair if all(shape) else (shape, shape[-1:]))
    )
    divisor = b.array.reshape(a.array.shape) if a.array.size == b.array.size > 0 else b.array
    use_threads(threads)
    layer = nn.CDivTable()
    output = layer.forward([a.tensor, b.tensor])
    assert_array_equal(output.numpy(), a.array / divisor, strict=True)
    gradients = layer.backward([a.tensor, b.tensor], output.clone().fill(1))
    terms = np.broadcast_arrays(1 / divisor, -a.array / divisor**2)
    for operand, gradient, term in zip((a.array, b.array), gradients, terms, strict=True):
        owners = np.arange(operand.size).reshape(operand.shape if operand is a.array else divisor.shape)
        expected = np.bincount(np.broadcast_to(owners, term.shape).ravel(), term.ravel(), operand.size)
        assert_allclose(gradient.numpy(), expected.reshape(operand.shape), rtol=1e-5)
        assert gradient.shape == operand.shape


def test_cdiv_table_follows_its_tensors_type():
    layer, x = nn.CDivTable(), [T([7, -7], dtype="int32"), T([2], dtype="int32")]
    assert layer.forward(x).equal(T([3, -3], dtype="int32"))
    with pytest.raises(TypeError, match="not int32"):
        layer.backward(x, x[0])
    with pytest.raises(ZeroDivisionError, match="CDivTable"):
        layer.forward([x[0], x[1] * 0])
    assert layer.forward([np.array([7]), np.array([2])]).tolist() == [3.5]


@pytest.mark.parametrize("layer", [nn.CDivTable(), nn.GaussianSampler()])
@pytest.mark.parametrize(
    ("x", "words"),
    [
        ([[1, 2], [3, 4]], "expected a table"),
        ([T(2)] * 3, "expected a table"),
        ([T(2), [T(2)]], "another table"),
        ([T(2), T(3)], r"\(2,\).*\(3,\)"),
    ],
)
def test_table_layers_refuse_other_input(layer, x, words):
    with pytest.raises(ValueError, match=words):
        layer.forward(x)


@pytest.mark.parametrize("stream", ["fast", "bigdl"])
def test_gaussian_sampler_scales_the_streams_normals(isa, dtype, stream):
    mean, log_variance = (T(300, 200, dtype=dtype).randn().numpy().T for _ in range(2))
    sampler = nn.GaussianSampler(dtype).evaluate()
    bl.manual_seed(3, stream)
    output = sampler.forward([mean, log_variance])
    noise = T(200, 300, dtype=dtype).randn(generator=bl.Generator(3, stream)).numpy() * np.exp(
        log_variance / 2
    )
    assert_allclose(output, mean + noise, atol=100 * np.finfo(dtype).eps)
    output[...] = np.nan
    grad_mean, grad_log_variance = sampler.backward([mean, log_variance], mean)
    assert_array_equal(grad_mean, mean)
    assert_allclose(grad_log_variance, mean * noise / 2, rtol=8 * np.finfo(dtype).eps)
    assert sampler.clear_state().noise.shape == (0,)


@pytest.mark.parametrize(
    "shape",
    [[2, 3], (2, 3), np.array([2, 3], "u1"), T([2, 3], dtype="i4"), T([9, 2, 9, 3], dtype="i8")[1::2]],
)
def test_truncated_normal_takes_any_kind_of_shape(dtype, shape):
    output = nn.ops.TruncatedNormal(dtype=dtype).forward(shape)
    assert (output.shape, output.dtype, isinstance(output, T)) == ((2, 3), dtype, isinstance(shape, T))


@pytest.mark.parametrize("shape", [[[2, 3]], 3, [2.5], [-1], [np.nan], [1] * 9, [2**40, 2**40], [T(1), T(1)]])
def test_truncated_normal_refuses_other_input(shape):
    with pytest.raises(ValueError, match=r"TruncatedNormal.*shape"):
        nn.TruncatedNormal().forward(shape)


def test_truncated_normal_options():
    assert abs(nn.TruncatedNormal(5, 0.5).forward([10_000]) - 5).max() <= 1
    assert abs(nn.TruncatedNormal(5, 0.5, truncate=False).forward([10_000]) - 5).max() > 1.5
    layer = nn.TruncatedNormal(seed=4)
    first, second = layer.forward([9]), layer.forward([9])
    assert not np.array_equal(first, second)
    assert_array_equal(nn.TruncatedNormal(seed=4).forward([9]), first)
    assert_array_equal(layer.reset().forward([9]), first)
    for model in (layer, nn.Sequential().add(layer)):
        with pytest.raises(NotImplementedError, match="no backward"):
            model.backward([9], model.forward([9]))


@pytest.mark.parametrize(
    ("name", "arguments", "inputs"),
    [("Add", [12], 1), ("Power", [2.5, 1.5, 0.25], 1), ("CDivTable", [], 2), ("GaussianSampler", [], 2)],
)
def test_the_plain_modules_match_the_fused_ones(dtype, name, arguments, inputs):
    *table, gradient = (T(50, 3, 4, dtype=dtype).rand(0.5, 2).numpy() for _ in range(inputs + 1))
    x = table if inputs > 1 else table[0]
    results = []
    for source in (nn, plain_modules):
        bl.manual_seed(1)
        model = nn.Sequential().add(getattr(source, name)(*arguments, dtype=dtype))
        results.append([model.forward(x), model.backward(x, gradient), *model.parameter_tensors()[1]])
        assert nn.check_gradients(model, x) < (1e-2 if dtype == "float32" else 1e-7)
    for fused, plain in zip(*results, strict=True):
        assert_allclose(plain, fused, rtol=8 * np.finfo(dtype).eps, atol=8 * np.finfo(dtype).eps)


def test_the_plain_truncated_normal_matches_the_fused_one():
    """In BigDL's serial stream, both keep the same normals: those within 2, in another order."""
    fused, plain = (
        source.TruncatedNormal(1, 0.5).set_seed(1).forward([40, 5]) for source in (nn, plain_modules)
    )
    assert_allclose(np.sort(plain, None), np.sort(fused, None), atol=1e-6)


def test_the_five_module_example_finds_the_closed_form_answer():
    mean_error, spread_error = five_modules.fit()
    assert mean_error < 0.01
    assert spread_error < 0.02


def test_cdiv_tables_gradients_at_extreme_values(isa):
    sizes = np.float32([0, 1e-44, 1e-30, 0.3, -7, 1e30, 3e38, np.inf, np.nan])
    b, gradient = (grid.ravel() for grid in np.meshgrid(sizes, sizes[[0, 3, 4, 5, 7]]))
    layer, x = nn.CDivTable(), [np.ones_like(b), b]
    layer.forward(x)
    with np.errstate(all="ignore"):
        assert_allclose(layer.backward(x, gradient), [gradient / b, -gradient / b / b], rtol=3e-7, atol=2e-45)
