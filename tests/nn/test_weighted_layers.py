"""The options of Linear, the convolutions and pooling, and what they and their ops refuse."""

import numpy as np
import pytest

import bigdl_lite as bl
from bigdl_lite import _ops, nn
from bigdl_lite.optim._step import accumulate_gradients

WEIGHTED = {
    "Linear": (lambda **options: nn.Linear(4, 3, **options), (2, 4)),
    "SpatialConvolution": (lambda **options: nn.SpatialConvolution(2, 3, 2, 2, **options), (2, 2, 3, 3)),
    "TemporalConvolution": (lambda **options: nn.TemporalConvolution(2, 3, 2, **options), (2, 4, 2)),
}


@pytest.mark.parametrize("rows", [1, 4, 5, 70])
@pytest.mark.parametrize("outputs", [1, 3, 67])
@pytest.mark.parametrize("inputs", [1, 300])
def test_linear_adds_its_bias_once_on_every_path(isa, dtype, rows, inputs, outputs):
    rng = np.random.default_rng(0)
    x, weight, bias = (rng.integers(-3, 4, shape) for shape in [(rows, inputs), (outputs, inputs), outputs])
    layer = nn.Linear(inputs, outputs, init_weight=weight, init_bias=bias, dtype=dtype)
    np.testing.assert_array_equal(layer.forward(x), x @ weight.T + bias)


def test_a_row_of_linear_has_the_same_bits_in_any_batch_above_four(isa):
    layer, x = nn.Linear(300, 70), bl.Tensor(100, 300).randn().numpy()
    np.testing.assert_array_equal(layer.forward(x[31:36]), layer.forward(x)[31:36])


@pytest.mark.parametrize("name", WEIGHTED)
def test_a_given_weight_is_copied_and_never_drawn(name):
    make = WEIGHTED[name][0]
    drawn = make().set_seed(1).reset().get_weights()[0]
    given = np.ones_like(drawn)
    bl.manual_seed(1, "bigdl")
    layer = make(init_weight=given, init_grad_weight=given)
    given.fill(7)
    np.testing.assert_array_equal(layer.bias, drawn.ravel()[:3])
    assert not np.any(layer.grad_weight.numpy())
    weight, bias = layer.set_init_method(nn.Zeros(), nn.Zeros()).get_weights()
    assert np.all(weight == 1)
    assert np.all(bias == 0)


def test_a_grouped_weight_may_be_given_without_its_group_dimension():
    weight = np.arange(24).reshape(4, 3, 1, 2)
    layer = nn.SpatialConvolution(6, 4, 2, 1, n_group=2, init_weight=weight)
    np.testing.assert_array_equal(layer.weight, weight.reshape(2, 2, 3, 1, 2))


@pytest.mark.parametrize("name", WEIGHTED)
def test_a_first_layer_skips_its_input_gradient(name):
    make, shape = WEIGHTED[name]
    layer, x = make(), bl.Tensor(*shape).randn()
    y = layer.forward(x)
    accumulate_gradients(layer, x, y)
    assert layer.grad_input.n_element() == 0
    once = [gradient.clone() for gradient in layer.parameter_tensors()[1]]
    layer.zero_grad_parameters()
    layer.backward(x, y)
    assert all(map(bl.Tensor.equal, layer.parameter_tensors()[1], once))


@pytest.mark.parametrize("name", ["SpatialConvolution", "TemporalConvolution"])
def test_without_propagate_back_only_the_parameters_get_a_gradient(name):
    make, shape = WEIGHTED[name]
    layer, x = make(propagate_back=False), np.ones(shape)
    np.testing.assert_array_equal(layer.backward(x, np.ones_like(layer.forward(x))), np.zeros(shape))
    assert layer.grad_weight.min() > 0


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: nn.Linear(0, 2), ValueError, "input_size must be at least 1"),
        (lambda: nn.Linear(2, 2.5), TypeError, "output_size must be an integer"),
        (lambda: nn.Linear(2, 3, init_weight=np.ones((2, 3))), ValueError, r"\(3, 2\), not \(2, 3\)"),
        (lambda: nn.Linear(2, 3, False, init_bias=[1, 2, 3]), ValueError, "without a bias"),
        (lambda: nn.Linear(2, 3, wRegularizer=0.1), TypeError, "must be a regulariser"),
        (lambda: nn.SpatialConvolution(3, 4, 1, 1, n_group=2), ValueError, "must divide"),
        (lambda: nn.SpatialConvolution(1, 1, 1, 1, 0), ValueError, "stride_w must be at least 1"),
        (lambda: nn.SpatialConvolution(1, 1, 1, 1, pad_w=-1), ValueError, "SAME padding needs every"),
        (lambda: nn.SpatialConvolution(1, 1, 1, 1, pad_h=-2), ValueError, "pad_h must be at least -1"),
        (lambda: nn.SpatialConvolution(1, 1, 1, 1, data_format="HWCN"), ValueError, "NHWC"),
        (lambda: nn.SpatialFullConvolution(1, 1, 2, 2, adj_w=1), ValueError, "less than dw and dh"),
        (lambda: nn.SpatialFullConvolution(1, 1, 2, 2, pad_w=-1), ValueError, "pad_w must be at least 0"),
        (lambda: nn.SpatialMaxPooling(3, 3, 1, 1, pad_w=2), ValueError, "at most half"),
        (lambda: nn.SpatialMaxPooling(2, 2, 2, 2, format="chw"), ValueError, "must be 'NCHW'"),
        (lambda: nn.SpatialAveragePooling(0, 0), ValueError, "kw must be at least 1"),
        (lambda: nn.TemporalMaxPooling(2, 0), ValueError, "d_w must be at least 1"),
    ],
)
def test_bad_arguments(make, error, message):
    with pytest.raises(error, match=message):
        make()


