"""Image sets and their transforms."""

from bigdl.dllib.feature.image.imagePreprocessing import *
from bigdl.dllib.feature.image.imageset import *
