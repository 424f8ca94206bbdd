# The engine's two records: a Pass is one run through a model, and a Call is one layer's part in it.

cdef object running_pass = ContextVar("running_pass", default=None)
current_pass = running_pass.get


cdef class Pass:
    """One run through a model, forward or backward, on one thread. A user's layer opens its own within it."""

    cdef readonly Pass outer
    cdef readonly object given  # the callers' Tensors, which no buffer may overwrite
    cdef readonly set taken  # the layers whose own state serves a place already
    cdef readonly set regularized  # the settings of the layers whose regularisers have applied
    cdef public bint predicts  # no backward will follow
    cdef public bint replicates  # it has a `forward` that runs a replica in place of each layer
    cdef public bint reuses_gradients  # `update_grad_input` has run, so only the parameters' gradients are left
    cdef public bint drops_gradients  # nobody will ask a layer for its `grad_input` afterwards
    cdef public dict stand_ins  # replicas by their originals, which a closure in a user's layer may still hold
    cdef public object child_calls  # what the user's layer, whose pass this is, has run
    cdef public object last_result  # of the last layer, if that has no more use for it
    cdef public object last_arguments
    cdef object token

    def __init__(self, given):
        self.join(given)

    def __enter__(self):
        return self.open()

    def __exit__(self, kind, error, traceback):
        self.close()

    @cython.final
    cdef Pass join(self, given):
        self.outer, self.taken = get_value(running_pass), set()
        if self.outer is None:
            self.given, self.regularized = given, set()
        else:
            self.given, self.regularized = (given, self.outer.given), self.outer.regularized
            self.predicts, self.stand_ins = self.outer.predicts, self.outer.stand_ins
        return self

    @cython.final
    cdef Pass open(self):
        self.token = PyContextVar_Set(running_pass, self)
        return self

    @cython.final
    cdef int close(self) except -1:
        return 0 if self.token is None else PyContextVar_Reset(running_pass, self.token)

    @cython.final
    cdef stand_in(self, module):
        while self.stand_ins and module in self.stand_ins:  # a replica may have one of its own
            module = self.stand_ins[module]
        return module

    @cython.final
    cdef arrays(self, result):
        """The pass's result for a NumPy caller, who gets the last layer's own memory where that is safe."""
        return as_arrays(result, result is self.last_result, self.last_arguments)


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
    cdef bint is_running, may_go_back, awaits_backward
    cdef unsigned long thread  # of the last forward
    cdef unsigned long running_thread
    cdef set overtaken  # the threads whose forward another thread's replaced before their backward

    def __reduce__(self):
        return Call, ()

    def copy(self):
        """For a snapshot, which will serve this call's backward."""
        cdef Call twin = Call.__new__(Call)
        twin.input_shapes, twin.input, twin.tape = self.input_shapes, self.input, self.tape
        twin.repeats, twin.replica_of, twin.thread = self.repeats, self.replica_of, self.thread
        return twin

    cdef bint runs_here(self) noexcept:
        return self.is_running and self.running_thread == <unsigned long>PyThread_get_thread_ident()

    cdef bint enter(self, module) except -1:
        """Returns whether it was running already, in this thread."""
        cdef bint was_running = self.is_running
        if was_running and not self.runs_here():
            raise RuntimeError(f"another thread is running it. {ONE_THREAD}")
        self.is_running, self.running_thread = True, PyThread_get_thread_ident()
        return was_running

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

    cdef int lend_stand_ins(self, Pass inner) except -1:
        if self.replica_of is not None:
            inner.stand_ins = {**(inner.stand_ins or {}), **self.replica_of.replicas}
        return 0

    cdef int keep_stored(self) except -1:
        if self.replica_of is not None:
            self.replica_of.keep_stored()
        return 0


cdef str ONE_THREAD = "forward and backward serve one thread at a time, whereas any number may call predict"
