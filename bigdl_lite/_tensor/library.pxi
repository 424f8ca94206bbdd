# Binds to the package's C library by its path. Were it linked by name, a host that embeds Python could put its
# own copy, perhaps of another release, in its place. csrc/library.mk writes binding.h.

cdef extern from *:
    """
    #define NAME_OF(name) #name,
    #define POINTER_OF(name) (void **)&bound_##name,
    static const char *BDL_FUNCTION_NAMES[] = {BDL_EACH_FUNCTION(NAME_OF) NULL};
    static void **BDL_FUNCTION_POINTERS[] = {BDL_EACH_FUNCTION(POINTER_OF)};
    """
    const char *BDL_LIBRARY
    const char *BDL_FUNCTION_NAMES[]
    void **BDL_FUNCTION_POINTERS[]


cdef int bind_library() except -1:
    cdef int index = 0
    library = ctypes.CDLL(os.path.join(os.path.dirname(os.path.abspath(__file__)), BDL_LIBRARY.decode()))
    while BDL_FUNCTION_NAMES[index] != NULL:
        function = library[BDL_FUNCTION_NAMES[index].decode()]
        BDL_FUNCTION_POINTERS[index][0] = <void *><uintptr_t>ctypes.cast(function, ctypes.c_void_p).value
        index += 1
    return 0


bind_library()
