"""One worker's part in a step. The workers' gradients add up to those of one machine on the whole batch."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bigdl_lite import _engine, nn
from bigdl_lite._core import Tensor
from bigdl_lite._engine.tables import Activity, map_tensors
from bigdl_lite.nn._across_batch import AcrossBatch, gathering
from bigdl_lite.nn.module import Module
from bigdl_lite.optim._step import Learner, StepSettings, require_finite
from bigdl_lite.spark._batches import Part
from bigdl_lite.spark._faults import Indivisible, Lost
from bigdl_lite.spark._ring import Ring

_TERMWISE = nn.AbsCriterion, nn.BCECriterion, nn.KLDCriterion, nn.MSECriterion, nn.SmoothL1Criterion
_BY_LABEL = nn.ClassNLLCriterion, nn.CrossEntropyCriterion
_OF_PARTS = nn.MultiCriterion, nn.ParallelCriterion, nn.TimeDistributedCriterion
_LARGE_BYTES = 1 << 18  # a worker; copying so much takes longer than the hops of a sum of its own
_GATHERED_BUFFERS = "running_mean", "running_var"  # batch norm updates them from the whole batch
_CRITERION = -1  # in place of the number of a layer that gathers


def _kinds(criterion: Any, has_padding: bool) -> set[str]:
    is_of_parts = getattr(criterion, "_splits_as_its_parts", type(criterion) in _OF_PARTS)
    if is_of_parts and getattr(criterion, "dimension", 2) != 1:
        return {kind for part in criterion._parts() for kind in _kinds(part, has_padding)}
    is_plain = type(criterion) in _TERMWISE or (type(criterion) in _BY_LABEL and not has_padding)
    if not is_plain or getattr(criterion, "weights", None) is not None:
        return {"other"}
    return {"mean" if criterion._is_mean() else "sum"}


def kind_of(criterion: Any, has_padding: bool) -> str:
    """How a batch's loss comes from the samples' own: as a "mean", a "sum", or in some "other" way."""
    kinds = _kinds(criterion, has_padding)
    return kinds.pop() if len(kinds) == 1 else "other"


def _joined(own: Activity, parts: list[Any], order: NDArray[np.int64]) -> Activity:
    """The whole batch's activity, from every part's. `order` puts their samples in the batch's order."""
    if isinstance(own, list):
        return [_joined(each, [part[i] for part in parts], order) for i, each in enumerate(own)]
    if any(part.shape[1:] != own.shape[1:] for part in parts):
        raise Indivisible("the shape of its output depends on the samples")
    by_sample = np.concatenate(parts).reshape(len(order), -1)
    return Tensor(by_sample[order].reshape(-1, *own.shape[1:]))


def _own_rows(whole: Activity, own: Activity, places: NDArray[np.int64], count: int) -> Activity:
    """The samples at these places among `count`, in the shape of `own`."""
    if isinstance(own, list):
        return [_own_rows(whole[i], each, places, count) for i, each in enumerate(own)]
    return Tensor(whole.numpy().reshape(count, -1)[places].reshape(own.shape))


def _variable_buffers(layer: Module) -> list[str]:
    """The persistent buffers that a step could change."""
    constants = {each.attribute for each in _engine.arguments_of(type(layer)) if each.kind == "constant"}
    return [name for name in _engine.buffer_names(layer, persistent=True) if name not in constants]


