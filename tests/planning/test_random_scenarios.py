"""What must hold of any scenario, on seeded random ones that mix every feature."""

import pytest

import topscv_sim as ts
from support.random_scenarios import random_scenario

SEEDS = range(30)
"""The seeds that tests add to these come close to jamming a pool."""


def check_the_books(result):
    frames, sources = result["frames"], result["sources"].values()
    assert frames["offered"] > 0
    assert all(min(source["frames"].values()) >= 0 for source in sources)
    assert frames == {fate: sum(source["frames"][fate] for source in sources) for fate in frames}
    stages = result["stages"].values()
    assert all(0 <= engine["utilization"] <= 1 for engine in result["engines"].values())
    if result["latency_ms"]:
        for split, metric in (("mean_split_ms", "mean"), ("p99_split_ms", "p99")):
            parts = [part for stage in stages for part in stage[split].values()]
            assert min(parts) >= 0
            assert sum(parts) == pytest.approx(result["latency_ms"][metric])


@pytest.mark.parametrize("seed", [*SEEDS, 234])
def test_a_light_load_is_carried_in_full(seed):
    result = ts.run(random_scenario(seed, 1000, 40_000, "1s", shed=False), jobs=1, fixes=False)
    check_the_books(result)
    frames = result["frames"]
    assert result["verdict"] == "no-goal"
    assert frames["completed"] + frames["skipped"] == frames["offered"]


@pytest.mark.parametrize("seed", [*SEEDS, 34, 102, 219])
def test_a_rush_clears_once_the_sources_stop(seed):
    rush = random_scenario(1000 + seed, 4, 60_000, 0, shed=True, stop="100ms")
    result = ts.run(rush, jobs=1, fixes=False)
    check_the_books(result)
    frames = result["frames"]
    assert frames["completed"] + frames["skipped"] + frames["dropped"] == frames["offered"]
    stages = result["stages"].values()
    assert frames["dropped"] <= sum(s["dropped_full"] + s["dropped_old"] for s in stages)


@pytest.mark.parametrize("seed", SEEDS[:10])
def test_overload_keeps_the_books(seed):
    check_the_books(ts.run(random_scenario(2000 + seed, 2, 200, 0, shed=True), jobs=1, fixes=False))


@pytest.mark.parametrize("seed", SEEDS[:8])
def test_engines_are_at_least_as_busy_as_the_analytic_load(seed):
    steady = random_scenario(3000 + seed, 500, 200_000, "500ms", shed=False)
    result = ts.run(steady, jobs=1, fixes=False)
    assert not result["frames"]["unfinished"]
    for name, engine in result["engines"].items():
        assert engine["utilization"] >= 0.8 * engine["load"], name
