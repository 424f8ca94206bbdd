"""Runs a plan from Python, by the runner that C programs use."""

from __future__ import annotations

import itertools
import json
import os
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bigdl_lite import _core
from bigdl_lite._core import Generator, Tensor, _generator_choice, _Runner
from bigdl_lite._engine.sparse import SparseRows, is_sparse
from bigdl_lite._inference.batches import classes_of
from bigdl_lite._inference.exact_ids import require_exact_ids
from bigdl_lite._inference.prediction import discarded, unless_reserved
from bigdl_lite._inference.samples import arrays_of, as_arrays, map_arrays
from bigdl_lite._paths import local_path
from bigdl_lite._plan.signature import TensorSpec
from bigdl_lite.formats._atomic import atomic_write
from bigdl_lite.formats._kinds import refuse_other_kinds

_INDEXING_OPS = {"lookup", "take", "take_along", "put", "sparse_product"}


class StepTime(NamedTuple):
    """A step's layers, its op, its first output's shape, and the seconds that it took."""

    layer: str
    op: str
    shape: tuple[int, ...]
    seconds: float


class Predictor:
    """A model's forward pass, with a snapshot of its weights. Make one with `compile`, or with `load`.

    Any number of threads may use it at once, and it releases the GIL.
    """

    def __init__(self, runner: _Runner) -> None:
        if not isinstance(runner, _Runner):
            raise TypeError(
                "make a Predictor with bigdl_lite.compile(model, example) or Predictor.load(path)"
            )
        self._runner, self._block = runner, runner.row_counts()[-1]
        self._inputs, self._outputs = (
            tuple(
                TensorSpec(name, dtype, (None, *shape[1:]) if self._block else shape)
                for name, dtype, shape in specs
            )
            for specs in runner.signature()
        )
        self._takes_indices = any(op in _INDEXING_OPS for _, _, op, _ in runner.steps())
        self._harmless_columns: set[object] = set()
        count = len(self._outputs)
        try:
            tables = json.loads(runner.nesting() or str(list(range(count)) if count > 1 else 0))
            tables = tables if isinstance(tables, dict) else {"outputs": tables}
            self._nesting, self._input_nesting = tables["outputs"], tables.get("inputs")
            _nested(self._nesting, list(range(count)))
        except (ValueError, TypeError, LookupError, RecursionError):
            raise ValueError("the file is damaged: its table of outputs is unreadable") from None

    @staticmethod
    def load(path: str | os.PathLike[str]) -> Predictor:
        """Open a file that `save` or `export` wrote."""
        if os.path.isfile(path := local_path(path)):
            refuse_other_kinds(path, "an exported model")
        return Predictor(_Runner(path))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file for `load`, and for C programs."""
        with atomic_write(local_path(path)) as file:
            file.write(self._runner.contents())

    @property
    def inputs(self) -> tuple[TensorSpec, ...]:
        """Each input's `name`, `dtype` and `shape`, with tables listed depth first."""
        return self._inputs

    @property
    def outputs(self) -> tuple[TensorSpec, ...]:
        """Each output's, likewise."""
        return self._outputs

    def predict(self, features: Any) -> Any:
        """The output for an array of samples, a list of such arrays, or a dict of them by input name."""
        arrays = self._checked(features)
        if not self._block or len(arrays[0]) <= self._block:
            return _nested(self._nesting, [each.numpy() for each in self._run(self._tensors(arrays))])
        # A block at a time, so that Ctrl-C is heard, and converting the type takes little memory.
        count = len(arrays[0])
        results = [np.empty((count, *spec.shape[1:]), spec.dtype) for spec in self._outputs]  # type: ignore[type-var]
        for start in range(0, count, self._block):
            rows = slice(start, start + self._block)
            parts = self._run(self._tensors([array[rows] for array in arrays]))
            for result, part in zip(results, parts, strict=True):
                result[rows] = part
        return _nested(self._nesting, results)

    def predict_class(self, features: Any) -> NDArray[np.int64]:
        """Each sample's highest-scoring class, counted from 1."""
        return classes_of(self.predict(features), "the predictor")

    def profile(self, features: Any, runs: int = 10) -> list[StepTime]:
        """The steps that `predict` takes for these samples, each with its median time over so many runs."""
        if not isinstance(runs, int) or runs < 1:
            raise ValueError(f"runs must be a whole number above 0, not {runs!r}")
        tensors, steps = self._tensors(self._checked(features)), self._runner.steps()
        nanoseconds = Tensor(runs, len(steps), dtype="int64")
        for run in range(runs):
            self._run(tensors, nanoseconds[run])
        medians = np.median(nanoseconds, axis=0).tolist()
        return [StepTime(*step[1:], time / 1e9) for step, time in zip(steps, medians, strict=True) if time]

    def _run(
        self,
        tensors: list[Tensor],
        nanoseconds: Tensor | None = None,
        choose: Callable[[Generator], Generator] = unless_reserved,
    ) -> list[Tensor]:
        """Its seed comes from where a prediction's draws do, so that another thread's run keeps its bits."""
        token = _generator_choice.set(choose)
        try:
            return self._runner.run(tensors, checks=False, nanoseconds=nanoseconds)
        finally:
            _generator_choice.reset(token)

    def _checked(self, features: Any) -> list[NDArray[Any]]:
        if isinstance(features, Mapping) and not is_sparse(features):
            if set(features) != set(names := [spec.name for spec in self._inputs]):
                raise ValueError(f"the inputs are named {names}, not {list(features)}")
            arrays = [np.asarray(as_arrays(name, features[name], least=0)) for name in names]
        else:
            arrays, given = [], as_arrays("features", features, least=0)
            for each in arrays_of(given):
                arrays += self._sparse_parts(each, len(arrays)) if isinstance(each, SparseRows) else [each]
            self._require_nesting(given)
        if len(arrays) != len(self._inputs):
            raise ValueError(
                f"expected {len(self._inputs)} array(s), one for each input, but got {len(arrays)}"
            )
        for spec, array in zip(self._inputs, arrays, strict=True):
            if array.shape != (
                (*arrays[0].shape[:1], *spec.shape[1:]) if self._block else spec.shape
            ) or array.ndim != len(spec.shape):
                raise ValueError(
                    f"{spec.name} must be {spec}, with as many rows as any other input, "
                    f"but has shape {array.shape}"
                )
            if spec.dtype.kind == "i" and not np.can_cast(array.dtype, spec.dtype):
                with np.errstate(invalid="ignore"):
                    if (wrong := array[array.astype(spec.dtype) != array]).size:
                        raise ValueError(
                            f"{spec.name} must hold whole numbers of {spec.dtype}, not {wrong[0]}"
                        )
        return arrays

    def _require_nesting(self, given: Any) -> None:
        """A flat list will do for any model. Earlier releases' files don't tell how their inputs nest."""
        if not self._input_nesting or not isinstance(given, list):
            return
        indices = itertools.count()

        def place(array: Any) -> int | list[int]:
            return list(itertools.islice(indices, 3)) if isinstance(array, SparseRows) else next(indices)

        nesting = map_arrays(place, given)
        if any(isinstance(item, list) for item in given) and nesting != self._input_nesting:
            raise ValueError(
                f"the inputs must be a flat list, or nested as the example's were, {self._input_nesting}, "
                f"not as {nesting}"
            )

    def _sparse_parts(self, matrix: SparseRows, place: int) -> list[NDArray[Any]]:
        specs = self._inputs[place : place + 3]
        if [len(spec.shape) for spec in specs] != [2, 2, 3] or specs[2].shape[2]:
            raise ValueError(f"input {place + 1} must be dense, as it was in the example")
        if (width := specs[2].shape[1]) != matrix.width:
            raise ValueError(f"the sparse matrix must have {width} columns, not {matrix.width}")
        room = specs[1].shape[1] or 0
        if (longest := int(np.diff(matrix.starts).max(initial=0))) > room:
            raise ValueError(
                f"a row has {longest} entries, and the example's longest had {room}: give one with more"
            )
        return [part.numpy() for part in matrix.table(specs[1].dtype, room)]

    def _tensors(self, arrays: list[NDArray[Any]]) -> list[Tensor]:
        pairs = zip(self._inputs, arrays, strict=True)
        tensors = [_core.as_tensor(array, spec.dtype) for spec, array in pairs]
        if self._takes_indices:
            require_exact_ids(tensors, partial(self._run, choose=discarded), self._harmless_columns)
        return tensors

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_bytes, (bytes(self._runner.contents()),)

    def __repr__(self) -> str:
        inputs, outputs = (
            ", ".join(f"{spec.name}: {spec}" for spec in specs) for specs in (self._inputs, self._outputs)
        )
        return f"Predictor({inputs} -> {outputs})"


def _from_bytes(contents: bytes) -> Predictor:
    return Predictor(_Runner(contents))


def _nested(nesting: Any, items: list[Any]) -> Any:
    return [_nested(each, items) for each in nesting] if isinstance(nesting, list) else items[nesting]
