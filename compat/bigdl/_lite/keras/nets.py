"""BigDL 2's ways to open a model and to build on it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from bigdl._lite.keras.data import predicted
from bigdl._lite.keras.models_2x import KerasNet
from bigdl._lite.keras.wrappers import KerasLayerWrapper
from bigdl._lite.layers import Layer, Model
from bigdl._lite.missing import unbuilt
from bigdl._lite.paths import FilePath
from bigdl_lite import nn

__all__ = ["GraphNet", "Net"]


class GraphNet(Model):
    """A Torch-style graph, for fine-tuning."""

    def __init__(self, input: Any, output: Any, jvalue: Any = None, bigdl_type: str = "float") -> None:
        super().__init__(input, output, jvalue, bigdl_type)

    @staticmethod
    def from_jvalue(jvalue: nn.Module, bigdl_type: str = "float") -> GraphNet:
        """Any model of bigdl_lite, as a graph."""
        model = jvalue if isinstance(jvalue, nn.Model | nn.Sequential) else nn.Sequential().add(jvalue)
        return GraphNet._around(model.to_graph())

    def predict(self, x: Any, batch_per_thread: int = 4, distributed: bool = True) -> Any:
        """An RDD of outputs, or for arrays without `distributed` a list."""
        return predicted(self, x, distributed)

    def new_graph(self, outputs: Sequence[str] | str) -> GraphNet:
        """The part that ends at the layers with these names. It shares them."""
        return GraphNet._around(self.value.new_graph(outputs))

    def to_keras(self) -> Any:
        """A Keras-style layer that runs it."""
        return KerasLayerWrapper(self)


class Net:
    """Loaders."""

    from_jvalue = KerasNet.from_jvalue

    @staticmethod
    def load(model_path: FilePath, weight_path: FilePath | None = None, bigdl_type: str = "float") -> Any:
        """A Keras-style Sequential or Model."""
        return KerasNet.loadModel(model_path, weight_path, bigdl_type)

    @staticmethod
    def load_bigdl(
        model_path: FilePath, weight_path: FilePath | None = None, bigdl_type: str = "float"
    ) -> GraphNet:
        return GraphNet.from_jvalue(Layer.loadModel(model_path, weight_path, bigdl_type).value)

    load_caffe, load_keras = unbuilt("load_caffe"), unbuilt("load_keras")
    load_tf, load_torch = unbuilt("load_tf"), unbuilt("load_torch")
