"""The porting guide and the cases keep up with the code."""

import layer_table

from bigdl_lite.conformance import load_cases

GUIDE = (layer_table.ROOT / "docs/porting.md").read_text(encoding="utf-8")


def test_every_supported_class_has_recorded_cases():
    ops = {case["request"]["op"] for case in load_cases()}
    assert layer_table.supported().keys() - ops == set()


def test_every_corrected_op_is_among_the_differences():
    section = GUIDE[GUIDE.index("### Bugs that we correct") : GUIDE.index("### Other differences")]
    corrected = [case["request"] for case in load_cases() if case["origin"] == "corrected"]
    names = {"freeze" if request["op"] == "FrozenNet" else request["op"] for request in corrected}
    assert [name for name in names if f"`{name}`" not in section and f"`{name}(" not in section] == []
