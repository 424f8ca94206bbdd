# The one route into C.

cdef enum:
    RELEASE_GIL_ELEMENTS = 16384
    MOST_IDLE_CONTEXTS = 8

ERRORS = {
    BDL_ERROR_TYPE: TypeError,
    BDL_ERROR_MEMORY: MemoryError,
    BDL_ERROR_ZERO_DIVISION: ZeroDivisionError,
    BDL_ERROR_IO: OSError,
}

cdef bdl_context *idle_contexts[MOST_IDLE_CONTEXTS]
cdef int idle_count = 0
cdef bdl_thread_choice thread_choice  # apart from the library's default, which a user's extension may rely on
cdef dict recorders = {}  # by thread


cdef int check(bdl_status status, const bdl_context *context) except -1:
    if status != BDL_OK:
        raise ERRORS.get(status, ValueError)(bdl_error_message(context).decode(errors="replace"))
    return 0


cdef bdl_context *take_context() except NULL:
    global idle_count
    if idle_count:
        idle_count -= 1
        return idle_contexts[idle_count]
    cdef bdl_context *context = bdl_context_new()
    if context == NULL:
        raise MemoryError
    bdl_set_parallel_for(context, openmp_loop, NULL)
    bdl_follow(context, &thread_choice)
    return context


cdef void return_context(bdl_context *context) noexcept:
    global idle_count
    if idle_count == MOST_IDLE_CONTEXTS:
        bdl_context_free(context)
    else:
        idle_contexts[idle_count] = context
        idle_count += 1


def _set_recorder(recorder):
    """Report this thread's work to `recorder`, or stop with None. Returns the recorder before it.

    allocated(tensor)     for new storage, unless the attribute is None
    called(name, outputs, inputs, scalars, generator)     before each op
    escaped(tensor, how)  when values or memory go to Python
    detached(tensor)      after a copy that is meant to take no gradient

    `generator` is None unless the op draws, which it then does from the generator that `called` returns. If that
    returns NotImplemented, the call is only checked.
    """
    earlier = recorders.pop(get_ident(), None)
    if recorder is not None:
        recorders[get_ident()] = recorder
    return earlier


def _get_recorder():
    return current_recorder()


cdef inline object current_recorder():
    return recorders.get(get_ident()) if recorders else None


cdef int note_escape(Tensor tensor, str how) except -1:
    recorder = current_recorder()
    if recorder is not None:
        recorder.escaped(tensor, how)
    return 0


cdef str instead_of_writing(str op):
    if op in ("exp", "log", "sqrt", "tanh"):
        return f"x.{op}() works in place, whereas F.{op}(x) of bigdl_lite.functional gives a new Tensor"
    return "A Tensor's methods work in place: use an operator or bigdl_lite.functional, or x.clone() first"


