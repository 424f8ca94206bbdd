"""The base of all layers and containers, and the graph node that calling one gives."""

from __future__ import annotations

import itertools
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bigdl_lite import _core, _inference
from bigdl_lite._core import Tensor
from bigdl_lite._engine import calls, checks, derivation
from bigdl_lite._engine.copies import shallow
from bigdl_lite._engine.declarations import arguments_of, camel_case
from bigdl_lite._engine.initializers import Given
from bigdl_lite._engine.labels import label, locate, same_value, value_of
from bigdl_lite._engine.repeats import ChildCalls, PredictedCalls
from bigdl_lite._engine.state import (
    Declaration,
    ModuleState,
    buffer_names,
    children,
    parameters_of,
    settings,
    walk,
)
from bigdl_lite._engine.tables import Activity, describe, from_user, tensors_of
from bigdl_lite._engine.views import move_views
from bigdl_lite._engine.weights import (
    GradientsSetAside,
    layout,
    prepare_ties,
    regularize,
    trainable,
    trained,
    weights_of,
)
from bigdl_lite._inference.samples import is_from_spark
from bigdl_lite._inference.summary import Summary, summarize
from bigdl_lite._refusal import refusal
from bigdl_lite.nn.initialization import InitializationMethod, Zeros

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = ["Module"]


