"""Blocks that leave the model and the process in order, however a run ends."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator
from types import FrameType

from bigdl_lite import _engine
from bigdl_lite._core import Tensor, get_num_threads, set_num_threads
from bigdl_lite.nn.module import Module


@contextlib.contextmanager
def thread_count(threads: int | None) -> Iterator[None]:
    """Run the block on this many threads. None changes nothing."""
    if threads is None:
        yield
        return
    before = get_num_threads()
    set_num_threads(threads)
    try:
        yield
    finally:
        set_num_threads(0)  # a count that was automatic stays so
        if get_num_threads() != before:
            set_num_threads(before)


class HeldInterrupt:
    """Holds the first Ctrl-C back until `release`, or the block's end. A second one acts at once."""

    def __init__(self) -> None:
        self.pending = False
        handler = signal.getsignal(signal.SIGINT)
        self._handler: Callable[[int, FrameType | None], object] | None = None
        if callable(handler) and threading.current_thread() is threading.main_thread():
            self._handler = handler

    def _hold(self, number: int, frame: FrameType | None) -> None:
        if self.pending:
            self.release()
        else:
            self.pending = True

    def release(self) -> None:
        """Let the program's own handler have a pending Ctrl-C. Python's raises KeyboardInterrupt."""
        if self.pending and self._handler is not None:
            self.pending = False
            self._handler(signal.SIGINT, None)

    def __enter__(self) -> "HeldInterrupt":
        if self._handler is not None:
            signal.signal(signal.SIGINT, self._hold)
        return self

    def __exit__(self, *error: object) -> None:
        if self._handler is not None:
            signal.signal(signal.SIGINT, self._handler)
        self.release()


class UndoOnError:
    """If the block fails, takes back what it did to the gradients and to buffers such as running means."""

    def __init__(self, model: Module) -> None:
        self._model = model
        self._copies: list[tuple[Module, str, Tensor]] = [
            (module, name, getattr(module, name).empty_instance())
            for module in _engine.walk(model)
            for name in _engine.buffer_names(module, persistent=True)
        ]

    def __enter__(self) -> None:
        for module, name, copy in self._copies:
            buffer = getattr(module, name)
            copy.resize_as(buffer).copy(buffer)

    def __exit__(self, kind: type[BaseException] | None, *error: object) -> None:
        if kind is not None:
            for module, name, copy in self._copies:
                getattr(module, name).resize_as(copy).copy(copy)
            self._model.zero_grad_parameters()
