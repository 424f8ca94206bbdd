"""Each function's values against NumPy, and the Tensor's comparisons."""

import contextlib
import math
import operator
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import bigdl_lite as bl
from bigdl_lite import Tensor, _ops
from bigdl_lite import functional as F

SPECIAL = [0.0, -0.0, 0.5, -0.5, 1, -1, 2.5, -2.5, 1e-40, -1e-40, 2**23 - 0.5, 0.5 - 2**23, 2**23 + 1]
SPECIAL += [2**52 - 0.5, 0.5 - 2**52, -(2**52) - 1, 1e30, np.inf, -np.inf, np.nan]
COMPARISONS = [operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne]


@pytest.fixture(autouse=True)
def numpy_is_quiet():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        yield


def draw(shape, dtype="float64"):
    return np.asarray(np.random.default_rng(0).normal(size=shape), dtype)


def assert_same(tensor, expected):
    assert isinstance(tensor, Tensor)
    assert_array_equal(tensor.numpy(), np.asarray(expected), strict=True)


def assert_close(tensor, expected):
    tolerance = 30 * np.finfo(tensor.dtype).eps
    assert_allclose(tensor.numpy(), np.asarray(expected), rtol=tolerance, atol=tolerance, strict=True)


# ---- Element by element ----

UNARY = {name: getattr(np, name) for name in ("abs", "exp", "log", "sqrt", "tanh", "sin", "cos")}
UNARY["sigmoid"] = lambda x: 1 / (1 + np.exp(-x))
UNARY["erf"] = lambda x: np.vectorize(math.erf, [x.dtype])(x)


@pytest.mark.parametrize("name", UNARY)
def test_functions_of_one_element(name, dtype):
    for x in np.array(SPECIAL, dtype), draw((5, 7), dtype).T, draw((), dtype), draw((0, 3), dtype):
        before = x.copy()
        assert_close(getattr(F, name)(bl.from_numpy(x)), np.asarray(UNARY[name](x), dtype))
        assert_array_equal(x, before)


@pytest.mark.parametrize("name", ["floor", "sign"])
def test_floor_and_sign_are_exact(name, isa, dtype):
    x = np.array([*SPECIAL, *np.arange(-9, 9, 0.25), *np.nextafter(np.ones(2, dtype), [0, 2])], dtype)
    result, expected = getattr(F, name)(Tensor(x)), getattr(np, name)(x)
    assert_same(result, expected)
    assert_array_equal(np.signbit(result.numpy())[x == x], np.signbit(expected)[x == x])


def test_choices_treat_nan_as_numpy_does(isa, dtype):
    c = np.array(SPECIAL, dtype)
    a, b = c[:, None, None], c[:, None]
    x, y, z = map(Tensor, (a, b, c))
    assert_same(F.maximum(y, z), np.maximum(b, c))
    assert_same(F.minimum(y, z), np.minimum(b, c))
    assert_same(F.clip(x, y, z), np.minimum(np.maximum(a, b), c))
    assert_same(F.where(x, y, z), np.where(a, b, c))
    for compare in COMPARISONS:
        assert_same(compare(y, z), compare(b, c).astype(dtype))


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32", "int64"])
@pytest.mark.parametrize("shapes", [[(6, 1), (6,)], [(), ()], [(), (2, 3)], [(0, 1), (3,)], [(1, 6), (6,)]])
def test_operands_broadcast_and_never_pair(shapes, dtype):
    a, b = (np.asarray(draw(shape) * 3, dtype) for shape in shapes)
    x, y = Tensor(a), Tensor(b)
    assert_same(F.maximum(x, y), np.maximum(a, b))
    assert_same(F.minimum(x, y), np.minimum(a, b))
    assert_same(F.clip(x, y, 1), np.minimum(np.maximum(a, b), np.ones((), dtype)))
    assert_same(F.where(x > 0, y, x), np.where(a > 0, b, a))
    for compare in COMPARISONS:
        assert_same(compare(x, y), np.asarray(compare(a, b), dtype))


@pytest.mark.parametrize(
    "function", [F.maximum, F.minimum, F.clip, lambda a, b: F.where(a, b, 0), operator.eq]
)
def test_equal_counts_that_do_not_broadcast_are_refused(function):
    with pytest.raises(ValueError, match=r"\(2, 3\) and \(3, 2\) do not broadcast"):
        function(Tensor(2, 3), Tensor(3, 2))


