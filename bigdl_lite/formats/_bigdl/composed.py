"""The entries of layers that BigDL loads from a graph of smaller ones, beside their arguments."""

from typing import Any, ClassVar

import numpy as np

from bigdl_lite import _engine, nn
from bigdl_lite.nn.containers.plain import chain

from .arguments import NULL_MODULE, read
from .description import Float32, Layer
from .entry import Entry, Reader, Writer


class Attention(Entry):
    """BigDL 2 changed the axis of SoftMax, and with it that of the one within these layers."""

    serves: ClassVar[tuple[type, ...]] = (nn.Attention,)

    def read_arguments(self, layer: Layer, reader: Reader) -> dict[str, Any]:
        arguments = super().read_arguments(layer, reader)
        return arguments | {"across_heads": True} if layer.is_from_bigdl_2 else arguments


class Transformer(Attention):
    serves = (nn.Transformer,)
    unused: ClassVar = {
        "paddingValue": 0.0,
        "withShareWeightsLinear": False,
        "transformerType": 1,
        "beamSearch": NULL_MODULE,
    }

    def read_arguments(self, layer: Layer, reader: Reader) -> dict[str, Any]:
        arguments, graph = super().read_arguments(layer, reader), read(layer.attributes, "model", Layer)
        networks = [each for each in graph.children if each.kind == "FeedForwardNetwork"]
        if len(networks) != arguments["num_hidden_layers"]:
            raise ValueError("the layers within it are not those that its arguments call for")
        if read(layer.attributes, "paddingValue", float) != 0:
            raise ValueError("a paddingValue other than 0 is not built")
        kinds = {each.kind for each in graph.walk()}
        if networks and "Attention" not in kinds:  # BigDL has saved the substitutes that we gave it
            arguments["across_heads"] = "Bottle" not in kinds
        for network in networks:  # BigDL writes another of the dropouts under this one's name
            arguments["relu_dropout"] = read(network.attributes, "reluDropout", Float32)
        return arguments

    def describe(self, module: Any, layer: Layer, writer: Writer) -> None:
        super().describe(module, layer, writer)
        layer.attributes["model"] = writer.layer(module.body)


class Maxout(Entry):
    serves = (nn.Maxout,)

    def describe(self, module: Any, layer: Layer, writer: Writer) -> None:
        super().describe(module, layer, writer)
        layer.attributes["layer"] = writer.layer(module.body)


class LocalNormalization(Entry):
    serves = (
        nn.SpatialSubtractiveNormalization,
        nn.SpatialDivisiveNormalization,
        nn.SpatialContrastiveNormalization,
    )

    def describe(self, module: Any, layer: Layer, writer: Writer) -> None:
        super().describe(module, layer, writer)
        layer.attributes.update({key: writer.layer(part) for key, part in _parts(module).items()})


def _parts(module: Any) -> dict[str, nn.Module]:
    dtype, planes, kernel = module.dtype, module.n_input_plane, module.kernel.numpy()
    if isinstance(module, nn.SpatialContrastiveNormalization):
        with _engine.meta_init():
            first = nn.SpatialSubtractiveNormalization(planes, kernel, dtype=dtype)
            second = nn.SpatialDivisiveNormalization(
                planes, kernel, module.threshold, module.thresval, dtype=dtype
            )
        first.kernel = second.kernel = module.kernel
        return {"normalizer": chain(first, second)}
    kernel = kernel if kernel.ndim == 2 else np.outer(kernel, kernel)

    def mean() -> nn.Module:
        (height, width), weight = kernel.shape, np.stack([kernel / kernel.sum() / planes] * planes)
        options: dict[str, Any] = {"init_weight": weight, "init_bias": [0], "dtype": dtype}
        blur = nn.SpatialConvolution(planes, 1, width, height, 1, 1, width // 2, height // 2, **options)
        return chain(blur, nn.Replicate(planes, 1, 3, dtype=dtype))

    parts = {"meanestimator": mean(), "divider": nn.CDivTable(dtype=dtype)}
    if isinstance(module, nn.SpatialSubtractiveNormalization):
        return parts | {"subtractor": nn.CSubTable(dtype)}
    return parts | {
        "stdestimator": chain(nn.Square(dtype), mean(), nn.Sqrt(dtype)),
        "normalizer": nn.CDivTable(dtype=dtype),
        "thresholder": nn.Threshold(module.threshold, module.thresval, dtype=dtype),
    }
