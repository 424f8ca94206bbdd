"""The layers of BigDL 0.13."""

# mypy: implicit-reexport
# ruff: noqa: F401
from bigdl._lite.keras.convolutional import (
    AtrousConvolution1D,
    AtrousConvolution2D,
    Convolution1D,
    Convolution2D,
    Convolution3D,
    Deconvolution2D,
    LocallyConnected1D,
    LocallyConnected2D,
    SeparableConvolution2D,
)
from bigdl._lite.keras.dense import Dense, Highway, MaxoutDense
from bigdl._lite.keras.elementwise import ELU, Activation, LeakyReLU, Masking, SReLU, ThresholdedReLU
from bigdl._lite.keras.embeddings import Embedding
from bigdl._lite.keras.merging import Merge, merge
from bigdl._lite.keras.noise import (
    Dropout,
    GaussianDropout,
    GaussianNoise,
    SpatialDropout1D,
    SpatialDropout2D,
    SpatialDropout3D,
)
from bigdl._lite.keras.normalization import BatchNormalization
from bigdl._lite.keras.pooling import (
    AveragePooling1D,
    AveragePooling2D,
    AveragePooling3D,
    GlobalAveragePooling1D,
    GlobalAveragePooling2D,
    GlobalAveragePooling3D,
    GlobalMaxPooling1D,
    GlobalMaxPooling2D,
    GlobalMaxPooling3D,
    MaxPooling1D,
    MaxPooling2D,
    MaxPooling3D,
)
from bigdl._lite.keras.recurrent import GRU, LSTM, ConvLSTM2D, SimpleRNN
from bigdl._lite.keras.resizing import (
    Cropping1D,
    Cropping2D,
    Cropping3D,
    UpSampling1D,
    UpSampling2D,
    UpSampling3D,
    ZeroPadding1D,
    ZeroPadding2D,
    ZeroPadding3D,
)
from bigdl._lite.keras.shaping import Flatten, InputLayer, Permute, RepeatVector, Reshape
from bigdl._lite.keras.wrappers import Bidirectional, TimeDistributed

Conv1D, Conv2D, Conv3D = Convolution1D, Convolution2D, Convolution3D
AtrousConv1D, AtrousConv2D = AtrousConvolution1D, AtrousConvolution2D
Deconv2D, SeparableConv2D = Deconvolution2D, SeparableConvolution2D
