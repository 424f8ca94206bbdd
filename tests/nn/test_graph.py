import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import bigdl_lite as bl
from bigdl_lite import nn
from bigdl_lite.conformance import reference
from bigdl_lite.conformance.reference import containers as reference_containers
from bigdl_lite.optim._step import accumulate_gradients

X = np.array([[1, 2], [3, 4]], np.float32)
ONES = np.ones_like(X)


def test_fan_out_sums_gradients():
    x = nn.Input()
    model = nn.Model(x, nn.CAddTable()([nn.Square()(x), nn.MulConstant(3)(x), x, x]))
    assert_array_equal(model.forward(X), X * X + 5 * X)
    assert_array_equal(model.backward(X, ONES), 2 * X + 5)


def test_inputs_and_outputs_keep_the_order_given():
    a, b = nn.Input(), nn.Input()
    difference = nn.CSubTable()([a, b])
    model = nn.Model([b, a], [nn.Square()(difference), difference, difference, a])
    assert_array_equal(model.forward([ONES, X]), [(X - 1) ** 2, X - 1, X - 1, X])
    assert_array_equal(model.backward([ONES, X], [ONES] * 4), [-2 * X, 2 * X + 1])
    assert model.inputs == [b, a] and model.outputs[1] is difference


def test_a_nested_model_whose_second_output_is_unused():
    x = nn.Input()
    unused = nn.CMul([2])
    inner = nn.Model(x, [nn.Square()(x), unused(x)])
    y = nn.Input()
    pair = inner(y)
    model = nn.Model(y, nn.CAddTable()([nn.SelectTable(1)(pair), nn.SelectTable(1)(pair)]))
    assert_array_equal(model.forward(X), 2 * X * X)
    assert_array_equal(model.backward(X, ONES), 4 * X)
    assert unused.grad_weight.tolist() == [0, 0]


def test_a_layer_may_be_an_input_and_a_dead_end_is_left_out():
    first = nn.CMulTable()()
    nn.Linear(2, 2)(first)
    model = nn.Model(first, nn.AddConstant(1)(first))
    assert_array_equal(model.forward([X, X]), X * X + 1)
    assert [type(layer) for layer in model.layers] == [nn.CMulTable, nn.AddConstant]


def test_a_node_found_by_name_starts_another_model():
    x = nn.Input()
    model = nn.Model(x, nn.Exp()(nn.Square().set_name("features")(x)))
    assert_array_equal(nn.Model(x, model.node("features")).forward(X), X * X)
    assert model.node("features").element() is model.layers[1]
    with pytest.raises(ValueError, match="no node named 'other'"):
        model.node("other")


def test_a_float64_layer_makes_the_model_float64():
    x = nn.Input()
    assert nn.Model(x, nn.Square(dtype="float64")(x)).forward([0.1]).tolist() == [0.1 * 0.1]


def test_a_long_chain_needs_no_recursion():
    x = node = nn.Input()
    for _ in range(3000):
        node = nn.AddConstant(1)(node)
    model = nn.Model(x, node)
    for twin in pickle.loads(pickle.dumps(model)), copy.deepcopy(model):
        assert twin == model and isinstance(twin.inputs[0], nn.Input)
        assert twin.outputs[0].inputs[0].module is twin.layers[-2]
        assert_array_equal(twin.forward(X), X + 3000)
        assert_array_equal(twin.backward(X, X), X)
    assert len(repr(model).splitlines()) == 3002


