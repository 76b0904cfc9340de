"""Where the timeline's rows and bars go. Heights are in inches, from the top down."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from topscv_sim.profiling.run import Run, by_unit, waits, without_free_debug
from topscv_sim.report.styles import STYLES

_HEADING = 0.25
_GAP = 0.05
_LABEL_HEIGHT = 0.125
# The height of a row, and the most that all the rows of its kind may take.
_THREAD_ROWS = (0.24, 2.5)
_STREAM_ROWS = (0.36, 8.0)
_UNIT_ROWS = (0.165, 1.4)
_THIN_UNIT_ROWS = (0.045, 1.1)
_MANY_UNITS = 8
_MANY_STREAMS = 80

_PACKET_STYLES = {"align_pad": "align", "align_crop": "align"} | {
    kind: kind for kind in ("work", "copy", "debug", "callback")
}


@dataclass(frozen=True)
class Window:
    start_ns: int
    end_ns: int

    @property
    def span_ns(self) -> int:
        return self.end_ns - self.start_ns

    def clip(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The rows that reach into the window, cut off at its ends."""
        start = rows["start_ns"].clip(lower=self.start_ns)
        end = rows["end_ns"].clip(upper=self.end_ns)
        inside = (start < end) | ((start == end) & (rows["start_ns"] == rows["end_ns"]))
        return rows.assign(start_ns=start, end_ns=end)[inside]


@dataclass
class Layout:
    """`headings`, `labels` and `engines` say what is at which height.

    `feet` gives, under each heading, the height of each row's lower edge.

    A bar has a `style`, an `engine` and a `text` (each may be ""), a `start_ns` and an `end_ns`,
    and a `top` and a `bottom`.
    """

    height: float = 0.0
    headings: list[tuple[float, str]] = field(default_factory=list)
    labels: list[tuple[float, str]] = field(default_factory=list)
    engines: list[tuple[float, str]] = field(default_factory=list)
    feet: dict[str, dict[str, float]] = field(default_factory=dict)
    rules: list[float] = field(default_factory=list)
    bars: list[pd.DataFrame] = field(default_factory=list)

    def add_heading(self, text: str) -> None:
        self.headings.append((self.height + _HEADING * 0.6, text))
        self.height += _HEADING
        self.rules.append(self.height)

    def add_rows(
        self, bars: pd.DataFrame, rows: Sequence[str] | Sequence[int], heights: tuple[float, float]
    ) -> float:
        """Place `bars` by their `row`, one of `rows`. Returns the height of a row."""
        height = min(heights[0], heights[1] / len(rows))
        row_top = self.height + height * bars["row"].map({row: n for n, row in enumerate(rows)})
        top, bottom = row_top + height * bars["top"], row_top + height * bars["bottom"]
        self.bars.append(bars.assign(top=top, bottom=bottom).drop(columns="row"))
        self.height += height * len(rows)
        return height

    def label_rows(self, names: Sequence[str], height: float) -> None:
        """Label the rows just added, or every few of them where they are too thin for that."""
        top, step = self.height - height * len(names), int(np.ceil(_LABEL_HEIGHT / height))
        self.labels += [(top + height * (n + 0.5), names[n]) for n in range(0, len(names), step)]


def lay_out(run: Run, window: Window) -> Layout:
    """A row for each thread, stream and engine unit that has something in `window`."""
    layout = Layout()
    _add_section(layout, "Host threads", window.clip(_thread_bars(run)), run.threads, _THREAD_ROWS)
    stream_bars = window.clip(_stream_bars(run))
    if stream_bars["row"].nunique() > _MANY_STREAMS:
        stream_bars = _packets_only(stream_bars)
    _add_section(layout, "Streams", stream_bars, run.streams, _STREAM_ROWS)
    held = by_unit(window.clip(run.packets))
    if len(held):
        layout.add_heading("Engine units")
    for engine, units in run.engines.items():
        if len(packets := held[held["engine"] == engine]):
            _add_engine(layout, engine, units, packets)
    return layout


