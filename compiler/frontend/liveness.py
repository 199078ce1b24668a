"""Which local variables may still be read at each point of a function, so that joins can leave the others out."""

from __future__ import annotations

import ast
from collections.abc import Callable
from dataclasses import dataclass

Names = frozenset[str]
_NONE: Names = frozenset()


@dataclass(frozen=True)
class _Targets:
    """What is live where `break` and `continue` go."""

    broken: Names = _NONE
    continued: Names = _NONE


class Liveness:
    """A backward analysis. A handler starts from the state before its `try`, so the body has no edges to it."""

    def __init__(self, body: list[ast.stmt], names_read: Callable[[ast.AST], Names]) -> None:
        self._read = names_read
        self.after: dict[ast.stmt, Names] = {}
        self.at_head: dict[ast.stmt, Names] = {}
        """For a loop, before each iteration; for a `try`, on entering its handlers."""
        self.in_finally: dict[ast.stmt, Names] = {}
        self.always: Names = _NONE
        """What a `finally` block reads, which any exit may pass through."""
        self.at_entry = self._block(body, _NONE, _Targets())
        if self.always:
            self.at_entry = self._block(body, self.always, _Targets())

    def _block(self, block: list[ast.stmt], live: Names, targets: _Targets) -> Names:
        for statement in reversed(block):
            self.after[statement] = live
            live = self._statement(statement, live, targets) | self.always
        return live

    def _statement(self, node: ast.stmt, live: Names, targets: _Targets) -> Names:
        read = self._read
        match node:
            case ast.Assign(assigned):
                return live.difference(*map(_overwritten, assigned)) | read(node)
            case ast.AnnAssign(target, _, ast.expr()):
                return live - _overwritten(target) | read(node)
            case ast.AugAssign(target):
                return live | _overwritten(target) | read(node)
            case ast.FunctionDef(name):
                return live - {name} | read(node)
            case ast.Return() | ast.Raise():
                return read(node)
            case ast.Break():
                return targets.broken
            case ast.Continue():
                return targets.continued
            case ast.If(test, body, orelse):
                return read(test) | self._block(body, live, targets) | self._block(orelse, live, targets)
            case ast.While() | ast.For():
                return self._loop(node, live, targets)
            case ast.Try():
                return self._try(node, live, targets)
            case ast.With(items, body):
                return self._block(body, live, targets).union(live, *map(read, items))
            case ast.Match(subject, cases):
                tests = [read(part) for case in cases for part in (case.pattern, case.guard) if part]
                return live.union(read(subject), *tests, *(self._block(case.body, live, targets) for case in cases))
        return live | read(node)

    def _loop(self, node: ast.While | ast.For, live: Names, targets: _Targets) -> Names:
        head = self._block(node.orelse, live, targets)
        if isinstance(node, ast.While):
            endless = isinstance(node.test, ast.Constant) and node.test.value
            head = self.always if endless else head | self._read(node.test)
        head |= self.at_head.get(node, _NONE)
        while True:
            body = self._block(node.body, head, _Targets(live, head))
            if isinstance(node, ast.For):
                body = body - _overwritten(node.target) | self._read(node.target)
            if body <= head:
                break
            head |= body
        self.at_head[node] = head
        return head | self._read(node.iter) if isinstance(node, ast.For) else head

    def _try(self, node: ast.Try, live: Names, targets: _Targets) -> Names:
        self.in_finally[node] = self._block(node.finalbody, _NONE, targets)
        self.always |= self.in_finally[node]
        live = self._block(node.finalbody, live, targets)
        handled = _NONE
        for handler in node.handlers:
            handled |= self._block(handler.body, live, targets) - {handler.name}
            handled |= self._read(handler.type) if handler.type else _NONE
        self.at_head[node] = handled
        return self._block(node.body, self._block(node.orelse, live, targets), targets) | handled


def _overwritten(target: ast.expr) -> Names:
    match target:
        case ast.Name(name):
            return frozenset((name,))
        case ast.Tuple(parts) | ast.List(parts):
            return _NONE.union(*map(_overwritten, parts))
        case ast.Starred(part):
            return _overwritten(part)
    return _NONE
