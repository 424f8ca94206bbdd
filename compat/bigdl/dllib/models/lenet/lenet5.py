"""LeNet-5."""

from optparse import OptionParser

from bigdl._lite.lenet import build_model
from bigdl.dllib.models.lenet.utils import *
from bigdl.dllib.nn.criterion import *
from bigdl.dllib.nn.layer import *
from bigdl.dllib.nncontext import *
