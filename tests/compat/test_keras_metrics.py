"""The Keras style's metrics neither flatter nor invent."""

import numpy as np
import pytest
from bigdl.dllib.keras import metrics

from bigdl_lite import nn


def measured(metric, scores, labels, batch_size=3):
    data = np.array(scores, float), np.array(labels, float)
    return nn.Identity().evaluate(data, batch_size, metric.value)[0].result


@pytest.mark.parametrize(
    ("scores", "area"),
    [
        ([0.001, 0.002, 0.008, 0.009], 1),
        ([-9, -8, -2, -1], 1),
        ([np.inf, 7, 3, -np.inf], 0),
        ([5, 5, 5, 5], 0.5),
        ([1, 2, 2, 3], 0.875),
    ],
)
def test_auc_is_exact_for_any_scores(scores, area):
    for batch_size in 1, 3, 4:
        assert measured(metrics.AUC(), scores, [0, 0, 1, 1], batch_size) == area


def test_auc_needs_both_labels():
    assert measured(metrics.AUC(), [[1, 1], [2, 2]], [[0, 0], [1, 0]]) == 1
    with pytest.raises(ValueError, match="both the labels"):
        measured(metrics.AUC(), [1, 2], [1, 1])


@pytest.mark.parametrize(
    ("make", "scores", "labels", "message"),
    [
        (metrics.Accuracy, np.eye(3), [1, 2, 3], "from 0 to 2, but one is 3"),
        (lambda: metrics.Top5Accuracy(False), np.eye(3), [0, 1, 2], "from 1 to 3, but one is 0"),
        (metrics.BinaryAccuracy, [[0.1], [0.9]], [1, 2], "labels 0 and 1, not 2"),
        (metrics.CategoricalAccuracy, [[0.9], [0.9]], [[0], [1]], "several classes"),
    ],
)
def test_an_accuracy_refuses_labels_that_are_no_class(make, scores, labels, message):
    with pytest.raises(ValueError, match=message):
        measured(make(), scores, labels)


def test_a_row_without_a_class_is_no_hit():
    assert measured(metrics.CategoricalAccuracy(), [[1, 0], [1, 0]], [[1, 0], [0, 0]]) == 0.5
