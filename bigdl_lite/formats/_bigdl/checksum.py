"""The checksum of a model file that we write: an attribute of the outermost module, which BigDL skips.

It occurs twice: empty among the other attributes, and with its value as the file's last bytes. So damage to
either one can't make the file pass for one that never had a checksum.
"""

import hashlib

from .description import FilePath
from .schema import CHECKSUM, DataType, ModuleMessage


def _attribute(text: str) -> bytes:
    """A message that follows another adds its attributes to that one's."""
    message = ModuleMessage()
    value = message.attributes.add(key=CHECKSUM).value
    value.data_type, value.string = DataType.STRING, text
    return bytes(message.SerializeToString())


def ending(data: bytes | memoryview) -> bytes:
    """What must follow these bytes of a model file."""
    return _attribute(hashlib.sha256(data).hexdigest())


_ENDING_SIZE = len(ending(b""))


def verify(data: bytes, path: FilePath) -> None:
    """Raise if the file has a checksum, and is not what was written."""
    last = data[-_ENDING_SIZE:]
    has_checksum = CHECKSUM.encode() in last or _attribute("") in data
    if has_checksum and last != ending(memoryview(data)[:-_ENDING_SIZE]):
        raise ValueError(f"{path} is truncated or corrupt: its checksum doesn't match")
