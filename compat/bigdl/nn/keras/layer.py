"""BigDL 0.13's Keras-style layers. Most are not built: their names import, and raise when used."""

import sys

from bigdl._lite import missing as _missing
from bigdl._lite.keras.base import Input, KerasLayer
from bigdl._lite.keras.core import *
from bigdl._lite.layers import Container, Layer, Node
from bigdl._lite.samples import JTensor

globals().update(
    _missing.all_unbuilt("""
        AtrousConv1D AtrousConv2D AtrousConvolution1D AtrousConvolution2D AveragePooling1D AveragePooling2D
        AveragePooling3D BatchNormalization Bidirectional Conv1D Conv3D ConvLSTM2D Convolution1D Convolution3D
        Cropping1D Cropping2D Cropping3D Deconv2D Deconvolution2D Dropout ELU Embedding GRU GaussianDropout
        GaussianNoise GlobalAveragePooling1D GlobalAveragePooling2D GlobalAveragePooling3D GlobalMaxPooling1D
        GlobalMaxPooling2D GlobalMaxPooling3D Highway InputLayer LSTM LeakyReLU LocallyConnected1D
        LocallyConnected2D Masking MaxPooling1D MaxPooling3D MaxoutDense Merge Permute RepeatVector SReLU
        SeparableConv2D SeparableConvolution2D SimpleRNN SpatialDropout1D SpatialDropout2D SpatialDropout3D
        ThresholdedReLU TimeDistributed UpSampling1D UpSampling2D UpSampling3D ZeroPadding1D ZeroPadding2D
        ZeroPadding3D merge
    """)
)
