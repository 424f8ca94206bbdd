"""The Keras-style layers, against what BigDL 0.13.0 and 2.3.0 answered to tools/bigdl/record_keras.py."""

import functools
import importlib
import json
import re

import numpy as np
import pytest
from bigdl._lite.keras import layers_0x, layers_2x
from bigdl._lite.wrapping import unwrap
from bigdl.dllib.keras.layers import BatchNormalization, Sequential, WordEmbedding, prepare_embedding
from catalog.keras_layers import CASES
from keras_port import SIGNATURES, Port, numbers
from numpy.testing import assert_allclose, assert_array_equal
from record_keras import differences, fixture

import bigdl_lite as bl

port = functools.cache(Port)


@functools.cache
def recorded(version):
    return json.loads(fixture(version).read_text())


def built(case):
    return port("2.3.0").built(case)


def output_of(case, weights=None, x=None):
    model, batch = built(case)
    if weights:
        model.set_weights(weights)
    return model.forward(batch if x is None else x)


def same_outputs(ours, expected):
    for pair in zip(*(each if isinstance(each, list) else [each] for each in (ours, expected)), strict=True):
        assert_allclose(*pair, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(("version", "case"), [(each, case) for each in CASES for case in CASES[each]])
def test_shapes_seeded_weights_outputs_and_gradients_are_bigdls(version, case):
    ours = port(version).answer(case)
    assert "error" not in ours
    assert not differences(version, case, recorded(version)[case], ours)


@pytest.mark.parametrize(("version", "layers"), [("0.13.0", layers_0x), ("2.3.0", layers_2x)])
def test_every_layer_has_bigdls_signature_and_a_case(version, layers):
    theirs, ours = recorded(version)[SIGNATURES], port(version)
    names = {name for name in dir(layers) if name[0].isupper()}
    assert {name: ours.signature(name) for name in names} == {name: theirs[name] for name in names}
    assert set(theirs) - names <= {"BERT", "KerasNet", "TransformerLayer"}
    used = {getattr(layers, name) for name in names if re.search(rf"\b{name}\(", " ".join(CASES[version]))}
    assert {getattr(layers, name) for name in names} - used <= {WordEmbedding}


def test_bigdl_2_has_its_own_classes_in_its_submodules(capsys):
    kinds = {"core": "Dense", "convolutional": "Conv2D", "embeddings": "WordEmbedding", "torch": "Select"}
    for module, name in kinds.items():
        submodule = importlib.import_module(f"bigdl.dllib.keras.layers.{module}")
        assert getattr(submodule, name) is getattr(layers_2x, name)
    layers_0x.Conv2D(1, 1, 1), layers_2x.Conv2D(1, 1, 1), layers_2x.Exp()
    announced = re.findall(r"create(\w+)", capsys.readouterr().out)
    assert announced == ["KerasConvolution2D", "ZooKerasConvolution2D", "ZooKerasExp"]


# Options that BigDL refuses.
CHANNELS_LAST = [
    "Conv3D(2, 1, 2, 3, subsample=(2, 1, 1), border_mode='same', $, input_shape=(2, 3, 4, 5))",
    "AtrousConv2D(2, 2, 3, atrous_rate=(2, 1), border_mode='same', $, input_shape=(2, 4, 5))",
    "Deconv2D(3, 2, 3, None, subsample=(2, 1), $, input_shape=(2, 4, 5))",
    "MaxPooling3D((1, 2, 3), $, input_shape=(2, 3, 4, 6))",
    "AveragePooling3D((1, 2, 3), $, input_shape=(2, 3, 4, 6))",
    "GlobalMaxPooling3D($, input_shape=(2, 3, 4, 5))",
    "UpSampling3D((1, 2, 3), $, input_shape=(2, 3, 4, 5))",
    "ConvLSTM2D(3, 2, 2, $, input_shape=(6, 2, 4, 5))",
]
ONLY_OURS = [
    "Bidirectional(LSTM(2, 'linear', input_shape=(4, 3)))",
    "BatchNormalization(axis=2, input_shape=(2, 3, 4))",
    "BatchNormalization(axis=-1, input_shape=(2, 3))",
    "LocallyConnected1D(2, 3, border_mode='same', input_shape=(4, 3))",
    "Dense(3, activation='log_softmax', input_shape=(2, 4))",
    "TimeDistributed(GRU(2), input_shape=(2, 4, 3))",
    "ShareConv2D(3, 2, 3, pad_h=1, dim_ordering='tf', bias=False, input_shape=(2, 4, 5))",
    "Merge(mode='concat', input_shape=[[2], [3]])",
    "on(sparse, SparseDense(3, activation='tanh', input_shape=(6,)))",
    *(re.sub(r"\$", "dim_ordering='tf'", case) for case in CHANNELS_LAST),
]


@pytest.mark.filterwarnings("ignore:View.*BigDL will ignore it")  # within Maxout
@pytest.mark.parametrize("case", CASES["2.3.0"] + ONLY_OURS)
def test_a_model_gives_its_inferred_shape_also_when_loaded_or_compiled(case, tmp_path):
    model, x = built(case)
    model.forward(x)  # which moves running statistics
    model.saveModel(tmp_path / "model")
    module, x = model.value.training(False), unwrap(x)
    outputs = []
    for each in module, bl.load(tmp_path / "model").training(False):
        bl.manual_seed(1)
        outputs.append(each.forward(x))
    same_outputs(*outputs)
    shapes, y = (
        each if isinstance(each, list) else [each] for each in (model.get_output_shape(), outputs[0])
    )
    assert [tuple(size or 3 for size in shape) for shape in shapes] == [each.shape for each in y]
    if re.search(r"GetShape|GaussianSampler|ExpandDim\(0|Narrow\(0", case) is None:
        same_outputs(bl.compile(module, x).predict(x), outputs[0])


@pytest.mark.parametrize("case", CHANNELS_LAST)
def test_channels_last_is_channels_first_rearranged(case):
    first, x = built(case.replace("$", "dim_ordering='th'"))
    last = np.moveaxis(x, 2 if "LSTM" in case else 1, -1)
    case = re.sub(r"\$.*", f"dim_ordering='tf', input_shape={last.shape[1:]})", case)
    same_outputs(output_of(case, first.get_weights(), last), np.moveaxis(first.forward(x), 1, -1))


@pytest.mark.parametrize(("steps", "stride"), [(8, 1), (8, 2), (7, 2), (8, 5)])
def test_same_padding_of_an_atrous_kernel_is_that_of_one_with_gaps(steps, stride):
    options = f"border_mode='same', subsample_length={stride}, input_shape=({steps}, 1)"
    with_gaps = output_of(f"Conv1D(1, 4, {options})", [np.array([2, 0, 0, 3]), np.ones(1)])
    atrous = output_of(f"AtrousConv1D(1, 2, atrous_rate=3, {options})", [np.array([2, 3]), np.ones(1)])
    same_outputs(atrous, with_gaps)


@pytest.mark.parametrize(("shape", "axis"), [((2, 4), 1), ((2, 4), -1), ((2, 4, 5), 2), ((2, 1, 4, 5), 3)])
def test_batch_normalization_takes_any_axis(shape, axis):
    layer, x = BatchNormalization(0.01, axis=axis, momentum=0.25, input_shape=shape), numbers((3, *shape))
    others = tuple(np.delete(np.arange(x.ndim), axis))
    mean, variance = x.mean(others, keepdims=True), x.var(others, keepdims=True)
    same_outputs(layer.forward(x), (x - mean) / np.sqrt(variance + 0.01))
    same_outputs(layer.get_running_mean(), mean.ravel() / 4)
    layer.set_running_mean(np.ones(mean.size)).set_running_std(np.full(mean.size, 3.99))
    same_outputs(layer.get_running_std(), np.full(mean.size, 3.99))
    same_outputs(layer.training(False).forward(x), (x - 1) / 2)


def test_bidirectional_without_sequences_merges_each_directions_last_output():
    model, x = built("Bidirectional(GRU(2, return_sequences=True), input_shape=(4, 3))")
    model.set_weights([numbers(each.shape, seed) for seed, each in enumerate(model.get_weights())])
    steps = model.forward(x)
    last = output_of("Bidirectional(GRU(2, input_shape=(4, 3)))", model.get_weights())
    same_outputs(last, np.hstack([steps[:, -1, :2], steps[:, 0, 2:]]))


def test_options_that_bigdl_passes_over_are_heeded():
    pooling = "AveragePooling2D(pads=[1, 1], count_include_pad=True, input_shape=(1, 2, 2))"
    same_outputs(output_of(pooling), numbers((3, 1, 2, 2)) / 4)
    weights = built("SeparableConv2D(2, 2, 2, 'one', input_shape=(2, 3, 3))")[0].get_weights()
    assert [set(each.flat) for each in weights] == [{1}, {1}, {0}]
    scores = np.exp(-numbers((3, 2, 4)))
    same_outputs(
        output_of("Activation('softmin', input_shape=(2, 4))"), scores / scores.sum(2, keepdims=True)
    )


@pytest.mark.parametrize(
    "layer",
    [
        "Conv1D(2, 2)",
        "LSTM(2)",
        "Bidirectional(GRU(2))",
        "TimeDistributed(Dense(2))",
        "Highway()",
        "Embedding(2, 3)",
    ],
)
def test_a_layer_at_two_shapes_has_one_set_of_weights(layer):
    shapes = {"H": "(3,), (3,)", "E": "(3,), (4,)"}.get(layer[0], "(3, 2), (4, 2)")
    model = built(f"graph(lambda a, b, layer={layer}: [layer(a), layer(b)], {shapes})")[0]
    x = [np.ones((1, *shape[1:])) for shape in model.get_input_shape()]
    before = model.forward(x)
    first = next(each.value for each in model.layers if each.is_with_weights())
    first.set_weights([each + 0.5 for each in first.get_weights()])
    assert not any(np.allclose(*pair) for pair in zip(before, model.forward(x), strict=True))


@pytest.mark.parametrize(
    ("layer", "shape", "message"),
    [
        ("Activation('swish')", (2,), "activation must be one of .*relu6.* not 'swish'"),
        ("LSTM(2, inner_activation='hard')", (2, 3), "not 'hard'"),
        ("Dense(2, 'he_normal')", (2,), "init must be one of glorot_uniform, .* not 'he_normal'"),
        ("Dense(2, 'uniform', 'relu')", (2,), "limits must be two numbers, not 'relu'"),
        ("Dense(2)", [(2,), (2,)], "expected one input, not 2"),
        ("Dense(2, W_regularizer='l2')", (2,), "must be a regulariser"),
        ("SeparableConv2D(1, 1, 1, 'he')", (1, 2, 2), "not 'he'"),
        ("Conv2D(1, 1, 1, border_mode='full')", (1, 2, 2), "border_mode must be one of valid, same"),
        ("Conv2D(1, 1, 1, dim_ordering='NHWC')", (1, 2, 2), "dim_ordering must be one of th, tf"),
        ("Conv2D(1, 1, 1, subsample=2)", (1, 2, 2), "subsample must be a list of integers, not 2"),
        ("Conv2D(1, 3, 1)", (1, 2, 2), "a window of size 3"),
        ("Conv1D(1, 1)", (1, 2, 2), r"expected samples of \(steps, channels\)"),
        ("Deconv2D(1, 1, 1, None, border_mode='same')", (1, 2, 2), "must be 'valid'"),
        ("AtrousConv1D(1, 1, bias=False)", (2, 2), "always has a bias"),
        ("MaxPooling3D()", (2, 2, 2), r"\(channels, depth, rows, columns\)"),
        ("MaxPooling3D(border_mode='same')", (2, 2, 2, 2), "must be 'valid'"),
        ("ConvLSTM2D(1, 1, 2)", (2, 2, 2, 2), r"the kernel must be the same along each axis, not \(1, 2\)"),
        ("Cropping1D((1, 1))", (2, 3), "leaves nothing"),
        ("Cropping2D((1, 1))", (2, 3, 3), "each of cropping must be a list"),
        ("ZeroPadding2D((1, 2, 3))", (2, 3, 3), "2 or 4 integers"),
        ("Reshape((4, -1))", (2, 3), r"6 elements don't make the shape \(4, -1\)"),
        ("Permute((0, 1))", (2, 3), "each of 1 to 2 once"),
        ("Select(0, 1)", (2, 3), "dim must be from 1 to 2"),
        ("Select(1, 2)", (2, 3), "index must be from 0 to 1"),
        ("Narrow(2, 1, 3)", (2, 3), "don't fit a size of 3"),
        ("Squeeze(1)", (2, 1), "a size other than 1"),
        ("BatchNormalization(mode=2)", (2,), "mode must be 0"),
        ("BatchNormalization(dim_ordering='tf')", (2, 3, 4), "axis must be -1"),
        ("Embedding(3, 2, weights=numbers((2, 3)))", (2,), r"the shape \(3, 2\), not \(2, 3\)"),
        ("CAdd((4,))", (3,), "4"),
        ("Merge(mode='add')", [(2,), (2,)], "one of .*concat.* not 'add'"),
        ("Merge()", (2,), "two inputs or more"),
        ("Merge()", [(2, 1), (2, 3)], "shapes that are the same"),
        ("Merge(mode='concat')", [(1, 2), (2, 3)], "the same but for concat_axis"),
        ("Merge(mode='sub')", [(2,)] * 3, "two inputs, not 3"),
        ("Merge(mode='dot')", [(2, 3)] * 2, r"samples of \(features\)"),
        ("Merge([Dense(2), nn.Tanh()])", [(2,)] * 2, "must be a Keras-style layer"),
        ("TimeDistributed(Conv2D(1, 1, 1))", (2, 3), r"Convolution2D\[\w+\] cannot take samples of \(3,\)"),
        ("Bidirectional(Dense(2))", (2, 3), "must be a recurrent one"),
        ("Bidirectional(GRU(2), 'max')", (2, 3), "merge_mode must be one of ave, concat, mul, sum"),
        ("KerasLayerWrapper(Dense(2))", (2,), "must be a Torch-style layer"),
        ("GaussianSampler()", [(2,), (3,)], "two inputs of one shape"),
    ],
)
def test_what_does_not_fit_is_named_when_it_is_added(layer, shape, message):
    model = Sequential().add(layers_2x.InputLayer(shape))
    with pytest.raises(
        ValueError, match=rf"^\w+\[\w+\] cannot take samples of {re.escape(str(shape))}: .*{message}"
    ):
        model.add(eval(layer, dict(port("2.3.0").names)))
    assert len(model.layers) == 1


GLOVE = "the 0.5 -1\n, 3 4\ncafé\xa0noir 1e-1 2\n"


def glove(folder, text=GLOVE, encoding="utf-8"):
    (path := folder / "vectors.txt").write_bytes(text.encode(encoding))
    return str(path)


@pytest.mark.parametrize(
    "text",
    [GLOVE, "\ufeff" + GLOVE, GLOVE.replace("\n", " \r\n\r\n"), "\n" + GLOVE.replace(" ", "\t").strip()],
)
def test_word_vectors_are_read_however_they_were_saved(text, tmp_path):
    path = glove(tmp_path, text)
    assert WordEmbedding.get_word_index(path) == {"the": 1, ",": 2, "café\xa0noir": 3}
    assert_array_equal(prepare_embedding(path), np.float32([[0, 0], [0.5, -1], [3, 4], [0.1, 2]]))


@pytest.mark.parametrize(
    ("text", "encoding", "message"),
    [
        ("a 1 2\n\nb 3\n", "utf-8", "line 3: expected a word and 2 numbers between spaces, not 1"),
        ("a,1,2\n", "utf-8", "line 1: expected a word and its numbers"),
        ("a 1 2\nb 0,5 1\n", "utf-8", "line 2: .*0,5"),
        ("a 1 2\nb nan 1\n", "utf-8", "line 2: a number is not finite"),
        (GLOVE, "latin-1", "line 3: it is not UTF-8"),
        (GLOVE, "utf-16", "line 1: it is not UTF-8"),
        ("\n", "utf-8", "holds no word vectors"),
    ],
)
def test_a_bad_line_of_word_vectors_is_named(text, encoding, message, tmp_path):
    with pytest.raises(ValueError, match=f"vectors.txt.*{message}"):
        WordEmbedding(glove(tmp_path, text, encoding), input_length=2)


def test_a_word_index_arranges_the_vectors(tmp_path):
    path, index = glove(tmp_path), {",": 1, "unknown": 3}
    assert_array_equal(prepare_embedding(path, index), [[0, 0], [3, 4], [0, 0], [0, 0]])
    matrix = prepare_embedding(path, index, randomize_unknown=True, normalize=True)
    same_outputs(matrix[:2], np.array([[0, 0], [0.6, 0.8]]))
    same_outputs(np.linalg.norm(matrix[2:], axis=1), np.ones(2))
    with pytest.raises(ValueError, match=r"word_index\['the'\] must be at least 1"):
        prepare_embedding(path, {"the": 0})


@pytest.mark.parametrize("trainable", [False, True])
def test_word_embedding_looks_up_trains_if_asked_and_needs_no_file_later(trainable, tmp_path):
    model = Sequential().add(WordEmbedding(glove(tmp_path), {"the": 2, ",": 1}, trainable, input_length=3))
    x, expected = np.float32([[2, 0, 1]]), np.float32([[[0.5, -1], [0, 0], [3, 4]]])
    same_outputs(model.forward(x), expected)
    model.backward(x, np.ones((1, 3, 2)))
    model.update_parameters(1.0)
    model.saveModel(tmp_path / "model")
    (tmp_path / "vectors.txt").unlink()
    same_outputs(bl.compile(bl.load(tmp_path / "model"), x).predict(x), expected - trainable)
