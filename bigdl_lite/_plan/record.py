"""Watches one forward pass through the core's recorder hook, and refuses what would replay wrongly."""

import contextlib
import functools
import re
import sys
import weakref
from collections.abc import Iterator
from types import FrameType
from typing import Any, NoReturn

from bigdl_lite import _core, _engine
from bigdl_lite._core import Generator, Tensor
from bigdl_lite._engine.state import shared_names
from bigdl_lite._engine.tables import Activity, map_tensors, tensors_of
from bigdl_lite._inference.prediction import predicted_keeping_state
from bigdl_lite._plan.feeding import AS_A_WHOLE, Feeding
from bigdl_lite._plan.storage_use import StorageUse
from bigdl_lite._plan.trace import BufferView, Constant, Constants, Step, Trace, reads_output
from bigdl_lite.nn.module import Module

# What a layer raises for an input that it doesn't take. Any other error, such as MemoryError, is a fault.
REJECTIONS = ValueError, LookupError, ArithmeticError, AssertionError, RuntimeError

_MAPPED_BYTES = 1 << 16  # from this size on, the core gives a recording zeroed pages that it hasn't touched

# The labels of each recorded replica's layers. Making them anew would take half of every recording's time.
_labels: weakref.WeakKeyDictionary[Module, dict[object, str]] = weakref.WeakKeyDictionary()


@contextlib.contextmanager
def listening(listener: object) -> Iterator[None]:
    outer = _core._set_recorder(listener)
    try:
        yield
    finally:
        _core._set_recorder(outer)


class _Listener:
    """Has a forward pass draw from a generator of ours, which leaves the user's stream where it was."""

    allocated: Any = None  # so the core doesn't report new storage, and may take it from the buffer pool

    def __init__(self, seed: int) -> None:
        self.generator = Generator(seed)

    def escaped(self, tensor: Tensor, how: str) -> None:
        pass

    def detached(self, tensor: Tensor) -> None:
        pass

    def called(
        self,
        name: str,
        outputs: list[Tensor],
        inputs: list[Tensor],
        scalars: list[float],
        generator: Generator | None,
    ) -> object:
        return generator and self.generator


class _Noiseless(_Listener):
    """A draw gives the sum of its inputs, so that runs can be compared row by row."""

    def called(
        self,
        name: str,
        outputs: list[Tensor],
        inputs: list[Tensor],
        scalars: list[float],
        generator: Generator | None,
    ) -> object:
        if generator is None:
            return None
        for output in outputs:
            functools.reduce(Tensor.add, inputs, output.fill(0.5))
        return NotImplemented


def forward(model: Module, x: Activity, seed: int | None, feeding: Feeding = AS_A_WHOLE) -> list[Tensor]:
    """The model's outputs, drawn with `Generator(seed)`, or without noise."""
    run = functools.partial(predicted_keeping_state, model)
    with listening(_Noiseless(0) if seed is None else _Listener(seed)):
        return list(tensors_of(feeding.output(run, map_tensors(Tensor.clone, x))))


@contextlib.contextmanager
def _explaining_read_only() -> Iterator[None]:
    """NumPy doesn't say why it refuses to write to a replica's weights."""
    try:
        yield
    except ValueError as error:
        found = re.match(r"(.*): (assignment destination|output array) is read-only", str(error))
        if not found:
            raise
        raise ValueError(
            f"{found[1]}: cannot be exported: it keeps state between calls, "
            "by writing to a weight through NumPy"
        ) from error


def _running_layer(labels: dict[object, str]) -> str:
    """The label of the innermost layer on the stack."""
    frame: FrameType | None = sys._getframe(2)
    while frame and not isinstance(frame.f_locals.get("self"), Module):
        frame = frame.f_back
    if frame is None:
        return ""
    layer = frame.f_locals["self"]
    key = _engine.settings(layer)
    if key not in labels:
        labels[key] = _engine.label(layer)
    return labels[key]


