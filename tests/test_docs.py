"""The manual's examples run, its links lead somewhere, its lists and figures are current."""

import inspect
import re
from pathlib import Path

import layer_table
import pytest

import bigdl_lite as bl
from benchmarks import publish, results

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


def examples_in(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if examples_in(page)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch, request):
    if "SparkContext" in "".join(examples_in(page)):
        request.getfixturevalue("sc")
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for number, example in enumerate(examples_in(page), 1):
        exec(compile(example, f"{page.name}, example {number}", "exec"), namespace)


def prose(page):
    return re.sub(r"(?s)```.*?```", "", page.read_text("utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"(?<!\\)\]\((?!https?:)([^)#]*)#?([^)]*)\)", re.sub(r"(?s)`.*?`", "", prose(page)))
    for path, anchor in links:
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{path}#{anchor}"


def test_the_readme_links_to_every_page():
    assert [
        page.name for page in PAGES[1:] if f"({page.relative_to(ROOT).as_posix()})" not in prose(PAGES[0])
    ] == []


def test_the_lists_of_classes_are_current():
    for page, text in layer_table.pages().items():
        assert page.read_text("utf-8") == text, "run: python tools/layer_table.py"


def test_the_figures_are_those_of_the_data_file():
    for page in publish.PAGES:
        text = page.read_text("utf-8")
        assert "<!-- figures: " in text
        assert text == publish.renewed(text, results.read(results.PUBLISHED)), (
            "run: python -m benchmarks.publish"
        )


def test_a_benchmark_replaces_only_its_own_table(tmp_path, monkeypatch):
    monkeypatch.setattr(results, "LATEST", tmp_path / "new/results.csv")
    results.report("first, µs", ["ours"], [["old", "1"]])
    results.report("second", ["ours", "theirs"], [["a, b", results.figure(1234.5), results.figure(None)]])
    results.report("first, µs", ["ours"], [["new", results.figure(0.5)]])
    found = {table.title: table.rows for table in results.read(results.LATEST).values()}
    assert found == {"first, µs": {"new": {"ours": "0.500"}}, "second": {"a, b": {"ours": "1230"}}}


@pytest.mark.parametrize(
    "package", [bl, bl.nn, bl.optim, bl.spark, bl.datasets], ids=lambda package: package.__name__
)
def test_public_names_have_docstrings(package):
    missing = []
    for name in package.__all__:
        value = getattr(package, name)
        missing += [] if value.__doc__ else [name]
        for member, attribute in inspect.getmembers(value) if inspect.isclass(value) else ():
            is_code = inspect.isroutine(attribute) or isinstance(attribute, property)
            if is_code and not member.startswith("_") and not inspect.getdoc(attribute):
                missing.append(f"{name}.{member}")
    assert missing == []
