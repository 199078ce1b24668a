"""Writes example.c, which calls each export on small made-up arguments and prints what comes back."""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Iterator, Mapping
from typing import Final, TypeAlias

from msc.runtime import schema
from msc.runtime.bindings.interface import CFunction, CValue, Interface, dtype_of
from msc.runtime.bindings.names import string_literal
from msc.runtime.sources import fill_template

SAMPLE_SIZE: Final = 2

_Lines: TypeAlias = Iterator[str]


def write_example(interface: Interface, stem: str) -> str:
    exports = [f for f in interface.functions if not any(isinstance(t, schema.HandleType) for t in f.export.types)]
    return fill_template(
        "example.c.in",
        stem=stem,
        library_flag=shlex.quote(f"-l{stem}"),
        prefix=interface.prefix,
        functions="\n\n".join("\n".join(_caller(interface, function)) for function in exports),
        calls="\n".join(f"    example_call_{function.name}(context);" for function in exports),
    )


def _block(opening: str, body: Iterable[str]) -> _Lines:
    yield f"{opening} {{"
    yield from (f"    {line}" for line in body)
    yield "}"


def _put(text: str) -> str:
    return f"fputs({string_literal(text)}, stdout);"


def _caller(interface: Interface, function: CFunction) -> _Lines:
    opening = f"static void example_call_{function.name}({interface.prefix}_context *context)"
    return _block(opening, _caller_body(function))


def _caller_body(function: CFunction) -> _Lines:
    sizes = _named_sizes(function)
    arguments = ["context"]
    for name, value in function.parameters:
        if name:
            yield f"{value.spelling} arg_{name};"
            yield from _fill(f"arg_{name}", value, sizes)
            arguments.append(f"arg_{name}" if value.is_passed_by_value else f"&arg_{name}")
    if function.has_result:
        yield f"{function.name}_result result;"
        arguments.append("&result")
    yield "msc_error error;"
    yield f"msc_status status = {function.name}({', '.join(arguments)}, &error);"
    yield _put(f"{function.export.name}: ")
    yield from _block("if (status != MSC_OK)", ["example_show_error(&error);", "return;"])
    yield from _show("result", function.outputs, depth=0)
    yield 'puts("");'
    if function.has_result:
        yield f"{function.name}_release(&result);"


def _named_sizes(function: CFunction) -> Mapping[str, int]:
    sizes: dict[str, int] = {}
    for type_ in schema.walk(*function.export.types):
        for dim in type_.dims if isinstance(type_, schema.ArrayType | schema.SparseType) else ():
            if dim.name is not None:
                sizes[dim.name] = min(sizes.get(dim.name, SAMPLE_SIZE), _sample_size(dim))
    return sizes


def _sample_size(dim: schema.Dim) -> int:
    if dim.size is not None:
        return dim.size
    return SAMPLE_SIZE if dim.bound is None else min(SAMPLE_SIZE, dim.bound)


def _fill(place: str, value: CValue, sizes: Mapping[str, int]) -> _Lines:
    type_, dtype = value.type, (dtype_of(value.type) or "").upper()
    members = [(path, member) for path, member in value.members if path]
    if isinstance(type_, schema.ArrayType):
        shape = ", ".join(str(sizes[dim.name] if dim.name else _sample_size(dim)) for dim in type_.dims) or "0"
        yield f"{place} = example_array(MSC_{dtype}, {len(type_.dims)}, (const int64_t[]){{{shape}}});"
    elif isinstance(type_, schema.ConvertedType):
        yield from _fill(place, value.members[0][1], sizes)
    elif isinstance(type_, schema.SparseType):
        rows, columns = (sizes[dim.name] if dim.name else _sample_size(dim) for dim in type_.dims)
        for key, (path, member) in zip(type_.keys, members[:-1]):
            count = 0 if key != "indptr" else 1 + (rows if type_.format == "csr" else columns)
            dtype = (dtype_of(member.type) or "").upper()
            yield f"{place}.{path} = example_array(MSC_{dtype}, 1, (const int64_t[]){{{count}}});"
            yield from [f"memset({place}.{path}.data, 0, {count} * sizeof(int32_t));"] * bool(count)
        yield f"{place}.shape.item0 = {rows}, {place}.shape.item1 = {columns};"
    elif value.spelling in ("bool", "int64_t", "float", "double"):
        yield f"{place} = 1;"
    elif dtype:
        yield f"example_set_one(&{place}, MSC_{dtype});"
    elif isinstance(type_, schema.PythonType):
        yield f'{place} = (msc_text){{"example", 7}};'
    elif value.is_sequence:
        yield f"{place}.count = 1;"
        yield f"{place}.items = example_memory(1, sizeof *{place}.items);"
        yield from _fill(f"{place}.items[0]", members[0][1], sizes)
    elif isinstance(type_, schema.UnionType):
        yield f"{place}.which = {value.members.index(members[0])};"
        yield from _fill(f"{place}.{members[0][0]}", members[0][1], sizes)
    elif not members:
        yield f"memset(&{place}, 0, sizeof {place});"
    else:
        for path, member in members:
            yield from _fill(f"{place}.{path}", member, sizes)


def _show(place: str, value: CValue, depth: int) -> _Lines:
    type_, dtype = value.type, dtype_of(value.type)
    if type_ == schema.NONE:
        yield _put("None")
    elif isinstance(type_, schema.ClosureType | schema.ReferenceType):
        yield _put(f"<{type_}>")
    elif isinstance(type_, schema.ConvertedType):
        yield from _show(place, value.members[0][1], depth)
    elif isinstance(type_, schema.ArrayType):
        yield f"example_show_array(&{place});"
    elif dtype:
        yield f"example_show_number(&{place}, MSC_{dtype.upper()});"
    elif isinstance(type_, schema.PythonType):
        yield f"example_show_text({place});"
    elif value.is_sequence:
        index = f"i{depth}"
        item = _show(f"{place}.items[{index}]", value.members[0][1], depth + 1)
        yield _put("[")
        yield from _block(
            f"for (int64_t {index} = 0; {index} < {place}.count; {index}++)", [f"if ({index}) {_put(', ')}", *item]
        )
        yield _put("]")
    elif isinstance(type_, schema.UnionType):
        for which, (path, member) in enumerate(value.members):
            yield from _block(f"if ({place}.which == {which})", _show(f"{place}.{path}", member, depth))
    else:
        keys = type_.keys if isinstance(type_, schema.FixedDictType | schema.RecordType) else ()
        yield _put("(")
        for at, (path, member) in enumerate(value.members):
            if before := (", " if at else "") + (f"{keys[at]}=" if keys else ""):
                yield _put(before)
            yield from _show(f"{place}.{path}", member, depth)
        yield _put(")")
