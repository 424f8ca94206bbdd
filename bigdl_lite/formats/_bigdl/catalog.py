"""Each of our layers' entries, by its name in a file."""

from typing import Any

from bigdl_lite import nn
from bigdl_lite.nn import _keras
from bigdl_lite.nn.attention import PositionEncodeWithShift, SelfAttentionMask
from bigdl_lite.nn.containers.graph import EdgeEntry

from . import composed, graph, quirks, recurrent
from .description import Layer, printable
from .entry import Entry

_BASES = (nn.Module, nn.Container, nn.Cell)
_INNER = [PositionEncodeWithShift, SelfAttentionMask]
_INNER += [cls for name, cls in vars(_keras).items() if name.startswith("Internal")]
_CLASSES = [
    cls
    for cls in vars(nn).values()
    if isinstance(cls, type) and issubclass(cls, nn.Module) and cls not in _BASES
] + _INNER
_SPECIAL: dict[type, Any] = {
    cls: entry
    for family in (composed, graph, quirks, recurrent)
    for entry in vars(family).values()
    for cls in getattr(entry, "serves", ())
}

KIND_OF = {cls: f"ops.{cls.__name__}" if cls.__name__ in nn.ops.__all__ else cls.__name__ for cls in _CLASSES}
ENTRIES: dict[str, Entry] = {kind: _SPECIAL.get(cls, Entry)(cls) for cls, kind in KIND_OF.items()}
KIND_OF[EdgeEntry] = "Identity"  # with the entry on its edge
ENTRIES["Input"] = ENTRIES["Identity"]  # a kind of graph node here
ENTRIES["InternalRecurrent"] = ENTRIES["Recurrent"]


def what_we_lack(layer: Layer) -> str | None:
    """The name of the layer, or of its option, if we don't have it."""
    if layer.kind not in ENTRIES:
        return printable(layer.kind)
    if layer.attributes.get("transformerType", 1) != 1 or layer.attributes.get("withShareWeightsLinear"):
        return "Transformer (for translation, or with shared weights)"
    if layer.wiring and "sharedWeight" in layer.attributes:
        return "Model (TensorFlow variables)"
    return None
