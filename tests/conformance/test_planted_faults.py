"""Faults that only a long draw, a large batch or a rare argument shows: each op's cases must catch them."""

import ast

import pytest

pytest.importorskip("resource")

from mutate_reference import Suite, first_failure, outcome
from mutations import FOLDER, all_mutations, port_from, port_with

from bigdl_lite.conformance import load_cases

CASES = load_cases()
PENALIZED = "Linear CAdd CMul LookupTable SpatialConvolution TemporalConvolution Bilinear LSTM GRU RnnCell"
WEIGHTED = f"{PENALIZED} Add Mul Scale PReLU Cosine Euclidean BatchNormalization SpatialFullConvolution"
FAULTS = {
    "twister after 227 words": (
        "streams",
        "y = self._state[397] ^",
        "self.n = getattr(self, 'n', 0) + 1; y = self._state[397 - (self.n > 227)] ^",
        "rand randn bernoulli Add Linear Dropout GaussianSampler TruncatedNormal",
    ),
    "truncation at 2.1": ("streams", "normal()) <= 2:", "normal()) <= 2.1:", "TruncatedNormal"),
    "fast truncation at 2.1": ("streams", "np.abs(z) > 2)", "np.abs(z) > 2.1)", "TruncatedNormal"),
    "fast stream's high key": ("streams", "seed >> 32]", "0]", "rand"),
    "fast stream's groups": ("streams", "8 * math.ceil(", "16 * math.ceil(", "rand randn bernoulli"),
    "own seed ignored": ("../_reference_port", "if own_seed else", "if False else", "TruncatedNormal"),
    "Add drops rows": ("affine", "*self.bias.shape).sum(0)", "*self.bias.shape)[:8].sum(0)", "Add"),
    "bias drops rows": ("affine", "sum_to(g, self.bias.shape)", "sum_to(g[:8], self.bias.shape)", "Linear"),
    "frozen ignored": ("base", "frozen = 0, True", "frozen = parameter.scale, True", WEIGHTED),
    "sign(0) = 1": ("base", "np.sign(self.value)", "np.where(self.value < 0, -1, 1)", PENALIZED),
    "penalty unscaled": ("base", "self.scale * (grad + ", "self.scale * grad + (", PENALIZED),
    "b * b": ("tables", "-(g / b) * (a / b)", "-g * (a / (b * b))", "CDivTable"),
    "pow(1, NaN)": ("tensor", "else np.power(x, p)", "else np.power(x, p) + (p if p != p else 0)", "pow"),
    "init_weight ignored": (
        "base",
        "initializer if value is None else Given(value)",
        "initializer",
        "Linear SpatialConvolution TemporalConvolution LocallyConnected2D Maxout SparseLinear",
    ),
}


def cases_of(op):
    return [case for case in CASES if case["request"]["op"] == op]


@pytest.mark.parametrize("fault", FAULTS)
def test_each_op_concerned_catches_the_fault(fault):
    name, right, wrong, ops = FAULTS[fault]
    path = (FOLDER / f"{name}.py").resolve()
    source = path.read_text()
    assert source.count(right) == 1
    port = port_from({path: ast.parse(source.replace(right, wrong))})
    failures = {op: first_failure(port, cases_of(op)) for op in ops.split()}
    assert [op for op, failure in failures.items() if not failure or failure[0] != "wrong"] == []


def test_the_measure_tells_caught_from_missed_and_unchanged():
    mutations = {str(each).split(": ")[1]: each for each in all_mutations() if each.path.name == "tensor.py"}
    products, fills = (Suite(cases_of(op)) for op in ("mul", "fill"))
    assert outcome(mutations["t * s -> t / s"], products, fills)[0] == "caught wrong"
    assert outcome(mutations["t * s -> t / s"], fills, products)[0] == "missed wrong"
    assert outcome(mutations["t * s -> t / s"], fills, fills)[0] == "unchanged"
    assert outcome(mutations["t * s -> s"], products, fills)[0] == "caught wrong"
    assert first_failure(port_with(None), products.cases) is None
