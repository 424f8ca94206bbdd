"""A sample's prediction is the same however the rows are cut into batches, by every way of predicting."""

import contextlib
import random
from functools import partial

import numpy as np
import pytest
from formats.onnx_runs import exported, run, session
from numpy.testing import assert_allclose
from test_every_layer import LAYERS, flat

import bigdl_lite as bl
from bigdl_lite import _cli, nn, optim
from bigdl_lite._inference.samples import map_arrays
from bigdl_lite.nn._keras import InternalParameter
from bigdl_lite.nn.containers.plain import chain

ROWS = 7
CUTS = 1, 2, 3, 4, 6  # between them, batches of each size that a sample's dimensions have
WITH_ROWS = [each for each in LAYERS if each.example.has_rows and each.example.op != "GaussianSampler"]


def ramp(*shape):
    return np.sin(np.arange(np.prod(shape), dtype=np.float32)).reshape(shape)


def in_cuts(predict, x, size):
    starts = range(0, len(flat(x)[0]), size)
    parts = [flat(predict(map_arrays(lambda array, at=at: array[at : at + size], x))) for at in starts]
    return [np.concatenate(each) for each in zip(*parts, strict=True)]


def assert_rows(actual, expected):
    for got, wanted in zip(actual, expected, strict=True):
        assert got.shape == wanted.shape
        assert_allclose(got, wanted, rtol=2e-4, atol=2e-5)


def by_command_line(path, x, size, count, folder):
    inputs = [folder / f"x{place}.npy" for place in range(len(flat(x)))]
    outputs = [folder / f"y{place}.npy" for place in range(count)]
    for file, array in zip(inputs, flat(x), strict=True):
        np.save(file, array)
    options = [word for file in outputs for word in ("-o", file)]
    assert _cli.main(list(map(str, ["predict", path, *inputs, *options, "--batch-size", size]))) == 0
    return list(map(np.load, outputs))


def assert_same_by_every_way(model, x, expected, folder):
    predictor = bl.compile(model, map_arrays(lambda array: array[:1], x))
    for size in CUTS:
        assert_rows(flat(model.predict(x, size)), expected)
        assert_rows(in_cuts(predictor.predict, x, size), expected)
    no_rows = map_arrays(lambda array: array[:0], x)
    assert_rows(flat(predictor.predict(no_rows)), [each[:0] for each in expected])
    model.saveModel(folder / "model", over_write=True)
    if flat(x) == x if isinstance(x, list) else True:  # the command takes no table within a table
        for size in 1, 3:
            assert_rows(by_command_line(folder / "model", x, size, len(expected), folder), expected)


@pytest.mark.filterwarnings("ignore:.*BigDL")
@pytest.mark.parametrize("layer", WITH_ROWS, ids=str)
def test_every_layer(layer, tmp_path):
    model, x = layer.make("float32").evaluate(), layer.input(ROWS, "float32")
    assert_same_by_every_way(model, x, flat(model.forward(x)), tmp_path)


