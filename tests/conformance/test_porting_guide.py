"""The class page, the porting guide and the cases keep up with the code."""

import importlib.util
from pathlib import Path

from bigdl_lite.conformance import load_cases

_spec = importlib.util.spec_from_file_location(
    "layer_table", Path(__file__).parents[2] / "tools/layer_table.py"
)
layer_table = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(layer_table)
GUIDE = layer_table.PAGE.with_name("porting.md").read_text(encoding="utf-8")


def test_the_class_page_is_current():
    assert layer_table.PAGE.read_text(encoding="utf-8") == layer_table.page(), (
        "run: python tools/layer_table.py"
    )


def test_every_supported_class_has_recorded_cases():
    ops = {case["request"]["op"] for case in load_cases()}
    assert layer_table.supported().keys() - ops == set()


def test_every_corrected_op_is_among_the_differences():
    section = GUIDE[GUIDE.index("### Bugs that we correct") : GUIDE.index("### Other differences")]
    corrected = [case["request"] for case in load_cases() if case["origin"] == "corrected"]
    names = {"freeze" if request["op"] == "FrozenNet" else request["op"] for request in corrected}
    assert [name for name in names if f"`{name}`" not in section and f"`{name}(" not in section] == []
