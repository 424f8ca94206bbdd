"""Making, sharing, resizing and viewing Tensors, and what each refuses."""

import copy
import gc
import math
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import basic_indices
from strided import small_shapes, views

import bigdl_lite as bl
from bigdl_lite import Tensor as T
from bigdl_lite import _core

REPEATS = [1, 40, 40_000]  # below the vector width, above it, and above where threads start


def test_constructors():
    assert T().shape == (0,)
    assert T(2, 3).tolist() == [[0] * 3] * 2
    assert T(np.int64(2), dtype="int64").dtype == np.int64
    assert (T([1, 2]).dtype, T((2, 3)).tolist(), T(2.5).shape) == (np.float32, [2, 3], ())
    assert T([2**62 + 1], dtype=np.int64).item() == 2**62 + 1
    for given_type, kept in {"f8": "f8", "i4": "i4", "i8": "i8", "u1": "f4", "f2": "f4", "?": "f4"}.items():
        assert T(np.ones(2, given_type)).dtype == kept
    source = np.ones(2, np.float32)
    T(source).zero(), T(bl.from_numpy(source)).zero()
    assert source.tolist() == [1, 1]


def unaligned():
    array = np.zeros(9, np.uint8)[1:].view(np.float32)
    array[:] = [1, 2]
    return array


GRID = np.arange(6, dtype=np.float32).reshape(2, 3)


@pytest.mark.parametrize(
    ("array", "refusal"),
    [
        (np.array([1, 2], ">f4"), "byte order"),
        (unaligned(), "not aligned"),
        (GRID[::-1, ::-1], None),
        (np.asfortranarray(GRID), None),
        (GRID[:0], None),
        (np.array(3.0), None),
    ],
)
def test_unusual_arrays(array, refusal):
    assert T(array).tolist() == array.tolist()
    assert T(array).zero().add(array).tolist() == array.tolist()
    if refusal:
        with pytest.raises(ValueError, match=refusal):
            bl.from_numpy(array)
    else:
        assert bl.from_numpy(array).tolist() == array.tolist()
        assert not array.size or np.shares_memory(bl.from_numpy(array), array)


