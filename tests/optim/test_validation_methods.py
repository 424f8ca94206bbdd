import numpy as np
import pytest

from bigdl_lite import nn, optim
from bigdl_lite.conformance.reference import validation as reference

RANDOM = np.random.default_rng(0)
SCORES, LABELS = RANDOM.integers(0, 9, (60, 5)) * 1.0, RANDOM.integers(0, 5, 60)
ONE_HOT = np.eye(5)[LABELS]


def evaluated(method, output, target, batch_size=7):
    return nn.Identity().evaluate((np.array(output, float), np.array(target, float)), batch_size, method)[0]


@pytest.mark.parametrize(
    ("name", "arguments", "output", "target", "tag"),
    [
        ("HitRatio", (2, 4), SCORES.ravel(), ONE_HOT.ravel(), "HitRate@2"),
        ("NDCG", (3, 4), SCORES.reshape(-1, 1), ONE_HOT.ravel(), "NDCG"),
        ("NDCG", (3, 4), SCORES, ONE_HOT, "NDCG"),
        ("MeanAveragePrecision", (20, 5), SCORES, LABELS, "MAP@20"),
        ("MAE", (), SCORES, LABELS + 1, "MAE"),
        ("MAE", (), SCORES, ONE_HOT, "MAE"),
    ],
)
def test_the_batch_size_does_not_matter(name, arguments, output, target, tag):
    method = getattr(optim, name)(*arguments)
    expected = getattr(reference, name)(*arguments)(output, target, 1)
    for batch_size in -1, 1, 3, 7, 1000:
        result = evaluated(method, output, target, batch_size)
        assert (result.result, result.total_num, result.method) == (pytest.approx(expected), 60, tag)


def test_nan_scores_earn_nothing():
    assert evaluated(optim.HitRatio(2, 1), [np.nan, 1, 2, 1], [1, 0, 1, 0]).result == 0.5
    assert evaluated(optim.MeanAveragePrecision(5, 1), [[np.nan], [1]], [0, 0]).result == 0.5
    assert np.isnan(evaluated(optim.MAE(), [[np.nan, 1]], [1]).result)


def test_an_object_with_only_total_serves_beside_the_others():
    class Summed:
        def total(self, output, target):
            return output.sum()

    results = nn.Identity().evaluate((SCORES, ONE_HOT), 7, [Summed(), optim.HitRatio(5, 4)])
    assert [each.result for each in results] == [SCORES.sum() / 60, 1]


@pytest.mark.parametrize(
    ("method", "output", "target", "message"),
    [
        (optim.HitRatio(1, 1), [1, 2, 3], [1, 0, 1], "the last has 1 scores"),
        (optim.NDCG(1, 1), [1, 2, 3, 4], [1, 0, 1, 1], "group 1 has 2"),
        (optim.NDCG(1, 1), [[1, 2], [3, 4]], [1, 0], "but got"),
        (optim.MeanAveragePrecision(1, 2), [[1, 2]], [2], "labels count from 0 to 1, but one is 2"),
        (optim.MeanAveragePrecision(1, 3), [[1, 2]], [0], "has 3 classes"),
        (optim.MAE(), [[1, 2, 3]], [[1, 2]], "MAE needs"),
    ],
)
def test_wrong_data_is_refused_before_the_first_step(method, output, target, message):
    with pytest.raises(ValueError, match=message):
        evaluated(method, output, target)
    x = np.array(output, float)
    optimizer = optim.Optimizer.create(nn.Add(1), (x, x), nn.MSECriterion())
    with pytest.raises(ValueError, match=message):
        optimizer.set_validation(2, x, np.array(target), optim.EveryEpoch(), method).optimize()
    assert optimizer.state.steps == 0


def test_mae_on_class_scores_refuses_labels_from_zero():
    with pytest.raises(ValueError, match="MAE: labels count from 1 to 3, but one is 0"):
        nn.Identity().evaluate((np.eye(3), np.arange(3)), 3, optim.MAE())


@pytest.mark.parametrize("place", [0, 2, 4])
def test_a_constant_model_is_no_better_than_chance(place):
    target = np.tile(np.arange(5) == place, 3)
    assert evaluated(optim.HitRatio(2, 4), np.ones(15), target).result == pytest.approx(2 / 5)
    assert evaluated(optim.NDCG(2, 4), np.ones(15), target).result == pytest.approx((1 + 1 / np.log2(3)) / 5)
    labels = np.roll(np.arange(60) // 6, place)
    assert evaluated(optim.MeanAveragePrecision(60, 10), np.ones((60, 10)), labels).result <= 0.1 + 1e-12
    assert evaluated(optim.Top1Accuracy(), np.ones((60, 10)), labels + 1).result == 0.1
    assert evaluated(optim.Top5Accuracy(), np.ones((60, 10)), labels + 1).result == 0.5


def test_one_score_refuses_the_labels_of_a_margin():
    with pytest.raises(ValueError, match="needs the labels 0 and 1, not -1"):
        evaluated(optim.Top1Accuracy(), [[-2], [2]], [-1, 1])
