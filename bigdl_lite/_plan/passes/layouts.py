"""Keeps images channels-last from one convolution to the next. Ops take any strides, so only those change."""

from bigdl_lite._core import Op
from bigdl_lite._plan.trace import Buffer, BufferView, Step, Trace

FUSED = {"convolve_panels", "convolve_channels"}
_OF_IMAGES = {"max_pool", "average_pool", "neighbour_sums"}


def takes_any_strides(step: Step) -> bool:
    return step.op in _OF_IMAGES or Op(step.op).is_elementwise


def _planes_of_buffer(view: BufferView) -> int:
    """How many planes its buffer has, if the view is some planes of a contiguous image. Otherwise 0."""
    if len(view.shape) != 4 or view.size == 0:
        return 0
    samples, _, height, width = view.shape
    area = height * width
    planes, rest = divmod(view.buffer.nbytes // view.dtype.itemsize, samples * area)
    fits = not rest and view.offset % area == 0 and view.has_strides((planes * area, area, width, 1))
    return planes if fits and view.offset // area + view.shape[1] <= planes else 0


def put_channels_last(trace: Trace) -> Trace:
    # The image shapes as which each buffer is used. An empty one stands for a use that needs its layout.
    shapes: dict[Buffer, set[tuple[int, ...]]] = {}
    for time, view in trace.uses():
        planes = _planes_of_buffer(view) if 0 <= time < len(trace.steps) else 0
        shapes.setdefault(view.buffer, set()).add((view.shape[0], planes, *view.shape[2:]) if planes else ())
    for step in trace.steps:
        if not takes_any_strides(step):
            for view in step.outputs:
                shapes[view.buffer].add(())
    images = {buffer: min(each) for buffer, each in shapes.items() if len(each) == 1 and min(each)}
    last: set[Buffer] = set()
    for step in trace.steps:
        if step.op in FUSED or any(view.buffer in last for view in step.inputs):
            last.update(view.buffer for view in step.outputs if view.buffer in images)

    def restrided(view: BufferView) -> BufferView:
        if view.buffer not in last:
            return view
        _, planes, height, width = images[view.buffer]
        strides = height * width * planes, 1, width * planes, planes
        return view._replace(offset=view.offset // (height * width), strides=strides)

    return trace.with_views(restrided)