def test_numbers_take_the_tensors_type(dtype):
    a = np.array([-1, 0.1, 2], dtype)
    x = Tensor(a)
    assert_same(F.maximum(0, x), np.maximum(0, a))
    assert_same(F.clip(x, 0, 1), a.clip(0, 1))
    assert_same(F.clip(x, max=1), a.clip(None, 1))
    assert_same(F.clip(x, min=0), a.clip(0, None))
    assert_same(F.where(x > 0, 1, -1), np.array([-1, 1, 1], dtype))
    assert_same(x == 0.1, np.array([0, 1, 0], dtype))
    assert_same(operator.lt(0.1, x), np.array([0, 0, 1], dtype))
    assert_same(abs(x), abs(a))
    F.clip(x).zero()
    assert_same(x, a)


def test_a_condition_may_have_any_type():
    x = Tensor([1, 2, 3])
    for condition in (
        Tensor(np.array([1e-300, 0, np.nan])),
        Tensor(np.array([2**40, 0, -1])),
        [True, False, True],
    ):
        assert_same(F.where(condition, x, 0), np.float32([1, 0, 3]))


def test_two_types_are_compared_exactly():
    ids = Tensor(np.array([2**24 + 1, 2, 2**62 + 1]))
    assert_same(ids == Tensor([2**24, 2, 0]), np.int64([0, 1, 0]))
    assert_same(ids == 2**62, np.int64([0, 0, 0]))
    assert_same(ids < 2.5, np.int64([0, 1, 0]))
    assert_same(Tensor([1, 2]) >= np.array([2, 2]), np.float32([0, 1]))


def test_truth_and_hashing():
    a, b = Tensor([1, 2]), Tensor([1, 2])
    assert Tensor([3]) > 2 and not Tensor([3]) < 2
    for ambiguous in a == b, Tensor():
        with pytest.raises(ValueError, match=r"only a Tensor of one element is true or false.*a\.equal\(b\)"):
            bool(ambiguous)
    assert {a: "a", b: "b"}[b] == "b" and b not in {a}
    assert operator.eq(a, None) is False and a != "text"
    with pytest.raises(TypeError):
        operator.lt(a, None)


# ---- Along axes ----


@pytest.mark.parametrize("name", ["sum", "mean", "var", "max", "min"])
@pytest.mark.parametrize("keepdims", [False, True])
def test_reductions(name, keepdims, dtype):
    a = draw((4, 1, 5, 3), dtype).transpose(3, 1, 0, 2)
    for x, axis in [(a, each) for each in (None, 0, 1, -1, (0, 2), (3, 0, 1, 2), ())] + [
        (draw((), dtype), None)
    ]:
        expected = getattr(np, name)(x, axis=axis, keepdims=keepdims)
        assert_close(getattr(F, name)(bl.from_numpy(x), axis=axis, keepdims=keepdims), expected)


def test_reductions_of_nothing():
    x = Tensor(0, 3)
    assert_same(F.sum(x, axis=0), np.zeros(3, "float32"))
    assert_same(F.mean(x), np.float32("nan"))
    assert_same(F.var(x, axis=0), np.full(3, np.nan, "float32"))
    assert F.max(x, axis=1).shape == F.argmax(x, axis=1).shape == F.mean(x, axis=1).shape == (0,)
    for function in F.max, F.min, F.argmax:
        for axis in None, 0:
            with pytest.raises(ValueError, match=r"empty|no elements along axis 0"):
                function(x, axis=axis)


def test_options_of_sums():
    a = draw((4, 3))
    assert_close(F.var(Tensor(a), axis=0, correction=1), a.var(0, ddof=1))
    assert_same(F.var(Tensor(a), axis=0, correction=5), a.var(0, ddof=5))
    assert_same(F.sum(Tensor([2**24, 1]), dtype="float64"), np.float64(2**24 + 1))
    assert_close(F.var(Tensor(np.float32([1e6, 1e6 + 1]))), np.float32(0.25))


@pytest.mark.parametrize("name", ["max", "min", "argmax", "argmin"])
def test_extremes_with_ties_and_nan(name, isa, dtype):
    random = np.random.default_rng(1)
    for shape in (40, 1), (40, 3), (9, 17), (3, 64), (5, 1100), (2, 300, 5):
        ties = random.integers(-40, 40, shape).astype(dtype)
        holes = np.where(random.random(shape) < 2 / max(shape), np.nan, ties).astype(dtype)
        for a in (
            ties,
            holes,
            draw(shape, dtype),
            np.full(shape, np.inf, dtype),
            np.full(shape, -np.inf, dtype),
        ):
            for axis in None, 0, 1:
                assert_same(getattr(F, name)(Tensor(a), axis=axis), getattr(np, name)(a, axis=axis))


