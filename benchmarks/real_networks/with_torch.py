"""Eager PyTorch on the real networks, in the memory layout that its second argument names."""

import sys
from functools import partial
from pathlib import Path

import torch

from benchmarks.data import features, labels
from benchmarks.harness import Step, serve
from benchmarks.real_networks.cases import LEARNING_RATE, MOMENTUM


def prepare(folder: str, layout: str, work: str, network: str, rows: str) -> Step:
    model = torch.load(Path(folder, f"{network}.torch"), weights_only=False)
    x = torch.from_numpy(features(network, rows))
    model.to(memory_format=getattr(torch, layout))
    x = x.contiguous(memory_format=getattr(torch, layout)) if x.dim() == 4 else x
    if work == "predict":
        predict: Step = torch.inference_mode()(lambda: [model(x)])
        return predict
    optimizer = torch.optim.SGD(model.train().parameters(), LEARNING_RATE, MOMENTUM, fused=True)
    classes = torch.from_numpy(labels(rows))

    def step() -> list[float]:
        optimizer.zero_grad()
        loss = torch.nn.functional.nll_loss(model(x), classes)
        loss.backward()
        optimizer.step()
        return [loss.item()]

    return step


if __name__ == "__main__":
    torch.set_flush_denormal(True)  # or vanishing gradients make its GRU several times slower
    serve(partial(prepare, *sys.argv[1:]))
