"""Trains an LSTM that reads each MNIST or Fashion-MNIST image as 28 rows, and exports it for C.

python examples/lstm.py FOLDER --export lstm.bdl --predictor ./predict     # built from examples/c/predict.c
"""

import argparse
import subprocess
import sys
from pathlib import Path

import idx
import numpy as np
from numpy.typing import NDArray

import bigdl_lite as bl
from bigdl_lite import nn, optim


def build_model(classes: int, hidden_size: int = 128) -> nn.Sequential:
    model = nn.Sequential().add(nn.Recurrent().add(nn.LSTM(idx.SIDE, hidden_size)))
    model.add(nn.Select(2, -1))  # the output after the last row
    return model.add(nn.Linear(hidden_size, classes)).add(nn.LogSoftMax())


def predict_in_c(program: Path, exported: Path, rows: NDArray[np.float32]) -> NDArray[np.float32]:
    numbers = " ".join(f"{number:.9g}" for number in rows.flat)
    command = [str(program.absolute()), str(exported), str(len(rows))]
    printed = subprocess.run(command, input=numbers, stdout=subprocess.PIPE, text=True, check=True).stdout
    return np.loadtxt(printed.splitlines(), np.float32, ndmin=2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="holds the four IDX files, gzipped or not")
    parser.add_argument("--epochs", type=int, default=1, help="default: %(default)s")
    parser.add_argument("--batch-size", type=int, default=32, help="default: %(default)s")
    parser.add_argument("--seed", type=int, default=1, help="default: %(default)s")
    parser.add_argument("--export", metavar="FILE", type=Path, help="write the trained model for C")
    parser.add_argument("--predictor", metavar="PROGRAM", type=Path, help="compare its predictions with ours")
    args = parser.parse_args()
    if args.predictor and not args.export:
        parser.error("--predictor needs --export")

    train, test = (
        (idx.load_images(args.folder, part)[:, 0], idx.load_labels(args.folder, part))
        for part in ("train", "t10k")
    )
    bl.manual_seed(args.seed)
    optimizer = optim.Optimizer.create(
        model=build_model(idx.CLASSES),
        training_set=train,
        criterion=nn.ClassNLLCriterion(),
        end_trigger=optim.MaxEpoch(args.epochs),
        batch_size=args.batch_size,
        optim_method=optim.Adam(0.005, learningrate_decay=0.001),
    )
    model = optimizer.set_gradclip_l2norm(1.0).optimize()
    scores = model.predict(test[0])
    print(f"test accuracy: {np.mean(scores.argmax(1) + 1 == test[1]):.2%}")

    if args.export:
        bl.export(model, test[0][:1], args.export)
    if args.predictor:
        from_c = predict_in_c(args.predictor, args.export, test[0])
        same = np.count_nonzero(from_c.argmax(1) == scores.argmax(1))
        print(f"C gives the same class for {same} of {len(scores)} images")
        print(f"largest difference in a score: {np.abs(from_c - scores).max():.2g}")


if __name__ == "__main__":
    try:
        main()
    except (OSError, ValueError, subprocess.CalledProcessError) as error:
        sys.exit(f"lstm.py: {error}")
