import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import bigdl_lite as bl
from bigdl_lite import nn, optim

X = np.random.default_rng(0).normal(size=(11, 4)).astype(np.float32)


def classifier():
    return nn.Sequential().add(nn.Linear(4, 6)).add(nn.Dropout(0.5)).add(nn.LogSoftMax())


def results(scores, labels, *methods, batch_size=2):
    return [each.result for each in nn.Identity().evaluate((scores, labels), batch_size, list(methods))]


@pytest.mark.parametrize("batch_size", [-1, 1, 2, 5, 11, 1000])
def test_predict_is_the_evaluation_mode_forward(batch_size):
    model = classifier()
    predicted, classes = model.predict(X, batch_size), model.predict_class(X, batch_size)
    expected = model.evaluate().forward(X)
    np.testing.assert_allclose(predicted, expected, atol=1e-6)
    np.testing.assert_array_equal(classes, expected.argmax(axis=1) + 1)


def test_each_module_gets_its_own_mode_back_even_after_an_error():
    model = classifier()
    model.modules[0].evaluate()
    model.predict(X)
    with pytest.raises(ValueError, match="Linear"):
        model.predict(X[:, :3])
    assert [each.is_training() for each in (model, *model.modules)] == [True, False, True, True]


@pytest.mark.parametrize(
    "convert", [bl.Tensor, np.ndarray.tolist, np.asfortranarray, lambda x: x.astype(">f8")]
)
def test_any_kind_of_array_gives_an_array(convert):
    predicted = nn.Power(2).predict(convert(X), 4)
    assert predicted.dtype == np.float32
    np.testing.assert_array_equal(predicted, X * X)


@pytest.mark.parametrize("model", [nn.Identity(), nn.Power(1)])
def test_the_result_is_the_callers(model):
    predicted = model.predict(X)
    model.predict(X + 1)
    assert not np.shares_memory(predicted, X)
    np.testing.assert_array_equal(predicted, X)


@pytest.mark.parametrize("batch_size", [-1, 5])
def test_tables_in_and_out(batch_size):
    model = nn.ConcatTable().add(nn.CAddTable()).add(nn.Identity())
    total, (first, second) = model.predict([X, 2 * X], batch_size)
    np.testing.assert_array_equal([total, first, second], [3 * X, X, 2 * X])


@pytest.mark.parametrize(("count", "width"), [(1, 3), (11, 3), (11, 1)])
def test_a_batch_of_one_keeps_its_row_behind_view(count, width):
    model = nn.Sequential().add(nn.View([4])).add(nn.Linear(4, width))
    predicted = model.predict(X[:count].reshape(-1, 2, 2), 5)
    np.testing.assert_allclose(predicted, model.forward(X)[:count], atol=1e-6)
    assert predicted.shape == (count, width)


def test_no_samples_give_no_rows():
    assert nn.Linear(4, 3).predict(X[:0]).shape == (0, 3)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: classifier().predict(X[0]), ValueError, r"x\[None\]"),
        (lambda: classifier().predict(X, 0), ValueError, "batch_size must be at least 1"),
        (lambda: classifier().predict(X, 2.5), TypeError, "batch_size must be an integer"),
        (lambda: classifier().predict("x.npy"), TypeError, "array of samples"),
        (lambda: classifier().predict(X.astype(complex)), TypeError, "real numbers"),
        (lambda: nn.CAddTable().predict([X, X[:3]]), ValueError, "have 3 and 11"),
        (lambda: nn.Identity().predict_class(X.reshape(11, 2, 2)), ValueError, r"\(samples, classes\)"),
        (lambda: nn.Identity().predict_class([[1, 2], [np.nan, 0]]), ValueError, "sample 1 .* NaN"),
        (lambda: classifier().evaluate(X, 2, [optim.Loss()]), TypeError, r"pair \(X, Y\)"),
        (lambda: results(X, np.ones(11), optim.Top1Accuracy), TypeError, "validation method"),
        (lambda: results(X, np.ones(11)), ValueError, "is empty"),
        (
            lambda: results(X, np.zeros(11), optim.Top1Accuracy()),
            ValueError,
            "count from 1 to 4, but one is 0",
        ),
        (lambda: results(X, np.full(11, 1.5), optim.Top5Accuracy()), ValueError, "but one is 1.5"),
        (lambda: results(X, X, optim.Top1Accuracy()), ValueError, "one label a sample"),
        (lambda: results(X[:, :1], np.full(11, 2), optim.Top1Accuracy()), ValueError, "labels 0 and 1"),
        (lambda: optim.Loss(nn.Tanh()), TypeError, "expected a criterion"),
    ],
)
def test_bad_input(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_ties_and_padding_count_as_in_bigdl():
    """BigDL 0.13.0 gives these three results."""
    tied, falling = [1, 1, 0, 0, 0, 0], [6, 5, 4, 3, 2, 1]
    scores, labels = [tied, tied, falling, falling, falling[::-1]], [1, 2, 5, 6, -1]
    found = results(scores, labels, optim.Top1Accuracy(), optim.Top5Accuracy(), optim.Loss())
    assert found == pytest.approx([0.2, 0.6, -1.0])


@pytest.mark.parametrize("shape", [(4,), (4, 1)])
def test_one_score_is_a_probability_as_in_bigdl(shape):
    assert results(np.reshape([0.5, 0.4, 0.9, 0.1], shape), [1, 0, 0, 0], optim.Top1Accuracy()) == [0.75]


def test_nan_scores_are_never_right():
    assert results(np.full((2, 6), np.nan), [1, 2], optim.Top1Accuracy(), optim.Top5Accuracy()) == [0, 0]


@pytest.mark.parametrize("batch_size", [1, 4, 11])
def test_loss_does_not_depend_on_the_batches(batch_size, dtype):
    model = nn.LogSoftMax(dtype=dtype)
    (loss,) = model.evaluate((X, np.full(11, 2)), batch_size, [optim.Loss()])
    assert loss.result == pytest.approx(-model.forward(X)[:, 1].mean(), rel=1e-6)
    assert str(loss) == f"Evaluated result: {loss.result}, total_num: 11, method: Loss"


def test_threads_that_share_a_model_get_their_own_predictions():
    class Slow(nn.Module):
        def update_output(self, x):
            self.output.resize_as(x).copy(x)
            time.sleep(0.01)
            return self.output

    model, samples = nn.Sequential().add(Slow()).add(nn.Dropout()), np.arange(8).reshape(4, 1, 2)
    with ThreadPoolExecutor(4) as pool:
        assert np.array_equal(list(pool.map(model.predict, samples)), samples)
    assert model.is_training()


def test_a_list_of_samples_gets_a_short_message():
    with pytest.raises(ValueError, match=r"and 994 more\]\)$"):
        nn.Linear(2, 2).predict(list(np.ones((1000, 2))))
