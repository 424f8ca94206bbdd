"""What each pass of `compile` does to a plan, and that random networks keep their results."""

import numpy as np
import pytest
from formats.test_export import Layer
from hypothesis import given, settings
from hypothesis import strategies as st

import bigdl_lite as bl
from bigdl_lite import nn
from bigdl_lite._plan import rows
from bigdl_lite.nn.containers.plain import chain


@pytest.fixture(autouse=True)
def few_plans(monkeypatch):
    monkeypatch.setattr(rows, "_LARGEST_BLOCK", 2)


def normal(*shape):
    return bl.Tensor(*shape).randn().numpy()


def conv(inputs, outputs, kernel=3, stride=1, groups=1):
    return nn.SpatialConvolution(
        inputs, outputs, kernel, kernel, stride, stride, kernel // 2, kernel // 2, groups
    )


def batch_norm(planes, kind=nn.SpatialBatchNormalization):
    layer = kind(planes, init_bias=normal(planes))
    return layer.set_running_mean(normal(planes)).set_running_std(0.5 + abs(normal(planes)))


def branches(container, *modules):
    for module in modules:
        container.add(module)
    return container


def residual(*body):
    return chain(branches(nn.ConcatTable(), chain(*body), nn.Identity()), nn.CAddTable(), nn.ReLU())


def compiled(model, *shape):
    """The predictor, once it has given the model's results."""
    predictor, x = bl.compile(model, np.zeros((1, *shape))), normal(5, *shape)
    results, expected = predictor.predict(x), model.predict(x)
    for result, right in zip(
        *(each if isinstance(each, list) else [each] for each in (results, expected)), strict=True
    ):
        scale = np.abs(right[np.isfinite(right)]).max()
        np.testing.assert_allclose(result, right, rtol=0, atol=2e-5 * scale, strict=True)
    return predictor


def ops_of(model, *shape):
    return [step.op for step in compiled(model, *shape).profile(normal(2, *shape), runs=1)]


PANELS, CHANNELS = "convolve_panels", "convolve_channels"
PLANS = {
    "batch norm and ReLU": (lambda: chain(conv(16, 16), batch_norm(16), nn.ReLU()), [PANELS]),
    "a residual block": (
        lambda: residual(conv(16, 16), nn.ReLU(), conv(16, 16), batch_norm(16)),
        [PANELS] * 2,
    ),
    "depthwise": (lambda: residual(conv(16, 16, groups=16), batch_norm(16)), [CHANNELS]),
    "few filters": (lambda: chain(conv(16, 3), batch_norm(3), nn.ReLU()), ["convolve", "relu"]),
    "scales and shifts": (
        lambda: chain(conv(16, 20), nn.Scale([20, 1, 1]), nn.MulConstant(3), nn.AddConstant(1), nn.Dropout()),
        [PANELS],
    ),
    "a scale for each pixel": (lambda: chain(conv(16, 16), nn.CMul([1, 6, 6])), [PANELS, "cmul"]),
    "batch norm after ReLU": (lambda: chain(conv(16, 16), nn.ReLU(), batch_norm(16)), [PANELS, "batch_norm"]),
    "batch norm after a sum": (
        lambda: chain(*residual(conv(16, 16)).modules[:2], batch_norm(16)),
        [PANELS, "batch_norm"],
    ),
    "a result with two readers": (
        lambda: chain(conv(16, 16), branches(nn.ConcatTable(), nn.ReLU(), nn.Identity())),
        [PANELS, "relu"],
    ),
    "a join": (lambda: branches(nn.Concat(2), conv(16, 16, 1), chain(conv(16, 24), nn.ReLU())), [PANELS] * 2),
    "Linear": (
        lambda: chain(
            nn.Reshape([576]), nn.Linear(576, 20), batch_norm(20, nn.BatchNormalization), nn.ReLU()
        ),
        [PANELS],
    ),
    "constants": (lambda: Layer(lambda self, x: x * (self.weight + 1).exp().sum()), ["affine"]),
}


@pytest.mark.parametrize("name", PLANS)
def test_the_steps_that_are_left(name):
    make, expected = PLANS[name]
    assert ops_of(make(), 16, 6, 6) == expected


def test_one_layer_at_two_places_folds_each_places_own_batch_norm():
    shared = conv(16, 16)
    assert ops_of(chain(shared, batch_norm(16), shared, batch_norm(16)), 16, 6, 6) == [PANELS] * 2


def test_an_infinite_scale_is_not_folded():
    scale = nn.CMul([16, 1, 1])
    scale.weight[0].fill(np.inf)
    assert ops_of(chain(conv(16, 16), scale), 16, 6, 6) == [PANELS, "cmul"]


