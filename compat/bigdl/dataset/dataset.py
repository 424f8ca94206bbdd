"""BigDL's DataSet holds images, so it is not built: its name imports, and raises when used."""

from bigdl._lite import missing as _missing
from bigdl.transform.vision.image import *

DataSet = _missing.unbuilt("DataSet")
