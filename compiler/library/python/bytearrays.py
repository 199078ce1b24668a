"""`bytearray`: a container with a byte in each row, which borrows the methods of lists and of `bytes`."""

import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from msc.compiler.frontend.storage import fetch, put, size
from msc.compiler.library.python.marks import methods_of, replaces
from msc.compiler.library.python.rows import append, resize
from msc.compiler.library.python.sequences import ListMethods, position

_LIKE_BYTES = """__contains__ __mod__ __eq__ __ne__ __lt__ __le__ __gt__ __ge__ capitalize center count decode endswith
    expandtabs find hex index isalnum isalpha isascii isdigit islower isspace istitle isupper join ljust lower lstrip
    partition removeprefix removesuffix replace rfind rindex rjust rpartition rsplit rstrip split splitlines startswith
    strip swapcase title translate upper zfill"""


def _byte(value: Any) -> Any:
    if not 0 <= operator.index(value) < 256:
        raise ValueError("byte must be in range(0, 256)")
    return np.uint8(operator.index(value))


def _thawed(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return type(value)([bytearray(part) for part in value])
    return bytearray(value) if isinstance(value, bytes) else value


def _through_bytes(name: str) -> Callable[..., Any]:
    def method(self: Any, *args: Any, **kwargs: Any) -> Any:
        given = [bytes(arg) if isinstance(arg, bytearray) else arg for arg in args]
        return _thawed(getattr(bytes(self), name)(*given, **kwargs))

    return replaces(vars(bytearray)[name])(method)


BORROWED = [_through_bytes(name) for name in _LIKE_BYTES.split()]


@methods_of(bytearray)
class ByteArrayMethods:
    def __init__(self: Any, source: Any = b"", *codec: Any, **options: Any) -> None:
        if isinstance(source, int | np.integer):
            if source < 0:
                raise ValueError("negative count")
            resize(self, int(source))
            for at in range(source):
                put(self, "items", at, np.uint8(0))
        else:
            self.extend(bytes(source, *codec, **options) if isinstance(source, str | np.ndarray) else source)

    def __len__(self: Any) -> Any:
        return size(self)

    def __iter__(self: Any) -> Iterator[int]:
        at = 0
        while at < size(self):
            yield int(fetch(self, "items", at))
            at += 1

    def __getitem__(self: Any, key: Any) -> Any:
        if isinstance(key, slice):
            return bytearray(ListMethods.__getitem__(self, key))
        return int(fetch(self, "items", position(key, size(self), "bytearray index out of range")))

    def __setitem__(self: Any, key: Any, value: Any) -> None:
        if not isinstance(key, slice):
            put(self, "items", position(key, size(self), "bytearray index out of range"), _byte(value))
        elif key.step is not None and len(value) == 0:
            del self[key]
        else:
            ListMethods.__setitem__(self, key, [_byte(item) for item in value])

    __delitem__ = ListMethods.__delitem__
    clear = ListMethods.clear
    reverse = ListMethods.reverse

    def append(self: Any, item: Any, /) -> None:
        append(self, _byte(item))

    def extend(self: Any, items: Any, /) -> None:
        for item in [_byte(item) for item in items]:
            append(self, item)

    def insert(self: Any, index: Any, item: Any, /) -> None:
        ListMethods.insert(self, index, _byte(item))

    def pop(self: Any, index: Any = -1, /) -> int:
        if size(self) == 0:
            raise IndexError("pop from empty bytearray")
        return int(ListMethods.pop(self, index))

    def remove(self: Any, item: Any, /) -> None:
        if (at := self.find(operator.index(item))) < 0:
            raise ValueError("value not found in bytearray")
        del self[at]

    def copy(self: Any) -> Any:
        return bytearray(self)

    def __iadd__(self: Any, other: Any) -> Any:
        if not isinstance(other, bytes | bytearray):
            return NotImplemented
        self.extend(other)
        return self

    def __add__(self: Any, other: Any) -> Any:
        return bytearray(self).__iadd__(other)

    def __imul__(self: Any, times: Any) -> Any:
        count = size(self)
        resize(self, count * max(operator.index(times), 0))
        for at in range(count, size(self)):
            put(self, "items", at, fetch(self, "items", at - count))
        return self

    def __mul__(self: Any, times: Any) -> Any:
        return bytearray(self).__imul__(times)

    __rmul__ = __mul__


@replaces(vars(bytearray)["fromhex"])
def from_hex(_: Any, text: str, /) -> Any:
    return bytearray(bytes.fromhex(text))
