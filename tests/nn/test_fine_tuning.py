"""Cutting a graph, and holding parts of it still."""

import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import bigdl_lite as bl
from bigdl_lite import nn, optim

X = np.random.default_rng(0).standard_normal((6, 4)).astype(np.float32)


@pytest.fixture
def chain():
    model = (
        nn.Sequential().add(nn.Linear(4, 5).set_name("first")).add(nn.BatchNormalization(5).set_name("norm"))
    )
    return model.add(nn.Tanh().set_name("features")).add(nn.Linear(5, 2).set_name("head"))


def trained_layers(model):
    model.zero_grad_parameters()
    model.backward(X, np.cos(model.forward(X)))
    return {name for name, parts in model.parameters().items() if parts["gradWeight"].any()}


def test_to_graph_computes_the_same_with_the_same_layers():
    def branches(container):
        return container.add(nn.Linear(4, 4)).add(nn.Sequential().add(nn.Tanh()).add(nn.Linear(4, 4)))

    model = nn.Sequential().add(branches(nn.ConcatTable())).add(branches(nn.ParallelTable()))
    model.add(nn.CMulTable()).add(branches(nn.Concat(2))).add(nn.Sequential())
    graph, y = model.to_graph(), model.forward(X)
    assert not any(isinstance(layer, nn.Container) for layer in graph.layers)
    assert_array_equal(graph.forward(X), y)
    assert_allclose(graph.backward(X, y), model.backward(X, model.forward(X)), rtol=1e-5)
    graph.update_parameters(0.1)
    assert_array_equal(graph.forward(X), model.forward(X))
    assert graph.to_graph() is graph


def test_the_two_sides_of_a_cut_make_the_whole(chain):
    graph = chain.to_graph()
    body, head = graph.new_graph("features"), graph.new_graph(inputs="features")
    assert body.forward(X).shape == (6, 5) and len(head.get_weights()) == 2
    assert_array_equal(head.forward(body.forward(X)), chain.forward(X))
    assert [y.shape for y in graph.new_graph(["head", "first"]).forward(X)] == [(6, 2), (6, 5)]


def test_a_node_without_its_edges_is_a_new_models_input(chain):
    graph = chain.to_graph()
    y, node = graph.forward(X), graph.node("head")
    node.remove_pre_edges()
    node.remove_next_edges()
    assert_array_equal(nn.Model(node, node).forward(graph.new_graph("features").forward(X)), y)
    assert_array_equal(graph.forward(X), y)


def test_stop_gradient_trains_the_named_layer_and_nothing_before_it(chain, tmp_path):
    graph = chain.to_graph().stop_gradient(["norm"])
    graph.saveModel(tmp_path / "model")
    for model in graph, copy.deepcopy(graph), bl.load(tmp_path / "model"), graph.new_graph("head"):
        assert trained_layers(model) == {"norm", "head"}
        assert not model.backward(X, np.ones((6, 2))).any()
    assert graph != chain.to_graph()


def test_a_gradient_goes_round_a_stopped_branch():
    x = nn.Input()
    graph = nn.Model(x, nn.CAddTable()([nn.MulConstant(2).set_name("twice")(x), nn.MulConstant(3)(x)]))
    assert (graph.stop_gradient("twice").backward(X, graph.forward(X) * 0 + 1) == 3).all()


def test_freeze_up_to(chain):
    assert trained_layers(chain.to_graph().freeze_up_to("features")) == {"head"}


@pytest.mark.parametrize("method", ["stop_gradient", "new_graph", "freeze_up_to"])
def test_an_unknown_name_is_refused_and_changes_nothing(chain, method):
    graph = chain.to_graph()
    with pytest.raises(ValueError, match="no node named 'nose'"):
        getattr(graph, method)(["norm", "nose"])
    assert trained_layers(graph) == {"first", "norm", "head"}


def test_frozen_statistics_are_used_and_kept_while_the_weights_train(chain):
    chain.forward(X)
    norm = chain.layers[1]
    mean, weight, y = norm.running_mean.clone(), norm.weight.clone(), chain.predict(X)
    assert_array_equal(chain.freeze_statistics().forward(X), y)
    assert nn.check_gradients(chain, X) < 1e-2
    optim.Optimizer.create(chain, (X, X[:, :2]), nn.MSECriterion(), optim.MaxEpoch(2), 3).optimize()
    assert norm.running_mean.equal(mean) and not norm.weight.equal(weight)
    chain.unfreeze_statistics("norm").training().forward(X)
    assert not norm.running_mean.equal(mean)


def test_a_name_that_occurs_twice_is_no_place_to_cut():
    block = nn.Sequential().add(nn.Linear(4, 4)).add(nn.Tanh().set_name("twice"))
    graph = nn.Sequential().add(block).add(copy.deepcopy(block)).to_graph()
    with pytest.raises(ValueError, match=r"nodes \[2, 4\] are all named 'twice'"):
        graph.new_graph("twice")
    assert_array_equal(graph.new_graph(graph.nodes[2]).forward(X), block.forward(X))
    assert graph.freeze_up_to("twice").summary(X).trainable_parameters == 0


def test_towers_and_named_blocks_can_be_cut(chain):
    towers = nn.ParallelTable().add(chain.set_name("block")).add(nn.Linear(4, 2).set_name("wide"))
    model = nn.Sequential().add(towers).add(nn.CAddTable())
    graph, x = model.to_graph(), [X, -X]
    assert_array_equal(graph.forward(x), model.forward(x))
    assert_array_equal(graph.backward(x, X[:, :2]), model.backward(x, X[:, :2]))
    assert_array_equal(graph.new_graph("block").forward(x), chain.forward(X))
    assert graph.freeze_up_to("block").summary(x).trainable_parameters == 10
