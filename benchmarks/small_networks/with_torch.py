"""Eager PyTorch on the same work, with fused Adam, fused losses and batches indexed straight from memory."""

from collections.abc import Callable
from typing import Any

import idx
import torch
from torch import nn
from torch.nn import functional

from benchmarks.data import FASHION_MNIST, values
from benchmarks.harness import Step, microseconds, serve
from benchmarks.small_networks.cases import BATCH, HIDDEN, LATENT, PIXELS, starting_weights


def restart(model: Any) -> Any:
    parameters = list(model.parameters())
    for parameter, start in zip(parameters, starting_weights([p.shape for p in parameters]), strict=True):
        parameter.detach().copy_(torch.from_numpy(start))
    return model


def lenet(layout: Any) -> Any:
    layers = [nn.Conv2d(1, 6, 5), nn.Tanh(), nn.MaxPool2d(2), nn.Conv2d(6, 12, 5), nn.Tanh(), nn.MaxPool2d(2)]
    layers += [nn.Flatten(), nn.Linear(192, 100), nn.Tanh(), nn.Linear(100, 10), nn.LogSoftmax(1)]
    return restart(nn.Sequential(*layers).to(memory_format=layout))


def quickest_lenet(trial: Callable[[Any], Any]) -> Any:
    models = [lenet(torch.contiguous_format), lenet(torch.channels_last)]
    return min(models, key=lambda model: min(microseconds(lambda: trial(model)) for _ in range(3)))


def epoch_of(model: Any, loss_of: Callable[[Any], Any], samples: int) -> Step:
    def epoch() -> list[float]:
        optimizer, total = torch.optim.Adam(restart(model).parameters(), fused=True), 0.0
        for batch in torch.randperm(samples).split(BATCH):
            optimizer.zero_grad()
            loss = loss_of(batch)
            loss.backward()
            optimizer.step()
            total += loss.item() * len(batch)
        return [total / samples]

    return epoch


def vae_epoch(rows: Any) -> Step:
    sizes = [(PIXELS, HIDDEN), (HIDDEN, LATENT), (HIDDEN, LATENT), (LATENT, HIDDEN), (HIDDEN, PIXELS)]
    encode, to_mean, to_log_variance, decode, to_logits = model = nn.ModuleList(nn.Linear(*s) for s in sizes)

    def loss_of(batch: Any) -> Any:
        x = rows.index_select(0, batch)
        hidden = encode(x).relu_()
        mean, log_variance = to_mean(hidden), to_log_variance(hidden)
        logits = to_logits(decode(mean + torch.randn_like(mean) * (log_variance / 2).exp()).relu_())
        divergence = (mean.square() + log_variance.exp() - 1 - log_variance).sum() / 2
        return (functional.binary_cross_entropy_with_logits(logits, x, reduction="sum") + divergence) / len(x)

    return epoch_of(model, loss_of, len(rows))


def prepare(case: str) -> Step:
    torch.set_grad_enabled(case != "predict")
    if case == "predict":
        sample = torch.from_numpy(values(0, "float32", 1, 1, 28, 28))
        model = quickest_lenet(lambda candidate: candidate(sample)).eval()
        return lambda: [model(sample)]

    images = torch.from_numpy(idx.load_images(FASHION_MNIST, "train"))
    if case == "vae":
        return vae_epoch(images.view(-1, PIXELS))
    labels = torch.from_numpy(idx.load_labels(FASHION_MNIST, "train")).long() - 1
    model = quickest_lenet(lambda candidate: candidate(images[:BATCH]).sum().backward())
    return epoch_of(
        model,
        lambda batch: functional.nll_loss(model(images.index_select(0, batch)), labels[batch]),
        len(images),
    )


if __name__ == "__main__":
    serve(prepare)
