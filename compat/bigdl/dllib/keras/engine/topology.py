"""The base of models, inputs and merging. A star import also brings all of `keras.utils`."""

from bigdl._lite.keras.layers_2x import InputLayer, Merge, merge
from bigdl._lite.keras.models_2x import KerasNet
from bigdl._lite.keras.variables import Input
from bigdl.dllib.feature.image import ImageSet
from bigdl.dllib.keras import autograd
from bigdl.dllib.keras.base import Layer, ZooKerasLayer
from bigdl.dllib.keras.utils import *
