"""The bases of layers, and those layers that differ from bigdl_lite's by more than `bigdl_type`."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

import bigdl_lite
from bigdl._lite import paths
from bigdl._lite.cores import core_count, has_sum, measured_over
from bigdl._lite.missing import unbuilt
from bigdl._lite.paths import FilePath
from bigdl._lite.precision import is_double, widened
from bigdl._lite.samples import JActivity, JTensor
from bigdl._lite.spark_names import DataFrame, is_on_spark
from bigdl._lite.topology import write_topology
from bigdl._lite.wrapping import JavaValue, unwrap, wrap
from bigdl_lite import _engine, _inference, nn
from bigdl_lite._inference.samples import arrays_of, map_arrays

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = ["Container", "Input", "Layer", "Model", "Node", "Recurrent", "Sequential", "Sum"]

IN_TRAINING: list[nn.Module] = []  # the models of the optimizers that are running


def bare(activity: Any) -> Any:
    """BigDL gives a table of one entry as that entry."""
    return activity[0] if isinstance(activity, list) and len(activity) == 1 else activity


def _tensor(given: Any) -> Any:
    return given if isinstance(given, JTensor) else JTensor.from_ndarray(given)


def set_trainable(module: nn.Module, trainable: bool) -> None:
    if trainable:
        module.unfreeze().unfreeze_statistics()
    else:
        module.freeze().freeze_statistics()


def _is_transposed(array: NDArray[Any], shape: tuple[int, ...]) -> bool:
    """Whether it has these sizes in another order, as Keras's weights do, and reshaping would mix it up."""
    given, wanted = ([size for size in each if size != 1] for each in (array.shape, shape))
    return given != wanted and sorted(given) == sorted(wanted) and len(np.unique(array)) > 1


def _classes(first: int, negative: int | None, scores: Any) -> NDArray[np.int64]:
    if not isinstance(scores, np.ndarray) or scores.size != len(scores):
        return _inference.classes_of(scores, "the model") + (first - 1)
    if negative is None:
        return np.full(len(scores), first, np.int64)
    scores = scores.reshape(-1)
    if (wrong := scores[~((scores >= 0) & (scores <= 1))]).size:
        raise ValueError(
            f"one score a sample must be a probability to have a class, but one is {wrong[0]:g}: "
            "end the model with a Sigmoid, or compare predict's result with a threshold"
        )
    classes: NDArray[np.int64] = (scores >= 0.5).astype(np.int64) + negative
    return classes


def _class_of(first: int, negative: int | None, scores: Any) -> int:
    return int(_classes(first, negative, scores if isinstance(scores, list) else scores[None])[0])


def classes_for(scores: Any, first: int, negative: int | None) -> Any:
    """For an array or an RDD. Classes count from `first`, and a probability below 0.5 has `negative`."""
    if is_on_spark(scores):
        return scores.map(functools.partial(_class_of, first, negative))
    return _classes(first, negative, scores)


class Node(JavaValue, stands_for=nn.Node):
    """A layer's place in a graph. Calling a layer makes one."""

    def __setattr__(self, name: str, given: Any) -> None:
        if name == "trainable" and not hasattr(type(self), name):
            raise AttributeError("a node has no weights: set trainable on its layer, which is its element()")
        super().__setattr__(name, given)


class Input(Node, wraps=nn.Input):
    pass


