"""What every criterion must do, driven by one table of examples."""

import copy
import pickle
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pytest
from catalog.criteria import multiple
from catalog.criterion_formulas import Derived
from catalog.plan import holding, spec, weighted
from numpy.testing import assert_allclose, assert_array_equal

import bigdl_lite as bl
from bigdl_lite import _core, nn, optim
from bigdl_lite._inference.samples import map_arrays
from bigdl_lite.conformance._library_port import LibraryPort
from bigdl_lite.conformance._reference_port import ReferencePort
from bigdl_lite.nn.losses.summed import Formula

WIDTH = 19  # a whole vector and a tail, on every instruction set
WEIGHTS = 0.5 + np.arange(WIDTH) / 8


def real(generator, batch):
    return generator.normal(size=(batch, WIDTH))


def chance(generator, batch):
    return generator.uniform(0.1, 0.9, (batch, WIDTH))


def signs(generator, batch):
    return generator.choice([-1.0, 1], (batch, WIDTH))


def sign(generator, batch):
    return generator.choice([-1.0, 1], batch)


def label(generator, batch):
    return generator.integers(1, WIDTH + 1, batch).astype(float)


def padded_label(generator, batch):
    return np.where(np.arange(batch) % 3 == 1, -1, label(generator, batch))


def label_list(generator, batch):
    return generator.integers(-4, WIDTH + 1, (batch, WIDTH)).clip(0).astype(float)


def table(*draws):
    return lambda generator, batch: [draw(generator, batch) for draw in draws]


def steps(draw, axis=1):
    return lambda generator, batch: np.stack([draw(generator, batch) for _ in range(3)], axis)


class Example(NamedTuple):
    spec: dict
    draw_input: Callable = real
    draw_target: Callable = real

    def make(self, dtype="float32", port=LibraryPort):
        builder = port()
        builder.begin({"dtype": dtype, "seed": 1})
        return builder.build(self.spec)

    def data(self, batch, dtype="float32"):
        """Multiples of 2 ** -12, whose sums are exact, so both types put them on the same side of a kink."""
        generator = np.random.default_rng(batch)
        drawn = [self.draw_input(generator, batch), self.draw_target(generator, batch)]
        return map_arrays(lambda array: (np.round(array * 4096) / 4096).astype(dtype), drawn)


pair = table(real, real)
MSE, NLL = spec("MSECriterion"), spec("ClassNLLCriterion")
FEATURES = holding("Sequential", spec("Linear", input_size=WIDTH, output_size=4), spec("Tanh"))
EXAMPLES = [
    Example(MSE),
    Example(spec("AbsCriterion")),
    Example(spec("AbsCriterion", size_average=False)),
    Example(spec("BCECriterion"), chance, chance),
    Example(spec("BCECriterion", weights=WEIGHTS, size_average=False), chance, chance),
    Example(NLL, real, padded_label),
    Example(spec("ClassNLLCriterion", weights=WEIGHTS, logProbAsInput=False), chance, padded_label),
    Example(spec("CrossEntropyCriterion"), real, padded_label),
    Example(spec("CrossEntropyCriterion", weights=WEIGHTS, size_average=False), real, padded_label),
    Example(spec("KLDCriterion"), pair),
    Example(spec("GaussianCriterion"), pair),
    Example(spec("MarginCriterion"), real, signs),
    Example(spec("MarginCriterion", margin=0.5, size_average=False, squared=True), real, signs),
    Example(spec("SoftMarginCriterion"), real, signs),
    Example(spec("MarginRankingCriterion", margin=0.5), pair, table(signs)),
    Example(spec("HingeEmbeddingCriterion", margin=0.5), real, signs),
    Example(spec("MultiMarginCriterion"), real, label),
    Example(spec("MultiMarginCriterion", p=2, weights=WEIGHTS, margin=0.5, size_average=False), real, label),
    Example(spec("MultiLabelMarginCriterion"), real, label_list),
    Example(spec("SmoothL1Criterion")),
    Example(spec("SmoothL1CriterionWithWeights", sigma=2.0), real, table(real, chance, chance)),
    Example(spec("SmoothL1CriterionWithWeights", sigma=0.5, num=3)),
    Example(spec("L1Cost")),
    Example(spec("MeanAbsolutePercentageCriterion"), real, chance),
    Example(spec("MeanSquaredLogarithmicCriterion")),
    Example(spec("PoissonCriterion"), chance, label_list),
    Example(spec("DotProductCriterion", size_average=True)),
    Example(spec("ClassSimplexCriterion", n_classes=WIDTH), real, label),
    Example(spec("CategoricalCrossEntropy"), chance, label_list),
    Example(spec("KullbackLeiblerDivergenceCriterion"), chance, real),
    Example(spec("DistKLDivCriterion")),
    Example(spec("PGCriterion"), chance, label_list),
    Example(spec("MultiLabelSoftMarginCriterion", weights=WEIGHTS), real, chance),
    Example(spec("SoftmaxWithCriterion", normalize_mode="NONE"), real, label),
    Example(spec("SoftmaxWithCriterion", ignore_label=-1), steps(real, 2), steps(padded_label)),
    Example(spec("CosineDistanceCriterion")),
    Example(spec("CosineProximityCriterion")),
    Example(spec("CosineEmbeddingCriterion", margin=0.1), pair, sign),
    Example(spec("L1HingeEmbeddingCriterion", margin=22.0), pair, sign),
    Example(spec("DiceCoefficientCriterion"), chance, chance),
    Example(multiple((MSE, 0.5), (spec("L1Cost"), 2.0))),
    Example(weighted((MSE, 0.5), (NLL, 2.0)), pair, table(real, label)),
    Example(
        spec("TransformerCriterion", criterion=MSE, input_transformer=FEATURES, target_transformer=FEATURES)
    ),
    Example(spec("TransformerCriterion", criterion=NLL), real, label),
    Example(spec("TimeDistributedCriterion", criterion=NLL), steps(real), steps(label)),
    Example(
        spec("TimeDistributedMaskCriterion", criterion=NLL, padding_value=-1),
        steps(real),
        steps(padded_label),
    ),
]
WITHOUT_TARGET = "KLDCriterion", "L1Cost"


