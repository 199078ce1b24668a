"""Parses the signatures that users write, such as `predict(f32[batch, 784], int)`."""

from __future__ import annotations

import ast
import difflib
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from typing import Final, TypeAlias, TypeVar

from msc.runtime import schema
from msc.runtime.schema import Dim, Signature, Type

Resolver: TypeAlias = Callable[[str], Type | None]
"""Gives the type that a name of the model's own stands for, or None if there is no such name."""

MAX_NESTING: Final = 32


_T = TypeVar("_T")
_TOKEN: Final = re.compile(
    r"""(?P<number>[0-9]+) | (?P<string>"(?:[^"\\\n]|\\.)*" | '(?:[^'\\\n]|\\.)*')
    | (?P<name>[^\s!-/:-@\[-^`{-~]+(?:\.[^\s!-/:-@\[-^`{-~]+)*) | (?P<mark><=|\S)""",
    re.VERBOSE,
)
_PYTHON_NAMES: Final = ("bool", "int", "float", "complex", "str", "bytes")


class SignatureError(ValueError):
    """A signature that cannot be read; `column` counts from 0 in `text`."""

    def __init__(self, reason: str, text: str, column: int) -> None:
        super().__init__(f"{reason} (at column {column + 1} of {text!r})")
        self.reason, self.text, self.column = reason, text, column


@dataclass(frozen=True)
class _Token:
    kind: str
    text: str
    column: int


def _no_names(name: str) -> None:
    return None


def parse_types(text: str, resolve_name: Resolver = _no_names) -> tuple[Type, ...]:
    """The comma-separated types of `text`, as `msc.export` takes them."""
    parser = _Parser(text, resolve_name)
    return parser.sequence(parser.union, "")


def parse_signature(text: str, resolve_name: Resolver = _no_names) -> Signature:
    """A dotted path and its argument types, as `--export` takes them."""
    parser = _Parser(text, resolve_name)
    path = parser.name("the name of a function, as in 'predict(f32[n, 784], int)'")
    parser.expect("(")
    types = parser.sequence(parser.union, ")")
    parser.expect("")
    return Signature(path, types)


def _dtype_named(name: str) -> str | None:
    name = name.removeprefix("np.").removeprefix("numpy.")
    if name == "bool_":
        return "bool"
    return next((short for short, long in schema.NUMPY_NAMES.items() if name in (short, long)), None)


