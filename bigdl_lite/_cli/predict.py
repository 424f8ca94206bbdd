"""Run a BigDL model file, or an exported one, on the samples in a .npy, .csv or .tsv file.

A table has a sample in each row, and an array counts them in its first dimension. They pass a batch at a
time, so they may exceed memory. Each file's suffix gives its format. The name - is the standard input, or
the standard output, which gets CSV.
"""

from __future__ import annotations

import argparse
import contextlib
import math
import os
import sys
from collections.abc import Callable, Generator, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bigdl_lite._cli._inputs import Array, open_samples
from bigdl_lite._cli._outputs import Output
from bigdl_lite._cli._plans import has_fixed_shape, open_if_plan
from bigdl_lite._cli._shapes import parse_shape
from bigdl_lite._cli._streams import STANDARD, open_output, stream_for_messages
from bigdl_lite._cli._table import Table

Shape = tuple[Any, ...]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("model", metavar="MODEL", help="the model file")
    parser.add_argument("inputs", metavar="INPUT", nargs="+", help="one file for each input of the model")
    parser.add_argument(
        "-o", "--output", metavar="FILE", action="append", required=True, help="once for each output"
    )
    parser.add_argument("--weights", metavar="FILE", help="the model's separate weight file, if it has one")
    parser.add_argument("--batch-size", metavar="N", type=int, default=128, help="samples at a time (128)")
    group = parser.add_argument_group("reading the inputs", "Give each once for all, or once for each input.")
    add = partial(group.add_argument, action="append")
    add("--sample-shape", metavar="SHAPE", type=parse_shape, help="one sample's shape, such as 1,28,28")
    add("--skip-rows", metavar="N", type=int, help="how many lines lie above a table's first sample")
    add("--decimal", metavar="MARK", choices=[".", ","], help="a table's decimal mark: a point or a comma")


class _Model(NamedTuple):
    predict: Callable[[Any], Any]
    dtypes: list[np.dtype[Any]]
    shapes: list[Shape | None]  # a sample's, which a BigDL file doesn't record

    def fits(self, shape: Shape | None, width: int) -> bool:
        """Whether a sample may be so many numbers."""
        if shape is not None:
            return math.prod(shape) == width
        try:
            if len(self.shapes) == 1:
                self.predict(np.ones((3, width)))
        except (ValueError, IndexError):
            return False
        return True


def _check(args: argparse.Namespace) -> None:
    if args.batch_size < 1:
        raise ValueError(f"--batch-size must be at least 1, not {args.batch_size}")
    if (least := min(args.skip_rows or [0])) < 0:
        raise ValueError(f"--skip-rows must be at least 0, not {least}")
    if max(args.inputs.count(STANDARD), args.output.count(STANDARD)) > 1:
        raise ValueError("only one input and one output can be -")
    files = [args.model, args.weights, *(path for path in args.inputs if path != STANDARD)]
    taken = {os.path.realpath(path) for path in files if path}
    for path in (path for path in args.output if path != STANDARD):
        if os.path.realpath(path) in taken:
            raise ValueError(f"the output {path} would replace another file of this command")
        taken.add(os.path.realpath(path))


def _load(args: argparse.Namespace) -> _Model:
    from bigdl_lite import load

    count = len(args.inputs)
    if not (plan := open_if_plan(args.model, args.weights)):
        model = load(args.model, args.weights)
        predict = partial(model.predict, batch_size=args.batch_size)
        return _Model(predict, [np.dtype(model.dtype)] * count, [None] * count)
    if has_fixed_shape(plan):
        raise ValueError(
            f"{args.model} has a fixed shape, so it can't take batches: export it with rows first"
        )
    inputs = plan.inputs
    if len(inputs) != count:
        raise ValueError(f"the model has {len(inputs)} input(s): give one file for each")
    return _Model(plan.predict, [each.dtype for each in inputs], [each.shape[1:] for each in inputs])


