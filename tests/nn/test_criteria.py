import math
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import bigdl_lite as bl
from bigdl_lite import _core, nn
from bigdl_lite.conformance.reference import criteria as reference

WEIGHTS = np.array([0.5, 2, 1.25, 1, 3])


def real(generator, batch):
    return generator.normal(size=(batch, 5))


def chance(generator, batch):
    return generator.uniform(0.1, 0.9, (batch, 5))


def labels(generator, batch):
    return generator.choice([-1.0, 1, 2, 3, 4, 5], batch)


def pair(generator, batch):
    return [real(generator, batch), real(generator, batch)]


CRITERIA = [
    ("MSECriterion", (), real, real),
    ("AbsCriterion", (), real, real),
    ("AbsCriterion", (False,), real, real),
    ("BCECriterion", (), chance, chance),
    ("BCECriterion", (WEIGHTS, False), chance, chance),
    ("ClassNLLCriterion", (), real, labels),
    ("ClassNLLCriterion", (WEIGHTS, True, False), chance, labels),
    ("CrossEntropyCriterion", (), real, labels),
    ("CrossEntropyCriterion", (WEIGHTS, False), real, labels),
    ("KLDCriterion", (), pair, real),
    ("GaussianCriterion", (), pair, real),
]


def each(function, value):
    return [each(function, item) for item in value] if isinstance(value, list) else function(value)


class Case:
    def __init__(self, name, arguments, draw_input, draw_target):
        self.name, self.arguments, self.draws = name, arguments, (draw_input, draw_target)

    def make(self, dtype="float32"):
        return getattr(nn, self.name)(*self.arguments, dtype=dtype)

    def data(self, batch, dtype="float32"):
        generator = np.random.default_rng(batch)
        return each(lambda array: array.astype(dtype), [draw(generator, batch) for draw in self.draws])


@pytest.fixture(params=CRITERIA, ids=lambda entry: entry[0])
def case(request):
    return Case(*request.param)


@pytest.mark.parametrize("arrange", [np.asarray, np.asfortranarray])
def test_it_agrees_with_the_reference_at_any_batch_size(case, isa, dtype, arrange):
    criterion, oracle = case.make(dtype), getattr(reference, case.name)(*case.arguments)
    tolerance = 30 * float(np.finfo(dtype).eps)
    for batch in 3, 1000, 1:
        data, exact = each(arrange, case.data(batch, dtype)), each(np.float64, case.data(batch, dtype))
        exact[1] = np.reshape(exact[1], np.shape(data[1]))
        assert_allclose(criterion.backward(*data), oracle.backward(*exact), rtol=tolerance, atol=tolerance)
        loss = criterion.forward(*data)
        assert type(loss) is float and loss == pytest.approx(oracle.forward(*exact), rel=tolerance)


def test_gradients_match_finite_differences(case):
    x, target = case.data(4, "float64")
    assert nn.check_gradients(case.make("float64"), x, target=target) < 1e-6


def test_an_empty_batch_has_no_loss(case):
    x, target = case.data(0)
    assert case.make().forward(x, target) == 0
    assert each(np.shape, case.make().backward(x, target)) == each(np.shape, x)


def test_tensors_keep_their_type_and_steady_calls_allocate_nothing(case, dtype):
    criterion, arrays = pickle.loads(pickle.dumps(case.make())), case.data(6, dtype)
    data, counts = each(bl.Tensor, arrays), []
    for _ in range(3):
        loss, gradient = criterion.forward(*data), criterion.backward(*data)
        counts.append(_core._allocation_count())
    assert counts[0] == counts[2]
    assert loss == case.make(dtype).forward(*arrays)
    assert_array_equal(each(np.array, gradient), case.make(dtype).backward(*arrays), strict=True)


def test_results_and_arguments_stay_the_callers(case):
    criterion, (x, target) = case.make(), case.data(6)
    gradient = criterion.backward(x, target)
    handed_back = criterion.backward(each(bl.Tensor, x), target)
    criterion.backward(handed_back, target)
    assert_array_equal(gradient, case.make().backward(*case.data(6)))
    assert_array_equal(each(np.array, handed_back), gradient)


def test_the_same_bits_on_any_number_of_threads(case, use_threads):
    data, results = case.data(40_000), []
    for threads in 1, 2, 3:
        use_threads(threads)
        results.append((case.make().forward(*data), np.array(case.make().backward(*data)).tobytes()))
    assert results[0] == results[1] == results[2]


