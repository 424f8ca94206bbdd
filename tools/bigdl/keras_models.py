"""What keras_files.py runs within the real BigDL, on Python 3.7 and in the current folder.

    keras_models.py write [NAME ...]   saves a small model for each layer as NAME.model, and runs it
    keras_models.py run                loads each NAME.model, and runs it on the input in NAME.json

The answers go to NAME.json, or else the reason to NAME.refused.
"""

from __future__ import annotations

import contextlib
import importlib
import importlib.util
import json
import sys
from functools import partial
from pathlib import Path
from typing import Any, Callable, Iterator, Tuple  # noqa: UP035

import numpy as np
from py4j.protocol import Py4JJavaError

Case = Tuple[str, Callable[[], Any]]  # noqa: UP006
ROWS = 2

IS_ZOO = importlib.util.find_spec("zoo") is not None
IS_2X = not IS_ZOO and importlib.util.find_spec("bigdl.dllib") is not None
HAS_AUTOGRAD = IS_ZOO or IS_2X
ROOT = "bigdl.dllib" if IS_2X else "bigdl"
KERAS = "zoo.pipeline.api.keras" if IS_ZOO else "bigdl.dllib.keras" if IS_2X else "bigdl.nn.keras"
common: Any = importlib.import_module(f"{ROOT}.utils.common" if IS_2X else "bigdl.util.common")
nn: Any = importlib.import_module(f"{ROOT}.nn.layer")
K: Any = importlib.import_module(f"{KERAS}.layers" if HAS_AUTOGRAD else f"{KERAS}.layer")
M: Any = importlib.import_module(f"{KERAS}.models" if HAS_AUTOGRAD else f"{KERAS}.topology")
A: Any = HAS_AUTOGRAD and importlib.import_module(f"{KERAS}.autograd".replace("api.keras", "api"))

VECTOR, STEPS, IMAGE, VOLUME = (3,), (4, 3), (2, 4, 5), (2, 3, 2, 3)
TF, SAME = {"dim_ordering": "tf"}, {"border_mode": "same"}
ORDERS: dict[str, dict[str, Any]] = {"": {}, "-tf": TF}
BORDERS: dict[str, dict[str, Any]] = {"": {}, "-same": SAME}
BOTH = {**ORDERS, **BORDERS, "-tf-same": {**TF, **SAME}}
DIRECTIONS = {"": {}, "-all": {"return_sequences": True, "go_backwards": True}}
ACTIVATIONS = "tanh sigmoid hard_sigmoid relu softmax softplus softsign"

