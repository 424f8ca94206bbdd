"""Forward-only operations, under the name of BigDL's `nn.ops` package."""

from bigdl_lite.nn.sampling import TruncatedNormal

__all__ = ["TruncatedNormal"]