@cython.final
cdef class Op:
    """An operation of the C library. Call it with its outputs, inputs and scalars; it returns its first output."""

    cdef const bdl_op *op
    cdef readonly str name
    cdef tuple defaults  # of its last scalars, each with its name

    def __cinit__(self, str name not None, tuple counts=None, dict defaults=None):
        """`counts` are the numbers of outputs, inputs and scalars that the caller expects it to have."""
        self.op, self.name, self.defaults = bdl_find_op(name.encode()), name, tuple((defaults or {}).items())
        if self.op == NULL:
            raise LookupError(f"there is no op named {name!r}")
        if counts not in (None, actual := (self.op.outputs, self.op.inputs, self.op.scalars)):
            raise TypeError(f"{name} has {actual} outputs, inputs and scalars, not {counts}")

    @property
    def is_elementwise(self):
        return self.op.flags & BDL_ELEMENTWISE != 0

    def __call__(self, *arguments, Generator generator=None, **named):
        if named or len(arguments) < self.op.outputs + self.op.inputs + self.op.scalars:
            arguments = self.with_defaults(arguments, named)
        return self.call(arguments, generator)

    def new(self, *arguments):
        """Call an op of one output with a new Tensor for that, in the shape that the inputs broadcast to."""
        cdef bdl_view joint = require_tensor(arguments[0]).layout
        cdef int64_t shape[8]
        cdef int i
        for i in range(1, self.op.inputs):
            if not bdl_same_shape(&joint, &require_tensor(arguments[i]).layout):
                joint.ndim = broadcast_shapes(&joint, &(<Tensor>arguments[i]).layout, shape)
                memcpy(joint.shape, shape, sizeof(shape))
        return self.call((new_result(joint.dtype, joint.ndim, joint.shape),) + arguments, None)

    cdef tuple with_defaults(self, tuple arguments, dict named):
        cdef int missing = self.op.outputs + self.op.inputs + self.op.scalars - len(arguments), used = 0
        cdef list scalars = []
        cdef tuple left = self.defaults[max(len(self.defaults) - missing, 0):]
        for name, default in left:
            used += name in named
            scalars.append(named.get(name, default))
        if used < len(named):
            raise TypeError(f"{self.name} got {', '.join(named)}, but only {list(dict(left))} are left to give by name")
        return arguments + tuple(scalars)

    cdef call(self, tuple arguments, Generator generator):
        cdef int i, operands = self.op.outputs + self.op.inputs
        cdef PyObject *tensors[BDL_MAX_OPERANDS]
        cdef double scalars[BDL_MAX_SCALARS]
        if len(arguments) != operands + self.op.scalars:
            raise TypeError(f"{self.name} takes {operands} tensors and {self.op.scalars} numbers")
        for i in range(operands):
            tensor = require_tensor(arguments[i])
            tensors[i] = <PyObject *>tensor
        for i in range(self.op.scalars):
            scalars[i] = arguments[operands + i]
        self.run(tensors, scalars, generator)
        return arguments[0]

    cdef Tensor apply(self, Tensor out, Tensor x=None, Tensor y=None, Tensor z=None, double a=0, double b=0,
                      double c=0):
        cdef PyObject *tensors[4]
        cdef double scalars[3]
        tensors[:] = [<PyObject *>out, <PyObject *>x, <PyObject *>y, <PyObject *>z]
        scalars[:] = [a, b, c]
        self.run(tensors, scalars, None)
        return out

    cdef record(self, recorder, PyObject **tensors, const double *scalars, Generator generator):
        operands = [(<Tensor>tensors[i]).alias() for i in range(self.op.outputs + self.op.inputs)]
        return recorder.called(self.name, operands[:self.op.outputs], operands[self.op.outputs:],
                               [scalars[i] for i in range(self.op.scalars)], generator)

    cdef int run(self, PyObject **tensors, const double *scalars, Generator generator) except -1:
        if not self.op.flags & BDL_DRAWS:
            generator = None
        else:
            generator = default_generator if generator is None else generator
            if (choose := generator_choice.get()) is not None:
                generator = choose(generator)
        recorder = current_recorder()
        if recorder is not None:
            if (answer := self.record(recorder, tensors, scalars, generator)) is NotImplemented:
                return self.only_check(tensors, scalars)
            generator = answer
        if generator is None:
            return self.invoke(tensors, scalars, NULL)
        if generator.state.stream == BDL_STREAM_FAST:
            return self.invoke(tensors, scalars, &generator.state)
        with twister_lock:
            return self.invoke(tensors, scalars, &generator.state)

    cdef int only_check(self, PyObject **tensors, const double *scalars) except -1:
        cdef const bdl_view *views[BDL_MAX_OPERANDS]
        cdef size_t scratch
        self.find_views(views, tensors)
        return check(bdl_dry_run(NULL, self.op, views, scalars, &scratch), NULL)

    cdef int64_t find_views(self, const bdl_view **views, PyObject **tensors) except -1:
        """Returns how many elements they have."""
        cdef int64_t elements = 0
        cdef int i
        for i in range(self.op.outputs + self.op.inputs):
            if i < self.op.outputs and (<Tensor>tensors[i]).read_only:
                raise ValueError(f"{self.name}: cannot write to a read-only tensor. {instead_of_writing(self.name)}")
            views[i] = &(<Tensor>tensors[i]).layout
            elements += bdl_count(views[i])
        return elements

    cdef int invoke(self, PyObject **tensors, const double *scalars, bdl_generator *generator) except -1:
        cdef int i, operands = self.op.outputs + self.op.inputs
        cdef const bdl_view *views[BDL_MAX_OPERANDS]
        cdef bdl_view pinned_views[BDL_MAX_OPERANDS]
        cdef PyObject *pinned[BDL_MAX_OPERANDS]
        cdef int64_t elements = self.find_views(views, tensors)
        cdef bdl_status status
        cdef bdl_context *context = take_context()
        if elements < RELEASE_GIL_ELEMENTS:
            status = bdl_invoke(context, self.op, views, scalars, generator)
        else:
            # Another thread may now resize or drop any operand.
            for i in range(operands):
                pinned_views[i] = views[i][0]
                views[i] = &pinned_views[i]
                pinned[i] = <PyObject *>(<Tensor>tensors[i]).storage
                Py_XINCREF(pinned[i])
            with nogil:
                status = bdl_invoke(context, self.op, views, scalars, generator)
            for i in range(operands):
                Py_XDECREF(pinned[i])
        try:
            return check(status, context)
        finally:
            return_context(context)
