"""Run a BigDL model file, or an exported one, on the samples in a .npy file, and save its output.

The first dimension counts the samples. They pass a batch at a time, so they may exceed memory.
"""

import argparse
import contextlib
import math
import os
import sys
import tokenize
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bigdl_lite._cli._plans import has_fixed_shape, open_if_plan


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("model", metavar="MODEL", help="the model file")
    parser.add_argument("inputs", metavar="INPUT.npy", nargs="+", help="one file for each input of the model")
    parser.add_argument(
        "-o", "--output", metavar="OUT.npy", action="append", required=True, help="once for each output"
    )
    parser.add_argument("--weights", metavar="FILE", help="the model's separate weight file, if it has one")
    parser.add_argument("--batch-size", metavar="N", type=int, default=128, help="samples at a time (128)")


def _open_samples(path: str) -> NDArray[Any]:
    if os.path.exists(path) and not os.path.isfile(path):
        raise ValueError(f"{path} is not a regular file")
    try:
        array: NDArray[Any] = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, SyntaxError, tokenize.TokenError) as error:
        raise ValueError(f"{path} is not a whole .npy file of numbers, as np.save writes ({error})") from None
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{path} must hold real numbers, not {array.dtype}")
    if array.ndim == 0 or array.size == 0:
        raise ValueError(f"{path} holds no samples: its shape is {array.shape}")
    return array


def _predictions(
    predict: Callable[[Any], Any], inputs: list[NDArray[Any]], batch_size: int
) -> Iterator[list[NDArray[Any]]]:
    """Each batch's outputs, with a progress bar if the work is long."""
    from tqdm import tqdm

    from bigdl_lite.nn._samples import arrays_of

    interval = 0.1 if sys.stderr.isatty() else 10
    with tqdm(total=len(inputs[0]), unit=" samples", delay=1, mininterval=interval) as progress:
        for start in range(0, len(inputs[0]), batch_size):
            batch = [array[start : start + batch_size] for array in inputs]
            yield list(arrays_of(predict(batch if len(batch) > 1 else batch[0])))
            progress.update(len(batch[0]))


def _check_outputs(args: argparse.Namespace) -> None:
    taken = {os.path.realpath(path) for path in (args.model, args.weights, *args.inputs) if path}
    for path in args.output:
        if os.path.realpath(path) in taken:
            raise ValueError(f"the output {path} would replace another file of this command")
        taken.add(os.path.realpath(path))


def run(args: argparse.Namespace) -> int:
    """Write the output files, each whole or not at all."""
    from bigdl_lite import load
    from bigdl_lite.formats._atomic import atomic_write
    from bigdl_lite.nn._samples import as_samples

    if args.batch_size < 1:
        raise ValueError(f"--batch-size must be at least 1, not {args.batch_size}")
    _check_outputs(args)
    inputs, count = as_samples("the input", [_open_samples(path) for path in args.inputs])
    plan = open_if_plan(args.model, args.weights)
    if plan and has_fixed_shape(plan):
        raise ValueError(
            f"{args.model} has a fixed shape, so it can't take batches: export it with rows first"
        )
    predict = (
        plan.predict if plan else partial(load(args.model, args.weights).predict, batch_size=args.batch_size)
    )

    shapes: list[tuple[int, ...]] = []
    with contextlib.ExitStack() as stack:
        files = [stack.enter_context(atomic_write(path)) for path in args.output]
        for outputs in _predictions(predict, inputs, args.batch_size):
            if len(outputs) != len(files):
                raise ValueError(f"the model has {len(outputs)} outputs: give -o once for each")
            if not shapes:
                shapes = [(count, *output.shape[1:]) for output in outputs]
                for file, output, shape in zip(files, outputs, shapes, strict=True):
                    header = {"descr": output.dtype.str, "fortran_order": False, "shape": shape}
                    np.lib.format.write_array_header_1_0(file, header)
            for file, output, shape in zip(files, outputs, shapes, strict=True):
                if output[0].size != math.prod(shape[1:]):
                    raise ValueError("the shape of a sample's output changes with the size of the batch")
                file.write(output.tobytes())
    for path, shape in zip(args.output, shapes, strict=True):
        print(f"Wrote {path}: shape {shape}")
    return 0
