"""Run BigDL's own tests, examples and notebooks, unchanged, on bigdl-lite-compat.

    python tools/judge_scripts.py MNIST_FOLDER FILE...

A file is a test module, an example from BigDL's wheel or a notebook; docs/bigdl-scripts.md says where they
come from. Each runs in a scratch folder that holds its data, and can download nothing. Texts and word vectors
are made up, as are the apps' tables. The notebooks need IPython, matplotlib and pandas, the apps also SciPy,
scikit-learn, seaborn, pandas 1 and Matplotlib 3.5, and rnnexample.py needs NLTK.
0.13's tests need six.
"""

import importlib
import json
import os
import re
import runpy
import shutil
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[1]
COMMANDS = {
    "custom.py": ["--nb_epoch 200"],
    "customloss.py": ["--nb_epoch 200"],
    "lenet.py": ["-d datasets/mnist -n 2"],
    "lenet5.py": [
        "-d datasets/mnist -n 2 -c checkpoints",
        "-d datasets/mnist -a test -o checkpoints/*/model.939",
    ],
    "local_lenet.py": ["-d datasets/mnist -m 2"],
    "rnnexample.py": [f"-f data --maxEpoch 3 --modelType {kind}" for kind in ("rnn", "lstm")],
    "textclassifier.py": ["-d data/news20 -e 50 -m 4"],
}


def make_texts(folder: Path) -> None:
    """Each of 20 newsgroups has ten words of its own, and the sentences count upwards."""
    random = np.random.default_rng(0)
    words = np.array(
        [f"w{first}{second}" for first in "abcdefghijklmnopqrstuvwxyz" for second in "abcdefghij"]
    )
    for group in range(20):
        (posts := folder / "news20" / "20news-18828" / f"group{group:02}").mkdir(parents=True)
        for post in range(40):
            drawn = [*random.choice(words[10 * group :][:10], 20), *random.choice(words[200:], 40)]
            (posts / str(post)).write_text(" ".join(random.permutation(drawn)))
    (glove := folder / "news20" / "glove.6B").mkdir()
    vectors = (" ".join([word, *map(str, random.normal(0, 0.3, 50))]) for word in words)
    (glove / "glove.6B.50d.txt").write_text("\n".join(vectors))
    sentences = (" ".join(words[start:][:6]) + "." for start in random.integers(0, 30, 600))
    (folder / "input.txt").write_text("\n".join(sentences))


def make_tables(folder: Path) -> None:
    """Rides that follow the hours, and points on a plane of which a third stray."""
    random = np.random.default_rng(0)
    times = np.datetime64("2014-07-01T00:00") + 30 * np.arange(10320)
    rides = 15000 + 9000 * np.sin(np.arange(10320) * np.pi / 24) + random.normal(0, 900, 10320)
    (taxi := folder / "NAB" / "nyc_taxi").mkdir(parents=True)
    (taxi / "nyc_taxi.csv").write_text("\n".join(["timestamp,value", *map("{},{:.0f}".format, times, rides)]))
    strays = np.arange(351)[:, None] % 3 == 0
    points = random.normal(size=(351, 2)) @ random.normal(size=(2, 32)) + 2 * strays * random.normal(
        size=(351, 32)
    )
    columns = "".join(f"@attribute {name} real\n" for name in [*map("var_{:04}".format, range(32)), "class"])
    (folder / "HiCS").mkdir()
    header = f"@relation made_up\n{columns}@data"
    np.savetxt(
        folder / "HiCS/ionosphere.arff", np.hstack([points, strays]), "%g", ",", header=header, comments=""
    )


def run_tests(path: Path, environment: dict[str, str]) -> bool:
    """BigDL 2's tests import their helpers from `test`, and those set one option of Keras 1.2."""
    roots = [folder.parent for folder in path.parents if folder.name == "test"]
    with tempfile.TemporaryDirectory() as name:
        (keras := Path(name, "keras")).mkdir()
        (keras / "backend.py").write_text("def set_image_dim_ordering(ordering): pass\n")
        paths = os.pathsep.join([environment["PYTHONPATH"], name, *map(str, roots[:1])])
        command = [sys.executable, "-m", "pytest", "-q", "--tb=line", "--show-capture=no", path.name]
        command += ["--import-mode=append"]  # within 0.13's tree, its own `bigdl` would come first
        return not subprocess.run(
            command, cwd=path.parent, env={**environment, "PYTHONPATH": paths}
        ).returncode


def run_notebook(path: str) -> None:
    shell = importlib.import_module("IPython.core.interactiveshell").InteractiveShell.instance()
    shell.enable_gui = lambda gui=None: None
    for cell in json.loads(Path(path).read_text())["cells"]:
        if cell["cell_type"] == "code":
            # lstm.ipynb's first line has a stray indent, which IPython 9 refuses.
            shell.run_cell("".join(cell["source"]).lstrip(" ")).raise_error()


def run_here(path: str) -> None:
    def refuse(url: str, *_: object, **__: object) -> None:
        raise OSError(f"a judge may not download {url}")

    vars(urllib.request)["urlopen"] = refuse
    sys.path.insert(0, os.getcwd())
    if path.endswith(".ipynb"):
        run_notebook(path)
    else:
        runpy.run_path(path, run_name="__main__")


def verdict(done: subprocess.CompletedProcess[str]) -> tuple[bool, str]:
    """Whether it ran and, if it trained, lowered its loss; and the evidence."""
    if done.returncode:
        return False, done.stdout[-3000:]
    epochs = re.findall(r"epoch [0-9]+: step [0-9]+, loss ([^,]+)(.*), [0-9.]+ s", done.stdout)
    if not epochs:
        return True, " ".join(re.findall("Evaluated result.*", done.stdout))
    (first, _), (last, validation) = epochs[0], epochs[-1]
    return float(last) < float(first), f"loss {first} to {last} in {len(epochs)} epochs{validation}"


def judge(path: Path, mnist: Path) -> bool:
    paths = os.pathsep.join(filter(None, [str(ROOT / "compat"), os.environ.get("PYTHONPATH")]))
    environment = {**os.environ, "PYTHONPATH": paths, "PYSPARK_PYTHON": sys.executable}
    environment["SPARK_LOCAL_IP"] = "127.0.0.1"
    if path.name.startswith("test_"):
        return run_tests(path, environment)
    results = []
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        shutil.copytree(mnist, scratch / "datasets" / "mnist")
        make_texts(scratch / "data")
        make_tables(scratch / "bin" / "data")
        environment["BIGDL_HOME"] = name
        for file in path, *path.parent.glob("utils.py" if path.suffix == ".ipynb" else path.name):
            shutil.copy(file, scratch)
        for line in COMMANDS.get(path.name, [""]):
            arguments = [
                str(next(scratch.glob(each), each)) if "*" in each else each for each in line.split()
            ]
            start = time.perf_counter()
            done = subprocess.run(
                [sys.executable, os.path.abspath(__file__), "--here", path.name, *arguments],
                cwd=scratch,
                env=environment,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )
            passed, evidence = verdict(done)
            seconds = time.perf_counter() - start
            print(
                f"{'ok' if passed else 'FAILED'} {path.name} {line} ({seconds:.0f} s): {evidence}", flush=True
            )
            results.append(passed)
    return all(results)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    if sys.argv[1] == "--here":
        del sys.argv[:2]
        run_here(sys.argv[0])
    else:
        verdicts = [judge(Path(name).resolve(), Path(sys.argv[1])) for name in sys.argv[2:]]
        sys.exit(not all(verdicts))
