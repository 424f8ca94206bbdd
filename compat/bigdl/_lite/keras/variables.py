"""Nodes with arithmetic. Each step makes as many as BigDL's, since they decide the weights' order."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bigdl._lite.keras.base import KerasNode, Shapes, mark, shapes_after
from bigdl._lite.layers import bare, set_trainable
from bigdl._lite.precision import dtype_for, widened
from bigdl._lite.wrapping import unwrap
from bigdl_lite import nn
from bigdl_lite._core import require_unmasked
from bigdl_lite._engine import checks
from bigdl_lite.nn import _keras
from bigdl_lite.nn.containers.plain import chain

__all__ = ["Constant", "Input", "Parameter", "Variable"]


def checked(x: object) -> Variable:
    if not isinstance(x, KerasNode):
        raise TypeError(f"expected a Variable, such as an Input or a layer's result, but got {x!r:.60}")
    if isinstance(x.shape, list):
        raise ValueError(f"expected one tensor, but got a table of {x.shape}: choose one with SelectTable")
    return x if isinstance(x, Variable) else Variable._of(x.value, x.shape)


def applied(module: nn.Module, *operands: object) -> Variable:
    """The module's result."""
    variables = list(map(checked, operands))
    shapes = bare([each.shape for each in variables])
    try:
        shape = shapes_after(module, shapes)
    except ValueError as error:
        raise ValueError(f"{type(module).__name__} cannot take {shapes}: {error}") from None
    return Variable._of(mark(module, type(module).__name__, None, shapes)(unwrap(variables)), shape)


def dimension(axis: int, count: int) -> int:
    """Counted from 1, for an axis that counts from 0, the batch included, or back from -1."""
    if not -count <= checks.integer("axis", axis) < count:
        raise ValueError(f"the axis must be from 0 to {count - 1}, not {axis}")
    return int(axis % count + 1)


def expand_dims(x: Variable, axis: int) -> Variable:
    """With a new axis of size 1."""
    return applied(nn.Contiguous(), applied(nn.Unsqueeze(dimension(axis, len(checked(x).shape) + 1)), x))


def with_equal_ranks(x: Variable, y: Variable) -> tuple[Variable, Variable]:
    x, y = checked(x), checked(y)
    while len(x.shape) != len(y.shape):
        x, y = (expand_dims(x, 0), y) if len(x.shape) < len(y.shape) else (x, expand_dims(y, 0))
    return x, y


def combined(module: nn.Module, x: Variable, y: Any) -> Variable:
    """The module's result on both, broadcast. It would pair two shapes of as many elements."""
    x, y = with_equal_ranks(x, Constant(y) if isinstance(y, np.ndarray) else y)
    try:
        sample = np.broadcast_shapes(*([size or 0 for size in each.shape] for each in (x, y)))[1:]
    except ValueError:
        raise ValueError(f"the shapes {x.shape} and {y.shape} don't broadcast") from None
    widened = (
        each
        if [size or 0 for size in each.shape[1:]] == list(sample)
        else applied(nn.ExpandSize([-1, *(size or -1 for size in sample)]), each)
        for each in (x, y)
    )
    return applied(module, *widened)


def is_number(value: object) -> bool:
    return isinstance(value, int | float | np.number)


