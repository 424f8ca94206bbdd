import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from formats.test_compile import batch_norm, branches, conv, normal, residual
from formats.test_export import Layer
from formats.test_export_layers import FIXTURES, fixture_input
from numpy.testing import assert_allclose, assert_array_equal

import bigdl_lite as bl
from bigdl_lite import nn
from bigdl_lite.nn.containers.plain import chain


@pytest.fixture
def model():
    return chain(nn.Linear(4, 20), nn.ReLU(), nn.Linear(20, 3).set_name("head"))


@pytest.fixture
def predictor(model):
    return bl.compile(model, np.zeros((1, 4)))


@pytest.fixture
def graph():
    left, right = nn.Input(), nn.Input()
    left.element().set_name("left"), right.element().set_name("right")
    total, ratio = nn.CAddTable().set_name("total")([left, right]), nn.CDivTable()([left, right])
    return nn.Model([left, right], [total, ratio])


def test_any_number_of_rows_of_any_real_type(model, predictor):
    for count in 0, 1, 7, 128, 300:
        x = np.arange(4 * count).reshape(count, 4) % 5
        assert_allclose(predictor.predict(x), model.forward(x), atol=1e-5, strict=True)
    assert_array_equal(predictor.predict_class(x), model.predict_class(x))


def test_it_is_a_snapshot_whose_results_are_the_callers(model, predictor):
    x = normal(3, 4)
    first = predictor.predict(x)
    expected = first.copy()
    model.set_weights([0 * each for each in model.get_weights()])
    predictor.predict(-x)
    assert_array_equal(first, expected)
    assert_array_equal(predictor.predict(x), expected)


def test_it_survives_a_file_and_a_pickle(predictor, tmp_path):
    predictor.save(tmp_path / "model.bdl")
    x = normal(3, 4)
    for other in bl.Predictor.load(tmp_path / "model.bdl"), pickle.loads(pickle.dumps(predictor)):
        assert_array_equal(other.predict(x), predictor.predict(x))
        assert repr(other) == "Predictor(input: float32 (rows, 4) -> output: float32 (rows, 3))"


def test_threads_share_one():
    predictor = bl.compile(chain(conv(16, 32), nn.ReLU(), conv(32, 16)), np.zeros((1, 16, 12, 12)))
    batches = [normal(1 + index % 5, 16, 12, 12) for index in range(60)]
    with ThreadPoolExecutor(4) as pool:
        for result, batch in zip(pool.map(predictor.predict, batches), batches, strict=True):
            assert_array_equal(result, predictor.predict(batch))


def test_named_nodes_name_the_ports(graph):
    predictor = bl.compile(graph, [np.ones((1, 2))] * 2)
    assert [port.name for port in predictor.inputs + predictor.outputs] == [
        "left",
        "right",
        "total",
        "output_1",
    ]
    total, ratio = predictor.predict({"right": [[2, 4]], "left": [[6, 2]]})
    assert (total.tolist(), ratio.tolist()) == ([[8, 6]], [[3, 0.5]])


def test_given_names_and_nested_outputs_reach_the_file(tmp_path):
    model = branches(nn.ConcatTable(), nn.Square(), branches(nn.ConcatTable(), nn.Identity(), nn.ReLU()))
    bl.export(model, np.ones((1, 1)), tmp_path / "m.bdl", input_names="größe", output_names=["a", "b", "c"])
    predictor = bl.Predictor.load(tmp_path / "m.bdl")
    assert [port.name for port in predictor.inputs + predictor.outputs] == ["größe", "a", "b", "c"]
    assert predictor.predict({"größe": [[-2]]}) == [4, [-2, 0]]


@pytest.mark.parametrize("names", [["a"], ["a", "a"], ["a", ""], ["a", "b\0"], ["a", 3]])
def test_bad_names(graph, names):
    with pytest.raises(ValueError, match="input_names"):
        bl.compile(graph, [np.ones((1, 2))] * 2, input_names=names)


@pytest.mark.parametrize(
    ("features", "error", "cause"),
    [
        (np.ones((3, 2)), ValueError, "expected 2 array"),
        ([np.ones((3, 2)), np.ones((4, 2))], ValueError, r"right must be float32 \(rows, 2\).*\(4, 2\)"),
        ([np.ones(2), np.ones(2)], ValueError, r"left must be .* has shape \(2,\)"),
        ({"left": np.ones((3, 2))}, ValueError, r"named \['left', 'right'\]"),
        ([np.array([["a", "b"]])] * 2, TypeError, "real numbers"),
    ],
)
def test_bad_input(graph, features, error, cause):
    with pytest.raises(error, match=cause):
        bl.compile(graph, [np.ones((1, 2))] * 2).predict(features)


