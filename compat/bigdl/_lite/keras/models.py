"""What Keras-style models are made of. training.py has what they do."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from bigdl._lite import paths
from bigdl._lite.helpers import to_list
from bigdl._lite.keras.base import KerasLayer, KerasNode, Shapes, listed, mark
from bigdl._lite.keras.summary import summary_of
from bigdl._lite.layers import Container, bare
from bigdl._lite.paths import FilePath
from bigdl._lite.precision import widened
from bigdl._lite.topology import write_topology
from bigdl._lite.wrapping import unwrap, wrap
from bigdl_lite import _engine, nn

if TYPE_CHECKING:
    from typing_extensions import Self


class KerasNet(KerasLayer, Container):
    """The base of Sequential and Model."""

    _kinds: ClassVar[dict[type, type[KerasNet]]]  # this API's two classes, by those that they hold
    _kind: ClassVar[str | None] = None  # in its mark, if that is not its class's name
    _is_placed = False  # within another model

    def _placed(self, shapes: Shapes) -> tuple[nn.Module, Shapes]:
        placed, self._is_placed = super()._placed(shapes), True
        return placed

    def _marked(self, module: nn.Module, name: str | None, shapes: Shapes) -> nn.Module:
        return mark(widened(module, self.bigdl_type), self._kind or type(module).__name__, name, shapes)

    @classmethod
    def from_jvalue(cls, jvalue: Any, bigdl_type: str = "float") -> Any:
        """A Sequential or a Model of bigdl_lite, as one of this API."""
        if type(jvalue) not in cls._kinds:
            raise ValueError(f"expected a Sequential or a Model, but this is a {type(jvalue).__name__}")
        return cls._kinds[type(jvalue)]._around(jvalue)

    @classmethod
    def loadModel(
        cls, modelPath: FilePath, weightPath: FilePath | None = None, bigdl_type: str = "float"
    ) -> Any:
        """Open a Sequential or a Model. It needs a `compile` before it trains."""
        return cls.from_jvalue(super().loadModel(modelPath, weightPath, bigdl_type).value)

    def _layer(self, module: nn.Module) -> Any:
        origin = _engine.settings(module).keras
        if origin is None:
            return wrap(module)
        is_model = origin.kind in ("Sequential", "Model", _engine.OLD_KERAS_MODEL)
        return self.from_jvalue(module) if is_model else KerasLayer._around(module)

    @property
    def layers(self) -> list[Any]:
        return list(map(self._layer, self.value.modules))

    def flattened_layers(self, include_container: bool = False) -> list[Any]:
        """A model among the layers gives way to its own, or with `include_container` follows them."""
        found: list[Any] = []
        for layer in self.layers:
            is_model = isinstance(layer, KerasNet)
            if is_model:
                found += layer.flattened_layers(include_container)
            if include_container or not is_model:
                found.append(layer)
        return found

    def get_layer(self, name: str) -> Any:
        found = [module for module in dict.fromkeys(self.value.modules) if module.name() == name]
        if len(found) != 1:
            raise ValueError(f"{self.name()} has {len(found)} layers named {name!r}")
        return self._layer(found[0])

    def set_evaluate_status(self) -> Self:
        self.value.evaluate()
        return self

    def to_model(self) -> Any:
        """A graph of the same layers."""
        return self

    def summary(self, line_length: int = 120, positions: Sequence[float] = (0.33, 0.55, 0.67, 1.0)) -> str:
        """Print each layer's output shape, parameters and sources, in columns that end at these shares."""
        print(text := summary_of(self.to_model().value, self.get_input_shape(), line_length, positions))
        return text


class Stack(KerasNet):
    """Layers in a row. The first needs an `input_shape`."""

    def __init__(self, jvalue: Any = None, name: str | None = None, bigdl_type: str = "float") -> None:
        if jvalue is not None and not isinstance(jvalue, nn.Sequential):
            raise TypeError(
                f"a Sequential starts empty, and takes its layers by `add`, but got {jvalue!r:.60}"
            )
        self._announce(self._family)
        self.bigdl_type = bigdl_type
        self.value = self._marked(nn.Sequential(), name, None) if jvalue is None else jvalue

    def is_built(self) -> bool:
        return bool(self.value.modules)

    def add(self, model: KerasLayer) -> Self:
        if self._is_placed or model is self:
            raise ValueError(
                f"{self.name()} is a part of a model, which relies on its shape: it takes no more layers"
            )
        if not isinstance(model, KerasLayer):
            raise TypeError(
                f"a Keras-style Sequential holds Keras-style layers, not {type(model).__name__}: "
                "KerasLayerWrapper makes one of a Torch-style layer"
            )
        first = (self if self.is_built() else model).get_input_shape()
        module, output = model._placed(self.get_output_shape() if self.is_built() else first)
        self._marked(self.value.add(module), self.name(), first)
        self._output_shape = output
        return self

    def to_model(self) -> Any:
        shapes = self.get_input_shape()
        last = first = [mark(nn.Identity(), "Input", None, each)() for each in to_list(shapes)]
        for module in self.value.modules:
            last = [module(last)]
        return self.from_jvalue(self._marked(nn.Model(first, last), None, shapes))


class Graph(KerasNet):
    """The graph between input and output nodes, each given as one node or a list."""

    def __init__(
        self, input: Any, output: Any, jvalue: Any = None, name: str | None = None, bigdl_type: str = "float"
    ) -> None:
        self._announce(self._family)
        self.bigdl_type = bigdl_type
        if jvalue is not None:
            self.value = jvalue
            return
        first, last = listed(input), listed(output)
        for node in first + last:
            if not isinstance(node, KerasNode):
                raise TypeError(
                    f"a Model's ends are Keras-style nodes, such as an Input, not {type(node).__name__}"
                )
        graph = nn.Model(unwrap(first), unwrap(last))
        self.value = self._marked(graph, name, bare([node.shape for node in first]))
        self._output_shape = bare([node.shape for node in last])

    def new_graph(self, outputs: Sequence[str] | str) -> Any:
        """The part that ends at the layers with these names. It shares them."""
        part = self.value.new_graph(outputs)
        origins = [_engine.settings(node.module).keras for node in part.inputs]
        shapes = bare([each.input_shape for each in origins if each]) if all(origins) else None
        return self.from_jvalue(self._marked(part, None, shapes))

    def save_graph_topology(self, log_path: FilePath, backward: bool = False) -> Self:
        """Write the graph into this folder, for TensorBoard. There is no other graph for `backward`."""
        write_topology(self.value, paths.local(log_path))
        return self