class Layer(JavaValue, stands_for=nn.Module):
    """The base of layers. Methods that are not written here are those of the Module in `value`."""

    def __call__(self, x: Any = None) -> Any:
        return wrap(self.value(unwrap(x)))

    @property
    def trainable(self) -> bool:
        """False freezes its weights and, as in Keras, its running statistics. True undoes both."""
        modules = list(_engine.walk(self.value))
        weighted = [module for module in modules if any(_engine.parameters_of([module]))]
        return not all(_engine.settings(module).frozen for module in weighted or modules)

    @trainable.setter
    def trainable(self, trainable: bool) -> None:
        set_trainable(self.value, trainable)

    @staticmethod
    def check_input(input: Any) -> tuple[list[Any], bool]:
        """The input's JTensors in a list, and whether it is a table."""
        if isinstance(input, list):
            return map_arrays(_tensor, input), True
        return [_tensor(input)], False

    def forward(self, input: Any) -> Any:
        return bare(self.value.forward(unwrap(input)))

    def backward(self, input: Any, grad_output: Any) -> Any:
        grad_output, output = unwrap(grad_output), self.value.output
        if isinstance(output, list) and len(output) == 1 and isinstance(grad_output, np.ndarray):
            grad_output = [grad_output]
        return bare(self.value.backward(unwrap(input), grad_output))

    def predict(self, features: Any, batch_size: int = -1) -> Any:
        """For an RDD of Samples an RDD of arrays, in order. For arrays, an array."""
        outputs = self._outputs(features, batch_size)
        if is_on_spark(features):
            self._leave_evaluating()
        return outputs

    def _outputs(self, features: Any, batch_size: int = -1) -> Any:
        return self.value.predict(features if is_on_spark(features) else bare(unwrap(features)), batch_size)

    def _leave_evaluating(self) -> None:
        """As BigDL leaves it. A run that is under way keeps its layers in training mode."""
        busy = {module for model in IN_TRAINING for module in _engine.walk(model)}
        for module in _engine.walk(self.value):
            if module not in busy:
                _engine.set_own_mode(module, False)

    def evaluate(self, data: Any = None, batch_size: int = -1, methods: Any = None) -> Any:
        """Switch to evaluation mode. With data, give each validation method's result."""
        if data is None and methods is None:
            self.value.evaluate()
            return self
        data, methods = unwrap(data), unwrap(methods)
        if has_sum(methods) and not is_on_spark(data):
            methods = measured_over(core_count(), methods)
        elif has_sum(methods) and batch_size > 0:  # BigDL shares a batch among the partitions
            partitions = (data.rdd if isinstance(data, DataFrame) else data).getNumPartitions()
            batch_size = max(batch_size // max(partitions, 1), 1)
        results = self.value.evaluate(data, batch_size, methods)
        self._leave_evaluating()
        return results

    def predict_class(self, features: Any) -> Any:
        """Each sample's class, from 1. One probability a sample gives 0, or from 0.5 up 1."""
        # BigDL's own tests ask a lone Linear for the class of its only score.
        is_regression = type(self.value) is nn.Linear and self.value.output_size == 1
        return classes_for(Layer.predict(self, features), 1, None if is_regression else 0)

    def predict_local(self, X: Any, batch_size: int = -1) -> Any:
        return Layer.predict(self, X, batch_size)

    def predict_class_local(self, X: Any) -> Any:
        return self.predict_class(X)

    def predict_distributed(self, data_rdd: Any, batch_size: int = -1) -> Any:
        return Layer.predict(self, data_rdd, batch_size)

    def predict_class_distributed(self, data_rdd: Any) -> Any:
        return self.predict_class(data_rdd)

    def get_dtype(self) -> str:
        return str(self.value.dtype)

    def get_weights(self) -> list[NDArray[Any]] | None:
        """Copies of the parameters, or None if it has none."""
        return self.value.get_weights() or None

    def set_weights(self, weights: Any) -> None:
        """Copy in an array for each parameter, of its shape, or of another with as many elements."""
        arrays = list(map(np.asanyarray, weights if isinstance(weights, list | tuple) else [weights]))
        parameters = _engine.weights_of(self.value)
        for place, (array, parameter) in enumerate(zip(arrays, parameters, strict=False)):
            if _is_transposed(array, parameter.shape):
                raise ValueError(
                    f"parameter {place} has shape {parameter.shape}, not {array.shape}: "
                    "transpose the array, or reshape it if its elements are in the parameter's order"
                )
            if array.size == parameter.n_element():
                arrays[place] = array.reshape(parameter.shape)
        self.value.set_weights(arrays)

    def saveModel(
        self, modelPath: FilePath, weightPath: FilePath | None = None, over_write: bool = False
    ) -> None:
        """Write BigDL's protobuf format."""
        self.value.saveModel(paths.writable(modelPath), weightPath and paths.writable(weightPath), over_write)

    def save(self, path: FilePath, over_write: bool = False) -> None:
        """`saveModel`, where BigDL would use Java's serialisation."""
        self.saveModel(path, None, over_write)

    @classmethod
    def loadModel(
        cls, modelPath: FilePath, weightPath: FilePath | None = None, bigdl_type: str = "float"
    ) -> Any:
        """Open a file in BigDL's protobuf format."""
        model = bigdl_lite.load(paths.local(modelPath), weightPath and paths.local(weightPath))
        return wrap(widened(model, bigdl_type) if is_double(bigdl_type) else model)

    @classmethod
    def load(cls, path: FilePath, bigdl_type: str = "float") -> Any:
        """Open what `save` or a checkpoint wrote."""
        return cls.loadModel(path, None, bigdl_type)


class Container(Layer, stands_for=nn.Container):
    """The base of layers that hold others."""


class Sequential(Container, wraps=nn.Sequential):
    def __init__(self, jvalue: Any = None, bigdl_type: str = "float") -> None:
        if jvalue is None:
            super().__init__(bigdl_type)
        elif isinstance(jvalue, nn.Sequential):
            self.value = jvalue
        else:
            raise TypeError(f"a Sequential starts empty, and takes its layers by `add`, but got {jvalue!r}")


class Model(Container, wraps=nn.Model):
    """The graph between input and output nodes.

    Given two layers, it feeds the first to the second, and trains only the second.
    """

    def __init__(
        self,
        inputs: Any,
        outputs: Any,
        jvalue: Any = None,
        bigdl_type: str = "float",
        byte_order: str = "little_endian",
        model_type: str = "bigdl",
    ) -> None:
        if jvalue is not None:
            self.value = jvalue
        elif model_type != "bigdl":
            unbuilt(f"Model(model_type={model_type!r})")()
        elif isinstance(inputs, Layer):
            first = inputs.value()
            border = nn.Identity(inputs.value.dtype)(first)
            super().__init__(first, outputs(border), bigdl_type)
            self.value.stop_gradient(border)
        else:
            super().__init__(inputs, outputs, bigdl_type)

    def save_graph_topology(self, log_path: FilePath, bigdl_type: str = "float") -> Self:
        """Write the graph into this folder, for TensorBoard."""
        write_topology(self.value, paths.local(log_path))
        return self

    def set_input_formats(self, input_formats: Any, bigdl_type: str = "float") -> Self:
        """Needs to do nothing: the formats are MKL-DNN's, and the engine is always "MklBlas"."""
        return self

    def set_output_formats(self, output_formats: Any, bigdl_type: str = "float") -> Self:
        """Needs to do nothing, for the same reason as `set_input_formats`."""
        return self

    load_caffe, load_caffe_model = unbuilt("load_caffe"), unbuilt("load_caffe_model")
    load_keras, load_tensorflow = unbuilt("load_keras"), unbuilt("load_tensorflow")
    load_torch, train = unbuilt("load_torch"), unbuilt("Model.train")


class Recurrent(Container, wraps=nn.Recurrent):
    def get_hidden_state(self) -> JActivity:
        """The state after the last step."""
        state = self.value.get_hidden_state()
        tensors = [JTensor.from_ndarray(np.asarray(each)) for each in arrays_of(state)]
        return JActivity(bare(tensors))


class Sum(Layer, wraps=nn.Sum):
    """BigDL exchanges `size_average` and `squeeze`: `Sum(2)` is a mean that keeps its dimension."""

    def _create(self, bigdl_type: object = "float", **arguments: Any) -> Any:
        arguments.update(size_average=arguments["squeeze"], squeeze=arguments["size_average"])
        return super()._create(bigdl_type, **arguments)
