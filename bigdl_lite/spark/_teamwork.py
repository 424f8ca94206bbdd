"""One worker's part in a step. The workers' gradients add up to those of one machine on the whole batch."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bigdl_lite import nn
from bigdl_lite._core import Tensor
from bigdl_lite.nn import _interface
from bigdl_lite.nn._activity import Activity, from_user, map_tensors, tensors_of
from bigdl_lite.optim._steps import Learner, require_finite
from bigdl_lite.optim.triggers import TrainingState
from bigdl_lite.spark._ring import Ring

_TERMWISE = nn.AbsCriterion, nn.BCECriterion, nn.KLDCriterion, nn.MSECriterion, nn.SmoothL1Criterion
_BY_LABEL = nn.ClassNLLCriterion, nn.CrossEntropyCriterion
_OF_PARTS = nn.MultiCriterion, nn.ParallelCriterion, nn.TimeDistributedCriterion


def shares(counts: Sequence[int], taken: int) -> list[int]:
    """How many of each worker's samples are among an epoch's first so many. None shrinks as `taken` grows."""
    if len(counts) == 1 or not taken:
        return [taken] * len(counts)
    left, right = counts[: len(counts) // 2], counts[len(counts) // 2 :]
    of_left = taken * sum(left) // sum(counts)
    return shares(left, of_left) + shares(right, taken - of_left)


def _kinds(criterion: Any, has_padding: bool) -> set[str]:
    """How its terms come from the samples' own: as a "mean", a "sum", or in some "other" way."""
    is_of_parts = getattr(criterion, "_splits_as_its_parts", type(criterion) in _OF_PARTS)
    if is_of_parts and getattr(criterion, "dimension", 2) != 1:
        return {kind for part in criterion._parts() for kind in _kinds(part, has_padding)}
    is_plain = type(criterion) in _TERMWISE or (type(criterion) in _BY_LABEL and not has_padding)
    if not is_plain or getattr(criterion, "weights", None) is not None:
        return {"other"}
    return {"mean" if criterion._is_mean() else "sum"}


def _with_rows(tensor: Tensor, count: int) -> NDArray[Any]:
    """View and Squeeze drop the dimension of a batch of one."""
    return tensor.numpy().reshape(1, -1) if count == 1 and tensor.dim() < 2 else tensor.numpy()


def _as_rows(parts: Sequence[NDArray[Any]]) -> list[NDArray[Any]]:
    """Each in the shape of the one with the most elements, which has dropped no dimension."""
    shape = max(parts, key=np.size).shape[1:]
    if any(each.size % max(math.prod(shape), 1) for each in parts):
        shapes = " and ".join(str(each.shape) for each in parts)
        raise ValueError(f"on a cluster the first dimension must run over the samples, unlike in {shapes}")
    return [each.reshape(-1, *shape) for each in parts]


def _joined(parts: Sequence[Any]) -> Any:
    if isinstance(parts[0], list):
        return list(map(_joined, zip(*parts, strict=True)))
    return np.concatenate(_as_rows(parts))


def _own_rows(whole: Activity, own: Activity, earlier: Sequence[Any]) -> Activity:
    """What follows the `earlier` workers' parts, in the shape of its own."""
    if isinstance(own, list):
        return [_own_rows(whole[i], own[i], [each[i] for each in earlier]) for i in range(len(own))]
    first = sum(each.size for each in earlier)
    return whole.contiguous().view(-1)[first : first + own.n_element()].view(own.shape)


class Teammate:
    def __init__(self, learner: Learner, ring: Ring, has_padding: bool) -> None:
        self._learner, self._ring = learner, ring
        kinds = _kinds(learner.objective.criterion, has_padding)
        self._kind = "sum" if ring.size == 1 else kinds.pop() if len(kinds) == 1 else "other"
        modules = list(_interface.walk(learner.model)) if ring.size > 1 else []
        self._tables = [each for each in modules if isinstance(each, nn.LookupTable)]
        self._statistics = [
            statistic.numpy()
            for each in modules
            if isinstance(each, nn.BatchNormalization)
            for statistic in (each.running_mean, each.running_var)
        ]
        self._gradients = [each.numpy() for each in learner.gradients] if ring.size > 1 else []
        arrays = self._gradients + self._statistics
        self._sums = np.empty(
            sum(each.size for each in arrays) + 1, np.result_type(learner.model.dtype, *arrays)
        )
        ends = np.cumsum([each.size for each in arrays])
        slots = [
            self._sums[end - each.size : end].reshape(each.shape)
            for each, end in zip(arrays, ends, strict=True)
        ]
        self._gradient_slots = slots[: len(self._gradients)]
        self._statistic_slots = slots[len(self._gradients) :]
        self.fault: Exception | None = None
        """What went wrong here in the last step. The others know only that the loss was NaN."""

    def step(self, batch: Any, sizes: list[int], state: TrainingState, keeps_gradients: bool) -> float:
        """`batch` has this worker's features and targets, and `sizes` each worker's count. Gives the loss."""
        for table in self._tables:
            table._limit_all_rows()
        self.fault, before = None, [each.copy() for each in self._statistics]
        with self._learner.undo_on_error:
            loss = self._differentiate(batch, sizes, state)
            if self._ring.size > 1:
                loss = self._add_up(loss, before, sizes[self._ring.rank] / sum(sizes))
            require_finite(loss, state)
        self._learner.update(keeps_gradients)
        return loss

    def _differentiate(self, batch: Any, sizes: list[int], state: TrainingState) -> float:
        """Its share of the loss. It must reach every collective, whatever fails, or the others would wait."""
        rank, criterion = self._ring.rank, self._learner.objective.criterion
        size, offer = sizes[rank], None
        try:
            if size:
                x, output, target = self._learner.forward(batch[0], batch[1], state)
                if self._kind == "other":
                    offer = map_tensors(lambda each: _with_rows(each, size), [output, target])
        except Exception as error:
            self.fault = error
        offers = list(filter(None, self._ring.gather(offer))) if self._kind == "other" else []
        if self.fault or not size or (offers and len(offers) < np.count_nonzero(sizes)):
            return math.nan if self.fault else 0.0
        try:
            seen = from_user(_joined(offers), next(tensors_of(output)).dtype) if offers else (output, target)
            share = 1 if self._kind == "sum" else size / sum(sizes)
            if math.isfinite(loss := criterion.forward(*seen)):
                gradient = criterion.backward(*seen)
                if offers:
                    earlier = [each[0] for each in offers[: np.count_nonzero(sizes[:rank])]]
                    gradient = _own_rows(gradient, output, earlier)
                elif share != 1:
                    gradient = map_tensors(lambda each: each.mul(share), gradient)
                self._learner.backward(x, gradient, penalizes=not any(sizes[:rank]))
            return loss * share
        except Exception as error:
            self.fault = error
            return math.nan

    def _add_up(self, loss: float, before: list[NDArray[Any]], share: float) -> float:
        """Statistics move by the mean of their moves, so one that is held stays exactly."""
        with np.errstate(all="ignore"):
            for slot, gradient in zip(self._gradient_slots, self._gradients, strict=True):
                slot[...] = gradient
            for slot, statistic, old in zip(self._statistic_slots, self._statistics, before, strict=True):
                slot[...] = (statistic - old) * share
            self._sums[-1] = loss
            self._ring.sum(self._sums)
            for slot, gradient in zip(self._gradient_slots, self._gradients, strict=True):
                gradient[...] = slot
            for slot, statistic, old in zip(self._statistic_slots, self._statistics, before, strict=True):
                statistic[...] = old + slot
        return float(self._sums[-1])
