"""A map as SVG. Pure."""

from dataclasses import dataclass
from math import copysign

from watchline.features.editions.pictures import FONTS, width, wrapped, xml
from watchline.features.editions.wardley.labels import Box, Point, Segment, Sheet
from watchline.features.editions.wardley.owm import STAGES, Component, Map

_INK, _FAINT, _LINK, _RED, _BAND = "#1c2430", "#5a6472", "#aab2bd", "#c0392b", "#f5f7fa"
_SIZE, _LEADING, _DOT = 14, 16, 6
_MARGIN = 70


@dataclass(frozen=True)
class _Label:
    text: str
    point: Point
    colour: str = _INK
    bold: bool = False
    offset: Point | None = None


def render(landscape: Map) -> str:
    """Draw the map, enlarging the picture until every label fits."""
    scale = max(1.0, (len(landscape.components) / 36) ** 0.5)
    while not (svg := _Drawing(landscape, Box(_MARGIN, _MARGIN, round(1090 * scale), round(660 * scale))).svg()):
        scale *= 1.3
    return svg


class _Drawing:
    def __init__(self, landscape: Map, plot: Box) -> None:
        self.map, self.plot = landscape, plot
        self.points = {name: self.at(one) for name, one in landscape.components.items()}
        self.taken = [Box.around(point, _DOT) for point in self.points.values()]
        self.lines: list[Segment] = []
        self.labels = [
            _Label(name, self.points[name], bold=one.is_anchor, offset=one.label)
            for name, one in landscape.components.items()
        ]

    def x(self, evolution: float) -> float:
        return round(self.plot.left + evolution * self.plot.width, 1)

    def at(self, component: Component) -> Point:
        y = self.plot.bottom - component.visibility * self.plot.height
        return self.x(component.evolution), round(y + (17 if component.parent else 0), 1)

    def svg(self) -> str | None:
        shapes = [*self.axes(), *self.pipelines(), *self.links(), *self.arrows(), *self.dots()]
        self.labels += [_Label(note.name, self.at(note), _FAINT) for note in self.map.notes]
        if (labels := self.placed_labels()) is None:
            return None
        across, down = self.plot.right + 40, self.plot.bottom + _MARGIN
        title = self.map.title or "Wardley map"
        size = min(22, 22 * self.plot.width / width(title, 22, bold=True))
        return "\n".join(
            [
                f'<svg xmlns="http://www.w3.org/2000/svg" width="{across}" height="{down}"'
                f' viewBox="0 0 {across} {down}" font-family="{FONTS}" font-size="{_SIZE}" role="img">',
                f"<title>{xml(title)}</title>",
                f'<rect width="{across}" height="{down}" fill="#fff"/>',
                _text(title, _MARGIN, 42, f'font-size="{size:.1f}" font-weight="bold" fill="{_INK}"'),
                *shapes,
                *labels,
                "</svg>\n",
            ]
        )

    def axes(self) -> list[str]:
        plot, parts = self.plot, []
        edges = [self.x(start) for _, start in STAGES] + [plot.right]
        for index, (name, left, right) in enumerate(zip(self.map.stages, edges, edges[1:], strict=False)):
            band = f'x="{left}" y="{plot.top}" width="{right - left:.1f}" height="{plot.height}"'
            if index % 2:
                parts.append(f'<rect {band} fill="{_BAND}"/>')
            if index:
                parts.append(_line(((left, plot.top), (left, plot.bottom)), "#d5dae1", 'stroke-dasharray="3 4"'))
            parts.append(_text(name, (left + right) / 2, plot.bottom + 26, f'text-anchor="middle" fill="{_FAINT}"'))
        named = f'font-weight="bold" text-anchor="middle" fill="{_INK}"'
        upright = f'transform="rotate(-90 {plot.left - 16} {plot.bottom})"'
        return [
            *parts,
            f'<path d="M{plot.left} {plot.top}V{plot.bottom}H{plot.right}" fill="none" stroke="{_INK}"/>',
            _text("Evolution", plot.left + plot.width / 2, plot.bottom + 52, named),
            _text("Invisible", plot.left - 16, plot.bottom, f'{upright} fill="{_FAINT}"'),
            _text("Value chain", plot.left - 16 + plot.height / 2, plot.bottom, f"{upright} {named}"),
            _text("Visible", plot.left - 16 + plot.height, plot.bottom, f'{upright} text-anchor="end" fill="{_FAINT}"'),
        ]

    def pipelines(self) -> list[str]:
        parts = []
        for name, (low, high) in self.map.pipelines.items():
            box = Box(self.x(low) - 12, self.points[name][1] + 6, self.x(high) - self.x(low) + 24, 22)
            self.taken.append(box)
            place = f'x="{box.left:.1f}" y="{box.top:.1f}" width="{box.width:.1f}" height="{box.height}"'
            parts.append(f'<rect class="pipeline" {place} fill="none" stroke="{_INK}"/>')
        return parts

    def links(self) -> list[str]:
        self.lines += [(self.points[link.start], self.points[link.end]) for link in self.map.links]
        return [_line(segment, _LINK, 'class="link"') for segment in self.lines]

    def arrows(self) -> list[str]:
        parts = []
        for name, evolve in self.map.evolves.items():
            (x, y), end = self.points[name], self.x(evolve.target)
            way = copysign(1, end - x)
            tip = end - way * (_DOT + 1)
            if abs(end - x) > 3 * _DOT:
                style = 'class="evolve" stroke-width="1.5" stroke-dasharray="6 4"'
                parts.append(_line(((x, y), (tip - way * 8, y)), _RED, style))
                parts.append(f'<path d="M{tip:.1f} {y}l{-way * 10:g} -4.5v9z" fill="{_RED}"/>')
            parts.append(f'<circle cx="{end}" cy="{y}" r="{_DOT - 1}" fill="#fff" stroke="{_RED}" stroke-width="1.5"/>')
            self.taken += [Box(min(x, end), y - 3, abs(end - x), 6), Box.around((end, y), _DOT)]
            if evolve.becomes:
                self.labels.append(_Label(evolve.becomes, (end, y), _RED))
        return parts

    def dots(self) -> list[str]:
        parts = []
        for name, component in self.map.components.items():
            (x, y), fill = self.points[name], _INK if component.is_anchor else "#fff"
            parts.append(f'<circle cx="{x}" cy="{y}" r="{_DOT}" fill="{fill}" stroke="{_INK}" stroke-width="1.5"/>')
            if component.inertia:
                self.taken.append(Box(x + 17, y - 11, 6, 22))
                parts.append(_line(((x + 20, y - 11), (x + 20, y + 11)), _INK, 'class="inertia" stroke-width="6"'))
        return parts

    def placed_labels(self) -> list[str] | None:
        room = Box(self.plot.left + 3, self.plot.top - 14, self.plot.width + 33, self.plot.height + 11)
        sheet = Sheet(room, self.taken, self.lines, [label.point for label in self.labels])
        parts: list[str] = []
        for label in sorted(self.labels, key=lambda label: (not label.offset, -self.crowd(label.point))):
            forms = [wrapped(label.text, _SIZE, limit, bold=label.bold) for limit in (280, 150, 105)]
            forms = [form for form in forms if " ".join(form) == label.text] or forms[:1]
            shapes = [
                (max(width(line, _SIZE, bold=label.bold) for line in form), _LEADING * len(form)) for form in forms
            ]
            if not (found := sheet.place(label.point, shapes, label.offset)):
                return None
            box = found[1]
            if box.distance(label.point) > 20 and label.colour != _FAINT:
                parts.insert(0, _line((label.point, box.nearest(label.point)), _FAINT, 'stroke-dasharray="1 2"'))
            parts.append(_label(label, forms[found[0]], box))
        return parts

    def crowd(self, point: Point) -> int:
        return sum(Box.around(point, 90).distance(other) == 0 for other in self.points.values())


def _label(label: _Label, lines: list[str], box: Box) -> str:
    """A label as SVG. It has a white outline, so that a link behind it does not strike it out."""
    style = f'class="label" fill="{label.colour}" stroke="#fff" stroke-width="4" stroke-linejoin="round"'
    style += ' paint-order="stroke"' + (' font-weight="bold"' if label.bold else "")
    side, x = ("end", box.right) if box.right <= label.point[0] else ("start", box.left)
    side, x = ("middle", box.left + box.width / 2) if box.left < label.point[0] < box.right else (side, x)
    spans = (
        f'<tspan x="{x:.1f}" y="{box.top + 12.5 + _LEADING * row:.1f}">{xml(line)}</tspan>'
        for row, line in enumerate(lines)
    )
    return f'<text {style} text-anchor="{side}">{" ".join(spans)}</text>'


def _text(words: str, x: float, y: float, attributes: str) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {attributes}>{xml(words)}</text>'


def _line(segment: Segment, colour: str, attributes: str) -> str:
    (x, y), (to_x, to_y) = segment
    return f'<line x1="{x:.1f}" y1="{y:.1f}" x2="{to_x:.1f}" y2="{to_y:.1f}" stroke="{colour}" {attributes}/>'
