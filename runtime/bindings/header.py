"""Writes MODEL.h."""

from __future__ import annotations

from msc.runtime import schema
from msc.runtime.bindings.interface import CCallback, CFunction, CValue, Interface
from msc.runtime.bindings.names import comment
from msc.runtime.sources import C_FOLDER, fill_template


def write_header(interface: Interface) -> str:
    declarations = [
        *map(_struct, interface.structs),
        *(_function(interface, function) for function in interface.functions),
        *(_callback(interface, callback) for callback in interface.callbacks),
    ]
    if interface.parameters:
        declarations.append(
            fill_template("parameters.h.in", prefix=interface.prefix, name=interface.parameters).strip()
        )
    return fill_template(
        "model.h.in",
        prefix=interface.prefix,
        types=(C_FOLDER / "msc.h").read_text(encoding="utf-8").strip(),
        declarations="\n\n".join(declarations),
    )


def _struct(value: CValue) -> str:
    members = [(path, member) for path, member in value.members if path]
    if value.is_sequence:
        lines = ["int64_t count;", f"{members[0][1].spelling} *items;"]
    elif isinstance(value.type, schema.UnionType):
        meanings = ", ".join(f"{at}: {option}" for at, option in enumerate(value.type.options))
        arms = [f"    {member.spelling} {path.removeprefix('as.')};" for path, member in members]
        lines = [f"int64_t which; {comment(meanings)}", "union {", *arms, "} as;"]
    else:
        lines = [f"{member.spelling} {path};" for path, member in members] or ["char unused;"]
    body = "".join(f"    {line}\n" for line in lines)
    return f"{comment(str(value.type))}\ntypedef struct {value.spelling} {{\n{body}}} {value.spelling};"


def _function(interface: Interface, function: CFunction) -> str:
    export, name = function.export, function.name
    lines = [comment(str(export))]
    if written := _written_parameters(function):
        lines.append(comment(f"May write to the array data of: {', '.join(written)}."))
    if export.updated:
        lines.append(comment("The containers that it changes are left as they are; the result has their new values."))
    if function.has_result:
        lines.append(f"typedef {function.outputs.spelling} {name}_result;")
    lines.append(f"{interface.prototype(function, name)};")
    if function.has_result:
        lines.append(f"void {name}_release({name}_result *result);")
    if function.into:
        lines.append(comment("Fills the arrays that the caller has put in `result`, which is not to be released."))
        lines.append(f"{interface.prototype(function, function.into)};")
    return "\n".join(lines)


def _callback(interface: Interface, callback: CCallback) -> str:
    function = callback.function
    lines = [comment(f"The callback {function.export}. It returns 0, or else raises what it has put in `error`.")]
    if function.has_result:
        lines.append(comment("What `result` points to is copied after it has returned, and must last until then."))
        lines.append(f"typedef {function.outputs.spelling} {function.name}_result;")
    lines.append(f"typedef int (*{function.name}){function.signature('void *user')};")
    return "\n".join([*lines, f"{interface.connector(callback)};"])


def _written_parameters(function: CFunction) -> list[str]:
    owners = [name for name, value in function.parameters for _ in schema.array_types(value.type)]
    return list(dict.fromkeys(owners[slot] for slot in sorted(function.export.written_slots)))
