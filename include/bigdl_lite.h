/* bigdl_lite: BigDL's tensor operations and modules for C and C++. C99, standard headers only.
 *
 * Rules for every function that returns a bdl_status:
 *   - It never exits, aborts or prints. On failure it changes nothing, and bdl_error_message names the cause.
 *   - Outputs come first. Views never own memory, and nothing keeps them after the call.
 *   - Inputs may overlap outputs: the result is as if the inputs had been copied first. An output that
 *     overlaps itself or another output is refused.
 *   - Operands share one type, float32 or float64, unless the function says otherwise.
 *   - On one instruction set, results have the same bits for any number of threads, and as in Python.
 *   - Any number of threads may call at once, each with its own context or with NULL.
 */
#ifndef BIGDL_LITE_H
#define BIGDL_LITE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* On Windows, one declaration suits the DLL and the static library: the build lists the DLL's exports. */
#if defined(BDL_API) /* the Python extension has its own */
#elif defined(__GNUC__) && !defined(_WIN32)
#define BDL_API __attribute__((visibility("default")))
#else
#define BDL_API
#endif

/* ---- Version ---- */

#define BDL_VERSION_MAJOR 0
#define BDL_VERSION_MINOR 2
#define BDL_VERSION_PATCH 0
#define BDL_VERSION (BDL_VERSION_MAJOR * 10000 + BDL_VERSION_MINOR * 100 + BDL_VERSION_PATCH)

/* BDL_VERSION of the library that is running. A program needs bdl_version() >= BDL_VERSION. */
BDL_API int bdl_version(void);

/* The instruction set in use: "baseline", "avx2", "avx512" or "neon". It is the CPU's best, unless the
 * environment variable BIGDL_LITE_ISA names another. NULL if that one can't run here; operations then fail.
 */
BDL_API const char *bdl_isa(void);

/* ---- Status ---- */

typedef enum bdl_status {
    BDL_OK = 0,
    BDL_ERROR_VALUE = 1,         /* a shape, view or argument is wrong */
    BDL_ERROR_TYPE = 2,          /* an element type is wrong */
    BDL_ERROR_MEMORY = 3,        /* memory could not be had */
    BDL_ERROR_ZERO_DIVISION = 4, /* an integer was divided by zero */
    BDL_ERROR_IO = 5,            /* a file could not be read */
    BDL_ERROR_FORMAT = 6,        /* a file's contents are wrong */
    BDL_ERROR_CANCELLED = 7      /* bdl_cancel stopped a run */
} bdl_status;

/* ---- Views ---- */

#define BDL_MAX_DIMS 8

typedef enum bdl_dtype {
    BDL_FLOAT32 = 0,
    BDL_FLOAT64 = 1,
    BDL_INT32 = 2,
    BDL_INT64 = 3,
    BDL_UINT8 = 4 /* the numbers 0 to 255; only for bdl_model_run's inputs and bdl_copy's x */
} bdl_dtype;

/* Element (i, j, ...) is at data + i * strides[0] + j * strides[1] + ..., counted in elements.
 * Strides may be zero or negative. data is aligned to the element size, and may be NULL only in a view
 * without elements. ndim 0 is a single number. */
typedef struct bdl_view {
    void *data;
    int32_t dtype; /* a bdl_dtype */
    int32_t ndim;
    int64_t shape[BDL_MAX_DIMS];
    int64_t strides[BDL_MAX_DIMS];
} bdl_view;

/* Row-major views. Bad arguments give a view that every operation refuses. Nothing writes through an input's
 * view, so C may cast `const` away; C++ has overloads, at the end of this file. */
BDL_API bdl_view bdl_contiguous(void *data, bdl_dtype dtype, int ndim, const int64_t *shape);
BDL_API bdl_view bdl_vector(void *data, bdl_dtype dtype, int64_t length);
BDL_API bdl_view bdl_matrix(void *data, bdl_dtype dtype, int64_t rows, int64_t columns);

