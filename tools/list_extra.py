"""Print the requirements of one of the installed package's extras, for `pip install --requirement`."""

import sys
from importlib.metadata import requires

for line in requires("bigdl-lite") or []:
    requirement, _, marker = line.partition(";")
    if marker.strip() == f'extra == "{sys.argv[1]}"':
        print(requirement)
