"""BigDL's model files.

Reading goes `parse` (file to description), `check`, `build` (description to modules); writing goes
`capture`, `encode`, `store`. `catalog` says how each layer is stored.
"""

from .build import load
from .store import save

__all__ = ["load", "save"]
