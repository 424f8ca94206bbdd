"""Derives a formula's gradients: a tape notes the ops that it calls, and then goes back through them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from bigdl_lite import _core
from bigdl_lite._core import Generator, Layout, Tensor
from bigdl_lite._engine.gradients import Gradients
from bigdl_lite._engine.state import ModuleState, buffer_names, parameters_of, walk
from bigdl_lite._engine.steps import ChildStep, CriterionStep, OpStep, Step, or_zeros, rules_and_values
from bigdl_lite._engine.tables import Activity, map_tensors, tensors_of
from bigdl_lite._ops import ENTRIES

_LEAVES = (
    "takes values into Python or NumPy by {}, and no gradient comes back from there. Keep them in Tensors, "
    "as F.sum(x) and the rest of bigdl_lite.functional do; or take them from F.stop_gradient(x), if they "
    "are meant as constants"
)
_READS_INSIDE = "reads the `output` of a layer within a child. Call that layer's forward yourself"
_WRITES_WEIGHT = (
    "computes a parameter, so the gradient would end there. Compute into a new Tensor, "
    "or from F.stop_gradient(...), if it should end there"
)


class Tape:
    """One forward call of a layer or a criterion that writes no backward pass.

    A storage is *live* if its values depend on the input or on a parameter. The tape notes only
    the ops that touch a live storage.
    """

    allocated = None  # it needn't hear of new storage

    def __init__(self, modules: Iterable[ModuleState] = (), takes_criteria: bool = False) -> None:
        self.takes_criteria = takes_criteria
        self.reached: set[ModuleState] = set()  # those whose parameters got a gradient in the last backward
        self._steps: list[Step] = []
        self._live: set[int] = set()
        self._weights: set[int] = set()
        self._parameters: dict[int, tuple[Tensor, Layout]] = {}  # by id, each with where it lay at the call
        self._persistent: set[int] = set()
        self._rewritten: set[int] = set()  # the weights and persistent buffers that the formula changes
        self._savers: dict[int, list[tuple[Step, Any]]] = defaultdict(list)  # by the saved value's storage
        self._inside_children: set[int] = set()
        self._lent: list[tuple[Tensor, Tensor]] = []  # memory that NumPy may write to, and its values then
        self._first_leak: tuple[int, str] | None = None  # the number of steps before it, and its description
        self._fault: str | None = None
        for module in modules:
            for name in module._parameters:
                self.watch(getattr(module, name))
            for name in buffer_names(module, persistent=True):
                if isinstance(buffer := getattr(module, name), Tensor):
                    self._persistent.add(buffer._layout.storage)

    def watch(self, parameter: Tensor) -> None:
        if storage := parameter._layout.storage:
            self._parameters[id(parameter)] = parameter, parameter._layout
            self._weights.add(storage)
            self._live.add(storage)

    def record(self, formula: Callable[[Activity], Any], x: Activity) -> Any:
        """Run the formula on x, whose entries it sees apart even if they share memory."""
        x = map_tensors(_core.separate_view, x)
        self._inputs = map_tensors(lambda tensor: tensor._layout, x)
        self._live.update(view.storage for view in _flat(self._inputs) if _has_gradient(view))
        outer = _core._set_recorder(self)
        try:
            output = formula(x)
        finally:
            _core._set_recorder(outer)
        if _core.is_native(output):
            self._finish(output)
        return output

    def _finish(self, output: Activity) -> None:
        self._outputs = [tensor._layout for tensor in tensors_of(output)]
        self._note_reads(self._outputs)
        for storage in self._rewritten:  # a later place of this layer will change them again
            self._keep_saved(storage)
        if self._first_leak is not None and self._fault is None and self._depends_on_leak():
            self._fault = self._first_leak[1]
        self._savers.clear()
        self._lent.clear()

    # ---- What the core reports ----

    def called(
        self, name: str, outputs: list[Tensor], inputs: list[Tensor], scalars: list[float], generator: Any
    ) -> Generator | None:
        """Before each op."""
        live = self._live
        read, written = [each._layout for each in inputs], [each._layout for each in outputs]
        if self._inside_children:
            self._note_reads(read)
        rules, values = rules_and_values(name, tuple([view.storage in live for view in read]))
        step, operands, target = None, outputs + inputs, written[0].storage

        if target in self._weights:
            if any(read[place].storage in live - {target} for rule in rules for place in rule.inputs):
                self._fault = _WRITES_WEIGHT
        elif ENTRIES[name].rules is None and any(view.storage in live for view in read):
            self._leak(_LEAVES.format(name))
        elif target in live or (rules and _has_gradient(written[0])):
            self._steps.append(step := OpStep(name, rules, written, read, scalars))
            step.is_first_write = target not in live and len(written) == 1
            live.update(view.storage for view in written if view.storage)
            self._save(
                step, [(operand, operands[place]) for operand, place in values if place >= len(outputs)]
            )

        for view, output in zip(written, outputs, strict=True):
            if view.storage in self._savers:
                self._keep_saved(view.storage, output)
            if view.storage in self._weights or view.storage in self._persistent:
                self._rewritten.add(view.storage)
        if step is not None:
            self._save(
                step, [(operand, operands[place]) for operand, place in values if place < len(outputs)]
            )
        return generator  # type: ignore[no-any-return]

    def escaped(self, tensor: Tensor, how: str) -> None:
        """Its values go to Python."""
        self._note_reads([view := tensor._layout])
        if view.storage in self._live and how != "equal()":
            self._leak(_LEAVES.format(how))
            if how == "numpy()":
                self._lent.append((tensor[...], self._unrecorded(tensor.clone)))

    def detached(self, tensor: Tensor) -> None:
        self._live.discard(tensor._layout.storage)

    # ---- Children and criteria, which have backward passes of their own ----

    def call_child(self, call: Any, run: Callable[[], Activity], x: Activity) -> Activity:
        child = call.module
        weights = {each.value._layout.storage for each in parameters_of(call.within)}
        if weights & self._live - self._weights:
            self._fault = _WRITES_WEIGHT
        self._note_reads([tensor._layout for tensor in tensors_of(x)])
        output = child.output = self._unrecorded(lambda: self._own_output(run(), x))

        reads_output = child._keeps_output or child._last_call.input is not None
        held = [_core._whole_storage(tensor) for tensor in tensors_of(output)] if reads_output else []
        self._add(ChildStep(call, x, output, held))
        for layer in call.within[1:]:
            self._inside_children.update(tensor._layout.storage for tensor in tensors_of(layer.output))
        return output

    def _own_output(self, output: Activity, x: Activity) -> Activity:
        """A view of the input, as Reshape gives, becomes a copy: the tape could not tell the two apart."""

        def own(tensor: Tensor) -> Tensor:
            view = tensor._layout
            is_shared = view.storage in self._live or view.repeats or _core.overlap(tensor, x)
            return tensor.clone() if is_shared else tensor

        return map_tensors(own, output)

    def mark_as_parent_class(self) -> None:
        """The last child stood for `super()`."""
        self._steps[-1].is_parent_class = True  # type: ignore[attr-defined]

    def call_criterion(self, criterion: Any, x: Activity, target: Activity) -> Tensor | float:
        """The criterion's loss: a Tensor in another criterion's formula, and a number in a layer's."""
        if not self.takes_criteria or not _core.is_native(target):
            for tensor in tensors_of(x):
                self.escaped(tensor, f"{type(criterion).__name__}.forward")
            return float(self._unrecorded(lambda: criterion.forward(x, target)))
        if any(tensor._layout.storage in self._live for tensor in tensors_of(target)):
            self._fault = "gives a criterion a target that depends on the input: pass F.stop_gradient(target)"
        self._note_reads([tensor._layout for tensor in tensors_of(x)])
        target = self._unrecorded(lambda: map_tensors(Tensor.clone, target))
        loss = _core.filled(self._unrecorded(lambda: criterion.forward(x, target)), next(tensors_of(x)).dtype)
        self._add(CriterionStep(criterion, x, target, loss))
        return loss

    def _add(self, step: Step) -> None:
        self._steps.append(step)
        self._live.update(view.storage for view in step.outputs if _has_gradient(view))
        self._save(step, list(step.saved.items()))

    def _unrecorded(self, work: Callable[[], Any]) -> Any:
        recorder = _core._set_recorder(None)
        try:
            return work()
        finally:
            _core._set_recorder(recorder)

    # ---- Saved values ----

    def _save(self, step: Step, values: list[tuple[Any, Tensor]]) -> None:
        for key, value in values:
            step.saved[key] = value
            self._savers[value._layout.storage].append((step, key))

    def _keep_saved(self, storage: int, overwritten: Tensor | None = None) -> None:
        """Copy the saved values that an op is about to overwrite, or else all those in the storage."""
        untouched, copies = [], dict[Any, Tensor]()
        for step, key in self._savers.pop(storage, ()):
            value = step.saved[key]
            if overwritten is None or _core.overlap(value, overwritten):
                if (place := (value._memory[1], value.shape, value.stride())) not in copies:
                    copies[place] = self._unrecorded(value.clone)
                step.saved[key] = copies[place]
            else:
                untouched.append((step, key))
        if untouched:
            self._savers[storage] = untouched

    def move_saved(self, moved: Callable[[Tensor], Tensor]) -> None:
        for step in self._steps:
            step.saved.update({key: moved(value) for key, value in step.saved.items()})

    def child_calls(self) -> list[Any]:
        return [step.call for step in self._steps if isinstance(step, ChildStep)]

    # ---- Values that leave the tape ----

    def _leak(self, description: str) -> None:
        self._first_leak = self._first_leak or (len(self._steps), description)

    def _note_reads(self, views: list[Layout]) -> None:
        for view in views:
            if view.storage and view.storage in self._inside_children and view.storage not in self._live:
                self._leak(_READS_INSIDE)

    def _depends_on_leak(self) -> bool:
        """A value that is only logged or checked does no harm: the output needs nothing that follows it."""
        assert self._first_leak is not None
        needed = {view.storage for view in self._outputs if _has_gradient(view)}
        if not needed <= self._live or not all(_core.same_values(*pair) for pair in self._lent):
            return True
        for step in reversed(self._steps[self._first_leak[0] :]):
            if any(view.storage in needed for view in step.outputs):
                if not getattr(step, "is_parent_class", False):
                    return True
                needed.update(view.storage for view in step.inputs)
                if not needed - {0} <= self._live:
                    return True
        return False

    # ---- The way back ----

    def backward(self, grad_output: Activity, to_input: bool, trained: ModuleState | None) -> Any:
        """Gives the input's gradient, if asked, and adds to those of the parameters within `trained`."""
        if self._fault is not None:
            raise RuntimeError(
                f"its gradient can't be derived, since its update_output {self._fault}. "
                "Or else write its update_grad_input"
            )
        layers = [] if trained is None else list(walk(trained))
        parameters = [
            (layer, each)
            for layer in layers
            for each in parameters_of([layer])
            if each.scale and id(each.value) in self._parameters
        ]
        weights = [self._parameters[id(each.value)][1] for _, each in parameters]
        self.reached.clear()
        wanted = self._depending_on(weights, to_input, trained is not None)

        gradients = Gradients(self._views_by_storage(weights))
        for view, gradient in zip(self._outputs, tensors_of(grad_output), strict=True):
            if view.storage in wanted:
                gradients.add(view, gradient)
        for step in reversed(self._steps):
            step.backward(gradients, wanted, trained is not None)

        for (layer, each), view in zip(parameters, weights, strict=True):
            if (gradient := gradients.take(view)) is not None:
                each.gradient.add(each.scale, gradient)
                self.reached.add(layer)
        if to_input:
            return _map_views(lambda view: or_zeros(gradients.take(view), view).contiguous(), self._inputs)
        return None

    def _depending_on(self, weights: list[Layout], to_input: bool, to_weights: bool) -> set[int]:
        """The storages whose gradients lead to one that is asked for."""
        wanted = {view.storage for view in weights} & self._live
        if to_input and wanted == self._weights and (to_weights or not self.child_calls()):
            return self._live
        if to_input:
            wanted.update(view.storage for view in _flat(self._inputs) if _has_gradient(view))
        for step in self._steps:
            if any(view.storage in wanted for view in step.inputs) or (
                to_weights and isinstance(step, ChildStep)
            ):
                wanted.update(view.storage for view in step.outputs)
        return wanted & self._live

    def _views_by_storage(self, weights: list[Layout]) -> Callable[[int], list[Layout]]:
        found: dict[int, list[Layout]] = defaultdict(list)

        def views_of(storage: int) -> list[Layout]:
            if not found:
                used = (view for step in self._steps for view in (*step.inputs, *step.outputs))
                for view in (*used, *weights, *_flat(self._inputs), *self._outputs):
                    found[view.storage].append(view)
            return found[storage]

        return views_of


def _has_gradient(view: Layout) -> bool:
    return view.storage != 0 and view.dtype.kind == "f"


def _flat(views: Any) -> list[Layout]:
    return [views] if isinstance(views, Layout) else [view for part in views for view in _flat(part)]


def _map_views(function: Callable[[Layout], Tensor], views: Any) -> Activity:
    return function(views) if isinstance(views, Layout) else [_map_views(function, part) for part in views]


def recording_tape() -> Tape | None:
    """The tape that this thread's ops go to."""
    recorder = _core._get_recorder()
    return recorder if isinstance(recorder, Tape) else None