def _add_section(
    layout: Layout,
    heading: str,
    bars: pd.DataFrame,
    names: Iterable[str],
    heights: tuple[float, float],
) -> None:
    used = set(bars["row"].unique())
    if rows := [name for name in names if name in used]:
        layout.add_heading(heading)
        top, height = layout.height, layout.add_rows(bars, rows, heights)
        layout.label_rows(rows, height)
        layout.feet[heading] = {row: top + height * (n + 0.98) for n, row in enumerate(rows)}


def _add_engine(layout: Layout, engine: str, units: int, packets: pd.DataFrame) -> None:
    used = sorted(packets["unit"].unique().tolist())
    # Here a bar fills its row whatever its kind: the unit is busy.
    bars = _bars(packets, "unit", _packet_styles(packets), "stream").assign(top=0.04, bottom=0.96)
    thin = units > _MANY_UNITS and len(used) > 1
    heights = (max(_THIN_UNIT_ROWS[0], _UNIT_ROWS[0] / len(used)), _THIN_UNIT_ROWS[1])
    top = layout.height = layout.height + _GAP / 2
    height = layout.add_rows(bars, used, heights if thin else _UNIT_ROWS)
    middle = (top + layout.height) / 2
    if thin:
        layout.labels.append((middle, f"{engine} {_unit_range(used)}"))
    else:
        layout.label_rows([f"{engine} {unit}" for unit in used], height)
    layout.engines.append((middle, engine))
    layout.height += _GAP / 2
    layout.rules.append(layout.height)


def _unit_range(used: list[int]) -> str:
    unbroken = used[-1] - used[0] + 1 == len(used)
    return f"{used[0]}\N{EN DASH}{used[-1]}" if unbroken else f"({len(used)} units)"


def _thread_bars(run: Run) -> pd.DataFrame:
    host = run.host.assign(engine="")
    reasons = host["name"].astype(object).map("waits for {}".format)
    text = host["name"].astype(object).mask(host["kind"] == "blocked", reasons)
    return _bars(host.assign(text=text), "thread", host["kind"], "text")


def _stream_bars(run: Run) -> pd.DataFrame:
    tasks = run.tasks.assign(engine="")
    unfinished = tasks[tasks["status"] != "done"]
    waited = waits(run.packets).assign(engine="")
    on_event = waited["kind"] == "wait"
    packets = without_free_debug(run.packets[~run.packets["kind"].isin(["record", "wait"])])
    callback_names = packets["name"].where(packets["kind"] == "callback", "")
    parts = [
        _bars(tasks[tasks["status"] != "skipped"], "stream", "task", "name"),
        _bars(unfinished, "stream", unfinished["status"]),
        _bars(waited[on_event], "stream", "event_wait"),
        _bars(waited[~on_event], "stream", "engine_wait"),
        _bars(packets.assign(text=callback_names), "stream", _packet_styles(packets), "text"),
    ]
    return pd.concat([part for part in parts if len(part)] or parts[:1], ignore_index=True)


def _packets_only(bars: pd.DataFrame) -> pd.DataFrame:
    """For rows too thin for two lanes: the lower one, stretched over the row."""
    bars, lane_top = bars[~bars["style"].isin(["task", "debug"])], STYLES["work"].top
    sides = ((bars[["top", "bottom"]] - lane_top) / (1 - lane_top)).clip(lower=0)
    return bars.assign(top=sides["top"], bottom=sides["bottom"])


def _packet_styles(packets: pd.DataFrame) -> pd.Series:
    return packets["kind"].map(_PACKET_STYLES).fillna("work")


def _bars(
    rows: pd.DataFrame, row: str, style: str | pd.Series, text: str | None = None
) -> pd.DataFrame:
    """`row` and `text` name columns. `top` and `bottom` are still shares of a row."""
    bars = rows[["start_ns", "end_ns"]].assign(
        row=rows[row], style=style, engine=rows["engine"].fillna("")
    )
    return bars.assign(
        text=rows[text] if text else "",
        top=bars["style"].map({name: each.top for name, each in STYLES.items()}),
        bottom=bars["style"].map({name: each.bottom for name, each in STYLES.items()}),
    )
