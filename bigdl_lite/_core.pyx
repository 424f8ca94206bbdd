# cython: language_level=3, auto_pickle=False, c_api_binop_methods=False, binding=True
"""The Tensor, and the OpenMP loop that drives the C library's kernels. _tensor/ holds what they stand on."""

import ctypes
import os
from _thread import allocate_lock, get_ident
from contextvars import ContextVar
from copy import deepcopy
from weakref import WeakValueDictionary

import numpy as np

cimport cython
cimport numpy as cnp
from cpython.buffer cimport PyObject_GetBuffer
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.number cimport PyIndex_Check, PyNumber_AsSsize_t, PyNumber_Index
from cpython.ref cimport Py_INCREF, Py_XDECREF, Py_XINCREF, PyObject
from cpython.slice cimport PySlice_GetIndicesEx
from cpython.tuple cimport PyTuple_New, PyTuple_SET_ITEM
from cython.parallel cimport prange
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t, uintptr_t
from libc.stdlib cimport calloc, free, malloc
from libc.string cimport memcmp, memcpy, memmove

from bigdl_lite.capi cimport *

cnp.import_array()


cdef void openmp_loop(void *pool, int count, bdl_task task, void *argument) noexcept nogil:
    """The loop that every parallel op runs on. C decides when to use it, and what each task does."""
    cdef int index
    for index in prange(count, num_threads=count, schedule="static", chunksize=1):
        task(argument, index)


include "_tensor/private_api.pxi"
include "_tensor/library.pxi"
include "_tensor/storage.pxi"
include "_tensor/shapes.pxi"
include "_tensor/arrays.pxi"
include "_tensor/generator.pxi"
include "_tensor/layouts.pxi"
include "_tensor/ops.pxi"
include "_tensor/results.pxi"
include "_tensor/functions.pxi"
include "_tensor/arithmetic.pxi"
include "_tensor/tables.pxi"
include "_tensor/buffers.pxi"
include "_tensor/ties.pxi"
include "_tensor/settings.pxi"
include "_tensor/exported.pxi"


cdef Tensor allocate(int code, int ndim, const int64_t *shape, bint zeroed, bint written_by_ops=True,
                     bint pooled=False):
    cdef Tensor tensor = Tensor.__new__(Tensor)
    tensor.layout = plan_layout(code, ndim, shape)
    cdef int64_t nbytes = bdl_count(&tensor.layout) * bdl_item_size(code)
    recorder = current_recorder()
    if recorder is not None and recorder.allocated is None:
        recorder = None
    if recorder is not None and nbytes >= LARGE_BYTES:  # a recording writes to few of its buffers
        tensor.storage = mapped_storage(nbytes)
    else:
        tensor.storage = new_storage(nbytes, zeroed, pooled)
    tensor.layout.data = tensor.storage.block.data
    if recorder is not None and written_by_ops:
        recorder.allocated(tensor.alias())
    return tensor


