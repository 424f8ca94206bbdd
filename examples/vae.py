"""Trains a convolutional variational autoencoder on MNIST or Fashion-MNIST, and prints its test loss."""

import argparse
import sys
from pathlib import Path

import idx
import numpy as np

import bigdl_lite as bl
from bigdl_lite import nn, optim

LATENT = 16
FEATURES = 32 * 7 * 7


def build_encoder() -> nn.Model:
    """Takes images to the mean and log-variance of their codes."""
    images = nn.Input()
    planes = nn.LeakyReLU(0.2)(nn.SpatialConvolution(1, 16, 4, 4, 2, 2, 1, 1)(images))  # 14 x 14
    planes = nn.LeakyReLU(0.2)(nn.SpatialConvolution(16, 32, 4, 4, 2, 2, 1, 1)(planes))  # 7 x 7
    features = nn.Reshape([FEATURES])(planes)
    return nn.Model(images, [nn.Linear(FEATURES, LATENT)(features), nn.Linear(FEATURES, LATENT)(features)])


def build_decoder() -> nn.Sequential:
    """Takes codes to images."""
    decoder = nn.Sequential().add(nn.Linear(LATENT, FEATURES)).add(nn.ReLU()).add(nn.Reshape([32, 7, 7]))
    decoder.add(nn.SpatialFullConvolution(32, 16, 4, 4, 2, 2, 1, 1)).add(nn.ReLU())  # 14 x 14
    decoder.add(nn.SpatialFullConvolution(16, 1, 4, 4, 2, 2, 1, 1)).add(nn.Sigmoid())  # 28 x 28
    return decoder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds the two IDX files of images, gzipped or not")
    parser.add_argument("--epochs", type=int, default=5, help="default: %(default)s")
    parser.add_argument("--samples", metavar="FILE.npy", help="write 64 new images, of shape (64, 28, 28)")
    args = parser.parse_args()

    train, test = (idx.load_images(args.folder, part) for part in ("train", "t10k"))
    bl.manual_seed(1)
    images, decoder = nn.Input(), build_decoder()
    code = build_encoder()(images)
    vae = nn.Model(images, [code, decoder(nn.GaussianSampler()(code))])

    # KLD is a mean over images and BCE over pixels, so these weights give the negative ELBO of an image.
    # Each criterion gets a target, though KLD has no use for its own.
    criterion = nn.ParallelCriterion().add(nn.KLDCriterion(), 1.0).add(nn.BCECriterion(), 28 * 28)
    optimizer = optim.Optimizer.create(
        vae, (train, [train, train]), criterion, optim.MaxEpoch(args.epochs), 128, optim.Adam()
    )
    optimizer.optimize()

    (loss,) = vae.evaluate((test, [test, test]), 128, [optim.Loss(criterion)])
    print(f"test loss: {loss.result:.1f} nats an image")
    if args.samples:
        np.save(args.samples, decoder.predict(bl.Tensor(64, LATENT).randn())[:, 0])


if __name__ == "__main__":
    try:
        main()
    except (OSError, ValueError) as error:
        sys.exit(f"vae.py: {error}")
