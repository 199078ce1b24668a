"""Writes the C file that is linked with each model: the tables of `c/model.h`, and the header's functions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from msc.runtime.bindings.interface import CCallback, CFunction, Interface
from msc.runtime.bindings.names import string_literal
from msc.runtime.bindings.type_table import TypeTable
from msc.runtime.linked import write_adapter
from msc.runtime.program import Program
from msc.runtime.schema import NUMPY_NAMES
from msc.runtime.sources import fill_template
from msc.runtime.targets import required_features
from msc.runtime.weights import ALIGNMENT, Weights, raw_bytes


def level_symbol(level: int, name: str) -> str:
    """What a symbol of the model's code is called in the code for a later processor."""
    return f"msc_level{level}_{name}" if level else name


def write_tables(
    program: Program, interface: Interface, weights: Weights, positions: Sequence[Sequence[int]], build_id: str
) -> str:
    """`positions` says, for each level, where its globals are among those of `weights`."""
    entries = list(dict.fromkeys(filter(None, (program.initializer, *(f.export.entry for f in interface.functions)))))
    table, callbacks = TypeTable(entries), interface.callbacks
    exports = list(map(table.add_export, interface.functions))
    answered = [
        f"{{{table.add_callback(callback)}}}, 0x{callback.function.export.entry}, msc_apply_{at}"
        for at, callback in enumerate(callbacks)
    ]
    has_closures = len(interface.functions) > len(program.exports)
    has_state = has_closures or program.state_slots or any(global_.writable for global_ in program.globals)
    return fill_template(
        "tables.c.in",
        prefix=interface.prefix,
        embedded="\n".join(_embedded(weights)),
        level_tables="\n".join(_level_tables(at, program, entries, weights, own) for at, own in enumerate(positions)),
        levels=_rows([_level(at, level) for at, level in enumerate(program.levels)]),
        parameters=_rows(list(_parameters(program))),
        dims=_rows(table.dims),
        types=_rows(table.rows),
        exports=_rows(exports),
        adapters="\n\n".join([*map(write_adapter, program.linked), *map(_applier, range(len(callbacks)), callbacks)]),
        callbacks=_rows(answered),
        build_id=string_literal(build_id),
        type_count=len(table.rows),
        callback_count=len(callbacks),
        parameter_count=len(program.parameters),
        level_count=len(program.levels),
        initializer=entries.index(program.initializer) if program.initializer else -1,
        ranks=program.ranks,
        has_state=int(bool(has_state)),
        state_slots=program.state_slots,
        state_pointers=program.state_pointers,
        weights_bytes=weights.size if weights.is_needed else 0,
        weights_header_bytes=len(weights.header),
        weights_header_hash=f"{weights.header_hash:#x}u",
        functions="\n\n".join(_definitions(interface)),
    )


def _rows(rows: Sequence[str]) -> str:
    return "\n".join(f"    {{{row}}}," for row in rows or ["0"])  # C has no empty arrays


def _embedded(weights: Weights) -> Iterator[str]:
    for index, (global_, offset) in enumerate(zip(weights.globals, weights.offsets)):
        if offset is None:
            alignment = ALIGNMENT if global_.data.nbytes >= ALIGNMENT else 16
            data = string_literal(bytes(raw_bytes(global_)))
            yield f"static _Alignas({alignment}) const char msc_global_{index}[] = {data};"


def _level(index: int, level: Program) -> str:
    features = "".join(f"{name} " for name in required_features(level.cpu, level.cpu_features))
    tables = f"msc_entries_{index}, msc_globals_{index}, {len(level.globals)}, msc_parameters_{index}"
    return f"{string_literal(level.cpu)}, {string_literal(features)}, {tables}"


def _level_tables(
    index: int, program: Program, entries: Sequence[str], weights: Weights, positions: Sequence[int]
) -> str:
    globals_, rows = program.levels[index].globals, []
    for global_, at in zip(globals_, positions):
        place = f".embedded = msc_global_{at}" if weights.offsets[at] is None else f".offset = {weights.offsets[at]}"
        rows.append(f"{place}, .bytes = {global_.data.nbytes}, .writable = {int(global_.writable)}")
        if global_.shares:
            numbers = [len(global_.shares[0]) // 3, global_.data.itemsize, *(x for row in global_.shares for x in row)]
            rows[-1] += f", .shares = (const int64_t[]){{{', '.join(map(str, numbers))}}}"
    symbols = [level_symbol(index, f"msc_fn_{entry}") for entry in entries]
    by_parameter = {global_.parameter: at for at, global_ in enumerate(globals_)}
    return fill_template(
        "level.c.in",
        level=index,
        declarations="\n".join(f"MSC_HIDDEN int32_t {symbol}(msc_context *);" for symbol in symbols),
        entries=", ".join(symbols) or "0",
        globals=_rows(rows),
        parameters=", ".join(str(by_parameter[each.parameter]) for each in program.parameters) or "0",
    )


def _parameters(program: Program) -> Iterator[str]:
    dtypes = {long: short.upper() for short, long in NUMPY_NAMES.items()}
    for global_ in program.parameters:
        assert global_.parameter is not None
        name, shape = global_.parameter
        sizes = f"(const int64_t[]){{{', '.join(map(str, shape)) or 0}}}"
        yield f"{string_literal(name)}, MSC_{dtypes[global_.data.dtype.name]}, {len(shape)}, {sizes}"


def _applier(index: int, callback: CCallback) -> str:
    function, given = callback.function, f"((const {callback.arguments.spelling} *)arguments)"
    passed = [
        f"{'' if value.is_passed_by_value else '&'}{given}->{name}" for name, value in function.parameters if name
    ]
    passed = ["user", *passed, *["result"] * function.has_result, "error"]
    return (
        f"static int msc_apply_{index}(msc_any_function function, void *user, const void *arguments, void *result,\n"
        f"                       msc_error *error) {{\n"
        f"    return (({function.name})function)({', '.join(passed)});\n}}"
    )


def _definitions(interface: Interface) -> Iterator[str]:
    for index, function in enumerate(interface.functions):
        yield _call(interface, function, index, function.name)
        if function.into:
            yield _call(interface, function, index, function.into)
        if function.has_result:
            release = f"msc_api_release(msc_exports[{index}].outputs, result);"
            yield f"void {function.name}_release({function.name}_result *result) {{ {release} }}"
    for index, callback in enumerate(interface.callbacks):
        connect = f"msc_api_connect((msc_session *)context, {index}, (msc_any_function)function, user);"
        yield f"{interface.connector(callback)} {{\n    {connect}\n}}"
    if interface.parameters:
        yield fill_template("parameters.c.in", prefix=interface.prefix, name=interface.parameters)


def _call(interface: Interface, function: CFunction, index: int, name: str) -> str:
    addresses = [(f"&{own}" if value.is_passed_by_value else own) or "NULL" for own, value in function.parameters]
    result = f"{'result' if function.has_result else 'NULL'}, {int(name == function.into)}"
    return (
        f"{interface.prototype(function, name)} {{\n"
        f"    const void *msc_arguments[] = {{{', '.join(addresses or ['NULL'])}}};\n"
        f"    return msc_api_call((msc_session *)context, &msc_exports[{index}], msc_arguments, {result}, error);\n}}"
    )
