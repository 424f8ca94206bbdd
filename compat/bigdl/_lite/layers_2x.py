"""The layers that BigDL 2 changed."""

from typing import Any

from bigdl._lite.generated import LAYERS

__all__ = ["Attention", "SoftMax", "Transformer"]

_Attention: Any = LAYERS["Attention"]
_SoftMax: Any = LAYERS["SoftMax"]
_Transformer: Any = LAYERS["Transformer"]


class SoftMax(_SoftMax):  # type: ignore[misc]
    """Normalises the last dimension."""

    def __init__(self, bigdl_type: str = "float") -> None:
        super().__init__(-1, bigdl_type)


class Attention(_Attention):  # type: ignore[misc]
    """bigdl_lite's, with `across_heads`."""

    def __init__(self, *values: Any, **named: Any) -> None:
        super().__init__(*values, **named, across_heads=True)


class Transformer(_Transformer):  # type: ignore[misc]
    """bigdl_lite's, with `across_heads`."""

    def __init__(self, *values: Any, **named: Any) -> None:
        super().__init__(*values, **named, across_heads=True)
