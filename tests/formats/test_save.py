import os
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

import bigdl_lite as bl
from bigdl_lite import nn
from bigdl_lite.formats._bigdl import store
from bigdl_lite.formats._bigdl.description import MAX_DEPTH
from bigdl_lite.nn.containers.plain import chain


def nested(levels):
    model = nn.Scale([2])  # a file holds its parts one level further in
    for _ in range(levels - 1):
        model = chain(model)
    return model


@pytest.fixture(params=["one file", "two files"])
def paths(request, tmp_path):
    return tmp_path / "model", tmp_path / "weights" if request.param == "two files" else None


@pytest.fixture
def round_trip(paths):
    def run(model):
        model.saveModel(*paths, over_write=True)
        loaded = bl.load(*paths)
        assert loaded == model
        assert repr(loaded) == repr(model)
        return loaded

    return run


def test_names_modes_and_training_settings_survive(round_trip):
    model = chain(nn.Linear(2, 3).set_name('naïve "层"\n').freeze(), nn.Dropout().evaluate(), nn.Add(3))
    model.modules[2].set_scale_w(2).set_scale_b(0.5)
    loaded = round_trip(model)
    assert loaded.parameters().keys() == model.parameters().keys()
    assert [module.is_training() for module in (loaded, *loaded.modules)] == [True, True, False, True]
    assert [(module.scale_w, module.scale_b) for module in loaded.modules] == [(0, 0), (1, 1), (2, 0.5)]
    assert loaded.unfreeze().modules[0].scale_w == 1


def test_every_bit_of_a_weight_survives(round_trip, dtype):
    model = nn.Add(5, dtype=dtype)
    model.set_weights([np.array([-0.0, np.nan, -np.inf, np.finfo(dtype).smallest_subnormal, 0.1], dtype)])
    assert round_trip(model).bias.numpy().tobytes() == model.bias.numpy().tobytes()


def test_a_weight_that_is_a_strided_view(round_trip):
    model = nn.Linear(2, 3)
    model.weight.set(bl.Tensor([[1, 2, 3], [4, 5, 6]]).t())
    assert round_trip(model).weight.tolist() == [[1, 4], [2, 5], [3, 6]]


@pytest.mark.parametrize(
    "make",
    [
        nn.Sequential,
        lambda: nn.SoftMax(pos=-1),
        lambda: nn.Squeeze(2, num_input_dims=3),
        lambda: nn.Dropout().set_p(0.125),
        lambda: nn.SpatialMaxPooling(2, 2, 2, 2, to_ceil=True),
        lambda: nn.Linear(2, 2, init_weight=np.eye(2), init_bias=np.ones(2)),
        lambda: nn.TruncatedNormal(seed=3, dtype="float64", truncate=False),
        lambda: chain(nn.Linear(2, 2, dtype="float64"), nn.Tanh(), nn.CAddTable(), nn.Linear(2, 2)),
        lambda: nested(MAX_DEPTH),
    ],
)
def test_unusual_models_survive(round_trip, make):
    round_trip(make())


@pytest.mark.parametrize(
    ("make", "message"),
    [(nn.TruncatedNormal, "will ignore it"), (lambda: nn.SelectTable(-1), "will refuse to run it")],
)
def test_what_bigdl_cannot_compute_survives_with_a_warning(round_trip, make, message):
    with pytest.warns(UserWarning, match=f"BigDL {message}") as caught:
        round_trip(make())
    assert caught[0].filename == __file__


def test_a_graph_that_repeats_a_module_and_a_name(round_trip):
    a, b, first = nn.Input(), nn.Input(), nn.Input()
    shared = nn.Model(first, nn.Linear(2, 2).set_name("twin")(nn.Tanh().set_name("twin")(first)))
    ends = [nn.Tanh().set_name("end")(shared(a)), nn.Exp().set_name("end")(shared(b))]
    model = nn.Model([b, a], nn.CSubTable()(ends))
    with pytest.warns(UserWarning, match=r"Linear\[twin\] is saved as shared") as caught:
        loaded = round_trip(model)
    assert caught[0].filename == __file__
    assert len(loaded.flattened_layers(include_container=True)) == len(model.flattened_layers(True))
    assert len(loaded.get_weights()) == 2
    x = [np.ones((1, 2)), np.zeros((1, 2))]
    np.testing.assert_array_equal(loaded.forward(x), model.forward(x))


def test_a_long_graph(round_trip):
    node = first = nn.Input()
    for _ in range(1500):
        node = nn.AddConstant(1.0)(node)
    assert round_trip(nn.Model(first, node)).forward(np.zeros(1)) == [1500]


