"""Tells from the top of a table how it was saved: its separator, its headings and its decimal mark."""

import re
from collections.abc import Iterator
from itertools import islice, pairwise
from statistics import mode
from typing import NamedTuple

_TOP_CHARACTERS, _TOP_LINES = 1 << 16, 10
_SEPARATORS = "\t;|,"  # the comma is last, since the others leave it free to be a decimal mark
_PLACEHOLDER = re.compile(r"\W*((n/?a|nan|null|none|inf(inity)?|true|false)\W*|#\S+[!?])?", re.IGNORECASE)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234 may be a little over 1, or over a thousand
_YEARS = range(1800, 2201)
_LONG_RUN = 5  # so many evenly spaced numbers are seldom a sample


class Row(NamedTuple):
    line: int
    cells: list[str]  # without the empty ones at the end
    written: int  # how many cells the line has, the empty ones included


def top_of(lines: Iterator[str]) -> Iterator[str]:
    """The lines that the layout is told from: many short ones, or a few long ones."""
    length = 0
    for line in lines:
        yield line
        if (length := length + len(line)) > _TOP_CHARACTERS:
            break
    yield from islice(lines, _TOP_LINES)


def is_numeral(text: str) -> bool:
    """Whether it is a number, however badly written: 12%, or (1 234,5)."""
    return bool(re.fullmatch(r"[\W_]*\d[\W\d_eE]*", text))


def separator_of(lines: list[str]) -> str:
    """The separator that Excel's `sep=` line names, or that most lines of numbers use."""
    if lines and (named := re.fullmatch(r'"?sep=([^"\r\n])"?\s*', lines[0])):
        return named[1]
    voters = [line for line in lines if is_numeral(line)] or lines
    votes = [next((each for each in _SEPARATORS if each in line.strip()), None) for line in reversed(voters)]
    return mode([vote for vote in votes if vote] or [","])


def may_be_one_column(rows: list[Row]) -> bool:
    """Whether rows that were split at commas would also pass for single numbers with decimal commas."""
    pattern = re.compile(r"[+-]?\d+(,\d+([eE][+-]?\d+)?)?\s*")
    texts = (",".join(row.cells) for row in rows)
    return max(row.written for row in rows) == 2 and all(map(pattern.fullmatch, texts))


def _counts_columns(cells: list[str], start: int = 0) -> bool:
    """Whether this is the header that pandas gives to unnamed columns."""
    return cells == [str(number) for number in range(start, start + len(cells))]


def _is_series(cells: list[str]) -> bool:
    """Whether these are years in order, or a long run of even steps, such as wavelengths."""
    if not all(cell.isdecimal() and len(cell) < 10 for cell in cells):
        return False
    numbers = list(map(int, cells))
    steps = {b - a for a, b in pairwise(numbers)}
    if all(number in _YEARS for number in numbers):
        return all(step > 0 for step in steps) or all(step < 0 for step in steps)
    return len(numbers) >= _LONG_RUN and len(steps) == 1 and steps != {0}


def may_start_with_header(rows: list[Row]) -> bool:
    """Whether the first row's numbers look like names, such as 0,1,2, or 1,2,3, or 2023,2024."""
    first, *others = ([cell.strip() for cell in row.cells] for row in rows)
    is_as_wide = bool(others) and 1 < len(first) == len(others[0])
    if _counts_columns(first) or (is_as_wide and _counts_columns(first, start=1)):
        return True
    if _is_series(first) and not all(map(_is_series, others)):
        return True
    rises = len(first) > 1 and all(map(str.isdecimal, first)) and first == sorted(set(first), key=float)
    return rises and len(others) > 1 and all({".", ","} & {*cell} for cells in others for cell in cells)


def _is_header(cells: list[str]) -> bool:
    """Whether a row has words and no number. A row that is all like `5 kg` is a bad sample."""
    words = [
        cell for cell in cells if not _PLACEHOLDER.fullmatch(cell) and not re.match(r"\W*\d\S*\s?\S*$", cell)
    ]
    return (bool(words) and not any(map(is_numeral, cells))) or (not cells[0] and _counts_columns(cells[1:]))


def count_headings(rows: list[Row]) -> int:
    """How many rows lie above the samples. Words as wide as the table end them, unless an empty row follows.

    Narrower rows, such as `Rows:,300`, count only above a header, and only if they start with a word.
    """
    count = 0
    width = len(rows[-1].cells) if rows else 0
    for number, (row, below) in enumerate(zip(rows, rows[1:] + rows[-1:], strict=True), 1):
        is_full = len(row.cells) == width and not row.cells[0].startswith("sep=")
        if _is_header(row.cells) and not (
            width == 1 and re.search(r"\b\d", row.cells[0]) and below.line == row.line + 1
        ):
            count = number
            if is_full and below.line == row.line + 1:
                break
        elif is_full or is_numeral(next(filter(str.strip, row.cells))):
            break
    return count


def last_line_above(headings: list[Row], samples: list[Row], width: int) -> int:
    """Where the samples' rows begin. Empty rows below a title are spacing, but below a header are samples."""
    if not headings:
        return 0
    is_header = len(headings[-1].cells) >= width
    return headings[-1].line if is_header else samples[0].line - 1


def has_index(headers: list[list[str]]) -> bool:
    """Whether the first column alone has no name, as when pandas or R saves the rows' labels."""
    return bool(headers) and all(
        first in ("", "Unnamed: 0") and others and all(others) for first, *others in headers
    )


def lacks_first_name(header: list[str], samples: list[Row]) -> bool:
    """R's `write.table` gives its rows' numbers no cell in the header."""
    numbers = [[str(number), len(header) + 1] for number in range(1, len(samples) + 1)]
    return len(header) > 1 and [[row.cells[0], len(row.cells)] for row in samples] == numbers


def decimal_mark(rows: list[Row]) -> str | None:
    """The mark of most numbers that leave no doubt."""
    numbers = (re.fullmatch(r"\W?\d*([.,])\d+([eE].*)?", cell.strip()) for row in rows for cell in row.cells)
    return mode([number[1] for number in numbers if number and not _GROUPED.fullmatch(number[0])] or [None])
