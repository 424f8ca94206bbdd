"""An op's entry: the names of its operands and scalars, and the rules for its gradients.

    leaky_relu = op("leaky_relu", "y; x; slope", x=lambda g, x, slope: leaky_relu_backward.new(x, g, slope))

The signature lists "outputs; inputs; scalars". `beta=0` gives a scalar a default, and `windows*8` names eight
scalars together. An op with the scalar `beta` adds beta times its output's old contents.

Each keyword is an input's rule, which gives that input's gradient. The tape sums it back to the input's
shape, and keeps only the values that a rule's parameters name:

    g                  the gradient of the first output
    grad_NAME          the gradient of another output
    NAME               an operand's value or a scalar
    NAME_shape         an operand's shape

A rule under `together` gives every input's gradient at once. An input without a rule gets no gradient.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from bigdl_lite._core import Op


class Rule(NamedTuple):
    inputs: tuple[int, ...]
    """The places of those whose gradients it gives."""
    function: Callable[..., Any]
    parameters: tuple[str, ...]


class Entry(NamedTuple):
    op: Op
    outputs: tuple[str, ...]
    inputs: tuple[str, ...]
    scalars: dict[str, int | slice]
    rules: tuple[Rule, ...] | None
    """None for an op that only backward passes, criteria and update rules call."""

    def named_scalars(self, scalars: Sequence[float]) -> dict[str, Any]:
        return {name: scalars[place] for name, place in self.scalars.items()}

    def kept_share(self, scalars: Sequence[float]) -> float:
        """The factor with which the output's old contents stay in it."""
        return scalars[0] if "beta" in self.scalars else 0


ENTRIES: dict[str, Entry] = {}


def op(name: str, signature: str, **rules: Callable[..., Any]) -> Op:
    """An op that a forward pass may call."""
    entry = _entry(name, signature)
    made = []
    for key, function in rules.items():
        places = range(len(entry.inputs)) if key == "together" else [entry.inputs.index(key)]
        code = function.__code__
        made.append(Rule(tuple(places), function, code.co_varnames[: code.co_argcount]))
    ENTRIES[name] = entry._replace(rules=tuple(made))
    return entry.op


def final_op(name: str, signature: str) -> Op:
    """An op that nothing is differentiated through."""
    ENTRIES[name] = _entry(name, signature)
    return ENTRIES[name].op


def _entry(name: str, signature: str) -> Entry:
    outputs, inputs, scalars = (tuple(part.split()) for part in f"{signature};".split(";")[:3])
    places: dict[str, int | slice] = {}
    defaults: dict[str, float] = {}
    count = 0
    for scalar in scalars:
        scalar, _, default = scalar.partition("=")
        scalar, _, length = scalar.partition("*")
        places[scalar] = slice(count, count + int(length)) if length else count
        count += int(length or 1)
        if default:
            defaults[scalar] = float(default)
    return Entry(Op(name, (len(outputs), len(inputs), count), defaults), outputs, inputs, places, None)