def test_threads_share_the_work(use_threads):
    use_threads(3)
    a = draw((301, 1100), "float32")
    order = np.random.default_rng(0).integers(-301, 301, a.shape)
    for axis in 0, 1:
        assert_same(F.max(Tensor(a), axis=axis), a.max(axis))
        assert_same(F.argmax(Tensor(a), axis=axis, keepdims=True), a.argmax(axis, keepdims=True))
        assert_same(F.take(Tensor(a), order[0], axis=axis), a.take(order[0], axis))
        assert_same(F.take_along_axis(Tensor(a), order, axis=axis), np.take_along_axis(a, order, axis))


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_softmax(axis, dtype):
    a = draw((3, 4, 5), dtype).T
    expected = np.exp(a) / np.exp(a).sum(axis, keepdims=True)
    assert_close(F.softmax(bl.from_numpy(a), axis=axis), expected)
    assert_close(F.log_softmax(bl.from_numpy(a), axis=axis), np.log(expected))


@pytest.mark.parametrize("first", [(4,), (3, 4), (0, 4), (2, 3, 4), (5, 1, 3, 4), (2, 1, 2, 3, 4)])
@pytest.mark.parametrize("second", [(4,), (4, 6), (2, 4, 6), (1, 4, 0), (5, 1, 4, 1)])
@pytest.mark.parametrize("inner", [4, 0])
def test_matmul(first, second, inner, dtype):
    a, b = (
        draw([inner if size == 4 else size for size in shape[::-1]], dtype).T for shape in (first, second)
    )
    assert_close(F.matmul(bl.from_numpy(a), bl.from_numpy(b)), a @ b)


# ---- Shapes and indices ----


def test_views():
    a = draw((2, 3, 4))
    x = bl.from_numpy(a)
    for view, expected in [
        (F.reshape(x, (4, -1)), a.reshape(4, 6)),
        (F.permute_dims(x, (2, 0, -2)), a.transpose(2, 0, 1)),
        (F.expand_dims(x), a[None]),
        (F.expand_dims(x, axis=-1), a[..., None]),
    ]:
        assert_same(view, expected)
        assert np.shares_memory(view.numpy(), a)
    assert_same(F.reshape(x.transpose(0, 2), (-1,)), a.T.ravel())
    assert not np.shares_memory(F.reshape(x, (24,), copy=True).numpy(), a)
    assert F.reshape(Tensor([5]), ()).shape == F.permute_dims(Tensor(5.0), ()).shape == ()


def test_joins():
    a, b = draw((2, 3)), draw((3, 2)).T
    x, y = Tensor(a), bl.from_numpy(b)
    for axis in 0, -1, None:
        assert_same(F.concat([x, y, x], axis=axis), np.concatenate([a, b, a], axis))
    for axis in 0, 1, -1:
        assert_same(F.stack((x, y), axis=axis), np.stack([a, b], axis))
    assert_same(F.concat([x[:0], x]), a)
    assert_same(F.stack([F.sum(x), F.max(x)]), [F.sum(x).item(), a.max()])


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32", "int64"])
@pytest.mark.parametrize("index_type", ["float32", "int32", "int64"])
def test_indices(dtype, index_type):
    a = np.arange(60, dtype=dtype).reshape(5, 4, 3).T
    x, random = bl.from_numpy(a), np.random.default_rng(0)
    for shape in (7,), (), (2, 3), (0,):
        at = random.integers(-3, 3, shape)
        for axis in None, 0, 1, -1:
            assert_same(F.take(x, Tensor(at, dtype=index_type), axis=axis), a.take(at, axis))
    for part, shape in (a, (3, 6, 5)), (a, (1, 2, 5)), (a, (3, 1, 1)), (a[:1], (2, 2, 5)), (a, (3, 0, 5)):
        at = random.integers(-4, 4, shape)
        taken = F.take_along_axis(bl.from_numpy(part), Tensor(at, dtype=index_type), axis=1)
        assert_same(taken, np.take_along_axis(part, at, 1))


def test_slices_of_every_short_width(dtype):
    for width in range(1, 12):
        a = draw((5, width), dtype)
        assert_same(F.take(Tensor(a), [4, 0, -2], axis=0), a[[4, 0, -2]])


@pytest.mark.parametrize("name", ["max_along", "argmin", "take_along", "add_along"])
def test_ops_stay_within_operands_that_only_a_damaged_file_would_give(name):
    random, successes = np.random.default_rng(0), 0
    for _ in range(1500):
        shapes = [random.choice([0, 1, 1, 1, 3, 3, 3], random.choice([0, 2, 2, 2, 2, 3])) for _ in range(3)]
        types = ["int64" if name == "argmin" else "float32", "float32", random.choice(["float32", "int64"])]
        memories = [np.full(each.prod() + 16, 77, kind) for each, kind in zip(shapes, types, strict=True)]
        views = [memory[8:-8].reshape(shape) for memory, shape in zip(memories, shapes, strict=True)]
        for view in views:
            view[...] = random.choice([0, 0, 0, -1, 2, 3, -4])
        operands = map(bl.from_numpy, views if name in ("take_along", "add_along") else views[:2])
        with contextlib.suppress(ValueError):
            getattr(_ops, name)(*operands, random.choice([0, 0, 1, 1, 2, -1, 0.5, np.nan]))
            successes += 1
        assert (memories[0][:8] == 77).all() and (memories[0][-8:] == 77).all() and (views[0] < 70).all()
    assert successes > 20


