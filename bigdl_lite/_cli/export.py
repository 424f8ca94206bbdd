"""Turn a BigDL model file into a file that the C library runs, or into ONNX."""

import argparse
import os

import bigdl_lite
from bigdl_lite._cli._plans import describe_signature
from bigdl_lite._cli._shapes import parse_shape
from bigdl_lite._cli._streams import open_output, stream_for_messages


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a file that BigDL's saveModel wrote")
    parser.add_argument("--weights", metavar="FILE", help="its separate weight file, if it has one")
    parser.add_argument(
        "--input-shape",
        type=parse_shape,
        nargs="+",
        action="append",
        required=True,
        metavar="SHAPE",
        help="an example input's shape, rows first, such as 1,28,28; repeat the option for a table of inputs",
    )
    parser.add_argument(
        "-o", "--output", required=True, metavar="FILE", help="the file to write: ONNX if it ends in .onnx"
    )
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
    names = args.input_name, args.output_name
    if args.output.lower().endswith(".onnx"):
        if args.compile:
            raise ValueError(
                "--compile is for the C library's files: an ONNX runtime makes its own improvements"
            )
        from bigdl_lite.formats._onnx.export import export

        lines = describe_signature(export(model, example, args.output, *names), with_names=True)
    else:
        predictor = bigdl_lite._predictor(model, example, *names, improves=args.compile)
        with open_output(args.output) as file:
            file.write(predictor._runner.contents())
        lines = describe_signature(predictor, with_names=any(names))
    print(f"wrote {args.output}", *lines, sep="\n", file=stream_for_messages(args.output))
    return 0