class Module(ModuleState):
    """A layer or a container. Call `forward` and `backward`; in a subclass, write `update_output`.

    Tensors in give Tensors out: the module's own buffers, which its next call reuses. Arrays or lists in give
    arrays out, which are the caller's. A list or tuple of arrays or Tensors is a table.
    """

    # What one of our layers tells the engine about itself.
    _keeps_output: ClassVar[bool] = False  # its written backward pass reads `output`
    _is_source: ClassVar[bool] = False  # a graph runs it without an input
    _ignores_values: ClassVar[bool] = False  # its output depends on the input's shape at most
    _takes_indices: ClassVar[bool] = False  # it looks rows up by its input's values
    _has_third_regularizer: ClassVar[bool] = False  # which `_regularizer_of` gives
    _lists_children: ClassVar[bool] = False  # `summary` has rows for its children, and none for it
    _joins_outputs: ClassVar[bool] = False  # `summary` has a row for it even so

    def __init_subclass__(cls) -> None:
        derivation.prepare_class(cls, Module)

    # ---- What a subclass writes ----

    def update_output(self, x: Activity, /) -> Activity:
        """Compute and return the output. Unless you write the next two, the gradients are derived from it."""
        raise NotImplementedError("it has no update_output")

    def update_grad_input(self, x: Activity, grad_output: Activity, /) -> Activity:
        """Compute and return the input's gradient."""
        return self._backward(x, grad_output, True, False)

    def acc_grad_parameters(self, x: Activity, grad_output: Activity, /) -> None:
        """Add to the parameters' gradients. Freezing, scales and regularisers are applied for you."""
        self._backward(x, grad_output, False, True)

    def _backward(self, x: Activity, grad_output: Activity, to_input: bool, to_weights: bool) -> Any:
        """Both of those at once. One of our layers writes this in their place if they would share work."""
        return derivation.derived_backward(self, grad_output, to_input, to_weights)

    # ---- What callers use ----

    def forward(self, input: Any) -> Any:
        """The output for this input."""
        return calls.forward(self, input)

    def backward(self, input: Any, grad_output: Any) -> Any:
        """The input's gradient, for the last `forward`. The parameters' gradients accumulate."""
        return calls.backward(self, input, grad_output)

    def __call__(self, x: Any = None) -> Node:
        """A graph node that feeds this layer from a node, or from a list of nodes."""
        purpose = f"calling {type(self).__name__} links it to graph nodes (`forward` runs it on data)"
        return Node(self, () if x is None else as_nodes(x, purpose))

    def predict(self, features: Any, batch_size: int = -1) -> Any:
        """The evaluation-mode output for an array of samples, a list of such, an RDD or a DataFrame."""
        return _predictor(features).predict(self, features, batch_size)

    def predict_class(self, features: Any, batch_size: int = -1) -> Any:
        """Each sample's highest-scoring class, counted from 1."""
        return _predictor(features).predict_class(self, features, batch_size)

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
        return _predictor(data).evaluate(self, data, batch_size, methods)

    def summary(self, example: Any) -> Summary:
        """A table of each layer's output shape, parameters and share of the time to predict this input."""
        return summarize(self, example)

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

    # ---- Parameters ----

    def parameter_tensors(self) -> tuple[list[Tensor], list[Tensor]]:
        """The live parameters and their gradients, each gradient once, as Scala's `parameters()`."""
        wholes = trained(parameters_of(walk(self)))
        pairs: list[Any] = [each for whole in wholes for each in [whole, *whole.sharers]]
        return [each.value for each in pairs], [each.gradient for each in pairs]

    def parameters(self) -> dict[str, dict[str, NDArray[Any]]]:
        """Copies by layer name: `{"fc": {"bias": ..., "gradBias": ...}}`.

        A copied layer has its original's automatic name, and gets "_2" after it here.
        """
        table: dict[str, dict[str, NDArray[Any]]] = {}
        for module in walk(self):
            names = [each for name in module._parameters for each in (name, f"grad_{name}")]
            if names := names + buffer_names(module, persistent=True):
                key, suffixes = module.name(), itertools.count(2)
                if key in table and settings(module).name is not None:
                    raise ValueError(f"two layers with parameters have the name {key!r}")
                while key in table:
                    key = f"{module.name()}_{next(suffixes)}"
                table[key] = {camel_case(name): np.array(getattr(module, name)) for name in names}
        return table

    def is_with_weights(self) -> bool:
        """Whether it has any parameter."""
        return bool(self._parameters) or any(module._parameters for module in walk(self))

    def get_weights(self) -> list[NDArray[Any]]:
        """Copies of the parameters, each layer's weight before its bias."""
        return [np.array(weight) for weight in weights_of(self)]

    def set_weights(self, weights: Sequence[ArrayLike | Tensor]) -> None:
        """Copy in arrays like those of `get_weights`. Their shapes may differ by dimensions of size 1."""
        parameters = weights_of(self)
        if len(weights) != len(parameters):  # tied ones may be listed once, as before the model was saved
            distinct = list({layout(each): each for each in parameters}.values())
            others = distinct, self.parameter_tensors()[0]
            parameters = next((each for each in others if len(each) == len(weights)), parameters)
        if len(weights) != len(parameters):
            raise ValueError(f"{label(self)} has {len(parameters)} parameters, but got {len(weights)} arrays")
        values = [
            Tensor(np.asanyarray(new), dtype=old.dtype) for new, old in zip(weights, parameters, strict=True)
        ]
        for index, (new, old) in enumerate(zip(values, parameters, strict=True)):
            if new.squeeze().shape != old.squeeze().shape:
                raise ValueError(f"{label(self)}: parameter {index} has shape {old.shape}, not {new.shape}")
        for new, old in zip(values, parameters, strict=True):
            old.copy(new)

    def zero_grad_parameters(self) -> None:
        """Zero the gradients, which otherwise accumulate."""
        for each in parameters_of(walk(self)):
            each.gradient.zero()

    def update_parameters(self, learning_rate: float) -> None:
        """parameter -= learning_rate * gradient, for all that aren't frozen."""
        for each in trainable(self):
            each.value.sub(learning_rate, each.whole_gradient())

    def reset(self) -> Self:
        """Draw the parameters anew, and zero their gradients."""
        _redraw(self, self._parameters)
        for child in children(self):
            child.reset()
        return self

    def set_init_method(
        self,
        weight_init_method: InitializationMethod | None = None,
        bias_init_method: InitializationMethod | None = None,
    ) -> Self:
        """Choose the initialisers (None keeps one), and redraw both weight and bias."""
        declared = self._parameters.items()
        methods = {name: bias_init_method if each.is_bias else weight_init_method for name, each in declared}
        return self._initialize_with(methods, weight_init_method, bias_init_method)

    def _initialize_with(self, methods: dict[str, InitializationMethod | None], *given: object) -> Self:
        for method in given:
            if method is not None and not isinstance(method, InitializationMethod):
                raise TypeError(f"expected an initialiser such as Xavier(), but got {method!r}")
        if not self._parameters:
            raise ValueError(f"{label(self)} has no parameters of its own to initialise")
        declarations = dict(self._parameters)
        for name, old in self._parameters.items():
            if (method := methods[name]) is not None and not isinstance(old.init_method, Given):
                declarations[name] = old._replace(init_method=method)
        _redraw(self, declarations)
        return self

    def set_seed(self, seed: int = 123) -> Self:
        """Seed the default generator with BigDL's stream. It redraws nothing."""
        _core.manual_seed(seed, "bigdl")
        return self

    # ---- Scales and regularisers ----

    def set_scale_w(self, scale: float) -> Self:
        """Multiply the weight gradients that `backward` adds, here and within."""
        _set_within(self, "scale_w", checks.number("scale", scale))
        return self

    def set_scale_b(self, scale: float) -> Self:
        """Multiply the bias gradients that `backward` adds, here and within."""
        _set_within(self, "scale_b", checks.number("scale", scale))
        return self

    def freeze(self, names: Sequence[str] | str | None = None) -> Self:
        """Stop training this module, or the layers within it that have these names."""
        _set_within(self, "frozen", True, names)
        return self

    def unfreeze(self, names: Sequence[str] | str | None = None) -> Self:
        """Undo `freeze`."""
        _set_within(self, "frozen", False, names)
        return self

    def freeze_statistics(self, names: Sequence[str] | str | None = None) -> Self:
        """Have batch normalisation, here or in the named layers, use and keep its running statistics."""
        _set_within(self, "holds_statistics", True, names)
        return self

    def unfreeze_statistics(self, names: Sequence[str] | str | None = None) -> Self:
        """Undo `freeze_statistics`."""
        _set_within(self, "holds_statistics", False, names)
        return self

    def setWRegularizer(self, wRegularizer: object) -> None:
        """Replace the weight's regulariser, in a layer that takes one."""
        _replace_regularizer(self, "wRegularizer", wRegularizer)

    def setBRegularizer(self, bRegularizer: object) -> None:
        """Replace the bias's regulariser, in a layer that takes one."""
        _replace_regularizer(self, "bRegularizer", bRegularizer)

    # ---- Modes, names and value ----

    def training(self, is_training: bool = True) -> Self:
        """Switch to training mode, or with False to evaluation mode."""
        for module in walk(self):
            module._training = bool(is_training)
        return self

    def is_training(self) -> bool:
        """Whether it is in training mode, as a new module is."""
        return bool(calls.runner_for(self)._training)

    def clear_state(self) -> Self:
        """Drop the output, the input gradient and all that `forward` kept for `backward`."""
        calls.forget_call(self, buffers=self._buffers)
        for child in children(self):
            child.clear_state()
        return self

    def set_name(self, name: str) -> Self:
        """Name it, for `parameters`, `freeze`, messages and files."""
        if not isinstance(name, str):
            raise TypeError(f"a name must be a string, not {name!r}")
        settings(self).name = name
        return self

    def name(self) -> str:
        """The given name, or else the class's with a serial number."""
        own = settings(self)
        return f"{type(self).__name__}{own.postfix}" if own.name is None else own.name

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, ModuleState):
            return NotImplemented
        return self is other or (type(self) is type(other) and same_value(value_of(self), value_of(other)))

    __hash__ = object.__hash__

    def __repr__(self) -> str:
        return label(self)

    def __getstate__(self) -> dict[str, Any]:
        """The model, and nothing of its last call."""
        prepare_ties(self)
        copied: Module = shallow(self)
        calls.forget_call(copied)
        if self._filled_buffers is not None:  # a user's layer that has run
            filled_by_calls = {
                name: kept for name, kept in self._buffers.items() if name not in self._filled_buffers
            }
            calls.forget_call(copied, buffers=filled_by_calls)
        return vars(copied)

    # ---- The hooks that _engine/calls.pyx calls for all that is rare ----

    _locate = locate
    _record, _call_parent = derivation.record, derivation.call_parent
    _move_views = move_views
    _regularize = regularize
    _require_exact_ids = _inference.require_exact_ids_for

    def _new_child_calls(self, predicts: bool) -> ChildCalls | PredictedCalls:
        return PredictedCalls(self) if predicts else ChildCalls(self)

    def _set_gradients_aside(self) -> GradientsSetAside:
        return GradientsSetAside(self)

    def _convert_input(self, value: Any) -> Activity:
        return from_user(value, self.dtype)

    def _convert_gradient(self, value: Any) -> Activity:
        return from_user(value, next(tensors_of(self.output), self).dtype)


