"""The promised ULP bounds and C99's special values."""

import ctypes
import ctypes.util

import mpmath
import numpy as np
import pytest

from bigdl_lite import Tensor as T
from bigdl_lite import functional as F
from tools import sweep_accuracy as sweep

BOUNDS = {"exp": 2, "log": 2, "pow": 2, "sqrt": 0.501, "tanh": 3, "sin": 2, "cos": 2}  # the oracle rounds too
libm = ctypes.CDLL(ctypes.util.find_library("m") or "ucrtbase")


def special_values(dtype):
    limits = np.finfo(dtype)
    sizes = [0, limits.smallest_subnormal, limits.tiny, 0.5, 1, 2, 3, 1 + limits.eps, limits.max, np.inf]
    return np.array([*sizes, *(-np.array(sizes)), np.nan], dtype)


def test_error_bounds(isa, dtype):
    rng = np.random.default_rng(1)
    for function in sweep.functions(dtype):
        x = np.concatenate([sweep.samples(function, dtype, 20_000, rng), special_values(dtype)])
        assert sweep.worst_errors(function, x, [isa]) <= BOUNDS[function.name], function


def test_sin_and_cos_near_their_zeros(isa, dtype):
    """There the reduction by pi / 2 cancels most, and more so the larger the angle."""
    turns = np.concatenate([np.arange(20_000), np.geomspace(2e4, 2.0**45, 20_000).round()])
    x = (turns.astype(np.longdouble) * np.arccos(np.longdouble(0))).astype(dtype)
    for function in sweep.functions(dtype):
        if function.name in ("sin", "cos"):
            assert sweep.worst_errors(function, x, [isa]) <= 2, function


def test_the_measure_sees_errors():
    exact = np.array([1, 0, np.nan, 1e39, 2.0**-149])
    result = np.array([1 + 2**-22, -0.0, 1, np.inf, 0], np.float32)
    assert sweep.ulp_errors(result, exact).tolist() == [2, np.inf, np.inf, 0, 1]


@pytest.mark.parametrize("p", [1.75, -25.3, 100_001])
def test_double_pow_against_arbitrary_precision(isa, p):
    x = np.exp(np.random.default_rng(2).uniform(-700, 700, 200) / abs(p))
    with mpmath.workprec(200):
        for base, result in zip(x.tolist(), T(x).pow(p).tolist(), strict=True):
            assert abs(mpmath.mpf(base) ** p - result) <= 2 * np.spacing(result)


@pytest.mark.parametrize("repeats", [1, 4000])
def test_pow_has_the_special_values_of_c(isa, dtype, repeats):
    c_pow = libm.pow  # not powf, which on Windows underflows too soon
    c_pow.restype, c_pow.argtypes = ctypes.c_double, [ctypes.c_double] * 2
    x = special_values(dtype)
    for p in np.array([*x, 1.75, -1.75, 5, -5, 6, 2**23 + 1, 2**52 + 1], dtype).tolist():
        with np.errstate(over="ignore"):
            expected = np.array([c_pow(base, p) for base in x.tolist()], dtype).astype(np.longdouble)
        bases = T(np.tile(x, repeats))
        for result in (bases ** T(p, dtype=dtype), bases.pow(p)):
            result = result.numpy()[-len(x) :]
            assert sweep.ulp_errors(result, expected).max() <= 2, p
            exactly = np.isin(abs(expected), [0, 1, np.inf])
            np.testing.assert_array_equal(result[exactly], expected[exactly])


def test_exact_results_are_exact(isa, dtype):
    bases = np.arange(-9, 10, dtype=dtype)
    for p in range(8):
        assert T(bases).pow(p).tolist() == [int(base) ** p for base in bases]
    assert T([4, 9, 16], dtype=dtype).pow(2.5).tolist() == [32, 243, 1024]
    assert (T([0], dtype=dtype).exp().item(), T([1], dtype=dtype).log().item()) == (1, 0)


@pytest.mark.parametrize("method", [lambda t: t.pow(1.75), lambda t: t.pow(7), T.exp, T.log, T.tanh, F.sin])
def test_no_result_depends_on_its_position_or_neighbours(isa, dtype, method):
    values = np.random.default_rng(3).uniform(0.1, 9, 84).astype(dtype)
    values[[20, 41, 60]] = [0, -700, np.inf]
    alone = np.array([method(T(values[i : i + 1])).item() for i in range(len(values))], dtype)
    for offset in range(17):
        for length in range(68):
            part = slice(offset, offset + length)
            assert np.array_equal(method(T(values)[part]), alone[part], equal_nan=True)
