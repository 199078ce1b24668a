"""A function's syntax, ready to interpret: its body as statements, and where each of its names lives."""

from __future__ import annotations

import ast
import copy
from collections.abc import Iterable, Iterator
from functools import cached_property

from msc.compiler.frontend.liveness import Liveness

Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
FunctionSyntax = ast.FunctionDef | ast.Lambda | Comprehension

FIRST_ITERABLE = ".0"
"""The parameter of the generator function that a comprehension becomes."""

_CONSUMERS = frozenset(
    {"all", "any", "dict", "extend", "join", "list", "max", "min", "next", "prod", "set", "sorted", "sum", "tuple"}
)


class Scope:
    """One `def`, `lambda` or comprehension.

    A comprehension is a generator function of its first iterable. If it runs at once (`immediate`) it takes its free
    variables by value, so that they need no cells.
    """

    def __init__(self, node: FunctionSyntax, filename: str, immediate: bool = False) -> None:
        self.node = node
        self.filename = filename
        self.name = node.name if isinstance(node, ast.FunctionDef) else "<lambda>"
        self.is_comprehension = isinstance(node, Comprehension)
        self.arguments, self.body = _arguments_and_body(node)
        a = self.arguments
        self.parameters = tuple(p.arg for p in (*a.posonlyargs, *a.args, *a.kwonlyargs, a.vararg, a.kwarg) if p)
        self.children: dict[ast.AST, Scope] = {}
        self.globals: set[str] = set()
        self.nonlocals: set[str] = set()
        self.is_generator = False

        self.in_methods: set[str] = set()
        """The names that the methods of its classes mention."""

        read: set[str] = set()
        for part in own_nodes(self.body):
            self._note(part, read)
        self.traps_stop = self.is_generator and not isinstance(node, ast.ListComp | ast.SetComp | ast.DictComp)
        """Whether a `StopIteration` that leaves it becomes a `RuntimeError`."""
        self.immediate = immediate and not self.nonlocals
        bound = assigned_names(self.body) | set(self.parameters)
        self.locals = frozenset(bound - self.globals - self.nonlocals)
        wanted = {name for child in self.children.values() for name in child.free}
        self.free: frozenset[str] = frozenset((read | wanted | self.nonlocals) - self.locals - self.globals)
        self.by_reference: frozenset[str] = frozenset(self.in_methods).union(
            name
            for child in self.children.values()
            for name in (child.by_reference & child.free if child.immediate else child.free)
        )
        self.cells = self.locals & self.by_reference

    def _note(self, node: ast.AST, read: set[str]) -> None:
        match node:
            case ast.Name(name):
                read.update((name, "__class__") if name == "super" else (name,))
            case ast.ClassDef():
                self.in_methods |= names_in_methods(node)
                read |= self.in_methods
            case ast.Global(names):
                self.globals.update(names)
            case ast.Nonlocal(names):
                self.nonlocals.update(names)
            case ast.Yield() | ast.YieldFrom():
                self.is_generator = True
            case ast.NamedExpr(ast.Name(name)) if self.is_comprehension:
                self.nonlocals.add(name)
            case ast.Call(ast.Name(name) | ast.Attribute(attr=name), [ast.GeneratorExp() as only, *_]):
                self.children[only] = Scope(only, self.filename, immediate=name in _CONSUMERS)
            case ast.ListComp() | ast.SetComp() | ast.DictComp():
                self.children[node] = Scope(node, self.filename, immediate=True)
            case ast.FunctionDef() | ast.Lambda() | ast.GeneratorExp() if node not in self.children:
                self.children[node] = Scope(node, self.filename)

    @cached_property
    def liveness(self) -> Liveness:
        return Liveness(self.body, self._names_read)

    @cached_property
    def needs_resuming(self) -> bool:
        """Whether the generator can't be inlined into a loop: a `yield` has a value, or is under a handler."""
        nodes = list(own_nodes(self.body))
        statements = {node.value for node in nodes if isinstance(node, ast.Expr)}
        guarded = (node.body for node in nodes if isinstance(node, ast.Try))
        return not statements.issuperset(yields_in(self.body)) or any(map(yields_in, guarded))

    @cached_property
    def cleans_up(self) -> bool:
        """Whether closing the generator early would run some of its code."""
        return bool(guarded_yields(self.body))

    def _names_read(self, node: ast.AST) -> frozenset[str]:
        names: set[str] = set()
        for part in own_nodes([node]):
            if isinstance(part, ast.Name) and not isinstance(part.ctx, ast.Store):
                names.update((part.id, *self.parameters[:1]) if part.id == "super" else (part.id,))
            elif part in self.children:
                names |= self.children[part].free
        return frozenset(names)