class Recorder(_Listener):
    """Unless it `computes`, an op that the input reaches is only checked: no layer may look at its result."""

    copies_weights = False

    def __init__(
        self, model: Module, constants: Constants, computes: bool, expected: list[Any] | None = None
    ) -> None:
        super().__init__(0)
        self.computes = computes
        self.labels = _labels.setdefault(model, {})
        self.constants = constants
        self.expected = expected
        self.storage_uses: dict[object, StorageUse] = {}
        self.steps: list[Step] = []
        self.fingerprints: list[Any] = []  # of each step, all that must be the same in every pass
        self.refusal: ValueError | None = None
        self.weights = {
            getattr(layer, name)._memory[0]: (layer, name)
            for layer in _engine.walk(model)
            for name in shared_names(layer)
        }

    def refuse(self, reason: str) -> NoReturn:
        """Raised within the layer, the error gathers the layer's name and place on its way out."""
        self.refusal = ValueError(f"cannot be exported: {reason}")
        raise self.refusal

    def use_of(self, tensor: Tensor) -> StorageUse:
        storage = tensor._memory[0]
        if storage not in self.storage_uses:
            whole = _core._whole_storage(tensor)
            with listening(None):
                array = whole.numpy()
            if storage in self.weights:  # nothing may write to these, so they need no hashing
                if self.copies_weights and storage not in self.constants:
                    array = array.copy()
                constant = self.constants.setdefault(storage, Constant(array.nbytes, lambda: array))
            else:
                constant = self.constants.of_bytes(array.tobytes())
            self.storage_uses[storage] = StorageUse(whole, constant)
        return self.storage_uses[storage]

    def read(self, tensors: list[Tensor]) -> list[Constant | None]:
        return [self.use_of(tensor).read(tensor) for tensor in tensors]

    def allocated(self, tensor: Tensor) -> None:
        self.storage_uses[tensor._memory[0]] = StorageUse(_core._whole_storage(tensor), None)

    def escaped(self, tensor: Tensor, how: str) -> None:
        if self.use_of(tensor).varies:
            self.refuse(f"it reads values into Python by {how}, and the file would hold them as constants")

    def called(
        self,
        name: str,
        outputs: list[Tensor],
        inputs: list[Tensor],
        scalars: list[float],
        generator: Generator | None,
    ) -> object:
        self.require_supported(name, generator)
        changes_nothing = name == "fill" and repr(scalars) == "[0.0]" and self.is_fresh_zeros(*outputs)
        self.note(name, outputs, inputs, scalars, draws=generator is not None)
        if not self.computes and (changes_nothing or any(self.use_of(output).varies for output in outputs)):
            return NotImplemented
        return super().called(name, outputs, inputs, scalars, generator)

    def is_fresh_zeros(self, tensor: Tensor) -> bool:
        """Zeroing such storage would only make it take memory, which for many rows may be too much."""
        use = self.use_of(tensor)
        return use.is_untouched() and use.buffer.nbytes >= _MAPPED_BYTES

    def require_supported(self, name: str, generator: Generator | None) -> None:
        if not _core._is_forward_op(name):
            self.refuse(f"it calls {name}, an op for training that the C runner leaves out")
        if generator not in (None, _core._default_generator):
            self.refuse("it draws from a generator of its own, and in C the caller passes the only one")

    def note(
        self,
        name: str,
        outputs: list[Tensor],
        inputs: list[Tensor],
        scalars: list[float],
        draws: bool = False,
    ) -> None:
        for output in outputs:
            if output.n_element() and output._memory[0] in self.weights:
                layer, weight = self.weights[output._memory[0]]
                self.refuse(
                    f"it writes to {weight!r} of {_engine.label(layer)}, and a loaded model never changes"
                )
        sources = inputs + outputs if reads_output(name, scalars) else inputs
        self.compare((name, list(map(repr, scalars)), self.read(sources)))

        varies = draws or any(self.use_of(tensor).varies for tensor in sources)
        for output in filter(Tensor.n_element, outputs):
            self.use_of(output).write(output)
            self.use_of(output).varies |= varies
        self.steps.append(
            Step(name, self.views(outputs), self.views(inputs), scalars, draws, _running_layer(self.labels))
        )

    def compare(self, fingerprint: Any) -> None:
        place = len(self.fingerprints)
        if self.expected is not None and self.expected[place : place + 1] != [fingerprint]:
            self.refuse("it keeps state between calls, or computes outside Tensor methods: its calls differ")
        self.fingerprints.append(fingerprint)

    def views(self, tensors: list[Tensor]) -> list[BufferView]:
        return [self.use_of(tensor).view(tensor) for tensor in tensors]

    def run(self, model: Module, x: Activity, feeding: Feeding) -> Trace:
        """Each tensor of x must be contiguous, and have its storage to itself."""
        for tensor in tensors_of(x):
            self.allocated(tensor)
            self.use_of(tensor).write(tensor)
            self.use_of(tensor).varies = True
        inputs = self.views(list(tensors_of(x)))
        with listening(self), _explaining_read_only():
            outputs = [tensor.contiguous() for tensor in tensors_of(feeding.output(model.forward, x))]
            self.compare(self.read(outputs))
        if self.refusal:  # the layer caught it
            raise self.refusal

        waiting = {use.buffer: use.initialize(self.constants) for use in self.storage_uses.values()}
        steps: list[Step] = []
        for step in self.steps:
            steps += [first for view in step.operands for first in waiting.pop(view.buffer, [])]
            steps.append(step)
        steps += [first for view in self.views(outputs) for first in waiting.pop(view.buffer, [])]
        return Trace(inputs, self.views(outputs), steps).without_dead_steps()


def record(
    model: Module,
    x: Activity,
    constants: Constants,
    kind: type[Recorder] = Recorder,
    feeding: Feeding = AS_A_WHOLE,
) -> Trace:
    """One forward pass from cleared buffers, on an input with x's shapes and types."""
    recorder = kind(model.clear_state(), constants, computes=False)
    with listening(recorder):
        x = map_tensors(lambda tensor: tensor.empty_instance().resize(tensor.shape), x)
    return recorder.run(model, x, feeding)


def record_example(
    model: Module, example: Activity, constants: Constants, kind: type[Recorder] = Recorder
) -> tuple[Trace, Feeding]:
    """As a batch if the model takes it so. Past a user's layer, only a trial can show that it doesn't."""
    feeding = Feeding.like_predict(model, example)
    with contextlib.suppress(ValueError, IndexError):  # a fault of another kind shows again
        return record(model, example, constants, kind, feeding), feeding
    return record(model, example, constants, kind), AS_A_WHOLE


def require_repeatable(
    model: Module,
    first: Activity,
    second: Activity,
    feeding: Feeding,
    kind: type[Recorder] = Recorder,
    computes: bool = True,
) -> None:
    """Raises from within the first layer whose work differs between two passes, if there is one."""
    earlier = kind(model.clear_state(), Constants(), computes)
    earlier.run(model, first, feeding)
    kind(model, earlier.constants, computes, earlier.fingerprints).run(model, second, feeding)
