"""A shape as people type it."""

import argparse
import re


def parse_shape(text: str) -> tuple[int, ...]:
    sizes = re.split(r"[,x\s]+", text.strip("()[], "))
    if not all(size.isdecimal() and int(size) > 0 for size in sizes):
        raise argparse.ArgumentTypeError(f"expected positive sizes such as 1,28,28, but got {text!r}")
    return tuple(map(int, sizes))
