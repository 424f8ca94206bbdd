"""`compile` and `export_onnx` agree on whether the batch dimension is free, and leave the model alone."""

import subprocess
import sys
import threading

import numpy as np
import pytest
from formats.onnx_runs import exported, ops_of, run, session
from formats.test_export import Layer

import bigdl_lite as bl
from bigdl_lite import nn
from bigdl_lite.nn.containers.plain import chain


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.onnx"


@pytest.fixture(params=["compile", "export_onnx"])
def export(request, path):
    return bl.compile if request.param == "compile" else lambda model, x: bl.export_onnx(model, x, path)


def numbers(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype("f")


def formula(function):
    return Layer(lambda _, x: function(x))


def at_most_forty(x):
    assert len(x) <= 40
    return x * 2


CHANGES_ITS_WAY = {
    "a factor from 32 rows on": lambda x: x * (2 if len(x) >= 32 else 1),
    "at exactly 32 rows": lambda x: -x if len(x) == 32 else x,
    "another view from 100 rows on": lambda x: (x[:, 2:] if len(x) >= 100 else x[:, :2]) * 2,
    "above 1,000 rows": lambda x: x.clone().tanh() if len(x) > 1000 else x,
    "for a lone row": lambda x: x * 0 if len(x) == 1 else x,
    "below 5 rows": lambda x: x + 1 if len(x) < 5 else x,
    "for odd counts": lambda x: x * (1 + len(x) % 2),
    "mixes from 32 rows on": lambda x: x - x.sum(0) if len(x) >= 32 else x,
    "leaves rows out": lambda x: x[:50] * 2,
    "refuses many rows": at_most_forty,
}


@pytest.mark.parametrize("name", CHANGES_ITS_WAY)
def test_a_layer_that_changes_its_way_gets_a_fixed_shape(name, path):
    model, x = chain(nn.Linear(4, 4), formula(CHANGES_ITS_WAY[name])), numbers(6, 4)
    predictor = bl.compile(model, x)
    exported(model, x, path, fixed=True)
    runner = session(path)
    assert predictor.inputs[0].shape == tuple(runner.get_inputs()[0].shape) == (6, 4)
    for y in predictor.predict(x), run(runner, x)[0]:
        np.testing.assert_allclose(y, model.forward(x), atol=1e-5)


def test_a_model_too_wide_for_blocks_of_32_rows_is_still_tried_there():
    model = formula(CHANGES_ITS_WAY["a factor from 32 rows on"])
    assert bl.compile(model, np.zeros((1, 70_000))).inputs[0].shape == (1, 70_000)


def in_chunks(x, size):
    y = bl.Tensor(*x.shape)
    for start in range(0, len(x), size):
        y[start : start + size] = x[start : start + size] * 3
    return y


FREE = {  # each with whether ONNX needs a loop over the rows
    "loops over the rows": (lambda x: in_chunks(x, 1), True),
    "works in chunks": (lambda x: in_chunks(x, 32), True),
    "another way to the same numbers": (lambda x: x + x if len(x) >= 32 else x * 2, True),
    "a constant as long as the batch": (lambda x: x + np.ones((len(x), 1), "f"), True),
    "drops a lone row's dimension": (lambda x: x.squeeze() * 2, False),
    "fails on a lone row": (lambda x: x.squeeze()[:, :2] * 2, False),
    "pads with zeros": (lambda x: bl.Tensor(len(x), 4).zero().add(x), False),
}


@pytest.mark.parametrize("name", FREE)
def test_a_batch_of_independent_rows_is_free(name, path):
    function, loops = FREE[name]
    model, x = chain(nn.Linear(4, 4), formula(function)), numbers(70, 4)
    predictor = bl.compile(model, x[:5])
    assert ("Scan" in ops_of(exported(model, x[:5], path))) == loops
    expected, runner = model.forward(x), session(path)
    for count in 1, 2, 33, 70:
        for y in predictor.predict(x[:count]), run(runner, x[:count])[0]:
            np.testing.assert_allclose(y, expected[:count], atol=1e-5, strict=True)


def test_a_large_euclidean_layer_is_free_without_a_loop(path):
    model, x = nn.Euclidean(300, 300), numbers(9, 300)
    assert "Scan" not in ops_of(exported(model, x[:1], path))
    np.testing.assert_allclose(run(session(path), x)[0], model.forward(x), rtol=1e-5)


def test_a_loop_over_rows_takes_several_inputs_and_ids(path):
    table = nn.ParallelTable().add(nn.LookupTable(9, 4)).add(formula(lambda x: in_chunks(x, 1)))
    x = [np.array([[1, 9], [3, 4], [2, 2]]), numbers(3, 4)]
    file = exported(table, [each[:1] for each in x], path, input_names=["row_0", "result_2"])
    assert ops_of(file) == ["Scan"]
    for found, expected in zip(run(session(path), x), table.predict(x), strict=True):
        np.testing.assert_allclose(found, expected, strict=True)


@pytest.mark.parametrize("error", [MemoryError, OSError, AttributeError, TypeError])
def test_a_fault_at_another_row_count_is_not_taken_for_a_fixed_shape(error, export):
    def fails(x):
        if len(x) > 1:
            raise error("the true cause")
        return x

    with pytest.raises(error, match="the true cause"):
        export(formula(fails), numbers(1, 4))


SHORT_OF_MEMORY = """
import resource, sys, warnings
import numpy as np, onnx, bigdl_lite as bl

warnings.simplefilter("error")
model, x = bl.nn.Sequential().add(bl.nn.Abs()).add(bl.nn.ReLU()), np.zeros((1, 1 << 20), "f")
bl.export_onnx(model, x[:, :4], sys.argv[1])
in_use = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
for megabytes in 30, 400:
    resource.setrlimit(resource.RLIMIT_AS, (in_use + (megabytes << 20), resource.RLIM_INFINITY))
    for export in bl.compile, lambda *given: bl.export_onnx(*given, sys.argv[1]):
        try:
            predictor = export(model, x)
            print("fixed" if predictor and predictor.inputs[0].shape[0] else "free")
        except MemoryError:
            print("MemoryError")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it limits the address space as Linux does")
def test_shortage_of_memory_gives_a_free_batch_or_memory_error(path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    done = subprocess.run([sys.executable, "-c", SHORT_OF_MEMORY, path], capture_output=True, text=True)
    assert done.stdout.split() == ["MemoryError"] * 2 + ["free"] * 2, done.stderr


def test_the_file_does_not_depend_on_what_the_buffer_pool_holds(tmp_path):
    model, x = formula(lambda x: (x * 2).clone().tanh()), np.zeros((1, 20_000))
    for name, size in ("a", 30_000), ("b", 50_000):
        bl.Tensor(size).clone()
        bl.export(model, x, tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_no_tape_runs(export):
    tapes = []

    def noting(layer, x):
        tapes.append(layer._last_call.tape)
        return x * layer.weight

    model = chain(nn.Linear(4, 4), Layer(noting))
    export(model, numbers(2, 4))
    assert set(tapes) == {None}
    model.forward(numbers(2, 4))
    assert tapes[-1] is not None


WRITES = {
    "to a weight": lambda layer: layer.weight.numpy().fill(7),
    "to a view in a list": lambda layer: np.add(1, 1, out=layer.views[0].numpy()),
    "to a child's weight": lambda layer: layer.child.bias.numpy().fill(7),
    "to a gradient": lambda layer: layer.grad_weight.add(1),
}


@pytest.mark.parametrize("name", WRITES)
def test_a_layer_that_writes_is_refused_and_the_model_stays_as_it_was(name, export):
    def writing(layer, x):
        WRITES[name](layer)
        return x

    model = Layer(writing, child=nn.Linear(2, 2))
    model.views = [model.weight[1:]]
    before = [each.numpy().copy() for part in model.parameter_tensors() for each in part]
    with pytest.raises(ValueError, match=r"cannot be exported: .*(weight|read-only)"):
        export(model, numbers(2, 4))
    np.testing.assert_equal([each.numpy() for part in model.parameter_tensors() for each in part], before)


def test_what_a_layer_notes_stays_in_the_replica(export):
    def noting(layer, x):
        with layer.lock:
            layer.seen.append(x.shape)
        return x * layer.weight

    model = Layer(noting, seen=[], lock=threading.Lock())
    export(model, numbers(2, 4))
    assert model.seen == [] and model.is_training() and model.output.n_element() == 0


def remembers_its_input(layer, x):
    earlier, layer.total = layer.total, x.sum(0)
    return x + earlier


@pytest.mark.parametrize("compute", [remembers_its_input, lambda self, x: x + self.total.add(x[:1])])
def test_state_that_comes_from_the_input_is_refused(compute, export):
    model = chain(nn.Tanh(), Layer(compute, total=bl.Tensor(1, 4)))
    with pytest.raises(ValueError, match=r"\[1\] > Layer.*keeps state between calls"):
        export(model, numbers(2, 4))
