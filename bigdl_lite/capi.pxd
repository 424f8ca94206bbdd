# The C API, for Cython. bigdl_lite.h and bigdl_lite_python.h document it.

from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t


cdef extern from "bigdl_lite.h" nogil:
    enum:
        BDL_VERSION
        BDL_VERSION_MAJOR
        BDL_VERSION_MINOR
        BDL_VERSION_PATCH
        BDL_MAX_DIMS
        BDL_MAX_THREADS
        BDL_MODEL_ALIGNMENT

    ctypedef enum bdl_status:
        BDL_OK
        BDL_ERROR_VALUE
        BDL_ERROR_TYPE
        BDL_ERROR_MEMORY
        BDL_ERROR_ZERO_DIVISION
        BDL_ERROR_IO
        BDL_ERROR_FORMAT
        BDL_ERROR_CANCELLED

    ctypedef enum bdl_dtype:
        BDL_FLOAT32
        BDL_FLOAT64
        BDL_INT32
        BDL_INT64
        BDL_UINT8

    ctypedef struct bdl_view:
        void *data
        int32_t dtype
        int32_t ndim
        int64_t shape[8]
        int64_t strides[8]

    ctypedef enum bdl_stream:
        BDL_STREAM_FAST
        BDL_STREAM_BIGDL

    ctypedef struct bdl_generator:
        uint64_t seed
        uint32_t stream
        uint32_t twister[624]

    ctypedef struct bdl_context:
        pass

    ctypedef struct bdl_model:
        pass

    ctypedef void *(*bdl_allocate)(void *heap, size_t size) noexcept nogil
    ctypedef void (*bdl_release)(void *heap, void *memory, size_t size) noexcept nogil
    ctypedef void (*bdl_task)(void *argument, int index) noexcept nogil
    ctypedef void (*bdl_parallel_for)(void *pool, int count, bdl_task task, void *argument) noexcept nogil

    int bdl_version()
    const char *bdl_isa()
    bdl_view bdl_contiguous(void *data, bdl_dtype dtype, int ndim, const int64_t *shape)
    bdl_view bdl_vector(void *data, bdl_dtype dtype, int64_t length)
    bdl_view bdl_matrix(void *data, bdl_dtype dtype, int64_t rows, int64_t columns)
    size_t bdl_byte_count(const bdl_view *view)
    bdl_context *bdl_context_new()
    bdl_context *bdl_context_new_with_allocator(bdl_allocate allocate, bdl_release release, void *heap)
    void bdl_context_free(bdl_context *context)
    const char *bdl_error_message(const bdl_context *context)
    bdl_status bdl_set_num_threads(bdl_context *context, int threads)
    int bdl_get_num_threads(const bdl_context *context)
    bdl_status bdl_set_parallel_for(bdl_context *context, bdl_parallel_for loop, void *pool)
    void bdl_set_backoff(bdl_context *context, bint enabled)
    bdl_status bdl_copy(bdl_context *context, const bdl_view *out, const bdl_view *x)
    bdl_status bdl_fill(bdl_context *context, const bdl_view *out, double value)
    bdl_status bdl_add(bdl_context *context, const bdl_view *out, const bdl_view *x, const bdl_view *y)
    bdl_status bdl_sub(bdl_context *context, const bdl_view *out, const bdl_view *x, const bdl_view *y)
    bdl_status bdl_cmul(bdl_context *context, const bdl_view *out, const bdl_view *x, const bdl_view *y)
    bdl_status bdl_cdiv(bdl_context *context, const bdl_view *out, const bdl_view *x, const bdl_view *y)
    bdl_status bdl_affine(bdl_context *context, const bdl_view *out, const bdl_view *x, double scale,
                          double shift)
    bdl_status bdl_add_scaled(bdl_context *context, const bdl_view *out, double alpha, const bdl_view *x)
    bdl_status bdl_addcmul(bdl_context *context, const bdl_view *out, double alpha, const bdl_view *x,
                           const bdl_view *y)
    bdl_status bdl_addcdiv(bdl_context *context, const bdl_view *out, double alpha, const bdl_view *x,
                           const bdl_view *y)
    bdl_status bdl_pow(bdl_context *context, const bdl_view *out, const bdl_view *x, double exponent)
    bdl_status bdl_exp(bdl_context *context, const bdl_view *out, const bdl_view *x)
    bdl_status bdl_log(bdl_context *context, const bdl_view *out, const bdl_view *x)
    bdl_status bdl_sqrt(bdl_context *context, const bdl_view *out, const bdl_view *x)
    bdl_status bdl_tanh(bdl_context *context, const bdl_view *out, const bdl_view *x)
    bdl_status bdl_sum(bdl_context *context, double *result, const bdl_view *x)
    bdl_status bdl_dot(bdl_context *context, double *result, const bdl_view *x, const bdl_view *y)
    bdl_status bdl_max(bdl_context *context, double *result, const bdl_view *x)
    bdl_status bdl_min(bdl_context *context, double *result, const bdl_view *x)
    bdl_status bdl_sum_to(bdl_context *context, const bdl_view *out, double beta, double alpha,
                          const bdl_view *x)
    bdl_status bdl_addr(bdl_context *context, const bdl_view *out, double beta, double alpha,
                        const bdl_view *x, const bdl_view *y)
    bdl_status bdl_addmv(bdl_context *context, const bdl_view *out, double beta, double alpha,
                         const bdl_view *a, const bdl_view *x)
    bdl_status bdl_addmm(bdl_context *context, const bdl_view *out, double beta, double alpha,
                         const bdl_view *a, const bdl_view *b)
    bdl_status bdl_seed(bdl_context *context, bdl_generator *generator, bdl_stream stream, uint64_t seed)
    bdl_status bdl_randn(bdl_context *context, const bdl_view *out, double mean, double stdv,
                         bdl_generator *generator)
    bdl_status bdl_rand(bdl_context *context, const bdl_view *out, double low, double high,
                        bdl_generator *generator)
    bdl_status bdl_bernoulli(bdl_context *context, const bdl_view *out, double p, bdl_generator *generator)
    bdl_status bdl_add_forward(bdl_context *context, const bdl_view *output, const bdl_view *input,
                               const bdl_view *bias)
    bdl_status bdl_add_backward(bdl_context *context, const bdl_view *grad_input, const bdl_view *grad_bias,
                                const bdl_view *grad_output, double scale_b)
    bdl_status bdl_power_forward(bdl_context *context, const bdl_view *output, const bdl_view *input,
                                 double power, double scale, double shift)
    bdl_status bdl_power_backward(bdl_context *context, const bdl_view *grad_input, const bdl_view *input,
                                  const bdl_view *grad_output, double power, double scale, double shift)
    bdl_status bdl_cdiv_table_forward(bdl_context *context, const bdl_view *output, const bdl_view *a,
                                      const bdl_view *b)
    bdl_status bdl_cdiv_table_backward(bdl_context *context, const bdl_view *grad_a, const bdl_view *grad_b,
                                       const bdl_view *a, const bdl_view *b, const bdl_view *grad_output)
    bdl_status bdl_gaussian_sampler_forward(bdl_context *context, const bdl_view *output,
                                            const bdl_view *noise, const bdl_view *mean,
                                            const bdl_view *log_variance, bdl_generator *generator)
    bdl_status bdl_gaussian_sampler_backward(bdl_context *context, const bdl_view *grad_mean,
                                             const bdl_view *grad_log_variance, const bdl_view *noise,
                                             const bdl_view *grad_output)
    bdl_status bdl_truncated_normal(bdl_context *context, const bdl_view *output, double mean, double stddev,
                                    bdl_generator *generator)
    bdl_status bdl_model_load(bdl_context *context, bdl_model **model, const char *path)
    bdl_status bdl_model_load_memory(bdl_context *context, bdl_model **model, const void *bytes, size_t size)
    bdl_status bdl_model_map(bdl_context *context, bdl_model **model, const char *path)
    bdl_status bdl_model_borrow(bdl_context *context, bdl_model **model, const void *bytes, size_t size)
    void bdl_model_free(bdl_model *model)
    int bdl_model_input_count(const bdl_model *model)
    int bdl_model_output_count(const bdl_model *model)
    const char *bdl_model_input_name(const bdl_model *model, int index)
    const char *bdl_model_output_name(const bdl_model *model, int index)
    bint bdl_model_has_fixed_shape(const bdl_model *model)
    bint bdl_model_needs_generator(const bdl_model *model)
    bdl_view bdl_model_input(const bdl_model *model, int index, int64_t rows, void *data)
    bdl_view bdl_model_output(const bdl_model *model, int index, int64_t rows, void *data)
    bdl_status bdl_model_workspace_size(bdl_context *context, const bdl_model *model, size_t *size)
    bdl_status bdl_model_run(bdl_context *context, const bdl_model *model, const bdl_view *outputs,
                             int output_count, const bdl_view *inputs, int input_count, void *workspace,
                             size_t workspace_size, bdl_generator *generator)
    void bdl_cancel(bdl_context *context)
    void bdl_resume(bdl_context *context)


cdef extern from "bigdl_lite_python.h":
    int bdl_acquire_view(bdl_view *view, Py_buffer *buffer, object array, bint writable) except -1
