"""BigDL's layers that are not built. Their names import, and refuse to be used."""

from collections.abc import Callable
from typing import NoReturn

__all__ = [
    "FPN",
    "BinaryTreeLSTM",
    "DetectionOutputFrcnn",
    "DetectionOutputSSD",
    "Pooler",
    "PriorBox",
    "Proposal",
    "RoiAlign",
    "RoiPooling",
    "SequenceBeamSearch",
]


def refusal(name: str) -> Callable[..., NoReturn]:
    def refuse(*_: object, **__: object) -> NoReturn:
        raise NotImplementedError(
            f"BigDL's {name} is not built in bigdl_lite: see 'What is not built' in docs/porting.md"
        )

    refuse.__name__, refuse.__doc__ = name, "Not built: it raises NotImplementedError."
    return refuse


FPN, BinaryTreeLSTM, DetectionOutputFrcnn, DetectionOutputSSD, Pooler = map(refusal, __all__[:5])
PriorBox, Proposal, RoiAlign, RoiPooling, SequenceBeamSearch = map(refusal, __all__[5:])
