"""Print the requirements of some of the package's extras, for `pip install --requirement`."""

import sys
from pathlib import Path

import tomli

project = tomli.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
print(*project["dependencies"], sep="\n")
for extra in sys.argv[1:]:
    print(*project["optional-dependencies"][extra], sep="\n")
