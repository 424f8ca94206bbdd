"""Tells apart the files that we write, so that a loader that is given the wrong kind names the right one."""

import os
import re

_ZIPPED = rb'PK\x03\x04.{26}header\.json\{"format": "bigdl_lite checkpoint", "version": \d+, '
_KINDS = {  # how a file starts, and what opens it
    "an exported model": (rb"BDLMODEL", "bigdl_lite.Predictor.load(path)"),
    "an update rule's file": (_ZIPPED + rb'"rule_version"', "bigdl.optim.optimizer.OptimMethod.load(path)"),
    "a checkpoint": (_ZIPPED, "bigdl_lite.optim.load_checkpoint(model, path) or Optimizer.resume(path)"),
    "a BigDL weight file": (rb"\x00\x00\x0e\x89", "bigdl_lite.load(model_file, path)"),
    "a BigDL model file": (rb"[\n\x12\x1a\x22\x3a].*com\.intel\.analytics\.", "bigdl_lite.load(path)"),
}


def refuse_other_kinds(path: str | os.PathLike[str], *wanted: str) -> None:
    """For a regular file. One of no known kind is left to the loader's own checks."""
    with open(path, "rb") as file:
        head = file.read(4096)
    kind = next((kind for kind, (start, _) in _KINDS.items() if re.match(start, head, re.DOTALL)), None)
    if kind and kind not in wanted:
        raise ValueError(f"{path} is {kind}, not {wanted[0]}: open it with {_KINDS[kind][1]}")
