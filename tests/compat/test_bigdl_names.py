"""What imports bring, where they work, and what the names that are not built say."""

import importlib
import inspect
import os
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import bigdl
import pytest

import bigdl_lite as bl

COMPAT = Path(__file__).parents[2] / "compat"
COMMON = "np sys os tempfile SparkContext SparkConf SQLContext RDD DataFrame Sample JTensor init_engine"
OPTIMIZER = f"{COMMON} create_spark_conf Pipeline Optimizer SGD MaxEpoch L2Regularizer TrainSummary"
STARS = {
    "util.common": f"{COMMON} create_spark_conf RNG to_sample_rdd",
    "optim.optimizer": OPTIMIZER,
    "models.lenet.utils": f"{OPTIMIZER} mnist normalizer get_mnist",
    "nn.layer": "np sys JTensor RDD get_spark_context L2Regularizer Model Input Linear",
    "nn.criterion": "np sys JTensor ClassNLLCriterion",
    "dataset.transformer": "Sample normalizer",
    "dataset.base": "np os sys tempfile maybe_download",
    "dllib.utils.common": f"{COMMON} invalidInputError",
    "dllib.nncontext": f"{COMMON} init_nncontext init_spark_on_local invalidInputError set_optimizer_version",
    "dllib.optim.optimizer": OPTIMIZER,
    "dllib.nn.layer": "np sys JTensor RDD Linear SoftMax",
    "dllib.feature.dataset.mnist": "read_data_sets TRAIN_MEAN",
    "nn.keras.layer": "Input Dense Conv2D LSTM merge",
    "dllib.keras.layers": f"{OPTIMIZER} Adam Sequential Model Input Dense GaussianSampler BERT Hinge merge",
    "dllib.keras.autograd": "abs mean Lambda Parameter CustomLoss",
    "dllib.feature.image": f"{COMMON} ImageResize ImageSet",
}
WITHOUT_SPARK = "import sys; sys.modules['pyspark'] = sys.modules['py4j'] = None\n"


def star(module):
    names = {}
    exec(f"from bigdl.{module} import *", names)
    return names


def python(code, *folders):
    environment = {"PYTHONPATH": os.pathsep.join(map(str, [COMPAT, COMPAT.parent, *folders])), "PATH": ""}
    return subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("module", STARS)
def test_a_star_import_brings_bigdls_names_and_none_of_ours(module):
    names = star(module).keys()
    assert set(STARS[module].split()) - names == set()
    assert names & {"nn", "optim", "Any", "Path", "annotations", "wrap", "unbuilt", "bigdl_lite"} == set()


def test_every_module_imports_and_2x_shares_the_classes():
    for module in pkgutil.walk_packages(bigdl.__path__, "bigdl."):
        importlib.import_module(module.name)
    old, new = star("nn.layer"), star("dllib.nn.layer")
    assert {name for name in old if old[name] is not new[name]} == {
        "Attention",
        "SoftMax",
        "Transformer",
        "get_activation_by_name",
    }


@pytest.mark.parametrize(
    ("old", "new", "name"),
    [
        ("common.nncontext", "nncontext", "init_nncontext"),
        ("pipeline.api.keras.layers", "keras.layers", "Dense"),
        ("pipeline.api.keras.layers.recurrent", "keras.layers", "GRU"),
        ("pipeline.api.keras.models", "keras.models", "Sequential"),
        ("pipeline.api.keras.optimizers", "keras.optimizers", "Adam"),
        ("pipeline.api.autograd", "keras.autograd", "Lambda"),
        ("pipeline.api.net", "net", "Net"),
        ("pipeline.nnframes.nn_classifier", "nnframes", "NNClassifier"),
        ("feature.common", "feature.common", "SeqToTensor"),
        ("feature.image", "feature.image", "ImageSet"),
    ],
)
def test_analytics_zoo_shares_the_classes(old, new, name):
    assert getattr(importlib.import_module(f"zoo.{old}"), name) is star(f"dllib.{new}")[name]


def test_every_class_of_ours_that_bigdl_has_is_wrapped():
    names = (
        star("nn.layer") | star("nn.criterion") | star("nn.initialization_method") | star("optim.optimizer")
    )
    ours_alone = "Cell LearningRateSchedule Module TrainingState Trigger TruncatedNormal Validation"
    ours_alone += " ValidationMethod VariableFormat check_gradients load_checkpoint"
    ours_alone += " GELU GroupNorm HardSwish SiLU"
    ours_alone += " AUC AdamWeightDecay"  # BigDL has these in its Keras style
    assert {*bl.nn.__all__, *bl.optim.__all__} - names.keys() == set(ours_alone.split())
    assert list(inspect.signature(names["Power"]).parameters) == ["power", "scale", "shift", "bigdl_type"]


