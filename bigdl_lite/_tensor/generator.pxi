# Random generators.

STREAMS = ("fast", "bigdl")  # in the order of bdl_stream


@cython.final
cdef class Generator:
    """A stream of random numbers: "fast" (Philox, vectorised and parallel) or "bigdl" (BigDL's own numbers).

    Without a seed, the operating system supplies one.
    """

    cdef bdl_generator state
    cdef bint seeded

    def __init__(self, seed=None, stream="fast"):
        if stream not in STREAMS:
            raise ValueError(f"stream must be 'fast' or 'bigdl', not {stream!r}")
        number = int.from_bytes(os.urandom(8), "little") if seed is None else PyNumber_Index(seed)
        if not -(2**63) <= number < 2**64:
            raise ValueError(f"a seed must fit in 64 bits, and {number} does not")
        with twister_lock:
            bdl_seed(NULL, &self.state, STREAMS.index(stream), number % 2**64)
        self.seeded = seed is not None

    @property
    def stream(self):
        """"fast" or "bigdl"."""
        return STREAMS[self.state.stream]

    def __repr__(self):
        return f"Generator({self.state.seed}, stream={self.stream!r})"

    def __reduce__(self):
        return Generator, (0,), self.__getstate__()

    def __getstate__(self):
        with twister_lock:
            return (<char *>&self.state)[:sizeof(bdl_generator)], self.seeded

    def __setstate__(self, state):
        cdef bytes data = state[0]
        cdef bdl_generator restored
        if len(data) != sizeof(bdl_generator):
            raise ValueError(f"a generator's state has {sizeof(bdl_generator)} bytes, not {len(data)}")
        memcpy(&restored, <char *>data, sizeof(bdl_generator))
        if restored.stream >= len(STREAMS):
            raise ValueError(f"a generator's state names the unknown stream {restored.stream}")
        if restored.stream == BDL_STREAM_FAST:
            restored.twister[0] = 1  # bdl_seed's mark, which earlier releases' states lack
        with twister_lock:
            self.state = restored
        self.seeded = state[1]


cdef object twister_lock = allocate_lock()  # BigDL's stream is serial, and draws run without the GIL
cdef Generator default_generator = Generator()
_default_generator = default_generator

# None, or a function that takes the generator of a draw, and gives the one to use.
cdef object generator_choice = ContextVar("generator_choice", default=None)
_generator_choice = generator_choice


# Predictions in other threads than the one that seeded draw from a second stream, and so can't disturb its run.
cdef Generator serving_generator = Generator()
cdef object seeding_thread = None
SERVING_SALT = 0x9E3779B97F4A7C15


def _stream_for_serving():
    """The default generator for this thread's predictions."""
    return default_generator if seeding_thread in (None, get_ident()) else serving_generator


def manual_seed(seed, stream="fast"):
    """Seed the default generator, and choose its stream: "fast", or "bigdl" for BigDL's own numbers."""
    global seeding_thread
    default_generator.__init__(PyNumber_Index(seed), stream)
    serving_generator.__init__(default_generator.state.seed ^ SERVING_SALT)
    seeding_thread = get_ident()


def _after_fork():
    global twister_lock, seeding_thread
    twister_lock = allocate_lock()
    if seeding_thread is not None:
        seeding_thread = get_ident()
    if not default_generator.seeded:
        default_generator.__init__()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
