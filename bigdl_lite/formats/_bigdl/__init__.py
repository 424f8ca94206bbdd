"""BigDL's model files.

Reading goes `parse` (file to description), `build` (description to meta modules), `check`, `load`; writing
goes `capture`, `encode`, `store`. `catalog` has each layer's `entry`, which its declared arguments make, or
else one from `composed`, `graph`, `quirks` or `recurrent`. `substitutes` has what BigDL runs in the place
of a layer that it would compute in another way. `custom` has the layers whose classes are not in the
catalog, such as a user's, with `custom_values` and `opaque`.
"""

from .capture import custom_classes
from .load import load
from .store import save

__all__ = ["custom_classes", "load", "save"]
