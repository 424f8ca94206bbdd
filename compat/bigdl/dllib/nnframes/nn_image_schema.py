"""Images in DataFrames are not built: the name imports, and raises when used."""

from bigdl._lite import missing as _missing

with_origin_column = _missing.unbuilt("with_origin_column")
