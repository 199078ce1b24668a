"""A `class` statement inside a function. The class is made once, at build time, so it may depend only on constants."""

from __future__ import annotations
import __future__

import ast
import types
from typing import TYPE_CHECKING

from msc.compiler.frontend import classes, folding, kinds, variables
from msc.compiler.frontend.scopes import assigned_names, own_nodes
from msc.compiler.frontend.values import Known, make_tuple

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter

_DECLARATIONS = frozenset({"auto", "dataclass", "field", "namedtuple", "property"})
_HINT = "define the class at the file's top level, and pass what it needs to `__init__`"


def define(cx: Interpreter, node: ast.ClassDef) -> None:
    scope = cx.frame.scope
    assert scope is not None
    visible = (scope.locals | cx.frame.cells.keys()) - {node.name}
    names = _maker(cx, node, sorted(visible), nested=True).co_freevars
    captured = [_constant(cx, node, name) for name in names]
    _check_body(cx, node)
    key = node, kinds.kind_of(cx, make_tuple(captured))
    if key not in cx.compilation.local_classes:
        make = types.FunctionType(_maker(cx, node, list(names), nested=False), cx.frame.globals)
        cls = folding.evaluate(cx, lambda: make(*(item.value for item in captured)), strict=True)
        members = (item for name, item in vars(cls).items() if not name.endswith("_"))
        if any(map(classes.is_mutable, members)) and not issubclass(cls, tuple):
            cx.error(f"`{node.name}` has a mutable class attribute, which each call would have to make anew", _HINT)
        cx.compilation.local_classes[key] = cls
    variables.store(cx, node.name, Known(cx.compilation.local_classes[key]))


def _maker(cx: Interpreter, node: ast.ClassDef, names: list[str], nested: bool) -> types.CodeType:
    """A function of `names` that runs the statement. If `nested`, it takes those that it needs as free variables."""
    name = getattr(cx.frame.scope, "name", "").strip("<>")
    inner = "def inner():\n        " * nested
    tree = ast.parse(f"def {name}({', '.join(filter(str.isidentifier, names))}):\n    {inner}return {node.name}")
    [part for part in ast.walk(tree) if isinstance(part, ast.FunctionDef)][-1].body.insert(0, node)
    code: types.CodeType = compile(tree, cx.filename, "exec", __future__.annotations.compiler_flag, dont_inherit=True)
    for _ in range(1 + nested):
        code = next(part for part in code.co_consts if isinstance(part, types.CodeType))
    return code


def _constant(cx: Interpreter, node: ast.ClassDef, name: str) -> Known:
    scope = cx.frame.scope
    assert scope is not None
    later = [statement for statement in scope.body if (statement.end_lineno or 0) >= node.lineno]
    is_settled = name not in assigned_names(later) and name not in cx.frame.cells
    if not is_settled or not isinstance(value := variables.load(cx, name), Known):
        cx.error(f"the class `{node.name}` uses the variable `{name}`, which is not a constant here", _HINT)
    return value


def _check_body(cx: Interpreter, node: ast.ClassDef) -> None:
    """What the statement itself evaluates must not read or change any state."""
    for part in own_nodes([*node.body, *node.bases, *node.decorator_list]):
        match part:
            case ast.Call(callee) if ast.unparse(callee).rpartition(".")[2] not in _DECLARATIONS:
                cx.error(f"the body of `{node.name}` calls `{ast.unparse(callee)}`, which is not supported", _HINT)
            case ast.Name(name, ast.Load()) if name in cx.frame.globals:
                value = variables.read_namespace(cx, cx.frame.globals, name)
                if not isinstance(value, Known) or classes.is_mutable(value.value):
                    cx.error(f"the body of `{node.name}` reads `{name}`, which may change", _HINT)
