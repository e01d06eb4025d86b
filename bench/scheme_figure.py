"""Draws the results of scheme.py as bars."""

from html import escape

Results = dict[str, list[tuple[int, float]]]

LABEL, PANEL, BAR, ROW, TOP = 160, 215, 150, 28, 56
PANELS = [
    ("Bad answers delivered", "transient faults"),
    ("Bad answers delivered", "permanent faults"),
]


def figure(results: Results, requests: int) -> str:
    def text(x: float, y: float, words: str, style: str = "") -> str:
        return f'<text x="{x:.0f}" y="{y}" {style}>{escape(words)}</text>'

    columns: list[list[tuple[float, str]]] = [
        *([(float(both[i][0]), str(both[i][0])) for both in results.values()] for i in range(2)),
        [(most := max(extra for _, extra in both), f"{most:.0%}") for both in results.values()],
    ]
    titles = [*PANELS, ("Extra tokens", "the larger of the two cases")]
    parts = [text(12, TOP + ROW * row + 14, name) for row, name in enumerate(results)]
    for place, (column, (title, note)) in enumerate(zip(columns, titles, strict=True)):
        left, longest = LABEL + PANEL * place, max(value for value, _ in column)
        parts += [text(left, 22, title, 'font-weight="bold"'), text(left, 40, note, 'fill="#555"')]
        for row, (name, (value, label)) in enumerate(zip(results, column, strict=True)):
            y, width = TOP + ROW * row, BAR * value / longest
            colour = "#1f6fb5" if name.startswith("cled") else "#a8adb3"
            parts += [
                f'<rect x="{left}" y="{y}" width="{width:.0f}" height="18" fill="{colour}"/>',
                text(left + width + 6, y + 14, label),
            ]
    height = TOP + ROW * len(results) + 26
    note = f"{requests:,} requests, of which 1% meet a harmful bit flip."
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{LABEL + 3 * PANEL}" height="{height}" '
        'font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        *parts, text(12, height - 10, note, 'fill="#555"'), "</svg>\n",
    ])  # fmt: skip
