"""Opens an artifact's library, and makes a Python function for each of its exports."""

from __future__ import annotations

import ast
import functools
import importlib
import keyword
import operator
import os
import platform
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

# These files are copied into artifacts, where they can reach each other only by relative imports.
# ruff: noqa: TID251
from ._arguments import Bound, Importer, Json, bind
from ._device import DeviceArray, import_array
from ._format import read_manifest_json
from ._outcomes import Classes, write_back


class Statistics(NamedTuple):
    """The fields of `msc_statistics`. All but `threads` are summed over the contexts that no call is using."""

    allocations: int
    live_bytes: int
    cached_bytes: int
    peak_bytes: int
    threads: int
    device_bytes: int
    launches: int
    uploads: int
    downloads: int
    replays: int
    waits: int


class Controls:
    """The settings and counters of a loaded artifact, which has this as its `__msc__`."""

    def __init__(self, native: Any, model: object, manifest: Json) -> None:
        self._native, self._model = native, model
        self._settings = {"threads": 0, "recursion_limit": 0, "memory_limit": 0}
        self.manifest = manifest

    def configure(self, **settings: int | None) -> None:
        """Sets `threads`, `recursion_limit` or `memory_limit` (in bytes) for later calls; None restores the default."""
        for name, value in settings.items():
            if name not in self._settings:
                raise TypeError(f"there is no setting {name!r}; the settings are {', '.join(self._settings)}")
            if value is not None and not 0 < operator.index(value) < 2**63:
                raise ValueError(f"{name} must be a positive integer or None, not {value}")
        self._settings.update({name: value or 0 for name, value in settings.items()})
        self._native.configure(self._model, *self._settings.values())

    def statistics(self) -> Statistics:
        return Statistics(*self._native.statistics(self._model))


def load(directory: str, module_name: str) -> dict[str, Any]:
    """The attributes of the artifact's module."""
    manifest = read_manifest_json(directory)
    _check_platform(directory, manifest["target"])
    native = importlib.import_module("._native", __package__)
    classes = Classes(module_name)
    model = _open(native, directory, manifest, classes)
    importer = functools.partial(import_array, native) if manifest["device"] else None

    by_name: dict[str, dict[int, Json]] = {}
    for index, export in enumerate(manifest["exports"]):
        by_name.setdefault(export["name"], {})[index] = export
    attributes = {
        "__all__": list(by_name),
        "__msc__": Controls(native, model, manifest),
        "__msc_exports__": manifest["exports"],
    }
    for name, group in by_name.items():
        exports = list(group.values())
        signatures = tuple(_signature(index, export, classes) for index, export in group.items())
        attributes[name] = native.function(
            model, module_name, name, _documentation(exports), signatures, _binder(exports, importer), write_back
        )
    return attributes


def _check_platform(directory: str, target: str) -> None:
    machine = platform.machine().replace("arm64", "aarch64")
    here = f"{machine}-{'macos' if sys.platform == 'darwin' else sys.platform}"
    if target.removesuffix("-musl") != here:
        raise ImportError(f"{directory} was built for {target}, and this machine is {here}")


def _open(native: Any, directory: str, manifest: Json, classes: Classes) -> object:
    name, build_id = manifest["library"], manifest["build_id"]
    library = os.path.join(directory, name)
    # The dynamic loader crashes on a truncated file.
    if not os.path.isfile(library) or os.path.getsize(library) < manifest["files"][name]["size"]:
        raise ImportError(f"{library} is missing or truncated")

    def make_exception(*texts: bytes) -> BaseException:
        return classes.exception(*(text.decode(errors="backslashreplace") for text in texts))

    # The dynamic loader remembers libraries by the spelling of their path, so after a rebuild in place it answers with
    # the old one. A spelling that is this build's own makes it look at the file.
    respelled = directory + "".join("/." if bit == "1" else "//" for bit in f"{int(build_id[:10], 16):b}") + "/" + name
    weights = os.fsencode(os.path.join(directory, "weights.safetensors"))
    device_array = DeviceArray if manifest["device"] else None
    for path in (library, respelled):
        symbol = f"{manifest['symbol_prefix']}_python_host"
        model = native.open(os.fsencode(path), weights, symbol, build_id, make_exception, device_array)
        if model is not None:
            return model
    raise ImportError(f"{library} does not match the manifest beside it: they are from different builds")


def _fields(type_: Json, classes: Classes) -> Iterator[tuple[tuple[str, ...], type | None]]:
    if "keys" in type_:
        keys = tuple(map(sys.intern, type_["keys"]))
        yield keys, classes.record(type_["name"], keys) if type_["kind"] == "record" else None
    for item in type_.get("items", ()):
        yield from _fields(item, classes)


def _signature(index: int, export: Json, classes: Classes) -> tuple[Any, ...]:
    """One signature, as the extension's `read_signature` takes it."""
    parameters, updated = export["parameters"], tuple(export["updated"])
    types = [parameter["type"] for parameter in parameters]
    types += [*(types[at] for at in updated), export["result"]]
    return (
        index,
        tuple(sys.intern(parameter["name"]) for parameter in parameters),
        {p["name"]: ast.literal_eval(p["default"]) for p in parameters if p["default"] is not None},
        updated,
        tuple(pair for type_ in types for pair in _fields(type_, classes)),
    )


def _binder(
    exports: Sequence[Json], importer: Importer | None
) -> Callable[[tuple[Any, ...], tuple[str, ...] | None], Bound]:
    def bind_call(values: tuple[Any, ...], keywords: tuple[str, ...] | None) -> Bound:
        positional = len(values) - len(keywords or ())
        return bind(exports, values[:positional], dict(zip(keywords or (), values[positional:], strict=True)), importer)

    return bind_call


def _documentation(exports: Sequence[Json]) -> str:
    """The signatures, after the line from which `inspect.signature` reads the parameters of a built-in function."""
    text = "\n".join(export["signature"] for export in exports)
    parameters = exports[0]["parameters"]
    names = [parameter["name"] for parameter in parameters]
    agree = all([parameter["name"] for parameter in export["parameters"]] == names for export in exports)
    if not agree or not all(name.isascii() and name.isidentifier() and not keyword.iskeyword(name) for name in names):
        return text
    spelled = (p["name"] if p["default"] is None else f"{p['name']}={p['default']}" for p in parameters)
    return f"{exports[0]['name']}({', '.join(spelled)})\n--\n\n{text}"
