"""Everything that a command writes: results on standard output, progress and errors on standard error."""

from __future__ import annotations

import contextlib
import dataclasses
import enum
import json
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, TextIO

from msc.compiler.diagnostics import CompilerFault, Diagnostic, ModelError, Note
from msc.settings import UsageError

if TYPE_CHECKING:
    from rich.console import Console, RenderableType

_QUIET_SECONDS = 5  # How long a log may go without a line on progress.


class Status(enum.IntEnum):
    DONE = 0
    FAULT_IN_MODEL = 1
    WRONG_USAGE = 2
    FAULT_IN_MSC = 3
    INTERRUPTED = 130


class Reporter:
    """With `as_json`, standard output gets one object when the command ends. Errors still go to standard error.

    Plain text needs no rich, which is imported only when something does.
    """

    def __init__(self, as_json: bool) -> None:
        self.as_json = as_json
        self._stdout, self._stderr = sys.stdout, sys.stderr
        self._diagnostics: list[Diagnostic] = []
        self._fields: dict[str, object] = {}

    @cached_property
    def _errors(self) -> Console:
        return _console(self._stderr)

    @property
    def is_terminal(self) -> bool:
        return self._stdout.isatty()

    def show(self, part: RenderableType) -> None:
        """Writes for a person to read."""
        if self.as_json:
            return
        if isinstance(part, str):
            print(part, file=self._stdout, flush=True)
        else:
            _console(self._stdout).print(part)

    def record(self, **fields: object) -> None:
        """Adds to the JSON object."""
        self._fields.update(fields)

    def diagnose(self, diagnostics: Sequence[Diagnostic]) -> None:
        self._diagnostics += diagnostics
        for diagnostic in diagnostics:
            from msc.cli.rendering import render

            self._errors.print(render(diagnostic))

    @contextlib.contextmanager
    def progress(self, subject: object) -> Iterator[Callable[[str], None]]:
        """Yields a function to call at each step. What the model prints meanwhile goes to standard error."""
        with contextlib.redirect_stdout(sys.stderr):
            if self._stderr.isatty():
                from rich.text import Text

                with self._errors.status(Text(str(subject))) as spinner:
                    yield lambda step: spinner.update(Text(f"{subject}: {step}"))
                return
            start = last_line = time.monotonic()

            def log(step: str) -> None:
                nonlocal last_line
                if time.monotonic() - last_line > _QUIET_SECONDS:
                    last_line = time.monotonic()
                    print(f"{subject}: {step} ({last_line - start:.0f} s so far)", file=self._stderr, flush=True)

            yield log

    @contextlib.contextmanager
    def session(self) -> Iterator[None]:
        """Runs a command, and exits with its status."""
        status = Status.DONE
        try:
            yield
        except BrokenPipeError:
            raise  # Click ends quietly when the reader has gone, as `head` does.
        except KeyboardInterrupt:
            status = Status.INTERRUPTED
        except Exception as error:
            status, diagnostics = _explain(error)
            self.diagnose(diagnostics)
        if self.as_json:
            diagnostics_json = [_as_json(diagnostic) for diagnostic in self._diagnostics]
            print(json.dumps({"status": status, **self._fields, "diagnostics": diagnostics_json}, indent=2))
        sys.exit(int(status))


def _console(stream: TextIO) -> Console:
    from rich.console import Console

    return Console(file=stream, markup=False, emoji=False, highlight=False, soft_wrap=True)


def _explain(error: Exception) -> tuple[Status, Sequence[Diagnostic]]:
    from msc.faults import save_evidence

    if isinstance(error, ModelError):
        return Status.FAULT_IN_MODEL, error.diagnostics
    if isinstance(error, UsageError):
        return Status.WRONG_USAGE, [Diagnostic(str(error))]
    if isinstance(error, CompilerFault):
        fault = error
    else:
        fault = CompilerFault("the command", f"{type(error).__name__}: {error}")
        fault.__cause__ = error
    try:
        notes = tuple(Note(f"saved {path}") for path in save_evidence(fault))
    except OSError as failure:
        notes = (Note(f"the details could not be saved: {failure}"),)
    message = f"msc failed in {fault.stage}: {fault.reason}"
    return Status.FAULT_IN_MSC, [Diagnostic(message, notes=notes, help="this is a fault in msc, not in your model")]


def _as_json(diagnostic: Diagnostic) -> Mapping[str, object]:
    from msc.cli.rendering import render

    return dataclasses.asdict(diagnostic) | {"rendered": render(diagnostic).plain}