def leaves(value):
    return [leaf for item in value for leaf in leaves(item)] if isinstance(value, list) else [value]


def flat(value):
    return np.concatenate([np.ravel(leaf) for leaf in leaves(value)])


def bits(criterion, data):
    """Backward comes first, since it must need no forward."""
    return flat(criterion.backward(*data)).tobytes(), criterion.forward(*data)


def name_of(example):
    return example.spec["op"]


@pytest.fixture(params=EXAMPLES, ids=name_of)
def example(request):
    return request.param


def test_the_table_lists_every_criterion():
    classes = {name: getattr(nn, name) for name in nn.__all__ if isinstance(getattr(nn, name), type)}
    criteria = {name for name, kind in classes.items() if issubclass(kind, nn.Criterion)}
    assert {example.spec["op"] for example in EXAMPLES} == criteria - {"Criterion"}


def test_it_agrees_with_the_reference_as_the_batch_changes(example, isa, dtype):
    criterion, oracle = example.make(dtype), example.make(port=ReferencePort)
    tolerance = 40 * float(np.finfo(dtype).eps)
    for batch in 3, 70, 1:
        data, exact = example.data(batch, dtype), example.data(batch, "float64")
        with np.errstate(all="ignore"):
            loss, gradient = oracle.forward(*exact), flat(oracle.backward(*exact))
        ours = criterion.backward(*data)
        assert map_arrays(np.shape, ours) == map_arrays(np.shape, data[0]) and flat(ours).dtype == dtype
        assert_allclose(flat(ours), gradient, rtol=tolerance, atol=tolerance * np.abs(gradient).max())
        assert type(criterion.forward(*data)) is float
        assert criterion.output == pytest.approx(loss, rel=tolerance, abs=tolerance)


def test_gradients_match_finite_differences(example):
    x, target = example.data(4, "float64")
    assert flat(example.make("float64").backward(x, target)).any()
    assert nn.check_gradients(example.make("float64"), x, target=target) < 1e-6


def assert_gradient_is_derived(criterion, x, target):
    derived = Derived(criterion)
    assert criterion.forward(x, target) == pytest.approx(derived.forward(x, target), rel=1e-12)
    expected = flat(derived.backward(x, target))
    assert expected.any()
    assert_allclose(flat(criterion.backward(x, target)), expected, rtol=1e-9, atol=1e-12, equal_nan=False)


def test_the_written_gradient_is_the_derived_one(example):
    assert_gradient_is_derived(example.make("float64"), *example.data(7, "float64"))


