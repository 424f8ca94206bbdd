"""The porting kit: a NumPy `reference` to read, and the cases recorded from BigDL to be judged by."""

from ._cases import load_cases

__all__ = ["load_cases"]
