"""The manual's charts, drawn from tables of results."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks.operations.cases import CASES
from benchmarks.results import Table, Tables

ISAS = {"avx512": "AVX-512", "avx2": "AVX2"}
BLUE, LIGHT_BLUE = "#0b5394", "#6fa8dc"
COLOURS = {  # blue is bigdl_lite
    **dict.fromkeys(["bigdl_lite", "compiled", "Optimizer"], BLUE),
    **dict.fromkeys(["predict", "by hand"], LIGHT_BLUE),
    **dict.fromkeys(["ONNX Runtime", "NumPy"], "#7f7f7f"),
    **dict.fromkeys(["OpenVINO", "JAX"], "#b4a7d6"),
    **dict.fromkeys(["ncnn", "BigDL"], "#93c47d"),
    "PyTorch": "#e69138",
}


def _panels(title: str, height: float) -> tuple[Figure, Sequence[Axes]]:
    chart = Figure(figsize=(9, height), layout="constrained")
    chart.suptitle(title)
    panels = chart.subplots(1, 2)
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
    return chart, list(panels)


def _bars(title: str, groups: Mapping[str, Mapping[str, Mapping[str, float]]], log: bool = False) -> Figure:
    """A panel for each of `groups`, with a cluster for each of its rows, and a bar for each contender."""
    lines = max(sum(len(row) + 1 for row in rows.values()) for rows in groups.values())
    chart, panels = _panels(title, 1.3 + 0.13 * lines)
    longest = max(value for rows in groups.values() for row in rows.values() for value in row.values())
    for axes, (heading, rows) in zip(panels, groups.items(), strict=True):
        names = list(next(iter(rows.values())))
        for index, name in enumerate(names):
            offset = (index - (len(names) - 1) / 2) / (len(names) + 1)
            places, values = [n + offset for n in range(len(rows))], [row[name] for row in rows.values()]
            bars = axes.barh(places, values, 1 / (len(names) + 1), color=COLOURS[name], label=name, log=log)
            axes.bar_label(bars, fmt=lambda x: f"{x:.{2 if x < 10 else 0}f}", fontsize=7, padding=2)
        axes.set_yticks(range(len(rows)), [name.replace(", ", "\n") for name in rows])
        axes.set(title=heading, ylim=(len(rows) - 0.5, -0.5))
        axes.set_xlim((0.5, 2 * longest) if log else (0, 1.12 * longest))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, 0), borderaxespad=2.5, ncols=3, fontsize=8)
    return chart


def _contenders(table: Table, rows: Sequence[str] = ()) -> dict[str, dict[str, float]]:
    found = {
        name: {column: float(value) for column, value in table.rows[name].items() if column in COLOURS}
        for name in rows or table.rows
    }
    return {name: row for name, row in found.items() if row}


def _relative_times(tables: Tables, title: str, rows: Sequence[str] = (), log: bool = False) -> Figure:
    """Each time over that of the table's first contender."""
    groups = {heading: _contenders(tables[title, isa], rows) for isa, heading in ISAS.items()}
    for row in (row for group in groups.values() for row in group.values()):
        ours = next(iter(row))
        row.update({name: time / row[ours] for name, time in row.items()})
    work, scale = title.rpartition(",")[0], "log scale; " * log
    return _bars(f'{work}: relative time, where "{ours}" takes 1 ({scale}shorter is better)', groups, log)


def _memory(tables: Tables) -> Figure:
    groups = {work: _contenders(tables[f"{work}, peak MiB", "avx512"]) for work in ("prediction", "SGD step")}
    return _bars("Peak memory of the process, in MiB (shorter is better)", groups)


def _classes(tables: Tables) -> Figure:
    chart, panels = _panels("Each class: speed-up over PyTorch (above 1, bigdl_lite is faster)", 3.2)
    for axes, (isa, heading) in zip(panels, ISAS.items(), strict=True):
        rows = tables["each class, µs", isa].rows.values()
        speedups = sorted(float(row["PyTorch"]) / float(row["bigdl_lite"]) for row in rows)
        colours = [BLUE if speedup >= 1 else COLOURS["PyTorch"] for speedup in speedups]
        axes.bar(range(len(speedups)), [each - 1 for each in speedups], 1, bottom=1, color=colours, log=True)
        losses = sum(speedup < 1 for speedup in speedups)
        axes.set(title=f"{heading}: {losses} of {len(speedups)} are slower", xticks=[], ylim=(0.4, 100))
        axes.set_xlabel("layers, criteria and update rules, sorted")
        axes.set_yticks([0.5, 1, 2, 5, 10, 20, 50], ["0.5", "1", "2", "5", "10", "20", "50"])
    return chart


def draw(tables: Tables, folder: Path) -> None:
    headline = [f"{name}, 1024x1024" for name, case in CASES.items() if case.headline]
    charts = {
        "prediction": _relative_times(tables, "prediction, ms"),
        "training": _relative_times(tables, "SGD step, ms"),
        "modules": _relative_times(tables, "float32 operations, µs", headline, log=True),
        "memory": _memory(tables),
        "classes": _classes(tables),
    }
    folder.mkdir(exist_ok=True)
    for name, chart in charts.items():
        chart.savefig(folder / f"{name}.png", dpi=100)
