"""Images in DataFrames are not built: the name imports, and raises when used."""

from bigdl._lite import missing as _missing

DLImageTransformer = _missing.unbuilt("DLImageTransformer", "prepare the images as a column of arrays")
