"""Calls a second as a bar chart, in SVG."""

from collections.abc import Mapping
from html import escape

_LABELS, _BARS, _ROW = 190, 420, 28


def bar_chart(rates: Mapping[str, float]) -> str:
    longest, height = max(rates.values()), _ROW * len(rates) + 52
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_LABELS + _BARS + 70}" height="{height}" '
        'font-family="sans-serif" font-size="13" fill="#1f2933">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        '<text x="12" y="24" font-weight="bold">Calls a second with 32 clients. Taskworld is blue.</text>',
    ]
    for row, (name, rate) in enumerate(rates.items()):
        top, width = 40 + row * _ROW, rate / longest * _BARS
        colour = "#2f6fde" if "_" in name else "#a7b0ba"
        parts += [
            f'<text x="{_LABELS - 10}" y="{top + 15}" text-anchor="end">{escape(name)}</text>',
            f'<rect x="{_LABELS}" y="{top}" width="{width:.0f}" height="20" rx="2" fill="{colour}"/>',
            f'<text x="{_LABELS + width + 6:.0f}" y="{top + 15}">{rate:,.0f}</text>',
        ]
    return "\n".join([*parts, "</svg>\n"])
