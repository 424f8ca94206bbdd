"""Makes each file operation of a save fail in turn, and checks that the old content or the new is left."""

import builtins
import contextlib
import errno
import io
import itertools
import os
import shutil
from pathlib import Path
from unittest import mock

WAYS = ("error", "interrupt", "kill")
"""An OSError in the operation's place; Ctrl-C just after it; no operation from that one on."""

_CHANGES = "chmod fsync link mkdir remove rename replace rmdir symlink truncate unlink"


class Killed(BaseException):
    """Stands for the end of the process: no cleanup reaches the disk after it."""


class Fault:
    """Counts operations, and fails the one with this number, from 0."""

    def __init__(self, way, number):
        self.way, self.number, self.operations = way, number, []

    def __str__(self):
        return f"{self.way} at the last of {self.operations[: self.number + 1]}"

    @property
    def has_struck(self):
        return len(self.operations) > self.number

    def guard(self, name, operation):
        def guarded(*arguments, **options):
            self.operations.append(name)
            is_due = len(self.operations) == self.number + 1
            if self.way == "kill" and self.has_struck:
                raise Killed
            if self.way == "error" and is_due:
                raise OSError(errno.EIO, "Injected failure")
            result = operation(*arguments, **options)
            if is_due:
                if isinstance(result, io.IOBase):
                    result.close()
                raise KeyboardInterrupt
            return result

        return guarded


class _File:
    """A file that is open for writing. It is no io class, so NumPy too has to go through `write`."""

    def __init__(self, file, fault):
        self._file = file
        self.write, self.flush = fault.guard("write", file.write), fault.guard("flush", file.flush)
        self.close = fault.guard("close", file.close)

    def __getattr__(self, name):
        return getattr(self._file, name)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        with self._file:
            self.close()


@contextlib.contextmanager
def injected(fault):
    """Within the block, whatever changes a file through `open` or `os` is an operation of the fault's."""
    plain_open = open

    def guarded_open(file, mode="r", *arguments, **options):
        if not set(mode) & set("wxa+"):
            return plain_open(file, mode, *arguments, **options)
        return _File(fault.guard("open", plain_open)(file, mode, *arguments, **options), fault)

    changes = {name: fault.guard(name, getattr(os, name)) for name in _CHANGES.split()}
    with (
        mock.patch.multiple(os, **changes),
        mock.patch.object(builtins, "open", guarded_open),
        mock.patch.object(io, "open", guarded_open),
    ):
        yield


def assert_old_or_new(folder, save_old, save_new, read, ways=WAYS, inject=injected):
    """Each function takes a folder, which is made within `folder`. `read` gives a value that has `==`.

    Whichever operation of `save_new` fails, `read` must give what it does after one of the two saves, and
    the new if no error was raised. Saving again must then work.
    """
    start, work = Path(folder, "start"), Path(folder, "work")
    start.mkdir()
    save_old(start)

    def begin_anew():
        shutil.rmtree(work, ignore_errors=True)
        shutil.copytree(start, work)

    begin_anew()
    old = read(work)
    save_new(work)
    new = read(work)
    assert old != new, "the two saves must differ"
    for way in ways:
        for number in itertools.count():
            begin_anew()
            fault, allowed = Fault(way, number), [new]
            try:
                with inject(fault):
                    save_new(work)
            except (OSError, KeyboardInterrupt, Killed):
                if not fault.has_struck:
                    raise
                allowed.append(old)
            if not fault.has_struck:
                assert number, "the save made no file operation that could fail"
                break
            try:
                left = read(work)
            except Exception as error:
                raise AssertionError(f"nothing can be read after {fault}") from error
            assert left in allowed, f"wrong content after {fault}"
            if left != new:
                save_new(work)
                assert read(work) == new, f"saving again fails after {fault}"
