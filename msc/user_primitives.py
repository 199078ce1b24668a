"""`msc.primitive`: an operation of the user's own, with its rules."""

from __future__ import annotations

import functools
import inspect
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, overload

from msc.jitted import jit

Function = Callable[..., Any]
_Rule = TypeVar("_Rule", bound=Function)
_Link = str | os.PathLike[str]


class Shaped(NamedTuple):
    """The type of one result. The shape `()` is a scalar's."""

    shape: tuple[int, ...]
    dtype: Any


class Primitive:
    """Its positional parameters are operands, and its keyword-only ones static attributes, which every rule gets too.

    Each method that takes a rule is a decorator.
    """

    def __init__(self, body: Function | None, symbol: str | None, links: tuple[Path, ...]) -> None:
        self.__name__ = str(getattr(body, "__name__", symbol))
        if body is not None:
            functools.update_wrapper(self, body, updated=())
        self.body, self.symbol, self.links = body, symbol, links
        self.rules: dict[str, Function] = {}

    def infer(self, rule: _Rule) -> _Rule:
        """`rule(*operands)` gives a `Shaped`, or a tuple of them, and raises for operands that don't suit."""
        return self._define("infer", rule)

    def check(self, rule: _Rule) -> _Rule:
        """`rule(*operands)` raises for operands that don't suit. The result's type then comes from the body."""
        return self._define("check", rule)

    def fold(self, rule: _Rule) -> _Rule:
        """`rule(*constants)` runs at build time, and gives the result or `NotImplemented`."""
        return self._define("fold", rule)

    def jvp(self, rule: _Rule) -> _Rule:
        """`rule(operands, result, tangents)` gives the result's tangent."""
        return self._define("jvp", rule)

    def vjp(self, rule: _Rule) -> _Rule:
        """`rule(operands, result, cotangent)` gives a tuple with a cotangent, or None, for each operand."""
        return self._define("vjp", rule)

    def batch(self, rule: _Rule) -> _Rule:
        """`rule(*operands)` takes them stacked along a new first axis, and gives the results stacked likewise."""
        return self._define("batch", rule)

    def _define(self, kind: str, rule: _Rule) -> _Rule:
        if not callable(rule):
            raise TypeError(f"the {kind} rule of `{self.__name__}` must be a function, not {type(rule).__name__}")
        self.rules[kind] = rule
        return rule

    def bind(self, args: Sequence[Any], kwargs: dict[str, Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """The operands and the attributes, in the order declared and with their defaults. Raises TypeError."""
        if self.symbol is not None and "infer" not in self.rules:
            raise TypeError(f"the C primitive `{self.__name__}` needs a rule for its types; use `@NAME.infer`")
        try:
            bound = inspect.signature(self.body or self.rules["infer"]).bind(*args, **kwargs)
        except TypeError as mismatch:
            raise TypeError(f"{self.__name__}() {mismatch}") from None
        bound.apply_defaults()
        return bound.args, bound.kwargs

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        from msc.compiler.library.python.primitive_results import conform

        operands, attributes = self.bind(args, kwargs)
        if self.links:
            return jit(self)(*operands, **attributes)
        if self.body is None:
            raise TypeError(f"to call the C primitive `{self.__name__}` from plain Python, give it `link=` or a body")
        if "check" in self.rules:
            self.rules["check"](*operands, **attributes)
        if "infer" not in self.rules:
            return self.body(*operands, **attributes)
        return conform(self.__name__, self.rules["infer"](*operands, **attributes), self.body(*operands, **attributes))

    def __repr__(self) -> str:
        return f"<msc.primitive {self.__name__}>"


@overload
def primitive(
    body: Function | str, /, *, symbol: str | None = None, link: _Link | Sequence[_Link] = ()
) -> Primitive: ...
@overload
def primitive(*, symbol: str | None = None, link: _Link | Sequence[_Link] = ()) -> Callable[[Function], Primitive]: ...
def primitive(body: Any = None, /, *, symbol: str | None = None, link: _Link | Sequence[_Link] = ()) -> Any:
    """Makes an operation whose body is a Python function, as in `@msc.primitive`, or the name of a C function.

    With both a Python body and a `symbol`, compiled code calls the C function. `link` names the files that define
    it, relative to the calling file; a build's `--link` replaces them.
    """
    if not (body is None or isinstance(body, str) or callable(body)):
        raise TypeError(f"msc.primitive takes a function or the name of a C function, not {type(body).__name__}")
    folder = Path(sys._getframe(1).f_globals.get("__file__", "here")).absolute().parent
    links = tuple(folder / each for each in ([link] if isinstance(link, str | os.PathLike) else link))
    if isinstance(body, str):
        return Primitive(None, body, links)
    if links and symbol is None:
        raise TypeError("`link` goes with `symbol`, the name of the C function")
    return functools.partial(Primitive, symbol=symbol, links=links) if body is None else Primitive(body, symbol, links)
