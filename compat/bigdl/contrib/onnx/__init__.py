"""Loaders of ONNX files. They are not built: their names import, and raise when used."""

from bigdl._lite import missing as _missing

globals().update(_missing.all_unbuilt("load load_model_proto"))
