"""Initialisers: how parameters get their first values."""

import math
from dataclasses import dataclass

from bigdl_lite._core import Tensor
from bigdl_lite._engine.initializers import InitializationMethod, VariableFormat

__all__ = [
    "BilinearFiller",
    "ConstInitMethod",
    "InitializationMethod",
    "MsraFiller",
    "Ones",
    "RandomNormal",
    "RandomUniform",
    "VariableFormat",
    "Xavier",
    "Zeros",
]


@dataclass
class ConstInitMethod(InitializationMethod):
    """Every element is `value`."""

    value: float

    def init(self, tensor: Tensor, variable_format: VariableFormat = VariableFormat.DEFAULT) -> None:
        tensor.fill(self.value)


@dataclass
class Zeros(InitializationMethod):
    """Every element is 0."""

    def init(self, tensor: Tensor, variable_format: VariableFormat = VariableFormat.DEFAULT) -> None:
        tensor.zero()


@dataclass
class Ones(InitializationMethod):
    """Every element is 1."""

    def init(self, tensor: Tensor, variable_format: VariableFormat = VariableFormat.DEFAULT) -> None:
        tensor.fill(1)


@dataclass
class RandomUniform(InitializationMethod):
    """Uniform between two bounds or, without them, within 1 / sqrt(fan_in) of 0.

    Draws run from the first bound towards the second, as in BigDL: `RandomUniform(-1, 1)` gives the numbers
    of Scala's `RandomUniform(-1, 1)`, whatever the arguments' names suggest.
    """

    upper: float | None = None
    lower: float | None = None

    def __post_init__(self) -> None:
        if (self.upper is None) != (self.lower is None):
            raise ValueError("RandomUniform needs both bounds or neither")

    def init(self, tensor: Tensor, variable_format: VariableFormat = VariableFormat.DEFAULT) -> None:
        if self.upper is not None and self.lower is not None:
            tensor.rand(self.upper, self.lower)
        elif tensor.n_element():
            bound = 1 / math.sqrt(variable_format.fans(tensor.shape)[0])
            tensor.rand(-bound, bound)


@dataclass
class RandomNormal(InitializationMethod):
    """Normal, with this mean and standard deviation."""

    mean: float
    stdv: float

    def init(self, tensor: Tensor, variable_format: VariableFormat = VariableFormat.DEFAULT) -> None:
        tensor.randn(self.mean, self.stdv)


@dataclass
class Xavier(InitializationMethod):
    """Uniform within sqrt(6 / (fan_in + fan_out)) of 0."""

    def init(self, tensor: Tensor, variable_format: VariableFormat = VariableFormat.DEFAULT) -> None:
        if tensor.n_element():
            bound = math.sqrt(6 / sum(variable_format.fans(tensor.shape)))
            tensor.rand(-bound, bound)


@dataclass
class MsraFiller(InitializationMethod):
    """Normal, with the variance 2 / n: n is (fan_in + fan_out) // 2, or fan_out without the average."""

    varianceNormAverage: bool = True

    def init(self, tensor: Tensor, variable_format: VariableFormat = VariableFormat.DEFAULT) -> None:
        if tensor.n_element():
            fan_in, fan_out = variable_format.fans(tensor.shape)
            tensor.randn(0, math.sqrt(2 / ((fan_in + fan_out) // 2 if self.varianceNormAverage else fan_out)))


@dataclass
class BilinearFiller(InitializationMethod):
    """Each square kernel interpolates bilinearly, for a SpatialFullConvolution that enlarges images.

    To enlarge f times, give it the size 2 * f - f % 2. As in BigDL, a kernel of another size is off centre.
    """

    def init(self, tensor: Tensor, variable_format: VariableFormat = VariableFormat.DEFAULT) -> None:
        channels_last = variable_format is VariableFormat.GP_KH_KW_IN_OUT and tensor.dim() == 5
        kernels = tensor.transpose(1, 3).transpose(2, 4) if channels_last else tensor
        if kernels.dim() < 3 or kernels.shape[-1] != kernels.shape[-2]:
            raise ValueError(
                f"BilinearFiller needs square kernels, but the parameter's shape is {tensor.shape}"
            )
        size = kernels.shape[-1]
        times = (size + 1) // 2
        line = [1 - abs(place - (2 * times - 1 - times % 2) / 2) / times for place in range(size)]
        if tensor.n_element():
            kernel = Tensor([[row * column for column in line] for row in line], dtype=tensor.dtype)
            kernels.copy(kernel.expand(kernels.shape))
