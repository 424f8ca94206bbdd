"""Sequential and Model."""

import sys

from bigdl._lite.helpers import remove_batch, to_list
from bigdl._lite.keras.models_2x import *
from bigdl.dllib.utils.log4Error import *
