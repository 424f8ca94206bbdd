"""Images in DataFrames are not built: the name imports, and raises when used."""

from bigdl._lite import missing as _missing

DLImageReader = _missing.unbuilt("DLImageReader", "decode the images into a column of arrays")
