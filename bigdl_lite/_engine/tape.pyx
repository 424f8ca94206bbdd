# cython: language_level=3, auto_pickle=False
"""Derives a formula's gradients: a tape notes the ops that it calls, and then goes back through them.

It is compiled, since on small tensors Python would take longer than the arithmetic.
"""

cimport cython

from bigdl_lite._core cimport is_borrowed, is_native, same_values

from bigdl_lite import _ops
from bigdl_lite._core import (
    Tensor, _get_recorder, _set_recorder, _whole_storage, empty, empty_like, filled, overlap, separate_view,
)
from bigdl_lite._engine import calls
from bigdl_lite._engine.state import walk

include "gradients.pxi"
include "steps.pxi"

LEAVES = (
    "takes values into Python or NumPy by {}, and no gradient comes back from there. Keep them in Tensors, "
    "as F.sum(x) and the rest of bigdl_lite.functional do; or take them from F.stop_gradient(x), if they "
    "are meant as constants"
)
READS_INSIDE = "reads the `output` of a layer within a child. Call that layer's forward yourself"
WRITES_WEIGHT = (
    "computes a parameter, so the gradient would end there. Compute into a new Tensor, "
    "or from F.stop_gradient(...), if it should end there"
)
LIVE_TARGET = "gives a criterion a target that depends on the input: pass F.stop_gradient(target)"


