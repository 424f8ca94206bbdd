# Threads and instruction sets.


def set_num_threads(threads):
    """Use this many threads from now on. 0 restores the automatic count. Results never depend on it."""
    count = PyNumber_Index(threads)
    if not 0 <= count <= BDL_MAX_THREADS:
        raise ValueError(f"the thread count must be from 1 to {BDL_MAX_THREADS}, or 0 for automatic, not {count}")
    bdl_choose_threads(&thread_choice, count)


def get_num_threads():
    """The number of threads that a large operation would use now."""
    cdef bdl_context *context = take_context()
    cdef int count = bdl_get_num_threads(context)
    return_context(context)
    return count


def build_info():
    """The instruction set in use ("isa"), those that this CPU runs ("isas"), "openmp" and "version"."""
    return {
        "isa": bdl_isa().decode(),
        "isas": _supported_isas(),
        "openmp": bdl_has_openmp(),
        "version": _version_text(bdl_version()),
    }


cdef str _version_text(int version):
    return f"{version // 10000}.{version // 100 % 100}.{version % 100}"


def _supported_isas():
    names = []
    while bdl_supported_isa(len(names)) != NULL:
        names.append(bdl_supported_isa(len(names)).decode())
    return names


def _select_isa(name):
    """Switch the instruction set while no op runs."""
    bdl_select_isa(_supported_isas().index(name))


def _allow_team_rest(bint allowed):
    bdl_set_backoff(NULL, allowed)


def _cpu_quota(root):
    return bdl_cpu_quota(os.fsencode(root))


if bdl_isa() == NULL:
    check(bdl_report_bad_isa(NULL), NULL)
