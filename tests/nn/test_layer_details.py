"""What is particular to one layer: extreme values, accuracy and refusals."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import bigdl_lite as bl
from bigdl_lite import _ops, nn

INF, NAN = math.inf, math.nan


def test_sigmoid_is_within_3_ulp(isa, dtype):
    if np.finfo(np.longdouble).nmant <= np.finfo(dtype).nmant:
        pytest.skip("no wider type to compare with")
    generator, reach = np.random.default_rng(0), -np.log(np.finfo(dtype).smallest_subnormal)
    x = np.concatenate([generator.uniform(-limit, limit, 100_000) for limit in (1, 20, reach)]).astype(dtype)
    exact = 1 / (1 + np.exp(-x.astype(np.longdouble)))
    assert np.max(abs(nn.Sigmoid(dtype).forward(x) - exact) / np.spacing(exact.astype(dtype))) <= 3


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        (nn.ReLU, [0, INF, NAN]),
        (nn.LeakyReLU, [-INF, INF, NAN]),
        (nn.Sigmoid, [0, 1, NAN]),
        (nn.Tanh, [-1, 1, NAN]),
    ],
)
def test_activations_of_special_values(isa, dtype, kind, expected):
    assert_array_equal(kind(dtype=dtype).forward([-INF, INF, NAN]), expected)


def test_log_softmax_neither_overflows_nor_mixes_rows(isa, dtype):
    x = [[100, 0], [-INF, 5], [NAN, 0], [-1e30, -1e30]]
    expected = [[0, -100], [-INF, 0], [NAN, NAN], [-math.log(2)] * 2]
    assert_allclose(nn.LogSoftMax(dtype).forward(x), expected, rtol=1e-6, atol=1e-40)


@pytest.mark.parametrize(
    ("shape", "axis"),
    [
        *(((3, length), 1) for length in (1, 2, 10, 16, 17, 100)),
        ((2, 3, 4), 0),
        ((2, 3, 1, 1), 1),
        ((2, 3, 9, 15), 1),
        ((100_000,), 0),
        ((100_000, 1, 2), 0),
    ],
)
def test_softmax_normalises_bigdls_axis(isa, dtype, shape, axis):
    x, gradient = np.random.default_rng(0).normal(size=(2, *shape)).astype(dtype)
    y = np.exp(x.astype(np.longdouble))
    y /= np.apply_along_axis(np.sum, axis, y, keepdims=True)  # pairwise, as a long double may be a double
    layer, tolerance = nn.SoftMax(dtype=dtype), 16 * np.finfo(dtype).eps
    assert_allclose(layer.forward(x), y, rtol=tolerance)
    expected = y * (gradient - (gradient * y).sum(axis, keepdims=True))
    assert_allclose(layer.backward(x, gradient), expected, atol=tolerance * float(y.max()))


@pytest.mark.parametrize("dimension", [-1, 2, 0.5, NAN, INF])
def test_the_softmax_op_checks_its_dimension(dimension):
    with pytest.raises(ValueError, match="has no dimension"):
        _ops.softmax(bl.Tensor(2, 3), bl.Tensor(2, 3), dimension)


def test_dropout_keeps_its_share_and_the_mean(isa):
    layer, x = nn.Dropout(0.75), np.ones(100_000, np.float32)
    y = layer.forward(x)
    assert set(y) == {0, 4} and y.mean() == pytest.approx(1, abs=0.03)
    assert_array_equal(layer.evaluate().backward(x, x), y)  # the mode of the last forward counts
    assert_array_equal(layer.forward(x), x)
    assert not layer.training().set_p(1).forward(x).any()
    assert_array_equal(layer.set_p(0).forward(x), x)


def test_batch_normalization_keeps_its_digits_beside_a_large_mean(isa):
    x = (10_000 + np.random.default_rng(0).normal(size=(4096, 2))).astype(np.float32)
    layer = nn.BatchNormalization(2, momentum=1, affine=False)
    assert_allclose(layer.forward(x).std(0), 1, rtol=1e-4)
    assert_allclose(layer.running_var, x.astype(float).var(0, ddof=1), rtol=1e-5)


def test_batch_normalization_of_a_last_batch_of_one():
    layer = nn.BatchNormalization(2, momentum=0.5, init_bias=[3, 4])
    assert layer.forward([[2, 6]]).tolist() == [[3, 4]]
    assert (layer.running_mean.tolist(), layer.running_var.tolist()) == ([1, 3], [1, 1])


def test_batch_normalization_takes_given_values():
    layer = nn.BatchNormalization(2, 0, init_weight=[2, 3], init_bias=[1, 0], init_grad_bias=[5, 6])
    layer.set_running_mean([1, 2]).set_running_std([4, 16]).evaluate()
    assert layer.forward([5, 10]).tolist() == [5, 6]
    assert layer.set_name("norm").parameters()["norm"]["runningVar"].tolist() == [4, 16]
    assert layer.grad_bias.tolist() == [0, 0]


@pytest.mark.parametrize("kind", [nn.BatchNormalization, nn.SpatialBatchNormalization])
def test_batch_normalization_never_redraws_given_values(kind):
    layer = kind(2, init_bias=np.array([5.0, 6])).set_init_method(nn.ConstInitMethod(3), nn.Ones())
    assert (layer.weight.tolist(), layer.bias.tolist()) == ([3, 3], [5, 6])
    layer = kind(2, init_weight=[7, 8]).reset().set_init_method(nn.Xavier(), nn.Ones())
    assert (layer.weight.tolist(), layer.bias.tolist()) == ([7, 8], [1, 1])


def test_a_sequential_converts_arrays_to_its_own_dtype():
    model = nn.Sequential(np.float64).add(nn.Reshape([2])).add(nn.MulConstant(2, dtype=np.float64))
    assert model.forward([0.1, 0.2]).tolist() == [0.2, 0.4]


def test_a_shape_that_float32_may_have_rounded_is_refused():
    shape = nn.Input()
    with pytest.raises(ValueError, match="integer Tensor"):
        nn.Model(shape, nn.TruncatedNormal()(shape)).forward([2**24 + 1])


@pytest.mark.parametrize("kind", [nn.ClassNLLCriterion, nn.CrossEntropyCriterion, nn.BCECriterion])
def test_a_flag_in_the_place_of_a_criterions_weights_is_refused(kind):
    with pytest.raises(TypeError, match="weights must be an array"):
        kind(False)


def test_one_score_a_sample_names_no_class():
    with pytest.raises(ValueError, match="one score a sample"):
        nn.Linear(2, 1).predict_class(np.ones((3, 2)))


def test_channels_last_is_channels_first_transposed():
    x = np.random.default_rng(0).normal(size=(2, 3, 3, 3))
    first, last = (nn.SpatialBatchNormalization(3, affine=False, data_format=f) for f in ("NCHW", "NHWC"))
    assert_allclose(last.forward(np.moveaxis(x, 1, 3)), np.moveaxis(first.forward(x), 1, 3), atol=1e-6)


def test_view_layers_share_a_tensors_memory():
    x = bl.Tensor(2, 1, 6)
    for layer in nn.Reshape([6]), nn.View([6]), nn.InferReshape([-1]), nn.Squeeze(2), nn.Select(1, 1):
        assert np.shares_memory(layer.forward(x), x)


def test_a_reshape_does_not_overwrite_its_output_when_it_comes_back():
    layer = nn.Reshape([2, 2], False)
    y = layer.forward(bl.Tensor([[1, 2], [3, 4]]).t())
    assert layer.forward(y.t()).tolist() == [[1, 2], [3, 4]]
    assert y.tolist() == [[1, 3], [2, 4]]


def test_squeeze_without_a_dimension():
    assert nn.Squeeze(None).forward(np.zeros((1, 2, 1))).shape == (2,)
    assert nn.Squeeze(None, 2).forward(np.zeros((1, 2, 1))).shape == (1, 2)


def test_regularisers_add_their_slopes(isa, dtype):
    weight, gradient = bl.Tensor([-2, 0, 4], dtype=dtype), bl.Tensor([1, 1, 1], dtype=dtype)
    nn.L1L2Regularizer(0.5, 0.25).accumulate(weight, gradient, 2)
    assert gradient.tolist() == [-1, 1, 4]
    assert nn.L1Regularizer(0.5) == nn.L1L2Regularizer(0.5, 0) != nn.L2Regularizer(0.5)


@pytest.mark.parametrize(
    ("layer", "shapes", "message"),
    [
        (nn.Reshape([2]), (2, 3), r"^Reshape\(\[2\]\): cannot give shape \(2, 3\) the shape \(2, 2\)"),
        (nn.View([4]), (2, 3), "cannot arrange 6 elements"),
        (nn.View([4, -1]), (2, 3), "cannot arrange 6 elements"),
        (nn.InferReshape([-1, 0]), (6,), "no dimension of the input to copy"),
        (nn.Squeeze(3), (2, 1), "dimension 3 is out of range"),
        (nn.Select(2, -4), (2, 3), "index -4 is out of range: there are 3"),
        (nn.SelectTable(3), [(2,), (2,)], "index 3 is out of range: there are 2"),
        (nn.JoinTable(1, 0), [(2, 3), (3, 2)], r"cannot join shapes \(2, 3\) and \(3, 2\)"),
        (nn.JoinTable(2, 0), [(2, 3), (2,)], "cannot join shapes"),
        (nn.CAddTable(), [(2, 3), (2,)], "neither pair nor broadcast"),
        (nn.CSubTable(), [(2,)] * 3, "a list of 2"),
        (nn.CMul([4]), (2, 3), r"shape \(4,\) neither"),
        (nn.CAdd([2, 3]), (3,), r"shape \(2, 3\) neither"),
        (nn.LogSoftMax(), (2, 3, 4), r"expected shape \(C,\) or \(N, C\)"),
        (nn.SoftMax(), (1, 1, 1, 1, 2), "expected shape"),
        (nn.BatchNormalization(3), (2, 4), r"expected shape \(N, 3\)"),
        (nn.BatchNormalization(3), (3,), "in evaluation mode one sample"),
        (nn.SpatialBatchNormalization(3), (2, 4, 3, 3), r"expected shape \(N, 3, H, W\)"),
        (nn.ConcatTable(), (2,), "holds no modules"),
        (nn.ParallelTable().add(nn.Tanh()), [(2,), (2,)], "a table of 1 entries"),
        (nn.Concat(1).add(nn.Identity()), [(2,), (2,)], "a module gave a table"),
        (nn.Concat(1).add(nn.Tanh()).add(nn.View([5])), (2,), r"^Concat\(1\)\[1\] > View\(\[5\]\)"),
    ],
)
def test_input_that_does_not_fit_is_explained(layer, shapes, message):
    with pytest.raises(ValueError, match=message):
        layer.forward([np.zeros(shape) for shape in shapes] if isinstance(shapes, list) else np.zeros(shapes))


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: nn.Select(0, 1), ValueError, "counts from 1"),
        (lambda: nn.Concat(0), ValueError, "counts from 1"),
        (lambda: nn.Reshape(6), TypeError, "a list of integers"),
        (lambda: nn.Reshape([-1, 2]), ValueError, "at least 1"),
        (lambda: nn.View([-1, -1]), ValueError, "only one"),
        (lambda: nn.View([0]), ValueError, "positive or -1"),
        (lambda: nn.CMul([1] * 9), ValueError, "from 1 to 8"),
        (lambda: nn.CMul([2], 0.1), TypeError, "must be a regulariser"),
        (lambda: nn.Dropout(1.5), ValueError, "from 0 to 1"),
        (lambda: nn.SoftMax(2), NotImplementedError, "pos=1"),
        (lambda: nn.BatchNormalization(2, init_weight=[1]), ValueError, r"shape \(2,\)"),
        (lambda: nn.BatchNormalization(1, affine=False, init_bias=[1]), ValueError, "needs affine"),
        (lambda: nn.SpatialBatchNormalization(2, data_format="CHW"), ValueError, "NCHW"),
    ],
)
def test_bad_arguments_are_refused(make, error, message):
    with pytest.raises(error, match=message):
        make()
