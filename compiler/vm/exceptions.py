"""The two ways a run ends early: the model raises, or the IR does something that no correct compiler emits."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

import numpy as np

from msc.compiler.diagnostics import CompilerFault, Location
from msc.compiler.ir.nodes import Op
from msc.compiler.ir.printer import print_op


class ModelRaised(Exception):
    """An exception left an entry. `outputs` are the words that the entry had written by then."""

    def __init__(self, kind: str, message: str, place: str, outputs: Sequence[Any] = ()) -> None:
        super().__init__(f"{kind}: {message}")
        self.kind, self.message, self.place, self.outputs = kind, message, place, list(outputs)


class Unwinding(Exception):
    """Carries an exception record to the nearest `try`."""

    def __init__(self, record: list[Any]) -> None:
        self.record = record

    @staticmethod
    def of(kind: str, message: str, location: Location | None) -> "Unwinding":
        place = "" if location is None else f"{PurePath(location.file).name}:{location.line}"
        texts = (np.frombuffer(bytearray(text.encode()), np.uint8) for text in (kind, message, place))
        return Unwinding([*texts, None])

    def escaped(self, outputs: Sequence[Any]) -> ModelRaised:
        kind, message, place = (
            "" if text is None else text.tobytes().decode(errors="surrogatepass") for text in self.record[:3]
        )
        return ModelRaised(kind, message, place, outputs)


class Undefined(Exception):
    """An operation has no meaning for its operands. Native code would go on, and be wrong."""


def blame(op: Op, error: Exception) -> Exception:
    """What to raise for an error that the VM met while it ran `op`."""
    if isinstance(error, Unwinding | CompilerFault):
        return error
    if isinstance(error, MemoryError):
        return Unwinding.of("MemoryError", "out of memory", op.location)
    reason = str(error) if isinstance(error, Undefined) else repr(error)
    fault = CompilerFault("vm", f"{reason}\n  {print_op(op).splitlines()[0]}")
    fault.__cause__ = error
    return fault
