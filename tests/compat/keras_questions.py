"""Questions on BigDL 2's autograd, losses, metrics and rules, which run on the real one's Python 3.7 too.

`BIGDL_RUN 2.3.0 python tests/compat/keras_questions.py` records its answers.
"""

import json
from pathlib import Path

import numpy as np
from bigdl.dllib.keras import autograd as A
from bigdl.dllib.keras import layers as L
from bigdl.dllib.keras import metrics, objectives, optimizers
from bigdl.dllib.keras.models import Model, Sequential
from bigdl.dllib.optim.optimizer import Poly

ANSWERS = Path(__file__).parent / "fixtures" / "keras-answers.json"
QUESTIONS = {}


def wave(*shape, start=0):
    return np.sin(np.arange(np.prod(shape)) * 1.7 + start + 0.3).reshape(shape)


def with_waves(model):
    model.set_weights([wave(*each.shape, start=i) / 2 for i, each in enumerate(model.get_weights())])
    return model


def digest(activity):
    """Each array's shape, and two sums that depend on its order."""
    if isinstance(activity, list):
        return [number for entry in activity for number in digest(entry)]
    flat = np.ravel(activity).astype(float)
    return [*np.shape(activity), flat @ wave(flat.size), flat @ wave(flat.size, start=1)]


def both_ways(model, x):
    """The output, and the weights after a step, which show their order and gradients."""
    y = with_waves(model).forward(x)
    model.zero_grad_parameters()
    model.backward(x, [wave(*each.shape) for each in y] if isinstance(y, list) else wave(*y.shape))
    model.update_parameters(1.0)
    return digest([y, model.get_weights()])


def expression(text):
    inputs = [L.Input((3, 4)), L.Input((3, 4))]
    a, b = L.Dense(4)(inputs[0]), L.Dense(4, activation="sigmoid")(L.Dense(5)(inputs[1]))
    result = eval(text, {**vars(A), "a": a, "b": b, "np": np, "L": L, "wave": wave})
    return [size or 0 for size in result.shape] + both_ways(
        Model(inputs, result), [wave(2, 3, 4), wave(2, 3, 4, start=2)]
    )


for text in (
    """
a + b; a - b; b - a; a * b; a / b; 2.0 - a + b; 3.0 / b + a * 2.0; -a - b / 4.0 - 1.0; abs(a) + sqrt(b)
exp(a) * log(b); square(a) - pow(b, 1.5); softsign(a) + softplus(b); clip(a, -0.2, 0.3) + maximum(b, 0.5)
maximum(a, b); erf(a) + neg(b); sum(a, 1) + mean(b, 1); a - mean(b, 2, True); sum(a, 1, True) * b
stack([a, b], 2); expand_dims(a + b, 3).squeeze(3)
a.slice(2, 1, 2) * b.slice(2, 2, -1); a.index_select(1, -1) + b.index_select(1, 1); l2_normalize(a, 2) + b
mm(a, b, [2, 2]); mm(a, b, [1, 1]); batch_dot(a, b, [2, 2], True); batch_dot(sum(a, 1), sum(b, 1))
a * Parameter((3, 4)) + b; a + b * Parameter((1, 4)); a - Constant(wave(1, 3, 4)) * b
Lambda(lambda x, y: L.Activation("tanh")(x - y))([a, b])
""".strip()
    .replace("\n", "; ")
    .split("; ")
):
    QUESTIONS[text] = lambda text=text: expression(text)


def encoder(layer, *x):
    inputs = [L.Input(each.shape[1:]) for each in x]
    return both_ways(Model(inputs, L.SelectTable(1)(layer(inputs))), list(x))


WORDS, PLACES = np.array([[3, 1, 4], [1, 5, 0]]), np.array([[0, 1, 2]] * 2)
for both in False, True:
    QUESTIONS[f"TransformerLayer {both}"] = lambda both=both: encoder(
        L.TransformerLayer.init(6, 3, 2, 0.0, 0.0, 2, 4, 0.0, 0.02, both), WORDS, PLACES
    )
QUESTIONS["BERT"] = lambda: encoder(
    L.BERT.init(6, 4, 2, 2, 3, 5, 0.0, 0.0, 0.02, False),
    WORDS,
    WORDS % 2,
    PLACES,
    np.sign(WORDS)[:, None, None],
)

SHARES, LABELS = (wave(8, 6) + 1.1) / 2.2, np.arange(8.0) * 5 % 6
TARGETS = {
    "labels": LABELS,
    "rows": np.eye(6)[LABELS.astype(int)],
    "signs": np.sign(wave(8, 6, start=2)),
    "from 1": LABELS + 1,
    "positive": SHARES[::-1],
}


