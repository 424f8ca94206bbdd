# cython: language_level=3, auto_pickle=False, binding=True
"""The one way into a layer, forward and back. It is compiled, since on small tensors Python would take longer
than the arithmetic. What is rare is left to the hooks that nn/module.py lists."""

import functools
from contextvars import ContextVar

cimport cython
from cpython.contextvars cimport PyContextVar_Reset, PyContextVar_Set, get_value
from cpython.object cimport PyObject_TypeCheck, PyTypeObject
from cpython.pythread cimport PyThread_get_thread_ident

from bigdl_lite._core cimport (
    aliases_of, as_arrays, emptied, has_shapes, is_native, read_only, same_values, shapes, without_large, writable,
)

cdef extern from "Python.h":
    object PyMethod_New(object function, object instance)

include "attributes.pxi"
include "passes.pxi"


# ---- A layer's last call ----


@cython.final
@cython.freelist(16)
cdef class Call:
    """What the engine keeps of a layer's last call. With the layer's buffers, that is all of the call's state."""

    cdef public object input_shapes  # None before any forward
    cdef public object input  # the caller's, if the layer may hold views of it
    cdef public object tape  # of a layer with derived gradients
    cdef public object repeats  # the snapshots of a child that a user's layer has called several times
    cdef public object replica_of  # in the replica of a user's layer, its link to the original
    cdef public bint is_recording  # on the tape
    cdef readonly bint is_being_scaled  # the engine will scale the gradients that the layer adds now
    cdef type kind  # the layer's class, for which the next three were looked up
    cdef bint is_ours  # no formula of it is a user's
    cdef bint is_plain  # it is ours, and runs no other layer
    cdef bint has_joint_backward
    cdef bint is_running, may_go_back, awaits_backward
    cdef unsigned long thread  # of the last forward
    cdef unsigned long running_thread
    cdef set overtaken  # the threads whose forward another thread's replaced before their backward

    def __reduce__(self):
        return Call, ()

    def copy(self):
        """For a snapshot, which will serve this call's backward."""
        cdef Call copied = Call.__new__(Call)
        copied.input_shapes, copied.input, copied.tape = self.input_shapes, self.input, self.tape
        copied.repeats, copied.replica_of, copied.thread = self.repeats, self.replica_of, self.thread
        return copied

    cdef bint runs_here(self) noexcept:
        return self.is_running and self.running_thread == <unsigned long>PyThread_get_thread_ident()

    cdef int enter(self, module) except -1:
        if self.is_running and not self.runs_here():
            raise RuntimeError(f"another thread is running it. {ONE_THREAD}")
        self.is_running, self.running_thread = True, PyThread_get_thread_ident()
        return 0

    cdef void leave(self, bint was_running) noexcept:
        if self.runs_here():  # or else `enter` has refused, and the other thread is still there
            self.is_running = was_running

    cdef begin_forward(self, module, Pass now):
        """Drops the last call, and returns its input's shapes."""
        if self.thread and self.thread != self.running_thread:
            self.overtaken = (self.overtaken or set()) | ({self.thread} if self.awaits_backward else set())
            self.overtaken.discard(self.running_thread)
            forget_call(module)  # the other thread may still be reading the buffers
            module._last_call = self
        self.thread = self.running_thread
        self.may_go_back = self.awaits_backward = not now.predicts
        self.input = self.tape = self.repeats = None
        shapes, self.input_shapes = self.input_shapes, None
        return shapes

    cdef int require_forward_on(self, x, grad_output, output) except -1:
        if self.overtaken and <unsigned long>PyThread_get_thread_ident() in self.overtaken:
            raise RuntimeError(f"another thread has run it since this thread's forward. {ONE_THREAD}")
        if self.input_shapes is None:
            raise RuntimeError("backward needs a forward before it")
        if not has_shapes(x, self.input_shapes):
            raise ValueError(f"backward needs the last forward's input, of shape {self.input_shapes}")
        if not has_shapes(grad_output, output):
            raise ValueError(f"expected a gradient of shape {shapes(output)}, but got {shapes(grad_output)}")
        self.awaits_backward = False
        return 0

    cdef int lend_replicas(self, Pass inner) except -1:
        if self.replica_of is not None:
            inner.replicas = {**(inner.replicas or {}), **self.replica_of.replicas}
        return 0

    cdef int keep_stored(self) except -1:
        if self.replica_of is not None:
            self.replica_of.keep_stored()
        return 0


cdef str ONE_THREAD = "forward and backward serve one thread at a time, whereas any number may call predict"


# ---- Forward ----


def forward(module, input):
    """`Module.forward`."""
    cdef bint native = is_native(input)
    x = input if native else converted_input(module, input)
    cdef Call call = call_of(module)
    cdef Pass now = pass_for(call, x)
    try:
        if now.outer is not None and now.outer.child_calls is not None:
            output = now.outer.child_calls.forward(now.runner_for(module), x, now)
        else:
            output = forward_for_caller(now.runner_for(module), x, now)
    finally:
        now.close()
    return output if native else now.arrays(output)


