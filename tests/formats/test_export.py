import copy
import pickle

import numpy as np
import pytest

import bigdl_lite as bl
from bigdl_lite import _core, nn


class Layer(nn.Module):
    """A user's layer, from a function of the layer and its input."""

    def __init__(self, compute, **attributes):
        super().__init__()
        self.declare_parameter("weight", [4], nn.RandomUniform())
        self._compute = compute
        vars(self).update(attributes)

    def update_output(self, x):
        return self._compute(self, x)


def normal(*shape, dtype="float32"):
    return bl.Tensor(*shape, dtype=dtype).randn()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.bdl"


@pytest.fixture
def export(path):
    def export(model, example):
        bl.export(model, example, path)
        return _core._Runner(path.read_bytes())

    return export


def mlp(dtype="float32"):
    layers = nn.Linear(4, 9, dtype=dtype), nn.Power(2, dtype=dtype), nn.Linear(9, 3, dtype=dtype)
    return nn.Sequential().add(layers[0]).add(layers[1]).add(layers[2])


def test_one_file_serves_any_number_of_rows(export, dtype):
    model = mlp(dtype)
    runner = export(model, np.zeros((1, 4)))
    for rows in (0, 1, 2, 3, 127, 128, 129, 1000):
        x = normal(rows, 4, dtype=dtype)
        np.testing.assert_allclose(runner.run([x])[0], model.forward(x), atol=1e-5)


def test_a_block_of_rows_has_pythons_bits(export, isa):
    model = mlp()
    runner = export(model, np.zeros((5, 4)))
    for rows in (1, 2, 32, 128):
        x = normal(rows, 4)
        assert runner.run([x])[0].equal(model.forward(x))


def test_export_leaves_the_model_the_example_and_the_random_stream_alone(export):
    model = nn.Sequential().add(nn.GaussianSampler()).add(Layer(lambda _, x: x * 2))
    example = [normal(3, 4), normal(3, 4)]
    output = model.forward(example)
    before = copy.deepcopy((model, example, output)), pickle.dumps(_core._default_generator)
    export(model, example)
    assert model == before[0][0] and model.is_training() and model.output is output
    assert example[0].equal(before[0][1][0]) and output.equal(before[0][2])
    assert pickle.dumps(_core._default_generator) == before[1]


def test_the_same_model_gives_the_same_file(export, path):
    model = mlp()
    export(model, np.zeros((1, 4)))
    first = path.read_bytes()
    model.forward(normal(7, 4))
    export(model, normal(6, 4))
    assert path.read_bytes() == first


def test_weights_are_stored_once_and_tensors_share_the_workspace(export, path):
    model = nn.Sequential()
    for _ in range(20):
        model.add(nn.Add(10_000))
    runner = export(model, np.zeros((1, 10_000)))
    assert len(runner.row_counts()) > 3
    assert path.stat().st_size < 1.05 * 20 * 40_000
    assert runner.workspace_size() <= 2 * max(runner.row_counts()) * 40_000 + 64


def test_the_file_holds_only_what_a_view_shows(export, path):
    data = bl.Tensor(10_000, 2).fill(1234.5)
    column = data[5000:5004, 1].copy([1, 2, 3, 4])
    runner = export(Layer(lambda self, x: x * self.column, column=column), np.zeros((1, 4)))
    assert runner.run([bl.Tensor([[1, 1, 2, 2]])])[0].tolist() == [[1, 2, 6, 8]]
    assert path.stat().st_size < 10_000 and np.float32(1234.5).tobytes() not in path.read_bytes()


def test_a_buffer_that_is_overwritten_is_not_zeroed_first(export):
    ops = [op for _, _, op, _ in export(mlp(), np.zeros((1, 4))).steps()]
    assert ops == ["linear", "power", "linear"] * 8


@pytest.mark.parametrize("stream", ["fast", "bigdl"])
def test_a_sampler_draws_from_the_callers_generator(export, stream):
    model = nn.Sequential().add(nn.GaussianSampler()).add(mlp())
    runner = export(model, [np.zeros((1, 4)), np.zeros((1, 4))])
    x = [normal(16, 4), normal(16, 4)]
    bl.manual_seed(5, stream)
    assert runner.run(x, bl.Generator(5, stream))[0].equal(model.forward(x))
    with pytest.raises(ValueError, match="needs a generator"):
        runner.run(x)


def test_every_row_gets_noise_of_its_own(export):
    runner = export(nn.GaussianSampler(), [np.zeros((1, 4)), np.zeros((1, 4))])
    (noise,) = runner.run([bl.Tensor(1001, 4), bl.Tensor(1001, 4)], bl.Generator(1))
    assert len(np.unique(noise, axis=0)) == 1001
    assert np.std(noise.numpy()) == pytest.approx(1, abs=0.05)