@pytest.mark.parametrize("seed", range(20))
def test_random_graphs_run_in_the_references_order_and_have_the_right_gradients(seed):
    generator = np.random.default_rng(seed)
    ours, theirs = [nn.Input("float64")], [reference_containers.Input()]
    for count in range(1, 12):
        sources = generator.integers(count, size=generator.integers(1, 4))
        layer = nn.CAddTable if len(sources) > 1 else generator.choice([nn.Tanh, nn.CMul])
        ours.append(layer(*[[2]] * (layer is nn.CMul), dtype="float64")([ours[i] for i in sources]))
        theirs.append(reference.shapes.Identity()([theirs[i] for i in sources]))
    ends = generator.integers(6, 12, size=3)
    model = nn.Model(ours[0], [ours[i] for i in ends])
    order = reference_containers.Model(theirs[:1], [theirs[i] for i in ends]).order
    assert [ours.index(node) for node in model.nodes] == [theirs.index(node) for node in order]
    nn.check_gradients(model, X / 4)

    x = bl.Tensor(X, dtype="float64")
    twin = copy.deepcopy(model)
    model.backward(x, model.forward(x))
    accumulate_gradients(twin, x, twin.forward(x))
    assert_array_equal(twin.parameter_tensors()[1], model.parameter_tensors()[1])


def test_wiring_counts_for_equality():
    def build(flip):
        a, b = nn.Input(), nn.Input()
        return nn.Model([a, b], nn.CSubTable()([b, a] if flip else [a, b]))

    assert build(False) == build(False) != build(True)


def siamese_graph(layer):
    a, b = nn.Input(), nn.Input()
    return nn.Model([a, b], [layer(a), layer(b)])


def siamese_table(layer):
    return nn.ParallelTable().add(layer).add(layer)


def siamese_by_a_later_add(layer):
    branch = nn.Sequential()
    model = nn.ParallelTable().add(nn.Sequential().add(layer)).add(branch)
    model.forward([X, X])
    branch.add(layer)
    return model


@pytest.mark.parametrize("build", [siamese_graph, siamese_table, siamese_by_a_later_add])
def test_a_layer_at_two_places_gets_both_gradients(build):
    layer = nn.CMul([2]).set_name("shared")
    model, weight = build(layer), layer.get_weights()[0]
    assert_allclose(model.forward([X, -X]), [X * weight, -X * weight])
    assert len(model.get_weights()) == 1
    assert_allclose(model.backward([X, -X], [ONES, 3 * ONES]), [ONES * weight, 3 * ONES * weight], rtol=1e-6)
    assert_allclose(layer.grad_weight, -2 * X.reshape(-1, 2).sum(0))


def test_a_layer_that_feeds_itself_and_changes_the_shape():
    layer = nn.TemporalMaxPooling(2, 2)
    assert nn.Sequential().add(layer).add(layer).forward([[1], [2], [7], [4]]).tolist() == [[7]]


def test_mistakes_in_wiring_are_named():
    a, b = nn.Input(), nn.Input()
    hidden = nn.Tanh()(a)
    both = nn.CAddTable()([hidden, b])
    for inputs, outputs, message in [
        (a, both, "which is not among the inputs"),
        ([a, b], hidden, "input 2.* leads to no output"),
        ([a, a], hidden, "input 2.* is listed twice"),
        ([hidden, b], both, "input 1.* is fed by other nodes"),
        (hidden, a, r"Model\(inputs, outputs\) takes first the nodes where the data enters"),
        ([], both, "at least one input"),
    ]:
        with pytest.raises(ValueError, match=message):
            nn.Model(inputs, outputs)
    with pytest.raises(TypeError, match="outputs are nodes"):
        nn.Model(a, nn.Tanh())
    with pytest.raises(TypeError, match="`forward` runs it on data"):
        nn.Tanh()(X)
    with pytest.raises(TypeError, match="fixed once made"):
        nn.Model(a, hidden).add(nn.Tanh())
    with pytest.raises(ValueError, match="expected a table of 2 inputs"):
        nn.Model([a, b], both).forward(X)
    hidden.inputs = (a, both)
    with pytest.raises(ValueError, match="cycle"):
        nn.Model([a, b], both)


def test_an_error_names_the_node():
    x = nn.Input()
    model = nn.Model(x, nn.Reshape([3]).set_name("flat")(nn.Tanh()(x)))
    with pytest.raises(ValueError, match=r"^Model\(\)\[2\] > Reshape\[flat\]\(\[3\]\): "):
        model.forward(X)
