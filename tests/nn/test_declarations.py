"""Constructors that `@declared` writes."""

import inspect

import pytest

from bigdl_lite import nn


def test_a_declared_constructor_behaves_like_a_written_one():
    class Doubled(nn.Linear):
        def __init__(self, size):
            super().__init__(size, output_size=2 * size, dtype="float64")

        def _build(self):
            raise AssertionError("a user's method of the same name is not ours to call")

    assert (Doubled(2).weight.shape, Doubled(2).dtype) == ((4, 2), "float64")
    assert (
        str(inspect.signature(nn.LeakyReLU)) == "(negval=0.01, inplace=False, dtype=<class 'numpy.float32'>)"
    )
    with pytest.raises(TypeError, match=r"Linear\(\): missing a required argument: 'output_size'"):
        nn.Linear(3)
    with pytest.raises(TypeError, match=r"Linear\(\): .*unexpected keyword argument 'bias'"):
        nn.Linear(3, 2, bias=False)
