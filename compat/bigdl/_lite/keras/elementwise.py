"""Layers that keep their input's shape, and mostly treat each element alone."""

from collections.abc import Sequence
from typing import Any

from bigdl._lite.keras.base import KerasLayer, Shape, expect
from bigdl._lite.keras.choices import activations, initializer
from bigdl._lite.wrapping import unwrap
from bigdl_lite import nn


class Direct(KerasLayer):
    """A `_kind` of Torch-style layer, which takes the same arguments but for `input_shape`."""

    input_shape: Shape | None = None
    _kind: Any

    def _module(self, shape: Shape) -> nn.Module:
        expect(shape)
        module: nn.Module = self._kind(*(unwrap(getattr(self, name)) for name in list(self._defaults)[:-1]))
        return module


class Activation(KerasLayer):
    """An activation by its name, such as "relu"."""

    activation: str
    input_shape: Shape | None = None

    def _module(self, shape: Shape) -> nn.Module:
        (module,) = activations(self.activation or "linear", expect(shape))
        return module if isinstance(self.activation, str) else nn.Sequential().add(module)


class SReLU(KerasLayer):
    """y = x between two trained thresholds, with a trained slope beyond each."""

    t_left_init: str = "zero"
    a_left_init: str = "glorot_uniform"
    t_right_init: str = "glorot_uniform"
    a_right_init: str = "one"
    shared_axes: Sequence[int] | None = None
    input_shape: Shape | None = None

    def _module(self, shape: Shape) -> nn.Module:
        names = self.t_left_init, self.a_left_init, self.t_right_init, self.a_right_init
        return nn.SReLU(expect(shape), self.shared_axes).set_init_method(*map(initializer, names))


class ThresholdedReLU(KerasLayer):
    """y = x where x > theta, and 0 elsewhere."""

    theta: float = 1.0
    input_shape: Shape | None = None

    def _module(self, shape: Shape) -> nn.Module:
        return nn.Threshold(self.theta, 0.0)


class LeakyReLU(Direct):
    """y = alpha * x where x < 0, and x elsewhere."""

    alpha: float = 0.01
    input_shape: Shape | None = None
    _kind = nn.LeakyReLU


class ELU(Direct):
    """y = x where x > 0, and alpha * (exp(x) - 1) elsewhere."""

    alpha: float = 1.0
    input_shape: Shape | None = None
    _kind = nn.ELU


class Masking(Direct):
    """Zeroes each step whose elements all equal `mask_value`."""

    mask_value: float = 0.0
    input_shape: Shape | None = None
    _kind = nn.Masking


class AddConstant(Direct):
    """y = x + constant."""

    constant: float
    input_shape: Shape | None = None
    _kind = nn.AddConstant


class MulConstant(Direct):
    """y = constant * x."""

    constant: float
    input_shape: Shape | None = None
    _kind = nn.MulConstant


class CAdd(Direct):
    """Adds a trained bias of shape `size`, which broadcasts to a batch."""

    size: Sequence[int]
    b_regularizer: Any = None
    input_shape: Shape | None = None
    _kind = nn.CAdd


class CMul(Direct):
    """Multiplies by a trained weight of shape `size`, which broadcasts to a batch."""

    size: Sequence[int]
    W_regularizer: Any = None
    input_shape: Shape | None = None
    _kind = nn.CMul


class Scale(Direct):
    """`CMul`, and then `CAdd`."""

    size: Sequence[int]
    input_shape: Shape | None = None
    _kind = nn.Scale


class Mul(Direct):
    """Multiplies by one trained number."""

    _kind = nn.Mul


class Exp(Direct):
    """y = exp(x)."""

    _kind = nn.Exp


class Log(Direct):
    """y = log(x)."""

    _kind = nn.Log


class Negative(Direct):
    """y = -x."""

    _kind = nn.Negative


class Sqrt(Direct):
    """y = sqrt(x)."""

    _kind = nn.Sqrt


class Square(Direct):
    """y = x * x."""

    _kind = nn.Square


class Power(Direct):
    """y = (shift + scale * x) ** power."""

    power: float
    scale: float = 1
    shift: float = 0
    input_shape: Shape | None = None
    _kind = nn.Power


class HardShrink(Direct):
    """y = x where |x| > value, and 0 elsewhere."""

    value_: float = 0.5
    input_shape: Shape | None = None
    _kind = nn.HardShrink


class SoftShrink(Direct):
    """y = x, moved towards 0 by `value` but not past it."""

    value_: float = 0.5
    input_shape: Shape | None = None
    _kind = nn.SoftShrink


class HardTanh(Direct):
    """y = x, kept from `min_value` to `max_value`."""

    min_value: float = -1
    max_value: float = 1
    input_shape: Shape | None = None
    _kind = nn.HardTanh


class BinaryThreshold(Direct):
    """y = 1 where x > value, and 0 elsewhere."""

    value_: float = 1e-6
    input_shape: Shape | None = None
    _kind = nn.BinaryThreshold


class Threshold(Direct):
    """y = x where x > th, and v elsewhere."""

    th: float = 1e-6
    v: float = 0.0
    input_shape: Shape | None = None
    _kind = nn.Threshold


class PReLU(Direct):
    """`LeakyReLU` with a trained slope: one, or one for each of `n_output_plane` channels."""

    n_output_plane: int = 0
    input_shape: Shape | None = None
    _kind = nn.PReLU


class RReLU(Direct):
    """`LeakyReLU` with slopes drawn from `lower` to `upper`; in evaluation, their mean."""

    lower: float = 1 / 8
    upper: float = 1 / 3
    input_shape: Shape | None = None
    _kind = nn.RReLU
