"""Train a small variational autoencoder on handwritten digits, and draw what it has learnt.

The picture shows ten digits that it never trained on, its reconstructions of them, and new digits that it
decodes from random codes.
"""

from __future__ import annotations

import argparse
import time
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

import bigdl_lite as bl

if TYPE_CHECKING:
    from PIL.Image import Image

_SIDE, _PIXELS, _HIDDEN, _LATENT = 8, 64, 128, 6
_HELD_OUT = 100
_REPORTS = 5
_KLD_WEIGHT = 0.25  # at 1, codes carry too little of images this small, and the reconstructions blur


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", default="bigdl-lite-demo.png", help="the PNG file to write (default: %(default)s)"
    )
    parser.add_argument("--epochs", type=int, default=150, help="default: %(default)s")
    parser.add_argument("--seed", type=int, default=1, help="default: %(default)s")


def _build_halves() -> tuple[bl.nn.Module, bl.nn.Module]:
    """The encoder, from pixels to a code's mean and log-variance, and the decoder, from a code to pixels."""
    nn = bl.nn
    encoder = nn.Sequential().add(nn.Linear(_PIXELS, _HIDDEN)).add(nn.ReLU())
    encoder.add(nn.ConcatTable().add(nn.Linear(_HIDDEN, _LATENT)).add(nn.Linear(_HIDDEN, _LATENT)))
    decoder = nn.Sequential().add(nn.Linear(_LATENT, _HIDDEN)).add(nn.ReLU())
    decoder.add(nn.Linear(_HIDDEN, _PIXELS)).add(nn.Sigmoid())
    return encoder, decoder


def _train(encoder: bl.nn.Module, decoder: bl.nn.Module, pixels: NDArray[Any], epochs: int) -> None:
    from bigdl_lite.optim._listeners import new_bar

    nn, optim = bl.nn, bl.optim
    images = nn.Input()
    code = encoder(images)
    vae = nn.Model(images, [code, decoder(nn.GaussianSampler()(code))])
    criterion = nn.ParallelCriterion().add(nn.KLDCriterion(), _KLD_WEIGHT).add(nn.BCECriterion(), _PIXELS)
    optimizer = optim.Optimizer.create(
        vae, (pixels, [pixels, pixels]), criterion, batch_size=64, optim_method=optim.Adam(0.003)
    ).set_progress(False)  # one bar for all these short epochs, instead of one each
    reported = np.geomspace(1, epochs, _REPORTS).round()
    with new_bar("training", epochs, " epochs") as bar:
        for epoch in range(1, epochs + 1):
            optimizer.set_end_when(optim.MaxEpoch(epoch)).optimize()
            bar.update()
            if epoch in reported:
                bar.write(f"epoch {epoch:3}: loss {optimizer.epoch_loss_history[-1]:.2f}")


def _draw(encoder: bl.nn.Module, decoder: bl.nn.Module, originals: NDArray[Any]) -> Image:
    from bigdl_lite._cli._picture import draw

    means, _ = encoder.predict(originals)
    sections = {
        "Originals": originals,
        "Reconstructions": decoder.predict(means),
        "New samples": decoder.predict(bl.Tensor(2 * len(originals), _LATENT).randn()),
    }
    squares = {caption: pixels.reshape(-1, _SIDE, _SIDE) for caption, pixels in sections.items()}
    return draw(squares, columns=len(originals))


def run(args: argparse.Namespace) -> int:
    from bigdl_lite.formats._atomic import atomic_write

    if args.epochs < 1:
        raise ValueError(f"--epochs must be at least 1, not {args.epochs}")
    if not args.output.lower().endswith(".png"):
        raise ValueError(f"the picture is a PNG file, so its name must end in .png: {args.output}")
    bl.manual_seed(args.seed)
    images, digits = bl.datasets.load_digits()
    held_out, training = np.split(images.reshape(-1, _PIXELS), [_HELD_OUT])
    _, first_of_each = np.unique(digits[:_HELD_OUT], return_index=True)
    encoder, decoder = _build_halves()
    with atomic_write(args.output) as file:  # first, so that a bad path costs no training
        print(f"Training a variational autoencoder on {len(training)} handwritten digits")
        print(f"instruction set: {bl.build_info()['isa']}, threads: {bl.get_num_threads()}")
        start = time.perf_counter()
        _train(encoder, decoder, training, args.epochs)
        print(f"trained in {time.perf_counter() - start:.1f} s")
        _draw(encoder, decoder, held_out[first_of_each]).save(file, "PNG")
    print(f"wrote {args.output}: originals, their reconstructions, and new samples")
    return 0