class Variable(KerasNode):
    """A node that takes +, -, * and / with numbers and other Variables. Made directly, it is an input."""

    __array_ufunc__ = None  # so that NumPy leaves `number * variable` to us

    def __init__(
        self, input_shape: Any, node: Any = None, jvalue: Any = None, name: str | None = None
    ) -> None:
        self._announce("ZooKeras")
        if node is None:
            self._begin(input_shape, name)
        else:
            self.value, self.shape = node.value, node.shape

    @classmethod
    def _of(cls, node: nn.Node, shape: Shapes) -> Variable:
        made = Variable._around(node)
        made.shape = shape
        return made

    @classmethod
    def from_node(cls, node: KerasNode) -> Variable:
        return Variable(None, node)

    @property
    def node(self) -> Variable:
        return self

    @property
    def name(self) -> str:
        return str(self.value.module.name())

    def set_name(self, name: str) -> None:
        self.value.module.set_name(name)

    def add(self, var: Any) -> Variable:
        return applied(nn.AddConstant(var), self) if is_number(var) else combined(nn.CAddTable(), self, var)

    def sub(self, var: Any) -> Variable:
        return self.add(-var)

    def __rsub__(self, other: Any) -> Variable:
        return (-self).add(other)

    def __neg__(self) -> Variable:
        return applied(nn.Negative(), self)

    def __mul__(self, other: Any) -> Variable:
        return (
            applied(nn.MulConstant(other), self)
            if is_number(other)
            else combined(nn.CMulTable(), self, other)
        )

    def __truediv__(self, other: Any) -> Variable:
        return self * (1 / other) if is_number(other) else combined(nn.CDivTable(), self, other)

    def __rtruediv__(self, other: Any) -> Variable:
        return (self**-1).__mul__(other)

    def __pow__(self, power: float) -> Variable:
        return applied(nn.Power(power), self)

    __add__ = __radd__ = add
    __sub__, __rmul__ = sub, __mul__

    def _within_samples(self, dim: int) -> int:
        if checked(self).shape[(found := dimension(dim, len(self.shape))) - 1] is None:
            raise ValueError(f"axis {dim} of {self.shape} is the batch, which must stay whole")
        return found

    def slice(self, dim: int, start_index: int, length: int) -> Variable:
        """`length` entries of that axis, or with -1 all the rest. Both count from 0."""
        return applied(nn.Narrow(self._within_samples(dim), start_index + 1, length), self)

    def index_select(self, dim: int, index: int) -> Variable:
        """One entry of that axis, which it drops. -1 is the last."""
        return applied(nn.Select(self._within_samples(dim), index + (index >= 0)), self)

    def squeeze(self, dim: int | None = None) -> Variable:
        """Without that axis of size 1, or without all such but the batch."""
        axes = [axis for axis, size in enumerate(checked(self).shape) if size == 1] if dim is None else [dim]
        if any(self.shape[self._within_samples(axis) - 1] != 1 for axis in axes):
            raise ValueError(f"axis {dim} of {self.shape} must have the size 1")
        return applied(
            chain(nn.Identity(), *(nn.Squeeze(self._within_samples(axis)) for axis in axes[::-1])), self
        )


class Input(Variable):
    """A graph's input. `shape` is one sample's."""

    def __init__(self, shape: Any = None, name: str | None = None, bigdl_type: str = "float") -> None:
        super().__init__(shape, name=name)
        widened(self.value.module, bigdl_type)


class _Source(Variable):
    def _hold(self, module: nn.Module, shape: Sequence[int], name: str | None) -> None:
        self._announce("ZooKeras")
        self.value, self.shape = mark(module, type(self).__name__, name, tuple(shape))(), tuple(shape)


class Parameter(_Source):
    """Trained numbers, by default uniform in [-0.05, 0.05]. `shape` is the whole: there is no batch."""

    def __init__(
        self,
        shape: Sequence[int],
        init_method: Any = None,
        init_weight: ArrayLike | None = None,
        trainable: bool = True,
        name: str | None = None,
        bigdl_type: str = "float",
    ) -> None:
        method = unwrap(init_method) or nn.RandomUniform(-0.05, 0.05)
        dtype = dtype_for(bigdl_type)
        self._hold(
            _keras.InternalParameter(tuple(shape), method, init_weight, trainable, dtype=dtype),
            shape,
            name,
        )

    @property
    def trainable(self) -> bool:
        return bool(self.value.module.scale_w)

    @trainable.setter
    def trainable(self, trainable: bool) -> None:
        self.value.module.trainable = bool(trainable)
        set_trainable(self.value.module, trainable)

    def get_weight(self) -> NDArray[Any]:
        return np.array(self.value.module.weight)

    def set_weight(self, value: ArrayLike) -> None:
        self.value.module.set_weights([value])


class Constant(_Source):
    """Fixed numbers, with no batch."""

    def __init__(self, data: ArrayLike, name: str | None = None, bigdl_type: str = "float") -> None:
        require_unmasked(data)
        self.data = np.array(data, dtype_for(bigdl_type), ndmin=1)
        self._hold(_keras.InternalConstant(self.data, dtype=self.data.dtype), self.data.shape, name)
