"""What a build tells its user: places in the source, faults in the model and faults in msc."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Location:
    """A place in a source file. Lines and columns count from 1; `end_column` is 0 when unknown."""

    file: str
    line: int
    column: int
    end_column: int = 0

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


@dataclass(frozen=True)
class Note:
    """A second place that explains a diagnostic, such as a call that led there."""

    message: str
    location: Location | None = None


@dataclass(frozen=True)
class Diagnostic:
    message: str
    location: Location | None = None
    notes: tuple[Note, ...] = ()
    help: str = ""
    severity: Literal["error", "warning"] = "error"

    def __str__(self) -> str:
        return f"{self.location}: {self.message}" if self.location else self.message


class ModelError(Exception):
    """The model can't be built as it is written."""

    def __init__(self, diagnostics: Diagnostic | Sequence[Diagnostic]) -> None:
        self.diagnostics = (diagnostics,) if isinstance(diagnostics, Diagnostic) else tuple(diagnostics)
        super().__init__("\n".join(map(str, self.diagnostics)))


class CompilerFault(Exception):
    """msc itself went wrong in `stage`. `ir` is the text that the stage was given."""

    def __init__(self, stage: str, reason: str, ir: str = "") -> None:
        super().__init__(f"{stage}: {reason}")
        self.stage, self.reason, self.ir = stage, reason, ir
