"""Makes callables, by export name, of IR on the reference VM and of a built library."""

import contextlib
import functools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn

import msc
from msc.compiler.ir.nodes import Module
from msc.compiler.vm.host import Host
from msc.compiler.vm.machine import ModelRaised, VirtualMachine
from msc.faults import blaming
from msc.outcomes import Function
from msc.runtime import wire
from msc.runtime.schema import ExportSpec

Engine = Mapping[str, Function]


def on_vm(module: Module, exports: Sequence[ExportSpec], links: Sequence[Path] = ()) -> Engine:
    """The exports of `module`, from any stage. They take, return and raise what the loader's functions would."""
    host = Host(module, links)
    with blaming("vm", module):
        machine = VirtualMachine(module, host=host)

    def run(entry: str, words: list[wire.Word]) -> Sequence[wire.Word]:
        try:
            with blaming("vm", module, passing=(ModelRaised,)):
                return machine.call(entry, words)
        except ModelRaised as raised:
            texts = raised.kind, raised.message, raised.place
            original = host.callbacks.original(tuple(text.encode(errors="backslashreplace") for text in texts))
            raise wire.EntryError(
                wire.exception_for(*texts) if original is None else original, raised.outputs
            ) from None

    def call(name: str, /, *args: Any, **kwargs: Any) -> object:
        return wire.call([export for export in exports if export.name == name], run, args, kwargs)

    return {export.name: functools.partial(call, export.name) for export in exports}


def in_library(directory: Path, exports: Sequence[ExportSpec], callbacks: Engine | None = None) -> Engine:
    """Of `callbacks`, those that the library calls are connected."""
    library = msc.load(directory)
    wanted = {callback["name"] for callback in library.__msc__.manifest.get("callbacks", ())}
    if functions := {name: function for name, function in (callbacks or {}).items() if name in wanted}:
        library.__msc__.connect(**functions)
    return {export.name: getattr(library, export.name) for export in exports}


def check_arguments(signatures: Sequence[ExportSpec], arguments: Sequence[object]) -> None:
    """Raises what the loader would raise for these arguments, and runs nothing."""

    class AcceptedError(Exception):
        pass

    def stop(entry: str, words: list[wire.Word]) -> NoReturn:
        raise AcceptedError

    with contextlib.suppress(AcceptedError):
        wire.call(signatures, stop, arguments)
