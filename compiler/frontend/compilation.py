"""Everything that one build knows across its exports and their attempts. Nothing outlives it."""

from __future__ import annotations

import ast
import linecache
import types
from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any

from msc.compiler.diagnostics import Diagnostic, Location
from msc.compiler.frontend import kinds
from msc.compiler.frontend.boundary import Boundary
from msc.compiler.frontend.constants import Constants
from msc.compiler.frontend.heap import HeapPlan
from msc.compiler.frontend.history import History
from msc.compiler.frontend.models.parts import Parts
from msc.compiler.frontend.registry import replacements
from msc.compiler.frontend.scopes import Scope
from msc.compiler.frontend.sources import Sources
from msc.compiler.frontend.values import Abstract, Site

if TYPE_CHECKING:
    from msc.compiler.frontend.versions import Finished, Version


class Compilation:
    def __init__(self, model_globals: object = None) -> None:
        self.sources = Sources()
        self.heap = HeapPlan()
        self.constants = Constants(model_globals)
        self.boundary = Boundary()
        self.parts = Parts()
        self.replacements = replacements()
        self.warnings: dict[Diagnostic, None] = {}
        self.recursive: set[Scope] = set()
        """The functions that call themselves on run-time conditions, and so can't be inlined."""
        self.machines: dict[tuple[Scope, bool], Scope] = {}
        """The resumable form of each generator function that needs one."""
        self.counts_waiting: set[str] = set()
        """The entries that keep a generator which has to clean up."""
        self.finished: dict[Hashable, Finished] = {}
        """The versions of functions, which later attempts take over while what they assume holds."""
        self.shared: dict[Hashable, Version] = {}
        """The versions of library functions that depend on nothing but the form of their arguments."""
        self.version_count = 0
        self.tape_sites: dict[Hashable, int] = {}
        """A number for each place where reverse mode is asked for."""
        self.local_classes: dict[Hashable, type] = {}
        self.class_statements: dict[type | None, ast.ClassDef] = {}
        """What made each of those classes."""
        self.raised: set[type] = {ValueError, TypeError, IndexError, KeyError, OverflowError, ZeroDivisionError}
        self.handled: set[type] = set()
        self.never_raised: set[type] = set()
        """The exceptions that some code has been compiled not to expect."""
        self.texts_are_early = False
        """Whether some code has been compiled to take every exception's message from its record."""
        self.inlined: set[Scope] = set()
        """The functions that turned out to be better inlined than shared."""
        self.failed: set[str] = set()
        """The entries that have an error, and are analysed once more to find the others."""
        self.exact_types: set[str] = set()
        self.parameters_joined: set[str] = set()
        """The entries in which two Parameters have become one plain array."""
        self.parameters_apart: set[str] = set()
        """Those in which they don't, as the code asks for what only a Parameter has."""
        self.updated: defaultdict[str, set[int]] = defaultdict(set)
        """For each entry, the positions of the parameters whose lists, dicts or records it may change."""
        self.holding_arguments: dict[Site, Diagnostic] = {}
        """The sites whose objects are given an array argument, each with the warning for if they last."""
        self.rebound: dict[tuple[int, str], types.CellType] = {}
        """A persistent cell for each global or class attribute that is assigned, by its namespace and name."""
        self.supplied: dict[tuple[int, str], Abstract] = {}
        """The globals whose values the caller supplies at run time, by namespace and name."""
        self.evaluated: list[tuple[Any, Sequence[Any]]] = []
        """The calls of `msc.constexpr` functions, each with its arguments."""
        self.memos: dict[int, object] = {}
        """The table behind each `functools.cache` function."""
        self._locations: dict[ast.AST, Location] = {}
        self._loops: defaultdict[Hashable, History] = defaultdict(History)

    def loops_of(self, function: Hashable) -> History:
        """For a new pass over an entry or a version of a function."""
        self._loops[function].visited = ()
        return self._loops[function]

    def keep_types_apart(self, entry: str) -> None:
        self.exact_types.add(entry)
        self.heap.forget(entry, kinds.has_promoted)
        self._loops.clear()
        self.finished = {key: kept for key, kept in self.finished.items() if not kept.version.has_promoted}

    def keep_parameters_apart(self, entry: str) -> None:
        self.parameters_apart.add(entry)
        self.heap.forget(entry, kinds.has_arrays)
        self._loops.clear()
        self.finished = {}

    def locate(self, filename: str, node: ast.expr | ast.stmt | ast.pattern) -> Location:
        if (location := self._locations.get(node)) is None:
            line = linecache.getline(filename, node.lineno).encode()

            def column(offset: int) -> int:  # the syntax tree counts bytes
                return len(line[:offset].decode(errors="ignore")) + 1

            end = column(node.end_col_offset or 0) if node.end_lineno == node.lineno else 0
            location = self._locations[node] = Location(filename, node.lineno, column(node.col_offset), end)
        return location
