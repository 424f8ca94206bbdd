"""BigDL's image frames and transforms. They are not built: their names import, and raise when used."""

from bigdl._lite import missing as _missing
from bigdl.util.common import *

ImageFrame = _missing.unbuilt("ImageFrame")
globals().update(
    _missing.all_unbuilt("""
        AspectScale Brightness BytesToMat CenterCrop ChannelNormalize ChannelOrder ChannelScaledNormalizer
        ColorJitter Contrast DetectionCrop DistributedImageFrame Expand FeatureTransformer Filler FixExpand
        FixedCrop HFlip Hue ImageFeature ImageFrameToSample LocalImageFrame MatToFloats MatToTensor Pipeline
        PixelBytesToMat PixelNormalize RandomAlterAspect RandomAspectScale RandomCrop RandomCropper
        RandomResize RandomSampler RandomTransformer Resize RoiHFlip RoiNormalize RoiProject RoiResize
        Saturation SeqFileFolder
    """)
)
