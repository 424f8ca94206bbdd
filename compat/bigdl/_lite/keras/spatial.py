"""The base of layers for sequences, images and volumes."""

from collections.abc import Sequence
from typing import Any, ClassVar

from bigdl._lite.keras.base import KerasLayer, Shape, expect, named
from bigdl._lite.keras.shaping import permuting, reshaping
from bigdl_lite import nn
from bigdl_lite._engine import checks
from bigdl_lite.nn.containers.plain import chain

_AXES = {1: ["steps"], 2: ["rows", "columns"], 3: ["depth", "rows", "columns"]}
SAME = -1


class Spatial(KerasLayer):
    """A sample has `_axes` dimensions of space, and channels before them for "th", or after for "tf"."""

    _axes: ClassVar[int] = 2
    dim_ordering, border_mode, pads = "tf", "valid", None  # for those that lack the argument

    @property
    def _layout(self) -> str:
        return named("dim_ordering", self.dim_ordering, {"th": "NCHW", "tf": "NHWC"})

    def _split(self, shape: Shape, *leading: str) -> tuple[int, Shape]:
        """The channels, and the sizes in space. `leading` names the dimensions before both."""
        if self._layout == "NCHW":
            return expect(shape, *leading, "channels", *_AXES[self._axes])[len(leading)], shape[-self._axes :]
        return expect(shape, *leading, *_AXES[self._axes], "channels")[-1], shape[len(leading) : -1]

    def _each_axis(self, what: str, given: Any, least: int = 1, across: int = 1) -> list[int]:
        """In the order of Torch-style arguments: the depth if any, columns, rows.

        A sequence is an image of one column, which has the number `across`.
        """
        if self._axes == 1:
            return [across, checks.integer(what, given, least)]
        *depth, rows, columns = checks.integers(what, given, self._axes, least)
        return [*depth, columns, rows]

    def _padding(self) -> Sequence[int]:
        if self.pads is not None and len(self.pads):
            return self._each_axis("pads", self.pads, least=0, across=0)
        return [named("border_mode", self.border_mode or "valid", {"valid": 0, "same": SAME})] * max(
            self._axes, 2
        )

    def _refuse_same(self) -> None:
        if SAME in self._padding():
            raise ValueError("its border_mode must be 'valid'")

    def _on_images(self, layer: nn.Module, shape: Shape) -> nn.Module:
        """For a layer that takes either layout."""
        return chain(reshaping(shape[0], 1, shape[1]), layer, nn.Squeeze(3)) if self._axes == 1 else layer

    def _channels_first(self, layer: nn.Module, leading: int = 0) -> nn.Module:
        """For a layer that takes only that layout, after so many other dimensions."""
        if self._layout == "NCHW":
            return layer
        before, (first, *rest) = range(1, leading + 1), range(leading + 1, leading + self._axes + 2)
        return chain(
            permuting([*before, rest[-1], first, *rest[:-1]]), layer, permuting([*before, *rest, first])
        )