def test_a_model_that_mixes_its_rows_has_a_fixed_shape():
    predictor, x = bl.compile(nn.Reverse(1), np.zeros((3, 2))), normal(3, 2)
    assert predictor.inputs[0].shape == (3, 2)
    assert_array_equal(predictor.predict(x), x[::-1])
    with pytest.raises(ValueError, match=r"must be float32 \(3, 2\)"):
        predictor.predict(x[:2])


def test_a_sampler_follows_the_seed():
    x = [np.zeros((50, 4))] * 2
    predictor, draws = bl.compile(nn.GaussianSampler(), x), []
    for seed in 1, 1, 2:
        bl.manual_seed(seed)
        draws.append(predictor.predict(x))
    assert (draws[0] == draws[1]).all() and (draws[0] != draws[2]).all()


def test_the_profile_names_each_steps_layers(predictor):
    first, second = predictor.profile(normal(8, 4))
    assert first[:3] == ("Linear(4, 20) + ReLU()", "convolve_panels", (8, 20, 1, 1))
    assert "head" in second.layer and 0 < second.seconds < 1


def test_a_file_from_the_first_release_gets_plain_names():
    predictor = bl.Predictor.load(FIXTURES / "format1.bdl")
    assert [port.name for port in predictor.inputs] == ["input_0", "input_1"]
    scores, _ = predictor.predict(fixture_input())
    assert_allclose(scores, np.loadtxt(FIXTURES / "format1.txt")[:7], atol=1e-5)


def compiled_fixture_model():
    """What format2.bdl holds, compiled with blocks of up to 2 rows. That file stays as it is for ever."""
    rng = np.random.default_rng(0)
    pooled = chain(nn.SpatialMaxPooling(3, 3, 1, 1, 1, 1), conv(16, 14, 1))
    model = chain(
        *(conv(2, 16), nn.ReLU(), nn.SpatialCrossMapLRN(3), residual(conv(16, 16), batch_norm(16))),
        *(
            conv(16, 16, 3, 2, 16),
            branches(nn.Concat(2), pooled, conv(16, 13, 1)),
            nn.SpatialAveragePooling(2, 2, 2, 2),
        ),
        *(nn.Reshape([4, 27], True), nn.Recurrent().add(nn.GRU(27, 5)), nn.Select(2, -1)),
    )
    model.set_weights([rng.integers(-8, 9, each.shape) / 32 for each in model.get_weights()])
    for layer in model.flattened_layers():
        if isinstance(layer, nn.SpatialBatchNormalization):
            layer.set_running_mean(np.linspace(-1, 1, 16)).set_running_std(np.linspace(0.5, 2, 16))
    return model


def compiled_fixture_input():
    return ((np.arange(3 * 2 * 8 * 8) % 17 + 1) / 16).reshape(3, 2, 8, 8)


def test_a_compiled_file_of_format_2_still_runs(isa):
    scores = bl.Predictor.load(FIXTURES / "format2.bdl").predict({"image": compiled_fixture_input()})
    assert_allclose(scores, np.loadtxt(FIXTURES / "format2.txt"), atol=1e-5)
    assert_allclose(scores, compiled_fixture_model().predict(compiled_fixture_input()), atol=1e-5)


def test_a_child_that_a_closure_holds_runs_in_evaluation_mode():
    dropout = nn.Dropout()
    predictor = bl.compile(Layer(lambda _, x: dropout.forward(x), child=dropout), np.zeros((1, 4)))
    assert_array_equal(predictor.predict(np.ones((9, 4))), np.ones((9, 4)))
    assert dropout.is_training() and not dropout.output.n_element()


def test_mixed_rows_show_though_a_relu_hides_the_trials_numbers():
    model, x = chain(nn.Reverse(1), nn.AddConstant(-30), nn.ReLU()), 128 + normal(5, 4)
    assert_array_equal(bl.compile(model, x).predict(x), model.forward(x))


@pytest.mark.parametrize("index", [1.5, np.nan, 2**40])
def test_an_integer_input_takes_whole_numbers_that_fit(index):
    model = nn.LookupTable(5, 3)
    predictor = bl.compile(model, bl.Tensor([[1, 2]], dtype="int32"))
    assert_array_equal(predictor.predict([[3.0, 4.0]]), model.predict(np.array([[3, 4]])))
    with pytest.raises(ValueError, match=f"whole numbers of int32, not {index}"):
        predictor.predict([[1, index]])
