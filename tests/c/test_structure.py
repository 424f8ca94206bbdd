"""The C library's parts depend on each other one way."""

import re
from pathlib import Path

CSRC = Path(__file__).parents[2] / "csrc"

# A part may use itself and those after it. A file belongs to the longest prefix of its path.
ORDER = [
    "model/",
    "ops/gemm/",
    "ops/conv/",
    "ops/",
    "base/",
    "kernels/recurrent.",
    "kernels/conv/",
    "kernels/gemm/",
    "kernels/",
]

INCLUDE = re.compile(r'^\s*#\s*include "(?!bigdl_lite\.h)(.+)"', re.M)
FUNCTION = re.compile(r"^(?!static|typedef)\w[\w *]*?\b(bdl_\w+)\(", re.M)
KERNEL_DECLARATION = re.compile(r"^BDL_DECLARE_KERNEL\(\w+, (\w+)\)", re.M)
KERNEL_DEFINITION = re.compile(r"^(?:\w+ |MAP_|SUM_)KERNEL\((\w+)", re.M)


def read_sources():
    return {
        path.relative_to(CSRC).as_posix(): path.read_text(encoding="utf-8") for path in CSRC.rglob("*.[ch]")
    }


def rank(path):
    prefixes = [prefix for prefix in ORDER if path.startswith(prefix)]
    assert prefixes, f"{path} is not a path from csrc/ into a part that ORDER lists"
    return ORDER.index(max(prefixes, key=len))


def upward_includes(sources):
    edges = [(path, header) for path, text in sources.items() for header in INCLUDE.findall(text)]
    return [(path, header) for path, header in edges if rank(header) < rank(path)]


def upward_declarations(sources):
    """A header that declares a higher part's function would let calls go up where includes don't."""
    headers = {}
    for path, text in sources.items():
        if path.endswith(".h"):
            headers.update(dict.fromkeys(FUNCTION.findall(text) + KERNEL_DECLARATION.findall(text), path))
    found = []
    for path, text in sources.items():
        if path.endswith(".c"):
            names = FUNCTION.findall(text) + KERNEL_DEFINITION.findall(text)
            found += [(headers[name], name) for name in names if rank(headers.get(name, path)) > rank(path)]
    return found


def test_includes_run_one_way():
    assert upward_includes(read_sources()) == []


def test_no_header_declares_a_function_of_a_higher_part():
    assert upward_declarations(read_sources()) == []


def test_a_planted_include_is_found():
    sources = read_sources()
    sources["ops/conv/convolution.c"] += '#include "ops/gemm/blocked.h"\n'
    assert upward_includes(sources) == [("ops/conv/convolution.c", "ops/gemm/blocked.h")]


def test_a_planted_declaration_is_found():
    sources = read_sources()
    sources["ops/gemm/matmul.c"] += sources.pop("ops/product.c")
    assert ("ops/product.h", "bdl_product_time") in upward_declarations(sources)
