"""The Keras-style layers that BigDL 2 keeps in `embeddings`."""

from bigdl._lite.keras.layers_2x import Embedding, SparseEmbedding, WordEmbedding, prepare_embedding
from bigdl.dllib.keras.base import ZooKerasLayer
