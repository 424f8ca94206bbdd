"""The models and runs that each release stored, in the folder that bears its commit."""

import numpy as np

import bigdl_lite as bl
from bigdl_lite import nn, optim

X = ((np.arange(24) % 17 + 1) / 16).reshape(8, 3)


def with_our_attributes():
    """Uses every `bigdl_lite.*` attribute of a BigDL file."""
    bl.manual_seed(1, "bigdl")
    a, shape, shared = nn.Input(), nn.Input(), nn.Linear(3, 4).set_scale_w(2).set_scale_b(0.5)
    ends = [nn.Tanh().set_name("twice")(shared(a)), nn.Exp().set_name("twice")(shared(a))]
    tail = nn.Sequential().add(nn.BatchNormalization(4).freeze()).add(nn.View([1, 2, 2], 1))
    tail.add(nn.Squeeze(1, 3)).add(nn.SoftMax(-1))
    noise = nn.TruncatedNormal(dtype="float64")(shape)
    return nn.Model([a, shape], [tail(nn.CAddTable()(ends)), noise], "float32")


class WithHelpers(nn.Sequential):
    """004666e saw neither helper, so its checkpoint lacks them."""

    def __init__(self):
        super().__init__()
        self.helper = nn.Tanh()


class Nested(nn.Power):
    def __init__(self):
        super().__init__(1)
        self.helpers = [[nn.Tanh()]]


def tied_run(seed):
    bl.manual_seed(seed, "bigdl")
    first, second = nn.Linear(3, 3), nn.Linear(3, 3)
    second.weight.set(first.weight)
    second.grad_weight.set(first.grad_weight)
    model = WithHelpers().add(first).add(Nested()).add(nn.BatchNormalization(3)).add(second)
    optimizer = optim.Optimizer.create(
        model, (X, X), nn.MSECriterion(), optim.MaxEpoch(2), 4, optim.Adam(0.1)
    )
    return model, optimizer.set_progress(False)


# ---- 46ddd9a ----

STEPS = X.reshape(4, 2, 3)
IMAGES = (np.arange(3 * 16 * 6 * 6) % 23 / 23 - 0.5).reshape(3, 16, 6, 6)


def tied_and_recurrent():
    """Has what model files gained: ties, cells, sparse and rarer layers' options, and gradient stops."""
    bl.manual_seed(1, "bigdl")
    steps, down, up = nn.Input(), nn.Linear(4, 2), nn.Linear(2, 4)
    up.weight.set(down.weight.t())
    states = nn.Recurrent().add(nn.GRU(3, 4)).set_name("stopped")(steps)
    masked = nn.TimeDistributed(nn.Sequential().add(down).add(up), mask_zero=True)(states)
    normalized = nn.BatchNormalization(4).freeze_statistics()(nn.Select(2, -1)(masked))
    scores = nn.SoftMax(-1)(nn.View([2, 2], 1)(normalized))
    return nn.Model(steps, scores).stop_gradient(["stopped"])


def convolutional():
    """Wide enough for a compiled file's packed filters."""
    bl.manual_seed(1, "bigdl")
    model = nn.Sequential().add(nn.SpatialConvolution(16, 16, 3, 3)).add(nn.SpatialBatchNormalization(16))
    model.add(nn.ReLU()).add(nn.SpatialMaxPooling(2, 2, 2, 2)).add(nn.View([64])).add(nn.Linear(64, 3))
    return model.add(nn.LogSoftMax())


def keras_style():
    from bigdl.dllib.keras.layers import LSTM, Dense
    from bigdl.dllib.keras.models import Sequential

    bl.manual_seed(1, "bigdl")
    model = Sequential(name="whole").add(LSTM(4, input_shape=(2, 3), name="encoder"))
    return model.add(Dense(2, activation="softmax", name="head"))


def run_of_two_rules(seed):
    """Its checkpoint holds a Plateau's numbers, an LBFGS's vectors, and validations."""
    bl.manual_seed(seed, "bigdl")
    model = nn.Sequential().add(nn.Linear(3, 4).set_name("body")).add(nn.Tanh())
    model.add(nn.Linear(4, 3).set_name("head"))
    plateau = optim.Plateau("score", 0.5, patience=0, epsilon=1.0)
    rules = {"body": optim.SGD(0.1, momentum=0.9, leaningrate_schedule=plateau), "head": optim.LBFGS()}
    optimizer = optim.Optimizer.create(model, (X, X), nn.MSECriterion(), optim.MaxEpoch(3), 8, rules)
    optimizer.set_validation(8, X, X, optim.EveryEpoch(), [optim.MAE()])
    return model, optimizer.set_progress(False)


def trained_by_a_bigdl_rule(rule, epochs, model=None):
    from bigdl.nn.criterion import MSECriterion
    from bigdl.nn.layer import Linear
    from bigdl.optim.optimizer import MaxEpoch, Optimizer

    bl.manual_seed(1, "bigdl")
    return Optimizer.create(
        model or Linear(3, 3), (X, X), MSECriterion(), MaxEpoch(epochs), 8, rule
    ).optimize()


def bigdl_rule():
    from bigdl.optim.optimizer import SGD, Step

    return SGD(0.1, momentum=0.9, leaningrate_schedule=Step(2, 0.5))


def classifier():
    from bigdl_lite.spark import NNClassifier

    bl.manual_seed(1, "bigdl")
    model = nn.Sequential().add(nn.Linear(3, 2)).add(nn.LogSoftMax())
    stage = NNClassifier(model, nn.ClassNLLCriterion(), [3]).setOptimMethod(optim.Adam(0.1))
    return stage.setBatchSize(8).setEndWhen(optim.MaxIteration(30)).setPredictionCol("class")


def labelled_frame(context):
    from pyspark.sql import SparkSession

    rows = [(row.tolist(), 1.0 + float(row.sum() > 1.4)) for row in X]
    return SparkSession(context).createDataFrame(rows, ["features", "label"])
