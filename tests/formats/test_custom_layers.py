"""Users' own layers in model files."""

import collections
import copy
import dataclasses
import json
import pickle
import threading
import types

import numpy as np
import pytest

import bigdl_lite as bl
from bigdl_lite import _cli, nn
from bigdl_lite.formats._bigdl import store

X = np.random.default_rng(0).uniform(-1, 1, (5, 3))
STEPS = np.random.default_rng(1).uniform(-1, 1, (2, 4, 3))


class Swish(nn.Module):
    def __init__(self, size, dtype=np.float32):
        super().__init__(dtype)
        self.size = size
        self.declare_parameter("beta", [size], nn.Ones())

    def update_output(self, x):
        return x * (self.beta * x).tanh()


class Block(nn.Module):
    gain = 1.0

    def __init__(self, width, *, depth=2, activation=nn.Tanh):
        super().__init__()
        self.first = nn.Linear(3, width)
        self.rest = [nn.Sequential([nn.Linear(width, width), activation()]) for _ in range(depth)]
        self.heads = collections.OrderedDict(a=nn.Linear(width, 3), b={7: (Swish(3),)})

    def update_output(self, x):
        x = self.first.forward(x)
        for layer in self.rest:
            x = layer.forward(x)
        return self.heads["b"][7][0].forward(self.heads["a"].forward(x)) * self.gain


class Wrapper(nn.Module):
    """Its constructor changes the layer that it is given."""

    def __init__(self, body, *more):
        super().__init__()
        self.inner, self.more = body.add(nn.Linear(3, 3)), more

    def update_output(self, x):
        return x + self.inner.forward(x) + self.more[0].forward(x)


class Centre(nn.Module):
    def __init__(self, start, order):
        super().__init__()
        self.declare_buffer("mean", bl.Tensor(start, dtype=self.dtype), persistent=True)
        self.declare_buffer("calls", bl.Tensor(1, dtype=np.float64), persistent=True)
        self.mixing = bl.Tensor(np.eye(3)[order], dtype=self.dtype) + bl.Tensor(3, 3).rand()

    def update_output(self, x):
        if self.is_training():
            self.mean.mul(0.5).add(0.25)
            self.calls.add(1)
        return (x - self.mean) @ self.mixing


class Tied(nn.Module):
    def __init__(self, weight):
        super().__init__()
        self.declare_parameter("weight", [3, 3])[0].set(weight.t())
        self.row, self.rows = self.weight[0], self.weight[1].expand(5, 3)

    def update_output(self, x):
        return x @ self.weight + self.row


class Written(nn.Module):
    def __init__(self):
        super().__init__()
        self.w, self.dw = self.declare_parameter("weight", [3], nn.RandomUniform(-1, 1))
        self.seen = self.declare_buffer("input")

    def update_output(self, x):
        self.input.resize_as(x).copy(x)
        return x * self.w

    def update_grad_input(self, x, grad_output):
        return grad_output * self.w

    def acc_grad_parameters(self, x, grad_output):
        self.dw.add((grad_output * self.input).sum(0))


class Lazy(nn.Module):
    def update_output(self, x):
        if not hasattr(self, "weight"):
            self.declare_parameter("weight", x.shape[1:], nn.RandomNormal(0, 1))
            self.inner = nn.Linear(3, 3)
        return self.inner.forward(x * self.weight)


@dataclasses.dataclass
class Options:
    shift: float


class Helped(nn.Module):
    def __init__(self, factor):
        super().__init__()
        self.options, self.lock = Options(0.5), threading.Lock()
        self.function = lambda x: x * factor * self.weight
        self.name = "hides the method"
        self.declare_parameter("weight", [], nn.Ones())

    def update_output(self, x):
        return self.function(x) + self.options.shift


class Linear(nn.Linear):
    def update_output(self, x):
        return super().update_output(x) * 2


class Gated(nn.Linear):
    def __init__(self, size):
        super().__init__(size, size, wRegularizer=nn.L2Regularizer(0.1))
        self.declare_parameter("gate", [size], nn.RandomUniform(0, 1))

    def update_output(self, x):
        return super().update_output(x) * self.gate


class Stack(nn.Sequential):
    def __init__(self, sizes):
        super().__init__()
        while len(sizes) > 1:
            self.add(nn.Linear(sizes.pop(0), sizes[0]))
        self.head, self.blocks = self.modules[-1], self.modules