# Classes, a sample's shape, arguments, and perhaps variants by their suffix.
LAYERS: list[tuple[Any, ...]] = [
    ("Dense", VECTOR, [2], {"": {}, "-fused": {"activation": "softmax", "bias": False}}),
    ("Dense", STEPS, [2], {"-steps": {"activation": "relu"}}),
    ("MaxoutDense RepeatVector", VECTOR, [2]),
    ("Highway", VECTOR, [], {"": {}, "-tanh": {"activation": "tanh"}}),
    ("Embedding", VECTOR, [5, 2]),
    ("BatchNormalization", IMAGE, [], {"": {}, "-tf": {"axis": -1, **TF}}),
    ("Flatten Masking SReLU ELU LeakyReLU ThresholdedReLU InputLayer SpatialDropout1D", STEPS, []),
    ("Dropout GaussianDropout GaussianNoise", VECTOR, [0.5]),
    ("SReLU", IMAGE, [], {"-shared": {"shared_axes": [1, 2]}}),
    ("Reshape", STEPS, [(2, -1)]),
    ("Permute", IMAGE, [(3, 1, 2)]),
    ("Activation", STEPS, [], {f"-{name}": {"activation": name} for name in ACTIVATIONS.split()}),
    ("Activation", IMAGE, ["softmax"], {"-image": {}}),
    ("Convolution1D", STEPS, [2, 2], {**BORDERS, "-strided": {"subsample_length": 2, "activation": "tanh"}}),
    ("AtrousConvolution1D", STEPS, [2, 2], {"": {"atrous_rate": 2}}),
    ("LocallyConnected1D", STEPS, [2, 2]),
    ("Convolution2D SeparableConvolution2D LocallyConnected2D", (2, 3, 3), [2, 2, 2], BOTH),
    ("Convolution2D", IMAGE, [2, 3, 2], {"-strided": {"subsample": (2, 2), **SAME}}),
    ("SeparableConvolution2D", IMAGE, [2, 2, 2], {"-deep": {"depth_multiplier": 2, "bias": False}}),
    ("AtrousConvolution2D", IMAGE, [2, 2, 2], {"": {"atrous_rate": (2, 1)}}),
    ("Deconvolution2D", (2, 2, 2), [2, 2, 2, (None, 2, 4, 3)], {"": {"subsample": (2, 1)}}),
    ("Convolution3D", VOLUME, [2, 2, 2, 2], BORDERS),
    ("Cropping1D UpSampling1D ZeroPadding1D GlobalMaxPooling1D GlobalAveragePooling1D", STEPS, []),
    ("Cropping2D", IMAGE, [((1, 0), (1, 2))], ORDERS),
    ("Cropping3D", VOLUME, [((1, 0), (0, 1), (1, 0))], ORDERS),
    ("UpSampling2D ZeroPadding2D SpatialDropout2D", (2, 2, 3), [], ORDERS),
    ("GlobalMaxPooling2D GlobalAveragePooling2D", IMAGE, [], ORDERS),
    ("ZeroPadding3D SpatialDropout3D", (2, 1, 2, 1), [], ORDERS),
    ("UpSampling3D", (2, 1, 2, 1), []),
    ("MaxPooling3D AveragePooling3D GlobalMaxPooling3D GlobalAveragePooling3D", VOLUME, []),
    ("MaxPooling1D AveragePooling1D", (5, 2), [], BORDERS),
    ("MaxPooling2D AveragePooling2D", (3, 4, 5), [], BOTH),
    ("SimpleRNN LSTM GRU", STEPS, [2], DIRECTIONS),
    (
        "ConvLSTM2D",
        (2, 2, 3, 3),
        [2, 2, 2],
        {f"-same{key}": {**SAME, **each} for key, each in DIRECTIONS.items()},
    ),
]
LATER_LAYERS: list[tuple[Any, ...]] = [
    ("ConvLSTM2D", (2, 1, 5, 5), [2, 2, 2], {"": {}, "-strided": {"subsample": (2, 2), **SAME}}),
    (
        "ConvLSTM3D",
        (2, 1, 3, 3, 3),
        [2, 2],
        {**BORDERS, "-strided": {"subsample": (2, 2, 2), **DIRECTIONS["-all"]}},
    ),
    ("Activation", STEPS, [], {f"-{name}": {"activation": name} for name in ("relu6", "linear")}),
    ("Embedding", VECTOR, [5, 2], {"-fixed": {"trainable": False}, "-masked": {"mask_zero": True}}),
    ("BatchNormalization", VECTOR, [], {"-vector": {}}),
    ("Convolution2D", IMAGE, [2, 2, 2], {"-padded": {"pads": [1, 0]}}),
    ("GetShape Exp Identity Log Mul Sqrt Square HardShrink HardTanh Negative RReLU SoftShrink", STEPS, []),
    ("PReLU BinaryThreshold Threshold WithinChannelLRN2D", IMAGE, []),
    ("AddConstant MulConstant Power", VECTOR, [2.0]),
    ("CAdd CMul Scale", STEPS, [(1, 1, 3)]),
    ("Max", STEPS, [1], {"": {}, "-index": {"return_value": False}}),
    ("ExpandDim", STEPS, [1]),
    ("Select Narrow", STEPS, [1, 2]),
    ("Squeeze", (1, 3, 1), [], {"": {}, "-one": {"dim": 1}}),
    ("LRN2D", IMAGE, [0.5], ORDERS),
    ("ResizeBilinear", IMAGE, [3, 2], ORDERS),
    ("ShareConvolution2D", IMAGE, [2, 2, 2]),
]
INPUT_SHAPES: dict[str, Any] = {  # of the models that don't tell
    "classifier-split": [(None, 6, 3), (None, 2)],
    "NeuralCF": (None, 2),
    "AnomalyDetector": (None, *STEPS),
    "SessionRecommender": (None, 3),
    "TextClassifier": (None, 6),
    "KNRM": (None, 5),
}
# By the start of a name.
FROM_ZERO = ("Embedding", "WordEmbedding", "TransformerLayer", "BERT", "Text", "KNRM")
FROM_ONE = ("NeuralCF", "Session", "SparseEmbedding")
POSITIVE = ("Log", "Sqrt", "autograd-positive")
RANDOM = ("Dropout", "Gaussian", "SpatialDropout", "RReLU", "classifier", "Text")


