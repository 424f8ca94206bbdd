"""The sparse layers, on 512 rows of 32 entries. Both sides get the matrix in their own form."""

import functools
import importlib
from typing import Any

import numpy as np

import bigdl_lite as bl
from benchmarks.harness import Step
from bigdl_lite import nn

from .row import Row, drawn

COUNT, ENTRIES, WIDTH, OUTPUTS = 512, 32, 20_000, 64
COLUMNS = np.arange(ENTRIES) * (WIDTH // ENTRIES) + np.random.default_rng(0).integers(
    0, WIDTH // ENTRIES, (COUNT, ENTRIES)
)
GRADIENT = drawn((COUNT, OUTPUTS))


def sparse_row(cls: Any, values: Any, formula: Any, variant: str = "") -> Row:
    def made() -> Any:
        bl.manual_seed(1)
        return cls(WIDTH, OUTPUTS)

    def ours() -> Step:
        module, gradient = made(), bl.Tensor(GRADIENT)
        x = [bl.Tensor(COLUMNS), bl.Tensor(values, dtype=np.float32), bl.Tensor(COUNT, WIDTH, 0)]
        return lambda: (module.forward(x), module.backward(x, gradient))[:1]

    def theirs() -> Step:
        torch = importlib.import_module("torch")
        weights = [torch.tensor(each, requires_grad=True) for each in made().get_weights()]
        forward, gradient = formula(torch, torch.tensor(values), *weights), torch.tensor(GRADIENT)

        def step() -> list[Any]:
            torch.autograd.grad(output := forward(), weights, gradient)
            return [output.detach()]

        return step

    return Row(cls.__name__ + variant, f"{COUNT}x{WIDTH}, {ENTRIES} a row", ours, theirs)


def linear(torch: Any, values: Any, weight: Any, bias: Any) -> Any:
    indices = torch.tensor(np.stack([np.arange(COUNT).repeat(ENTRIES), COLUMNS.ravel()]))
    x = torch.sparse_coo_tensor(indices, values.ravel(), (COUNT, WIDTH), check_invariants=True).coalesce()
    return lambda: torch.sparse.addmm(bias, x, weight.t())


def bags(torch: Any, ids: Any, weight: Any, sparse: bool = False) -> Any:
    """With `sparse`, PyTorch lists the gradient's rows, and leaves adding them up to the update rule."""
    return lambda: torch.nn.functional.embedding_bag(ids - 1, weight, mode="sum", sparse=sparse)


ROWS = [
    sparse_row(nn.SparseLinear, drawn(COLUMNS.shape), linear),
    sparse_row(nn.LookupTableSparse, COLUMNS + 1, bags, ":dense"),
    sparse_row(nn.LookupTableSparse, COLUMNS + 1, functools.partial(bags, sparse=True), ":sparse"),
]
