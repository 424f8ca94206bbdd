"""Weights and statistics that turn NaN or infinite, which a finite loss can hide."""

import math

from bigdl_lite import _engine
from bigdl_lite._core import Tensor
from bigdl_lite.nn.module import Module
from bigdl_lite.optim.triggers import TrainingState


def _fault(tensor: Tensor) -> str | None:
    if not tensor.n_element() or math.isfinite(tensor.sum()):
        return None
    if math.isnan(highest := tensor.max()):
        return "NaN"
    return "infinity" if math.isinf(highest) or math.isinf(tensor.min()) else None


class Health:
    """Watches a model from now on. A buffer that isn't finite now, such as a mask, is meant to be so."""

    def __init__(self, model: Module) -> None:
        modules = list(_engine.walk(model))
        self._statistics = [
            (module, name)
            for module in modules
            for name in _engine.buffer_names(module, persistent=True)
            if not _fault(getattr(module, name))
        ]
        self._weights = [
            (module, each.name)
            for module in modules
            for each in _engine.parameters_of([module])
            if each.scale != 0 or _fault(each.value) != "infinity"
        ]

    @staticmethod
    def _first_spoiled(places: list[tuple[Module, str]]) -> str | None:
        for module, name in places:
            if fault := _fault(getattr(module, name)):
                return f"the {name} of {_engine.label(module)} holds {fault}"
        return None

    def spoiled_statistic(self) -> str | None:
        """They are few, so each step can ask."""
        return self._first_spoiled(self._statistics)

    def require_finite(self, state: TrainingState) -> None:
        if spoiled := self._first_spoiled(self._weights + self._statistics):
            raise FloatingPointError(f"{spoiled} after step {state.steps}")
