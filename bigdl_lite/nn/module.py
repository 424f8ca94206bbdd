"""The base of all layers and containers, and the graph node that calling one gives."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, overload

import bigdl_lite
from bigdl_lite import _core
from bigdl_lite._core import Pass, is_native
from bigdl_lite._refusal import refusal
from bigdl_lite.nn import _inference, _summary
from bigdl_lite.nn._activity import Activity, describe, from_user, tensors_of
from bigdl_lite.nn._controls import Controls
from bigdl_lite.nn._copies import Replicated
from bigdl_lite.nn._errors import converted, locate
from bigdl_lite.nn._repeats import ChildCalls
from bigdl_lite.nn._replicas import forget_redirection
from bigdl_lite.nn._samples import is_from_spark
from bigdl_lite.nn._value import label

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = ["Module"]

_FORMULAS = ("forward", "update_output", "update_grad_input", "acc_grad_parameters")


class Module(Controls):
    """A layer or a container. Call `forward` and `backward`; in a subclass, write the three Scala methods.

    Tensors in give Tensors out: the module's own buffers, which its next call reuses. Arrays or lists in give
    arrays out, which are the caller's. A list or tuple of arrays or Tensors is a table.
    """

    _is_ours: ClassVar[bool] = False  # whether we wrote all its formulas, and so know what they touch
    _keeps_output: ClassVar[bool] = False  # whether one of ours reads `output` in backward
    _lists_children: ClassVar[bool] = False  # whether `summary` has rows for its children, and none for it
    _joins_outputs: ClassVar[bool] = False  # whether it has one for it even so
    _is_source: ClassVar[bool] = False  # whether a graph runs it without an input
    _ignores_values: ClassVar[bool] = False  # whether its output depends on the input's shape at most
    _takes_indices: ClassVar[bool] = False  # whether it looks rows up by its input's values
    _is_redirected = False  # whether backward must choose among several calls
    _replicas: dict[object, Module] | None = None  # by place, in one that runs other layers

    def __init_subclass__(cls) -> None:
        writers = (str(getattr(getattr(cls, name), "__module__", "")) for name in _FORMULAS)
        cls._is_ours = all(writer.startswith("bigdl_lite.nn.") for writer in writers)

    # ---- What a subclass writes ----

    def update_output(self, x: Activity, /) -> Activity:
        """Compute and return the output, usually in `self.output`."""
        raise NotImplementedError("it has no update_output")

    def update_grad_input(self, x: Activity, grad_output: Activity, /) -> Activity:
        """Compute and return the input's gradient, usually in `self.grad_input`."""
        raise NotImplementedError("it has no backward pass")

    def acc_grad_parameters(self, x: Activity, grad_output: Activity, /) -> None:
        """Add to the parameters' gradients, times `scale_w` or `scale_b`."""

    # ---- What callers use ----

    def forward(self, input: Any) -> Any:
        """The output for this input."""
        return _core.forward(self, input)

    def backward(self, input: Any, grad_output: Any) -> Any:
        """The input's gradient, for the last `forward`. The parameters' gradients accumulate."""
        return _core.backward(self, input, grad_output)

    def __call__(self, x: Any = None) -> Node:
        """A graph node that feeds this layer from a node, or from a list of nodes."""
        purpose = f"calling {type(self).__name__} links it to graph nodes (`forward` runs it on data)"
        return Node(self, () if x is None else as_nodes(x, purpose))

    def predict(self, features: Any, batch_size: int = -1) -> Any:
        """The evaluation-mode output for an array of samples, a list of such, an RDD or a DataFrame."""
        return _engine(features).predict(self, features, batch_size)

    def predict_class(self, features: Any, batch_size: int = -1) -> Any:
        """Each sample's highest-scoring class, counted from 1."""
        return _engine(features).predict_class(self, features, batch_size)

    def predict_local(self, X: Any, batch_size: int = -1) -> Any:
        """`predict`, under the name that BigDL has for arrays."""
        return self.predict(X, batch_size)

    def predict_class_local(self, X: Any) -> Any:
        """`predict_class`, under the name that BigDL has for arrays."""
        return self.predict_class(X)

    @overload
    def evaluate(self) -> Self: ...
    @overload
    def evaluate(self, data: Any, batch_size: int, methods: Any) -> list[Any]: ...
    def evaluate(self, data: Any = None, batch_size: int = -1, methods: Any = None) -> Any:
        """Without arguments, switch to evaluation mode. With `(X, Y)`, give each method's result."""
        if data is None and methods is None:
            return self.training(False)
        return _engine(data).evaluate(self, data, batch_size, methods)

    def summary(self, example: Any) -> _summary.Summary:
        """A table of each layer's output shape, parameters and share of the time to predict this input."""
        return _summary.summarize(self, example)

    def saveModel(
        self,
        modelPath: str | os.PathLike[str],
        weightPath: str | os.PathLike[str] | None = None,
        over_write: bool = False,
    ) -> None:
        """Write a model file that BigDL and `bigdl_lite.load` open, with the weights apart if asked."""
        from bigdl_lite.formats import _bigdl

        _bigdl.save(self, modelPath, weightPath, over_write)

    quantize, predict_image = map(refusal, ("quantize", "predict_image"))
    save_caffe, save_tensorflow = map(refusal, ("save_caffe", "save_tensorflow"))

    # ---- The way through a module, and what it calls: see _parts/modules.pxi ----

    _forward, _backward = _core.forward_within, _core.backward_within
    _locate, _forget_redirection = locate, forget_redirection

    def _converted_input(self, value: Any) -> Activity:
        return converted(self, self._checked_input, value)

    def _checked_input(self, value: Any) -> Activity:
        x = self._convert_input(value)
        if self._replicas is not None or not self._is_ours:  # a lone table checks its own indices
            _inference.require_exact_ids_for(self, x)
        return x

    def _converted_gradient(self, value: Any) -> Activity:
        dtype = next(tensors_of(self.output), self).dtype
        return converted(self, lambda given: from_user(given, dtype), value)

    def _users_output(self, x: Activity, now: Pass) -> Activity:
        with Pass(()) as inner:
            inner.child_calls = None if now.predicts else ChildCalls()
            return _require_native("update_output", self.update_output(x))

    def _users_gradient(
        self, x: Activity, grad_output: Activity, to_input: bool, to_weights: bool
    ) -> Activity:
        with Pass(()):
            return _require_native(
                "update_grad_input", Module._differentiate(self, x, grad_output, to_input, to_weights)
            )

    def _compose(self, x: Activity) -> Activity:
        """`update_output` of one that runs other layers."""
        raise NotImplementedError("it has no update_output")

    def _differentiate(self, x: Activity, grad_output: Activity, to_input: bool, to_weights: bool) -> Any:
        """The halves of `backward`. One of our layers may do them together."""
        if to_input:
            self.grad_input = self.update_grad_input(x, grad_output)
        if to_weights:
            self.acc_grad_parameters(x, grad_output)
        return self.grad_input

    def _convert_input(self, value: Any) -> Activity:
        return from_user(value, self.dtype)


def _engine(data: object) -> Any:
    return bigdl_lite.spark if is_from_spark(data) else _inference


def _require_native(method: str, result: Activity) -> Activity:
    if not is_native(result):
        raise TypeError(f"{method} must return a Tensor or a table, not {describe(result)}")
    return result


class Node(Replicated):
    """A `module` and the nodes that feed it, its `inputs`. Calling a layer on nodes makes one."""

    def __init__(self, module: Module, inputs: Sequence[Node] = ()) -> None:
        self.module = module
        self.inputs = tuple(inputs)

    def element(self) -> Module:
        """The node's module."""
        return self.module

    def remove_pre_edges(self) -> None:
        """Cut it from the nodes that feed it, to be a new Model's input. Older Models stay whole."""
        self.inputs = ()

    def remove_next_edges(self) -> None:
        """Needs to do nothing: a Model leaves out whatever follows its outputs."""

    def __repr__(self) -> str:
        return f"Node({label(self.module)})"


def as_nodes(value: object, purpose: str) -> list[Node]:
    nodes: list[Any] = list(value) if isinstance(value, list | tuple) else [value]
    for node in nodes:
        if not isinstance(node, Node):
            raise TypeError(f"{purpose}, but got {describe(node)}")
    return nodes
