"""Takes the latest runs' tables into docs/performance.csv, and renews the manual's charts and tables from it.

In a page, the text between `<!-- figures: TITLE -->` and `<!-- end -->` is the table of that title.
"""

import re

from benchmarks import charts
from benchmarks.results import LATEST, PUBLISHED, ROOT, Tables, markdown, read, write

PAGES = [ROOT / "README.md", ROOT / "docs/performance.md"]
MEAN, ENGINES = "geometric mean", "the fastest of ONNX Runtime, OpenVINO, ncnn and PyTorch"
SUMMARY = {  # the work and its peer: the table, row and column of the speed-up
    ("`bl.compile`: six predictions, from ResNet-50 to an LSTM", ENGINES): (
        "prediction, ms", MEAN, "compiled: speed-up"),
    ("`model.predict`: the same six", "PyTorch"): (
        "prediction, ms", MEAN, "predict: speed-up"),
    ("a training step of six networks", "PyTorch"): (
        "SGD step, ms", MEAN, "Optimizer: speed-up"),
    ("layers, criteria and update rules, each on its own", "PyTorch"): (
        "all classes", MEAN, "speed-up"),
    ("Add, Power, CDivTable, GaussianSampler and `randn`", "the fastest of NumPy, PyTorch, JAX and BigDL"): (
        "float32 operations, speed-up", "headline cases, against the fastest peer", MEAN),
    ("the same", "BigDL"): (
        "float32 operations, speed-up", "headline cases, against BigDL", MEAN),
}  # fmt: skip


def _table(title: str, tables: Tables) -> str:
    if title != "summary":
        return tables[title, "avx512"].markdown()
    rows = [
        [*labels, *(f"{tables[table, isa].rows[row][column]}x" for isa in charts.ISAS)]
        for labels, (table, row, column) in SUMMARY.items()
    ]
    return markdown(["work", "speed-up over", *charts.ISAS.values()], rows, labels=2)


def renewed(page: str, tables: Tables) -> str:
    block = r"(?s)(<!-- figures: (.*?) -->\n).*?(?=<!-- end -->)"
    return re.sub(block, lambda found: f"{found[1]}\n{_table(found[2], tables)}\n", page)


if __name__ == "__main__":
    tables = read(PUBLISHED) | read(LATEST)
    pages = {page: renewed(page.read_text(encoding="utf-8"), tables) for page in PAGES}
    charts.draw(tables, ROOT / "docs/charts")
    write(PUBLISHED, tables)
    for page, text in pages.items():
        page.write_text(text, encoding="utf-8")
