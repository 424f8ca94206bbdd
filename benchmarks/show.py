"""Prints the published tables whose titles contain a text: `python -m benchmarks.show prediction`."""

import sys

from benchmarks.results import PUBLISHED, read

if __name__ == "__main__":
    tables = read(PUBLISHED).values()
    chosen = [table for table in tables if " ".join(sys.argv[1:]).lower() in table.title.lower()]
    if not chosen:
        sys.exit("no such table; there are:\n" + "\n".join(dict.fromkeys(table.title for table in tables)))
    for table in chosen:
        print(f"{table.cpu}, {table.isa}:\n\n{table.markdown()}")