/* The bytes that the view's elements would fill if they were adjacent; 0 for a wrong shape or type. */
BDL_API size_t bdl_byte_count(const bdl_view *view);

/* ---- Contexts and threads ---- */

/* Holds a thread count, a thread pool, the last error message and scratch memory that calls reuse.
 * One thread at a time may use it. NULL stands for the defaults, with one message for each calling thread
 * and scratch memory that lasts for one call. */
typedef struct bdl_context bdl_context;

BDL_API bdl_context *bdl_context_new(void); /* NULL without memory */
BDL_API void bdl_context_free(bdl_context *context);

/* A host's allocator. `allocate` returns `size` bytes of any alignment and contents, or NULL. `release` gets
 * that pointer and size back. Both run on the thread that called the library. */
typedef void *(*bdl_allocate)(void *heap, size_t size);
typedef void (*bdl_release)(void *heap, void *memory, size_t size);

/* A context that takes from the host all its memory, and that of each model that it loads. The heap must last
 * until they are freed, in any order. NULL without memory, or if either function is NULL. */
BDL_API bdl_context *bdl_context_new_with_allocator(bdl_allocate allocate, bdl_release release, void *heap);

/* Why the context's last failing call failed. Valid until its next call. */
BDL_API const char *bdl_error_message(const bdl_context *context);

#define BDL_MAX_THREADS 256

/* Sets the context's thread count or, with NULL, the process's default. 0 restores the automatic count:
 * OMP_NUM_THREADS, or else the CPUs that the affinity mask and the container's quota allow. */
BDL_API bdl_status bdl_set_num_threads(bdl_context *context, int threads);
BDL_API int bdl_get_num_threads(const bdl_context *context);

/* A host's loop calls task(argument, i) once for each i in [0, count), in any order and on any threads,
 * and returns when all have finished. count is the context's thread count. Tasks never wait for each other.
 */
typedef void (*bdl_task)(void *argument, int index);
typedef void (*bdl_parallel_for)(void *pool, int count, bdl_task task, void *argument);

/* Runs the context's work on the host's pool. A NULL loop restores the default: OpenMP, or the calling
 * thread alone in a build without it. The context must not be NULL. */
BDL_API bdl_status bdl_set_parallel_for(bdl_context *context, bdl_parallel_for loop, void *pool);

/* On a busy machine, waiting for a late thread can cost more than the threads save. Each context keeps
 * account of both, and after a net loss of 20 to 40 ms it backs off: for 0.2 to 2 s it works on the calling
 * thread, and calls neither OpenMP nor the host's loop. Results stay the same. `enabled` 0 switches that off
 * for the context or, with NULL, for all that have not chosen. */
BDL_API void bdl_set_backoff(bdl_context *context, int enabled);

/* ---- Elementwise operations ----
 * An input with as many elements as `out` pairs with it in row-major order; any other broadcasts to it. */

/* Converts between any two types. Floats become integers as on the JVM: truncated, saturated, NaN as 0. */
BDL_API bdl_status bdl_copy(bdl_context *context, const bdl_view *out, const bdl_view *x);
/* Any type; the value converts as in bdl_copy. */
BDL_API bdl_status bdl_fill(bdl_context *context, const bdl_view *out, double value);

/* x + y, x - y, x * y, x / y. Integers too: they wrap, and division truncates. */
BDL_API bdl_status bdl_add(bdl_context *context, const bdl_view *out, const bdl_view *x, const bdl_view *y);
BDL_API bdl_status bdl_sub(bdl_context *context, const bdl_view *out, const bdl_view *x, const bdl_view *y);
BDL_API bdl_status bdl_cmul(bdl_context *context, const bdl_view *out, const bdl_view *x, const bdl_view *y);
BDL_API bdl_status bdl_cdiv(bdl_context *context, const bdl_view *out, const bdl_view *x, const bdl_view *y);

