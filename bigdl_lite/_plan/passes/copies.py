"""Does without copies: their readers go to the source, or their writers to the target."""

from dataclasses import replace

import numpy as np

from bigdl_lite._plan.passes.layouts import takes_any_strides
from bigdl_lite._plan.trace import Buffer, BufferView, Step, Trace


def _is_copy(step: Step) -> bool:
    if step.op == "affine":  # Dropout scales by 1 in evaluation mode
        factor, shift = step.named["factor"], step.named["shift"]
        if factor != 1 or repr(shift) != "-0.0":
            return False
    elif step.op != "copy":
        return False
    target, source = step.operands
    return (target.dtype, target.size) == (source.dtype, source.size)


def drop_copies(trace: Trace) -> Trace:
    """Drop each copy of a contiguous tensor, if neither the source nor the copy changes afterwards."""
    writes, _ = trace.accesses()
    sources: dict[Buffer, BufferView] = {}

    def original(view: BufferView) -> BufferView:
        source = sources.get(view.buffer)
        return view._replace(buffer=source.buffer, offset=source.offset + view.offset) if source else view

    steps = []
    for time, step in enumerate(trace.steps):
        if _is_copy(step):
            target, source = step.outputs[0], original(step.inputs[0])
            lasts = writes[target.buffer] == [time] and max(writes[source.buffer], default=-1) < time
            if lasts and target.fills_buffer() and target.is_contiguous() and source.is_contiguous():
                sources[target.buffer] = source
                continue
        steps.append(step)
    return replace(trace, steps=steps).with_views(original)


def write_into_joins(trace: Trace) -> Trace:
    """A part that is only copied into a larger tensor, as Concat's are, is computed there."""
    writes, reads = trace.accesses()
    steps = dict(enumerate(trace.steps))
    for joined, times in list(writes.items()):
        copies = [steps[time] for time in times if time in steps and _is_copy(steps[time])]
        only_copied_to = bool(copies) and len(copies) == len(times)
        if not only_copied_to or min(reads[joined], default=-1) <= times[-1] or _overlap(copies):
            continue
        for time, copy in zip(times, copies, strict=True):
            target, part = copy.operands
            if reads[part.buffer] != [time] or len(writes[part.buffer]) != 1 or part.shape != target.shape:
                continue
            [earlier] = writes[part.buffer]
            writer = steps.get(earlier)
            if writer and writer.outputs == [part] and takes_any_strides(writer):
                steps[earlier] = writer._replace(outputs=[target])
                del steps[time]
    return replace(trace, steps=list(steps.values()))


def _overlap(copies: list[Step]) -> bool:
    targets = [step.outputs[0] for step in copies]
    flags = np.zeros(targets[0].buffer.nbytes // targets[0].dtype.itemsize, np.bool_)
    for target in targets:
        target._replace(dtype=flags.dtype).within(flags)[...] = True
    return int(np.count_nonzero(flags)) < sum(target.size for target in targets)
