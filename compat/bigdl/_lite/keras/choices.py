"""What the strings for activations and initialisers stand for."""

from collections.abc import Callable, Sequence
from typing import Any

from bigdl._lite.keras.base import KerasLayer, Shape, named
from bigdl._lite.wrapping import unwrap
from bigdl_lite import nn

_ACTIVATIONS: dict[str, Callable[[], nn.Module]] = {
    "hard_sigmoid": nn.HardSigmoid,
    "linear": nn.Identity,
    "log_sigmoid": nn.LogSigmoid,
    "log_softmax": nn.LogSoftMax,
    "relu": nn.ReLU,
    "relu6": nn.ReLU6,
    "sigmoid": nn.Sigmoid,
    "softmax": nn.SoftMax,
    "softmin": nn.SoftMin,
    "softplus": nn.SoftPlus,
    "softsign": nn.SoftSign,
    "tanh": nn.Tanh,
    "tanh_shrink": nn.TanhShrink,
}
_INITIALIZERS: dict[str, Callable[[Any], nn.InitializationMethod]] = {
    "glorot_uniform": lambda _: nn.Xavier(),
    "normal": lambda limits: nn.RandomNormal(*limits or (0, 0.05)),
    "one": lambda _: nn.Ones(),
    "uniform": lambda limits: nn.RandomUniform(*limits or (-0.05, 0.05)),
    "zero": lambda _: nn.Zeros(),
}


def activations(activation: Any, shape: Shape | None = None) -> list[nn.Module]:
    """No module for None, else one. Those that normalise take the last dimension of samples of `shape`."""
    if activation is None:
        return []
    if not isinstance(activation, KerasLayer) and isinstance(module := unwrap(activation), nn.Module):
        return [module]
    module, rank = named("activation", activation, _ACTIVATIONS)(), len(shape or ())
    is_on_channels = isinstance(module, nn.SoftMin) and rank == 3  # as in BigDL
    if rank == 1 or is_on_channels or not isinstance(module, nn.SoftMax | nn.LogSoftMax | nn.SoftMin):
        return [module]
    return [nn.Bottle(module, 2, 2)]  # with SoftMax(-1), BigDL 0.13 would misread our files


def initializer(name: Any, limits: Sequence[float] | None = None) -> nn.InitializationMethod:
    """`limits` are the bounds of "uniform", or the mean and deviation of "normal"."""
    if isinstance(method := unwrap(name), nn.InitializationMethod):
        return method
    if limits is not None and len(limits) not in (0, 2):
        raise ValueError(f"limits must be two numbers, not {limits!r}")
    return named("init", name, _INITIALIZERS)(None if limits is None else list(limits))
