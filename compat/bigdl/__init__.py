"""BigDL's import names, on bigdl_lite. See docs/bigdl-scripts.md."""

# These define the wrappers, so that a result has the same class whichever module a script imported.
from bigdl._lite import generated as _generated
from bigdl._lite.keras import models_0x as _models_0x
