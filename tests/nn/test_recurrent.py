"""Recurrent networks, beyond what the conformance cases and the checks of every layer hold."""

import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import bigdl_lite as bl
from bigdl_lite import Tensor, _core, _ops, nn, optim
from bigdl_lite.nn.recurrent.fused import Gates

F64 = {"dtype": "float64"}
X = np.random.default_rng(0).normal(size=(3, 6, 4))


def results(model, x):
    bl.manual_seed(1)
    model.zero_grad_parameters()
    y = model.forward(x)
    return [
        y,
        model.backward(x, np.cos(np.arange(y.size)).reshape(y.shape)),
        *map(np.array, model.parameter_tensors()[1]),
    ]


@pytest.mark.parametrize("seed", range(24))
def test_the_fused_op_gives_what_the_cells_graph_does(seed, isa, dtype, monkeypatch):
    random = np.random.default_rng(seed)
    rows, steps, inputs = random.integers(1, [45, 5, 20])
    size = [1, 7, 16, 33, 70, 270][seed % 6]
    names = random.choice(["tanh", "sigmoid", "hard_sigmoid", "relu"], 2).tolist()
    penalties = {
        "wRegularizer": nn.L2Regularizer(0.5),
        "uRegularizer": nn.L1Regularizer(0.25),
        "dtype": dtype,
    }
    if seed >= 18:
        cell = nn.RnnCell(inputs, size, names[0], **penalties)
    else:
        cell = [nn.LSTM, nn.GRU][seed // 6 % 2](inputs, size, 0.25 * (seed % 4 > 1), *names, **penalties)
    model, x = nn.Recurrent().add(cell).training(seed % 5 > 0), random.normal(size=(rows, steps, inputs))
    state = [random.normal(size=(rows, size)) for _ in cell.hidden_sizes]
    model.set_hidden_state(state if len(state) > 1 else state[0])
    fused = [*results(model, x), model.get_hidden_state()]
    monkeypatch.setattr(Gates, "fuse", lambda _: False)
    for got, expected in zip(fused, [*results(model, x), model.get_hidden_state()], strict=True):
        assert_allclose(
            got, expected, rtol=0, atol=200 * np.finfo(dtype).eps * max(1, np.abs(expected).max())
        )


class OpCounter:
    def __init__(self):
        self.calls = self.elements = 0

    def allocated(self, tensor):
        self.elements += tensor.n_element()

    def escaped(self, tensor, how):
        pass

    def called(self, name, outputs, inputs, scalars, generator):
        self.calls += 1
        return generator


@pytest.mark.parametrize("p", [0, 0.5])
@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU])
def test_no_op_is_called_for_each_step_and_memory_is_linear(kind, p):
    counters = {steps: OpCounter() for steps in (20, 200)}
    for steps, counter in counters.items():
        model, x = nn.Recurrent().add(kind(4, 8, p)), Tensor(2, steps, 4)
        _core._set_recorder(counter)
        try:
            model.backward(x, model.forward(x))
        finally:
            _core._set_recorder(None)
    assert counters[20].calls == counters[200].calls
    assert counters[200].elements <= 10 * counters[20].elements


def test_vanishing_gradients_do_not_linger_as_subnormals():
    model, x = nn.Recurrent().add(nn.RnnCell(1, 1, "tanh", False, False)), np.zeros((1, 200, 1))
    model.set_weights([[[1]], [[0.5]]])
    gradient = np.zeros_like(model.forward(x))
    gradient[0, -1] = 1
    expected = 0.5 ** np.arange(200)[::-1]
    assert_array_equal(model.backward(x, gradient).ravel(), np.where(expected < 2.0**-99, 0, expected))
    assert (Tensor([2.0**-126]) * 0.5).item() > 0


@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU, nn.LSTMPeephole])
def test_a_carried_state_continues_a_sequence(kind):
    model = nn.Recurrent().add(kind(4, 5, **F64))
    whole = model.forward(X)
    model.forward(X[:, :2])
    state = model.get_hidden_state()
    assert_allclose(model.set_hidden_state(state).forward(X[:, 2:]), whole[:, 2:])
    assert_allclose(model.predict(X[:, 2:]), whole[:, 2:])
    twin = copy.deepcopy(model)
    twin.forward(X[:, 2:])
    expected = twin.backward(X[:, 2:], whole[:, 2:])
    assert_array_equal(model.set_hidden_state(None).backward(X[:, 2:], whole[:, 2:]), expected)
    assert_allclose(model.forward(X), whole)


