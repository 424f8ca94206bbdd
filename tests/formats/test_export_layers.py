"""Every layer exports. With `--basetemp=FOLDER`, the files stay there to seed `make fuzz`."""

from pathlib import Path

import numpy as np
import pytest
from nn.test_every_layer import LAYERS, flat

import bigdl_lite as bl
from bigdl_lite import _core, nn
from bigdl_lite._inference.samples import map_arrays
from bigdl_lite._plan import rows
from bigdl_lite.nn.containers.plain import chain

FIXTURES = Path(__file__).parents[1] / "c" / "fixtures"


def assert_replays(file, model, x):
    bl.manual_seed(1, "bigdl")
    expected = flat(model.evaluate().forward(x))
    outputs = _core._Runner(file.read_bytes()).run(flat(map_arrays(bl.Tensor, x)), bl.Generator(1, "bigdl"))
    for output, wanted in zip(outputs, expected, strict=True):
        np.testing.assert_allclose(output.numpy(), wanted, rtol=1e-5, atol=1e-5, strict=True)
    return outputs


@pytest.mark.parametrize("layer", [each for each in LAYERS if each.example.has_rows], ids=str)
def test_every_layer_exports_for_any_number_of_rows(layer, dtype, tmp_path, monkeypatch):
    monkeypatch.setattr(rows, "_LARGEST_BLOCK", 2)
    model = layer.make(dtype)
    model.forward(layer.input(4, dtype))  # leaves training's state behind
    bl.export(model, layer.input(1, dtype), tmp_path / "layer.bdl")
    assert_replays(tmp_path / "layer.bdl", model, layer.input(7, dtype))


@pytest.mark.parametrize("layer", [each for each in LAYERS if each.example.has_rows], ids=str)
def test_every_layer_compiles(layer, tmp_path, monkeypatch):
    monkeypatch.setattr(rows, "_LARGEST_BLOCK", 2)
    model = layer.make("float32")
    bl.compile(model, layer.input(1, "float32")).save(tmp_path / "layer.bdl")
    assert_replays(tmp_path / "layer.bdl", model, layer.input(7, "float32"))


@pytest.mark.parametrize("layer", [each for each in LAYERS if not each.example.has_rows], ids=str)
def test_the_other_layers_export_for_one_shape_unless_values_decide_it(layer, dtype, tmp_path):
    model, x = layer.make(dtype), layer.input(3, dtype)
    if isinstance(model, nn.MaskedSelect):
        with pytest.raises(ValueError, match=r"MaskedSelect\(.*\): cannot be exported: it reads values"):
            bl.export(model, x, tmp_path / "layer.bdl")
    else:
        bl.export(model, x, tmp_path / "layer.bdl")
        assert_replays(tmp_path / "layer.bdl", model, layer.input(3, dtype, seed=1))


def test_a_vae_exports(tmp_path):
    heads = nn.ConcatTable().add(nn.Linear(16, 2)).add(nn.Linear(16, 2))
    model = chain(nn.Linear(64, 16), nn.ReLU(), heads, nn.GaussianSampler(), nn.Linear(2, 64), nn.Sigmoid())
    bl.export(model, np.zeros((1, 64)), tmp_path / "vae.bdl")
    assert_replays(tmp_path / "vae.bdl", model, bl.Tensor(201, 64).rand().numpy())


def fixture_model():
    """What format1.bdl holds, with blocks of up to 4 rows. That file stays as it is for ever."""
    bl.manual_seed(1, "bigdl")
    image, extra = nn.Input(), nn.Input()
    features = chain(
        *(nn.SpatialConvolution(2, 4, 3, 3, 1, 1, 1, 1), nn.SpatialBatchNormalization(4), nn.ReLU()),
        *(nn.SpatialMaxPooling(2, 2, 2, 2), nn.SpatialFullConvolution(4, 2, 3, 3, 2, 2), nn.LeakyReLU(0.1)),
        *(nn.SpatialAveragePooling(2, 2, 2, 2), nn.MulConstant(30), nn.Reshape([6, 3], True)),
        *(nn.TemporalConvolution(3, 4, 2), nn.TemporalMaxPooling(2), nn.Reshape([8], True)),
        *(nn.Linear(8, 3), nn.Tanh()),
    )(image)
    gate = chain(nn.Add(3), nn.Sigmoid(), nn.Power(1.5), nn.Scale([3]), nn.SoftMax())(extra)
    scores = nn.LogSoftMax()(nn.CDivTable()([features, gate]))
    return nn.Model([image, extra], [scores, nn.GaussianSampler()([features, gate])])


def fixture_input():
    return [
        ((np.arange(np.prod(shape)) % 17 + 1) / 16).reshape(shape).astype("f")
        for shape in [(7, 2, 6, 7), (7, 3)]
    ]


def test_a_file_from_the_first_release_still_runs(isa):
    outputs = assert_replays(FIXTURES / "format1.bdl", fixture_model(), fixture_input())
    np.testing.assert_allclose(np.concatenate(outputs), np.loadtxt(FIXTURES / "format1.txt"), atol=1e-5)
