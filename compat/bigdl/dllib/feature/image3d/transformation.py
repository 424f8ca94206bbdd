"""Transforms of volumes. They are not built: their names import, and raise when used."""

from bigdl._lite import missing as _missing
from bigdl.dllib.utils.common import *

globals().update(
    _missing.all_unbuilt("""
        AffineTransform3D CenterCrop3D Crop3D ImagePreprocessing3D RandomCrop3D Rotate3D
    """)
)
