"""Describe a BigDL model file: its layers, its parameter counts, and what it needs that we lack.

It needs neither the weight file nor every layer. Given the weight file, it checks that too.
"""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("model", metavar="MODEL", help="the model file")
    parser.add_argument("--weights", metavar="FILE", help="its separate weight file, if it has one")


def run(args: argparse.Namespace) -> int:
    """Print the report."""
    from bigdl_lite.formats._bigdl.report import report

    print("\n".join(report(args.model, args.weights)))
    return 0
