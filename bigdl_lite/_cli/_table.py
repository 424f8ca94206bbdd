"""Reads samples from a CSV or TSV file, one to a row."""

import contextlib
import csv
import math
import os
import reprlib
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice, repeat
from statistics import multimode
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

from bigdl_lite._cli import _layout
from bigdl_lite._cli._layout import Row

# For `float`, by decimal mark. What may group thousands is spoilt, so that it can't be misread.
_SPELLINGS = {
    ".": str.maketrans("_\N{MINUS SIGN}", "?-"),
    ",": str.maketrans("_\N{MINUS SIGN},.", "?-.?"),
}


class Table:
    """`fits` tells whether the model takes rows of so many numbers, and `dtype` is its input's type."""

    unit = "B"

    def __init__(
        self,
        file: TextIO,
        name: str,
        fits: Callable[[int], bool],
        dtype: np.dtype[Any],
        skip_rows: int | None,
        decimal: str | None,
    ) -> None:
        self.name, self.size = name, os.path.getsize(file.name)
        self._file, self._skip_rows = file, skip_rows
        self._limits = np.finfo(dtype if dtype.kind == "f" else np.float64)
        self._largest = float(self._limits.max) * (1 + float(self._limits.eps) / 4)  # rounds down to it

        lines = islice(file, skip_rows, None)
        top = list(_layout.top_of(lines))
        separator = _layout.separator_of(top)
        usual_mark = "," if separator == ";" else "."
        if separator == "," and self._has_lone_decimals(top, fits, decimal):
            separator = ";"
        headings, samples = self._split(top, separator)
        self._decimal = decimal or _layout.decimal_mark(samples) or usual_mark
        self._find_columns(headings, samples)
        self.sample_shape: tuple[int, ...] = (len(self._columns),)

        above = _layout.last_line_above(headings, samples, self._width)
        rows = (row for row in self._rows(chain(top, lines), separator) if row.line > above)
        self._samples = map(self._numbers, self._without_empty(rows))

    def __str__(self) -> str:
        index = ", without the unnamed first column" if self._columns.start else ""
        return f"{len(self._columns)} column(s) from row {self._start} on{index}"

    @property
    def position(self) -> int:
        return self._file.buffer.tell()

    def read(self, count: int) -> NDArray[Any]:
        """The next samples, of which there are fewer at the end."""
        numbers = np.fromiter(chain.from_iterable(islice(self._samples, count)), float)
        return numbers.reshape(-1, *self.sample_shape)

    def _rows(self, lines: Iterable[str], separator: str) -> Iterator[Row]:
        unindented = (line.lstrip(" ") for line in lines)  # so that a line of spaces has no cell
        reader = csv.reader(unindented, delimiter=separator, skipinitialspace=True, strict=True)
        line = first = (self._skip_rows or 0) + 1
        try:
            for cells in reader:
                written = len(cells)
                while cells and not cells[-1].strip():
                    cells.pop()
                yield Row(line, cells, written)
                line = first + reader.line_num
        except csv.Error as error:
            raise ValueError(f"{self.name}, row {line} has a stray quote or a huge cell ({error})") from None

    def _split(self, top: list[str], separator: str) -> tuple[list[Row], list[Row]]:
        """The headings, and the samples below them."""
        rows = [row for row in self._rows(top, separator) if row.cells]
        count = _layout.count_headings(rows) if self._skip_rows is None else 0
        if count == len(rows):
            last = f", and row {rows[-1].line} starts with {reprlib.repr(rows[-1].cells[0])}" if count else ""
            raise ValueError(f"{self.name} holds no samples: no row of numbers was found{last}")
        return rows[:count], rows[count:]

    def _has_lone_decimals(self, top: list[str], fits: Callable[[int], bool], decimal: str | None) -> bool:
        """Whether `1,5` is one number rather than two, which often only the model can tell."""
        headings, samples = self._split(top, ",")
        header = headings[-1].cells if headings else []
        if not _layout.may_be_one_column(samples):
            return False
        if decimal:
            return decimal == ","
        if len(header) == 2 or not fits(1):
            return False
        if not fits(2):
            return True
        raise ValueError(
            f"{self.name} may have one column with decimal commas, or two of whole numbers: "
            "give --decimal , for the first, or --decimal . for the second"
        )

    def _find_columns(self, headings: list[Row], samples: list[Row]) -> None:
        # A short first row is a fault of that row, and so is a column that has a name but no values.
        named = [len(row.cells) for row in headings[-1:] if len(row.cells) <= samples[0].written]
        self._width = max(multimode(len(row.cells) for row in samples) + named)
        headers = [row.cells for row in headings if len(row.cells) == self._width]
        is_from_r = any(_layout.lacks_first_name(row.cells, samples) for row in headings[-1:])
        first_column = 1 if is_from_r or _layout.has_index(headers) else 0
        self._columns = range(first_column, self._width)
        self._start = first = samples[0].line
        is_sample = headers and any(map(_layout.is_numeral, samples[0].cells))
        self._possible_heading = None if is_sample else first  # a row's number, for the hint in an error
        is_below_header = headers and headings[-1].line == first - 1  # a title too may be as wide
        if self._skip_rows is None and not is_below_header and _layout.may_start_with_header(samples):
            raise ValueError(
                f"{self.name}, row {first} may be a header of numbers, such as pandas writes: "
                f"give --skip-rows {first} if it is, or --skip-rows {first - 1} if it is a sample"
            )

    def _without_empty(self, rows: Iterable[Row]) -> Iterator[Row]:
        """Refuse an empty row among the samples: to skip it would shift every later result by one."""
        missing = None
        for row in rows:
            if row.cells and missing:
                hint = f", or give --skip-rows {row.line - 1}" if row.line == self._start else ""
                raise ValueError(
                    f"{self.name}, row {missing.line} is empty, so a sample is missing: "
                    f"fill it in or remove it{hint}"
                )
            if row.cells or row.written == self._width == 1:  # "" is a missing value even at the end
                yield row
            elif row.written > 1 or self._width == 1:  # in a wider table, a blank line is no row
                missing = missing or row

    def _numbers(self, row: Row) -> list[float]:
        cells = row.cells[self._columns.start :]
        with contextlib.suppress(ValueError):  # the whole row at once, for speed
            numbers = list(map(float, "\0".join(cells).translate(_SPELLINGS[self._decimal]).split("\0")))
            if len(numbers) == len(cells) == len(self._columns) and math.hypot(*numbers) <= self._largest:
                return numbers
        for column, cell in zip(self._columns, chain(cells, repeat("")), strict=False):
            fault = self._fault_of(cell) if column < row.written else "is missing"
            if fault:
                raise self._error(row, column, fault)
        if len(row.cells) > self._width:
            raise self._error(row, self._width, f"is one too many: the table has {self._width} column(s)")
        return numbers

    def _fault_of(self, cell: str) -> str | None:
        number, other_mark = _parsed(cell, self._decimal), "." if self._decimal == "," else ","
        if abs(number) <= self._largest:
            return None
        if not cell.strip():
            return "is empty"
        if not math.isnan(number):
            cause = f"not a finite {self._limits.dtype}"
        elif not math.isnan(_parsed(cell, other_mark)):
            cause = (
                f"not a number where the decimal mark is '{self._decimal}' "
                f"(remove thousands separators, or give --decimal {other_mark})"
            )
        elif _layout.is_numeral(cell):
            cause = (
                "not a plain number (remove thousands separators, units and brackets, "
                "and part the cells with commas, semicolons or tabs)"
            )
        else:
            cause = "not a number"
        return f"holds {reprlib.repr(cell)}, which is {cause}"

    def _error(self, row: Row, column: int, fault: str) -> ValueError:
        hint = ""
        if row.line == self._possible_heading:
            hint = f". If the row is a heading, give --skip-rows {row.line}"
        return ValueError(f"{self.name}, row {row.line}, column {column + 1} {fault}{hint}")


def _parsed(cell: str, decimal: str) -> float:
    try:
        return float(cell.translate(_SPELLINGS[decimal]))
    except ValueError:
        return math.nan