def chain(*layers: Any) -> Any:
    model = M.Sequential()
    for layer in layers:
        model.add(layer)
    return model


def graph(function: Callable[..., Any], *shapes: tuple[int, ...]) -> Any:
    inputs = [K.Input(shape=shape) for shape in shapes]
    return M.Model(inputs, function(*inputs))


def single_layers() -> Iterator[Case]:
    def model(kind: str, shape: Any, arguments: list[Any], options: dict[str, Any]) -> Any:
        return chain(getattr(K, kind)(*arguments, input_shape=shape, **options))

    for kinds, shape, arguments, *variants in LAYERS + LATER_LAYERS * HAS_AUTOGRAD:
        for kind in kinds.split():
            for suffix, options in (variants[0] if variants else {"": {}}).items():
                yield kind + suffix, partial(model, kind, shape, arguments, options)


def classifier() -> Any:
    """Of sequences that end in padding, beside further features."""
    steps = chain(K.Masking(0.0, input_shape=(6, 3)), K.GRU(4, activation="tanh"), K.Dropout(0.2))
    merged = K.Merge(layers=[steps, chain(K.Dropout(0.2, input_shape=(2,)))], mode="concat")
    return chain(merged, K.Dense(5, activation="relu"), K.Dense(3, activation="softmax"))


def nested() -> Any:
    def ends(a: Any, b: Any) -> Any:
        left = chain(K.Dense(2, input_shape=VECTOR, name="inner"), K.Activation("tanh")).set_name("tower")(a)
        right = graph(lambda x: K.Dense(2, activation="sigmoid")(K.Flatten()(x)), STEPS).set_name("part")(b)
        return [K.merge([left, right], "mul", name="both"), K.Dense(1, name="side")(right)]

    return graph(ends, VECTOR, STEPS)


def compositions() -> Iterator[Case]:
    def merged(mode: str) -> Any:
        return graph(lambda a, b: K.merge([K.Dense(3)(a), K.Dense(3)(b)], mode), VECTOR, VECTOR)

    def both_ways(mode: str) -> Any:
        return chain(K.Bidirectional(K.LSTM(2, return_sequences=True), mode, input_shape=STEPS))

    for mode in ("sum", "mul", "concat", "ave", "cos", "dot", "max") + ("min", "sub", "div") * HAS_AUTOGRAD:
        yield f"Merge-{mode}", partial(merged, mode)
    for mode in ("concat", "sum", "mul", "ave"):
        yield f"Bidirectional-{mode}", partial(both_ways, mode)
    yield (
        "TimeDistributed",
        lambda: chain(K.TimeDistributed(K.Dense(2, activation="tanh"), input_shape=STEPS)),
    )
    yield "classifier-split", classifier
    yield "nested-split", nested


def parameter(*shape: int, **options: Any) -> Any:
    return A.Parameter(shape, **options)


