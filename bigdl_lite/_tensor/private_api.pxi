# What the extension uses of the C library beyond its public header.

cdef extern from "ops/op.h" nogil:
    enum:
        BDL_MAX_OPERANDS
        BDL_MAX_SCALARS
        BDL_DRAWS
        BDL_ELEMENTWISE

    ctypedef struct bdl_op:
        const char *name
        int outputs, inputs, scalars
        unsigned flags

    const bdl_op *bdl_find_op(const char *name)
    const bdl_op *bdl_find_forward_op(const char *name)
    bdl_status bdl_invoke(bdl_context *context, const bdl_op *op, const bdl_view **view, const double *scalar,
                          bdl_generator *generator)
    bdl_status bdl_dry_run(bdl_context *context, const bdl_op *op, const bdl_view **view, const double *scalar,
                           size_t *scratch_bytes)

cdef extern from "model/model.h" nogil:
    ctypedef struct bdl_file_header:
        int64_t version

    ctypedef struct bdl_operand:
        bdl_view view

    ctypedef struct bdl_step:
        const bdl_op *op
        bdl_operand *operand
        const char *layer

    ctypedef struct bdl_plan:
        int64_t rows, workspace_bytes, steps
        bdl_operand *signature
        bdl_step *step

    ctypedef struct loaded_model "bdl_model":
        const char *file
        size_t size
        int64_t plans
        int inputs, outputs
        bdl_plan *plan
        const char **name
        const char *nesting

    unsigned long long bdl_file_checksum(const void *file, size_t size)
    bdl_status bdl_model_run_timed(bdl_context *context, const bdl_model *model, const bdl_view *outputs,
                                   int output_count, const bdl_view *inputs, int input_count, void *workspace,
                                   size_t workspace_size, bdl_generator *generator, int64_t *nanoseconds)

cdef extern from "base/view.h" nogil:
    const int64_t BDL_MAX_SIZE
    int bdl_item_size(int dtype)
    bint bdl_is_float(int dtype)
    const char *bdl_view_fault(const bdl_view *view)
    int64_t bdl_count(const bdl_view *view)
    bint bdl_same_shape(const bdl_view *a, const bdl_view *b)
    bint bdl_is_contiguous(const bdl_view *view)
    bint bdl_overlaps_itself(const bdl_view *view)
    bint bdl_may_overlap(const bdl_view *a, const bdl_view *b)
    bint bdl_broadcast(bdl_view *result, const bdl_view *view, int ndim, const int64_t *shape)
    bint bdl_reshape(bdl_view *result, const bdl_view *view, int ndim, const int64_t *shape)

cdef extern from "base/isa.h" nogil:
    const char *bdl_supported_isa(int index)
    bdl_status bdl_report_bad_isa(bdl_context *context)
    void bdl_select_isa(int index)

cdef extern from "base/system.h" nogil:
    void bdl_ask_for_huge_pages(void *start, size_t size)

cdef extern from "base/threads.h" nogil:
    ctypedef struct bdl_thread_choice:
        pass

    bint bdl_has_openmp()
    void bdl_choose_threads(bdl_thread_choice *choice, int threads)
    void bdl_follow(bdl_context *context, const bdl_thread_choice *choice)

cdef extern from "base/cpus.h" nogil:
    int bdl_cpu_quota(const char *root)
