"""The feature size in BigDL's file `samplePreprocessing`.

That is Java's serialisation, from which nothing is built: the names of classes and the arrays of ints are
found by their bytes.
"""

import re
import struct

from bigdl_lite.spark._columns import Size

_MAGIC = b"\xac\xed\x00\x05"
_OBJECT = re.compile(rb"sr\x00(.)([\w.$]+)", re.DOTALL)  # the first of its class, with the name's length
# An array of ints or of such arrays, or one of a class that came before, up to its length.
_ARRAY = re.compile(rb"u(?:r\x00[\x02\x03]\[\[?I.{8}\x02\x00\x00xp|q\x00~..)(.{4})", re.DOTALL)

_NUMBER_TYPES = re.compile(r"scala\.reflect\.|.*\.TensorNumericMath\$")
_JOINTS = {
    "ChainedPreprocessing",
    "FeatureLabelPreprocessing",
    "MultiTensorsToSample",
    "TensorToSample",
    "ToTuple",
}
_READERS = {"ArrayToTensor", "MLlibVectorToTensor", "ScalarToTensor", "SeqToMultipleTensors", "SeqToTensor"}


def _array(data: bytes, start: int) -> tuple[int, int]:
    """The next one's length, and where its elements start."""
    if not (found := _ARRAY.search(data, start)):
        raise ValueError("samplePreprocessing lacks a size")
    return int.from_bytes(found[1], "big"), found.end()


def _ints(data: bytes, start: int) -> tuple[list[int], int]:
    """The next array, and its end."""
    count, start = _array(data, start)
    return list(struct.unpack_from(f">{count}i", data, start)), start + 4 * count


def feature_size(data: bytes) -> Size:
    """That of the first step that reads a column: the features' comes before the labels'."""
    readers = []
    for found in _OBJECT.finditer(data):
        name = found[2][: found[1][0]].decode()
        package, _, step = name.rpartition(".")
        if package.endswith(".feature.common") and step in _READERS | _JOINTS:
            readers += [(step, found.end())] * (step in _READERS)
        elif not _NUMBER_TYPES.match(name):
            raise NotImplementedError(
                f"the stage prepares its rows with {name}, which is not built: "
                "open its files `module` and `weight` with bigdl_lite.load, and prepare the column yourself"
            )
    if not data.startswith(_MAGIC) or not readers:
        raise ValueError("samplePreprocessing has no step that reads a column")
    step, start = readers[0]
    if step == "ScalarToTensor":
        return [1]
    if step != "SeqToMultipleTensors":
        return _ints(data, start)[0]
    sizes, (count, start) = [], _array(data, start)
    for _ in range(count):
        size, start = _ints(data, start)
        sizes.append(size)
    return sizes
