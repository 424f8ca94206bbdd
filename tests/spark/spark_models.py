"""Data and models that both the driver and the executors import."""

import os
import re
import signal
from pathlib import Path

import numpy as np

import bigdl_lite as bl
from bigdl_lite import nn, optim
from bigdl_lite.spark import Sample

_random = np.random.default_rng(0)
X = _random.standard_normal((50, 4)).astype(np.float32)
Y = (X[:, :3].argmax(axis=1) + 1).astype(np.float32)


def classifier(*middle):
    bl.manual_seed(1)
    model = nn.Sequential().add(nn.Linear(4, 6, wRegularizer=optim.L2Regularizer(0.05)).set_name("first"))
    for layer in middle:
        model.add(layer)
    return model.add(nn.Tanh()).add(nn.Linear(6, 3).set_name("last")).add(nn.LogSoftMax())


def uneven(sc, items):
    """In five partitions, of which two are empty."""
    parts = [[], items[:3], items[3:-8], [], items[-8:]]
    return sc.parallelize(parts, 5).flatMap(lambda part: part)


def samples(sc, x=X, y=Y):
    return uneven(sc, list(map(Sample.from_ndarray, x, y)))


def start(data, model=None, criterion=None, steps=6, batch_size=16, rule=None):
    model, rule = model or classifier(), rule or optim.SGD(0.2, momentum=0.5)
    bl.manual_seed(2)
    optimizer = optim.Optimizer.create(
        model, data, criterion or nn.ClassNLLCriterion(), optim.MaxIteration(steps), batch_size, rule
    )
    return optimizer.set_progress(False)


class Telltale(nn.Module):
    """Passes its input on, and leaves a file for each process that runs it, named by its id and its JVM's."""

    def __init__(self, folder):
        super().__init__()
        self.folder = Path(folder)

    def __setstate__(self, state):
        vars(self).update(state)
        with (self.folder / f"opened-{os.getpid()}").open("a") as file:
            file.write("x")

    def update_output(self, x):
        daemon = Path(f"/proc/{os.getppid()}/stat").read_text()
        (self.folder / f"ran-{os.getpid()}-{daemon.rpartition(')')[2].split()[1]}").touch()
        return x

    def update_grad_input(self, x, grad_output):
        return grad_output


class CrashingMethod(optim.ValidationMethod):
    def total(self, output, target):
        os.kill(os.getpid(), signal.SIGKILL)


def processes(folder):
    """Each worker that ran a Telltale, with its executor."""
    return sorted(tuple(map(int, path.name.split("-")[1:])) for path in folder.glob("ran-*"))


class Frugal(nn.Module):
    """Keeps one column, and fails if its process has taken over so many MB for anything but mapped files."""

    def __init__(self, megabytes):
        super().__init__()
        self.megabytes = megabytes

    def update_output(self, x):
        assert private_megabytes() < self.megabytes
        return x[:, :4]

    def update_grad_input(self, x, grad_output):
        return x


def private_megabytes():
    return int(re.findall(r"RssAnon:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def large_samples(sc, megabytes):
    return sc.range(megabytes, numSlices=3).map(lambda i: (np.full(1 << 18, i % 3, np.float32), i % 3 + 1))


class MappedFiles(nn.Module):
    """Fails, and says where its process has mapped nameless files."""

    def update_output(self, x):
        paths = re.findall(r" (/\S+) \(deleted\)", Path("/proc/self/maps").read_text())
        folders = {os.path.dirname(path) for path in paths if not path.startswith("/dev/")}
        is_scratch = folders <= set(map(os.path.realpath, os.environ["SPARK_LOCAL_DIRS"].split(",")))
        raise LookupError(
            f"mapped: {'none' if not folders else 'in SPARK_LOCAL_DIRS' if is_scratch else folders}"
        )
