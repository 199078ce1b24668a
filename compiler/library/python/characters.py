"""Classes of characters and their cases, from tables that are read off CPython's own at build time."""

import bisect
import functools
import itertools
import string
import sys
from typing import Any

import numpy as np

import msc
from msc.compiler.frontend.buffers import blank, code, concatenate, copy_codes, set_code, substring
from msc.compiler.library.python.marks import methods_of, outlined, replaces

_CONTINUES_NAME = "continues a name"
_SIGMA, _FINAL_SIGMA = "\N{GREEK CAPITAL LETTER SIGMA}", "\N{GREEK SMALL LETTER FINAL SIGMA}"


def _test(name: str, cls: type) -> Any:
    return (lambda character: f"a{character}".isidentifier()) if name == _CONTINUES_NAME else getattr(cls, name)


def _characters(planes: int) -> str:
    """Those of the first planes, and the tags. Four planes leave out only what is unassigned or private."""
    points = np.r_[: planes << 16, 0xE0000:0xE1000].astype("<u4")
    return str(points.tobytes(), "utf-32-le", "surrogatepass")


@msc.constexpr
@functools.cache
def _boundaries(test: str) -> str:
    """The characters at which the answer of a test such as `isalpha` changes."""
    characters = _characters(4)
    answers = np.fromiter(itertools.chain([False], map(_test(test, str), characters)), bool)
    return "".join(characters[at] for at in np.flatnonzero(answers[1:] != answers[:-1]))


@msc.constexpr
@functools.cache
def _ascii_answers(test: str, cls: type) -> bytes:
    return bytes(_test(test, cls)(chr(point) if cls is str else bytes([point])) for point in range(128))


@msc.constexpr
@functools.cache
def _case_table(method: str) -> tuple[str, str]:
    """The characters that change, and three places for what each becomes."""
    cased = (character for character in _characters(2) if getattr(character, method)() != character)
    changed = {character: getattr(character, method)() for character in cased}
    return "".join(changed), "".join(new.ljust(3, "\0") for new in changed.values())


@outlined
def _rank(table: str, point: int) -> int:
    """How many characters of a sorted table are at most `point`. As constant strings, all tables share this code."""
    return bisect.bisect_right(range(len(table)), point, key=lambda at: code(table, at))


def has(test: str, text: Any, at: int) -> Any:
    point, cls = code(text, at), str if isinstance(text, str) else bytes
    if point < 128:
        return code(_ascii_answers(test, cls), point) != 0
    return cls is str and _rank(_boundaries(test), point) % 2 == 1


def _all_have(test: str, text: Any) -> bool:
    return len(text) > 0 and all(has(test, text, at) for at in range(len(text)))


@outlined
def _by_table(text: str, old: str, new: str) -> Any:
    result, size = blank(str, 3 * len(text)), 0
    for at in range(len(text)):
        row = max(_rank(old, code(text, at)) - 1, 0)
        if code(old, row) == code(text, at):
            size = copy_codes(result, size, substring(new, 3 * row, 3 * row + 3))
            size -= (code(new, 3 * row + 1) == 0) + (code(new, 3 * row + 2) == 0)
        else:
            size = copy_codes(result, size, substring(text, at, at + 1))
    return substring(result, 0, size)


@outlined
def _shifted(text: Any, first: int, shift: int) -> Any:
    result = blank(str if isinstance(text, str) else bytes, len(text))
    for at in range(len(text)):
        set_code(result, at, code(text, at) + shift * (first <= code(text, at) < first + 26))
    return result


def _recased(text: Any, method: str) -> Any:
    if isinstance(text, str) and not text.isascii():
        return _by_table(text, *_case_table(method))
    return _shifted(text, 65, 32) if method in ("lower", "casefold") else _shifted(text, 97, -32)


@msc.constexpr
@functools.cache
def _sigma_context() -> tuple[str, bytes]:
    """Where each range of codes starts, and whether case passes it over (1), or else it is cased (2) or not (0)."""
    planes = _characters(2)
    kinds = [
        f"a{c}{_SIGMA}".lower().endswith(_FINAL_SIGMA) + f"{c}{_SIGMA}".lower().endswith(_FINAL_SIGMA) for c in planes
    ]
    starts = [at for at, kind in enumerate(kinds) if at == 0 or kind != kinds[at - 1]]
    return "".join(planes[at] for at in starts), bytes(kinds[at] for at in starts)


