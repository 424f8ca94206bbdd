"""The base of criteria."""

from typing import Any

from bigdl._lite.layers import bare
from bigdl._lite.wrapping import JavaValue, unwrap
from bigdl_lite import nn


class Criterion(JavaValue, stands_for=nn.Criterion):
    """The base of criteria. Methods that are not written here are those of the Criterion in `value`."""

    def backward(self, input: Any, target: Any) -> Any:
        return bare(self.value.backward(unwrap(input), unwrap(target)))
