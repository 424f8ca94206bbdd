"""Convolution and pooling against the NumPy reference, over their geometry and the ways they cut up work."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import bigdl_lite as bl
from bigdl_lite import nn
from bigdl_lite.conformance.reference import convolution, pooling

batches = st.sampled_from([(), (1,), (2,), (7,)])
kernels, strides, planes = st.integers(1, 5), st.integers(1, 4), st.integers(1, 7)
heights, widths = st.integers(1, 12), st.integers(1, 12) | st.integers(13, 70)


def check(name, shape, dtype, **arguments):
    """Small whole numbers make the sums exact, and give pooling many ties."""
    rng = np.random.default_rng(0)

    def whole_numbers(shape):
        return rng.integers(-3, 4, shape).astype(dtype)

    layer = getattr(nn, name)(**arguments, dtype=dtype)
    reference = getattr(pooling if "Pooling" in name else convolution, name)(**arguments)
    for parameter in reference.parameters():
        parameter.value = whole_numbers(parameter.shape)
    layer.set_weights([parameter.value for parameter in reference.parameters()])
    x = whole_numbers(shape)
    expected = [reference.forward(x)]
    g = whole_numbers(expected[0].shape)
    expected += [reference.backward(x, g), *(parameter.grad for parameter in reference.parameters())]

    layer.output.resize(g.shape).fill(np.nan)
    layer.grad_input.resize(shape).fill(np.nan)
    results = [layer.forward(x), layer.backward(x, g), *layer.parameter_tensors()[1]]
    tolerance = 100 * np.finfo(dtype).eps if "Average" in name else 0
    for result, right in zip(results, expected, strict=True):
        assert result.shape == right.shape
        np.testing.assert_allclose(result, right, rtol=tolerance, atol=tolerance)


@st.composite
def windows(draw, most_padding):
    """An image's (height, width), and a kernel, strides and paddings that fit it."""
    size, kernel = (draw(heights), draw(widths)), (draw(kernels), draw(kernels))
    pad = draw(st.sampled_from([(0, 0), (-1, -1), None]))
    pad = pad or tuple(draw(st.integers(0, most_padding(k))) for k in kernel)
    size = [s if p < 0 else max(s, k - 2 * p) for s, k, p in zip(size, kernel, pad, strict=True)]
    return size, kernel, (draw(strides), draw(strides)), pad


@given(batches, windows(lambda k: k + 1), planes, planes, st.integers(1, 2), st.booleans())
def test_convolution(isa, dtype, batch, geometry, inputs, outputs, groups, with_bias):
    size, (kh, kw), (dh, dw), (pad_h, pad_w) = geometry
    sizes = {
        "n_input_plane": groups * inputs,
        "n_output_plane": groups * outputs,
        "kernel_w": kw,
        "kernel_h": kh,
    }
    steps = {"stride_w": dw, "stride_h": dh, "pad_w": pad_w, "pad_h": pad_h}
    shape = (*batch, groups * inputs, *size)
    check("SpatialConvolution", shape, dtype, **sizes, **steps, n_group=groups, with_bias=with_bias)


@settings(max_examples=60)
@given(batches, windows(lambda k: k), planes, planes, st.integers(1, 2), st.integers(0, 3), st.booleans())
def test_full_convolution(isa, dtype, batch, geometry, inputs, outputs, groups, extra, no_bias):
    (height, width), (kh, kw), (dh, dw), pad = geometry
    pad_h, pad_w = np.maximum(pad, 0).tolist()
    assume((height - 1) * dh + kh > 2 * pad_h and (width - 1) * dw + kw > 2 * pad_w)
    sizes = {"n_input_plane": groups * inputs, "n_output_plane": groups * outputs, "kw": kw, "kh": kh}
    steps = {"dw": dw, "dh": dh, "pad_w": pad_w, "pad_h": pad_h, "adj_w": extra % dw, "adj_h": extra % dh}
    shape = (*batch, groups * inputs, height, width)
    check("SpatialFullConvolution", shape, dtype, **sizes, **steps, n_group=groups, no_bias=no_bias)


