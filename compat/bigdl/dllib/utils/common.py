"""BigDL 2's name for `bigdl.util.common`."""

import re

from bigdl.dllib.utils.log4Error import *
from bigdl.util.common import *
from bigdl.util.common import _java2py, _py2java
