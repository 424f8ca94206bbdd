"""The package's parts depend on each other in one direction, and through named interfaces."""

import ast
import graphlib
import inspect
from pathlib import Path

import pytest

from bigdl_lite import nn

PACKAGE = Path(nn.__file__).parents[1]


def imports_within_nn(path):
    """Also those inside functions, and those for type checkers."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom) and node.module == "bigdl_lite.nn":
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module.startswith("bigdl_lite.nn."):
            yield node.module.rpartition(".")[2]


def test_nn_has_no_import_cycle():
    imports = {path.stem: set(imports_within_nn(path)) for path in (PACKAGE / "nn").glob("*.py")}
    order = list(graphlib.TopologicalSorter(imports).static_order())
    assert order.index("_state") < order.index("module") < order.index("containers")


def test_formats_and_optim_touch_no_private_member_of_a_module():
    model = nn.Sequential()
    private = {name for name in dir(model) if name.startswith("_") and not name.startswith("__")}
    touched = [
        f"{path.name}:{node.lineno} {node.attr}"
        for folder in ("formats", "optim", "_plan", "_cli")
        for path in (PACKAGE / folder).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Attribute)
        and node.attr in private
        and getattr(node.value, "id", "") != "self"
    ]
    assert touched == []


def test_a_declared_constructor_behaves_like_a_written_one():
    class Doubled(nn.Linear):
        def __init__(self, size):
            super().__init__(size, output_size=2 * size, dtype="float64")

        def _build(self):
            raise AssertionError("a user's method of the same name is not ours to call")

    assert (Doubled(2).weight.shape, Doubled(2).dtype) == ((4, 2), "float64")
    assert (
        str(inspect.signature(nn.LeakyReLU)) == "(negval=0.01, inplace=False, dtype=<class 'numpy.float32'>)"
    )
    with pytest.raises(TypeError, match=r"Linear\(\): missing a required argument: 'output_size'"):
        nn.Linear(3)
    with pytest.raises(TypeError, match=r"Linear\(\): .*unexpected keyword argument 'bias'"):
        nn.Linear(3, 2, bias=False)