/* scale * x + shift */
BDL_API bdl_status bdl_affine(bdl_context *context, const bdl_view *out, const bdl_view *x, double scale,
                              double shift);
/* out += alpha * x;  out += alpha * x * y;  out += alpha * x / y */
BDL_API bdl_status bdl_add_scaled(bdl_context *context, const bdl_view *out, double alpha, const bdl_view *x);
BDL_API bdl_status bdl_addcmul(bdl_context *context, const bdl_view *out, double alpha, const bdl_view *x,
                               const bdl_view *y);
BDL_API bdl_status bdl_addcdiv(bdl_context *context, const bdl_view *out, double alpha, const bdl_view *x,
                               const bdl_view *y);

/* sqrt is correctly rounded; pow, exp and log are within 2 ULP, tanh within 3. Special values follow C99.
 * The exponent is first rounded to the operands' type. */
BDL_API bdl_status bdl_pow(bdl_context *context, const bdl_view *out, const bdl_view *x, double exponent);
BDL_API bdl_status bdl_exp(bdl_context *context, const bdl_view *out, const bdl_view *x);
BDL_API bdl_status bdl_log(bdl_context *context, const bdl_view *out, const bdl_view *x);
BDL_API bdl_status bdl_sqrt(bdl_context *context, const bdl_view *out, const bdl_view *x);
BDL_API bdl_status bdl_tanh(bdl_context *context, const bdl_view *out, const bdl_view *x);

/* ---- Reductions ---- */

/* Sums are kept in double. max and min return NaN if they meet one, and refuse an empty view. */
BDL_API bdl_status bdl_sum(bdl_context *context, double *result, const bdl_view *x);
BDL_API bdl_status bdl_dot(bdl_context *context, double *result, const bdl_view *x, const bdl_view *y);
BDL_API bdl_status bdl_max(bdl_context *context, double *result, const bdl_view *x);
BDL_API bdl_status bdl_min(bdl_context *context, double *result, const bdl_view *x);

/* out = beta * out + alpha * (x summed over the dimensions along which out broadcasts to it) */
BDL_API bdl_status bdl_sum_to(bdl_context *context, const bdl_view *out, double beta, double alpha,
                              const bdl_view *x);

/* ---- Linear algebra ----
 * out = beta * out + alpha * product. With beta 0, out is never read. */

/* out (m, n); the outer product of x (m) and y (n) */
BDL_API bdl_status bdl_addr(bdl_context *context, const bdl_view *out, double beta, double alpha,
                            const bdl_view *x, const bdl_view *y);
/* out (m); a (m, n) times x (n) */
BDL_API bdl_status bdl_addmv(bdl_context *context, const bdl_view *out, double beta, double alpha,
                             const bdl_view *a, const bdl_view *x);
/* out (m, n); a (m, k) times b (k, n) */
BDL_API bdl_status bdl_addmm(bdl_context *context, const bdl_view *out, double beta, double alpha,
                             const bdl_view *a, const bdl_view *b);

/* ---- Random numbers ---- */

typedef enum bdl_stream {
    BDL_STREAM_FAST = 0, /* Philox4x32-10: vectorised and parallel. Threads may share a generator. */
    BDL_STREAM_BIGDL = 1 /* BigDL's own numbers, serial. One thread at a time may use a generator. */
} bdl_stream;

/* Plain data: copy it to save its state. Seed it before use (one of all zeros is refused), and leave its
 * fields to the library. */
typedef struct bdl_generator {
    uint64_t seed;
    uint64_t counter;
    double spare_normal;
    uint32_t stream;
    uint32_t has_spare_normal;
    uint32_t twister[624];
} bdl_generator;

BDL_API bdl_status bdl_seed(bdl_context *context, bdl_generator *generator, bdl_stream stream, uint64_t seed);

/* Each fills `out` in row-major order, whatever its strides. */
BDL_API bdl_status bdl_randn(bdl_context *context, const bdl_view *out, double mean, double stdv,
                             bdl_generator *generator);