@pytest.mark.parametrize("example", [e for e in EXAMPLES if name_of(e) in WITHOUT_TARGET], ids=name_of)
def test_a_formula_may_call_it_without_a_target(example):
    criterion, (x, target) = example.make(), example.data(4)

    class Doubled(nn.Criterion):
        def update_output(self, x, target):
            return 2 * criterion.forward(x, None)

    assert_array_equal(flat(Doubled().backward(x, target)), 2 * flat(criterion.backward(x, None)))


class Departure(NamedTuple):
    """A point at which a criterion's gradient is on purpose not the derived one."""

    spec: dict
    reason: str
    x: float
    target: float
    written: float
    derived: float

    def covers(self, example):
        return name_of(self) == name_of(example) and self.spec["args"].items() <= example.spec["args"].items()


DEPARTURES = [
    Departure(spec("AbsCriterion"), "BigDL's slope at 0 is 1", x=2, target=2, written=1, derived=0),
    Departure(
        spec("BCECriterion"),
        "the gradient is (x - target) / (x * (1 - x) + 1e-12), so a certain and right answer gets none",
        x=1,
        target=1,
        written=0,
        derived=-1,
    ),
    Departure(
        spec("ClassNLLCriterion", logProbAsInput=False),
        "BigDL divides by the clipped probability, so a label with the probability 0 still gets a gradient",
        x=0,
        target=1,
        written=-1e8,
        derived=0,
    ),
]


@pytest.mark.parametrize("departure", DEPARTURES, ids=name_of)
def test_a_gradient_that_is_on_purpose_not_the_derived_one(departure):
    criterion = Example(departure.spec).make("float64")
    x, target = np.array([[departure.x]]), np.array([departure.target])
    assert criterion.backward(x, target).item() == pytest.approx(departure.written), departure.reason
    assert Derived(criterion).backward(x, target).item() == pytest.approx(departure.derived)


@pytest.mark.parametrize(
    "example", [e for e in EXAMPLES if not any(each.covers(e) for each in DEPARTURES)], ids=name_of
)
def test_any_other_gradient_is_the_derived_one_at_kinks_too(example):
    """Multiples of 1/4 often tie, meet a margin, or are a probability of 1."""
    x, target = map_arrays(lambda array: np.ceil(array * 4) / 4, example.data(40, "float64"))
    assert_gradient_is_derived(example.make("float64"), x, target)


def read_only(array):
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    "arrange",
    [np.asfortranarray, lambda a: np.repeat(a, 2, -1)[..., ::2], lambda a: a[::-1].copy()[::-1], read_only],
    ids=["transposed", "stepped", "reversed", "read-only"],
)
def test_any_layout_gives_the_same_result(example, arrange):
    criterion, data = example.make(), example.data(5)
    loss, gradient = criterion.forward(*data), flat(criterion.backward(*data))
    views = map_arrays(bl.from_numpy, map_arrays(arrange, data))
    assert criterion.forward(*views) == pytest.approx(loss, rel=1e-5)
    assert_allclose(flat(criterion.backward(*views)), gradient, rtol=1e-5, atol=1e-6 * np.abs(gradient).max())


def test_an_empty_batch_has_no_loss(example):
    x, target = example.data(0)
    assert example.make().forward(x, target) == 0
    assert map_arrays(np.shape, example.make().backward(x, target)) == map_arrays(np.shape, x)


def test_a_nan_reaches_the_loss(example, isa):
    x, target = example.data(4)
    leaves(x)[0][0] = np.nan
    assert np.isnan(example.make().forward(x, target))


def test_the_same_bits_on_any_number_of_threads(example, use_threads):
    data, results = example.data(8000), set()
    for threads in 1, 2, 3:
        use_threads(threads)
        results.add(bits(example.make(), data))
    assert len(results) == 1


def test_other_calls_copies_and_pickles_change_nothing(example):
    criterion, expected = example.make(), bits(example.make(), example.data(6))
    criterion.forward(*example.data(9))
    criterion.backward(*example.data(7))
    for twin in copy.deepcopy(criterion), pickle.loads(pickle.dumps(criterion)), criterion:
        assert bits(twin, example.data(6)) == expected and repr(twin) == repr(criterion)


