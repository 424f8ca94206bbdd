"""An elementwise step writes over an input that nothing needs after it, which is in the cache already."""

from bigdl_lite._core import Op
from bigdl_lite._plan.passes.layouts import FUSED
from bigdl_lite._plan.trace import Buffer, Trace


def run_in_place(trace: Trace) -> Trace:
    first_use: dict[Buffer, int] = {}
    last_use: dict[Buffer, int] = {}
    for time, view in trace.uses():
        first_use.setdefault(view.buffer, time)
        last_use[view.buffer] = time
    homes: dict[Buffer, Buffer] = {}
    for time, step in enumerate(trace.steps):
        output = step.outputs[0]
        if len(step.outputs) > 1 or first_use[output.buffer] < time or not Op(step.op).is_elementwise:
            continue
        candidates = [step.named["addend"]] if step.op in FUSED else step.inputs
        for view in candidates:
            ends = last_use[view.buffer] == time and not view.buffer.constant
            has_same_layout = view._replace(buffer=output.buffer) == output
            if ends and has_same_layout and view.buffer.nbytes == output.buffer.nbytes:
                homes[output.buffer] = homes.get(view.buffer, view.buffer)
                break
    return trace.with_views(lambda view: view._replace(buffer=homes.get(view.buffer, view.buffer)))