def _meets_letter(text: str, places: range) -> bool:
    starts, kinds = _sigma_context()
    for at in places:
        if (kind := code(kinds, _rank(starts, code(text, at)) - 1)) != 1:
            return bool(kind == 2)
    return False


@outlined
def _with_final_sigmas(text: Any) -> Any:
    """Ready for lower case, in which a sigma that ends a word has a form of its own."""
    if isinstance(text, bytes) or _SIGMA not in text:
        return text
    result = substring(text, 0, len(text))
    for at in range(len(text)):
        if code(text, at) == ord(_SIGMA):  # noqa: SIM102
            if _meets_letter(text, range(at - 1, -1, -1)) and not _meets_letter(text, range(at + 1, len(text))):
                set_code(result, at, ord(_FINAL_SIGMA))
    return result


@outlined
def with_ascii_digits(text: str) -> Any:
    if text.isascii():
        return text
    result, bounds = substring(text, 0, len(text)), _boundaries("isdecimal")
    for at in range(len(text)):
        if (row := _rank(bounds, code(text, at))) % 2:
            set_code(result, at, 48 + (code(text, at) - code(bounds, row - 1)) % 10)
    return result


def _is_cased(text: Any, at: int) -> Any:
    return has("islower", text, at) or has("istitle", text, at)


@replaces(ord)
def ordinal(character: Any, /) -> Any:
    if len(character) != 1:
        raise TypeError(f"ord() expected a character, but string of length {len(character)} found")
    return code(character, 0)


@replaces(chr)
def from_ordinal(point: Any, /) -> Any:
    if not 0 <= point <= sys.maxunicode:
        raise ValueError("chr() arg not in range(0x110000)")
    result = blank(str, 1)
    set_code(result, 0, point)
    return result


@methods_of(str, bytes)
class CharacterMethods:
    @outlined
    def isascii(self: Any) -> bool:
        return all(code(self, at) < 128 for at in range(len(self)))

    def isalpha(self: Any) -> bool:
        return _all_have("isalpha", self)

    def isalnum(self: Any) -> bool:
        return _all_have("isalnum", self)

    def isdigit(self: Any) -> bool:
        return _all_have("isdigit", self)

    def isdecimal(self: Any) -> bool:
        return _all_have("isdecimal", self)

    def isnumeric(self: Any) -> bool:
        return _all_have("isnumeric", self)

    def isspace(self: Any) -> bool:
        return _all_have("isspace", self)

    def isprintable(self: Any) -> bool:
        return not self or _all_have("isprintable", self)

    def isidentifier(self: Any) -> bool:
        rest = range(1, len(self))
        return _all_have("isidentifier", self[:1]) and all(has(_CONTINUES_NAME, self, at) for at in rest)

    def istitle(self: Any) -> bool:
        cased = [at for at in range(len(self)) if _is_cased(self, at)]
        return bool(cased) and all(has("islower", self, at) == (at > 0 and _is_cased(self, at - 1)) for at in cased)

    def islower(self: Any) -> bool:
        places = range(len(self))
        return any(has("islower", self, at) for at in places) and not any(has("istitle", self, at) for at in places)

    def isupper(self: Any) -> bool:
        places = range(len(self))
        if not any(has("isupper", self, at) for at in places):
            return False
        return all(has("isupper", self, at) or not _is_cased(self, at) for at in places)

    def lower(self: Any) -> Any:
        return _recased(_with_final_sigmas(self), "lower")

    def upper(self: Any) -> Any:
        return _recased(self, "upper")

    def casefold(self: Any) -> Any:
        return _recased(self, "casefold")

    def swapcase(self: Any) -> Any:
        marked = _with_final_sigmas(self)
        return self[:0].join(
            _recased(marked[at : at + 1], "lower")
            if has("isupper", self, at)
            else self[at : at + 1].upper()
            if has("islower", self, at)
            else self[at : at + 1]
            for at in range(len(self))
        )

    def capitalize(self: Any) -> Any:
        return concatenate(_recased(self[:1], "title"), _recased(_with_final_sigmas(self)[1:], "lower"))

    def title(self: Any) -> Any:
        marked, in_word = _with_final_sigmas(self), (at > 0 and _is_cased(self, at - 1) for at in range(len(self)))
        return self[:0].join(
            _recased(marked[at : at + 1], "lower") if inside else _recased(self[at : at + 1], "title")
            for at, inside in enumerate(in_word)
        )


@replaces(string.capwords)
def capitalized_words(s: str, sep: str | None = None) -> str:
    return (sep or " ").join([word.capitalize() for word in s.split(sep)])
