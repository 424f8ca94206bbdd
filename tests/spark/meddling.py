"""A run whose trigger reads, saves and changes all that it can."""

import numpy as np
from spark_models import X, Y, classifier, start

import bigdl_lite as bl
from bigdl_lite import nn, optim

ORDERS = {
    "sorted": np.argsort(Y, kind="stable"),
    "alternating": np.argsort(Y, kind="stable").reshape(2, -1).T.ravel(),
    "shuffled": np.arange(len(Y)),
}


def _meddling(optimizer, model, rule, folder, validation, seen):
    """Several of its changes would show if they were made twice."""
    first, norm, last = (model.layers[place] for place in (0, 1, -2))
    changes = {
        1: lambda: model.unfreeze("first"),
        2: lambda: first.weight.mul(0.5),
        3: lambda: optimizer.set_gradclip_l2norm(0.5).set_validation(
            7, *validation, optim.SeveralIteration(2)
        ),
        4: lambda: model.saveModel(folder / "best.model"),
        5: lambda: setattr(rule, "learningrate", np.float32(rule.learningrate / 2)),
        6: lambda: model.freeze_statistics().set_scale_b(3),
        7: lambda: model.unfreeze_statistics().freeze("last"),
        8: lambda: norm.evaluate().set_running_mean(np.ones(6)),
        9: lambda: setattr(first.wRegularizer, "l2", 0.5) or rule.clear_history(),
        10: lambda: optimizer.set_criterion(nn.ClassNLLCriterion([1, 3, 2])),
        11: lambda: last.unfreeze() and first.grad_bias.add(1),
    }

    def trigger(state):
        seen.append([state.steps, *model.predict(X[:2]).ravel()])
        changes.get(state.steps, dict)()
        return state.steps == 13

    return trigger


def meddled_run(folder, data, *validation, extra=None, before=lambda state: None):
    """All the numbers that the script sees. The `extra` layer changes nothing, and isn't saved."""
    folder.mkdir()
    bl.manual_seed(1)
    model, rule = classifier(nn.BatchNormalization(6)).freeze("first"), optim.SGD(0.2, momentum=0.5)
    optimizer = start(data, nn.Sequential().add(extra or nn.Identity()).add(model), batch_size=7, rule=rule)
    trigger = _meddling(optimizer, model, rule, folder, validation, seen := [])
    optimizer.set_end_when(lambda state: before(state) or trigger(state)).optimize()
    scores = [(each.steps, each.results[0].result) for each in optimizer.validation_history]
    saved = bl.load(folder / "best.model").predict(X)
    return seen, optimizer.loss_history, scores, saved, *model.get_weights()


def assert_same_numbers(ours, expected):
    for found, wanted in zip(ours, expected, strict=True):
        np.testing.assert_allclose(found, wanted, rtol=0, atol=2e-5)