class Graph(nn.Model):
    def __init__(self, size):
        x = nn.Input()
        hidden = Swish(size).set_name("hidden")(nn.Linear(size, size)(x))
        super().__init__(x, nn.CAddTable()([x, hidden]))
        self.hidden = hidden


class Model(nn.Model):
    pass


class Both(nn.Container):
    def update_output(self, x):
        return self.modules[0].forward(x) * self.modules[1].forward(x)


class Cell(nn.Cell):
    def __init__(self, size):
        super().__init__([size])
        self.declare_parameter("rate", [size], nn.RandomUniform(0, 1))

    def update_output(self, given):
        x, h = given
        h = h + (x - h) * self.rate
        return [h, h]


class Memory(nn.LSTM):
    pass


CLASSES = [Swish, Block, Wrapper, Centre, Tied, Written, Lazy, Helped, Linear, Gated, Stack, Graph, Model]
CLASSES += [Both, Cell, Memory]


def changed(layer, **attributes):
    vars(layer).update(attributes)
    return layer


def tied():
    first = nn.Linear(3, 3)
    return nn.Sequential([first, Tied(first.weight)])


def at_several_places(kind):
    x, layer = nn.Input(), Swish(3)
    return kind(x, layer(nn.Linear(3, 3)(layer(x))))


def with_settings():
    model = nn.Sequential([Swish(3).freeze().set_name("cold"), Swish(3).set_scale_w(3), Block(4).evaluate()])
    model.modules[1].setWRegularizer(nn.L1L2Regularizer(0.1, 0.2))
    return model


def given_step():
    x, h = nn.Input(), nn.Input()
    new = nn.Tanh()(nn.CAddTable()([x, nn.Linear(3, 3)(h)]))
    return nn.Recurrent().add(nn.Cell([3], nn.Model([x, h], [new, new]), nn.Linear(3, 3)))


MODELS = {
    "plain": lambda: Swish(3),
    "float64": lambda: Swish(3, np.float64),
    "children": lambda: Block(4, depth=3, activation=nn.Sigmoid),
    "changed": lambda: changed(Block(4), gain=0.5, first=nn.Sequential([nn.Linear(3, 4), nn.ReLU()])),
    "given layers": lambda: Wrapper(nn.Sequential([Wrapper(nn.Sequential(), nn.Tanh())]), Swish(3)),
    "buffers": lambda: Centre(np.arange(3.0), np.array([2, 0, 1])),
    "tied": tied,
    "written": Written,
    "lazy": Lazy,
    "helpers": lambda: changed(Helped(3), options=Options(-2)),
    "settings": with_settings,
    "subclass": lambda: Linear(3, 2, init_weight=np.ones((2, 3))),
    "subclass with more": lambda: Gated(3),
    "container": lambda: Stack([3, 4, 2]).add(Swish(2)),
    "graph": lambda: Graph(3),
    "shared": lambda: at_several_places(nn.Model),
    "graph of given nodes": lambda: at_several_places(Model),
    "own container": lambda: Both().add(Swish(3)).add(nn.Linear(3, 3)),
    "rnn cell": lambda: nn.BiRecurrent().add(Cell(3)),
    "rnn stack": lambda: nn.Recurrent().add(nn.MultiRNNCell([Cell(3), Memory(3, 2)])),
    "rnn subclass": lambda: nn.Recurrent().add(Memory(3, 2)),
    "rnn activation": lambda: nn.Recurrent().add(nn.LSTM(3, 2, activation=Swish(2))),
    "rnn step": given_step,
}


def train(model, x):
    for _ in range(2):
        model.zero_grad_parameters()
        model.backward(x, model.forward(x) - 1)
        model.update_parameters(0.01)
    return model


def reloaded(model, path, classes=CLASSES):
    model.saveModel(path, over_write=True)
    return bl.load(path, custom_layers=classes)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model"


@pytest.mark.parametrize("name", MODELS)
def test_a_loaded_model_predicts_and_trains_as_the_saved_one(name, path):
    x = STEPS if name.startswith("rnn") else X
    model = train(MODELS[name](), x)
    reloaded(model, path).saveModel(path, path.with_suffix(".bin"), over_write=True)
    loaded = bl.load(path, path.with_suffix(".bin"), custom_layers=CLASSES)
    assert type(loaded) is type(model)
    np.testing.assert_array_equal(loaded.predict(x), model.predict(x))
    for ours, theirs in zip(train(loaded, x).get_weights(), train(model, x).get_weights(), strict=True):
        np.testing.assert_array_equal(ours, theirs)
    np.testing.assert_array_equal(loaded.predict(x), model.predict(x))