cpdef forward_for_caller(module, x, Pass now):
    """Notes where the input lay, if the layer may have kept views of it: its caller is free to refill it."""
    cdef Call call = call_of(module)
    output = run_forward(module, call, x, now)
    if not now.predicts and (call.tape is not None or not call.is_plain):
        call.input = aliases_of(x)
    return output


def forward_within(module, x, Pass now):
    """Run a layer in a pass that is under way."""
    return run_forward(module, call_of(module), x, now)


cdef run_forward(module, Call call, x, Pass now):
    cdef bint was_running = call.is_running
    try:
        call.enter(module)
        earlier = call.begin_forward(module, now)
        module.output = writable(module.output, now.given)
        if call.is_ours and call.replica_of is None:
            output = module.update_output(x)
        else:
            output = users_output(module, call, x, now)
    except Exception as error:
        module._locate(error, x)
        raise
    finally:
        call.leave(was_running)
    if call.is_plain or module._replicas is None:
        now.last_result = output if call.is_ours and not module._keeps_output else None
        now.last_arguments = x
    module.output = output
    call.input_shapes = earlier if has_shapes(x, earlier) else shapes(x)
    return output


cdef users_output(module, Call call, x, Pass now):
    if module._filled_buffers is None:
        module._note_filled_buffers()
    with Pass(x) as inner:
        inner.child_calls = module._new_child_calls(now.predicts)
        call.lend_replicas(inner)
        output = require_native("update_output", module.update_output(read_only(x)))
    call.keep_stored()
    return output


# ---- Backward ----


def backward(module, input, grad_output, bint to_input=True, bint to_weights=True):
    """`Module.backward`."""
    cdef bint native = is_native(input)
    x = input if native else converted_input(module, input)
    if not is_native(grad_output):
        native, grad_output = False, converted_gradient(module, grad_output)
    cdef Pass now = pass_for(call_of(module), (x, grad_output))
    try:
        module = now.runner_for(module)
        holder = holder_of_call(module, "backward", x)
        grad_input = backward_within(holder, x, grad_output, now, to_input, to_weights)
        if holder is not module:
            module.grad_input = holder.grad_input
    finally:
        now.close()
    return grad_input if native else now.arrays(grad_input)


cdef holder_of_call(module, str method, x):
    """The module, or the snapshot of it, that has the state of the forward call on x."""
    cdef Call call = module._last_call
    if call.repeats is not None:
        module = call.repeats.find(module, method, x)
        call = module._last_call
    if call.input is not None and has_shapes(x, call.input) and not same_values(x, call.input):
        module._move_views(call.input, x)
        call.input = aliases_of(x)
    return module


cpdef backward_within(module, x, grad_output, Pass now, bint to_input, bint to_weights):
    """The flags say which gradients are wanted. Without `to_input`, it gives the last one."""
    cdef Call call = call_of(module)
    cdef bint runs_others = call.is_ours and not call.is_plain, is_joint = call.has_joint_backward
    if not (is_joint or call.is_ours):  # a user's `acc_grad_parameters` may count on `update_grad_input`
        to_input = True
    if now.reuses_gradients and not runs_others:
        to_input = False
    try:
        call.require_forward_on(x, grad_output, module.output)
        grad_input = differentiate(module, call, x, grad_output, now, to_input, to_weights, is_joint)
    except Exception as error:
        module._locate(error, x)
        raise
    if not runs_others:
        now.last_result = grad_input if call.is_ours else None
        now.last_arguments = x, grad_output
    if to_input:
        module.grad_input = without_large(grad_input) if now.drops_gradients and call.is_ours else grad_input
    return grad_input


cdef differentiate(module, Call call, x, grad_output, Pass now, bint to_input, bint to_weights, bint is_joint):
    """Run the layer's backward pass. Freezing, scales and regularisers apply here, and in no layer."""
    cdef bint has_weights = to_weights and len(module._parameters) > 0
    scaling = None
    if not (has_weights or is_joint) and call.is_plain:
        to_weights = False
    elif has_weights:
        settings = module._layer_settings
        if settings.frozen and call.is_plain:
            to_weights = has_weights = False
        elif settings.frozen or settings.scale_w != 1 or settings.scale_b != 1:
            scaling = module._set_gradients_aside()
    if to_input:
        module.grad_input = writable(module.grad_input, now.given)
    cdef bint was_running = call.is_running
    call.enter(module)
    call.is_being_scaled = scaling is not None
    try:
        if call.is_ours:
            grad_input = gradients(module, x, grad_output, to_input, to_weights, is_joint)
        else:
            grad_input = users_gradients(module, call, x, grad_output, to_input, to_weights, is_joint)
        if has_weights and may_be_regularized(module):
            module._regularize(set() if now.regularized is None else now.regularized)
    finally:
        call.leave(was_running)
        call.is_being_scaled = False
        if scaling is not None:
            scaling.add_scaled()
    return grad_input if to_input else module.grad_input


