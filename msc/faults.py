"""Tells a fault in msc from a fault in the model, and keeps what is needed to mend it."""

import contextlib
import tempfile
import traceback
from collections.abc import Iterator
from pathlib import Path

import msc
from msc.compiler.diagnostics import CompilerFault, ModelError
from msc.compiler.ir.nodes import Module
from msc.compiler.ir.printer import print_module


@contextlib.contextmanager
def blaming(stage: str, given: Module | str = "", passing: tuple[type[Exception], ...] = ()) -> Iterator[None]:
    """Turns an exception into a `CompilerFault` of `stage`, which was `given` that IR, unless it is among `passing`."""
    try:
        yield
    except (ModelError, CompilerFault):
        raise
    except passing:
        raise
    except Exception as error:
        text = given if isinstance(given, str) else print_module(given)
        raise CompilerFault(stage, f"{type(error).__name__}: {error}", text) from error


def save_evidence(fault: CompilerFault) -> list[Path]:
    """Writes the traceback, and the IR that the failing stage was given, to a new temporary folder."""
    folder = Path(tempfile.mkdtemp(prefix="msc-fault-"))
    files = {folder / "input.ir": fault.ir} if fault.ir else {}
    files[folder / "traceback.txt"] = f"msc {msc.__version__}\n{''.join(traceback.format_exception(fault))}"
    for path, text in files.items():
        path.write_text(text, encoding="utf-8")
    return list(files)
