"""What single criteria do. test_every_criterion.py has what all must do."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import bigdl_lite as bl
from bigdl_lite import nn
from bigdl_lite._inference.samples import map_arrays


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
    assert map_arrays(float, map_arrays(np.sum, total.backward(x, [[0], [0], None]))) == [4, 6, [1, 0]]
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


SCORES, PAIR = [[1, 2], [3, 4]], [np.ones((2, 3)), np.ones((2, 3))]


@pytest.mark.parametrize(
    ("criterion", "x", "target", "cause"),
    [
        (nn.HingeEmbeddingCriterion(), [1, 2], [1, 0], "must be 1 or -1, but got 0 at index 1"),
        (nn.CosineEmbeddingCriterion(), PAIR, [2, 1], "must be 1 or -1, but got 2 at index 0"),
        (nn.L1HingeEmbeddingCriterion(), PAIR, [math.nan], "must be 1 or -1, but got nan"),
        (nn.L1HingeEmbeddingCriterion(), PAIR, [1, 1, 1], "one label, or one for each of 2 rows"),
        (nn.CosineEmbeddingCriterion(), PAIR, [1], "one label for each pair"),
        (nn.MultiMarginCriterion(), SCORES, [1, 0], "from 1 to 2, but got 0 at index 1"),
        (nn.MultiMarginCriterion(), SCORES, [-1, 1], "from 1 to 2, but got -1 at index 0"),
        (nn.MultiMarginCriterion(weights=[1]), SCORES, [1, 1], "one weight for each of 2 classes"),
        (nn.MultiMarginCriterion(), [SCORES], [1, 1], r"shape \(C,\) or \(N, C\)"),
        (nn.MultiLabelMarginCriterion(), SCORES, [[1, 0], [1, -1]], "0 to end a sample's list.* -1 in row 1"),
        (nn.MultiLabelMarginCriterion(), SCORES, [[1.5, 0], [1, 0]], "but got 1.5 in row 0"),
        (nn.CategoricalCrossEntropy(), SCORES, [1, 0, 0, 1], "must have the input's shape"),
        (nn.ClassSimplexCriterion(2), SCORES, [1, 0], "count from 1.* from 1 to 2, but got 0"),
        (nn.ClassSimplexCriterion(4), SCORES, [1], "a row of 4 scores for each label"),
        (nn.SoftmaxWithCriterion(), SCORES, [1, -1], "from 1 to 2, but got -1"),
        (nn.SoftmaxWithCriterion(255), SCORES, [255, 0], "or 255 to leave a sample out, but got 0"),
        (nn.SoftmaxWithCriterion(), [SCORES], [1], "one label for each of 2 positions"),
        (nn.SmoothL1CriterionWithWeights(1), PAIR[0], PAIR, r"\[goal, inside weights, outside weights\]"),
        (nn.CosineDistanceCriterion(), SCORES, [1, 2, 3, 4], "two tensors of one shape"),
        (nn.DiceCoefficientCriterion(), 1, 1, "with a dimension"),
    ],
    ids=lambda value: type(value).__name__ if isinstance(value, nn.Criterion) else "",
)
def test_bad_data_is_explained(criterion, x, target, cause):
    for method in criterion.forward, criterion.backward:
        with pytest.raises(ValueError, match=cause):
            method(x, target)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: nn.MultiMarginCriterion(3), "p must be 1 or 2"),
        (lambda: nn.MarginCriterion(math.nan), "margin must be finite"),
        (lambda: nn.ClassSimplexCriterion(1), "n_classes must be at least 2"),
        (lambda: nn.SoftmaxWithCriterion(normalize_mode="valid"), "must be one of 'FULL', 'VALID'"),
        (lambda: nn.SoftmaxWithCriterion("VALID"), "ignore_label must be an integer"),
        (lambda: nn.MultiLabelSoftMarginCriterion(False), "weights must be an array"),
        (lambda: nn.SmoothL1CriterionWithWeights(), "missing a required argument: 'sigma'"),
        (lambda: nn.TransformerCriterion(nn.Tanh()), "expected a criterion such as"),
        (lambda: nn.TransformerCriterion(nn.L1Cost(), nn.L1Cost()), "input_transformer must be a layer"),
        (lambda: (outer := nn.MultiCriterion()).add(nn.TransformerCriterion(outer)), "cannot hold itself"),
    ],
)
def test_a_bad_argument_is_explained(make, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        make()


def test_a_transformer_may_be_part_of_the_model_and_is_left_alone():
    encoder = nn.Sequential().add(nn.Linear(3, 3)).add(nn.BatchNormalization(3)).add(nn.Tanh()).evaluate()
    criterion = nn.TransformerCriterion(nn.MSECriterion(), encoder, encoder)
    x, target = bl.Tensor(4, 3).randn(), bl.Tensor(4, 3).randn()
    expected = np.mean((encoder.predict(encoder.predict(x.numpy())) - encoder.predict(target.numpy())) ** 2)
    before = np.array(output := encoder.forward(x))
    assert criterion.forward(output, target) == pytest.approx(expected)
    assert np.any(criterion.backward(output, target))
    assert_array_equal(encoder.layers[2].output, before)
    assert not any(np.any(gradient) for gradient in encoder.parameter_tensors()[1])


def test_a_target_transformer_may_look_labels_up():
    embedding = nn.LookupTable(3, 2)
    criterion = nn.TransformerCriterion(nn.CosineDistanceCriterion(), target_transformer=embedding)
    assert criterion.forward(embedding.get_weights()[0][[2, 0]], [3, 1]) == pytest.approx(0, abs=1e-6)


def test_the_simplex_has_unit_corners_at_equal_angles():
    count = 50
    corners = nn.ClassSimplexCriterion(count, "float64").backward(
        np.zeros((count, count)), np.arange(count) + 1
    )
    corners *= -(count**2) / 2
    assert_allclose(corners @ corners.T, np.where(np.eye(count), 1, -1 / (count - 1)))


def test_soft_margins_are_accurate_where_they_are_tiny(isa):
    assert nn.SoftMarginCriterion().forward([30], [1]) == pytest.approx(math.exp(-30), rel=1e-6, abs=0)
    assert nn.MultiLabelSoftMarginCriterion().forward([30], [1]) == pytest.approx(
        math.exp(-30), rel=1e-6, abs=0
    )


def test_a_nan_in_a_one_hot_target_is_not_a_label(isa):
    assert math.isnan(nn.CategoricalCrossEntropy().forward([[0.5, 0.5]], [[1, math.nan]]))


def test_a_transformer_keeps_its_statistics_and_backward_sees_forwards_mask():
    x, norm = np.ones((4, 16)), nn.BatchNormalization(16)
    criterion = nn.TransformerCriterion(nn.MSECriterion(), nn.Dropout(0.5), norm.set_init_method(nn.Zeros()))
    for _ in range(5):
        loss, gradient = criterion.forward(x, x + 9), criterion.backward(x, x + 9)
        assert loss == pytest.approx(4 * np.count_nonzero(gradient) / x.size)
    assert not norm.running_mean.numpy().any()