def test_one_row_of_state_serves_every_sample_and_exports(tmp_path):
    model = nn.Recurrent().add(nn.GRU(4, 2)).set_hidden_state([[0.5, -1]])
    expected = copy.deepcopy(model).set_hidden_state([[0.5, -1]] * 3).predict(X)
    assert_array_equal(model.predict(X), expected)
    bl.export(model, X[:1], tmp_path / "model")
    assert_allclose(
        _core._Runner((tmp_path / "model").read_bytes()).run([Tensor(X, dtype="f")])[0], expected, atol=1e-6
    )
    with pytest.raises(ValueError, match=r"hidden state of shape \(3, 2\), but \(2, 2\) was set"):
        model.set_hidden_state(np.ones((2, 2))).forward(X)


class Leaky(nn.Cell):
    """h = tanh(x) * decay + h * (1 - decay), in the three methods."""

    def __init__(self, size):
        super().__init__([size], **F64)
        self.declare_parameter("decay", [size], nn.RandomUniform(0, 1))
        self.squash = nn.Tanh(**F64)

    def update_output(self, given):
        x, h = given
        h = h + (self.squash.forward(x) - h) * self.decay
        return [h, h]

    def update_grad_input(self, given, grad_output):
        total = grad_output[0] + grad_output[1]
        return [self.squash.backward(given[0], total * self.decay), total * (1 - self.decay)]

    def acc_grad_parameters(self, given, grad_output):
        self.grad_decay.add(
            self.scale_w, ((grad_output[0] + grad_output[1]) * (self.squash.output - given[1])).sum(0)
        )


def composed():
    x, h = nn.Input(**F64), nn.Input(**F64)
    new = nn.Tanh(**F64)(nn.CAddTable(**F64)([x, nn.Linear(4, 4, **F64)(nn.Dropout(**F64)(h))]))
    return nn.Cell([4], step=nn.Model([x, h], [new, new]), projection=nn.Linear(4, 4, **F64))


@pytest.mark.parametrize("make", [lambda: Leaky(4), composed])
def test_a_users_cell_runs_in_every_container(make, tmp_path):
    for container, x in (nn.Recurrent(), X), (nn.BiRecurrent(), X), (nn.RecurrentDecoder(3), X[:, 0]):
        assert nn.check_gradients(container.add(make()), x) < 1e-6
    model = nn.Recurrent().add(nn.MultiRNNCell([make(), nn.GRU(4, 2, **F64)]))
    assert nn.check_gradients(model, X) < 1e-6
    bl.export(model, X[:1], tmp_path / "model")
    assert_allclose(_core._Runner((tmp_path / "model").read_bytes()).run([Tensor(X)])[0], model.predict(X))


def test_a_users_cell_computes_its_formula():
    cell, h = Leaky(4), 0
    y, decay = nn.Recurrent().add(cell).forward(X), cell.decay.numpy()
    for time in range(X.shape[1]):
        h = np.tanh(X[:, time]) * decay + h * (1 - decay)
        assert_allclose(y[:, time], h)


def test_a_cell_alone_takes_one_step():
    cell = nn.LSTM(4, 5, **F64)
    y, (h, c) = cell.forward([X[:, 0], [np.zeros((3, 5))] * 2])
    model = nn.Recurrent().add(cell)
    assert_allclose(model.forward(X[:, :1])[:, 0], y)
    assert_allclose(model.get_hidden_state(), [h, c])


def test_one_cell_serves_two_containers():
    cell = nn.LSTM(4, 4, 0.25, **F64)
    model = nn.Sequential().add(nn.Recurrent().add(cell)).add(nn.Recurrent().add(cell))
    assert nn.check_gradients(model, X) < 1e-6
    assert nn.check_gradients(model.evaluate(), X) < 1e-6


