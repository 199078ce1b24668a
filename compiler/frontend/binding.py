"""Matches the arguments of a call to a function's parameters, as CPython does."""

from __future__ import annotations

import ast
import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import FunctionType
from typing import TYPE_CHECKING

from msc.compiler.frontend import literals
from msc.compiler.frontend.values import Abstract, Known, Struct, make_tuple

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter


OTHERS = "**"
"""As a keyword: the whole dict that `**kwargs` is to be."""


def as_rest(items: Abstract) -> Abstract:
    """A last argument that stands for the whole tuple which `*args` is to be."""
    return Struct(tuple, ("*",), (items,))


@dataclass(frozen=True)
class Parameters:
    function: str
    positional: tuple[str, ...]
    positional_only: int
    keyword_only: tuple[str, ...]
    rest: str | None
    named: str | None
    defaults: Mapping[str, Abstract]

    @staticmethod
    def of_function(function: FunctionType) -> Parameters:
        code = function.__code__
        positional = code.co_varnames[: code.co_argcount]
        keyword_only = code.co_varnames[code.co_argcount : code.co_argcount + code.co_kwonlyargcount]
        others = iter(code.co_varnames[code.co_argcount + code.co_kwonlyargcount :])
        rest = next(others) if code.co_flags & inspect.CO_VARARGS else None
        named = next(others) if code.co_flags & inspect.CO_VARKEYWORDS else None
        given = [*zip(positional[::-1], (function.__defaults__ or ())[::-1]), *(function.__kwdefaults__ or {}).items()]
        defaults = {name: Known(value) for name, value in given}
        return Parameters(code.co_name, positional, code.co_posonlyargcount, keyword_only, rest, named, defaults)

    @staticmethod
    def of_syntax(function: str, a: ast.arguments, defaults: Mapping[str, Abstract]) -> Parameters:
        positional = tuple(p.arg for p in (*a.posonlyargs, *a.args))
        keyword_only = tuple(p.arg for p in a.kwonlyargs)
        rest, named = (p.arg if p else None for p in (a.vararg, a.kwarg))
        return Parameters(function, positional, len(a.posonlyargs), keyword_only, rest, named, defaults)

    def bind(self, cx: Interpreter, args: Sequence[Abstract], kwargs: Mapping[str, Abstract]) -> dict[str, Abstract]:
        """The value of each parameter, in order."""
        bound, extra = dict(zip(self.positional, args)), {}
        if len(args) > len(self.positional) and self.rest is None:
            self._mismatch(cx, f"takes {len(self.positional)} positional arguments but {len(args)} were given")
        for name, value in kwargs.items():
            if name in self.positional[self.positional_only :] or name in self.keyword_only:
                if name in bound:
                    self._mismatch(cx, f"got multiple values for argument '{name}'")
                bound[name] = value
            elif self.named is not None:
                extra[name] = value
            else:
                self._mismatch(cx, f"got an unexpected keyword argument '{name}'")
        variables = {}
        for name in (*self.positional, *self.keyword_only):
            if name not in bound and name not in self.defaults:
                self._mismatch(cx, f"missing a required argument: '{name}'")
            variables[name] = bound[name] if name in bound else self.defaults[name]
        if self.rest is not None:
            match rest := args[len(self.positional) :]:
                case [Struct(_, ("*",), [whole])]:
                    variables[self.rest] = whole
                case _:
                    variables[self.rest] = make_tuple(rest)
        if self.named is not None:
            pairs = [(Known(name), value) for name, value in extra.items()]
            variables[self.named] = extra.get(OTHERS) or literals.new_dict(cx, pairs, self.named)
        return variables

    def _mismatch(self, cx: Interpreter, reason: str) -> None:
        cx.reject(TypeError, f"{self.function}() {reason}")
