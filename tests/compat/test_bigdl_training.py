"""BigDL's optimizers on arrays, their checkpoints, and update rules in files."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from bigdl._lite import cores
from bigdl.nn import criterion, layer
from bigdl.nn.criterion import MSECriterion
from bigdl.nn.layer import Linear, Model, Sequential, Tanh
from bigdl.optim import optimizer as names
from bigdl.optim.optimizer import SGD, Adam, EveryEpoch, MaxEpoch, Optimizer, OptimMethod
from numpy.testing import assert_allclose

import bigdl_lite as bl

FIXTURE = Path(__file__).parent / "fixtures" / "rule-v1"
X = np.linspace(-1, 1, 48).reshape(16, 3) ** [1, 2, 3]
Y = X.sum(1, keepdims=True)


def build_model():
    model = Sequential().add(Linear(3, 2).set_name("first")).add(Tanh()).add(Linear(2, 1).set_name("last"))
    model.set_weights([np.cos(np.arange(each.size) + 1.0) for each in model.get_weights()])
    return model


def trained(model, rule, epochs):
    """With one batch an epoch, so that no shuffle matters."""
    optimizer = Optimizer.create(model, (X, Y), MSECriterion(), MaxEpoch(epochs), 16, rule)
    return optimizer.set_progress(False).optimize()


def scheduled_sgd():
    plateau = names.Plateau("Loss", 0.5, patience=0, mode="max")
    schedule = names.SequentialSchedule(1).add(names.Warmup(0.01), 1).add(plateau, 100)
    rates = np.linspace(0.5, 1, 11)
    return SGD(
        0.05, momentum=0.9, leaningrate_schedule=schedule, learningrates=rates, weightdecays=rates / 99
    )


RULES = [
    scheduled_sgd,
    lambda: SGD(0.1, leaningrate_schedule=names.MultiStep([1, 5], 0.5)),
    lambda: SGD(0.1, leaningrate_schedule=names.Exponential(2, 0.5, True)),
    lambda: names.LBFGS(learningrate=0.1),
    lambda: Adam(0.1, 0.1),
    *(getattr(names, name) for name in ("Adadelta", "Adagrad", "Adamax", "Ftrl", "ParallelAdam", "RMSprop")),
]


@pytest.mark.parametrize("make_rule", RULES)
def test_a_saved_rule_goes_on_to_the_same_bits(make_rule, tmp_path):
    rule = make_rule()
    trained(build_model(), rule, 4).save(tmp_path / "model")
    rule.save(tmp_path / "rule", True)
    OptimMethod.load(tmp_path / "rule").save(tmp_path / "again")
    resumed = trained(Model.load(tmp_path / "model"), OptimMethod.load(tmp_path / "again"), 3)
    assert resumed.value == trained(build_model(), make_rule(), 7).value


def test_a_rule_file_of_version_1():
    model = trained(build_model(), scheduled_sgd(), 4)
    rule = OptimMethod.load(FIXTURE)
    assert (rule.learningRate(), rule.momentum(), rule.run.state[:2]) == (0.05, 0.9, (4, 4))
    expected = trained(build_model(), scheduled_sgd(), 7).get_weights()
    for got, wanted in zip(trained(model, rule, 3).get_weights(), expected, strict=True):
        assert_allclose(got, wanted, atol=1e-6)


def with_header(path, change):
    with zipfile.ZipFile(FIXTURE) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            if name == "header.json":
                change(header := json.loads(old.read(name)))
            new.writestr(name, json.dumps(header) if name == "header.json" else old.read(name))
    return path


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda header: header.update(rule_version=2), "rule format version 2"),
        (lambda header: header.pop("rule_version"), "holds a whole run"),
        (lambda header: header.update(steps=-1), "damaged.*steps"),
        (lambda header: header.update(numbers={"plateau/1": [0]}), "damaged.*cannot have"),
        (lambda header: header["rule"].update({"class": "TrainSummary"}), "'TrainSummary' is no OptimMethod"),
        (lambda header: header["arrays"].pop("history/0/velocity"), "damaged.*lacks"),
    ],
)
def test_a_bad_rule_file(tmp_path, change, message):
    with pytest.raises(ValueError, match=message):
        OptimMethod.load(with_header(tmp_path / "rule", change))


def test_what_a_rule_refuses(tmp_path):
    class Halving(bl.optim.LearningRateSchedule):
        pass

    path = tmp_path / "rule"
    with pytest.raises(TypeError, match="Halving is not one of BigDL's"):
        SGD(leaningrate_schedule=Halving()).save(path, True)
    assert not path.exists()
    path.write_bytes(b"\xac\xed\x00\x05sr")
    with pytest.raises(ValueError, match="Java-serialised"):
        OptimMethod.load(path)
    with pytest.raises(FileExistsError):
        Adam().save(path, False)


def test_a_saved_rule_serves_other_weights(tmp_path):
    trained(build_model(), rule := Adam(), 1)
    rule.save(tmp_path / "rule", False)
    with pytest.warns(UserWarning, match="saved with other weights"):
        model = trained(Linear(3, 1, init_weight=np.zeros((1, 3))), OptimMethod.load(tmp_path / "rule"), 1)
    assert (model.get_weights()[0] > 0).all()


@pytest.mark.parametrize("prefix", ["", "file:", "file://", "file://localhost"])
def test_saving_makes_the_folder(tmp_path, prefix):
    build_model().saveModel(f"{prefix}{tmp_path}/a/b/model", f"{prefix}{tmp_path}/c/weights")
    Adam().save(f"{prefix}{tmp_path}/d/rule", False)
    assert Model.loadModel(tmp_path / "a/b/model", tmp_path / "c/weights").value == build_model().value
    assert OptimMethod.load(tmp_path / "d/rule").method.steps == 0


def test_a_folder_as_its_url(tmp_path):
    build_model().saveModel(f"{tmp_path.as_uri()}/model")
    assert Model.loadModel(tmp_path / "model").value == build_model().value


@pytest.mark.parametrize("path", ["hdfs://host/a", "hdfs:/a", "dbfs:/a", "file://host/a"])
def test_a_remote_path(path):
    with pytest.raises(ValueError, match="is not local"):
        build_model().save(path)


def test_checkpoints_of_several_iterations_have_round_numbers(tmp_path):
    optimizer = Optimizer.create(build_model(), (X, Y), MSECriterion(), names.MaxIteration(25), 4)
    optimizer.set_checkpoint(names.SeveralIteration(10), tmp_path).optimize()
    assert sorted(each.name for each in tmp_path.glob("model.*")) == ["model.10", "model.20"]


def test_a_term_that_is_added_later_counts():
    model, loss = Linear(1, 1, False, init_weight=np.array([[100.0]])), criterion.MultiCriterion()
    data = np.ones((16, 1)), np.zeros((16, 1))
    optimizer = Optimizer.create(model, data, loss, None, 16, SGD(1.0), cores=2)
    loss.add(criterion.AbsCriterion(size_average=False))
    assert optimizer.optimize().get_weights()[0].item() == 100 - 8


def test_checkpoints_on_arrays(tmp_path):
    def run(rule, overwrites):
        optimizer = Optimizer.create(build_model(), (X, Y), MSECriterion(), MaxEpoch(2), 8, rule)
        return optimizer.set_checkpoint(EveryEpoch(), tmp_path / "run", overwrites).optimize()

    model = run(Adam(), True)
    assert sorted(each.name for each in (tmp_path / "run").iterdir()) == [
        "model.3",
        "model.5",
        "state.3",
        "state.5",
    ]
    assert Model.load(tmp_path / "run/model.5").value == model.value
    assert OptimMethod.load(tmp_path / "run/state.3").method.steps == 2
    with pytest.raises(FileExistsError):
        run(Adam(), False)
    run({"first": Adam(), "last": SGD()}, True)
    assert type(OptimMethod.load(tmp_path / "run/optimMethod-last.5").method) is bl.optim.SGD


def test_validation_summaries_and_combined_triggers(tmp_path):
    ends = names.TriggerOr(MaxEpoch(9), names.TriggerAnd(names.MaxIteration(3), EveryEpoch()))
    optimizer = Optimizer.create(build_model(), (X, Y[:, 0]), MSECriterion(), ends, 8)
    optimizer.set_validation(batch_size=8, X_val=X, Y_val=Y, trigger=EveryEpoch())
    optimizer.set_val_summary(summary := names.ValidationSummary(f"file:{tmp_path}", "app")).optimize()
    assert [row[:2] for row in summary.read_scalar("Top1Accuracy")] == [[2, 0], [4, 0]]
    assert (tmp_path / "app/validation").is_dir()


@pytest.mark.parametrize(
    ("make", "step"),
    [
        (lambda: criterion.AbsCriterion(), 1),
        (lambda: criterion.AbsCriterion(size_average=False), 4),
        (
            lambda: (
                criterion.MultiCriterion().add(criterion.AbsCriterion(False), 2).add(criterion.AbsCriterion())
            ),
            9,
        ),
        (lambda: criterion.L1Cost(), 4),
    ],
)
@pytest.mark.parametrize("threads", [1, 3])
def test_a_sum_is_divided_by_the_cores(make, step, threads, use_threads, monkeypatch):
    use_threads(threads)
    monkeypatch.setattr(cores, "HAS_SPARK", False)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(8), raising=False)
    model, loss = Linear(1, 1, False, init_weight=np.array([[100.0]])), make()
    before = str(loss)
    Optimizer.create(model, (np.ones((16, 1)), np.zeros((16, 1))), loss, None, 16, SGD(1.0)).optimize()
    assert model.get_weights()[0].item() == 100 - step and str(loss) == before


def unit():
    return Linear(1, 1, False, init_weight=np.ones((1, 1)))


@pytest.mark.parametrize(
    ("penalty", "cores", "weight"),
    [
        (lambda: layer.ActivityRegularization(1.0, 0.0), 1, 0.2),
        (lambda: layer.ActivityRegularization(1.0, 0.0), 2, 0.6),
        (lambda: layer.ActivityRegularization(1.0, 0.0), 16, 0.9),  # a part has at least one sample
        (lambda: layer.ActivityRegularization(0.0, 1.0), 2, 0.2),
        (lambda: layer.L1Penalty(1), 2, 0.6),
        (lambda: layer.L1Penalty(1, True), 2, 0.9),
        (lambda: layer.NegativeEntropyPenalty(1.0), 2, 0.6),
    ],
)
def test_a_penalty_that_sums_is_divided_by_the_cores(penalty, cores, weight):
    model, ones = Sequential().add(unit()).add(penalty()), np.ones((8, 1))
    by_hand = model.backward(ones, model.forward(ones) * 0)
    Optimizer.create(model, (ones, ones), MSECriterion(), None, 8, SGD(0.1), cores).optimize()
    assert_allclose(model.get_weights()[0], weight, rtol=1e-5)
    model.set_weights([np.ones(1)])
    assert_allclose(model.backward(ones, model.forward(ones) * 0), by_hand)


def test_what_a_trigger_does_counts(tmp_path):
    model, data, modes = unit(), (np.ones((8, 1)), np.full((8, 1), 99.0)), []

    def ends(state):
        if state.steps == 1:
            model.evaluate(data, 8, [names.MAE()])
            optimizer.set_criterion(criterion.AbsCriterion(False)).set_checkpoint(EveryEpoch(), tmp_path)
            rule.learningRate = 2.0
            with pytest.raises(RuntimeError, match="cannot change its model"):
                optimizer.set_model(unit())
        modes.append(model.is_training())
        return state.steps == 2

    optimizer = Optimizer.create(model, data, criterion.AbsCriterion(), ends, 8, rule := SGD(1.0), cores=2)
    optimizer.optimize()
    assert model.get_weights()[0].item() == 1 + 1 + 2 * 4 and all(modes)
    assert Model.load(tmp_path / "model.3").value == model.value


def test_wrong_arguments():
    with pytest.raises(TypeError, match=r"for arrays, use Optimizer\.create"):
        Optimizer(build_model(), (X, Y), MSECriterion(), MaxEpoch(1), 8)
    with pytest.raises(TypeError, match="an RDD or the pair"):
        Optimizer.create(build_model(), X, MSECriterion())
    with pytest.raises(TypeError, match="update rule such as Adam"):
        Optimizer.create(build_model(), (X, Y), MSECriterion(), optim_method="adam")
