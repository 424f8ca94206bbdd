# What the engine's compiled calls use of the Tensor's extension.

cpdef shapes(value)
cpdef bint has_shapes(value, expected) except -1
cpdef bint is_native(value)
cpdef emptied(value, bint from_pool=*)
cpdef writable(buffer, given)
cpdef without_large(value)
cpdef as_arrays(value, bint may_alias=*, given=*)
cpdef read_only(value)
cpdef aliases_of(value)
cpdef bint same_values(first, second) except -1
cpdef bint is_borrowed(tensor) except -1
