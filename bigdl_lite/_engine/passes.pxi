# A Pass is one run through a model. Each layer's part in it is a Call, which calls.pyx has.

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
    cdef public dict replicas  # replicas by their originals, which a closure in a user's layer may still hold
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
            self.predicts, self.replicas = self.outer.predicts, self.outer.replicas
        return self

    @cython.final
    cdef Pass open(self):
        self.token = PyContextVar_Set(running_pass, self)
        return self

    @cython.final
    cdef int close(self) except -1:
        return 0 if self.token is None else PyContextVar_Reset(running_pass, self.token)

    @cython.final
    cdef runner_for(self, module):
        while self.replicas and module in self.replicas:  # a replica may have one of its own
            module = self.replicas[module]
        return module

    @cython.final
    cdef arrays(self, result):
        """The pass's result for a NumPy caller, who gets the last layer's own memory where that is safe."""
        return as_arrays(result, result is self.last_result, self.last_arguments)
