"""Layers that run another."""

from typing import Any

from bigdl._lite.keras.base import KerasLayer, Shape, expect, named, without_batch
from bigdl._lite.keras.merging import keras_style, known_shape, merging
from bigdl._lite.keras.recurrent import Recurrent
from bigdl._lite.keras.spatial import Spatial
from bigdl._lite.precision import widened
from bigdl._lite.wrapping import unwrap
from bigdl_lite import nn
from bigdl_lite.nn.containers.plain import chain


class TimeDistributed(KerasLayer):
    """Runs `layer` on each step, with one set of weights. Several inputs must have as many steps."""

    layer: KerasLayer
    input_shape: Any = None

    def _module(self, shape: Any) -> nn.Module:
        layer, shapes = keras_style("layer", self.layer), shape if isinstance(shape, list) else [shape]
        if any(len(expect(each)) < 2 or each[0] != shapes[0][0] for each in shapes):
            raise ValueError("expected samples of (steps, features, ...), with as many steps in each input")
        if len(shapes) == 1:
            return nn.TimeDistributed(layer._placed((None, *shape[1:]))[0])
        module, output = layer._placed([(None, *each[1:]) for each in shapes])
        folding = nn.ParallelTable()
        for each in shapes:
            folding.add(nn.InferReshape([-1, *each[1:]]))
        return chain(folding, module, nn.InferReshape([-1, shapes[0][0], *expect(without_batch(output))]))


class Bidirectional(KerasLayer):
    """Runs a recurrent layer from the first step, and a copy of it from the last, and merges the outputs."""

    layer: Recurrent
    merge_mode: str = "concat"
    input_shape: Shape | None = None

    def _sample_shape(self) -> Any:
        return known_shape(self.layer) if self.input_shape is None else self.input_shape

    def _module(self, shape: Shape) -> nn.Module:
        if not isinstance(layer := self.layer, Recurrent):
            raise TypeError(f"layer must be a recurrent one, such as LSTM(4), not {layer!r}")
        if isinstance(layer, Spatial) and layer._layout != "NCHW":
            raise ValueError("its layer's dim_ordering must be 'th'")
        named("merge_mode", self.merge_mode, dict.fromkeys(("ave", "concat", "mul", "sum")))
        if layer.return_sequences:
            merge = merging(self.merge_mode, [shape, shape])
        else:
            ends = nn.ParallelTable().add(nn.Select(2, -1)).add(nn.Select(2, 1))
            merge = chain(ends, merging(self.merge_mode, [shape[1:], shape[1:]]))
        both = widened(nn.BiRecurrent(merge).add(layer._cell(shape)), layer.bigdl_type)
        layer._tied_modules += (both,)
        return layer._frozen_like_layer(both)


class KerasLayerWrapper(KerasLayer):
    """Makes a Torch-style layer a Keras-style one."""

    torch_layer: Any
    input_shape: Any = None

    def _module(self, shape: Any) -> nn.Module:
        if isinstance(self.torch_layer, KerasLayer) or not isinstance(unwrap(self.torch_layer), nn.Module):
            raise TypeError(f"torch_layer must be a Torch-style layer, not {self.torch_layer!r}")
        return chain(unwrap(self.torch_layer))
