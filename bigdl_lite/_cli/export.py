"""Turn a BigDL model file into a file that the C library runs."""

import argparse
import os
import re

import bigdl_lite


def _shape(text: str) -> tuple[int, ...]:
    sizes = re.split(r"[,x\s]+", text.strip("()[], "))
    if not all(size.isdecimal() and int(size) > 0 for size in sizes):
        raise argparse.ArgumentTypeError(f"expected positive sizes such as 1,28,28, but got {text!r}")
    return tuple(map(int, sizes))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a file that BigDL's saveModel wrote")
    parser.add_argument("--weights", metavar="FILE", help="its separate weight file, if it has one")
    parser.add_argument(
        "--input-shape",
        type=_shape,
        nargs="+",
        action="append",
        required=True,
        metavar="SHAPE",
        help="an example input's shape, rows first, such as 1,28,28; repeat the option for a table of inputs",
    )
    parser.add_argument("-o", "--output", required=True, metavar="FILE", help="the file to write")


def run(args: argparse.Namespace) -> int:
    from bigdl_lite.formats import _export

    for source in filter(None, (args.model, args.weights)):
        if os.path.exists(args.output) and os.path.samefile(source, args.output):
            raise ValueError(f"the output would replace {source}; give -o another name")
    model = bigdl_lite.load(args.model, args.weights)
    # "1 28 28" arrives as three parts.
    table = [bigdl_lite.Tensor(dtype=model.dtype).resize(sum(parts, ())) for parts in args.input_shape]
    rows, trace = next(
        iter(_export.export(model, table if len(table) > 1 else table[0], args.output).items())
    )

    print(f"wrote {args.output}")
    for kind, views in (("input", trace.inputs), ("output", trace.outputs)):
        for index, view in enumerate(views):
            sizes = ("rows", *view.shape[1:]) if rows else view.shape
            print(f"{kind} {index}: {view.dtype} ({', '.join(map(str, sizes))})")
    if not rows:
        print("the shape is fixed: the model does not treat the first dimension as independent rows")
    return 0
