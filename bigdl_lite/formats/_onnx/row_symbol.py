"""The free batch size, as a number of rows that no tensor could have.

In the trace for that many rows, each size, stride and offset is `per_row * ROWS + rest`, and no other two
numbers give it. So the translation computes with plain integers, and only `split` knows that one is a symbol.
"""

ROWS = 2**127 - 1  # a prime, so that it has no divisor in common with a true size
_LARGEST_SIZE = 2**62


def split(number: int) -> tuple[int, int]:
    """The number's `per_row` and `rest`."""
    per_row, rest = divmod(number + _LARGEST_SIZE, ROWS)
    if abs(per_row) > _LARGEST_SIZE or rest > 2 * _LARGEST_SIZE:
        raise ValueError("a size is not linear in the number of rows")
    return per_row, rest - _LARGEST_SIZE
