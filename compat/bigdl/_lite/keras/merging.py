"""One output from several inputs."""

from collections.abc import Callable
from typing import Any

from bigdl._lite.keras.base import KerasLayer, Shape, expect, named, with_batch, without_batch
from bigdl._lite.keras.shaping import index_in, reshaping
from bigdl_lite import nn
from bigdl_lite.nn.containers.plain import chain

_MODES: dict[str, Callable[[], nn.Module] | None] = {
    "ave": nn.CAveTable,
    "concat": None,
    "cos": lambda: chain(nn.CosineDistance(), reshaping(1, 1)),
    "div": nn.CDivTable,
    "dot": lambda: chain(nn.DotProduct(), reshaping(1)),
    "max": nn.CMaxTable,
    "min": nn.CMinTable,
    "mul": nn.CMulTable,
    "sub": nn.CSubTable,
    "sum": nn.CAddTable,
}


def merging(mode: str, shapes: list[Shape], concat_axis: int = -1) -> nn.Module:
    make, first = named("the mode", mode, _MODES), expect(shapes[0])
    axis = index_in("concat_axis", concat_axis, len(first) + 1) if make is None else 0
    if len({(len(each), *each[: max(axis - 1, 0)], *each[axis:]) for each in map(expect, shapes)}) != 1:
        raise ValueError(f"{mode!r} needs shapes that are the same{' but for concat_axis' if axis else ''}")
    if mode.lower() in ("cos", "div", "dot", "sub") and len(shapes) != 2:
        raise ValueError(f"{mode!r} takes two inputs, not {len(shapes)}")
    if mode.lower() in ("cos", "dot"):
        expect(first, "features")
    return nn.JoinTable(axis + 1, -1) if make is None else make()


def keras_style(what: str, layer: Any) -> KerasLayer:
    if not isinstance(layer, KerasLayer):
        raise TypeError(f"{what} must be a Keras-style layer, not {layer!r}")
    return layer


def known_shape(layer: Any) -> Any:
    """Of a sample that the layer takes, or None."""
    is_built = isinstance(layer, KerasLayer) and "value" in vars(layer)
    return without_batch(layer.get_input_shape()) if is_built else None


class Merge(KerasLayer):
    """Merges its inputs by `mode`. With `layers`, each input passes through its own layer first."""

    layers: Any = None
    mode: str = "sum"
    concat_axis: int = -1
    input_shape: Any = None

    def _sample_shape(self) -> Any:
        if not isinstance(self.layers, list | tuple | None):
            raise TypeError(f"Merge(): layers must be a list of layers, not {self.layers!r}")
        shapes = [known_shape(layer) for layer in self.layers or [None]]
        return self.input_shape if None in shapes else shapes

    def _module(self, shape: Any) -> nn.Module:
        if not isinstance(shape, list):
            raise ValueError("expected two inputs or more")
        if not self.layers:
            return merging(self.mode, shape, self.concat_axis)
        if len(self.layers) != len(shape):
            raise ValueError(f"it has {len(self.layers)} layers for {len(shape)} inputs")
        branches, outputs = nn.ParallelTable(), []
        for layer, each in zip(self.layers, shape, strict=True):
            module, output = keras_style("each of layers", layer)._placed(with_batch(each))
            branches.add(module)
            outputs.append(without_batch(output))
        return chain(branches, merging(self.mode, outputs, self.concat_axis))


def merge(inputs: Any, mode: str = "sum", concat_axis: int = -1, name: str | None = None) -> Any:
    """The node that merges these nodes."""
    return Merge(mode=mode, concat_axis=concat_axis, name=name)(list(inputs))
