"""Vectors along the filters, Winograd's algorithm and channels-last windows, each against plain NumPy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

import bigdl_lite as bl
from bigdl_lite import _ops, nn

GUARD = 77
wide = st.sampled_from([16, 17, 24, 40, 64, 70, 150, 290])
layouts = st.sampled_from(["contiguous", "channels last", "among other channels", "Fortran"])


@st.composite
def geometries(draw):
    """The image's size, the output's, and the windows' scalars."""
    kernel = draw(st.sampled_from([1, 3, 3, 5, None]))
    is_sequence = not kernel and draw(st.booleans())
    size, count, scalars = [], [], []
    for axis in range(2):
        k, stride = (kernel, 1) if kernel else (draw(st.integers(1, 4)), draw(st.integers(1, 3)))
        before, after = draw(st.integers(0, k)), draw(st.integers(0, k))
        length = max(draw(st.integers(1, 90 if is_sequence else 15)), k - before - after)
        if is_sequence and axis == 0:
            length, k, before, after = 1, 1, 0, 0
        size.append(length)
        count.append((length + before + after - k) // stride + 1)
        scalars += [k, stride, before, after]
    return size, count, scalars


def laid_out(array, layout):
    """A Tensor with these values, and the memory around it."""
    if layout in ("contiguous", "Fortran"):
        memory = np.array(array, order=layout[0].upper())
        return bl.from_numpy(memory), memory[:0]
    n, c, h, w = array.shape
    memory = np.full((n, h, w, c + 3 * (layout != "channels last")), GUARD, array.dtype)
    memory[..., :c] = array.transpose(0, 2, 3, 1)
    return bl.from_numpy(memory[..., :c].transpose(0, 3, 1, 2)), memory[..., c:]


def windows_of(x, scalars, padding=0):
    kh, dh, top, bottom, kw, dw, left, right = scalars
    padded = np.pad(x.astype(float), [(0, 0), (0, 0), (top, bottom), (left, right)], constant_values=padding)
    return sliding_window_view(padded, (kh, kw), (2, 3))[:, :, ::dh, ::dw]


def by_group(array, groups):
    return array.reshape(len(array), groups, -1, *array.shape[2:])


def convolved(x, weight, scalars):
    y = np.einsum(
        "ngchwuv,gfcuv->ngfhw", by_group(windows_of(x, scalars), len(weight)), weight, optimize=True
    )
    return y.reshape(len(y), -1, *y.shape[3:])


def gradients(x, weight, grad_y, scalars):
    kh, dh, top, bottom, kw, dw, left, right = scalars
    grouped, (n, c, h, w) = by_group(grad_y.astype(float), len(weight)), x.shape
    padded, (rows, columns) = np.zeros((n, c, top + h + bottom, left + w + right)), grad_y.shape[2:]
    for u, v in np.ndindex(kh, kw):
        share = np.einsum("ngfhw,gfc->ngchw", grouped, weight[..., u, v], optimize=True)
        padded[:, :, u::dh, v::dw][:, :, :rows, :columns] += share.reshape(n, c, rows, columns)
    seen = by_group(windows_of(x, scalars), len(weight))
    return padded[:, :, top : top + h, left : left + w], np.einsum(
        "ngchwuv,ngfhw->gfcuv", seen, grouped, optimize=True
    )


def assert_close(result, expected):
    tolerance = 40 * np.finfo(result.dtype).eps * max(np.abs(expected).max(), 1)
    np.testing.assert_allclose(result, expected, rtol=0, atol=tolerance)


def normals(dtype, *shapes):
    rng = np.random.default_rng(0)
    return [rng.normal(size=shape).astype(dtype) for shape in shapes]


channel_counts = st.tuples(st.integers(1, 2), wide, wide) | st.tuples(wide, st.just(1), st.just(1))


@settings(max_examples=40)
@given(st.integers(1, 5), channel_counts, geometries(), layouts, layouts)
def test_the_three_products(isa, dtype, use_threads, samples, channels, geometry, x_layout, y_layout):
    (groups, planes, filters), (size, count, scalars) = channels, geometry
    shapes = (samples, groups * planes, *size), (samples, groups * filters, *count)
    x, grad_y, weight, bias = normals(
        dtype, *shapes, (groups, filters, planes, *scalars[::4]), groups * filters
    )
    grad_x, grad_weight = gradients(x, weight, grad_y, scalars)
    expected = convolved(x, weight, scalars) + bias[:, None, None], grad_x, weight + grad_weight / 2

    runs = []
    for threads in 1, 3:
        use_threads(threads)
        (image, _), (maps, _) = laid_out(x, x_layout), laid_out(grad_y, y_layout)
        (new_x, around_x), (new_y, around_y) = laid_out(x, x_layout), laid_out(grad_y, y_layout)
        runs.append([
            _ops.convolve(new_y, image, bl.Tensor(weight), bl.Tensor(bias), *scalars),
            _ops.convolve_input_gradient(new_x, maps, bl.Tensor(weight), *scalars),
            _ops.convolve_weight_gradient(bl.Tensor(weight), image, maps, *scalars, 0.5),
        ])  # fmt: skip
        assert (around_x == GUARD).all() and (around_y == GUARD).all()
    for first, second, right in zip(*runs, expected, strict=True):
        assert_close(first.numpy(), right)
        assert first.equal(second)


@settings(max_examples=40)
@given(st.integers(1, 5), channel_counts, geometries(), layouts, layouts, st.integers(0, 2), st.booleans())
def test_the_convolutions_of_plans(
    isa, dtype, use_threads, samples, channels, geometry, x_layout, y_layout, adds, rectifies
):
    (groups, planes, filters), (size, count, scalars) = channels, geometry
    shapes = (samples, groups * planes, *size), (samples, groups * filters, *count)
    x, addend, weight, bias = normals(
        dtype, *shapes, (groups, filters, planes, *scalars[::4]), groups * filters
    )
    expected = convolved(x, weight, scalars) + bias[:, None, None] + bool(adds) * addend
    if filters == 1:
        op, stored = _ops.convolve_channels, weight[:, 0, 0].transpose(1, 2, 0)
    else:
        op, line = _ops.convolve_panels, 64 // weight.itemsize
        padded = np.pad(weight, [(0, 0), (0, -filters % line), (0, 0), (0, 0), (0, 0)])
        stored = padded.reshape(groups, -1, line, *weight.shape[2:]).transpose(0, 1, 4, 5, 3, 2)

    runs = []
    for threads in 1, 3:
        use_threads(threads)
        y, around = laid_out(addend, y_layout)
        added = [y.empty_instance(), bl.Tensor(addend), y][adds]
        runs.append(
            op(y, laid_out(x, x_layout)[0], bl.Tensor(stored), bl.Tensor(bias), added, *scalars, rectifies, 1)
        )
        assert (around == GUARD).all()
    assert_close(runs[0].numpy(), np.maximum(expected, 0) if rectifies else expected)
    assert runs[0].equal(runs[1])


@settings(max_examples=40)
@given(st.integers(1, 3), st.integers(2, 70), geometries(), layouts, st.booleans(), st.booleans())
def test_pooling_is_the_same_in_every_layout(isa, dtype, samples, planes, geometry, layout, counts, divides):
    size, _, (kh, dh, top, bottom, kw, dw, left, right) = geometry
    size, scalars = np.maximum(size, (kh, kw)), (kh, dh, top % kh, bottom % kh, kw, dw, left % kw, right % kw)
    (x,) = normals(dtype, (samples, planes, *size))
    x[0, 0, 0, 0] = np.nan
    largest = windows_of(x, scalars, -np.inf).max((4, 5)).astype(dtype)
    image, (y, around) = laid_out(x, "channels last")[0], laid_out(largest * 0, layout)
    np.testing.assert_array_equal(_ops.max_pool(y, image, *scalars), largest)
    plain = _ops.average_pool(bl.Tensor(largest), bl.Tensor(x), *scalars, counts, divides)
    np.testing.assert_allclose(_ops.average_pool(y, image, *scalars, counts, divides), plain, atol=1e-5)
    assert (around == GUARD).all()


@pytest.mark.parametrize(("samples", "planes", "side"), [(70, 16, 18), (3, 300, 6), (1, 20, 130)])
@pytest.mark.parametrize("kernel", [1, 3])
def test_gradients_that_are_cut_into_many_parts(isa, use_threads, samples, planes, side, kernel):
    scalars = (kernel, 1, kernel // 2, kernel // 2) * 2
    x, grad_y, weight = normals(
        "float32", *[(samples, planes, side, side)] * 2, (1, planes, planes, kernel, kernel)
    )
    image, maps, runs = laid_out(x, "channels last")[0], bl.Tensor(grad_y), []
    for threads in 1, 2, 5:
        use_threads(threads)
        runs.append(_ops.convolve_weight_gradient(bl.Tensor(0 * weight), image, maps, *scalars, 1))
    assert_close(runs[0].numpy(), gradients(x, weight, grad_y, scalars)[1])
    assert all(map(runs[0].equal, runs))


def test_only_float32_gradients_give_up_exact_sums(isa, dtype):
    rng, layer = np.random.default_rng(0), nn.SpatialConvolution(64, 64, 3, 3, with_bias=False, dtype=dtype)
    x, grad_y, weight = (
        rng.integers(-3, 4, shape) for shape in [(4, 64, 14, 14), (4, 64, 12, 12), layer.weight.shape]
    )
    layer.set_weights([weight])
    scalars = (3, 1, 0, 0) * 2
    np.testing.assert_array_equal(layer.forward(x), convolved(x, weight, scalars))
    results = layer.backward(x, grad_y), layer.grad_weight.numpy()
    for result, right in zip(results, gradients(x, weight, grad_y, scalars), strict=True):
        assert_close(result, right)
        assert np.array_equal(result, right) == (dtype == "float64")


@settings(max_examples=40)
@given(st.integers(16, 300), st.integers(16, 1100), st.integers(96, 200), st.booleans(), st.integers(0, 1))
def test_large_matrix_products(isa, dtype, rows, depth, columns, transposed, beta):
    a, b, out = normals(dtype, (rows, depth + 5), (depth, columns), (rows, columns + 3))
    expected = out.astype(float)
    expected[:, :-3] = beta * out[:, :-3] + a[:, 5:].astype(float) @ b
    bl.from_numpy(out[:, :-3]).addmm(
        beta, 1, bl.from_numpy(a[:, 5:]), bl.from_numpy(b.copy("F" if transposed else "C"))
    )
    assert_close(out, expected)
