# What a tape holds: a step for each op, and one for each call of a child. Each can pass a gradient back.


cdef class Step:
    cdef list inputs, outputs  # their Layouts
    cdef dict saved  # the values that its backward needs; the tape copies one before it is overwritten

    cdef backward(self, Gradients gradients, set wanted, bint to_weights):
        """Move the outputs' gradients to the inputs that lie in the `wanted` storages."""
        raise NotImplementedError


# ---- Ops ----

# What a rule's parameter stands for. _ops/entry.py lists their names.
cdef enum:
    OUTPUT_GRADIENT, OPERAND, SCALAR, INPUT_SHAPE


@cython.final
cdef class Recipe:
    """What the tape needs of an op's entry when certain inputs are live. It is worked out once."""

    cdef object entry
    cdef list rules  # for the live inputs: their places, the function, and each parameter's kind and place
    cdef list saved_inputs, saved_outputs  # the places, among all operands, of the values that the rules read
    cdef bint is_final, is_elementwise, accumulates

    def __init__(self, entry, int live_inputs):
        """`live_inputs` has a bit for each input."""
        self.entry, self.is_final = entry, entry.rules is None
        self.is_elementwise, self.accumulates = entry.op.is_elementwise, "beta" in entry.scalars
        self.rules = [
            (rule.inputs, rule.function, [meaning(entry, name) for name in rule.parameters])
            for rule in entry.rules or ()
            if any([live_inputs >> place & 1 for place in rule.inputs])
        ]
        read = {place for *_, parameters in self.rules for kind, place in parameters if kind == OPERAND}
        self.saved_outputs = [place for place in read if place < len(entry.outputs)]
        self.saved_inputs = [place for place in read if place >= len(entry.outputs)]


cdef tuple meaning(entry, str parameter):
    operands = entry.outputs + entry.inputs
    if parameter == "g":
        return OUTPUT_GRADIENT, 0
    if parameter in operands:
        return OPERAND, operands.index(parameter)
    if parameter in entry.scalars:
        return SCALAR, entry.scalars[parameter]
    if parameter.startswith("grad_"):
        return OUTPUT_GRADIENT, entry.outputs.index(parameter.removeprefix("grad_"))
    return INPUT_SHAPE, entry.inputs.index(parameter.removesuffix("_shape"))


cdef dict recipes = {}


cdef Recipe recipe_for(str name, int live_inputs):
    key = name, live_inputs
    recipe = recipes.get(key)
    if recipe is None:
        recipe = recipes[key] = Recipe(_ops.ENTRIES[name], live_inputs)
    return recipe


@cython.final
cdef class OpStep(Step):
    """It saves its operands by their places, outputs first."""

    cdef Recipe recipe
    cdef list scalars
    cdef bint is_first_write  # nothing live lay in its output's storage before

    cdef backward(self, Gradients gradients, set wanted, bint to_weights):
        cdef list arriving = [gradients.take(view, self.is_first_write) for view in self.outputs]
        if are_all_none(arriving):
            return
        if self.recipe.accumulates and (share := self.recipe.entry.kept_share(self.scalars)):
            gradients.add(self.outputs[0], arriving[0] * share)
        cdef list views
        for places, function, parameters in self.recipe.rules:
            views = [self.inputs[place] for place in <tuple>places]
            if not any_within(views, wanted):
                continue
            results = function(*[self.argument(kind, place, arriving) for kind, place in <list>parameters])
            for view, gradient in zip(views, results) if len(views) > 1 else [(views[0], results)]:
                if gradient is not None and view.storage in wanted:
                    gradients.add(view, gradient)

    cdef argument(self, int kind, place, list arriving):
        if kind == OUTPUT_GRADIENT:
            return or_zeros(arriving[place], self.outputs[place])
        if kind == SCALAR:
            return self.scalars[place]
        if kind == INPUT_SHAPE:
            return self.inputs[place].shape
        value, y = self.saved[place], self.outputs[0]
        is_paired = self.recipe.is_elementwise and not y.fits(value) and value.n_element() == y.count
        return value.contiguous().view(y.shape) if is_paired else value


# ---- Children and criteria ----


cdef class CallStep(Step):
    """A call whose own backward pass gives the gradients. The input is saved as 0, 1 and so on."""

    cdef object input_nesting, output_nesting

    def __init__(self, x, output):
        self.inputs, self.outputs = layouts_of(x), layouts_of(output)
        self.saved = {place: tensor[...] for place, tensor in enumerate(flat(x))}
        self.input_nesting, self.output_nesting = nesting_of(x), nesting_of(output)

    cdef backward(self, Gradients gradients, set wanted, bint to_weights):
        cdef list arriving = [gradients.take(view) for view in self.outputs]
        cdef bint to_input = any_within(self.inputs, wanted)
        if are_all_none(arriving) or not (to_input or to_weights):
            return
        x = nested(self.input_nesting, iter([self.saved[place] for place in range(len(self.inputs))]))
        filled_in = [or_zeros(gradient, view) for gradient, view in zip(arriving, self.outputs)]
        grad_input = self.differentiate(x, nested(self.output_nesting, iter(filled_in)), to_input, to_weights)
        if to_input:
            for view, gradient in zip(self.inputs, flat(grad_input), strict=True):
                if view.storage in wanted:
                    gradients.add(view, gradient)

    cdef differentiate(self, x, grad_output, bint to_input, bint to_weights):
        raise NotImplementedError


@cython.final
cdef class ChildStep(CallStep):
    cdef object call  # its `module` has the call's state
    cdef dict held  # the memory of the child's output, if its backward may read that
    cdef bint is_parent_class  # the child stands for `super()`

    def __init__(self, call, x, output, list held):
        CallStep.__init__(self, x, output)
        self.call, self.held = call, {("held", place): memory for place, memory in enumerate(held)}
        self.saved.update(self.held)

    cdef differentiate(self, x, grad_output, bint to_input, bint to_weights):
        for key, memory in self.held.items():
            if self.saved[key] is not memory:  # the parent has since written to the child's output
                self.call.module._move_views(memory, self.saved[key])
                self.held[key] = self.saved[key]
        return calls.backward(self.call.module, x, grad_output, to_input, to_weights)


@cython.final
cdef class CriterionStep(CallStep):
    cdef object criterion, target

    def __init__(self, criterion, x, target, loss):
        CallStep.__init__(self, x, loss)
        self.criterion, self.target = criterion, target

    cdef differentiate(self, x, grad_output, bint to_input, bint to_weights):
        return [gradient * grad_output for gradient in flat(self.criterion.backward(x, self.target))]


# ---- Tables as flat lists ----


cdef list flat(activity):
    if isinstance(activity, Tensor):
        return [activity]
    return [tensor for part in activity for tensor in flat(part)]


cdef list layouts_of(activity):
    return [tensor._layout for tensor in flat(activity)]


cdef nesting_of(activity):
    """The table with None for each Tensor."""
    return None if isinstance(activity, Tensor) else [nesting_of(part) for part in activity]


cdef nested(nesting, tensors):
    return next(tensors) if nesting is None else [nested(part, tensors) for part in nesting]


cdef bint any_within(list views, set storages) except -1:
    for view in views:
        if view.storage in storages:
            return True
    return False


cdef bint are_all_none(list values) except -1:
    for value in values:
        if value is not None:
            return False
    return True
