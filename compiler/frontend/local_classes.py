"""A `class` statement inside a function. CPython makes the class at build time, once for the constants it uses.

If it needs more than constants it is dynamic: a `Struct` of that class and of a namespace for each dynamic class in its
order of lookup. A namespace holds the attributes, and the cells that the methods share with the enclosing function.
An instance keeps its class in a field, so a method finds those cells through its first argument.
"""

from __future__ import annotations
import __future__

import ast
import copy
import enum
import types
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from msc.compiler.frontend import classes, expressions, folding, kinds, objects, operators, variables
from msc.compiler.frontend.scopes import assigned_names, names_in_methods, own_nodes
from msc.compiler.frontend.values import UNBOUND, Abstract, Known, Struct, Union, make_struct, make_tuple
from msc.compiler.ir.nodes import Operand
from msc.compiler.ir.values import FALSE

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter

CLASS = "<class>"
_DECLARATIONS = frozenset({"auto", "dataclass", "field", "namedtuple", "property"})
_HINT = "define the class at the file's top level, and pass what it needs to `__init__`"


@dataclass(frozen=True)
class _Captured:
    """What a method's real cell holds in place of a variable that is known only at run time."""

    statement: ast.ClassDef
    name: str


def real(value: Abstract) -> type | None:
    """The build-time class, if the value is a class."""
    known = value.items[0] if isinstance(value, Struct) and value.cls is type else value
    return known.value if isinstance(known, Known) and isinstance(known.value, type) else None


def is_dynamic(cx: Interpreter, cls: type) -> bool:
    return cx.compilation.class_statements.get(cls) in cx.heap.with_attributes


def _field(cls: type) -> str:
    return f"<{id(cls)}>"


def namespace_of(cx: Interpreter, owner: Abstract, base: type | None) -> Abstract:
    """That of `base`, for a class that derives from it or an instance of one."""
    if base is None or not is_dynamic(cx, base):
        cx.heap.decide(cx.heap.with_attributes, cx.compilation.class_statements[base])
    return objects.read(cx, owner if real(owner) else objects.read(cx, owner, CLASS), _field(base))


def derives(cx: Interpreter, cls: Abstract, wanted: Abstract) -> Operand:
    """`issubclass(cls, wanted)`, for a dynamic `wanted`."""
    own, base = real(cls), real(wanted)
    if own is None or base is None or not issubclass(own, base):
        return FALSE
    return operators.identical(cx, namespace_of(cx, cls, base), namespace_of(cx, wanted, base))


def _class_value(cx: Interpreter, cls: type, namespaces: Mapping[str, Abstract]) -> Struct:
    own = {_field(base): namespaces[_field(base)] for base in cls.__mro__ if is_dynamic(cx, base)}
    return make_struct(type, **{CLASS: Known(cls)}, **own)


def cell_for(cx: Interpreter, cell: Abstract, arguments: Sequence[Abstract]) -> Abstract:
    """The cell that a call with these arguments uses, where its function has `cell`."""
    captured = classes.instance_fields(cell.value).get("value") if isinstance(cell, Known) else None
    if not isinstance(captured, _Captured):
        return cell
    statement, name = captured.statement, captured.name
    receiver = arguments[0] if arguments and not isinstance(arguments[0], Union) else Known(None)
    order = (real(receiver) or cx.type_of(receiver)).__mro__
    base = next((cls for cls in order if cx.compilation.class_statements.get(cls) is statement), None)
    if base is None:
        cx.error(f"this function of `{statement.name}` uses `{name}`, so it must take `self` or `cls` first", _HINT)
    if name != statement.name:
        return objects.read(cx, namespace_of(cx, receiver, base), f"&{name}")
    dynamic = {_field(cls): namespace_of(cx, receiver, cls) for cls in base.__mro__ if is_dynamic(cx, cls)}
    return objects.new_cell(cx, name, _class_value(cx, base, dynamic))


def define(cx: Interpreter, node: ast.ClassDef) -> None:
    scope, dynamic = cx.frame.scope, node in cx.heap.with_attributes
    assert scope is not None
    computed = {part: name for part in node.body if (name := _computed_attribute(cx, node, part))}
    rest = copy.copy(node)
    rest.body = [part for part in node.body if part not in computed] or [ast.copy_location(ast.Pass(), node)]
    _check_body(cx, rest)
    shared = sorted(names_in_methods(node) & cx.frame.cells.keys() - {node.name})
    captured = [name for name in shared if not _is_constant(cx, node, name)]
    given = {name: variables.load(cx, name) for name in sorted({*shared} - {*captured} | {*_direct_uses(cx, rest)})}
    bases = {name: value for name, value in given.items() if isinstance(value, Struct) and real(value)}
    if not dynamic and (computed or captured or bases):
        cx.heap.decide(cx.heap.with_attributes, node)
    for name, value in given.items():
        is_base = name in bases and name in map(ast.unparse, node.bases)
        if not is_base and (name in captured or not isinstance(value, Known)):
            cx.error(f"the body of `{node.name}` uses the variable `{name}`, which is not a constant here", _HINT)
    constants = {name: value if isinstance(value, Known) else Known(real(value)) for name, value in given.items()}
    key = node, dynamic, tuple(captured), kinds.kind_of(cx, make_tuple(list(constants.values())))
    if key not in cx.compilation.local_classes:
        contents = {name: value.value for name, value in constants.items()}
        stand_ins = {name: _Captured(node, name) for name in [*captured, node.name] if dynamic}
        cx.compilation.local_classes[key] = _make(cx, rest, contents, stand_ins)
        cx.compilation.class_statements[cx.compilation.local_classes[key]] = node
    cls = cx.compilation.local_classes[key]
    if not dynamic:
        return variables.store(cx, node.name, Known(cls))
    if issubclass(cls, enum.Enum | tuple | BaseException):
        cx.error(f"an enum, tuple or exception such as `{node.name}` can use only constants of the function", _HINT)
    namespace = objects.create(cx, types.SimpleNamespace, node)
    for name in captured:
        objects.write(cx, namespace, f"&{name}", cx.frame.cells[name])
    for part, name in computed.items():
        assert isinstance(part, ast.Assign | ast.AnnAssign) and part.value is not None
        objects.write(cx, namespace, name, expressions.evaluate(cx, part.value))
    inherited = {name: item for base in bases.values() for name, item in zip(base.names, base.items)}
    variables.store(cx, node.name, _class_value(cx, cls, {**inherited, _field(cls): namespace}))


