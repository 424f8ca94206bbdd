"""Each of our layers' entries, by its name in a file."""

from typing import Any

from . import composed, graph, quirks, recurrent
from .classes import CLASSES, KIND_OF
from .description import Layer, printable
from .entry import Entry

_SPECIAL: dict[type, Any] = {
    cls: entry
    for family in (composed, graph, quirks, recurrent)
    for entry in vars(family).values()
    for cls in getattr(entry, "serves", ())
}

ENTRIES: dict[str, Entry] = {KIND_OF[cls]: _SPECIAL.get(cls, Entry)(cls) for cls in CLASSES}
ENTRIES["Input"] = ENTRIES["Identity"]  # a kind of graph node here
ENTRIES["InternalRecurrent"] = ENTRIES["Recurrent"]


def unsupported_feature(layer: Layer) -> str | None:
    """The name of the layer, or of its option, if we don't have it."""
    if layer.kind not in ENTRIES and not layer.is_custom:
        return printable(layer.kind)
    if layer.attributes.get("transformerType", 1) != 1 or layer.attributes.get("withShareWeightsLinear"):
        return "Transformer (for translation, or with shared weights)"
    if layer.wiring and "sharedWeight" in layer.attributes:
        return "Model (TensorFlow variables)"
    return None
