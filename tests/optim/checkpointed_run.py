"""A run with every kind of state. As a script: FOLDER [STEP [writing]] resumes it, and is killed at STEP."""

import os
import sys

import numpy as np

import bigdl_lite as bl
from bigdl_lite import nn, optim

X = (np.arange(30) * 7 % 11 / 11).reshape(10, 3)
Y = X[:, :2] - X[:, 1:]


class Jitter(nn.Module):
    """A user's own layer, with a parameter, a generator, and a buffer that takes its shape from the input."""

    def __init__(self, stdv=0.1):
        super().__init__()
        self.stdv = stdv
        self._generator = bl.Generator(7, stream="bigdl")
        self.declare_parameter("shift", [1])
        self.declare_buffer("drift", persistent=True)

    def update_output(self, x):
        if self.is_training():
            self.drift.resize(x.size(1)).add(
                bl.Tensor(x.size(1)).randn(0, self.stdv, generator=self._generator)
            )
        return self.output.resize_as(x).copy(x).add(self.drift).add(self.shift)

    def update_grad_input(self, x, grad_output):
        return grad_output

    def acc_grad_parameters(self, x, grad_output):
        self.grad_shift.add(self.scale_w * grad_output.sum())


def build_model(hidden=5, dropout=0.25):
    model = nn.Sequential().add(nn.Linear(3, hidden)).add(nn.BatchNormalization(hidden)).add(Jitter())
    return model.add(nn.Dropout(dropout)).add(nn.Linear(hidden, 2))


def start(model=None, method=None, count=10, steps=14):
    model = build_model() if model is None else model
    method = optim.Adam(0.05, learningrate_decay=0.1) if method is None else method
    data = X[:count], Y[:count]
    optimizer = optim.Optimizer.create(model, data, nn.MSECriterion(), optim.MaxIteration(steps), 4, method)
    return optimizer.set_validation(4, X, Y, optim.EveryEpoch(), [optim.Loss(nn.MSECriterion())])


def main(folder, fatal_step=None, when=None):
    def die(*arguments, **options):
        os.kill(os.getpid(), 9)  # SIGKILL, which Windows has no name for

    def is_due(state):
        if str(state.steps) == fatal_step:
            if when != "writing":
                die()
            np.save = die
        return state.steps % 2 == 0

    if not os.listdir(folder):  # a later process starts from other weights and random numbers
        bl.manual_seed(1)
    optimizer = start().set_checkpoint(is_due, folder)
    optimizer.resume()
    optimizer.optimize()


if __name__ == "__main__":
    main(*sys.argv[1:])