@pytest.mark.parametrize(
    ("code", "error", "words"),
    [
        ("T(2**31, 2**31)", ValueError, "too large"),
        ("T(2**70)", ValueError, "too large"),
        ("T(2**25, 2**25)", MemoryError, "could not allocate"),
        ("T(0, 2**40, 2**40)", ValueError, "too large"),
        ("T(-1, -1)", ValueError, "negative"),
        ("T(*[1] * 9)", ValueError, "at most 8"),
        ("T(np.ones([1] * 9))", ValueError, "at most 8"),
        ("bl.from_numpy(np.ones([1] * 9))", ValueError, "at most 8"),
        ("T(*[1] * 8)[None]", ValueError, "at most 8"),
        ("T(2, 1.5)", TypeError, "integer"),
        ("T(['1'])", TypeError, "real numbers"),
        ("T([1j])", TypeError, "real numbers"),
        ("T(None)", TypeError, "real numbers"),
        ("T([[1], [2, 3]])", ValueError, "inhomogeneous"),
        ("T([2**40], dtype='i4')", OverflowError, "do not fit"),
        ("T([np.nan], dtype='i4')", OverflowError, "do not fit"),
        ("T(2, dtype='f2')", TypeError, "not float16"),
        ("bl.from_numpy([1.0])", TypeError, "NumPy array"),
        ("bl.from_numpy(np.ones(2, 'u1'))", TypeError, "not uint8"),
        ("t.add(T(4))", ValueError, r"\(4,\).*\(2, 3\)"),
        ("t.add(T(2, 3, dtype='f8'))", TypeError, "float32 and float64|float64 and float32"),
        ("t + T(3, 2)", ValueError, "broadcast"),
        ("t.__iadd__(T(3, 2))", ValueError, "broadcast"),
        ("t.__setitem__(..., T(3, 2))", ValueError, "broadcast"),
        ("t + 'a'", TypeError, "unsupported"),
        ("t.add(None)", TypeError, "real numbers"),
        ("t.add(t, t)", TypeError, "alpha must be a number"),
        ("t.mul(t)", TypeError, "cmul"),
        ("t.pow(t)", TypeError, "exponent"),
        ("t.set(T(2, dtype='f8'))", TypeError, "one type"),
        ("t.resize(-1)", ValueError, "negative"),
        ("t.resize(2**50)", MemoryError, "could not allocate"),
        ("t.resize_as([1])", TypeError, "expected a Tensor"),
        ("t.view(4)", ValueError, r"\(2, 3\) as \(4,\)"),
        ("t.view(4, -1)", ValueError, r"as \(4, -1\)"),
        ("t.view(-1, -1)", ValueError, "only one size"),
        ("t.addr(1, 2, T(2), T(3))", TypeError, "beta, x, alpha, y"),
        ("T(2, dtype='i4') + [1.5, 2]", TypeError, "whole numbers"),
        ("t.t().view(6)", ValueError, "contiguous"),
        ("t[0].t()", ValueError, "matrix"),
        ("t.narrow(1, 2, 2)", IndexError, "cannot take"),
        ("t.select(2, 0)", IndexError, "dimension 2"),
        ("t.expand(3, 3)", ValueError, "broadcast"),
        ("t.expand(2**40, 2**40, 2, 3)", ValueError, "too large"),
        ("t[2]", IndexError, "out of range"),
        ("t[0, 0, 0]", IndexError, "too many"),
        ("t[[0, 1]]", TypeError, "an index is"),
        ("t[True]", TypeError, "an index is"),
        ("t.item()", ValueError, "one element"),
        ("t.dot(T(3))", ValueError, "as many elements"),
        ("t.addr(T(3), T(2))", ValueError, r"\(2, 3\), \(3,\) and \(2,\)"),
        ("t[0].addmv(t, T(3))", ValueError, "needs shapes"),
        ("t.addmv(t)", TypeError, "two tensors"),
        ("t.randn(0, -1)", ValueError, "standard deviation"),
        ("t.rand(0, np.inf)", ValueError, "not finite"),
        ("t.bernoulli(1.5)", ValueError, "probability"),
        ("T().max()", ValueError, "empty"),
        ("T(2, dtype='i4').exp()", TypeError, "not int32"),
        ("T(2, dtype='i4').add(0.5)", TypeError, "whole number"),
        ("T(2, dtype='i4').fill(2**31)", OverflowError, "int"),
        ("bl.Generator(1, 'other')", ValueError, "'fast' or 'bigdl'"),
        ("bl.manual_seed(2**64)", ValueError, "64 bits"),
        ("bl.set_num_threads(-1)", ValueError, "thread count"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(code, error, words):
    t = T(GRID)
    with pytest.raises(error, match=words):
        eval(code, {"t": t, "T": T, "np": np, "bl": bl})
    assert t.equal(T(GRID))


@pytest.mark.parametrize("export", [T.numpy, np.asarray, memoryview, np.from_dlpack, lambda t: t[:]])
def test_exports_share_memory_and_outlive_the_tensor(export):
    t = T([1, 2, 3])
    exported = export(t)
    t[0] = 7
    t.resize(10**7).fill(9)
    del t
    gc.collect()
    T([5, 5, 5])
    assert exported.tolist() == [7, 2, 3]


def test_read_only_memory_stays_so_through_every_view():
    array = GRID.copy()
    array.flags.writeable = False
    t = bl.from_numpy(array)
    assert t.sum() == 15
    for view in (t, t.t(), t[0], t.view(6), t.narrow(0, 0, 1), t.squeeze(), T().set(t), bl.from_dlpack(t)):
        assert memoryview(view).readonly
        for write in (T.zero, T.randn, T.exp, lambda v: v.__setitem__(0, 1)):
            with pytest.raises(ValueError, match="read-only"):
                write(view)
    assert t.resize(7).fill(1).sum() == 7
    assert array.tolist() == GRID.tolist()


def test_dlpack():
    array = GRID.copy()
    assert np.shares_memory(bl.from_dlpack(array), array)
    with pytest.raises(BufferError, match="negative strides"):
        T(GRID)[::-1].__dlpack__()
    assert min(np.from_dlpack(T(GRID)[:1][::-1]).strides) > 0


def test_from_dlpack_writes_only_where_it_knows_that_it_may():
    class Unversioned:  # such a source can't say that its memory is read-only
        def __dlpack__(self, **options):
            return array.__dlpack__()

    array = GRID.copy()
    bl.from_dlpack(array).fill(7)
    assert (array == 7).all()
    with pytest.raises(ValueError, match="read-only"):
        bl.from_dlpack(Unversioned()).fill(8)
    array.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        bl.from_dlpack(array).fill(8)


def test_copies_and_repr():
    t = T(GRID, dtype="f8").t()
    for twin in (pickle.loads(pickle.dumps(t)), copy.deepcopy(t), copy.copy(t), t.clone(), np.array(t)):
        assert T(twin).equal(t)
        assert not np.shares_memory(twin, t)
    assert repr(T([[1, 2], [3, 4]])) == "Tensor([[1., 2.],\n        [3., 4.]], dtype=float32)"
    assert (2 in t, 9 in t) == (True, False)
    assert not t.equal(T(t, dtype="f4"))
    assert [row.tolist() for row in T(GRID)] == GRID.tolist()


def test_shape_queries():
    t = T(2, 3, 4).transpose(0, -1)
    assert (t.size(), t.size(1), t.stride(), t.stride(-1)) == ((4, 3, 2), 3, (1, 4, 12), 12)
    assert (t.dim(), t.n_element(), len(t), t.is_contiguous()) == (3, 24, 4, False)
    assert t.contiguous().is_contiguous()
    assert t.is_same_size_as(T(4, 3, 2))
    assert not t.is_same_size_as(T(24))
    assert T(2, dtype="i4").empty_instance().dtype == np.int32


@given(st.data(), small_shapes, small_shapes)
def test_resize_keeps_the_leading_elements(data, before, after):
    view = data.draw(views(before, "float32"))
    kept = view.before.ravel().tolist() + [0] * math.prod(after)
    for tensor in (view.tensor, view.tensor.clone()):
        assert tensor.resize(after) is tensor
        assert tensor.shape == after
        assert tensor.numpy().ravel().tolist() == kept[: math.prod(after)]
    np.testing.assert_array_equal(view.array, view.before)


def test_resize_reuses_only_storage_that_nothing_else_sees():
    t = T([1, 2, 3, 4])
    allocations = _core._allocation_count()
    assert t.resize(2).resize(2, 2).tolist() == [[1, 2], [0, 0]]
    assert _core._allocation_count() == allocations
    row = t[0]
    t.resize(4).add(1)  # the same count: still shared
    t.resize(3).zero()
    assert row.tolist() == [2, 3]


def test_set():
    u, t = T([1, 2]), T()
    t.set(u).add(1)
    assert (t.set().shape, u.tolist()) == ((0,), [2, 3])


@given(st.data(), small_shapes)
def test_indexing_is_numpys(data, shape):
    view = data.draw(views(shape, "int64"))
    key = data.draw(basic_indices(shape, allow_newaxis=True, max_dims=8))
    got, expected = view.tensor[key], view.before[key]
    if isinstance(expected, np.ndarray):
        np.testing.assert_array_equal(got.numpy(), expected, strict=True)
    else:
        assert (type(got), got) == (int, expected)
    wanted = view.before.copy()
    for value in (5, np.arange(expected.size).reshape(expected.shape)):
        view.tensor[key] = wanted[key] = value
        np.testing.assert_array_equal(view.array, wanted)


@given(st.data(), small_shapes)
def test_view_succeeds_wherever_numpy_needs_no_copy(data, shape):
    view = data.draw(views(shape, "float32"))
    cut = data.draw(st.integers(0, len(shape)))
    new = data.draw(st.permutations([math.prod(shape[:cut]), 1, *shape[cut:]]))
    expected = view.array.reshape(new)
    if not expected.size or np.shares_memory(expected, view.array):
        np.testing.assert_array_equal(view.tensor.view(new).numpy(), expected, strict=True)
    else:
        with pytest.raises(ValueError, match="contiguous"):
            view.tensor.view(new)


def test_views_leave_self_alone():
    t = T(GRID).view(2, 1, -1)
    assert t.narrow(2, 1, 2).tolist() == [[[1, 2]], [[4, 5]]]
    assert t.select(-1, 1).tolist() == [[1], [4]]
    assert t.expand(2, -1, 2, 3).stride() == (0, 3, 0, 1)
    assert (t.squeeze().shape, t.squeeze(0).shape, t.shape) == ((2, 3), (2, 1, 3), (2, 1, 3))


def test_an_empty_self_takes_the_results_shape():
    x, v = T(GRID), T([1, 2, 3])
    assert T().copy(x).equal(x)
    assert T().add(2, x).equal(x * 2)
    assert T().cmul(v, x).equal(x * v)
    assert T().pow(x, 2).equal(x * x)
    assert T().addr(v[:2], v).tolist() == [[1, 2, 3], [2, 4, 6]]
    assert T().addmv(x, v).tolist() == [8, 26]
    assert T(0, 3).add(v).shape == (0, 3)
    empty = T()
    with pytest.raises(TypeError):
        empty.add(T(2, dtype="f8"))
    assert empty.shape == (0,)


def test_blas_argument_forms():
    a, x = T([[1, 2], [3, 4]]), T([1, 10])
    assert [T([1, 1]).addmv(*scalars, a, x).tolist() for scalars in [(), (2,), (3, 2)]] == [
        [22, 44],
        [43, 87],
        [45, 89],
    ]
    assert a.clone().addr(2, x, x).tolist() == [[3, 22], [23, 204]]
    assert T([np.nan]).addmv(0, 1, T([[1]]), T([1])).tolist() == [1]
    assert T([1, 2]).addmv(2, 1, T(2, 0), T()).tolist() == [2, 4]
    assert x.addmv(a, x).tolist() == [22, 53]
    assert a.addr(a[0], a[:, 0]).tolist() == [[2, 5], [5, 10]]


def test_numpy_numbers_and_arrays_as_operands():
    t = T([1, 2])
    assert (np.float32(2) * t).equal(t * np.float64(2))
    assert (t + np.ones(2, "f4")).equal(t + 1)
    assert isinstance(np.ones(2) + t, np.ndarray)
    assert ((t**2).tolist(), (2**t).tolist(), (t**t).tolist()) == ([1, 4], [2, 4], [1, 4])


@pytest.mark.parametrize("repeats", REPEATS)
def test_overlap_and_self_overlap(repeats):
    a = T([1, 2, 3, 4] * repeats)
    a[1:].cdiv(a[:-1])
    assert a[-3:].tolist() == pytest.approx([2, 1.5, 4 / 3])
    m = T([[[0, 1], [2, 3]]] * repeats)
    assert m.add(m.transpose(1, 2)).tolist() == [[[0, 3], [3, 6]]] * repeats
    two = T([2])
    with pytest.raises(ValueError, match="overlaps itself"):
        two.expand(3 * repeats).mul(2)
    assert two.item() == 2


@pytest.mark.parametrize("repeats", REPEATS)
@pytest.mark.parametrize("bits", [32, 64])
def test_integer_division(repeats, bits):
    lowest = -(2 ** (bits - 1))
    a = T([lowest, -7, 7] * repeats, dtype=f"int{bits}")
    assert (a / T([-1, 2, -2] * repeats, dtype=a.dtype)).tolist() == [lowest, -3, -3] * repeats
    divisor = a.clone()
    divisor[-1] = 0
    for zero in (divisor, 0):
        with pytest.raises(ZeroDivisionError):
            a.div(zero)
    assert a.tolist() == [lowest, -7, 7] * repeats
    assert (a - 1)[0] == -lowest - 1


def test_floats_become_integers_as_on_the_jvm():
    assert T(4, dtype="i4").copy(T([np.nan, 1e20, -np.inf, -1.9])).tolist() == [0, 2**31 - 1, -(2**31), -1]


def test_copy_converts_in_the_same_memory():
    memory = np.arange(100, dtype=np.int32)
    assert bl.from_numpy(memory.view(np.float32)).copy(bl.from_numpy(memory)).tolist() == list(range(100))


def test_sums_do_not_stall():
    assert T([1]).expand(2**31 + 256).sum() == 2147483904
    ones = T(2**24 + 2**20).fill(1)
    assert ones.sum(0).item() == T().addmv(ones[None], ones).item() == ones.dot(ones) == len(ones)
    assert T([1, 1]).expand(len(ones), 2).sum(0).tolist() == [[len(ones)] * 2]


@pytest.mark.parametrize("length", [1, 37, 100_000])
def test_extremes_keep_nan(isa, dtype, length):
    for place in {0, length // 2, length - 1}:
        t = T(length, dtype=dtype).fill(-2)
        assert (t.max(), t.min()) == (-2, -2)
        t[place] = np.nan
        assert math.isnan(t.max())
        assert math.isnan(t.min())


def test_zeros_keep_their_sign():
    assert np.signbit(T([-0.0]).mul(1).pow(3).sub(0).item())
    assert np.signbit((-T([0.0])).item())


@pytest.mark.parametrize("stride", [2**52, -(2**52)])
def test_a_dimension_of_size_one_may_have_any_stride(stride):
    column = bl.from_numpy(np.lib.stride_tricks.as_strided(np.arange(40, dtype="f4"), (40, 1), (4, stride)))
    assert (column @ column.t()).tolist() == np.outer(range(40), range(40)).tolist()
