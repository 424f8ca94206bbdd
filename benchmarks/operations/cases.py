"""The operations, and the sizes at which they are timed."""

from typing import NamedTuple

SHAPES = [(16, 64), (256, 256), (1024, 1024), (4096, 4096)]
SCALE, SHIFT, EXPONENT, ALPHA = 1.5, 0.25, 1.75, 2.0**-10


class Case(NamedTuple):
    passes: list[tuple[int, int, int]]  # matrices read, written and updated in place, in each pass
    headline: bool = False
    random: bool = False
    memory_bound: bool = True


CASES = {
    "Add": Case([(1, 1, 0), (1, 1, 0)], headline=True),
    "Power(2)": Case([(1, 1, 0), (2, 1, 0)], headline=True),
    "Power(2.5)": Case([(1, 1, 0), (2, 1, 0)], headline=True, memory_bound=False),
    "CDivTable": Case([(2, 1, 0), (3, 2, 0)], headline=True),
    "GaussianSampler": Case([(2, 2, 0), (2, 2, 0)], headline=True, random=True, memory_bound=False),
    "randn": Case([(0, 1, 0)], headline=True, random=True, memory_bound=False),
    "TruncatedNormal": Case([(0, 1, 0)], random=True, memory_bound=False),
    "pow": Case([(1, 1, 0)], memory_bound=False),
    "cdiv": Case([(2, 1, 0)]),
    "addr": Case([(0, 0, 1)]),
    "addmv": Case([(1, 0, 0)]),
    "addmv-transposed": Case([(1, 0, 0)]),
    "copy": Case([(1, 1, 0)]),
    "copy-transposed": Case([(1, 1, 0)]),
    "copy-strided": Case([(2, 1, 0)]),
    "sum": Case([(1, 0, 0)]),
}
