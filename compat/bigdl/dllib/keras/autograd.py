"""Variables and their arithmetic, for layers and losses of your own."""

import sys

from bigdl._lite.helpers import remove_batch, to_list
from bigdl._lite.keras.custom import *
from bigdl._lite.keras.functions import *
from bigdl._lite.keras.objectives import LossFunction
from bigdl._lite.keras.variables import Constant, Parameter, Variable
from bigdl._lite.layers import Layer, Node
from bigdl._lite.samples import JTensor
