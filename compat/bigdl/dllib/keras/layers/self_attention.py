"""TransformerLayer and BERT."""

from bigdl._lite.keras.attention import *
