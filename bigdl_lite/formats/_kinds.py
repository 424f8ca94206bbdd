"""Tells files by their first bytes, so that a reader that is given the wrong kind can say what it is."""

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
_FOREIGN = {
    rb"\xac\xed\x00\x05": (
        "a Java-serialised checkpoint, which only Java can read (re-save it with saveModel, or Scala's "
        "saveModule, in the BigDL version that wrote it, 0.3 or later)"
    ),
    rb"version https://git-lfs": "a Git LFS pointer (fetch the file itself with `git lfs pull`)",
    rb"(?i)\s*<(!doctype|html|\?xml)": "a web page, perhaps from a failed download",
    rb"crc\x00": "the checksum that Hadoop writes beside a file",
    rb"\x1f\x8b": "gzip-compressed (unpack it first)",
    rb"BZh\d": "bzip2-compressed (unpack it first)",
    rb"\xfd7zXZ": "xz-compressed (unpack it first)",
    rb"PK\x03\x04": "a zip archive, such as an .xlsx workbook or a PyTorch, Keras or .npz file",
    rb"\xd0\xcf\x11\xe0": "an Office file, such as an .xls workbook",
    rb"\x08[\x03-\x1f]\x12": "an ONNX model, which needs an ONNX runtime",
    rb"\x89HDF": "an HDF5 file",
    rb"\x93NUMPY": "a NumPy array",
    rb"\x80[\x02-\x05]": "a Python pickle",
    rb"\x04\x00\x00\x00": "a Torch7 file",
    rb"PAR1\x15": "a Parquet file",
    rb"ARROW1\x00": "an Arrow or Feather file",
    rb"\x89PNG": "a PNG image",
    rb"\xff\xd8\xff": "a JPEG image",
    rb"%PDF": "a PDF document",
}


def foreign_format(head: bytes) -> str | None:
    """What a file that starts so is, if other programs write it."""
    return next((kind for start, kind in _FOREIGN.items() if re.match(start, head)), None)


def refuse_other_kinds(path: str | os.PathLike[str], *wanted: str) -> None:
    """Raise if this regular file is of a known kind that isn't wanted. The loader checks any other."""
    with open(path, "rb") as file:
        head = file.read(4096)
    kind = next((kind for kind, (start, _) in _KINDS.items() if re.match(start, head, re.DOTALL)), None)
    if kind and kind not in wanted:
        raise ValueError(f"{path} is {kind}, not {wanted[0]}: open it with {_KINDS[kind][1]}")