EXPRESSIONS: dict[str, tuple[Any, ...]] = {
    "arithmetic": (lambda a, b: (a + b) * (a - b) / (A.square(b) + 1.0) - (2.0 - a) * 3.0, STEPS, STEPS),
    "broadcast": (lambda a, b: (a + b) * b - a / (A.abs(b) + 1.0), STEPS, (4, 1)),
    "functions": (
        lambda a: A.softsign(A.exp(-a)) + A.softplus(A.clip(a, -0.5, 0.5)) + A.maximum(a, 0.1),
        VECTOR,
    ),
    "positive": (lambda a, b: A.log(a) + A.sqrt(b) + A.pow(A.maximum(a, b), 1.5), VECTOR, VECTOR),
    "erf": (lambda a: A.erf(a * 2.0), STEPS),
    "reductions": (lambda a: A.mean(a, 1) + A.sum(A.sum(a, 2, keepDims=True) * a, 1), STEPS),
    "normalize": (lambda a: A.l2_normalize(a, 2), STEPS),
    "stack": (
        lambda a, b: A.stack([a.slice(1, 1, 2), A.expand_dims(b, 1).slice(2, 0, 2).squeeze(1)]),
        VECTOR,
        VECTOR,
    ),
    "select": (lambda a: A.contiguous(a.index_select(1, -1)), STEPS),
    "dot": (lambda a, b: A.batch_dot(a, b, [1, 1], normalize=True), VECTOR, VECTOR),
    "mm": (lambda a, b: A.mm(A.mm(a, b, [2, 2]), a, [1, 1]), STEPS, (2, 3)),
    "mm-4d": (lambda a, b: A.mm(a, b), (2, 2, 3), (2, 3, 2)),
    "parameter": (lambda a: A.mm(a, parameter(3, 2), [1, 0]) * parameter(2) + parameter(1, 2), VECTOR),
    "parameter-first": (lambda a: parameter(4, 3) + parameter(1, 4, 3) * a, STEPS),
    "parameter-mm": (lambda a: A.mm(a, parameter(3, 3), [2, 1]), (3, 3)),
    "parameter-fixed": (lambda a: a * parameter(3, trainable=False) + parameter(3), VECTOR),
    "constant": (lambda a: a * A.Constant(np.array([[1.0, -2.0, 0.5]])) + 1.0, VECTOR),
    "constant-erased": (lambda a: a + A.Constant(np.ones((1, 3))), VECTOR),
}


def scala_object(name: str) -> Any:
    return getattr(getattr(common._get_gateway().jvm, name + "$"), "MODULE$")


def from_scala(kind: str, *arguments: Any) -> Any:
    """A layer that the Python API lacks. A list stands for an array of integers."""
    gateway = common._get_gateway()

    def as_array(values: list[int]) -> Any:
        array = gateway.new_array(gateway.jvm.int, len(values))
        for place, value in enumerate(values):
            array[place] = value
        return array

    numeric = scala_object(f"com.intel.analytics.{ROOT}.tensor.TensorNumericMath$TensorNumeric$NumericFloat")
    types = scala_object("scala.reflect.ClassTag").Float(), numeric
    given = [as_array(each) if isinstance(each, list) else each for each in arguments]
    return K.ZooKerasLayer(scala_object(f"com.intel.analytics.{KERAS}.layers.{kind}").apply(*given, *types))


def glove() -> str:
    path = Path("glove.6B.50d.txt").absolute()
    path.write_text("".join(f"w{i} {' '.join(str(i * j % 7 - 3) for j in range(50))}\n" for i in (1, 2)))
    return str(path)


def torch_graph() -> Any:
    start = nn.Input()
    return nn.Model(start, nn.Tanh()(nn.Linear(3, 2).set_name("fc")(start)))


