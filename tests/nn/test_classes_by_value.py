"""Spark sends the classes that a script defines to its workers by value."""

import subprocess
import sys

import numpy as np
import pytest

from bigdl_lite import nn

WORKER = """
import pickle, sys
import numpy as np
model, x = pickle.load(sys.stdin.buffer)
np.save(sys.argv[1], model.backward(x, model.forward(x)))
"""


def test_a_scripts_layers_run_in_a_process_that_lacks_their_classes(tmp_path):
    cloudpickle = pytest.importorskip("pyspark.cloudpickle")

    class Derived(nn.Linear):
        def __init__(self, size):
            super().__init__(size, size)

        def update_output(self, x):
            return super().update_output(x) * x

    class Written(nn.Module):
        def update_output(self, x):
            return x * 2

        def update_grad_input(self, x, grad_output):
            return grad_output * 5

    model, x = nn.Sequential([Derived(3), Written()]), np.arange(6.0).reshape(2, 3)
    path = tmp_path / "gradient.npy"
    subprocess.run([sys.executable, "-c", WORKER, path], input=cloudpickle.dumps((model, x)), check=True)
    np.testing.assert_array_equal(np.load(path), model.backward(x, model.forward(x)))
