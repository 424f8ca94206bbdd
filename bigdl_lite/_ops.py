"""The C library's operations by name: `_ops.power(output, x, power, scale, shift)`.

Each takes its outputs, inputs and scalars as its definition in csrc/ops lists them, and returns its first
output. An op that draws random numbers also takes `generator=`.
"""

from bigdl_lite._core import Op


def __getattr__(name: str) -> Op:
    try:
        op = globals()[name] = Op(name)
    except LookupError as error:
        raise AttributeError(*error.args) from None
    return op
