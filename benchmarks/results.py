"""Tables of results: printed as Markdown, and kept in a CSV file with a line for each figure."""

import csv
import math
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
LATEST, PUBLISHED = ROOT / "build/bench/performance.csv", ROOT / "docs/performance.csv"
CPU_INFO = Path("/proc/cpuinfo")


class Table(NamedTuple):
    title: str
    cpu: str
    isa: str
    rows: dict[str, dict[str, str]]  # each row's figures, by column

    def markdown(self) -> str:
        columns = list(dict.fromkeys(column for row in self.rows.values() for column in row))
        rows = [[name, *(row.get(column, "") for column in columns)] for name, row in self.rows.items()]
        return markdown([self.title, *columns], rows)


Tables = dict[tuple[str, str], Table]  # by title and instruction set


def figure(number: float | None) -> str:
    """Three significant digits."""
    if number is None:
        return ""
    return f"{float(f'{number:.3g}'):.{max(0, 2 - math.floor(math.log10(number)))}f}"


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]], labels: int = 1) -> str:
    first, *rest = (f"| {' | '.join(cells)} |\n" for cells in (header, *rows))
    return f"{first}|{'---|' * labels}{'--:|' * (len(header) - labels)}\n{''.join(rest)}"


def read(path: Path) -> Tables:
    tables: Tables = {}
    if path.exists():
        with path.open(encoding="utf-8", newline="") as file:
            for title, cpu, isa, row, column, value in list(csv.reader(file))[1:]:
                table = tables.setdefault((title, isa), Table(title, cpu, isa, {}))
                table.rows.setdefault(row, {})[column] = value
    return tables


def write(path: Path, tables: Tables) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        lines = csv.writer(file, lineterminator="\n")
        lines.writerow(["table", "cpu", "isa", "row", "column", "value"])
        for title, cpu, isa, rows in tables.values():
            lines.writerows([title, cpu, isa, name, *cell] for name in rows for cell in rows[name].items())


def report(title: str, columns: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print a table, and keep it in LATEST. A row is its name, then a figure or "" for each column."""
    import bigdl_lite as bl  # not sooner, since benchmarks.neighbours chooses the order of the imports

    named = {
        name: {column: value for column, value in zip(columns, figures, strict=True) if value}
        for name, *figures in rows
    }
    cpu = CPU_INFO.exists() and re.search(r"model name\s*: (.*)", CPU_INFO.read_text())
    table = Table(title, cpu[1] if cpu else "", bl.build_info()["isa"], named)
    print(table.markdown(), flush=True)
    write(LATEST, read(LATEST) | {(title, table.isa): table})
