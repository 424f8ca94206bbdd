"""The table of allowed imports in pyproject.toml holds, catches what it should, and has no way round it."""

import ast
import importlib.machinery
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import bigdl_lite
from bigdl_lite import nn

ROOT = Path(__file__).parents[1]
PACKAGE = Path(bigdl_lite.__file__).parent
PACKAGES = [PACKAGE, ROOT / "compat/bigdl", ROOT / "compat/zoo"]
PLANTED = [  # an importer, and what it must not import
    ("bigdl_lite.nn.activations", "bigdl_lite.spark"),
    ("bigdl_lite.nn.module", "bigdl_lite.optim"),
    ("bigdl_lite._engine.state", "bigdl_lite.nn.linear"),
    ("bigdl_lite._ops.entry", "bigdl_lite._engine"),
    ("bigdl_lite.datasets", "bigdl.version"),
    ("bigdl_lite.optim.triggers", "pyspark"),
    ("bigdl_lite.nn.pooling", "onnx"),
    ("bigdl._lite.paths", "bigdl.util.common"),
    ("bigdl.version", "zoo.version"),
]

needs_the_linter = pytest.mark.skipif(sys.version_info < (3, 11), reason="import-linter needs Python 3.11")


@pytest.fixture
def copy(tmp_path):
    """A folder with the three packages' Python files."""
    for package in PACKAGES:
        for source in package.rglob("*.py"):
            target = tmp_path / source.relative_to(package.parent)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, target)
    return tmp_path


def lint(folder):
    program = "from importlinter.cli import lint_imports_command; lint_imports_command()"
    command = [sys.executable, "-c", program, "--no-cache", ROOT / "pyproject.toml"]
    environment = os.environ | {"PYTHONUTF8": "1", "COLUMNS": "200"}
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, encoding="utf-8")


def plant(folder, importer, imported):
    path = folder.joinpath(*importer.split("."))
    path = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
    with path.open("a", encoding="utf-8") as file:
        file.write(f"\n\ndef planted():\n    import {imported}\n")


@needs_the_linter
def test_every_import_is_allowed(copy):
    done = lint(copy)
    assert done.returncode == 0, done.stdout + done.stderr


@needs_the_linter
def test_imports_planted_inside_functions_are_each_reported(copy):
    for importer, imported in PLANTED:
        plant(copy, importer, imported)
    done = lint(copy)
    assert done.returncode == 1
    assert set(PLANTED) - set(re.findall(r"([\w.]+) -> ([\w.]+)", done.stdout)) == set()


@needs_the_linter
def test_a_circle_planted_in_compat_is_reported(copy):
    plant(copy, "bigdl._lite.wrapping", "bigdl._lite.generated")
    done = lint(copy)
    assert done.returncode == 1
    assert "No cycles are allowed in bigdl._lite." in done.stdout


def nodes_in(*folders):
    for folder in folders:
        for path in folder.rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
                yield path, node


def test_no_import_is_hidden_from_the_table():
    """The linter sees neither `import_module("bigdl.x")` nor an attribute of the top module."""
    above_the_top_module = {"_cli", "conformance", "spark"}
    hidden = []
    for path, node in nodes_in(*PACKAGES):
        if isinstance(node, ast.Call) and node.args:
            name = getattr(node.func, "attr", getattr(node.func, "id", ""))
            if name == "import_module" and re.match(r"f?.(bigdl|zoo)", ast.unparse(node.args[0])):
                hidden.append(f"{path}:{node.lineno}")
        elif isinstance(node, ast.Attribute) and getattr(node.value, "id", "") in ("bigdl_lite", "bl"):
            is_below = (
                PACKAGE in path.parents and path.relative_to(PACKAGE).parts[0] not in above_the_top_module
            )
            if is_below and node.attr != "__version__":
                hidden.append(f"{path}:{node.lineno}")
    assert hidden == []


def test_formats_and_optim_touch_no_private_member_of_a_module():
    private = {name for name in dir(nn.Sequential()) if name.startswith("_") and not name.startswith("__")}
    touched = [
        f"{path.name}:{node.lineno} {node.attr}"
        for path, node in nodes_in(*(PACKAGE / name for name in ("formats", "optim", "_plan", "_cli")))
        if isinstance(node, ast.Attribute)
        and node.attr in private
        and getattr(node.value, "id", "") != "self"
    ]
    assert touched == []


def test_the_folder_of_bigdls_tools_does_not_shadow_the_package():
    found = importlib.machinery.PathFinder.find_spec("bigdl", [str(ROOT / "tools"), str(ROOT / "compat")])
    assert found.origin == str(ROOT / "compat/bigdl/__init__.py")
