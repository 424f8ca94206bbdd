"""Makes one step of a convolution or a Linear and what follows it.

Scales and shifts of its channels, as batch normalisation's, go into the weights. A sum with another tensor
and a ReLU happen as it stores its results.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bigdl_lite._ops import ENTRIES
from bigdl_lite._plan.passes.product import Product
from bigdl_lite._plan.trace import BufferView, Constants, Step, Trace


def fuse_products(trace: Trace, constants: Constants) -> Trace:
    writes, reads = trace.accesses()
    steps = dict(enumerate(trace.steps))
    for first, step in enumerate(trace.steps):
        if not (product := Product.of(step)):
            continue
        time = first
        while writes[product.y.buffer] == [time] and len(later := reads[product.y.buffer]) == 1:
            # The product moves to its follower's place, so what it reads must stay as it is till then.
            changes = any(
                time < each < later[0] for view in product.sources() for each in writes[view.buffer]
            )
            if changes or later[0] not in steps or not _absorb(product, steps[later[0]]):
                break
            del steps[time]
            time = later[0]
        steps[time] = product.as_step(constants)
    return replace(trace, steps=list(steps.values()))


def _absorb(product: Product, step: Step) -> bool:
    """Whether the product now does this step's work too."""
    y, output = product.y, step.outputs[0]
    result = next(view for view in step.sources if view.buffer is y.buffer)
    others = [view for view in step.inputs if view is not result]
    is_whole = all(view.fills_buffer() and view.is_contiguous() for view in (result, output))
    if product.rectifies or not is_whole or not y.fills_buffer() or result.shape != output.shape:
        return False
    if not product.addend and (terms := _channel_terms(step, result, y)):
        if not product.scale_and_shift(*terms):
            return False
    elif step.op == "relu" and product.has_epilogue():
        product.rectifies = True
    elif step.op == "add" and product.has_epilogue() and not product.addend and _is_like(others[0], output):
        product.addend = y._replace(buffer=others[0].buffer, offset=others[0].offset + y.offset)
    else:
        return False
    product.y = y._replace(buffer=output.buffer)
    product.layers.append(step.layer)
    return True


def _is_like(view: BufferView, output: BufferView) -> bool:
    return view.shape == output.shape and view.is_contiguous()


def _channel_terms(step: Step, result: BufferView, y: BufferView) -> tuple[Any, Any] | None:
    """The step as result * scale + shift, with a number for each channel or one for all."""
    named = step.named
    terms: dict[str, Any] = {}
    for name in ENTRIES[step.op].inputs:
        view = named[name]
        if view is result:
            continue
        if step.op == "add_bias" and result.shape == y.shape[:2] and view.is_contiguous():
            view = BufferView.contiguous(view.buffer, view.dtype, (view.size,), view.offset)
        terms[name] = _by_channel(view, result, y)
        if terms[name] is None:
            return None
    match step.op:
        case "batch_norm" if named["x"] is result:
            with np.errstate(all="ignore"):
                scale, shift = terms["factor"], terms["bias"] - terms["mean"] * terms["factor"]
        case "scale_shift" if named["x"] is result:
            scale, shift = terms["factor"], terms["shift"]
        case "affine":
            scale, shift = (np.float64(y.dtype.type(named[name])) for name in ("factor", "shift"))
        case "add_bias" if named["x"] is result:
            scale, shift = 1.0, terms["bias"]
        case "cmul":
            scale, shift = terms["b" if named["a"] is result else "a"], 0.0
        case "add":
            scale, shift = 1.0, terms["b" if named["a"] is result else "a"]
        case _:
            return None
    return scale, shift


def _by_channel(view: BufferView, result: BufferView, y: BufferView) -> NDArray[np.float64] | None:
    """A constant's values, if it broadcasts to the result along all but the product's channels."""
    if not view.buffer.constant or len(view.shape) > len(result.shape):
        return None
    sizes = zip(view.shape[::-1], result.shape[::-1], result.strides[::-1], strict=False)
    varying = [each for each in sizes if each[0] != 1]
    fits = varying in ([], [(y.shape[1], y.shape[1], y.strides[1])])
    return view.values().astype(np.float64).ravel() if fits else None