def loss(text, target):
    criterion = eval(text, {**vars(objectives), "np": np})
    x = (
        SHARES[:, :2, None]
        if "Rank" in text
        else np.where(SHARES < 0.06, 0, SHARES)
        if "Sparse" in text
        else SHARES
    )
    y = x if target is None else TARGETS[target]
    return [criterion.forward(x, y), *digest(np.tanh(criterion.backward(x, y)))]


for text, target in [
    ("SparseCategoricalCrossEntropy()", "labels"),
    ("SparseCategoricalCrossEntropy(True, True, np.arange(6.0), False, 3)", "labels"),
    ("SparseCategoricalCrossEntropy(zero_based_label=False, padding_value=2)", "from 1"),
    ("BinaryCrossEntropy(size_average=False)", "rows"),
    *(
        (f"{name}()", "rows")
        for name in ["CategoricalCrossEntropy", "KullbackLeiblerDivergence", "MSLE", "Poisson"]
    ),
    *((text, "signs") for text in ["Hinge(0.5)", "SquaredHinge()", "MAPE()", "MSE(False)", "MAE(False)"]),
    ("CosineProximity()", "positive"),
    ("RankHinge(0.3)", None),
]:
    QUESTIONS[text] = lambda text=text, target=target: loss(text, target)


def custom_loss():
    criterion = A.CustomLoss(lambda y, x: A.mean(A.square(y - x) * y, 1), [6])
    return [
        criterion.forward(TARGETS["signs"], SHARES),
        *digest(criterion.backward(TARGETS["signs"], SHARES)),
    ]


QUESTIONS["CustomLoss"] = custom_loss


def scores(loss, names, y, outputs=6):
    model = with_waves(Sequential().add(L.Dense(outputs, activation="sigmoid", input_dim=6)))
    model.compile("sgd", loss, names)
    return model.evaluate(wave(8, 6) ** 3, y, 8)


QUESTIONS["sparse metrics"] = lambda: scores(
    "sparse_categorical_crossentropy", ["acc", "top5acc", "loss"], LABELS
)
QUESTIONS["one-hot metrics"] = lambda: scores(
    "categorical_crossentropy", ["acc", "mae", "mse", "auc"], TARGETS["rows"]
)
QUESTIONS["binary metrics"] = lambda: scores("binary_crossentropy", ["accuracy", "auc"], LABELS % 2, 1)
QUESTIONS["metric objects"] = lambda: scores("mse", [metrics.Accuracy(), metrics.AUC(7)], LABELS % 2, 1)


def trained(rule, clip=lambda model: None):
    model = with_waves(Sequential().add(L.Dense(2, input_dim=6)))
    model.compile(rule, lambda y, x: A.mean(A.square(y - x), 1))
    clip(model)
    model.fit(wave(8, 6) ** 3, SHARES[:, :2], 8, 4, distributed=isinstance(rule, optimizers.Adam))
    return digest(model.get_weights())


for text in [
    *map(repr, ["adadelta", "adagrad", "adam", "adamax", "rmsprop", "sgd"]),
    "Adam(0.1, 0.8, 0.9, 0.01, 0.5, weight_decay=0.3)",
    "Adam(0.1, schedule=Poly(2.0, 6))",
    "Adam(0.1, schedule=PolyEpochDecay(2.0, 4))",
    "AdamWeightDecay(0.1, 0.3, 5, weight_decay=0.5)",
    "AdamWeightDecay(0.1, total=6, schedule='cosine')",
]:
    QUESTIONS[text] = lambda text=text: trained(eval(text, {**vars(optimizers), "Poly": Poly}))
QUESTIONS["range"] = lambda: trained("sgd", lambda model: model.set_constant_gradient_clipping(-0.1, 0.05))
QUESTIONS["norm"] = lambda: trained("sgd", lambda model: model.set_gradient_clipping_by_l2_norm(0.1))


def summary():
    x, y = L.Input((3, 4), name="x"), L.Input((3, 2), name="y")
    joined = L.merge([L.Dense(400, name="wide")(x), y], "concat", name="joined")
    model = Model([x, y], Sequential(name="head").add(L.Dense(5, input_shape=(3, 402)))(joined))
    model.freeze("wide")
    return model.summary(100)


if __name__ == "__main__":
    from bigdl.dllib.nncontext import init_spark_on_local

    init_spark_on_local(1, {"spark.driver.host": "127.0.0.1", "spark.ui.enabled": "false"})
    rows = {name: [float(f"{number:.7g}") for number in ask()] for name, ask in QUESTIONS.items()}
    lines = [
        f"{json.dumps(name)}: {json.dumps(answer)}" for name, answer in {**rows, "summary": summary()}.items()
    ]
    ANSWERS.write_text("{\n" + ",\n".join(lines) + "\n}\n")
