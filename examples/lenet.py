"""Trains BigDL's LeNet-5 on MNIST or Fashion-MNIST, and prints its accuracy on the test images."""

import argparse
import sys
from pathlib import Path

import idx

import bigdl_lite as bl
from bigdl_lite import nn, optim


def build_model(classes: int) -> nn.Sequential:
    model = nn.Sequential()
    model.add(nn.Reshape([1, 28, 28]))
    model.add(nn.SpatialConvolution(1, 6, 5, 5)).add(nn.Tanh()).add(nn.SpatialMaxPooling(2, 2, 2, 2))
    model.add(nn.SpatialConvolution(6, 12, 5, 5)).add(nn.Tanh()).add(nn.SpatialMaxPooling(2, 2, 2, 2))
    model.add(nn.Reshape([12 * 4 * 4]))
    model.add(nn.Linear(12 * 4 * 4, 100)).add(nn.Tanh())
    model.add(nn.Linear(100, classes)).add(nn.LogSoftMax())
    return model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds the four IDX files, gzipped or not")
    parser.add_argument("--epochs", type=int, default=10, help="default: %(default)s")
    parser.add_argument("--batch-size", type=int, default=128, help="default: %(default)s")
    parser.add_argument("--seed", type=int, default=1, help="default: %(default)s")
    parser.add_argument("--checkpoints", metavar="FOLDER", help="keep a checkpoint there, and resume from it")
    parser.add_argument("--save", metavar="FILE", help="write the trained model as a BigDL model file")
    args = parser.parse_args()

    train = idx.load_images(args.folder, "train"), idx.load_labels(args.folder, "train")
    test = idx.load_images(args.folder, "t10k"), idx.load_labels(args.folder, "t10k")
    bl.manual_seed(args.seed)
    optimizer = optim.Optimizer.create(
        model=build_model(idx.CLASSES),
        training_set=train,
        criterion=nn.ClassNLLCriterion(),
        end_trigger=optim.MaxEpoch(args.epochs),
        batch_size=args.batch_size,
        optim_method=optim.Adam(0.001),
    )
    optimizer.set_validation(args.batch_size, *test, optim.EveryEpoch(), [optim.Top1Accuracy()])
    if args.checkpoints:
        optimizer.set_checkpoint(optim.EveryEpoch(), args.checkpoints).resume()
    model = optimizer.optimize()

    (accuracy,) = model.evaluate(test, args.batch_size, [optim.Top1Accuracy()])
    print(f"test accuracy: {accuracy.result:.2%}")
    if args.save:
        model.saveModel(args.save, over_write=True)


if __name__ == "__main__":
    try:
        main()
    except (OSError, ValueError) as error:
        sys.exit(f"lenet.py: {error}")
