"""Where the bars of a chart and the boxes of a graph go. The templates write the SVG."""

from msgspec import Struct

from evlog.cli.app.pages.memory import Arrow, Lineage
from evlog.projections.memory.model import Memory

_BOX_WIDTH, _BOX_HEIGHT = 224, 76
_COLUMN_GAP, _ROW_GAP, _MARGIN = 104, 12, 2


class Bar(Struct, frozen=True):
    """One value, and its place in per cent of the chart's width and height."""

    value: int
    x: float
    width: float
    height: float


class Box(Struct, frozen=True):
    """A memory, at the top left corner of its box."""

    memory: Memory
    x: int
    y: int


class Curve(Struct, frozen=True):
    """An arrow as an SVG path, and where its label goes."""

    arrow: Arrow
    path: str
    x: int
    y: int


class Graph(Struct, frozen=True):
    """A drawing, in pixels."""

    width: int
    height: int
    boxes: list[Box]
    curves: list[Curve]
    box_width: int = _BOX_WIDTH
    box_height: int = _BOX_HEIGHT


def bars(values: list[int]) -> list[Bar]:
    """Scale the values to the largest. The least that is not zero can still be seen."""
    step, top = 100 / len(values), max(*values, 1)
    return [
        Bar(value, round(n * step, 2), round(step, 2), round(max(100 * value / top, 5), 1))
        for n, value in enumerate(values)
    ]


def graph(lineage: Lineage) -> Graph:
    """Lay a lineage out from left to right, each column centred."""
    step_x, step_y = _BOX_WIDTH + _COLUMN_GAP, _BOX_HEIGHT + _ROW_GAP
    rows = max(map(len, lineage.columns))
    boxes = {}
    for index, column in enumerate(lineage.columns):
        top = _MARGIN + (rows - len(column)) * step_y // 2
        for row, memory in enumerate(column):
            boxes[memory.id] = Box(memory, _MARGIN + index * step_x, top + row * step_y)
    return Graph(
        len(lineage.columns) * step_x - _COLUMN_GAP + 2 * _MARGIN,
        rows * step_y - _ROW_GAP + 2 * _MARGIN,
        list(boxes.values()),
        [_curve(arrow, boxes[arrow.earlier], boxes[arrow.later]) for arrow in lineage.arrows],
    )


def _curve(arrow: Arrow, start: Box, end: Box) -> Curve:
    x1, y1 = start.x + _BOX_WIDTH, start.y + _BOX_HEIGHT // 2
    x2, y2 = end.x - 2, end.y + _BOX_HEIGHT // 2
    middle = (x1 + x2) // 2
    path = f"M{x1} {y1}C{middle} {y1} {middle} {y2} {x2} {y2}"
    return Curve(arrow, path, middle, (y1 + y2) // 2 - 6)
