"""Preparing arrays."""

from typing import Any

from bigdl._lite.samples import Sample

__all__ = ["Sample", "normalizer"]


def normalizer(data: Any, mean: Any, std: Any) -> Any:
    return (data - mean) / std
