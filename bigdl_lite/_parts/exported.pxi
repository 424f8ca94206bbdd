# What export needs besides the recorder: the C runner to check a file with.

from libc.string cimport memset


def _is_forward_op(str name not None):
    return bdl_find_forward_op(name.encode()) != NULL


@cython.final
cdef class _Runner:
    """An exported model, loaded and run as a C program would."""

    cdef bdl_model *model

    def __cinit__(self, bytes file not None):
        check(bdl_model_load_memory(NULL, &self.model, <const char *>file, len(file)), NULL)

    def __dealloc__(self):
        bdl_model_free(self.model)

    def workspace_size(self):
        cdef size_t size
        check(bdl_model_workspace_size(NULL, self.model, &size), NULL)
        return size

    def run(self, inputs, Generator generator=None):
        """The outputs for a list of Tensors. No other thread may use the generator meanwhile."""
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

        cdef Storage workspace = new_storage(self.workspace_size(), False)
        cdef bdl_generator *state = NULL if generator is None else &generator.state
        cdef bdl_status status
        with nogil:
            memset(workspace.block.data, 0xFF, workspace.block.nbytes)  # NaNs show any reliance on its contents
            status = bdl_model_run(NULL, self.model, views + given, produced, views, given, workspace.block.data,
                                   workspace.block.nbytes, state)
        check(status, NULL)
        return tensors[given:]