def test_new_tensors():
    assert_same(F.zeros(3), np.zeros(3, "float32"))
    assert_same(F.ones((2, 0), dtype="float64"), np.ones((2, 0)))
    assert_same(F.ones((), dtype=np.int32, device="cpu"), np.int32(1))
    assert_same(F.arange(3), np.int64([0, 1, 2]))
    assert_same(F.arange(1_100_003), np.arange(1_100_003))
    assert_same(F.arange(7, -3_300_000, -3, dtype="float64"), np.arange(7.0, -3_300_000, -3))
    assert_same(F.arange(5, 0, -2, dtype="float64"), [5.0, 3.0, 1.0])
    assert_same(F.arange(0, 1000, 0.1), np.float32(np.arange(10_000) / 10))
    x = Tensor([1.7, -1.7])
    assert_same(F.astype(x, "int64"), np.int64([1, -1]))
    assert F.astype(x, "float32", copy=False) is x
    for copy in F.astype(x, "float32"), F.stop_gradient(x):
        assert copy.equal(x) and not np.shares_memory(copy.numpy(), x.numpy())


X = Tensor(2, 3)
REFUSALS = [
    (lambda: F.exp(np.ones(2)), TypeError, "expected a Tensor, but got ndarray"),
    (lambda: F.sum(1.5), TypeError, "expected a Tensor, but got float"),
    (lambda: F.sin(F.arange(3)), TypeError, "needs float32 or float64, not int64"),
    (lambda: F.maximum(X, None), TypeError, "expected a Tensor or a number, but got NoneType"),
    (lambda: F.maximum(X, F.astype(X, "float64")), TypeError, "one type"),
    (lambda: F.sum(X, axis=2), IndexError, r"axis 2 is out of range for shape \(2, 3\)"),
    (lambda: F.max(X, axis=(1, -1)), ValueError, "names an axis twice"),
    (lambda: F.softmax(X, axis=0.5), TypeError, "integer"),
    (lambda: F.matmul(X, X), ValueError, "cannot multiply matrices"),
    (lambda: F.reshape(X.t(), (4,)), ValueError, r"cannot view shape \(3, 2\) as \(4,\)"),
    (lambda: F.reshape(X.t(), (6,), copy=False), ValueError, "strides"),
    (lambda: F.permute_dims(X, (0, 0)), ValueError, "each axis"),
    (lambda: F.permute_dims(X, (1, 0, 2)), ValueError, "each axis"),
    (lambda: F.expand_dims(X, axis=3), IndexError, "axis 3 is out of range"),
    (lambda: F.concat([]), ValueError, "at least one"),
    (lambda: F.concat([X, X.t()]), ValueError, "only axis 0 may differ"),
    (lambda: F.concat([X, F.astype(X, "int32")]), TypeError, "one type"),
    (lambda: F.stack([X, X[:1]]), ValueError, "cannot stack"),
    (lambda: F.take(X, [0, 3], axis=1), ValueError, "size 3 has no index 3, which is at position 1"),
    (lambda: F.take(X, [-4], axis=1), ValueError, "no index -4"),
    (lambda: F.take(X, [-0.5], axis=1), ValueError, "no index -0.5"),
    (lambda: F.take(X, Tensor([np.nan])), ValueError, "no index nan"),
    (lambda: F.take(X, [True, False], axis=0), TypeError, "not a mask"),
    (lambda: F.take(X[:0], [0], axis=0), ValueError, "size 0 has no index"),
    (lambda: F.take(F.zeros(1).expand(2**25), Tensor([2**24])), ValueError, "float32 rounds"),
    (lambda: F.take_along_axis(X, [0]), ValueError, "as many axes"),
    (lambda: F.take_along_axis(X, [[0], [0], [0]]), ValueError, r"indices of shape \(3, 1\) don't lead"),
    (lambda: F.zeros(-1), ValueError, "negative"),
    (lambda: F.ones(2, device="cuda"), ValueError, "only device"),
    (lambda: F.arange(0, 1, 0), ValueError, "step"),
    (lambda: F.astype(X, bool), TypeError, "a Tensor holds float32"),
]


@pytest.mark.parametrize(("call", "error", "message"), REFUSALS)
def test_bad_arguments_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call()
