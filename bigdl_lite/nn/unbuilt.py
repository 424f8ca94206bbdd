"""BigDL's layers that are not built. Their names import, and refuse to be used."""

from bigdl_lite._refusal import refusal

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


FPN, BinaryTreeLSTM, DetectionOutputFrcnn, DetectionOutputSSD, Pooler = map(refusal, __all__[:5])
PriorBox, Proposal, RoiAlign, RoiPooling, SequenceBeamSearch = map(refusal, __all__[5:])
