"""Describes Keras-style layers, and the Internal... ones within them, as Torch-style ones."""

import dataclasses
import math
import re
from collections.abc import Callable
from functools import partial
from typing import Any

from bigdl_lite._engine.state import OLD_KERAS_MODEL

from .arguments import NULL_MODULE, NULL_REGULARIZER, read
from .description import NULL_SHAPE, Layer, Shape, StoredTensor
from .schema import KERAS_KIND, KERAS_SHAPE, OURS

_VENDOR = r"com\.intel\.analytics\."
_PACKAGE = _VENDOR + r"(bigdl\.(dllib\.)?(nn\.keras|nn\.internal|keras|net)|zoo\.pipeline\.api)\.(\w+\.)*"
_LAYER = re.compile(_PACKAGE + r"(?!Internal|GraphNet)\w+")
_READY_MADE = "AnomalyDetector|ImageClassifier|KNRM|NeuralCF|SessionRecommender|TextClassifier|WideAndDeep"
_HOLDER = re.compile(rf"{_PACKAGE}GraphNet|{_VENDOR}zoo\.models\.(\w+\.)*({_READY_MADE})")
_OLD_MODEL = re.compile(r"\.nn\.(keras|internal)\.(Sequential|Model)$")
INTERNAL_PACKAGE = re.compile(_PACKAGE + "(?=Internal)")

PACKAGES = {
    kind: f"dllib.keras.{package}"
    for package, kinds in {
        "autograd": "InternalConstant InternalParameter KerasConstant KerasParameter",
        "layers": "InternalConvLSTM2D InternalConvLSTM3D InternalGetShape",
        "layers.internal": "InternalERF InternalMax InternalMM InternalRecurrent InternalSplitTensor "
        "InternalTimeDistributed",
    }.items()
    for kind in kinds.split()
}
"""The Scala package of each class that we write and only BigDL 2 has."""
SOURCES = {"InternalConstant": "KerasConstant", "InternalParameter": "KerasParameter"}
"""The layers without an input, each with the wrapper in which BigDL lets it be a graph's node."""

_NORMALIZATION_EPSILON = 1e-6  # LayerNormalization's


def is_layer(scala_class: str, child_count: int) -> bool:
    """Whether the class is a Keras-style wrapper, whose last child does its work. Only BERT has two."""
    return bool(_LAYER.fullmatch(scala_class)) and child_count == 1 + scala_class.endswith(".BERT")


def only_holds(scala_class: str) -> bool:
    """Whether the class only wraps a model, and adds nothing to it."""
    return bool(_HOLDER.fullmatch(scala_class))


def unwrapped(layer: Layer, scala_class: str, input_shape: Shape) -> Layer:
    """The Torch-style layer within a Keras-style one, marked with that one's class and input shape."""
    kind = scala_class.rpartition(".")[2]
    inner = layer.replaced_by(_word_vectors(layer) if kind == "WordEmbedding" else layer.children[-1])
    shape = _shape_within(inner) if kind in ("Sequential", "Merge") else None
    shape = shape or input_shape
    inner.attributes |= {
        KERAS_KIND: OLD_KERAS_MODEL if _OLD_MODEL.search(scala_class) else kind,
        KERAS_SHAPE: shape if shape.sizes and shape.is_sound() else NULL_SHAPE,
    }
    if (
        kind == "Reshape"
        and inner.kind == "InferReshape"
        and min(read(inner.attributes, "size", list), default=0) > 0
    ):
        # BigDL has overwritten the -1, and can't load that. bigdl.nn.keras also leaves out the batch.
        inner.kind, inner.attributes["batchMode"] = "Reshape", 2
    if kind.endswith("Embedding") and layer.attributes.get("trainable") is False:
        for each in inner.walk():
            each.attributes[OURS + "frozen"] = True
    return inner


def _shape_within(chain: Layer) -> Shape | None:
    """The input shape of its first layers. For a Merge with branches, BigDL records their output's."""
    for first in chain.children[:1]:
        is_branched = first.kind == "ParallelTable" and KERAS_KIND not in first.attributes
        shapes = [each.attributes.get(KERAS_SHAPE) for each in (first.children if is_branched else [first])]
        if sizes := [shape.sizes for shape in shapes if isinstance(shape, Shape)]:
            return Shape(sizes if is_branched else sizes[0]) if len(sizes) == len(shapes) else None
    return None


def make_source(wrapper: Layer, source: Layer) -> None:
    wrapper.kind = SOURCES[source.kind]
    arguments = {key: value for key, value in source.attributes.items() if not key.startswith(OURS)}
    wrapper.attributes |= arguments | {
        "is_keras_module": True,
        "inputShape": arguments.get("shape", NULL_SHAPE),
    }