class OwnRegularizer(nn.L2Regularizer):
    pass


def tied():
    model = chain(nn.Linear(2, 2), nn.Linear(2, 2))
    model.modules[1].weight.set(model.modules[0].weight[::-1])
    return model


def resized():
    model = nn.Add(3)
    model.bias.resize(4)
    return model


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: nn.Linear(2, 2, wRegularizer=OwnRegularizer(1)), "its regulariser, a OwnRegularizer"),
        (lambda: nn.TruncatedNormal(seed=2**40), "seed doesn't fit the 32 bits"),
        (lambda: nested(MAX_DEPTH + 1), "nested more than 50 levels"),
        (tied, "tied to a view with a negative stride"),
        (resized, r"a bias of 3 elements, not shape \(4,\)"),
        (nn.Recurrent, "it has no cell"),
        (nn.BiRecurrent, "it has no cell"),
    ],
)
def test_what_a_file_cannot_hold_is_refused(paths, tmp_path, make, message):
    with pytest.raises(ValueError, match=message):
        make().saveModel(*paths)
    assert not list(tmp_path.iterdir())


def test_too_large_for_one_file(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "MAX_INT32", store._ROOM_FOR_LAYERS + 15)
    nn.Add(3).saveModel(tmp_path / "fits")
    with pytest.raises(ValueError, match="give a weightPath"):
        nn.Add(4).saveModel(tmp_path / "model")


@pytest.mark.parametrize("existing", ["model", "weights"])
def test_a_file_is_replaced_only_on_request(tmp_path, existing):
    (tmp_path / existing).write_text("mine")
    with pytest.raises(FileExistsError, match=f"over_write.*{existing}"):
        nn.Add(2).saveModel(tmp_path / "model", tmp_path / "weights")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_bad_destinations(tmp_path):
    with pytest.raises(ValueError, match="need two files"):
        nn.Add(2).saveModel(tmp_path / "a", f"{tmp_path}/./a")
    for paths in (("model", "missing/weights"), ("missing/model", "weights")):
        with pytest.raises(FileNotFoundError, match=r"missing(/|\\\\)(model|weights)'"):
            nn.Add(2).saveModel(*(tmp_path / path for path in paths))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("limit", [50, 200], ids=["in the weights", "in the model"])
def test_a_full_disk_leaves_the_earlier_files(paths, tmp_path, limit):
    resource = pytest.importorskip("resource")
    nn.Add(8).saveModel(*paths)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limits[1]))
    try:
        with pytest.raises(OSError, match="File too large"):
            chain(nn.Add(8), nn.Tanh()).saveModel(*paths, over_write=True)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


KILLED_SAVE = """
import os, sys
from bigdl_lite import nn
renames = iter(range(9))
def kill(event, _):
    if event == "os.rename" and next(renames) == int(sys.argv[1]):
        os.kill(os.getpid(), 9)
model = nn.Add(2)
model.bias.fill(2)
sys.addaudithook(kill)
model.saveModel(sys.argv[2], sys.argv[3], over_write=True)
"""


@pytest.mark.parametrize(("renames", "bias"), [(0, 1), (1, 1), (2, 2)])
def test_a_kill_at_any_step_leaves_a_model_that_loads(tmp_path, renames, bias):
    paths, model = (tmp_path / "model", tmp_path / "weights"), nn.Add(2)
    model.bias.fill(1)
    model.saveModel(*paths)
    done = subprocess.run([sys.executable, "-B", "-c", KILLED_SAVE, str(renames), *paths])
    assert abs(done.returncode) == 9
    assert bl.load(*paths).bias.tolist() == [bias, bias]


@pytest.mark.unix
def test_saving_again_keeps_permissions_and_leaves_nothing_else(tmp_path):
    paths = tmp_path / "model", tmp_path / "weights"
    nn.Add(2).saveModel(*paths)
    paths[1].chmod(0o600)
    nn.Add(2).saveModel(*paths, over_write=True)
    assert paths[1].stat().st_mode & 0o777 == 0o600
    assert sorted(os.listdir(tmp_path)) == ["model", "weights"]


def test_a_weight_file_is_never_in_memory_whole(tmp_path):
    paths, model = (tmp_path / "model", tmp_path / "weights"), nn.Add(8_000_001)
    tracemalloc.start()
    model.saveModel(*paths)
    saving = tracemalloc.get_traced_memory()[1]
    tracemalloc.reset_peak()
    loaded = bl.load(*paths)
    kept, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert max(saving, peak - kept) < 8_000_000
    assert loaded == model