@pytest.mark.parametrize(
    ("module", "use", "message"),
    [
        ("transform.vision.image", "Resize(2, 2)", "Resize is not built"),
        ("transform.vision.image", "ImageFrame.read('x')", "ImageFrame is not built"),
        ("dllib.feature.image", "ImageSet.read('x')", "ImageSet is not built"),
        ("keras.backend", "with_bigdl_backend(None)", "with_bigdl_backend is not built"),
        ("nn.layer", "RoiPooling(1, 1, 1.0)", "RoiPooling is not built"),
        ("nn.layer", "Model.load_caffe_model('a', 'b')", "load_caffe_model is not built"),
        ("nn.layer", "Tanh().quantize()", "quantize is not built"),
        ("nn.layer", "Layer(None, 'float', 3)", "stands for a Scala class"),
        ("util.common", "callBigDlFunc('float', 'x')", "JVM"),
        ("dllib.nncontext", "init_nncontext(cluster_mode='yarn-client')", "spark-submit"),
    ],
)
def test_what_is_not_built_says_so(module, use, message):
    with pytest.raises(NotImplementedError, match=message):
        eval(use, star(module))


def test_a_result_has_its_class_whichever_module_was_imported():
    script = """
from bigdl.util.common import JavaValue
from bigdl_lite import _engine, nn
from bigdl._lite.keras.base import mark
for ours in nn.Linear(2, 2), mark(nn.Sequential(), _engine.OLD_KERAS_MODEL, None, (2,)):
    kind = type(JavaValue.of(ours))
    print(kind.__module__, kind.__name__)
"""
    assert python(WITHOUT_SPARK + script).stdout.splitlines() == [
        "bigdl.nn.layer Linear",
        "bigdl.nn.keras.topology Sequential",
    ]


def test_a_script_on_arrays_needs_no_spark_and_no_java():
    script = """
from bigdl.models.lenet.lenet5 import *
from bigdl.dllib.nncontext import *
redire_spark_logs(); show_bigdl_info_logs(); init_engine()
X, Y = np.random.default_rng(0).random((8, 28, 28)), np.arange(8, dtype=np.int) % 2 + 1
model = Optimizer.create(build_model(2), (X, Y), ClassNLLCriterion(), MaxEpoch(60), 8, Adam()).optimize()
assert (model.predict_class(X) == Y).all()
SparkContext(conf=create_spark_conf())
"""
    last_line = python(WITHOUT_SPARK + script).stderr.splitlines()[-1]
    assert last_line == "ImportError: SparkConf needs PySpark and Java 17: run `pip install pyspark`"


def test_a_keras_script_on_arrays_needs_no_spark_and_no_java():
    script = """
from zoo.pipeline.api.keras.layers import *
import bigdl.dllib.keras.Sequential
model = Sequential().add(Dense(2, activation="softmax", input_dim=2))
model.compile(SGD(1.0), "sparse_categorical_crossentropy")
model.fit(np.eye(2), np.array([1, 0]), nb_epoch=20)
print(model.predict_classes(np.eye(2)).collect(), model.predict(np.eye(2)).map(len).take(1))
"""
    assert python(WITHOUT_SPARK + script).stdout.endswith("[1, 0] [2]\n")


def test_layers_of_two_processes_have_other_names():
    script = "from bigdl.nn.keras.layer import *; print(Dense(1).name())"
    assert python(script).stdout != python(script).stdout


def test_setting_up_starts_no_jvm():
    script = """
from bigdl.dllib.nncontext import *
init_engine(); create_spark_conf(); get_node_and_core_number()
print(SparkContext._gateway)
"""
    assert python(script).stdout == "None\n"


def installed(folder, name, version):
    (record := folder / f"{name.replace('-', '_')}-{version}.dist-info").mkdir()
    (record / "METADATA").write_text(f"Name: {name}\nVersion: {version}\n")
    return folder


@pytest.mark.parametrize("name", ["BigDL", "bigdl-dllib-spark3"])
def test_it_refuses_a_real_bigdl(tmp_path, name):
    error = python("import bigdl", installed(tmp_path, name, "0.13.0")).stderr
    assert f"ImportError: bigdl-lite-compat and the real BigDL ({name.lower()}) are both installed" in error


def test_it_needs_its_own_release_of_bigdl_lite(tmp_path):
    assert (
        "needs bigdl-lite: in a"
        in python("import sys; sys.modules['bigdl_lite'] = None; import bigdl").stderr
    )
    installed(installed(tmp_path, "bigdl-lite-compat", "9.1"), "bigdl-lite", "9.2")
    assert "needs bigdl-lite 9.1, not " in python("import bigdl", tmp_path).stderr
    assert re.search('^version = "(.*)"', (COMPAT / "pyproject.toml").read_text(), re.M)[1] == bl.__version__


def test_small_helpers(monkeypatch, tmp_path, caplog):
    from bigdl.dllib.utils import common, engine

    versions = ("2.1.1", "2.2.0"), ("2.2", "2.2.0"), ("2.10", "2.9.1"), ("2", "2.0.1")
    assert [engine.compare_version(*pair) for pair in versions] == [-1, 0, 1, -1]
    (tmp_path / "spark-bigdl.conf").write_text("# a comment\n\nspark.a    two words \nspark.b\tc\n")
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path / "spark-bigdl.conf")])
    assert common.get_bigdl_conf() == {"spark.a": "two words", "spark.b": "c"}
    with pytest.raises(ValueError, match="optimizerV1 or optimizerV2"):
        common.set_optimizer_version("V3")
    common.invalidInputError(True, "unseen")
    with pytest.raises(RuntimeError, match=r"^wrong$"):
        common.invalidInputError(False, "wrong", "do it right")
    assert "do it right" in caplog.text