def _part(whole: Layer, kind: str, *parameters: StoredTensor, **attributes: Any) -> Layer:
    return dataclasses.replace(
        whole, kind=kind, name="", attributes=attributes, parameters=list(parameters), children=[]
    )


def _chain(whole: Layer, *parts: Layer) -> Layer:
    return dataclasses.replace(_part(whole, "Sequential"), name=whole.name, children=list(parts))


def _word_vectors(layer: Layer) -> Layer:
    """A WordEmbedding as a lookup table. BigDL's does the lookup itself, and holds an Identity."""
    vectors = read(layer.attributes, "embeddingMatrix", StoredTensor)
    if len(vectors.shape) != 2:
        raise ValueError(f"its vectors have shape {vectors.shape}, which is no matrix's")
    table = _part(layer, "LookupTable", vectors, nIndex=vectors.shape[0], nOutput=vectors.shape[1])
    table.attributes.update(
        paddingValue=0.0,
        maxNorm=math.inf,
        normType=2.0,
        shouldScaleGradByFreq=False,
        wRegularizer=NULL_REGULARIZER,
    )
    return _chain(layer, _part(layer, "AddConstant", constant_scalar=1.0, inplace=False), table)


def _as(kind: str, layer: Layer, **attributes: Any) -> Layer:
    return dataclasses.replace(layer, kind=kind, attributes=layer.attributes | attributes)


def _recurrent(layer: Layer) -> Layer:
    """InternalRecurrent takes the projection out of its cell."""
    if layer.attributes.get("preTopology") != NULL_MODULE:
        projection = read(read(layer.attributes, "preTopology", Layer).attributes, "layer", Layer)
        read(layer.attributes, "topology", Layer).attributes["preTopology"] = projection
    return _as("Recurrent", layer)


def _time_distributed(layer: Layer) -> Layer:
    """InternalTimeDistributed needs a class of its own only if it takes a table."""
    shape = read(layer.attributes, "layer", Layer).attributes.get(KERAS_SHAPE)
    takes_tensor = isinstance(shape, Shape) and isinstance(shape.sizes, tuple)
    return _as("TimeDistributed", layer) if takes_tensor else layer


def _convolutional_cell(kind: str, layer: Layer) -> Layer:
    kernel, stride, padding = (read(layer.attributes, key, int) for key in ("kernel", "stride", "padding"))
    return _as(kind, layer, kernelI=kernel, kernelC=kernel) if (stride, padding) == (1, -1) else layer


def _constant(layer: Layer) -> Layer:
    if not read(layer.attributes, "data", StoredTensor).shape:
        raise ValueError("it has no data: BigDL erases a Constant when it saves a model that it has run")
    return layer


def _layer_norm(layer: Layer) -> Layer:
    """Scaling the input by s is the same as dividing epsilon by s ** 2."""
    if not (epsilon := read(layer.attributes, "eps", float)) > 0:
        raise ValueError(f"its eps must be above 0, not {epsilon}")
    return _chain(
        layer,
        _part(layer, "MulConstant", constant=math.sqrt(_NORMALIZATION_EPSILON / epsilon), inplace=False),
        _part(
            layer, "LayerNormalization", *layer.parameters, hiddenSize=read(layer.attributes, "nOutput", int)
        ),
    )


def _last_axis(layer: Layer) -> Layer:
    layer.attributes[OURS + "last_axis"] = True
    return _as("SoftMax", layer)


_TRANSLATIONS: dict[str, Callable[[Layer], Layer]] = {
    "InternalCAddTable": partial(_as, "CAddTable"),
    "InternalCMulTable": partial(_as, "CMulTable"),
    "InternalConstant": _constant,
    "InternalConvLSTM2D": partial(_convolutional_cell, "ConvLSTMPeephole"),
    "InternalConvLSTM3D": partial(_convolutional_cell, "ConvLSTMPeephole3D"),
    "InternalExpand": lambda layer: _as(
        "ExpandSize", layer, targetSizes=read(layer.attributes, "tgtSizes", list)
    ),
    "InternalLayerNorm": _layer_norm,
    "InternalMax": lambda layer: _as("Max", layer) if read(layer.attributes, "returnValue", bool) else layer,
    "InternalRecurrent": _recurrent,
    "InternalSoftMax": _last_axis,
    "InternalSoftmax": _last_axis,
    "InternalTimeDistributed": _time_distributed,
}


def translated(layer: Layer) -> Layer:
    """An Internal... layer as public ones, if those can do its work. Any other as it is."""
    return _TRANSLATIONS[layer.kind](layer) if layer.kind in _TRANSLATIONS else layer