BDL_API bdl_status bdl_rand(bdl_context *context, const bdl_view *out, double low, double high,
                            bdl_generator *generator);
BDL_API bdl_status bdl_bernoulli(bdl_context *context, const bdl_view *out, double p,
                                 bdl_generator *generator);

/* ---- Modules ----
 * A backward function skips each gradient that is given as NULL among its outputs. */

/* Add: output = input + bias. The bias has one element, or as many as the input, or as many as one of its
 * rows (all dimensions but the first). Backward copies grad_output to grad_input and adds scale_b times the
 * sum of its rows to grad_bias. */
BDL_API bdl_status bdl_add_forward(bdl_context *context, const bdl_view *output, const bdl_view *input,
                                   const bdl_view *bias);
BDL_API bdl_status bdl_add_backward(bdl_context *context, const bdl_view *grad_input,
                                    const bdl_view *grad_bias, const bdl_view *grad_output, double scale_b);

/* Power: output = (shift + scale * input) ** power */
BDL_API bdl_status bdl_power_forward(bdl_context *context, const bdl_view *output, const bdl_view *input,
                                     double power, double scale, double shift);
BDL_API bdl_status bdl_power_backward(bdl_context *context, const bdl_view *grad_input, const bdl_view *input,
                                      const bdl_view *grad_output, double power, double scale, double shift);

/* CDivTable: output = a / b, for integers too in forward. grad_a and grad_b have the shapes of a and b: the
 * gradient of an operand that was broadcast is summed back. */
BDL_API bdl_status bdl_cdiv_table_forward(bdl_context *context, const bdl_view *output, const bdl_view *a,
                                          const bdl_view *b);
BDL_API bdl_status bdl_cdiv_table_backward(bdl_context *context, const bdl_view *grad_a,
                                           const bdl_view *grad_b, const bdl_view *a, const bdl_view *b,
                                           const bdl_view *grad_output);

/* GaussianSampler: noise = exp(log_variance / 2) * N(0, 1) and output = mean + noise. Keep `noise` for
 * backward. */
BDL_API bdl_status bdl_gaussian_sampler_forward(bdl_context *context, const bdl_view *output,
                                                const bdl_view *noise, const bdl_view *mean,
                                                const bdl_view *log_variance, bdl_generator *generator);
BDL_API bdl_status bdl_gaussian_sampler_backward(bdl_context *context, const bdl_view *grad_mean,
                                                 const bdl_view *grad_log_variance, const bdl_view *noise,
                                                 const bdl_view *grad_output);

/* TruncatedNormal: normal values, drawn again when further than 2 * stddev from the mean. It has no backward.
 * BigDL's op doesn't truncate: bdl_randn gives its numbers. */
BDL_API bdl_status bdl_truncated_normal(bdl_context *context, const bdl_view *output, double mean,
                                        double stddev, bdl_generator *generator);

/* ---- Exported models ----
 * A file from `bigdl-lite export`, bigdl_lite.export or a Predictor's `save`.
 * Tables of inputs or outputs are listed depth first. */

/* It never changes once loaded, so any number of threads may run it, each with its own workspace. */
typedef struct bdl_model bdl_model;

/* Loading checks the whole file. On failure *model is NULL. On Windows, paths are in UTF-8.
 * These two keep their own copy of the file. */
BDL_API bdl_status bdl_model_load(bdl_context *context, bdl_model **model, const char *path);
BDL_API bdl_status bdl_model_load_memory(bdl_context *context, bdl_model **model, const void *bytes,
                                         size_t size);

/* Maps the file read-only, so that processes share its weights. Until the model is freed, nobody may write to
 * the file or shorten it. */
BDL_API bdl_status bdl_model_map(bdl_context *context, bdl_model **model, const char *path);

/* Uses the bytes where they are, and never writes to them. Their address must be a multiple of
 * BDL_MODEL_ALIGNMENT, and they must stay there unchanged until the model is freed. */
