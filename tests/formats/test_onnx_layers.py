"""Every layer exports to ONNX, and ONNX Runtime gives our numbers for any number of rows."""

import pytest
from formats.onnx_runs import assert_same, exported, ops_of
from nn.test_every_layer import LAYERS

TESTED_APART = {"GaussianSampler"}  # it draws
# Operators for which ONNX Runtime has no float64 kernel.
LACKING_FLOAT64 = {
    "AveragePool",
    "Conv",
    "ConvTranspose",
    "Elu",
    "Erf",
    "GRU",
    "HardSigmoid",
    "LSTM",
    "RNN",
    "Softplus",
    "Softsign",
}


@pytest.mark.parametrize("layer", [each for each in LAYERS if each.example.op not in TESTED_APART], ids=str)
@pytest.mark.parametrize(("dtype", "rows"), [("float32", 1), ("float64", 7)])
def test_every_layer(layer, dtype, rows, tmp_path):
    model, path = layer.make(dtype), tmp_path / "layer.onnx"
    model.forward(layer.input(4, dtype))  # leaves training's state behind
    file = exported(model, layer.input(rows, dtype), path)
    assert file.graph.input[0].type.tensor_type.shape.dim[0].dim_param == "batch"
    assert {node.domain for node in file.graph.node} == {""}
    assert "Scan" not in ops_of(file)  # a loop over the rows would be slow
    if dtype == "float32" or not LACKING_FLOAT64 & set(ops_of(file)):
        assert_same(path, model, layer.input(2, dtype, seed=1), layer.input(9, dtype, seed=2))
