import os
import re
import subprocess
import sys

import numpy as np
import pytest
from matplotlib.image import imread

from bigdl_lite._cli import main

WITHOUT_MATPLOTLIB = (
    "import sys; sys.modules['matplotlib'] = None; from bigdl_lite._cli import main; sys.exit(main())"
)


def test_demo_learns_and_draws_with_no_extras(tmp_path):
    picture = tmp_path / "picture.png"
    command = [sys.executable, "-c", WITHOUT_MATPLOTLIB, "demo", "--epochs", "20", "-o", picture]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")
    losses = [float(loss) for loss in re.findall(r"loss (\S+)", done.stdout)]
    assert losses == sorted(losses, reverse=True)
    assert losses[-1] < 0.7 * losses[0]
    assert re.search(r"instruction set: \w+, threads: \d+", done.stdout)

    grey = imread(picture)
    originals, reconstructions = (
        np.array(np.split(grey[top : top + 48, :-8], 10, axis=1)) for top in (34, 116)
    )
    distances = np.abs(originals[:, None] - reconstructions).sum(axis=(2, 3))
    assert np.count_nonzero(distances.argmin(axis=1) == np.arange(10)) >= 8


@pytest.mark.unix
def test_a_bar_shows_even_on_a_terminal_of_no_size(tmp_path, monkeypatch):
    screen, terminal = os.openpty()
    with open(screen, "rb", buffering=0) as shown, open(terminal, "w") as stderr:
        monkeypatch.setattr(sys, "stderr", stderr)
        assert main(["demo", "--epochs", "1", "-o", str(tmp_path / "picture.png")]) == 0
        print("end", file=stderr, flush=True)
        assert b"training:   0%" in shown.read(4096)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "absent/demo.png"], "absent/demo.png"),
        (["-o", "demo.jpg"], ".png"),
        (["--epochs", "0"], "at least 1"),
    ],
)
def test_bad_arguments_are_refused_before_training(tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    assert main(["demo", *arguments]) == 1
    out, err = capsys.readouterr()
    assert message in err
    assert out == ""
    assert not list(tmp_path.iterdir())