def _option(args: argparse.Namespace, name: str, index: int) -> Any:
    """An option's value for one of the inputs."""
    values = getattr(args, name) or [None]
    if len(values) not in (1, len(args.inputs)):
        raise ValueError(f"give --{name.replace('_', '-')} once, or once for each input")
    return values[index % len(values)]


@contextlib.contextmanager
def _open_input(args: argparse.Namespace, model: _Model, index: int) -> Iterator[Array | Table]:
    shape = _option(args, "sample_shape", index)
    row_shape = shape or model.shapes[index]
    with open_samples(
        args.inputs[index],
        fits=partial(model.fits, row_shape),
        dtype=model.dtypes[index],
        skip_rows=_option(args, "skip_rows", index),
        decimal=_option(args, "decimal", index),
    ) as samples:
        if isinstance(samples, Table):
            shape = row_shape
        if shape is not None:
            if (size := math.prod(samples.sample_shape)) != math.prod(shape):
                raise ValueError(
                    f"{samples.name} has {size} number(s) for each sample, "
                    f"but the shape {shape} takes {math.prod(shape)}"
                )
            samples.sample_shape = shape
        yield samples


def _batches(inputs: list[Array | Table], batch_size: int) -> Generator[list[NDArray[Any]]]:
    """A batch from every input at a time, with a progress bar if the work is long."""
    from tqdm import tqdm

    lengths = {each.size for each in inputs if isinstance(each, Array)}  # a table's is not known yet
    if len(lengths) > 1:
        raise ValueError(f"the inputs must have one length, but have {min(lengths)} and {max(lengths)}")
    first = inputs[0]
    interval = 0.1 if sys.stderr.isatty() else 10
    in_bytes = isinstance(first, Table)
    with tqdm(total=first.size, unit=first.unit, unit_scale=in_bytes, delay=1, mininterval=interval) as bar:
        while True:
            batch = [each.read(batch_size) for each in inputs]
            counts = list(map(len, batch))
            if not any(counts):
                return
            if min(counts) < max(counts):
                short, long = (inputs[counts.index(pick(counts))].name for pick in (min, max))
                raise ValueError(
                    f"the inputs must have one length, but {short} has fewer samples than {long}"
                )
            yield batch
            bar.update(first.position - bar.n)


def _predict(
    model: _Model, inputs: list[Array | Table], batch: list[NDArray[Any]], done: int
) -> list[NDArray[Any]]:
    from bigdl_lite._inference.samples import arrays_of

    try:
        return list(arrays_of(model.predict(batch if len(batch) > 1 else batch[0])))
    except ValueError as error:
        if done:  # the shapes have been accepted, so a value is at fault
            raise ValueError(f"among samples {done + 1} to {done + len(batch[0])}: {error}") from None
        notes = [
            f". {each.name} was read as {each}; --sample-shape gives a row another shape"
            for each, shape in zip(inputs, model.shapes, strict=True)
            if isinstance(each, Table) and shape is None
        ]
        raise ValueError("".join([str(error), *notes])) from None


def run(args: argparse.Namespace) -> int:
    """Write the output files, each whole or not at all."""
    _check(args)
    model = _load(args)
    with contextlib.ExitStack() as stack:
        inputs = [stack.enter_context(_open_input(args, model, index)) for index in range(len(args.inputs))]
        outputs = [Output(path, stack.enter_context(open_output(path))) for path in args.output]
        batches = stack.enter_context(contextlib.closing(_batches(inputs, args.batch_size)))
        for number, batch in enumerate(batches):
            results = _predict(model, inputs, batch, number * args.batch_size)
            if len(results) != len(outputs):
                raise ValueError(f"the model has {len(results)} outputs: give -o once for each")
            for output, result in zip(outputs, results, strict=True):
                output.write(result)
        for output in outputs:
            output.update_header()
    messages = stream_for_messages(*args.output)
    for table in (each for each in inputs if isinstance(each, Table)):
        print(f"Read {table.name}: {table}", file=messages)
    for output in outputs:
        print(f"Wrote {output.path}: {output}", file=messages)
    return 0
