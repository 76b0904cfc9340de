"""Fits to tables whose true values are known from arithmetic or from queueing theory."""

import math

import numpy as np
import pytest

import topscv_sim as ts
from topscv_sim.planning.fitting.least_squares import Lattice, Search

TIME, PER_ITEM = "stages.serve.ops.work.time", "stages.serve.ops.work.per_item"
BATCH, CLIENTS = "stages.serve.batch.max", "sources.clients.count"


def by_batch(sizes=(1, 2, 4), time=7.0, per_item=3.0):
    """Four clients, so a frame's latency is that of 4 / size batches."""
    return [{BATCH: size, "mean_ms": 4 / size * (time + per_item * size)} for size in sizes]


def fit(*arguments, **keywords):
    return ts.fit(*arguments, jobs=1, **keywords)


def ms(text):
    return float(text.removesuffix("ms"))


def test_it_recovers_two_costs_and_predicts_a_second_table(batcher):
    check = [{BATCH: 8, CLIENTS: 8, "p99_ms": 31}]
    result = fit(batcher, by_batch(), [TIME, PER_ITEM], check=check)
    for parameter, truth in zip(result["parameters"], (7, 3), strict=True):
        low, high = map(ms, parameter["interval"])
        assert ms(parameter["value"]) == pytest.approx(truth, rel=0.01)
        assert low < truth < high
    assert result["held_out_error"]["mean_ms"]["worst"] < 0.01
    assert result["check_error"]["p99_ms"]["worst"] < 0.01
    assert result["cautions"] == []
    rerun = ts.run(batcher, result["settings"], jobs=1, fixes=False)
    assert rerun["latency_ms"]["mean"] == result["rows"][0]["fitted"]
    assert [(c["standing"], c["source"]) for c in rerun["costs"]] == [
        ("assumed", "Fitted to the table")
    ]


def test_it_finds_a_queues_service_time_from_a_start_that_is_unstable(batcher):
    batcher["sources"]["clients"] = {"arrival": "poisson", "rate": "1/s", "to": "serve"}
    batcher["run"]["duration"] = "8s"
    # M/D/1 with a service time of 5 ms.
    rows = [
        {"sources.clients.rate (/s)": rate, "mean_ms": 5 + 2.5 * (rate / 200) / (1 - rate / 200)}
        for rate in (40, 100)
    ]
    result = fit(batcher, rows, TIME, {TIME: "40ms", PER_ITEM: 0})
    assert ms(result["parameters"][0]["value"]) == pytest.approx(5, rel=0.05)


def test_a_closed_loops_throughput_is_exact_in_a_run_of_few_batches(batcher):
    rows = [{BATCH: size, "fps": 1e3 * size / (47 + 2 * size)} for size in (2, 4)]
    result = fit(batcher, rows, TIME)
    assert result["held_out_error"]["throughput_per_s"]["worst"] < 0.002


def test_throughput_is_counted_where_frames_are_dropped(batcher):
    batcher["sources"]["clients"] = {"rate": "300/s", "to": "serve"}
    batcher["stages"]["serve"]["queue"] = {"limit": 1, "full": "drop-newest"}
    result = fit(batcher, [{"fps": 100}], TIME)
    assert ms(result["parameters"][0]["value"]) == pytest.approx(8, rel=0.04)


def test_a_rows_prediction_does_not_depend_on_what_it_measured(batcher):
    rows = by_batch()
    honest = fit(batcher, rows, TIME)
    rows[1]["mean_ms"] *= 3
    falsified = fit(batcher, rows, TIME)
    assert falsified["rows"][1]["predicted"] == honest["rows"][1]["predicted"]
    assert falsified["rows"][0]["predicted"] != honest["rows"][0]["predicted"]


def test_repeats_of_a_row_are_left_out_together(batcher):
    rows = [{BATCH: 1, "mean_ms": 80}] * 3 + by_batch([2])
    result = fit(batcher, rows, TIME, {PER_ITEM: "3ms"})
    assert [row["predicted"] for row in result["rows"][:3]] == pytest.approx([40] * 3, rel=0.01)
    assert "does not explain mean_ms" in result["cautions"][0]
    assert "count as repeats" in result["cautions"][1]


def test_costs_that_act_alike_cannot_be_told_apart(batcher):
    rows = [{CLIENTS: count, "mean_ms": 10 * count} for count in (1, 2, 3)]
    result = fit(batcher, rows, [TIME, PER_ITEM])
    assert result["held_out_error"]["mean_ms"]["worst"] < 0.01
    assert [parameter["interval"] for parameter in result["parameters"]] == [None, None]
    (caution,) = result["cautions"]
    assert caution.startswith(f"{TIME} and {PER_ITEM} cannot be told apart")


