"""Every Tensor op on every layout, type, instruction set and thread count."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from strided import broadcastable, operands, random_values, shapes, small_shapes, thread_counts, views

import bigdl_lite as bl
from bigdl_lite import _ops

floats = st.sampled_from(["float32", "float64"])
all_types = st.sampled_from(["float32", "float64", "int32", "int64"])
pytestmark = pytest.mark.usefixtures("isa")


def divide(a, b):
    return a / b if a.dtype.kind == "f" else np.trunc(a / b).astype(a.dtype)


EXACT = {
    "copy": (lambda t, x, y: t.copy(x), lambda t, x, y: x),
    "fill": (lambda t, x, y: t.fill(-3), lambda t, x, y: np.full_like(t, -3)),
    "zero": (lambda t, x, y: t.zero(), lambda t, x, y: np.zeros_like(t)),
    "add": (lambda t, x, y: t.add(x), lambda t, x, y: t + x),
    "add number": (lambda t, x, y: t.add(3), lambda t, x, y: t + 3),
    "add scaled": (lambda t, x, y: t.add(2, x), lambda t, x, y: t + 2 * x),
    "sub": (lambda t, x, y: t.sub(x), lambda t, x, y: t - x),
    "sub number": (lambda t, x, y: t.sub(3), lambda t, x, y: t - 3),
    "sub scaled": (lambda t, x, y: t.sub(2, x), lambda t, x, y: t - 2 * x),
    "mul": (lambda t, x, y: t.mul(3), lambda t, x, y: t * 3),
    "div": (lambda t, x, y: t.div(x), lambda t, x, y: divide(t, x)),
    "div number": (lambda t, x, y: t.div(3), lambda t, x, y: divide(t, np.full_like(t, 3))),
    "cmul": (lambda t, x, y: t.cmul(x), lambda t, x, y: t * x),
    "cmul two": (lambda t, x, y: t.cmul(x, y), lambda t, x, y: x * y),
    "cdiv two": (lambda t, x, y: t.cdiv(x, y), lambda t, x, y: divide(x, y)),
}
ROUNDED = {
    "addcmul": (lambda t, x, y: t.addcmul(0.3, x, y), lambda t, x, y: t + 0.3 * x * y),
    "addcdiv": (lambda t, x, y: t.addcdiv(0.3, x, y), lambda t, x, y: t + 0.3 * x / y),
    "pow": (lambda t, x, y: t.pow(1.75), lambda t, x, y: t**1.75),
    "pow of": (lambda t, x, y: t.pow(x, -6.5), lambda t, x, y: x**-6.5),
    "exp": (lambda t, x, y: t.exp(), lambda t, x, y: np.exp(t)),
    "log": (lambda t, x, y: t.log(x), lambda t, x, y: np.log(x)),
    "sqrt": (lambda t, x, y: t.sqrt(), lambda t, x, y: np.sqrt(t)),
    "tanh": (lambda t, x, y: t.tanh(), lambda t, x, y: np.tanh(t)),
}


def run_elementwise(data, table, dtype, use_threads):
    method, formula = table[data.draw(st.sampled_from(sorted(table)))]
    shape = data.draw(shapes.filter(lambda shape: shape != (0,)))
    positive = table is ROUNDED
    out = data.draw(views(shape, dtype, positive))
    (x, x_values), (y, y_values) = (data.draw(operands(shape, dtype, positive)) for _ in range(2))
    use_threads(data.draw(thread_counts))
    assert method(out.tensor, x.tensor, y.tensor) is out.tensor
    assert out.tensor.shape == shape
    out.assert_surroundings_intact()
    np.testing.assert_array_equal(x.array, x.before)
    return out.array, method, formula, (out.before, x_values, y_values)


@settings(max_examples=250)
@given(st.data(), all_types)
def test_exact_elementwise_ops(use_threads, data, dtype):
    result, _, formula, values = run_elementwise(data, EXACT, dtype, use_threads)
    np.testing.assert_array_equal(result, formula(*np.atleast_1d(*values)))  # NumPy 1 widens scalars


@settings(max_examples=120)
@given(st.data(), floats)
def test_rounded_elementwise_ops_have_the_same_bits_in_any_layout(use_threads, data, dtype):
    result, method, formula, values = run_elementwise(data, ROUNDED, dtype, use_threads)
    expected = formula(*(value.astype(np.float64) for value in values))
    np.testing.assert_allclose(result, expected, rtol=4 * np.finfo(dtype).eps)
    use_threads(1)
    np.testing.assert_array_equal(result, method(*map(bl.Tensor, values)))


@given(st.data(), shapes.filter(lambda shape: shape != (0,)), all_types, all_types)
def test_copy_converts(use_threads, data, shape, to_type, from_type):
    out, (source, values) = data.draw(views(shape, to_type)), data.draw(operands(shape, from_type))
    use_threads(data.draw(thread_counts))
    np.testing.assert_array_equal(out.tensor.copy(source.tensor), values.astype(to_type))
    out.assert_surroundings_intact()


@given(st.data(), st.sampled_from([1, 2, 7, 40, 300]), all_types, thread_counts)
def test_overlapping_inputs_act_as_copies(use_threads, data, side, dtype, threads):
    memory = random_values(0, (side + 2) ** 2, dtype).reshape(side + 2, -1)

    def window():
        row, column = data.draw(st.integers(0, 2)), data.draw(st.integers(0, 2))
        square = memory[row : row + side, column : column + side]
        return data.draw(st.sampled_from([square, square.T, square[::-1], square[:, ::-1]]))

    method, formula = EXACT[data.draw(st.sampled_from(["copy", "add", "sub scaled", "cdiv two"]))]
    out, x, y = window(), window(), window()[0]
    expected = np.array(formula(out.copy(), x.copy(), y.copy()))
    use_threads(threads)
    method(*map(bl.from_numpy, (out, x, y)))
    np.testing.assert_array_equal(out, expected)


@given(st.data(), small_shapes, all_types, st.sampled_from(["+", "-", "*", "/"]))
def test_operators_broadcast_as_in_numpy(data, shape, dtype, symbol):
    x, y = (data.draw(views(data.draw(broadcastable(shape)), dtype)) for _ in range(2))
    formula = divide if symbol == "/" else eval(f"lambda a, b: a {symbol} b")
    three = np.array(3, dtype)
    for code, a, b in [("x ? y", x.array, y.array), ("x ? 3", x.array, three), ("3 ? x", three, x.array)]:
        result = eval(code.replace("?", symbol), {"x": x.tensor, "y": y.tensor})
        np.testing.assert_array_equal(result.numpy(), formula(a, b), strict=True)
    out = data.draw(views(shape, dtype))
    exec(f"t {symbol}= y", {"t": out.tensor, "y": y.tensor})
    np.testing.assert_array_equal(out.array, formula(out.before, y.array))
    np.testing.assert_array_equal(-x.tensor, -x.array)


def assert_sum_close(result, terms, axis, dtype, start=0.0):
    error = abs(np.asarray(result) - (start + terms.sum(axis, keepdims=True)).reshape(np.shape(result)))
    scale = (abs(start) + abs(terms).sum(axis, keepdims=True)).reshape(np.shape(result))
    assert (error <= 8 * np.finfo(dtype).eps * scale).all()


def on_each_thread_count(use_threads, function):
    results = []
    for threads in (1, 2, 3):
        use_threads(threads)
        results.append(np.array(function()))
        np.testing.assert_array_equal(results[-1], results[0])
    return results[0]


@given(st.data(), shapes, floats)
def test_reductions(use_threads, data, shape, dtype):
    x, y = data.draw(views(shape, dtype)), data.draw(views(shape[::-1], dtype))
    wide = x.array.astype(np.longdouble)
    assert_sum_close(on_each_thread_count(use_threads, x.tensor.sum), wide, None, dtype)
    dot = on_each_thread_count(use_threads, lambda: x.tensor.dot(y.tensor))
    assert_sum_close(dot, wide * y.array.reshape(shape), None, dtype)
    if wide.size:
        assert (x.tensor.max(), x.tensor.min()) == (x.array.max(), x.array.min())
        assert x.tensor.mean() == x.tensor.sum() / wide.size
    for dim in range(len(shape)):
        sums = on_each_thread_count(use_threads, lambda dim=dim: x.tensor.sum(dim))
        assert sums.shape == (*shape[:dim], 1, *shape[dim + 1 :])
        assert_sum_close(sums, wide, dim, dtype)


@given(st.data(), shapes, floats)
def test_weighted_sums_over_any_dimensions(use_threads, data, shape, dtype):
    x, (weight, weights) = data.draw(views(shape, dtype)), data.draw(operands(shape, dtype))
    out = data.draw(views(data.draw(broadcastable(shape)), dtype))
    kept = (1,) * (len(shape) - out.array.ndim) + out.array.shape

    def run():
        out.array[...] = out.before
        return _ops.sum_product_to(out.tensor, x.tensor, weight.tensor, 0.5, 2)

    result = on_each_thread_count(use_threads, run)
    axes = tuple(d for d in range(len(shape)) if kept[d] == 1)
    assert_sum_close(
        result, 2 * x.array.astype(np.longdouble) * weights, axes, dtype, out.before.reshape(kept) / 2
    )
    out.assert_surroundings_intact()


sides = st.sampled_from([0, 1, 2, 5, 17, 64, 131, 600])


@given(st.data(), sides.filter(bool), sides, floats, st.sampled_from([0, 1, -0.5]))
def test_addmv(use_threads, data, rows, columns, dtype, beta):
    out, a, x = (data.draw(views(shape, dtype)) for shape in [(rows,), (rows, columns), (columns,)])

    def run():
        out.array[...] = out.before if beta else np.nan
        return out.tensor.addmv(beta, 2, a.tensor, x.tensor)

    result = on_each_thread_count(use_threads, run)
    assert_sum_close(
        result, 2 * a.array.astype(np.longdouble) * x.array, 1, dtype, beta * out.before[:, None]
    )
    out.assert_surroundings_intact()


@given(st.data(), sides, sides, floats, st.sampled_from([0, 1, -0.5]))
def test_addr(use_threads, data, rows, columns, dtype, beta):
    out, x, y = (data.draw(views(shape, dtype)) for shape in [(rows, columns), (rows,), (columns,)])
    use_threads(data.draw(thread_counts))
    out.array[...] = out.before if beta else np.nan
    out.tensor.addr(beta, x.tensor, 2, y.tensor)
    np.testing.assert_array_equal(out.array, beta * out.before + 2 * np.outer(x.array, y.array))
    out.assert_surroundings_intact()


@given(st.data(), shapes, floats, st.sampled_from(["fast", "bigdl"]))
def test_draws_have_the_same_bits_in_any_layout(use_threads, data, shape, dtype, stream):
    draw = data.draw(
        st.sampled_from(
            [
                lambda t, g: t.randn(1, 2, generator=g),
                lambda t, g: t.rand(-1, 3, generator=g),
                lambda t, g: t.bernoulli(0.3, generator=g),
                lambda t, g: _ops.truncated_normal(t, 0, 1, generator=g),
            ]
        )
    )
    out = data.draw(views(shape, dtype))
    use_threads(data.draw(thread_counts))
    draw(out.tensor, bl.Generator(5, stream))
    use_threads(1)
    longer = draw(bl.Tensor(out.array.size + 40, dtype=dtype), bl.Generator(5, stream))
    np.testing.assert_array_equal(out.array.ravel(), longer[: out.array.size])
    out.assert_surroundings_intact()


def test_tensors_too_large_for_the_cache(use_threads, dtype):
    """These take the streaming stores."""
    use_threads(2)
    x = bl.Tensor(2960, 2960, dtype=dtype).randn()
    for offset in (0, 1):
        out = bl.Tensor(x.n_element() + offset, dtype=dtype)[offset:].view(x.shape)
        assert np.array_equal(out.copy(x.t()), x.numpy().T)
        assert np.array_equal(out.cmul(x, x), x.numpy() ** 2)
        bias = bl.Tensor(2960, dtype=dtype)
        assert _ops.add_bias_backward(out, bias, x, 1).equal(x)
        np.testing.assert_allclose(bias, x.numpy().sum(0, np.float64), atol=1e-4)