@cython.no_gc
@cython.freelist(16)
cdef class Tensor:
    """A strided array of float32, float64, int32 or int64, with BigDL's methods. Indices count from 0.

    `Tensor()` is empty, `Tensor(2, 3)` holds zeros, and `Tensor(array_like)` copies. Lists give float32, and
    arrays keep a supported type, unless `dtype` says otherwise.

    In the named methods, an operand with as many elements as self pairs with it in row-major order, and any
    other broadcasts to it; an empty self takes the result's shape. Operators follow NumPy.
    """

    cdef bdl_view layout
    cdef Storage storage
    cdef bint read_only
    cdef bint copies_tied  # so a copy keeps it tied to the other such views of its storage
    cdef bint from_pool  # its first `resize` takes memory from the pool, with any contents
    cdef object __weakref__

    # Between NumPy's numbers and its arrays: `np.float32(2) * t` is a Tensor, and `array * t` an array.
    __array_priority__ = -1.0

    def __cinit__(self):
        self.layout.ndim = self.layout.strides[0] = 1

    def __init__(self, *sizes_or_data, dtype=None):
        cdef int code = -1 if dtype is None else require_code(dtype)
        cdef int64_t shape[8]
        cdef int ndim
        if not sizes_or_data:
            self.layout.dtype = max(code, <int>BDL_FLOAT32)
            self.set()
        elif len(sizes_or_data) == 1 and not isinstance(sizes_or_data[0], (int, np.integer)):
            data = sizes_or_data[0]
            if isinstance(data, Tensor) and code in (-1, (<Tensor>data).layout.dtype):
                self.adopt(data.clone())
            elif isinstance(data, Tensor) and bdl_is_float(code):
                self.adopt(COPY.apply(new_result(code, (<Tensor>data).layout.ndim, (<Tensor>data).layout.shape), data))
            else:
                self.adopt(copy_numbers(data, code))
        else:
            ndim = read_sizes(sizes_or_data, shape)
            self.adopt(allocate(max(code, <int>BDL_FLOAT32), ndim, shape, True))

    @cython.final
    cdef Tensor viewed_as(self, const bdl_view *layout):
        cdef Tensor view = Tensor.__new__(Tensor)
        view.layout = layout[0]
        view.storage = self.storage
        view.read_only = self.read_only
        return view

    @cython.final
    cdef Tensor alias(self):
        """A second view, which keeps its shape and memory whatever happens to self."""
        return self.viewed_as(&self.layout)

    @cython.final
    cdef Tensor adopt(self, Tensor other):
        self.layout = other.layout
        self.read_only, self.from_pool = other.read_only, False
        self.storage = other.storage  # last: dropping the old one can run any code
        return self

    @cython.final
    cdef bint is_exclusive(self) noexcept:
        return self.storage is not None and self.storage.owner is None and is_only_reference(<PyObject *>self.storage)

    @property
    def _memory(self):
        """The storage, and the first element's address."""
        return self.storage, <uintptr_t>self.layout.data

    @property
    def _layout(self):
        return layout_of(self)

    # ---- Shape ----

    @property
    def shape(self):
        """The size of each dimension."""
        return shape_of(&self.layout)

    @property
    def dtype(self):
        """The element type, as a NumPy dtype."""
        return DTYPES[self.layout.dtype]

    def size(self, dim=None):
        """The shape, or one dimension's size."""
        return self.shape if dim is None else self.layout.shape[read_dimension(&self.layout, dim)]

    def stride(self, dim=None):
        """The step of every dimension, or of one, in elements."""
        if dim is None:
            return tuple_of(self.layout.strides, self.layout.ndim)
        return self.layout.strides[read_dimension(&self.layout, dim)]

    def dim(self):
        """The number of dimensions."""
        return self.layout.ndim

    def n_element(self):
        """The number of elements."""
        return bdl_count(&self.layout)

    def is_contiguous(self):
        """Whether the elements are adjacent in row-major order."""
        return bdl_is_contiguous(&self.layout)

    def is_same_size_as(self, other):
        """Whether the shapes are equal."""
        return bdl_same_shape(&self.layout, &require_tensor(other).layout)

    def equal(self, other):
        """Whether shapes, types and elements are all equal. NaN equals nothing."""
        note_escape(self, "equal()")
        note_escape(require_tensor(other), "equal()")
        return self.dtype == other.dtype and np.array_equal(array_of(self), array_of(other))

    def __len__(self):
        if self.layout.ndim == 0:
            raise TypeError("a Tensor without dimensions has no length")
        return self.layout.shape[0]

    # ---- Storage ----

    @cython.final
    cdef Tensor take_shape(self, int ndim, const int64_t *shape):
        cdef bdl_view layout = plan_layout(self.layout.dtype, ndim, shape)
        if bdl_same_shape(&layout, &self.layout):
            return self
        cdef int64_t before = bdl_count(&self.layout), after = bdl_count(&layout)
        cdef Tensor old, fresh
        if self.from_pool and after:
            return self.adopt(allocate(layout.dtype, ndim, layout.shape, False, True, True))
        layout.data = self.layout.data
        if bdl_is_contiguous(&self.layout):
            if after == before:
                self.layout = layout
                return self
            if self.is_exclusive() and (<char *>layout.data - self.storage.block.data
                                        + after * bdl_item_size(layout.dtype) <= self.storage.block.nbytes):
                fresh = self.viewed_as(&layout)
                if after > before:
                    fresh.view(after)[before:].zero()
                return self.adopt(fresh)
        old, fresh = self.alias(), allocate(layout.dtype, ndim, layout.shape, True)
        if before and after:
            copy_leading(fresh.view(after)[:before], old)
        return self.adopt(fresh)

    def resize(self, *shape):
        """Take a new shape, keeping the leading elements and zeroing new ones.

        If self is not contiguous, or the element count changes while anything else sees the storage, self
        moves to new storage, and the other views stay as they were.
        """
        cdef int64_t sizes[8]
        cdef int ndim = read_sizes(shape, sizes)
        return self.take_shape(ndim, sizes)

    def resize_as(self, other):
        """`resize` to the other's shape."""
        cdef const bdl_view *model = &require_tensor(other).layout
        return self if bdl_same_shape(&self.layout, model) else self.take_shape(model.ndim, model.shape)

    def set(self, other=None):
        """Become a view of the other's elements or, without one, empty."""
        if other is None:
            return self.adopt(self.empty_instance())
        if require_tensor(other).dtype != self.dtype:
            raise TypeError(f"set: operands must have one type, but got {self.dtype} and {other.dtype}")
        return self.adopt(other)

    def clone(self):
        """A contiguous copy."""
        return COPY.apply(new_result(self.layout.dtype, self.layout.ndim, self.layout.shape), self)

    def contiguous(self):
        """Self if it is contiguous, or else a copy that is."""
        return self if bdl_is_contiguous(&self.layout) else self.clone()

    def empty_instance(self):
        """An empty Tensor of the same type."""
        cdef Tensor empty = Tensor.__new__(Tensor)
        empty.layout.dtype = self.layout.dtype
        return empty

    # ---- Views ----

    def view(self, *shape):
        """The same elements in another shape. One size may be -1, for whatever is left."""
        cdef int64_t sizes[8]
        cdef int d, unknown = -1, ndim = read_sizes(shape, sizes)
        cdef Tensor view = self.alias()
        cdef int64_t count = bdl_count(&view.layout)
        for d in range(ndim):
            if sizes[d] == -1:
                if unknown >= 0:
                    raise ValueError("only one size of a view may be -1")
                unknown, sizes[d] = d, 1
        cdef bdl_view layout = plan_layout(view.layout.dtype, ndim, sizes)
        if unknown >= 0 and bdl_count(&layout):
            layout.shape[unknown] = count // bdl_count(&layout)
        if bdl_count(&layout) != count:
            if unknown >= 0:
                sizes[unknown] = -1
            raise ValueError(f"cannot view shape {view.shape} as {tuple_of(sizes, ndim)}")
        if not bdl_reshape(&view.layout, &view.layout, ndim, layout.shape):
            raise ValueError(f"cannot view shape {view.shape} with strides {view.stride()} as "
                             f"{shape_of(&layout)}; call contiguous() first")
        return view

    def t(self):
        """A matrix's transpose."""
        if self.layout.ndim != 2:
            raise ValueError(f"t() needs a matrix, but got shape {self.shape}")
        return self.transpose(0, 1)

    def transpose(self, first, second):
        """A view with two dimensions swapped."""
        cdef Tensor view = self.alias()
        cdef bdl_view *layout = &view.layout
        cdef int a = read_dimension(layout, first), b = read_dimension(layout, second)
        layout.shape[a], layout.shape[b] = layout.shape[b], layout.shape[a]
        layout.strides[a], layout.strides[b] = layout.strides[b], layout.strides[a]
        return view

    def narrow(self, dim, index, size):
        """A view of `size` slices along a dimension, from `index` on."""
        cdef Tensor view = self.alias()
        cdef int d = read_dimension(&view.layout, dim)
        cdef Py_ssize_t start = PyNumber_AsSsize_t(index, IndexError), length = PyNumber_AsSsize_t(size, IndexError)
        if start < 0 or length < 0 or length > view.layout.shape[d] - start:
            raise IndexError(f"cannot take {length} slices from index {start} of dimension {d} in shape {view.shape}")
        skip_elements(&view.layout, d, start if length else 0)
        view.layout.shape[d] = length
        return view

    def select(self, dim, index):
        """A view of one slice along a dimension, without that dimension."""
        cdef Tensor view = self.alias()
        select_index(&view.layout, read_dimension(&view.layout, dim), index)
        return view

    def expand(self, *shape):
        """A view broadcast to a shape, where -1 keeps a size. It can't be written to if it repeats elements."""
        cdef int64_t sizes[8]
        cdef int d, ndim = read_sizes(shape, sizes), added = ndim - self.layout.ndim
        if added < 0:
            raise ValueError(f"cannot expand shape {self.shape} to {tuple_of(sizes, ndim)}")
        for d in range(added, ndim):
            if sizes[d] == -1:
                sizes[d] = self.layout.shape[d - added]
        return stretch(self, ndim, sizes)

    def squeeze(self, dim=None):
        """A view without the dimensions of size 1, or without `dim` if its size is 1."""
        cdef Tensor view = self.alias()
        cdef int d, only = -1 if dim is None else read_dimension(&view.layout, dim)
        for d in range(view.layout.ndim - 1, -1, -1):
            if view.layout.shape[d] == 1 and (only < 0 or d == only):
                remove_dimension(&view.layout, d)
        return view

    def __getitem__(self, key):
        cdef Tensor view = self.alias()
        return view.item() if apply_index(&view.layout, key) else view

    def __setitem__(self, key, value):
        cdef Tensor view = self.alias()
        apply_index(&view.layout, key)
        if is_number(value):
            view.fill(value)
        else:
            COPY.apply(view, stretch(as_operand(value, view.layout.dtype), view.layout.ndim, view.layout.shape))

    def __contains__(self, value):
        return value in self.numpy()

    def __iter__(self):
        return map(self.alias().__getitem__, range(len(self)))

    # ---- In place ----

    def copy(self, source):
        """self = source, converted to self's type."""
        return transform(COPY, self, as_operand(source, self.layout.dtype))

    def fill(self, value):
        """Set every element to a number."""
        if bdl_is_float(self.layout.dtype):
            return FILL.apply(self, None, None, None, value)
        return COPY.apply(self, number_tensor(value, self.layout.dtype))

    def zero(self):
        """Set every element to 0."""
        return FILL.apply(self)

    def add(self, value, other=None):
        """`add(v)`: self += v, a number or a Tensor. `add(alpha, u)`: self += alpha * u."""
        return update(ADD, self, value) if other is None else update_scaled(ADD, self, value, other)

    def sub(self, value, other=None):
        """`sub(v)`: self -= v, a number or a Tensor. `sub(alpha, u)`: self -= alpha * u."""
        return update(SUB, self, value) if other is None else update_scaled(SUB, self, value, other)

    def mul(self, value):
        """self *= a number."""
        if not is_number(value):
            raise TypeError(f"mul takes a number, not {type(value).__name__}; cmul multiplies by a Tensor")
        return with_number(CMUL, self, self, value)

    def div(self, value):
        """self /= a number or a Tensor. Integer division truncates."""
        return update(CDIV, self, value)

    def cmul(self, x, y=None):
        """`cmul(u)`: self *= u. `cmul(x, y)`: self = x * y."""
        return update(CMUL, self, x) if y is None else combine(CMUL, self, x, y)

    def cdiv(self, x, y=None):
        """`cdiv(u)`: self /= u. `cdiv(x, y)`: self = x / y."""
        return update(CDIV, self, x) if y is None else combine(CDIV, self, x, y)

    def addcmul(self, alpha, x, y):
        """self += alpha * x * y."""
        return accumulate(ADDCMUL, self, alpha, x, y)

    def addcdiv(self, alpha, x, y):
        """self += alpha * x / y."""
        return accumulate(ADDCDIV, self, alpha, x, y)

    def pow(self, x, exponent=None):
        """`pow(p)`: self **= p. `pow(x, p)`: self = x ** p. The number p is first rounded to self's type."""
        if exponent is None:
            x, exponent = None, x
        if not is_number(exponent):
            raise TypeError(f"pow takes a number as its exponent, not {type(exponent).__name__}; ** takes both")
        return transform(POWER, self, x, exponent, 1)

    def exp(self, x=None):
        """self = exp(self), or exp(x)."""
        return transform(EXP, self, x)

    def log(self, x=None):
        """self = log(self), or log(x)."""
        return transform(LOG, self, x)

    def sqrt(self, x=None):
        """self = sqrt(self), or sqrt(x)."""
        return transform(SQRT, self, x)

    def tanh(self, x=None):
        """self = tanh(self), or tanh(x)."""
        return transform(TANH, self, x)

    def addr(self, *arguments):
        """`addr([alpha,] x, y)` or `addr(beta, x, alpha, y)`: self = beta * self + alpha * outer(x, y)."""
        if len(arguments) == 4 and not is_number(arguments[1]):
            return add_product(ADDR, self, arguments[0], arguments[2], arguments[1], arguments[3])
        if len(arguments) not in (2, 3):
            raise TypeError("addr takes ([alpha,] x, y) or (beta, x, alpha, y)")
        return add_matrix_product(ADDR, self, arguments)

    def addmv(self, *arguments):
        """`addmv([[beta,] alpha,] A, x)`: self = beta * self + alpha * A @ x. beta=0 never reads self."""
        return add_matrix_product(ADDMV, self, arguments)

    def addmm(self, *arguments):
        """`addmm([[beta,] alpha,] A, B)`: self = beta * self + alpha * A @ B. beta=0 never reads self."""
        return add_matrix_product(ADDMM, self, arguments)

    def randn(self, mean=0.0, stdv=1.0, *, generator=None):
        """Fill with normal draws."""
        return RANDN(self, mean, stdv, generator=generator)

    def rand(self, low=0.0, high=1.0, *, generator=None):
        """Fill with uniform draws from [low, high)."""
        return RAND(self, low, high, generator=generator)

    def bernoulli(self, p, *, generator=None):
        """Fill with 1 at probability p, and otherwise with 0."""
        return BERNOULLI(self, p, generator=generator)

    # ---- New values ----

    def sum(self, dim=None):
        """The sum as a Python number or, along a dimension, as a Tensor in which it has size 1."""
        if dim is None:
            return reduce(SUM, self)
        cdef bdl_view kept = self.layout
        kept.shape[read_dimension(&kept, dim)] = 1
        return SUM_TO.apply(allocate(kept.dtype, kept.ndim, kept.shape, False), self, None, None, 0, 1)

    def mean(self):
        """The mean of all elements; NaN if there are none."""
        total, count = reduce(SUM, self), self.n_element()
        return total / count if count else float("nan")

    def max(self):
        """The largest element; NaN if any is NaN."""
        return reduce(MAX, self)

    def min(self):
        """The smallest element; NaN if any is NaN."""
        return reduce(MIN, self)

    def dot(self, other):
        """The sum of the products with a Tensor of as many elements."""
        cdef Tensor y = as_operand(other, self.layout.dtype)
        if bdl_count(&y.layout) != bdl_count(&self.layout):
            raise ValueError(f"dot: shapes {self.shape} and {y.shape} must have as many elements")
        return reduce(DOT, self, y)

    def __add__(self, other): return operate(ADD, self, other)
    def __sub__(self, other): return operate(SUB, self, other)
    def __mul__(self, other): return operate(CMUL, self, other)
    def __truediv__(self, other): return operate(CDIV, self, other)
    def __pow__(self, other, modulus): return operate(CPOW, self, other) if modulus is None else NotImplemented
    def __neg__(self): return operate(CMUL, self, -1)

    def __radd__(self, other): return operate(ADD, self, other)
    def __rsub__(self, other): return operate(SUB, self, other, True)
    def __rmul__(self, other): return operate(CMUL, self, other)
    def __rtruediv__(self, other): return operate(CDIV, self, other, True)
    def __rpow__(self, other, modulus): return operate(CPOW, self, other, True)

    def __iadd__(self, other): return operate_in_place(ADD, self, other)
    def __isub__(self, other): return operate_in_place(SUB, self, other)
    def __imul__(self, other): return operate_in_place(CMUL, self, other)
    def __itruediv__(self, other): return operate_in_place(CDIV, self, other)
    def __ipow__(self, other): return operate_in_place(CPOW, self, other)

    def __abs__(self): return ABS.new(self)

    def __eq__(self, other): return compare(EQUAL, self, other)
    def __ne__(self, other): return compare(NOT_EQUAL, self, other)
    def __lt__(self, other): return compare(LESS, self, other)
    def __le__(self, other): return compare(LESS_EQUAL, self, other)
    def __gt__(self, other): return compare(LESS, self, other, True)
    def __ge__(self, other): return compare(LESS_EQUAL, self, other, True)

    def __hash__(self):
        """By identity, as in PyTorch, so that a Tensor can be a dict's key."""
        return object.__hash__(self)

    def __matmul__(self, other):
        return multiply_matrices(self, as_operand(other, self.layout.dtype)) if is_operand(other) else NotImplemented

    def __imatmul__(self, other):
        product = self @ other
        if np.shape(product) != self.shape:
            raise ValueError(f"@= cannot change shape {self.shape} to {np.shape(product)}")
        return self.copy(product)

    # ---- Export ----

    def numpy(self):
        """An array that shares this memory, and keeps it alive."""
        note_escape(self, "numpy()")
        return array_of(self)

    def item(self):
        """The only element, as a Python number."""
        if bdl_count(&self.layout) != 1:
            raise ValueError(f"only a Tensor of one element is a number, but this has shape {self.shape}")
        note_escape(self, "item()")
        return array_of(self).item()

    def tolist(self):
        """The elements as nested lists."""
        note_escape(self, "tolist()")
        return array_of(self).tolist()

    def __bool__(self):
        if bdl_count(&self.layout) != 1:
            raise ValueError(f"only a Tensor of one element is true or false, but this has shape {self.shape}. "
                             "To compare two Tensors as wholes, use a.equal(b) or `a is b`")
        return bool(self.item())

    def __float__(self): return float(self.item())
    def __int__(self): return int(self.item())
    def __format__(self, spec): return format(self.item(), spec) if spec else repr(self)

    def __array__(self, dtype=None, copy=None):
        return self.numpy().__array__(dtype) if copy is None else np.array(self.numpy(), dtype, copy=copy)

    def __getbuffer__(self, Py_buffer *buffer, int flags):
        # The array becomes the exporter, so the buffer outlives a resize.
        cdef Py_buffer exported
        PyObject_GetBuffer(self.numpy(), &exported, flags)
        Py_XDECREF(<PyObject *>buffer.obj)
        memcpy(buffer, &exported, sizeof(Py_buffer))

    def __dlpack__(self, **options):
        array = self.numpy()
        if min(array.strides, default=0) < 0 and not options.get("copy"):  # torch would abort the process
            raise BufferError("cannot share a Tensor with negative strides by DLPack; call contiguous() first")
        return array.__dlpack__(**options)

    def __dlpack_device__(self):
        return array_of(self).__dlpack_device__()

    def __reduce__(self):
        return reduce_tied(self) if may_be_tied(self) else (Tensor, (self.numpy(),))

    def __copy__(self):
        return self.clone()

    def __deepcopy__(self, memo):
        if not may_be_tied(self):
            return self.clone()
        rebuild, arguments = reduce_tied(self)
        return rebuild(*deepcopy(arguments, memo))

    def __repr__(self):
        array = array_of(self)
        shape = f", shape={self.shape}" if array.size == 0 and array.ndim > 1 else ""
        return f"Tensor({np.array2string(array, separator=', ', prefix='Tensor(')}{shape}, dtype={array.dtype})"


cdef int copy_leading(Tensor flat, Tensor source) except -1:
    """Fills a vector with the source's first elements, without touching the rest."""
    cdef int64_t count = bdl_count(&flat.layout), row, rows
    if count == bdl_count(&source.layout):
        flat.copy(source)
    elif count:
        row = bdl_count(&source.layout) // source.layout.shape[0]
        rows = count // row
        if rows:
            flat[:rows * row].copy(source[:rows])
        copy_leading(flat[rows * row:], source.select(0, rows))
    return 0
