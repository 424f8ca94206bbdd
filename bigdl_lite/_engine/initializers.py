"""What the engine knows of initialisers. nn/initialization.py has those that draw."""

import enum
import math

from bigdl_lite._core import Tensor


class VariableFormat(enum.Enum):
    """What a parameter's dimensions mean, which decides its fans. GP is a group, K the kernel."""

    DEFAULT = enum.auto()
    ONE_D = enum.auto()
    IN_OUT = enum.auto()
    OUT_IN = enum.auto()
    IN_OUT_KW_KH = enum.auto()
    OUT_IN_KW_KH = enum.auto()
    GP_IN_OUT_KW_KH = enum.auto()
    GP_OUT_IN_KW_KH = enum.auto()
    OUT_IN_KT_KH_KW = enum.auto()
    GP_KH_KW_IN_OUT = enum.auto()

    def fans(self, shape: tuple[int, ...]) -> tuple[int, int]:
        """The fan-in and fan-out of a parameter of this shape."""
        if self is VariableFormat.DEFAULT:
            return math.prod(shape), math.prod(shape)
        axes = ["IN"] if self is VariableFormat.ONE_D else self.name.split("_")
        if len(shape) < len(axes):
            raise ValueError(f"the format {self.name} needs {len(axes)} dimensions, but got shape {shape}")
        sizes = dict(zip(axes, shape, strict=False))
        fan_in, fan_out = sizes.pop("IN"), sizes.pop("OUT", 1)
        field = math.prod(sizes.values())
        if self is VariableFormat.GP_KH_KW_IN_OUT:  # BigDL reads these one dimension early
            fan_in, fan_out = sizes["KW"], fan_in
        return fan_in * field, fan_out * field


class InitializationMethod:
    """The base of initialisers. A subclass writes `init`."""

    def init(self, tensor: Tensor, variable_format: VariableFormat = VariableFormat.DEFAULT) -> None:
        """Fill the tensor in place."""
        raise NotImplementedError(f"{type(self).__name__} has no init")


class Given(InitializationMethod):
    """Leaves a parameter alone: as in BigDL, one that the constructor was given is never drawn."""

    def init(self, tensor: Tensor, variable_format: VariableFormat = VariableFormat.DEFAULT) -> None:
        pass
