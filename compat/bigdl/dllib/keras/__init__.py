"""BigDL 2's Keras style. See docs/keras.md."""

import sys

from bigdl._lite.keras.models_2x import Model, Sequential

# BigDL's examples have `import bigdl.dllib.keras.Sequential`.
sys.modules.update({f"{__name__}.{kind.__name__}": kind for kind in (Model, Sequential)})  # type: ignore[misc]