@pytest.mark.parametrize(
    "example", [e for e in EXAMPLES if "input_transformer" not in e.spec["args"]], ids=name_of
)
def test_tensors_keep_their_type_and_steady_calls_allocate_nothing(example, dtype):
    """But for a transformer, which is a layer: it has a type, and its replica new buffers."""
    criterion, arrays = example.make(), example.data(6, dtype)
    data, counts = map_arrays(bl.Tensor, arrays), []
    for _ in range(3):
        result = bits(criterion, data)
        counts.append(_core._allocation_count())
    assert result == bits(example.make(dtype), arrays)
    assert counts[0] == counts[2] or isinstance(criterion, Formula)  # whose every value is a new Tensor


def test_results_and_arguments_stay_the_callers(example):
    criterion, (x, target) = example.make(), example.data(6)
    gradient = criterion.backward(x, target)
    handed_back = criterion.backward(map_arrays(bl.Tensor, x), target)
    criterion.backward(handed_back, target)
    assert_array_equal(flat([x, target]), flat(example.data(6)))
    assert flat(gradient).tobytes() == flat(handed_back).tobytes() == bits(example.make(), [x, target])[0]


@pytest.mark.parametrize("method", ["forward", "backward"])
def test_wrong_kinds_of_input_are_refused_by_name(example, method):
    name, (x, target) = example.spec["op"], example.data(4)
    wrong = [(x[0] if isinstance(x, list) else [x, x], target), ("text", target), (None, target)]
    wrong += [(map_arrays(lambda array: bl.Tensor(array.astype("int32")), x), target)]
    if isinstance(x, list):
        wrong += [([*x, x[0]], target), ([x[0], x[1][:2]], target)]
    if name not in WITHOUT_TARGET:
        wrong += [(x, example.data(2)[1]), (x, None), (x, [[leaves(target)[0]] * 2] * 2)]
    for arguments in wrong:
        with pytest.raises((TypeError, ValueError), match=rf"^{name}(:| >) .*its input is"):
            getattr(example.make(), method)(*arguments)


def test_it_serves_as_a_term_and_at_each_step(example):
    criterion, data = example.make("float64"), example.data(4, "float64")
    (x, target), loss, gradient = data, criterion.forward(*data), flat(criterion.backward(*data))
    beside = nn.ParallelCriterion(dtype="float64").add(criterion, 2).add(criterion, 3)
    assert beside.forward([x, x], [target, target]) == pytest.approx(5 * loss)
    assert_allclose(flat(beside.backward([x, x], [target, target])), np.r_[2 * gradient, 3 * gradient])
    together = nn.MultiCriterion("float64").add(criterion, 2).add(criterion, 3)
    assert together.forward(x, target) == pytest.approx(5 * loss)
    assert_allclose(flat(together.backward(x, target)), 5 * gradient)
    stepwise, twice = (
        nn.TimeDistributedCriterion(criterion, True),
        map_arrays(lambda a: np.stack([a, a], 1), data),
    )
    assert stepwise.forward(*twice) == pytest.approx(loss)
    assert_allclose(flat(map_arrays(lambda a: a[:, 1], stepwise.backward(*twice))), gradient / 2, atol=1e-15)


def test_masking_gives_the_mean_whether_it_averages_or_sums(example):
    criterion, data = example.make("float64"), example.data(1, "float64")
    masked = nn.TimeDistributedMaskCriterion(criterion, padding_value=-7)
    x, target = map_arrays(lambda a: np.stack([np.concatenate([a] * 3)] * 2, 1), data)
    leaves(target)[0][0, 1] = -7
    if example.spec["op"] == "MultiCriterion":
        with pytest.raises(ValueError, match="must all be means, or all be sums"):
            masked.forward(x, target)
    else:
        assert masked.forward(x, target) == pytest.approx(criterion.forward(*data))


def test_the_optimizer_lowers_it_and_validation_measures_it(example):
    x, target = example.data(8)
    model = nn.ParallelTable() if isinstance(x, list) else nn.Sequential()
    for entry in leaves(x):
        model.add(nn.Sequential().add(nn.CAdd([1, *entry.shape[1:]])).add(nn.Sigmoid()))
    before = example.make().forward(model.forward(x), target)
    rule = optim.Adam(learningrate=0.02)
    optim.Optimizer(model, (x, target), example.make(), optim.MaxEpoch(5), 8, rule).optimize()
    (validated,) = model.evaluate((x, target), 8, [optim.Loss(example.make())])
    assert validated.result == pytest.approx(example.make().forward(model.forward(x), target), rel=1e-5)
    assert validated.result < before
