"""addmm and @ against NumPy. Small whole numbers make every sum exact, so the results must be equal."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bigdl_lite as bl
from bigdl_lite import _ops

LAYOUTS = {
    "rows": lambda a: a.copy(),
    "columns": lambda a: a.T.copy().T,
    "padded rows": lambda a: np.pad(a, ((0, 0), (1, 2)), constant_values=np.nan)[:, 1:-2],
    "padded columns": lambda a: np.pad(a.T.copy(), ((0, 0), (1, 2)), constant_values=np.nan)[:, 1:-2].T,
    "gaps": lambda a: a.repeat(2, 0).repeat(3, 1)[::2, ::3],
    "reversed": lambda a: a[::-1, ::-1].copy()[::-1, ::-1],
}
layouts = st.sampled_from(list(LAYOUTS.values()))
sizes = st.integers(0, 20) | st.integers(0, 140)
factors = st.sampled_from([0, 1, -2, 0.5])


def whole_numbers(dtype, *shapes):
    rng = np.random.default_rng(0)
    return [rng.integers(-4, 5, shape).astype(dtype) for shape in shapes]


@settings(max_examples=150)
@given(sizes, sizes | st.integers(250, 600), sizes, layouts, layouts, layouts, factors, factors)
def test_addmm_for_any_shapes_and_strides(isa, dtype, m, k, n, lay_out, lay_a, lay_b, beta, alpha):
    start, a, b = whole_numbers(dtype, (m, n), (m, k), (k, n))
    out = lay_out(start if beta else np.full_like(start, np.nan))
    bl.from_numpy(out).addmm(beta, alpha, bl.from_numpy(lay_a(a)), bl.from_numpy(lay_b(b)))
    np.testing.assert_array_equal(out, beta * start + alpha * (a @ b))


@given(sizes, sizes, sizes, st.booleans(), st.booleans())
def test_the_operator_takes_matrices_and_vectors(dtype, m, k, n, a_is_vector, b_is_vector):
    a, b = whole_numbers(dtype, (k,) if a_is_vector else (m, k), (k,) if b_is_vector else (k, n))
    np.testing.assert_array_equal(np.asarray(bl.Tensor(a) @ bl.Tensor(b)), a @ b)


def test_every_tile_writes_its_own_elements_alone(isa, dtype):
    for m in range(1, 8):
        for n in range(1, 67):
            a, b = whole_numbers(dtype, (m, 19), (19, n))
            for layout in "rows", "columns":
                frame = np.full((m + 2, n + 2), 99, dtype)
                bl.from_numpy(frame[1:-1, 1:-1]).addmm(0, 1, bl.Tensor(a), bl.from_numpy(LAYOUTS[layout](b)))
                np.testing.assert_array_equal(frame, np.pad(a @ b, 1, constant_values=99))


@pytest.mark.parametrize("shape", [(130, 530, 1100), (700, 40, 70), (1, 2500, 300), (900, 1100, 3)])
@pytest.mark.parametrize("a_layout", ["rows", "columns"])
@pytest.mark.parametrize("b_layout", ["rows", "columns"])
def test_large_products_have_the_same_bits_on_any_thread_count(dtype, use_threads, shape, a_layout, b_layout):
    m, k, n = shape
    rng = np.random.default_rng(1)
    a, b = rng.standard_normal((m, k), dtype), rng.standard_normal((k, n), dtype)
    results = []
    for threads in 1, 2, 5:
        use_threads(threads)
        results.append(bl.from_numpy(LAYOUTS[a_layout](a)) @ bl.from_numpy(LAYOUTS[b_layout](b)))
    assert all(result.equal(results[0]) for result in results)
    exact = np.einsum("ik,kj->ij", a, b, dtype=float)
    np.testing.assert_allclose(results[0], exact, rtol=0, atol=4 * k * np.finfo(dtype).eps)


def test_expanded_and_overlapping_operands():
    row, square = whole_numbers("float32", (1, 20), (20, 20))
    expanded = bl.Tensor(row).expand(20, 20)
    np.testing.assert_array_equal(expanded @ expanded.t(), np.full((20, 20), (row**2).sum()))
    t = bl.Tensor(square)
    np.testing.assert_array_equal(t.addmm(t, t.t()), square + square @ square.T)


def test_nan_and_infinity_reach_only_their_own_row_and_column(isa):
    a, b = np.ones((9, 21), "float32"), np.ones((21, 19), "float32", order="F")
    a[1, 20], b[0, 18] = np.nan, np.inf
    expected = np.full((9, 19), 21.0)
    expected[:, 18], expected[1] = np.inf, np.nan
    for rows in 3, 9:
        np.testing.assert_array_equal(bl.from_numpy(a[:rows]) @ bl.from_numpy(b), expected[:rows])


@pytest.mark.parametrize(
    "shapes", [[(2, 3), (2, 4), (5, 3)], [(3, 3), (2, 4), (4, 3)], [(6,), (2, 4), (4, 3)]]
)
def test_shapes_that_do_not_multiply_change_nothing(shapes):
    out, a, b = (bl.Tensor(*shape).fill(1) for shape in shapes)
    with pytest.raises(ValueError, match=r"needs shapes \(m, n\), \(m, k\) and \(k, n\)"):
        _ops.addmm(out, a, b, 0, 1)
    assert out.min() == out.max() == 1