@pytest.mark.parametrize(
    ("layer", "shape", "message"),
    [
        (nn.Linear(4, 2), (3, 5), r"Linear\(4, 2\): expected shape \(4,\) or \(N, 4\).*\(3, 5\)"),
        (nn.Linear(4, 2), (2, 3, 4), r"expected shape \(4,\) or \(N, 4\)"),
        (nn.SpatialConvolution(3, 2, 2, 2), (1, 8, 8, 3), r"expected shape \(3, H, W\) or \(N, 3, H, W\)"),
        (nn.SpatialConvolution(1, 2, 5, 5, 1, 1, 1, 1), (1, 2, 9), "size 5 doesn't fit in a size of 2 with"),
        (nn.SpatialConvolution(1, 2, 1, 1, 2**40), (1, 2, 2), "stride must be a whole number from 1 to"),
        (nn.SpatialFullConvolution(1, 1, 2, 2, 1, 1, 1, 1), (1, 1, 4), "too small"),
        (nn.TemporalConvolution(3, 2, 2), (5, 4), r"expected shape \(T, 3\) or \(N, T, 3\)"),
        (nn.SpatialMaxPooling(2, 2, 2, 2), (4, 4), r"expected shape \(C, H, W\)"),
        (nn.SpatialAveragePooling(0, 0, global_pooling=True), (1, 0, 3), "doesn't fit"),
        (nn.TemporalMaxPooling(3), (2, 5), "size 3 doesn't fit in a size of 2"),
    ],
)
def test_bad_inputs(layer, shape, message):
    with pytest.raises(ValueError, match=message):
        layer.forward(np.ones(shape))
    with pytest.raises(ValueError, match=r"expected (shape|a table)"):
        layer.forward([np.ones(shape)] * 3)


IMAGE, MAPS, WEIGHT, WINDOWS = (2, 4, 5, 6), (2, 6, 2, 3), (2, 3, 2, 3, 2), (3, 2, 0, 0, 2, 2, 0, 0)
POOLED = (2, 4, 2, 3)
CALLS = {
    "linear": ([(2, 3), (2, 4), (3, 4), (3,)], ()),
    "convolve": ([MAPS, IMAGE, WEIGHT, (6,)], WINDOWS),
    "convolve_transposed": ([IMAGE, MAPS, WEIGHT, (4,)], WINDOWS),
    "convolve_input_gradient": ([IMAGE, MAPS, WEIGHT], WINDOWS),
    "convolve_panels": ([MAPS, IMAGE, (2, 1, 3, 2, 2, 16), (6,), MAPS], (*WINDOWS, 0, 1)),
    "convolve_channels": ([POOLED, IMAGE, (3, 2, 4), (4,), POOLED], (*WINDOWS, 0, 1)),
    "convolve_weight_gradient": ([WEIGHT, IMAGE, MAPS], (*WINDOWS, 1)),
    "max_pool": ([POOLED, IMAGE], WINDOWS),
    "max_pool_backward": ([IMAGE, IMAGE, POOLED], WINDOWS),
    "average_pool": ([POOLED, IMAGE], (*WINDOWS, 1, 1)),
    "average_pool_backward": ([IMAGE, POOLED], (*WINDOWS, 1, 1)),
}


def spoiled(shapes, scalars):
    """The call with one size, one rank or one of the windows' numbers wrong."""
    for i, shape in enumerate(shapes):
        wrong = [(*shape[:d], size + 5, *shape[d + 1 :]) for d, size in enumerate(shape)]
        for other in [*wrong, shape[1:], (1, *shape)]:
            yield [*shapes[:i], other, *shapes[i + 1 :]], scalars
    for i in range(len(scalars[:8])):
        for number in -1, 0.5, 9, 2**24, 1e300, np.nan:
            yield shapes, (*scalars[:i], number, *scalars[i + 1 :])


@pytest.mark.parametrize("name", CALLS)
def test_ops_refuse_operands_that_do_not_fit_and_change_nothing(name):
    op = getattr(_ops, name)
    shapes, scalars = CALLS[name]
    op(*(bl.Tensor(*shape) for shape in shapes), *scalars)
    for wrong_shapes, wrong_scalars in spoiled(shapes, scalars):
        operands = [bl.Tensor(np.ones(shape, "float32")) for shape in wrong_shapes]
        with pytest.raises(ValueError, match=f"^{name}: "):
            op(*operands, *wrong_scalars)
        assert operands[0].min() == operands[0].max() == 1
