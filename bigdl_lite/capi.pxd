# The C API of bigdl_lite.h, for Cython.

from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t


cdef extern from "bigdl_lite.h" nogil:
    enum:
        BDL_MAX_DIMS
        BDL_MAX_THREADS

    ctypedef enum bdl_status:
        BDL_OK
        BDL_ERROR_VALUE
        BDL_ERROR_TYPE
        BDL_ERROR_MEMORY
        BDL_ERROR_ZERO_DIVISION
        BDL_ERROR_IO
        BDL_ERROR_FORMAT

    ctypedef enum bdl_dtype:
        BDL_FLOAT32
        BDL_FLOAT64
        BDL_INT32
        BDL_INT64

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

    ctypedef struct bdl_context:
        pass

    ctypedef void (*bdl_task)(void *argument, int index) noexcept nogil
    ctypedef void (*bdl_parallel_for)(void *pool, int count, bdl_task task, void *argument) noexcept nogil

    int bdl_version()
    const char *bdl_isa()
    bdl_view bdl_contiguous(void *data, bdl_dtype dtype, int ndim, const int64_t *shape)
    bdl_context *bdl_context_new()
    void bdl_context_free(bdl_context *context)
    const char *bdl_error_message(const bdl_context *context)
    bdl_status bdl_set_num_threads(bdl_context *context, int threads)
    int bdl_get_num_threads(const bdl_context *context)
    bdl_status bdl_set_parallel_for(bdl_context *context, bdl_parallel_for loop, void *pool)
    bdl_status bdl_seed(bdl_context *context, bdl_generator *generator, bdl_stream stream, uint64_t seed)
