# Which op serves each of the Tensor's methods and operators, and in what shape.

cdef Op COPY = Op("copy"), FILL = Op("fill"), AFFINE = Op("affine"), POWER = Op("power"), CPOW = Op("cpow")
cdef Op ADD = Op("add"), SUB = Op("sub"), CMUL = Op("cmul"), CDIV = Op("cdiv")
cdef Op ADD_SCALED = Op("add_scaled"), ADDCMUL = Op("addcmul"), ADDCDIV = Op("addcdiv")
cdef Op EXP = Op("exp"), LOG = Op("log"), SQRT = Op("sqrt"), TANH = Op("tanh"), ABS = Op("abs")
cdef Op EQUAL = Op("equal"), NOT_EQUAL = Op("not_equal"), LESS = Op("less"), LESS_EQUAL = Op("less_equal")
cdef Op SUM = Op("sum"), SUM_TO = Op("sum_to"), DOT = Op("dot"), MAX = Op("max"), MIN = Op("min")
cdef Op ADDR = Op("addr"), ADDMV = Op("addmv"), ADDMM = Op("addmm"), BATCH_PRODUCT = Op("batch_product")
cdef Op RAND = Op("rand"), RANDN = Op("randn"), BERNOULLI = Op("bernoulli")


cdef bint takes_shape(Tensor tensor, const bdl_view *result) noexcept:
    """Whether the tensor is empty in the sense of `Tensor()`, and not just the right shape with a 0 in it."""
    cdef bdl_view unused
    if bdl_count(&tensor.layout) or bdl_same_shape(&tensor.layout, result):
        return False
    if tensor.layout.ndim == 1:
        return True
    return bdl_count(result) > 0 and not bdl_broadcast(&unused, result, tensor.layout.ndim, tensor.layout.shape)


cdef Tensor target_of(Tensor tensor, Tensor x, Tensor y=None):
    """Where a named method writes: the tensor or, if it is empty, zeros that it adopts on success."""
    if bdl_count(&tensor.layout):
        return tensor
    cdef bdl_view result = x.layout
    if y is not None and bdl_count(&y.layout) != bdl_count(&x.layout):
        result.ndim = broadcast_shapes(&x.layout, &y.layout, result.shape)
    return allocate(tensor.layout.dtype, result.ndim, result.shape, True) if takes_shape(tensor, &result) else tensor


cdef Tensor product_target(Tensor tensor, int ndim, int64_t rows, int64_t columns):
    cdef int64_t shape[2]
    shape[:] = [rows, columns]
    return tensor if bdl_count(&tensor.layout) else allocate(tensor.layout.dtype, ndim, shape, True)


cdef Tensor with_number(Op op, Tensor out, Tensor x, number):
    if bdl_is_float(x.layout.dtype):
        if op is ADD or op is SUB:
            return AFFINE.apply(out, x, None, None, 1, <double>number if op is ADD else -<double>number)
        if op is CMUL:
            return AFFINE.apply(out, x, None, None, number, -0.0)
        if op is CPOW:
            return POWER.apply(out, x, None, None, number, 1, 0)
    return op.apply(out, x, number_tensor(number, x.layout.dtype))


cdef Tensor update(Op op, Tensor tensor, value):
    """tensor = tensor op value, by the rules of the named methods."""
    if is_number(value):
        return with_number(op, tensor, tensor, value)
    cdef Tensor operand = as_operand(value, tensor.layout.dtype), out = target_of(tensor, operand)
    return tensor.adopt(op.apply(out, out, operand))


cdef Tensor update_scaled(Op op, Tensor tensor, alpha, value):
    """tensor = tensor op alpha * value, for ADD and SUB."""
    if not is_number(alpha):
        raise TypeError(f"alpha must be a number, not {type(alpha).__name__}")
    cdef Tensor operand = as_operand(value, tensor.layout.dtype)
    if not bdl_is_float(operand.layout.dtype):
        return update(op, tensor, operate(CMUL, operand, alpha))
    cdef Tensor out = target_of(tensor, operand)
    return tensor.adopt(ADD_SCALED.apply(out, out, operand, None, <double>alpha if op is ADD else -<double>alpha))


cdef Tensor combine(Op op, Tensor tensor, first, second):
    cdef Tensor x = as_operand(first, tensor.layout.dtype), y = as_operand(second, tensor.layout.dtype)
    return tensor.adopt(op.apply(target_of(tensor, x, y), x, y))


cdef Tensor accumulate(Op op, Tensor tensor, double alpha, first, second):
    cdef Tensor x = as_operand(first, tensor.layout.dtype), y = as_operand(second, tensor.layout.dtype)
    cdef Tensor out = target_of(tensor, x, y)
    return tensor.adopt(op.apply(out, out, x, y, alpha))


cdef Tensor transform(Op op, Tensor tensor, source, double a=0, double b=0):
    cdef Tensor x = tensor if source is None else as_operand(source, tensor.layout.dtype)
    return tensor.adopt(op.apply(target_of(tensor, x), x, None, None, a, b))


cdef Tensor add_product(Op op, Tensor tensor, double beta, double alpha, first, second):
    cdef Tensor x = as_operand(first, tensor.layout.dtype), y = as_operand(second, tensor.layout.dtype)
    cdef int64_t rows = x.layout.shape[0] if x.layout.ndim else 0
    cdef int64_t columns = y.layout.shape[y.layout.ndim - 1] if y.layout.ndim else 0
    cdef Tensor out = product_target(tensor, 1 if op is ADDMV else 2, rows, columns)
    return tensor.adopt(op.apply(out, x, y, None, beta, alpha))


