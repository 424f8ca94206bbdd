"""A stage in a folder, on any file system that Spark reaches. docs/pipelines.md describes the format."""

from __future__ import annotations

import errno
import hashlib
import itertools
import json
import os
import re
import struct
import tempfile
import time
import uuid
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from py4j.protocol import Py4JJavaError
from pyspark.ml.util import MLReader, MLWriter
from pyspark.sql import SparkSession

import bigdl_lite
from bigdl_lite import nn, optim
from bigdl_lite.formats._bigdl import custom_classes
from bigdl_lite.nn.module import Module
from bigdl_lite.optim._codec import Codec, public_classes
from bigdl_lite.spark import _java_stream

VERSION = 1
_BIGDLS = "com.intel.analytics.", "zoo."
_MODELS = {"NNModel", "NNClassifierModel"}  # which open each other's folders
_CHECKSUM_KEY, _CHECKSUM_START = b'"metadataChecksum"', b'"bigdl_lite-sha256:'

_TRIGGERS = "EveryEpoch MaxEpoch MaxIteration MaxScore MinLoss SeveralIteration TriggerAnd TriggerOr"
_CLASSES = public_classes(nn.Criterion, optim.OptimMethod, optim.LearningRateSchedule)
_CLASSES |= {name: getattr(optim, name) for name in _TRIGGERS.split()}
CODEC = Codec(_CLASSES, "criterion, update rule, schedule or trigger", by_name=False, add_key="added")


class _Folder:
    """Behind Hadoop's API, as Spark's own stages are."""

    def __init__(self, session: Any, path: str | os.PathLike[str]) -> None:
        self.session, self.name = session or SparkSession.builder.getOrCreate(), os.fspath(path)
        self._path_of = self.session._jvm.org.apache.hadoop.fs.Path
        is_url = re.match(r"[A-Za-z][A-Za-z0-9+.-]+:/", self.name)  # Hadoop would see one in run-12:00 too
        path = self._path_of(self.name) if is_url else self._path_of(None, None, self.name)
        self._system = path.getFileSystem(self.session._jsparkSession.sessionState().newHadoopConf())
        self._path = self._system.makeQualified(path)
        self._earlier = self._beside(".bigdl_lite-earlier")

    def _beside(self, suffix: str) -> Any:
        """Hadoop's own `suffix` fails on a name with a colon."""
        return self._path_of(self._path.toString() + suffix)

    def _local(self, path: Path) -> Any:
        return self._path_of("file", None, str(path))

    def exists(self) -> bool:
        return bool(self._system.exists(self._path) or self._system.exists(self._earlier))

    def download(self, name: str, scratch: Path) -> Path:
        # A save that stopped between its two renames has left only the earlier stage.
        folder = self._path if self._system.exists(self._path) else self._earlier
        if not self._system.exists(source := self._path_of(folder, name)):
            raise FileNotFoundError(errno.ENOENT, "No saved stage has this file", f"{self.name}/{name}")
        try:
            self._system.copyToLocalFile(False, source, self._local(scratch / name), True)
        except Py4JJavaError as error:  # such as a wrong checksum
            raise ValueError(f"its {name} cannot be read: {error.java_exception.getMessage()}") from None
        return scratch / name

    def replace_by(self, source: Path) -> None:
        """No rename replaces a folder, so what was there steps aside until the copy has its place."""
        staged = self._beside(f".{uuid.uuid4().hex}.tmp")
        try:
            self._system.copyFromLocalFile(self._local(source), staged)
            if self._system.exists(self._path):
                self._delete(self._earlier)
                self._rename(self._path, self._earlier)
            self._move_in(staged)
            self._delete(self._earlier)
        except Py4JJavaError as error:
            raise OSError(f"cannot write {self.name}: {error.java_exception.getMessage()}") from None
        finally:
            self._delete(staged)

    def _move_in(self, staged: Any) -> None:
        try:
            self._rename(staged, self._path)
        except BaseException:
            if self._system.exists(self._earlier):
                self._delete(self._path)  # an object store renames a file at a time
                self._rename(self._earlier, self._path)
            raise

    def _rename(self, source: Any, target: Any) -> None:
        if not self._system.rename(source, target):
            raise OSError(f"cannot write {self.name}: {source} cannot be renamed to {target}")

    def _delete(self, path: Any) -> None:
        if self._system.exists(path) and not self._system.delete(path, True):
            raise OSError(f"cannot write {self.name}: {path} cannot be deleted")


def _ending(start: bytes) -> bytes:
    """The last entry of the metadata. Hadoop's own checksums are hidden files, which copies often lack."""
    return b', %s: %s%s"}' % (_CHECKSUM_KEY, _CHECKSUM_START, hashlib.sha256(start).hexdigest().encode())


def _verified(metadata: bytes) -> bytes:
    line, size = metadata.rstrip(b"\r\n"), len(_ending(b""))
    has_checksum = _CHECKSUM_KEY in line[-size:] or _CHECKSUM_START in line[-size:]
    if has_checksum and line[-size:] != _ending(line[:-size]):
        raise ValueError("its metadata is corrupt: the checksum doesn't match")
    return line


