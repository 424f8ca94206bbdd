"""What is not built is refused by name, and listed in the porting guide."""

import re
from pathlib import Path

import pytest

from bigdl_lite import nn, optim

GUIDE = (Path(__file__).parents[2] / "docs/porting.md").read_text(encoding="utf-8")
LISTED = set(re.findall(r"`(\w+)`", GUIDE.split("## What is not built")[1].split("\n## ")[0]))
REFUSALS = {
    name: value
    for owner in (nn, optim, nn.Module, nn.Model)
    for name, value in vars(owner).items()
    if getattr(value, "__module__", "") == "bigdl_lite._refusal"
}


def test_the_guide_lists_them_all():
    assert {"RoiAlign", "TreeNNAccuracy", "quantize", "load_caffe"} <= REFUSALS.keys() <= LISTED


@pytest.mark.parametrize("name", REFUSALS)
def test_it_is_refused_by_name(name):
    with pytest.raises(NotImplementedError, match=f"BigDL's {name} is not built"):
        REFUSALS[name](1, size=2)
