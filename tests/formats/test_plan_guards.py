"""What `compile` and a Predictor refuse, and what they leave alone in other threads."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import bigdl_lite as bl
from bigdl_lite import _cli, nn, optim
from bigdl_lite._plan import build
from bigdl_lite._plan.record import Recorder
from bigdl_lite.nn.containers.plain import chain


@pytest.fixture
def computes_nothing(monkeypatch):
    monkeypatch.setattr(build, "forward", lambda *_, **__: pytest.fail("the refusal came after the trials"))


@pytest.mark.usefixtures("computes_nothing")
def test_the_files_limits_are_named_at_once():
    with pytest.raises(ValueError, match=r"4,097 outputs, .* 4,096"):
        bl.compile(nn.SplitTable(2), np.ones((1, 4097, 1)))
    with pytest.raises(ValueError, match=r"4,097 inputs, .* 4,096"):
        bl.compile(nn.CAddTable(), [np.ones((1, 1))] * 4097)

    class Repeats(nn.Module):
        def update_output(self, x):
            return bl.Tensor(len(x), 1).addmm(x.expand(len(x), 10**9), x[:1].expand(10**9, 1))

    with pytest.raises(ValueError, match=r"Repeats.* 4,096 for each byte"):
        bl.compile(Repeats(), np.ones((1, 1)))


def test_nested_inputs_must_nest_as_the_example_did():
    model = chain(nn.ParallelTable().add(nn.CSubTable()).add(nn.Identity()), nn.CMulTable())
    a, b, c = (np.full((2, 1), value) for value in (5.0, 3.0, 10.0))
    fast = pickle.loads(pickle.dumps(bl.compile(model, [[a, b], c])))
    assert fast.predict([[a, b], c]).tolist() == fast.predict([a, b, c]).tolist() == [[20], [20]]
    with pytest.raises(ValueError, match=r"\[\[0, 1\], 2\], not as \[0, \[1, 2\]\]"):
        fast.predict([c, [a, b]])
    with pytest.raises(ValueError, match=r"\[0, 1\], not as \[\[0\], 1\]"):
        bl.compile(nn.CSubTable(), [a, b]).predict([[a], b])


def test_other_threads_leave_a_seeded_run_its_bits(tmp_path):
    x = np.ones((4, 3))
    served = chain(nn.ConcatTable().add(nn.Linear(3, 3)).add(nn.Linear(3, 3)), nn.GaussianSampler())
    fast = bl.compile(served, x)

    def serve():
        assert (fast.predict(x) != fast.predict(x)).any()
        fast.profile(x, 1)
        bl.compile(served, x)
        bl.export_onnx(served, x, tmp_path / "served.onnx")

    def weights(between_steps):
        bl.manual_seed(1)
        model = chain(nn.Dropout(0.5), nn.Linear(3, 3))

        def ends(state):
            between_steps()
            return state.steps > 3

        optim.Optimizer.create(model, (x, x), nn.MSECriterion(), ends, batch_size=2).optimize()
        return model.get_weights()[0].tobytes()

    with ThreadPoolExecutor(1) as pool:
        assert weights(lambda: pool.submit(serve).result()) == weights(lambda: None)


@pytest.mark.parametrize("task", ["compile", "export", "export_onnx"])
def test_weights_that_move_meanwhile_are_named_as_the_cause(task, tmp_path, monkeypatch):
    model, run = nn.Linear(3, 2), Recorder.run

    def run_during_a_step(*arguments):
        model.weight.numpy()[0, 0] += 1
        return run(*arguments)

    monkeypatch.setattr(Recorder, "run", run_during_a_step)
    with pytest.raises(ValueError, match=f"its weights changed during {task}, as when another thread"):
        getattr(bl, task)(model, np.ones((1, 3)), *[tmp_path / "file"] * (task != "compile"))
    assert not list(tmp_path.iterdir())


def shifted_table():
    return chain(nn.Select(2, 1), nn.AddConstant(4 - 2**24), nn.LookupTable(9, 2))


def test_a_predictor_refuses_rounded_ids_and_hidden_values():
    fast = bl.compile(shifted_table(), np.full((1, 2), 2**24 - 1))
    with pytest.raises(ValueError, match="neighbours' rows"):
        fast.predict(np.array([[2**24 + 1, 0]]))
    model = chain(nn.Select(2, 1), nn.LookupTable(9, 2))
    fast, with_timestamp = bl.compile(model, np.ones((1, 2))), np.array([[3, 1_700_000_001]])
    np.testing.assert_array_equal(fast.predict(with_timestamp), model.predict(with_timestamp))
    masked = np.ma.masked_equal([[1, -9999]], -9999)
    for features in masked, [masked], {"input": masked}, {"input": list(masked)}:
        with pytest.raises(ValueError, match="masked array"):
            fast.predict(features)


@pytest.mark.parametrize("model_file", ["model", "model.bdl"])
@pytest.mark.parametrize("samples", ["x.csv", "x.npy"])
def test_the_command_refuses_rounded_ids(model_file, samples, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shifted_table().saveModel("model")
    bl.export(shifted_table(), np.full((1, 3), 2**24 - 1), "model.bdl")
    np.save("x.npy", ids := np.array([[2**24 + 1, 0, 0]]))
    np.savetxt("x.csv", ids, "%d", ",")
    assert _cli.main(["predict", model_file, samples, "-o", "y.npy"]) == 1
    assert "neighbours' rows" in capsys.readouterr().err


@pytest.mark.parametrize("rows", [1, 2])
def test_a_model_that_moves_its_samples_has_a_plan_for_one(rows):
    swap, x = nn.Transpose([(1, 2)]), bl.Tensor(3, 4, 2).randn().numpy()
    model = chain(swap, nn.SoftMax(), nn.Squeeze(None), swap)
    np.testing.assert_allclose(bl.compile(model, x[:rows]).predict(x), model.predict(x), atol=1e-6)


def test_onnx_frees_no_batch_whose_samples_mix(tmp_path):
    with pytest.warns(UserWarning, match="only the example's shape.*pos=-1"):
        bl.export_onnx(nn.SoftMax(), np.ones((2, 3, 4)), tmp_path / "model.onnx")