class Writer(MLWriter):  # type: ignore[misc]
    def __init__(self, stage: Any) -> None:
        super().__init__()
        self._stage = stage

    def save(self, path: str | os.PathLike[str]) -> None:
        folder = _Folder(self._sparkSession, path)
        if folder.exists() and not self.shouldOverwrite:
            raise FileExistsError(errno.EEXIST, "File exists (write().overwrite() replaces it)", folder.name)
        with tempfile.TemporaryDirectory() as scratch:
            self._write(Path(scratch), folder.session.version)
            folder.replace_by(Path(scratch))

    def _write(self, scratch: Path, spark_version: str) -> None:
        stage, module_numbers = self._stage, itertools.count()

        def store(_: str, value: Any) -> Any:
            if not isinstance(value, Module):
                return np.asarray(value).tolist()
            if classes := ", ".join(custom_classes(value)):
                raise ValueError(
                    f"cannot save a stage with custom layers ({classes}), since Spark's load takes no "
                    "classes. Save its model with saveModel, and make the stage again from "
                    f"bigdl_lite.load(path, custom_layers=[{classes}])"
                )
            number = next(module_numbers)
            suffix = f"-{number}" if number else ""
            value.saveModel(scratch / f"module{suffix}", scratch / f"weight{suffix}")
            return {"module": f"module{suffix}"}

        def entries(values: dict[str, Any]) -> dict[str, Any]:
            return {name: CODEC.encode(stage._bare(value), store) for name, value in values.items()}

        saved = {key.name: value for key, value in stage._paramMap.items() if getattr(key, "is_saved", True)}
        if left_out := [key.name for key in stage._paramMap if key.name not in saved]:
            warnings.warn(f"{stage._kind} is saved without its {' and '.join(left_out)}", stacklevel=4)
        metadata = {
            "class": f"{type(stage).__module__}.{type(stage).__name__}",
            "timestamp": round(time.time() * 1000),
            "sparkVersion": spark_version,
            "uid": stage.uid,
            "stageVersion": VERSION,
            "stage": stage._kind,
            "parts": entries({name: getattr(stage, name) for name in stage._parts}),
            "paramMap": entries(saved),
            "defaultParamMap": {},
        }
        (scratch / "metadata").mkdir()
        start = json.dumps(metadata).encode().removesuffix(b"}")
        (scratch / "metadata" / "part-00000").write_bytes(start + _ending(start) + b"\n")


class Reader(MLReader):  # type: ignore[misc]
    def __init__(self, kind: Any) -> None:
        super().__init__()
        self._type = kind

    def load(self, path: str | os.PathLike[str]) -> Any:
        folder = _Folder(self._sparkSession, path)
        with tempfile.TemporaryDirectory() as scratch:
            try:
                return self._read(folder, Path(scratch))
            except (
                AttributeError,
                LookupError,
                RecursionError,
                TypeError,
                ValueError,
                struct.error,
            ) as error:
                cause = f"its metadata lacks {error}" if isinstance(error, KeyError) else str(error)
                raise ValueError(
                    f"cannot load {folder.name}: {cause.replace(scratch, folder.name)}"
                ) from error

    def _read(self, folder: _Folder, scratch: Path) -> Any:
        def fetch(entry: dict[str, Any]) -> Module:
            name = entry["module"]
            if not re.fullmatch(r"module(-[0-9]+)?", name):
                raise ValueError(f"{name!r} is no module's file")
            weights = folder.download(name.replace("module", "weight"), scratch)
            return bigdl_lite.load(folder.download(name, scratch), weights)

        if not (parts := sorted(folder.download("metadata", scratch).glob("part-*"))):
            raise ValueError("its folder metadata is empty")
        metadata = json.loads(_verified(b"".join(map(Path.read_bytes, parts))))
        kind = metadata.get("stage", metadata["class"].rpartition(".")[2])
        if kind != self._type._kind and not {kind, self._type._kind} <= _MODELS:
            raise ValueError(f"it is no {self._type._kind}: use {kind}.load")
        if metadata["class"].startswith(_BIGDLS):
            size = _java_stream.feature_size(folder.download("samplePreprocessing", scratch).read_bytes())
            metadata["paramMap"]["featureSize"] = size
            metadata["parts"] = {"model": {"module": "module"}}
        elif (version := metadata["stageVersion"]) != VERSION:
            raise ValueError(
                f"it has format version {version!r}, but this release reads {VERSION}: "
                "a newer bigdl_lite may open it"
            )
        dressed = self._type._dressed
        stage = self._type(
            *(dressed(CODEC.decode(metadata["parts"][name], fetch)) for name in self._type._parts)
        )
        for name in "threshold", "firstClass":  # of a classifier's model that is opened for its scores
            if not stage.hasParam(name):
                metadata["paramMap"].pop(name, None)
        for name, entry in metadata["paramMap"].items():
            stage._set(**{stage.getParam(name).name: dressed(CODEC.decode(entry, fetch))})
        return stage._resetUid(metadata["uid"])