@pytest.mark.parametrize("factor", [1e15, 1e-15])
def test_scales_are_folded_only_while_the_weights_can_hold_them(factor):
    model = chain(nn.Linear(4, 20, with_bias=False), *(nn.MulConstant(factor) for _ in range(3)))
    x = normal(3, 4) / np.float32(factor**2)
    np.testing.assert_allclose(bl.compile(model, x).predict(x), model.predict(x), atol=1e-5 * factor)


def test_the_mean_of_a_large_image_keeps_its_digits():
    model = chain(conv(1, 16, 1), nn.SpatialAveragePooling(0, 0, global_pooling=True))
    x = np.full((1, 1, 400, 400), 0.1)
    np.testing.assert_allclose(bl.compile(model, x).predict(x), model.predict(x), rtol=2e-5)


def test_fewer_threads_need_no_more_workspace(use_threads):
    runner, sizes = compiled(conv(128, 128), 128, 28, 28)._runner, []
    for threads in range(1, 9):
        use_threads(threads)
        sizes.append(runner.workspace_size())
    assert sizes == sorted(sizes)


@pytest.mark.parametrize(("stride", "padding"), [(2**24, 1), (1000, 1), (10000, 10000)])
def test_long_strides_take_little_scratch(use_threads, tmp_path, stride, padding):
    use_threads(1)
    bl.export(
        nn.SpatialConvolution(16, 64, 3, 3, stride, stride, padding, padding),
        np.zeros((1, 16, 8, 8)),
        tmp_path / "m",
    )
    assert bl.Predictor.load(tmp_path / "m")._runner.workspace_size() < 1e6


def test_elementwise_steps_run_in_place():
    runner = compiled(chain(*(nn.Tanh() for _ in range(6))), 1024)._runner
    assert runner.workspace_size() <= max(runner.row_counts()) * 4096 + 64


def test_images_stay_channels_last_between_convolutions():
    from bigdl_lite._plan import passes, record, trace

    model, constants = (
        chain(conv(16, 32), nn.Tanh(), nn.SpatialMaxPooling(2, 2, 2, 2), conv(32, 16)),
        trace.Constants(),
    )
    plan = passes.improve(record.record(model, bl.Tensor(2, 16, 6, 6), constants), constants)
    assert [step.outputs[0].strides[1] for step in plan.steps] == [1, 1, 1, 9]


def test_nan_passes_a_fused_relu_and_stays_in_its_row():
    predictor, x = compiled(chain(conv(16, 16), nn.ReLU()), 16, 9, 9), normal(2, 16, 9, 9)
    x[0, 0, 4, 4] = np.nan
    y = predictor.predict(x)
    assert np.isnan(y[0, :, 3:6, 3:6]).all() and np.isfinite(y[1]).all()


@st.composite
def networks(draw, planes, depth=0, keeps_size=False):
    """A model, and how many planes it gives."""
    layers = []
    for _ in range(draw(st.integers(1, 3 if depth else 6))):
        kind = draw(
            st.sampled_from(
                ["conv", "conv", "depthwise", "plain", "plain", "pool", "sum", "join"][
                    : 6 if depth > 1 else 8
                ]
            )
        )
        kernel, stride = (
            draw(st.sampled_from([1, 3, 3, 5])),
            1 if keeps_size else draw(st.sampled_from([1, 1, 2])),
        )
        if kind == "conv":
            layers.append(
                conv(planes, planes := draw(st.sampled_from([4, 13, 16, 21, 40, 70])), kernel, stride)
            )
        elif kind == "depthwise":
            layers.append(conv(planes, planes, kernel, stride, planes))
        elif kind == "pool":
            pooling = draw(st.sampled_from([nn.SpatialMaxPooling, nn.SpatialAveragePooling]))
            layers.append(pooling(kernel, kernel, stride, stride, kernel // 2, kernel // 2))
        elif kind == "plain":
            plain = [
                nn.ReLU(),
                batch_norm(planes),
                nn.Tanh(),
                nn.Dropout(),
                nn.SpatialCrossMapLRN(3),
                nn.Reverse(2),
            ]
            layers.append(plain[draw(st.integers(0, len(plain) - 1))])
        elif kind == "sum":
            body, width = draw(networks(planes, depth + 1, True))
            layers.append(residual(body, conv(width, planes, kernel)))
        else:
            parts = [draw(networks(planes, depth + 1, True)) for _ in range(2)]
            layers.append(branches(nn.Concat(2), *(part for part, _ in parts)))
            planes = sum(width for _, width in parts)
    return chain(*layers), planes


@settings(max_examples=50)
@given(networks(17), st.integers(1, 14), st.integers(1, 14))
def test_random_networks(isa, use_threads, network, height, width):
    predictor, x = compiled(network[0], 17, height, width), normal(3, 17, height, width)
    results = []
    for threads in 1, 3:
        use_threads(threads)
        results.append(predictor.predict(x))
    np.testing.assert_array_equal(*results)