def test_integer_tensors_export_and_report_a_division_by_zero(export):
    a, b = (bl.Tensor(values, dtype="int64") for values in ([7, -7, 2**62], [2, 2, 3]))
    runner = export(nn.CDivTable(), [a, b])
    assert runner.run([a, b])[0].tolist() == [3, -3, 2**62 // 3]
    with pytest.raises(ZeroDivisionError):
        runner.run([a, b.zero()])


def test_tables_are_listed_depth_first(export):
    model = Layer(lambda _, x: [[x[1][1] * 2, x[0]], x[1][0] + 1])
    runner = export(model, [np.zeros((2, 1)), [np.zeros((2, 2)), np.zeros((2, 3))]])
    a, b, c = normal(5, 1), normal(5, 2), normal(5, 3)
    assert all(map(bl.Tensor.equal, runner.run([a, b, c]), [c * 2, a, b + 1]))


def with_border(layer, x):
    layer.framed[1:5].copy(layer.weight)
    return x[:, :1] * layer.framed


def through_a_view(layer, x):
    layer.window.copy(layer.weight)
    return x[:, :1] * layer.framed


def partly_written(layer, x):
    layer.output.resize(len(x), 6)[:, 1:5] = x
    return layer.output


FRAMED = bl.Tensor([9, 0, 0, 0, 0, 7])
BACKWARDS = np.arange(8, dtype=np.float32)[::-2]
BY_ROW = {
    "operators": Layer(lambda self, x: (2 / (1 + x * x) - self.weight) ** 2),
    "the input itself": Layer(lambda _, x: x),
    "a strided view of the input": Layer(lambda _, x: x[:, ::-2]),
    "in place on a copy": Layer(lambda _, x: x.clone().tanh()),
    "overlapping operands": Layer(lambda _, x: (y := x.clone())[:, 1:].add(y[:, :-1])),
    "accumulates into zeros": Layer(lambda self, x: bl.Tensor(len(x)).addmv(x, self.weight)),
    "writes part of its output": Layer(partly_written),
    "a list as a constant": Layer(lambda _, x: x * bl.Tensor([1, 2, 3, 4]).mul(3)),
    "a reversed array as a constant": Layer(lambda _, x: x * BACKWARDS),
    "undeclared scratch with a border": Layer(with_border, framed=FRAMED),
    "two views of one scratch": Layer(through_a_view, framed=FRAMED, window=FRAMED[1:5]),
    "reads a weight into Python": Layer(lambda self, x: x * self.weight[0] / (self.weight * 2).sum()),
    "a constant output": Layer(lambda self, x: self.weight.expand(len(x), 4)),
    "a stack of products": Layer(lambda _, x: x.view(-1, 2, 2) @ x.view(-1, 2, 2)),
    "converts its type": Layer(lambda _, x: bl.Tensor(dtype="int32").copy(x * 10)),
    "an empty output": Layer(lambda _, x: x[:, :0] * 2),
}


@pytest.mark.parametrize("name", BY_ROW)
def test_a_users_layer_exports(export, name):
    runner = export(BY_ROW[name], np.zeros((2, 4)))
    x = normal(11, 4)
    expected = BY_ROW[name].clear_state().forward(x.clone())
    np.testing.assert_allclose(runner.run([x])[0].numpy(), expected.numpy(), atol=1e-6, strict=True)


def test_a_single_row_keeps_its_dimension(export):
    runner = export(Layer(lambda _, x: x.squeeze() * 2), np.zeros((1, 4)))
    assert runner.run([normal(1, 4)])[0].shape == (1, 4)


def marks_the_first_row(_, x):
    y = x.clone()
    y[0].add(1)
    return y


ACROSS_ROWS = {
    "subtracts the mean row": lambda _, x: x - x.sum(0) / len(x),
    "barely feels other rows": lambda _, x: x + x.sum(0) * 1e-5,
    "divides by the row count": lambda _, x: x / len(x),
    "treats the first row apart": marks_the_first_row,
    "reverses the rows": lambda _, x: x[::-1],
    "sums the rows": lambda _, x: x.sum(0),
    "transposes": lambda _, x: x.t(),
    "takes only five rows": lambda _, x: x.view(5, 4) * 2,
    "treats five rows apart": lambda _, x: x * (2 if len(x) == 5 else 1),
    "shares noise among rows": lambda _, x: x + bl.Tensor(4).randn(),
    "mixes rows before drawing": lambda _, x: nn.GaussianSampler().forward([x[::-1], x]),
}


@pytest.mark.parametrize("name", ACROSS_ROWS)
def test_rows_that_are_not_independent_fix_the_shape(export, name):
    model, x = Layer(ACROSS_ROWS[name]), normal(5, 4)
    runner = export(model, np.zeros((5, 4)))
    bl.manual_seed(1)
    assert runner.run([x], bl.Generator(1))[0].equal(model.forward(x.clone()))
    with pytest.raises(ValueError, match=r"input 0 must have the fixed shape \(5, 4\), not \(6, 4\)"):
        runner.run([normal(6, 4)], bl.Generator(1))


@pytest.mark.parametrize(("model", "shape"), [(nn.Linear(4, 2), (4,)), (nn.Power(2), ())])
def test_a_sample_without_rows_fixes_the_shape(export, model, shape):
    x = bl.Tensor(np.full(shape, 3, np.float32))
    assert export(model, x).run([x])[0].equal(model.forward(x))


def counts_calls(layer, x):
    layer.calls += 1
    return x * layer.calls


def rebinds_a_total(layer, x):
    layer.total = layer.total + layer.weight
    return x + layer.total


def writes_through_numpy(layer, x):
    layer.weight.numpy()[0] += 1
    return x * layer.weight


def hides_the_refusal(_, x):
    try:
        return x * x.sum()
    except ValueError:
        return x


STATE = "keeps state between calls"
REFUSED = {
    "sum": (lambda _, x: x / x.sum(), r"reads values into Python by sum\(\)"),
    "index": (lambda _, x: x * x[0, 0], r"by item\(\)"),
    "branch": (lambda _, x: x if (x * 2)[0, :1] else -x, r"by item\(\)"),
    "numpy": (lambda _, x: bl.Tensor(np.sin(x)), r"by numpy\(\)"),
    "noise read": (lambda _, x: x * bl.Tensor(1).rand().item(), r"by item\(\)"),
    "weight write": (lambda self, x: x * self.weight.mul(0.5), "writes to 'weight' of Layer"),
    "weight view write": (lambda self, x: x * self.weight[:1].zero(), "writes to 'weight' of Layer"),
    "own generator": (lambda _, x: x.randn(generator=bl.Generator(1)), "a generator of its own"),
    "backward": (lambda self, x: self.inner.backward(x, self.inner.forward(x)), "an op for training"),
    "counter": (counts_calls, STATE),
    "running total": (lambda self, x: x + self.total.add(self.weight), STATE),
    "rebound total": (rebinds_a_total, STATE),
    "accumulating output": (lambda self, x: self.output.resize_as(x).add(x), STATE),
    "NumPy write": (writes_through_numpy, STATE),
    "NumPy noise": (lambda _, x: x + np.random.default_rng().random(4, np.float32), STATE),
    "text": (lambda _, x: x * sum(repr(x).encode()), STATE),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_would_replay_wrongly_is_refused_with_the_layers_name(path, name):
    compute, cause = REFUSED[name]
    layer = Layer(compute, calls=0, inner=nn.Power(2), total=bl.Tensor(4)).set_name("culprit")
    weight = layer.weight.clone()
    path.write_bytes(b"earlier")
    with pytest.raises(ValueError, match=rf"\[1\] > Layer\[culprit\].*cannot be exported: .*{cause}"):
        bl.export(nn.Sequential().add(nn.Add(4)).add(layer).add(nn.Power(2)), np.zeros((2, 4)), path)
    assert path.read_bytes() == b"earlier"
    assert layer.weight.equal(weight)
    assert normal(2).sum() != 0  # nothing is being recorded any more


def test_a_layer_cannot_hide_a_refusal(path):
    with pytest.raises(ValueError, match="reads values into Python"):
        bl.export(Layer(hides_the_refusal), np.zeros((2, 4)), path)


@pytest.mark.parametrize(
    ("model", "example", "error", "message"),
    [
        (nn.TruncatedNormal(), [2, 3], ValueError, r"TruncatedNormal\(\): cannot be exported"),
        (nn.Linear(4, 2), np.zeros((2, 5)), ValueError, r"Linear\(4, 2\)"),
        (nn.Add(4), np.zeros((0, 4)), ValueError, "needs elements"),
        (nn.Add(4), "text", TypeError, "real numbers"),
        ("lenet.model", np.zeros(4), TypeError, "needs a module, not str"),
    ],
)
def test_bad_arguments_write_nothing(path, model, example, error, message):
    with pytest.raises(error, match=message):
        bl.export(model, example, path)
    assert not list(path.parent.iterdir())
