"""The layers that BigDL 2 changed."""

from typing import Any

from bigdl._lite import helpers
from bigdl._lite.generated import LAYERS

__all__ = ["Attention", "SoftMax", "Transformer", "get_activation_by_name"]

_Attention: Any = LAYERS["Attention"]
_SoftMax: Any = LAYERS["SoftMax"]
_Transformer: Any = LAYERS["Transformer"]


class SoftMax(_SoftMax):  # type: ignore[misc]
    """Normalises the last dimension."""

    def __init__(self, bigdl_type: str = "float") -> None:
        super().__init__(-1, bigdl_type)


def get_activation_by_name(activation_name: str, activation_id: str | None = None) -> Any:
    """A layer for one of Keras's names, such as "relu"."""
    if activation_name.lower() != "softmax":
        return helpers.get_activation_by_name(activation_name, activation_id)
    return SoftMax().set_name(activation_id) if activation_id else SoftMax()


class Attention(_Attention):  # type: ignore[misc]
    """bigdl_lite's, with `across_heads`."""

    def __init__(self, *values: Any, **named: Any) -> None:
        super().__init__(*values, **named, across_heads=True)


class Transformer(_Transformer):  # type: ignore[misc]
    """bigdl_lite's, with `across_heads`."""

    def __init__(self, *values: Any, **named: Any) -> None:
        super().__init__(*values, **named, across_heads=True)