@settings(max_examples=40)
@given(batches, widths, st.integers(1, 20), planes, kernels, strides)
def test_temporal_layers(dtype, batch, length, inputs, outputs, kernel, stride):
    shape = (*batch, max(length, kernel), inputs)
    sizes = {"input_frame_size": inputs, "output_frame_size": outputs}
    check("TemporalConvolution", shape, dtype, **sizes, kernel_w=kernel, stride_w=stride)
    check("TemporalMaxPooling", shape, dtype, k_w=kernel, d_w=stride)


@settings(max_examples=60)
@given(batches, windows(lambda k: k // 2), st.booleans(), st.booleans(), st.booleans())
def test_pooling(isa, dtype, batch, geometry, ceil, count_include_pad, divide):
    size, (kh, kw), (dh, dw), (pad_h, pad_w) = geometry
    shape, steps = (
        (*batch, 2, *size),
        {"kw": kw, "kh": kh, "dw": dw, "dh": dh, "pad_w": pad_w, "pad_h": pad_h},
    )
    check("SpatialMaxPooling", shape, dtype, **steps, to_ceil=ceil)
    counting = {"count_include_pad": count_include_pad, "divide": divide}
    check("SpatialAveragePooling", shape, dtype, **steps, **counting, ceil_mode=ceil)


@pytest.mark.parametrize("kind", [nn.SpatialMaxPooling, nn.SpatialAveragePooling])
@pytest.mark.parametrize("geometry", [(2, 2, 2, 2), (3, 2, 1, 2, 1, 1), (3, 3, 2, 2, -1, -1), (6, 7, 1, 1)])
@pytest.mark.parametrize("channels", [1, 3, 37])
def test_pooling_with_the_channels_last(isa, dtype, kind, geometry, channels):
    x = np.random.default_rng(0).integers(0, 4, (3, 7, 6, channels)).astype(dtype)  # with ties
    x[0, 1, 1], x[1] = np.nan, -np.inf
    first, last = kind(*geometry, dtype=dtype), kind(*geometry, format="NHWC", dtype=dtype)
    y = last.forward(x)
    gradient = np.arange(y.size, dtype=dtype).reshape(y.shape)
    planes = [np.moveaxis(each, 3, 1) for each in (x, y, gradient, last.backward(x, gradient))]
    np.testing.assert_allclose(planes[1], first.forward(planes[0]), rtol=1e-6)
    np.testing.assert_allclose(planes[3], first.backward(planes[0], planes[2]), rtol=1e-6)


@pytest.mark.parametrize("length", [1, 3, 4, 8, 16, 17, 47, 64])
@pytest.mark.parametrize("winner", [1, np.inf, np.nan])
def test_the_first_winner_of_a_whole_line_gets_the_gradient(isa, dtype, length, winner):
    x, layer = np.where(np.tri(length).T, winner, -np.inf), nn.Max(2, dtype=dtype)
    for lines in x, np.where(np.eye(length), winner, -np.inf):
        np.testing.assert_array_equal(layer.forward(lines), np.full(length, winner))
        np.testing.assert_array_equal(layer.backward(lines, np.ones(length)), np.eye(length))


def test_two_by_two_pooling_at_every_width(isa, dtype):
    for width in range(2, 68):
        check("SpatialMaxPooling", (3, 4 + width % 3, width), dtype, kw=2, kh=2, dw=2, dh=2)


@pytest.mark.parametrize("kernel", [2, 3])
@pytest.mark.parametrize("special", [np.nan, np.inf])
def test_max_pooling_finds_nan_and_infinity_anywhere_in_a_window(isa, kernel, special):
    layer = nn.SpatialMaxPooling(kernel, kernel, kernel, kernel)
    places = np.eye(kernel**2).reshape(-1, kernel, kernel)
    x = np.where(places, special, -np.inf)
    np.testing.assert_array_equal(layer.forward(x).ravel(), np.full(kernel**2, special))
    np.testing.assert_array_equal(layer.backward(x, np.ones((kernel**2, 1, 1))), places)


def test_a_window_of_minus_infinity_gives_its_gradient_to_the_image_not_the_padding():
    layer, x = nn.SpatialMaxPooling(3, 3, 2, 2, 1, 1), np.full((1, 2, 2), -np.inf)
    assert layer.forward(x).tolist() == [[[-np.inf]]]
    assert layer.backward(x, [[[5]]]).tolist() == [[[5, 0], [0, 0]]]


LARGE = {
    "bands and slices": ((1, 14, 75, 70), 14, 3, 3, 1, 1),
    "strided bands": ((2, 13, 131, 67), 13, 2, 4, 2, 1),
    "deep": ((3, 130, 5, 5), 130, 7, 3, 1, 1),
    "many filters": ((2, 2, 9, 9), 2, 270, 2, 1, 0),
    "a short last run of samples": ((131, 3, 12, 12), 3, 7, 5, 1, 0),
    "one window": ((601, 2, 3, 3), 2, 5, 3, 1, 0),
}


@pytest.mark.parametrize("case", LARGE)
def test_convolutions_that_are_cut_into_pieces(use_threads, dtype, case):
    shape, inputs, outputs, kernel, stride, pad = LARGE[case]
    use_threads(3)
    sizes = {"n_input_plane": inputs, "n_output_plane": outputs, "kernel_w": kernel, "kernel_h": kernel}
    check("SpatialConvolution", shape, dtype, **sizes, stride_w=stride, stride_h=stride, pad_w=pad, pad_h=pad)


LAYERS = {
    "convolution": (lambda: nn.SpatialConvolution(6, 12, 5, 5), (37, 6, 12, 12)),
    "one large image": (lambda: nn.SpatialConvolution(8, 6, 3, 3, 1, 2, -1, -1, 2), (1, 8, 90, 50)),
    "small images": (lambda: nn.SpatialConvolution(40, 9, 3, 3), (50, 40, 7, 7)),
    "full convolution": (lambda: nn.SpatialFullConvolution(16, 5, 4, 4, 2, 2, 1, 1), (37, 16, 7, 7)),
    "tall full convolution": (lambda: nn.SpatialFullConvolution(9, 4, 1, 5), (37, 9, 7, 7)),
    "temporal convolution": (lambda: nn.TemporalConvolution(20, 9, 3), (37, 30, 20)),
    "halving": (lambda: nn.SpatialMaxPooling(2, 2, 2, 2), (37, 6, 24, 24)),
    "max pooling": (lambda: nn.SpatialMaxPooling(3, 3, 2, 2, 1, 1), (37, 6, 24, 24)),
    "average pooling": (lambda: nn.SpatialAveragePooling(3, 3, 2, 2, 1, 1), (37, 6, 24, 24)),
}


def run(layer, x):
    layer.zero_grad_parameters()
    y = layer.forward(x).clone()
    grad_output = y if x.is_contiguous() else bl.from_numpy(np.asfortranarray(y))
    return [y, layer.backward(x, grad_output).clone(), *(g.clone() for g in layer.parameter_tensors()[1])]


@pytest.mark.parametrize("name", LAYERS)
def test_bits_depend_on_neither_threads_nor_batch(isa, use_threads, name):
    make, shape = LAYERS[name]
    layer, x = make(), bl.Tensor(*shape).randn()
    use_threads(1)
    expected = run(layer, x)
    for threads in 2, 5:
        use_threads(threads)
        assert all(map(bl.Tensor.equal, run(layer, x), expected))
    for sample in 0, shape[0] // 2, shape[0] - 1:
        assert all(map(bl.Tensor.equal, run(layer, x[sample]), [each[sample] for each in expected[:2]]))


@pytest.mark.parametrize("name", LAYERS)
def test_strided_and_empty_batches(name):
    make, shape = LAYERS[name]
    layer, x = make(), bl.Tensor(*shape).randn()
    expected = run(layer, x)
    for result, right in zip(run(layer, bl.from_numpy(np.asfortranarray(x))), expected, strict=True):
        np.testing.assert_allclose(result, right, rtol=1e-6)
    y, grad_input, *gradients = run(layer, x[:0])
    assert (y.shape, grad_input.shape) == ((0, *expected[0].shape[1:]), (0, *shape[1:]))
    assert not any(np.any(gradient.numpy()) for gradient in gradients)
