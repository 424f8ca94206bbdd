"""The library against the reference, on the makers' random requests with rows that fill vectors."""

import pytest
from ask_at_random import Question
from catalog.at_random import MAKERS, plan_for
from layer_table import supported


@pytest.mark.parametrize("op", sorted(MAKERS))
def test_library_follows_the_reference(op, each_isa):
    questions = [Question(plan_for(op, seed, longest=40)) for seed in range(100, 106)]
    for isa in each_isa():
        results = {each.request["id"]: each.ask_the_library() for each in questions}
        assert {name: fault for name, (_, fault) in results.items() if fault} == {}, isa
        assert any("error" not in answer for answer, _ in results.values())


def test_every_class_has_a_maker():
    arguments_of_layers = {name for name, (kind, _) in supported().items() if kind == "Regularisers"}
    assert set(supported()) - set(MAKERS) == arguments_of_layers
