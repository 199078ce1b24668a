"""Lays out a diagnostic as rustc does: the place, the line with a caret, the calls that led there, and the remedy."""

import tokenize
from pathlib import Path

from rich.cells import cell_len
from rich.text import Text

from msc.compiler.diagnostics import Diagnostic, Location

_FRAME = "bold blue"
_TAB = "    "


def render(diagnostic: Diagnostic) -> Text:
    colour = "bold red" if diagnostic.severity == "error" else "bold yellow"
    places = [diagnostic.location, *(note.location for note in diagnostic.notes)]
    margin = " " * max((len(str(place.line)) for place in places if place), default=1)
    text = Text.assemble((diagnostic.severity, colour), (f": {diagnostic.message}\n", "bold"))
    if diagnostic.location:
        text += _excerpt(diagnostic.location, margin, "^", colour)
    for note in diagnostic.notes:
        if note.location:
            text += Text.assemble(("note", "bold green"), f": {note.message}\n")
            text += _excerpt(note.location, margin, "-", _FRAME)
        else:
            text += Text.assemble((f"{margin} = ", _FRAME), ("note", "bold"), f": {note.message}\n")
    if diagnostic.help:
        text += Text.assemble((f"{margin} = ", _FRAME), ("help", "bold cyan"), f": {diagnostic.help}\n")
    return text


def _excerpt(place: Location, margin: str, marker: str, colour: str) -> Text:
    text = Text.assemble((f"{margin}--> ", _FRAME), f"{_shortened(place.file)}:{place.line}:{place.column}\n")
    if (line := _source_line(place)) is None:
        return text
    start = max(place.column - 1, 0)
    before, marked = line[:start], line[start : max(place.end_column - 1, start)]
    # Widths are in cells, so that the caret stays in its place after a tab or a wide character.
    indent, width = (cell_len(part.replace("\t", _TAB)) for part in (before, marked))
    return text + Text.assemble(
        (f"{margin} |\n{place.line:>{len(margin)}} | ", _FRAME),
        line.replace("\t", _TAB),
        (f"\n{margin} | ", _FRAME),
        (" " * indent + marker * max(width, 1) + "\n", colour),
    )


def _source_line(place: Location) -> str | None:
    try:
        with tokenize.open(place.file) as file:  # It reads a BOM and a coding line as CPython does.
            lines = file.readlines()
    except (OSError, SyntaxError, ValueError):
        return None
    return lines[place.line - 1].rstrip() if 0 < place.line <= len(lines) else None


def _shortened(file: str) -> Path:
    path = Path(file)
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
