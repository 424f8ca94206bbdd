"""The criteria's ops that index by label, on operands that no criterion would pass."""

import math

import numpy as np
import pytest

import bigdl_lite as bl
from bigdl_lite import _ops

GUARD = 77
SHAPES = [
    (),
    (0,),
    (1,),
    (3,),
    (0, 3),
    (3, 0),
    (1, 3),
    (3, 1),
    (3, 19),
    (3, 3, 19),
    (2, 3, 1),
    (0, 3, 0),
    (2, 3, 0),
]
NUMBERS = [1, 1, 1, 1, 2, 3, -1, 0, 0, 0.5, 19, 20, 1e30, -math.inf, math.inf, math.nan]
OPS = {  # whether it takes one label a sample, with weights; and the scalars of the loss and of its gradient
    "spatial_nll": (True, 2, 2),
    "multi_margin": (True, 2, 3),
    "multi_label_margin": (False, 0, 1),
    "categorical_nll": (False, 0, 1),
}


@pytest.mark.parametrize("is_gradient", [False, True])
@pytest.mark.parametrize("name", OPS)
def test_it_fills_its_output_and_no_more_or_fails_and_writes_nothing(name, is_gradient, isa):
    generator, (has_weights, *scalars), successes = np.random.default_rng(0), OPS[name], 0
    op = getattr(_ops, name + "_backward" * is_gradient)

    def pick(options):
        return options[generator.integers(len(options))]

    def operand(shape, dtype):
        shape = shape if generator.random() < 0.9 else pick(SHAPES)
        dtype = dtype if generator.random() < 0.9 else pick(["float32", "float64", "int64"])
        memory = np.full(math.prod(shape) + 64, GUARD, dtype)
        view = memory[32:-32].reshape(shape)
        return memory, view[..., ::-1] if shape and generator.random() < 0.2 else view

    for _ in range(600):
        shape, dtype = pick(SHAPES), pick(["float32", "float64"])
        labels = shape[:1] + shape[2:] if len(shape) > 1 else ()
        shapes = [shape, labels, shape[1:2] or shape] if has_weights else [shape, shape]
        memory, output = operand(shape if is_gradient else (), dtype)
        views = [operand(each, dtype)[1] for each in shapes]
        for view in views:
            choices = NUMBERS if view.dtype.kind == "f" else [-1, 0, 1, 2**62]
            view[...] = np.where(generator.random(view.shape) < 0.5, 1, pick(choices))
        try:
            op(*map(bl.from_numpy, [output, *views]), *generator.choice(NUMBERS, scalars[is_gradient]))
        except (TypeError, ValueError):
            assert (memory == GUARD).all()
        else:
            successes += 1
            assert (memory[:32] == GUARD).all() and (memory[-32:] == GUARD).all() and (output != GUARD).all()
    assert successes > 30
