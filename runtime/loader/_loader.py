"""Opens an artifact's library, and makes a Python function for each of its exports."""

from __future__ import annotations

import ast
import functools
import importlib
import keyword
import os
import platform
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

# These files are copied into artifacts, where they can reach each other only by relative imports.
# ruff: noqa: TID251
from ._arguments import Bound, Importer, Json, Plain, bind, sparse_class
from ._callbacks import Callbacks
from ._controls import Controls
from ._device import DeviceArray, import_array
from ._format import read_manifest_json
from ._outcomes import Classes, convert_result, sparse_result, write_back

_Fields = tuple[
    tuple[str, ...], Callable[..., Any] | None, type | None
]  # as the extension's `assign_fields` takes them


def load(directory: str, module_name: str) -> dict[str, Any]:
    """The attributes of the artifact's module."""
    manifest = read_manifest_json(directory)
    _check_platform(directory, manifest["target"])
    by_name: dict[str, dict[int, Json]] = {}
    for index, export in enumerate(manifest["exports"]):
        by_name.setdefault(export["name"], {})[index] = export
    library = _Library(directory, manifest, module_name)
    functions = {name: library.function(group) for name, group in by_name.items()}
    return {"__all__": list(by_name), "__msc__": library.controls, "__msc_exports__": manifest["exports"], **functions}


def _check_platform(directory: str, target: str) -> None:
    machine = platform.machine().replace("arm64", "aarch64")
    here = f"{machine}-{'macos' if sys.platform == 'darwin' else sys.platform}"
    if target.removesuffix("-musl") != here:
        raise ImportError(f"{directory} was built for {target}, and this machine is {here}")


def _check_whole(library: str, size: int) -> None:
    """The dynamic loader crashes on a truncated file."""
    if not os.path.isfile(library) or os.path.getsize(library) < size:
        raise ImportError(f"{library} is missing or truncated")


class _Library:
    def __init__(self, directory: str, manifest: Json, module_name: str) -> None:
        for name in ("_native.abi3.so", manifest["library"]):
            _check_whole(os.path.join(directory, name), manifest["files"][name]["size"])
        self._native = importlib.import_module("._native", __package__)
        self._manifest, self._module_name = manifest, module_name
        self._classes = Classes(module_name)
        self._importer = functools.partial(import_array, self._native) if manifest["device"] else None
        callbacks = Callbacks([callback["name"] for callback in manifest["callbacks"]])
        self._model = self._open(directory, callbacks)
        self.controls = Controls(self._native, self._model, directory, manifest, callbacks)

    def _open(self, directory: str, callbacks: Callbacks) -> object:
        manifest, classes = self._manifest, self._classes
        name, build_id = manifest["library"], manifest["build_id"]
        library = os.path.join(directory, name)

        def make_exception(*texts: bytes) -> BaseException:
            original = callbacks.original(texts)
            return (
                classes.exception(*(t.decode(errors="backslashreplace") for t in texts))
                if original is None
                else original
            )

        answers = tuple(
            (functools.partial(callbacks.answer, each), tuple(self._fields(*_types(each), each["result"])))
            for each in manifest["callbacks"]
        )
        # The dynamic loader remembers libraries by the spelling of their path, so after a rebuild in place it answers
        # with the old one. A spelling that is this build's own makes it look at the file.
        detour = "".join("/." if bit == "1" else "//" for bit in f"{int(build_id[:10], 16):b}")
        weights = os.fsencode(os.path.join(directory, "weights.safetensors"))
        symbol, device_array = f"{manifest['symbol_prefix']}_python_host", DeviceArray if manifest["device"] else None
        for path in map(os.fsencode, (library, f"{directory}{detour}/{name}")):
            model = self._native.open(path, weights, symbol, build_id, make_exception, answers, device_array)
            if model is not None:
                return model
        raise ImportError(f"{library} does not match the manifest beside it: they are from different builds")

    def function(self, group: Mapping[int, Json]) -> Any:
        """For the signatures of one export, by their positions in the library."""
        exports = list(group.values())
        signatures = tuple(self._signature(index, export) for index, export in group.items())
        name, binder = exports[0]["name"], _binder(exports, self._importer)
        function = self._native.function(
            self._model, self._module_name, name, _documentation(exports), signatures, binder, write_back
        )
        function.__self__.__msc__ = self.controls  # a built-in function can have no attributes of its own
        return function

    def _signature(self, index: int, export: Json) -> tuple[Any, ...]:
        """One signature, as the extension's `read_signature` takes it."""
        parameters, types, updated = export["parameters"], _types(export), tuple(export["updated"])
        return (
            index,
            tuple(sys.intern(parameter["name"]) for parameter in parameters),
            {p["name"]: ast.literal_eval(p["default"]) for p in parameters if p["default"] is not None},
            updated,
            tuple(self._fields(*types, *(types[at] for at in updated), export["result"])),
        )

    def _fields(self, *types: Json) -> Iterator[_Fields]:
        for type_ in types:
            keys = tuple(map(sys.intern, type_.get("keys", ())))
            if type_["kind"] == "record":
                yield keys, self._classes.record(type_["name"], keys), None
            elif type_["kind"] == "sparse":
                yield keys, functools.partial(sparse_result, sparse_class(type_)), sparse_class(type_)
            elif type_["kind"] == "converted":
                yield keys, functools.partial(convert_result, type_["name"]), Plain
            elif type_["kind"] in ("fixed_dict", "handle"):
                yield keys, None, None
            elif type_["kind"] == "closure":
                index = len(self._manifest["exports"]) + self._manifest["closures"].index(type_["call"]["entry"])
                yield keys, functools.partial(functools.partial, self.function({index: type_["call"]})), None
            yield from self._fields(*type_.get("items", ()))


def _types(export: Json) -> list[Json]:
    return [parameter["type"] for parameter in export["parameters"]]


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
