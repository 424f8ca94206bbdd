"""The distributions of both streams, tails included, and how generators behave."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import stats

import bigdl_lite as bl
from bigdl_lite import Tensor as T
from bigdl_lite import _ops

COUNT = 1 << 19
UNLIKELY = 1e-4


@pytest.fixture(params=["fast", "bigdl"])
def generator(request):
    return bl.Generator(7, request.param)


def assert_follows(values, law):
    """Chi-square over equally likely bins, and finer ones in each tail."""
    tail = np.array([2e-5, 1e-4, 1e-3])
    levels = np.concatenate([[0], tail, np.linspace(0.01, 0.99, 99), 1 - tail[::-1], [1]])
    counts = np.histogram(law.cdf(values.astype(np.float64)), levels)[0]
    assert stats.chisquare(counts, np.diff(levels) * len(values)).pvalue > UNLIKELY


def test_normal(isa, dtype, generator):
    values = T(COUNT, dtype=dtype).randn(3, 2, generator=generator).numpy()
    assert_follows(values, stats.norm(3, 2))
    # Box-Muller makes its pairs 1, 8 or 16 elements apart.
    for series in (values, (values - 3) ** 2):
        for lag in (1, 8, 16, 32):
            assert abs(np.corrcoef(series[lag:], series[:-lag])[0, 1]) < 4.5 / COUNT**0.5


def test_truncated_normal(isa, dtype, generator):
    values = _ops.truncated_normal(T(COUNT, dtype=dtype), -1, 0.5, generator=generator).numpy()
    assert -2 <= values.min() < values.max() <= 0
    assert_follows(values, stats.truncnorm(-2, 2, -1, 0.5))


def test_uniform_and_bernoulli(isa, dtype, generator):
    t = T(COUNT, dtype=dtype)
    assert_follows(t.rand(-2, 6, generator=generator).numpy(), stats.uniform(-2, 8))
    assert set(np.unique(t.bernoulli(0.3, generator=generator))) == {0, 1}
    assert stats.binomtest(int(t.sum()), COUNT, 0.3).pvalue > UNLIKELY
    assert [t.bernoulli(p, generator=generator).mean() for p in (0, 1)] == [0, 1]


def test_uniform_never_rounds_up_to_its_bound(isa):
    assert T(1000).rand(2**23, 2**23 + 2).max() < 2**23 + 2


def test_the_far_tails_of_many_normals():
    sizes = abs(T(1 << 26).randn().numpy())
    assert np.isfinite(sizes).all()
    for sigmas in (4, 4.5, 5):
        expected = 2 * stats.norm.sf(sigmas) * sizes.size
        assert abs(np.count_nonzero(sizes > sigmas) - expected) < 4.5 * expected**0.5


def test_philox_gives_its_published_first_block(isa):
    """Random123's known answer for a zero key and counter."""
    words = (T(32).rand(generator=bl.Generator(0)).numpy()[[0, 1, 16, 17]] * 2**24).astype(int)
    assert words.tolist() == [word >> 8 for word in (0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8)]


def test_the_bigdl_stream_gives_bigdls_normals():
    bl.manual_seed(1, stream="bigdl")
    expected = [-2.9718289, 1.7069510, -0.43049896, -2.2820225, 0.52365732]
    assert T(3).randn().tolist() + T(2).randn().tolist() == np.float32(expected).tolist()


def test_generators_repeat_advance_and_copy(generator):
    first = T(5).randn(generator=generator)
    assert first.equal(T(5).randn(generator=bl.Generator(7, generator.stream)))
    twins = [copy.deepcopy(generator), pickle.loads(pickle.dumps(generator))]
    with pytest.raises(ValueError, match="standard deviation"):
        T(5).randn(0, -1, generator=generator)
    second = T(5).randn(generator=generator)
    assert not set(second.tolist()) & set(first.tolist())
    assert all(T(5).randn(generator=twin).equal(second) for twin in twins)


def test_every_bit_of_a_seed_counts():
    seeds = [None, None, 0, 1, 2**32, -1]
    assert len({T(1).randn(generator=bl.Generator(seed)).item() for seed in seeds}) == len(seeds)


def test_threads_that_share_a_generator_get_each_draw_once(generator):
    def draw(source):
        return T(50_000).randn(generator=source).numpy().tobytes()

    alone = copy.deepcopy(generator)
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(draw, [generator] * 16)) == {draw(alone) for _ in range(16)}
