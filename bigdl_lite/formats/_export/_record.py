"""Watches one forward pass through the core's recorder hook, and refuses what would replay wrongly."""

import contextlib
from collections.abc import Iterator
from typing import Any, NoReturn

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from bigdl_lite import _core
from bigdl_lite._core import Generator, Op, Tensor
from bigdl_lite.formats._export._trace import Buffer, Step, Trace, View
from bigdl_lite.nn import _interface
from bigdl_lite.nn._activity import Activity, map_tensors, tensors_of
from bigdl_lite.nn.module import Module


@contextlib.contextmanager
def _listening(listener: object, afterwards: object = None) -> Iterator[None]:
    _core._set_recorder(listener)
    try:
        yield
    finally:
        _core._set_recorder(afterwards)


class _Listener:
    """Has a forward pass draw from a generator of ours, which leaves the user's stream where it was."""

    def __init__(self, seed: int) -> None:
        self.generator = Generator(seed)

    def allocated(self, tensor: Tensor, zeroed: bool) -> None:
        pass

    def escaped(self, tensor: Tensor, how: str) -> None:
        pass

    def called(
        self,
        name: str,
        outputs: list[Tensor],
        inputs: list[Tensor],
        scalars: list[float],
        generator: Generator | None,
    ) -> Generator | None:
        return generator and self.generator


def forward(model: Module, x: Activity, seed: int) -> list[Tensor]:
    """The model's outputs, drawn with `Generator(seed)`."""
    with _listening(_Listener(seed)), _interface.forward_only():
        return list(tensors_of(model.forward(map_tensors(Tensor.clone, x))))


def _overwrites(name: str, outputs: list[Tensor], inputs: list[Tensor], scalars: list[float]) -> bool:
    """Whether the call ignores what its outputs held, as addmm does only with beta 0. Found by trying."""
    results = []
    for filling in (0, -1):  # all bits set is NaN
        trial = [np.full(out.shape, filling, f"i{out.dtype.itemsize}").view(out.dtype) for out in outputs]
        Op(name)(*map(_core.from_numpy, trial), *inputs, *scalars, generator=Generator(0))
        results.append(trial)
    return all(map(np.array_equal, *results))