def test_names_modes_and_identities_are_kept(path):
    model = with_settings()
    loaded = reloaded(model, path)
    assert loaded == model and loaded.modules[0].name() == "cold"
    assert [each.is_training() for each in loaded.modules] == [True, True, False]
    stack, graph = reloaded(Stack([3, 2]), path), reloaded(Graph(3), path)
    assert stack.head is stack.modules[-1] and graph.hidden is graph.node("hidden")
    assert stack.blocks is stack.modules
    scales = [1.0]
    layer = reloaded(changed(Swish(3), first=scales, second=scales), path)
    assert layer.first == scales and layer.first is layer.second


@pytest.mark.parametrize(
    "value",
    [
        {"a": (1, 2.5, None), 3: {"é\n", 4}},
        [float("inf"), -0.0, 2**70, np.float32(0.1), b"\0", range(1, 9, 2), slice(None, -1), frozenset([1])],
        [
            np.float64,
            np.dtype(np.int8),
            nn.Xavier(),
            nn.L2Regularizer(0.5),
            nn.VariableFormat.OUT_IN,
            nn.ReLU,
        ],
        [np.array([True, False]), np.array([[2**60]]), np.zeros((0, 2)), np.array(1.5, np.float16)],
        [bl.Tensor(np.array([2**60]), dtype=np.int64), bl.Tensor(), bl.Tensor([[1, 2], [3, 4]]).t()],
        [bl.Generator(3, "bigdl"), types.SimpleNamespace(size=[1])],
    ],
)
def test_values_come_back_as_they_were(value, path):
    loaded = reloaded(changed(Takes(value), later=value), path, [Takes])
    assert repr(loaded.later) == repr(value) == loaded.check()


def test_only_a_users_initialiser_that_the_constructor_gives_is_kept(path):
    class Sevens(nn.InitializationMethod):
        def init(self, tensor, variable_format=None):
            tensor.fill(7)

    class Own(nn.Module):
        def __init__(self):
            super().__init__()
            self.declare_parameter("weight", [1], Sevens())

    assert reloaded(Own(), path, [Own]).reset().weight.item() == 7
    with pytest.raises(ValueError, match="initialiser Sevens"):
        reloaded(Swish(1).set_init_method(Sevens()), path).reset()


def test_saving_and_loading_leave_a_seeded_run_alone(path):
    model = Block(4)
    bl.manual_seed(5)
    reloaded(model, path)
    drawn = bl.Tensor(3).rand()
    bl.manual_seed(5)
    assert drawn.equal(bl.Tensor(3).rand())


def test_copies_can_be_saved_and_arguments_keep_nothing_from_being_pickled(path):
    model = pickle.loads(pickle.dumps(copy.deepcopy(Stack([3, 2]))))
    assert reloaded(model, path) == model
    assert "lambda" in pickle.loads(pickle.dumps(Takes(lambda: 1))).given


def test_a_missing_class_is_named(path, capsys):
    Block(4).saveModel(path)
    with pytest.raises(ValueError, match=r"layers, .*: Swish\. .*custom_layers=\[Block, Swish\]"):
        bl.load(path, custom_layers=[Block])
    with pytest.raises(ValueError, match=r"custom_layers=\[Block, Swish\]"):
        nn.Model.loadModel(path)
    with pytest.raises(TypeError, match=r"subclasses of nn\.Module"):
        bl.load(path, custom_layers=[Block, dict])
    assert not _cli.main(["info", str(path)])
    assert "custom_layers=[Block, Swish]" in capsys.readouterr().out


class Takes(nn.Module):
    def __init__(self, anything):
        super().__init__()
        self.given = given = repr(anything)  # the function below holds what the constructor really got
        self.check = None if callable(anything) else lambda: given


class Captures(nn.Module):
    def __init__(self):
        super().__init__()
        self.inner = nn.Linear(3, 3)
        self.run = self.inner.forward


def with_cycle():
    child = Swish(3)
    child.parent = nn.Sequential([child])
    return child.parent