def own_nodes(roots: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """The nodes that run in the scope that `roots` are in, each before its children."""
    stack = list(roots)
    while stack:
        node = stack.pop()
        yield node
        if isinstance(node, ast.FunctionDef | ast.Lambda):
            stack += [*node.args.defaults, *filter(None, node.args.kw_defaults), *getattr(node, "decorator_list", ())]
        elif isinstance(node, Comprehension):
            stack.append(node.generators[0].iter)
        elif isinstance(node, ast.AnnAssign):
            stack += filter(None, (node.target, node.value))
        elif isinstance(node, ast.ClassDef):
            stack += (part for part in ast.walk(node) if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Load))
        else:
            stack += ast.iter_child_nodes(node)


def names_in_methods(definition: ast.ClassDef) -> set[str]:
    """The variables of enclosing scopes that its functions may use."""
    methods = (node for node in own_nodes(definition.body) if isinstance(node, ast.FunctionDef | ast.Lambda))
    return {name for method in methods for name in Scope(copy.deepcopy(method), "").free} - {"__class__"}


def yields_in(roots: Iterable[ast.AST]) -> tuple[ast.AST, ...]:
    return tuple(node for node in own_nodes(roots) if isinstance(node, ast.Yield | ast.YieldFrom))


def guarded_yields(roots: Iterable[ast.AST]) -> frozenset[ast.AST]:
    """Those at which closing the generator would run some of its code."""
    guarded: list[ast.AST] = []
    for node in own_nodes(roots):
        if isinstance(node, ast.With) or (isinstance(node, ast.Try) and node.finalbody):
            guarded.append(node)
        elif isinstance(node, ast.Try):
            caught = " ".join(ast.unparse(h.type) if h.type else "BaseException" for h in node.handlers)
            guarded += node.body if "BaseException" in caught or "GeneratorExit" in caught else ()
    return frozenset(yields_in(guarded))


def assigned_names(roots: Iterable[ast.AST]) -> set[str]:
    names: set[str] = set()
    for node in own_nodes(roots):
        match node:
            case ast.Name(name, ast.Store() | ast.Del()) | ast.FunctionDef(name) | ast.ClassDef(name):
                names.add(name)
            case ast.ExceptHandler(name=str(name)) | ast.MatchAs(name=str(name)) | ast.MatchStar(str(name)):
                names.add(name)
            case ast.MatchMapping(rest=str(name)):
                names.add(name)
            case ast.alias(name, alias):
                names.add(alias or name.partition(".")[0])
            case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
                names.update(part.target.id for part in ast.walk(node) if isinstance(part, ast.NamedExpr))
    return names


def _arguments_and_body(node: FunctionSyntax) -> tuple[ast.arguments, list[ast.stmt]]:
    if isinstance(node, ast.FunctionDef):
        return node.args, _nest_after_exits(node.body)
    if isinstance(node, ast.Lambda):
        return node.args, [ast.copy_location(ast.Return(node.body), node.body)]
    element = ast.Tuple([node.key, node.value], ast.Load()) if isinstance(node, ast.DictComp) else node.elt
    body: ast.stmt = ast.Expr(ast.Yield(element))
    for clause in reversed(node.generators):
        for condition in reversed(clause.ifs):
            body = ast.If(condition, [body], [])
        source = ast.Name(FIRST_ITERABLE, ast.Load()) if clause is node.generators[0] else clause.iter
        body = ast.For(clause.target, source, [body], [], None)
    arguments = ast.arguments([], [ast.arg(FIRST_ITERABLE)], None, [], [], None, [])
    return arguments, [ast.fix_missing_locations(ast.copy_location(body, node))]


def _always_leaves(block: list[ast.stmt]) -> bool:
    last = block[-1] if block else None
    if isinstance(last, ast.If):
        return _always_leaves(last.body) and _always_leaves(last.orelse)
    return isinstance(last, ast.Return | ast.Break | ast.Continue | ast.Raise)


def _nest_after_exits(block: list[ast.stmt]) -> list[ast.stmt]:
    """Moves what follows an `if` into the arm that doesn't leave, which saves a flag and keeps tail calls last."""
    for position, statement in enumerate(block):
        rest = block[position + 1 :]
        if isinstance(statement, ast.If) and rest and not isinstance(statement.body[-1], ast.Raise):
            if _always_leaves(statement.body):
                statement.orelse += rest
                del block[position + 1 :]
            elif _always_leaves(statement.orelse):
                statement.body += rest
                del block[position + 1 :]
        if not isinstance(statement, ast.FunctionDef | ast.ClassDef):
            for holder in (statement, *getattr(statement, "handlers", ()), *getattr(statement, "cases", ())):
                for name in ("body", "orelse", "finalbody"):
                    _nest_after_exits(getattr(holder, name, []))
    return block
