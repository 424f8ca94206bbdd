"""Stages of `pyspark.ml` pipelines."""

from bigdl.dllib.nnframes.nn_classifier import *
from bigdl.dllib.nnframes.nn_image_reader import *
from bigdl.dllib.nnframes.nn_image_schema import *
from bigdl.dllib.nnframes.tree_model import *
