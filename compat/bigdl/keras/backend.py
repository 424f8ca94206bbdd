"""Ways to run Keras's own models. They are not built: their names import, and raise when used."""

from bigdl._lite import missing as _missing

globals().update(_missing.all_unbuilt("KerasModelWrapper with_bigdl_backend"))
