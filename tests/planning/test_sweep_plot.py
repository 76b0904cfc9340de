import matplotlib
import numpy as np
import pandas as pd
import pytest

from topscv_sim.report.curves_picture import plot_sweep


def sweep(*points):
    table = pd.DataFrame(points, columns=["count", "device", "verdict", "p99_ms"])
    return table.assign(
        throughput_per_s=table["count"] * 30.0,
        p99_low_ms=table["p99_ms"] * 0.9,
        p99_high_ms=table["p99_ms"] * 1.1,
        best=table["verdict"] == "pass",
    )


def drawn(axes, gid):
    return axes.findobj(lambda artist: artist.get_gid() == gid)


def texts(artists):
    return [artist.get_text() for artist in artists]


def test_each_verdict_shows_in_curves_trade_off_and_heat_map():
    table = sweep(
        (8, "b", "fail", 40.0),
        (2, "b", "pass", 5.0),
        (8, "a", "unstable", np.nan),
        (2, "a", "fail", np.nan),
    )
    p99, throughput, trade_off, p99_map, _ = plot_sweep(table, ["count", "device"], 20, "").axes
    assert texts(p99.get_xticklabels()) == ["8", "2"]
    assert texts(p99_map.get_yticklabels()) == ["b", "a"]
    assert drawn(p99, "goal")[0].get_ydata()[0] == 20
    for axes in (p99, throughput, trade_off):
        kinds = ("pass", "fail", "unstable", "nothing completed")
        marks = [drawn(axes, kind)[0] for kind in kinds]
        assert len({mark.get_marker() for mark in marks}) == 4
        assert all(np.isfinite(mark.get_xydata()).all() for mark in marks)
    assert texts(drawn(trade_off, "best name")) == ["2, b"]
    cells = {cell.get_position(): cell.get_text() for cell in drawn(p99_map, "cell")}
    assert (cells[0, 0], cells[1, 0], cells[0, 1]) == ("✕ 40", "5", "▲ unstable")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("verdict", "p99_ms"), [("pass", 3.0), ("unstable", np.nan)])
def test_one_point_with_odd_text_draws_literally_and_leaves_matplotlib_alone(verdict, p99_ms):
    odd, before = r"_$\oops$", matplotlib.rcParams.copy()
    table = sweep((1, odd, verdict, p99_ms))
    figure = plot_sweep(table, ["count", "device"], None, odd)
    assert figure._repr_png_()[0].startswith(b"\x89PNG")
    assert [figure.get_suptitle(), *texts(figure.legends[1].get_texts())] == [odd, odd]
    assert dict(dict.items(matplotlib.rcParams)) == dict(dict.items(before))
