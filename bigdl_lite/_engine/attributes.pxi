# Finding the layers within a layer. Every walk of a model does so, and an attribute may be a long list.


cdef int collect(values, kind, int levels, list found) except -1:
    for value in values:
        if isinstance(value, (list, tuple, dict)):
            if levels:
                collect(value.values() if isinstance(value, dict) else value, kind, levels - 1, found)
        elif is_one_of(value, kind):
            found.append(value)
    return 0


cdef bint is_one_of(value, kind) except -1:
    if isinstance(kind, type):
        return PyObject_TypeCheck(value, <PyTypeObject *>kind)
    for each in <tuple?>kind:
        if is_one_of(value, each):
            return True
    return False


def instances_among(dict attributes not None, kind, str skipped="", int levels=4):
    """The attributes of this class or these classes, and those within so many levels of lists, tuples and dicts."""
    found = []
    collect([value for name, value in attributes.copy().items() if name != skipped], kind, levels, found)
    return found
