"""BigDL 2's Torch-style layers: those of `bigdl.nn.layer`, but for three that compute otherwise."""

from bigdl._lite import layers_2x as _layers_2x
from bigdl.dllib.utils.log4Error import *
from bigdl.nn.layer import *

globals().update({name: getattr(_layers_2x, name) for name in _layers_2x.__all__})
