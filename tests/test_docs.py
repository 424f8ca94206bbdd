"""The manual's examples run, its links lead somewhere, and every public name has a docstring."""

import inspect
import re
from pathlib import Path

import pytest

import bigdl_lite as bl

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples_in(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if examples_in(page)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch, request):
    if "SparkContext" in "".join(examples_in(page)):
        request.getfixturevalue("sc")
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for number, example in enumerate(examples_in(page), 1):
        exec(compile(example, f"{page.name}, example {number}", "exec"), namespace)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(
        r"\]\((?!https?:)([^)#\s]+)[^)]*\)", re.sub(r"(?s)```.*?```|`.*?`", "", page.read_text())
    )
    assert [target for target in targets if not (page.parent / target).exists()] == []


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
