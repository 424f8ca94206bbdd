"""The models whose files, as 0.1.0 wrote them, are in the folder of that name."""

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
    """0.1.0 saw neither helper, so its checkpoint lacks them."""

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
