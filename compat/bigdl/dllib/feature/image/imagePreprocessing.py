"""Transforms of image sets. They are not built: their names import, and raise when used."""

from bigdl._lite import missing as _missing
from bigdl.dllib.utils.common import *

globals().update(
    _missing.all_unbuilt("""
        ImageAspectScale ImageBrightness ImageBytesToMat ImageCenterCrop ImageChannelNormalize
        ImageChannelOrder ImageColorJitter ImageExpand ImageFeatureToSample ImageFeatureToTensor ImageFiller
        ImageFixedCrop ImageHFlip ImageHue ImageMatToTensor ImageMirror ImagePixelBytesToMat
        ImagePixelNormalize ImagePreprocessing ImageRandomAspectScale ImageRandomCrop
        ImageRandomPreprocessing ImageResize ImageSaturation ImageSetToSample PerImageNormalize
        RowToImageFeature
    """)
)
