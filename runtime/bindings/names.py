"""Turns a model's names and strings into C, where they must stay harmless whatever they hold."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Final

# Keywords of C and C++, and lower-case macros that common headers and compilers define.
_RESERVED: Final = re.compile(
    r"""alignas|alignof|and|and_eq|asm|assert|auto|bitand|bitor|bool|break|case|catch|char|class|co_await|co_return
    |co_yield|compl|complex|concept|const|const_cast|consteval|constexpr|constinit|continue|decltype|default|delete|do
    |double|dynamic_cast|else|enum|errno|explicit|export|extern|false|float|for|friend|goto|i386|if|imaginary|inline
    |int|linux|long|mutable|namespace|new|noexcept|noreturn|not|not_eq|nullptr|offsetof|operator|or|or_eq|private
    |protected|public|register|reinterpret_cast|requires|restrict|return|short|signed|sizeof|static|static_assert
    |static_cast|stderr|stdin|stdout|struct|switch|template|this|thread_local|throw|true|try|typedef|typeid|typename
    |typeof|typeof_unqual|union|unix|unsigned|using|virtual|void|volatile|while|xor|xor_eq
    |I|[A-Z][A-Z0-9_]*[A-Z][A-Z0-9_]*|(u?int\w*|size|ssize|ptrdiff|wchar|char\d+|time|clock|off|max_align)_t|msc_\w*""",
    re.VERBOSE,
)
# With these prefixes, an export's function could take the name of one of the C library's or the runtime's.
_TAKEN_PREFIXES: Final = frozenset({"msc", "pthread", "clock", "sched", "posix", "aligned", "va", "example"})


def _ascii(name: str) -> str:
    spelled = "".join(c if c.isascii() else f"u{ord(c):04x}" for c in name)
    spelled = re.sub(r"[^A-Za-z0-9]+", "_", spelled)
    return spelled if spelled.strip("_") else "unnamed"


def symbol_prefix(model: str) -> str:
    prefix = _ascii(model).strip("_")
    return f"model_{prefix}" if prefix[0].isdigit() or prefix.split("_")[0].lower() in _TAKEN_PREFIXES else prefix


def file_stem(model: str) -> str:
    """The model's name, without the characters that a file name or an #include cannot hold."""
    return re.sub(r"""["'\\/?\x00-\x1f\x7f\ud800-\udfff]""", "_", model) or "model"


class Namespace:
    """Hands out distinct C identifiers that resemble the names asked for."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)

    def claim(self, name: str, *suffixes: str) -> str:
        """Also reserves the identifier with each of `suffixes`."""
        stem = _ascii(name)
        if stem[0].isdigit() or re.match("_[A-Z]", stem):
            stem = f"item{stem}"
        if _RESERVED.fullmatch(stem):
            stem += "_"
        identifier, number = stem, 1
        while any(identifier + suffix in self._taken for suffix in ("", *suffixes)):
            number += 1
            identifier = f"{stem.rstrip('_')}_{number}"
        self._taken.update(identifier + suffix for suffix in ("", *suffixes))
        return identifier


def string_literal(text: str | bytes) -> str:
    data = text.encode(errors="backslashreplace") if isinstance(text, str) else text
    return '"' + "".join(chr(b) if 32 <= b < 127 and b not in b'"\\?' else f"\\{b:03o}" for b in data) + '"'


def comment(text: str) -> str:
    printable = "".join(c if c.isprintable() else " " for c in text)
    return "/* " + re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", printable) + " */"
