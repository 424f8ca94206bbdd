"""The names of classes in a file: of those that BigDL has a form for, and of custom ones."""

from collections.abc import Iterable, Mapping
from typing import TypeAlias

from bigdl_lite import nn
from bigdl_lite.nn import _keras
from bigdl_lite.nn.attention import PositionEncodeWithShift, SelfAttentionMask
from bigdl_lite.nn.containers.graph import EdgeEntry

from .description import Layer, printable
from .schema import CUSTOM

CustomLayers: TypeAlias = Iterable[type[nn.Module]] | Mapping[str, type[nn.Module]]

BASES = nn.Cell, nn.Container, nn.Module
_INNER = [PositionEncodeWithShift, SelfAttentionMask]
_INNER += [cls for name, cls in vars(_keras).items() if name.startswith("Internal")]
CLASSES = [
    cls
    for cls in vars(nn).values()
    if isinstance(cls, type) and issubclass(cls, nn.Module) and cls not in BASES
] + _INNER

KIND_OF = {cls: f"ops.{cls.__name__}" if cls.__name__ in nn.ops.__all__ else cls.__name__ for cls in CLASSES}
CLASS_OF: dict[str, type] = {kind: cls for cls, kind in KIND_OF.items()}
KIND_OF[EdgeEntry] = "Identity"  # with the entry on its edge

_BASE_KINDS: dict[type, str] = {
    cls: f"{CUSTOM}nn.{cls.__name__}" for cls in BASES
}  # a Cell may be given a step


def kind_of(cls: type) -> str:
    return KIND_OF.get(cls) or _BASE_KINDS.get(cls) or CUSTOM + cls.__name__


def classes_by_kind(custom_layers: CustomLayers = ()) -> dict[str, type]:
    """All that a file may name. A mapping gives each class under the name that it was saved with."""
    if isinstance(custom_layers, type | str | nn.Module):
        raise TypeError(f"custom_layers must be a list of classes, such as [Swish], not {custom_layers!r}")
    if isinstance(custom_layers, Mapping):
        pairs = list(custom_layers.items())
    else:
        pairs = [(getattr(cls, "__name__", ""), cls) for cls in custom_layers]
    classes = CLASS_OF | {kind: cls for cls, kind in _BASE_KINDS.items()}
    for name, cls in pairs:
        if not (isinstance(cls, type) and issubclass(cls, nn.Module)):
            raise TypeError(f"custom_layers must list subclasses of nn.Module, but has {cls!r}")
        if classes.setdefault(CUSTOM + name, cls) is not cls:
            raise ValueError(f"custom_layers has two classes with the name {name}")
    return classes


def missing_classes(root: Layer, classes: dict[str, type]) -> list[str]:
    """The kinds of the custom layers that are not among these classes."""
    return sorted({layer.kind for layer in root.walk() if layer.is_custom} - classes.keys())


def as_argument(kinds: Iterable[str]) -> str:
    """What a user is to write, to load layers of these kinds."""
    return f"custom_layers=[{', '.join(printable(kind.removeprefix(CUSTOM)) for kind in kinds)}]"
