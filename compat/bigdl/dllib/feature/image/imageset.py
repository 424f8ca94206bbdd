"""Image sets. They are not built: their names import, and raise when used."""

from bigdl._lite import missing as _missing
from bigdl.dllib.feature.transform.vision.image import ImageFrame

ImageSet, LocalImageSet, DistributedImageSet = map(
    _missing.unbuilt, ("ImageSet", "LocalImageSet", "DistributedImageSet")
)
