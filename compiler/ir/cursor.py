"""A position in IR text, which takes tokens and reports what it expected."""

import json
import re
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")
_SPACE = re.compile(r"\s*")
_TOKEN = re.compile(r"[%\w.]+|\S")


class ParseError(ValueError):
    """The text is not IR that this version can read. Lines and columns count from 1."""

    def __init__(self, reason: str, line: int, column: int) -> None:
        super().__init__(f"line {line}, column {column}: {reason}")
        self.reason, self.line, self.column = reason, line, column


class Cursor:
    """`position` is always at the start of a token, or at the end."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._move(0)

    def _move(self, position: int) -> None:
        space = _SPACE.match(self._text, position)
        self.position: int = space.end() if space else position

    @property
    def at_end(self) -> bool:
        return self.position == len(self._text)

    def error(self, reason: str, position: int | None = None) -> ParseError:
        at = self.position if position is None else position
        return ParseError(reason, self._text.count("\n", 0, at) + 1, at - self._text.rfind("\n", 0, at))

    def expected(self, what: str) -> ParseError:
        token = _TOKEN.match(self._text, self.position)
        return self.error(f"expected {what}, found {repr(token[0][:40]) if token else 'the end of the text'}")

    def sees(self, literal: str) -> bool:
        return self._text.startswith(literal, self.position)

    def accept(self, literal: str) -> bool:
        if found := self.sees(literal):
            self._move(self.position + len(literal))
        return found

    def expect(self, literal: str) -> None:
        if not self.accept(literal):
            raise self.expected(repr(literal))

    def match(self, pattern: re.Pattern[str]) -> str | None:
        if (found := pattern.match(self._text, self.position)) is None:
            return None
        self._move(found.end())
        return found[0]

    def take(self, pattern: re.Pattern[str], what: str) -> str:
        if (found := self.match(pattern)) is None:
            raise self.expected(what)
        return found

    def json(self) -> Any:
        try:
            value, end = json.JSONDecoder().raw_decode(self._text, self.position)
        except ValueError:
            raise self.expected("a JSON value") from None
        self._move(end)
        return value

    def string(self) -> str:
        if not self.sees('"'):
            raise self.expected("a quoted string")
        return str(self.json())

    def items(self, item: Callable[[], T], closer: str) -> list[T]:
        """What commas separate, up to and including `closer`."""
        found: list[T] = []
        while not self.accept(closer):
            if found and not self.accept(","):
                raise self.expected(f"',' or {closer!r}")
            found.append(item())
        return found