class _Memory:
    """What the pass has done to one storage so far."""

    def __init__(self, whole: Tensor, initial: bytes | None) -> None:
        self.whole = whole
        self.initial = initial  # None for zeros
        self.buffer = Buffer(whole.n_element() * whole.dtype.itemsize)
        self.written = np.zeros(whole.n_element(), np.bool_)
        self.needed = np.zeros(whole.n_element(), np.bool_)  # where the initial contents may be read
        self.varies = False  # from run to run

    def view(self, tensor: Tensor) -> View:
        offset = (tensor._memory[1] - self.whole._memory[1]) // tensor.dtype.itemsize
        return View(
            self.buffer, offset if tensor.n_element() else 0, tensor.dtype, tensor.shape, tensor.stride()
        )

    def _flags(self, flags: NDArray[np.bool_], tensor: Tensor) -> NDArray[np.bool_]:
        return as_strided(flags[self.view(tensor).offset :], tensor.shape, tensor.stride())

    def read(self, tensor: Tensor) -> bytes | None:
        """Notes a read, and gives the contents from before the pass if it sees any."""
        if self._flags(self.written, tensor).all():
            return None
        self._flags(self.needed, tensor)[...] = True
        return self.initial

    def write(self, tensor: Tensor) -> None:
        self._flags(self.written, tensor)[...] = True

    def settle(self) -> list[Step]:
        """Makes this a constant, or else gives the steps that must come before its first use."""
        if self.initial is None:
            return [Step("fill", [self.view(self.whole)], [], [0.0])] if self.needed.any() else []
        if not self.written.any():
            self.buffer.skipped, self.buffer.contents = self._needed_part(self.initial)
        elif self.needed.any():
            skipped, contents = self._needed_part(self.initial)
            size = self.whole.dtype.itemsize
            target = self.view(self.whole[skipped // size : (skipped + len(contents)) // size])
            source = target._replace(buffer=Buffer(self.buffer.nbytes, contents, skipped))
            return [Step("copy", [target], [source], [])]
        return []

    def _needed_part(self, initial: bytes) -> tuple[int, bytes]:
        """A constant may be a small view of the user's data set, whose rest must stay out of the file."""
        if self.needed.all():
            return 0, initial
        size, places = self.whole.dtype.itemsize, np.flatnonzero(self.needed)
        start, end = (int(places[0]), int(places[-1]) + 1) if len(places) else (0, 0)
        elements = np.frombuffer(initial, f"u{size}")[start:end] * self.needed[start:end]
        return start * size, elements.tobytes()


class _Recorder(_Listener):
    def __init__(self, model: Module, constants: dict[bytes, bytes], expected: list[Any] | None) -> None:
        super().__init__(0)
        self.constants = constants
        self.expected = expected
        self.memories: dict[object, _Memory] = {}
        self.steps: list[Step] = []
        self.signatures: list[Any] = []  # of each step, all that must be the same in every pass
        self.refusal: ValueError | None = None
        self.weights = {
            getattr(module, name)._memory[0]: f"{name!r} of {_interface.label(module)}"
            for module in _interface.walk(model)
            for name in _interface.stored_names(module)
        }

    def refuse(self, reason: str) -> NoReturn:
        """Raised within the layer, the error gathers the layer's name and place on its way out."""
        self.refusal = ValueError(f"cannot be exported: {reason}")
        raise self.refusal

    def memory_of(self, tensor: Tensor) -> _Memory:
        storage = tensor._memory[0]
        if storage not in self.memories:
            whole = _core._whole_storage(tensor)
            with _listening(None, afterwards=self):
                contents = whole.numpy().tobytes()
            self.memories[storage] = _Memory(whole, self.constants.setdefault(contents, contents))
        return self.memories[storage]

    def read(self, tensors: list[Tensor]) -> list[bytes | None]:
        return [self.memory_of(tensor).read(tensor) for tensor in tensors]

    def allocated(self, tensor: Tensor, zeroed: bool) -> None:
        self.memories[tensor._memory[0]] = _Memory(_core._whole_storage(tensor), None)

    def escaped(self, tensor: Tensor, how: str) -> None:
        if self.memory_of(tensor).varies:
            self.refuse(f"it reads values into Python by {how}, and the file would hold them as constants")

    def called(
        self,
        name: str,
        outputs: list[Tensor],
        inputs: list[Tensor],
        scalars: list[float],
        generator: Generator | None,
    ) -> Generator | None:
        if not _core._is_forward_op(name):
            self.refuse(f"it calls {name}, an op for training that the C runner leaves out")
        if generator not in (None, _core._default_generator):
            self.refuse("it draws from a generator of its own, and in C the caller passes the only one")
        for output in outputs:
            if output.n_element() and output._memory[0] in self.weights:
                self.refuse(
                    f"it writes to {self.weights[output._memory[0]]}, and a loaded model never changes"
                )
        with _listening(None, afterwards=self):
            sources = inputs if _overwrites(name, outputs, inputs, scalars) else inputs + outputs
        self.compare((name, list(map(repr, scalars)), self.read(sources)))

        draws = generator is not None
        varies = draws or any(self.memory_of(tensor).varies for tensor in sources)
        for output in filter(Tensor.n_element, outputs):
            self.memory_of(output).write(output)
            self.memory_of(output).varies |= varies
        self.steps.append(Step(name, self.views(outputs), self.views(inputs), scalars, draws))
        return super().called(name, outputs, inputs, scalars, generator)

    def compare(self, signature: Any) -> None:
        if self.expected is not None and signature not in self.expected[len(self.steps) :][:1]:
            self.refuse("it keeps state between calls, or computes outside Tensor methods: its calls differ")
        self.signatures.append(signature)

    def views(self, tensors: list[Tensor]) -> list[View]:
        return [self.memory_of(tensor).view(tensor) for tensor in tensors]

    def run(self, model: Module, x: Activity) -> Trace:
        x = map_tensors(Tensor.clone, x)
        for tensor in tensors_of(x):
            self.allocated(tensor, zeroed=False)
            self.memory_of(tensor).write(tensor)
            self.memory_of(tensor).varies = True
        inputs = self.views(list(tensors_of(x)))
        with _listening(self), _interface.forward_only():
            outputs = [tensor.contiguous() for tensor in tensors_of(model.forward(x))]
            self.compare(self.read(outputs))
        if self.refusal:  # the layer caught it
            raise self.refusal

        waiting = {memory.buffer: memory.settle() for memory in self.memories.values()}
        steps: list[Step] = []
        for step in self.steps:
            steps += [first for view in step.operands for first in waiting.pop(view.buffer, [])]
            steps.append(step)
        steps += [first for view in self.views(outputs) for first in waiting.pop(view.buffer, [])]
        return Trace(inputs, self.views(outputs), steps).without_dead_steps()


def record(model: Module, x: Activity, constants: dict[bytes, bytes]) -> Trace:
    """One forward pass from cleared buffers. `constants` lets several traces share one copy of each."""
    return _Recorder(model.clear_state(), constants, None).run(model, x)


def require_repeatable(model: Module, first: Activity, second: Activity) -> None:
    """Raises from within the first layer whose work differs between two passes, if there is one."""
    earlier = _Recorder(model.clear_state(), {}, None)
    earlier.run(model, first)
    _Recorder(model, earlier.constants, earlier.signatures).run(model, second)
