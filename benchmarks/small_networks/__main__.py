"""python -m benchmarks.small_networks"""

import sys
from collections.abc import Iterator

from benchmarks.data import FASHION_MNIST
from benchmarks.harness import command_of, contenders, peak_mebibytes, race
from benchmarks.results import figure, report

COMMANDS = {
    "bigdl_lite": command_of("small_networks.ours"),
    "PyTorch": command_of("small_networks.with_torch"),
}
EPOCHS = {"lenet": "LeNet epoch", "vae": "dense VAE epoch"}


def comparison(label: str, ours: float, theirs: float) -> list[str]:
    return [label, figure(ours), figure(theirs), f"{theirs / ours:.2f}"]


def networks() -> Iterator[list[str]]:
    with contenders(COMMANDS) as field:
        yield comparison("LeNet, one-sample prediction, µs", *race(field, "predict", tolerance=1e-4).values())
    if not FASHION_MNIST.is_dir():
        print(f"No epochs: set FASHION_MNIST to its IDX files, which {FASHION_MNIST} lacks.", file=sys.stderr)
        return
    for case, label in EPOCHS.items():
        with contenders(COMMANDS) as field:
            times = race(field, case, tolerance=0.03, rounds=3)  # the mean losses, after different shuffles
            yield comparison(f"{label}, s", *(time / 1e6 for time in times.values()))
            yield comparison(
                f"{label}, peak MiB", *(peak_mebibytes(each.process.pid) for each in field.values())
            )


def main() -> None:
    report("small networks", [*COMMANDS, "ratio"], networks())


if __name__ == "__main__":
    main()
