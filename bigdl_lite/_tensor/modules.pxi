# One way forward and one way back through a Module: checked, and with errors that say where. These are its
# methods, compiled because on small tensors they would take longer than the arithmetic.


cdef Pass pass_for(module, given):
    """Our plain layers need no open pass when they run alone."""
    cdef Pass now = Pass.__new__(Pass)
    if get_value(running_pass) is None and module._is_ours and module._replicas is None:
        now.given = given
        return now
    return now.join(given).open()


def forward(module, input):
    cdef bint native = is_native(input)
    x = input if native else module._converted_input(input)
    cdef Pass now = pass_for(module, x)
    try:
        if now.outer is not None and now.outer.child_calls is not None:
            output = now.outer.child_calls.forward(module, x, now)
        else:  # a closure in a user's layer may hold the original of a replica
            output = forward_within(now.stand_ins.get(module, module) if now.stand_ins else module, x, now)
    finally:
        now.close()
    return output if native else now.arrays(output)


def backward(module, input, grad_output):
    cdef bint native = is_native(input)
    x = input if native else module._converted_input(input)
    if not is_native(grad_output):
        native, grad_output = False, module._converted_gradient(grad_output)
    cdef Pass now = pass_for(module, (x, grad_output))
    try:
        grad_input = module._backward(x, grad_output, now, True, True)
    finally:
        now.close()
    return grad_input if native else now.arrays(grad_input)


cpdef forward_within(module, x, Pass now):
    cdef bint is_ours = module._is_ours, runs_others = is_ours and module._replicas is not None
    try:
        if module._is_redirected:
            module._forget_redirection()
        earlier, module._input_shapes = module._input_shapes, None
        module.output = writable(module.output, now.given)
        if not is_ours:
            output = module._users_output(x, now)
        else:
            output = module._compose(x) if runs_others else module.update_output(x)
    except Exception as error:
        module._locate(error, x)
        raise
    if not runs_others:
        now.last_result, now.last_arguments = output if is_ours and not module._keeps_output else None, x
    module.output, module._input_shapes = output, earlier if has_shapes(x, earlier) else shapes(x)
    return output


def backward_within(module, x, grad_output, Pass now not None, bint to_input, bint to_weights):
    """The flags say which gradients are wanted. Without `to_input`, it gives the last one."""
    cdef bint is_ours = module._is_ours, runs_others = is_ours and module._replicas is not None
    try:
        require_last_shapes(module, x, grad_output)
        if not runs_others:  # a user's `acc_grad_parameters` may count on its `update_grad_input`
            to_input = (to_input or not is_ours) and not now.reuses_gradients
        if to_input:
            module.grad_input = writable(module.grad_input, now.given)
        if is_ours:
            grad_input = module._differentiate(x, grad_output, to_input, to_weights)
        else:
            grad_input = module._users_gradient(x, grad_output, to_input, to_weights)
    except Exception as error:
        module._locate(error, x)
        raise
    if not runs_others:
        now.last_result, now.last_arguments = grad_input if is_ours else None, (x, grad_output)
    if not to_input:
        return module.grad_input
    module.grad_input = without_large(grad_input) if now.drops_gradients and is_ours else grad_input
    return grad_input


cdef int require_last_shapes(module, x, grad_output) except -1:
    expected = module._input_shapes
    if expected is None:
        raise RuntimeError("backward needs a forward before it")
    if not has_shapes(x, expected):
        raise ValueError(f"backward needs the last forward's input, of shape {expected}")
    if not has_shapes(grad_output, module.output):
        raise ValueError(f"expected a gradient of shape {shapes(module.output)}, but got {shapes(grad_output)}")
    return 0
