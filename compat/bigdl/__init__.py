"""BigDL's import names, on bigdl_lite. See docs/bigdl-scripts.md."""

from bigdl import _lite
