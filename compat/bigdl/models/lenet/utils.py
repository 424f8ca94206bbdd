"""The steps of training LeNet on MNIST."""

from bigdl._lite.lenet import *
from bigdl.dataset import mnist
from bigdl.dataset.transformer import *
from bigdl.optim.optimizer import *
