"""BigDL 2's autograd, and the losses, metrics and rules of its Keras style."""

import json

import numpy as np
import pytest
from bigdl.dllib.keras import autograd as A
from bigdl.dllib.keras import objectives
from bigdl.dllib.keras.layers import BERT, Dense, Input, Model, Sequential
from bigdl.dllib.keras.optimizers import Adam, AdamWeightDecay, PolyEpochDecay
from bigdl.dllib.net import Net
from bigdl.dllib.optim.optimizer import OptimMethod
from keras_questions import ANSWERS, QUESTIONS, summary, wave, with_waves
from numpy.testing import assert_allclose

import bigdl_lite as bl

RECORDED = json.loads(ANSWERS.read_text())


@pytest.mark.parametrize("question", QUESTIONS)
def test_the_answer_is_bigdls(question):
    # BigDL's Adam runs only on Spark, which cuts gradients and weights to 16 bits.
    error = 4e-3 if question.startswith("Adam(") else 2e-5
    assert_allclose(QUESTIONS[question](), RECORDED[question], rtol=1e-4, atol=error)


def test_the_summary_is_bigdls(capsys):
    assert summary() == RECORDED["summary"] and capsys.readouterr().out.endswith(f"{RECORDED['summary']}\n")


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize(
    ("ours", "numpys"),
    [
        (lambda x: A.sum(x, 1, True) + A.sum(x, 2, True), lambda x: x.sum(1)[:, None] + x.sum(2)[..., None]),
        (lambda x: A.expand_dims(A.mean(A.mean(x, -1), 1), 1), lambda x: x.mean((1, 2))[:, None]),
        (lambda x: np.float32(2) * x**2 - np.arange(3), lambda x: 2 * x**2 - np.arange(3)),
        (lambda x: A.mm(x, A.Constant(wave(3, 2))), lambda x: x @ wave(3, 2)),
        (lambda x: x.slice(1, 1, 1).slice(2, 0, 1).squeeze() * 2, lambda x: x[:, 1, 0] * 2),
    ],
)
def test_axes_broadcast_as_in_numpy_for_any_batch(ours, numpys, count, tmp_path):
    model, x = Sequential().add(A.Lambda(ours, (3, 3))), wave(count, 3, 3)
    assert model.get_output_shape() == (None, *numpys(x).shape[1:])
    model.saveModel(tmp_path / "model")
    for predict in (
        model.forward,
        Net.load(tmp_path / "model").predict_local,
        bl.compile(model.value, wave(2, 3, 3)).predict,
    ):
        assert_allclose(predict(x), numpys(x), atol=1e-6)


def test_a_parameter_trains_unless_told_not_to():
    x, scale, shift = (
        Input((2,)),
        A.Parameter((2,)),
        A.Parameter((2,), init_weight=np.ones(2), trainable=False),
    )
    model = Model(x, x * scale + shift)
    model.compile(Adam(0.1), lambda y_true, y_pred: A.square(y_true - y_pred))
    model.fit(wave(16, 2), wave(16, 2) * [2, -3] + 1, 16, 150)
    assert_allclose(scale.get_weight(), [2, -3], atol=0.01)
    assert shift.get_weight().tolist() == [1, 1]
    scale.set_weight(np.zeros(2))
    assert model.forward(wave(1, 2)).tolist() == [[1, 1]]


def test_bert_is_saved_and_compiled(tmp_path):
    bert = with_waves(BERT.init(6, 4, 1, 2, 3, 5, output_all_block=False))
    x = [np.array([[3, 1, 4], [5, 0, 2]]), np.zeros((2, 3)), np.array([[0, 1, 2]] * 2), np.ones((2, 1, 1, 3))]
    bert.saveModel(tmp_path / "bert")
    compiled = bl.compile(bl.load(tmp_path / "bert"), x)
    assert bert.get_output_shape() == [(None, 3, 4), (None, 4)]
    assert_allclose(compiled.predict(x)[1], bert.predict_local(x)[1], atol=1e-5)


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda x: x + Input((2,)), r"\(None, 3\) and \(None, 2\) don't broadcast"),
        (lambda x: x * A.Parameter((4, 3)), r"\(None, 3\) and \(4, 3\) don't broadcast"),
        (lambda x: x + "1", "expected a Variable"),
        (lambda x: A.abs(np.ones(3)), "expected a Variable"),
        (lambda x: A.mean(x, 2), "axis must be from 0 to 1, not 2"),
        (lambda x: x.index_select(0, 0), "is the batch"),
        (lambda x: x.slice(1, 2, 2), r"Narrow cannot take \(None, 3\)"),
        (lambda x: x.squeeze(1), "must have the size 1"),
        (lambda x: A.exp(Model(x, [x, -x])(x)), "choose one with SelectTable"),
        (lambda x: A.Lambda(lambda a: 1)(x), "Lambda.*expected a Variable"),
        (
            lambda x: A.CustomLoss(A.maximum, [3]).forward(np.ones((2, 2)), np.ones((2, 3))),
            r"targets of \(3,\)",
        ),
        (
            lambda x: objectives.SparseCategoricalCrossEntropy().forward(np.ones((1, 3)), [3]),
            "from 0 to 2, but one is 3",
        ),
        (lambda x: AdamWeightDecay(schedule="step"), "constant, cosine, linear, not 'step'"),
    ],
)
def test_what_is_refused(use, message):
    with pytest.raises((TypeError, ValueError), match=message):
        use(Input((3,)))


def test_a_probability_of_0_has_a_finite_loss():
    loss = objectives.CategoricalCrossEntropy().forward(np.array([[0.0, 1]]), np.array([[1.0, 0]]))
    assert loss == pytest.approx(-np.log(1e-8))


def test_a_lambdas_layers_train():
    model = Sequential().add(A.Lambda(lambda x: Dense(2)(-x), (3,)))
    assert model.get_weights_shape() == [(2, 3), (2,)]


def test_one_target_for_all_outputs():
    assert objectives.MeanAbsoluteError().forward(np.array([[1.0, 2], [3, 5]]), np.array([1.0, 2])) == 1.25


def test_without_a_total_the_rate_is_constant():
    rule = AdamWeightDecay(0.1).value.method
    rule.steps = 9
    assert rule.get_learning_rate() == 0.1


@pytest.mark.parametrize(
    "make",
    [
        lambda: Adam(0.1, schedule=PolyEpochDecay(1, 9), weight_decay=0.1),
        lambda: AdamWeightDecay(0.1, 0.2, 9),
    ],
)
def test_a_rule_goes_on_from_a_checkpoint(make, tmp_path):
    def fit(model, rule, epochs):
        model.compile(rule, "mse")
        model.set_checkpoint(tmp_path / str(epochs))
        model.fit(wave(4, 3), wave(4, 1), 4, epochs, distributed=False)
        return model

    whole = fit(Sequential().add(Dense(1, input_dim=3)), make(), 5)
    resumed = fit(Net.load(tmp_path / "5/model.3"), OptimMethod.load(tmp_path / "5/state.3"), 3)
    assert_allclose(resumed.get_weights()[0], whole.get_weights()[0], rtol=1e-6)
    assert (tmp_path / "3/model.6").exists()
