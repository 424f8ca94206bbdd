"""A pass is one run through a model, forward or backward, on one thread."""

from __future__ import annotations

from contextvars import ContextVar
from typing import Any

from bigdl_lite._core import as_arrays
from bigdl_lite.nn._activity import Activity

_current: ContextVar[Any] = ContextVar("current_pass", default=None)
current_pass = _current.get


class Pass:
    """The block in which a pass runs. Each call from a user's code opens one, within any under way."""

    replicates = False
    """Whether it leaves the layers alone, and has a `forward` that runs a replica in place of each."""
    reuses_gradients = False
    """Whether `update_grad_input` has run, so that only the parameters' gradients are left."""
    last: tuple[Activity, Activity] = (None, None)
    """The result and the arguments of the last layer, if that has no more use for its result."""
    child_calls: Any = None
    """What a user's layer, whose pass this is, has run."""

    def __init__(self, given: Activity) -> None:
        self.outer = outer = current_pass()
        self.given = given if outer is None else (given, outer.given)  # which no buffer may overwrite
        self.taken: set[object] = set()  # the layers whose own state serves a call already
        self.penalized: set[object] = set() if outer is None else outer.penalized
        self.predicts: bool = outer is not None and outer.predicts  # no backward will follow

    def __enter__(self) -> Any:
        self._token = _current.set(self)
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        _current.reset(self._token)

    def arrays(self, result: Activity) -> Any:
        """The pass's result for a NumPy caller, who gets the last layer's own memory where that is safe."""
        return as_arrays(result, result is self.last[0], self.last[1])
