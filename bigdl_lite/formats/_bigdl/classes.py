"""Our classes, by their names and numbers in a file."""

from typing import Any

from bigdl_lite import nn

from .catalog import KINDS
from .description import Penalty

# Input is a kind of graph node here, and its module an Identity.
CLASSES: dict[str, Any] = {kind: getattr(nn, kind.removeprefix("ops.")) for kind in KINDS if kind != "Input"}
KIND_OF = {cls: kind for kind, cls in CLASSES.items()}

_REGULARIZERS: tuple[Any, ...] = (nn.L1L2Regularizer, nn.L1Regularizer, nn.L2Regularizer)


def regularizer_from(penalty: Penalty) -> Any:
    """The regulariser that a file describes."""
    if penalty.kind not in range(len(_REGULARIZERS)):
        raise ValueError(f"its regulariser is of the unknown kind {penalty.kind}")
    factors = ([penalty.l1, penalty.l2], [penalty.l1], [penalty.l2])[penalty.kind]
    return _REGULARIZERS[penalty.kind](*factors)


def penalty_from(regularizer: Any) -> Penalty | None:
    """The reverse of `regularizer_from`."""
    if regularizer is None:
        return None
    if type(regularizer) not in _REGULARIZERS:
        raise ValueError(f"a BigDL file has no way to hold its regulariser, a {type(regularizer).__name__}")
    return Penalty(_REGULARIZERS.index(type(regularizer)), regularizer.l1, regularizer.l2)
