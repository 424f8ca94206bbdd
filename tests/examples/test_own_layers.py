import re

from examples import own_layers


def test_it_learns_the_digits(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["own_layers.py", str(tmp_path / "model")])
    own_layers.main()
    assert float(re.search(r"test accuracy: (.*)%", capsys.readouterr().out)[1]) > 85
