"""Runs at once the steps that no input reaches."""

from dataclasses import replace

import numpy as np

from bigdl_lite._core import Op, _is_forward_op, from_numpy
from bigdl_lite._plan.trace import Buffer, BufferView, Constants, Step, Trace

_SMALL_BYTES = 1 << 16  # a larger result is stored only if it is no larger than what it is made from


def fold_constants(trace: Trace, constants: Constants) -> Trace:
    writes, reads = trace.accesses()
    folded: dict[Buffer, Buffer] = {}
    done: set[int] = set()

    def known(view: BufferView) -> BufferView:
        return view._replace(buffer=folded.get(view.buffer, view.buffer))

    for time, step in enumerate(trace.steps):
        targets = {view.buffer for view in step.outputs if view.size}
        if step.draws or not targets or any(writes[target][-1] != time for target in targets):
            continue
        times = sorted({each for target in targets for each in writes[target]})
        is_input = times[0] < 0
        is_read_meanwhile = any(
            each < time and each not in times for target in targets for each in reads[target]
        )
        if is_input or is_read_meanwhile:
            continue
        writers = [trace.steps[each] for each in times]
        writers = [each._replace(inputs=list(map(known, each.inputs))) for each in writers]
        if _can_run(writers, targets):
            folded |= _run(writers, targets, constants)
            done.update(times)
    remaining = [step for time, step in enumerate(trace.steps) if time not in done]
    return replace(trace, steps=remaining).with_views(known)


def _can_run(steps: list[Step], targets: set[Buffer]) -> bool:
    sources = [view for step in steps for view in step.operands if view.buffer not in targets]
    are_plain = all(_is_forward_op(step.op) and not step.draws for step in steps)
    if not are_plain or not all(map(BufferView.is_known, sources)):
        return False
    given = sum(buffer.nbytes for buffer in {view.buffer for view in sources})
    return all(target.nbytes <= max(given, _SMALL_BYTES) for target in targets)


def _run(steps: list[Step], targets: set[Buffer], constants: Constants) -> dict[Buffer, Buffer]:
    memory = {target: np.zeros(target.nbytes, np.uint8) for target in targets}
    for step in steps:
        arrays = [
            view.within(memory[view.buffer]) if view.buffer in memory else view.values()
            for view in step.operands
        ]
        Op(step.op)(*map(from_numpy, arrays), *step.scalars)
    return {target: Buffer(target.nbytes, constants.of_bytes(memory[target].tobytes())) for target in targets}
