"""Print all that programs may rely on, a line each. A release keeps its list in tests/released/.

A Python name is public only if the manual shows it, so no file's path is.

python tools/public_names.py > tests/released/COMMIT/names.txt
"""

import contextlib
import importlib
import inspect
import io
import pkgutil
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import bigdl_lite as bl
from bigdl_lite import _cli, _core

ROOT = Path(__file__).parents[1]
PACKAGES = ("", ".functional", ".nn", ".nn.ops", ".optim", ".datasets", ".conformance")


def _parameters(path: str, function: Any) -> Iterator[str]:
    """A line for each, so that one more, at the end and with a default, takes no line away."""
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        return
    yield f"{path} needs {[each.name for each in parameters if each.default is each.empty]}"
    for place, each in enumerate(parameters):
        position = "keyword" if each.kind is each.KEYWORD_ONLY else place
        yield f"{path} takes {position}: {each.replace(annotation=each.empty)}"


def _python() -> Iterator[str]:
    for suffix in PACKAGES:
        package = importlib.import_module(bl.__name__ + suffix)
        # `compile` is not in __all__, where a star import would hide Python's own.
        names = [*package.__all__, "compile"] if package is bl else package.__all__
        for name in names:
            path, value = f"{package.__name__}.{name}", getattr(package, name)
            yield path
            yield from _parameters(path, value)
            if inspect.isclass(value):
                yield from _members(path, value)


def _members(path: str, kind: type) -> Iterator[str]:
    """Its public bases, and what it has beyond theirs."""
    public = {getattr(package, name) for package in (bl.nn, bl.optim) for name in package.__all__}
    bases = [base for base in kind.__mro__[1:] if base in public]
    yield from (f"{path} is a {base.__name__}" for base in bases)
    for name, member in inspect.getmembers(kind):
        inherited = any(hasattr(base, name) for base in (*bases, tuple))
        if not name.startswith("_") and not inherited:
            yield f"{path}.{name}"
            yield from _parameters(f"{path}.{name}", member)


def _command_line() -> Iterator[str]:
    for found in pkgutil.iter_modules(_cli.__path__):
        if not found.name.startswith("_"):
            with contextlib.redirect_stdout(io.StringIO()) as text, contextlib.suppress(SystemExit):
                _cli.main([found.name, "--help"])
            yield f"bigdl-lite {found.name}"
            flags = re.findall(r"(?<![\w-])--?[a-z][\w-]*", text.getvalue())
            yield from (f"bigdl-lite {found.name} {flag}" for flag in flags)


def _c() -> Iterator[str]:
    for header in sorted(ROOT.glob("include/*.h")):
        code = re.sub(r"(?s)/\*.*?\*/", "", header.read_text())
        declarations = re.findall(r"(?m)^BDL_API [^;]*;|^typedef struct \w+ \{[^}]*\}|^typedef [^;{]*;", code)
        for each in (*declarations, *re.findall(r"BDL_\w+ = \d+|#define BDL_MAX\w+ \d+", code)):
            yield f"{header.name}: {' '.join(each.split())}"
    for source in sorted(ROOT.glob("csrc/ops/**/*.c")):  # exported files hold the ops' names
        for name in sorted(set(re.findall(r"\b[a-z][a-z0-9_]*\b", source.read_text()))):
            if _core._is_forward_op(name):
                yield f"op {name}"


def all_names() -> list[str]:
    """Python names and signatures, commands and flags, the C API, and the ops of exported files."""
    return list(dict.fromkeys((*_python(), *_command_line(), *_c())))


def public_names() -> list[str]:
    """All names, less the Python names that the manual does not show."""
    pages = [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]
    words = {word for page in pages for word in re.findall(r"\w+", page.read_text(encoding="utf-8"))}

    hidden = {line for line in _python() if not words.issuperset(line.split()[0].split("."))}
    return [line for line in all_names() if line not in hidden]


if __name__ == "__main__":
    print("\n".join(public_names()))
