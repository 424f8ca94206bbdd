"""Matrix products beside OpenBLAS, and training and prediction beside PyTorch."""

import sys
from collections.abc import Iterator

from benchmarks.cases import FASHION_MNIST
from benchmarks.harness import contenders, peak_mebibytes, python_contender, race
from benchmarks.results import figure, report

COMMANDS = {"bigdl_lite": python_contender("our_networks"), "PyTorch": python_contender("torch_networks")}
EPOCHS = {"lenet": "LeNet epoch", "vae": "dense VAE epoch"}


def products() -> Iterator[list[str]]:
    with contenders(COMMANDS | {"NumPy": python_contender("numpy_products")}) as field:
        for sizes in ("1024x1024x1024", "128x784x400"):
            for transposed in ("NN", "NT", "TN", "TT"):
                times = race(field, f"product {sizes} {transposed}", tolerance=1e-4)
                yield [
                    f"{sizes}, {transposed}",
                    *map(figure, times.values()),
                    f"{times['NumPy'] / times['bigdl_lite']:.2f}",
                ]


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
    report("float32 matrix products, µs", [*COMMANDS, "NumPy", "speed-up over NumPy"], products())
    report("small networks", [*COMMANDS, "ratio"], networks())


if __name__ == "__main__":
    main()
