import numpy as np
import pytest

from bigdl_lite import nn, optim

DATA = np.ones((4, 1)), np.ones((4, 1))


def run_with(schedule):
    """Six epochs of two steps, and the list that gets each step's rate."""
    rule, rates = optim.SGD(0.125, leaningrate_schedule=schedule), []

    def ends(state):
        rates.append(rule.get_learning_rate() * 8)
        return state.epochs == 6

    return optim.Optimizer.create(nn.Linear(1, 1), DATA, nn.MSECriterion(), ends, 2, rule), rates


def test_plateau_hears_of_each_epoch_once_however_the_run_is_cut():
    optimizer, rates = run_with(optim.Plateau("Loss", 0.5, patience=1, epsilon=100))
    ends = optimizer._end_trigger
    optimizer.set_end_when(optim.MaxEpoch(2)).optimize()
    optimizer.set_end_when(ends).optimize()
    assert rates == [1, 1, 0.5, 0.5, 0.25, 0.25, 0.125, 0.125, 0.0625]


def test_plateau_sees_the_score_of_the_same_epoch_and_waits_for_the_first():
    class Listed(optim.ValidationMethod):
        scores = iter([1, 2, 2, 3, 1])

        def total(self, output, target):
            return 4 * next(self.scores)

    optimizer, rates = run_with(optim.Plateau("score", 0.5, patience=0, mode="max"))
    optimizer.set_validation(
        4, *DATA, lambda state: state.samples == 0 and state.epochs > 1, Listed()
    ).optimize()
    assert rates[::2] == [1, 1, 1, 1, 0.5, 0.5, 0.25]


def test_rules_that_share_a_plateau_keep_their_own_counts():
    schedule = optim.Plateau("Loss", 0.5, patience=0)
    first, second = (optim.SGD(1, leaningrate_schedule=schedule) for _ in range(2))
    for _ in range(3):
        first.end_epoch(loss=1)
    assert (first.get_learning_rate(), second.get_learning_rate()) == (0.25, 1)
    first.clear_history()
    assert first.get_learning_rate() == 1


def test_a_users_schedule_counts_from_its_own_start():
    class Harmonic(optim.LearningRateSchedule):
        def factor(self, steps):
            return 1 / (1 + steps)

    optimizer, rates = run_with(optim.SequentialSchedule(2).add(optim.Warmup(0.125), 2).add(Harmonic(), 1))
    optimizer.optimize()
    assert rates[:6] == [1, 2, 3, 1.5, 1, 0.75]


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: optim.Plateau("loss"), ValueError, "'Loss' or 'score'"),
        (lambda: optim.Plateau("Loss", mode="auto"), ValueError, "'min' or 'max'"),
        (lambda: optim.Plateau("Loss", 1), ValueError, "factor must be below 1"),
        (lambda: optim.SequentialSchedule(1).add("poly", 1), TypeError, "expected a schedule"),
        (lambda: optim.SequentialSchedule(1).add(optim.SequentialSchedule(1), 1), ValueError, "another"),
        (lambda: run_with(optim.SequentialSchedule(1))[0].optimize(), ValueError, "is empty"),
        (lambda: run_with(optim.Plateau("score"))[0].optimize(), ValueError, "set_validation"),
        (lambda: optim.SGD(leaningrate_schedule=optim.Plateau("score")).end_epoch(1), ValueError, "score="),
    ],
)
def test_bad_arguments(make, error, message):
    with pytest.raises(error, match=message):
        make()