def random_layer(dice, shape):
    """One that fits a batch of this shape, or nearly. Those that guess at the batch are the most common."""
    sample, rank = shape[1:], len(shape)
    size, dimension = int(np.prod(sample)), dice.randint(1, rank)
    divisor = dice.choice([each for each in range(1, size + 1) if size % each == 0])
    makers = [
        lambda: nn.View([size]),
        lambda: nn.View([divisor, size // divisor]),
        lambda: nn.View([dice.choice([divisor, 2 * size])]),
        lambda: nn.View(dice.sample([-1, divisor], 2)),
        lambda: nn.Reshape([divisor, size // divisor]),
        lambda: nn.Reshape([size * dice.choice([1, 2, 3])]),
        lambda: nn.InferReshape([-1, divisor], dice.random() < 0.5),
        lambda: nn.Squeeze(dice.choice([None, dimension])),
        lambda: nn.Unsqueeze(dimension),
        lambda: nn.Transpose([(dimension, dice.randint(1, rank))]),
        lambda: dice.choice([nn.Mean, nn.Sum, nn.Max, nn.Min, nn.Reverse, nn.Tile])(dimension),
        lambda: nn.Sum(dimension, squeeze=False),
        lambda: nn.Select(dimension, 1),
        lambda: nn.Narrow(dimension, 1, -1),
        lambda: nn.Replicate(2, dimension),
        lambda: dice.choice([nn.SoftMax, nn.SoftMin, nn.LogSoftMax, nn.Tanh])(),
        lambda: nn.SoftMax(-1),
        lambda: nn.Normalize(2),
        lambda: nn.Linear(shape[-1], dice.randint(1, 4)),
        lambda: dice.choice([nn.CMul, nn.CAdd])([1, dice.choice(shape), 1, 1][: dice.randint(2, 4)]),
        lambda: nn.TimeDistributed(chain(nn.View([int(np.prod(shape[2:])), 1]), nn.Mean(2))),
        lambda: chain(nn.ConcatTable().add(nn.Tanh()).add(nn.Identity()), nn.JoinTable(dimension, -1)),
        lambda: chain(nn.ConcatTable().add(nn.Identity()).add(nn.Mean(dimension)), nn.CSubTable()),
        lambda: chain(nn.SplitTable(dimension), nn.CAddTable()),
    ]
    return dice.choice(makers)()


def random_stack(seed):
    """A model, and samples. Each layer takes a batch of some size that is among the `CUTS`."""
    dice = random.Random(seed)
    x = ramp(12, *(dice.randint(1, 4) for _ in range(dice.randint(1, 3))))
    model, y = nn.Sequential(), x[: dice.choice(CUTS)]
    for _ in range(dice.randint(1, 5)):
        with contextlib.suppress(ValueError, IndexError):
            layer = random_layer(dice, y.shape)
            if 0 < (output := layer.forward(y)).ndim < 6:
                model, y = model.add(layer), output
    return model.evaluate(), x


def result_or_none(function, *arguments):
    with contextlib.suppress(ValueError, IndexError):
        return function(*arguments)


def test_random_stacks_give_one_result_or_an_error():
    served = 0
    for seed in range(1500):
        model, x = random_stack(seed)
        results = [result_or_none(model.predict, x, size) for size in (*CUTS, 12)]
        given = [each for each in results if each is not None]
        served += len(given) == len(results)
        for each in given:
            assert each.shape == given[0].shape and np.allclose(each, given[0], atol=1e-5), (seed, model)
    assert served > 600


def stacks_with_rows(count):
    """Those that `forward` shows to treat each row by itself, in batches too large to fit by chance."""
    for seed in range(count):
        model, x = random_stack(seed)
        first, second, whole = (result_or_none(model.forward, part) for part in (x[:5], x[5:], x))
        sample = np.shape(whole)[1:]
        if list(map(np.shape, (first, second, whole))) != [(5, *sample), (7, *sample), (12, *sample)]:
            continue
        if (
            np.allclose(np.concatenate([first, second]), whole)
            and result_or_none(model.predict, x) is not None
        ):
            yield model, x, whole


@pytest.mark.filterwarnings("ignore:.*BigDL")
def test_random_stacks_by_every_way(tmp_path):
    stacks = list(stacks_with_rows(150))
    assert len(stacks) > 60
    for model, x, expected in stacks:
        assert_same_by_every_way(model, x, [expected], tmp_path)
        exported(model, x[:1], tmp_path / "model.onnx")
        runner = session(tmp_path / "model.onnx")
        for size in 1, 5:
            assert_rows(in_cuts(partial(run, runner), x, size), [expected])


def test_the_last_of_129_rows_gets_its_own_mean():
    x = ramp(129, 16)
    assert_allclose(chain(nn.View([4, 4]), nn.Mean(2)).predict(x), x.reshape(-1, 4, 4).mean(1), atol=1e-6)


class Doubling(nn.Module):
    def update_output(self, x):
        assert len(x) > 0
        return x * 2


@pytest.mark.parametrize("first", [nn.Identity(), Doubling()], ids=["ours", "after a user's layer"])
@pytest.mark.parametrize(
    ("layers", "shape", "message"),
    [
        ([nn.Reshape([4]), nn.Linear(4, 2)], (2, 2), "would merge 2 samples|depend on the others"),
        ([nn.View([8]), nn.Tanh(), nn.View([4])], (4, 4), "would merge 4 samples"),
        ([nn.SoftMax()], (3, 2, 4), "pos=-1"),
        ([nn.SoftMax()], (1, 2, 4), "pos=-1"),
        ([nn.Squeeze(2), nn.LogSoftMax()], (3, 1), "a vector of scores"),
        ([nn.Reverse()], (3, 2), r"Reverse\(\): it works across the samples"),
        ([nn.Linear(4, 4)], (4,), r"x\[None\]"),
        ([nn.Transpose([(1, 2)])], (3, 3), "depend on the others"),
        (
            [nn.ConcatTable().add(nn.Tanh()).add(nn.Tanh()), nn.MM(False, True)],
            (3, 2),
            "combines the samples",
        ),
    ],
)
def test_a_model_that_mixes_samples_is_refused(first, layers, shape, message):
    model = chain(first, *layers)
    for _ in range(2):
        with pytest.raises(ValueError, match=message):
            model.predict(ramp(*shape))


def test_a_refused_model_predicts_once_it_is_mended():
    model, x = chain(nn.Tanh(), softmax := nn.SoftMax()), ramp(3, 2, 4)
    with pytest.raises(ValueError, match="pos=-1"):
        model.predict(x)
    softmax.pos = -1
    assert_allclose(model.predict(x).sum(-1), 1, rtol=1e-6)
    with pytest.raises(ValueError, match="pos=-1"):
        model.add(nn.SoftMax()).predict(x)


@pytest.mark.parametrize("count", [1, 2, 5])
def test_models_that_move_the_samples_and_bring_them_back(count):
    x, swap = ramp(count, 3, 2), nn.Transpose([(1, 2)])
    weights = np.exp(x) / np.exp(x).sum(1, keepdims=True)
    assert_allclose(chain(swap, nn.SoftMax(), nn.Squeeze(None), swap).predict(x), weights, rtol=1e-5)
    folded = chain(swap, nn.View([-1, 2]), nn.Tanh(), nn.View([3, -1, 2]), swap)
    assert_allclose(folded.predict(x), np.tanh(x), rtol=1e-5)
    twins = chain(nn.JoinTable(1, -1), nn.Exp(), nn.BifurcateSplitTable(1), nn.CSubTable())
    assert_allclose(twins.predict([x, -x]), 2 * np.sinh(x), atol=1e-6)


@pytest.mark.parametrize("count", [1, 3, 4])
def test_a_count_that_equals_a_size_by_chance(count):
    shift, x = nn.CAdd([1, 3, 1, 1]), ramp(count, 3, 2)
    assert_allclose(shift.predict(x), x + shift.get_weights()[0][..., 0], atol=1e-6)
    column, row = nn.Input(), InternalParameter((1, 4), init_weight=[1, 2, 3, 4])
    outer = nn.Model(column, nn.CMulTable()([column, row()]))
    assert_allclose(outer.predict(x[:, 0, :1]), x[:, 0, :1] * [1, 2, 3, 4], atol=1e-6)


def test_one_step_of_one_sequence_is_a_batch_too():
    x = ramp(1, 1, 16)
    model = nn.TimeDistributed(chain(nn.View([4, 4]), nn.Mean(2)))
    assert_allclose(model.forward(x), x.reshape(1, 1, 4, 4).mean(2), atol=1e-6)


def test_training_knows_that_one_sample_is_a_batch():
    def trained(reshape):
        bl.manual_seed(1)
        model, x = chain(reshape, nn.Mean(2), nn.Linear(4, 4)), ramp(5, 16)
        optim.Optimizer.create(model, (x, x[:, :4]), nn.MSECriterion(), batch_size=4).optimize()
        return model.get_weights()[0]

    assert_allclose(trained(nn.View([4, 4])), trained(nn.Reshape([4, 4], True)))
