"""LeNet-5."""

# mypy: implicit-reexport

from optparse import OptionParser

from bigdl._lite.lenet import build_model
from bigdl.models.lenet.utils import *
from bigdl.nn.criterion import *
from bigdl.nn.layer import *