def later_compositions() -> Iterator[Case]:
    words, mask = [(3,)] * 3, (1, 1, 3)
    sizes = {
        "vocab": 5,
        "hidden_size": 4,
        "n_block": 1,
        "n_head": 2,
        "seq_len": 3,
        "hidden_drop": 0.0,
        "attn_drop": 0.0,
    }
    for name, expression in EXPRESSIONS.items():
        yield f"autograd-{name}", partial(graph, *expression)
    yield "Lambda", lambda: chain(K.Dense(2, input_shape=VECTOR), A.Lambda(lambda x: A.square(x) + 1.0))
    yield "Lambda-pair", lambda: graph(lambda a, b: A.Lambda(lambda x, y: x * y - x)([a, b]), VECTOR, VECTOR)
    yield "Lambda-weights", lambda: graph(lambda a: K.Dense(2)(A.Lambda(K.Dense(2))(a)), VECTOR)
    yield "TimeDistributed-LSTM", lambda: chain(K.TimeDistributed(K.LSTM(2), input_shape=(2, *STEPS)))
    yield "KerasLayerWrapper", lambda: chain(K.KerasLayerWrapper(nn.Linear(3, 2), input_shape=VECTOR))
    yield "GaussianSampler", lambda: graph(lambda *pair: K.GaussianSampler()(list(pair)), VECTOR, VECTOR)
    yield "SelectTable", lambda: graph(lambda *pair: K.SelectTable(1)(list(pair)), VECTOR, STEPS)
    yield "SparseDense", lambda: chain(K.KerasLayerWrapper(nn.DenseToSparse(), VECTOR), K.SparseDense(2))
    yield (
        "SparseEmbedding",
        lambda: chain(K.KerasLayerWrapper(nn.DenseToSparse(), VECTOR), K.SparseEmbedding(3, 2)),
    )
    yield (
        "WordEmbedding",
        lambda: chain(K.WordEmbedding(glove(), input_length=3), K.GlobalMaxPooling1D(), K.Dense(1)),
    )
    yield "GraphNet", lambda: graph(lambda x: graph_net().new_graph(["fc"]).to_keras()(x), VECTOR)
    yield "LayerNorm", lambda: graph(from_scala("LayerNorm", 3, 0.01, None), STEPS)
    yield "Expand", lambda: graph(from_scala("Expand", [-1, 4, 3], None), (1, 3))
    yield "SplitTensor", lambda: graph(from_scala("SplitTensor", 1, 2, None), (5, 3))
    yield "TransformerLayer", lambda: K.TransformerLayer.init(embedding_drop=0.0, **sizes)
    yield "BERT", lambda: K.BERT.init(intermediate_size=4, **sizes)
    bert = partial(from_scala, "BERT", 5, 4, 1, 2, 3, 4, 0.0, 0.0, 0.02, True, -1)
    yield "BERT-scala", lambda: graph(lambda *x: bert()(list(x)), *words, mask)
    transformer = partial(from_scala, "TransformerLayer", 5, 3, 1, 0.0, 0.0, 2, 4, 0.0, 0.02, False, False)
    yield "TransformerLayer-scala", lambda: graph(lambda *x: transformer()(list(x)), *words[:2])


def zoo_models() -> Iterator[Case]:
    """Analytics Zoo's ready-made ones."""

    def made(package: str, kind: str, *arguments: Any) -> Any:
        return getattr(importlib.import_module(f"zoo.models.{package}"), kind)(*arguments)

    yield "NeuralCF", partial(made, "recommendation", "NeuralCF", 3, 3, 2, 2, 2, [3], True, 2)
    yield "AnomalyDetector", partial(made, "anomalydetection", "AnomalyDetector", STEPS, [2, 2], [0.0, 0.0])
    yield "SessionRecommender", partial(made, "recommendation", "SessionRecommender", 3, 2, [2, 2], 3)
    yield (
        "TextClassifier",
        lambda: made("textclassification", "TextClassifier", 2, glove(), None, 6, "cnn", 2),
    )
    yield "KNRM", lambda: made("textmatching", "KNRM", 2, 3, glove(), None, False, 3)


def graph_net() -> Any:
    torch_graph().saveModel("torch", over_write=True)
    net = importlib.import_module(KERAS.replace("keras", "net"))
    return net.Net.load_bigdl("torch")


