"""Fetching and unpacking data. A file or folder appears whole or not at all."""

import gzip
import hashlib
import http.client
import os
import shutil
import tarfile
import tempfile
import urllib.request
import zipfile
import zlib
from pathlib import Path

from tqdm import tqdm

from bigdl._lite.paths import local
from bigdl_lite.formats._atomic import atomic_write

_PATIENCE = 60  # seconds of silence from the server
_CHUNK = 1 << 16

_MNIST = "https://ossci-datasets.s3.amazonaws.com/mnist/"
SHA256 = {
    f"{_MNIST}train-images-idx3-ubyte.gz": "440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609",
    f"{_MNIST}train-labels-idx1-ubyte.gz": "3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c",
    f"{_MNIST}t10k-images-idx3-ubyte.gz": "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6",
    f"{_MNIST}t10k-labels-idx1-ubyte.gz": "f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6",
    "https://files.grouplens.org/datasets/movielens/ml-1m.zip": (
        "a6898adb50b9ca05aa231689da44c217cb524e7ebd39d264c56e2832f2c54e20"
    ),
    "https://nlp.stanford.edu/data/glove.6B.zip": (
        "617afb2fe6cbd085c235baf7a465b96f4112bd7f7ccb2b2cbd649fed9cbcf2fb"
    ),
    "https://qwone.com/~jason/20Newsgroups/20news-18828.tar.gz": (
        "380962ab5174e64eb8fee393d539d0793e03eb2b59a69df2318398935f4a48e2"
    ),
}
"""Of what our data sets download. A script's own address, such as Fashion-MNIST's, may serve anything."""


def maybe_download(filename: str, work_directory: str, source_url: str) -> str:
    """The file's path in that folder. It is fetched only if it isn't there."""
    work_directory = local(work_directory)
    path = os.path.join(work_directory, filename)
    if os.path.exists(path):
        return path
    os.makedirs(work_directory, exist_ok=True)
    print("Downloading data from", source_url)
    try:
        with urllib.request.urlopen(source_url, timeout=_PATIENCE) as response, atomic_write(path) as file:
            size, digest = int(response.headers.get("Content-Length", 0)), hashlib.sha256()
            with tqdm.wrapattr(response, "read", total=size or None, desc=filename, disable=None) as source:
                while chunk := source.read(_CHUNK):
                    digest.update(chunk)
                    file.write(chunk)
            if file.tell() < size:
                raise OSError(f"it ended after {file.tell()} of {size} bytes")
            if source_url in SHA256 and digest.hexdigest() != SHA256[source_url]:
                raise OSError(f"its SHA-256 is {digest.hexdigest()}, not {SHA256[source_url]}")
    except (OSError, http.client.HTTPException) as error:
        raise OSError(
            f"cannot download {source_url} ({error}): fetch it yourself, and put it at {path}"
        ) from error
    return path


def _unzip(source: str, folder: Path) -> None:
    with zipfile.ZipFile(source) as archive:
        archive.extractall(folder)  # which makes no links, and keeps every name within the folder


def _untar(source: str, folder: Path) -> None:
    """Writes only plain files within the folder. tarfile's own filter is missing before Python 3.11.4."""
    with gzip.open(source) as stream, tarfile.open(fileobj=stream, mode="r:") as archive:
        for entry in archive:
            if entry.isdir():
                continue
            path = (folder / entry.name).resolve()
            content = archive.extractfile(entry) if entry.isfile() or entry.islnk() else None
            if content is None or folder.resolve() not in path.parents:
                raise tarfile.TarError(f"{entry.name!r} is no plain file within its folder")
            path.parent.mkdir(parents=True, exist_ok=True)
            with open(path, "wb") as file:
                shutil.copyfileobj(content, file)
        stream.seek(0, os.SEEK_END)  # where gzip compares its checksum


def unpacked(name: str, folder: str, archive: str, source_url: str) -> str:
    """The folder `name`, which the archive holds or is. That is fetched only if neither is there."""
    folder = local(folder)
    target = os.path.join(folder, name)
    if not os.path.exists(target):
        source = maybe_download(archive, folder, source_url)
        with tempfile.TemporaryDirectory(prefix=f".{name}.", dir=folder) as scratch:
            whole = Path(scratch, "whole")
            unpack = _unzip if archive.endswith(".zip") else _untar
            try:
                unpack(source, whole)
            except (
                EOFError,
                KeyError,
                gzip.BadGzipFile,
                tarfile.TarError,
                zipfile.BadZipFile,
                zlib.error,
            ) as error:
                raise ValueError(f"{source} is damaged ({error}): delete it to fetch it again") from error
            within = os.path.join(whole, name)
            os.rename(within if os.path.isdir(within) else whole, target)
    return target
