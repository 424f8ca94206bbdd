import re
from pathlib import Path

from bigdl_lite._cli import main

PAGE = (Path(__file__).parents[2] / "docs/command-line.md").read_text("utf-8")


def test_the_pages_commands_run_and_print_what_it_shows(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"(?s)```python\n(.*?)```", PAGE)[1], {})
    for line in re.findall(r"(?m)^(?:\$ )?bigdl-lite (.*)", PAGE):
        assert main(line.split()) == 0
    assert re.search(r"(?s)```console\n.*?\n(.*?)```", PAGE)[1] in capsys.readouterr().out
