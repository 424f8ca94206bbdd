"""Hypothesis strategies for views of every layout, each inside guard memory."""

import math
from dataclasses import dataclass

import numpy as np
from hypothesis import strategies as st

import bigdl_lite as bl

small_shapes = st.lists(st.integers(0, 5), max_size=4).map(tuple)
# Past the vector width, the tile and the size where threads start.
large_shapes = st.sampled_from(
    [(67,), (3, 130), (1100,), (130, 3), (70001,), (257, 259), (5, 70, 131), (9000, 5)]
)
shapes = st.one_of(small_shapes, large_shapes)
thread_counts = st.integers(1, 3)


@dataclass
class View:
    """`array` and `tensor` see the same elements of `memory`."""

    memory: np.ndarray
    array: np.ndarray

    def __post_init__(self):
        self.tensor = bl.from_numpy(self.array)
        self.before = self.array.copy()
        self._memory_before = self.memory.copy()

    def assert_surroundings_intact(self):
        now = self.array.copy()
        self.array[...] = self.before
        np.testing.assert_array_equal(self.memory, self._memory_before)
        self.array[...] = now

    def __repr__(self):
        return f"View({self.array.shape}, strides={self.array.strides})"


def random_values(seed, count, dtype):
    """Away from 0, so that they can be divisors."""
    rng = np.random.default_rng(seed)
    sizes = rng.uniform(0.25, 4, count) if np.dtype(dtype).kind == "f" else rng.integers(1, 1000, count)
    return (sizes * rng.choice([-1, 1], count)).astype(dtype)


@st.composite
def views(draw, shape, dtype, positive=False):
    order = draw(st.permutations(range(len(shape))))
    steps = [draw(st.sampled_from([1, 1, 1, -1, 2, -3])) for _ in shape]
    room = [shape[d] * abs(steps[d]) + draw(st.sampled_from([0, 0, 1])) for d in order]
    offset = draw(st.integers(1, 17))
    memory = random_values(draw(st.integers(0, 99)), offset + math.prod(room) + 17, dtype)
    memory = abs(memory) if positive else memory
    array = memory[offset : offset + math.prod(room)].reshape(room).transpose(np.argsort(order))
    array = array[(..., *(slice(None, None, step) for step in steps))]
    return View(memory, array[(..., *map(slice, shape))])


@st.composite
def broadcastable(draw, shape):
    kept = shape[draw(st.integers(0, len(shape))) :]
    return tuple(size if draw(st.booleans()) else 1 for size in kept)


@st.composite
def operands(draw, shape, dtype, positive=False):
    """An operand for a named method of a tensor of this shape, and its values in that shape."""
    paired = st.sampled_from([shape, shape, shape[::-1], (math.prod(shape),)])
    view = draw(views(draw(st.one_of(paired, broadcastable(shape))), dtype, positive))
    same_count = view.array.size == math.prod(shape)
    return view, view.before.reshape(shape) if same_count else np.broadcast_to(view.before, shape)
