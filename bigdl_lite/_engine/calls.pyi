from collections.abc import Callable
from typing import Any, final

from typing_extensions import Self

class Pass:
    outer: Pass | None
    given: Any
    taken: set[Any]
    regularized: set[Any]
    predicts: bool
    replicates: bool
    reuses_gradients: bool
    drops_gradients: bool
    replicas: dict[Any, Any] | None
    child_calls: Any
    last_result: Any
    last_arguments: Any
    def __init__(self, given: object) -> None: ...
    def __enter__(self) -> Self: ...
    def __exit__(self, *error: object) -> None: ...

@final
class Call:
    input_shapes: Any
    input: Any
    tape: Any
    repeats: Any
    replica_of: Any
    is_recording: bool
    is_being_scaled: bool
    def copy(self) -> Call: ...

@final
class Method:
    function: Callable[..., Any]
    def __init__(self, function: Callable[..., Any], name: str, is_derived: bool = False) -> None: ...

def current_pass() -> Any: ...
def runner_for(module: Any) -> Any: ...
def converted_input(module: Any, value: Any) -> Any: ...
def forward(module: Any, input: Any) -> Any: ...
def forward_for_caller(module: Any, x: Any, now: Pass) -> Any: ...
def forward_within(module: Any, x: Any, now: Pass) -> Any: ...
def backward(
    module: Any, input: Any, grad_output: Any, to_input: bool = True, to_weights: bool = True
) -> Any: ...
def backward_within(
    module: Any, x: Any, grad_output: Any, now: Pass, to_input: bool, to_weights: bool
) -> Any: ...
def forget_call(module: Any, from_pool: bool = False, buffers: dict[str, bool] | None = None) -> None: ...
def instances_among(
    attributes: dict[str, Any], kind: type | tuple[type, ...], skipped: str = "", levels: int = ...
) -> list[Any]: ...