class _Parser:
    """Recursive descent over the tokens of one signature. The end of the text is the token ""."""

    def __init__(self, text: str, resolve_name: Resolver) -> None:
        self._text, self._resolve_name = text, resolve_name
        self._tokens = [_Token(m.lastgroup or "", m.group(), m.start()) for m in _TOKEN.finditer(text)]
        self._tokens.append(_Token("end", "", len(text)))
        self._position = 0
        self._depth = 0

    @property
    def _next(self) -> _Token:
        return self._tokens[self._position]

    def _take(self) -> _Token:
        token = self._next
        self._position += token.kind != "end"
        return token

    def _accept(self, text: str) -> bool:
        found = self._next.text == text
        if found:
            self._take()
        return found

    def _error(self, reason: str, token: _Token) -> SignatureError:
        return SignatureError(reason, self._text, token.column)

    def _expected(self, what: str) -> SignatureError:
        return self._error(f"expected {what}, found {self._shown(self._next.text)}", self._next)

    @staticmethod
    def _shown(text: str) -> str:
        return repr(text) if text else "the end"

    def expect(self, text: str) -> None:
        if not self._accept(text):
            raise self._expected(self._shown(text))

    def name(self, what: str) -> str:
        if self._next.kind != "name" or not all(part.isidentifier() for part in self._next.text.split(".")):
            raise self._expected(what)
        return unicodedata.normalize("NFKC", self._take().text)  # as Python reads identifiers

    def sequence(self, item: Callable[[], _T], closer: str) -> tuple[_T, ...]:
        items: list[_T] = []
        while not self._accept(closer):
            items.append(item())
            if not self._accept(",") and self._next.text != closer:
                raise self._expected(f"',' or {self._shown(closer)}")
        return tuple(items)

    def union(self) -> Type:
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise self._error(f"types nest more than {MAX_NESTING} deep", self._next)
        found = [self._single()]
        while self._accept("|"):
            found.append(self._single())
        self._depth -= 1
        flat = (one for type_ in found for one in (type_.options if isinstance(type_, schema.UnionType) else [type_]))
        options = tuple(dict.fromkeys(flat))
        return options[0] if len(options) == 1 else schema.UnionType(options)

    def _single(self) -> Type:
        if self._accept("("):
            items = self.sequence(self.union, ")")
            only_grouped = len(items) == 1 and self._tokens[self._position - 2].text != ","
            return items[0] if only_grouped else schema.TupleType(items)
        if self._accept("{"):
            return self._fixed_dict()
        token = self._next
        name = self.name("a type")
        if name in ("bf16", "bfloat16"):
            if not self._accept("["):
                raise self._error(f"only an array can be of {name}; write f32 or {name}[]", token)
            return schema.ConvertedType(schema.BFLOAT16, self._array("u16", token))
        if name in schema.SPARSE_INDICES and self._accept("["):
            return self._sparse(name)
        if name in schema.TENSOR_KEYS and self._accept("["):
            return self._tensor(name, token)
        if name in ("list", "set", "dict", "tuple"):
            return self._container(name, token)
        return self._array(name, token) if self._accept("[") else self._named(name, token)

    def _container(self, name: str, token: _Token) -> Type:
        match name, self.sequence(self.union, "]") if self._accept("[") else None:
            case "list", (item,):
                return schema.ListType(item)
            case "set", (item,):
                return schema.SetType(item)
            case "dict", (key, value):
                return schema.DictType(key, value)
            case "tuple", tuple() as items:
                return schema.TupleType(items)
        example = "str, int" if name in ("dict", "tuple") else "int"
        raise self._error(f"give the type of the items, as in {name}[{example}]", token)

    def _fixed_dict(self) -> Type:
        entries: dict[str, Type] = {}

        def entry() -> None:
            token = self._next
            key = self._string() if token.kind == "string" else self.name("a key")
            if key in entries:
                raise self._error(f"the key {key!r} is given twice", token)
            self.expect(":")
            entries[key] = self.union()

        self.sequence(entry, "}")
        return schema.FixedDictType(tuple(entries), tuple(entries.values()))

    def _string(self) -> str:
        token = self._take()
        try:
            return str(ast.literal_eval(token.text))
        except (SyntaxError, ValueError):
            raise self._error("this is not a valid string", token) from None

    def _named(self, name: str, token: _Token) -> Type:
        if name == "None":
            return schema.NONE
        if name in _PYTHON_NAMES:
            return schema.PythonType(name)
        if dtype := _dtype_named(name):
            return schema.ScalarType(dtype)
        if (resolved := self._resolve_name(name)) is not None:
            return resolved
        known = [*_PYTHON_NAMES, "None", *schema.NUMPY_NAMES, *schema.NUMPY_NAMES.values()]
        near = difflib.get_close_matches(name, known, n=1)
        hint = f"did you mean {near[0]}?" if near else "an array is written like f32[n, 3]"
        raise self._error(f"unknown type {name!r}; {hint}", token)

    def _dtype(self, name: str, token: _Token) -> str:
        dtype = _dtype_named(name)
        if dtype is None:
            usual = {"int": "i64", "float": "f64", "complex": "c128"}.get(name)
            hint = f"write {usual}[...]" if usual else f"the dtypes are {' '.join(schema.NUMPY_NAMES)}"
            raise self._error(f"{name!r} is not an array dtype; {hint}", token)
        return dtype

    def _sparse(self, format_: str) -> Type:
        token = self._next
        dtype = self._dtype(self.name("a dtype"), token)
        dims = self.sequence(self._dim, "]") if self._accept(",") else ()
        if len(dims) != 2:
            raise self._error(f"give a dtype and two sizes, as in {format_}[f32, m, n]", token)
        return schema.sparse_type(format_, dtype, dims)

    def _tensor(self, name: str, token: _Token) -> Type:
        dtypes = self.sequence(lambda: self._dtype(self.name("a dtype"), token), "]")
        if len(dtypes) not in (1, 2) or any(dtype[0] not in "iu" for dtype in dtypes[1:]):
            raise self._error(
                f"give the dtype of the values, and perhaps of the indices, as in {name}[f32, i64]", token
            )
        return schema.tensor_type(name, *dtypes)

    def _array(self, name: str, token: _Token) -> Type:
        dtype, dims = self._dtype(name, token), self.sequence(self._dim, "]")
        if len(dims) > schema.MAX_RANK:
            raise self._error(f"an array has at most {schema.MAX_RANK} axes", token)
        return schema.ArrayType(dtype, dims)

    def _dim(self) -> Dim:
        if self._next.kind == "number":
            return Dim(size=self._number())
        name = None if self._accept("?") else self.name("a size (a number, a name or '?')")
        return Dim(name=name, bound=self._number() if self._accept("<=") else None)

    def _number(self) -> int:
        if self._next.kind != "number":
            raise self._expected("a number")
        token = self._take()
        if len(token.text) > 19 or int(token.text) >= 2**63:
            raise self._error("a size must fit 63 bits", token)
        return int(token.text)
