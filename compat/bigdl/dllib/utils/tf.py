"""Exporters of TensorFlow's models. They are not built: their names import, and raise when used."""

from bigdl._lite import missing as _missing

globals().update(_missing.all_unbuilt("export_tf load_tf_checkpoint save_tf_checkpoint"))