derivation.prepare_base(Module)


def _redraw(module: ModuleState, declarations: dict[str, Declaration]) -> None:
    drawn = {name: getattr(module, name).clone() for name in declarations}
    for name, (method, variable_format, _) in declarations.items():
        (method or Zeros()).init(drawn[name], variable_format)
    module._parameters = declarations
    for each in parameters_of([module]):
        each.value.copy(drawn[each.name])
        if each.gradient.numpy().any():  # zeros cost no memory until they are written
            each.gradient.zero()


def _set_within(model: Module, setting: str, value: object, names: Sequence[str] | str | None = None) -> None:
    roots = [model]
    if names:
        wanted = [names] if isinstance(names, str) else list(names)
        roots = [module for module in walk(model) if module.name() in wanted]
        if missing := set(wanted) - {module.name() for module in roots}:
            raise ValueError(f"{label(model)} has no layer named {min(missing)!r}")
    for root in roots:
        for module in walk(root):
            setattr(settings(module), setting, value)


def _replace_regularizer(module: ModuleState, attribute: str, regularizer: object) -> None:
    takes_any = module._parameters and not arguments_of(type(module))  # a declared layer lists those it takes
    if attribute not in vars(module) and not takes_any:
        raise ValueError(f"{label(module)} takes no {attribute}")
    setattr(module, attribute, checks.regularizer(attribute, regularizer))


def _predictor(data: object) -> Any:
    if is_from_spark(data):
        from bigdl_lite import spark

        return spark
    return _inference


class Node:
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
