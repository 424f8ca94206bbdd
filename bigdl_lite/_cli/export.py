"""Turn a BigDL model file into a file that the C library runs."""

import argparse
import os
import re

import bigdl_lite
from bigdl_lite._cli._plans import describe_ports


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
    parser.add_argument(
        "--compile", action="store_true", help="make it quicker, in ways that may change the rounding"
    )
    for kind in "input", "output":
        parser.add_argument(f"--{kind}-name", action="append", metavar="NAME", help=f"once for each {kind}")


def run(args: argparse.Namespace) -> int:
    for source in filter(None, (args.model, args.weights)):
        if os.path.exists(args.output) and os.path.samefile(source, args.output):
            raise ValueError(f"the output would replace {source}; give -o another name")
    model = bigdl_lite.load(args.model, args.weights)
    # "1 28 28" arrives as three parts.
    table = [bigdl_lite.Tensor(dtype=model.dtype).resize(sum(parts, ())) for parts in args.input_shape]
    example = table if len(table) > 1 else table[0]
    predictor = bigdl_lite._predictor(
        model, example, args.input_name, args.output_name, improves=args.compile
    )
    predictor.save(args.output)
    print(f"wrote {args.output}", *describe_ports(predictor, args.input_name or args.output_name), sep="\n")
    return 0
