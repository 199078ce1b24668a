"""Gives the operations of an MLIR module the model's source lines, from which LLVM makes a debugger's line table."""

import re
from collections.abc import Iterator

from msc.compiler.diagnostics import Location

_MARK = "// at "
_NOWHERE = '"msc":0:0'  # LLVM wants a place for every call, and takes line 0 for none
_FUNCTION = re.compile(r"^(llvm\.func [^\n]* \{)\n(.*?)\n\}$", re.MULTILINE | re.DOTALL)


def mark(location: Location) -> str:
    """A comment that says where the operations after it come from."""
    file = re.sub(rb"[^ !#-\[\]-~]", lambda found: b"\\%02X" % found[0][0], location.file.encode(errors="replace"))
    return f'{_MARK}"{file.decode()}":{location.line}:{location.column}'


def with_locations(mlir: str) -> str:
    return _FUNCTION.sub(lambda found: "\n".join([found[1], *_located(found[2].split("\n"))]), mlir)


def _located(body: list[str]) -> Iterator[str]:
    marks = (line.strip().removeprefix(_MARK) for line in body if line.lstrip().startswith(_MARK))
    first = place = next(marks, _NOWHERE)
    for line in body:
        if line.lstrip().startswith(_MARK):
            place = line.strip().removeprefix(_MARK)
        elif line.startswith("^"):
            yield line
        else:
            yield f"{line} loc({place})"
    yield f"}} loc({first})"
