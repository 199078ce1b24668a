"""Finds the syntax of a function from its code object."""

from __future__ import annotations

import ast
import contextlib
import functools
import linecache
import os
import sys
import sysconfig
import warnings
from pathlib import Path
from types import CodeType, FunctionType

import msc.compiler.library
from msc.compiler.diagnostics import Diagnostic, Location, ModelError
from msc.compiler.frontend.classes import NATIVE_PACKAGES, is_readable
from msc.compiler.frontend.scopes import Scope
from msc.jitted import IMPORTED_AT

_LIBRARY = Path(msc.compiler.library.__file__).parent
_OWN_FOLDERS = tuple({f"{folder}/" for folder in (_LIBRARY.parent, _LIBRARY.parent.resolve())})
_STANDARD_LIBRARY = sysconfig.get_path("stdlib")


def is_library(filename: str) -> bool:
    """Whether the file is msc's or Python's own, which errors never point into."""
    return filename.startswith(_OWN_FOLDERS) or is_standard(filename)


def is_standard(filename: str) -> bool:
    return filename.startswith((_STANDARD_LIBRARY, "<frozen")) and "-packages" not in filename


def is_numpy_library(filename: str) -> bool:
    """Whether the file is of the part of the library whose loops mostly run over axes."""
    return filename.startswith(_OWN_FOLDERS) and "/library/python/" not in filename


def is_transform_library(filename: str) -> bool:
    """Whether the file is of the part of the library that comes back to itself only through the model's functions."""
    return filename.startswith(_OWN_FOLDERS) and "/library/transforms/" in filename


def is_foreign(function: FunctionType) -> bool:
    """Whether the function is a thin layer over native code, so that reading its source would get nowhere."""
    filename = function.__code__.co_filename
    if is_standard(filename):
        return not is_readable(function.__module__, function.__qualname__)
    return str(function.__globals__.get("__name__")).partition(".")[0] in NATIVE_PACKAGES


class Sources:
    """The files that one compilation has parsed."""

    def __init__(self) -> None:
        self._definitions: dict[str, dict[int, list[ast.FunctionDef | ast.Lambda]]] = {}
        self._scopes: dict[tuple[str, CodeType], Scope | None] = {}
        self._recompiled: set[CodeType] = set()

    @property
    def model_files(self) -> tuple[str, ...]:
        return tuple(name for name, found in self._definitions.items() if found and not is_library(name))

    def scope_of(self, code: CodeType) -> Scope | None:
        """None if there is no source, or it is of a kind that can't be interpreted (`async def`)."""
        key = code.co_filename, code
        if key not in self._scopes:
            node = self._find(code)
            make = _library_scope if is_library(code.co_filename) else Scope
            self._scopes[key] = None if node is None else make(node, code.co_filename)
        return self._scopes[key]

    def vouch_for(self, code: CodeType) -> None:
        """The code, with that inside it, was compiled from syntax that has been parsed here."""
        self._recompiled.add(code)
        for inner in code.co_consts:
            if isinstance(inner, CodeType):
                self.vouch_for(inner)

    def _find(self, code: CodeType) -> ast.FunctionDef | ast.Lambda | None:
        if not is_library(code.co_filename) and code not in self._recompiled:
            _load_source(code)
        if code.co_filename not in self._definitions:
            read = _library_definitions if is_library(code.co_filename) else _definitions_by_line
            self._definitions[code.co_filename] = read(code.co_filename)
        on_line = self._definitions[code.co_filename].get(code.co_firstlineno, [])
        candidates = [node for node in on_line if getattr(node, "name", "<lambda>") == code.co_name]
        if len(candidates) > 1:
            candidates = [node for node in candidates if isinstance(node, ast.Lambda) and _spans(node.body, code)]
        # Of nested lambdas that all span the code, the innermost starts last.
        return max(candidates, key=lambda node: node.col_offset, default=None)


def codes_in(filename: str) -> list[CodeType]:
    """The code of every function in the file as it now is."""
    return _compiled("".join(linecache.getlines(filename)), filename)


@functools.lru_cache(maxsize=16)
def _compiled(source: str, filename: str) -> list[CodeType]:
    codes = []
    with warnings.catch_warnings(action="ignore"), contextlib.suppress(SyntaxError):
        codes.append(compile(source, filename, "exec", dont_inherit=True))
    for code in codes:
        codes += (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return codes


def _load_source(code: CodeType) -> None:
    """Leaves in `linecache` the text that the code was made from. What was read before an edit may still be that."""
    filename = code.co_filename
    # Only a recent file is compared, as an import hook such as pytest's may have rewritten the code of any.
    if not os.path.exists(filename) or os.path.getmtime(filename) < IMPORTED_AT:
        linecache.checkcache(filename)
    elif code not in codes_in(filename):
        linecache.checkcache(filename)
        if code not in codes_in(filename):
            message = f"this file has been edited since `{code.co_qualname}` was defined, so its source is lost"
            raise ModelError(Diagnostic(message, Location(filename, code.co_firstlineno, 1), help="reload it"))


def _spans(body: ast.expr, code: CodeType) -> bool:
    first, last = (body.lineno, body.col_offset), (body.end_lineno or 0, body.end_col_offset or 0)
    spans = [((a or 0, c or 0), (b or 0, d or 0)) for a, b, c, d in code.co_positions() if c or d]
    whole = min(spans, default=None)
    # The final `return` carries the position of the whole lambda in some versions of CPython.
    inner = [span for span in spans if span != whole or span[0] >= first]
    return bool(inner) and all(first <= start and end <= last for start, end in inner)


def _definitions_by_line(filename: str) -> dict[int, list[ast.FunctionDef | ast.Lambda]]:
    if filename.startswith("<frozen "):
        filename = sys.modules[filename.removeprefix("<frozen ")[:-1]].__file__ or filename
    with warnings.catch_warnings(action="ignore"):
        tree = ast.parse("".join(linecache.getlines(filename)), filename)
    found: dict[int, list[ast.FunctionDef | ast.Lambda]] = {}
    classes = []
    for node in _statements_and_lambdas(tree, any("lambda" in line for line in linecache.getlines(filename))):
        if isinstance(node, ast.ClassDef):
            classes.append(node)
        elif isinstance(node, ast.FunctionDef | ast.Lambda):
            line = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
            found.setdefault(line, []).append(node)
    if not is_library(filename):
        for node in reversed(classes):
            _mangle_private_names(node)
    return found


# The library's files don't change while msc runs, so all compilations share what is read from them.
_library_definitions = functools.cache(_definitions_by_line)
_library_scope = functools.cache(Scope)


def _statements_and_lambdas(tree: ast.AST, has_lambdas: bool) -> list[ast.AST]:
    nodes = [tree]
    for node in nodes:
        nodes += (child for child in ast.iter_child_nodes(node) if has_lambdas or not isinstance(child, ast.expr))
    return nodes


def _mangle_private_names(definition: ast.ClassDef) -> None:
    for node in ast.walk(definition):
        field = {ast.Attribute: "attr", ast.Name: "id", ast.arg: "arg"}.get(type(node))
        if field and (name := getattr(node, field)).startswith("__") and not name.endswith("__"):
            setattr(node, field, f"_{definition.name.lstrip('_')}{name}")
