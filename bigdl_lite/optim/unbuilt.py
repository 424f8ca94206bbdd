"""BigDL's validation methods that are not built. Their names import, and refuse to be used."""

from bigdl_lite._refusal import refusal

__all__ = ["MeanAveragePrecisionObjectDetection", "TreeNNAccuracy"]

MeanAveragePrecisionObjectDetection, TreeNNAccuracy = map(refusal, __all__)
