"""BigDL 2's name for `bigdl.util.common`."""

import re

from bigdl._lite import layers_2x as _layers_2x
from bigdl.dllib.utils.log4Error import *
from bigdl.util.common import *
from bigdl.util.common import _java2py, _py2java

globals().update(get_activation_by_name=_layers_2x.get_activation_by_name)
