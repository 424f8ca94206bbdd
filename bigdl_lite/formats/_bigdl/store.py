"""Put a model on disk, so that a kill or a full disk at any moment leaves one that loads."""

import contextlib
import errno
import itertools
import os
import secrets
import shutil

from bigdl_lite import nn
from bigdl_lite.formats._atomic import atomic_write, replaceable

from .capture import capture
from .description import FilePath
from .encode import encode
from .schema import MAX_INT32
from .weight_file import waiting_path, write_storages

_ROOM_FOR_LAYERS = 1 << 24  # bytes of a model file that the weights must leave free


def save(
    module: nn.Module, path: FilePath, weights: FilePath | None = None, over_write: bool = False
) -> None:
    """Write a model file, and a weight file if `weights` is given."""
    names = [path] if weights is None else [path, weights]
    targets = [replaceable(name) for name in names]
    if len(set(targets)) < len(targets):
        raise ValueError(f"the model and its weights need two files, but both are to go to {path}")
    for name, target in zip(names, targets, strict=True):
        if target.exists() and not over_write:
            raise FileExistsError(errno.EEXIST, "File exists (over_write=True replaces it)", os.fspath(name))

    # Ids are all that ties a weight file to its model file, so each pair gets its own.
    first_id = 1 if weights is None else 1 + secrets.randbelow(1 << 30)
    ids = itertools.count(first_id)
    description = capture(module, ids)
    storages = description.storages or {}
    attributes = (value for layer in description.root.walk() for value in layer.attributes.values())
    room = MAX_INT32 - _ROOM_FOR_LAYERS - sum(len(value) for value in attributes if isinstance(value, bytes))
    if room < 0:
        raise ValueError("a model file holds less than 2 GiB, and the arrays of its custom layers take more")
    if weights is None:
        if room < sum(array.nbytes for array in storages.values()):
            raise ValueError("a model file holds less than 2 GiB: give a weightPath for a model of this size")
        parts = encode(description, ids, with_weights=True)
        with atomic_write(path) as file:
            for part in parts:
                file.write(part)
        return

    # Two files can't be replaced at once. Replacing the model file decides: before, the earlier pair is
    # whole; after, `load` finds the new weights under their waiting name until the last step renames them.
    model_bytes = b"".join(encode(description, ids, with_weights=False))
    waiting = waiting_path(weights, first_id)
    try:
        with atomic_write(waiting) as file:
            with contextlib.suppress(FileNotFoundError):
                shutil.copymode(weights, file.name)
            write_storages(file, storages)
        with atomic_write(path) as file:
            file.write(model_bytes)
    except OSError as error:
        waiting.unlink(missing_ok=True)
        if error.filename == str(waiting):
            error.filename = os.fspath(weights)
        raise
    os.replace(waiting, targets[1])