@cython.final
cdef class Tape:
    """One forward call of a layer or a criterion that writes no backward pass.

    A storage is *live* if its values depend on the input or on a parameter. The tape notes only the ops that
    touch a live storage. Its sets hold storages by their serial numbers.
    """

    cdef readonly object allocated  # None, since it needn't hear of new storage
    cdef readonly set reached  # the layers whose parameters got a gradient in the last backward
    cdef bint takes_criteria
    cdef list steps, inputs, outputs
    cdef object input_nesting
    cdef set live, weights, persistent
    cdef set rewritten  # the weights and persistent buffers that the formula changes
    cdef set inside_children  # the outputs of layers within a child
    cdef dict parameters  # by id: each, and where it lay at the call
    cdef dict savers  # by storage: the steps that have saved a view of it, each with its key for that
    cdef dict views  # by storage: all its views on the tape, once some gradient needs them
    cdef list lent  # memory that NumPy may write to, and its values then
    cdef tuple first_leak  # the number of steps before it, and its description
    cdef str fault

    def __init__(self, modules=(), bint takes_criteria=False):
        self.takes_criteria = takes_criteria
        self.steps, self.lent, self.parameters, self.savers = [], [], {}, {}
        self.live, self.weights, self.persistent = set(), set(), set()
        self.rewritten, self.inside_children, self.reached = set(), set(), set()
        for module in modules:
            for name in <dict?>module._parameters:
                self.watch(getattr(module, name))
            for name, is_persistent in (<dict?>module._buffers).items():
                if is_persistent and isinstance(buffer := getattr(module, name), Tensor):
                    self.persistent.add(buffer._layout.storage)

    cpdef watch(self, parameter):
        view = parameter._layout
        if storage := view.storage:
            self.parameters[id(parameter)] = parameter, view
            self.weights.add(storage)
            self.live.add(storage)

    def record(self, formula, x):
        """Run the formula on x, whose entries it sees apart even if they share memory."""
        cdef list entries = [separate_view(tensor) for tensor in flat(x)]
        self.input_nesting, self.inputs = nesting_of(x), layouts_of(entries)
        self.live.update(with_gradients(self.inputs))
        outer = _set_recorder(self)
        try:
            output = formula(nested(self.input_nesting, iter(entries)))
        finally:
            _set_recorder(outer)
        if is_native(output):
            self.finish(output)
        return output

    cdef finish(self, output):
        self.outputs = layouts_of(output)
        self.note_reads(self.outputs)
        for storage in self.rewritten:  # a later place of this layer will change them again
            self.keep_saved(storage, None)
        if self.first_leak is not None and self.fault is None and self.depends_on_leak():
            self.fault = self.first_leak[1]
        self.savers.clear()
        self.lent.clear()

    # ---- What the core reports ----

    def called(self, str name, list outputs, list inputs, list scalars, generator):
        """Before each op."""
        cdef list read = [each._layout for each in inputs], written = [each._layout for each in outputs]
        cdef int place, live_inputs = 0
        self.note_reads(read)
        for place in range(len(read)):
            live_inputs |= (read[place].storage in self.live) << place
        cdef Recipe recipe = recipe_for(name, live_inputs)
        cdef OpStep step = None
        target = written[0].storage

        if target in self.weights:
            sources = {read[each].storage for places, *_ in recipe.rules for each in places}
            if sources & self.live - {target}:
                self.fault = WRITES_WEIGHT
        elif recipe.is_final and live_inputs:
            self.leak(LEAVES.format(name))
        elif target in self.live or (recipe.rules and has_gradient(written[0])):
            step = self.add_op(recipe, written, read, scalars)
            for place in recipe.saved_inputs:
                self.save(step, place, inputs[place - len(outputs)])

        for place in range(len(outputs)):
            self.before_writing(written[place].storage, outputs[place])
        if step is not None:
            for place in recipe.saved_outputs:
                self.save(step, place, outputs[place])
        return generator

    cdef OpStep add_op(self, Recipe recipe, list written, list read, list scalars):
        cdef OpStep step = OpStep.__new__(OpStep)
        step.recipe, step.outputs, step.inputs, step.scalars, step.saved = recipe, written, read, scalars, {}
        step.is_first_write = len(written) == 1 and written[0].storage not in self.live
        self.steps.append(step)
        for view in written:
            if storage := view.storage:
                self.live.add(storage)
        return step

    cdef before_writing(self, storage, output):
        if storage in self.savers:
            self.keep_saved(storage, output)
        if storage in self.weights or storage in self.persistent:
            self.rewritten.add(storage)

    cpdef escaped(self, tensor, str how):
        """The tensor's values go to Python."""
        view = tensor._layout
        self.note_reads([view])
        if how == "numpy()":
            self.keep_saved(view.storage, None)
        if view.storage in self.live and how != "equal()":
            self.leak(LEAVES.format(how))
            if how == "numpy()":
                self.lent.append((tensor[...], unrecorded(tensor.clone)))

    def detached(self, tensor):
        self.live.discard(tensor._layout.storage)

    # ---- Children and criteria, which have backward passes of their own ----

    def call_child(self, call, run, x):
        child = call.module
        for layer in call.within:
            for name in layer._parameters:
                storage = getattr(layer, name)._layout.storage
                if storage in self.live and storage not in self.weights:
                    self.fault = WRITES_WEIGHT
        self.note_reads(layouts_of(x))
        output = child.output = unrecorded(lambda: self.own_output(run(), x))

        reads_output = child._keeps_output or child._last_call.input is not None
        held = [_whole_storage(tensor) for tensor in flat(output)] if reads_output else []
        self.add_call(ChildStep(call, x, output, held))
        for layer in call.within[1:]:
            self.inside_children.update([view.storage for view in layouts_of(layer.output)])
        return output

    cdef own_output(self, output, x):
        """A view of the input, as Reshape gives, becomes a copy: the tape could not tell the two apart."""
        if not isinstance(output, Tensor):
            return [self.own_output(part, x) for part in output]
        view = output._layout
        return output.clone() if view.storage in self.live or view.repeats or overlap(output, x) else output

    def mark_as_parent_class(self):
        """The last child stood for `super()`."""
        (<ChildStep?>self.steps[-1]).is_parent_class = True

    def call_criterion(self, criterion, x, target):
        """The criterion's loss: a Tensor in another criterion's formula, and a number in a layer's."""
        if not self.takes_criteria or not is_native(target):
            for tensor in flat(x):
                self.escaped(tensor, f"{type(criterion).__name__}.forward")
            return float(unrecorded(criterion.forward, x, target))
        if any_within(layouts_of(target), self.live):
            self.fault = LIVE_TARGET
        self.note_reads(layouts_of(x))
        target = nested(nesting_of(target), iter([unrecorded(tensor.clone) for tensor in flat(target)]))
        loss = filled(unrecorded(criterion.forward, x, target), flat(x)[0].dtype)
        self.add_call(CriterionStep(criterion, x, target, loss))
        return loss

    cdef add_call(self, CallStep step):
        self.steps.append(step)
        self.live.update(with_gradients(step.outputs))
        for key, value in list(step.saved.items()):
            self.save(step, key, value)

    def has_called(self, criterion):
        for step in self.steps:
            if isinstance(step, CriterionStep) and (<CriterionStep>step).criterion is criterion:
                return True
        return False

    def child_calls(self):
        return [(<ChildStep>step).call for step in self.steps if isinstance(step, ChildStep)]

    # ---- Saved values ----

    cdef save(self, Step step, key, value):
        storage = value._layout.storage
        if is_borrowed(value) and storage not in self.live:  # NumPy may refill it, and no op would tell
            step.saved[key] = unrecorded(value.clone)
        else:
            step.saved[key] = value
            (<list>self.savers.setdefault(storage, [])).append((step, key))

    cdef keep_saved(self, storage, overwritten):
        """Copy the saved values that an op is about to overwrite, or with None all those in the storage."""
        cdef Step step
        untouched, copies = [], {}
        for step, key in self.savers.pop(storage, ()):
            value = step.saved[key]
            if overwritten is None or overlap(value, overwritten):
                place = value._memory[1], value.shape, value.stride()
                if place not in copies:
                    copies[place] = unrecorded(value.clone)
                step.saved[key] = copies[place]
            else:
                untouched.append((step, key))
        if untouched:
            self.savers[storage] = untouched

    def move_saved(self, moved):
        cdef Step step
        for step in self.steps:
            step.saved.update({key: moved(value) for key, value in step.saved.items()})

    # ---- Values that leave the tape ----

    cdef leak(self, str description):
        if self.first_leak is None:
            self.first_leak = len(self.steps), description

    cdef note_reads(self, list views):
        if self.inside_children:
            for view in views:
                if view.storage and view.storage in self.inside_children and view.storage not in self.live:
                    self.leak(READS_INSIDE)

    cdef bint depends_on_leak(self) except -1:
        """A value that is only logged or checked does no harm: the output needs nothing that follows it."""
        cdef Step step
        cdef set needed = set(with_gradients(self.outputs))
        if not needed <= self.live or not all([same_values(now, then) for now, then in self.lent]):
            return True
        for step in reversed(self.steps[self.first_leak[0]:]):
            if any_within(step.outputs, needed):
                if not (isinstance(step, ChildStep) and (<ChildStep>step).is_parent_class):
                    return True
                needed.update([view.storage for view in step.inputs])
                if not needed - {0} <= self.live:
                    return True
        return False

    # ---- The way back ----

    def backward(self, grad_output, bint to_input, trained):
        """Gives the input's gradient, if asked, and adds to those of the parameters within `trained`."""
        if self.fault is not None:
            raise RuntimeError(
                f"its gradient can't be derived, since its update_output {self.fault}. "
                "Or else write its update_grad_input"
            )
        cdef bint to_weights = trained is not None
        cdef list parameters = self.trainable(trained) if to_weights and self.parameters else []
        cdef set wanted = self.leading_to({each[0].storage for each in parameters}, to_input, to_weights)
        cdef Gradients gradients = Gradients.__new__(Gradients, self)
        cdef Step step
        for view, gradient in zip(self.outputs, flat(grad_output)):
            if view.storage in wanted:
                gradients.add(view, gradient)
        for step in reversed(self.steps):
            step.backward(gradients, wanted, to_weights)

        self.reached.clear()
        for view, layer, total, scale in parameters:
            if (gradient := gradients.take(view)) is not None:
                _ops.add_scaled(total, total, gradient, scale)
                self.reached.add(layer)
        if not to_input:
            return None
        grad_inputs = [or_zeros(gradients.take(view), view).contiguous() for view in self.inputs]
        return nested(self.input_nesting, iter(grad_inputs))

    cdef list trainable(self, module):
        """For each parameter within that isn't frozen: where it lay, its layer, its gradient and its scale."""
        found = []
        for layer in walk(module):
            for name, declaration in (<dict?>layer._parameters).items():
                watched = self.parameters.get(id(getattr(layer, name)))
                scale = layer.scale_b if declaration.is_bias else layer.scale_w
                if watched is not None and scale:
                    found.append((watched[1], layer, getattr(layer, f"grad_{name}"), scale))
        return found

    cdef set leading_to(self, set weights, bint to_input, bint to_weights):
        """The storages whose gradients lead to one that is asked for."""
        cdef set wanted = weights & self.live
        cdef Step step
        if to_input and wanted == self.weights and (to_weights or not self.child_calls()):
            return self.live
        if to_input:
            wanted.update(with_gradients(self.inputs))
        for step in self.steps:
            if any_within(step.inputs, wanted) or (to_weights and isinstance(step, ChildStep)):
                wanted.update([view.storage for view in step.outputs])
        return wanted & self.live

    cdef list views_of(self, storage):
        cdef Step step
        if self.views is None:
            self.views = {}
            used = self.inputs + self.outputs + [view for _, view in self.parameters.values()]
            for step in self.steps:
                used += step.inputs + step.outputs
            for view in used:
                self.views.setdefault(view.storage, []).append(view)
        return self.views[storage]


cdef bint has_gradient(view) except -1:
    return view.storage != 0 and view.is_float


cdef list with_gradients(list views):
    """The storages of the views that can have a gradient."""
    return [view.storage for view in views if has_gradient(view)]


def unrecorded(function, *arguments):
    recorder = _set_recorder(None)
    try:
        return function(*arguments)
    finally:
        _set_recorder(recorder)


def recording_tape():
    """The tape that this thread's ops go to, or None."""
    recorder = _get_recorder()
    return recorder if isinstance(recorder, Tape) else None