@pytest.mark.parametrize(("latency_ms", "found"), [(16, False), (40, True)])
def test_a_cost_behind_another_bottleneck_is_found_only_if_it_shows(batcher, latency_ms, found):
    batcher["stages"]["serve"]["to"] = "reply"
    batcher["stages"]["reply"] = {"ops": [{"host": {"time": "0.6ms"}}]}
    result = fit(batcher, [{"p50_ms": latency_ms}], "stages.reply.ops.host.time")
    assert result["held_out_error"] is None
    assert "nothing tests this fit" in result["cautions"][0]
    assert ("No row depends on" in str(result)) is not found
    assert ms(result["parameters"][0]["value"]) == pytest.approx(10 if found else 0.6, rel=0.02)


def test_a_value_at_the_edge_of_its_range_is_not_a_finding(batcher):
    result = fit(batcher, by_batch(), {TIME: ("500us", "4ms")}, {PER_ITEM: "3ms"})
    assert result["parameters"] == [
        {"path": TIME, "start": "2ms", "value": "4ms", "interval": None}
    ]
    assert "edge of its range" in str(result)


def test_an_overhead_that_the_file_does_not_state_is_fitted_and_marked(batcher):
    path = "device.overheads.sync"
    result = fit(batcher, by_batch(time=5, per_item=2), {path: ("100us", "10ms")})
    assert float(result["settings"][path]["value"][:-2]) == pytest.approx(3e6, rel=0.01)
    costs = {
        c["cost"]: c["source"]
        for c in ts.run(batcher, result["settings"], jobs=1, fixes=False)["costs"]
    }
    assert costs["overheads.sync"] == "Fitted to the table"


def test_a_row_that_the_fit_cannot_carry_has_no_prediction(batcher, tmp_path):
    batcher["sources"]["clients"] = {"rate": "10/s", "to": "serve"}
    batcher["name"] = "$x$ 视频"
    rows = [{"sources.clients.rate": f"{rate}/s", "p50_ms": 12} for rate in (10, 20)]
    result = fit(batcher, rows, TIME, check=[{"sources.clients.rate": "200/s", "p50_ms": 12}])
    assert result["check"][0]["predicted"] is None
    assert result["check_error"] == {"p50_ms": {"median": None, "worst": None, "rows": 1}}
    assert "median no prediction" in str(result)
    names = {file.name for file in result.save(tmp_path)}
    assert names == {"result.json", "parameters.csv", "rows.csv", "check.csv", "fit.png"}


@pytest.mark.parametrize(
    ("free", "message"),
    [
        ([], "0 paths are free; a fit takes 1 to 6"),
        (3, "free is a list of paths"),
        ("stages.serve.ops.work.tim", "nothing there to start from. Check the path"),
        ({"stages.serve.ops.work.tim": ("1ms", "2ms")}, "Did you mean 'time'"),
        ("stages.serv.ops.work.time", "Did you mean 'serve'"),
        (CLIENTS, "cannot be fitted. To try counts or choices, use sweep"),
        ("stages.serve.ops.work.engine", "cannot be fitted"),
        ({TIME: (0, "1ms")}, "must begin above 0"),
        ({TIME: ("5%", "1ms")}, "'5%' has an unknown unit"),
        ({TIME: "1ms"}, r"the range must be \(low, high\)"),
        ([TIME, "stages.serve.ops.0.work.time"], "is free twice"),
        (PER_ITEM, "is free, but the table sets it too"),
        ([TIME, "run.duration"], "2 free paths need as many measurements"),
    ],
)
def test_what_cannot_be_fitted_is_refused(batcher, free, message):
    with pytest.raises(ts.Error, match=f"^fit: .*{message}"):
        fit(batcher, [{PER_ITEM: "1ms", "fps": 100}], free)


def test_the_lattice_is_exact_for_a_plane_and_evaluates_each_node_once():
    slopes, seen = np.array([[1.0, -2, 0.5], [0, 3, 1]]), []
    lattice = Lattice(lambda x: (seen.append(tuple(x)), slopes @ x + 1)[1], [(-1, 0.9)] * 3, 0.4)
    for point in np.random.default_rng(1).uniform(-1, 0.9, (200, 3)):
        values, found = lattice.plane(point)
        assert values == pytest.approx(slopes @ point + 1)
        assert found == pytest.approx(slopes)
    assert len(seen) == len(set(seen))


def test_one_odd_row_does_not_rule_the_search():
    def alike(point):
        return np.repeat(point, 6)

    targets = np.log([3, 3, 3, 3, 3, 30])
    (found,) = Search(alike, alike, [(-4, 4)]).best(targets, np.ones(6, bool))
    assert math.exp(found) == pytest.approx(3, rel=0.02)