@pytest.mark.parametrize(
    ("code", "error", "message"),
    [
        ("Recurrent().add(Linear(2, 2))", TypeError, "holds a cell"),
        ("Recurrent().add(GRU(2, 2)).add(GRU(2, 2))", ValueError, "has its cell already"),
        ("Recurrent().forward(X)", ValueError, "has no cell"),
        ("BiRecurrent().forward(X)", ValueError, "has no cell"),
        ("Recurrent().add(GRU(4, 2)).forward(X[0])", ValueError, r"expected shape \(N, T, features"),
        ("Recurrent().add(GRU(4, 2)).forward(X[:, :0])", ValueError, "T at least 1"),
        ("Recurrent().add(GRU(3, 2)).forward(X)", ValueError, r"expected shape \(N, T, 3\)"),
        ("Recurrent().add(GRU(3, 2, 0.5)).forward(X)", ValueError, r"expected shape"),
        ("Recurrent().add(GRU(4, 2)).get_hidden_state()", RuntimeError, "needs a forward"),
        ("RecurrentDecoder(2).add(GRU(4, 2)).forward(X[0])", ValueError, "each y is the next input"),
        ("LSTM(4, 2).forward(X)", ValueError, r"Recurrent\(\).add\(cell\)"),
        ("LSTM(4, 2, activation='swish')", ValueError, "one of 'tanh'"),
        ("LSTM(4, 2, activation=Tanh(), dtype='float64')", TypeError, "needs that dtype"),
        ("LSTM(4, 2).setWRegularizer(None)", ValueError, "only when it is made"),
        ("MultiRNNCell([])", TypeError, "list of cells"),
        ("Recurrent().add(Cell([4], SelectTable(1))).forward(X)", ValueError, r"the table \[y, hidden\]"),
        ("Recurrent().add(ConvLSTMPeephole(1, 1, 3, 3, 2)).forward(X[None, :, None])", ValueError, "step 1"),
        ("TimeDistributed(Select(1, 1)).forward(X)", ValueError, "a row for each of 18"),
        ("TimeDistributed(Tanh()).add(Tanh())", TypeError, "holds the one module"),
        ("Bottle(Select(2, 1), 2).forward(X)", ValueError, "n_output_dim1"),
        ("LookupTable(4, 2, padding_value=5, mask_zero=True)", ValueError, "from 0 to 4"),
        (
            "TimeDistributedCriterion(MSECriterion()).forward(X, X[:, :2])",
            ValueError,
            "6 steps, but the target 2",
        ),
    ],
)
def test_mistakes_are_named(code, error, message):
    with pytest.raises(error, match=message):
        eval(code, vars(nn) | {"X": X})


@pytest.mark.parametrize("index", [0, 5, -1, 1.5, np.nan, np.inf])
def test_a_bad_index_is_named_with_the_range_and_changes_nothing(index):
    table = nn.LookupTable(4, 2, max_norm=0.01)
    before = table.get_weights()
    with pytest.raises(ValueError, match=rf"from 1 to 4, but got {index:g} at position 2"):
        table.forward(np.array([1, 2, index]))
    assert_array_equal(table.get_weights(), before)


def test_lookup_takes_indices_of_any_type_and_shape():
    table, indices = nn.LookupTable(4, 2), np.array([[[4], [1]], [[2], [2]]])
    for given in (
        indices,
        Tensor(indices),
        Tensor(indices.T, dtype="int32").transpose(0, 2),
        Tensor(indices * 1.0),
    ):
        assert_array_equal(table.forward(given), table.weight.numpy()[indices - 1])


def test_indices_that_float32_cannot_hold_are_refused():
    table, rows = Tensor(1, 1).expand(2**24 + 2, 1), Tensor(1, 1)
    with pytest.raises(ValueError, match="float32 rounds indices"):
        _ops.lookup(rows, table, Tensor([2**24 + 1]), -1, np.inf, 2)


def test_only_training_changes_a_tables_weights():
    table = nn.LookupTable(3, 4, padding_value=1, max_norm=0.5, mask_zero=True)
    before = table.get_weights()[0]
    predicted = table.predict(np.array([1, 2]))
    assert_array_equal(table.weight, before)
    assert_allclose(np.linalg.norm(predicted, axis=1), [0, 0.5], rtol=1e-6)
    assert_array_equal(table.forward(np.array([1, 2, 2]))[:2], predicted)
    assert_array_equal(table.weight, [*predicted, before[2]])


def test_mask_zero_takes_0_as_padding():
    table = nn.LookupTable(2, 3, mask_zero=True)
    assert_array_equal(table.forward([0, 2]), [np.zeros(3), table.weight[1]])
    table.backward([0, 2], np.ones((2, 3)))
    assert table.grad_weight.tolist() == [[0] * 3, [1] * 3]


def test_masked_steps_give_and_take_nothing():
    layer, x = nn.TimeDistributed(nn.Linear(4, 2, **F64), mask_zero=True), X.copy()
    x[1, 2] = 0
    y = layer.forward(x)
    assert (y == 0).all(2).sum() == 1 and not y[1, 2].any()
    assert not layer.backward(x, np.ones_like(y))[1, 2].any()
    assert layer.model.grad_bias.tolist() == [17, 17]


