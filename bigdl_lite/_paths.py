"""Each path that a user gives passes through here, so that a URL is never taken for a local folder."""

import os
import re
from urllib.parse import unquote

# A scheme has two letters or more, since one is a drive. `Path` shortens "s3://" to "s3:/", or to "s3:".
_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+:([/\\]|$|:.*:/)")
# On Windows no slash stays before a drive.
_ROOT = r"/?(?=[A-Za-z]:)|(?=/(?!/))" if os.name == "nt" else r"(?=/(?!/))"
_FILE_URL = re.compile(rf"file:(//(localhost)?)?({_ROOT})", re.IGNORECASE)


def local_path(path: str | os.PathLike[str], *, escaped: bool = True) -> str:
    """The path on this machine that `path` names: itself, with `~` expanded, or that of its file: URL.

    Any other URL is refused. Hadoop's file: URLs are not `escaped`: there "%20" is three characters.
    """
    text = os.fsdecode(path)
    if prefix := _FILE_URL.match(text):
        rest = text[prefix.end() :]
        return unquote(rest, errors="surrogateescape") if escaped else rest
    if _URL.match(text):
        raise ValueError(
            f"{text} is not local: bigdl_lite reads and writes only this machine's files. Give a local path, "
            "such as one where that storage is mounted, or copy the files with the storage's own tools"
        )
    return os.path.expanduser(text)
