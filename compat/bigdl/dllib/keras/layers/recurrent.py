"""The Keras-style layers that BigDL 2 keeps in `recurrent`."""

from bigdl._lite.keras.layers_2x import GRU, LSTM, SimpleRNN
from bigdl.dllib.keras.base import ZooKerasLayer
