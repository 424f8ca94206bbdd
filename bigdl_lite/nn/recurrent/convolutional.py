"""LSTMs with convolutions in the place of products."""

import copy
from typing import Any, TypeAlias

from bigdl_lite._engine.declarations import argument, declared, flag, integer, regularizer
from bigdl_lite.nn.arithmetic import CMul
from bigdl_lite.nn.containers.graph import Input
from bigdl_lite.nn.containers.plain import ParallelTable, chain
from bigdl_lite.nn.convolution.plain import SpatialConvolution
from bigdl_lite.nn.convolution.volumetric import VolumetricConvolution
from bigdl_lite.nn.module import Module, Node
from bigdl_lite.nn.recurrent.gated import GraphCell, checked_activation
from bigdl_lite.nn.tables.arithmetic import CAddTable

__all__ = ["ConvLSTMPeephole", "ConvLSTMPeephole3D"]

Window: TypeAlias = tuple[int, int, int]  # the kernel's size, the stride and the padding


class Convolutional(GraphCell):
    input_size: int
    output_size: int
    activation: Any
    inner_activation: Any
    cRegularizer, with_peephole = None, True  # arguments, in another place in each subclass

    def _windows(self) -> tuple[Window, Window]:
        """On x, and on h."""
        raise NotImplementedError

    def _build_for_images(self) -> None:
        self.activation = self._layer_for(self.activation, "tanh")
        self.inner_activation = self._layer_for(self.inner_activation, "sigmoid")
        self._build_graph(SpatialConvolution, 2, self.activation, self.inner_activation)

    def _build_for_volumes(self) -> None:
        self._build_graph(
            VolumetricConvolution, 3, self._layer_for(None, "tanh"), self._layer_for(None, "sigmoid")
        )

    def _build_graph(self, kind: Any, axes: int, outer: Module, inner: Module) -> None:
        size, dtype, (x, h, c) = self.output_size, self.dtype, [Input(self.dtype) for _ in range(3)]
        self.hidden_sizes, (on_x, on_h) = [size, size], self._windows()

        def convolution(planes: int, window: Window, **options: Any) -> Module:
            along_axes = [each for each in window for _ in range(axes)]
            layer: Module = kind(planes, size, *along_axes, **options, dtype=dtype)
            return layer

        def gate(squash: Module, *seen: Node) -> Node:
            penalties = {"wRegularizer": self.wRegularizer, "bRegularizer": self.bRegularizer}
            shares = ParallelTable().add(convolution(self.input_size, on_x, **penalties))
            shares.add(convolution(size, on_h, wRegularizer=self.uRegularizer, with_bias=False))
            if peepholes := seen[: self.with_peephole]:
                shares.add(CMul([1, size, *[1] * axes], self.cRegularizer, dtype=dtype))
            return chain(shares, CAddTable(dtype=dtype), squash)([x, h, *peepholes])

        i, f, g = gate(inner, c), gate(copy.deepcopy(inner), c), gate(outer)
        new_c = self._sum(self._product(f, c), self._product(g, i))
        o = gate(copy.deepcopy(inner), new_c)
        self._with_two_states([x, h, c], self._product(o, copy.deepcopy(outer)(new_c)), new_c)


@declared
class _KeepingSize(Convolutional):
    input_size: int = integer(least=1)
    output_size: int = integer(least=1)
    kernel_i: int = integer(least=1)
    kernel_c: int = integer(least=1)
    stride: int = integer(least=1, default=1)
    padding: int = integer(least=-1, default=-1)

    def _windows(self) -> tuple[Window, Window]:
        return (self.kernel_i, self.stride, self.padding), (self.kernel_c, self.stride, self.padding)


@declared
class ConvLSTMPeephole(_KeepingSize):
    """LSTMPeephole on images, for x of shape (N, input_size, H, W). `hidden` is [h, c].

    Convolutions take the products' place: of size `kernel_i` on x, with a bias, and `kernel_c` on h. They
    must keep the image's size, as the default `stride` and `padding` do. `with_peephole`, each gate adds c
    times a trained number for each channel, to which `cRegularizer` applies. The weights come in the order f,
    i, g, o.
    """

    activation: Any = argument(checked_activation, "module", default=None)
    inner_activation: Any = argument(checked_activation, "module", default=None)
    wRegularizer: Any = regularizer(default=None)
    uRegularizer: Any = regularizer(default=None)
    bRegularizer: Any = regularizer(default=None)
    cRegularizer: Any = regularizer(default=None)
    with_peephole: bool = flag(default=True)

    def _build(self) -> None:
        self._build_for_images()


@declared
class ConvLSTMPeephole3D(_KeepingSize):
    """`ConvLSTMPeephole` on volumes, for x of shape (N, input_size, T, H, W)."""

    wRegularizer: Any = regularizer(default=None)
    uRegularizer: Any = regularizer(default=None)
    bRegularizer: Any = regularizer(default=None)
    cRegularizer: Any = regularizer(default=None)
    with_peephole: bool = flag(default=True)

    def _build(self) -> None:
        self._build_for_volumes()
