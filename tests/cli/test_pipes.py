import os
import subprocess
import sys

import pytest


@pytest.mark.parametrize("line", ["conformance --print-requests --only Linear", "config --cflags", "--help"])
def test_a_command_ends_quietly_when_its_reader_has_gone(line):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "bigdl_lite", *line.split()]
    with open(writer, "wb") as pipe:
        done = subprocess.run(
            command,
            stdout=pipe,
            stderr=subprocess.PIPE,
            env=os.environ | {"PYTHONUNBUFFERED": ""},
            timeout=60,
        )
    assert (done.returncode, done.stderr) == (141, b"")
