"""Describe a BigDL model file, or an exported one.

For a BigDL file it gives the layers, the parameter counts, and what it needs that we lack. It needs neither
the weight file nor every layer. Given the weight file, it checks that too.
For an exported file it gives the inputs, the outputs and the steps.
"""

import argparse
from collections.abc import Iterator

from bigdl_lite._cli._plans import describe_signature, open_if_plan
from bigdl_lite._core import _Runner


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("model", metavar="MODEL", help="the model file")
    parser.add_argument("--weights", metavar="FILE", help="its separate weight file, if it has one")


def _describe_steps(runner: _Runner) -> Iterator[str]:
    counts = runner.row_counts()
    yield f"format version {runner.version()}, {len(runner.contents()):,} bytes"
    yield f"workspace: {runner.workspace_size():,} bytes"
    if counts[0]:
        yield f"plans for blocks of {', '.join(map(str, counts))} row(s)"
    steps = [step[1:] for step in runner.steps() if step[0] == counts[0]]
    yield f"{len(steps)} step(s){' for one row' if counts[0] else ''}:"
    for layer, op, shape in steps:
        yield f"  {op:<20} {shape!s:<20} {layer}".rstrip()


def run(args: argparse.Namespace) -> int:
    """Print the report."""
    from bigdl_lite.formats._bigdl.report import report

    if predictor := open_if_plan(args.model, args.weights):
        print(*describe_signature(predictor, with_names=True), *_describe_steps(predictor._runner), sep="\n")
    else:
        print(*report(args.model, args.weights), sep="\n")
    return 0
