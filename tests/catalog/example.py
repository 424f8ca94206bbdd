"""What a row of the examples says."""

from collections.abc import Callable
from typing import Any, NamedTuple

from .plan import FLOATS, Draw, Json, signed

PAIR, IMAGE, STEPS = [(5,), (5,)], (2, 5, 4), (4, 3)
ONLY_OURS = "BigDL lacks this option"
NOT_IN_BIGDL = "BigDL lacks this layer"


class Example(NamedTuple):
    module: Json
    sample: Any = (5,)
    """One sample's shape, or a table of them. An entry may also be a function from the rows to a Draw."""
    name: str = "example"
    """Tells a layer's rows apart."""
    values: Callable[..., Draw] = signed
    single: bool = True
    """Whether a sample with no batch dimension gives what it gives in a batch, in evaluation mode."""
    corrected: str | None = None
    """Why BigDL's answer isn't the expected one."""
    recorded_types: tuple[str, ...] = FLOATS
    shows: str = ""
    """The class that it is an example of, if that isn't the outermost."""
    has_rows: bool = True
    """Whether the output has a row for each sample."""
    has_derivative: bool = True
    """Whether `backward` is meant to give the derivative."""
    takes_tables_too: bool = False
    slack: float = 0
    defined: str | None = None
    """Why BigDL cannot be asked, so that the reference alone gives the answer."""

    @property
    def op(self) -> str:
        return self.shows or self.module["op"]

    def batch(self, rows: int, sample: Any = None) -> Any:
        sample = self.sample if sample is None else sample
        if callable(sample):
            return sample(rows)
        return (
            [self.batch(rows, each) for each in sample]
            if isinstance(sample, list)
            else self.values(rows, *sample)
        )
