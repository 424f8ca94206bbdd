"""What an ONNX file holds, what is refused, and the command."""

import subprocess
import sys

import numpy as np
import onnx
import pytest
import scipy.sparse
from formats.onnx_runs import assert_same, exported, ops_of, run, session

import bigdl_lite as bl
from benchmarks import models
from bigdl_lite import _ops, nn
from bigdl_lite._cli import main
from bigdl_lite.formats._onnx import file as onnx_file
from bigdl_lite.nn.containers.plain import chain


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.onnx"


def numbers(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype("f")


def shapes_of(ports):
    return {
        port.name: [dim.dim_param or dim.dim_value or None for dim in port.type.tensor_type.shape.dim]
        for port in ports
    }


class Formula(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def update_output(self, x):
        return self.function(x)


def test_a_resnet_is_the_operators_that_a_runtime_expects(path):
    model = models.resnet20()
    model.forward(numbers(4, 3, 32, 32))
    file = exported(model, numbers(1, 3, 32, 32), path)
    expected = {"Conv", "BatchNormalization", "Relu", "Add", "AveragePool", "Reshape", "Gemm", "LogSoftmax"}
    assert set(ops_of(file)) == expected
    assert file.graph.node[0].doc_string.startswith("SpatialConvolution(3, 16")
    assert_same(path, model, numbers(1, 3, 32, 32), numbers(3, 3, 32, 32))


@pytest.mark.parametrize(
    ("model", "sample", "ops"),
    [
        (nn.Concat(2).add(nn.Tanh()).add(nn.Identity()), (2, 3, 3), ["Tanh", "Concat"]),
        (nn.SpatialDilatedConvolution(2, 3, 3, 3, 1, 1, 4, 4, 4, 4), (2, 9, 9), ["Conv"]),
        (nn.VolumetricConvolution(2, 3, 3, 3, 3, 2, 1, 1, -1, -1, -1), (2, 4, 4, 4), ["Conv"]),
        (nn.VolumetricFullConvolution(2, 3, 3, 3, 3, 2, 2, 2, adj_t=1), (2, 2, 2, 2), ["ConvTranspose"]),
        (nn.Transpose([(2, 3)]), (2, 3), ["Transpose"]),
        (nn.Narrow(2, 2, 2), (4, 3), ["Slice"]),
        (nn.Dropout(), (4,), ["Identity"]),
    ],
    ids=lambda each: type(each).__name__ if isinstance(each, nn.Module) else "",
)
def test_a_layer_leaves_no_trace_of_how_we_compute_it(model, sample, ops, path):
    assert ops_of(exported(model, numbers(1, *sample), path)) == ops
    assert_same(path, model, numbers(3, *sample))


@pytest.mark.parametrize(
    ("cell", "op"),
    [
        (nn.RnnCell(3, 2, "hard_sigmoid"), "RNN"),
        (nn.GRU(3, 2, 0.5, inner_activation="hard_sigmoid"), "GRU"),
        (nn.LSTM(3, 2, 0.5, "softsign", "hard_sigmoid"), "LSTM"),
        (nn.LSTM(3, 2, 0, "hard_sigmoid", "relu"), "LSTM"),
        (nn.LSTMPeephole(3, 2), "LSTM"),
    ],
    ids=str,
)
def test_cells_are_onnxs_own_and_keep_a_given_state(cell, op, path):
    state = [numbers(1, 2), -numbers(1, 2)] if op == "LSTM" else numbers(1, 2)
    model = nn.Recurrent().add(cell).set_hidden_state(state)
    ops = ops_of(exported(model, numbers(1, 50, 3), path))
    assert ops.count(op) == 1 and len(ops) < 15
    assert_same(path, model, numbers(4, 50, 3))


def test_another_cell_is_unrolled_around_one_copy_of_its_weights(path):
    model = nn.Recurrent().add(nn.LSTM(3, 20, activation="softmax"))
    file = exported(model, numbers(1, 30, 3), path)
    assert [list(each.dims) for each in file.graph.initializer].count([80, 20]) == 1
    assert_same(path, model, numbers(2, 30, 3))


def test_names_come_from_the_graph_or_the_caller(path):
    a, b = nn.Input(), nn.Input()
    a.module.set_name("prix €"), b.module.set_name("Add_0")
    total = nn.CAddTable().set_name("total")([a, b])
    model, x = nn.Model([a, b], [total, nn.Identity().set_name("again")(total)]), [numbers(2, 3)] * 2
    file = exported(model, x, path)
    assert shapes_of(file.graph.input) == {"prix €": ["batch", 3], "Add_0": ["batch", 3]}
    assert list(shapes_of(file.graph.output)) == ["total", "again"]
    assert_same(path, model, [numbers(5, 3), -2 * numbers(5, 3)])
    file = exported(model, x, path, input_names=["a", "b"], output_names=["y", "z"])
    assert [port.name for port in [*file.graph.input, *file.graph.output]] == list("abyz")
    with pytest.raises(ValueError, match="'a' can't name both an input and an output"):
        bl.export_onnx(model, x, path, input_names=["a", "b"], output_names=["y", "a"])


def test_a_layer_that_drops_a_batch_of_one_keeps_it_in_the_file(path):
    heads = nn.ConcatTable().add(nn.Linear(3, 2)).add(nn.Linear(3, 2))
    model = chain(nn.Reshape([3]), heads, nn.GaussianSampler(), nn.SoftMax())
    assert shapes_of(exported(model, numbers(1, 3), path).graph.output) == {"output": ["batch", 2]}
    assert [run(session(path), numbers(rows, 3))[0].shape for rows in (1, 4)] == [(1, 2), (4, 2)]


@pytest.mark.parametrize(
    ("model", "shape"),
    [
        (nn.Linear(5, 3), (5,)),
        (nn.Mean(1), (4, 3)),
        (chain(nn.Squeeze(None), nn.Transpose([(1, 2)])), (1, 4, 4)),
        (Formula(lambda x: x @ x.t()), (3, 2)),
    ],
)
def test_a_model_that_is_not_alike_for_all_rows_takes_the_examples_shape(model, shape, path):
    assert shapes_of(exported(model, numbers(*shape), path, fixed=True).graph.input) == {"input": list(shape)}
    assert_same(path, model, -numbers(*shape))


def test_rows_may_meet(path):
    model = Formula(lambda x: x - x.sum(0))
    exported(model, numbers(1, 3), path)
    assert_same(path, model, numbers(1, 3), numbers(6, 3))


@pytest.mark.parametrize("dtype", ["float32", "int32", "int64"])
@pytest.mark.parametrize(
    "options", [{}, {"mask_zero": True, "padding_value": 2}, {"mask_zero": True, "max_norm": 1}], ids=str
)
def test_indices_keep_their_type_and_are_checked(dtype, options, path):
    model = nn.LookupTable(4, 3, **options)
    exported(model, bl.Tensor([[1, 2]], dtype=dtype), path)
    takes_zero = "max_norm" in options
    runner, x = session(path), np.array([[4, 2], [3, 1], [1, 1 - takes_zero]], dtype)
    np.testing.assert_allclose(run(runner, x)[0], model.predict(x), rtol=1e-6)
    for wrong in [5, -1] + [0] * (not takes_zero) + [1.5, np.nan] * (dtype == "float32"):
        with pytest.raises(Exception, match="out of data bounds"):
            run(runner, np.array([[1, wrong]], dtype))


def test_a_sparse_matrix_is_its_columns_and_values(path):
    model, dense = nn.SparseLinear(6, 2), np.array([[0, 2, 0, 0, 0, 3], [0, 0, 0, 4, 0, 0]], "f")
    file = exported(model, scipy.sparse.csr_matrix(dense[:1]), path, input_names=["columns", "values"])
    assert shapes_of(file.graph.input) == {"columns": ["batch", 2], "values": ["batch", 2]}
    [output] = run(session(path), [np.array([[1, 5], [3, 99]]), np.array([[2, 3], [4, 0]], "f")])
    np.testing.assert_allclose(output, model.predict(scipy.sparse.csr_matrix(dense)), rtol=1e-5)


def test_sparse_ids_meet_their_weights(path):
    model = nn.ParallelTable().add(nn.DenseToSparse()).add(nn.DenseToSparse())
    model = chain(model, nn.LookupTableSparse(4, 3, "mean"))
    x = [np.array([[1, 0, 4], [0, 3, 2]], "f"), np.array([[0.5, 0, 2], [0, 1, 3]], "f")]
    exported(model, x, path)
    assert_same(path, model, [each[[1, 0, 1]] for each in x])


def test_the_sampler_draws_around_its_mean(path):
    exported(nn.GaussianSampler(), [numbers(1, 2)] * 2, path)
    [y] = run(session(path), [np.tile(np.float32(row), (20000, 1)) for row in ([1, -3], [0, np.log(4)])])
    np.testing.assert_allclose([y.mean(0), y.std(0)], [[1, -3], [1, 2]], atol=0.1)


@pytest.mark.parametrize(("truncate", "spread"), [(True, 0.8796), (False, 1)])
def test_truncated_normal_takes_any_shape(truncate, spread, path):
    with pytest.warns(UserWarning, match="only the example's shape"):
        bl.export_onnx(nn.TruncatedNormal(5, 2, seed=3, truncate=truncate), [2, 3], path)
    assert shapes_of(onnx.load(path).graph.output) == {"output": [None, None]}
    [y] = run(session(path), np.array([300.0, 200.0]))
    assert y.shape == (300, 200) and (abs(y - 5).max() <= 4) == truncate
    np.testing.assert_allclose([y.mean(), y.std()], [5, 2 * spread], atol=0.05)


@pytest.mark.parametrize(
    ("draw", "mean", "spread"),
    [
        (lambda x: x.clone().rand(1, 3), 2, 3**-0.5),
        (lambda x: x.clone().randn(1, 3), 1, 3),
        (lambda x: x.clone().bernoulli(0.2), 0.2, 0.4),
        (lambda x: _ops.truncated_normal(x.clone(), 1, 2), 1, 1.759),
        (lambda x: _ops.dropout(x.clone(), x.clone(), x, 0.8, 1.25), 1, 0.5),
    ],
)
def test_a_users_draws_keep_their_law(draw, mean, spread, path):
    exported(Formula(draw), numbers(1, 2), path)
    [y] = run(session(path), np.ones((50000, 2), "f"))
    np.testing.assert_allclose([y.mean(), y.std()], [mean, spread], atol=0.06)


WEIGHT = bl.Tensor(numbers(3, 3))
FORMULAS = [
    lambda x: x.clone().addcmul(0.5, x, x).addcdiv(2, x, x * x + 1).add(3, x),
    lambda x: (x * x + 1) ** x - 2 / (3 - x),
    lambda x: x.clone().addmm(0.5, 2, x, WEIGHT).addr(3, x[:, 0], 2, WEIGHT[1]),
    lambda x: x[:, 1].clone().addmv(2, 3, x, WEIGHT[0]),
    lambda x: bl.Tensor(dtype="int64").resize_as(x).copy(x * 10) * 3,
    lambda x: [op(bl.Tensor(1), x) for op in (_ops.sum, _ops.max, _ops.min)] + [_ops.dot(bl.Tensor(1), x, x)],
    lambda x: [x, x[:, :0]],
    lambda x: _ops.layer_norm(x.clone(), x, 0),
    lambda x: _ops.put(bl.Tensor(len(x), 2, 1), x[..., None], bl.Tensor([2, 1, 2], dtype="int64"), False),
]


@pytest.mark.parametrize("formula", FORMULAS)
def test_a_users_layer_is_the_tensor_methods_that_it_calls(formula, path):
    exported(Formula(formula), numbers(2, 3), path)
    assert_same(path, Formula(formula), numbers(5, 3))


def any_view(random, x):
    """Sliced, turned and perhaps flattened, with the rows whole."""
    x = x.view(len(x), *[(4, 6), (24,), (2, 3, 4), (6, 4)][random.integers(4)])
    for axis in range(1, x.dim()):
        start = random.integers(x.size(axis))
        chosen = slice(start, random.integers(start, x.size(axis)) + 1, random.integers(1, 4))
        chosen = [chosen, chosen, slice(None), slice(start, None, -1)][random.integers(4)]
        x = x[(slice(None),) * axis + (chosen,)]
    return x.transpose(*random.integers(x.dim(), size=2))


@pytest.mark.parametrize("seed", range(40))
def test_any_reads_and_writes_of_views(seed, path):
    def shuffle(x):
        random, y, seen = np.random.default_rng(seed), bl.Tensor(*x.shape), []
        for step in range(4):
            target, source = (any_view(np.random.default_rng([seed, step]), each) for each in (y, x))
            [target.copy, target.add, lambda _, view=target: view.fill(7)][random.integers(3)](source)
            seen += [any_view(random, y).clone()] * random.integers(2)
        return [y, *seen]

    exported(Formula(shuffle), numbers(2, 24), path)
    assert_same(path, Formula(shuffle), numbers(1, 24), numbers(4, 24), tolerance=0)


class Counting(nn.Module):
    calls = 0

    def update_output(self, x):
        self.calls += 1
        return x * self.calls


@pytest.mark.parametrize(
    ("layers", "message"),
    [
        ([Formula(lambda x: bl.Tensor(np.sort(x.numpy())))], r"\[1\] > Formula.*reads values into Python"),
        ([Counting()], r"\[1\] > Counting\(\): cannot be exported: it keeps state"),
        (
            [Formula(lambda x: _ops.relu_backward(x.clone(), x, x))],
            r"\[1\] > Formula.*relu_backward, an op that",
        ),
        *(
            (
                [nn.ConcatTable().add(nn.Identity()).add(nn.BinaryThreshold()), nn.MaskedSelect(), after],
                r"\[2\] > MaskedSelect\(\): cannot be exported: it reads values",
            )
            for after in (nn.Tanh(), nn.Linear(3, 2), nn.Select(1, 1), Formula(lambda x: x))
        ),
    ],
)
def test_a_refusal_names_the_layer_and_its_place_and_keeps_the_earlier_file(layers, message, path):
    path.write_text("earlier")
    with pytest.raises(ValueError, match=rf"Sequential\(\){message}"):
        bl.export_onnx(chain(nn.Tanh(), *layers), numbers(2, 3), path)
    assert [each.read_text() for each in path.parent.iterdir()] == ["earlier"]


def test_masked_select_may_end_any_branch_but_feed_none(path):
    x = nn.Input()
    chosen = nn.MaskedSelect()([x, nn.BinaryThreshold()(x)])
    model = nn.ConcatTable().add(nn.Model([x], [chosen, nn.Tanh()(x)])).add(nn.Abs())
    assert shapes_of(exported(model, numbers(2, 3), path).graph.output)["output_0"] == [None]
    assert_same(path, model, numbers(5, 3))
    with pytest.raises(ValueError, match=r"MaskedSelect\(\): cannot be exported"):
        bl.export_onnx(nn.Model([x], [chosen, nn.Tanh()(chosen)]), numbers(2, 3), path)


@pytest.mark.parametrize("cell", [nn.GRU, nn.LSTM])
@pytest.mark.parametrize("is_hidden", [False, True])
def test_a_decoder_may_start_from_a_computed_state(cell, is_hidden, path):
    decoder = nn.Recurrent().add(cell(3, 3))

    def decode(x, layer):
        state = x[:, 0] * 2
        return layer.set_hidden_state([state, -state] if cell is nn.LSTM else state).forward(x)

    class Holding(nn.Module):
        def update_output(self, x):
            return decode(x, decoder.clear_state() if is_hidden else self.decoder)

    model = Holding()
    model.decoder = None if is_hidden else decoder
    assert cell.__name__ in ops_of(exported(model, numbers(1, 4, 3), path))
    assert_same(path, model, numbers(5, 4, 3))


def test_the_model_stays_as_it_was(path):
    model = chain(nn.Recurrent().add(nn.GRU(3, 2)), nn.Dropout())
    exported(model, numbers(1, 4, 3), path)
    assert type(model.modules[0]) is nn.Recurrent and model.is_training()


def test_weights_past_the_limit_go_to_a_second_file(path, monkeypatch):
    model = chain(nn.Linear(40, 30), nn.Reshape([5, 6], True), nn.Bottle(nn.Linear(6, 50)))
    exported(model, numbers(1, 40), path)
    assert list(path.parent.iterdir()) == [path]
    monkeypatch.setattr(onnx_file, "_LARGEST_FILE", 5000)
    for _ in range(2):
        exported(model, numbers(1, 40), path)
    assert path.stat().st_size < 2000
    assert path.with_suffix(".onnx.data").stat().st_size == 65536 + 6 * 50 * 4
    assert_same(path, model, numbers(3, 40))


def test_the_command_writes_onnx_by_its_suffix(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    model = chain(nn.Linear(4, 2), nn.SoftMax())
    model.saveModel("m.model")
    line = ["export", "m.model", "--input-shape", "1,4", "--output-name", "scores", "-o", "m.ONNX"]
    assert main(line) == 0
    assert 'output 0: float32 (rows, 2), named "scores"' in capsys.readouterr().out
    assert_same("m.ONNX", model, numbers(3, 4))
    assert main([*line, "--compile"]) == 1
    assert "--compile is for the C library's files" in capsys.readouterr().err
    assert main(["info", "m.ONNX"]) == 1
    assert "but an ONNX model" in capsys.readouterr().err
    assert main([*line[:3], "4", *line[4:]]) == 0
    assert (
        "the shape is fixed: with other numbers of rows, Sequential()[0] > Linear" in capsys.readouterr().out
    )


def test_without_the_package_the_error_says_what_to_install(path):
    script = "import sys; sys.modules['onnx'] = None; import bigdl_lite as bl; bl.export_onnx(None, 1, 'm')"
    error = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    assert "ImportError: exporting to ONNX needs `pip install onnx`" in error