def with_view(of):
    layer = Swish(3)
    return changed(layer, part=of(layer))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Takes([abs]), "its argument anything has a builtin_function"),
        (lambda: Takes(Options(1)), "its argument anything has a Options"),
        (lambda: changed(Helped(2), function=lambda x: x), "its attribute function has a <lambda>"),
        (lambda: changed(Helped(2), function=Helped(3).function), "its attribute function has a <lambda>"),
        (lambda: changed(Swish(3), options=Options(1)), "its attribute options has a Options"),
        (lambda: changed(Swish(3), forward=1), "its attribute forward would hide Swish.forward"),
        (Captures, "its attribute run has a forward"),
        (with_cycle, "holds it in turn"),
        (lambda: with_view(lambda layer: layer.grad_beta[1:]), "part is a view of a gradient"),
        (lambda: with_view(lambda layer: layer.beta.numpy()), "part shares memory with a weight"),
        (
            lambda: nn.Sequential([Swish(3), type("Swish", (Swish,), {})(3)]),
            "two classes with the name Swish",
        ),
    ],
)
def test_what_a_file_cannot_hold_is_refused(make, message, path):
    with pytest.raises(ValueError, match=message):
        make().saveModel(path)
    assert not list(path.parent.iterdir())


def variant(constructor, base=nn.Module):
    def __init__(self, size, dtype=np.float32):
        base.__init__(self, *[3, 3] * (base is nn.Linear))
        constructor(self)

    return {"Swish": type("Other", (base,), {"__init__": __init__, "update_output": Swish.update_output})}


def with_beta(layer, size=3):
    layer.size = 3
    layer.declare_parameter("beta", [size])


@pytest.mark.parametrize(
    ("classes", "message"),
    [
        (variant(lambda self: with_beta(self, 4)), r"for beta .* shape \(3,\), and now makes .* \(4,\)"),
        (variant(lambda self: None), "and now makes nothing"),
        (variant(lambda self: self.declare_parameter("beta", [3])), "for size .* a setting"),
        (variant(lambda self: with_beta(changed(self, inner=nn.Add(3)))), "for inner .* made nothing"),
        (variant(with_beta, nn.Linear), "it was no Linear"),
        ({"Swish": Written}, "constructor fails on the saved arguments"),
    ],
)
def test_a_changed_class_is_an_error(classes, message, path):
    with pytest.raises(ValueError, match=message):
        reloaded(changed(Swish(3), size=7), path, classes)


def test_a_renamed_class_with_a_new_setting_loads(path):
    model = train(Swish(3), X)
    loaded = reloaded(model, path, variant(lambda self: with_beta(changed(self, new=1))))
    assert loaded.new == 1 and (loaded.predict(X) == model.predict(X)).all()


def save_edited(model, path, edit, monkeypatch):
    """With a checksum that fits, as after an edit on purpose."""

    def capture(*arguments):
        description = real(*arguments)
        record = json.loads(description.root.attributes["bigdl_lite.custom"])
        edit(record)
        description.root.attributes["bigdl_lite.custom"] = json.dumps(record)
        return description

    real = store.capture
    with monkeypatch.context() as patch:
        patch.setattr(store, "capture", capture)
        model.saveModel(path, over_write=True)


@pytest.mark.parametrize(
    "name", ["forward", "update_output", "scale_w", "output", "_parameters", "_is_ours", "__class__", "bias"]
)
def test_a_file_cannot_set_methods_or_the_engines_state(name, path, monkeypatch):
    save_edited(Gated(3), path, lambda record: record["attributes"].update({name: 1}), monkeypatch)
    with pytest.raises(ValueError, match=f"its attribute {name} would"):
        bl.load(path, custom_layers=CLASSES)


@pytest.mark.parametrize(
    "value",
    [
        {"kind": "class", "name": "os.system"},
        {"kind": "dtype", "name": "object", "is_class": True},
        {"kind": "layer", "place": 9},
        {"kind": "weights", "place": 9},
        {"kind": "array", "name": "none", "dtype": "int8"},
        {"kind": "opaque", "name": "system"},
        {"kind": "pickle"},
        {},
    ],
)
def test_a_damaged_value_is_an_error(value, path, monkeypatch):
    save_edited(Swish(3), path, lambda record: record["attributes"].update(size=value), monkeypatch)
    with pytest.raises(ValueError, match="Swish: "):
        bl.load(path, custom_layers=CLASSES)


@pytest.mark.parametrize(
    "key", ["version", "base", "named", "attributes", "parameters", "arrays", "outlines"]
)
def test_a_damaged_record_is_an_error(key, path, monkeypatch):
    save_edited(Swish(3), path, lambda record: record.update({key: [2]}), monkeypatch)
    with pytest.raises(ValueError, match="Swish: "):
        bl.load(path, custom_layers=CLASSES)
