"""The library against the reference, on the makers' random requests with rows that fill vectors."""

import pytest
from ask_at_random import against_the_reference
from catalog.at_random import MAKERS, plan_for
from layer_table import supported


@pytest.mark.parametrize("op", sorted(MAKERS))
def test_library_follows_the_reference(op, isa):
    results = [against_the_reference(plan_for(op, seed, longest=40)) for seed in range(100, 106)]
    assert [(request["id"], fault) for request, _, fault in results if fault] == []
    assert any("error" not in answer for _, answer, _ in results)


def test_every_class_has_a_maker():
    arguments_of_layers = {name for name, (kind, _) in supported().items() if kind == "Regularisers"}
    assert set(supported()) - set(MAKERS) == arguments_of_layers