cdef Tensor add_matrix_product(Op op, Tensor tensor, tuple arguments):
    cdef Py_ssize_t count = len(arguments)
    if not 2 <= count <= 4:
        raise TypeError(f"{op.op.name.decode()} takes [[beta,] alpha,] and two tensors, not {count} arguments")
    return add_product(op, tensor, arguments[0] if count == 4 else 1, arguments[count - 3] if count >= 3 else 1,
                       arguments[count - 2], arguments[count - 1])


cdef double reduce(Op op, Tensor x, Tensor y=None) except? -1:
    if recorders:
        note_escape(x, op.op.name.decode() + "()")
    cdef Tensor result = op.apply(allocate(BDL_FLOAT64, 0, NULL, False), x, y)
    return (<double *>result.layout.data)[0]


cdef Tensor stretch(Tensor tensor, int ndim, const int64_t *shape):
    """The tensor broadcast to a shape, so that the op doesn't pair equal counts."""
    cdef bdl_view layout
    if not bdl_broadcast(&layout, &tensor.layout, ndim, shape):
        raise ValueError(f"shape {shape_of(&tensor.layout)} does not broadcast to {tuple_of(shape, ndim)}")
    require_valid(&layout)
    return tensor.viewed_as(&layout)


cdef inline bint is_operand(value):
    return isinstance(value, (Tensor, cnp.ndarray, list, tuple)) or is_number(value)


cdef object operate(Op op, Tensor x, other, bint swapped=False):
    """x op other, or other op x, in a new Tensor and by NumPy's rules."""
    if not is_operand(other):
        return NotImplemented
    if not swapped and is_number(other):
        return with_number(op, new_result(x.layout.dtype, x.layout.ndim, x.layout.shape), x, other)
    cdef Tensor y = as_operand(other, x.layout.dtype)
    cdef int64_t shape[8]
    cdef int ndim = broadcast_shapes(&x.layout, &y.layout, shape)
    cdef Tensor out = new_result(x.layout.dtype, ndim, shape)
    # An operand with all of the result's elements differs from it by leading 1s at most: pairing is right.
    return op.apply(out, y, x) if swapped else op.apply(out, x, y)


cdef Tensor converted(Tensor x, int code):
    return x if x.layout.dtype == code else COPY.apply(new_result(code, x.layout.ndim, x.layout.shape), x)


cdef object compare(Op op, Tensor x, other, bint swapped=False):
    """x op other, as 0 and 1 of x's type. Two types, such as those of indices and labels, meet in a wider one."""
    if not is_operand(other):
        return NotImplemented
    cdef int code = x.layout.dtype
    if not bdl_is_float(code) and not isinstance(other, Tensor):
        other = parse_numbers(other)  # which keeps a fraction
    cdef Tensor y = as_operand(other, code)
    cdef int common = code
    if y.layout.dtype != code:
        common = BDL_FLOAT64 if bdl_is_float(code) or bdl_is_float(y.layout.dtype) else BDL_INT64
    return converted(operate(op, converted(x, common), converted(y, common), swapped), code)


cdef object operate_in_place(Op op, Tensor tensor, other):
    if not is_operand(other):
        return NotImplemented
    if is_number(other):
        return with_number(op, tensor, tensor, other)
    cdef Tensor y = as_operand(other, tensor.layout.dtype)
    if not bdl_same_shape(&y.layout, &tensor.layout):
        y = stretch(y, tensor.layout.ndim, tensor.layout.shape)
    return op.apply(tensor, tensor, y)


cdef object multiply_matrices(Tensor a, Tensor b):
    """NumPy's `@`: vectors on either side, and stacks of matrices."""
    first, second = a.shape, b.shape
    if not first or not second or first[len(first) - 1] != second[max(len(second) - 2, 0)]:
        raise ValueError(f"cannot multiply matrices of shapes {first} and {second}")
    if len(first) == len(second) == 1:
        return a.dot(b)
    if len(first) == len(second) == 2:
        return ADDMM.apply(empty_like_shape(a, (first[0], second[1])), a, b, None, 0, 1)
    if len(first) + len(second) == 3:
        matrix, vector = (a, b) if len(first) == 2 else (b.t(), a)
        return ADDMV.apply(empty_like_shape(a, matrix.shape[:1]), matrix, vector, None, 0, 1)
    if len(first) == 1:
        return multiply_matrices(a[None], b).squeeze(-2)
    if len(second) == 1:
        return multiply_matrices(a, b[:, None]).squeeze(-1)
    return multiply_stacks(a, b)


cdef Tensor multiply_stacks(Tensor a, Tensor b):
    """One op for all the matrices, so that a recording has the same steps for any batch."""
    first, second = a.shape, b.shape
    stack = first[:-2] if first[:-2] == second[:-2] else np.broadcast_shapes(first[:-2], second[:-2])
    cdef Tensor out = empty_like_shape(a, stack + first[-2:-1] + second[-1:])
    if not a.n_element() or not b.n_element():
        return out.zero()
    if len(second) == 2:
        ADDMM.apply(out.view(-1, second[1]), reshaped(a, (-1, second[0])), b, None, 0, 1)
        return out
    batch = -1, stack[len(stack) - 1]
    a = reshaped(a.expand(stack + first[-2:]), batch + first[-2:])
    b = reshaped(b.expand(stack + second[-2:]), batch + second[-2:])
    BATCH_PRODUCT.apply(out.view(batch + out.shape[-2:]), a, b, None, 1)
    return out


cdef Tensor empty_like_shape(Tensor model, tuple sizes):
    cdef int64_t shape[8]
    cdef int ndim = read_sizes((sizes,), shape)
    return new_result(model.layout.dtype, ndim, shape)
