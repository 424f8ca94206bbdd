"""BigDL's initialisers: a wrapper for each of bigdl_lite's."""

import sys

from bigdl._lite import generated as _generated
from bigdl._lite.generated import InitializationMethod
from bigdl._lite.helpers import long, unicode
from bigdl._lite.wrapping import JavaValue

globals().update(_generated.INITIALIZERS)
