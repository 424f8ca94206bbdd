# cython: language_level=3, auto_pickle=False, binding=True
"""The one way into a layer, forward and back. It is compiled, since on small tensors Python would take longer
than the arithmetic. What is rare is left to the hooks that nn/module.py lists."""

import functools
from contextvars import ContextVar
from types import MethodType

cimport cython
from cpython.contextvars cimport PyContextVar_Reset, PyContextVar_Set, get_value
from cpython.object cimport PyObject_TypeCheck, PyTypeObject
from cpython.pythread cimport PyThread_get_thread_ident

from bigdl_lite._core cimport (
    as_arrays, emptied, has_shapes, is_native, read_only, same_values, shapes, snapshot_views, without_large, writable,
)

include "attributes.pxi"
include "passes.pxi"


# ---- Forward ----


def forward(module, input):
    """`Module.forward`."""
    cdef bint native = is_native(input)
    x = input if native else converted_input(module, input)
    cdef Pass now = pass_for(module, x)
    module = now.stand_in(module)
    try:
        if now.outer is not None and now.outer.child_calls is not None:
            output = now.outer.child_calls.forward(module, x, now)
        else:
            output = forward_for_caller(module, x, now)
    finally:
        now.close()
    return output if native else now.arrays(output)


cpdef forward_for_caller(module, x, Pass now):
    """Notes where the input lay, if the layer may have kept views of it: its caller is free to refill it."""
    output = forward_within(module, x, now)
    cdef Call call = module._last_call
    if not now.predicts and (call.tape is not None or not is_plain(module)):
        call.input = snapshot_views(x)
    return output


cpdef forward_within(module, x, Pass now):
    """Run a layer in a pass that is under way."""
    cdef Call call = None
    cdef bint was_running = False
    try:
        was_running = (<Call?>module._last_call).enter(module)
        call = module._last_call
        earlier = call.begin_forward(module, now)
        module.output = writable(module.output, now.given)
        if module._is_ours and call.replica_of is None:
            output = module.update_output(x)
        else:
            output = users_output(module, call, x, now)
    except Exception as error:
        module._locate(error, x)
        raise
    finally:
        if call is not None:
            call.is_running = was_running
    if module._replicas is None:
        now.last_result = output if module._is_ours and not module._keeps_output else None
        now.last_arguments = x
    module.output = output
    call.input_shapes = earlier if has_shapes(x, earlier) else shapes(x)
    return output


cdef users_output(module, Call call, x, Pass now):
    if module._filled_buffers is None:
        module._note_filled_buffers()
    with Pass(x) as inner:
        inner.child_calls = None if now.predicts else module._new_child_calls()
        call.lend_stand_ins(inner)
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
    cdef Pass now = pass_for(module, (x, grad_output))
    try:
        module = now.stand_in(module)
        holder = holder_of_call(module, "backward", x)
        grad_input = backward_within(holder, x, grad_output, now, to_input, to_weights)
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
        call.input = snapshot_views(x)
    return module


cpdef backward_within(module, x, grad_output, Pass now, bint to_input, bint to_weights):
    """The flags say which gradients are wanted. Without `to_input`, it gives the last one."""
    cdef bint runs_others = module._replicas is not None and module._is_ours
    cdef bint is_joint = module._has_joint_backward
    if not (is_joint or module._is_ours):  # a user's `acc_grad_parameters` may count on `update_grad_input`
        to_input = True
    if now.reuses_gradients and not runs_others:
        to_input = False
    try:
        (<Call?>module._last_call).require_forward_on(x, grad_output, module.output)
        grad_input = differentiate(module, x, grad_output, now, to_input, to_weights, is_joint)
    except Exception as error:
        module._locate(error, x)
        raise
    if not runs_others:
        now.last_result = grad_input if module._is_ours else None
        now.last_arguments = x, grad_output
    if to_input:
        module.grad_input = without_large(grad_input) if now.drops_gradients and module._is_ours else grad_input
    return grad_input


cdef differentiate(module, x, grad_output, Pass now, bint to_input, bint to_weights, bint is_joint):
    """Run the layer's backward pass. Freezing, scales and regularisers apply here, and in no layer."""
    cdef Call call = module._last_call
    cdef bint has_weights = to_weights and len(module._parameters) > 0
    scaling = None
    if has_weights:
        settings = module._layer_settings
        if settings.frozen and is_plain(module):
            to_weights = has_weights = False
        elif settings.frozen or settings.scale_w != 1 or settings.scale_b != 1:
            scaling = module._set_gradients_aside()
    if to_input:
        module.grad_input = writable(module.grad_input, now.given)
    cdef bint was_running = call.enter(module)
    call.is_being_scaled = scaling is not None
    try:
        if module._is_ours:
            grad_input = gradients(module, x, grad_output, to_input, to_weights, is_joint)
        else:
            grad_input = users_gradients(module, call, x, grad_output, to_input, to_weights, is_joint)
        if has_weights and may_be_regularized(module):
            module._regularize(set() if now.regularized is None else now.regularized)
    finally:
        call.is_running, call.is_being_scaled = was_running, False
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
        call.lend_stand_ins(inner)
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
        return self if module is None else MethodType(self, module)

    def __call__(self, module, x, grad_output=None):
        cdef Call call = module._last_call
        if not call.runs_here():
            module = stand_in_for(module)
            call = module._last_call
        if not call.runs_here():
            return forward(module, x) if self.is_forward else self.backward_half(module, x, grad_output)
        if not self.is_forward:
            return self.function(module, x, grad_output)
        if call.is_recording:
            return module._call_parent(self, x)
        if self.is_derived and call.may_go_back and (module._derives_gradients or not module._is_ours):
            return module._record(self.function, x)
        return self.function(module, x)

    cdef backward_half(self, module, x, grad_output):
        cdef bint to_input = self.name == "update_grad_input"
        holder = holder_of_call(module, self.name, x)
        with Pass((x, grad_output)) as now:
            grad_input = differentiate(holder, x, grad_output, now, to_input, not to_input, False)
        module.grad_input = holder.grad_input
        return grad_input if to_input else None


# ---- Helpers ----


cdef inline bint is_plain(module) except -1:
    """Whether it is one of ours, and runs no other layer."""
    return module._is_ours and module._replicas is None


cdef inline bint may_be_regularized(module) except -1:
    return module.wRegularizer is not None or module.bRegularizer is not None or module._has_third_regularizer


cpdef converted_input(module, value):
    """Arrays as the Tensors that the module takes. A lone lookup table checks its own indices."""
    try:
        x = module._convert_input(value)
        if not is_plain(module):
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


cdef Pass pass_for(module, given):
    """A plain layer needs no open pass when it runs alone."""
    cdef Pass now = Pass.__new__(Pass)
    if get_value(running_pass) is None and is_plain(module):
        now.given = given
        return now
    return now.join(given).open()


cpdef stand_in_for(module):
    """The replica that runs in its place just now, or else itself."""
    now = get_value(running_pass)
    return module if now is None else (<Pass>now).stand_in(module)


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
