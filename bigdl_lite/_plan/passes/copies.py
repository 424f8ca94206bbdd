"""Does without copies: their readers go to the source, or their writers to the target."""

from dataclasses import replace

import numpy as np

from bigdl_lite._plan.passes.layouts import takes_any_strides
from bigdl_lite._plan.trace import Buffer, BufferView, Step, Trace


def _is_copy(step: Step) -> bool:
    scales_by_one = step.op == "affine" and repr(step.scalars) == "[1.0, -0.0]"  # as Dropout does
    if step.op != "copy" and not scales_by_one:
        return False
    target, source = step.operands
    return (target.dtype, target.size) == (source.dtype, source.size)


def drop_copies(trace: Trace) -> Trace:
    """Those of a contiguous tensor that neither it nor its copy ever changes after."""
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
        if (
            not copies
            or len(copies) < len(times)
            or min(reads[joined], default=-1) <= times[-1]
            or _overlap(copies)
        ):
            continue
        for time, (_, [target], [part], *_) in zip(times, copies, strict=True):
            if reads[part.buffer] == [time] and len(writes[part.buffer]) == 1 and part.shape == target.shape:
                writer = steps.get(earlier := writes[part.buffer][0])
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
