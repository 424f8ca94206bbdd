/* For Python extensions in C or Cython: views of Tensors and NumPy arrays. The library itself never needs it.
 */
#ifndef BIGDL_LITE_PYTHON_H
#define BIGDL_LITE_PYTHON_H

#include <Python.h>
#include <string.h>

#include "bigdl_lite.h"

/* The bdl_dtype of a buffer's elements, or -1. */
static inline int bdl_buffer_dtype(const Py_buffer *buffer) {
    const char *code = buffer->format + strspn(buffer->format, "@=<");
    if (!code[0] || code[1] || (buffer->itemsize != 4 && buffer->itemsize != 8)) return -1;
    if (strchr("fd", code[0])) return buffer->itemsize == 4 ? BDL_FLOAT32 : BDL_FLOAT64;
    if (strchr("ilq", code[0])) return buffer->itemsize == 4 ? BDL_INT32 : BDL_INT64;
    return -1;
}

/* Points `view` at the memory of a Tensor, a NumPy array or any other buffer, and never copies. The view
 * stays valid, without the GIL too, until PyBuffer_Release(buffer). Returns 0, or -1 with an exception set
 * and nothing to release. Call it with the GIL. */
static inline int bdl_acquire_view(bdl_view *view, Py_buffer *buffer, PyObject *array, int writable) {
    if (PyObject_GetBuffer(array, buffer, writable ? PyBUF_RECORDS : PyBUF_RECORDS_RO) != 0) return -1;
    const int dtype = bdl_buffer_dtype(buffer);
    if (dtype < 0) {
        PyErr_Format(PyExc_TypeError, "a view holds float32, float64, int32 or int64, not the format '%s'",
                     buffer->format);
        PyBuffer_Release(buffer);
        return -1;
    }
    int fits = buffer->ndim <= BDL_MAX_DIMS && (uintptr_t)buffer->buf % (size_t)buffer->itemsize == 0;
    int64_t packed = 1; /* ctypes gives no strides */
    for (int d = buffer->ndim - 1; fits && d >= 0; d--) {
        view->shape[d] = buffer->shape[d];
        view->strides[d] = buffer->strides ? buffer->strides[d] / buffer->itemsize : packed;
        fits = !buffer->strides || buffer->shape[d] < 2 || buffer->strides[d] % buffer->itemsize == 0;
        packed *= buffer->shape[d];
    }
    if (!fits) {
        PyErr_SetString(PyExc_ValueError, "a view needs aligned elements, in at most 8 dimensions");
        PyBuffer_Release(buffer);
        return -1;
    }
    view->data = buffer->buf;
    view->dtype = dtype;
    view->ndim = buffer->ndim;
    return 0;
}

#endif
