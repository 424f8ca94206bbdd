"""Small faults that a port might have, as edits of the reference's syntax tree."""

from __future__ import annotations

import ast
import copy
import functools
import importlib
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from importlib.machinery import SourceFileLoader
from pathlib import Path
from typing import Any
from unittest import mock

from bigdl_lite.conformance import _reference_port, reference

FOLDER = Path(reference.__file__).parent
Scope = Sequence[int | str]
"""Numbers of lines that run, or the name of a class that has an instance."""
_OPERATORS: dict[type, list[type]] = {
    **{ast.Add: [ast.Sub], ast.Sub: [ast.Add], ast.Mult: [ast.Div], ast.Div: [ast.Mult]},
    **{ast.FloorDiv: [ast.Mult], ast.Mod: [ast.FloorDiv], ast.Pow: [ast.Mult]},
    **{ast.LShift: [ast.RShift], ast.RShift: [ast.LShift], ast.BitAnd: [ast.BitOr]},
    **{ast.BitOr: [ast.BitAnd], ast.BitXor: [ast.BitOr], ast.And: [ast.Or], ast.Or: [ast.And]},
    **{ast.Lt: [ast.LtE, ast.GtE], ast.LtE: [ast.Lt, ast.Gt], ast.Gt: [ast.GtE, ast.LtE]},
    **{ast.GtE: [ast.Gt, ast.Lt], ast.Eq: [ast.NotEq], ast.NotEq: [ast.Eq]},
    **{ast.Is: [ast.IsNot], ast.IsNot: [ast.Is], ast.In: [ast.NotIn], ast.NotIn: [ast.In]},
}
_PAIRS = "min max", "minimum maximum", "argmin argmax", "sum mean", "floor ceil", "sin cos", "any all"
_OTHER_NAME = {a: b for pair in map(str.split, (*_PAIRS, "zeros ones")) for a, b in (pair, pair[::-1])}
_UNARY = "abs", "sqrt", "exp", "log", "sign", "tanh", "reversed", "sorted"


@dataclass(order=True)
class Mutation:
    """`node` becomes `replacement`. Only a request that reaches its `scope`, if it has one, can tell."""

    path: Path
    line: int
    node: ast.AST = field(compare=False)
    replacement: ast.AST = field(compare=False)
    scope: Scope = field(compare=False)

    def __str__(self) -> str:
        before, after = (ast.unparse(node)[:90] for node in (self.node, self.replacement))
        return f"{self.path.name}:{self.line}: {before} -> {after}"


def _with(node: Any, **fields: Any) -> Any:
    changed = copy.copy(node)
    vars(changed).update(fields)
    return changed


def _replacements(node: ast.AST) -> Iterator[ast.AST]:
    match node:
        case ast.BinOp(left, op, right):
            yield from (_with(node, op=other()) for other in _OPERATORS.get(type(op), ()))
            yield from (left, right)
        case ast.BoolOp(op, values):
            yield from (_with(node, op=_OPERATORS[type(op)][0]()), *values)
        case ast.AugAssign(target, op, value):
            yield from (_with(node, op=other()) for other in _OPERATORS.get(type(op), ()))
            yield from (ast.Assign([target], value, lineno=node.lineno), ast.Pass())
        case ast.Compare(ops=ops):
            for i, test in enumerate(ops):
                yield from (
                    _with(node, ops=[*ops[:i], new(), *ops[i + 1 :]]) for new in _OPERATORS[type(test)]
                )
        case ast.UnaryOp(operand=operand):
            yield operand
        case ast.IfExp(body=body, orelse=orelse):
            yield from (body, orelse)
        case ast.If():
            yield from (_with(node, test=ast.Constant(always)) for always in (True, False))
        case ast.Constant(bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(int(value)):
            yield from (ast.Constant(value + 1), ast.Constant(value - 1))
        case ast.Constant(float(value)):
            yield ast.Constant(value * 1.1 if value else 0.1)
        case ast.Expr(ast.Call()):
            yield ast.Pass()
        case ast.Call(ast.Attribute(attr=name) | ast.Name(name) as function, args):
            if name in _OTHER_NAME:
                key = "id" if isinstance(function, ast.Name) else "attr"
                yield _with(node, func=_with(function, **{key: _OTHER_NAME[name]}))
            if name in _UNARY and args:
                yield args[0]


def _walk(node: ast.AST, scope: Scope, in_function: bool) -> Iterator[tuple[ast.AST, Scope]]:
    """Each node outside annotations, with the statement, function or class that holds it."""
    if isinstance(node, ast.stmt) and (in_function or isinstance(node, ast.FunctionDef)):
        scope = range(node.lineno, (node.end_lineno or node.lineno) + 1)
    elif isinstance(node, ast.ClassDef):
        scope = [node.name]
    yield node, scope
    for name, value in ast.iter_fields(node):
        if name not in ("annotation", "returns"):
            is_body = isinstance(node, ast.FunctionDef) and name == "body"
            for child in value if isinstance(value, list) else [value]:
                if isinstance(child, ast.AST):
                    yield from _walk(child, scope, in_function or is_body)


@functools.cache
def _tree(path: Path) -> ast.Module:
    return ast.parse(path.read_text())


def all_mutations() -> list[Mutation]:
    """Other operators, comparisons, constants, defaults and functions; dropped terms, branches and calls."""
    return [
        Mutation(path, getattr(node, "lineno", 0), node, replacement, scope)
        for path in sorted(FOLDER.glob("*.py"))
        for node, scope in _walk(_tree(path), (), False)
        for replacement in _replacements(node)
    ]


def _edited(mutation: Mutation) -> ast.Module:
    swap = {id(mutation.node): copy.deepcopy(mutation.replacement)}
    return ast.fix_missing_locations(copy.deepcopy(_tree(mutation.path), swap))


def port_with(mutation: Mutation | None) -> Any:
    """A ReferencePort with the fault in it."""
    return port_from({mutation.path: _edited(mutation)} if mutation else {})


def port_from(trees: dict[Path, ast.Module]) -> Any:
    """A ReferencePort on a new import of the reference, with these for its files."""
    load = SourceFileLoader.get_code

    def get_code(loader: SourceFileLoader, name: str) -> Any:
        if Path(loader.path) in trees:
            return compile(trees[Path(loader.path)], loader.path, "exec")
        return load(loader, name)

    package = sys.modules[reference.__name__.rpartition(".")[0]]
    with (
        mock.patch.dict(sys.modules),
        mock.patch.dict(vars(package)),
        mock.patch.object(SourceFileLoader, "get_code", get_code),
    ):
        for name in [each for each in sys.modules if each.startswith(reference.__name__)]:
            del sys.modules[name]
        del sys.modules[_reference_port.__name__], vars(package)["reference"]
        return importlib.import_module(_reference_port.__name__).ReferencePort()