class Teammate:
    def __init__(self, learner: Learner, ring: Ring, has_padding: bool) -> None:
        self._learner, self._ring = learner, ring
        self._kind = kind_of(learner.objective.criterion, has_padding)
        modules = list(_engine.walk(learner.model))
        self._layers = [each for each in modules if isinstance(each, AcrossBatch)]
        self._numbers = {_engine.settings(each): number for number, each in enumerate(self._layers)}
        self._gathers = self._kind == "other" or any(each._gathers() for each in self._layers)
        self._buffers = [
            (each, name, np.array(getattr(each, name)))
            for each in modules
            for name in _variable_buffers(each)
        ]
        self._have_gathered: set[object] = set()  # those layers' settings
        self._large: list[NDArray[Any]] = []  # gradients that are summed in place
        self._gradients: list[NDArray[Any]] = []  # the others, which are copied into one vector
        for gradient in map(Tensor.numpy, learner.gradients):
            is_large = gradient.flags.c_contiguous and gradient.nbytes >= _LARGE_BYTES * ring.size
            (self._large if is_large else self._gradients).append(gradient)
        dtype = np.result_type(learner.model.dtype, *self._gradients)
        self._sums = np.empty(sum(each.size for each in self._gradients) + 1, dtype)
        ends = np.cumsum([each.size for each in self._gradients])
        self._slots = [
            self._sums[end - each.size : end].reshape(each.shape)
            for each, end in zip(self._gradients, ends, strict=True)
        ]
        self.fault: Exception | None = None
        """What went wrong here in the last step. The others know only that the loss was NaN."""

    def step(self, part: Part | None, rows: NDArray[np.int64], penalizes: bool, order: StepSettings) -> float:
        """Gives the loss of the batch `rows`. One worker `penalizes`: it adds the regularisers' gradients."""
        self.fault, loss = None, 0.0
        with self._learner.undo_on_error:
            token = gathering.set(self._gather_for if self._gathers else None)
            try:
                if part:
                    loss = self._differentiate(part, rows, penalizes, order)
                    self._require_same_buffers()
            except Lost:
                raise
            except Exception as error:  # it must still reach every collective, or the others would wait
                self.fault, loss = error, math.nan
            finally:
                gathering.reset(token)
            if self._gathers:
                self._follow_the_others()
            require_finite(loss := self._add_up(loss), order.state)
        self._learner.update(order)
        return loss

    def _gather(self, number: int, is_forward: bool, own: Any) -> list[Any]:
        messages = list(filter(None, self._ring.gather([number, is_forward, own])))
        if any(each[:2] != [number, is_forward] for each in messages):
            raise Indivisible("the layers that it runs depend on the samples")
        return [each[2] for each in messages]

    def _gather_for(self, layer: Module, is_forward: bool, own: Any) -> list[Any]:
        if (number := self._numbers.get(_engine.settings(layer))) is None:
            raise Indivisible(f"it runs {_engine.label(layer)}, which is not among its layers")
        self._have_gathered.add(_engine.settings(layer))
        return self._gather(number, is_forward, own)

    def _follow_the_others(self) -> None:
        """Join the others' gathers until all have done. An idle worker's layers follow theirs."""
        while messages := list(filter(None, self._ring.gather(None))):
            number, is_forward, _ = messages[0]
            is_alike = all(each[:2] == [number, is_forward] for each in messages)
            if is_forward and is_alike and not self.fault:
                self._layers[number]._follow_parts([each[2] for each in messages])

    def _differentiate(
        self, part: Part, rows: NDArray[np.int64], penalizes: bool, order: StepSettings
    ) -> float:
        """Accumulate the part's gradients, and return its share of the loss."""
        criterion = self._learner.objective.criterion
        x, output, target = self._learner.forward(part.features, part.targets, order.state)
        seen, is_joined = [output, target], self._kind == "other" and len(part.rows) < len(rows)
        if is_joined:
            offers = self._gather(_CRITERION, False, [part.rows, map_tensors(Tensor.numpy, seen)])
            if len(offered := np.concatenate([each[0] for each in offers])) < len(rows):
                return math.nan  # another worker has failed
            seen = _joined(seen, [each[1] for each in offers], offered.argsort())
        share = 1 if self._kind == "sum" else len(part.rows) / len(rows)
        if math.isfinite(loss := criterion.forward(*seen)):
            gradient = criterion.backward(*seen)
            if is_joined:
                gradient = _own_rows(gradient, output, rows.searchsorted(part.rows), len(rows))
            elif share != 1:
                gradient = map_tensors(lambda each: each.mul(share), gradient)
            self._learner.backward(x, gradient, penalizes)
        return loss * share

    def _require_same_buffers(self) -> None:
        """A buffer that followed one part of the batch would differ from worker to worker."""
        for layer, name, before in self._buffers:
            if name in _GATHERED_BUFFERS and _engine.settings(layer) in self._have_gathered:
                continue
            if not np.array_equal(getattr(layer, name).numpy(), before, equal_nan=True):
                raise Indivisible(f"{_engine.label(layer)} changes its buffer {name!r}")

    def _add_up(self, loss: float) -> float:
        with np.errstate(all="ignore"):
            for gradient in self._large:
                self._ring.sum(gradient.reshape(-1))
            for slot, gradient in zip(self._slots, self._gradients, strict=True):
                slot[...] = gradient
            self._sums[-1] = loss
            self._ring.sum(self._sums)
            for slot, gradient in zip(self._slots, self._gradients, strict=True):
                gradient[...] = slot
        return float(self._sums[-1])
