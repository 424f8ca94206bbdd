"""An older name for `bigdl.dlframes.dl_classifier`."""

from bigdl.dlframes.dl_classifier import *
