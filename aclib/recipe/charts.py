"""Small inline SVG charts of numbers. report.css gives them their colours."""

import html
import math
from collections.abc import Sequence

WIDTH, HEIGHT = 420, 240
LEFT, TOP, RIGHT, BOTTOM = 44, 26, 408, 204


def spread_chart(percentages: Sequence[float]) -> str:
    dots = "".join(f'<circle cx="{5 + 2 * p:.1f}" cy="8" r="4"><title>{p:.1f}</title></circle>' for p in percentages)
    return f'<svg class="spread" width="210" height="16"><path class="grid" d="M5 2V14M5 8H205M205 2V14"/>{dots}</svg>'


def line_chart(lines: Sequence[Sequence[float]], caption: str) -> str:
    """One line for each sequence of values by epoch."""
    epochs = max(2, *map(len, lines))
    levels = _ticks(min(map(min, lines)), max(map(max, lines)))

    def x(epoch: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * (epoch - 1) / (epochs - 1), 1)

    def y(value: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * (value - levels[0]) / (levels[-1] - levels[0]), 1)

    parts = [_text(LEFT, 14, "start", caption), _text((LEFT + RIGHT) / 2, HEIGHT - 4, "middle", "epoch")]
    for level in levels:
        parts += [
            f'<path class="grid" d="M{LEFT} {y(level)}H{RIGHT}"/>',
            _text(LEFT - 6, y(level) + 4, "end", f"{level:g}"),
        ]
    whole = (epoch for epoch in _ticks(1, epochs) if epoch == int(epoch) and 1 <= epoch <= epochs)
    parts += [_text(x(epoch), BOTTOM + 16, "middle", f"{epoch:g}") for epoch in whole]
    for number, values in enumerate(lines):
        points = " ".join(f"{x(epoch)},{y(value)}" for epoch, value in [(1, values[0]), *enumerate(values, 1)])
        parts.append(f'<polyline class="line{number % 10}" points="{points}"/>')
    return f'<svg viewBox="0 0 {WIDTH} {HEIGHT}" role="img" aria-label="{html.escape(caption)}">{"".join(parts)}</svg>'


def _ticks(low: float, high: float) -> list[float]:
    """A few round numbers that enclose the range."""
    rough = (high - low or 1) / 5
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    first = math.floor(low / step)
    return [round(step * number, 12) for number in range(first, max(first + 1, math.ceil(high / step)) + 1)]


def _text(x: float, y: float, anchor: str, text: str) -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{html.escape(text)}</text>'