def plain(value: Any) -> Any:
    if isinstance(value, list):
        return [plain(each) for each in value]
    return {"shape": list(value.shape), "values": [float(f"{each:.7g}") for each in value.ravel()]}


def arrays(value: Any) -> Any:
    return (
        [arrays(each) for each in value]
        if isinstance(value, list)
        else np.reshape(value["values"], value["shape"])
    )


def drawn(like: Any, rng: Any) -> Any:
    return (
        [drawn(each, rng) for each in like]
        if isinstance(like, list)
        else rng.randint(-99, 99, like.shape) / 64
    )


def samples(name: str, shape: Any, rng: Any) -> Any:
    """No two numbers are equal, and none is at a kink."""
    if isinstance(shape, list):
        return [samples(name, each, rng) for each in shape]
    steps = rng.permutation(257)[: ROWS * np.prod(shape[1:])].reshape(ROWS, *shape[1:])
    if name.startswith(FROM_ZERO + FROM_ONE):
        return steps % 2 + float(name.startswith(FROM_ONE))
    x = (steps - 128.5) / 64
    if name.startswith(("Masking", "classifier")) and x.ndim == 3:
        x[0, -2:] = 0
    return abs(x) if name.startswith(POSITIVE) else x


def evaluated(model: Any, x: Any) -> Any:
    model.value.evaluate()
    common.RNG().set_seed(1)
    return model.forward(x)


def write(name: str, model: Any) -> dict[str, Any]:
    """Save it with weights that tell the parameters apart, and then run it."""
    rng, shapes = np.random.RandomState(0), INPUT_SHAPES.get(name) or model.get_input_shape()
    x, weights = samples(name, shapes, rng), drawn(model.get_weights() or [], rng)

    def set_weights() -> None:
        if weights:
            nn.Layer.set_weights(model, weights)

    set_weights()
    if name.startswith("BatchNormalization") or name.endswith("-erased"):
        model.forward(x)
    nn.Layer.saveModel(model, f"{name}.model", f"{name}.bin" if name.endswith("-split") else None)
    if name.endswith("-erased"):
        return {}
    y = evaluated(model, x)
    found = {"input": x, "weights": weights, "output": y}
    if not name.startswith(RANDOM):
        set_weights()  # SReLU has changed its own
        model.training().zero_grad_parameters()
        found["grad_output"] = drawn(model.forward(x), rng)
        with contextlib.suppress(Py4JJavaError):
            found["grad_input"] = model.backward(x, found["grad_output"])
            tensors = model.value.parameters()._2() if weights else []
            found["gradients"] = [
                common.callBigDlFunc("float", "toJTensor", each).to_ndarray() for each in tensors
            ]
    return {key: plain(value) for key, value in found.items()}


def run(name: str) -> dict[str, Any]:
    x = arrays(json.loads(Path(f"{name}.json").read_text())["input"])
    return {"output": plain(evaluated(nn.Model.loadModel(f"{name}.model"), x))}


def answer(name: str, task: Callable[[], Any]) -> None:
    try:
        Path(f"{name}.json").write_text(json.dumps(task()))
    except Exception as error:
        Path(f"{name}.refused").write_text(" ".join(str(error).splitlines()[:2])[:300])


def main() -> None:
    if HAS_AUTOGRAD:
        importlib.import_module("zoo.common.nncontext" if IS_ZOO else f"{ROOT}.nncontext").init_nncontext()
    common.init_engine()
    if sys.argv[1] == "run":
        if IS_2X:  # which registers the readers of the Internal... layers
            scala_object("com.intel.analytics.bigdl.dllib.keras.layers.internal.InternalRecurrent")
        for path in Path().glob("*.model"):
            answer(path.stem, partial(run, path.stem))
        return
    cases = dict([*single_layers(), *compositions(), *(later_compositions() if HAS_AUTOGRAD else ())])
    cases.update(zoo_models() if IS_ZOO else ())
    for name in sys.argv[2:] or cases:
        answer(name, lambda: write(name, cases[name]()))  # noqa: B023


if __name__ == "__main__":
    main()
