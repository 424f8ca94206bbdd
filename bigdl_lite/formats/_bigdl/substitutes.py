"""What BigDL runs in the place of a layer that it would compute in another way.

A file has the substitute as a Sequential, which holds the layer itself in an attribute that only we read.
"""

import functools
from typing import Any

from bigdl_lite import nn
from bigdl_lite.nn import attention
from bigdl_lite.nn.containers.plain import chain
from bigdl_lite.nn.recurrent.containers import hidden_state_of

from .description import Layer

PRIVATE_PARTS = [cls for name, cls in vars(attention).items() if isinstance(cls, type) and name[0] == "_"]
"""The layers within Attention that no file has. Only their substitutes are written."""


@functools.singledispatch
def substitute(module: Any) -> list[nn.Module]:
    """The layers of the Sequential, or none if BigDL 0.13 and 2 both compute the module as we do."""
    if reason := why_bigdl_cannot_run(module):
        # Select throws on so high a dimension, and BigDL's message has the name of its container.
        return [
            chain(nn.Select(99, 1, dtype=module.dtype)).set_name(f"BigDL cannot run this file: {reason}"),
            module,
        ]
    return []


def why_bigdl_cannot_run(module: nn.Module) -> str | None:
    """The reason, if BigDL would compute the layer wrongly and has no substitute for it."""
    if isinstance(module, nn.Recurrent) and hidden_state_of(module) is not None:
        return "it doesn't hold the hidden state on loading, so save after set_hidden_state(None)"
    if isinstance(module, nn.SelectTable) and module.index < 0:
        return "its SelectTable takes the wrong entry for a negative index, so give a positive one"
    return None


@substitute.register
def _softmax(module: nn.SoftMax) -> list[nn.Module]:
    """SoftMax has another axis in BigDL 2 than in 0.13, but SoftMin has the same."""
    softmin: nn.Module = nn.SoftMin(dtype=module.dtype)
    if module.pos == -1:
        softmin = nn.Bottle(softmin, 2, 2)
    return [nn.MulConstant(-1, dtype=module.dtype), softmin, nn.Contiguous(dtype=module.dtype)]


def is_softmax_of_a_matrix(parent: Layer, place: int) -> bool:
    """Whether this child is a SoftMax with at most two dimensions, on which all releases agree."""
    if parent.children[place].kind != "SoftMax":
        return False
    if parent.wiring:
        return [parent.children[edge.source].kind for edge in parent.wiring.edges[place]] == ["Linear"]
    return parent.kind == "Sequential" and place > 0 and parent.children[place - 1].kind == "Linear"


def is_held_as_it_is(holder: Layer, key: str, part: Layer) -> bool:
    """Whether the layer in this attribute goes without its substitute."""
    if holder.kind == "Bottle":
        return part.kind == "SoftMax" and holder.attributes["nInputDim"] <= 2
    # No Sequential fits where a cell names its activations, and BigDL runs the cell's graph anyway.
    return key in ("activation", "innerActivation")


@substitute.register
def _view(module: nn.View) -> list[nn.Module]:
    """BigDL's files have no num_input_dims, and its View infers no size."""
    sizes, rank, dtype = module.sizes, module.num_input_dims, module.dtype
    if -1 not in sizes:
        return [nn.InferReshape([-1, *sizes], dtype=dtype)] if rank else []
    if not rank:
        return [nn.InferReshape(sizes, dtype=dtype)]
    # Only one batch dimension can be kept. Transpose throws if there is none, and Bottle if there are more.
    each_sample = nn.InferReshape(sizes, batch_mode=True, dtype=dtype)
    return [
        nn.Transpose([(rank + 1, rank + 1)], dtype=dtype),
        nn.Bottle(each_sample, rank + 1, len(sizes) + 2),
    ]


@substitute.register(nn.Mean)
@substitute.register(nn.Sum)
def _reduction(module: Any) -> list[nn.Module]:
    """BigDL would skip a batch dimension even when it counts from the end."""
    if module.dimension > 0 or module.n_input_dims <= 0:
        return []
    averages = isinstance(module, nn.Mean) or module.size_average
    return [nn.Sum(module.dimension, -1, averages, module.squeeze, dtype=module.dtype)]


@substitute.register
def _attention(module: nn.Attention) -> list[nn.Module]:
    """BigDL's Attention holds a SoftMax, whose axis depends on the release."""
    return [module.body]


@substitute.register
def _split_heads(module: attention._SplitHeads) -> list[nn.Module]:
    split = nn.InferReshape([0, 0, module.heads, -1], dtype=module.dtype)
    return [split, nn.Transpose([(2, 3)], dtype=module.dtype), nn.Contiguous(dtype=module.dtype)]


@substitute.register
def _join_heads(module: attention._JoinHeads) -> list[nn.Module]:
    return [nn.Transpose([(2, 3)], dtype=module.dtype), nn.InferReshape([0, 0, -1], dtype=module.dtype)]
