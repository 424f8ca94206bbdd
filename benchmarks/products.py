"""Matrix products beside PyTorch's and NumPy's: `python -m benchmarks.products`."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks.data import values
from benchmarks.harness import Step, command_of, contenders, race, serve
from benchmarks.results import figure, report


def factors(sizes: str, transposed: str) -> list[NDArray[Any]]:
    """The two matrices of a product "MxKxN". `transposed` has a T for each that is stored transposed."""
    m, k, n = map(int, sizes.split("x"))
    return [
        values(seed, "float32", *shape[::-1]).T if how == "T" else values(seed, "float32", *shape)
        for seed, (shape, how) in enumerate(zip([(m, k), (k, n)], transposed, strict=True))
    ]


def ours(sizes: str, transposed: str) -> Step:
    import bigdl_lite as bl

    a, b = (bl.Tensor(f) if f.flags.c_contiguous else bl.Tensor(f.T).t() for f in factors(sizes, transposed))
    out = bl.Tensor(a.size(0), b.size(1))
    return lambda: [out.addmm(0, 1, a, b)]


def with_torch(sizes: str, transposed: str) -> Step:
    import torch

    a, b = (torch.from_numpy(factor).clone() for factor in factors(sizes, transposed))
    out = torch.empty(len(a), b.shape[1])
    return lambda: [torch.mm(a, b, out=out)]


def with_numpy(sizes: str, transposed: str) -> Step:
    a, b = factors(sizes, transposed)
    out = np.empty((len(a), b.shape[1]), np.float32)
    return lambda: [np.matmul(a, b, out)]


SIDES = {"bigdl_lite": ours, "PyTorch": with_torch, "NumPy": with_numpy}


def main() -> None:
    rows = []
    with contenders({side: command_of("products", side) for side in SIDES}) as field:
        for sizes in ("1024x1024x1024", "128x784x400"):
            for transposed in ("NN", "NT", "TN", "TT"):
                times = race(field, f"{sizes} {transposed}", tolerance=1e-4)
                speedup = times["NumPy"] / times["bigdl_lite"]
                rows.append([f"{sizes}, {transposed}", *map(figure, times.values()), f"{speedup:.2f}"])
    report("float32 matrix products, µs", [*SIDES, "speed-up over NumPy"], rows)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        serve(SIDES[sys.argv[1]])
    else:
        main()
