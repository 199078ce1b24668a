"""One self-contained HTML page that links a model's source lines to its IR, its kernels and its graph."""

import json
import linecache
import re
import string
from html import escape
from pathlib import Path

from msc.compiler.diagnostics import Location
from msc.driver import Compilation
from msc.inspection.graph import draw

_STAGES = ("typed", "optimized", "kernels")
_LOCATED = re.compile(r' at ("(?:[^"\\]|\\.)*"):(\d+):\d+(?=( \{.*)?$)')


class _Lines:
    """Notes the source lines that are referred to, and names each as an attribute."""

    def __init__(self, first: str) -> None:
        self.files: dict[str, set[int]] = {first: set()}

    def refer(self, location: Location | None) -> str:
        if location is None:
            return ""
        self.files.setdefault(location.file, set()).add(location.line)
        return f' data-at="{list(self.files).index(location.file)}:{location.line}"'

    def listing(self, text: str) -> str:
        rows = []
        for line in text.splitlines():
            found = _LOCATED.search(line)
            place = Location(json.loads(found[1]), int(found[2]), 1) if found else None
            kind = ' class="head"' if line.endswith("{") and line[0] != " " else ""
            rows.append(f"<div{kind}{self.refer(place)}>{escape(_LOCATED.sub('', line)[:400])} </div>")
        return "".join(rows)

    def sources(self) -> str:
        rows = []
        for file, used in self.files.items():
            rows.append(f"<h2>{escape(Path(file).name)}</h2>")
            for number, line in enumerate(linecache.getlines(file), 1):
                link = self.refer(Location(file, number, 1)) if number in used else ""
                rows.append(f'<div{link}><span class="faint">{number:4} </span>{escape(line.rstrip())}</div>')
        return "".join(rows)


def page_of(compilation: Compilation) -> str:
    lines = _Lines(str(compilation.path.absolute()))
    listings = "".join(f'<section id="{s}">{lines.listing(compilation.text_of(s))}</section>' for s in _STAGES)
    functions = compilation.optimized.functions.values()
    graphs = "".join(f"<h2>{escape(function.name)}</h2>{draw(function, lines.refer)}" for function in functions)
    template = string.Template(Path(__file__).with_name("page.html.in").read_text(encoding="utf-8"))
    page = template.substitute(
        title=escape(compilation.path.name),
        signatures=escape("\n".join(map(str, compilation.analysis.exports))),
        tabs="".join(f'<button value="{stage}">{stage}</button>' for stage in _STAGES),
        listings=listings,
        graphs=graphs,
        sources=lines.sources(),
    )
    return page.encode("ascii", "xmlcharrefreplace").decode()
