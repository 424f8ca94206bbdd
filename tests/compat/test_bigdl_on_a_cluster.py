"""BigDL's checkpoints and leniencies, with two executors."""

import copy

import numpy as np
import pytest
from bigdl.dllib.keras import layers
from bigdl.dllib.keras.optimizers import Adam, PolyEpochDecay
from bigdl.nn.criterion import AbsCriterion
from bigdl.nn.layer import Linear, Model
from bigdl.optim.optimizer import SGD, EveryEpoch, MaxEpoch, Optimizer, OptimMethod
from bigdl.util.common import get_node_and_core_number, to_sample_rdd
from numpy.testing import assert_allclose
from spark_contexts import spark_context


@pytest.fixture(scope="module", autouse=True)
def cluster():
    with spark_context("local-cluster[2,1,1024]", executors=2):
        yield


def test_a_keras_model_takes_the_steps_of_one_machine():
    X, Y, x = np.random.default_rng(0).normal(size=(16, 3)), np.arange(16) % 3, layers.Input((3,))
    here = layers.Model(x, layers.Dense(3, activation="softmax")(x * layers.autograd.Parameter((3,))))
    there = here.from_jvalue(copy.deepcopy(here.value))
    for model, data in (here, (X, Y)), (there, [to_sample_rdd(X, Y, 2)]):
        model.compile(
            Adam(0.1, schedule=PolyEpochDecay(1, 5), weight_decay=0.1), "sparse_categorical_crossentropy"
        )
        model.fit(*data, batch_size=16, nb_epoch=3)
    assert_allclose(there.predict_local(X), here.predict_local(X), atol=1e-5)


def test_checkpoints_hold_the_executors_weights_and_history(tmp_path):
    assert get_node_and_core_number() == (2, 1)
    data = to_sample_rdd(np.ones((16, 1)), np.full(16, 99.5), 2)
    model = Linear(1, 1, False, init_weight=np.zeros((1, 1))).set_name("fc")
    optimizer = Optimizer(model, data, AbsCriterion(False), MaxEpoch(3), 16, SGD(1.0, momentum=0.5))
    optimizer.set_validation(16, data, EveryEpoch()).set_checkpoint(EveryEpoch(), tmp_path).optimize()
    (folder,) = tmp_path.iterdir()
    assert_allclose(
        [Model.load(folder / f"model.{n}").get_weights()[0].item() for n in (2, 3, 4)], [8, 16, 24]
    )
    assert np.load(folder / "optimMethod-fc.3")["history/0/velocity"].item() == -8
    assert OptimMethod.load(folder / "optimMethod-fc.3").run.state.epochs == 2
