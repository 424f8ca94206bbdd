"""The ops that index memory themselves, on operands that no layer would pass but an exported file could."""

import math

import numpy as np
import pytest

import bigdl_lite as bl
from bigdl_lite import _ops

GUARD = 77777
SHAPES = [(), (0,), (1,), (3,), (0, 3), (3, 0), (1, 3), (3, 1), (3, 3), (3, 19), (3, 3, 19), (0, 3, 0)]
SHAPES += [(2, 3, 1), (2, 3, 0)]
NUMBERS = [1, 1, 1, 2, 2, 3, -1, 0, 0, 0.5, 19, 20, 1e30, -math.inf, math.inf, math.nan]
ANY, LABELS, CLASSES = "any", "one for each sample of that", "one for each class of that"
LABELLED = [ANY, LABELS, CLASSES]
TABLE, ROWS, ENTRIES = (5, 19), (3, 19), (3, 2)
OPS = {  # the shapes that fit, the output's first; and the number of scalars
    "softmax": ([ANY] * 2, 1),
    "log_softmax": ([ANY] * 2, 1),
    "layer_norm": ([ANY] * 2, 1),
    "softmax_backward": ([ANY] * 3, 1),
    "log_softmax_backward": ([ANY] * 3, 1),
    "layer_norm_backward": ([ANY] * 3, 1),
    "class_nll": ([(), *LABELLED], 2),
    "class_nll_backward": ([ANY, *LABELLED], 2),
    "spatial_nll": ([(), *LABELLED], 2),
    "spatial_nll_backward": ([ANY, *LABELLED], 2),
    "multi_margin": ([(), *LABELLED], 2),
    "multi_margin_backward": ([ANY, *LABELLED], 3),
    "multi_label_margin": ([(), ANY, ANY], 0),
    "multi_label_margin_backward": ([ANY] * 3, 1),
    "categorical_nll": ([(), ANY, ANY], 0),
    "categorical_nll_backward": ([ANY] * 3, 1),
    "take": ([(2, 3, 19), (2, 4, 19), (3,)], 1),
    "put": ([(2, 4, 19), (2, 3, 19), (3,)], 1),
    "masked_take": ([(19,), (1, 19), (19,)], 0),
    "masked_put": ([(1, 19), (19,), (19,)], 0),
    "batch_product": ([(2, 3, 4, 19), (2, 3, 4, 5), (2, 3, 5, 19)], 1),
    "sparse_product": ([ROWS, TABLE, ENTRIES, ENTRIES], 1),
    "sparse_values_at": ([(3, 19), ENTRIES, ENTRIES, (3, 19)], 0),
    "sparse_value_gradient": ([ENTRIES, TABLE, ROWS, ENTRIES], 3),
    "sparse_table_gradient": ([TABLE, ROWS, ENTRIES, ENTRIES], 2),
}


@pytest.mark.parametrize("name", OPS)
def test_it_fills_its_output_and_no_more_or_fails_and_writes_nothing(name, isa):
    generator, (fitting, scalars), successes = np.random.default_rng(0), OPS[name], 0

    def pick(options):
        return options[generator.integers(len(options))]

    def operand(shape, dtype):
        shape = shape if generator.random() < 0.85 else pick(SHAPES)
        dtype = dtype if generator.random() < 0.9 else pick(["float32", "float64", "int64"])
        memory = np.full(math.prod(shape) + 64, GUARD, dtype)
        view = memory[32:-32].reshape(shape)
        return memory, np.flip(view, pick([0, -1])) if shape and generator.random() < 0.2 else view

    for _ in range(600):
        shape, dtype = pick(SHAPES), pick(["float32", "float64"])
        labels = shape[:1] + shape[2:] if len(shape) > 1 else ()
        shapes = [{ANY: shape, LABELS: labels, CLASSES: shape[1:2] or shape}.get(n, n) for n in fitting]
        memory, output = operand(shapes[0], dtype)
        views = [operand(each, dtype)[1] for each in shapes[1:]]
        for view in views:
            number = pick(NUMBERS if view.dtype.kind == "f" else [-1, 0, 1, 2**62])
            view[...] = np.where(generator.random(view.shape) < pick([0, 0.5]), 1, number)
        try:
            getattr(_ops, name)(*map(bl.from_numpy, [output, *views]), *generator.choice(NUMBERS, scalars))
        except (TypeError, ValueError):
            assert (memory == GUARD).all()
        else:
            successes += 1
            assert (memory[:32] == GUARD).all() and (memory[-32:] == GUARD).all()
            assert (output != GUARD).all() or name == "sparse_table_gradient"  # which adds to some rows
    assert successes > 20
