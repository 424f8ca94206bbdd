"""Watches one forward pass through the core's recorder hook, and refuses what would replay wrongly."""

import contextlib
import functools
import sys
from collections.abc import Iterator
from types import FrameType
from typing import Any, NoReturn

from bigdl_lite import _core, _engine
from bigdl_lite._core import Generator, Tensor
from bigdl_lite._engine.tables import Activity, map_tensors, tensors_of
from bigdl_lite._inference.prediction import predicted
from bigdl_lite._plan.feeding import AS_A_WHOLE, Feeding
from bigdl_lite._plan.storage_use import StorageUse
from bigdl_lite._plan.trace import BufferView, Constant, Constants, Step, Trace, reads_output
from bigdl_lite.nn.module import Module


@contextlib.contextmanager
def listening(listener: object, afterwards: object = None) -> Iterator[None]:
    _core._set_recorder(listener)
    try:
        yield
    finally:
        _core._set_recorder(afterwards)


class _Listener:
    """Has a forward pass draw from a generator of ours, which leaves the user's stream where it was."""

    def __init__(self, seed: int) -> None:
        self.generator = Generator(seed)

    def allocated(self, tensor: Tensor) -> None:
        pass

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
    """As in `Trace.without_noise`, a draw gives the sum of its inputs."""

    def called(self, name: str, outputs: list[Tensor], inputs: list[Tensor], *rest: Any) -> object:
        if rest[-1] is None:
            return None
        for output in outputs:
            functools.reduce(Tensor.add, inputs, output.fill(0.5))
        return NotImplemented


def forward(model: Module, x: Activity, seed: int | None, feeding: Feeding = AS_A_WHOLE) -> list[Tensor]:
    """The model's outputs, drawn with `Generator(seed)`, or without noise."""
    # A user's layer runs on its own state, where any that it keeps will show.
    run = functools.partial(predicted, model) if _engine.is_ours(model) else model.forward
    with listening(_Noiseless(0) if seed is None else _Listener(seed)):
        return list(tensors_of(feeding.output(run, map_tensors(Tensor.clone, x))))


def _running_layer() -> str:
    frame: FrameType | None = sys._getframe(2)
    while frame and not isinstance(frame.f_locals.get("self"), Module):
        frame = frame.f_back
    return _engine.label(frame.f_locals["self"]) if frame else ""


class Recorder(_Listener):
    """Unless it `computes`, an op that the input reaches is only checked: no layer may look at its result."""

    copies_weights = False

    def __init__(
        self, model: Module, constants: Constants, computes: bool, expected: list[Any] | None = None
    ) -> None:
        super().__init__(0)
        self.computes = computes
        self.trusts_weights = _engine.is_ours(model)  # to stay as they are, so that it needn't copy them
        self.constants = constants
        self.expected = expected
        self.storage_uses: dict[object, StorageUse] = {}
        self.steps: list[Step] = []
        self.signatures: list[Any] = []  # of each step, all that must be the same in every pass
        self.refusal: ValueError | None = None
        self.weights = {
            getattr(module, name)._memory[0]: f"{name!r} of {_engine.label(module)}"
            for module in _engine.walk(model)
            for name in _engine.stored_names(module)
        }

    def refuse(self, reason: str) -> NoReturn:
        """Raised within the layer, the error gathers the layer's name and place on its way out."""
        self.refusal = ValueError(f"cannot be exported: {reason}")
        raise self.refusal

    def use_of(self, tensor: Tensor) -> StorageUse:
        storage = tensor._memory[0]
        if storage not in self.storage_uses:
            whole = _core._whole_storage(tensor)
            with listening(None, afterwards=self):
                array = whole.numpy()
            if self.trusts_weights and storage in self.weights:
                array = array.copy() if self.copies_weights and storage not in self.constants else array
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
        self.note(name, outputs, inputs, scalars, draws=generator is not None)
        if not self.computes and any(self.use_of(output).varies for output in outputs):
            return NotImplemented
        return super().called(name, outputs, inputs, scalars, generator)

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
                self.refuse(
                    f"it writes to {self.weights[output._memory[0]]}, and a loaded model never changes"
                )
        sources = inputs + outputs if reads_output(name, scalars) else inputs
        self.compare((name, list(map(repr, scalars)), self.read(sources)))

        varies = draws or any(self.use_of(tensor).varies for tensor in sources)
        for output in filter(Tensor.n_element, outputs):
            self.use_of(output).write(output)
            self.use_of(output).varies |= varies
        self.steps.append(
            Step(name, self.views(outputs), self.views(inputs), scalars, draws, _running_layer())
        )

    def compare(self, signature: Any) -> None:
        if self.expected is not None and signature not in self.expected[len(self.signatures) :][:1]:
            self.refuse("it keeps state between calls, or computes outside Tensor methods: its calls differ")
        self.signatures.append(signature)

    def views(self, tensors: list[Tensor]) -> list[BufferView]:
        return [self.use_of(tensor).view(tensor) for tensor in tensors]

    def run(self, model: Module, x: Activity, feeding: Feeding) -> Trace:
        x = map_tensors(Tensor.clone, x)
        for tensor in tensors_of(x):
            self.allocated(tensor)
            self.use_of(tensor).write(tensor)
            self.use_of(tensor).varies = True
        inputs = self.views(list(tensors_of(x)))
        with listening(self):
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
    """One forward pass from cleared buffers."""
    return kind(model.clear_state(), constants, computes=False).run(model, x, feeding)


def record_example(
    model: Module, example: Activity, constants: Constants, kind: type[Recorder] = Recorder
) -> tuple[Trace, Feeding]:
    """As a batch if the model takes it so. Past a user's layer, only a trial can show that it doesn't."""
    feeding = Feeding.like_predict(model, example)
    with contextlib.suppress(ValueError, IndexError):  # a fault of another kind shows again
        return record(model, example, constants, kind, feeding), feeding
    return record(model, example, constants, kind), AS_A_WHOLE


def require_repeatable(
    model: Module, first: Activity, second: Activity, feeding: Feeding, kind: type[Recorder] = Recorder
) -> None:
    """Raises from within the first layer whose work differs between two passes, if there is one."""
    earlier = kind(model.clear_state(), Constants(), computes=True)
    earlier.run(model, first, feeding)
    kind(model, earlier.constants, True, earlier.signatures).run(model, second, feeding)
