# The C runner of plans, for Predictor and for export's checks.

from cpython.buffer cimport PyBUF_READ
from cpython.memoryview cimport PyMemoryView_FromMemory
from libc.string cimport memset


def _is_forward_op(str name not None):
    return bdl_find_forward_op(name.encode()) != NULL


def _file_checksum(Tensor words not None):
    return bdl_file_checksum(words.layout.data, 8 * bdl_count(&words.layout))


cdef str text_of(const char *text):
    return text.decode(errors="replace")


@cython.final
cdef class _Runner:
    """A plan's file, loaded and run as a C program would: from a path, from bytes, or within a new Tensor."""

    cdef bdl_model *model
    cdef const loaded_model *parts  # the same, with its fields
    cdef Tensor words
    cdef list workspaces  # that no run is using
    cdef size_t size
    cdef int threads  # for which that size is

    def __cinit__(self, file):
        self.workspaces = []
        if isinstance(file, Tensor):
            self.words = (<Tensor>file).alias()
            check(bdl_model_borrow(NULL, &self.model, self.words.layout.data, 8 * bdl_count(&self.words.layout)), NULL)
        elif isinstance(file, str):
            os.stat(file)  # for Python's own kinds of error
            path = os.fsencode(file)
            check(bdl_model_load(NULL, &self.model, path), NULL)
        else:
            check(bdl_model_load_memory(NULL, &self.model, <const char *>file, len(file)), NULL)
        self.parts = <const loaded_model *>self.model

    def __dealloc__(self):
        bdl_model_free(self.model)

    def contents(self):
        """The file, valid while this runner lives."""
        return PyMemoryView_FromMemory(<char *>self.parts.file, self.parts.size, PyBUF_READ)

    def version(self):
        return (<const bdl_file_header *>self.parts.file).version

    def nesting(self):
        return text_of(self.parts.nesting)

    def row_counts(self):
        return [self.parts.plan[i].rows for i in range(self.parts.plans)]

    def signature(self):
        """The inputs and the outputs: each one's name, type and shape in the first plan."""
        cdef const bdl_operand *signature = self.parts.plan.signature
        found = [(text_of(self.parts.name[i]), DTYPES[signature[i].view.dtype], shape_of(&signature[i].view))
                 for i in range(self.parts.inputs + self.parts.outputs)]
        return found[:self.parts.inputs], found[self.parts.inputs:]

    def steps(self):
        """The steps of all plans: each one's row count, layer, op, and first output's shape."""
        cdef const bdl_plan *plan = self.parts.plan
        return [(plan[p].rows, text_of(plan[p].step[i].layer), text_of(plan[p].step[i].op.name),
                 shape_of(&plan[p].step[i].operand.view))
                for p in range(self.parts.plans) for i in range(plan[p].steps)]

    def workspace_size(self):
        cdef bdl_context *context = take_context()
        cdef int threads = bdl_get_num_threads(context)
        try:
            if threads != self.threads:
                bdl_set_num_threads(context, threads)
                check(bdl_model_workspace_size(context, self.model, &self.size), context)
                self.threads = threads
                self.workspaces.clear()
        finally:
            bdl_set_num_threads(context, 0)
            return_context(context)
        return self.size

    def run(self, inputs, Generator generator=None, bint checks=True, Tensor nanoseconds=None):
        """The outputs for a list of Tensors. `nanoseconds` is contiguous, and gets each of the `steps`' time.

        With `checks`, NaNs show any reliance on the workspace's contents, and the default generator isn't used.
        """
        cdef list tensors = [require_tensor(tensor).alias() for tensor in inputs]
        cdef int i, given = len(tensors), produced = bdl_model_output_count(self.model)
        cdef int64_t rows = len(tensors[0]) if tensors[0].dim() else 1
        cdef bdl_view layout
        for i in range(produced):
            layout = bdl_model_output(self.model, i, rows, NULL)
            tensors.append(allocate(layout.dtype, layout.ndim, layout.shape, False))
        cdef Storage view_memory = new_storage(len(tensors) * sizeof(bdl_view), False)
        cdef bdl_view *views = <bdl_view *>view_memory.block.data
        for i in range(len(tensors)):
            views[i] = (<Tensor>tensors[i]).layout

        cdef bdl_generator own
        cdef bdl_generator *state = NULL if generator is None else &generator.state
        if not checks and bdl_model_needs_generator(self.model):  # so that threads needn't take turns at the default one
            seed = Tensor(2, dtype="float64").rand(0, 2.0 ** 32)
            check(bdl_seed(NULL, &own, BDL_STREAM_FAST, int(seed[0]) << 32 | int(seed[1])), NULL)
            state = &own
        cdef int64_t *times = NULL if nanoseconds is None else <int64_t *>nanoseconds.layout.data
        cdef int64_t size = self.workspace_size(), tensor_bytes = self.parts.plan.workspace_bytes
        for i in range(self.parts.plans):
            if self.parts.plan[i].rows <= rows:
                tensor_bytes = self.parts.plan[i].workspace_bytes
        cdef Storage workspace = self.workspaces.pop() if self.workspaces else new_storage(size, False)
        cdef bdl_context *context = take_context()
        cdef bdl_status status
        bdl_set_num_threads(context, self.threads)
        with nogil:
            if checks:
                memset(workspace.block.data, 0xFF, tensor_bytes)
            status = bdl_model_run_timed(context, self.model, views + given, produced, views, given, workspace.block.data,
                                         workspace.block.nbytes, state, times)
        if size == <int64_t>self.size:
            self.workspaces.append(workspace)
        try:
            check(status, context)
        finally:
            bdl_set_num_threads(context, 0)
            return_context(context)
        return tensors[given:]