def test_the_mask_criterion_leaves_padding_out_of_any_criterion():
    criterion, target = nn.TimeDistributedMaskCriterion(nn.MSECriterion(**F64)), X[::-1].copy()
    target[:, 4:] = target[0, 1] = 0
    kept = target.any(2)
    assert criterion.forward(X, target) == pytest.approx(((X - target)[kept] ** 2).mean())
    assert nn.check_gradients(criterion, X, target=target) < 1e-6
    assert criterion.forward(X, 0 * X) == 0 and not criterion.backward(X, 0 * X).any()


def sentences():
    words = np.random.default_rng(0).integers(1, 10, (256, 5))
    return words, words[:, 0] % 2 + 1  # the first word decides


def classifier(cell, shift=0):
    model = nn.Sequential().add(nn.AddConstant(shift)).add(nn.LookupTable(9, 4)).add(nn.Recurrent().add(cell))
    return model.add(nn.Select(2, -1)).add(nn.Linear(8, 2)).add(nn.LogSoftMax())


@pytest.mark.parametrize(
    "kind", [nn.LSTM, nn.GRU, nn.LSTMPeephole, lambda *sizes: nn.RnnCell(*sizes, "tanh")]
)
def test_it_learns_to_remember_and_resumes_to_the_same_bits(kind, tmp_path):
    def start(epochs):
        bl.manual_seed(1)
        model, ends = classifier(kind(4, 8)), optim.MaxEpoch(epochs)
        return optim.Optimizer(model, sentences(), nn.ClassNLLCriterion(), ends, 32, optim.Adam(0.02))

    model = start(20).optimize()
    assert np.mean(model.predict_class(sentences()[0]) == sentences()[1]) > 0.95
    start(18).set_checkpoint(optim.MaxEpoch(18), tmp_path).optimize()
    resumed = start(20)
    assert resumed.resume(tmp_path) and resumed.optimize() == model


@pytest.mark.parametrize(
    ("shift", "example"),
    [(0, np.zeros((1, 5))), (0, np.ones((2, 5), int)), (8, np.zeros((1, 5))), (-100, np.full((2, 5), 104))],
)
def test_a_model_of_words_exports_for_any_number_of_rows(shift, example, tmp_path):
    model, words = classifier(nn.LSTM(4, 8), shift), sentences()[0] - shift
    bl.export(model, example, tmp_path / "model")
    runner = _core._Runner((tmp_path / "model").read_bytes())
    assert_allclose(runner.run([Tensor(words, dtype="float32")])[0], model.predict(words), atol=1e-6)
    with pytest.raises(ValueError, match="from 1 to 9, but got 10"):
        runner.run([Tensor(np.full((1, 5), 10 - shift), dtype="float32")])


@pytest.mark.parametrize("integers", ["int32", "int64"])
def test_an_integer_tensor_as_the_example_gives_an_integer_input(integers, tmp_path):
    model, words = nn.LookupTable(9, 4, max_norm=1.0), Tensor(sentences()[0], dtype=integers)
    bl.export(model, words[:1], tmp_path / "model")
    assert_array_equal(_core._Runner((tmp_path / "model").read_bytes()).run([words])[0], model.predict(words))


@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU])
def test_the_second_half_of_backward_leaves_the_first_ones_result(kind):
    model, x = nn.Recurrent().add(kind(4, 4, 0.3, **F64)), Tensor(X)
    model.forward(x)
    expected = model.backward(x, x).clone()
    grad_input = model.update_grad_input(x, x)
    model.acc_grad_parameters(x, x)
    assert grad_input.equal(expected)


def test_masks_take_integers():
    words = Tensor([[[2], [0], [1]]], dtype="int64")
    table = nn.LookupTable(3, 4, mask_zero=True)
    y = nn.TimeDistributed(nn.Sequential().add(table).add(nn.AddConstant(1)), mask_zero=True).forward(words)
    assert y.numpy().any(axis=(0, 2, 3)).tolist() == [True, False, True]
    assert nn.Masking(2).forward(words).tolist() == [[[0], [0], [1]]]


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda: nn.TimeDistributed(nn.SoftMax()).forward(X[0]), r"expected shape \(N, T, features"),
        (lambda: nn.Cell([4], projection=nn.Linear(4, 4)), "a projection needs a step"),
    ],
)
def test_usual_mistakes_are_named(attempt, cause):
    with pytest.raises(ValueError, match=cause):
        attempt()


def test_saving_warns_of_a_hidden_state(tmp_path):
    with pytest.warns(UserWarning, match="doesn't hold the hidden state"):
        nn.Recurrent().add(nn.GRU(4, 3)).set_hidden_state(np.ones((1, 3))).saveModel(tmp_path / "m")
