"""Fetching and unpacking data. A file or folder appears whole or not at all."""

import http.client
import os
import shutil
import tarfile
import tempfile
import urllib.request
import zipfile
from typing import Any

from tqdm import tqdm

from bigdl_lite.formats._atomic import atomic_write

_PATIENCE = 60  # seconds of silence from the server


def maybe_download(filename: str, work_directory: str, source_url: str) -> str:
    """The file's path in that folder. It is fetched only if it isn't there."""
    path = os.path.join(work_directory, filename)
    if os.path.exists(path):
        return path
    os.makedirs(work_directory, exist_ok=True)
    print("Downloading data from", source_url)
    try:
        with urllib.request.urlopen(source_url, timeout=_PATIENCE) as response, atomic_write(path) as file:
            size = int(response.headers.get("Content-Length", 0))
            with tqdm.wrapattr(response, "read", total=size or None, desc=filename, disable=None) as source:
                shutil.copyfileobj(source, file)
            if file.tell() < size:
                raise OSError(f"it ended after {file.tell()} of {size} bytes")
    except (OSError, http.client.HTTPException) as error:
        raise OSError(
            f"cannot download {source_url} ({error}): fetch it yourself, and put it at {path}"
        ) from error
    return path


def unpacked(name: str, folder: str, archive: str, source_url: str) -> str:
    """The folder `name`, which the archive holds or is. That is fetched only if neither is there."""
    target = os.path.join(folder, name)
    if not os.path.exists(target):
        source = maybe_download(archive, folder, source_url)
        with tempfile.TemporaryDirectory(prefix=f".{name}.", dir=folder) as scratch:
            whole = os.path.join(scratch, "whole")
            safely: dict[str, Any] = {} if archive.endswith(".zip") else {"filter": "data"}
            try:
                shutil.unpack_archive(source, whole, **safely)
            except (EOFError, shutil.ReadError, tarfile.TarError, zipfile.BadZipFile) as error:
                raise ValueError(f"{source} is damaged ({error}): delete it to fetch it again") from error
            within = os.path.join(whole, name)
            os.rename(within if os.path.isdir(within) else whole, target)
    return target