cdef gradients(module, x, grad_output, bint to_input, bint to_weights, bint is_joint):
    if is_joint:
        return module._backward(x, grad_output, to_input, to_weights)
    if to_input:
        module.grad_input = module.update_grad_input(x, grad_output)
    if to_weights:
        module.acc_grad_parameters(x, grad_output)
    return module.grad_input


cdef users_gradients(module, Call call, x, grad_output, bint to_input, bint to_weights, bint is_joint):
    with Pass((x, grad_output)) as inner:
        call.lend_replicas(inner)
        grad_input = gradients(module, read_only(x), read_only(grad_output), to_input, to_weights, is_joint)
    call.keep_stored()
    return require_native("update_grad_input", grad_input) if to_input else None


# ---- The three Scala methods ----


@cython.final
cdef class Method:
    """Wraps each class's `update_output`, `update_grad_input` and `acc_grad_parameters`.

    The engine, and `super()` within a running layer, reach the function as it was written. Any other caller goes
    through the engine first, so a call of one of these is as safe as `forward` or `backward`.
    """

    cdef readonly object function
    cdef str name
    cdef bint is_forward
    cdef bint is_derived  # its class wrote no backward pass for it
    cdef dict __dict__

    def __init__(self, function, str name, bint is_derived=False):
        self.function, self.name, self.is_derived = function, name, is_derived
        self.is_forward = name == "update_output"
        functools.update_wrapper(self, function)

    def __get__(self, module, kind):
        if module is None:
            return self
        cdef Call call = getattr(module, "_last_call", None)
        if call is None or not call.runs_here() or (self.is_forward and (self.is_derived or call.is_recording)):
            return PyMethod_New(self, module)
        return PyMethod_New(self.function, module)  # the quick way, for the engine's own calls

    def __call__(self, module, x, grad_output=None):
        cdef Call call = module._last_call
        if not call.runs_here():
            module = runner_for(module)
            call = module._last_call
        if not call.runs_here():
            return forward(module, x) if self.is_forward else self.backward_half(module, x, grad_output)
        if not self.is_forward:
            return self.function(module, x, grad_output)
        if call.is_recording:
            return module._call_parent(self, x)
        if self.is_derived and call.may_go_back and (module._derives_gradients or not call.is_ours):
            return module._record(self.function, x)
        return self.function(module, x)

    cdef backward_half(self, module, x, grad_output):
        cdef bint to_input = self.name == "update_grad_input"
        holder = holder_of_call(module, self.name, x)
        with Pass((x, grad_output)) as now:
            grad_input = differentiate(holder, call_of(holder), x, grad_output, now, to_input, not to_input, False)
        module.grad_input = holder.grad_input
        return grad_input if to_input else None


# ---- Helpers ----


cdef inline Call call_of(module):
    """The module's Call. It also keeps what the engine asks of the class, since each lookup takes time."""
    cdef Call call = module._last_call
    if call.kind is not type(module):
        call.kind, call.is_ours, call.has_joint_backward = type(module), module._is_ours, module._has_joint_backward
        call.is_plain = call.is_ours and module._replicas is None
    return call


cdef inline bint may_be_regularized(module) except -1:
    return module.wRegularizer is not None or module.bRegularizer is not None or module._has_third_regularizer


cpdef converted_input(module, value):
    """Arrays as the Tensors that the module takes. A lone lookup table checks its own indices."""
    try:
        x = module._convert_input(value)
        if not call_of(module).is_plain:
            module._require_exact_ids(x)
    except Exception as error:
        module._locate(error, value)
        raise
    return x


cdef converted_gradient(module, value):
    try:
        return module._convert_gradient(value)
    except Exception as error:
        module._locate(error, value)
        raise


cdef Pass pass_for(Call call, given):
    """A plain layer needs no open pass when it runs alone."""
    cdef Pass now = Pass.__new__(Pass)
    if get_value(running_pass) is None and call.is_plain:
        now.given = given
        return now
    return now.join(given).open()


cpdef runner_for(module):
    """The replica that runs in its place just now, or else itself."""
    now = get_value(running_pass)
    return module if now is None else (<Pass>now).runner_for(module)


cdef require_native(str method, result):
    if not is_native(result):
        raise TypeError(f"{method} must return a Tensor or a table of Tensors, not {type(result).__name__}")
    return result


cpdef forget_call(module, bint from_pool=False, dict buffers=None):
    """Give it new buffers: the old ones may be a caller's, or hold an earlier call's state.

    A user's other buffers stay, unless `buffers` lists them, since they may hold a constant or a cache.
    """
    cdef dict attributes = module.__dict__
    if buffers is None:
        buffers = module._buffers if module._is_ours else RESULTS
    for name, persistent in buffers.items():
        if not persistent:
            attributes[name] = emptied(attributes[name], from_pool)
    attributes["_last_call"] = Call.__new__(Call)
    if module._replicas is not None:
        attributes["_replicas"] = {}


cdef dict RESULTS = {"output": False, "grad_input": False}