@pytest.mark.parametrize("method", ["forward", "backward"])
def test_a_target_for_another_batch_is_refused(case, method):
    x, target = case.data(4)[0], case.data(1)[1]
    if case.name == "KLDCriterion":
        x[1] = target
    with pytest.raises(ValueError, match=rf"^{case.name}: .*\(4, 5\)"):
        getattr(case.make(), method)(x, target)


def test_kld_divides_by_the_batch_and_needs_no_target():
    assert nn.KLDCriterion().forward([np.array([[1], [0]]), np.zeros((2, 1))], None) == 0.25


def test_saturated_bce_is_finite(isa):
    assert nn.BCECriterion().forward([1], [1]) == 0
    assert nn.BCECriterion().forward([1], [0]) == pytest.approx(27.631, abs=1e-3)


@pytest.mark.parametrize("kind", [nn.ClassNLLCriterion, nn.CrossEntropyCriterion])
class TestLabels:
    @pytest.mark.parametrize("label", [0, 3, -2, 1.5, math.nan, math.inf, 1e30])
    def test_a_bad_one_is_explained(self, kind, label):
        for method in kind().forward, kind().backward:
            with pytest.raises(ValueError, match=r"labels count from 1.* from 1 to 2.* at index 1"):
                method([[-1, -2], [-3, -4]], [1, label])

    def test_only_padding_gives_zeros(self, kind):
        assert kind().forward([[-1, -2], [-3, -4]], [-1, -1]) == 0
        assert not kind().backward([[-1, -2], [-3, -4]], [-1, -1]).any()

    def test_they_may_be_integers_or_one_number(self, kind):
        expected = kind().forward([[-1, -2]], [2.0])
        for label in 2, np.array([2], np.uint8), bl.Tensor([[2]], dtype="int64"):
            assert kind().forward([-1, -2], label) == expected

    def test_weights_must_match_the_classes(self, kind):
        with pytest.raises(ValueError, match="one weight for each of 2 classes"):
            kind([1, 2, 3]).forward([[-1, -2]], [1])


def test_cross_entropy_of_extreme_scores():
    assert nn.CrossEntropyCriterion().forward([[1000, 0, -math.inf]], [2]) == 1000
    assert nn.CrossEntropyCriterion().backward([[1000, 0, -math.inf]], [2]).tolist() == [[1, -1, 0]]


def test_parallel_criterion_weighs_nests_and_may_hold_one_term_twice():
    mse = nn.MSECriterion()
    total = nn.ParallelCriterion().add(mse, 2).add(mse).add(nn.KLDCriterion(), 0.5)
    x = [np.array([1.0]), np.array([3.0]), [np.array([2.0]), np.array([0.0])]]
    assert total.forward(x, [[0], [0], None]) == 2 + 9 + 1
    assert each(float, each(np.sum, total.backward(x, [[0], [0], None]))) == [4, 6, [1, 0]]
    nn.check_gradients(total, x, target=[[0], [0], None])


def test_parallel_criterion_names_what_is_wrong():
    total = nn.ParallelCriterion().add(nn.MSECriterion()).add(nn.ClassNLLCriterion())
    x = [np.zeros(2), np.zeros(2)]
    with pytest.raises(ValueError, match="as target a table of 2 entries"):
        total.forward(x, np.zeros(2))
    with pytest.raises(ValueError, match=r"^ParallelCriterion > ClassNLLCriterion: .*labels count from 1"):
        total.forward(x, [x[0], [0]])
    with pytest.raises(ValueError, match="cannot hold itself"):
        total.add(nn.ParallelCriterion().add(total))
    with pytest.raises(TypeError, match="holds criteria"):
        total.add(nn.Tanh())


class Product(nn.Criterion):
    slope = 1

    def update_output(self, x, target):
        return x.dot(target)

    def update_grad_input(self, x, target):
        return self.grad_input.resize_as(x).copy(target).mul(self.slope)


def test_a_users_criterion_takes_arrays_and_is_checked():
    criterion = Product()
    assert criterion.forward([1, 2], [3, 4]) == 11
    assert criterion.backward([1, 2], [3, 4]).tolist() == [3, 4]
    nn.check_gradients(criterion, [1, 2], target=[3, 4])
    criterion.slope = 2
    with pytest.raises(AssertionError, match=r"Product\(\), input 0, element \(\d,\): backward gives"):
        nn.check_gradients(criterion, [1, 2], target=[3, 4])
