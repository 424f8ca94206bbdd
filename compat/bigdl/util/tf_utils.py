"""Loaders of TensorFlow's models. They are not built: their names import, and raise when used."""

from bigdl._lite import missing as _missing

globals().update(
    _missing.all_unbuilt("""
        convert dump_model export_checkpoint merge_checkpoint save_variable_bigdl
    """)
)