#define BDL_MODEL_ALIGNMENT 64
BDL_API bdl_status bdl_model_borrow(bdl_context *context, bdl_model **model, const void *bytes, size_t size);

BDL_API void bdl_model_free(bdl_model *model); /* takes NULL too */

/* Each is 0 for NULL. Unless the shape is fixed, the first dimension of every input and output counts the
 * rows, and each run may have any number of them. */
BDL_API int bdl_model_input_count(const bdl_model *model);
BDL_API int bdl_model_output_count(const bdl_model *model);
BDL_API int bdl_model_has_fixed_shape(const bdl_model *model);
BDL_API int bdl_model_needs_generator(const bdl_model *model);

/* In UTF-8, and valid until the model is freed. NULL for a bad index. Where the file has no names, they are
 * "input" and "output" or, if there are several, "input_0", "input_1" and so on. */
BDL_API const char *bdl_model_input_name(const bdl_model *model, int index);
BDL_API const char *bdl_model_output_name(const bdl_model *model, int index);

/* A row-major view of `data` with the type and shape of an input or output. `data` may be NULL, to learn
 * those first. A fixed shape ignores `rows`. A bad index gives a view that every operation refuses. */
BDL_API bdl_view bdl_model_input(const bdl_model *model, int index, int64_t rows, void *data);
BDL_API bdl_view bdl_model_output(const bdl_model *model, int index, int64_t rows, void *data);

/* The workspace that a run needs for any number of rows, with the context's present thread count. */
BDL_API bdl_status bdl_model_workspace_size(bdl_context *context, const bdl_model *model, size_t *size);

/* Computes the outputs, and allocates nothing. The views may have any strides, so they may be fields of one
 * array of structs. An input has the model's type, or BDL_UINT8. The workspace may have any alignment and
 * contents. `generator` may be NULL unless the model needs one.
 *
 * Rows run in blocks, which makes two exceptions to the rules at the top: an output must not overlap an input
 * or the workspace, and a failure that the arguments' shapes don't show, such as an integer division by zero,
 * a workspace sized for fewer threads or a cancellation, may leave the outputs partly written and the
 * generator advanced. */
BDL_API bdl_status bdl_model_run(bdl_context *context, const bdl_model *model, const bdl_view *outputs,
                                 int output_count, const bdl_view *inputs, int input_count, void *workspace,
                                 size_t workspace_size, bdl_generator *generator);

/* From bdl_cancel until bdl_resume, the context's runs end with BDL_ERROR_CANCELLED: one that is under way,
 * unless it is about to finish, and later ones before they start. Other functions are unaffected. Any thread or
 * signal handler may call these two while the context exists. With NULL they do nothing. */
BDL_API void bdl_cancel(bdl_context *context);
BDL_API void bdl_resume(bdl_context *context);

#ifdef __cplusplus
}

/* Views of constant data, and with another view's `dtype` field as the type. To take the address of one of
 * these four, give the pointer its type: `auto` and `decltype` can't choose among overloads. */
extern "C++" {
inline bdl_view bdl_contiguous(const void *data, int32_t dtype, int ndim, const int64_t *shape) {
    bdl_view view = bdl_contiguous(const_cast<void *>(data), BDL_FLOAT32, ndim, shape);
    view.dtype = dtype;
    return view;
}

inline bdl_view bdl_vector(const void *data, int32_t dtype, int64_t length) {
    return bdl_contiguous(data, dtype, 1, &length);
}

inline bdl_view bdl_matrix(const void *data, int32_t dtype, int64_t rows, int64_t columns) {
    const int64_t shape[] = {rows, columns};
    return bdl_contiguous(data, dtype, 2, shape);
}

template <typename T>
bdl_view bdl_model_input(const bdl_model *model, int index, int64_t rows, const T *data) {
    return bdl_model_input(model, index, rows, const_cast<void *>(static_cast<const void *>(data)));
}
}
#endif

#endif
