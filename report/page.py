"""A report as plain blocks, and the two ways to render them. All text is escaped on the way out."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from importlib.resources import files
from typing import Any, BinaryIO, NamedTuple

from jinja2 import Environment, FunctionLoader, StrictUndefined
from markupsafe import Markup

from topscv_sim.report.words import plain


class Mark(str):
    """A table's cell that is a verdict or a cost's standing, and is shown as a badge."""


class Text(NamedTuple):
    text: str
    faint: bool = False


class Bullets(NamedTuple):
    items: Sequence[str]


class Table(NamedTuple):
    """`align` has an `l` or an `r` for each column. With `folded`, that text opens the table."""

    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    align: str
    folded: str = ""


class Part(NamedTuple):
    """`width` is a share of the longest bar, and `text` is what it measures."""

    name: str
    color: str
    width: float
    text: str


class Stack(NamedTuple):
    label: str
    parts: Sequence[Part]
    total: str


class Stacks(NamedTuple):
    """Bars in parts, one under the other."""

    rows: Sequence[Stack]

    @property
    def legend(self) -> dict[str, str]:
        return {part.name: part.color for row in self.rows for part in row.parts}


class Point(NamedTuple):
    """`y` is None where there is no latency to show. A point that is not `firm` is drawn hollow."""

    x: float
    y: float | None
    text: str
    interval: tuple[float, float] | None = None
    firm: bool = True


class Chart(NamedTuple):
    """`item` is a Bokeh figure as JSON. Titles and legend stay outside: Bokeh reads $$ as maths."""

    item: Mapping[str, Any]
    y_title: str
    x_title: str
    legend: Mapping[str, str]


class Timeline(NamedTuple):
    """`item` is an empty Bokeh figure, which timeline.js fills from `data`."""

    item: Mapping[str, Any]
    data: Mapping[str, Any]


Block = Text | Bullets | Table | Stacks | Chart | Timeline


class Section(NamedTuple):
    """One with no blocks is left out."""

    title: str
    blocks: Sequence[Block]


class Tile(NamedTuple):
    label: str
    value: str
    note: str = ""


@dataclass(frozen=True)
class Summary:
    """The answer, which comes first. `verdict` is one of a run's, or empty."""

    title: str
    headline: str
    verdict: str = ""
    remarks: Sequence[str] = ()
    cautions: Sequence[str] = ()
    tiles: Sequence[Tile] = ()


def write_page(summary: Summary, sections: Sequence[Section], file: BinaryIO) -> None:
    """One HTML file that needs nothing else."""
    sections = [section for section in sections if section.blocks]
    drawn = any(isinstance(b, Chart | Timeline) for section in sections for b in section.blocks)
    page = _templates().get_template("page.html")
    text = page.render(
        summary=summary,
        sections=sections,
        style=Markup(_read("page.css")),
        scripts=[Markup(script) for script in _scripts()] if drawn else [],
        version=version("topscv-sim"),
    )
    file.write(text.encode())


def notebook_html(summary: Summary, blocks: Sequence[Text | Bullets | Table]) -> str:
    """With no script and no style sheet, which a repository's page would strip."""
    return _templates().get_template("notebook.html").render(summary=summary, blocks=blocks)


def _scripts() -> list[str]:
    from bokeh.resources import Resources

    bokeh = Resources(mode="inline", components=["bokeh"], log_level="warn")
    return [*bokeh.js_raw, *map(_read, ("details.js", "timeline.js", "page.js"))]


def _templates() -> Environment:
    environment = Environment(
        loader=FunctionLoader(_read),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_printable,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["kind"] = lambda value: type(value).__name__
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment


def _printable(value: object) -> object:
    return plain(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _read(name: str) -> str:
    return files("topscv_sim.report").joinpath(name).read_text(encoding="utf-8")