def _direct_uses(cx: Interpreter, node: ast.ClassDef) -> list[str]:
    """The enclosing function's variables that the statement itself reads."""
    assert cx.frame.scope is not None
    parts = own_nodes([*node.body, *node.bases, *node.decorator_list, *node.keywords])
    read = {part.id for part in parts if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Load)}
    return sorted(read & (cx.frame.scope.locals | cx.frame.cells.keys()) - assigned_names(node.body))


def _is_constant(cx: Interpreter, node: ast.ClassDef, name: str) -> bool:
    """Whether a variable that the methods use holds a constant, and will never hold anything else."""
    scope = cx.frame.scope
    assert scope is not None
    later = [statement for statement in scope.body if (statement.end_lineno or 0) >= node.lineno]
    shared = (part.names for part in ast.walk(scope.node) if isinstance(part, ast.Nonlocal))
    if name not in scope.locals or name in assigned_names(later) or any(name in names for names in shared):
        return False
    return isinstance(objects.read(cx, cx.frame.cells[name], "value"), Known)


def _computed_attribute(cx: Interpreter, node: ast.ClassDef, part: ast.stmt) -> str | None:
    """The name that a statement of the body assigns, if each run has to evaluate it."""
    match part:
        case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, ast.expr() as value):
            is_field = isinstance(part, ast.AnnAssign) and (node.decorator_list or node.bases)
            nodes = list(ast.walk(value))
            read = {one.id for one in nodes if isinstance(one, ast.Name)}
            if name.startswith("__") or isinstance(value, ast.Lambda) or read & assigned_names(node.body):
                return None
            return name if not is_field and any(_varies(cx, one) for one in nodes) else None
    return None


def _varies(cx: Interpreter, node: ast.AST) -> bool:
    """Whether this part of an expression may read state, change it, or make a new mutable object."""
    assert cx.frame.scope is not None
    match node:
        case ast.Call(callee):
            return ast.unparse(callee).rpartition(".")[2] not in _DECLARATIONS
        case ast.Name(name, ast.Load()):
            if name in cx.frame.cells:
                value: Abstract | None = objects.read(cx, cx.frame.cells[name], "value")
            else:
                value = cx.store.entries[cx.frame.key].get(name) or variables.read_namespace(cx, cx.frame.globals, name)
            if value is None or value is UNBOUND or real(value):
                return False
            return not isinstance(value, Known) or classes.is_mutable(value.value)
    return isinstance(node, ast.List | ast.Dict | ast.Set | ast.ListComp | ast.DictComp | ast.SetComp)


def _check_body(cx: Interpreter, node: ast.ClassDef) -> None:
    """What CPython evaluates once must be the same in every run."""
    declared = (part for part in node.body if not ast.unparse(part).startswith("__slots__"))
    for part in own_nodes([*declared, *node.decorator_list]):
        if _varies(cx, part):
            cx.error(f"the body of `{node.name}` has `{ast.unparse(part)[:40]}`, which is not a constant", _HINT)


def _make(cx: Interpreter, node: ast.ClassDef, constants: dict[str, Any], stand_ins: dict[str, _Captured]) -> type:
    """Runs the statement, in a function whose parameters are the variables that it uses."""
    given, name = {**stand_ins, **constants}, getattr(cx.frame.scope, "name", "").strip("<>")
    tree = ast.parse(f"def {name}({', '.join(given)}):\n    return lambda: {node.name}")
    assert isinstance(tree.body[0], ast.FunctionDef)
    tree.body[0].body.insert(0, node)
    module = compile(tree, cx.filename, "exec", __future__.annotations.compiler_flag, dont_inherit=True)
    code = next(part for part in module.co_consts if isinstance(part, types.CodeType))
    cx.compilation.sources.vouch_for(code)
    reader = folding.evaluate(cx, lambda: types.FunctionType(code, cx.frame.globals)(*given.values()), strict=True)
    cls: type = reader()
    reader.__closure__[0].cell_contents = stand_ins.get(node.name, cls)
    return cls
