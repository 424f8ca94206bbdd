"""All that runs a layer: its declarations, state, calls, tape, copies and weights."""

from bigdl_lite._engine.constructors import Arguments
from bigdl_lite._engine.copies import private_copy, whole_replica
from bigdl_lite._engine.declarations import REQUIRED, Argument, arguments_of, camel_case
from bigdl_lite._engine.labels import label
from bigdl_lite._engine.state import (
    OLD_KERAS_MODEL,
    KerasOrigin,
    buffer_names,
    children,
    in_training_mode,
    meta_init,
    parameters_of,
    set_own_mode,
    settings,
    stored_names,
    walk,
)
from bigdl_lite._engine.weights import Trained, overlapping, span, trainable, trained, weights_of

__all__ = [
    "OLD_KERAS_MODEL",
    "REQUIRED",
    "Argument",
    "Arguments",
    "KerasOrigin",
    "Trained",
    "arguments_of",
    "buffer_names",
    "camel_case",
    "children",
    "in_training_mode",
    "label",
    "meta_init",
    "overlapping",
    "parameters_of",
    "private_copy",
    "set_own_mode",
    "settings",
    "span",
    "stored_names",
    "trainable",
    "trained",
    "walk",
    "weights_of",
    "whole_replica",
]
