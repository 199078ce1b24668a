"""Draws ratios as a small SVG bar chart, which reads well on a light page and on a dark one."""

from collections.abc import Sequence
from typing import NamedTuple
from xml.sax.saxutils import escape

_WIDTH, _LEFT, _BARS, _TOP, _ROW = 640, 180, 290, 34, 26
_INK, _FASTER, _SLOWER = "#808890", "#2f81c7", "#d1722e"


class Bar(NamedTuple):
    label: str
    ratio: float
    peer: str


def draw(title: str, bars: Sequence[Bar]) -> str:
    unit, bottom = _BARS / max(1.0, *(bar.ratio for bar in bars)), _TOP + _ROW * len(bars)
    shapes = [f'<text x="8" y="18" font-weight="bold">{escape(title)}</text>']
    for row, (label, ratio, peer) in enumerate(bars):
        top, colour = _TOP + _ROW * row, _FASTER if ratio >= 1 else _SLOWER
        shapes += [
            f'<text x="{_LEFT - 8}" y="{top + 14}" text-anchor="end">{escape(label)}</text>',
            f'<rect x="{_LEFT}" y="{top}" width="{ratio * unit:.0f}" height="18" fill="{colour}"/>',
            f'<text x="{_LEFT + max(ratio, 1) * unit + 6:.0f}" y="{top + 14}">{ratio:.2f}x {escape(peer)}</text>',
        ]
    shapes += [
        f'<path d="M{_LEFT + unit:.0f} {_TOP - 6}V{bottom}" stroke="{_INK}" stroke-dasharray="4 3"/>',
        f'<text x="{_LEFT + unit:.0f}" y="{bottom + 14}" text-anchor="middle">1x</text>',
    ]
    size = f'width="{_WIDTH}" height="{bottom + 22}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13" fill="{_INK}">'
    return "\n".join([opening, *shapes, "</svg>\n"])
