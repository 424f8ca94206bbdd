"""Analytics Zoo's transforms of images are not built: the name imports, and raises when used."""

from bigdl._lite import missing as _missing

NNImageTransformer = _missing.unbuilt("NNImageTransformer", "prepare the images as a column of arrays")
