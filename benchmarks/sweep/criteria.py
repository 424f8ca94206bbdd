"""Criteria."""

import importlib
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

import bigdl_lite as bl
from benchmarks.harness import Step
from bigdl_lite import nn

from .row import Row, drawn

SCORES, MAPS = (256, 1000), (8, 21, 64, 64)
Data = Callable[[], NDArray[Any]]


def real(seed: int) -> Data:
    return partial(drawn, SCORES, seed)


def chances(seed: int) -> Data:
    return lambda: 1 / (1 + np.exp(drawn(SCORES, seed)))


def signs(*shape: int) -> Data:
    return lambda: np.sign(drawn(shape, 7))


def labels(classes: int, *shape: int) -> Data:
    """From 0, as in PyTorch. Ours get 1 more."""
    return lambda: np.random.default_rng(7).integers(0, classes, shape)


def five_labels() -> NDArray[Any]:
    return np.where(np.arange(SCORES[1]) < 5, labels(SCORES[1], *SCORES)(), -1)


def criterion(make: Callable[[], nn.Criterion], formula: Callable[..., Any], *data: Data) -> Row:
    """The last of `data` is the target. `formula` takes torch.nn.functional and all of them."""

    def ours() -> Step:
        arrays = [each() for each in data]
        *inputs, target = (bl.Tensor(a + (a.dtype.kind == "i"), dtype=np.float32) for a in arrays)
        loss, x = make(), inputs if len(inputs) > 1 else inputs[0]

        def step() -> list[Any]:
            value, gradient = loss.forward(x, target), loss.backward(x, target)
            return [np.float32(value), *(gradient if len(inputs) > 1 else [gradient])]

        return step

    def theirs() -> Step:
        torch = importlib.import_module("torch")
        inputs = [torch.tensor(each(), requires_grad=True) for each in data[:-1]]
        target = torch.tensor(data[-1]())

        def step() -> list[Any]:
            loss = formula(torch.nn.functional, *inputs, target)
            return [loss.detach(), *torch.autograd.grad(loss, inputs)]

        return step

    kind = type(make())
    return Row(
        kind.__name__, "x".join(map(str, MAPS if kind is nn.SoftmaxWithCriterion else SCORES)), ours, theirs
    )


A, B, LABELS, SIGNS = real(0), real(1), labels(SCORES[1], SCORES[0]), signs(*SCORES)

ROWS = [
    criterion(nn.MSECriterion, lambda f, x, y: f.mse_loss(x, y), A, B),
    criterion(nn.AbsCriterion, lambda f, x, y: f.l1_loss(x, y), A, B),
    criterion(nn.SmoothL1Criterion, lambda f, x, y: f.smooth_l1_loss(x, y), A, B),
    criterion(nn.L1Cost, lambda f, x, y: x.norm(1), A, B),
    criterion(nn.BCECriterion, lambda f, x, y: f.binary_cross_entropy(x, y), chances(0), chances(1)),
    criterion(
        nn.MultiLabelSoftMarginCriterion,
        lambda f, x, y: f.binary_cross_entropy_with_logits(x, y),
        A,
        chances(1),
    ),
    criterion(nn.ClassNLLCriterion, lambda f, x, y: f.nll_loss(x, y), A, LABELS),
    criterion(nn.CrossEntropyCriterion, lambda f, x, y: f.cross_entropy(x, y), A, LABELS),
    criterion(
        nn.SoftmaxWithCriterion,
        lambda f, x, y: f.cross_entropy(x, y),
        partial(drawn, MAPS),
        labels(MAPS[1], MAPS[0], *MAPS[2:]),
    ),
    criterion(
        partial(nn.DistKLDivCriterion, False), lambda f, x, y: f.kl_div(x, y, reduction="sum"), A, chances(1)
    ),
    criterion(
        nn.PoissonCriterion,
        lambda f, x, y: f.poisson_nll_loss(x, y, log_input=False, eps=1e-7),
        chances(0),
        chances(1),
    ),
    criterion(
        nn.GaussianCriterion,
        lambda f, mean, logs, y: f.gaussian_nll_loss(mean, y, logs.exp(), full=True, reduction="sum"),
        A,
        B,
        real(2),
    ),
    criterion(nn.SoftMarginCriterion, lambda f, x, y: f.soft_margin_loss(x, y), A, SIGNS),
    criterion(nn.HingeEmbeddingCriterion, lambda f, x, y: f.hinge_embedding_loss(x, y), A, SIGNS),
    criterion(
        partial(nn.MarginRankingCriterion, 1, False),
        lambda f, a, b, y: f.margin_ranking_loss(a, b, y, 1, reduction="sum"),
        A,
        B,
        SIGNS,
    ),
    criterion(nn.MultiMarginCriterion, lambda f, x, y: f.multi_margin_loss(x, y), A, LABELS),
    criterion(nn.MultiLabelMarginCriterion, lambda f, x, y: f.multilabel_margin_loss(x, y), A, five_labels),
    criterion(
        nn.CosineEmbeddingCriterion,
        lambda f, a, b, y: f.cosine_embedding_loss(a, b, y),
        A,
        B,
        signs(SCORES[0]),
    ),
    criterion(nn.CosineDistanceCriterion, lambda f, x, y: 1 - f.cosine_similarity(x, y).mean(), A, B),
]
