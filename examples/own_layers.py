"""Trains a classifier of digits with two layers and a loss of its own, each written as its formula.

It then saves the model, loads it again, and compiles it.
"""

import argparse
from pathlib import Path

import numpy as np

import bigdl_lite as bl
from bigdl_lite import Tensor, nn, optim
from bigdl_lite import functional as F


class RMSNorm(nn.Module):
    """y = weight * x / sqrt(mean(x²)), along the last axis."""

    weight: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.declare_parameter("weight", [size], nn.Ones())

    def update_output(self, x: Tensor) -> Tensor:
        return self.weight * x / F.sqrt(F.mean(x * x, axis=-1, keepdims=True) + 1e-6)


class GatedBlock(nn.Module):
    """y = x + value(h) * sigmoid(gate(h)), where h is x normalised."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.norm = RMSNorm(size)
        self.value, self.gate = nn.Linear(size, size), nn.Linear(size, size)

    def update_output(self, x: Tensor) -> Tensor:
        h = self.norm.forward(x)
        value: Tensor = self.value.forward(h)
        return x + value * F.sigmoid(self.gate.forward(h))


class Focal(nn.Criterion):
    """The mean of -(1 - p)² log p, where p is the probability of the class that the one-hot target marks."""

    def update_output(self, x: Tensor, target: Tensor) -> Tensor:
        logs = F.sum(F.log_softmax(x, axis=1) * target, axis=1)
        return F.mean(-logs * (1 - F.exp(logs)) ** 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="the model file to write")
    path = parser.parse_args().model
    if path.exists():
        parser.error(f"{path} exists")

    images, digits = bl.datasets.load_digits()
    pixels, one_hot = images.reshape(-1, 64), np.eye(10)[digits]
    bl.manual_seed(1)
    model = nn.Sequential([nn.Linear(64, 32), GatedBlock(32), GatedBlock(32), nn.Linear(32, 10)])
    training_set = pixels[:1500], one_hot[:1500]
    optim.Optimizer.create(model, training_set, Focal(), optim.MaxEpoch(10), 50, optim.Adam(0.01)).optimize()
    model.saveModel(path)

    loaded = bl.load(path, custom_layers=[GatedBlock, RMSNorm])
    scores = bl.compile(loaded, pixels[:2]).predict(pixels[1500:])
    print(f"test accuracy: {np.mean(scores.argmax(axis=1) == digits[1500:]):.1%}")


if __name__ == "__main__":
    main()
